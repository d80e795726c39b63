// Hashes for tables (SipHash-1-3), and 128-bit digests for telling contents apart (SipHash-2-4).
#ifndef WEFT_BASE_HASH_H
#define WEFT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct weft__digest {
    uint64_t low, high;
} weft__digest;

uint64_t weft__hash(const void *data, size_t size);
weft__digest weft__digest_of(const void *data, size_t size);

#endif
