// Printing and assertions.
#include "blocks/ways.h"

#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Printing ----

enum { MOST_MESSAGES = 1024 };

static char messages[MOST_MESSAGES][160];
static size_t message_count;

static void keep(const char *message, void *user) {
    (void)user;
    if (message_count < MOST_MESSAGES) snprintf(messages[message_count], sizeof messages[0], "%s", message);
    message_count++;
}

static weft_stream *hear(weft_stream *stream) {
    weft_error *error = NULL;
    weft_stream_set_print_callback(stream, keep, NULL, &error);
    TEST_OK(error);
    message_count = 0;
    return stream;
}

static void expect_messages(size_t count, const char *const *expected) {
    for (size_t i = 0; i < count && i < message_count; i++) assert_string_equal(messages[i], expected[i]);
    assert_int_equal(message_count, count);
}
#define EXPECT_MESSAGES(...) expect_messages(LIST(const char *, __VA_ARGS__))

static void build_every_type(void) {
    weft_value n = weft_kernel_parameter(b, "n", WEFT_INT), minus = weft_neg(b, n);
    weft_print(b, "", 0, NULL);
    weft_print(b, "{{{}}} {{}} 100%s\n\"\xc3\xa9\"", VALUES(n));
    weft_print(b, "{}{}", VALUES(weft_eq(b, n, I(3)), weft_ne(b, n, I(3))));
    weft_value integers[8];
    for (uint32_t i = 0; i < 8; i++) integers[i] = weft_cast(b, weft_scalar_type(WEFT_SCALAR_BYTE + i), minus);
    weft_print(b, "{} {} {} {} {} {} {} {}", 8, integers);
    weft_value thirds[3];
    for (uint32_t i = 0; i < 3; i++)
        thirds[i] = weft_cast(b, weft_scalar_type(WEFT_SCALAR_HALF + i), weft_div(b, D(1), n));
    weft_print(b, "{} {} {}", 3, thirds);
    weft_print(b, "{} {}", VALUES(MAKE(WEFT_FLOAT3, F(0.5F), n, minus), MAKE(WEFT_FLOAT2X2, I(1), I(2), n, I(4))));
    const weft_type *array = weft_array_type(b, VECTOR(BOOL, 2), 2);
    weft_value flags = MAKE(array, weft_gt(b, MAKE(WEFT_INT2, n, minus), I(0)), weft_zero(b, VECTOR(BOOL, 2)));
    weft_print(b, "{}", VALUES(MAKE(STRUCT("S", WEFT_BYTE, array, WEFT_LONG), minus, flags, weft_long(b, INT64_MIN))));
}

static void every_type_has_a_text(void **state) {
    FOR_EACH_WAY(w, *state, build_every_type, .source = WEFT_SOURCE(
        struct S { byte a; bool2 b[2]; long c; };
        kernel void k(int n) {
            print("");
            print("{{{}}} {{}} 100%s\n\"\xc3\xa9\"", n);
            print("{}{}", n == 3, n != 3);
            print("{} {} {} {} {} {} {} {}", byte(-n), ubyte(-n), short(-n), ushort(-n), -n, uint(-n), long(-n), ulong(-n));
            double third = 1 / double(n);
            print("{} {} {}", half(third), float(third), third);
            print("{} {}", float3(0.5, n, -n), float2x2(1, 2, n, 4));
            print("{}", (S){-n, {int2(n, -n) > 0}, 1l << 63});
        })) {
        hear(weft_device_stream(*state));
        test_run(*state, w.kernel, WEFT_GRID(1), WEFT_ARGS(3));
        EXPECT_MESSAGES("", "{3} {} 100%s\n\"\xc3\xa9\"", "truefalse",
                        "-3 253 -3 65533 -3 4294967293 -3 18446744073709551613", "0.3333 0.33333334 0.3333333333333333",
                        "(0.5, 3, -3) <(1, 3), (2, 4)>", "{-3, [(true, false), (false, false)], -9223372036854775808}");
    }
}

// The digits are those of NumPy's repr(), for the number as a half, a float and a double.
static void check_floats(weft_device *device) {
    static const double x[] = {0,    -0.0, NAN,  -INFINITY, 0.1,     100,      -1234.5, 0.0001,  0.00001234, 65504,
                               1e15, 1e16, 1e23, 0x1p-24,   0x1p-44, 0x1p-149, 0x1p90,  FLT_MAX, DBL_MAX,    0x1p-1074};
    weft_kernel *kernel = test_compile(device, WEFT_SOURCE(kernel void k(const double *x) {
        for (uint i = 0; i < size(x); i++) print("{} {} {}", half(x[i]), float(x[i]), x[i]);
    }));
    hear(weft_device_stream(device));
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(TEST_BUFFER(device, x)));
    EXPECT_MESSAGES("0 0 0", "-0 -0 -0", "nan nan nan", "-inf -inf -inf", "0.1 0.1 0.1", "100 100 100",
                    "-1234 -1234.5 -1234.5", "0.0001 0.0001 0.0001", "1.234e-05 1.234e-05 1.234e-05",
                    "65500 65504 65504", "inf 1000000000000000 1000000000000000", "inf 1e+16 1e+16", "inf 1e+23 1e+23",
                    "6e-08 5.9604645e-08 5.960464477539063e-08", "0 5.684342e-14 5.684341886080802e-14",
                    "0 1e-45 1.401298464324817e-45", "inf 1.2379401e+27 1.2379400392853803e+27",
                    "inf 3.4028235e+38 3.4028234663852886e+38", "inf inf 1.7976931348623157e+308", "0 0 5e-324");
}

static void floats_have_the_fewest_digits_that_read_back(void **state) { check_floats(*state); }

// A locale with a decimal comma is made here, since few machines have one installed.
static void floats_ignore_the_locale_and_the_rounding_mode(void **state) {
    char command[1024];
    snprintf(command, sizeof command,
             "cd '%s' && printf '<code_set_name> A\\nCHARMAP\\n<U002C> \\\\x2c\\nEND CHARMAP\\n' > map && "
             "printf 'LC_NUMERIC\\ndecimal_point \"<U002C>\"\\nthousands_sep \"\"\\ngrouping -1\\nEND LC_NUMERIC\\n' | "
             "localedef -c -f ./map ./comma 2> /dev/null; test -f comma/LC_NUMERIC",
             test_directory());
    if (system(command) != 0) skip(); // NOLINT(cert-env33-c)
    setenv("LOCPATH", test_directory(), 1);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    unsetenv("LOCPATH");
    assert_string_equal(localeconv()->decimal_point, ",");
    fesetround(FE_DOWNWARD);
    check_floats(*state);
}

static const char chatter[] = WEFT_SOURCE(
    noinline void say(uint i, uint turn) { print("{} says {} and {}", i, turn, ulong(i) * 1000 + turn); }
    kernel void k() block_size(64) {
        sync_block();
        for (uint turn = 0; turn < dispatch_x() % 3; turn++) say(dispatch_x(), turn);
    });

// Each message is whole, and each thread's come once and in order.
static void check_chatter(uint32_t threads) {
    uint32_t turns[512] = {0};
    for (size_t m = 0; m < message_count; m++) {
        unsigned long i = strtoul(messages[m], NULL, 10);
        assert_true(i < threads && turns[i] < i % 3);
        char expected[64];
        snprintf(expected, sizeof expected, "%lu says %u and %lu", i, turns[i], i * 1000 + turns[i]);
        assert_string_equal(messages[m], expected);
        turns[i]++;
    }
}

static void many_threads_print_whole_messages(void **state) {
    FOR_EACH_WAY(w, *state, NULL, .source = chatter) {
        hear(weft_device_stream(*state));
        test_run(*state, w.kernel, WEFT_GRID(300), 0, NULL);
        assert_int_equal(message_count, 300);
        check_chatter(300);
    }
}

static void messages_come_from_the_kernel_that_printed_them(void **state) {
    const char *source = "kernel void k(int n) { print(WORD \" {}\", n); }";
    weft_stream *stream = hear(weft_device_stream(*state));
    weft_error *error = NULL;
    // These differ only in their text, so the second may have the first's code from the cache.
    for (int n = 0; n < 4; n++) {
        const char *word = n % 2 ? "WORD=\"odd\"" : "WORD=\"even\"";
        weft_kernel *kernel = weft_kernel_compile(
            *state, WEFT_KERNEL_DESC(.source = source, .defines = &word, .define_count = 1), &error);
        weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(n), &error);
        weft_kernel_release(kernel);
    }
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    EXPECT_MESSAGES("even 0", "odd 1", "even 2", "odd 3");
}

static char logged[512];

static void keep_log(weft_log_level level, const char *message, void *user) {
    (void)level, (void)user;
    if (strstr(message, "lost")) snprintf(logged, sizeof logged, "%s", message);
}

static void what_does_not_fit_is_counted(void **state) {
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = keep_log), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(*state)), &error);
    weft_stream *stream =
        weft_stream_create(device, WEFT_STREAM_DESC(.label = "narrow", .print_buffer_size = 1024), &error);
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = chatter), &error);
    TEST_OK(error);
    // After a loss there is room again.
    for (uint32_t threads = 300; threads >= 3; threads /= 100) {
        logged[0] = 0;
        weft_dispatch(hear(stream), kernel, WEFT_GRID(threads), 0, NULL, &error);
        weft_stream_synchronize(stream, &error);
        TEST_OK(error);
        check_chatter(threads);
        assert_in_range(message_count, 3, 40);
        assert_int_equal(message_count + strtoul(logged, NULL, 10), threads);
        assert_int_equal(strstr(logged, "'narrow'") != NULL, threads == 300);
    }
    weft_kernel_release(kernel);
    weft_stream_release(stream);
    weft_device_release(device);
    weft_context_release(context);
}

// ---- Assertions ----

static const char checks[] = "void positive(int x) { assert(x > 0, \"x is {small}\"); }\n"
                             "kernel void k(int *x) block_size(16) {\n"
                             "    int own = x[dispatch_x()];\n"
                             "    positive(own);\n"
                             "    assert(own != 1);\n"
                             "    assume(own != 2);\n"
                             "    if (own == 3) unreachable();\n"
                             "    x[dispatch_x()] = own + 10;\n"
                             "}\n";

static void build_checks(void) {
    weft_file file = weft_builder_add_file(b, "checks.weft", NULL, 0);
    weft_value x = buffer("x", WEFT_INT, 0), own = weft_load(b, x, thread_index());
    weft_builder_set_position(b, file, 1, 1);
    weft_assert(b, weft_gt(b, own, I(0)), "x is {small}");
    weft_builder_set_position(b, file, 5, 1);
    BUILTIN("assert", weft_ne(b, own, I(1)));
    weft_builder_set_position(b, file, 6, 1);
    weft_assume(b, weft_ne(b, own, I(2)), NULL);
    weft_builder_set_position(b, file, 7, 1);
    weft_if(b, weft_eq(b, own, I(3)));
    ASK("unreachable");
    weft_end(b);
    weft_store(b, x, thread_index(), weft_add(b, own, I(10)));
}

// One thread of three has `value`. Whatever fails, each goes on to its store.
static weft_error *run_checks(weft_device *device, weft_kernel *kernel, int value) {
    weft_error *error = NULL;
    weft_buffer *x = TEST_BUFFER(device, ((int[]){5, value, 5}));
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(3), WEFT_ARGS(x), &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_EXPECT(x, ((int[]){15, value + 10, 15}));
    return error;
}

static void a_failed_check_is_an_error_under_validation_or_debug_info(void **state) {
    static const char *const phrases[][2] = {{"checks.weft:1:", "assertion failed: x is {small}"},
                                             {"checks.weft:5:", "assertion failed"},
                                             {"checks.weft:6:", "assumption failed"},
                                             {"checks.weft:7:", "unreachable code was reached"}};
    for (int validate = 0; validate < 2; validate++)
        FOR_EACH_WAY(w, *state, build_checks, .source = checks, .path = "checks.weft", .validate = validate,
                     .debug_info = !validate) {
            for (int value = 0; value < 4; value++) {
                weft_error *error = run_checks(*state, w.kernel, value);
                TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'k'", phrases[value][0], phrases[value][1]);
            }
            TEST_OK(run_checks(*state, w.kernel, 4));
        }
}

static void otherwise_checks_do_nothing(void **state) {
    FOR_EACH_WAY(w, *state, build_checks, .source = checks) {
        for (int value = 0; value < 4; value++) TEST_OK(run_checks(*state, w.kernel, value));
    }
}

static void misuse_is_refused(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_print(b, "{} {}", VALUES(I(1))), "has 2 placeholders, and is given 1 value");
    REFUSED(weft_print(b, "{{}}", VALUES(I(1))), "has 0 placeholders");
    REFUSED(weft_print(b, "a {:x}", VALUES(I(1))), "a lone '{' at byte 3");
    REFUSED(weft_print(b, "{}}", VALUES(I(1))), "a lone '}' at byte 3");
    REFUSED(weft_print(b, "{", 0, NULL), "a lone '{'");
    REFUSED(weft_print(b, NULL, 0, NULL), "needs a format");
    REFUSED(weft_print(b, "{}", 1, NULL), "a value is needed");
    REFUSED(weft_print(b, "{}", VALUES(buffer("p", WEFT_INT, 0))), "cannot print int *");
    REFUSED(weft_assert(b, weft_zero(b, WEFT_INT2), NULL), "use any() or all()");
    start();
    REFUSED(weft_print(b, "x", 0, NULL), "must be inside a function");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_has_a_text),
        cmocka_unit_test(floats_have_the_fewest_digits_that_read_back),
        cmocka_unit_test(floats_ignore_the_locale_and_the_rounding_mode),
        cmocka_unit_test(many_threads_print_whole_messages),
        cmocka_unit_test(messages_come_from_the_kernel_that_printed_them),
        cmocka_unit_test(what_does_not_fit_is_counted),
        cmocka_unit_test(a_failed_check_is_an_error_under_validation_or_debug_info),
        cmocka_unit_test(otherwise_checks_do_nothing),
    };
    const struct CMUnitTest refusals[] = {cmocka_unit_test(misuse_is_refused)};
    return TEST_ON_EVERY_DEVICE("printing and assertions", tests) | TEST_ONCE("printing refusals", refusals);
}
