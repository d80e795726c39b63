// 64-bit integers as pairs and doubles in software, against the host's own, bit for bit.
#include "support/harness.h"
#include "support/random.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 1 << 14 };

static uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? UINT64_MAX : bits;
}

static double real_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static uint64_t next_random(void) {
    static uint64_t state;
    return test_random(&state);
}

// Runs of zeros and ones make the carries and the ties.
static uint64_t sample(bool is_real) {
    static const uint64_t fields[] = {0,    0,    1,    2,    511,  874,  897,  970,  1022, 1023,
                                      1023, 1024, 1054, 1075, 1086, 1087, 1150, 1535, 2046, 2047};
    uint64_t choice = next_random(), bits = next_random() >> (choice & 64 ? choice % 64 : 0);
    bits <<= choice & 128 ? (choice >> 8) % 64 : 0;
    if (choice & 1 << 14) bits = ~bits;
    if ((choice >> 15) % 8 == 0) bits = 0;
    uint64_t field = choice & 1 << 20 ? fields[(choice >> 24) % TEST_COUNT(fields)] : 1000 + (choice >> 24) % 80;
    return (is_real ? field << 52 | (bits & 0xFFFFFFFFFFFFF) : bits) ^ (choice & 1ULL << 63);
}

static uint64_t to_long(double x) {
    return isnan(x) ? 0 : x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? (uint64_t)INT64_MIN : (uint64_t)(int64_t)x;
}
static uint64_t to_ulong(double x) { return x >= 0x1p64 ? UINT64_MAX : x > 0 ? (uint64_t)x : 0; }
static uint64_t high_product(uint64_t a, uint64_t b) {
    return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
}

// The kernel's expression, and the host's. a and b are ulongs, i and j the same as longs, and x, y and z as doubles.
#define SAME(expression) CASE(expression, expression)
#define REAL(expression) CASE(bits_of(expression), bits_of(expression))
// clang-format off
#define INTEGERS \
    SAME(a + b) SAME(a - b) SAME((a) * (b)) SAME(a << (b & 63)) SAME(a >> (b & 63)) SAME(i >> (b & 63)) \
    SAME((a < b) + 2 * (i <= j) + 4 * (a == b)) \
    CASE(a / b, b ? a / b : a) \
    CASE(i % j, j && j != -1 ? i % j : 0) \
    CASE(i / j, j == -1 ? 0 - a : (uint64_t)(j ? i / j : i)) \
    CASE(mulhi(a, b), high_product(a, b)) \
    CASE(mulhi(i, j), high_product(a, b) - (i < 0 ? b : 0) - (j < 0 ? a : 0)) \
    CASE(clz(a), a ? __builtin_clzll(a) : 64) \
    CASE(ctz(a), a ? __builtin_ctzll(a) : 64) \
    CASE(popcount(a), __builtin_popcountll(a)) \
    REAL((double)(float)i) REAL((double)(float)a) REAL((double)i) REAL((double)a)
#define REALS \
    REAL(x + y) REAL((x) * (y)) REAL(x / y) REAL(fma(x, y, z)) REAL(sqrt(x)) REAL(fmod(x, y)) \
    REAL(floor(x)) REAL(ceil(x)) REAL(trunc(x)) REAL(rint(x)) REAL((double)(float)x) \
    SAME((x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y)) \
    CASE((long)x, to_long(x)) \
    CASE((ulong)x, to_ulong(x)) \
    CASE((uint)x, to_ulong(fmin(x > 0 ? x : 0, UINT32_MAX))) \
    CASE((long)(float)x, to_long((float)x)) \
    CASE((ulong)(float)x, to_ulong((float)x))
// clang-format on

#define CASE(kernel, host) #kernel,
static const char *const expressions[2][24] = {{INTEGERS}, {REALS}};
#undef CASE

static void compute(bool is_real, const uint64_t *in, uint64_t *out) {
    uint64_t a = in[0], b = in[1];
    int64_t i = (int64_t)a, j = (int64_t)b;
    double x = real_of(a), y = real_of(b), z = real_of(in[2]);
#define CASE(kernel, host) *out++ = (uint64_t)(host);
    if (is_real) {
        REALS
    } else {
        INTEGERS
    }
}

static void compare(weft_device *device, bool is_real) {
    enum { WIDTH = TEST_COUNT(expressions[0]) };
    static uint64_t in[COUNT][3], out[COUNT][WIDTH];
    for (int n = 0; n < COUNT; n++) {
        for (int k = 0; k < 3; k++) in[n][k] = sample(is_real);
        if (n % 8 == 0) in[n][1] = (in[n][0] + n / 8 % 3) ^ (uint64_t)(n / 8 % 2) << 63;
        if (n % 8 == 1) in[n][2] = bits_of(-real_of(in[n][0]) * real_of(in[n][1])) + n / 8 % 3;
    }
    char source[4096], *end = source;
    end += sprintf(end, "ulong bits_of(double x) { return x != x ? ~0ul : as<ulong>(x); }\n"
                        "kernel void k(const ulong *in, ulong *out) { int n = dispatch_x();\n"
                        "ulong a = in[3 * n], b = in[3 * n + 1]; long i = a, j = b;\n"
                        "double x = as<double>(a), y = as<double>(b), z = as<double>(in[3 * n + 2]);\n");
    int count = 0;
    for (; expressions[is_real][count]; count++)
        end += sprintf(end, "out[%d * n + %d] = %s;\n", WIDTH, count, expressions[is_real][count]);
    sprintf(end, "}");
    weft_buffer *results = test_buffer(device, NULL, sizeof out);
    test_run(device, test_compile(device, source), WEFT_GRID(COUNT), WEFT_ARGS(TEST_BUFFER(device, in), results));
    test_read(results, out, sizeof out);
    for (int n = 0; n < COUNT; n++) {
        uint64_t expected[WIDTH];
        compute(is_real, in[n], expected);
        for (int k = 0; k < count; k++)
            if (out[n][k] != expected[k])
                fail_msg("%s of %016jx %016jx %016jx is %016jx, not %016jx", expressions[is_real][k],
                         (uintmax_t)in[n][0], (uintmax_t)in[n][1], (uintmax_t)in[n][2], (uintmax_t)out[n][k],
                         (uintmax_t)expected[k]);
    }
}

static void integers(void **state) { compare(*state, false); }
static void doubles(void **state) { compare(*state, true); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(integers), cmocka_unit_test(doubles)};
    return TEST_ON_DEVICE("webgpu", "64 bits", tests);
}
