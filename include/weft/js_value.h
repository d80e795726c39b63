// What a gpu.js kernel is given: its arguments and constants. A plain struct with a frozen layout, and the macros are
// only a short way to fill it from C.
#ifndef WEFT_JS_VALUE_H
#define WEFT_JS_VALUE_H

#include <weft/arguments.h>

typedef struct weft_js_texture weft_js_texture;

typedef uint32_t weft_js_kind;
enum {
    WEFT_JS_KIND_NUMBER = 1,
    WEFT_JS_KIND_BOOLEAN = 2, // `number` is 0 or 1
    WEFT_JS_KIND_VECTOR = 3,  // an Array(2) to Array(4): `data` has `components` elements
    WEFT_JS_KIND_ARRAY = 4,   // `data` is [z][y][x][component], with no gaps. This is also gpu.js's input()
    WEFT_JS_KIND_IMAGE = 5,   // `data` is RGBA bytes, top row first. The kernel sees 0 to 1, with row 0 at the bottom
    WEFT_JS_KIND_TEXTURE = 6,
    WEFT_JS_KIND_BUFFER = 7,      // an array that is in `buffer` already
    WEFT_JS_KIND_PLACEHOLDER = 8, // what a traced function gets for a number, a boolean or a vector
};

// Host data is copied before the call returns.
typedef struct weft_js_value {
    weft_js_kind kind;
    weft_scalar element; // 0 or FLOAT; BYTE to UINT, which stay exact; or on the host DOUBLE, which is rounded to float
    uint32_t size[3];    // x, y, z. y and z are 0 where there is no such axis. An image with a z is a stack of images
    uint32_t components; // 2 to 4 if each element is a small array; otherwise 0
    union {
        double number;
        const void *data;
        weft_js_texture *texture;
        weft_buffer *buffer;
    } as;
} weft_js_value;

typedef struct weft_js_constant {
    const char *name;
    weft_js_value value;
} weft_js_constant;

// The bytes of a vector, an array, an image or a buffer. 0 for any other value, and for one that is not valid.
WEFT_API uint64_t weft_js_value_size(const weft_js_value *value);

#ifndef __cplusplus

// WEFT_JS_ARRAY(data, x), (data, x, y) or (data, x, y, z), from a pointer to the first number.
#define WEFT_JS_ARRAY(numbers, ...) WEFT_JS_ARRAY_OF(0, numbers, __VA_ARGS__)
#define WEFT_JS_ARRAY_OF(count, numbers, ...)                                                                          \
    ((weft_js_value){WEFT_JS_KIND_ARRAY, WEFT__JS_ELEMENT(*(numbers)), {__VA_ARGS__}, count, {.data = (numbers)}})
#define WEFT_JS_IMAGE(pixels, ...) ((weft_js_value){WEFT_JS_KIND_IMAGE, 0, {__VA_ARGS__}, 0, {.data = (pixels)}})
#define WEFT_JS_BUFFER(floats, ...) ((weft_js_value){WEFT_JS_KIND_BUFFER, 0, {__VA_ARGS__}, 0, {.buffer = (floats)}})
#define WEFT_JS_BOOLEAN(truth) weft__js_boolean(truth)
#define WEFT_JS_VECTOR(...)                                                                                            \
    ((weft_js_value){WEFT_JS_KIND_VECTOR, 0, {0}, WEFT__COUNT(__VA_ARGS__), {.data = (const float[]){__VA_ARGS__}}})

// The count and the array for 1 to 12 arguments, each a number, a texture or a weft_js_value.
#define WEFT_JS_ARGS(...)                                                                                              \
    WEFT__COUNT(__VA_ARGS__), ((const weft_js_value[]){WEFT__JOIN(WEFT__JS_, WEFT__COUNT(__VA_ARGS__))(__VA_ARGS__)})

// A pointer to one such value.
#define WEFT_JS_VALUE_AT(x) ((const weft_js_value[]){WEFT_JS_VALUE(x)})

// Two fields of a weft_js_kernel_desc: WEFT_JS_CONSTANTS({"n", WEFT_JS_VALUE(3)}, {"w", WEFT_JS_ARRAY(w, 9)}).
#define WEFT_JS_CONSTANTS(...)                                                                                         \
    .constants = (const weft_js_constant[]){__VA_ARGS__},                                                              \
    .constant_count = sizeof((const weft_js_constant[]){__VA_ARGS__}) / sizeof(weft_js_constant)

// clang-format off
#define WEFT_JS_VALUE(x) _Generic((x),                                                             \
    _Bool: weft__js_boolean, weft_js_texture *: weft__js_texture, weft_js_value: weft__js_itself,  \
    default: weft__js_number)(x)

// The rest serves those macros.
#define WEFT__JS_ELEMENT(x) _Generic((x),                                                          \
    float: WEFT_SCALAR_FLOAT, double: WEFT_SCALAR_DOUBLE,                                          \
    int8_t: WEFT_SCALAR_BYTE, uint8_t: WEFT_SCALAR_UBYTE, int16_t: WEFT_SCALAR_SHORT,              \
    uint16_t: WEFT_SCALAR_USHORT, int32_t: WEFT_SCALAR_INT, uint32_t: WEFT_SCALAR_UINT)
// clang-format on

static inline weft_js_value weft__js_number(double x) {
    return (weft_js_value){.kind = WEFT_JS_KIND_NUMBER, .as.number = x};
}
static inline weft_js_value weft__js_boolean(_Bool x) {
    return (weft_js_value){.kind = WEFT_JS_KIND_BOOLEAN, .as.number = x};
}
static inline weft_js_value weft__js_texture(weft_js_texture *x) {
    return (weft_js_value){.kind = WEFT_JS_KIND_TEXTURE, .as.texture = x};
}
static inline weft_js_value weft__js_itself(weft_js_value x) { return x; }

#define WEFT__JS_1(last) WEFT_JS_VALUE(last)
#define WEFT__JS_2(first, ...) WEFT_JS_VALUE(first), WEFT__JS_1(__VA_ARGS__)
#define WEFT__JS_3(first, ...) WEFT_JS_VALUE(first), WEFT__JS_2(__VA_ARGS__)
#define WEFT__JS_4(first, ...) WEFT_JS_VALUE(first), WEFT__JS_3(__VA_ARGS__)
#define WEFT__JS_5(first, ...) WEFT_JS_VALUE(first), WEFT__JS_4(__VA_ARGS__)
#define WEFT__JS_6(first, ...) WEFT_JS_VALUE(first), WEFT__JS_5(__VA_ARGS__)
#define WEFT__JS_7(first, ...) WEFT_JS_VALUE(first), WEFT__JS_6(__VA_ARGS__)
#define WEFT__JS_8(first, ...) WEFT_JS_VALUE(first), WEFT__JS_7(__VA_ARGS__)
#define WEFT__JS_9(first, ...) WEFT_JS_VALUE(first), WEFT__JS_8(__VA_ARGS__)
#define WEFT__JS_10(first, ...) WEFT_JS_VALUE(first), WEFT__JS_9(__VA_ARGS__)
#define WEFT__JS_11(first, ...) WEFT_JS_VALUE(first), WEFT__JS_10(__VA_ARGS__)
#define WEFT__JS_12(first, ...) WEFT_JS_VALUE(first), WEFT__JS_11(__VA_ARGS__)

#endif
#endif
