// Runs the programs of as_c/ and dialect/ on every back end. cases.h says how they are written.
#include "front/cases.h"
#include "support/harness.h"

#include <string.h>

static case_log got, wanted;

static void run_program(weft_device *device, const char *path) {
    weft_buffer *log = test_buffer(device, NULL, sizeof got);
    test_run(device, test_compile_desc(device, WEFT_KERNEL_DESC(.path = path)), WEFT_GRID(1), WEFT_ARGS(log, 1));
    test_read(log, &got, sizeof got);
    assert_in_range(got.count, 1, LOG_CAPACITY - 1);
}

static double real_of(int64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static bool differ(const char *path, log_entry entry, log_entry expected) {
    if (entry.line == expected.line && entry.value == expected.value) return false;
    print_error("%s:%d: got %lld (%a), but line %d wants %lld (%a)\n", path, (int)entry.line, (long long)entry.value,
                real_of(entry.value), (int)expected.line, (long long)expected.value, real_of(expected.value));
    return true;
}

static void compare_with_c(weft_device *device, const char *path, void (*oracle)(case_log *, int)) {
    run_program(device, path);
    wanted.count = 0;
    oracle(&wanted, 1);
    int wrong = 0;
    for (int64_t i = 0; i < got.count && i < wanted.count && wrong < 10; i++)
        wrong += differ(path, got.entries[i], wanted.entries[i]);
    assert_int_equal(wrong, 0);
    assert_int_equal(got.count, wanted.count);
}

static void compare_pairs(weft_device *device, const char *path) {
    run_program(device, path);
    int wrong = 0;
    for (int64_t i = 0; i < got.count; i += 2) wrong += differ(path, got.entries[i], got.entries[i + 1]);
    assert_int_equal(wrong, 0);
}

#define AS_C(name)                                                                                                     \
    void run_##name(case_log *out, int one);                                                                           \
    static void name(void **state) { compare_with_c(*state, "tests/front/as_c/" #name ".weft", run_##name); }
AS_C(declarations)
AS_C(expressions)
AS_C(literals)
AS_C(preprocessor)
AS_C(statements)
AS_C(unions)

void run_math(case_log *out, int one);
static void math(void **state) {
    TEST_NEED(*state, WEFT_CAP_SUBNORMALS); // they are among its arguments and its results
    compare_with_c(*state, "tests/front/as_c/math.weft", run_math);
}

#define DIALECT(name)                                                                                                  \
    static void name(void **state) { compare_pairs(*state, "tests/front/dialect/" #name ".weft"); }
DIALECT(functions)

DIALECT(members)
DIALECT(precision)
DIALECT(templates)
DIALECT(vectors)

static void fusing(void **state) {
    TEST_NEED(*state, WEFT_CAP_FUSED_MULTIPLY_ADD);
    compare_pairs(*state, "tests/front/dialect/fusing.weft");
}

static void the_precise_option_stops_fusing(void **state) {
    const char *source = "kernel void k(float *x) { x[0] = x[0] * x[0] - x[1]; }";
    TEST_NEED(*state, WEFT_CAP_FUSED_MULTIPLY_ADD);
    for (weft_bool precise = 0; precise < 2; precise++) {
        float x[] = {0x1.001p0F, 0x1.002p0F}, expected[] = {precise ? 0 : 0x1p-24F, 0x1.002p0F};
        weft_buffer *xs = TEST_BUFFER(*state, x);
        test_run(*state, test_compile_desc(*state, WEFT_KERNEL_DESC(.source = source, .precise = precise)),
                 WEFT_GRID(1), WEFT_ARGS(xs));
        TEST_EXPECT(xs, expected);
    }
}

static void validation_names_the_line_of_an_access(void **state) {
    const char *source = "#define AT(i) x[i]\n"
                         "kernel void k(float *x, int n) {\n"
                         "    x[0] = (n < 2 && x[n] > 0) + (n < 2 ? x[n] : 0) +\n"
                         "           AT(n) +\n"
                         "           x[1];\n"
                         "}\n";
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = source, .validate = true));
    weft_error *error = NULL;
    weft_buffer *xs = test_buffer(*state, NULL, 2 * sizeof(float));
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(xs, 5), &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    assert_int_equal(weft_error_line(error), 4);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations),
        cmocka_unit_test(expressions),
        cmocka_unit_test(literals),
        cmocka_unit_test(math),
        cmocka_unit_test(preprocessor),
        cmocka_unit_test(statements),
        cmocka_unit_test(unions),
        cmocka_unit_test(functions),
        cmocka_unit_test(fusing),
        cmocka_unit_test(members),
        cmocka_unit_test(precision),
        cmocka_unit_test(templates),
        cmocka_unit_test(vectors),
        cmocka_unit_test(the_precise_option_stops_fusing),
        cmocka_unit_test(validation_names_the_line_of_an_access),
    };
    return TEST_ON_EVERY_DEVICE("front_programs", tests);
}
