// When a kernel is tuned, how often, and into what.
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONG_LAUNCH = 1 << 21, SIDE = 256, LINE = 256 };

static const char scale_source[] = "kernel void scale(float a, uint seed, float *x) {\n"
                                   "    x[dispatch_id().x] = a * x[dispatch_id().x] + (seed & 1);\n"
                                   "}";

static const char product_source[] = "kernel void product(int n, const float *a, const float *b, float *out) {\n"
                                     "    int x = dispatch_id().x, y = dispatch_id().y;\n"
                                     "    float sum = 0;\n"
                                     "    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];\n"
                                     "    out[y * n + x] = sum;\n"
                                     "}";

static void short_launches_are_never_tuned(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, scale_source);
    weft_buffer *x = test_buffer(device, NULL, 5000 * sizeof(float));
    uint64_t before = test_programs_made(device);
    for (uint32_t i = 0; i < 200; i++) test_run(device, kernel, WEFT_GRID(4000 + i), WEFT_ARGS(1.0F, i, x));
    assert_int_equal(test_programs_made(device), before);
}

static void the_second_long_launch_tunes_for_every_number_and_length(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, scale_source);
    weft_buffer *x = test_buffer(device, NULL, (LONG_LAUNCH + 100) * sizeof(float));
    uint64_t before = test_programs_made(device);
    test_run(device, kernel, WEFT_GRID(LONG_LAUNCH), WEFT_ARGS(0.0F, 1U, x));
    assert_int_equal(test_programs_made(device), before);
    for (uint32_t i = 0; i < 6; i++) {
        test_run(device, kernel, WEFT_GRID(LONG_LAUNCH + 7 * i), WEFT_ARGS((float)i, 2 * i + 1, x));
        assert_int_equal(test_programs_made(device), before + 1);
    }
    static float got[LONG_LAUNCH + 100];
    test_read(x, got, sizeof got);
    // x = i * x + 1, from the launch that first reaches each element.
    assert_true(got[0] == 326 && got[LONG_LAUNCH - 1] == 326 && got[LONG_LAUNCH] == 206);
    assert_true(got[LONG_LAUNCH + 34] == 1 && got[LONG_LAUNCH + 35] == 0);
}

// Of two matrices of small whole numbers, in buffers that may be too short, so that the sums are exact.
static void check_product(weft_device *device, weft_kernel *kernel, int n, int missing) {
    static float a[SIDE * SIDE], b[SIDE * SIDE], expected[SIDE * SIDE];
    for (int i = 0; i < n * n; i++) {
        a[i] = (float)(i % 7);
        b[i] = i < n * n - missing ? (float)(i % 5) : 0;
    }
    for (int i = 0; i < n * n; i++) {
        expected[i] = 0;
        for (int k = 0; k < n; k++) expected[i] += a[i / n * n + k] * b[k * n + i % n];
    }
    size_t size = (size_t)n * n * sizeof(float);
    weft_buffer *out = test_buffer(device, NULL, size);
    test_run(device, kernel, WEFT_GRID(n, n),
             WEFT_ARGS(n, test_buffer(device, a, size), test_buffer(device, b, size - missing * sizeof(float)), out));
    TEST_EXPECT_N(out, expected, (size_t)n * n);
}

static void an_argument_that_changes_stops_being_a_constant(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel =
        test_compile_desc(device, WEFT_KERNEL_DESC(.source = product_source, .tuning = WEFT_TUNING_ALWAYS));
    uint64_t before = test_programs_made(device);
    check_product(device, kernel, 35, 0);
    check_product(device, kernel, 35, 0);
    assert_int_equal(test_programs_made(device), before + 1);
    for (int n = 37; n < 48; n += 2) check_product(device, kernel, n, 0);
    assert_int_equal(test_programs_made(device), before + 2);
}

static void a_shorter_buffer_gets_its_checks_back(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel =
        test_compile_desc(device, WEFT_KERNEL_DESC(.source = product_source, .tuning = WEFT_TUNING_ALWAYS));
    for (int missing = 0; missing < 3; missing++) check_product(device, kernel, 32, missing);
}

// Tuned for buffers that are apart, the kernel reads x[i] once.
static void buffers_that_come_to_overlap_are_read_again(void **state) {
    weft_device *device = *state;
    const char *source = "kernel void k(const uint *x, uint *y) {\n"
                         "    uint i = dispatch_id().x;\n"
                         "    for (int turn = 0; turn < 100; turn++) y[i] += x[i] & 3;\n"
                         "}";
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
    uint32_t ones[64], apart[64], same[64];
    for (int i = 0; i < 64; i++) {
        ones[i] = 1;
        apart[i] = 101;
        same[i] = 4; // 1, 2, 4, and then nothing more is added
    }
    weft_buffer *x = TEST_BUFFER(device, ones), *y = TEST_BUFFER(device, ones);
    test_run(device, kernel, WEFT_GRID(64), WEFT_ARGS(x, y));
    test_run(device, kernel, WEFT_GRID(64), WEFT_ARGS(x, x));
    TEST_EXPECT(y, apart);
    TEST_EXPECT(x, same);
}

// A constant takes away the first kernel's barrier, and a range the second's warp operation.
static void threads_that_could_cooperate_but_never_do(void **state) {
    weft_device *device = *state;
    const char *source = "kernel void barrier(int n, uint *x) {\n"
                         "    for (int step = n; step > 0; step /= 2) sync_block();\n"
                         "    x[dispatch_id().x] = dispatch_id().x;\n"
                         "}\n"
                         "kernel void warp(int n, uint *x) {\n"
                         "    uint i = dispatch_id().x;\n"
                         "    x[i] = i > 5000 ? warp_active_sum(i) : i;\n"
                         "}";
    uint32_t expected[1040] = {0};
    for (uint32_t i = 0; i < 1000; i++) expected[i] = i;
    for (int i = 0; i < 2; i++) {
        weft_kernel *kernel = test_compile_desc(
            device, WEFT_KERNEL_DESC(.source = source, .name = i ? "warp" : "barrier", .tuning = WEFT_TUNING_ALWAYS));
        weft_buffer *x = test_buffer(device, NULL, sizeof expected);
        test_run(device, kernel, WEFT_GRID(1000), WEFT_ARGS(0, x));
        TEST_EXPECT(x, expected);
    }
}

static void a_kernel_is_tuned_four_times_at_most(void **state) {
    weft_device *device = *state;
    const char *source = "kernel void k(int a, int b, int c, int d, int e, int f, uint *x) {\n"
                         "    x[dispatch_id().x + a + b + c + d + e + f] += 1;\n"
                         "}";
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
    uint32_t expected[71] = {0};
    weft_buffer *x = TEST_BUFFER(device, expected);
    uint64_t before = test_programs_made(device);
    for (int i = 0; i < 7; i++) {
        test_run(device, kernel, WEFT_GRID(64),
                 WEFT_ARGS(+(i > 0), +(i > 1), +(i > 2), +(i > 3), +(i > 4), +(i > 5), x));
        for (int at = i; at < i + 64; at++) expected[at]++;
    }
    assert_int_equal(test_programs_made(device), before + 4);
    TEST_EXPECT(x, expected);
}

static void tuning_can_be_turned_off(void **state) {
    weft_device *device = *state;
    weft_kernel *kernels[3];
    kernels[0] = test_compile_desc(device, WEFT_KERNEL_DESC(.source = scale_source, .tuning = WEFT_TUNING_NEVER));
    kernels[1] = test_compile_desc(device, WEFT_KERNEL_DESC(.source = scale_source, .validate = true));
    setenv("WEFT_TUNING", "never", 1);
    kernels[2] = test_compile(device, scale_source);
    setenv("WEFT_TUNING", "often", 1);
    weft_error *error = NULL;
    assert_null(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = scale_source), &error));
    unsetenv("WEFT_TUNING");
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_TUNING", "'often'");
    assert_null(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = scale_source, .tuning = 3), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_kernel_desc.tuning");

    weft_buffer *x = test_buffer(device, NULL, LONG_LAUNCH * sizeof(float));
    uint64_t before = test_programs_made(device);
    for (int i = 0; i < 6; i++) test_run(device, kernels[i / 2], WEFT_GRID(LONG_LAUNCH), WEFT_ARGS(1.0F, 1U, x));
    assert_int_equal(test_programs_made(device), before);
}

static void tuned_code_is_cached(void **state) {
    weft_device *device = *state;
    const weft_kernel_desc *desc = WEFT_KERNEL_DESC(.source = product_source, .tuning = WEFT_TUNING_ALWAYS);
    check_product(device, test_compile_desc(device, desc), 33, 0);
    uint64_t compiles = weft_device_query(device, WEFT_STAT_COMPILES),
             hits = weft_device_query(device, WEFT_STAT_CACHE_HITS);
    check_product(device, test_compile_desc(device, desc), 33, 0);
    assert_int_equal(weft_device_query(device, WEFT_STAT_COMPILES), compiles);
    assert_int_equal(weft_device_query(device, WEFT_STAT_CACHE_HITS), hits + 2);
}

// Past the size at which stores go round the caches, and with a start that is not on a line.
static void a_large_output_is_written_whole(void **state) {
    enum { COUNT = 7 << 20 };
    weft_device *device = *state;
    const char *source = "kernel void k(uint *x) { x[dispatch_id().x] = 3 * dispatch_id().x; }";
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
    static uint32_t expected[COUNT];
    weft_buffer *whole = test_buffer(device, NULL, sizeof expected);
    for (uint32_t skipped = 0; skipped < 2; skipped++) {
        weft_buffer *view =
            weft_buffer_view(whole, skipped * sizeof(uint32_t), (COUNT - skipped) * sizeof(uint32_t), NULL);
        test_run(device, kernel, WEFT_GRID(COUNT - 3), WEFT_ARGS(view));
        weft_buffer_release(view);
        for (uint32_t i = 0; i < COUNT - 3; i++) expected[skipped + i] = 3 * i;
        TEST_EXPECT(whole, expected);
    }
}

static void note_tiles(weft_log_level level, const char *message, void *line) {
    (void)level;
    if (strstr(message, "has tiles")) snprintf(line, LINE, "%s", message);
}

// A clamp that stayed would cost each load a test of its lanes.
static void a_convolution_keeps_clear_of_its_clamps(void **state) {
    (void)state;
    enum { WIDTH = 1000 };
    const char *source = "kernel void k(int n, int r, const float *in, const float *weights, float *out) {\n"
                         "    int x = dispatch_id().x, y = dispatch_id().y;\n"
                         "    float sum = 0;\n"
                         "    for (int v = -r; v <= r; v++)\n"
                         "        for (int u = -r; u <= r; u++)\n"
                         "            sum += in[clamp(y + v, 0, n - 1) * n + clamp(x + u, 0, n - 1)] *\n"
                         "                   weights[(v + r) * (2 * r + 1) + u + r];\n"
                         "    out[y * n + x] = sum;\n"
                         "}";
    static char line[LINE];
    weft_context *context = weft_context_create(
        WEFT_CONTEXT_DESC(.log = note_tiles, .log_user = line, .log_level = WEFT_LOG_VERBOSE), NULL);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "cpu"), NULL);
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
    weft_buffer *in = test_buffer(device, NULL, sizeof(float[WIDTH][WIDTH])),
                *out = test_buffer(device, NULL, sizeof(float[WIDTH][WIDTH]));
    test_run(device, kernel, WEFT_GRID(WIDTH, WIDTH), WEFT_ARGS(WIDTH, 3, in, in, out));
    weft_device_release(device);
    weft_context_release(context);
    assert_non_null(strstr(line, " and 3, 3 and 3, 0 and 0"));
}

int main(void) {
    const struct CMUnitTest anywhere[] = {
        cmocka_unit_test(an_argument_that_changes_stops_being_a_constant),
        cmocka_unit_test(a_shorter_buffer_gets_its_checks_back),
        cmocka_unit_test(buffers_that_come_to_overlap_are_read_again),
        cmocka_unit_test(threads_that_could_cooperate_but_never_do),
        cmocka_unit_test(a_kernel_is_tuned_four_times_at_most),
        cmocka_unit_test(tuned_code_is_cached),
    };
    const struct CMUnitTest on_cpu[] = {
        cmocka_unit_test(short_launches_are_never_tuned),
        cmocka_unit_test(the_second_long_launch_tunes_for_every_number_and_length),
        cmocka_unit_test(tuning_can_be_turned_off),
        cmocka_unit_test(a_large_output_is_written_whole),
        cmocka_unit_test(a_convolution_keeps_clear_of_its_clamps),
    };
    unsetenv("WEFT_TUNING");
    return TEST_ON_DEVICE("cpu", "tuning", anywhere) | TEST_ON_DEVICE("cuda", "tuning", anywhere) |
           TEST_ON_DEVICE("vulkan", "tuning", anywhere) | TEST_ON_MOCK_GPU("tuning", anywhere) |
           TEST_ON_DEVICE("cpu", "when to tune", on_cpu);
}
