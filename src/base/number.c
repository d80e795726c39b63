#include "base/number.h"

#include <locale.h>
#include <stdlib.h>

uint16_t weft__double_to_half(double x) {
    uint64_t bits = weft__double_bits(x), magnitude = bits & (UINT64_MAX >> 1);
    uint16_t sign = (uint16_t)(bits >> 48 & 0x8000);
    if (magnitude > 0x7FF0000000000000) return sign | 0x7E00;
    int exponent = (int)(magnitude >> 52) - 1023;
    if (exponent > 15) return sign | 0x7C00;
    if (exponent < -25) return sign;

    // The leading bit adds one to the exponent field, and a carry out of rounding moves on to the next binade.
    uint64_t significand = (magnitude & 0xFFFFFFFFFFFFF) | (uint64_t)1 << 52;
    int dropped = exponent < -14 ? 42 - 14 - exponent : 42;
    uint64_t rounded = (significand + ((uint64_t)1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    return (uint16_t)(sign | ((exponent < -14 ? 0 : (uint64_t)(exponent + 14) << 10) + rounded));
}

float weft__half_to_float(uint16_t bits) {
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16, exponent = bits >> 10 & 31, fraction = bits & 0x3FF;
    if (exponent == 0) return weft__bits_float(sign | weft__float_bits((float)fraction * 0x1p-24F));
    if (exponent == 31) return weft__bits_float(sign | 0x7F800000 | fraction << 13 | (fraction ? 0x400000 : 0));
    return weft__bits_float(sign | (exponent + 112) << 23 | fraction << 13);
}

#ifdef __x86_64__

// Much cheaper than fegetenv(). The x87 word matters because strtod() takes its rounding from there.
enum { DEFAULT_SSE = 0x1F80, DEFAULT_X87 = 0x37F };

weft__float_mode weft__float_mode_enter(void) {
    weft__float_mode saved;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(saved.sse), "=m"(saved.x87));
    weft__float_mode_leave((weft__float_mode){DEFAULT_SSE, DEFAULT_X87});
    return saved;
}

void weft__float_mode_leave(weft__float_mode saved) {
    __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(saved.sse), "m"(saved.x87) : "memory");
}

#else

weft__float_mode weft__float_mode_enter(void) {
    weft__float_mode saved;
    fegetenv(&saved.environment);
    fesetenv(FE_DFL_ENV);
    return saved;
}

void weft__float_mode_leave(weft__float_mode saved) { fesetenv(&saved.environment); }

#endif

// The C locale is built in, so asking for it allocates nothing and cannot fail.
static locale_t c_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

double weft__parse_double(const char *text, char **end) {
    weft__float_mode mode = weft__float_mode_enter();
    locale_t locale = c_locale();
    double value = strtod_l(text, end, locale);
    freelocale(locale);
    weft__float_mode_leave(mode);
    return value;
}

float weft__parse_float(const char *text, char **end) {
    weft__float_mode mode = weft__float_mode_enter();
    locale_t locale = c_locale();
    float value = strtof_l(text, end, locale);
    freelocale(locale);
    weft__float_mode_leave(mode);
    return value;
}
