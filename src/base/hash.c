#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t weft__hash(const void *data, size_t size) { return XXH3_64bits(data, size); }

weft__digest weft__digest_of(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (weft__digest){hash.low64, hash.high64};
}
