// Sharing memory and streams with other libraries, without copies: theirs can be wrapped, and Weft's handed out.
// dlpack.h and arrow.h do the same through two standard interfaces. Thread-safe.
#ifndef WEFT_EXCHANGE_H
#define WEFT_EXCHANGE_H

#include <weft/stream.h>

// Says that Weft is done with something that it borrowed. It is called once, on any thread, from within some call of
// Weft's. It may release handles, but should make no other call on the device.
typedef void (*weft_release_callback)(void *user);

// ---- Memory ----

typedef uint32_t weft_memory;
enum {
    WEFT_MEMORY_HOST = 0, // for a device with WEFT_CAP_HOST_MEMORY
    WEFT_MEMORY_CUDA = 1, // for one with WEFT_CAP_CUDA_MEMORY: any address that kernels on that GPU can use
};

typedef struct weft_buffer_wrap_desc {
    size_t struct_size;
    const char *label;        // names it in errors
    void *pointer;            // aligned as `element` must be
    uint64_t size;            // in bytes, or 0 to give `count`
    uint64_t count;           // in elements
    const weft_type *element; // as in weft_buffer_desc
    weft_memory memory;       // what `pointer` points into
    weft_bool read_only;      // whatever could write to it is refused
    // Called once no handle is left and a wait, or later work, has shown that no queued command uses the memory. If
    // wrapping fails, it is called at once. NULL: the caller keeps the memory until that work is done.
    weft_release_callback release;
    void *user;
} weft_buffer_wrap_desc;
#define WEFT_BUFFER_WRAP_DESC(...) (&(weft_buffer_wrap_desc){.struct_size = sizeof(weft_buffer_wrap_desc), __VA_ARGS__})

// A buffer like any other, whose bytes are the caller's. It may overlap other buffers. Neither this nor releasing it
// waits or calls a driver, except that a device with `validate` asks CUDA about the pointer.
WEFT_API weft_buffer *weft_buffer_wrap(weft_device *device, const weft_buffer_wrap_desc *desc, weft_error **error);

// The address of the buffer's first byte, valid while the buffer lives. Fails if it is in another kind of memory.
WEFT_API void *weft_buffer_pointer(const weft_buffer *buffer, weft_memory memory, weft_error **error);

// Whatever could write to a read-only buffer, or to a view of one, is refused. That includes a bindless array's slot.
WEFT_API weft_bool weft_buffer_is_read_only(const weft_buffer *buffer);
WEFT_API weft_device *weft_buffer_device(const weft_buffer *buffer); // borrowed

// ---- CUDA streams ----
// A `cuda_stream` is a CUstream or cudaStream_t of the device's primary context, or one of these. NULL is the first.

#define WEFT_CUDA_LEGACY_STREAM ((void *)1)
#define WEFT_CUDA_PER_THREAD_STREAM ((void *)2) // that of the thread which passes it

typedef struct weft_stream_wrap_desc {
    size_t struct_size;
    const char *label; // names it in errors
    void *cuda_stream;
    weft_stream_tag tag;
    uint32_t print_buffer_size; // as in weft_stream_desc
    // Called once Weft is done with the CUDA stream, which must live until then. If wrapping fails, it is called at
    // once.
    weft_release_callback release;
    void *user;
} weft_stream_wrap_desc;
#define WEFT_STREAM_WRAP_DESC(...) (&(weft_stream_wrap_desc){.struct_size = sizeof(weft_stream_wrap_desc), __VA_ARGS__})

// A stream like any other, whose commands go into the CUDA stream, in order with the caller's own. Its last release
// waits, so keep it rather than wrap for each launch. `desc` may be NULL.
WEFT_API weft_stream *weft_stream_wrap(weft_device *device, const weft_stream_wrap_desc *desc, weft_error **error);

// Returns once every earlier command is in the native stream, so that what the caller puts there next comes after them.
// That is at once, unless the stream has kept commands back: behind an indirect dispatch, a graph's condition or
// callback, or a wait for a timeline.
WEFT_API weft_status weft_stream_flush(weft_stream *stream, weft_error **error);

// Later commands of `stream` wait for what is in `cuda_stream` now, or the other way round. Both flush `stream`, and
// wait for nothing else.
WEFT_API weft_status weft_stream_follow_cuda(weft_stream *stream, void *cuda_stream, weft_error **error);
WEFT_API weft_status weft_stream_precede_cuda(weft_stream *stream, void *cuda_stream, weft_error **error);

// ---- Native handles ----

typedef uint32_t weft_native_key;
enum {
    // Of a device, and of its streams and buffers.
    WEFT_NATIVE_CUDA_DEVICE = 1,  // its ordinal, as cudaSetDevice() takes it
    WEFT_NATIVE_CUDA_CONTEXT = 2, // CUcontext: the primary one
    WEFT_NATIVE_VULKAN_INSTANCE = 3,
    WEFT_NATIVE_VULKAN_PHYSICAL_DEVICE = 4,
    WEFT_NATIVE_VULKAN_DEVICE = 5,
    WEFT_NATIVE_VULKAN_QUEUE_FAMILY = 6,
    WEFT_NATIVE_VULKAN_QUEUE = 7, // to be used only while all the device's streams are idle

    // Of a stream.
    WEFT_NATIVE_CUDA_STREAM = 100, // CUstream. Never 0: the legacy stream is 1

    // Of a buffer.
    WEFT_NATIVE_VULKAN_BUFFER = 200,  // a VkBuffer, which others may share,
    WEFT_NATIVE_VULKAN_OFFSET = 201,  // the byte of it at which this one starts,
    WEFT_NATIVE_VULKAN_ADDRESS = 202, // and that byte's VkDeviceAddress
};

// The handle is borrowed from the object. A key that it does not have fails with WEFT_ERR_UNSUPPORTED.
WEFT_API weft_status weft_device_native(const weft_device *device, weft_native_key key, uint64_t *handle,
                                        weft_error **error);
WEFT_API weft_status weft_stream_native(const weft_stream *stream, weft_native_key key, uint64_t *handle,
                                        weft_error **error);
WEFT_API weft_status weft_buffer_native(const weft_buffer *buffer, weft_native_key key, uint64_t *handle,
                                        weft_error **error);

#endif
