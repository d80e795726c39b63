// Several kernel nodes as one kernel, in which each thread does its part of every member in turn.
//
// That is sound if no thread needs what another thread does in an earlier member, which depends on the grid, on the
// values of arguments and on which buffers share bytes. The code depends on none of those numbers, so one kernel serves
// for as long as weft__fusion_holds().
#ifndef WEFT_GRAPH_FUSION_H
#define WEFT_GRAPH_FUSION_H

#include "graph/graph.h"

typedef struct weft__fusion weft__fusion; // it lives as long as its plan

// Fused kernels, by what they are made of, so that equal steps and later plans compile nothing. Zero is an empty one.
typedef struct weft__fusion_cache {
    struct weft__fused_kernel *first;
} weft__fusion_cache;

void weft__fusion_cache_free(weft__fusion_cache *cache);
bool weft__fusion_is_cached(const weft__fusion *fusion, const weft__fusion_cache *cache);

// Compiles the kernel unless `cache` has it, and borrows it from there. It is dispatched like any other.
weft_kernel *weft__fusion_kernel(const weft__fusion *fusion, weft__fusion_cache *cache, weft_error **error);

// Below, `graph` is the plan's, or one that differs from it in grids, arguments and bindings.

// Whether the kernel still gives the bits of its members run one by one. False if memory ran out, or if a member has
// another kernel. Otherwise `reason`, unless NULL, is told why not. It takes microseconds for each member.
bool weft__fusion_holds(const weft__fusion *fusion, const weft_graph *graph, weft__text *reason);

// The grid and the arguments of the kernel, in the form of a node's: a buffer parameter gets a buffer's id. They name
// no eliminated buffer, and what they point to is borrowed from `graph`.
const weft_grid *weft__fusion_grid(const weft__fusion *fusion, const weft_graph *graph);
uint32_t weft__fusion_arg_count(const weft__fusion *fusion);
void weft__fusion_args(const weft__fusion *fusion, const weft_graph *graph, weft_arg *args);

#endif
