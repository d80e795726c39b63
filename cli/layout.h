// A kernel type as the command's users see it: without padding, and with matrices row by row, as they are written.
#ifndef WEFT_CLI_LAYOUT_H
#define WEFT_CLI_LAYOUT_H

#include "array.h"

// A value inside a larger one. A row of a matrix is a part too, though it has no type of its own.
typedef struct part {
    const weft_type *type; // for a row, the matrix
    bool is_row;
    uint64_t offset;
} part;

static inline bool part_is(part whole, weft_kind kind) { return weft_type_kind(whole.type) == kind; }

// Member, component, element or row `index` of anything but a scalar. There are weft_type_count() of them.
part part_at(part whole, uint32_t index);

// Appends the axes of a vector, matrix or array, and returns the scalar or struct type that they lead to.
const weft_type *layout_axes(const weft_type *type, shape *axes);

typedef struct layout {
    const weft_type *type;
    uint64_t size;
    leaves numbers;
    shape axes;         // of one value as plain numbers. A struct is one row of them
    weft_scalar scalar; // of every number, if they all have the same
    bool has_members;   // a struct, or an array of them
    bool is_dense;      // its numbers have one type, and lie in order with no gaps
} layout;

bool layout_of(const weft_type *type, layout *result);

#endif
