#include "base/number.h"

#include <locale.h>
#include <stdlib.h>
#include <weft/half.h>

uint16_t weft__double_to_half(double x) { return weft_half_from_double(x).bits; }
float weft__half_to_float(uint16_t bits) { return weft_half_to_float((weft_half){bits}); }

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
