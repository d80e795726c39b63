// Part of vector_math.h: the functions of each matrix, by the formulas of docs/builtins.md. M is a matrix's type, and V
// that of its columns.
// clang-format off

typedef struct weft__any2x2 { weft__any2 columns[2]; } weft__any2x2;
typedef struct weft__any3x3 { weft__any3 columns[3]; } weft__any3x3;
typedef struct weft__any4x4 { weft__any4 columns[4]; } weft__any4x4;

// The body of a function whose result has `column`, an expression in j, as column j.
#define WEFT__BY_COLUMNS(M, N, column) {                                                                               \
        M result;                                                                                                      \
        for (uint32_t j = 0; j < N; j++) result.columns[j] = column;                                                   \
        return result;                                                                                                 \
    }

// ---- Every matrix ----

#define WEFT__ELEMENTS2(C) C e0, C e1, C e2, C e3
#define WEFT__ELEMENTS3(C) WEFT__ELEMENTS2(C), C e4, C e5, C e6, C e7, C e8
#define WEFT__ELEMENTS4(C) WEFT__ELEMENTS3(C), C e9, C e10, C e11, C e12, C e13, C e14, C e15
#define WEFT__LISTED(k, i, N) listed[j * N + i]
#define WEFT__IN_ROW(k, i, V) V##_get(a.columns[i], j)
#define WEFT__ON_DIAGONAL(k, i, V) i == j ? a : V##_zero().x
#define WEFT__COLUMN(k, i, unused) k

#define WEFT__MATRIX(T, C, N, V, M)                                                                                    \
    static inline weft__any##N##x##N M##__widen(M a) WEFT__BY_COLUMNS(weft__any##N##x##N, N, V##__widen(a.columns[j])) \
    static inline M M##__narrow(weft__any##N##x##N a) WEFT__BY_COLUMNS(M, N, V##__narrow(a.columns[j]))                \
    WEFT__UNARY(M, M, transpose, M) WEFT__BY_COLUMNS(M, N, V##_make(WEFT__COMPONENTS##N(WEFT__IN_ROW, V)))             \
    static inline M M##_diagonal(C a) WEFT__BY_COLUMNS(M, N, V##_make(WEFT__COMPONENTS##N(WEFT__ON_DIAGONAL, V)))      \
    static inline M M##_identity(void) { return M##_diagonal(V##_one().x); }                                           \
    static inline M M##_from_columns(WEFT__COMPONENTS##N(WEFT__PARAMETER, V))                                          \
        WEFT__YIELD(M, {WEFT__COMPONENTS##N(WEFT__COLUMN, )})                                                          \
    static inline M M##_make_column_major(WEFT__ELEMENTS##N(C)) {                                                      \
        C listed[] = {WEFT__ELEMENTS##N()};                                                                            \
        WEFT__BY_COLUMNS(M, N, V##_make(WEFT__COMPONENTS##N(WEFT__LISTED, N)))                                         \
    }                                                                                                                  \
    static inline M M##_make(WEFT__ELEMENTS##N(C)) {                                                                   \
        return M##_transpose(M##_make_column_major(WEFT__ELEMENTS##N()));                                              \
    }                                                                                                                  \
    WEFT__UNARY(M, M, neg, M) WEFT__BY_COLUMNS(M, N, V##_neg(a.columns[j]))                                            \
    WEFT__BINARY(M, M, add, M) WEFT__BY_COLUMNS(M, N, V##_add(a.columns[j], b.columns[j]))                             \
    WEFT__BINARY(M, M, sub, M) WEFT__BY_COLUMNS(M, N, V##_sub(a.columns[j], b.columns[j]))                             \
    WEFT__BINARY(M, M, component_product, M) WEFT__BY_COLUMNS(M, N, V##_mul(a.columns[j], b.columns[j]))               \
    WEFT__DEFINE(M, M##_scale, scale, (M a, C b), (a, b)) WEFT__BY_COLUMNS(M, N, V##_scale(a.columns[j], b))           \
    WEFT__DEFINE(M, M##_div_scalar, div_scalar, (M a, C b), (a, b))                                                    \
        WEFT__BY_COLUMNS(M, N, V##_div(a.columns[j], V##_splat(b)))                                                    \
    WEFT__BINARY(M, V, outer_product, V) WEFT__BY_COLUMNS(M, N, V##_scale(a, V##_get(b, j)))

// These need the matrix's own mul_vector().
#define WEFT__DOT_COLUMN(k, i, V) V##_dot(a, b.columns[i])
#define WEFT__PRODUCTS(C, N, V, M)                                                                                     \
    WEFT__BINARY(M, M, mul, M) WEFT__BY_COLUMNS(M, N, M##_mul_vector(a, b.columns[j]))                                 \
    WEFT__DEFINE(V, V##_mul_matrix, mul_matrix, (V a, M b), (a, b))                                                    \
        WEFT__YIELD(V, WEFT__COMPONENTS##N(WEFT__DOT_COLUMN, V))                                                       \
    WEFT__OVERLOAD(V, mul, (M a, V b), M##_mul_vector(a, b))                                                           \
    WEFT__OVERLOAD(V, mul, (V a, M b), V##_mul_matrix(a, b))                                                           \
    WEFT__OVERLOAD(M, mul, (M a, C b), M##_scale(a, b))                                                                \
    WEFT__OVERLOAD(M, mul, (C a, M b), M##_scale(b, a))                                                                \
    WEFT__OVERLOAD(M, div, (M a, C b), M##_div_scalar(a, b))

// Keeps the top left part, and fills from the identity.
#define WEFT__RESIZE(T, N, SIDE)                                                                                       \
    static inline T##SIDE##x##SIDE T##N##x##N##_resize##SIDE(T##N##x##N a) {                                           \
        T##SIDE##x##SIDE result = T##SIDE##x##SIDE##_identity();                                                       \
        for (uint32_t j = 0; j < (N < SIDE ? N : SIDE); j++)                                                           \
            result.columns[j] = WEFT__LEADING##SIDE(T##N##_swizzle##SIDE, a.columns[j]);                               \
        return result;                                                                                                 \
    }
#define WEFT__LEADING2(swizzle, column) swizzle(column, 0, 1)
#define WEFT__LEADING3(swizzle, column) swizzle(column, 0, 1, 2)
#define WEFT__LEADING4(swizzle, column) swizzle(column, 0, 1, 2, 3)

// ---- Floats and doubles ----

// Each is the determinant of the columns p, q and r in the rows i, j and k, expanded down p.
#define WEFT__MINORS(T, C)                                                                                             \
    static inline C T##__minor2(const C *p, const C *q, uint32_t i, uint32_t j) {                                      \
        return T##__product(p[i], q[j]) - T##__product(p[j], q[i]);                                                    \
    }                                                                                                                  \
    static inline C T##__minor3(const C *p, const C *q, const C *r, uint32_t i, uint32_t j, uint32_t k) {              \
        return T##__product(p[i], T##__minor2(q, r, j, k)) - T##__product(p[j], T##__minor2(q, r, i, k)) +             \
               T##__product(p[k], T##__minor2(q, r, i, j));                                                            \
    }

// The determinant of `e` without one column and one row.
#define WEFT__KEPT(i, without) ((without) <= i ? i + 1U : i##U)
#define WEFT__MINOR2(T) e[WEFT__KEPT(0, column)][WEFT__KEPT(0, row)]
#define WEFT__MINOR3(T)                                                                                                \
    T##__minor2(e[WEFT__KEPT(0, column)], e[WEFT__KEPT(1, column)], WEFT__KEPT(0, row), WEFT__KEPT(1, row))
#define WEFT__MINOR4(T)                                                                                                \
    T##__minor3(e[WEFT__KEPT(0, column)], e[WEFT__KEPT(1, column)], e[WEFT__KEPT(2, column)],                          \
                WEFT__KEPT(0, row), WEFT__KEPT(1, row), WEFT__KEPT(2, row))
#define WEFT__COFACTOR(k, i, T, M) T##__product(M##__minor(&a, i, j), (i + j) % 2 ? -factor : factor)

#define WEFT__REAL_MATRIX(T, C, N, V, M)                                                                               \
    WEFT__MATRIX(T, C, N, V, M)                                                                                        \
    WEFT__DEFINE(V, M##_mul_vector, mul_vector, (M a, V b), (a, b)) {                                                  \
        V sum = V##__product(a.columns[0], V##_splat(b.x));                                                            \
        for (uint32_t j = 1; j < N; j++) sum = V##__mad(a.columns[j], V##_splat(V##_get(b, j)), sum);                  \
        return sum;                                                                                                    \
    }                                                                                                                  \
    WEFT__PRODUCTS(C, N, V, M)                                                                                         \
    static inline C M##__minor(const M *a, uint32_t column, uint32_t row) {                                            \
        C e[N][sizeof(V) / sizeof(C)];                                                                                 \
        memcpy(e, a, sizeof e);                                                                                        \
        return WEFT__MINOR##N(T);                                                                                      \
    }                                                                                                                  \
    WEFT__UNARY(C, M, determinant, M) {                                                                                \
        C sum = T##__product(a.columns[0].x, M##__minor(&a, 0, 0));                                                    \
        for (uint32_t i = 1; i < N; i++) {                                                                             \
            C term = T##__product(V##_get(a.columns[0], i), M##__minor(&a, 0, i));                                     \
            sum = i % 2 ? sum - term : sum + term;                                                                     \
        }                                                                                                              \
        return sum;                                                                                                    \
    }                                                                                                                  \
    WEFT__UNARY(M, M, inverse, M) {                                                                                    \
        C factor = 1 / M##_determinant(a);                                                                             \
        WEFT__BY_COLUMNS(M, N, V##_make(WEFT__COMPONENTS##N(WEFT__COFACTOR, T, M)))                                    \
    }

// ---- Halves, which compute in float and round once ----

#define WEFT__HALF_MATRIX(T, C, N, V, M)                                                                               \
    WEFT__MATRIX(T, C, N, V, M)                                                                                        \
    static inline weft_float##N##x##N M##_to_float(M a)                                                                \
        WEFT__BY_COLUMNS(weft_float##N##x##N, N, V##_to_float(a.columns[j]))                                           \
    static inline M M##_from_float(weft_float##N##x##N a) WEFT__BY_COLUMNS(M, N, V##_from_float(a.columns[j]))         \
    WEFT__DEFINE(V, M##_mul_vector, mul_vector, (M a, V b), (a, b)) {                                                  \
        return V##_from_float(weft_float##N##x##N##_mul_vector(M##_to_float(a), V##_to_float(b)));                     \
    }                                                                                                                  \
    WEFT__PRODUCTS(C, N, V, M)                                                                                         \
    WEFT__UNARY(C, M, determinant, M) { return T##_from_float(weft_float##N##x##N##_determinant(M##_to_float(a))); }   \
    WEFT__UNARY(M, M, inverse, M) { return M##_from_float(weft_float##N##x##N##_inverse(M##_to_float(a))); }

// ---- The types ----

#define WEFT__SIDES(KIND, T, C)                                                                                        \
    KIND(T, C, 2, T##2, T##2x2) KIND(T, C, 3, T##3, T##3x3) KIND(T, C, 4, T##4, T##4x4)                                \
    WEFT__RESIZE(T, 2, 3) WEFT__RESIZE(T, 2, 4) WEFT__RESIZE(T, 3, 2)                                                  \
    WEFT__RESIZE(T, 3, 4) WEFT__RESIZE(T, 4, 2) WEFT__RESIZE(T, 4, 3)

WEFT__MINORS(weft_float, float)
WEFT__MINORS(weft_double, double)
WEFT__SIDES(WEFT__REAL_MATRIX, weft_float, float)
WEFT__SIDES(WEFT__REAL_MATRIX, weft_double, double)
WEFT__SIDES(WEFT__HALF_MATRIX, weft_half, weft_half)

// ---- Transforms ----

WEFT__UNARY(weft_float4x4, weft_float4x4, translation, weft_float3) {
    return weft_float4x4_make(1, 0, 0, a.x, 0, 1, 0, a.y, 0, 0, 1, a.z, 0, 0, 0, 1);
}

WEFT__UNARY(weft_float4x4, weft_float4x4, scaling, weft_float3) {
    return weft_float4x4_make(a.x, 0, 0, 0, 0, a.y, 0, 0, 0, 0, a.z, 0, 0, 0, 0, 1);
}

// Rodrigues' formula.
WEFT__DEFINE(weft_float4x4, weft_float4x4_rotation, rotation, (weft_float3 axis, float angle), (axis, angle)) {
    weft_float3 unit = weft_float3_normalize(axis), s = weft_float3__product(unit, weft_float3_splat(sinf(angle)));
    float cosine = cosf(angle);
    weft_float3x3 m = weft_float3x3_make(cosine, -s.z, s.y, s.z, cosine, -s.x, -s.y, s.x, cosine);
    for (uint32_t j = 0; j < 3; j++) {
        weft_float3 along = weft_float3__product(weft_float3_splat((1 - cosine) * weft_float3_get(unit, j)), unit);
        m.columns[j] = weft_float3_add(along, m.columns[j]);
    }
    return weft_float3x3_resize4(m);
}

WEFT__OVERLOAD(weft_float4x4, translation, (float x, float y, float z), translation(weft_float3_make(x, y, z)))
WEFT__OVERLOAD(weft_float4x4, scaling, (float x, float y, float z), scaling(weft_float3_make(x, y, z)))
WEFT__OVERLOAD(weft_float4x4, scaling, (float factor), scaling(weft_float3_splat(factor)))

#undef WEFT__BY_COLUMNS
#undef WEFT__ELEMENTS2
#undef WEFT__ELEMENTS3
#undef WEFT__ELEMENTS4
#undef WEFT__LISTED
#undef WEFT__IN_ROW
#undef WEFT__ON_DIAGONAL
#undef WEFT__COLUMN
#undef WEFT__MATRIX
#undef WEFT__DOT_COLUMN
#undef WEFT__PRODUCTS
#undef WEFT__RESIZE
#undef WEFT__LEADING2
#undef WEFT__LEADING3
#undef WEFT__LEADING4
#undef WEFT__MINORS
#undef WEFT__KEPT
#undef WEFT__MINOR2
#undef WEFT__MINOR3
#undef WEFT__MINOR4
#undef WEFT__COFACTOR
#undef WEFT__REAL_MATRIX
#undef WEFT__HALF_MATRIX
#undef WEFT__SIDES
