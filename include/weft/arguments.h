// What a dispatch is given: a grid and a list of arguments. Both are plain structs with a frozen layout, and the
// macros are only a short way to fill them from C.
#ifndef WEFT_ARGUMENTS_H
#define WEFT_ARGUMENTS_H

#include <weft/bindless.h>
#include <weft/buffer.h>
#include <weft/image.h>

typedef struct weft_accel weft_accel;
typedef struct weft_indirect_buffer weft_indirect_buffer;

// A size in threads, not blocks. Extents past `dimensions` count as 1, and an extent of 0 runs nothing. Unless the
// kernel sets its block size, that is 256, 16 x 16 or 8 x 8 x 8, shrunk to fit the device.
typedef struct weft_grid {
    uint32_t dimensions; // 1 to 3
    uint32_t reserved;   // 0
    uint64_t size[3];    // each below 2^32
} weft_grid;

typedef uint32_t weft_arg_kind;
enum {
    WEFT_ARG_SIGNED = 1,   // for any scalar parameter; an integer one must be able to hold it
    WEFT_ARG_UNSIGNED = 2, // likewise
    WEFT_ARG_REAL = 3,     // for a half, float or double parameter, to which it is rounded
    WEFT_ARG_BYTES = 4,    // for any value parameter: `size` bytes in the parameter's own layout
    WEFT_ARG_BUFFER = 5,   // for a pointer or a byte buffer
    WEFT_ARG_IMAGE = 6,    // for an image or a volume
    WEFT_ARG_BINDLESS_ARRAY = 7,
    WEFT_ARG_INDIRECT_BUFFER = 8,
    WEFT_ARG_ACCEL = 9,
};

typedef struct weft_arg {
    weft_arg_kind kind;
    uint32_t size; // of `bytes`. The other kinds ignore it
    union {
        int64_t signed_integer;
        uint64_t unsigned_integer;
        double real;
        const void *bytes;
        weft_buffer *buffer;
        weft_image *image;
        weft_bindless_array *bindless_array;
        weft_indirect_buffer *indirect_buffer;
        weft_accel *accel;
    } as;
} weft_arg;

// What a kernel's capture is bound to, as a parameter would be.
typedef struct weft_binding {
    const char *name;
    weft_arg value;
} weft_binding;

#ifndef __cplusplus

// WEFT_GRID(x), WEFT_GRID(x, y) or WEFT_GRID(x, y, z).
#define WEFT_GRID(...) (&(const weft_grid){.dimensions = WEFT__COUNT(__VA_ARGS__), .size = {__VA_ARGS__}})

// The count and the array for 1 to 24 arguments, each a number, a resource, a weft_arg or WEFT_VALUE().
#define WEFT_ARGS(...)                                                                                                 \
    WEFT__COUNT(__VA_ARGS__), ((const weft_arg[]){WEFT__JOIN(WEFT__EACH_, WEFT__COUNT(__VA_ARGS__))(__VA_ARGS__)})

// A pointer to one such argument.
#define WEFT_ARG_AT(x) ((const weft_arg[]){WEFT_ARG(x)})

// Passes a variable that holds a vector, matrix, array or struct.
#define WEFT_VALUE(variable) ((weft_arg){.kind = WEFT_ARG_BYTES, .size = sizeof(variable), .as.bytes = &(variable)})

// Two fields of a weft_kernel_desc: WEFT_CAPTURES({"table", WEFT_ARG(table)}, {"sky", WEFT_ARG(sky)}).
#define WEFT_CAPTURES(...)                                                                                             \
    .captures = (const weft_binding[]){__VA_ARGS__},                                                                   \
    .capture_count = sizeof((const weft_binding[]){__VA_ARGS__}) / sizeof(weft_binding)

// One argument, as a weft_arg.
// clang-format off
#define WEFT_ARG(x) _Generic((x),                                                                  \
    _Bool: weft__arg_unsigned, char: weft__arg_signed,                                             \
    signed char: weft__arg_signed, unsigned char: weft__arg_unsigned,                              \
    short: weft__arg_signed, unsigned short: weft__arg_unsigned,                                   \
    int: weft__arg_signed, unsigned: weft__arg_unsigned,                                           \
    long: weft__arg_signed, unsigned long: weft__arg_unsigned,                                     \
    long long: weft__arg_signed, unsigned long long: weft__arg_unsigned,                           \
    float: weft__arg_float, double: weft__arg_real,                                                \
    weft_buffer *: weft__arg_buffer, weft_image *: weft__arg_image,                                \
    weft_bindless_array *: weft__arg_bindless_array,                                               \
    weft_indirect_buffer *: weft__arg_indirect_buffer,                                             \
    weft_accel *: weft__arg_accel,                                                                 \
    weft_arg: weft__arg_itself)(x)
// clang-format on

// The rest serves those macros.
static inline weft_arg weft__arg_signed(int64_t x) {
    return (weft_arg){.kind = WEFT_ARG_SIGNED, .as.signed_integer = x};
}
static inline weft_arg weft__arg_unsigned(uint64_t x) {
    return (weft_arg){.kind = WEFT_ARG_UNSIGNED, .as.unsigned_integer = x};
}
static inline weft_arg weft__arg_real(double x) { return (weft_arg){.kind = WEFT_ARG_REAL, .as.real = x}; }
// A subnormal is widened by its bits, since a program in denormals-are-zero mode would make it 0.
static inline weft_arg weft__arg_float(float x) {
    union {
        float real;
        uint32_t bits;
    } pun = {x};
    if ((pun.bits & 0x7F800000) || !(pun.bits & 0x7FFFFF)) return weft__arg_real(x);
    return weft__arg_real((pun.bits & 0x7FFFFF) * (pun.bits >> 31 ? -0x1p-149 : 0x1p-149));
}
static inline weft_arg weft__arg_buffer(weft_buffer *x) { return (weft_arg){.kind = WEFT_ARG_BUFFER, .as.buffer = x}; }
static inline weft_arg weft__arg_image(weft_image *x) { return (weft_arg){.kind = WEFT_ARG_IMAGE, .as.image = x}; }
static inline weft_arg weft__arg_bindless_array(weft_bindless_array *x) {
    return (weft_arg){.kind = WEFT_ARG_BINDLESS_ARRAY, .as.bindless_array = x};
}
static inline weft_arg weft__arg_indirect_buffer(weft_indirect_buffer *x) {
    return (weft_arg){.kind = WEFT_ARG_INDIRECT_BUFFER, .as.indirect_buffer = x};
}
static inline weft_arg weft__arg_accel(weft_accel *x) { return (weft_arg){.kind = WEFT_ARG_ACCEL, .as.accel = x}; }
static inline weft_arg weft__arg_itself(weft_arg x) { return x; }

#define WEFT__JOIN(a, b) WEFT__JOIN_EXPANDED(a, b)
#define WEFT__JOIN_EXPANDED(a, b) a##b
#define WEFT__COUNT(...)                                                                                               \
    WEFT__PICK(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define WEFT__PICK(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, a19, a20, a21,     \
                   a22, a23, a24, count, ...)                                                                          \
    count
#define WEFT__EACH_1(last) WEFT_ARG(last)
#define WEFT__EACH_2(first, ...) WEFT_ARG(first), WEFT__EACH_1(__VA_ARGS__)
#define WEFT__EACH_3(first, ...) WEFT_ARG(first), WEFT__EACH_2(__VA_ARGS__)
#define WEFT__EACH_4(first, ...) WEFT_ARG(first), WEFT__EACH_3(__VA_ARGS__)
#define WEFT__EACH_5(first, ...) WEFT_ARG(first), WEFT__EACH_4(__VA_ARGS__)
#define WEFT__EACH_6(first, ...) WEFT_ARG(first), WEFT__EACH_5(__VA_ARGS__)
#define WEFT__EACH_7(first, ...) WEFT_ARG(first), WEFT__EACH_6(__VA_ARGS__)
#define WEFT__EACH_8(first, ...) WEFT_ARG(first), WEFT__EACH_7(__VA_ARGS__)
#define WEFT__EACH_9(first, ...) WEFT_ARG(first), WEFT__EACH_8(__VA_ARGS__)
#define WEFT__EACH_10(first, ...) WEFT_ARG(first), WEFT__EACH_9(__VA_ARGS__)
#define WEFT__EACH_11(first, ...) WEFT_ARG(first), WEFT__EACH_10(__VA_ARGS__)
#define WEFT__EACH_12(first, ...) WEFT_ARG(first), WEFT__EACH_11(__VA_ARGS__)
#define WEFT__EACH_13(first, ...) WEFT_ARG(first), WEFT__EACH_12(__VA_ARGS__)
#define WEFT__EACH_14(first, ...) WEFT_ARG(first), WEFT__EACH_13(__VA_ARGS__)
#define WEFT__EACH_15(first, ...) WEFT_ARG(first), WEFT__EACH_14(__VA_ARGS__)
#define WEFT__EACH_16(first, ...) WEFT_ARG(first), WEFT__EACH_15(__VA_ARGS__)
#define WEFT__EACH_17(first, ...) WEFT_ARG(first), WEFT__EACH_16(__VA_ARGS__)
#define WEFT__EACH_18(first, ...) WEFT_ARG(first), WEFT__EACH_17(__VA_ARGS__)
#define WEFT__EACH_19(first, ...) WEFT_ARG(first), WEFT__EACH_18(__VA_ARGS__)
#define WEFT__EACH_20(first, ...) WEFT_ARG(first), WEFT__EACH_19(__VA_ARGS__)
#define WEFT__EACH_21(first, ...) WEFT_ARG(first), WEFT__EACH_20(__VA_ARGS__)
#define WEFT__EACH_22(first, ...) WEFT_ARG(first), WEFT__EACH_21(__VA_ARGS__)
#define WEFT__EACH_23(first, ...) WEFT_ARG(first), WEFT__EACH_22(__VA_ARGS__)
#define WEFT__EACH_24(first, ...) WEFT_ARG(first), WEFT__EACH_23(__VA_ARGS__)

#endif
#endif
