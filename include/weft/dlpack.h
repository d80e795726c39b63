// Buffers and lazy arrays as DLPack tensors, and the reverse. This header only names DLPack's structs, so the official
// dlpack.h may come before it, after it, or not at all. Thread-safe, and so are the deleters.
#ifndef WEFT_DLPACK_H
#define WEFT_DLPACK_H

#include <weft/array.h>

struct DLManagedTensorVersioned; // of DLPack 1
struct DLManagedTensor;          // the legacy one, which cannot say that it is read-only

// ---- Taking tensors ----
// These take the tensor over, also when they fail: Weft calls its deleter, as it would a weft_release_callback. The
// producer must have ordered its work before the stream that will use the result, so give it WEFT_NATIVE_CUDA_STREAM.

// The tensor's memory in place, as elements of its scalar type. It must be contiguous in C order, not empty, and in
// the device's own kind of memory.
WEFT_API weft_buffer *weft_buffer_from_dlpack(weft_device *device, struct DLManagedTensorVersioned *tensor,
                                              weft_error **error);
WEFT_API weft_buffer *weft_buffer_from_dlpack_legacy(weft_device *device, struct DLManagedTensor *tensor,
                                                     weft_error **error);

// The first axis gives the rows, and the others the lanes. Rows in the device's own kind of memory, with their lanes
// packed, are used in place: leave them unchanged until all that is built on the array has been evaluated, and that
// work has finished. Any other tensor in host memory is copied, as it also is if `device` is NULL. Like every array,
// the result may be a failed one.
WEFT_API weft_array *weft_array_from_dlpack(weft_device *device, struct DLManagedTensorVersioned *tensor);
WEFT_API weft_array *weft_array_from_dlpack_legacy(weft_device *device, struct DLManagedTensor *tensor);

// ---- Giving tensors ----

typedef uint32_t weft_dlpack_flags;
enum {
    WEFT_DLPACK_READ_ONLY = 1,  // mark it so
    WEFT_DLPACK_COPY = 2,       // give a copy, which the consumer may change
    WEFT_DLPACK_NO_COPY = 4,    // fail where only a copy would do
    WEFT_DLPACK_HOST = 8,       // give host memory, which is a copy unless the device's memory is the host's
    WEFT_DLPACK_UNORDERED = 16, // the consumer sees to the order itself: Python's `stream=-1`
};

typedef struct weft_dlpack_desc {
    size_t struct_size;
    // The extents, in C order, of a tensor that covers the bytes exactly. NULL: the count of elements or rows, then any
    // axes of the element's vector or matrix, or the lanes if there are several.
    const int64_t *shape;
    uint32_t dimensions;
    weft_scalar scalar; // 0: their own type, or ubyte for a struct. Another with no shape gives one axis
    void *cuda_stream;  // the consumer's, as in exchange.h
    weft_dlpack_flags flags;
    uint32_t reserved; // 0
} weft_dlpack_desc;
#define WEFT_DLPACK_DESC(...) (&(weft_dlpack_desc){.struct_size = sizeof(weft_dlpack_desc), __VA_ARGS__})

// The tensor shares the buffer's memory, and keeps it alive until its deleter is called. The consumer sees the effect
// of all that is on `stream` now: its CUDA stream is made to wait, and for host memory this call waits. `desc` may be
// NULL. The legacy form refuses a read-only buffer, unless a copy is asked for.
WEFT_API struct DLManagedTensorVersioned *weft_buffer_to_dlpack(weft_stream *stream, weft_buffer *buffer,
                                                                const weft_dlpack_desc *desc, weft_error **error);
WEFT_API struct DLManagedTensor *weft_buffer_to_dlpack_legacy(weft_stream *stream, weft_buffer *buffer,
                                                              const weft_dlpack_desc *desc, weft_error **error);

// Evaluates the array on `stream`, and does the same. An array is a value, so the tensor is read-only unless it is a
// copy, which the legacy form always is. It outlives the array's destruction.
WEFT_API struct DLManagedTensorVersioned *weft_array_to_dlpack(weft_stream *stream, weft_array *array,
                                                               const weft_dlpack_desc *desc, weft_error **error);
WEFT_API struct DLManagedTensor *weft_array_to_dlpack_legacy(weft_stream *stream, weft_array *array,
                                                             const weft_dlpack_desc *desc, weft_error **error);

// Where a device's tensors lie: DLPack's device type and id, as Python's __dlpack_device__() gives them. That is the
// host, (1, 0), for a device whose memory can only be given with WEFT_DLPACK_HOST.
WEFT_API void weft_device_to_dlpack(const weft_device *device, int32_t *type, int32_t *id);

// Each calls the deleter, for a tensor that no consumer took.
WEFT_API void weft_dlpack_release(struct DLManagedTensorVersioned *tensor);
WEFT_API void weft_dlpack_release_legacy(struct DLManagedTensor *tensor);

#endif
