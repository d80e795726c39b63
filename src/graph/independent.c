// A largest set of nodes of which none follows another.
//
// By Dilworth's theorem it has as many nodes as the fewest chains that cover the graph. Those come from a maximum
// matching of each node to one that follows it, and by König's theorem the set is read off the last search for a better
// matching. No list of all that follows a node is ever made: a search walks the edges, and passes each node once.
#include "graph/graph.h"

#include <string.h>

typedef struct matcher {
    const weft_graph *graph;
    weft_node *next_of, *previous_of; // in a chain, or WEFT_GRAPH_NONE

    // Of one round of searches.
    bool *is_head;       // the node was reached as the earlier of a pair
    weft_node *found_by; // the head that reached it as the later, or WEFT_GRAPH_NONE
    weft_edge *queue;    // a head, and a node whose successors follow it
} matcher;

// Pairs up the heads and later nodes on the way from `start` to `node`, which was nobody's next.
static void augment(matcher *m, weft_node node) {
    while (node != WEFT_GRAPH_NONE) {
        weft_node head = m->found_by[node], freed = m->next_of[head];
        m->next_of[head] = node;
        m->previous_of[node] = head;
        node = freed;
    }
}

// Whether it found a next for `start`.
static bool search(matcher *m, weft_node start) {
    size_t count = 0;
    m->queue[count++] = (weft_edge){start, start};
    m->is_head[start] = true;
    for (size_t next = 0; next < count; next++) {
        weft_node head = m->queue[next].from;
        const weft__neighbours *successors = &m->graph->nodes[m->queue[next].to].successors;
        for (uint32_t i = 0; i < successors->count; i++) {
            weft_node node = successors->items[i], rival = m->previous_of[node];
            if (m->found_by[node] != WEFT_GRAPH_NONE) continue;
            m->found_by[node] = head;
            if (rival == WEFT_GRAPH_NONE) {
                augment(m, node);
                return true;
            }
            m->is_head[rival] = true;
            m->queue[count++] = (weft_edge){rival, rival};
            m->queue[count++] = (weft_edge){head, node};
        }
    }
    return false;
}

// The searches of a round share their marks, so it takes linear time. One that improves nothing has missed nothing.
static bool run_round(matcher *m) {
    uint32_t count = m->graph->node_count;
    bool improved = false;
    memset(m->is_head, 0, count);
    memset(m->found_by, 0xFF, count * sizeof *m->found_by);
    for (weft_node node = 0; node < count; node++)
        if (m->next_of[node] == WEFT_GRAPH_NONE) improved |= search(m, node);
    return improved;
}

uint32_t weft_graph_independent_nodes(const weft_graph *graph, weft_node *nodes, uint32_t capacity,
                                      weft_error **error) {
    if (weft__check_graph(graph, __func__, error)) return 0;
    uint32_t count = graph->node_count;
    weft__arena arena = {0};
    matcher m = {graph,
                 WEFT__NEW(&arena, weft_node, count),
                 WEFT__NEW(&arena, weft_node, count),
                 WEFT__NEW(&arena, bool, count),
                 WEFT__NEW(&arena, weft_node, count),
                 WEFT__NEW(&arena, weft_edge, 2 * (size_t)count + 1)};
    weft__listing listing = {.items = nodes, .capacity = capacity};
    if (!arena.failed) {
        memset(m.next_of, 0xFF, count * sizeof *m.next_of);
        memset(m.previous_of, 0xFF, count * sizeof *m.previous_of);
        while (run_round(&m)) continue;
        for (weft_node node = 0; node < count; node++)
            if (m.is_head[node] && m.found_by[node] == WEFT_GRAPH_NONE) weft__list(&listing, node);
    }
    return (uint32_t)weft__end_query(&arena, listing.count, error);
}
