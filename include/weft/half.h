// IEEE binary16, the kernels' `half`. Header-only. vector_math.h has its arithmetic.
#ifndef WEFT_HALF_H
#define WEFT_HALF_H

#include <stdint.h>
#include <string.h>

// In C++ the types live in `weft`, so that their operators and functions are found without a `using`.
#ifdef __cplusplus
namespace weft {
struct half {
    uint16_t bits;
};
} // namespace weft
typedef weft::half weft_half;
#else
typedef struct weft_half {
    uint16_t bits;
} weft_half;
#endif

// Rounded once, to nearest even, whatever the floating-point mode.
static inline weft_half weft_half_from_double(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    uint64_t magnitude = bits & (UINT64_MAX >> 1), rounded = 0;
    int exponent = (int)(magnitude >> 52) - 1023;
    if (exponent > 15) {
        rounded = magnitude > 0x7FF0000000000000 ? 0x7E00 : 0x7C00;
    } else if (exponent >= -25) {
        // The leading bit adds one to the exponent field, and a carry out of rounding moves on to the next binade.
        uint64_t significand = (magnitude & 0xFFFFFFFFFFFFF) | (uint64_t)1 << 52;
        int dropped = exponent < -14 ? 42 - 14 - exponent : 42;
        rounded = (significand + ((uint64_t)1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
        if (exponent >= -14) rounded += (uint64_t)(exponent + 14) << 10;
    }
    weft_half result = {(uint16_t)((bits >> 48 & 0x8000) | rounded)};
    return result;
}

static inline weft_half weft_half_from_float(float x) { return weft_half_from_double((double)x); }

// Exact.
static inline float weft_half_to_float(weft_half x) {
    uint32_t exponent = x.bits >> 10 & 31, fraction = x.bits & 0x3FF, bits = (exponent + 112) << 23 | fraction << 13;
    float result = (float)fraction / 16777216.0F; // if it is subnormal
    if (exponent == 0) memcpy(&bits, &result, sizeof bits);
    if (exponent == 31) bits |= fraction ? 0x7FC00000 : 0x7F800000;
    bits |= (uint32_t)(x.bits & 0x8000) << 16;
    memcpy(&result, &bits, sizeof result);
    return result;
}

#endif
