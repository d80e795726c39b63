// What validation reports, and when.
#include "support/harness.h"

#include <string.h>

static const char *const shift_source = "kernel void shift(int by, const float *b, float *out) {\n"
                                        "    int i = dispatch_x();\n"
                                        "    out[i] = b[i + by];\n"
                                        "}\n";

static weft_kernel *compile_checked(weft_device *device, const char *source) {
    return test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .path = "checked.weft", .validate = true));
}

static weft_error *run(weft_device *device, weft_kernel *kernel, uint32_t threads, uint32_t count,
                       const weft_arg *args) {
    weft_error *error = NULL;
    assert_int_equal(weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(threads), count, args, &error),
                     WEFT_OK);
    weft_stream_synchronize(weft_device_stream(device), &error);
    return error;
}

static void reports_the_kernel_place_index_and_size(void **state) {
    float b[] = {1, 2, 3, 4}, cut_off[] = {3, 4, 0}, within[] = {2, 3, 4};
    weft_kernel *shift = compile_checked(*state, shift_source);
    weft_buffer *in =
        weft_buffer_create(*state, WEFT_BUFFER_DESC(.label = "heights", .size = sizeof b, .data = b), NULL);
    weft_buffer *out = test_buffer(*state, NULL, sizeof cut_off);
    weft_error *error = run(*state, shift, 3, WEFT_ARGS(2, in, out));
    assert_string_equal(weft_error_file(error), "checked.weft");
    assert_int_equal(weft_error_line(error), 3);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "checked.weft:3:", "kernel 'shift'", "index 4 ", "size 4\n", "'b'",
               "buffer 'heights'", "out[i] = b[i + by];");
    TEST_EXPECT(out, cut_off);

    test_run(*state, shift, WEFT_GRID(3), WEFT_ARGS(1, in, out));
    TEST_EXPECT(out, within);
    error = run(*state, shift, 3, WEFT_ARGS(-1, in, out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index -1 ", "size 4\n");
    weft_buffer_release(in);
}

static void checks_a_view_and_drops_the_write(void **state) {
    float b[] = {1, 2, 3, 4, 5};
    weft_buffer *out = test_buffer(*state, NULL, 4 * sizeof(float));
    weft_error *error =
        run(*state, compile_checked(*state, shift_source), 5, WEFT_ARGS(0, TEST_BUFFER(*state, b), out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "'out'", "index 4 ", "size 4\n");
    TEST_EXPECT_N(out, b, 4);
}

static void counts_in_elements(void **state) {
    weft_kernel *kernel = compile_checked(*state, WEFT_SOURCE(
        struct Body { float3 at; float mass; };
        kernel void k(long i, Body *bodies) { bodies[i].mass = 1; }
    ));
    weft_buffer *bodies = test_buffer(*state, NULL, 3 * 32);
    weft_error *error = run(*state, kernel, 1, WEFT_ARGS(5000000000, bodies));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index 5000000000 ", "'bodies'", "size 3\n");
    error = run(*state, kernel, 1, WEFT_ARGS(-2, bodies));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index -2 ", "size 3\n");
}

static void checks_arrays_and_pointers(void **state) {
    weft_kernel *kernel = compile_checked(*state, WEFT_SOURCE(
        constant int primes[5] = {2, 3, 5, 7, 11};
        int at(const int *p, int i) { return p[i]; }
        kernel void k(int which, int i, int *out) {
            int local[3] = {1, 2, 3};
            int *maybe = i > 0 ? out : 0;
            if (which == 0) out[0] = local[i];
            if (which == 1) out[0] = primes[i];
            if (which == 2) out[0] = at(local, i);
            if (which == 3) out[0] = *maybe;
            if (which == 4) out[0] = *(int *)((ubyte *)out + i);
        }
    ));
    weft_buffer *out = test_buffer(*state, NULL, 8);
    weft_error *error = run(*state, kernel, 1, WEFT_ARGS(0, 3, out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index 3 ", "size 3\n");
    error = run(*state, kernel, 1, WEFT_ARGS(1, -6, out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index -6 ", "size 5\n");
    error = run(*state, kernel, 1, WEFT_ARGS(2, 7, out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index 7 ", "size 3\n");
    error = run(*state, kernel, 1, WEFT_ARGS(3, 0, out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "null pointer");
    error = run(*state, kernel, 1, WEFT_ARGS(4, 2, out));
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "4 bytes at byte 2", "misaligned", "'out'");
}

// By the wait, the kernel and the buffer are released and thousands of other dispatches have run.
static void names_the_first_dispatch_that_failed(void **state) {
    weft_stream *stream = weft_device_stream(*state);
    weft_kernel *shift = compile_checked(*state, shift_source);
    weft_buffer *good = test_buffer(*state, NULL, 8), *out = test_buffer(*state, NULL, 4);
    weft_error *error = NULL;
    weft_kernel *culprit = weft_kernel_compile(
        *state, WEFT_KERNEL_DESC(.source = shift_source, .label = "culprit", .validate = true), &error);
    weft_buffer *victim = weft_buffer_create(*state, WEFT_BUFFER_DESC(.label = "victim", .size = 12), &error);
    for (int i = 0; i < 1500; i++) weft_dispatch(stream, shift, WEFT_GRID(1), WEFT_ARGS(0, good, out), &error);
    weft_dispatch(stream, culprit, WEFT_GRID(1), WEFT_ARGS(77, victim, out), &error);
    weft_kernel_release(culprit);
    weft_buffer_release(victim);
    for (int i = 0; i < 1500; i++) weft_dispatch(stream, shift, WEFT_GRID(1), WEFT_ARGS(i, good, out), &error);
    TEST_OK(error);

    float value;
    weft_buffer_read(out, 0, &value, sizeof value, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'culprit'", "buffer 'victim'", "index 77 ", "size 3\n");
    assert_int_equal(weft_stream_synchronize(stream, NULL), WEFT_OK);
}

static void belongs_to_one_stream(void **state) {
    weft_error *error = NULL;
    weft_stream *other = weft_stream_create(*state, NULL, &error);
    weft_kernel *shift = compile_checked(*state, shift_source);
    weft_buffer *in = test_buffer(*state, NULL, 4);
    weft_dispatch(other, shift, WEFT_GRID(1), WEFT_ARGS(1, in, test_buffer(*state, NULL, 4)), &error);
    test_run(*state, shift, WEFT_GRID(1), WEFT_ARGS(0, in, test_buffer(*state, NULL, 4)));
    assert_int_equal(weft_stream_synchronize(other, NULL), WEFT_ERR_VALIDATION);
    weft_stream_release(other);
    TEST_OK(error);
}

static void count_faults(weft_log_level level, const char *message, void *count) {
    *(int *)count += level == WEFT_LOG_ERROR && strstr(message, "index 1 ");
}

static void a_device_can_ask_for_it_and_logs_what_no_wait_saw(void **state) {
    int logged = 0;
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = count_faults, .log_user = &logged), &error);
    weft_device *device =
        weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .validate = true), &error);
    weft_kernel *shift =
        weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = shift_source, .unchecked = true), &error);
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error);
    weft_dispatch(weft_device_stream(device), shift, WEFT_GRID(1), WEFT_ARGS(1, buffer, buffer), &error);
    weft_buffer_release(buffer);
    weft_kernel_release(shift);
    weft_device_release(device);
    weft_context_release(context);
    TEST_OK(error);
    assert_int_equal(logged, 1);
}

static void without_it_the_access_is_silently_skipped(void **state) {
    float b[] = {1, 2, 3, 4}, expected[] = {3, 4, 0};
    weft_buffer *out = test_buffer(*state, b, sizeof expected);
    test_run(*state, test_compile(*state, shift_source), WEFT_GRID(100), WEFT_ARGS(2, TEST_BUFFER(*state, b), out));
    TEST_EXPECT(out, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_the_kernel_place_index_and_size),
        cmocka_unit_test(checks_a_view_and_drops_the_write),
        cmocka_unit_test(counts_in_elements),
        cmocka_unit_test(checks_arrays_and_pointers),
        cmocka_unit_test(names_the_first_dispatch_that_failed),
        cmocka_unit_test(belongs_to_one_stream),
        cmocka_unit_test(a_device_can_ask_for_it_and_logs_what_no_wait_saw),
        cmocka_unit_test(without_it_the_access_is_silently_skipped),
    };
    return TEST_ON_EVERY_DEVICE("validation", tests);
}
