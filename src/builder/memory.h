// What the rest of the builder needs of pointers.
#ifndef WEFT_BUILDER_MEMORY_H
#define WEFT_BUILDER_MEMORY_H

#include "builder/state.h"

// `pointer + index` or `pointer - index`, in elements.
weft_value weft__pointer_move(weft_builder *b, const weft__value *pointer, const weft__value *index, bool backwards);

// The value, if it is a pointer.
const weft__value *weft__pointer_use(weft_builder *b, weft_value id);

// An error for a const one.
bool weft__pointer_is_writable(weft_builder *b, const weft__value *pointer);

// Whether the element that it points to is inside its root, and aligned.
weft__part weft__pointer_guard(weft_builder *b, const weft__value *pointer);

// From it to the end of its root, as an i64; 0 if it points outside.
weft__part weft__pointer_bytes_left(weft_builder *b, const weft__value *pointer);

#endif
