// Computing with the parts of values. An operation on constants is done at once; any other is written into the open
// function. Never give one call two arguments that both write: C leaves their order open, and the code would vary.
#ifndef WEFT_BUILDER_PARTS_H
#define WEFT_BUILDER_PARTS_H

#include "builder/state.h"

static inline weft__part weft__part_constant(weft__type type, uint64_t bits) {
    return (weft__part){bits & weft__type_mask(type), PART_CONSTANT, type};
}

static inline weft__part weft__part_root(uint32_t memory) { return (weft__part){memory, PART_ROOT, TYPE_I32}; }
static inline weft__part weft__part_of(weft__type type, weft__ref ref) { return (weft__part){ref, PART_REF, type}; }
static inline bool weft__part_is(weft__part x, uint64_t bits) { return x.kind == PART_CONSTANT && x.bits == bits; }

// `value` as a constant of any scalar type.
weft__part weft__part_number(weft_builder *b, weft_scalar scalar, double value);

// The part as a ref of the open function.
weft__ref weft__part_ref(weft_builder *b, weft__part x);
weft__ref *weft__part_refs(weft_builder *b, const weft__part *parts, uint32_t count);

// ---- IR operations ----

// Writes `instr` with up to 5 `args`, whatever they are.
weft__part weft__part_write(weft_builder *b, weft__instr instr, uint32_t count, const weft__part *args);

// What the argument block holds at `offset`.
weft__part weft__part_argument(weft_builder *b, weft__type access, uint32_t offset);

weft__part weft__part_op1(weft_builder *b, weft__op op, weft__part x);
weft__part weft__part_op2(weft_builder *b, weft__op op, weft__part x, weft__part y);
weft__part weft__part_op3(weft_builder *b, weft__op op, weft__part x, weft__part y, weft__part z);
weft__part weft__part_with(weft_builder *b, weft__op op, weft__part x, uint64_t bits); // y is a constant of x's type
weft__part weft__part_change(weft_builder *b, weft__op op, weft__type type, weft__part x); // a conversion op
weft__part weft__part_select(weft_builder *b, weft__part condition, weft__part if_true, weft__part if_false);

// ---- Operations on the language's scalars ----

weft__part weft__part_convert(weft_builder *b, weft_scalar to, weft_scalar from, weft__part x);

// Cuts an i32 to a narrow integer's width and extends it again. Other scalars are left alone.
weft__part weft__part_wrap(weft_builder *b, weft_scalar scalar, weft__part x);

// A binary op or comparison, given as its signed form, on any scalar but half.
weft__part weft__part_binary(weft_builder *b, weft__op op, weft_scalar scalar, weft__part x, weft__part y);

// x * y + addend, fused if the builder is fusing and these are floats.
weft__part weft__part_multiply_add(weft_builder *b, weft_scalar scalar, weft__part x, weft__part y, weft__part addend);

// Turns an f32 that was rounded to nearest into the one rounded to odd, which rounds on to half as the exact number
// would. `has_grown` says that the rounding went away from zero.
weft__part weft__part_round_to_odd(weft_builder *b, weft__part rounded, weft__part is_inexact, weft__part has_grown);

// Between a part and what memory holds for it, which differ for a bool.
weft__part weft__part_from_memory(weft_builder *b, weft_scalar scalar, weft__part x);
weft__part weft__part_to_memory(weft_builder *b, weft_scalar scalar, weft__part x);

#endif
