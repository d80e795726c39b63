// The results that leave no room for error.
#include <math.h>
#include <stdio.h>

#include "suite.h"

static call calls[MAX_CALLS];
static double results[MAX_CALLS], expected[MAX_CALLS];
static size_t call_count;

static bool is_special(double x) { return x == 0 || !isfinite(x); }

// MPFR follows C's Annex F for these. A finite answer, such as pi, must be the nearest number.
void special_values_follow_ieee(void **state) {
    for (const function *f = functions; f < functions + FUNCTION_COUNT; f++) {
        if (!is_tried(f)) continue;
        for (const format *type = formats; type < formats + format_count(*state); type++) {
            subject s = compile_subject(*state, f, type, false);
            size_t count = edge_calls(f, type, calls);
            evaluate(&s, calls, count, results);
            for (size_t i = 0; i < count; i++)
                if (is_special(calls[i].x) || (f->binary && is_special(calls[i].y)))
                    expect_same(&s, calls[i], results[i], round_to(type, true_value(f, calls[i])));
            test_release_all();
        }
    }
}

// Notes a case, unless the format cannot hold one of its numbers.
static void add_case(const format *type, long double x, long double y, long double result) {
    if (round_to(type, x) != x || round_to(type, y) != y || round_to(type, result) != result) return;
    assert_true(call_count < MAX_CALLS);
    calls[call_count] = (call){(double)x, (double)y};
    expected[call_count++] = (double)result;
}

static void check_cases(weft_device *device, const format *type, const char *name) {
    size_t count = call_count;
    call_count = 0;
    if (!is_tried(function_named(name))) return;
    subject s = compile_subject(device, function_named(name), type, false);
    evaluate(&s, calls, count, results);
    for (size_t i = 0; i < count; i++) expect_same(&s, calls[i], results[i], expected[i]);
}

static void check_pow(weft_device *device, const format *type) {
    for (int base = -100; base <= 100; base++) {
        long double power = base;
        for (int n = 1; base != 0 && n <= 53 && fabsl(power) < 0x1p53L; n++) {
            add_case(type, base, n, power);
            power *= base;
        }
    }
    for (int n = -1074; n <= 1023; n++) add_case(type, 2, n, ldexpl(1, n));
    for (int k = 1; k <= 1000; k++) add_case(type, (long double)k * k, 0.5, k);
    uint64_t seed = 1;
    for (int i = 0; i < 4000; i++) {
        double x = decode(type, random_bits(&seed));
        add_case(type, x, 1, x);
        add_case(type, 1, x, 1);
    }
    check_cases(device, type, "pow");
}

static void check_exponentials(weft_device *device, const format *type) {
    for (int n = -1074; n <= 1023; n++) add_case(type, n, 0, ldexpl(1, n));
    check_cases(device, type, "exp2");
    for (int n = -1074; n <= 1023; n++) add_case(type, ldexpl(1, n), 0, n);
    check_cases(device, type, "log2");

    long double tens[23] = {1};
    for (int n = 1; n <= 22; n++) tens[n] = 10 * tens[n - 1];
    for (int n = 0; n <= 22; n++) add_case(type, n, 0, tens[n]);
    check_cases(device, type, "exp10");
    for (int n = 0; n <= 22; n++) add_case(type, tens[n], 0, n);
    check_cases(device, type, "log10");
}

static void check_roots(weft_device *device, const format *type) {
    for (int k = -3000; k <= 3000; k++) add_case(type, (long double)k * k * k, 0, k);
    for (int n = -358; n <= 341; n++) add_case(type, ldexpl(27, 3 * n), 0, ldexpl(3, n));
    check_cases(device, type, "cbrt");
    for (int n = -537; n <= 511; n++) add_case(type, ldexpl(1, 2 * n), 0, ldexpl(1, -n));
    check_cases(device, type, "rsqrt");
    for (int n = -1074; n <= 1023; n++) add_case(type, ldexpl(3, n), ldexpl(-4, n), ldexpl(5, n));
    for (int m = 2; m <= 40; m++)
        for (int n = 1; n < m; n++) add_case(type, m * m - n * n, 2 * m * n, m * m + n * n);
    check_cases(device, type, "hypot");
}

static void check_landmarks(weft_device *device, const format *type) {
    static const struct {
        const char *name;
        long double x, result;
    } landmarks[] = {
        {"exp", 1, M_El},   {"expm1", -100, -1},  {"log", 1, 0},   {"log", 2, M_LN2l},  {"sin", M_PI_2l, 1},
        {"cos", M_PIl, -1}, {"asin", 1, M_PI_2l}, {"acos", 1, 0},  {"acos", -1, M_PIl}, {"atan", 1, M_PI_4l},
        {"tanh", 100, 1},   {"tanh", -100, -1},   {"acosh", 1, 0}, {"erf", 10, 1},      {"erf", -10, -1},
    };
    for (size_t i = 0; i < TEST_COUNT(landmarks); i++) {
        add_case(type, round_to(type, landmarks[i].x), 0, round_to(type, landmarks[i].result));
        check_cases(device, type, landmarks[i].name);
    }
}

void representable_results_are_exact(void **state) {
    for (const format *type = formats; type < formats + format_count(*state); type++) {
        check_pow(*state, type);
        check_exponentials(*state, type);
        check_roots(*state, type);
        check_landmarks(*state, type);
        test_release_all();
    }
}

// A literal is folded by the compiler, and a uniform argument takes scalar code: two more ways to compute the result.
static void check_literal_and_uniform(weft_device *device, const function *f, const format *type) {
    static const call arguments[] = {{0.71875, 3}, {1.5, -0.25}, {0x1p100, 7}, {0x1p-140, 0.5}};
    enum { COUNT = TEST_COUNT(arguments) };
    char source[1024];
    int length = snprintf(source, sizeof source,
                          "typedef %s T;\n"
                          "T f(T x, T y) { return %s(x%s); }\n"
                          "kernel void constants(T x, T y, double *out) { out[0] = f(x, y);",
                          type->name, f->name, f->binary ? ", y" : "");
    for (size_t i = 0; i < COUNT; i++)
        length += snprintf(source + length, sizeof source - (size_t)length, " out[%zu] = f(%a, %a);", i + 1,
                           arguments[i].x, arguments[i].y);
    snprintf(source + length, sizeof source - (size_t)length, " }");

    subject s = compile_subject(device, f, type, false);
    evaluate(&s, arguments, COUNT, expected);
    weft_kernel *kernel = test_compile(device, source);
    weft_buffer *out = test_buffer(device, NULL, (COUNT + 1) * sizeof(double));
    for (size_t i = 0; i < COUNT; i++) {
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(arguments[i].x, arguments[i].y, out));
        test_read(out, results, (COUNT + 1) * sizeof(double));
        expect_same(&s, arguments[i], results[0], expected[i]);
        expect_same(&s, arguments[i], results[i + 1], expected[i]);
    }
    test_release_all();
}

void literal_and_uniform_arguments_give_the_same_bits(void **state) {
    for (const function *f = functions; f < functions + FUNCTION_COUNT; f++) {
        if (!is_tried(f)) continue;
        check_literal_and_uniform(*state, f, &formats[FLOAT]);
        if (format_count(*state) > DOUBLE) check_literal_and_uniform(*state, f, &formats[DOUBLE]);
    }
}
