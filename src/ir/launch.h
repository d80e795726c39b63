// What the runtime and the generated code agree on: the argument block, and the record of a fault.
#ifndef WEFT_IR_LAUNCH_H
#define WEFT_IR_LAUNCH_H

#include <stdint.h>
#include <string.h>

enum {
    WEFT__MAX_ARGUMENT_BYTES = 4096,   // with the header: what CUDA takes on every GPU
    WEFT__MAX_LOCAL_BYTES = 256 << 10, // for one thread
    WEFT__MAX_SHARED_BYTES = 48 << 10, // for one block: what CUDA gives on every GPU
    WEFT__MAX_SLOT_RECORDS = 1 << 24,  // in a buffer that SLOT_ROOT reads
    WEFT__MAX_BLOCK_THREADS = 1024,
    WEFT__MAX_BLOCK_DEPTH = 64,
};

// Aligned to 8. The runtime sees to it that the size is 1 to 2^32 - 1 whole elements, and that the address suits their
// alignment. Whole allocations are aligned to 256 on every back end, so a view is equally aligned on all of them.
typedef struct weft__buffer_argument {
    uint64_t address, size;
} weft__buffer_argument;

// The start of the argument block, which is aligned to 16. The kernel's parameters follow, laid out like a struct.
typedef struct weft__launch {
    uint32_t dispatch_size[3];
    uint32_t block_size[3];      // where the kernel sets none, each extent is a power of two
    uint32_t first_block[3];     // a GPU launches a large grid in parts, and this is where the part begins
    uint32_t tag;                // copied into a fault, to tell which dispatch it was
    weft__buffer_argument fault; // one weft__fault, for a kernel compiled with validation or debug info
    weft__buffer_argument print; // uint32_t words, for a kernel that prints (builder/print.h)
    uint64_t zero;               // the address of the buffer that stands for all memory, behind a SLOT_ROOT
    uint32_t kernel_id;          // of an indirect dispatch's entry; otherwise 0
    uint32_t cell_count[3];      // the grid, where the threads of a GPU compute tiles of it (tiling.h)
} weft__launch;

static inline uint32_t weft__blocks_along(const weft__launch *launch, int axis) {
    return (launch->dispatch_size[axis] - 1) / launch->block_size[axis] + 1;
}

// These read the argument block, which `launch` starts: a 32-bit word by its index, and a buffer by its offset in
// bytes.
static inline uint32_t weft__launch_word(const weft__launch *launch, uint32_t index) {
    uint32_t word;
    memcpy(&word, (const char *)launch + index * sizeof word, sizeof word);
    return word;
}

static inline weft__buffer_argument weft__launch_buffer(const weft__launch *launch, size_t offset) {
    weft__buffer_argument buffer;
    memcpy(&buffer, (const char *)launch + offset, sizeof buffer);
    return buffer;
}

typedef enum weft__fault_kind {
    FAULT_NONE,
    FAULT_ARRAY,      // `index` and `size` count an array's elements
    FAULT_ROOT,       // `index` is a byte offset, `size` the bytes of the root, and `width` those of the access
    FAULT_MISALIGNED, // likewise
    FAULT_NULL,
    FAULT_ASSERT, // `index` is the message's number in the module
} weft__fault_kind;

// Starts as zeros. The first thread to exchange `claimed` fills in the rest.
typedef struct weft__fault {
    uint32_t claimed, kind, tag;
    uint32_t position; // of the access, in the kernel's module
    int64_t index;
    uint64_t size;
    uint32_t width;
    uint32_t argument_offset; // of the buffer parameter, or 0 for other memory
} weft__fault;

#endif
