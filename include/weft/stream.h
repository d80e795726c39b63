// A stream is a queue of commands that take effect in order, while the host goes on. Thread-safe. A command that is
// refused queues nothing; one that fails while running is reported by the next wait.
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

#include <weft/arguments.h>
#include <weft/buffer.h>
#include <weft/kernel.h>

typedef struct weft_stream weft_stream;

// The device's own stream, borrowed from it.
WEFT_API weft_stream *weft_device_stream(weft_device *device);

typedef struct weft_stream_desc {
    size_t struct_size;
    const char *label; // names it in errors
} weft_stream_desc;
#define WEFT_STREAM_DESC(...) (&(weft_stream_desc){.struct_size = sizeof(weft_stream_desc), __VA_ARGS__})

// Another stream, which runs beside the device's own, in no order with it. `desc` may be NULL.
WEFT_API weft_stream *weft_stream_create(weft_device *device, const weft_stream_desc *desc, weft_error **error);

// Runs one thread for each point of `grid`. Arguments are checked against the kernel's parameters, and copied:
//     weft_dispatch(stream, saxpy, WEFT_GRID(n), WEFT_ARGS(2.0f, xs, ys), &error);
WEFT_API weft_status weft_dispatch(weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                                   const weft_arg *args, weft_error **error);

// Copy `size` bytes at byte `offset`. `data` must stay valid, and for an upload unchanged, until the command is done.
WEFT_API weft_status weft_stream_upload(weft_stream *stream, weft_buffer *buffer, uint64_t offset, const void *data,
                                        uint64_t size, weft_error **error);
WEFT_API weft_status weft_stream_download(weft_stream *stream, weft_buffer *buffer, uint64_t offset, void *data,
                                          uint64_t size, weft_error **error);

// The two must have the same size, and must not overlap.
WEFT_API weft_status weft_stream_copy(weft_stream *stream, weft_buffer *to, weft_buffer *from, weft_error **error);

// Waits for every earlier command, even if `error` holds one already, and reports the first that failed.
WEFT_API weft_status weft_stream_synchronize(weft_stream *stream, weft_error **error);

// The last release waits for the stream's work.
WEFT_API void weft_stream_retain(weft_stream *stream);
WEFT_API void weft_stream_release(weft_stream *stream);

#endif
