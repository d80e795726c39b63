// Questions about a graph, with the edges that it has now: weft_graph_finish() adds those that it implies.
//
// A call that lists things yields how many there are, or 0 if it fails, and stores at most `capacity` of them. With a
// NULL array it only counts. No depth of graph overflows the stack.
#ifndef WEFT_GRAPH_ANALYSIS_H
#define WEFT_GRAPH_ANALYSIS_H

#include <weft/graph.h>

// ---- Neighbours ----

// In the order in which their edges were added.
WEFT_API uint32_t weft_graph_successors(const weft_graph *graph, weft_node node, weft_node *nodes, uint32_t capacity,
                                        weft_error **error);
WEFT_API uint32_t weft_graph_predecessors(const weft_graph *graph, weft_node node, weft_node *nodes, uint32_t capacity,
                                          weft_error **error);

// By source, then in order of addition.
WEFT_API uint32_t weft_graph_edges(const weft_graph *graph, weft_edge *edges, uint32_t capacity);
WEFT_API uint32_t weft_graph_edge_count(const weft_graph *graph);

// In id order: nodes with no predecessor, nodes with no successor, kernels, and kernels not marked unfusible.
WEFT_API uint32_t weft_graph_sources(const weft_graph *graph, weft_node *nodes, uint32_t capacity);
WEFT_API uint32_t weft_graph_sinks(const weft_graph *graph, weft_node *nodes, uint32_t capacity);
WEFT_API uint32_t weft_graph_kernel_nodes(const weft_graph *graph, weft_node *nodes, uint32_t capacity);
WEFT_API uint32_t weft_graph_fusible_nodes(const weft_graph *graph, weft_node *nodes, uint32_t capacity);

WEFT_API uint32_t weft_graph_max_in_degree(const weft_graph *graph);
WEFT_API uint32_t weft_graph_max_out_degree(const weft_graph *graph);

// ---- Paths ----

// Whether `from` is `to`, or a path leads there.
WEFT_API weft_bool weft_graph_is_reachable(const weft_graph *graph, weft_node from, weft_node to, weft_error **error);

// The given nodes with all that follow them, or with all that they follow, in no promised order.
WEFT_API uint32_t weft_graph_reachable_from(const weft_graph *graph, uint32_t count, const weft_node *given,
                                            weft_node *nodes, uint32_t capacity, weft_error **error);
WEFT_API uint32_t weft_graph_reaching(const weft_graph *graph, uint32_t count, const weft_node *given, weft_node *nodes,
                                      uint32_t capacity, weft_error **error);

// A node's level is the number of edges on the longest path to it. This is the most nodes that share a level.
WEFT_API uint32_t weft_graph_parallelism_width(const weft_graph *graph, weft_error **error);

// A largest set of nodes of which none follows another, in id order: the most that could ever run at once. It may be
// larger than the width. At worst it takes time in proportion to nodes times edges.
WEFT_API uint32_t weft_graph_independent_nodes(const weft_graph *graph, weft_node *nodes, uint32_t capacity,
                                               weft_error **error);

// ---- Text ----

// A Graphviz digraph.
WEFT_API weft_blob *weft_graph_to_dot(const weft_graph *graph, weft_error **error);

// "ComputeGraph(3 nodes, 2 edges, 1 buffers)".
WEFT_API weft_blob *weft_graph_describe(const weft_graph *graph, weft_error **error);

// ---- Order. From here on, a graph with no nodes is WEFT_ERR_EMPTY_GRAPH ----

// The sources enter a first-in-first-out queue in id order, and each other node when its last predecessor leaves it.
WEFT_API uint32_t weft_graph_topological_order(const weft_graph *graph, weft_node *nodes, uint32_t capacity,
                                               weft_error **error);

// The highest level, whatever the costs.
WEFT_API uint32_t weft_graph_critical_path_length(const weft_graph *graph, weft_error **error);

// How many nodes each level has.
WEFT_API uint32_t weft_graph_level_widths(const weft_graph *graph, uint32_t *widths, uint32_t capacity,
                                          weft_error **error);

// ---- The schedule, by cost hints and with no limit on streams ----

typedef struct weft_node_timing {
    uint64_t earliest_start, latest_start;
    uint64_t slack; // their difference. 0: the node is critical
    uint32_t level, reserved;
} weft_node_timing;

// One for each node.
WEFT_API uint32_t weft_graph_timings(const weft_graph *graph, weft_node_timing *timings, uint32_t capacity,
                                     weft_error **error);

// A costliest path, from its source on, and its cost.
WEFT_API uint32_t weft_graph_critical_path(const weft_graph *graph, weft_node *nodes, uint32_t capacity,
                                           weft_error **error);
WEFT_API uint64_t weft_graph_critical_path_cost(const weft_graph *graph, weft_error **error);

// Every node, by slack, then by earliest start, then by id.
WEFT_API uint32_t weft_graph_priority_order(const weft_graph *graph, weft_node *nodes, uint32_t capacity,
                                            weft_error **error);

// ---- Liveness, in positions of the topological order. A use of a view is a use of the buffer behind it ----

// From the first write to the last use, both included. A buffer that is read before any write lives from 0. Both are
// WEFT_GRAPH_NONE for a view, and for a buffer that no node uses.
typedef struct weft_lifetime {
    uint32_t first, last;
} weft_lifetime;

// One for each buffer.
WEFT_API uint32_t weft_graph_lifetimes(const weft_graph *graph, weft_lifetime *lifetimes, uint32_t capacity,
                                       weft_error **error);

typedef struct weft_buffer_pair {
    weft_graph_buffer first, second; // the lower id first
} weft_buffer_pair;

// The buffers whose lives overlap, in no promised order.
WEFT_API uint64_t weft_graph_overlapping_lifetimes(const weft_graph *graph, weft_buffer_pair *pairs, uint64_t capacity,
                                                   weft_error **error);

// Those that are written but never read, in id order.
WEFT_API uint32_t weft_graph_unread_buffers(const weft_graph *graph, weft_graph_buffer *buffers, uint32_t capacity,
                                            weft_error **error);

// The most buffers that are live at once, and the most bytes, which leave out external buffers. Either may be NULL.
WEFT_API weft_status weft_graph_peak_liveness(const weft_graph *graph, uint32_t *count, uint64_t *bytes,
                                              weft_error **error);

// ---- Dominators ----

// A node dominates another if every path from a source to that one passes through it. The tree has a virtual root above
// all sources, which is WEFT_GRAPH_NONE here. It does not follow later changes to the graph.
typedef struct weft_dominators weft_dominators;

WEFT_API weft_dominators *weft_graph_dominators(const weft_graph *graph, weft_error **error);

// The immediate dominator.
WEFT_API weft_node weft_dominators_parent(const weft_dominators *tree, weft_node node, weft_error **error);

// How many other nodes dominate it.
WEFT_API uint32_t weft_dominators_depth(const weft_dominators *tree, weft_node node, weft_error **error);

// Its children in id order; and itself with all that it dominates, parents first. `node` may be the root.
WEFT_API uint32_t weft_dominators_children(const weft_dominators *tree, weft_node node, weft_node *nodes,
                                           uint32_t capacity, weft_error **error);
WEFT_API uint32_t weft_dominators_subtree(const weft_dominators *tree, weft_node node, weft_node *nodes,
                                          uint32_t capacity, weft_error **error);

// A node dominates itself.
WEFT_API weft_bool weft_dominators_dominates(const weft_dominators *tree, weft_node above, weft_node below,
                                             weft_error **error);

// The lowest node that dominates both.
WEFT_API weft_node weft_dominators_common_ancestor(const weft_dominators *tree, weft_node a, weft_node b,
                                                   weft_error **error);

WEFT_API void weft_dominators_retain(weft_dominators *tree);
WEFT_API void weft_dominators_release(weft_dominators *tree);

#endif
