// How printed messages and failed assertions reach the host.
#include "streams/common.h"

#include <stdlib.h>

static transcript printed, logged;

static weft_stream *open_printing(weft_device *device, uint32_t size) {
    weft_error *error = NULL;
    memset(&printed, 0, sizeof printed);
    weft_stream *stream =
        weft_stream_create(device, WEFT_STREAM_DESC(.label = "talker", .print_buffer_size = size), &error);
    weft_stream_set_print_callback(stream, transcribe, &printed, &error);
    TEST_OK(error);
    return stream;
}

static weft_kernel *compile_say(weft_device *device) {
    return test_compile(device,
                        "kernel void say(uint base) { print(\"{} and {}\", base + dispatch_x(), ~dispatch_x()); }");
}

static weft_kernel *build_checker(weft_device *device, bool debug_info) {
    weft_error *error = NULL;
    weft_builder *b = weft_builder_create(&error);
    weft_kernel_begin(b, "built");
    weft_value n = weft_kernel_parameter(b, "n", WEFT_INT);
    weft_print(b, "{{{}}}", 1, &n);
    weft_builder_set_position(b, weft_builder_add_file(b, "made.dsl", "one\ntwo\n", 8), 2, 1);
    weft_assert(b, weft_lt(b, n, weft_int(b, 10)), "100% too {} large");
    weft_end(b);
    weft_module *module = weft_builder_finish(b, &error);
    weft_builder_release(b);
    TEST_OK(error);
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.module = module, .debug_info = debug_info));
    weft_module_release(module);
    return kernel;
}

static void messages_of_several_kernels_arrive_in_order(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = open_printing(*state, 0);
    const char *source = "kernel void k(float x) { print(\"{} {}\", float2(x, -2.5f), x > 0); print(\"100%s\"); }";
    weft_kernel *brief = weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = source), &error);
    weft_dispatch(stream, brief, WEFT_GRID(1), WEFT_ARGS(0.5), &error);
    weft_dispatch(stream, build_checker(*state, false), WEFT_GRID(1), WEFT_ARGS(-3), &error);
    weft_dispatch(stream, brief, WEFT_GRID(1), WEFT_ARGS(-1.5), &error);
    weft_kernel_release(brief);
    for (int wait = 0; wait < 2; wait++) {
        weft_stream_synchronize(stream, &error);
        TEST_OK(error);
        assert_string_equal(printed.text, "(0.5, -2.5) true\n100%s\n{-3}\n(-1.5, -2.5) false\n100%s\n");
    }
    weft_stream_release(stream);
}

// Each line of compile_say()'s is whole, and comes once.
static void expect_whole_lines(uint32_t most) {
    bool *seen = calloc(most, 1);
    size_t count = 0;
    for (char *at = printed.text; *at; at++, count++) {
        unsigned long id = strtoul(at, &at, 10);
        assert_memory_equal(at, " and ", 5);
        assert_int_equal(strtoul(at + 5, &at, 10), (uint32_t)~id);
        assert_true(*at == '\n' && id < most && !seen[id]);
        seen[id] = true;
    }
    free(seen);
    assert_int_equal(count, printed.count);
}

static void every_thread_is_heard_whole(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = open_printing(*state, 0);
    weft_dispatch(stream, compile_say(*state), WEFT_GRID(3001), WEFT_ARGS(0), &error);
    weft_stream_release(stream);
    TEST_OK(error);
    assert_int_equal(printed.count, 3001);
    expect_whole_lines(3001);
}

static void a_long_run_with_no_wait_loses_nothing(void **state) {
    enum { DISPATCHES = 2500 };
    static transcript expected;
    weft_kernel *say = compile_say(*state);
    for (int deferred = 0; deferred < 2; deferred++) {
        weft_error *error = NULL;
        weft_stream *stream = open_printing(*state, 32 << 10); // too small for all at once
        weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
        weft_stream_wait_timeline(stream, gate, (uint64_t)deferred, &error);
        memset(&expected, 0, sizeof expected);
        for (uint32_t i = 0; i < DISPATCHES; i++) {
            char line[32];
            snprintf(line, sizeof line, "%u and 4294967295", i);
            transcribe(line, &expected);
            weft_dispatch(stream, say, WEFT_GRID(1), WEFT_ARGS(i), &error);
        }
        weft_timeline_signal(gate, 1, &error);
        weft_stream_synchronize(stream, &error);
        TEST_OK(error);
        assert_string_equal(printed.text, expected.text);
        weft_timeline_release(gate);
        weft_stream_release(stream);
    }
}

static void a_loss_is_logged(void **state) {
    weft_error *error = NULL;
    weft_device *device = open_logging(*state, &logged);
    weft_stream *stream = open_printing(device, 1001);
    weft_kernel *say = compile_say(device);
    weft_dispatch(stream, say, WEFT_GRID(300), WEFT_ARGS(0), &error);
    weft_stream_synchronize(stream, &error);
    assert_int_equal(printed.count, 50); // of 20 bytes each
    expect_whole_lines(300);
    assert_non_null(strstr(logged.text, "250 of the messages printed on stream 'talker' were lost"));
    assert_non_null(strstr(logged.text, "6000"));
    weft_dispatch(stream, say, WEFT_GRID(50), WEFT_ARGS(0), &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_true(printed.count == 100 && logged.count == 1);
    weft_stream_release(stream);
    weft_device_release(device);
}

static void without_a_callback_messages_are_logged(void **state) {
    weft_error *error = NULL;
    weft_device *device = open_logging(*state, &logged);
    weft_stream *stream = weft_device_stream(device);
    weft_kernel *kernel = build_checker(device, false);
    memset(&printed, 0, sizeof printed);
    for (int n = 0; n < 3; n++) {
        if (n) weft_stream_set_print_callback(stream, n == 1 ? transcribe : NULL, &printed, &error);
        weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(n), &error);
    }
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_string_equal(logged.text, "{0}\n{2}\n");
    assert_string_equal(printed.text, "{1}\n");
    weft_device_release(device);
}

static void a_failed_assertion_gives_its_message_and_line(void **state) {
    const char *source = "kernel void check(uint *x) {\n"
                         "    x[dispatch_x()] += 1;\n"
                         "    assert(x[dispatch_x()] != 8, \"eight is unlucky\");\n"
                         "}\n";
    weft_stream *stream = weft_device_stream(*state);
    for (int mode = 0; mode < 3; mode++) {
        weft_error *error = NULL;
        weft_kernel *check = test_compile_desc(
            *state, WEFT_KERNEL_DESC(.source = source, .debug_info = mode == 1, .validate = mode == 2));
        const uint32_t start[] = {0, 7, 2}, twice[] = {2, 9, 4};
        weft_buffer *x = TEST_BUFFER(*state, start);
        weft_dispatch(stream, check, WEFT_GRID(3), WEFT_ARGS(x), &error);
        weft_stream_synchronize(stream, &error);
        assert_int_equal(weft_error_line(error), mode ? 3 : 0);
        if (mode)
            TEST_ERROR(&error, WEFT_ERR_VALIDATION, "kernel 'check'", "assertion failed: eight is unlucky",
                       "assert(x[");
        TEST_OK(error);
        test_run(*state, check, WEFT_GRID(3), WEFT_ARGS(x));
        TEST_EXPECT(x, twice);
    }
}

static void a_kernel_that_fails_is_still_heard(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = open_printing(*state, 0);
    weft_kernel *kernel = build_checker(*state, true);
    weft_dispatch(stream, compile_say(*state), WEFT_GRID(1), WEFT_ARGS(4), &error);
    for (int n = 9; n <= 10; n++) weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(n), &error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "made.dsl:2:1", "kernel 'built'", "100% too {} large");
    assert_string_equal(printed.text, "4 and 4294967295\n{9}\n{10}\n");
    weft_stream_release(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_of_several_kernels_arrive_in_order),
        cmocka_unit_test(every_thread_is_heard_whole),
        cmocka_unit_test(a_long_run_with_no_wait_loses_nothing),
        cmocka_unit_test(a_loss_is_logged),
        cmocka_unit_test(without_a_callback_messages_are_logged),
        cmocka_unit_test(a_failed_assertion_gives_its_message_and_line),
        cmocka_unit_test(a_kernel_that_fails_is_still_heard),
    };
    return TEST_ON_EVERY_DEVICE("printing", tests);
}
