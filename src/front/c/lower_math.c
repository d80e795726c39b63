// The functions of <math.h> that the builder lacks, made of those that it has. All are exact.
#include "front/c/lower.h"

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

static weft_value make_frexp(weft_builder *b, weft_value x, weft_value place) {
    format f = format_of(b, x);
    weft_value zero = weft_int(b, 0), width = weft_int(b, f.fraction_bits);
    weft_value is_tiny = weft_lt(b, weft_abs(b, x), power_of_two(b, &f, weft_int(b, 1 - f.bias)));
    weft_value lift = weft_ite(b, is_tiny, width, zero);
    weft_value bits = weft_bitcast(b, f.bits, weft_mul(b, weft_abs(b, weft_detach(b, x)), power_of_two(b, &f, lift)));
    weft_value excess = weft_sub(b, weft_shift_right(b, bits, width), weft_int(b, f.bias - 1));
    weft_value splits = weft_and(b, weft_isfinite(b, x), weft_ne(b, x, zero));
    weft_value exponent = weft_ite(b, splits, weft_sub(b, excess, lift), zero);
    weft_store(b, place, 0, exponent);
    return make_ldexp(b, x, weft_neg(b, exponent)); // as a product, it has a derivative
}

static weft_value make_modf(weft_builder *b, weft_value x, weft_value place) {
    weft_value whole = weft_trunc(b, x);
    weft_store(b, place, 0, whole);
    return weft_copysign(b, weft_ite(b, weft_isinf(b, x), weft_int(b, 0), weft_sub(b, x, whole)), x);
}

static const c_math_function functions[] = {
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
