// Takes one kernel from what the builder wrote to what an emitter or the interpreter reads.
//
// Afterwards:
// - Every function and memory of the unit is used, and callees come before their callers, so the kernel is last.
// - No IN_ROOT, IN_ARRAY, EXTENT, SLOT_ROOT, LANE_COUNT or ASSERT is left, no library op but those marked
//   FLAG_APPROXIMATE, and no external function but native ones.
// - Atomics are on buffers and shared memory, and on i32 or i64, but for ATOMIC_ADD where the target has `float_add`.
// - The root of every access is a ROOT, its index is an i32 or an i64, and its guard is all the checking it needs.
// - Locals take at most WEFT__MAX_LOCAL_BYTES together, and shared memories WEFT__MAX_SHARED_BYTES.
#ifndef WEFT_PASSES_PIPELINE_H
#define WEFT_PASSES_PIPELINE_H

#include "ir/ir.h"

typedef enum weft__launch_model {
    // The back end answers all five questions of where a thread is, runs no thread outside the grid, and clears shared
    // memory.
    LAUNCH_COMPLETE,
    // It answers DISPATCH_ID alone, and runs no thread outside the grid. For a unit that is `cooperative`, it
    // instead runs whole blocks with their shared memory cleared, and answers BLOCK_ID, WARP_START and LANE_ID.
    LAUNCH_ROWS,
    // It answers THREAD_ID, and BLOCK_ID counted from the launch's `first_block`, and runs whole blocks. The kernel
    // itself clears shared memory, and sends away the threads outside the grid.
    LAUNCH_BLOCKS,
} weft__launch_model;

// What becomes of a fused multiply-add.
typedef enum weft__fma_model {
    FMA_NATIVE,
    FMA_EMULATED, // the same result, from 64-bit types. But the library's `double` functions round twice
    FMA_SPLIT,    // a product and a sum, each rounded. The library makes up for that where it matters
} weft__fma_model;

// What the passes need to know of a back end.
typedef struct weft__target {
    weft__launch_model launch;
    uint32_t lanes;        // in a warp
    bool float_add;        // it has ATOMIC_ADD for floats
    bool texture_units;    // it has the native functions that sample images
    bool defined_integers; // it needs FLAG_DEFINED on every integer division and shift
    bool slow_division;    // it does not itself turn dividing by a constant into multiplying
    bool hide_latency;     // a thread stalls on each load that it needs, so loads should start early and together
    bool software_half;    // it has no TO_HALF or FROM_HALF
    bool approximations;   // it can spell FLAG_APPROXIMATE
    bool hoist_checks;     // a second copy of a loop is worth it to be rid of the bounds checks inside

    // For the shader languages.
    // With `near_exits`, an EXIT either ends an arm of the IF that it names, or names the innermost BLOCK or LOOP round
    // it, whatever IFs lie between. So it is nothing or a `break`, where a BLOCK is a loop that runs once.
    bool near_exits;
    bool nests_after_exits;  // its driver may nest what follows a `break` from a BLOCK, and has few levels
    bool uniform_barriers;   // every thread of a block must reach each BARRIER, even one that has returned
    bool inexact_division;   // a float DIV or SQRT may be some ULP out, so those that are left are only estimates
    bool regroups_floats;    // its compiler fuses and regroups float arithmetic, and cannot be told not to
    bool shared_float_loops; // its `float_add` is for buffers alone
    bool no_64_bits;         // no value or access is an i64 or an f64
    bool word_accesses;      // nor is any access or ARGUMENT narrower than 32 bits. See lower_narrow_accesses.c
    bool boxed_triangles;    // its ray queries find only the boxes of triangles
    weft__fma_model fma;

    // For tuning (tuning/tuning.h). Work is counted in instructions, over all of a launch's threads.
    double least_work;        // that is worth tuning for; 0 for a target that is never tuned
    double work_of_compiling; // that takes as long as compiling does
    uint32_t least_tiles;     // that keep the device busy
    uint32_t registers;       // 32-bit values that a thread can hold at no cost
    uint32_t gather_time;     // in simple instructions, on SIMD
    bool wide_accesses;       // aligned neighbours can be one access

} weft__target;

typedef struct weft__options {
    bool unchecked, validate, fast_math, unoptimized;
    bool assertions;   // report a failed ASSERT, as validation also does
    uint32_t storages; // a bit for each weft_storage that the kernel's images may have: no code is made for others
    uint32_t tracer;   // the weft_tracer of the kernel's accels; 0 is the portable one too
} weft__options;

// `unit` holds one kernel. On failure it can only be freed.
weft_status weft__run_pipeline(weft__unit *unit, const weft__target *target, const weft__options *options,
                               weft_error **error);

// Only differentiates, turns variables into values, inlines and unrolls. That leaves a kernel easy to analyse, and fit
// for the pipeline.
weft_status weft__run_simplifier(weft__unit *unit, const weft__target *target, weft_error **error);

// Stops where tuning would begin, with the checks as comparisons and the loops' invariants outside them.
weft_status weft__run_pipeline_to_survey(weft__unit *unit, const weft__target *target, const weft__options *options,
                                         weft_error **error);

struct weft__tuning;
weft_status weft__run_tuned_pipeline(weft__unit *unit, const weft__target *target, const weft__options *options,
                                     struct weft__tuning *tuning, weft_error **error);

#endif
