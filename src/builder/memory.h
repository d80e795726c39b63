// What the operators need of pointers.
#ifndef WEFT_BUILDER_MEMORY_H
#define WEFT_BUILDER_MEMORY_H

#include "builder/state.h"

// `pointer + index` or `pointer - index`, in elements.
weft_value weft__pointer_move(weft_builder *b, const weft__value *pointer, const weft__value *index, bool backwards);

// A pointer of `type` to the start of a new memory.
weft_value weft__pointer_to_new(weft_builder *b, const weft_type *type, weft__memory memory);

#endif
