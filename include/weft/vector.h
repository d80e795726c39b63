// The kernels' vectors and matrices, with their layout, for C and C++. Header-only, and not part of weft.h.
// vector_math.h has the functions, and kernel_types.h the names without the prefix.
//
//     weft_bool2 ... weft_double4       bool, byte, ubyte, short, ushort, int, uint, long, ulong, half, float, double
//     weft_half2x2 ... weft_double4x4   half, float, double
//
// A vector is a struct of x, y, z and w, and a matrix a struct of `columns`. A 3-vector is laid out like a 4-vector,
// and its padding has no defined content. A bool vector holds one-byte `bool`s, not the API's weft_bool.
#ifndef WEFT_VECTOR_H
#define WEFT_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <weft/half.h>

#ifdef __cplusplus
#define WEFT__ALIGNED(size) alignas((size) < 16 ? (size) : 16)
#define WEFT__STRUCT(name, item, ...)                                                                                  \
    namespace weft {                                                                                                   \
    struct name {                                                                                                      \
        __VA_ARGS__;                                                                                                   \
        item &operator[](size_t i) { return *(item *)((char *)this + i * sizeof(item)); }                              \
        const item &operator[](size_t i) const { return *(const item *)((const char *)this + i * sizeof(item)); }      \
    };                                                                                                                 \
    }                                                                                                                  \
    typedef weft::name weft_##name;
#else
#define WEFT__ALIGNED(size) _Alignas((size) < 16 ? (size) : 16)
#define WEFT__STRUCT(name, item, ...)                                                                                  \
    typedef struct weft_##name {                                                                                       \
        __VA_ARGS__;                                                                                                   \
    } weft_##name;
#endif

#define WEFT__VECTORS(name, scalar)                                                                                    \
    WEFT__STRUCT(name##2, scalar, WEFT__ALIGNED(2 * sizeof(scalar)) scalar x; scalar y)                                \
    WEFT__STRUCT(name##3, scalar, WEFT__ALIGNED(4 * sizeof(scalar)) scalar x; scalar y, z)                             \
    WEFT__STRUCT(name##4, scalar, WEFT__ALIGNED(4 * sizeof(scalar)) scalar x; scalar y, z, w)
#define WEFT__MATRICES(name)                                                                                           \
    WEFT__STRUCT(name##2x2, weft_##name##2, weft_##name##2 columns[2])                                                 \
    WEFT__STRUCT(name##3x3, weft_##name##3, weft_##name##3 columns[3])                                                 \
    WEFT__STRUCT(name##4x4, weft_##name##4, weft_##name##4 columns[4])

WEFT__VECTORS(bool, bool)
WEFT__VECTORS(byte, int8_t)
WEFT__VECTORS(ubyte, uint8_t)
WEFT__VECTORS(short, int16_t)
WEFT__VECTORS(ushort, uint16_t)
WEFT__VECTORS(int, int32_t)
WEFT__VECTORS(uint, uint32_t)
WEFT__VECTORS(long, int64_t)
WEFT__VECTORS(ulong, uint64_t)
WEFT__VECTORS(half, weft_half)
WEFT__VECTORS(float, float)
WEFT__VECTORS(double, double)
WEFT__MATRICES(half)
WEFT__MATRICES(float)
WEFT__MATRICES(double)

#undef WEFT__ALIGNED
#undef WEFT__STRUCT
#undef WEFT__VECTORS
#undef WEFT__MATRICES

#endif
