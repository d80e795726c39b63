// How texels are stored and sampled. docs/images.md has the conversions and the filters in full.
#ifndef WEFT_PIXEL_H
#define WEFT_PIXEL_H

#include <weft/type.h>

// The comments say which images can have the storage, and what a float image reads from it.
typedef uint32_t weft_storage;
enum {
    WEFT_STORAGE_NONE = 0,

    WEFT_STORAGE_BYTE1 = 1, // float (0 to 1), int or uint
    WEFT_STORAGE_BYTE2 = 2,
    WEFT_STORAGE_BYTE4 = 3,
    WEFT_STORAGE_SHORT1 = 4,
    WEFT_STORAGE_SHORT2 = 5,
    WEFT_STORAGE_SHORT4 = 6,

    WEFT_STORAGE_INT1 = 7, // int or uint
    WEFT_STORAGE_INT2 = 8,
    WEFT_STORAGE_INT4 = 9,

    WEFT_STORAGE_HALF1 = 10, // float
    WEFT_STORAGE_HALF2 = 11,
    WEFT_STORAGE_HALF4 = 12,
    WEFT_STORAGE_FLOAT1 = 13,
    WEFT_STORAGE_FLOAT2 = 14,
    WEFT_STORAGE_FLOAT4 = 15,

    WEFT_STORAGE_R10G10B10A2 = 16, // float (0 to 1) or uint; red is in the low bits
    WEFT_STORAGE_R11G11B10 = 17,   // float, with no sign; red is in the low bits

    WEFT_STORAGE_BC1 = 18, // float (0 to 1), in blocks of 4 x 4 texels that kernels cannot write
    WEFT_STORAGE_BC2 = 19,
    WEFT_STORAGE_BC3 = 20,
    WEFT_STORAGE_BC4 = 21,
    WEFT_STORAGE_BC5 = 22,
    WEFT_STORAGE_BC6 = 23, // unsigned halves (BC6H)
    WEFT_STORAGE_BC7 = 24,

    WEFT_STORAGE_BYTE4_SRGB = 25, // float, which is linear in kernels
    WEFT_STORAGE_D24S8 = 26,      // float (0 to 1), from the low 24 bits; kernels leave the high 8 as they are
};

// Each answers 0 or NULL for what is not a storage.
WEFT_API const char *weft_storage_name(weft_storage storage); // "BYTE4"
WEFT_API uint32_t weft_storage_channel_count(weft_storage storage);
WEFT_API weft_bool weft_storage_is_compressed(weft_storage storage);

// Whether an image of WEFT_SCALAR_FLOAT, WEFT_SCALAR_INT or WEFT_SCALAR_UINT can have this storage.
WEFT_API weft_bool weft_storage_holds(weft_storage storage, weft_scalar texel);

// The bytes that a transfer of so many texels takes on the host, or UINT64_MAX if they are more than that.
WEFT_API uint64_t weft_storage_size(weft_storage storage, uint32_t width, uint32_t height, uint32_t depth);

// A depth buffer is also a float image of one channel, with the storage in the comment.
typedef uint32_t weft_depth_format;
enum {
    WEFT_DEPTH_NONE = 0,
    WEFT_DEPTH_D16 = 1,   // SHORT1
    WEFT_DEPTH_D24S8 = 2, // D24S8
    WEFT_DEPTH_D32 = 3,   // FLOAT1
};

typedef uint32_t weft_filter;
enum {
    WEFT_FILTER_POINT = 0,         // the nearest texel of the nearest level
    WEFT_FILTER_LINEAR_POINT = 1,  // linear within the nearest level
    WEFT_FILTER_LINEAR_LINEAR = 2, // and between levels
    WEFT_FILTER_ANISOTROPIC = 3,   // up to 16 of those, along the longer gradient
};

// What lies outside the image, on every axis.
typedef uint32_t weft_address;
enum {
    WEFT_ADDRESS_EDGE = 0,
    WEFT_ADDRESS_REPEAT = 1,
    WEFT_ADDRESS_MIRROR = 2,
    WEFT_ADDRESS_ZERO = 3,
};

// A filter with an address mode.
typedef uint32_t weft_sampler;
#define WEFT_SAMPLER(filter, address) ((weft_sampler)((filter) << 2 | (address)))
#define WEFT_SAMPLER_FILTER(sampler) ((weft_filter)((sampler) >> 2))
#define WEFT_SAMPLER_ADDRESS(sampler) ((weft_address)((sampler)&3))
enum {
    WEFT_SAMPLER_POINT_EDGE = 0,
    WEFT_SAMPLER_POINT_REPEAT = 1,
    WEFT_SAMPLER_POINT_MIRROR = 2,
    WEFT_SAMPLER_POINT_ZERO = 3,
    WEFT_SAMPLER_LINEAR_POINT_EDGE = 4,
    WEFT_SAMPLER_LINEAR_POINT_REPEAT = 5,
    WEFT_SAMPLER_LINEAR_POINT_MIRROR = 6,
    WEFT_SAMPLER_LINEAR_POINT_ZERO = 7,
    WEFT_SAMPLER_LINEAR_LINEAR_EDGE = 8,
    WEFT_SAMPLER_LINEAR_LINEAR_REPEAT = 9,
    WEFT_SAMPLER_LINEAR_LINEAR_MIRROR = 10,
    WEFT_SAMPLER_LINEAR_LINEAR_ZERO = 11,
    WEFT_SAMPLER_ANISOTROPIC_EDGE = 12,
    WEFT_SAMPLER_ANISOTROPIC_REPEAT = 13,
    WEFT_SAMPLER_ANISOTROPIC_MIRROR = 14,
    WEFT_SAMPLER_ANISOTROPIC_ZERO = 15,
};

// Its name in the C dialect, such as "linear_linear_mirror". NULL for what is not a sampler.
WEFT_API const char *weft_sampler_name(weft_sampler sampler);

#endif
