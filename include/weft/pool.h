// A fast allocator for objects of one size. Freed slots are used again, and live objects never move.
#ifndef WEFT_POOL_H
#define WEFT_POOL_H

#include <weft/error.h>

typedef struct weft_pool weft_pool;

typedef struct weft_pool_desc {
    size_t struct_size;
    uint64_t object_size; // 1 byte to 1 GiB
    uint32_t alignment;   // a power of two up to 65536. 0: enough for any type of that size, up to 16
    weft_bool unlocked;   // faster, for one thread at a time. Otherwise the pool is thread-safe
} weft_pool_desc;
#define WEFT_POOL_DESC(...) (&(weft_pool_desc){.struct_size = sizeof(weft_pool_desc), __VA_ARGS__})

WEFT_API weft_pool *weft_pool_create(const weft_pool_desc *desc, weft_error **error);

// A zeroed object.
WEFT_API void *weft_pool_allocate(weft_pool *pool, weft_error **error);

// `object` is a live one of this pool, or NULL. Its memory stays with the pool.
WEFT_API void weft_pool_free(weft_pool *pool, void *object);

// The last release also frees the objects that are still live.
WEFT_API void weft_pool_retain(weft_pool *pool);
WEFT_API void weft_pool_release(weft_pool *pool);

#endif
