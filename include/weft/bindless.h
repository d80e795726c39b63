// A bindless array is slots that kernels index at run time. Each has three entries, which are set independently: a
// buffer, a float image with a sampler, and a float volume with a sampler. All start empty. Thread-safe.
//
// The array keeps what it holds alive, and what it has let go of lives until the work that may use it is done.
#ifndef WEFT_BINDLESS_H
#define WEFT_BINDLESS_H

#include <weft/image.h>

typedef struct weft_bindless_array weft_bindless_array;

typedef struct weft_bindless_array_desc {
    size_t struct_size;
    const char *label;   // names it in errors
    uint32_t slot_count; // at most 2^20. 0: 65536
    uint32_t reserved;   // 0
} weft_bindless_array_desc;
#define WEFT_BINDLESS_ARRAY_DESC(...)                                                                                  \
    (&(weft_bindless_array_desc){.struct_size = sizeof(weft_bindless_array_desc), __VA_ARGS__})

// `desc` may be NULL.
WEFT_API weft_bindless_array *weft_bindless_array_create(weft_device *device, const weft_bindless_array_desc *desc,
                                                         weft_error **error);

WEFT_API uint32_t weft_bindless_array_slot_count(const weft_bindless_array *array);

// These only record a change, and the last change to an entry wins. An image brings all its levels, and a view its one.
WEFT_API weft_status weft_bindless_array_set_buffer(weft_bindless_array *array, uint32_t slot, weft_buffer *buffer,
                                                    weft_error **error);
WEFT_API weft_status weft_bindless_array_set_image(weft_bindless_array *array, uint32_t slot, weft_image *image,
                                                   weft_sampler sampler, weft_error **error);
WEFT_API weft_status weft_bindless_array_set_volume(weft_bindless_array *array, uint32_t slot, weft_image *volume,
                                                    weft_sampler sampler, weft_error **error);
WEFT_API weft_status weft_bindless_array_remove_buffer(weft_bindless_array *array, uint32_t slot, weft_error **error);
WEFT_API weft_status weft_bindless_array_remove_image(weft_bindless_array *array, uint32_t slot, weft_error **error);
WEFT_API weft_status weft_bindless_array_remove_volume(weft_bindless_array *array, uint32_t slot, weft_error **error);

// The changes recorded so far take effect, in the stream's order. Work on other streams that uses the array must be
// ordered with this by events.
WEFT_API weft_status weft_stream_update_bindless_array(weft_stream *stream, weft_bindless_array *array,
                                                       weft_error **error);

WEFT_API void weft_bindless_array_retain(weft_bindless_array *array);
WEFT_API void weft_bindless_array_release(weft_bindless_array *array);

#endif
