// Items in a sequence that can be rearranged, where asking which of two comes first takes constant time. Each item has
// a label that grows along a linked list, and a move that finds no free labels spreads out a few neighbours (Dietz and
// Sleator's order maintenance).
#ifndef WEFT_GRAPH_ORDER_H
#define WEFT_GRAPH_ORDER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct weft__order_link {
    uint64_t label;
    uint32_t previous, next; // UINT32_MAX past either end
} weft__order_link;

// Items are numbered from 0, and there are at most 2^30. The owner keeps `links` large enough.
typedef struct weft__order {
    weft__order_link *links;
    uint32_t first, last;
} weft__order;

#define WEFT__EMPTY_ORDER(room) ((weft__order){room, UINT32_MAX, UINT32_MAX})

static inline bool weft__precedes(const weft__order *order, uint32_t a, uint32_t b) {
    return order->links[a].label < order->links[b].label;
}

void weft__order_remove(weft__order *order, uint32_t item);

// Puts items that are not in the order right after `anchor`, or at the front for UINT32_MAX.
void weft__order_insert(weft__order *order, uint32_t anchor, const uint32_t *items, uint32_t count);

#endif
