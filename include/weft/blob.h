// A run of bytes with an owner. Weft never changes them.
#ifndef WEFT_BLOB_H
#define WEFT_BLOB_H

#include <weft/error.h>

typedef struct weft_blob weft_blob;

// Takes over `data`. `dispose`, if not NULL, is called exactly once: at the last release, or before this call returns
// if it fails or is given an error.
WEFT_API weft_blob *weft_blob_create(void *data, size_t size, void (*dispose)(void *data, void *user), void *user,
                                     weft_error **error);

// The bytes, while the blob lives. Text that Weft returns in a blob is followed by a zero byte, which the size does not
// count.
WEFT_API const void *weft_blob_data(const weft_blob *blob);
WEFT_API size_t weft_blob_size(const weft_blob *blob);

WEFT_API void weft_blob_retain(weft_blob *blob);
WEFT_API void weft_blob_release(weft_blob *blob);

#endif
