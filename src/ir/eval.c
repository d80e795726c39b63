#include "ir/eval.h"

#include "base/number.h"

#include <math.h>

// One lane of one instruction. `from` is the type of the args, and is a constant wherever an evaluator is inlined.
typedef struct lane {
    weft__type type, from;
    uint64_t x, y, z;
} lane;

#define EVALUATOR(name) static inline __attribute__((always_inline)) uint64_t evaluate_##name(lane v)

static inline float f32(uint64_t bits) { return weft__bits_float((uint32_t)bits); }
static inline double f64(uint64_t bits) { return weft__bits_double(bits); }
static inline double real(lane v, uint64_t bits) { return v.from == TYPE_F32 ? f32(bits) : f64(bits); }
static inline int64_t whole(lane v, uint64_t bits) { return weft__signed(v.from, bits); }
static inline unsigned width(lane v) { return v.from == TYPE_I64 || v.from == TYPE_F64 ? 64 : 32; }
static inline uint64_t sign_bit(lane v) { return (uint64_t)1 << (width(v) - 1); }
static inline uint64_t wrap(lane v, uint64_t bits) { return bits & weft__type_mask(v.from); }

// Rounds once to `type`. A double holds any float, and has enough digits that a float's + - * / and sqrt are still
// correctly rounded by way of it.
static inline uint64_t rounded(weft__type type, double x) {
    return type == TYPE_F32 ? weft__float_bits((float)x) : weft__double_bits(x);
}

#define ARITHMETIC(name, operator)                                                                                     \
    EVALUATOR(name) {                                                                                                  \
        return weft__is_float(v.from) ? rounded(v.from, real(v, v.x) operator real(v, v.y))                            \
                                      : wrap(v, v.x operator v.y);                                                     \
    }
ARITHMETIC(add, +)
ARITHMETIC(sub, -)
ARITHMETIC(mul, *)

EVALUATOR(neg) { return weft__is_float(v.from) ? v.x ^ sign_bit(v) : wrap(v, 0 - v.x); }

EVALUATOR(div) {
    if (weft__is_float(v.from)) return rounded(v.from, real(v, v.x) / real(v, v.y));
    if (whole(v, v.y) == -1) return evaluate_neg(v);
    return v.y ? wrap(v, (uint64_t)(whole(v, v.x) / whole(v, v.y))) : v.x;
}

EVALUATOR(rem) { return v.y && whole(v, v.y) != -1 ? wrap(v, (uint64_t)(whole(v, v.x) % whole(v, v.y))) : 0; }
EVALUATOR(udiv) { return v.y ? v.x / v.y : v.x; }
EVALUATOR(urem) { return v.y ? v.x % v.y : 0; }

EVALUATOR(umulhi) {
    if (v.from == TYPE_I32) return v.x * v.y >> 32;
    uint64_t x_low = (uint32_t)v.x, x_high = v.x >> 32, y_low = (uint32_t)v.y, y_high = v.y >> 32;
    uint64_t middle = x_high * y_low + (x_low * y_low >> 32);
    return x_high * y_high + (middle >> 32) + (((uint32_t)middle + x_low * y_high) >> 32);
}

EVALUATOR(mulhi) { return wrap(v, evaluate_umulhi(v) - (whole(v, v.x) < 0 ? v.y : 0) - (whole(v, v.y) < 0 ? v.x : 0)); }

EVALUATOR(abs) {
    if (weft__is_float(v.from)) return v.x & ~sign_bit(v);
    return whole(v, v.x) < 0 ? evaluate_neg(v) : v.x;
}

EVALUATOR(eq) { return weft__is_float(v.from) ? real(v, v.x) == real(v, v.y) : v.x == v.y; }
EVALUATOR(ne) { return !evaluate_eq(v); }
EVALUATOR(lt) { return weft__is_float(v.from) ? real(v, v.x) < real(v, v.y) : whole(v, v.x) < whole(v, v.y); }
EVALUATOR(le) { return weft__is_float(v.from) ? real(v, v.x) <= real(v, v.y) : whole(v, v.x) <= whole(v, v.y); }
EVALUATOR(ult) { return v.x < v.y; }
EVALUATOR(ule) { return v.x <= v.y; }
EVALUATOR(select) { return v.x ? v.y : v.z; }

static inline bool is_nan(lane v, uint64_t bits) { return weft__is_float(v.from) && isnan(real(v, bits)); }

// Equal values differ at most in the sign of a zero.
EVALUATOR(min) { return evaluate_eq(v) ? v.x | v.y : evaluate_lt(v) || is_nan(v, v.y) ? v.x : v.y; }
EVALUATOR(max) { return evaluate_eq(v) ? v.x & v.y : evaluate_lt(v) || is_nan(v, v.x) ? v.y : v.x; }
EVALUATOR(umin) { return v.x < v.y ? v.x : v.y; }
EVALUATOR(umax) { return v.x < v.y ? v.y : v.x; }

EVALUATOR(and) { return v.x & v.y; }
EVALUATOR(or) { return v.x | v.y; }
EVALUATOR(xor) { return v.x ^ v.y; }
EVALUATOR(not ) { return wrap(v, ~v.x); }
EVALUATOR(shl) { return wrap(v, v.x << v.y % width(v)); }
EVALUATOR(shr) { return wrap(v, (uint64_t)(whole(v, v.x) >> v.y % width(v))); }
EVALUATOR(ushr) { return v.x >> v.y % width(v); }
EVALUATOR(clz) { return v.x ? (unsigned)__builtin_clzll(v.x) - (64 - width(v)) : width(v); }
EVALUATOR(ctz) { return v.x ? (unsigned)__builtin_ctzll(v.x) : width(v); }
EVALUATOR(popcount) { return (unsigned)__builtin_popcountll(v.x); }

EVALUATOR(reverse) {
    uint64_t x = __builtin_bswap64(v.x);
    x = (x >> 4 & 0x0F0F0F0F0F0F0F0F) | (x & 0x0F0F0F0F0F0F0F0F) << 4;
    x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
    x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
    return x >> (64 - width(v));
}

EVALUATOR(fma) {
    if (v.from == TYPE_F32) return weft__float_bits(fmaf(f32(v.x), f32(v.y), f32(v.z)));
    return weft__double_bits(fma(f64(v.x), f64(v.y), f64(v.z)));
}

EVALUATOR(sqrt) { return rounded(v.from, sqrt(real(v, v.x))); }
EVALUATOR(floor) { return rounded(v.from, floor(real(v, v.x))); }
EVALUATOR(ceil) { return rounded(v.from, ceil(real(v, v.x))); }
EVALUATOR(trunc) { return rounded(v.from, trunc(real(v, v.x))); }
EVALUATOR(rint) { return rounded(v.from, rint(real(v, v.x))); }
EVALUATOR(copysign) { return (v.x & ~sign_bit(v)) | (v.y & sign_bit(v)); }

EVALUATOR(copy) { return v.x; }
EVALUATOR(sext) { return (uint64_t)whole(v, v.x); }
EVALUATOR(narrow) { return (uint32_t)v.x; }
EVALUATOR(ftof) { return rounded(v.type, real(v, v.x)); }
EVALUATOR(to_half) { return weft__double_to_half(f32(v.x)); }
EVALUATOR(from_half) { return weft__float_bits(weft__half_to_float((uint16_t)v.x)); }

// Not by way of a double, which would round a 64-bit integer twice.
EVALUATOR(itof) {
    return v.type == TYPE_F32 ? weft__float_bits((float)whole(v, v.x)) : weft__double_bits((double)whole(v, v.x));
}
EVALUATOR(utof) { return v.type == TYPE_F32 ? weft__float_bits((float)v.x) : weft__double_bits((double)v.x); }

EVALUATOR(ftoi) {
    double x = real(v, v.x), limit = v.type == TYPE_I32 ? 0x1p31 : 0x1p63;
    uint64_t mask = weft__type_mask(v.type);
    if (isnan(x)) return 0;
    return x >= limit ? mask >> 1 : x <= -limit ? (mask >> 1) + 1 : (uint64_t)(int64_t)x & mask;
}

EVALUATOR(ftou) {
    double x = real(v, v.x), limit = v.type == TYPE_I32 ? 0x1p32 : 0x1p64;
    return x >= limit ? weft__type_mask(v.type) : x > 0 ? (uint64_t)x : 0;
}

EVALUATOR(none) {
    (void)v;
    return 0;
}

typedef struct batch {
    weft__type type, from;
    const uint64_t *x, *y, *z;
    uint64_t *results;
    size_t count;
} batch;

#define LANES(evaluator, from)                                                                                         \
    case from:                                                                                                         \
        for (size_t i = 0; i < b.count; i++)                                                                           \
            b.results[i] = evaluate_##evaluator((lane){b.type, from, b.x[i], b.y[i], b.z[i]});                         \
        break;

#define OP(id, text, arity, rule, traits, evaluator)                                                                   \
    static void run_##id(batch b) {                                                                                    \
        switch (b.from) {                                                                                              \
            LANES(evaluator, TYPE_BOOL)                                                                                \
            LANES(evaluator, TYPE_I32)                                                                                 \
            LANES(evaluator, TYPE_I64)                                                                                 \
            LANES(evaluator, TYPE_F32)                                                                                 \
            LANES(evaluator, TYPE_F64)                                                                                 \
        default: break;                                                                                                \
        }                                                                                                              \
    }
#include "ir/ops.def"
#undef OP

static const struct {
    void (*run)(batch);
    uint64_t (*evaluator)(lane);
} table[OP_COUNT] = {
#define OP(id, text, arity, rule, traits, evaluator) {run_##id, evaluate_##evaluator},
#include "ir/ops.def"
#undef OP
};

bool weft__op_has_evaluator(weft__op op) { return table[op].evaluator != evaluate_none; }

void weft__evaluate(weft__op op, weft__type type, weft__type arg_type, const uint64_t *const args[3], uint64_t *results,
                    size_t count) {
    int arity = weft__op_info_of(op)->arity;
    table[op].run((batch){type, arg_type, args[0], args[arity > 1], args[arity > 2 ? 2 : 0], results, count});
}
