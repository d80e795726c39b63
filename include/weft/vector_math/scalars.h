// Part of vector_math.h: the functions of each scalar, by the formulas of docs/builtins.md.
// clang-format off

// Any scalar, exactly. Conversions pass through it, so that each type needs one function in and one out.
typedef struct weft__any {
    bool is_real, is_signed;
    uint64_t integer;
    double real;
} weft__any;

// ---- What several kinds share ----

#define WEFT__ORDERED(T, C)                                                                                            \
    WEFT__BINARY(bool, T, eq, C) { return a == b; }                                                                    \
    WEFT__BINARY(bool, T, ne, C) { return a != b; }                                                                    \
    WEFT__BINARY(bool, T, lt, C) { return a < b; }                                                                     \
    WEFT__BINARY(bool, T, le, C) { return a <= b; }                                                                    \
    WEFT__BINARY(bool, T, gt, C) { return a > b; }                                                                     \
    WEFT__BINARY(bool, T, ge, C) { return a >= b; }

#define WEFT__CHOICES(T, C)                                                                                            \
    WEFT__DEFINE(C, T##_select, select, (C a, C b, bool c), (a, b, c)) { return c ? b : a; }                           \
    WEFT__DEFINE(C, T##_ite, ite, (bool a, C b, C c), (a, b, c)) { return a ? b : c; }

// ---- Bools ----

static inline weft__any weft_bool__widen(bool a) WEFT__YIELD(weft__any, false, false, a, 0)
static inline bool weft_bool__narrow(weft__any a) { return a.is_real ? a.real != 0 : a.integer != 0; }
WEFT__ORDERED(weft_bool, bool)
WEFT__CHOICES(weft_bool, bool)
WEFT__UNARY(bool, weft_bool, bit_not, bool) { return !a; }
WEFT__BINARY(bool, weft_bool, bit_and, bool) { return a && b; }
WEFT__BINARY(bool, weft_bool, bit_or, bool) { return a || b; }
WEFT__BINARY(bool, weft_bool, bit_xor, bool) { return a != b; }

// ---- Integers, which compute in uint64_t so as to wrap ----

static inline unsigned weft__count_bits(uint64_t a) {
    a -= a >> 1 & 0x5555555555555555;
    a = (a & 0x3333333333333333) + (a >> 2 & 0x3333333333333333);
    return (unsigned)(((a + (a >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

static inline unsigned weft__bit_length(uint64_t a) {
    for (unsigned span = 1; span < 64; span *= 2) a |= a >> span;
    return weft__count_bits(a);
}

static inline uint64_t weft__reverse_bits(uint64_t a) {
    uint64_t low = UINT32_MAX;
    for (unsigned span = 32; span; span /= 2, low ^= low << span) a = (a >> span & low) | (a & low) << span;
    return a;
}

static inline uint64_t weft__upper_product(uint64_t a, uint64_t b, bool is_signed) {
    uint64_t first = (a >> 32) * (b & UINT32_MAX) + ((a & UINT32_MAX) * (b & UINT32_MAX) >> 32);
    uint64_t second = (a & UINT32_MAX) * (b >> 32) + (first & UINT32_MAX);
    uint64_t upper = (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
    return is_signed ? upper - (a >> 63) * b - (b >> 63) * a : upper;
}

#define WEFT__INTEGER(T, C, BITS, SIGNED, LEAST, MOST)                                                                 \
    static inline weft__any T##__widen(C a) WEFT__YIELD(weft__any, false, SIGNED, (uint64_t)a, 0)                      \
    static inline C T##__narrow(weft__any a) {                                                                         \
        if (!a.is_real) return (C)a.integer;                                                                           \
        if (a.real != a.real) return 0;                                                                                \
        return (C)(a.real <= (double)LEAST ? (C)LEAST : a.real >= (double)MOST ? (C)MOST : (C)a.real);                 \
    }                                                                                                                  \
    static inline bool T##__is_negative(C a) { return SIGNED && (uint64_t)a >> 63; }                                   \
    WEFT__ORDERED(T, C)                                                                                                \
    WEFT__CHOICES(T, C)                                                                                                \
    WEFT__UNARY(C, T, neg, C) { return (C)(0 - (uint64_t)a); }                                                         \
    WEFT__UNARY(C, T, abs, C) { return T##__is_negative(a) ? T##_neg(a) : a; }                                         \
    WEFT__UNARY(C, T, sign, C) { return (C)(T##__is_negative(a) ? -1 : 1); }                                           \
    WEFT__BINARY(C, T, add, C) { return (C)((uint64_t)a + (uint64_t)b); }                                              \
    WEFT__BINARY(C, T, sub, C) { return (C)((uint64_t)a - (uint64_t)b); }                                              \
    WEFT__BINARY(C, T, mul, C) { return (C)((uint64_t)a * (uint64_t)b); }                                              \
    WEFT__BINARY(C, T, div, C) { return (C)(!b ? a : SIGNED && b == (C)-1 ? T##_neg(a) : a / b); }                     \
    WEFT__BINARY(C, T, rem, C) { return (C)(!b || (SIGNED && b == (C)-1) ? 0 : a % b); }                               \
    WEFT__BINARY(C, T, min, C) { return a < b ? a : b; }                                                               \
    WEFT__BINARY(C, T, max, C) { return a < b ? b : a; }                                                               \
    WEFT__TERNARY(C, T, clamp, C) { return T##_min(T##_max(a, b), c); }                                                \
    WEFT__UNARY(C, T, bit_not, C) { return (C)~a; }                                                                    \
    WEFT__BINARY(C, T, bit_and, C) { return (C)(a & b); }                                                              \
    WEFT__BINARY(C, T, bit_or, C) { return (C)(a | b); }                                                               \
    WEFT__BINARY(C, T, bit_xor, C) { return (C)(a ^ b); }                                                              \
    WEFT__BINARY(C, T, shift_left, C) { return (C)((uint64_t)a << (b & (BITS - 1))); }                                 \
    WEFT__BINARY(C, T, shift_right, C) { return (C)(a >> (b & (BITS - 1))); }                                          \
    WEFT__UNARY(C, T, popcount, C) { return (C)weft__count_bits((uint##BITS##_t)a); }                                  \
    WEFT__UNARY(C, T, clz, C) { return (C)(BITS - weft__bit_length((uint##BITS##_t)a)); }                              \
    WEFT__UNARY(C, T, ctz, C) { return T##_popcount((C)(~(uint64_t)a & ((uint64_t)a - 1))); }                          \
    WEFT__UNARY(C, T, reverse, C) { return (C)(weft__reverse_bits((uint64_t)a) >> (64 - BITS)); }                      \
    WEFT__BINARY(C, T, mulhi, C) { return (C)weft__upper_product((uint64_t)a << (64 - BITS), (uint64_t)b, SIGNED); }   \
    static inline C T##__product(C a, C b) { return T##_mul(a, b); }                                                   \
    static inline C T##__mad(C a, C b, C c) { return T##_add(T##_mul(a, b), c); }

WEFT__INTEGER(weft_byte, int8_t, 8, true, INT8_MIN, INT8_MAX)
WEFT__INTEGER(weft_ubyte, uint8_t, 8, false, 0, UINT8_MAX)
WEFT__INTEGER(weft_short, int16_t, 16, true, INT16_MIN, INT16_MAX)
WEFT__INTEGER(weft_ushort, uint16_t, 16, false, 0, UINT16_MAX)
WEFT__INTEGER(weft_int, int32_t, 32, true, INT32_MIN, INT32_MAX)
WEFT__INTEGER(weft_uint, uint32_t, 32, false, 0, UINT32_MAX)
WEFT__INTEGER(weft_long, int64_t, 64, true, INT64_MIN, INT64_MAX)
WEFT__INTEGER(weft_ulong, uint64_t, 64, false, 0, UINT64_MAX)

// ---- Floats and doubles ----

// Hides where a value came from, so that the compiler cannot undo its rounding.
#if defined(__GNUC__) && defined(__x86_64__)
#define WEFT__KEEP_ROUNDED(value) __asm__("" : "+x"(value))
#elif defined(__GNUC__) && defined(__aarch64__)
#define WEFT__KEEP_ROUNDED(value) __asm__("" : "+w"(value))
#else
#define WEFT__KEEP_ROUNDED(value) (void)0
#endif

// GCC fuses a product with the sum that follows by default, where the processor can.
#if defined(__FMA__) || defined(__aarch64__)
#define WEFT__KEEP_UNFUSED(value) WEFT__KEEP_ROUNDED(value)
#else
#define WEFT__KEEP_UNFUSED(value) (void)0
#endif

#ifdef WEFT_HOST_PRECISE
#define WEFT__MAD(T, a, b, c) (T##__product(a, b) + c)
#else
#define WEFT__MAD(T, a, b, c) T##_fma(a, b, c)
#endif

#define WEFT__LIBM1(name, T, C, suffix) WEFT__UNARY(C, T, name, C) { return name##suffix(a); }
#define WEFT__LIBM2(name, T, C, suffix) WEFT__BINARY(C, T, name, C) { return name##suffix(a, b); }

#define WEFT__REAL(T, C, suffix)                                                                                       \
    static inline weft__any T##__widen(C a) WEFT__YIELD(weft__any, true, true, 0, (double)a)                           \
    static inline C T##__narrow(weft__any a) {                                                                         \
        C result = a.is_real ? (C)a.real : a.is_signed ? (C)(int64_t)a.integer : (C)a.integer;                         \
        WEFT__KEEP_ROUNDED(result); /* GCC 12 drops a trip from double to float and back when it vectorises */         \
        return result;                                                                                                 \
    }                                                                                                                  \
    WEFT__ORDERED(T, C)                                                                                                \
    WEFT__CHOICES(T, C)                                                                                                \
    WEFT__FROM_LIBM(WEFT__LIBM1, WEFT__LIBM2, T, C, suffix)                                                            \
    WEFT__TERNARY(C, T, fma, C) { return fma##suffix(a, b, c); }                                                       \
    static inline C T##__product(C a, C b) { C result = a * b; WEFT__KEEP_UNFUSED(result); return result; }            \
    static inline C T##__mad(C a, C b, C c) { return WEFT__MAD(T, a, b, c); }                                          \
    WEFT__UNARY(C, T, neg, C) { return -a; }                                                                           \
    WEFT__UNARY(C, T, abs, C) { return fabs##suffix(a); }                                                              \
    WEFT__UNARY(bool, T, isnan, C) { return a != a; }                                                                  \
    WEFT__UNARY(bool, T, isinf, C) { return T##_abs(a) == (C)INFINITY; }                                               \
    WEFT__UNARY(bool, T, isfinite, C) { return T##_abs(a) < (C)INFINITY; }                                             \
    WEFT__UNARY(C, T, sign, C) { return a == a ? T##_copysign(1, a) : 1; }                                             \
    WEFT__BINARY(C, T, add, C) { return a + b; }                                                                       \
    WEFT__BINARY(C, T, sub, C) { return a - b; }                                                                       \
    WEFT__BINARY(C, T, mul, C) { return a * b; }                                                                       \
    WEFT__BINARY(C, T, div, C) { return a / b; }                                                                       \
    WEFT__BINARY(C, T, min, C) { return a < b || b != b || (a == b && T##_sign(a) < 0) ? a : b; }                      \
    WEFT__BINARY(C, T, max, C) { return a > b || b != b || (a == b && T##_sign(a) > 0) ? a : b; }                      \
    WEFT__TERNARY(C, T, clamp, C) { return T##_min(T##_max(a, b), c); }                                                \
    WEFT__UNARY(C, T, saturate, C) { return T##_clamp(a, 0, 1); }                                                      \
    WEFT__UNARY(C, T, fract, C) { return a - T##_floor(a); }                                                           \
    WEFT__UNARY(C, T, radians, C) { return T##__product(a, (C)0.017453292519943295769); }                              \
    WEFT__UNARY(C, T, degrees, C) { return T##__product(a, (C)57.295779513082320877); }                                \
    WEFT__UNARY(C, T, rsqrt, C) { return (C)(1 / sqrt((double)a)); }                                                   \
    WEFT__UNARY(C, T, exp10, C) { return T##_pow(10, a); }                                                             \
    WEFT__BINARY(C, T, mod, C) { return a - T##__product(b, T##_floor(a / b)); }                                       \
    WEFT__BINARY(C, T, step, C) { return (C)(b < a ? 0 : 1); }                                                         \
    WEFT__TERNARY(C, T, lerp, C) { return T##__mad(c, b - a, a); }                                                     \
    WEFT__TERNARY(C, T, smoothstep, C) {                                                                               \
        C t = T##_saturate((c - a) / (b - a));                                                                         \
        return T##__product(t * t, 3 - 2 * t);                                                                         \
    }

WEFT__REAL(weft_float, float, f)
WEFT__REAL(weft_double, double, )

// ---- Halves, which compute in float and round once ----

static inline weft__any weft_half__widen(weft_half a) { return weft_float__widen(weft_half_to_float(a)); }
static inline weft_half weft_half__narrow(weft__any a) { return weft_half_from_double(weft_double__narrow(a)); }

#define WEFT__HALF1(name, Result, finish)                                                                              \
    WEFT__UNARY(Result, weft_half, name, weft_half) { return finish(weft_float_##name(weft_half_to_float(a))); }
#define WEFT__HALF2(name, Result, finish)                                                                              \
    WEFT__BINARY(Result, weft_half, name, weft_half) {                                                                 \
        return finish(weft_float_##name(weft_half_to_float(a), weft_half_to_float(b)));                                \
    }
#define WEFT__HALF3(name, Result, finish)                                                                              \
    WEFT__TERNARY(Result, weft_half, name, weft_half) {                                                                \
        return finish(weft_float_##name(weft_half_to_float(a), weft_half_to_float(b), weft_half_to_float(c)));         \
    }

WEFT__CHOICES(weft_half, weft_half)
WEFT__COMPARISONS(WEFT__HALF2, bool, )
WEFT__FLOAT_TESTS(WEFT__HALF1, bool, )
WEFT__ON_NUMBERS(WEFT__HALF1, WEFT__HALF2, WEFT__HALF3, weft_half, weft_half_from_float)
WEFT__ON_FLOATS(WEFT__HALF1, WEFT__HALF2, WEFT__HALF3, weft_half, weft_half_from_float)

// A float would round twice. A double holds the exact result wherever that is near a tie between halves.
WEFT__TERNARY(weft_half, weft_half, fma, weft_half) {
    double product = (double)weft_half_to_float(a) * (double)weft_half_to_float(b);
    return weft_half_from_double(product + (double)weft_half_to_float(c));
}

#undef WEFT__ORDERED
#undef WEFT__CHOICES
#undef WEFT__INTEGER
#undef WEFT__KEEP_ROUNDED
#undef WEFT__KEEP_UNFUSED
#undef WEFT__MAD
#undef WEFT__LIBM1
#undef WEFT__LIBM2
#undef WEFT__REAL
#undef WEFT__HALF1
#undef WEFT__HALF2
#undef WEFT__HALF3
