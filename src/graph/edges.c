// Adding edges without ever making a cycle.
//
// The graph keeps its nodes in a topological order, so an edge that agrees with it needs no search. For one that does
// not, only nodes between its ends matter. Two searches take turns among those, forward from the edge's target and
// backward from its source. If they meet there is a cycle. Otherwise the first to finish has found few nodes, and they
// move past the other end.
#include "graph/graph.h"
#include "graph/order.h"

#include <stdlib.h>
#include <string.h>

enum {
    LISTED_CYCLE_NODES = 64,
    BATCH_SHARE = 64, // a batch with this part of the graph's size pays for ordering the whole graph anew
};

#define NO_EDGE UINT64_MAX

typedef struct visit {
    uint64_t search; // the last that found the node
    weft_node from;
} visit;

typedef struct labelled {
    uint64_t label;
    weft_node node;
} labelled;

typedef struct weft__edge_index {
    weft__order order;
    uint32_t link_capacity;

    uint64_t *keys; // every edge, with linear probing
    size_t key_mask;

    // For searching. They are made at the first edge that disagrees with the order, which many graphs never have.
    visit *visits;
    weft_node *found[2];
    labelled *sorted;
    uint32_t search_capacity;
    uint64_t searches;

    weft__neighbours cycle;
} edge_index;

bool weft__edge_index_add_node(weft_graph *graph) {
    if (!graph->edge_index) {
        graph->edge_index = weft__allocate(sizeof(edge_index));
        if (!graph->edge_index) return false;
        graph->edge_index->order = WEFT__EMPTY_ORDER(NULL);
    }
    edge_index *index = graph->edge_index;
    if (!weft__reserve((void *)&index->order.links, &index->link_capacity, graph->node_count + 1,
                       sizeof *index->order.links))
        return false;
    weft__order_insert(&index->order, index->order.last, &graph->node_count, 1);
    return true;
}

bool weft__edge_index_clone(weft_graph *to, const weft_graph *from) {
    const edge_index *old = from->edge_index;
    if (!from->node_count) return true;
    edge_index *index = to->edge_index = weft__allocate(sizeof *index);
    if (!index) return false;
    size_t link_bytes = from->node_count * sizeof *old->order.links,
           key_bytes = (old->key_mask + 1) * sizeof *old->keys;
    index->order = (weft__order){weft__reallocate(NULL, link_bytes), old->order.first, old->order.last};
    index->link_capacity = from->node_count;
    index->keys = old->keys ? weft__reallocate(NULL, key_bytes) : NULL;
    index->key_mask = old->key_mask;
    if (!index->order.links || (old->keys && !index->keys)) return false;
    memcpy(index->order.links, old->order.links, link_bytes);
    if (old->keys) memcpy(index->keys, old->keys, key_bytes);
    return true;
}

static void free_search(edge_index *index) {
    weft__free(index->visits);
    weft__free(index->found[0]);
    weft__free(index->found[1]);
    weft__free(index->sorted);
}

void weft__edge_index_free(weft_graph *graph) {
    edge_index *index = graph->edge_index;
    if (!index) return;
    free_search(index);
    weft__free(index->order.links);
    weft__free(index->keys);
    weft__free(index->cycle.items);
    weft__free(index);
}

// ---- The set of edges ----

static uint64_t key_of(weft_edge edge) { return (uint64_t)edge.from << 32 | edge.to; }

static size_t home_of(uint64_t key, size_t mask) {
    key = (key ^ key >> 29) * UINT64_C(0x9E3779B97F4A7C15);
    return (key ^ key >> 32) & mask;
}

// Where the key is, or would go.
static size_t probe(const uint64_t *keys, size_t mask, uint64_t key) {
    size_t at = home_of(key, mask);
    while (keys[at] != NO_EDGE && keys[at] != key) at = (at + 1) & mask;
    return at;
}

static bool has_edge(const edge_index *index, weft_edge edge) {
    return index->keys && index->keys[probe(index->keys, index->key_mask, key_of(edge))] != NO_EDGE;
}

static bool reserve_keys(edge_index *index, size_t count) {
    if (2 * count <= index->key_mask) return true;
    size_t mask = index->key_mask ? 2 * index->key_mask + 1 : 15;
    uint64_t *keys = weft__reallocate(NULL, (mask + 1) * sizeof *keys);
    if (!keys) return false;
    memset(keys, 0xFF, (mask + 1) * sizeof *keys);
    for (size_t i = 0; index->keys && i <= index->key_mask; i++)
        if (index->keys[i] != NO_EDGE) keys[probe(keys, mask, index->keys[i])] = index->keys[i];
    weft__free(index->keys);
    index->keys = keys;
    index->key_mask = mask;
    return true;
}

static bool reserve_one(weft__neighbours *list) {
    return weft__reserve((void *)&list->items, &list->capacity, list->count + 1, sizeof *list->items);
}

static bool link_edge(weft_graph *graph, weft_edge edge) {
    edge_index *index = graph->edge_index;
    weft__neighbours *out = &graph->nodes[edge.from].successors, *in = &graph->nodes[edge.to].predecessors;
    if (!reserve_keys(index, graph->edge_count + 1) || !reserve_one(out) || !reserve_one(in)) return false;
    index->keys[probe(index->keys, index->key_mask, key_of(edge))] = key_of(edge);
    out->items[out->count++] = edge.to;
    in->items[in->count++] = edge.from;
    graph->edge_count++;
    return true;
}

// Takes back the newest edge. The order suits the edges that remain.
static void unlink_edge(weft_graph *graph, weft_edge edge) {
    uint64_t *keys = graph->edge_index->keys;
    size_t mask = graph->edge_index->key_mask, at = probe(keys, mask, key_of(edge));
    keys[at] = NO_EDGE;
    for (at = (at + 1) & mask; keys[at] != NO_EDGE; at = (at + 1) & mask) {
        uint64_t key = keys[at];
        keys[at] = NO_EDGE;
        keys[probe(keys, mask, key)] = key;
    }
    graph->nodes[edge.from].successors.count--;
    graph->nodes[edge.to].predecessors.count--;
    graph->edge_count--;
}

// ---- An edge that disagrees with the order ----

typedef struct search {
    uint64_t id;
    weft_node *found;
    uint32_t found_count, next, next_edge; // it is at that edge of found[next]
} search;

static bool reserve_search(edge_index *index) {
    uint32_t count = index->link_capacity;
    if (index->search_capacity == count) return true;
    free_search(index);
    index->visits = weft__allocate(count * sizeof *index->visits);
    index->found[0] = weft__allocate(count * sizeof(weft_node));
    index->found[1] = weft__allocate(count * sizeof(weft_node));
    index->sorted = weft__allocate(count * sizeof *index->sorted);
    index->search_capacity = index->visits && index->found[0] && index->found[1] && index->sorted ? count : 0;
    return index->search_capacity != 0;
}

static search start_search(edge_index *index, bool backward, weft_node start) {
    search s = {.id = ++index->searches, .found = index->found[backward], .found_count = 1};
    s.found[0] = start;
    index->visits[start] = (visit){s.id, WEFT_GRAPH_NONE};
    return s;
}

// The next edge that a search meets, as it walks it. False once it has finished.
static bool advance(const weft_graph *graph, search *s, bool backward, weft_edge *step) {
    for (; s->next < s->found_count; s->next++, s->next_edge = 0) {
        const weft__node *node = &graph->nodes[s->found[s->next]];
        const weft__neighbours *list = backward ? &node->predecessors : &node->successors;
        if (s->next_edge == list->count) continue;
        *step = (weft_edge){s->found[s->next], list->items[s->next_edge++]};
        return true;
    }
    return false;
}

static int compare_labels(const void *left, const void *right) {
    const labelled *a = left, *b = right;
    return (a->label > b->label) - (a->label < b->label);
}

static void move_found(edge_index *index, search *s, bool backward, weft_edge edge) {
    for (uint32_t i = 0; i < s->found_count; i++)
        index->sorted[i] = (labelled){index->order.links[s->found[i]].label, s->found[i]};
    qsort(index->sorted, s->found_count, sizeof *index->sorted, compare_labels);
    for (uint32_t i = 0; i < s->found_count; i++) {
        s->found[i] = index->sorted[i].node;
        weft__order_remove(&index->order, s->found[i]);
    }
    weft__order_insert(&index->order, backward ? index->order.links[edge.to].previous : edge.from, s->found,
                       s->found_count);
}

// Makes the order agree with `edge`. Or yields false, with the edge where the forward search met the backward one.
static bool reorder(weft_graph *graph, weft_edge edge, weft_edge *bridge) {
    edge_index *index = graph->edge_index;
    search sides[2] = {start_search(index, false, edge.to), start_search(index, true, edge.from)};
    for (bool backward = false;; backward = !backward) {
        search *s = &sides[backward];
        weft_edge step;
        if (!advance(graph, s, backward, &step)) {
            move_found(index, s, backward, edge);
            return true;
        }
        visit *seen = &index->visits[step.to];
        if (seen->search == sides[!backward].id) {
            *bridge = backward ? (weft_edge){step.to, step.from} : step;
            return false;
        }
        if (seen->search == s->id || !(backward ? weft__precedes(&index->order, edge.to, step.to)
                                                : weft__precedes(&index->order, step.to, edge.from)))
            continue;
        *seen = (visit){s->id, step.from};
        s->found[s->found_count++] = step.to;
    }
}

// ---- Cycles ----

static bool append_node(weft__neighbours *list, weft_node node) {
    if (!reserve_one(list)) return false;
    list->items[list->count++] = node;
    return true;
}

static bool trace_cycle(edge_index *index, weft_edge edge, weft_edge bridge) {
    weft__neighbours *cycle = &index->cycle;
    cycle->count = 0;
    bool whole = append_node(cycle, edge.from);
    if (edge.from == edge.to) return whole;
    for (weft_node node = bridge.from; whole && node != WEFT_GRAPH_NONE; node = index->visits[node].from)
        whole = append_node(cycle, node);
    for (uint32_t low = 1, high = cycle->count - 1; whole && low < high; low++, high--) {
        weft_node node = cycle->items[low];
        cycle->items[low] = cycle->items[high];
        cycle->items[high] = node;
    }
    for (weft_node node = bridge.to; whole && node != edge.from; node = index->visits[node].from)
        whole = append_node(cycle, node);
    return whole;
}

static weft_status refuse_cycle(weft_graph *graph, weft_edge edge, weft_edge bridge, weft_error **error) {
    weft__neighbours *cycle = &graph->edge_index->cycle;
    if (!trace_cycle(graph->edge_index, edge, bridge)) {
        cycle->count = 0;
        return weft__fail_memory(error);
    }
    if (!error) return WEFT_ERR_CYCLE;
    weft__text text = {0};
    weft__text_format(&text, "an edge from node %u to node %u would close a cycle: ", edge.from, edge.to);
    for (uint32_t i = 0; i < cycle->count; i++) {
        if (i == LISTED_CYCLE_NODES / 2 && cycle->count > LISTED_CYCLE_NODES) {
            weft__text_format(&text, "(%u more) -> ", cycle->count - LISTED_CYCLE_NODES);
            i += cycle->count - LISTED_CYCLE_NODES;
        }
        weft__put_node(&text, graph, cycle->items[i]);
        weft__text_put(&text, " -> ");
    }
    weft__put_node(&text, graph, edge.from);
    weft_status status = text.failed ? weft__fail_memory(error) : weft__fail(error, WEFT_ERR_CYCLE, "%s", text.data);
    weft__text_free(&text);
    return status;
}

uint32_t weft_graph_last_cycle(const weft_graph *graph, weft_node *nodes, uint32_t capacity) {
    if (!graph || !graph->edge_index) return 0;
    const weft__neighbours *cycle = &graph->edge_index->cycle;
    return weft__list_all(nodes, capacity, cycle->items, cycle->count, sizeof *nodes);
}

// ---- Adding ----

// With `refused`, a cycle sets that and is no failure.
static weft_status add(weft_graph *graph, weft_edge edge, weft_bool *refused, weft_error **error) {
    edge_index *index = graph->edge_index;
    if (refused) *refused = false;
    if (!weft__precedes(&index->order, edge.from, edge.to)) {
        weft_edge bridge = edge;
        if (!reserve_search(index)) return weft__fail_memory(error);
        if (edge.from == edge.to || !reorder(graph, edge, &bridge)) {
            if (refused) *refused = true;
            return refused ? WEFT_OK : refuse_cycle(graph, edge, bridge, error);
        }
    }
    if (has_edge(index, edge)) return WEFT_OK;
    if (graph->edge_count == WEFT__MAX_GRAPH_ITEMS)
        return weft__fail(error, WEFT_ERR_LIMIT, "a graph is limited to %d edges", WEFT__MAX_GRAPH_ITEMS);
    return link_edge(graph, edge) ? WEFT_OK : weft__fail_memory(error);
}

static weft_status check_ends(const weft_graph *graph, weft_edge edge, weft_error **error) {
    weft_status status = weft__check_node(graph, edge.from, error);
    return status ? status : weft__check_node(graph, edge.to, error);
}

weft_status weft_graph_add_edge(weft_graph *graph, weft_node from, weft_node to, weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (!status) status = check_ends(graph, (weft_edge){from, to}, error);
    return status ? status : add(graph, (weft_edge){from, to}, NULL, error);
}

// ---- Many at once ----

// The edges to come, as a list for each target.
typedef struct incoming {
    const weft_edge *edges;
    uint32_t *first, *next; // an edge's number plus one, or 0
} incoming;

// The nodes of `starts`, each moved behind its predecessors by a depth-first search. Only edges that close cycles
// disagree with the result. It uses up the lists of `more`, which may be NULL.
static weft_node *predecessors_first(const weft_graph *graph, const weft_node *starts, const incoming *more,
                                     weft__arena *arena) {
    uint32_t count = 0, depth = 0;
    weft_node *result = WEFT__NEW(arena, weft_node, graph->node_count),
              *path = WEFT__NEW(arena, weft_node, graph->node_count);
    uint32_t *walked = WEFT__NEW(arena, uint32_t, graph->node_count);
    bool *seen = WEFT__NEW(arena, bool, graph->node_count);
    if (arena->failed) return NULL;
    for (uint32_t i = 0; i < graph->node_count || depth;) {
        weft_node top = depth ? path[depth - 1] : 0, next;
        const weft__neighbours *known = &graph->nodes[top].predecessors;
        if (!depth) {
            next = starts[i++];
        } else if (walked[top] < known->count) {
            next = known->items[walked[top]++];
        } else if (more && more->first[top]) {
            next = more->edges[more->first[top] - 1].from;
            more->first[top] = more->next[more->first[top] - 1];
        } else {
            result[count++] = path[--depth];
            continue;
        }
        if (!seen[next]) path[depth++] = next;
        seen[next] = true;
    }
    return result;
}

// Finds an order that suits the graph, and the edges to come as far as they can be suited.
static void prepare_order(weft_graph *graph, const weft_edge *edges, uint32_t count, weft__arena *arena) {
    weft__order *order = &graph->edge_index->order;
    incoming more = {edges, WEFT__NEW(arena, uint32_t, graph->node_count), WEFT__NEW(arena, uint32_t, count)};
    weft_node *nodes = WEFT__NEW(arena, weft_node, graph->node_count);
    if (arena->failed) return;
    for (uint32_t i = count; i-- > 0;) {
        more.next[i] = more.first[edges[i].to];
        more.first[edges[i].to] = i + 1;
    }
    for (uint32_t i = 0, node = order->first; i < graph->node_count; node = order->links[node].next) nodes[i++] = node;
    nodes = predecessors_first(graph, nodes, &more, arena);
    // Where there is a cycle, that search may have broken it at an edge that the graph has already.
    if (nodes && graph->edge_count) nodes = predecessors_first(graph, nodes, NULL, arena);
    if (!nodes) return;
    *order = WEFT__EMPTY_ORDER(order->links);
    weft__order_insert(order, UINT32_MAX, nodes, graph->node_count);
}

weft_status weft_graph_add_edges(weft_graph *graph, uint32_t count, const weft_edge *edges, weft_bool *refused,
                                 weft_error **error) {
    weft_status status = weft__check_graph(graph, __func__, error);
    if (status || !count) return status;
    if (!edges) return weft__fail_null(error, __func__, "edges");
    bool agree = true;
    for (uint32_t i = 0; i < count; i++) {
        status = check_ends(graph, edges[i], error);
        if (status) return status;
        agree &= weft__precedes(&graph->edge_index->order, edges[i].from, edges[i].to);
    }
    weft__arena arena = {0};
    bool *is_new = WEFT__NEW(&arena, bool, count);
    if (!agree && count >= (graph->node_count + graph->edge_count) / BATCH_SHARE)
        prepare_order(graph, edges, count, &arena);
    if (arena.failed) status = weft__fail_memory(error);
    uint32_t done = 0;
    for (; is_new && done < count && !status; done++) {
        uint32_t before = graph->edge_count;
        status = add(graph, edges[done], refused ? &refused[done] : NULL, error);
        is_new[done] = graph->edge_count > before;
    }
    while (status && done--)
        if (is_new[done]) unlink_edge(graph, edges[done]);
    weft__arena_free(&arena);
    return status;
}
