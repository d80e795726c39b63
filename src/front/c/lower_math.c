// The functions of <math.h> that the builder lacks, made of those that it has. All are exact.
#include "front/c/lower.h"

#include <math.h>
#include <string.h>

// The layout of a float or a double, or of each in a vector.
typedef struct format {
    const weft_type *real, *bits, *exponent;
    int fraction_bits, bias;
} format;

static format format_of(weft_builder *b, weft_value x) {
    const weft_type *real = weft_value_type(b, x);
    uint32_t count = weft_type_count(real);
    bool wide = holds_doubles(real);
    return (format){real, weft_vector_type(wide ? WEFT_SCALAR_LONG : WEFT_SCALAR_INT, count),
                    weft_vector_type(WEFT_SCALAR_INT, count), wide ? 52 : 23, wide ? 1023 : 127};
}

// For the exponent of a normal number.
static weft_value power_of_two(weft_builder *b, const format *f, weft_value exponent) {
    weft_value biased = weft_convert(b, f->bits, weft_add(b, exponent, weft_int(b, f->bias)));
    return weft_bitcast(b, f->real, weft_shift_left(b, biased, weft_int(b, f->fraction_bits)));
}

static weft_value make_signbit(weft_builder *b, weft_value x) {
    return weft_lt(b, weft_bitcast(b, format_of(b, x).bits, x), weft_int(b, 0));
}

static weft_value to_long(weft_builder *b, weft_value x) {
    return weft_convert(b, weft_vector_type(WEFT_SCALAR_LONG, weft_type_count(weft_value_type(b, x))), x);
}

static weft_value make_lround(weft_builder *b, weft_value x) { return to_long(b, weft_round(b, x)); }
static weft_value make_lrint(weft_builder *b, weft_value x) { return to_long(b, weft_rint(b, x)); }

static weft_value make_fdim(weft_builder *b, weft_value x, weft_value y) {
    return weft_ite(b, weft_le(b, x, y), weft_int(b, 0), weft_sub(b, x, y));
}

// Reducing by twice the divisor keeps the quotient's parity, which decides a tie.
static weft_value make_remainder(weft_builder *b, weft_value x, weft_value y) {
    weft_value divisor = weft_abs(b, y), rest = weft_fmod(b, weft_abs(b, x), weft_add(b, divisor, divisor));
    weft_value once = weft_sub(b, rest, divisor);
    weft_value reduced = weft_ite(b, weft_ge(b, weft_add(b, once, once), divisor), weft_sub(b, once, divisor), once);
    rest = weft_ite(b, weft_gt(b, weft_add(b, rest, rest), divisor), reduced, rest);
    return weft_ite(b, make_signbit(b, x), weft_neg(b, rest), rest);
}

// Three factors reach any result. Steps down stop short of the subnormals, so that only the last can round.
static weft_value make_ldexp(weft_builder *b, weft_value x, weft_value exponent) {
    format f = format_of(b, x);
    weft_value highest = weft_int(b, f.bias), lowest = weft_int(b, 1 - f.bias);
    weft_value down = weft_int(b, 2 - f.bias + f.fraction_bits);
    exponent = weft_convert(b, f.exponent, exponent);
    for (int i = 0; i < 2; i++) {
        weft_value step = weft_ite(b, weft_lt(b, exponent, lowest), down, weft_int(b, 0));
        step = weft_ite(b, weft_gt(b, exponent, highest), highest, step);
        x = weft_mul(b, x, power_of_two(b, &f, step));
        exponent = weft_sub(b, exponent, step);
    }
    return weft_mul(b, x, power_of_two(b, &f, weft_clamp(b, exponent, lowest, highest)));
}

// The power of two that leaves a fraction in [0.5, 1), or 0 if none does.
static weft_value exponent_of(weft_builder *b, weft_value x) {
    format f = format_of(b, x);
    weft_value zero = weft_int(b, 0), width = weft_int(b, f.fraction_bits);
    weft_value is_tiny = weft_lt(b, weft_abs(b, x), power_of_two(b, &f, weft_int(b, 1 - f.bias)));
    weft_value lift = weft_ite(b, is_tiny, width, zero);
    weft_value bits = weft_bitcast(b, f.bits, weft_mul(b, weft_abs(b, weft_detach(b, x)), power_of_two(b, &f, lift)));
    weft_value excess = weft_sub(b, weft_shift_right(b, bits, width), weft_int(b, f.bias - 1));
    weft_value splits = weft_and(b, weft_isfinite(b, x), weft_ne(b, x, zero));
    return weft_convert(b, f.exponent, weft_ite(b, splits, weft_sub(b, excess, lift), zero));
}

static weft_value make_frexp(weft_builder *b, weft_value x, weft_value place) {
    weft_value exponent = exponent_of(b, x);
    weft_store(b, place, 0, exponent);
    return make_ldexp(b, x, weft_neg(b, exponent)); // as a product, it has a derivative
}

static weft_value make_modf(weft_builder *b, weft_value x, weft_value place) {
    weft_value whole = weft_trunc(b, x);
    weft_store(b, place, 0, whole);
    return weft_copysign(b, weft_ite(b, weft_isinf(b, x), weft_int(b, 0), weft_sub(b, x, whole)), x);
}

static weft_value make_logb(weft_builder *b, weft_value x) {
    weft_value magnitude = weft_abs(b, weft_detach(b, x));
    weft_value power = weft_convert(b, format_of(b, x).real, weft_sub(b, exponent_of(b, x), weft_int(b, 1)));
    power = weft_ite(b, weft_eq(b, x, weft_int(b, 0)), weft_float(b, -INFINITY), power);
    return weft_ite(b, weft_isfinite(b, x), power, magnitude);
}

// The conversion saturates, which gives the results for zero and infinity.
static weft_value make_ilogb(weft_builder *b, weft_value x) {
    weft_value power = weft_convert(b, format_of(b, x).exponent, make_logb(b, x));
    return weft_ite(b, weft_isnan(b, x), weft_int(b, INT32_MIN), power);
}

// As a bool, where `|` gives an int.
static weft_value either(weft_builder *b, weft_value p, weft_value q) {
    return weft_ne(b, weft_or(b, p, q), weft_int(b, 0));
}

static weft_value make_islessgreater(weft_builder *b, weft_value x, weft_value y) {
    return either(b, weft_lt(b, x, y), weft_gt(b, x, y));
}

static weft_value make_isunordered(weft_builder *b, weft_value x, weft_value y) {
    return either(b, weft_isnan(b, x), weft_isnan(b, y));
}

// ---- By their bits, since some devices compare a subnormal as zero ----

static weft_value magnitude_bits(weft_builder *b, weft_value x) {
    return weft_bitcast(b, format_of(b, x).bits, weft_abs(b, weft_detach(b, x)));
}

static weft_value has_exponent(weft_builder *b, weft_value x) {
    weft_value field = weft_shift_right(b, magnitude_bits(b, x), weft_int(b, format_of(b, x).fraction_bits));
    return weft_ne(b, field, weft_int(b, 0));
}

static weft_value make_isnormal(weft_builder *b, weft_value x) {
    return weft_ne(b, weft_and(b, weft_isfinite(b, x), has_exponent(b, x)), weft_int(b, 0));
}

static weft_value make_fpclassify(weft_builder *b, weft_value x) {
    enum { IS_NAN, IS_INFINITE, IS_ZERO, IS_SUBNORMAL, IS_NORMAL }; // the FP_ macros of headers.c
    weft_value is_zero = weft_eq(b, magnitude_bits(b, x), weft_int(b, 0));
    weft_value kind = weft_ite(b, is_zero, weft_int(b, IS_ZERO), weft_int(b, IS_SUBNORMAL));
    kind = weft_ite(b, has_exponent(b, x), weft_int(b, IS_NORMAL), kind);
    kind = weft_ite(b, weft_isinf(b, x), weft_int(b, IS_INFINITE), kind);
    return weft_ite(b, weft_isnan(b, x), weft_int(b, IS_NAN), kind);
}

// Neighbouring numbers have neighbouring ranks, and both zeros have 0.
static weft_value rank_of(weft_builder *b, weft_value x) {
    weft_value magnitude = magnitude_bits(b, x);
    return weft_ite(b, make_signbit(b, weft_detach(b, x)), weft_neg(b, magnitude), magnitude);
}

static weft_value make_nextafter(weft_builder *b, weft_value x, weft_value y) {
    weft_value from = rank_of(b, x), to = rank_of(b, y), zero = weft_int(b, 0), fixed = weft_detach(b, x);
    weft_value step = weft_ite(b, weft_lt(b, from, to), weft_int(b, 1), weft_int(b, -1));
    weft_value rank = weft_ite(b, weft_eq(b, from, to), from, weft_add(b, from, step));
    weft_value sum = weft_detach(b, weft_add(b, x, y));
    weft_value magnitude = weft_bitcast(b, weft_value_type(b, sum), weft_abs(b, rank));
    weft_value next = weft_copysign(b, magnitude, weft_ite(b, weft_eq(b, from, zero), weft_detach(b, y), fixed));
    next = weft_ite(b, weft_isfinite(b, x), weft_sub(b, next, weft_sub(b, fixed, x)), next); // for a derivative of 1
    return weft_ite(b, make_isunordered(b, x, y), sum, next);
}

static const c_math_function functions[] = {
    {"isnormal", .unary = make_isnormal},
    {"fpclassify", .unary = make_fpclassify},
    {"logb", .unary = make_logb},
    {"ilogb", .unary = make_ilogb},
    {"nextafter", .binary = make_nextafter, .second = SECOND_REAL},
    {"isless", .binary = weft_lt, .second = SECOND_REAL},
    {"islessequal", .binary = weft_le, .second = SECOND_REAL},
    {"isgreater", .binary = weft_gt, .second = SECOND_REAL},
    {"isgreaterequal", .binary = weft_ge, .second = SECOND_REAL},
    {"islessgreater", .binary = make_islessgreater, .second = SECOND_REAL},
    {"isunordered", .binary = make_isunordered, .second = SECOND_REAL},
    {"signbit", .unary = make_signbit},
    {"lround", .unary = make_lround},
    {"llround", .unary = make_lround},
    {"lrint", .unary = make_lrint},
    {"llrint", .unary = make_lrint},
    {"fdim", .binary = make_fdim, .second = SECOND_REAL},
    {"remainder", .binary = make_remainder, .second = SECOND_REAL},
    {"ldexp", .binary = make_ldexp, .second = SECOND_EXPONENT},
    {"scalbn", .binary = make_ldexp, .second = SECOND_EXPONENT},
    {"frexp", .binary = make_frexp, .second = SECOND_POINTER},
    {"modf", .binary = make_modf, .second = SECOND_POINTER},
};

const c_math_function *weft__c_math_function(const char *name) {
    for (const c_math_function *f = functions; f < functions + WEFT__COUNT_OF(functions); f++) {
        size_t length = strlen(f->name);
        if (strncmp(name, f->name, length) == 0 && (!name[length] || strcmp(name + length, "f") == 0)) return f;
    }
    return NULL;
}

weft_value weft__c_call_math(c_compiler *c, const c_node *node, const c_math_function *function, uint32_t count,
                             const weft_value *values) {
    const char *name = node->name->text;
    if (count != (function->unary ? 1 : 2)) {
        FAIL(c, node->position, "%s() takes %s, not %u", name, function->unary ? "1 argument" : "2 arguments", count);
        return 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        const weft_type *type = weft_value_type(c->b, values[i]);
        bool wants_pointer = i && function->second == SECOND_POINTER;
        if (wants_pointer ? !is_pointer(type) : !is_scalar(type) && !is_vector(type))
            FAIL(c, node->position, "%s() needs %s here, not %s", name,
                 wants_pointer ? "a pointer" : "a scalar or a vector", weft_type_name(type));
    }
    return function->unary ? function->unary(c->b, values[0]) : function->binary(c->b, values[0], values[1]);
}
