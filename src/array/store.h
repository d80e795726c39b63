// What arrays keep on a device: their memory, a pool of freed results, and their kernels.
#ifndef WEFT_ARRAY_STORE_H
#define WEFT_ARRAY_STORE_H

#include "base/memory.h"

#include <weft/array.h>

// Memory that rows lie in. It has one owner.
typedef struct weft__store {
    weft_buffer *buffer;       // untyped, and perhaps larger than was asked for
    weft_stream *stream;       // a reference to the one that writes it, or NULL if no stream need be waited for
    const weft_stream *waiter; // only compared: the last other stream that was made to wait for it
    bool is_owned, is_pooled;
    bool is_shared;           // work on another stream may use it
    struct weft__store *next; // in a list of those to free
} weft__store;

// With `data`, new memory that holds it. Otherwise from the pool if that has some which `stream` may write.
weft__store *weft__store_create(weft_stream *stream, uint64_t size, const void *data, weft_error **error);
weft__store *weft__store_borrow(weft_buffer *buffer, weft_error **error);
void weft__store_set_stream(weft__store *store, weft_stream *stream);

// This may close the device, and so wait for its callbacks.
void weft__store_free(weft__store *store);

// Where rows lie. `store` is NULL if there are none.
typedef struct weft__rows {
    weft__store *store;
    uint64_t offset, stride; // in bytes
} weft__rows;

// The bytes from the start of the first row to the end of the last.
static inline uint64_t weft__span(uint64_t length, uint64_t stride, uint64_t row_bytes) {
    return length ? (length - 1) * stride + row_bytes : 0;
}

// A new reference to exactly `size` bytes from the first row on.
weft_buffer *weft__rows_view(const weft__rows *rows, uint64_t size, weft_error **error);

bool weft__rows_overlap(const weft__rows *x, uint64_t x_size, const weft__rows *y, uint64_t y_size);

// ---- Kernels ----

// A new reference, or NULL if there is none.
weft_kernel *weft__kept_kernel(weft_device *device, const void *key, size_t size);

// If another thread has kept one for this key meanwhile, that one stays.
weft_status weft__keep_kernel(weft_device *device, const void *key, size_t size, weft_kernel *kernel,
                              weft_error **error);

void weft__count_pass(weft_device *device);

#endif
