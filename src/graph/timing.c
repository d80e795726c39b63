// When each node could start, by the cost hints and with no limit on streams.
#include "graph/graph.h"

#include <stdlib.h>

static uint64_t cost_of(const weft_graph *graph, weft_node node) { return weft__node_desc(graph, node)->cost; }

// NULL if memory ran out. `total` gets the time that the whole graph takes.
static weft_node_timing *find_timings(const weft_graph *graph, weft__arena *arena, uint64_t *total) {
    const weft_node *order = weft__topological_order(graph, arena);
    const uint32_t *levels = weft__levels(graph, order, arena);
    weft_node_timing *timings = WEFT__NEW(arena, weft_node_timing, graph->node_count);
    *total = 0;
    if (arena->failed) return NULL;
    for (uint32_t turn = 0; turn < graph->node_count; turn++) {
        weft_node node = order[turn];
        const weft__neighbours *successors = &graph->nodes[node].successors;
        uint64_t end = timings[node].earliest_start + cost_of(graph, node);
        if (end > *total) *total = end;
        for (uint32_t i = 0; i < successors->count; i++)
            if (timings[successors->items[i]].earliest_start < end) timings[successors->items[i]].earliest_start = end;
    }
    for (uint32_t turn = graph->node_count; turn-- > 0;) {
        weft_node node = order[turn];
        const weft__neighbours *successors = &graph->nodes[node].successors;
        uint64_t end = *total;
        for (uint32_t i = 0; i < successors->count; i++)
            if (timings[successors->items[i]].latest_start < end) end = timings[successors->items[i]].latest_start;
        timings[node].latest_start = end - cost_of(graph, node);
        timings[node].slack = timings[node].latest_start - timings[node].earliest_start;
        timings[node].level = levels[node];
    }
    return timings;
}

uint32_t weft_graph_timings(const weft_graph *graph, weft_node_timing *timings, uint32_t capacity, weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    uint64_t total;
    weft__list_all(timings, capacity, find_timings(graph, &arena, &total), graph->node_count, sizeof *timings);
    return (uint32_t)weft__end_query(&arena, graph->node_count, error);
}

uint64_t weft_graph_critical_path_cost(const weft_graph *graph, weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    uint64_t total;
    find_timings(graph, &arena, &total);
    return weft__end_query(&arena, total, error);
}

uint32_t weft_graph_critical_path(const weft_graph *graph, weft_node *nodes, uint32_t capacity, weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    uint64_t total;
    const weft_node_timing *timings = find_timings(graph, &arena, &total);
    weft__listing listing = {.items = nodes, .capacity = capacity};
    weft_node node = 0;
    while (timings && timings[node].latest_start) node++;
    // A critical node that does not end last has a successor that must start just as it ends.
    for (uint64_t time = 0; timings && time < total;) {
        weft__list(&listing, node);
        time += cost_of(graph, node);
        const weft__neighbours *successors = &graph->nodes[node].successors;
        for (uint32_t i = successors->count; i-- > 0;)
            if (timings[successors->items[i]].latest_start == time) node = successors->items[i];
    }
    return (uint32_t)weft__end_query(&arena, listing.count, error);
}

typedef struct ranked {
    uint64_t slack, start;
    weft_node node;
} ranked;

static int compare_ranks(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    if (a->slack != b->slack) return a->slack < b->slack ? -1 : 1;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

uint32_t weft_graph_priority_order(const weft_graph *graph, weft_node *nodes, uint32_t capacity, weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    uint64_t total;
    const weft_node_timing *timings = find_timings(graph, &arena, &total);
    ranked *ranks = timings ? WEFT__NEW(&arena, ranked, graph->node_count) : NULL;
    weft__listing listing = {.items = nodes, .capacity = capacity};
    if (ranks) {
        for (weft_node node = 0; node < graph->node_count; node++)
            ranks[node] = (ranked){timings[node].slack, timings[node].earliest_start, node};
        qsort(ranks, graph->node_count, sizeof *ranks, compare_ranks);
        for (uint32_t i = 0; i < graph->node_count; i++) weft__list(&listing, ranks[i].node);
    }
    return (uint32_t)weft__end_query(&arena, listing.count, error);
}
