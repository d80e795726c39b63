#ifndef WEFT_IR_RANGE_H
#define WEFT_IR_RANGE_H

#include "ir/ir.h"

// The most that an integer can be, read as unsigned. It follows from the value's own definition and not from the
// branches round it, so it holds wherever the value is moved.
uint64_t weft__upper_bound(const weft__unit *unit, const weft__code *code, weft__ref ref);

#endif
