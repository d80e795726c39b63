// JavaScript functions inside a builder's kernel. docs/javascript.md describes the language.
#ifndef WEFT_BUILDER_JAVASCRIPT_H
#define WEFT_BUILDER_JAVASCRIPT_H

#include <weft/builder.h>

typedef struct weft_javascript_desc {
    size_t struct_size;
    const char *source; // any named helpers, then the function: named, anonymous or an arrow
    size_t source_size; // 0: up to the first zero byte
    const char *path;   // names the source in messages. NULL: "<source>"

    // What the call yields: a scalar, or a vector or array of scalars, of the length that the function returns.
    // Integers are converted as a typed array would. NULL: float, a vector of 2 to 4 floats, or an array of more.
    const weft_type *result;
} weft_javascript_desc;
#define WEFT_JAVASCRIPT_DESC(...) (&(weft_javascript_desc){.struct_size = sizeof(weft_javascript_desc), __VA_ARGS__})

// Compiles the function in place, inside the open function or kernel, and yields its result. Each argument is a bool,
// a float or an integer of at most 32 bits, or a vector or array of those, which JavaScript sees as an array of its
// own. Integers stay exact. The function has no `this` and no Math.random(). Errors stay in the builder.
WEFT_API weft_value weft_call_javascript(weft_builder *b, const weft_javascript_desc *desc, uint32_t count,
                                         const weft_value *arguments);

#endif
