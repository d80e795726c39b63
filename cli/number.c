#include "number.h"

#include "memory.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold 64-bit integers");

typedef union scalar_bits {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} scalar_bits;

static const struct {
    long double low, high;
} ranges[] = {
    [WEFT_SCALAR_BOOL] = {0, 1},
    [WEFT_SCALAR_BYTE] = {INT8_MIN, INT8_MAX},
    [WEFT_SCALAR_UBYTE] = {0, UINT8_MAX},
    [WEFT_SCALAR_SHORT] = {INT16_MIN, INT16_MAX},
    [WEFT_SCALAR_USHORT] = {0, UINT16_MAX},
    [WEFT_SCALAR_INT] = {INT32_MIN, INT32_MAX},
    [WEFT_SCALAR_UINT] = {0, UINT32_MAX},
    [WEFT_SCALAR_LONG] = {INT64_MIN, INT64_MAX},
    [WEFT_SCALAR_ULONG] = {0, UINT64_MAX},
    [WEFT_SCALAR_HALF] = {-65504, 65504},
    [WEFT_SCALAR_FLOAT] = {-FLT_MAX, FLT_MAX},
    [WEFT_SCALAR_DOUBLE] = {-DBL_MAX, DBL_MAX},
};

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00 };

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 0x3FF;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint16_t half_bits(double value) {
    uint16_t sign = signbit(value) ? HALF_SIGN : 0;
    double magnitude = fabs(value);
    if (isnan(value)) return sign | HALF_NAN;
    if (magnitude >= 65520) return sign | HALF_INFINITY;
    // The significand's leading bit, and any carry from rounding it, add to the exponent field.
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    return sign | (uint16_t)(((exponent + 14) << 10) + (int)nearbyint(ldexp(magnitude, 10 - exponent)));
}

long double number_load(weft_scalar scalar, const void *from) {
    scalar_bits bits = {.u64 = 0};
    memcpy(&bits, from, scalar_size(scalar));
    switch (scalar) {
    case WEFT_SCALAR_BOOL: return bits.u8 != 0;
    case WEFT_SCALAR_BYTE: return bits.i8;
    case WEFT_SCALAR_UBYTE: return bits.u8;
    case WEFT_SCALAR_SHORT: return bits.i16;
    case WEFT_SCALAR_USHORT: return bits.u16;
    case WEFT_SCALAR_INT: return bits.i32;
    case WEFT_SCALAR_UINT: return bits.u32;
    case WEFT_SCALAR_LONG: return bits.i64;
    case WEFT_SCALAR_ULONG: return bits.u64;
    case WEFT_SCALAR_HALF: return half_value(bits.u16);
    case WEFT_SCALAR_FLOAT: return bits.f32;
    default: return bits.f64;
    }
}

bool number_store(weft_scalar scalar, long double value, void *to) {
    scalar_bits bits;
    bool infinite = false;
    if (scalar == WEFT_SCALAR_HALF) {
        bits.u16 = half_bits((double)value);
        infinite = (bits.u16 & ~HALF_SIGN) == HALF_INFINITY;
    } else if (scalar == WEFT_SCALAR_FLOAT) {
        bits.f32 = (float)value;
        infinite = isinf(bits.f32);
    } else if (scalar == WEFT_SCALAR_DOUBLE) {
        bits.f64 = (double)value;
        infinite = isinf(bits.f64);
    } else {
        if (!(value >= ranges[scalar].low && value <= ranges[scalar].high)) return false;
        bits.u64 = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value; // the low bytes come first
        if (value != (value < 0 ? (long double)bits.i64 : (long double)bits.u64)) return false;
    }
    memcpy(to, &bits, scalar_size(scalar));
    return !infinite || isinf(value);
}

const char *number_range(weft_scalar scalar) {
    if (scalar == WEFT_SCALAR_BOOL) return "bool, which holds true, false, 1 or 0";
    if (scalar_is_float(scalar))
        return format_text("%s, whose largest value is %Lg", scalar_name(scalar), ranges[scalar].high);
    return format_text("%s, which holds whole numbers from %.0Lf to %.0Lf", scalar_name(scalar), ranges[scalar].low,
                       ranges[scalar].high);
}

size_t number_length(const char *text) {
    if (strncmp(text, "true", 4) == 0) return 4;
    if (strncmp(text, "false", 5) == 0) return 5;
    if (isspace((unsigned char)*text)) return 0;
    char *end;
    (void)strtof(text, &end);
    return (size_t)(end - text);
}

long double number_parse(weft_scalar scalar, const char *text) {
    if (*text == 't' || *text == 'f') return *text == 't';
    errno = 0;
    long double value = scalar == WEFT_SCALAR_FLOAT ? strtof(text, NULL)
                        : scalar_is_float(scalar)   ? strtod(text, NULL)
                                                    : strtold(text, NULL);
    // Too large is not infinite: it must not pass for a value that fits.
    return errno == ERANGE && isinf(value) ? LDBL_MAX : value;
}

const char *number_text(weft_scalar scalar, long double value) {
    if (scalar == WEFT_SCALAR_BOOL) return value != 0 ? "true" : "false";
    if (isnan(value)) return "nan";
    if (!scalar_is_float(scalar) || (value == truncl(value) && fabsl(value) < 1e9)) return format_text("%.0Lf", value);
    char text[48];
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*Lg", digits, value);
        scalar_bits bits;
        if (number_store(scalar, number_parse(scalar, text), &bits) && number_load(scalar, &bits) == value) break;
    }
    return format_text("%s", text);
}

uint32_t parse_counts(const char *text, uint64_t *values, uint32_t limit) {
    for (uint32_t count = 0; count < limit;) {
        text += strspn(text, " ");
        if (!isdigit((unsigned char)*text)) return 0;
        char *end;
        errno = 0;
        values[count++] = strtoull(text, &end, 10);
        if (errno || (*end && *end != ',')) return 0;
        if (!*end) return count;
        text = end + 1;
    }
    return 0;
}
