// Most halves that the pipeline makes are constants, and the writer folds what depends on those.
#include "passes/pairs.h"

#include "base/number.h"

typedef weft__pair pair;

static weft__ref word(weft__writer *w, uint32_t bits) { return weft__write_const(w, TYPE_I32, bits); }
static pair widened(weft__writer *w, weft__ref x) { return (pair){x, word(w, 0)}; }
static pair alone(weft__ref x) { return (pair){x, 0}; }
static weft__ref is_zero(weft__writer *w, weft__ref x) { return weft__write_with(w, OP_EQ, x, 0); }
static weft__ref sign_of(weft__writer *w, weft__ref x) { return weft__write_with(w, OP_SHR, x, 31); }
static weft__ref is_negative(weft__writer *w, pair x) { return weft__write_with(w, OP_LT, x.high, 0); }

static weft__ref count_of(weft__writer *w, weft__ref condition) {
    weft__ref one = word(w, 1);
    return weft__write3(w, OP_SELECT, condition, one, word(w, 0));
}

static pair choose(weft__writer *w, weft__ref condition, pair x, pair y) {
    weft__ref low = weft__write3(w, OP_SELECT, condition, x.low, y.low);
    return (pair){low, weft__write3(w, OP_SELECT, condition, x.high, y.high)};
}

static pair each(weft__writer *w, weft__op op, pair x, pair y) {
    weft__ref low = weft__write2(w, op, x.low, y.low);
    return (pair){low, weft__write2(w, op, x.high, y.high)};
}

static pair add(weft__writer *w, pair x, pair y) {
    pair sum = each(w, OP_ADD, x, y);
    return (pair){sum.low, weft__write2(w, OP_ADD, sum.high, count_of(w, weft__write2(w, OP_ULT, sum.low, y.low)))};
}

static pair subtract(weft__writer *w, pair x, pair y) {
    pair rest = each(w, OP_SUB, x, y);
    return (pair){rest.low, weft__write2(w, OP_SUB, rest.high, count_of(w, weft__write2(w, OP_ULT, x.low, y.low)))};
}

static pair negate(weft__writer *w, pair x) { return subtract(w, widened(w, word(w, 0)), x); }
static pair negate_if(weft__writer *w, weft__ref condition, pair x) { return choose(w, condition, negate(w, x), x); }
static pair magnitude(weft__writer *w, pair x) { return negate_if(w, is_negative(w, x), x); }

// `op` is LT, LE, ULT or ULE.
static weft__ref compare(weft__writer *w, weft__op op, pair x, pair y) {
    weft__ref low = weft__write2(w, op == OP_LT || op == OP_ULT ? OP_ULT : OP_ULE, x.low, y.low);
    weft__ref high = weft__write2(w, op == OP_LT || op == OP_LE ? OP_LT : OP_ULT, x.high, y.high);
    return weft__write3(w, OP_SELECT, weft__write2(w, OP_EQ, x.high, y.high), low, high);
}

// ---- Products and quotients ----

static pair whole_product(weft__writer *w, weft__ref x, weft__ref y) {
    weft__ref low = weft__write2(w, OP_MUL, x, y);
    return (pair){low, weft__write2(w, OP_UMULHI, x, y)};
}

static pair multiply(weft__writer *w, pair x, pair y) {
    pair product = whole_product(w, x.low, y.low);
    pair crossed = each(w, OP_MUL, x, (pair){y.high, y.low});
    return (pair){product.low,
                  weft__write2(w, OP_ADD, product.high, weft__write2(w, OP_ADD, crossed.low, crossed.high))};
}

static pair multiply_high(weft__writer *w, bool is_signed, pair x, pair y) {
    pair carried = widened(w, weft__write2(w, OP_UMULHI, x.low, y.low));
    pair first = add(w, whole_product(w, x.high, y.low), carried);
    pair second = add(w, whole_product(w, x.low, y.high), (pair){first.low, carried.high});
    pair high = add(w, whole_product(w, x.high, y.high), (pair){first.high, carried.high});
    high = add(w, high, widened(w, second.high));
    if (!is_signed) return high;
    weft__ref x_sign = sign_of(w, x.high), y_sign = sign_of(w, y.high);
    high = subtract(w, high, each(w, OP_AND, y, (pair){x_sign, x_sign}));
    return subtract(w, high, each(w, OP_AND, x, (pair){y_sign, y_sign}));
}

// Twice `x`, plus the top bit of `from`.
static pair shift_in(weft__writer *w, pair x, weft__ref from) {
    pair doubled = each(w, OP_ADD, x, x);
    weft__ref low = weft__write2(w, OP_OR, doubled.low, weft__write_with(w, OP_USHR, from, 31));
    return (pair){low, weft__write2(w, OP_OR, doubled.high, weft__write_with(w, OP_USHR, x.low, 31))};
}

// Long division, a bit a turn. It leaves `done` with the quotient or the remainder. `y` is not 0.
static void divide_slowly(weft__writer *w, bool remainder, pair x, pair y, weft__label done) {
    weft__ref zero = word(w, 0), state[] = {x.low, x.high, zero, zero, zero};
    weft__open_loop(w, state, 5, state);
    pair bits = {state[0], state[1]}, rest = shift_in(w, (pair){state[2], state[3]}, bits.high);
    weft__ref overflowed = weft__write_with(w, OP_LT, state[3], 0);
    weft__ref fits = weft__write2(w, OP_OR, overflowed, compare(w, OP_ULE, y, rest));
    rest = choose(w, fits, subtract(w, rest, y), rest);
    bits = shift_in(w, bits, zero);
    bits.low = weft__write2(w, OP_OR, bits.low, count_of(w, fits));
    weft__ref next[] = {bits.low, bits.high, rest.low, rest.high, weft__write_with(w, OP_ADD, state[4], 1)};
    weft__open_if(w, weft__write_with(w, OP_EQ, next[4], 64), 0);
    weft__write_exit(w, done, remainder ? next + 2 : next, 2);
    weft__close(w, NULL, 0, NULL);
    weft__write_repeat(w, next, 5);
    weft__close(w, NULL, 0, NULL);
}

// Dividing by 1 gives what the IR defines for a zero divisor.
static pair divide(weft__writer *w, bool remainder, pair x, pair y) {
    y.low = weft__write2(w, OP_OR, y.low, count_of(w, is_zero(w, weft__write2(w, OP_OR, y.low, y.high))));
    weft__label done = weft__open_if(w, is_zero(w, weft__write2(w, OP_OR, x.high, y.high)), 0);
    weft__ref halves[2] = {weft__write2(w, remainder ? OP_UREM : OP_UDIV, x.low, y.low)};
    halves[1] = word(w, 0);
    weft__write_exit(w, done, halves, 2);
    weft__open_else(w);
    divide_slowly(w, remainder, x, y, done);
    weft__close(w, (const uint8_t[]){TYPE_I32, TYPE_I32}, 2, halves);
    return (pair){halves[0], halves[1]};
}

static pair divide_signed(weft__writer *w, bool remainder, pair x, pair y) {
    pair dividend = magnitude(w, x), result = divide(w, remainder, dividend, magnitude(w, y));
    return negate_if(w, is_negative(w, remainder ? x : each(w, OP_XOR, x, y)), result);
}

// ---- Bits ----

// Shifts of 32 bits take their counts modulo 32, so `near` is right for either half of the range.
static pair shift(weft__writer *w, weft__op op, pair x, weft__ref count) {
    bool left = op == OP_SHL;
    weft__ref from = left ? x.low : x.high, into = left ? x.high : x.low;
    weft__op back = left ? OP_USHR : OP_SHL;
    weft__ref near = weft__write2(w, op, from, count), by_one = weft__write_with(w, back, from, 1);
    weft__ref crossing = weft__write2(w, back, by_one, weft__write1(w, OP_NOT, count));
    weft__ref joined = weft__write2(w, OP_OR, weft__write2(w, left ? OP_SHL : OP_USHR, into, count), crossing);
    weft__ref fill = op == OP_SHR ? sign_of(w, from) : word(w, 0);
    pair shifted =
        choose(w, is_zero(w, weft__write_with(w, OP_AND, count, 32)), (pair){near, joined}, (pair){fill, near});
    return left ? shifted : (pair){shifted.high, shifted.low};
}

// CLZ or CTZ, which meets `first` before `second`.
static weft__ref count_zeros(weft__writer *w, weft__op op, weft__ref first, weft__ref second) {
    weft__ref early = weft__write1(w, op, first), late = weft__write_with(w, OP_ADD, weft__write1(w, op, second), 32);
    return weft__write3(w, OP_SELECT, is_zero(w, first), late, early);
}

static pair each_of_one(weft__writer *w, weft__op op, pair x) {
    weft__ref low = weft__write1(w, op, x.low);
    return (pair){low, weft__write1(w, op, x.high)};
}

// ---- Floats ----

// The top 32 bits, with the lowest set if any below it is, round as the whole does.
static weft__ref to_float(weft__writer *w, pair x) {
    weft__ref zeros = weft__write1(w, OP_CLZ, x.high);
    pair top = shift(w, OP_SHL, x, zeros);
    weft__ref bits = weft__write2(w, OP_OR, top.high, weft__write_with(w, OP_UMIN, top.low, 1));
    weft__ref exponent = weft__write_with(w, OP_SHL, weft__write2(w, OP_SUB, word(w, 127 + 32), zeros), 23);
    weft__ref scale = weft__write_conversion(w, OP_BITCAST, TYPE_F32, exponent);
    return weft__write2(w, OP_MUL, weft__write_conversion(w, OP_UTOF, TYPE_F32, bits), scale);
}

// The whole part of the magnitude of a float below 2^64.
static pair whole_part(weft__writer *w, weft__ref x) {
    weft__ref bits = weft__write_conversion(w, OP_BITCAST, TYPE_I32, x);
    weft__ref exponent = weft__write_with(w, OP_AND, weft__write_with(w, OP_USHR, bits, 23), 0xFF), zero = word(w, 0);
    pair top = {zero, weft__write_with(w, OP_OR, weft__write_with(w, OP_SHL, bits, 8), 0x80000000)};
    pair whole = shift(w, OP_USHR, top, weft__write2(w, OP_SUB, word(w, 127 + 63), exponent));
    return choose(w, weft__write_with(w, OP_ULT, exponent, 127), (pair){zero, zero}, whole);
}

// By its bits, since a shader's compiler may take it that there are no NaNs.
static pair from_float(weft__writer *w, bool is_signed, weft__ref x) {
    weft__ref bits = weft__write_conversion(w, OP_BITCAST, TYPE_I32, x), sign = sign_of(w, bits);
    weft__ref size = weft__write_with(w, OP_AND, bits, INT32_MAX), negative = weft__write_with(w, OP_LT, bits, 0);
    weft__ref ones = weft__write1(w, OP_NOT, sign), zero = word(w, 0);
    pair most = {ones, is_signed ? weft__write_with(w, OP_XOR, sign, INT32_MAX) : ones}, whole = whole_part(w, x);
    whole = is_signed ? negate_if(w, negative, whole) : choose(w, negative, (pair){zero, zero}, whole);
    whole = choose(w, weft__write_with(w, OP_ULT, size, weft__float_bits(is_signed ? 0x1p63F : 0x1p64F)), whole, most);
    return choose(w, weft__write_with(w, OP_ULE, size, 0x7F800000), whole, (pair){zero, zero});
}

weft__pair weft__write_on_pairs(weft__writer *w, weft__op op, const weft__pair args[3]) {
    pair x = args[0], y = args[1];
    switch (op) {
    case OP_ADD: return add(w, x, y);
    case OP_SUB: return subtract(w, x, y);
    case OP_MUL: return multiply(w, x, y);
    case OP_DIV:
    case OP_REM: return divide_signed(w, op == OP_REM, x, y);
    case OP_UDIV:
    case OP_UREM: return divide(w, op == OP_UREM, x, y);
    case OP_MULHI:
    case OP_UMULHI: return multiply_high(w, op == OP_MULHI, x, y);
    case OP_NEG: return negate(w, x);
    case OP_ABS: return magnitude(w, x);
    case OP_MIN:
    case OP_UMIN: return choose(w, compare(w, op == OP_MIN ? OP_LT : OP_ULT, x, y), x, y);
    case OP_MAX:
    case OP_UMAX: return choose(w, compare(w, op == OP_MAX ? OP_LT : OP_ULT, x, y), y, x);
    case OP_NOT: return each_of_one(w, op, x);
    case OP_SHL:
    case OP_SHR:
    case OP_USHR: return shift(w, op, x, y.low);
    case OP_CLZ: return widened(w, count_zeros(w, op, x.high, x.low));
    case OP_CTZ: return widened(w, count_zeros(w, op, x.low, x.high));
    case OP_POPCOUNT: x = each_of_one(w, op, x); return widened(w, weft__write2(w, OP_ADD, x.low, x.high));
    case OP_REVERSE: return each_of_one(w, op, (pair){x.high, x.low});
    case OP_EQ:
    case OP_NE: x = each(w, op, x, y); return alone(weft__write2(w, op == OP_EQ ? OP_AND : OP_OR, x.low, x.high));
    case OP_LT:
    case OP_LE:
    case OP_ULT:
    case OP_ULE: return alone(compare(w, op, x, y));
    case OP_SELECT: return choose(w, x.low, y, args[2]);
    case OP_SEXT: return (pair){x.low, sign_of(w, x.low)};
    case OP_ZEXT: return widened(w, x.low);
    case OP_NARROW: return alone(x.low);
    case OP_UTOF: return alone(to_float(w, x));
    case OP_ITOF: {
        weft__ref size = to_float(w, magnitude(w, x)), negated = weft__write1(w, OP_NEG, size);
        return alone(weft__write3(w, OP_SELECT, is_negative(w, x), negated, size));
    }
    case OP_FTOI:
    case OP_FTOU: return from_float(w, op == OP_FTOI, x.low);
    default: return each(w, op, x, y);
    }
}
