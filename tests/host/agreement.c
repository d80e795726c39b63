// The host's math against the same expressions in kernels. It is built twice: fused, and with WEFT_HOST_PRECISE.
#include "support/harness.h"
#include "support/random.h"

#include <stdio.h>
#include <string.h>
#include <weft/vector_math.h>

#ifdef WEFT_HOST_PRECISE
enum { PRECISE = true };
#else
enum { PRECISE = false };
#endif

enum { THREADS = 512, OPERANDS = 3, LARGEST_TYPE = sizeof(weft_double4x4) };

// Expressions in `a`, `b` and `c`, which all have one type, as do the results.
typedef struct suite {
    const char *type;
    weft_scalar scalar;
    uint32_t rows, columns;
    double tolerance; // relative. 0: the same bits
    void (*compute)(const void *operands, void *results);
    const char *const *expressions;
    size_t count;
} suite;

// ---- Expressions. X takes the kernel's spelling and the host's, where V is the type on the host. ----

// clang-format off
#define CALL1(X, V, name) X(name(a), V##_##name(a))
#define CALL2(X, V, name) X(name(a, b), V##_##name(a, b))
#define CALL3(X, V, name) X(name(a, b, c), V##_##name(a, b, c))
#define SCALAR1(X, V, name) X(name(a), V##_splat(V##_##name(a)))
#define SCALAR2(X, V, name) X(name(a, b), V##_splat(V##_##name(a, b)))
#define COMPARE(X, V, symbol, name) X(select(a, c, a symbol b), V##_select(a, c, V##_##name(a, b)))
#define TEST(X, V, name) X(ite(name(a), b, c), V##_ite(V##_##name(a), b, c))
#define THROUGH(X, V, type) X(type(a), V##__narrow(weft_##type##__widen(weft_##type##__narrow(V##__widen(a)))))

#define NUMBERS(X, V)                                                                                                  \
    X(a + b, V##_add(a, b)) X(a - b, V##_sub(a, b)) X(a * b, V##_mul(a, b)) X(a / b, V##_div(a, b)) X(-a, V##_neg(a))  \
    X(a * b.y, V##_scale(a, b.y)) X(all(a) ? b : c, V##_all(a) ? b : c) X(any(a) ? b : c, V##_any(a) ? b : c)          \
    COMPARE(X, V, ==, eq) COMPARE(X, V, !=, ne) COMPARE(X, V, <, lt) COMPARE(X, V, <=, le) COMPARE(X, V, >, gt)        \
    COMPARE(X, V, >=, ge) CALL1(X, V, abs) CALL1(X, V, sign) CALL2(X, V, min) CALL2(X, V, max) CALL3(X, V, clamp)      \
    SCALAR1(X, V, reduce_sum) SCALAR1(X, V, reduce_product) SCALAR1(X, V, reduce_min) SCALAR1(X, V, reduce_max)        \
    SCALAR2(X, V, dot) SCALAR1(X, V, length_squared)
#define INTEGERS(X, V)                                                                                                 \
    NUMBERS(X, V) X(a % b, V##_rem(a, b)) X(a << b, V##_shift_left(a, b)) X(a >> b, V##_shift_right(a, b))             \
    X(a & b, V##_bit_and(a, b)) X(a | b, V##_bit_or(a, b)) X(a ^ b, V##_bit_xor(a, b)) X(~a, V##_bit_not(a))           \
    CALL1(X, V, clz) CALL1(X, V, ctz) CALL1(X, V, popcount) CALL1(X, V, reverse) CALL2(X, V, mulhi)
#define FLOATS(X, V)                                                                                                   \
    NUMBERS(X, V) CALL1(X, V, floor) CALL1(X, V, ceil) CALL1(X, V, round) CALL1(X, V, rint) CALL1(X, V, trunc)         \
    CALL1(X, V, fract) CALL1(X, V, saturate) CALL1(X, V, radians) CALL1(X, V, degrees) CALL1(X, V, sqrt)               \
    CALL2(X, V, copysign) CALL2(X, V, fmod) CALL2(X, V, mod) CALL2(X, V, step) CALL3(X, V, lerp)                       \
    CALL3(X, V, smoothstep) CALL3(X, V, fma) TEST(X, V, isnan) TEST(X, V, isinf) TEST(X, V, isfinite)                  \
    SCALAR1(X, V, length) SCALAR2(X, V, distance) CALL1(X, V, normalize) CALL2(X, V, reflect) CALL3(X, V, faceforward)
#define TRIPLES(X, V)                                                                                                  \
    CALL2(X, V, cross) X(a.zxx, V##_swizzle3(a, 2, 0, 0)) THROUGH(X, V, bool3) THROUGH(X, V, byte3)                    \
    THROUGH(X, V, ushort3) THROUGH(X, V, int3) THROUGH(X, V, ulong3) THROUGH(X, V, long3) THROUGH(X, V, half3)         \
    THROUGH(X, V, float3)
#define INTEGER_TRIPLES(X, V) INTEGERS(X, V) TRIPLES(X, V)
#define FLOAT_TRIPLES(X, V) FLOATS(X, V) TRIPLES(X, V)
#define MATRICES(X, V)                                                                                                 \
    X(a + b, V##_add(a, b)) X(a - b, V##_sub(a, b)) X(a * b, V##_mul(a, b)) X(-a, V##_neg(a))                          \
    X(a * b[1].x, V##_scale(a, b.columns[1].x)) X(a / b[1].x, V##_div_scalar(a, b.columns[1].x))                       \
    CALL1(X, V, transpose) CALL1(X, V, inverse) CALL2(X, V, component_product)                                         \
    X(determinant(a), V##_diagonal(V##_determinant(a)))                                                                \
    X(outer_product(a * b[0], b[1] * c),                                                                               \
      weft_vouter_product(V##_mul_vector(a, b.columns[0]), weft_vmul_matrix(b.columns[1], c)))
#define LIBRARY(X, V)                                                                                                  \
    CALL1(X, V, rsqrt) CALL1(X, V, cbrt) CALL1(X, V, exp) CALL1(X, V, exp2) CALL1(X, V, exp10) CALL1(X, V, expm1)      \
    CALL1(X, V, log) CALL1(X, V, log2) CALL1(X, V, log10) CALL1(X, V, log1p) CALL1(X, V, erf) CALL1(X, V, sin)         \
    CALL1(X, V, cos) CALL1(X, V, tan) CALL1(X, V, asin) CALL1(X, V, acos) CALL1(X, V, atan) CALL1(X, V, sinh)          \
    CALL1(X, V, cosh) CALL1(X, V, tanh) CALL1(X, V, asinh) CALL1(X, V, acosh) CALL1(X, V, atanh) CALL2(X, V, atan2)    \
    CALL2(X, V, pow) CALL2(X, V, hypot)

#define SPELLING(kernel, host) #kernel,
#define RESULT(kernel, host) *results++ = host;
#define SUITE(name, TYPE, SCALAR, ROWS, COLUMNS, TOLERANCE, LIST)                                                      \
    static void compute_##name(const void *in, void *out) {                                                            \
        const weft_##TYPE *operands = in, a = operands[0], b = operands[1], c = operands[2];                           \
        weft_##TYPE *results = out;                                                                                    \
        (void)c;                                                                                                       \
        LIST(RESULT, weft_##TYPE)                                                                                      \
    }                                                                                                                  \
    static void name(void **state) {                                                                                   \
        static const char *const expressions[] = {LIST(SPELLING, weft_##TYPE)};                                        \
        compare(*state, &(suite){#TYPE, WEFT_SCALAR_##SCALAR, ROWS, COLUMNS, TOLERANCE, compute_##name, expressions,   \
                                 TEST_COUNT(expressions)});                                                            \
    }
// clang-format on

// ---- Operands ----

static uint64_t next_random(uint64_t *seed) {
    test_congruential(seed);
    return *seed ^ *seed >> 29;
}

// The first threads get edge cases, the next have a few among ordinary numbers, and the rest have none.
static void fill(weft_scalar scalar, size_t size, void *element, size_t thread, uint64_t *seed) {
    static const double reals[] = {0, -0.0, 1, -1, 0.5, 2.5, -3.5, 0x1p-24, 1e-42, 65504, 3e9, -1e30, INFINITY, NAN};
    uint64_t random = next_random(seed), top = UINT64_C(1) << (8 * size - 1);
    const uint64_t integers[] = {0, 1, UINT64_MAX, 2, top, top - 1, 8 * size, UINT64_MAX - 6};
    bool is_edge = thread < THREADS / 2 && next_random(seed) % (thread < THREADS / 4 ? 1 : 8) == 0;
    double real = is_edge ? reals[random % TEST_COUNT(reals)] : (double)(int64_t)random * 0x1p-61;
    uint64_t integer = is_edge ? integers[random % TEST_COUNT(integers)] : random >> next_random(seed) % 2 * 50;
    switch (scalar) {
    case WEFT_SCALAR_HALF: *(weft_half *)element = weft_half_from_double(real); break;
    case WEFT_SCALAR_FLOAT: *(float *)element = (float)real; break;
    case WEFT_SCALAR_DOUBLE: *(double *)element = real; break;
    default: memcpy(element, &integer, size);
    }
}

// ---- Comparing ----

static double value_of(weft_scalar scalar, size_t size, const void *element) {
    uint64_t integer = 0;
    switch (scalar) {
    case WEFT_SCALAR_HALF: return weft_half_to_float(*(const weft_half *)element);
    case WEFT_SCALAR_FLOAT: return *(const float *)element;
    case WEFT_SCALAR_DOUBLE: return *(const double *)element;
    default: memcpy(&integer, element, size); return (double)integer;
    }
}

static weft_kernel *compile(weft_device *device, const suite *s) {
    char source[8192];
    int length = snprintf(source, sizeof source,
                          "typedef %s T; kernel void k(const T *in, T *out) { uint i = dispatch_x();\n"
                          "T a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];\n",
                          s->type);
    for (size_t k = 0; k < s->count; k++)
        length += snprintf(source + length, sizeof source - length, "out[%zu * i + %zu] = T(%s);\n", s->count, k,
                           s->expressions[k]);
    snprintf(source + length, sizeof source - length, "}");
    return test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .precise = PRECISE));
}

static void compare(weft_device *device, const suite *s) {
    enum { MOST_EXPRESSIONS = 64 };
    static _Alignas(16) char operands[THREADS * OPERANDS * LARGEST_TYPE], host[MOST_EXPRESSIONS * LARGEST_TYPE];
    static _Alignas(16) char results[THREADS * sizeof host];
    size_t element = weft_type_size(weft_scalar_type(s->scalar));
    size_t column = weft_type_size(weft_vector_type(s->scalar, s->rows)), size = column * s->columns;
    assert_true(s->count <= MOST_EXPRESSIONS);
    if (s->scalar == WEFT_SCALAR_FLOAT) TEST_NEED(device, WEFT_CAP_SUBNORMALS);
    if (s->scalar == WEFT_SCALAR_DOUBLE) TEST_NEED(device, WEFT_CAP_F64);
    uint64_t seed = 1;
    for (size_t at = 0; at < THREADS * OPERANDS * size; at += element)
        fill(s->scalar, element, operands + at, at / (OPERANDS * size), &seed);

    size_t total = THREADS * s->count * size;
    weft_buffer *in = test_buffer(device, operands, THREADS * OPERANDS * size), *out = test_buffer(device, NULL, total);
    test_run(device, compile(device, s), WEFT_GRID(THREADS), WEFT_ARGS(in, out));
    test_read(out, results, total);
    for (size_t thread = 0; thread < THREADS; thread++) {
        s->compute(operands + thread * OPERANDS * size, host);
        const char *kernel = results + thread * s->count * size;
        for (size_t at = 0; at < s->count * size; at += element) {
            if (at % column / element >= s->rows || !memcmp(host + at, kernel + at, element)) continue;
            double x = value_of(s->scalar, element, host + at), y = value_of(s->scalar, element, kernel + at);
            if ((isnan(x) && isnan(y)) || fabs(x - y) < s->tolerance * fmax(fabs(y), 0x1p-126)) continue;
            bool may_be_flushed = !weft_device_query(device, WEFT_CAP_SUBNORMALS) &&
                                  strstr(s->expressions[at / size], "float") && fabs(x) < 0x1p-126;
            if (may_be_flushed && y == 0) continue;
            fail_msg("%s of %s, thread %zu, byte %zu: the host has %a and the kernel %a", s->expressions[at / size],
                     s->type, thread, at % size, x, y);
        }
    }
}

// ---- Suites ----

SUITE(exact_half3, half3, HALF, 3, 1, 0, FLOAT_TRIPLES)
SUITE(exact_float3, float3, FLOAT, 3, 1, 0, FLOAT_TRIPLES)
SUITE(exact_float4, float4, FLOAT, 4, 1, 0, FLOATS)
SUITE(exact_double2, double2, DOUBLE, 2, 1, 0, FLOATS)
SUITE(exact_double3, double3, DOUBLE, 3, 1, 0, TRIPLES)
SUITE(exact_half3x3, half3x3, HALF, 3, 3, 0, MATRICES)
SUITE(exact_float2x2, float2x2, FLOAT, 2, 2, 0, MATRICES)
SUITE(exact_float4x4, float4x4, FLOAT, 4, 4, 0, MATRICES)
SUITE(exact_double3x3, double3x3, DOUBLE, 3, 3, 0, MATRICES)
#ifndef WEFT_HOST_PRECISE
SUITE(exact_byte3, byte3, BYTE, 3, 1, 0, INTEGER_TRIPLES)
SUITE(exact_ushort2, ushort2, USHORT, 2, 1, 0, INTEGERS)
SUITE(exact_int4, int4, INT, 4, 1, 0, INTEGERS)
SUITE(exact_uint2, uint2, UINT, 2, 1, 0, INTEGERS)
SUITE(exact_long3, long3, LONG, 3, 1, 0, INTEGER_TRIPLES)
SUITE(exact_ulong3, ulong3, ULONG, 3, 1, 0, INTEGER_TRIPLES)
SUITE(library_float2, float2, FLOAT, 2, 1, 0x1p-20, LIBRARY)
SUITE(library_double2, double2, DOUBLE, 2, 1, 0x1p-49, LIBRARY)
#endif

static void transforms(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, "kernel void k(float4x4 *out, float3 v) {"
                                               "out[0] = translation(v); out[1] = scaling(v);"
                                               "out[2] = float4x4(float2x2(v.x, v.y, v.z, pi));"
                                               "out[3] = rotation(v, 0.7); }");
    weft_float3 v = {0.3F, -2, 1.1F};
    weft_float4x4 results[4], host[] = {weft_float4x4_translation(v), weft_float4x4_scaling(v),
                                        weft_float2x2_resize4(weft_float2x2_make(v.x, v.y, v.z, (float)WEFT_PI)),
                                        weft_float4x4_rotation(v, 0.7F)};
    weft_buffer *out = test_buffer(device, NULL, sizeof results);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(out, WEFT_VALUE(v)));
    test_read(out, results, sizeof results);
    assert_memory_equal(results, host, 3 * sizeof host[0]);
    for (int j = 0; j < 4; j++) assert_true(weft_vdistance(results[3].columns[j], host[3].columns[j]) < 1e-6F);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_half3),    cmocka_unit_test(exact_float3),    cmocka_unit_test(exact_float4),
        cmocka_unit_test(exact_double2),  cmocka_unit_test(exact_double3),   cmocka_unit_test(exact_half3x3),
        cmocka_unit_test(exact_float2x2), cmocka_unit_test(exact_float4x4),  cmocka_unit_test(exact_double3x3),
        cmocka_unit_test(transforms),
#ifndef WEFT_HOST_PRECISE
        cmocka_unit_test(exact_byte3),    cmocka_unit_test(exact_ushort2),   cmocka_unit_test(exact_int4),
        cmocka_unit_test(exact_uint2),    cmocka_unit_test(exact_long3),     cmocka_unit_test(exact_ulong3),
        cmocka_unit_test(library_float2), cmocka_unit_test(library_double2),
#endif
    };
    return TEST_ON_EVERY_DEVICE(PRECISE ? "host and precise kernels" : "host and kernels", tests);
}
