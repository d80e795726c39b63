// Two buffers may be the same bytes with nothing but their addresses to say so.
#include "foreign.h"

#include <string.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

enum { N = 256, BYTES = N * sizeof(int) };

static const char next_source[] = "kernel void next(const int *x, int *y) { y[dispatch_x()] = x[dispatch_x()] + 1; }";

// Another handle to some of a buffer's bytes.
static weft_buffer *alias_of(weft_buffer *buffer, size_t offset, size_t size) {
    weft_device *device = weft_buffer_device(buffer);
    weft_memory memory = weft_device_query(device, WEFT_CAP_CUDA_MEMORY) ? WEFT_MEMORY_CUDA : WEFT_MEMORY_HOST;
    weft_error *error = NULL;
    char *pointer = weft_buffer_pointer(buffer, memory, &error);
    TEST_OK(error);
    weft_buffer *alias = weft_buffer_wrap(
        device, WEFT_BUFFER_WRAP_DESC(.pointer = pointer + offset, .size = size, .memory = memory), &error);
    TEST_OK(error);
    return alias;
}

static weft_buffer *counting(weft_device *device, size_t count) {
    int values[N + 1];
    for (size_t i = 0; i < count; i++) values[i] = 10 * (int)i;
    return test_buffer(device, values, count * sizeof *values);
}

static void expect_line(weft_buffer *buffer, int first, int step) {
    int expected[N];
    for (int i = 0; i < N; i++) expected[i] = first + step * i;
    TEST_EXPECT(buffer, expected);
}

static void copies_between_them_are_refused(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    weft_buffer *own = counting(device, N);
    weft_buffer *low = alias_of(own, 0, 8), *high = alias_of(own, 4, 8), *apart = alias_of(own, 8, 8);
    weft_error *error = NULL;
    weft_stream_copy(stream, low, high, &error);
    TEST_ERROR(&error, INVALID, "overlap");
    weft_stream_copy(stream, low, apart, &error);
    TEST_OK(error);
    TEST_EXPECT(high, ((int[]){30, 20}));
    if (weft_device_query(device, WEFT_CAP_HOST_MEMORY)) {
        weft_buffer_write(low, 0, weft_buffer_pointer(high, WEFT_MEMORY_HOST, &error), 8, &error);
        TEST_ERROR(&error, INVALID, "host memory that overlaps");
    }

    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer to = weft_graph_import_buffer(graph, low, &error),
                      from = weft_graph_import_buffer(graph, apart, &error);
    weft_graph_add_copy(graph, to, from, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    weft_replay_bind_buffer(replay, from, high, &error);
    TEST_OK(error);
    weft_replay_launch(replay, stream, &error);
    TEST_ERROR(&error, INVALID, "overlap");
    weft_graph_add_copy(graph, to, weft_graph_import_buffer(graph, high, &error), &error);
    TEST_ERROR(&error, INVALID, "overlaps itself");
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_buffer_release(low);
    weft_buffer_release(high);
    weft_buffer_release(apart);
}

static void tuned_code_sees_a_store_through_the_other(void **state) {
    weft_device *device = *state;
    const char *source =
        "kernel void k(const int *x, int *y) { uint i = dispatch_x(); y[i] = x[i] + 1; y[i] = x[i] * 2; }";
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
    weft_buffer *x = counting(device, N), *y = counting(device, N), *alias = alias_of(x, 0, BYTES);
    test_run(device, kernel, WEFT_GRID(N), WEFT_ARGS(x, y));
    expect_line(y, 0, 20);
    test_run(device, kernel, WEFT_GRID(N), WEFT_ARGS(x, alias));
    expect_line(x, 2, 20);
    weft_buffer_release(alias);
}

// The second kernel reads what the first wrote: at first in the same thread, and then in its neighbour.
static void graphs_order_them_and_fuse_only_within_a_thread(void **state) {
    weft_device *device = *state;
    weft_kernel *next = test_compile(device, next_source);
    weft_buffer *x = counting(device, N + 1), *middle = test_buffer(device, NULL, BYTES + 4),
                *y = test_buffer(device, NULL, BYTES);
    weft_buffer *same = alias_of(middle, 0, BYTES + 4), *shifted = alias_of(middle, 4, BYTES);
    weft_error *error = NULL;
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_kernel(graph, next, WEFT_GRID(N + 1), WEFT_ARGS(x, middle), &error);
    weft_graph_add_kernel(graph, next, WEFT_GRID(N + 1), WEFT_ARGS(same, y), &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_KERNEL_LAUNCHES, &error), 1);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    expect_line(y, 2, 10);

    weft_stream_fill(weft_device_stream(device), middle, 0, &error);
    weft_replay_replace_buffer(replay, same, shifted, &error);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_KERNEL_LAUNCHES, &error), 2);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_STREAMS, &error), 1);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    expect_line(y, 12, 10);
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_buffer_release(same);
    weft_buffer_release(shifted);
}

static void a_fused_kernel_keeps_its_wrapped_capture(void **state) {
    weft_device *device = *state;
    weft_buffer *table = counting(device, N + 1), *alias = alias_of(table, 4, BYTES);
    weft_buffer *x = test_buffer(device, NULL, BYTES), *y = test_buffer(device, NULL, BYTES);
    const char *source = "extern const int *table; kernel void k(int *x) { x[dispatch_x()] = table[dispatch_x()]; }";
    weft_kernel *load =
        test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .capture_count = 1,
                                                   .captures = &(weft_binding){"table", WEFT_ARG(alias)}));
    weft_error *error = NULL;
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_kernel(graph, load, WEFT_GRID(N), WEFT_ARGS(x), &error);
    weft_graph_add_kernel(graph, test_compile(device, next_source), WEFT_GRID(N), WEFT_ARGS(x, y), &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    assert_int_equal(weft_replay_query(replay, WEFT_REPLAY_FUSED_NODES, &error), 2);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    expect_line(y, 11, 10);
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_buffer_release(alias);
}

static void command_lists_keep_their_order(void **state) {
    weft_device *device = *state;
    weft_buffer *x = counting(device, N + 1), *middle = test_buffer(device, NULL, BYTES + 4),
                *y = test_buffer(device, NULL, BYTES);
    weft_buffer *shifted = alias_of(middle, 4, BYTES);
    weft_error *error = NULL;
    weft_stream *list = weft_recording_create(device, NULL, &error);
    for (int pass = 0; pass < 2; pass++) {
        weft_stream_copy(list, middle, x, &error);
        weft_stream_copy(list, y, shifted, &error);
        weft_stream_fill(list, middle, 0, &error);
        if (!pass) weft_recording_submit(list, weft_device_stream(device), &error);
    }
    weft_graph *graph = weft_recording_capture(list, &error);
    weft_graph_finish(graph, &error);
    TEST_OK(error);
    expect_line(y, 10, 10);
    assert_true(weft_graph_is_reachable(graph, 0, 1, NULL) && weft_graph_is_reachable(graph, 1, 2, NULL));
    weft_graph_release(graph);
    weft_stream_release(list);
    weft_buffer_release(shifted);
}

static void a_download_into_wrapped_memory_comes_before_its_readers(void **state) {
    weft_device *device = *state;
    weft_buffer *x = counting(device, N), *y = test_buffer(device, NULL, BYTES);
    int host[N];
    weft_error *error = NULL;
    weft_buffer *wrapped = weft_buffer_wrap(device, WEFT_BUFFER_WRAP_DESC(.pointer = host, .size = BYTES), &error);
    weft_stream *list = weft_recording_create(device, NULL, &error);
    weft_stream_download(list, x, 0, host, BYTES, &error);
    weft_stream_copy(list, y, wrapped, &error);
    weft_graph *graph = weft_recording_capture(list, &error);
    weft_graph_finish(graph, &error);
    TEST_OK(error);
    assert_true(weft_graph_is_reachable(graph, 0, 1, NULL));
    weft_graph_release(graph);
    weft_stream_release(list);
    weft_buffer_release(wrapped);
}

static void a_capture_does_not_take_wrapped_memory_for_a_temporary(void **state) {
    weft_device *device = *state;
    weft_buffer *x = counting(device, N), *y = test_buffer(device, NULL, BYTES), *alias = alias_of(y, 0, BYTES);
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_stream_copy(recording, alias, x, &error);
    weft_buffer_release(alias);
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    expect_line(y, 0, 10);
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_stream_release(recording);
}

static weft_array *array_over(weft_buffer *buffer) {
    return weft_array_create(WEFT_ARRAY_DESC(.buffer = buffer, .dtype = WEFT_DTYPE_SINT32, .length = N));
}

static void an_array_may_have_a_target_over_its_operand(void **state) {
    weft_device *device = *state;
    weft_buffer *own = counting(device, N + 1), *shifted = alias_of(own, 4, BYTES);
    weft_array *x = array_over(own), *twice = weft_array_add(x, x);
    weft_error *error = NULL;
    weft_array_set_target(twice, shifted, 0, 0, &error);
    weft_array_evaluate(weft_device_stream(device), 1, &twice, &error);
    TEST_OK(error);
    expect_line(shifted, 0, 20);
    weft_array_release(twice);

    weft_simple_graph *graph = weft_simple_graph_create_reusable(&error);
    weft_simple_graph_add_input(graph, WEFT_SIMPLE_INPUT_DESC(.name = "x", .format = "sint32"), &error);
    weft_simple_graph_add_expression(
        graph, WEFT_SIMPLE_EXPRESSION_DESC(.output = "y", .text = "sint32(float32(x) * 2.0)"), &error);
    weft_simple_program *program = weft_simple_graph_compile(graph, WEFT_SIMPLE_COMPILE_DESC(.device = device), &error);
    TEST_OK(error);
    weft_array *y = array_over(shifted);
    weft_simple_program_run(
        program, WEFT_SIMPLE_RUN_DESC(WEFT_SIMPLE_INPUTS({"x", .array = x}), WEFT_SIMPLE_TARGETS({"y", .array = y})),
        &error);
    TEST_ERROR(&error, INVALID, "target 'y' overlaps input 'x'");
    weft_simple_program_release(program);
    weft_simple_graph_release(graph);
    weft_array_release(x);
    weft_array_release(y);
    weft_buffer_release(shifted);
}

// Each target is an input under another name, and is written as if by a final copy.
static void a_recipe_may_have_a_target_over_its_input(void **state) {
    weft_device *device = *state;
    for (int turn = 0; turn < 3; turn++) {
        weft_buffer *own = counting(device, N + 1), *alias = alias_of(own, 0, BYTES + 4);
        weft_buffer *target = turn ? alias : own;
        weft_array *x = array_over(turn ? own : alias), *twice = weft_array_add(x, x),
                   *thrice = weft_array_add(twice, x);
        weft_error *error = NULL;
        weft_simple_graph *graph = weft_simple_graph_create_recipe(device, &error);
        weft_simple_graph_add_value(graph, "moved", turn == 2 ? x : twice, &error);
        weft_simple_graph_add_value(graph, "thrice", thrice, &error);
        weft_simple_program *program =
            weft_simple_graph_compile(graph,
                                      WEFT_SIMPLE_COMPILE_DESC(WEFT_SIMPLE_OUTPUTS("moved", "thrice"),
                                                               WEFT_SIMPLE_OUTPUT_TARGETS({"moved", target, 4, 0})),
                                      &error);
        weft_simple_results *results = weft_simple_program_run(program, NULL, &error);
        int other[N], expected[N + 1] = {0};
        weft_array_read(weft_device_stream(device), weft_simple_results_array(results, "thrice", &error), 0, N, other,
                        BYTES, &error);
        TEST_OK(error);
        for (int i = 0; i < N; i++) {
            assert_int_equal(other[i], 30 * i);
            expected[i + 1] = (turn == 2 ? 10 : 20) * i;
        }
        TEST_EXPECT(own, expected);
        weft_simple_results_release(results);
        weft_simple_program_release(program);
        weft_simple_graph_release(graph);
        weft_array_release(thrice);
        weft_array_release(twice);
        weft_array_release(x);
        weft_buffer_release(alias);
    }
}

static void a_gpujs_kernel_refuses_a_wrap_of_its_own_output(void **state) {
    weft_error *error = NULL;
    weft_js *js = weft_js_create(WEFT_JS_DESC(.device = *state), &error);
    weft_js_kernel *reverse = weft_js_kernel_create(
        js, WEFT_JS_KERNEL_DESC(.source = "function (a) { return a[1 - this.thread.x]; }", .output = {2}), &error);
    weft_js_texture *result = weft_js_run(reverse, WEFT_JS_ARGS(WEFT_JS_ARRAY(((const float[]){1, 2}), 2)), &error);
    weft_buffer *output = weft_js_texture_buffer(result, &error);
    TEST_OK(error);
    weft_buffer *alias = alias_of(output, 0, 2 * sizeof(float));
    assert_null(weft_js_run(reverse, WEFT_JS_ARGS(WEFT_JS_BUFFER(alias, 2)), &error));
    TEST_ERROR(&error, INVALID, "own output");
    TEST_EXPECT(alias, ((float[]){2, 1}));
    weft_buffer_release(alias);
    weft_buffer_release(output);
    weft_js_texture_release(result);
    weft_js_kernel_release(reverse);
    weft_js_release(js);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_between_them_are_refused),
        cmocka_unit_test(tuned_code_sees_a_store_through_the_other),
        cmocka_unit_test(graphs_order_them_and_fuse_only_within_a_thread),
        cmocka_unit_test(a_fused_kernel_keeps_its_wrapped_capture),
        cmocka_unit_test(command_lists_keep_their_order),
        cmocka_unit_test(a_capture_does_not_take_wrapped_memory_for_a_temporary),
        cmocka_unit_test(an_array_may_have_a_target_over_its_operand),
        cmocka_unit_test(a_recipe_may_have_a_target_over_its_input),
        cmocka_unit_test(a_gpujs_kernel_refuses_a_wrap_of_its_own_output),
    };
    const struct CMUnitTest on_host[] = {cmocka_unit_test(a_download_into_wrapped_memory_comes_before_its_readers)};
    int failed = TEST_WHERE_MEMORY_WRAPS("overlapping wraps", tests);
    return failed | TEST_ON_DEVICE("interp", "overlapping host memory", on_host);
}
