// A weft_image is an image, a volume or a depth buffer, or a view of one level of it. Kernels and transfers see one
// level: the view's, or else the first. Thread-safe. Releasing one that queued work still uses is safe.
//
// On the host, texels are the storage's own bytes with no padding: x runs fastest, then y, then z, and row 0 is first.
#ifndef WEFT_IMAGE_H
#define WEFT_IMAGE_H

#include <weft/buffer.h>
#include <weft/pixel.h>

typedef struct weft_image weft_image;
typedef struct weft_stream weft_stream;

#define WEFT_ALL_LEVELS UINT32_MAX
#define WEFT_MAX_IMAGE_EXTENT (1U << 20)

// An extent is 1 to WEFT_MAX_IMAGE_EXTENT, and all the levels together have fewer than 2^32 texels, or compressed
// blocks.
typedef struct weft_image_desc {
    size_t struct_size;
    const char *label; // names it in errors
    weft_scalar texel; // what kernels read and write: WEFT_SCALAR_FLOAT (also for 0), _INT or _UINT
    weft_storage storage;
    uint32_t width, height;
    uint32_t depth;       // of a volume
    uint32_t level_count; // 0: one. It is cut to the full chain, which WEFT_ALL_LEVELS asks for
    // Several streams may use it at once. Every device allows that today, so this only states the program's need.
    weft_bool simultaneous_access;
    uint32_t reserved; // 0
    const void *data;  // the first level's texels, copied before the call returns. Other contents are unspecified
} weft_image_desc;
#define WEFT_IMAGE_DESC(...) (&(weft_image_desc){.struct_size = sizeof(weft_image_desc), __VA_ARGS__})

WEFT_API weft_image *weft_image_create(weft_device *device, const weft_image_desc *desc, weft_error **error);
WEFT_API weft_image *weft_volume_create(weft_device *device, const weft_image_desc *desc, weft_error **error);

// One level, counted from the first that `image` has. Level k has the extents max(1, extent >> k).
WEFT_API weft_image *weft_image_view(weft_image *image, uint32_t level, weft_error **error);

// Each answers 0 or NULL for NULL.
WEFT_API const weft_type *weft_image_parameter_type(const weft_image *image); // such as image<float> or volume<int>
WEFT_API weft_storage weft_image_storage(const weft_image *image);
WEFT_API uint32_t weft_image_width(const weft_image *image);
WEFT_API uint32_t weft_image_height(const weft_image *image);
WEFT_API uint32_t weft_image_depth(const weft_image *image);       // 1 unless it is a volume
WEFT_API uint32_t weft_image_level_count(const weft_image *image); // 1 for a view
WEFT_API uint64_t weft_image_size(const weft_image *image);        // the bytes of a transfer
WEFT_API weft_bool weft_image_simultaneous_access(const weft_image *image);

WEFT_API void weft_image_retain(weft_image *image);
WEFT_API void weft_image_release(weft_image *image);

// ---- Transfers. Each moves a whole level, so `size`, or the buffer's, must be weft_image_size(). ----

// After all work on the device's own stream, returning when that is done, like weft_buffer_read().
WEFT_API weft_status weft_image_read(weft_image *image, void *data, uint64_t size, weft_error **error);
WEFT_API weft_status weft_image_write(weft_image *image, const void *data, uint64_t size, weft_error **error);

// `data` must stay valid, and for an upload unchanged, until the command is done.
WEFT_API weft_status weft_stream_upload_image(weft_stream *stream, weft_image *image, const void *data, uint64_t size,
                                              weft_error **error);
WEFT_API weft_status weft_stream_download_image(weft_stream *stream, weft_image *image, void *data, uint64_t size,
                                                weft_error **error);

// The two have the same extents and storage, and are not the same level of one image.
WEFT_API weft_status weft_stream_copy_image(weft_stream *stream, weft_image *to, weft_image *from, weft_error **error);

// The buffer holds the texels as the host would.
WEFT_API weft_status weft_stream_copy_buffer_to_image(weft_stream *stream, weft_image *to, weft_buffer *from,
                                                      weft_error **error);
WEFT_API weft_status weft_stream_copy_image_to_buffer(weft_stream *stream, weft_buffer *to, weft_image *from,
                                                      weft_error **error);

// ---- Depth buffers ----

typedef struct weft_depth_buffer_desc {
    size_t struct_size;
    const char *label; // names it in errors
    weft_depth_format format;
    uint32_t width, height;
    uint32_t reserved; // 0
} weft_depth_buffer_desc;
#define WEFT_DEPTH_BUFFER_DESC(...)                                                                                    \
    (&(weft_depth_buffer_desc){.struct_size = sizeof(weft_depth_buffer_desc), __VA_ARGS__})

// To every other call, it is a float image of one channel and one level.
WEFT_API weft_image *weft_depth_buffer_create(weft_device *device, const weft_depth_buffer_desc *desc,
                                              weft_error **error);

// WEFT_DEPTH_NONE for what is not a depth buffer.
WEFT_API weft_depth_format weft_image_depth_format(const weft_image *image);

// Sets every depth as a kernel's write would, and any stencil to 0.
WEFT_API weft_status weft_stream_clear_depth(weft_stream *stream, weft_image *depth_buffer, float depth,
                                             weft_error **error);

#endif
