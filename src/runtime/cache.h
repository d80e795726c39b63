// Compiled code on disk. Any number of threads and processes may share a folder, with no lock.
#ifndef WEFT_RUNTIME_CACHE_H
#define WEFT_RUNTIME_CACHE_H

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

typedef struct weft__cache {
    const char *directory; // NULL: there is no cache
    uint64_t limit;        // in bytes
} weft__cache;

// Fills the empty `code` if there is a whole, undamaged entry.
bool weft__cache_read(const weft__cache *cache, weft__digest key, weft__text *code);

// Fails with WEFT_ERR_VALIDATION for a folder that others could plant code in, and otherwise with WEFT_ERR_IO.
weft_status weft__cache_write(const weft__cache *cache, weft__digest key, const weft__text *code, weft_error **error);

#endif
