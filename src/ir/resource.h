// How images and bindless arrays lie in memory: what the runtime writes, and src/kernels/image reads.
//
// A cell is the least that can be addressed: a texel, or a block of 4 x 4 compressed ones. All the levels of an image
// are in one allocation, largest first. A level is slices, a slice is rows of cells, and only rows and levels are
// padded, so that a texture unit can read a level where it is.
#ifndef WEFT_IR_RESOURCE_H
#define WEFT_IR_RESOURCE_H

#include "ir/launch.h"

#include <stdbool.h>
#include <weft/pixel.h>

enum {
    WEFT__STORAGE_COUNT = WEFT_STORAGE_D24S8 + 1,
    WEFT__SAMPLER_COUNT = WEFT_SAMPLER_ANISOTROPIC_ZERO + 1,
    WEFT__ROW_ALIGNMENT = 32,
    WEFT__LEVEL_ALIGNMENT = 512,
    WEFT__MAX_IMAGE_EXTENT = 1 << 20,
    WEFT__MAX_TEXTURE_LEVELS = 16, // an image with more is sampled in software
    WEFT__MAX_SLOTS = 1 << 20,
};

// ---- Storages ----

// What a texture unit is told that a channel is. Bytes and shorts are read as 0 to 1.
typedef enum weft__channel { CHANNEL_NONE, CHANNEL_BYTE, CHANNEL_SHORT, CHANNEL_HALF, CHANNEL_FLOAT } weft__channel;

typedef struct weft__storage_info {
    const char *name;
    uint32_t channels;
    uint32_t cell_bytes;
    uint32_t cell_side;            // in texels: 1, or 4 for a compressed storage
    uint32_t scalars;              // a bit for each weft_scalar that an image of it can have
    weft__channel texture_channel; // CHANNEL_NONE: texture units are not used for it
} weft__storage_info;

// NULL for what is not a storage.
const weft__storage_info *weft__storage_info_of(weft_storage storage);

// Its part of the mask that the library sees as STORAGES.
static inline uint32_t weft__storage_bit(weft_storage storage) { return UINT32_C(1) << storage; }

// The storage of a depth buffer, and so of its view as an image. WEFT_STORAGE_NONE for what is not a depth format.
weft_storage weft__depth_storage(weft_depth_format format);

// One cell of a depth buffer that is cleared to `depth`, in the low bytes: as a kernel would write it, with stencil 0.
uint32_t weft__depth_cell(weft_depth_format format, float depth);

// ---- Levels ----

// The third extent of a 2-D image is 1.
typedef struct weft__image_shape {
    weft_storage storage;
    uint32_t extent[3], level_count;
} weft__image_shape;

typedef struct weft__level {
    uint32_t extent[3];     // in texels
    uint32_t row_bytes;     // without padding, as the host has them
    uint32_t pitch;         // in bytes, from row to row
    uint32_t rows;          // in one slice. Slices follow each other with no gap, so a level is rows * extent[2] rows
    uint64_t offset, bytes; // in the allocation
} weft__level;

// The levels of a full chain.
uint32_t weft__full_level_count(const uint32_t extent[3]);

// The bytes of the allocation, for a known storage and extents of at least 1. It is 0 if the image is too large: an
// extent above WEFT__MAX_IMAGE_EXTENT, or 2^32 cells or more with the padding, which kernels count in 32 bits.
uint64_t weft__image_bytes(const weft__image_shape *shape);

// For a shape that is not too large.
weft__level weft__image_level(const weft__image_shape *shape, uint32_t level);

// ---- An image or a volume as an argument: one level ----

enum { WEFT__TEXELS_ALIGNMENT = 16 }; // and the size of an element, for the buffers below

typedef struct weft__image_argument {
    weft__buffer_argument texels;
    uint32_t extent[3];
    uint32_t storage;
    uint32_t pitch, slice_pitch; // in cells
    uint32_t reserved[2];
} weft__image_argument;

// `address` is that of the allocation.
weft__image_argument weft__image_argument_of(const weft__image_shape *shape, uint64_t address, uint32_t level);

// ---- Bindless arrays ----

// An image or a volume in a slot, with all its levels.
typedef struct weft__slot_texture {
    weft__buffer_argument texels;
    uint32_t extent[3];
    uint8_t storage, level_count, sampler;
    uint8_t has_handles; // 1 if the slot's `handles` are set, for every level
} weft__slot_texture;

// `address` is that of the allocation. It leaves `has_handles` at 0.
weft__slot_texture weft__slot_texture_of(const weft__image_shape *shape, uint64_t address, weft_sampler sampler);

// An entry that is empty is all zeros.
typedef struct weft__slot {
    weft__buffer_argument buffer;
    weft__slot_texture image, volume;

    // Only a device with texture units has these. Each lies over one level of `image`, with normalised coordinates, the
    // sampler's address mode (a border of zeros for ZERO), and linear filtering unless the sampler's filter is POINT.
    uint64_t handles[WEFT__MAX_TEXTURE_LEVELS];
} weft__slot;

// How many bytes of a weft__slot a device keeps, which is also how far apart they are.
static inline uint32_t weft__slot_stride(bool texture_units) {
    return texture_units ? sizeof(weft__slot) : offsetof(weft__slot, handles);
}

// Whether the runtime should ask for handles. Point sampling gains nothing by them, and is exact in software.
bool weft__wants_handles(const weft__image_shape *shape, weft_sampler sampler);

typedef struct weft__bindless_argument {
    weft__buffer_argument slots;
    uint32_t slot_count;
    uint32_t stride; // weft__slot_stride(), in bytes
    uint32_t reserved[2];
} weft__bindless_argument;

#endif
