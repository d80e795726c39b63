// Whether kernels can fuse, and what their fused kernel is made of. fused_kernel.c turns that into code.
#ifndef WEFT_GRAPH_RECIPE_H
#define WEFT_GRAPH_RECIPE_H

#include "graph/footprint.h"

enum {
    WEFT__MAX_FUSED_KERNELS = 64,
    WEFT__LARGEST_CELL = 64, // in bytes: a float4x4, and a bit for each in a uint64_t
};

// Where a parameter or a capture of the fused kernel comes from.
typedef struct weft__fused_input {
    uint32_t member, input;
    uint32_t is_size; // it is only the size, in bytes, of a buffer that has no storage
} weft__fused_input;

// An access that goes to a cell: a variable of the thread's, which stands for the few bytes of a buffer that are its
// alone.
typedef struct weft__redirect {
    uint32_t member;
    weft__ref ref;
    uint32_t cell, offset;
    uint32_t also_to_memory; // for a store
    uint32_t guard_holds;
    uint32_t is_eliminated; // its buffer has no memory
} weft__redirect;

typedef struct weft__member {
    weft_node node;
    weft_kernel *kernel;
    bool is_flat;           // its grid is one row, with as many threads as the fused kernel's larger one
    uint32_t *fused_inputs; // for each of its own
} weft__member;

struct weft__fusion {
    weft__member *members;
    uint32_t member_count;
    uint32_t leader; // the member whose grid is launched

    WEFT__LIST(weft__fused_input) inputs; // the parameters, then the captures
    uint32_t parameter_count;
    WEFT__LIST(weft__redirect) redirects; // by member, then in program order
    WEFT__LIST(uint32_t) cell_sizes;
    WEFT__LIST(weft_graph_buffer) eliminated; // roots

    weft__digest key; // equal for two that have the same code
};

// Whether two kernel nodes could be of one kernel, by all but what they touch. If not, it tells `reason`.
bool weft__kernels_suit(const weft_graph *graph, weft_node a, weft_node b, weft__text *reason);

// The same for nodes with code that suit each other, given that those before `split` can fuse, and so can the rest.
bool weft__members_suit(const weft_graph *graph, const weft__footprint *const *members, uint32_t count, uint32_t split,
                        weft__text *reason);

// For members that suit, in running order. `private_roots` are buffers of the graph's own that no other node uses.
// NULL if memory ran out.
struct weft__fusion *weft__make_recipe(const weft_graph *graph, const weft__footprint *const *members, uint32_t count,
                                       const weft_graph_buffer *private_roots, uint32_t private_count,
                                       weft__arena *arena);

// Whether the kernel of `made` is right where `now` is the recipe of the same members. It may spare fewer accesses,
// and have two parameters where one would do. False if memory ran out.
bool weft__recipe_serves(const struct weft__fusion *made, const struct weft__fusion *now, weft__arena *arena);

// The steps of an access when the kernel runs in a grid of `size`, which is its own unless its own is flat.
void weft__steps_in(const weft__footprint *member, const weft__access *access, const uint32_t size[3],
                    int64_t steps[3]);

// Likewise the threads that may make it.
weft__corner weft__corner_in(const weft__footprint *member, const weft__access *access, const uint32_t size[3]);

// The first member whose grid is not one row, or else the first.
uint32_t weft__leader_of(const weft__footprint *const *members, uint32_t count);

#endif
