// The built-in functions that work per component. docs/builtins.md has each one's formula.
#include "builder/operands.h"

#include <math.h>

// Each defines the public function `name`. `formula` gets `op` and one component of each operand.
#define UNARY(name, domain, formula, op)                                                                               \
    weft_value weft_##name(weft_builder *b, weft_value x) {                                                            \
        return weft__operands_map(b, "apply " #name "() to", DOMAIN_##domain, formula, OP_##op, 1, &x);                \
    }
#define BINARY(name, domain, formula, op)                                                                              \
    weft_value weft_##name(weft_builder *b, weft_value x, weft_value y) {                                              \
        return weft__operands_map(b, "apply " #name "() to", DOMAIN_##domain, formula, OP_##op, 2,                     \
                                  (weft_value[]){x, y});                                                               \
    }
#define TERNARY(name, domain, formula, op)                                                                             \
    weft_value weft_##name(weft_builder *b, weft_value x, weft_value y, weft_value z) {                                \
        return weft__operands_map(b, "apply " #name "() to", DOMAIN_##domain, formula, OP_##op, 3,                     \
                                  (weft_value[]){x, y, z});                                                            \
    }

// `x op number`
static weft__part with_number(weft_builder *b, weft__op op, weft_scalar scalar, weft__part x, double number) {
    return weft__part_binary(b, op, scalar, x, weft__part_number(b, scalar, number));
}

// ---- Common functions ----

static weft__part absolute(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__scalar_is_unsigned(scalar) ? x[0] : weft__formula_unary(b, op, scalar, x);
}

static weft__part sign(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    weft__part one = weft__part_number(b, scalar, 1);
    if (weft__scalar_is_unsigned(scalar)) return one;
    if (!weft__scalar_is_float(scalar))
        return weft__part_select(b, with_number(b, OP_LT, scalar, x[0], 0), weft__part_number(b, scalar, -1), one);
    // The sign bit of a NaN differs between devices.
    weft__part is_number = weft__part_op2(b, OP_EQ, x[0], x[0]);
    return weft__part_select(b, is_number, weft__part_op2(b, op, one, x[0]), one);
}

// Adding a whole 0.5 would carry the float just below 0.5 up to 1.
static weft__part round_away(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    weft__part below_half = weft__part_number(b, scalar, 0.5);
    below_half.bits--;
    return weft__part_op1(b, op, weft__part_op2(b, OP_ADD, x[0], weft__part_op2(b, OP_COPYSIGN, below_half, x[0])));
}

static weft__part fraction(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_binary(b, OP_SUB, scalar, x[0], weft__part_op1(b, op, x[0]));
}

static weft__part modulo(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    weft__part quotient = weft__part_op1(b, op, weft__part_op2(b, OP_DIV, x[0], x[1]));
    return weft__part_binary(b, OP_SUB, scalar, x[0], weft__part_op2(b, OP_MUL, x[1], quotient));
}

static weft__part clamp(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_binary(b, op, scalar, weft__part_binary(b, OP_MAX, scalar, x[0], x[1]), x[2]);
}

static weft__part saturate(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return with_number(b, op, scalar, with_number(b, OP_MAX, scalar, x[0], 0), 1);
}

static weft__part to_radians(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return with_number(b, op, scalar, x[0], 0.017453292519943295769);
}

static weft__part to_degrees(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return with_number(b, op, scalar, x[0], 57.295779513082320877);
}

static weft__part against_itself(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_binary(b, op, scalar, x[0], x[0]);
}

static weft__part against_infinity(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return with_number(b, op, scalar, weft__part_op1(b, OP_ABS, x[0]), INFINITY);
}

static weft__part step(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_select(b, weft__part_op2(b, op, x[1], x[0]), weft__part_number(b, scalar, 0),
                             weft__part_number(b, scalar, 1));
}

static weft__part interpolate(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_multiply_add(b, scalar, x[2], weft__part_op2(b, op, x[1], x[0]), x[0]);
}

static weft__part smoothstep(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    weft__part covered = weft__part_op2(b, OP_SUB, x[2], x[0]);
    weft__part t = weft__part_op2(b, OP_DIV, covered, weft__part_op2(b, OP_SUB, x[1], x[0]));
    t = saturate(b, OP_MIN, scalar, &t);
    weft__part ease = weft__part_op2(b, OP_SUB, weft__part_number(b, scalar, 3), with_number(b, OP_MUL, scalar, t, 2));
    return weft__part_op2(b, op, weft__part_op2(b, OP_MUL, t, t), ease);
}

UNARY(abs, NUMBERS, absolute, ABS)
UNARY(sign, NUMBERS, sign, COPYSIGN)
UNARY(floor, FLOATS, weft__formula_unary, FLOOR)
UNARY(ceil, FLOATS, weft__formula_unary, CEIL)
UNARY(round, FLOATS, round_away, TRUNC)
UNARY(rint, FLOATS, weft__formula_unary, RINT)
UNARY(trunc, FLOATS, weft__formula_unary, TRUNC)
UNARY(fract, FLOATS, fraction, FLOOR)
UNARY(saturate, FLOATS, saturate, MIN)
UNARY(radians, FLOATS, to_radians, MUL)
UNARY(degrees, FLOATS, to_degrees, MUL)
UNARY(isnan, FLOATS, against_itself, NE)
UNARY(isinf, FLOATS, against_infinity, EQ)
UNARY(isfinite, FLOATS, against_infinity, LT)
BINARY(min, NUMBERS, weft__formula_binary, MIN)
BINARY(max, NUMBERS, weft__formula_binary, MAX)
BINARY(fmod, FLOATS, weft__formula_binary, FMOD)
BINARY(mod, FLOATS, modulo, FLOOR)
BINARY(copysign, FLOATS, weft__formula_binary, COPYSIGN)
BINARY(step, FLOATS, step, LT)
TERNARY(clamp, NUMBERS, clamp, MIN)
TERNARY(lerp, FLOATS, interpolate, SUB)
TERNARY(smoothstep, FLOATS, smoothstep, MUL)

// A float holds the product of two halves exactly, and Knuth's two-sum finds what the addition loses.
static weft__part fma_for_half(weft_builder *b, weft__part x, weft__part y, weft__part addend) {
    weft__part product = weft__part_op2(b, OP_MUL, x, y), sum = weft__part_op2(b, OP_ADD, product, addend);
    weft__part of_addend = weft__part_op2(b, OP_SUB, sum, product);
    weft__part lost = weft__part_op2(b, OP_SUB, product, weft__part_op2(b, OP_SUB, sum, of_addend));
    lost = weft__part_op2(b, OP_ADD, lost, weft__part_op2(b, OP_SUB, addend, of_addend));
    weft__part zero = weft__part_constant(TYPE_F32, 0);
    weft__part is_inexact = weft__part_op2(b, OP_LT, zero, weft__part_op1(b, OP_ABS, lost));
    weft__part has_grown = weft__part_op2(b, OP_LT, weft__part_op2(b, OP_MUL, lost, sum), zero);
    return weft__part_round_to_odd(b, sum, is_inexact, has_grown);
}

weft_value weft_fma(weft_builder *b, weft_value x, weft_value y, weft_value addend) {
    weft__operands o;
    if (!weft__operands_gather(b, "apply fma() to", DOMAIN_FLOATS, 3, (weft_value[]){x, y, addend}, &o)) return 0;
    weft__part results[4];
    for (uint32_t k = 0; k < o.count; k++)
        results[k] = o.result == WEFT_SCALAR_HALF
                         ? fma_for_half(b, o.parts[0][k], o.parts[1][k], o.parts[2][k])
                         : weft__part_op3(b, OP_FMA, o.parts[0][k], o.parts[1][k], o.parts[2][k]);
    return weft__operands_result(b, weft_vector_type(o.result, o.count), results);
}

// ---- Roots and transcendental functions ----

UNARY(sqrt, FLOATS, weft__formula_unary, SQRT)
UNARY(rsqrt, FLOATS, weft__formula_unary, RSQRT)
UNARY(cbrt, FLOATS, weft__formula_unary, CBRT)
UNARY(exp, FLOATS, weft__formula_unary, EXP)
UNARY(exp2, FLOATS, weft__formula_unary, EXP2)
UNARY(exp10, FLOATS, weft__formula_unary, EXP10)
UNARY(expm1, FLOATS, weft__formula_unary, EXPM1)
UNARY(log, FLOATS, weft__formula_unary, LOG)
UNARY(log2, FLOATS, weft__formula_unary, LOG2)
UNARY(log10, FLOATS, weft__formula_unary, LOG10)
UNARY(log1p, FLOATS, weft__formula_unary, LOG1P)
UNARY(sin, FLOATS, weft__formula_unary, SIN)
UNARY(cos, FLOATS, weft__formula_unary, COS)
UNARY(tan, FLOATS, weft__formula_unary, TAN)
UNARY(asin, FLOATS, weft__formula_unary, ASIN)
UNARY(acos, FLOATS, weft__formula_unary, ACOS)
UNARY(atan, FLOATS, weft__formula_unary, ATAN)
UNARY(sinh, FLOATS, weft__formula_unary, SINH)
UNARY(cosh, FLOATS, weft__formula_unary, COSH)
UNARY(tanh, FLOATS, weft__formula_unary, TANH)
UNARY(asinh, FLOATS, weft__formula_unary, ASINH)
UNARY(acosh, FLOATS, weft__formula_unary, ACOSH)
UNARY(atanh, FLOATS, weft__formula_unary, ATANH)
UNARY(erf, FLOATS, weft__formula_unary, ERF)
BINARY(atan2, FLOATS, weft__formula_binary, ATAN2)
BINARY(pow, FLOATS, weft__formula_binary, POW)
BINARY(hypot, FLOATS, weft__formula_binary, HYPOT)

weft_value weft_sincos(weft_builder *b, weft_value x, weft_value sine, weft_value cosine) {
    const weft__value *angle = weft__value_use(b, x);
    if (!angle) return 0;
    if (!weft__type_is_componentwise(angle->type) || weft_type_kind(weft_value_type(b, sine)) != WEFT_KIND_POINTER ||
        weft_type_kind(weft_value_type(b, cosine)) != WEFT_KIND_POINTER)
        return weft__operands_refuse(b, "apply sincos(x, &sine, &cosine) to", 3, (weft_value[]){x, sine, cosine});
    weft_store(b, sine, 0, weft_sin(b, x));
    weft_store(b, cosine, 0, weft_cos(b, x));
    return 0;
}

// ---- Bits and random numbers ----

// A narrow integer counts and reverses within its own width.
static weft__part on_bits(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    if (!weft__scalar_is_narrow(scalar)) return weft__part_op1(b, op, x[0]);
    uint32_t width = 8 * weft__scalar_bytes(scalar), past = UINT32_C(1) << width;
    if (op == OP_REVERSE)
        return weft__part_with(b, weft__scalar_is_unsigned(scalar) ? OP_USHR : OP_SHR, weft__part_op1(b, op, x[0]),
                               32 - width);
    if (op == OP_CTZ) return weft__part_op1(b, op, weft__part_with(b, OP_OR, x[0], past));
    weft__part count = weft__part_op1(b, op, weft__part_with(b, OP_AND, x[0], past - 1));
    return op == OP_CLZ ? weft__part_with(b, OP_SUB, count, 32 - width) : count;
}

UNARY(clz, INTEGERS, on_bits, CLZ)
UNARY(ctz, INTEGERS, on_bits, CTZ)
UNARY(popcount, INTEGERS, on_bits, POPCOUNT)
UNARY(reverse, INTEGERS, on_bits, REVERSE)
BINARY(mulhi, INTEGERS, weft__formula_binary, MULHI)

static weft_value random_numbers(weft_builder *b, const char *action, weft_scalar scalar, const weft_value *values) {
    weft__operands o;
    if (!weft__operands_gather(b, action, DOMAIN_INTEGERS, 3, values, &o)) return 0;
    weft__part results[4];
    for (uint32_t k = 0; k < o.count; k++) {
        weft__part words[3];
        for (uint32_t i = 0; i < 3; i++) words[i] = weft__part_convert(b, WEFT_SCALAR_UINT, o.working, o.parts[i][k]);
        results[k] = weft__part_op3(b, OP_RANDOM, words[0], words[1], words[2]);
        if (scalar == WEFT_SCALAR_UINT) continue;
        weft__part top = weft__part_change(b, OP_ITOF, TYPE_F32, weft__part_with(b, OP_USHR, results[k], 8));
        results[k] = with_number(b, OP_MUL, scalar, top, 0x1p-24);
    }
    return weft__value_copy(b, weft_vector_type(scalar, o.count), results);
}

weft_value weft_random_uint(weft_builder *b, weft_value seed, weft_value stream, weft_value counter) {
    return random_numbers(b, "apply random_uint() to", WEFT_SCALAR_UINT, (weft_value[]){seed, stream, counter});
}

weft_value weft_random_float(weft_builder *b, weft_value seed, weft_value stream, weft_value counter) {
    return random_numbers(b, "apply random_float() to", WEFT_SCALAR_FLOAT, (weft_value[]){seed, stream, counter});
}
