// A buffer is device memory, or a view of a part of it: a view is a buffer too. Thread-safe. Releasing a buffer that
// queued work still uses is safe.
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include <weft/device.h>
#include <weft/type.h>

typedef struct weft_buffer weft_buffer;

typedef struct weft_buffer_desc {
    size_t struct_size;
    const char *label; // names it in errors
    uint64_t size;     // in bytes, or 0 to give `count`
    uint64_t count;    // in elements
    // With a type, the buffer binds only to parameters whose elements have the same layout. NULL: its elements are
    // bytes, and it binds to any parameter whose elements fill it exactly.
    const weft_type *element;
    const void *data; // the first contents, copied before the call returns. NULL: unspecified
} weft_buffer_desc;
#define WEFT_BUFFER_DESC(...) (&(weft_buffer_desc){.struct_size = sizeof(weft_buffer_desc), __VA_ARGS__})

// An empty buffer is an error.
WEFT_API weft_buffer *weft_buffer_create(weft_device *device, const weft_buffer_desc *desc, weft_error **error);

// An untyped buffer whose size is rounded up to a multiple of 4, as a byte buffer parameter needs. `data` has only the
// bytes that were asked for, and zeros follow them.
WEFT_API weft_buffer *weft_byte_buffer_create(weft_device *device, const weft_buffer_desc *desc, weft_error **error);

// `count` elements from element `first`, which must lie inside `buffer`. Kernels index, and are checked, by the view.
WEFT_API weft_buffer *weft_buffer_view(weft_buffer *buffer, uint64_t first, uint64_t count, weft_error **error);

// The same bytes as elements of another type (NULL: untyped), whose size and alignment they must suit.
WEFT_API weft_buffer *weft_buffer_retype(weft_buffer *buffer, const weft_type *element, weft_error **error);

WEFT_API uint64_t weft_buffer_size(const weft_buffer *buffer);  // in bytes
WEFT_API uint64_t weft_buffer_count(const weft_buffer *buffer); // in elements

// Copy `size` bytes at byte `offset`, after all work on the device's own stream, and return when that is done. Like
// weft_stream_synchronize(), they report a failure of that work.
WEFT_API weft_status weft_buffer_read(weft_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                                      weft_error **error);
WEFT_API weft_status weft_buffer_write(weft_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                                       weft_error **error);

WEFT_API void weft_buffer_retain(weft_buffer *buffer);
WEFT_API void weft_buffer_release(weft_buffer *buffer);

#endif
