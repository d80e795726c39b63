// When each buffer is live, if the nodes ran one by one in topological order.
#include "graph/graph.h"

#include <string.h>

typedef struct liveness {
    weft__arena arena;
    weft_lifetime *lifetimes;
    uint8_t *how;
} liveness;

static void note_uses(liveness *l, const weft_graph *graph, const weft_graph_buffer *list, uint32_t count, uint32_t how,
                      uint32_t position) {
    for (uint32_t i = 0; i < count; i++) {
        weft_graph_buffer root = graph->buffers[list[i]].root;
        if (!l->how[root]) l->lifetimes[root].first = how == WEFT__WRITES ? position : 0;
        l->lifetimes[root].last = position;
        l->how[root] |= how;
    }
}

static bool find_liveness(liveness *l, const weft_graph *graph) {
    const weft_node *order = weft__topological_order(graph, &l->arena);
    l->lifetimes = WEFT__NEW(&l->arena, weft_lifetime, graph->buffer_count);
    l->how = WEFT__NEW(&l->arena, uint8_t, graph->buffer_count);
    if (l->arena.failed) return false;
    memset(l->lifetimes, 0xFF, graph->buffer_count * sizeof *l->lifetimes);
    for (uint32_t position = 0; position < graph->node_count; position++) {
        const weft_node_desc *desc = weft__node_desc(graph, order[position]);
        note_uses(l, graph, desc->inputs, desc->input_count, WEFT__READS, position);
        note_uses(l, graph, desc->outputs, desc->output_count, WEFT__WRITES, position);
    }
    return true;
}

uint32_t weft_graph_lifetimes(const weft_graph *graph, weft_lifetime *lifetimes, uint32_t capacity,
                              weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    liveness l = {0};
    if (find_liveness(&l, graph))
        weft__list_all(lifetimes, capacity, l.lifetimes, graph->buffer_count, sizeof *lifetimes);
    return (uint32_t)weft__end_query(&l.arena, graph->buffer_count, error);
}

uint32_t weft_graph_unread_buffers(const weft_graph *graph, weft_graph_buffer *buffers, uint32_t capacity,
                                   weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    liveness l = {0};
    weft__listing listing = {.items = buffers, .capacity = capacity};
    if (find_liveness(&l, graph))
        for (weft_graph_buffer id = 0; id < graph->buffer_count; id++)
            if (l.how[id] == WEFT__WRITES) weft__list(&listing, id);
    return (uint32_t)weft__end_query(&l.arena, listing.count, error);
}

// ---- Sweeping over the positions ----

// The buffers whose lives start, or end, at each position: lists of ids plus one.
typedef struct buckets {
    uint32_t *first, *next;
} buckets;

static buckets sort_into_buckets(liveness *l, const weft_graph *graph, bool by_end) {
    buckets b = {WEFT__NEW(&l->arena, uint32_t, graph->node_count),
                 WEFT__NEW(&l->arena, uint32_t, graph->buffer_count)};
    for (weft_graph_buffer id = graph->buffer_count; !l->arena.failed && id-- > 0;) {
        if (!l->how[id]) continue;
        uint32_t *first = &b.first[by_end ? l->lifetimes[id].last : l->lifetimes[id].first];
        b.next[id] = *first;
        *first = id + 1;
    }
    return b;
}

typedef struct sweep {
    weft_buffer_pair *pairs;
    uint64_t capacity, pair_count, peak_bytes;
    uint32_t peak_count;
} sweep;

static uint64_t own_bytes(const weft_graph *graph, weft_graph_buffer id) {
    return graph->buffers[id].external ? 0 : graph->buffers[id].size;
}

static weft_status run_sweep(sweep *s, const weft_graph *graph, weft_error **error) {
    liveness l = {0};
    find_liveness(&l, graph);
    buckets starts = sort_into_buckets(&l, graph, false), ends = sort_into_buckets(&l, graph, true);
    weft_graph_buffer *live = WEFT__NEW(&l.arena, weft_graph_buffer, graph->buffer_count);
    uint32_t *places = WEFT__NEW(&l.arena, uint32_t, graph->buffer_count), count = 0;
    uint64_t bytes = 0;
    for (uint32_t position = 0; !l.arena.failed && position < graph->node_count; position++) {
        for (uint32_t at = starts.first[position]; at; at = starts.next[at - 1]) {
            weft_graph_buffer id = at - 1;
            for (uint32_t i = 0; s->pairs && i < count && s->pair_count + i < s->capacity; i++)
                s->pairs[s->pair_count + i] =
                    live[i] < id ? (weft_buffer_pair){live[i], id} : (weft_buffer_pair){id, live[i]};
            s->pair_count += count;
            places[id] = count;
            live[count++] = id;
            if (__builtin_add_overflow(bytes, own_bytes(graph, id), &bytes)) s->peak_bytes = UINT64_MAX;
        }
        if (count > s->peak_count) s->peak_count = count;
        if (bytes > s->peak_bytes) s->peak_bytes = bytes;
        for (uint32_t at = ends.first[position]; at; at = ends.next[at - 1]) {
            weft_graph_buffer id = at - 1, moved = live[--count];
            live[places[id]] = moved;
            places[moved] = places[id];
            bytes -= own_bytes(graph, id);
        }
    }
    return weft__end_query(&l.arena, true, error) ? WEFT_OK : WEFT_ERR_OUT_OF_MEMORY;
}

uint64_t weft_graph_overlapping_lifetimes(const weft_graph *graph, weft_buffer_pair *pairs, uint64_t capacity,
                                          weft_error **error) {
    sweep s = {.pairs = pairs, .capacity = capacity};
    return weft__check_has_nodes(graph, __func__, error) || run_sweep(&s, graph, error) ? 0 : s.pair_count;
}

weft_status weft_graph_peak_liveness(const weft_graph *graph, uint32_t *count, uint64_t *bytes, weft_error **error) {
    sweep s = {0};
    weft_status status = weft__check_has_nodes(graph, __func__, error);
    if (!status) status = run_sweep(&s, graph, error);
    if (count) *count = s.peak_count;
    if (bytes) *bytes = s.peak_bytes;
    return status;
}
