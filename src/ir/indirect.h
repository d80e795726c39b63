// What kernels and the runtime agree on about an indirect buffer. Its memory is a header and then its entries.
#ifndef WEFT_IR_INDIRECT_H
#define WEFT_IR_INDIRECT_H

#include "ir/launch.h"

// A kernel can write any numbers here and in the entries, so the reader checks them.
typedef struct weft__indirect_header {
    uint32_t count; // may exceed the capacity
    uint32_t reserved[3];
} weft__indirect_header;

typedef struct weft__indirect_entry {
    uint32_t block_size[3], kernel_id;
    uint32_t dispatch_size[3], reserved;
} weft__indirect_entry;

// What the argument block holds.
typedef struct weft__indirect_argument {
    weft__buffer_argument entries, header;
} weft__indirect_argument;

static inline uint64_t weft__indirect_bytes(uint32_t capacity) {
    return sizeof(weft__indirect_header) + (uint64_t)capacity * sizeof(weft__indirect_entry);
}

// `address` is aligned to 16.
static inline weft__indirect_argument weft__indirect_argument_of(uint64_t address, uint32_t capacity) {
    return (weft__indirect_argument){
        .entries = {address + sizeof(weft__indirect_header), (uint64_t)capacity * sizeof(weft__indirect_entry)},
        .header = {address, sizeof(weft__indirect_header)}};
}

#endif
