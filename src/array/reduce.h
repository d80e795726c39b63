// What the reductions and the prefix sums share.
//
// Both orders of addition are made of pairwise sums: neighbours are added, then neighbouring results, and so on, and
// an odd one out moves up as it is. Any aligned run of 2^k terms is then a subtree, so a kernel may cut the work at
// whichever powers of two suit its device, and the bits stay the same. -0 stands in for a missing term.
#ifndef WEFT_ARRAY_REDUCE_H
#define WEFT_ARRAY_REDUCE_H

#include "array/pass.h"

#include <weft/builder_block.h>
#include <weft/builder_math.h>

static inline uint32_t weft__pieces(uint32_t count, uint32_t each) { return count / each + (count % each != 0); }

static inline bool weft__pass_is_float(const weft__pass *pass) { return weft__pass_info_of(pass)->type == WEFT_FLOAT; }

// Whether a thread is better given a whole row of the operand than one element.
static inline bool weft__reads_by_rows(const weft__pass_info *info) {
    return !info->is_flat && info->size <= WEFT__NARROW_ROW;
}

// How many reads of the operand to write out in a row, so that their loads overlap: a power of two up to `most`, and
// fewer for a long expression.
uint32_t weft__reads_at_once(const weft__pass_info *info, uint32_t most);

// ---- For writers. Indices are ints. ----

static inline weft_value weft__plus(weft_builder *b, weft_value x, uint32_t y) {
    return weft_add(b, x, weft_int(b, (int32_t)y));
}

static inline weft_value weft__times(weft_builder *b, weft_value x, uint32_t y) {
    return weft_mul(b, x, weft_int(b, (int32_t)y));
}

static inline weft_value weft__bit_is_set(weft_builder *b, weft_value x, uint32_t bit) {
    return weft_ne(b, weft_bit_and(b, x, weft_int(b, 1 << bit)), weft_int(b, 0));
}

// A component of weft_dispatch_id() or the like.
static inline weft_value weft__along(weft_builder *b, weft_value position, uint32_t axis) {
    return weft_cast(b, WEFT_INT, weft_member(b, position, axis));
}

// What changes no sum.
static inline weft_value weft__no_term(weft_builder *b, const weft_type *type) {
    return type == WEFT_FLOAT ? weft_float(b, -0.0F) : weft_zero(b, type);
}

typedef weft_value weft__combiner(weft_builder *b, weft_value x, weft_value y);

// Of `count` terms that stand `stride` apart. `count` is a power of two.
weft_value weft__pairwise(weft_builder *b, weft__combiner *combine, const weft_value *terms, uint32_t count,
                          size_t stride);

#endif
