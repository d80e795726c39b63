// Faults that kernel compilers are known for.
#include "kernels/suite.h"

#include <math.h>
#include <string.h>

static void idle_lanes_do_nothing(void **state) {
    enum { WORDS = 50, MARKER = 0x5A5A5A5A, MARGIN = 67 };
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(const int *a, const int *b, const uint *index, uint n, const int *table, int *out) {
            uint t = dispatch_id().x, i = index[t];
            if (b[t] != 0) out[t] = a[t] / b[t] + a[t] % b[t];
            if (i < n) out[t] += table[i];
            if (n > 1000) out[t] = table[0xFFFFFFF0 - n] / (n - 50);
        }
    ));
    for (size_t size = 0; size < TEST_COUNT(grid_sizes); size++) {
        uint32_t count = grid_sizes[size], *index = SCRATCH(uint32_t, count);
        const int *a = (int *)random_words(count, 1), *table = (int *)random_words(WORDS, 2);
        int *b = SCRATCH(int, count), *whole = SCRATCH(int, count + 2 * MARGIN), *expected = whole + MARGIN;
        for (uint32_t t = 0; t < count + 2 * MARGIN; t++) whole[t] = MARKER;
        weft_buffer *marked = BUFFER_OF(device, whole, count + 2 * MARGIN);
        weft_buffer *out = weft_buffer_view(marked, MARGIN * sizeof(int), count * sizeof(int), NULL);
        for (uint32_t t = 0; t < count; t++) {
            b[t] = t % 3 && t / 64 != 2 ? (int)t - 600 : 0;
            index[t] = t % 4 == 1 && t / 64 != 2 ? t % WORDS : 0xFFFFFFF0;
            if (b[t] != 0) expected[t] = a[t] / b[t] + a[t] % b[t];
            if (index[t] < WORDS) expected[t] += table[index[t]];
        }
        test_run(device, kernel, WEFT_GRID(count),
                 WEFT_ARGS(BUFFER_OF(device, a, count), BUFFER_OF(device, b, count), BUFFER_OF(device, index, count),
                           WORDS, BUFFER_OF(device, table, WORDS), out));
        weft_buffer_release(out);
        TEST_EXPECT_N(marked, whole, count + 2 * MARGIN);
    }
}

static void integer_rules_hold_for_variables_and_literals(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(const int *v, const float *f, int *out) {
            int variables[] = {v[0] % v[1], v[2] / v[3], v[4] >> v[5], (uint)v[5] << v[6], (int)f[0], v[7] % v[8], v[7] / v[8]};
            int literals[] = {-1 % 768, -7 / 2, -8 >> 1, 1u << 33, (int)3e9f, -25 % 0, -25 / 0};
            uint i = dispatch_id().x;
            out[i] = i < 7 ? variables[i] : literals[i - 7];
        }
    ));
    const int v[] = {-1, 768, -7, 2, -8, 1, 33, -25, 0};
    const int expected[] = {-1, -3, -4, 2, INT32_MAX, 0, -25, -1, -3, -4, 2, INT32_MAX, 0, -25};
    const float f[] = {3e9F};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(14), WEFT_ARGS(TEST_BUFFER(device, v), TEST_BUFFER(device, f), out));
    TEST_EXPECT(out, expected);
}

// A driver's compiler may see through a struct that Weft keeps in memory.
static void a_zero_from_local_memory_is_an_ordinary_float(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        struct Record { int count; short levels[3]; float zero; };
        kernel void k(const float *x, float4 *out) {
            Record record;
            float infinite = x[record.levels[dispatch_x()]];
            out[dispatch_x()] = float4(x[1] / record.zero, x[1] / (double)record.zero, isnan(infinite * record.zero),
                                       x[1] * record.count);
        }
    ));
    const float x[] = {INFINITY, -2}, expected[] = {-INFINITY, -INFINITY, 1, -0.0F};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(TEST_BUFFER(device, x), out));
    TEST_EXPECT(out, expected);
}

static void a_thread_keeps_the_values_of_its_own_last_turn(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(const int *first, int4 *out) {
            int x = first[dispatch_x()], before, turns = 0;
            do {
                before = x + 1;
                x = before * 3;
            } while (++turns < 9 && x < 200);
            short narrow = dispatch_y();
            for (int round = 0; round <= dispatch_y(); round++) {
                int count = 0;
                do narrow++;
                while (++count < 4 && first[dispatch_x()]);
            }
            if (first[dispatch_x()] == 7) return;
            out[dispatch_x()] = int4(before, x * 5, turns, narrow);
        }
    ));
    const int first[] = {0, 5, 30, 100},
              expected[] = {121, 1815, 5, 1, 175, 2625, 4, 4, 94, 1410, 2, 4, 101, 1515, 1, 4};
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, kernel, WEFT_GRID(4), WEFT_ARGS(TEST_BUFFER(device, first), out));
    TEST_EXPECT(out, expected);
}

static void roots_of_squares_are_exact(void **state) {
    enum { COUNT = 4097 };
    weft_device *device = *state;
    int *k = SCRATCH(int, COUNT);
    for (int i = 0; i < COUNT; i++) k[i] = i;
    weft_buffer *buffer = BUFFER_OF(device, k, COUNT);
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void roots(int *k) {
            uint i = dispatch_id().x;
            k[i] = (int)sqrt((float)(k[i] * k[i]));
        }
    ));
    test_run(device, kernel, WEFT_GRID(COUNT), WEFT_ARGS(buffer));
    TEST_EXPECT_N(buffer, k, COUNT);
}

static void trial_division_finds_every_prime(void **state) {
    enum { LIMIT = 100000 };
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(bool *is_prime) {
            int n = dispatch_id().x, bound = (int)sqrt((float)n);
            for (int d = 2; d <= bound; d++)
                if (n % d == 0) return;
            is_prime[n] = n >= 2;
        }
    ));
    weft_buffer *out = test_buffer(device, NULL, LIMIT);
    test_run(device, kernel, WEFT_GRID(LIMIT), WEFT_ARGS(out));
    const uint8_t *is_prime = read_back(out);
    int count = 0;
    for (int n = 0; n < LIMIT; n++) count += is_prime[n];
    assert_int_equal(count, 9592);
}

static void default_math_is_not_approximate(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(float *x) {
            x[0] = tanh(x[0]);
            x[1] = x[1] != x[1];
            x[2] = (x[2] + 1) - x[2];
            x[3] = x[3] * 0.5f;
        }
    ));
    const float tiny = weft_device_query(device, WEFT_CAP_SUBNORMALS) ? 0x1p-140F : 0x1p-125F;
    const float x[] = {100, NAN, 1e10F, tiny}, expected[] = {1, 1, 0, tiny / 2};
    weft_buffer *buffer = TEST_BUFFER(device, x);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(buffer));
    TEST_EXPECT(buffer, expected);
}

// Only the source decides what is fused: no back end does, across statements or in a precise kernel.
static void multiply_add_is_fused_only_within_an_expression(void **state) {
    weft_device *device = *state;
    const char *text = WEFT_SOURCE(
        kernel void k(float *x) {
            float a = x[0], c = x[1], product = a * a;
            x[0] = a * a + c;
            x[1] = product + c;
        }
    );
    const float x[] = {1 + 0x1p-12F, -1};
    for (int precise = 0; precise < 2; precise++) {
        bool fuses = !precise && weft_device_query(device, WEFT_CAP_FUSED_MULTIPLY_ADD);
        const float expected[] = {!fuses ? 0x1p-11F : 0x1p-11F + 0x1p-24F, 0x1p-11F};
        weft_buffer *buffer = TEST_BUFFER(device, x);
        weft_kernel *kernel = compile_desc(device, WEFT_KERNEL_DESC(.source = text, .precise = precise));
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(buffer));
        TEST_EXPECT(buffer, expected);
    }
}

typedef struct mixed {
    float a[4];
    float b;
    bool c;
    _Alignas(8) uint16_t d[4];
    _Alignas(16) float m[3][4];
} mixed;
_Static_assert(offsetof(mixed, b) == 16 && offsetof(mixed, c) == 20 && offsetof(mixed, d) == 24, "layout");
_Static_assert(offsetof(mixed, m) == 32 && sizeof(mixed) == 80, "layout");

static void struct_layout_is_the_hosts(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        struct Mixed { float3 a; float b; bool c; half3 d; float3x3 m; };
        kernel void k(Mixed *items, Mixed given) {
            uint i = dispatch_id().x;
            switch (i) {
            case 0: items[i].a = float3(-1, -2, -3); break;
            case 1: items[i].b = sizeof(Mixed); break;
            case 2: items[i].c = !items[i].c; break;
            case 3: items[i].d.y = 1; break;
            case 4: items[i].m[2] = items[i].a; break;
            default: items[i] = given;
            }
        }
    ));
    mixed items[7] = {0};
    for (int i = 0; i < 7; i++) {
        items[i].b = (float)i + 0.5F;
        items[i].c = i % 2 == 0;
        for (int k = 0; k < 3; k++)
            items[i].a[k] = (float)(10 * i + k), items[i].d[k] = (uint16_t)(0x4000 + 16 * i + k);
        for (int k = 0; k < 9; k++) items[i].m[k / 3][k % 3] = (float)(100 * i + k);
    }
    weft_buffer *buffer = BUFFER_OF(device, items, 6);
    test_run(device, kernel, WEFT_GRID(6), WEFT_ARGS(buffer, WEFT_VALUE(items[6])));

    memcpy(items[0].a, (float[]){-1, -2, -3}, sizeof(float[3]));
    items[1].b = 80;
    items[2].c = false;
    items[3].d[1] = 0x3C00;
    memcpy(items[4].m[2], items[4].a, sizeof(float[3]));
    items[5] = items[6];
    const mixed *got = read_back(buffer);
    for (int i = 0; i < 6; i++) { // padding has no defined content
        assert_memory_equal(got[i].a, items[i].a, sizeof(float[3]));
        assert_true(got[i].b == items[i].b);
        assert_int_equal(got[i].c, items[i].c);
        assert_memory_equal(got[i].d, items[i].d, sizeof(uint16_t[3]));
        for (int k = 0; k < 3; k++) assert_memory_equal(got[i].m[k], items[i].m[k], sizeof(float[3]));
    }
}

// ---- Code that could explode ----

static const char *const targets[] = {"ir", "llvm:avx2", "ptx"};

static size_t emitted_size(const char *text, const char *target) {
    weft_error *error = NULL;
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.source = text), target, &error);
    TEST_OK(error);
    size_t size = weft_blob_size(code);
    weft_blob_release(code);
    return size;
}

// Four operations a line.
static const char *straight_line(uint32_t operations) {
    source text = {0};
    append(&text, "kernel void k(uint *v) {\nuint x = v[dispatch_id().x], y = 1;\n");
    for (uint32_t line = 0; line < operations / 4; line++)
        append(&text, "y += x >> %u; x = (x ^ y) + %u;\n", line % 13 + 1, line + 1);
    append(&text, "v[dispatch_id().x] = x;\n}\n");
    return text.text;
}

// Level n calls level n - 1 twice, though each thread takes only one of the calls.
static const char *call_chain(int levels) {
    source text = {0};
    append(&text, "uint f0(uint x) { return x * 7; }\n");
    for (int level = 1; level <= levels; level++)
        append(&text, "uint f%d(uint x) { if (x & 1) return f%d(x >> 1) + %d; return f%d(x >> 1) * 3; }\n", level,
               level - 1, level, level - 1);
    append(&text, "kernel void k(uint *v) { v[dispatch_id().x] = f%d(v[dispatch_id().x]); }\n", levels);
    return text.text;
}

static uint32_t chain_result(int level, uint32_t x) {
    if (level == 0) return x * 7;
    return x & 1 ? chain_result(level - 1, x >> 1) + (uint32_t)level : chain_result(level - 1, x >> 1) * 3;
}

static void emitted_code_grows_linearly(void **state) {
    (void)state;
    for (size_t t = 0; t < TEST_COUNT(targets); t++) {
        size_t small = emitted_size(straight_line(2000), targets[t]);
        assert_in_range(emitted_size(straight_line(20000), targets[t]), 5 * small, 13 * small);
        assert_in_range(emitted_size(call_chain(25), targets[t]), 1, 2 << 20);
    }
}

static void pointers_that_multiply_the_code_are_refused(void **state) {
    (void)state;
    enum { COUNT = 300 };
    source text = {0};
    append(&text, "kernel void k(int *v) {\nint *p[%d];\n", COUNT);
    for (int i = 0; i < COUNT; i++) append(&text, "int a%d; p[%d] = &a%d;\n", i, i, i);
    for (int i = 0; i < COUNT; i++) append(&text, "*p[v[%d]] = %d;\n", i, i);
    append(&text, "v[0] = a0;\n}\n");
    weft_error *error = NULL;
    assert_null(weft_kernel_emit(WEFT_KERNEL_DESC(.source = text.text), "ir", &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "any of 300 variables");
}

static void long_straight_line(void **state) {
    enum { THREADS = 19, OPERATIONS = 2000 };
    weft_device *device = *state;
    uint32_t *v = random_words(THREADS, 1);
    weft_buffer *buffer = BUFFER_OF(device, v, THREADS);
    test_run(device, compile(device, straight_line(OPERATIONS)), WEFT_GRID(THREADS), WEFT_ARGS(buffer));
    for (int i = 0; i < THREADS; i++)
        for (uint32_t line = 0, y = 1; line < OPERATIONS / 4; line++) {
            y += v[i] >> (line % 13 + 1);
            v[i] = (v[i] ^ y) + line + 1;
        }
    TEST_EXPECT_N(buffer, v, THREADS);
}

// More than the cpu back end writes in place. Some threads leave before the end.
static void hundreds_of_accesses(void **state) {
    enum { THREADS = 37, LINES = 80, WORDS = THREADS + LINES };
    weft_device *device = *state;
    source text = {0};
    append(&text, "kernel void k(const uint *in, uint *out) {\nuint i = dispatch_id().x, x = 1;\n");
    for (int line = 0; line < LINES; line++)
        append(&text, "x = x * 3 + in[i + %d]; out[%d + i] = x; %s\n", line, line * THREADS,
               line == LINES - 8 ? "if (i % 3 == 0) return;" : "");
    append(&text, "}\n");
    uint32_t *in = random_words(WORDS, 1), expected[LINES * THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        for (uint32_t line = 0, x = 1; line < (i % 3 ? LINES : LINES - 7); line++)
            expected[line * THREADS + i] = x = x * 3 + in[i + line];
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    test_run(device, compile(device, text.text), WEFT_GRID(THREADS), WEFT_ARGS(BUFFER_OF(device, in, WORDS), out));
    TEST_EXPECT(out, expected);
}

static void a_flag_is_set_in_a_loop_from_a_comparison_before_it(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = compile(device, WEFT_SOURCE(
        kernel void k(uint n, int *x) {
            int turns = x[dispatch_x()], digits = 0;
            bool flag = turns & 1, later = n > 5;
            for (int i = 0; i < turns; i++) {
                digits = 10 * digits + (flag ? 2 : 1);
                flag = later;
            }
            x[dispatch_x()] = digits;
        }
    ));
    const int turns[] = {0, 1, 2, 3, 4}, expected[][5] = {{0, 2, 11, 211, 1111}, {0, 2, 12, 222, 1222}};
    for (int is_large = 0; is_large < 2; is_large++) {
        weft_buffer *x = TEST_BUFFER(device, turns);
        test_run(device, kernel, WEFT_GRID(TEST_COUNT(turns)), WEFT_ARGS(5 + is_large, x));
        TEST_EXPECT(x, expected[is_large]);
    }
}

static void comparisons_with_three_outcomes_beside_doubles(void **state) {
    enum { FORMS = 9 };
    weft_device *device = *state;
    const int pairs[][2] = {{3, 7}, {7, 7}, {9, 7}}, signs[] = {-1, 0, 1};
    const char *const types[] = {"int", "uint", "long", "ulong"};
    double expected[TEST_COUNT(pairs)][FORMS];
    for (size_t pair = 0; pair < TEST_COUNT(pairs); pair++)
        for (int form = 0; form < FORMS; form++) expected[pair][form] = signs[pair];
    for (size_t t = 0; t < TEST_COUNT(types); t++) {
        weft_kernel *kernel = compile(device, text_of("typedef %s T; %s", types[t], WEFT_SOURCE(
            noinline int less(T a, T b) { return a < b; }
            kernel void k(const int2 *pairs, double *out) {
                uint i = dispatch_x();
                T a = pairs[i].x, b = pairs[i].y;
                int forms[] = {(a > b) - (a < b), a == b ? 0 : a < b ? -1 : 1, a < b ? -1 : a != b,
                               a < b ? -1 : a > b ? 1 : 0, a >= b ? !(a <= b) : -1, (a > 7) - (a < 7),
                               a <= 6 ? -1 : a >= 8, (a == b ? a : a + (a < b ? -1 : 1)) - a,
                               less(b, a) - less(a, b)};
                for (int form = 0; form < 9; form++) out[9 * i + form] = forms[form];
            }
        )));
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(TEST_COUNT(pairs)), WEFT_ARGS(TEST_BUFFER(device, pairs), out));
        TEST_EXPECT(out, expected);
    }
}

static void a_false_comparison_is_a_zero_with_a_sign(void **state) {
    enum { FORMS = 9 };
    weft_device *device = *state;
    const char *const truths[] = {"(T)(n > 4)", "(n > 4 ? (T)1 : 0)", "(T)(int)(x > 4)", "(T)(uint)(n > 4 && x > 4)",
                                  "(T)marked(n, out)"};
    const double expected[][FORMS] = {{-0.0, -0.0, -0.0, -0.0, 0.0, -0.0, -0.0, 0.0, -INFINITY},
                                      {-1, -1, -5, -1, -1, -1, -3, 1, -1}};
    const int counts[] = {2, 5};
    for (size_t i = 0; i < 2 * TEST_COUNT(truths); i++) {
        if (!in_sample(i)) continue;
        weft_kernel *kernel = compile(device, text_of("typedef %s T;\n#define TRUTH %s\n%s", i % 2 ? "double" : "float", truths[i / 2], WEFT_SOURCE(
            int marked(int n, double *out) {
                if (n <= 4) return 0;
                out[9 * dispatch_x()] = 7;
                return 1;
            }
            precise kernel void k(const int *counts, double *out) {
                int n = counts[dispatch_x()];
                T x = n, zero = 0;
                T forms[] = {-TRUTH, TRUTH * -1, TRUTH * -x, -zero - TRUTH, zero - TRUTH, -abs(TRUTH), -TRUTH * 3,
                             TRUTH + -zero, 1 / -TRUTH};
                for (int form = 0; form < 9; form++) out[9 * dispatch_x() + form] = forms[form];
            }
        )));
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(2), WEFT_ARGS(TEST_BUFFER(device, counts), out));
        TEST_EXPECT(out, expected);
    }
}

static void the_magnitude_of_the_least_integer_is_negative(void **state) {
    enum { USES = 6 };
    weft_device *device = *state;
    const char *const magnitudes[] = {"abs(x)", "(x < 0 ? -x : x)", "((x ^ x >> TOP) - (x >> TOP))",
                                      "(x < 0 ? ~x + 1 : x)", "(x * sign(x))"};
    const int places[] = {0, 1}; // below the top bit
    const int expected[][USES] = {{1, 0, 1, 1, -1, -1}, {0, 1, 0, 1, 1, 0}};
    for (size_t i = 0; i < 2 * TEST_COUNT(magnitudes); i++) {
        if (!in_sample(i)) continue;
        const char *type = i % 2 ? "long" : "int";
        weft_kernel *kernel = compile(device, text_of("typedef %s T; typedef u%s U;\n#define A %s\n%s", type, type, magnitudes[i / 2], WEFT_SOURCE(
            enum { TOP = 8 * sizeof(T) - 1 };
            kernel void k(volatile int *places, int *out) {
                for (int use = 0; use < 6; use++) {
                    T x = (T)-1 << (TOP - places[dispatch_x()]);
                    out[6 * dispatch_x() + use] = use == 0 ? A < 0 : use == 1 ? A >= 0 : use == 2 ? (U)A > ~(U)0 >> 1 :
                                                  use == 3 ? (float)(U)A > 0 : use == 4 ? sign(A) : min(A, 0) >> TOP;
                }
            }
        )));
        weft_buffer *out = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(2), WEFT_ARGS(TEST_BUFFER(device, places), out));
        TEST_EXPECT(out, expected);
    }
}

static void the_low_bits_of_a_large_float_are_zeros(void **state) {
    const float x[] = {0x1p63F, 0x1.000002p40F, 0x1p32F};
    const int expected[] = {0, 2, 0};
    weft_kernel *kernel = compile(
        *state, WEFT_SOURCE(
        kernel void k(const float *x, int *out) { out[dispatch_x()] = (short)((long)(ulong)x[dispatch_x()] >> 16); }
    ));
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(TEST_COUNT(x)), WEFT_ARGS(TEST_BUFFER(*state, x), out));
    TEST_EXPECT(out, expected);
}

static void deep_chain_of_calls(void **state) {
    enum { THREADS = 19, LEVELS = 25 };
    weft_device *device = *state;
    uint32_t *v = random_words(THREADS, 1);
    weft_buffer *buffer = BUFFER_OF(device, v, THREADS);
    test_run(device, compile(device, call_chain(LEVELS)), WEFT_GRID(THREADS), WEFT_ARGS(buffer));
    for (int i = 0; i < THREADS; i++) v[i] = chain_result(LEVELS, v[i]);
    TEST_EXPECT_N(buffer, v, THREADS);
}

int main(void) {
    const struct CMUnitTest once[] = {cmocka_unit_test(emitted_code_grows_linearly),
                                      cmocka_unit_test(pointers_that_multiply_the_code_are_refused)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_lanes_do_nothing),
        cmocka_unit_test(integer_rules_hold_for_variables_and_literals),
        cmocka_unit_test(a_zero_from_local_memory_is_an_ordinary_float),
        cmocka_unit_test(a_thread_keeps_the_values_of_its_own_last_turn),
        cmocka_unit_test(roots_of_squares_are_exact),
        cmocka_unit_test(trial_division_finds_every_prime),
        cmocka_unit_test(default_math_is_not_approximate),
        cmocka_unit_test(multiply_add_is_fused_only_within_an_expression),
        cmocka_unit_test(struct_layout_is_the_hosts),
        cmocka_unit_test(a_flag_is_set_in_a_loop_from_a_comparison_before_it),
        cmocka_unit_test(comparisons_with_three_outcomes_beside_doubles),
        cmocka_unit_test(a_false_comparison_is_a_zero_with_a_sign),
        cmocka_unit_test(the_magnitude_of_the_least_integer_is_negative),
        cmocka_unit_test(the_low_bits_of_a_large_float_are_zeros),
        cmocka_unit_test(long_straight_line),
        cmocka_unit_test(hundreds_of_accesses),
        cmocka_unit_test(deep_chain_of_calls),
    };
    int failed = TEST_ONCE("code size", once);
    return failed | RUN_IN_MODES(MODES_IN_RANGE | MODE_VALIDATE, "hazards", tests);
}
