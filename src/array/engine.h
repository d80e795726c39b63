// What simple graphs need of the lazy arrays beyond the public calls.
#ifndef WEFT_ARRAY_ENGINE_H
#define WEFT_ARRAY_ENGINE_H

#include "base/memory.h"

#include <weft/array_math.h>

// A failed array that takes over the reference to `cause`.
weft_array *weft__array_failed(weft_error *cause);

// As weft_array_buffer(), for an array that stands for a target.
weft_buffer *weft__array_writable_buffer(weft_array *array, uint64_t *stride, weft_error **error);

// Whether `buffer` could take the array's rows at that offset and stride. `device` may be NULL for any.
weft_status weft__array_check_target(const weft_array *array, const weft_device *device, const weft_buffer *buffer,
                                     uint64_t offset, uint64_t stride, weft_error **error);

// ---- Descriptions ----

// Gives `copies` a new reference each. They share among themselves what the originals share, have no targets, and share
// no execution state with the originals, except for arrays that were evaluated already, which are used as they are.
// Host data is shared, not copied.
weft_status weft__array_clone(uint32_t count, weft_array *const *arrays, weft_array **copies, weft_error **error);

typedef struct weft__array_entry {
    const weft_array *array; // to compare, and valid while the roots are alive and unevaluated
    // "input", "constant", "alias", "arithmetic" for a whole expression, "copy", "convertColors", or its name in text.
    const char *operation;
    const char *format; // or NULL
    uint64_t length;
    uint32_t dependency_count;
    const uint32_t *dependencies; // earlier entries, each once
} weft__array_entry;

// Lists in `arena` the arrays and what they are built from, dependencies first and each once. An evaluated array lists
// no dependencies. `positions` gets the entry of each of `arrays`.
weft_status weft__array_list(weft__arena *arena, uint32_t count, weft_array *const *arrays, uint32_t *positions,
                             weft__array_entry **entries, uint32_t *entry_count, weft_error **error);

#endif
