// What DLPack and Arrow share: the types of numbers, and rows on their way into and out of arrays.
#ifndef WEFT_EXCHANGE_ROWS_H
#define WEFT_EXCHANGE_ROWS_H

#include "exchange/dlpack_abi.h"
#include "runtime/runtime.h"

#include <weft/array.h>

// One type of number, as each side spells it.
typedef struct weft__number_type {
    weft_scalar scalar;
    weft_dtype dtype; // 0 if arrays lack it
    uint8_t dl_code, width;
    char arrow_format[2]; // "" if Arrow lacks it
} weft__number_type;

// NULL past the last.
const weft__number_type *weft__number_type_at(uint32_t index);
const weft__number_type *weft__number_type_of(weft_scalar scalar);

// ---- In ----

// Another library's rows, whose lanes are packed.
typedef struct weft__foreign_rows {
    const char *label;
    const weft__number_type *type;
    uint64_t length, size, stride; // the last in bytes
    const void *first;
    weft_memory memory;
    weft_release_callback release;
    void *user;
} weft__foreign_rows;

// In place if the device has that kind of memory, and otherwise a copy, which only host memory allows. `device` may be
// NULL. It sees to the release, also if the array fails.
weft_array *weft__array_over(weft_device *device, const weft__foreign_rows *rows);

// ---- Out ----

// Bytes that another library is given: in a buffer, in a copy on the host, or nowhere if there are none.
typedef struct weft__given_rows {
    const weft__number_type *type;
    uint64_t length, size, stride; // as above
    weft_buffer *buffer;           // a reference
    void *copy;
} weft__given_rows;

static inline uint64_t weft__given_row_bytes(const weft__given_rows *rows) { return rows->size * rows->type->width; }
static inline bool weft__given_rows_are_packed(const weft__given_rows *rows) {
    return rows->length < 2 || rows->stride == weft__given_row_bytes(rows);
}

// Evaluates the array for `call`, so that later commands of `stream` see its rows. Free `rows` also after a failure.
weft_status weft__give_rows(const char *call, weft_stream *stream, weft_array *array, weft__given_rows *rows,
                            weft_error **error);

// Each swaps the rows for a packed copy. `array` is the one that they came from, or NULL if they are packed. The first
// waits.
weft_status weft__copy_given_to_host(weft_stream *stream, weft_array *array, weft__given_rows *rows,
                                     weft_error **error);
weft_status weft__copy_given_on_device(weft_stream *stream, weft_array *array, weft__given_rows *rows,
                                       weft_error **error);

void *weft__given_pointer(const weft__given_rows *rows);
void weft__given_rows_free(weft__given_rows *rows);

#endif
