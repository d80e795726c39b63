// Takes one kernel from what the builder wrote to what an emitter or the interpreter reads.
//
// Afterwards:
// - Every function and memory of the unit is used, and callees come before their callers, so the kernel is last.
// - No IN_ROOT, IN_ARRAY or EXTENT is left, and no library op but those marked FLAG_APPROXIMATE.
// - The root of every access is a ROOT, its index is an i32 or an i64, and its guard is all the checking it needs.
// - Locals take at most WEFT__MAX_LOCAL_BYTES together, each rounded up to 16.
#ifndef WEFT_PASSES_PIPELINE_H
#define WEFT_PASSES_PIPELINE_H

#include "ir/ir.h"

typedef enum weft__launch_model {
    // The back end answers all five questions of where a thread is, and runs no thread outside the grid.
    LAUNCH_COMPLETE,
    // It answers DISPATCH_ID alone, and runs no thread outside the grid.
    LAUNCH_ROWS,
    // It answers THREAD_ID, and BLOCK_ID counted from the launch's `first_block`, and runs whole blocks. The kernel
    // itself sends away the threads outside the grid.
    LAUNCH_BLOCKS,
} weft__launch_model;

// What the passes need to know of a back end.
typedef struct weft__target {
    weft__launch_model launch;
    bool defined_integers; // it needs FLAG_DEFINED on every integer division and shift
    bool software_half;    // it has no TO_HALF or FROM_HALF
    bool approximations;   // it can spell FLAG_APPROXIMATE
    bool hoist_checks;     // a second copy of a loop is worth it to be rid of the bounds checks inside
} weft__target;

typedef struct weft__options {
    bool unchecked, validate, fast_math, unoptimized;
} weft__options;

// `unit` holds one kernel. On failure it can only be freed.
weft_status weft__run_pipeline(weft__unit *unit, const weft__target *target, const weft__options *options,
                               weft_error **error);

#endif
