#include "graph/order.h"

#define END UINT32_MAX

static const uint64_t widest_gap = UINT64_C(1) << 32;

static void join(weft__order *order, uint32_t before, uint32_t after) {
    *(before == END ? &order->first : &order->links[before].next) = after;
    *(after == END ? &order->last : &order->links[after].previous) = before;
}

void weft__order_remove(weft__order *order, uint32_t item) {
    join(order, order->links[item].previous, order->links[item].next);
}

static void spread(weft__order *order, uint32_t first, uint32_t stop, uint64_t label, uint64_t gap) {
    for (uint32_t item = first; item != stop; item = order->links[item].next) order->links[item].label = label += gap;
}

void weft__order_insert(weft__order *order, uint32_t anchor, const uint32_t *items, uint32_t count) {
    weft__order_link *links = order->links;
    uint32_t stop = anchor == END ? order->first : links[anchor].next, before = anchor;
    if (!count) return;
    for (uint32_t i = 0; i < count; before = items[i++]) join(order, before, items[i]);
    join(order, before, stop);

    // The run to relabel grows until it is sparse enough that it will not be crowded again soon.
    uint64_t base = anchor == END ? 0 : links[anchor].label, slots = (uint64_t)count + 1;
    for (; stop != END && links[stop].label - base < slots * slots; stop = links[stop].next) slots++;
    uint64_t gap = ((stop == END ? UINT64_MAX : links[stop].label) - base) / slots;
    if (gap < slots)
        spread(order, order->first, END, 0, widest_gap);
    else
        spread(order, items[0], stop, base, gap < widest_gap ? gap : widest_gap);
}
