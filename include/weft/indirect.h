// An indirect buffer lets one kernel decide how later ones are launched, with no read-back by the caller. The first
// takes it as an `indirect_buffer` parameter, and calls set_dispatch_count() and set_kernel(). Thread-safe.
#ifndef WEFT_INDIRECT_H
#define WEFT_INDIRECT_H

#include <weft/stream.h>

typedef struct weft_indirect_buffer_desc {
    size_t struct_size;
    const char *label; // names it in errors
    uint32_t capacity; // in entries: 1 to 2^24
    uint32_t reserved; // 0
} weft_indirect_buffer_desc;
#define WEFT_INDIRECT_BUFFER_DESC(...)                                                                                 \
    (&(weft_indirect_buffer_desc){.struct_size = sizeof(weft_indirect_buffer_desc), __VA_ARGS__})

// Its count starts at 0, and its entries empty.
WEFT_API weft_indirect_buffer *weft_indirect_buffer_create(weft_device *device, const weft_indirect_buffer_desc *desc,
                                                           weft_error **error);

WEFT_API uint32_t weft_indirect_buffer_capacity(const weft_indirect_buffer *buffer);

// Launches the kernel once for each entry from `first` that is below the buffer's count, in order, and for at most
// `max_count` of them. Each launch has its entry's dispatch_size, block size and kernel_id, and an entry with no
// threads is skipped. If one of those entries is past the capacity or cannot be launched, none is, and the stream's
// next wait fails.
// A block is the kernel's block_size if it has one, and otherwise any that fits the device.
#define WEFT_ALL_ENTRIES UINT32_MAX
WEFT_API weft_status weft_dispatch_indirect(weft_stream *stream, weft_kernel *kernel, weft_indirect_buffer *buffer,
                                            uint32_t first, uint32_t max_count, uint32_t arg_count,
                                            const weft_arg *args, weft_error **error);

WEFT_API void weft_indirect_buffer_retain(weft_indirect_buffer *buffer);
WEFT_API void weft_indirect_buffer_release(weft_indirect_buffer *buffer);

#endif
