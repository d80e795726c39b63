// What a kernel's values are in one launch, as functions of the thread's place in the grid. With the arguments known,
// `y * width + x` is a sum with constant factors, and `i < count` is often true of every thread.
#ifndef WEFT_PASSES_AFFINE_H
#define WEFT_PASSES_AFFINE_H

#include "ir/ir.h"

// The threads whose coordinates are all below these.
typedef struct weft__corner {
    uint32_t ends[3];
} weft__corner;

// The smallest that has both.
weft__corner weft__corner_around(weft__corner a, weft__corner b);

// An access in the kernel's own function that some thread may make.
typedef struct weft__traced_access {
    weft__ref ref;
    bool guard_holds;    // for every thread that comes to it
    bool is_sure;        // every thread comes to it once, and its guard holds
    weft__corner corner; // of the grid: no other thread makes it

    // Then it starts at byte `offset + steps[0] * x + steps[1] * y + steps[2] * z` of its root, which is from `low` to
    // `high`. The step is 0 on an axis of one thread. All are below 2^60 in magnitude.
    bool is_affine;
    int64_t offset, steps[3], low, high;
} weft__traced_access;

// Lists, in program order, the accesses to buffers that are known at compile time. `arguments` is the argument block,
// with a `dispatch_size` of at least one thread. Addresses in it are not read, and a size of 0 is one not known yet.
// NULL if memory ran out. Call it in Weft's floating-point mode.
weft__traced_access *weft__trace_accesses(const weft__unit *unit, const void *arguments, bool fast_math,
                                          weft__arena *arena, uint32_t *count);

// By the ref of each LOOP in the kernel's own function: how often a thread can start its body each time that it comes
// to the loop, or UINT64_MAX if that is not known. The rest is as above.
uint64_t *weft__trace_turns(const weft__unit *unit, const void *arguments, bool fast_math, weft__arena *arena);

#endif
