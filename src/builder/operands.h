// Brings the operands of a componentwise operation to one type and one length.
#ifndef WEFT_BUILDER_OPERANDS_H
#define WEFT_BUILDER_OPERANDS_H

#include "builder/parts.h"

// What an operation works on, and so what becomes of other operands.
typedef enum weft__domain {
    DOMAIN_NUMBERS,  // bools become ints
    DOMAIN_INTEGERS, // likewise, and floats are refused
    DOMAIN_BITS,     // as that, but bool vectors stay
    DOMAIN_ORDERED,  // anything, as it is
    DOMAIN_FLOATS,   // integers become floats
} weft__domain;

typedef struct weft__operands {
    weft_scalar result;  // the common type
    weft_scalar working; // the type of the parts: the same, but float for half, so that a formula rounds to half once
    uint32_t count;      // of components
    weft__part parts[3][4];
} weft__operands;

// `action` completes "cannot ... float3 and float2", for 1 to 3 values.
weft_value weft__operands_refuse(weft_builder *b, const char *action, uint32_t count, const weft_value *values);
bool weft__operands_gather(weft_builder *b, const char *action, weft__domain domain, uint32_t count,
                           const weft_value *values, weft__operands *operands);

// The parts of `x` as `scalar`, held in that scalar's working type.
void weft__operands_prepare(weft_builder *b, weft_scalar scalar, const weft__value *x, weft__part *parts);

// A value of `type` from parts in its scalar's working type.
weft_value weft__operands_result(weft_builder *b, const weft_type *type, const weft__part *parts);

static inline weft_scalar weft__working_scalar(weft_scalar scalar) {
    return scalar == WEFT_SCALAR_HALF ? WEFT_SCALAR_FLOAT : scalar;
}

// Computes one component from that component of each operand. `op` is the one given to weft__operands_map().
typedef weft__part weft__formula(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x);

// Applies `formula` to each component. Where it gives bools, the result is a bool or a bool vector.
weft_value weft__operands_map(weft_builder *b, const char *action, weft__domain domain, weft__formula *formula,
                              weft__op op, uint32_t count, const weft_value *values);

// `op` itself.
weft__formula weft__formula_unary, weft__formula_binary;

// ---- matrices.c ----

// `+ - * /` where at least one side is a matrix.
weft_value weft__matrix_arithmetic(weft_builder *b, const char *action, weft__op op, weft_value x, weft_value y);

#endif
