// The kernels' own names for the types of vector.h: float3, half, uint. In a kernel this header is built in and empty,
// so a header of structs that includes it serves both sides. Not part of weft.h, since other libraries, such as CUDA,
// have these names too.
#ifndef WEFT_KERNEL_TYPES_H
#define WEFT_KERNEL_TYPES_H

#include <weft/vector.h>

typedef int8_t byte;
typedef uint8_t ubyte;
typedef uint16_t ushort;
typedef uint32_t uint;
typedef int64_t slong;
typedef uint64_t ulong;
typedef weft_half half;

#define WEFT__VECTORS(name)                                                                                            \
    typedef weft_##name##2 name##2;                                                                                    \
    typedef weft_##name##3 name##3;                                                                                    \
    typedef weft_##name##4 name##4;
#define WEFT__MATRICES(name)                                                                                           \
    typedef weft_##name##2x2 name##2x2;                                                                                \
    typedef weft_##name##3x3 name##3x3;                                                                                \
    typedef weft_##name##4x4 name##4x4;

WEFT__VECTORS(bool)
WEFT__VECTORS(byte)
WEFT__VECTORS(ubyte)
WEFT__VECTORS(short)
WEFT__VECTORS(ushort)
WEFT__VECTORS(int)
WEFT__VECTORS(uint)
WEFT__VECTORS(long)
WEFT__VECTORS(ulong)
WEFT__VECTORS(half)
WEFT__VECTORS(float)
WEFT__VECTORS(double)
WEFT__MATRICES(half)
WEFT__MATRICES(float)
WEFT__MATRICES(double)

typedef long2 slong2;
typedef long3 slong3;
typedef long4 slong4;

#undef WEFT__VECTORS
#undef WEFT__MATRICES

#endif
