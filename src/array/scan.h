// Prefix sums down the rows.
//
// The order: the rows before row r fall into aligned runs, one for each set bit of r. Each run is summed pairwise, the
// runs are added from the longest to the shortest, and row r comes last. That is a sweep up a binary tree and one down
// it, in which a subtree needs a single number from outside: the sum that comes before it.
//
// No row's result depends on a later row, so what a kernel reads past the last one does no harm.
#ifndef WEFT_ARRAY_SCAN_H
#define WEFT_ARRAY_SCAN_H

#include "array/reduce.h"

weft_status weft__scan(weft__pass *pass, weft_buffer *result, weft_error **error);

// The same in one pass over memory, for some devices and sizes of row.
bool weft__can_look_back(const weft__pass_info *info);
weft_status weft__scan_looking_back(weft__pass *pass, weft_buffer *result, weft_error **error);

// The sweep down over `count` terms that stand `stride` apart: replaces each by the sum that comes before it, plus
// itself if `is_inclusive`. `count` is a power of two. Yields their pairwise sum.
weft_value weft__sweep_down(weft_builder *b, weft_value before, weft_value *terms, uint32_t count, size_t stride,
                            bool is_inclusive);

#endif
