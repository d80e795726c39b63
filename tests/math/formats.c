// The IEEE formats, from their definition, so that nothing here depends on the conversions under test.
#include <math.h>

#include "suite.h"

const format formats[FORMAT_COUNT] = {
    [HALF] = {"half", 2, 11, -14, 15},
    [FLOAT] = {"float", 4, 24, -126, 127},
    [DOUBLE] = {"double", 8, 53, -1022, 1023},
};

static int exponent_of(const format *type, long double x) {
    return x == 0 || ilogbl(x) < type->min_exponent ? type->min_exponent : ilogbl(x);
}

long double spacing(const format *type, long double x) { return ldexpl(1, exponent_of(type, x) - type->precision + 1); }

double round_to(const format *type, long double x) {
    if (!isfinite(x)) return (double)x;
    long double step = spacing(type, x), rounded = rintl(x / step) * step;
    return (double)(exponent_of(type, rounded) > type->max_exponent ? copysignl(INFINITY, x) : rounded);
}

static uint64_t sign_bit(const format *type) { return (uint64_t)1 << (8 * type->size - 1); }
static uint64_t leading_bit(const format *type) { return (uint64_t)1 << (type->precision - 1); }
static uint64_t infinity_bits(const format *type) { return sign_bit(type) - leading_bit(type); }

uint64_t encode(const format *type, double x) {
    uint64_t sign = signbit(x) ? sign_bit(type) : 0;
    if (!isfinite(x)) return sign | infinity_bits(type) | (isnan(x) ? leading_bit(type) / 2 : 0);
    // A normal number's leading bit adds the last 1 to its exponent field.
    uint64_t binades = (uint64_t)(exponent_of(type, x) - type->min_exponent);
    return sign | (binades * leading_bit(type) + (uint64_t)(fabs(x) / spacing(type, x)));
}

double decode(const format *type, uint64_t bits) {
    uint64_t magnitude = bits & (sign_bit(type) - 1);
    double sign = bits & sign_bit(type) ? -1 : 1;
    if (magnitude >= infinity_bits(type)) return copysign(magnitude == infinity_bits(type) ? INFINITY : NAN, sign);
    uint64_t binades = magnitude < leading_bit(type) ? 0 : magnitude / leading_bit(type) - 1;
    double significand = (double)(magnitude - binades * leading_bit(type));
    return sign * ldexp(significand, (int)binades + type->min_exponent - type->precision + 1);
}

bool same_number(double a, double b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }
