// Which memories a root that is chosen as the kernel runs may name.
#ifndef WEFT_PASSES_POINTS_TO_H
#define WEFT_PASSES_POINTS_TO_H

#include "ir/ir.h"

// A memory, or any buffer that a record in that memory describes.
typedef struct weft__pointee {
    uint32_t memory;
    bool through_slot;
    uint32_t node; // private
} weft__pointee;

typedef struct weft__points_to weft__points_to;

// NULL if memory ran out.
weft__points_to *weft__find_points_to(const weft__unit *unit, weft__arena *arena);

// For a value that is not a literal, by its ref in the function as it was when the analysis ran.
const weft__pointee *weft__pointees(weft__points_to *s, uint32_t function, weft__ref root, uint32_t *count);

#endif
