// Vectors, matrices and structs. Inputs are small whole numbers, so results are exact however they are summed.
#include "kernels/suite.h"

#include <math.h>
#include <string.h>

enum { THREADS = 37 };

static double *small_numbers(size_t count, uint64_t seed) {
    double *numbers = SCRATCH(double, count);
    for (size_t i = 0; i < count; i++) numbers[i] = (int)(next_random(&seed) % 13) - 6;
    return numbers;
}

static void expect_near(const char *what, size_t component, double got, double expected, double tolerance) {
    if (got != expected && !(fabs(got - expected) <= tolerance * fmax(1, fabs(expected))))
        fail_msg("%s: component %zu is %.17g, not %.17g", what, component, got, expected);
}

// ---- Vectors ----

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

#define EACH(expression) FOR_K(expression, 0), FOR_K(expression, 1), FOR_K(expression, 2), FOR_K(expression, 3)
#define FOR_K(expression, k) expression(a[k], b[k])
#define SUM(a, b) (a + 2 * b)
#define SCALED(a, b) (3 - a * s)
#define BELOW(a, b) (a < b)
#define BETWEEN(a, b) ((a < b && a > 0) || b == s)
#define PICKED(a, b) (a > s ? b : a)
#define CLAMPED(a, b) fmin(fmax(a, b), 3)
#define COMPOUND(a, b) ((a + b) * 2 - s + 1)

// Statements that set `r` from the 4-vectors a and b, the scalar s and an index k below 4; then r's components.
#define VECTOR_CASES(X)                                                                                                \
    X("r = T4(s);", s, s, s, s)                                                                                        \
    X("r = T4(T3(a), 1);", a[0], a[1], a[2], 1)                                                                        \
    X("r = T4(s, b.zw, a.x);", s, b[2], b[3], a[0])                                                                    \
    X("r = T4(T2(b), a.ww);", b[0], b[1], a[3], a[3])                                                                  \
    X("r = T4(int4(a));", a[0], a[1], a[2], a[3])                                                                      \
    X("T4 v = {s, 2}; r = v;", s, 2, 0, 0)                                                                             \
    X("r = a.wzyx.yyxz;", a[2], a[2], a[3], a[1])                                                                      \
    X("r = a; r.zx = b.xy;", b[1], a[1], b[0], a[3])                                                                   \
    X("r = a; r.xyz = r.zxy;", a[2], a[0], a[1], a[3])                                                                 \
    X("r = a; r.wy += b.xx; r.x--;", a[0] - 1, a[1] + b[0], a[2], a[3] + b[0])                                         \
    X("r = T4(a[k], b[3 - k], a.wzyx[k], b[1]);", a[k], b[3 - k], a[3 - k], b[1])                                      \
    X("r[k] = s; r[0] += 1;", (k == 0) * s + 1, (k == 1) * s, (k == 2) * s, (k == 3) * s)                              \
    X("r = a + 2 * b;", EACH(SUM))                                                                                     \
    X("r = 3 + -a * s;", EACH(SCALED))                                                                                 \
    X("r = a; r += b; r *= 2; r -= s; r++;", EACH(COMPOUND))                                                           \
    X("r = T4(a < b);", EACH(BELOW))                                                                                   \
    X("r = T4((a < b && a > 0) || !(b != s));", EACH(BETWEEN))                                                         \
    X("r = select(a, b, a > s);", EACH(PICKED))                                                                        \
    X("r = T4(clamp(a, b, T(3)));", EACH(CLAMPED))                                                                     \
    X("r = s > 0 ? a : b;", s > 0 ? a[0] : b[0], s > 0 ? a[1] : b[1], s > 0 ? a[2] : b[2], s > 0 ? a[3] : b[3])        \
    X("r = T4(any(a.xy < s), all(a.xyz < s), none(a.zw < s), 0);", a[0] < s || a[1] < s,                               \
      a[0] < s && a[1] < s && a[2] < s, a[2] >= s && a[3] >= s, 0)                                                     \
    X("r = T4(reduce_sum(a), reduce_product(a.xy), reduce_min(a.xyz), reduce_max(b.zw));", a[0] + a[1] + a[2] + a[3],  \
      a[0] * a[1], fmin(fmin(a[0], a[1]), a[2]), fmax(b[2], b[3]))                                                     \
    X("r = T4(dot(a, b), dot(a.xyz, b.xyz), dot(a.xy, b.xy), length_squared(a));", dot(a, b, 4), dot(a, b, 3),         \
      dot(a, b, 2), dot(a, a, 4))                                                                                      \
    X("r.xyz = cross(a.xyz, b.xyz);", a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], \
      0)                                                                                                               \
    X("for (int j = 0; j < k; j++) { r = r.wxyz; r.x += a[j]; }", k ? a[k - 1] : 0, k > 1 ? a[k - 2] : 0,              \
      k > 2 ? a[0] : 0, 0)

#define GEOMETRY_CASES(X)                                                                                              \
    X("r = T4(length(a), distance(a.xy, b.xy), 0, 0);", sqrt(dot(a, a, 4)), hypot(a[0] - b[0], a[1] - b[1]), 0, 0)     \
    X("r.xy = normalize(T2(s, 1));", s / hypot(s, 1), 1 / hypot(s, 1), 0, 0)                                           \
    X("r.xy = reflect(a.xy, b.xy);", a[0] - 2 * dot(a, b, 2) * b[0], a[1] - 2 * dot(a, b, 2) * b[1], 0, 0)             \
    X("r.xy = faceforward(T2(s, 1), a.xy, b.xy);", dot(a, b, 2) < 0 ? s : -s, dot(a, b, 2) < 0 ? 1 : -1, 0, 0)         \
    X("r = T4(translation(float3(a.xyz)) * scaling(1, 2, 3) * float4(float3(b.xyz), 1));", a[0] + b[0],                \
      a[1] + 2 * b[1], a[2] + 3 * b[2], 1)

static void check_vectors(weft_device *device, const char *type, double tolerance) {
#define TEXT(text, ...) text,
    static const char *const exact[] = {VECTOR_CASES(TEXT)}, *const all[] = {VECTOR_CASES(TEXT) GEOMETRY_CASES(TEXT)};
    size_t count = tolerance > 0 ? TEST_COUNT(all) : TEST_COUNT(exact);
    const double *in = small_numbers(12 * THREADS, 1);
    weft_buffer *out = test_buffer(device, NULL, count * THREADS * sizeof(float[4]));
    // With doubles in software, all the cases together are too long for some drivers.
    size_t in_a_kernel = strcmp(type, "double") != 0 || weft_device_query(device, WEFT_CAP_F64) ? count : 8;
    for (size_t first = 0; first < count; first += in_a_kernel) {
        source text = {0};
        append(&text, "typedef %s T; typedef %s2 T2; typedef %s3 T3; typedef %s4 T4;\n", type, type, type, type);
        append(&text, "kernel void k(const double4 *in, float4 *out) {\nuint i = dispatch_id().x; int k = i & 3;\n"
                      "T4 a = T4(in[3 * i]), b = T4(in[3 * i + 1]); T s = in[3 * i + 2].x;\n");
        for (size_t c = first; c < count && c < first + in_a_kernel; c++)
            append(&text, "{ T4 r; %s out[%zu + i] = float4(r); }\n", all[c], c * THREADS);
        append(&text, "}\n");
        test_run(device, compile(device, text.text), WEFT_GRID(THREADS),
                 WEFT_ARGS(BUFFER_OF(device, in, 12 * THREADS), out));
    }
    const float *got = read_back(out);
    for (int i = 0; i < THREADS; i++) {
        const double *a = in + 12 * i, *b = a + 4, s = b[4];
        int k = i & 3;
#define VALUES(text, ...) {__VA_ARGS__},
        const double expected[][4] = {VECTOR_CASES(VALUES) GEOMETRY_CASES(VALUES)};
        for (size_t c = 0; c < count; c++)
            for (size_t j = 0; j < 4; j++)
                expect_near(text_of("%s: %s", type, all[c]), j, got[(c * THREADS + i) * 4 + j], expected[c][j],
                            c < TEST_COUNT(exact) ? 0 : tolerance);
    }
}

static void integer_vectors(void **state) {
    if (in_sample(0)) check_vectors(*state, "short", 0);
    if (in_sample(1)) check_vectors(*state, "int", 0);
    if (in_sample(2)) check_vectors(*state, "long", 0);
}

static void float_vectors(void **state) {
    if (in_sample(3)) check_vectors(*state, "half", 2e-3);
    if (in_sample(4)) check_vectors(*state, "float", 3e-7);
    if (in_sample(5)) check_vectors(*state, "double", 1e-7); // results are stored as floats
}

// ---- Matrices ----

typedef struct matrix {
    double at[4][4]; // row, then column
} matrix;

static matrix product(matrix a, matrix b, int n) {
    matrix result = {0};
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++)
            for (int k = 0; k < n; k++) result.at[row][column] += a.at[row][k] * b.at[k][column];
    return result;
}

static double determinant(matrix m, int n);

static double cofactor(matrix m, int n, int row, int column) {
    matrix minor = {0};
    for (int r = 0; r < n - 1; r++)
        for (int c = 0; c < n - 1; c++) minor.at[r][c] = m.at[r + (r >= row)][c + (c >= column)];
    return ((row + column) % 2 ? -1 : 1) * determinant(minor, n - 1);
}

static double determinant(matrix m, int n) {
    double sum = n == 0;
    for (int column = 0; column < n; column++) sum += m.at[0][column] * cofactor(m, n, 0, column);
    return sum;
}

// Statements that set `m` from the matrices a and b and an index k below n; then m's entry at row r and column c.
#define MATRIX_CASES(X)                                                                                                \
    X("m = a;", a.at[r][c])                                                                                            \
    X("m = M(a[0][1]);", r == c ? a.at[1][0] : 0)                                                                      \
    X("m = BY_ROWS;", a.at[r][c])                                                                                      \
    X("m = M(float2x2(a));", r < 2 && c < 2 ? a.at[r][c] : r == c)                                                     \
    X("m = transpose(a);", a.at[c][r])                                                                                 \
    X("m = a + b * 2 - 3 * -a;", 4 * a.at[r][c] + 2 * b.at[r][c])                                                      \
    X("m = a; m *= b;", ab.at[r][c])                                                                                   \
    X("m[k] = a * b[k];", c == k ? ab.at[r][c] : 0)                                                                    \
    X("m = b; m[k][1] = a[1][k];", c == k && r == 1 ? a.at[k][1] : b.at[r][c])                                         \
    X("m = outer_product(a[0], b[1]);", a.at[r][0] * b.at[c][1])                                                       \
    X("m = component_product(a, b);", a.at[r][c] * b.at[r][c])                                                         \
    X("m[0].x = determinant(a);", r + c ? 0 : determinant(a, n))                                                       \
    X("if (determinant(a) != 0) m = inverse(a);", determinant(a, n) ? cofactor(a, n, c, r) / determinant(a, n) : 0)

static void check_matrices(weft_device *device, const char *type, int n) {
    static const char *const cases[] = {MATRIX_CASES(TEXT)};
    size_t count = TEST_COUNT(cases), column_size = n == 2 ? 2 : 4, size = n * column_size;
    source text = {0};
    append(&text, "typedef %s%dx%d M; typedef float%dx%d Stored;\n#define BY_ROWS M(", type, n, n, n, n);
    for (int entry = 0; entry < n * n; entry++) append(&text, "%sa[%d][%d]", entry ? ", " : "", entry % n, entry / n);
    append(&text, ")\nkernel void k(const double%dx%d *in, Stored *out) {\n", n, n);
    append(&text, "uint i = dispatch_id().x, k = i %% %d;\nM a = M(in[2 * i]), b = M(in[2 * i + 1]);\n", n);
    for (size_t c = 0; c < count; c++) append(&text, "{ M m; %s out[%zu + i] = Stored(m); }\n", cases[c], c * THREADS);
    append(&text, "}\n");

    const double *in = small_numbers(2 * size * THREADS, n);
    weft_buffer *out = test_buffer(device, NULL, count * THREADS * size * sizeof(float));
    test_run(device, compile(device, text.text), WEFT_GRID(THREADS),
             WEFT_ARGS(BUFFER_OF(device, in, 2 * size * THREADS), out));
    const float *got = read_back(out);
    for (int i = 0; i < THREADS; i++) {
        matrix a = {0}, b = {0};
        for (int entry = 0, k = 0; entry < n * n; entry++, k = entry % n) {
            a.at[k][entry / n] = in[2 * i * size + entry / n * column_size + k];
            b.at[k][entry / n] = in[(2 * i + 1) * size + entry / n * column_size + k];
        }
        matrix ab = product(a, b, n);
        for (int entry = 0; entry < n * n; entry++) {
            int r = entry % n, c = entry / n, k = i % n;
#define VALUE(text, value) value,
            const double expected[] = {MATRIX_CASES(VALUE)};
            for (size_t j = 0; j < count; j++)
                expect_near(cases[j], entry, got[(j * THREADS + i) * size + c * column_size + r], expected[j],
                            j + 1 == count ? 3e-7 : 0);
        }
    }
}

static void matrices(void **state) {
    for (int n = 2; n <= 4; n++)
        if (in_sample(n)) check_matrices(*state, "float", n);
    TEST_NEED(*state, WEFT_CAP_F64); // in software, a driver takes minutes to compile this
    if (in_sample(0)) check_matrices(*state, "double", 3);
}

static void rotation_is_right_handed(void **state) {
    weft_device *device = *state;
    const float in[] = {0, 0, 5, (float)M_PI_2, 1, 1, 1, (float)(2 * M_PI / 3)};
    const float expected[] = {-2, 1, 3, 1, 3, 1, 2, 1};
    weft_buffer *buffer = TEST_BUFFER(device, in);
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(float4 *v) {
            uint i = dispatch_id().x;
            v[i] = rotation(v[i].xyz, v[i].w) * float4(1, 2, 3, 1);
        }
    ));
    test_run(device, kernel, WEFT_GRID(2), WEFT_ARGS(buffer));
    const float *got = read_back(buffer);
    for (size_t i = 0; i < TEST_COUNT(expected); i++) expect_near("rotation", i, got[i], expected[i], 1e-6);
}

// ---- Structs ----

typedef struct inner {
    int16_t weights[3];
    uint8_t tag;
} inner;

typedef struct outer {
    uint8_t kind;
    double total;
    inner parts[2];
    _Alignas(8) int32_t corner[2];
} outer;

static void nested_structs(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        struct Inner { short weights[3]; ubyte tag; };
        struct Outer { ubyte kind; double total; Inner parts[2]; int2 corner; };
        Inner bumped(Inner part, int index) {
            part.weights[index]++;
            return part;
        }
        kernel void k(const Outer *in, Outer *out, Outer extra) {
            uint i = dispatch_id().x;
            Outer mine = i % 5 ? in[i] : extra, before = mine;
            mine.parts[i & 1] = bumped(mine.parts[~i & 1], i % 3);
            mine.corner.yx = before.corner;
            out[i] = mine;
            Outer *p = &out[i];
            p->total += before.parts[i & 1].weights[i % 3] + extra.parts[1].weights[i % 3];
            if (i % 4 == 0) p->parts[1] = (Inner){.tag = before.kind, .weights = {[1] = 7}};
        }
    ));
    outer *in = SCRATCH(outer, THREADS + 1), *extra = &in[THREADS];
    memcpy(in, random_words((THREADS + 1) * sizeof(outer) / 4, 1), (THREADS + 1) * sizeof(outer));
    for (int i = 0; i <= THREADS; i++) in[i].total = i * 0.25;
    weft_buffer *out = test_buffer(device, NULL, THREADS * sizeof(outer));
    test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(BUFFER_OF(device, in, THREADS), out, WEFT_VALUE(*extra)));

    const outer *got = read_back(out);
    for (int i = 0; i < THREADS; i++) {
        outer before = i % 5 ? in[i] : *extra, mine = before;
        mine.parts[i & 1] = mine.parts[~i & 1];
        mine.parts[i & 1].weights[i % 3]++;
        if (i % 4 == 0) mine.parts[1] = (inner){.tag = before.kind, .weights = {[1] = 7}};
        assert_int_equal(got[i].kind, before.kind);
        assert_true(got[i].total == before.total + before.parts[i & 1].weights[i % 3] + extra->parts[1].weights[i % 3]);
        for (int part = 0; part < 2; part++) {
            assert_memory_equal(got[i].parts[part].weights, mine.parts[part].weights, sizeof(int16_t[3]));
            assert_int_equal(got[i].parts[part].tag, mine.parts[part].tag);
            assert_int_equal(got[i].corner[part], before.corner[1 - part]);
        }
    }
}

static void large_structs_are_copied_whole(void **state) {
    enum { WORDS = 301 };
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        struct Large { uint words[301]; };
        kernel void k(const Large *in, Large *out) {
            uint i = dispatch_id().x;
            Large mine = in[i];
            mine.words[i * 8] = i;
            if (i % 3) out[i] = mine;
        }
    ));
    uint32_t *words = random_words(THREADS * WORDS, 1);
    weft_buffer *out = test_buffer(device, NULL, sizeof(uint32_t[THREADS][WORDS]));
    test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(BUFFER_OF(device, words, THREADS * WORDS), out));
    for (uint32_t i = 0; i < THREADS; i++) {
        words[i * WORDS + i * 8] = i;
        if (i % 3 == 0) memset(words + i * WORDS, 0, sizeof(uint32_t[WORDS]));
    }
    TEST_EXPECT_N(out, words, THREADS * WORDS);
}

static void every_scalar_by_value(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(bool a, double b, byte c, long d, ubyte e, half f, short g, float h, ushort i, ulong j, int k,
                      uint l, double *out) {
            double all[12] = {a, b, c, d, e, f, g, h, i, j, k, l};
            out[dispatch_id().x] = all[dispatch_id().x];
        }
    ));
    const double expected[] = {1, 0.1, -128, -0x1p40, 255, -1.5, -32768, 0.1F, 65535, 0x1p63, -7, 4e9};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(12),
             WEFT_ARGS(1, 0.1, -128, -(1LL << 40), 255, -1.5, -32768, 0.1, 65535, 1ULL << 63, -7, 4000000000U, out));
    TEST_EXPECT(out, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_vectors),
        cmocka_unit_test(float_vectors),
        cmocka_unit_test(matrices),
        cmocka_unit_test(rotation_is_right_handed),
        cmocka_unit_test(nested_structs),
        cmocka_unit_test(large_structs_are_copied_whole),
        cmocka_unit_test(every_scalar_by_value),
    };
    return RUN_IN_MODES(MODES_IN_RANGE, "aggregates", tests);
}
