// Neighbours, paths and levels.
#include "graph/graph.h"

static const weft__neighbours *neighbours_of(const weft_graph *graph, weft_node node, bool backward) {
    return backward ? &graph->nodes[node].predecessors : &graph->nodes[node].successors;
}

// ---- Neighbours ----

static uint32_t list_neighbours(const weft_graph *graph, const char *call, weft_node node, bool backward,
                                weft_node *nodes, uint32_t capacity, weft_error **error) {
    if (weft__check_graph(graph, call, error) || weft__check_node(graph, node, error)) return 0;
    const weft__neighbours *list = neighbours_of(graph, node, backward);
    return weft__list_all(nodes, capacity, list->items, list->count, sizeof *nodes);
}

uint32_t weft_graph_successors(const weft_graph *graph, weft_node node, weft_node *nodes, uint32_t capacity,
                               weft_error **error) {
    return list_neighbours(graph, __func__, node, false, nodes, capacity, error);
}

uint32_t weft_graph_predecessors(const weft_graph *graph, weft_node node, weft_node *nodes, uint32_t capacity,
                                 weft_error **error) {
    return list_neighbours(graph, __func__, node, true, nodes, capacity, error);
}

uint32_t weft_graph_edges(const weft_graph *graph, weft_edge *edges, uint32_t capacity) {
    uint32_t count = 0;
    for (weft_node node = 0; edges && node < weft_graph_node_count(graph); node++) {
        const weft__neighbours *successors = &graph->nodes[node].successors;
        for (uint32_t i = 0; i < successors->count && count < capacity; i++)
            edges[count++] = (weft_edge){node, successors->items[i]};
    }
    return weft_graph_edge_count(graph);
}

static uint32_t list_where(const weft_graph *graph, bool (*test)(const weft__node *node), weft_node *nodes,
                           uint32_t capacity) {
    weft__listing listing = {.items = nodes, .capacity = capacity};
    for (weft_node node = 0; node < weft_graph_node_count(graph); node++)
        if (test(&graph->nodes[node])) weft__list(&listing, node);
    return listing.count;
}

static bool is_source(const weft__node *node) { return !node->predecessors.count; }
static bool is_sink(const weft__node *node) { return !node->successors.count; }
static bool is_kernel(const weft__node *node) { return node->operation->desc.kind == WEFT_NODE_KERNEL; }
static bool is_fusible(const weft__node *node) { return is_kernel(node) && !node->operation->desc.unfusible; }

uint32_t weft_graph_sources(const weft_graph *graph, weft_node *nodes, uint32_t capacity) {
    return list_where(graph, is_source, nodes, capacity);
}

uint32_t weft_graph_sinks(const weft_graph *graph, weft_node *nodes, uint32_t capacity) {
    return list_where(graph, is_sink, nodes, capacity);
}

uint32_t weft_graph_kernel_nodes(const weft_graph *graph, weft_node *nodes, uint32_t capacity) {
    return list_where(graph, is_kernel, nodes, capacity);
}

uint32_t weft_graph_fusible_nodes(const weft_graph *graph, weft_node *nodes, uint32_t capacity) {
    return list_where(graph, is_fusible, nodes, capacity);
}

static uint32_t max_degree(const weft_graph *graph, bool backward) {
    uint32_t most = 0;
    for (weft_node node = 0; node < weft_graph_node_count(graph); node++)
        if (neighbours_of(graph, node, backward)->count > most) most = neighbours_of(graph, node, backward)->count;
    return most;
}

uint32_t weft_graph_max_in_degree(const weft_graph *graph) { return max_degree(graph, true); }
uint32_t weft_graph_max_out_degree(const weft_graph *graph) { return max_degree(graph, false); }

// ---- Paths ----

// The closure of `given`, or as much of it as comes before `goal`, which is then the last.
static const weft_node *closure(const weft_graph *graph, const weft_node *given, uint32_t given_count, bool backward,
                                weft_node goal, weft__arena *arena, uint32_t *count) {
    weft_node *found = WEFT__NEW(arena, weft_node, graph->node_count);
    bool *seen = WEFT__NEW(arena, bool, graph->node_count);
    *count = 0;
    if (arena->failed) return NULL;
    for (uint32_t next = 0;; next++) {
        for (uint32_t i = 0; i < given_count; i++) {
            if (!seen[given[i]]) found[(*count)++] = given[i];
            seen[given[i]] = true;
            if (given[i] == goal) return found;
        }
        if (next == *count) return found;
        given = neighbours_of(graph, found[next], backward)->items;
        given_count = neighbours_of(graph, found[next], backward)->count;
    }
}

weft_bool weft_graph_is_reachable(const weft_graph *graph, weft_node from, weft_node to, weft_error **error) {
    if (weft__check_graph(graph, __func__, error) || weft__check_node(graph, from, error) ||
        weft__check_node(graph, to, error))
        return false;
    weft__arena arena = {0};
    uint32_t count;
    const weft_node *found = closure(graph, &from, 1, false, to, &arena, &count);
    return (weft_bool)weft__end_query(&arena, found && found[count - 1] == to, error);
}

static uint32_t list_closure(const weft_graph *graph, const char *call, uint32_t count, const weft_node *given,
                             bool backward, weft_node *nodes, uint32_t capacity, weft_error **error) {
    if (weft__check_graph(graph, call, error)) return 0;
    if (count && !given) {
        weft__fail_null(error, call, "nodes");
        return 0;
    }
    for (uint32_t i = 0; i < count; i++)
        if (weft__check_node(graph, given[i], error)) return 0;
    weft__arena arena = {0};
    const weft_node *found = closure(graph, given, count, backward, WEFT_GRAPH_NONE, &arena, &count);
    return (uint32_t)weft__end_query(&arena, weft__list_all(nodes, capacity, found, count, sizeof *nodes), error);
}

uint32_t weft_graph_reachable_from(const weft_graph *graph, uint32_t count, const weft_node *given, weft_node *nodes,
                                   uint32_t capacity, weft_error **error) {
    return list_closure(graph, __func__, count, given, false, nodes, capacity, error);
}

uint32_t weft_graph_reaching(const weft_graph *graph, uint32_t count, const weft_node *given, weft_node *nodes,
                             uint32_t capacity, weft_error **error) {
    return list_closure(graph, __func__, count, given, true, nodes, capacity, error);
}

// ---- Order and levels ----

weft_node *weft__topological_order(const weft_graph *graph, weft__arena *arena) {
    weft_node *queue = WEFT__NEW(arena, weft_node, graph->node_count);
    uint32_t *arrived = WEFT__NEW(arena, uint32_t, graph->node_count);
    if (arena->failed) return NULL;
    uint32_t count = weft_graph_sources(graph, queue, graph->node_count);
    for (uint32_t next = 0; next < count; next++) {
        const weft__neighbours *successors = &graph->nodes[queue[next]].successors;
        for (uint32_t i = 0; i < successors->count; i++) {
            weft_node node = successors->items[i];
            if (++arrived[node] == graph->nodes[node].predecessors.count) queue[count++] = node;
        }
    }
    return queue;
}

uint32_t *weft__levels(const weft_graph *graph, const weft_node *order, weft__arena *arena) {
    uint32_t *levels = order ? WEFT__NEW(arena, uint32_t, graph->node_count) : NULL;
    for (uint32_t turn = 0; levels && turn < graph->node_count; turn++) {
        const weft__neighbours *successors = &graph->nodes[order[turn]].successors;
        for (uint32_t i = 0; i < successors->count; i++)
            if (levels[successors->items[i]] <= levels[order[turn]])
                levels[successors->items[i]] = levels[order[turn]] + 1;
    }
    return levels;
}

static const uint32_t *level_widths(const weft_graph *graph, weft__arena *arena, uint32_t *count) {
    const uint32_t *levels = weft__levels(graph, weft__topological_order(graph, arena), arena);
    uint32_t *widths = levels ? WEFT__NEW(arena, uint32_t, graph->node_count) : NULL;
    *count = 0;
    for (weft_node node = 0; widths && node < graph->node_count; node++)
        if (!widths[levels[node]]++) ++*count;
    return widths;
}

uint32_t weft_graph_topological_order(const weft_graph *graph, weft_node *nodes, uint32_t capacity,
                                      weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    weft__list_all(nodes, capacity, weft__topological_order(graph, &arena), graph->node_count, sizeof *nodes);
    return (uint32_t)weft__end_query(&arena, graph->node_count, error);
}

uint32_t weft_graph_level_widths(const weft_graph *graph, uint32_t *widths, uint32_t capacity, weft_error **error) {
    if (weft__check_has_nodes(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    uint32_t count;
    const uint32_t *found = level_widths(graph, &arena, &count);
    return (uint32_t)weft__end_query(&arena, weft__list_all(widths, capacity, found, count, sizeof *widths), error);
}

uint32_t weft_graph_critical_path_length(const weft_graph *graph, weft_error **error) {
    uint32_t count = weft__check_has_nodes(graph, __func__, error) ? 0 : weft_graph_level_widths(graph, NULL, 0, error);
    return count ? count - 1 : 0;
}

uint32_t weft_graph_parallelism_width(const weft_graph *graph, weft_error **error) {
    if (weft__check_graph(graph, __func__, error)) return 0;
    weft__arena arena = {0};
    uint32_t count, most = 0;
    const uint32_t *widths = level_widths(graph, &arena, &count);
    for (uint32_t level = 0; level < count; level++)
        if (widths[level] > most) most = widths[level];
    return (uint32_t)weft__end_query(&arena, most, error);
}
