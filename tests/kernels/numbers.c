#include "kernels/numbers.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const scalar scalars[SCALAR_COUNT] = {
    {"bool", 1, false, false},    {"byte", 8, true, false}, {"ubyte", 8, false, false}, {"short", 16, true, false},
    {"ushort", 16, false, false}, {"int", 32, true, false}, {"uint", 32, false, false}, {"long", 64, true, false},
    {"ulong", 64, false, false},  {"half", 16, true, true}, {"float", 32, true, true},  {"double", 64, true, true},
};

static number highest(const scalar *type) { return ldexpl(1, type->bits - type->is_signed) - 1; }
static number lowest(const scalar *type) { return type->is_signed ? -highest(type) - 1 : 0; }

// The power of two that a half of this size is a multiple of.
static int half_quantum(number value) { return fabsl(value) < 0x1p-14L ? -24 : ilogbl(value) - 10; }

number rounded(const scalar *type, number value) {
    if (type->bits == 64) return (double)value;
    if (type->bits == 32) return (float)value;
    if (!isfinite(value)) return value;
    number nearest = ldexpl(rintl(ldexpl(value, -half_quantum(value))), half_quantum(value));
    return fabsl(nearest) > 65504 ? copysignl(INFINITY, value) : nearest;
}

uint64_t bits_of(const scalar *type, number value) {
    uint64_t bits = 0;
    if (!type->is_float) return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (type->bits == 64) memcpy(&bits, &(double){(double)value}, 8);
    if (type->bits == 32) memcpy(&bits, &(float){(float)value}, 4);
    if (type->bits != 16) return bits;
    if (isfinite(value))
        bits = (uint64_t)(half_quantum(value) + 24) * 1024 + (uint64_t)ldexpl(fabsl(value), -half_quantum(value));
    else
        bits = isnan(value) ? 0x7E00 : 0x7C00;
    return bits | (signbit(value) ? 0x8000 : 0);
}

number from_bits(const scalar *type, uint64_t bits) {
    if (!type->is_float) {
        uint64_t top = bits << (64 - type->bits);
        if (type->is_signed) return (int64_t)top >> (64 - type->bits);
        return top >> (64 - type->bits);
    }
    union {
        uint64_t bits;
        double wide;
        float single;
    } view = {bits};
    if (type->bits != 16) return type->bits == 64 ? view.wide : view.single;
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    number magnitude = exponent ? ldexpl(1024 + fraction, exponent - 25) : ldexpl(fraction, -24);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

number converted(const scalar *from, const scalar *to, number value) {
    if (to == &scalars[BOOL]) return value != 0;
    if (to->is_float) return rounded(to, value);
    if (!from->is_float) return from_bits(to, bits_of(from, value));
    number whole = isnan(value) ? 0 : fminl(fmaxl(truncl(value), lowest(to)), highest(to));
    return whole == 0 ? 0 : whole;
}

const char *literal(const scalar *type, number value) {
    uint64_t bits = bits_of(type, value);
    if (!type->is_float) return text_of("((%s)0x%" PRIx64 "ul)", type->name, bits);
    const char *same_size = type->bits == 16 ? "ushort" : type->bits == 32 ? "uint" : "ulong";
    return text_of("as<%s>((%s)0x%" PRIx64 "ul)", type->name, same_size, bits);
}

static void add(edges *list, const scalar *type, const number *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        number value = type->is_float ? rounded(type, values[i]) : converted(&scalars[LONG], type, values[i]);
        bool is_new = true;
        for (size_t j = 0; j < list->count; j++) is_new &= !same_number(list->values[j], value);
        assert_true(list->count < TEST_COUNT(list->values));
        if (is_new) list->values[list->count++] = value;
    }
}

edges edges_of(const scalar *type) {
    edges list = {0};
    if (!type->is_float) {
        number top = ldexpl(1, type->bits - 1);
        const number values[] = {0,
                                 1,
                                 -1,
                                 top,
                                 7,
                                 8,
                                 -8,
                                 33,
                                 2,
                                 3,
                                 -7,
                                 -2,
                                 top - 1,
                                 top + 1,
                                 31,
                                 32,
                                 63,
                                 64,
                                 10,
                                 768,
                                 255,
                                 256,
                                 2049,
                                 65519,
                                 65520,
                                 0x1000001,
                                 0x1000003,
                                 0x80000000,
                                 0x100000000,
                                 0x20000000000001,
                                 0x4000004000000001,
                                 0x8000008000000001,
                                 0x5DEECE66D1234567};
        add(&list, type, values, TEST_COUNT(values));
        return list;
    }
    number epsilon = type->bits == 16 ? 0x1p-10L : type->bits == 32 ? FLT_EPSILON : DBL_EPSILON;
    number normal = type->bits == 16 ? 0x1p-14L : type->bits == 32 ? FLT_MIN : DBL_MIN;
    number largest = (2 - epsilon) * 2 / normal;
    const number special[] = {0,
                              -0.0L,
                              1,
                              -1,
                              2,
                              3,
                              NAN,
                              INFINITY,
                              -INFINITY,
                              largest,
                              -largest,
                              normal,
                              normal * epsilon,
                              -normal * (1 - epsilon)};
    const number to_round[] = {0.5L,  -0.5L,       0.5L - epsilon / 4, 1.5L,           2.5L, -2.5L, 0.1L,
                               -7.3L, 1 + epsilon, 1 / epsilon - 0.5L, 1 / epsilon + 1};
    // The ends of each integer type, and ties between halves and between floats.
    const number to_convert[] = {
        127.5L,       128,      -129,      255.5L,       256,     32768,          -32769,
        65519.99L,    65520,    65536,     0x1p31L - 64, 0x1p31L, -0x1p31L - 256, 3e9L,
        0x1p32L,      0x1p63L,  -0x1p63L,  0x1.8p63L,    0x1p64L, 1 + 0x1p-11L,   1 + 0x1p-11L + 0x1p-40L,
        1 + 0x1p-24L, 0x1p-25L, 0x1.8p-24L};
    add(&list, type, special, TEST_COUNT(special));
    add(&list, type, to_round, TEST_COUNT(to_round));
    add(&list, type, to_convert, TEST_COUNT(to_convert));
    return list;
}

weft_buffer *number_buffer(weft_device *device, const scalar *type, const number *values, size_t count) {
    unsigned char *bytes = scratch(count, size_of(type));
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * size_of(type), &(uint64_t){bits_of(type, values[i])}, size_of(type));
    return test_buffer(device, bytes, count * size_of(type));
}

bool same_number(number a, number b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }
