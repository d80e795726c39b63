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

// Every stream takes transfers, events and callbacks. The device's own is COMPUTE.
typedef uint32_t weft_stream_tag;
enum {
    WEFT_STREAM_COMPUTE = 0,  // and dispatches
    WEFT_STREAM_GRAPHICS = 1, // and everything else
    WEFT_STREAM_COPY = 2,     // and nothing else
};

typedef struct weft_stream_desc {
    size_t struct_size;
    const char *label; // names it in errors
    weft_stream_tag tag;
    uint32_t print_buffer_size; // in bytes, for what kernels print between two waits. 0: 4 MiB
} weft_stream_desc;
#define WEFT_STREAM_DESC(...) (&(weft_stream_desc){.struct_size = sizeof(weft_stream_desc), __VA_ARGS__})

// Another stream, which runs beside the device's own, in no order with it. `desc` may be NULL.
WEFT_API weft_stream *weft_stream_create(weft_device *device, const weft_stream_desc *desc, weft_error **error);

WEFT_API weft_stream_tag weft_stream_get_tag(const weft_stream *stream);
WEFT_API weft_device *weft_stream_device(const weft_stream *stream); // borrowed

// Runs one thread for each point of `grid`. Arguments are checked against the kernel's parameters, and copied:
//     weft_dispatch(stream, saxpy, WEFT_GRID(n), WEFT_ARGS(2.0f, xs, ys), &error);
WEFT_API weft_status weft_dispatch(weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                                   const weft_arg *args, weft_error **error);

// Copy `size` bytes at byte `offset`. `data` must stay valid, and for an upload unchanged, until the command is done.
WEFT_API weft_status weft_stream_upload(weft_stream *stream, weft_buffer *buffer, uint64_t offset, const void *data,
                                        uint64_t size, weft_error **error);
WEFT_API weft_status weft_stream_download(weft_stream *stream, weft_buffer *buffer, uint64_t offset, void *data,
                                          uint64_t size, weft_error **error);

// An upload of a copy of `data`, which may be reused on return.
WEFT_API weft_status weft_stream_write(weft_stream *stream, weft_buffer *buffer, uint64_t offset, const void *data,
                                       uint64_t size, weft_error **error);

// Sets every byte of the buffer, or of the view.
WEFT_API weft_status weft_stream_fill(weft_stream *stream, weft_buffer *buffer, uint8_t byte, weft_error **error);

// The two must have the same size, and must not overlap.
WEFT_API weft_status weft_stream_copy(weft_stream *stream, weft_buffer *to, weft_buffer *from, weft_error **error);

// Calls `function` once, on a thread of the stream's, after the commands and callbacks before it. Later commands do not
// wait for it. It may call anything, and release any handle; a wait that it makes is for commands, not for callbacks.
typedef void (*weft_host_callback)(void *user);
WEFT_API weft_status weft_stream_callback(weft_stream *stream, weft_host_callback function, void *user,
                                          weft_error **error);

// Where the messages go that later dispatches print. `callback` is called like a host callback, once for each message,
// by the end of the stream's next wait. The text lasts only for the call. NULL, the default, logs them as warnings.
typedef void (*weft_print_callback)(const char *message, void *user);
WEFT_API weft_status weft_stream_set_print_callback(weft_stream *stream, weft_print_callback callback, void *user,
                                                    weft_error **error);

// Waits for every earlier command and callback, even if `error` holds one already, and reports the first that failed.
// With such an error, it stops at a wait for a signal that nobody has queued.
WEFT_API weft_status weft_stream_synchronize(weft_stream *stream, weft_error **error);

// The last release waits for the stream's work, unless a callback makes it or the work waits for a signal that nobody
// has queued. Then the work goes on by itself.
WEFT_API void weft_stream_retain(weft_stream *stream);
WEFT_API void weft_stream_release(weft_stream *stream);

#endif
