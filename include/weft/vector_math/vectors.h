// Part of vector_math.h: the functions of each vector, by the formulas of docs/builtins.md.
// clang-format off

typedef struct weft__any2 { weft__any x, y; } weft__any2;
typedef struct weft__any3 { weft__any x, y, z; } weft__any3;
typedef struct weft__any4 { weft__any x, y, z, w; } weft__any4;

// ---- Per component ----

// R is the prefix of the result's scalar.
#define WEFT__CALL1(k, i, function) function(a.k)
#define WEFT__CALL2(k, i, function) function(a.k, b.k)
#define WEFT__CALL3(k, i, function) function(a.k, b.k, c.k)
#define WEFT__MAP1(name, R, T, N)                                                                                      \
    WEFT__UNARY(R##N, T##N, name, T##N) WEFT__YIELD(R##N, WEFT__COMPONENTS##N(WEFT__CALL1, T##_##name))
#define WEFT__MAP2(name, R, T, N)                                                                                      \
    WEFT__BINARY(R##N, T##N, name, T##N) WEFT__YIELD(R##N, WEFT__COMPONENTS##N(WEFT__CALL2, T##_##name))
#define WEFT__MAP3(name, R, T, N)                                                                                      \
    WEFT__TERNARY(R##N, T##N, name, T##N) WEFT__YIELD(R##N, WEFT__COMPONENTS##N(WEFT__CALL3, T##_##name))

// The components of `a`, combined from the left.
#define WEFT__FOLD2(function) function(a.x, a.y)
#define WEFT__FOLD3(function) function(WEFT__FOLD2(function), a.z)
#define WEFT__FOLD4(function) function(WEFT__FOLD3(function), a.w)

// ---- Every vector ----

// As in a kernel, an index out of range reads 0 and writes nothing.
#define WEFT__NAME(k, i, unused) k
#define WEFT__OF(k, i, vector) vector k
#define WEFT__TAKE(k, i, function) function(a, k)
#define WEFT__SWIZZLE(T, N, COUNT)                                                                                     \
    static inline T##COUNT T##N##_swizzle##COUNT(T##N a, WEFT__COMPONENTS##COUNT(WEFT__PARAMETER, uint32_t))           \
        WEFT__YIELD(T##COUNT, WEFT__COMPONENTS##COUNT(WEFT__TAKE, T##N##_get))                                         \
    WEFT__OVERLOAD(T##COUNT, swizzle##COUNT, (T##N a, WEFT__COMPONENTS##COUNT(WEFT__PARAMETER, uint32_t)),             \
                   T##N##_swizzle##COUNT(a, WEFT__COMPONENTS##COUNT(WEFT__NAME, )))

#define WEFT__VECTOR(T, C, N)                                                                                          \
    static inline weft__any##N T##N##__widen(T##N a)                                                                   \
        WEFT__YIELD(weft__any##N, WEFT__COMPONENTS##N(WEFT__CALL1, T##__widen))                                        \
    static inline T##N T##N##__narrow(weft__any##N a) WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__CALL1, T##__narrow)) \
    static inline T##N T##N##_make(WEFT__COMPONENTS##N(WEFT__PARAMETER, C))                                            \
        WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__NAME, ))                                                           \
    static inline T##N T##N##_splat(C a) WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__EXPRESSION, a))                   \
    static inline T##N T##N##_zero(void) { T##N a; memset(&a, 0, sizeof a); return a; }                                \
    static inline T##N T##N##_one(void) { return T##N##_splat(T##__narrow(weft_int__widen(1))); }                      \
    WEFT__DEFINE(C, T##N##_get, get, (T##N a, uint32_t i), (a, i)) {                                                   \
        C items[] = {WEFT__COMPONENTS##N(WEFT__OF, a.)};                                                               \
        return i < N ? items[i] : T##N##_zero().x;                                                                     \
    }                                                                                                                  \
    static inline void T##N##_set(T##N *a, uint32_t i, C value) {                                                      \
        C *items[] = {WEFT__COMPONENTS##N(WEFT__OF, &a->)};                                                            \
        if (i < N) *items[i] = value;                                                                                  \
    }                                                                                                                  \
    WEFT__SWIZZLE(T, N, 2) WEFT__SWIZZLE(T, N, 3) WEFT__SWIZZLE(T, N, 4)                                               \
    WEFT__COMPARISONS(WEFT__MAP2, weft_bool, T, N)                                                                     \
    WEFT__DEFINE(T##N, T##N##_select, select, (T##N a, T##N b, weft_bool##N c), (a, b, c))                             \
        WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__CALL3, T##_select))                                                \
    WEFT__DEFINE(T##N, T##N##_ite, ite, (weft_bool##N a, T##N b, T##N c), (a, b, c)) { return T##N##_select(c, b, a); }\
    WEFT__UNARY(bool, T##N, any, T##N) { return weft__any_of##N(T##N##_ne(a, T##N##_zero())); }                        \
    WEFT__UNARY(bool, T##N, all, T##N) { return !weft__any_of##N(T##N##_eq(a, T##N##_zero())); }                       \
    WEFT__UNARY(bool, T##N, none, T##N) { return !T##N##_any(a); }

// ---- By kind ----

#define WEFT__BOOLS(T, C, N)                                                                                           \
    static inline bool weft__any_of##N(T##N a) { return WEFT__FOLD##N(weft_bool_bit_or); }                             \
    WEFT__VECTOR(T, C, N)                                                                                              \
    WEFT__ON_BITS(WEFT__MAP1, WEFT__MAP2, T, T, N)

#define WEFT__NUMBERS(T, C, N)                                                                                         \
    WEFT__VECTOR(T, C, N)                                                                                              \
    WEFT__ON_NUMBERS(WEFT__MAP1, WEFT__MAP2, WEFT__MAP3, T, T, N)                                                      \
    WEFT__DEFINE(T##N, T##N##_scale, scale, (T##N a, C b), (a, b)) { return T##N##_mul(a, T##N##_splat(b)); }          \
    WEFT__UNARY(C, T##N, reduce_min, T##N) { return WEFT__FOLD##N(T##_min); }                                          \
    WEFT__UNARY(C, T##N, reduce_max, T##N) { return WEFT__FOLD##N(T##_max); }

#define WEFT__DOT2(T) T##__mad(a.y, b.y, T##__product(a.x, b.x))
#define WEFT__DOT3(T) T##__mad(a.z, b.z, WEFT__DOT2(T))
#define WEFT__DOT4(T) T##__mad(a.w, b.w, WEFT__DOT3(T))
#define WEFT__SUMS(T, C, N)                                                                                            \
    WEFT__UNARY(C, T##N, reduce_sum, T##N) { return WEFT__FOLD##N(T##_add); }                                          \
    WEFT__UNARY(C, T##N, reduce_product, T##N) { return WEFT__FOLD##N(T##__product); }                                 \
    WEFT__BINARY(C, T##N, dot, T##N) { return WEFT__DOT##N(T); }                                                       \
    WEFT__UNARY(C, T##N, length_squared, T##N) { return T##N##_dot(a, a); }

#define WEFT__INTEGERS(T, C, N)                                                                                        \
    WEFT__NUMBERS(T, C, N)                                                                                             \
    WEFT__SUMS(T, C, N)                                                                                                \
    WEFT__ON_BITS(WEFT__MAP1, WEFT__MAP2, T, T, N)                                                                     \
    WEFT__ON_INTEGERS(WEFT__MAP1, WEFT__MAP2, T, T, N)

#define WEFT__FLOATS(T, C, N)                                                                                          \
    WEFT__NUMBERS(T, C, N)                                                                                             \
    WEFT__FLOAT_TESTS(WEFT__MAP1, weft_bool, T, N)                                                                     \
    WEFT__ON_FLOATS(WEFT__MAP1, WEFT__MAP2, WEFT__MAP3, T, T, N)                                                       \
    WEFT__MAP3(fma, T, T, N)

#define WEFT__REALS(T, C, N)                                                                                           \
    WEFT__FLOATS(T, C, N)                                                                                              \
    WEFT__SUMS(T, C, N)                                                                                                \
    WEFT__UNARY(C, T##N, length, T##N) { return T##_sqrt(T##N##_dot(a, a)); }                                          \
    WEFT__BINARY(C, T##N, distance, T##N) { return T##N##_length(T##N##_sub(a, b)); }                                  \
    WEFT__UNARY(T##N, T##N, normalize, T##N) { return T##N##_div(a, T##N##_splat(T##N##_length(a))); }                 \
    static inline T##N T##N##__product(T##N a, T##N b)                                                                 \
        WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__CALL2, T##__product))                                              \
    static inline T##N T##N##__mad(T##N a, T##N b, T##N c)                                                             \
        WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__CALL3, T##__mad))                                                  \
    WEFT__BINARY(T##N, T##N, reflect, T##N) { return T##N##__mad(T##N##_splat(-2 * T##N##_dot(b, a)), b, a); }         \
    WEFT__TERNARY(T##N, T##N, faceforward, T##N) { return T##N##_dot(c, b) < 0 ? a : T##N##_neg(a); }

// A whole formula is computed in float, and rounded once.
#define WEFT__IN_FLOAT1(name, Result, finish, N)                                                                       \
    WEFT__UNARY(Result, weft_half##N, name, weft_half##N) {                                                            \
        return finish(weft_float##N##_##name(weft_half##N##_to_float(a)));                                             \
    }
#define WEFT__IN_FLOAT2(name, Result, finish, N)                                                                       \
    WEFT__BINARY(Result, weft_half##N, name, weft_half##N) {                                                           \
        return finish(weft_float##N##_##name(weft_half##N##_to_float(a), weft_half##N##_to_float(b)));                 \
    }
#define WEFT__HALVES(T, C, N)                                                                                          \
    WEFT__FLOATS(T, C, N)                                                                                              \
    static inline weft_float##N T##N##_to_float(T##N a)                                                                \
        WEFT__YIELD(weft_float##N, WEFT__COMPONENTS##N(WEFT__CALL1, weft_half_to_float))                               \
    static inline T##N T##N##_from_float(weft_float##N a)                                                              \
        WEFT__YIELD(T##N, WEFT__COMPONENTS##N(WEFT__CALL1, weft_half_from_float))                                      \
    WEFT__IN_FLOAT1(reduce_sum, C, T##_from_float, N)                                                                  \
    WEFT__IN_FLOAT1(reduce_product, C, T##_from_float, N)                                                              \
    WEFT__IN_FLOAT1(length_squared, C, T##_from_float, N)                                                              \
    WEFT__IN_FLOAT1(length, C, T##_from_float, N)                                                                      \
    WEFT__IN_FLOAT2(dot, C, T##_from_float, N)                                                                         \
    WEFT__IN_FLOAT2(distance, C, T##_from_float, N)                                                                    \
    WEFT__IN_FLOAT1(normalize, T##N, T##N##_from_float, N)                                                             \
    WEFT__IN_FLOAT2(reflect, T##N, T##N##_from_float, N)                                                               \
    WEFT__TERNARY(T##N, T##N, faceforward, T##N) {                                                                     \
        return weft_float##N##_dot(T##N##_to_float(c), T##N##_to_float(b)) < 0 ? a : T##N##_neg(a);                    \
    }

// ---- The types ----

#define WEFT__LENGTHS(KIND, T, C)                                                                                      \
    KIND(T, C, 2) KIND(T, C, 3) KIND(T, C, 4)                                                                          \
    static inline T##3 T##3_extend(T##2 a, C z) WEFT__YIELD(T##3, a.x, a.y, z)                                         \
    static inline T##4 T##4_extend(T##3 a, C w) WEFT__YIELD(T##4, a.x, a.y, a.z, w)

#define WEFT__CROSSED(T, i, j) T##_sub(T##__product(a.i, b.j), T##__product(a.j, b.i))
#define WEFT__WITH_CROSS(KIND, T, C)                                                                                   \
    WEFT__LENGTHS(KIND, T, C)                                                                                          \
    WEFT__BINARY(T##3, T##3, cross, T##3)                                                                              \
        WEFT__YIELD(T##3, WEFT__CROSSED(T, y, z), WEFT__CROSSED(T, z, x), WEFT__CROSSED(T, x, y))

WEFT__LENGTHS(WEFT__BOOLS, weft_bool, bool)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_byte, int8_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_ubyte, uint8_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_short, int16_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_ushort, uint16_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_int, int32_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_uint, uint32_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_long, int64_t)
WEFT__WITH_CROSS(WEFT__INTEGERS, weft_ulong, uint64_t)
WEFT__WITH_CROSS(WEFT__REALS, weft_float, float)
WEFT__WITH_CROSS(WEFT__REALS, weft_double, double)
WEFT__LENGTHS(WEFT__HALVES, weft_half, weft_half)
WEFT__IN_FLOAT2(cross, weft_half3, weft_half3_from_float, 3)

#undef WEFT__CALL1
#undef WEFT__CALL2
#undef WEFT__CALL3
#undef WEFT__MAP1
#undef WEFT__MAP2
#undef WEFT__MAP3
#undef WEFT__FOLD2
#undef WEFT__FOLD3
#undef WEFT__FOLD4
#undef WEFT__NAME
#undef WEFT__OF
#undef WEFT__TAKE
#undef WEFT__SWIZZLE
#undef WEFT__VECTOR
#undef WEFT__BOOLS
#undef WEFT__NUMBERS
#undef WEFT__DOT2
#undef WEFT__DOT3
#undef WEFT__DOT4
#undef WEFT__SUMS
#undef WEFT__INTEGERS
#undef WEFT__FLOATS
#undef WEFT__REALS
#undef WEFT__IN_FLOAT1
#undef WEFT__IN_FLOAT2
#undef WEFT__HALVES
#undef WEFT__LENGTHS
#undef WEFT__CROSSED
#undef WEFT__WITH_CROSS
