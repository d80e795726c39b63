// Runs one test on the same kernel made in each way: from source, from source with no optional pass, and by the
// builder.
#ifndef WEFT_TESTS_BLOCKS_WAYS_H
#define WEFT_TESTS_BLOCKS_WAYS_H

#include "builder/shorthand.h"

typedef struct way {
    enum { WAY_SOURCE, WAY_UNOPTIMIZED, WAY_BUILDER, WAY_COUNT } which;
    weft_kernel *kernel;
} way;

// `build` writes the body of the open kernel "k", and may be NULL. False past the last way.
bool compile_way(way *w, weft_device *device, void (*build)(void), const weft_kernel_desc *desc);

// Declares `w` for the statement that follows. After `build` come the fields of a weft_kernel_desc.
#define FOR_EACH_WAY(w, device, build, ...)                                                                            \
    for (way w = {0}; compile_way(&(w), device, build, WEFT_KERNEL_DESC(__VA_ARGS__)); (w).which++)

// For a large kernel that is tried on many types: only the way whose turn it is.
weft_kernel *compile_in_turn(size_t turn, weft_device *device, void (*build)(void), const weft_kernel_desc *desc);

// Repeatable, and well mixed in every bit.
uint64_t scramble(uint64_t x);

#define AT(array, index) weft_element_pointer(b, array, index)
#define METHOD(receiver, name, type, ...) weft_method(b, receiver, name, type, VALUES(__VA_ARGS__))
#define ASK(name) weft_builtin(b, name, 0, NULL)

#endif
