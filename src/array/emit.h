// What the files that write a pass's kernel share.
#ifndef WEFT_ARRAY_EMIT_H
#define WEFT_ARRAY_EMIT_H

#include "array/plan.h"

#include <weft/builder_math.h>

// The functions of kernels/array/conversions.weft.
typedef enum weft__array_helper {
    WEFT__HELPER_ROUND_SCALED,
    WEFT__HELPER_RESCALE,
    WEFT__HELPER_SPLIT_DOUBLE,
    WEFT__HELPER_COUNT
} weft__array_helper;

// One kernel's builder, with the helpers that it has needed so far.
typedef struct weft__lane_writer {
    weft_builder *b;
    weft_function helpers[WEFT__HELPER_COUNT];
} weft__lane_writer;

// One stored value, in its widened type.
typedef struct weft__lane {
    weft_value value;
    weft_dtype dtype;
    bool is_normalized;
} weft__lane;

weft_value weft__call_helper(weft__lane_writer *w, weft__array_helper helper, uint32_t count,
                             const weft_value *arguments);

// The number that a lane stands for, in the widened type of `dtype`.
weft_value weft__lane_as(weft_builder *b, weft__lane x, weft_dtype dtype);

// A bool: the exact comparison of two lanes' numbers.
weft_value weft__compare_lanes(weft_builder *b, weft__array_op op, weft__lane x, weft__lane y);

// A lane of `step`, whose class is LANEWISE or one before it, from that lane of each operand.
weft_value weft__compute_lane(weft__lane_writer *w, const weft__step *step, const weft__lane *x);

// castData's rule.
weft_value weft__cast_lane(weft__lane_writer *w, weft__lane x, weft_dtype dtype, bool is_normalized);

// ---- Row functions ----

// What tells functions apart in a kernel's key.
const void *weft__row_function_identity(const weft_row_function *function, size_t *size);

// Calls it on whole rows, each a scalar or what weft__row_type() gives. `*built` is 0 for the builder's first call.
weft_value weft__row_function_call(const weft_row_function *function, weft_builder *b, weft_function *built,
                                   uint32_t count, const weft_value *rows);
const weft_type *weft__row_type(weft_builder *b, weft_dtype dtype, uint32_t size);

enum { WEFT__MOST_MAP_OPERANDS = 16 };

#endif
