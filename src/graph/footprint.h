// Which bytes each thread of a kernel node touches, for the node's grid, arguments and buffers as they are now.
#ifndef WEFT_GRAPH_FOOTPRINT_H
#define WEFT_GRAPH_FOOTPRINT_H

#include "graph/graph.h"
#include "graph/summary.h"
#include "passes/affine.h"

// A load, a store or an atomic; or, with no `ref`, everything that is done to an input out of sight.
typedef struct weft__access {
    weft__ref ref; // in the summary's kernel function
    uint32_t input, how;
    weft__span span;           // all that any thread may touch
    bool guard_holds, is_sure; // as in passes/affine.h
    weft__corner corner;       // likewise

    // Then a thread touches `width` bytes at `start + steps[0] * x + steps[1] * y + steps[2] * z` in the span's space.
    bool is_affine;
    uint32_t width;
    int64_t start, steps[3];
} weft__access;

typedef struct weft__footprint {
    weft_node node;
    const weft_node_desc *desc;
    const weft__summary *summary;
    uint32_t size[3];             // of the grid, with 1 for 0
    const weft__access *accesses; // in program order
    uint32_t access_count;
    const bool *needs_address; // for each input: what the kernel does depends on where the buffer lies
} weft__footprint;

// For a node that has a kernel. NULL if memory ran out.
weft__footprint *weft__footprint_of(const weft_graph *graph, weft_node node, weft__arena *arena);

// Whether no two threads of a grid of `size` meet, if each touches `window` bytes that move by `steps`. `is_dense`,
// unless NULL, learns whether they also leave no gaps.
bool weft__threads_stay_apart(const uint32_t size[3], const int64_t steps[3], uint64_t window, bool *is_dense);

#endif
