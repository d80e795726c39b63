// The types of kernel values, and their layout, which is the same on the host and on every device.
//
// Types are immutable and equal exactly when their pointers are. Scalars, vectors, matrices and resources live for
// ever. Arrays, structs and pointers come from a builder, and live as long as it, its module, or a kernel compiled from
// that. Every query answers 0 or NULL for a NULL type, or for a type that the question does not fit.
#ifndef WEFT_TYPE_H
#define WEFT_TYPE_H

#include <weft/error.h>

typedef struct weft_type weft_type;

// In order of rank: mixed operands convert to the higher.
typedef uint32_t weft_scalar;
enum {
    WEFT_SCALAR_NONE = 0,
    WEFT_SCALAR_BOOL = 1,
    WEFT_SCALAR_BYTE = 2,
    WEFT_SCALAR_UBYTE = 3,
    WEFT_SCALAR_SHORT = 4,
    WEFT_SCALAR_USHORT = 5,
    WEFT_SCALAR_INT = 6,
    WEFT_SCALAR_UINT = 7,
    WEFT_SCALAR_LONG = 8,
    WEFT_SCALAR_ULONG = 9,
    WEFT_SCALAR_HALF = 10,
    WEFT_SCALAR_FLOAT = 11,
    WEFT_SCALAR_DOUBLE = 12,
};

typedef uint32_t weft_kind;
enum {
    WEFT_KIND_NONE = 0,
    WEFT_KIND_SCALAR = 1,
    WEFT_KIND_VECTOR = 2,
    WEFT_KIND_MATRIX = 3,
    WEFT_KIND_ARRAY = 4,
    WEFT_KIND_STRUCT = 5,
    WEFT_KIND_POINTER = 6,
    WEFT_KIND_IMAGE = 7,
    WEFT_KIND_VOLUME = 8,
    WEFT_KIND_BYTE_BUFFER = 9,
    WEFT_KIND_BINDLESS_ARRAY = 10,
    WEFT_KIND_INDIRECT_BUFFER = 11,
    WEFT_KIND_ACCEL = 12,
};

// What a pointer says of the memory behind it.
typedef uint32_t weft_qualifiers;
enum {
    WEFT_CONST = 1,    // read-only
    WEFT_VOLATILE = 2, // accesses are never merged, dropped or hoisted, and are visible across blocks
};

// NULL if there is no such type. Vectors have 2 to 4 components (1 gives the scalar). Matrices are square, of side 2
// to 4, and hold half, float or double.
WEFT_API const weft_type *weft_scalar_type(weft_scalar scalar);
WEFT_API const weft_type *weft_vector_type(weft_scalar scalar, uint32_t count);
WEFT_API const weft_type *weft_matrix_type(weft_scalar scalar, uint32_t side);

#define WEFT_BOOL weft_scalar_type(WEFT_SCALAR_BOOL)
#define WEFT_BYTE weft_scalar_type(WEFT_SCALAR_BYTE)
#define WEFT_UBYTE weft_scalar_type(WEFT_SCALAR_UBYTE)
#define WEFT_SHORT weft_scalar_type(WEFT_SCALAR_SHORT)
#define WEFT_USHORT weft_scalar_type(WEFT_SCALAR_USHORT)
#define WEFT_INT weft_scalar_type(WEFT_SCALAR_INT)
#define WEFT_UINT weft_scalar_type(WEFT_SCALAR_UINT)
#define WEFT_LONG weft_scalar_type(WEFT_SCALAR_LONG)
#define WEFT_ULONG weft_scalar_type(WEFT_SCALAR_ULONG)
#define WEFT_HALF weft_scalar_type(WEFT_SCALAR_HALF)
#define WEFT_FLOAT weft_scalar_type(WEFT_SCALAR_FLOAT)
#define WEFT_DOUBLE weft_scalar_type(WEFT_SCALAR_DOUBLE)
#define WEFT_INT2 weft_vector_type(WEFT_SCALAR_INT, 2)
#define WEFT_INT3 weft_vector_type(WEFT_SCALAR_INT, 3)
#define WEFT_INT4 weft_vector_type(WEFT_SCALAR_INT, 4)
#define WEFT_UINT2 weft_vector_type(WEFT_SCALAR_UINT, 2)
#define WEFT_UINT3 weft_vector_type(WEFT_SCALAR_UINT, 3)
#define WEFT_UINT4 weft_vector_type(WEFT_SCALAR_UINT, 4)
#define WEFT_FLOAT2 weft_vector_type(WEFT_SCALAR_FLOAT, 2)
#define WEFT_FLOAT3 weft_vector_type(WEFT_SCALAR_FLOAT, 3)
#define WEFT_FLOAT4 weft_vector_type(WEFT_SCALAR_FLOAT, 4)
#define WEFT_FLOAT2X2 weft_matrix_type(WEFT_SCALAR_FLOAT, 2)
#define WEFT_FLOAT3X3 weft_matrix_type(WEFT_SCALAR_FLOAT, 3)
#define WEFT_FLOAT4X4 weft_matrix_type(WEFT_SCALAR_FLOAT, 4)

// Resources can be parameters, variables and captures, but cannot be kept in buffers. A texel is float, int or uint.
WEFT_API const weft_type *weft_image_type(weft_scalar texel);
WEFT_API const weft_type *weft_volume_type(weft_scalar texel);
WEFT_API const weft_type *weft_byte_buffer_type(void);
WEFT_API const weft_type *weft_bindless_array_type(void);
WEFT_API const weft_type *weft_indirect_buffer_type(void);
WEFT_API const weft_type *weft_accel_type(void);

WEFT_API weft_kind weft_type_kind(const weft_type *type);

// A `count` or `side` of 0 stands for any. Scalars, vectors and matrices are basic. A pointer is not a resource.
WEFT_API weft_bool weft_type_is_scalar(const weft_type *type);
WEFT_API weft_bool weft_type_is_vector(const weft_type *type, uint32_t count);
WEFT_API weft_bool weft_type_is_matrix(const weft_type *type, uint32_t side);
WEFT_API weft_bool weft_type_is_basic(const weft_type *type);
WEFT_API weft_bool weft_type_is_resource(const weft_type *type);
WEFT_API weft_bool weft_type_is_tuple(const weft_type *type);

// As the C dialect spells it: "float3", "Particle", "int[4]", "const float *", "image<float>".
WEFT_API const char *weft_type_name(const weft_type *type);

// In bytes. A 3-vector is laid out like a 4-vector, a matrix as its columns, and a struct as in C. The layout of a
// pointer, a resource or a texture is unspecified, and so are a texture's kind and members.
WEFT_API uint64_t weft_type_size(const weft_type *type);
WEFT_API uint32_t weft_type_alignment(const weft_type *type);

// The scalar that a scalar, vector or matrix is made of.
WEFT_API weft_scalar weft_type_scalar(const weft_type *type);

// A vector's scalar, a matrix's column, an array's element, what a pointer points to, or the `float` of an
// `image<float>`. A scalar is its own element.
WEFT_API const weft_type *weft_type_element(const weft_type *type);

// A vector's components, a matrix's columns, an array's elements or a struct's members; 1 for a scalar.
WEFT_API uint32_t weft_type_count(const weft_type *type);

// Member `index` of a struct. The type and the offset also answer for the elements of a vector, matrix or array.
WEFT_API const char *weft_type_member_name(const weft_type *type, uint32_t index);
WEFT_API const weft_type *weft_type_member_type(const weft_type *type, uint32_t index);
WEFT_API uint64_t weft_type_member_offset(const weft_type *type, uint32_t index);

WEFT_API weft_qualifiers weft_type_qualifiers(const weft_type *pointer);

#endif
