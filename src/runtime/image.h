// Images, volumes and depth buffers. ir/resource.h says how they lie in memory.
#ifndef WEFT_RUNTIME_IMAGE_H
#define WEFT_RUNTIME_IMAGE_H

#include "ir/resource.h"
#include "runtime/runtime.h"

// A view is an image of one level that starts part of the way into the same memory.
struct weft_image {
    weft__references references;
    weft__storage *storage;
    const weft_type *type; // of the parameters that it suits
    weft__image_shape shape;
    uint32_t first_level;          // among all that the memory has
    weft__level level;             // its first, at its offset in the memory
    weft__image_argument argument; // likewise
    weft_depth_format depth_format;
    bool simultaneous_access;
};

// Its first level, as one end of a transfer.
static inline weft__region weft__image_region(const weft_image *image) {
    const weft__level *level = &image->level;
    return (weft__region){.allocation = &image->storage->allocation,
                          .offset = level->offset,
                          .row_pitch = level->pitch,
                          .slice_pitch = (uint64_t)level->pitch * level->rows};
}

static inline bool weft__is_compressed(const weft_image *image) {
    return weft__storage_info_of(image->shape.storage)->cell_side > 1;
}

// For a new image, makes room for the handles that it may come to need.
weft_status weft__prepare_handles(const weft_image *image, weft_error **error);

// Sets a texture unit's handle for each level, or yields false: then it is sampled in software. They last as long as
// the image's memory.
bool weft__image_handles(const weft_image *image, weft_sampler sampler, uint64_t handles[WEFT__MAX_TEXTURE_LEVELS]);

// When the memory is about to go.
void weft__free_handles(weft__storage *storage);

#endif
