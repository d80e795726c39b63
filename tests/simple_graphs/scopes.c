// Scopes: recording runs of recipes, and then submitting or cancelling them.
#include "simple_graphs/fixture.h"

// Publishes `value` as "y". `target` may be NULL.
static weft_simple_program *program_of(weft_array *value, weft_buffer *target) {
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "y", value);
    return COMPILE(graph, .targets = LIST(weft_simple_target, {"y", target, 0, 0}), .target_count = target != NULL);
}

static weft_simple_program *doubling(weft_buffer *target) {
    return program_of(OP(multiply, FLOATS(1, 1, 2), NUMBER(2)), target);
}

static weft_array *output_of(const weft_simple_program *program) {
    return RESULT(weft_simple_program_outputs(program), "y");
}

static void nothing_runs_until_the_submission(void **state) {
    begin(state);
    assert_true(weft_device_query(device, WEFT_CAP_CALLER_SUBMISSION));
    weft_buffer *first = FLOAT_BUFFER(0, 0), *second = FLOAT_BUFFER(0, 0);
    weft_simple_scope *scope = SCOPE();
    weft_array *y = RESULT(RUN(doubling(first), .scope = scope), "y");
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_wrap(graph, "z", OP(add, y, NUMBER(1)), &error);
    RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUT_TARGETS({"z", .buffer = second})), .scope = scope);
    EXPECT_BUFFER(first, 0, 0);
    EXPECT_BUFFER(second, 0, 0);
    weft_simple_scope_submit(scope, &error);
    EXPECT(y, "float32", float, 2, 4);
    EXPECT_BUFFER(first, 2, 4);
    EXPECT_BUFFER(second, 3, 5);
    finish();
}

static void the_caller_appends_commands_that_use_the_results(void **state) {
    begin(state);
    weft_kernel *kernel =
        test_compile(device, "kernel void k(const float *y, float *out) { out[dispatch_x()] += y[dispatch_x()]; }");
    weft_buffer *sums = FLOAT_BUFFER(10, 20), *copied = FLOAT_BUFFER(0, 0);
    weft_simple_scope *scope = SCOPE();
    weft_array *y = RESULT(RUN(doubling(NULL), .scope = scope), "y");
    weft_stream *recording = weft_simple_scope_stream(scope, &error);
    weft_buffer *rows = keep_buffer(weft_array_buffer(y, NULL, &error));
    weft_dispatch(recording, kernel, WEFT_GRID(2), WEFT_ARGS(rows, sums), &error);
    weft_array_copy_to(recording, OP(negate, y), copied, 0, 0, &error);
    TEST_OK(error);

    float early[2];
    weft_array_read(stream, y, 0, 2, early, sizeof early, &error);
    TEST_ERROR(&error, INVALID, "submitted");
    weft_simple_scope_submit(scope, &error);
    weft_simple_scope_submit(scope, &error);
    TEST_ERROR(&error, INVALID, "cannot submit the scope: it was submitted");
    assert_int_equal(weft_simple_scope_cancel(scope, &error), WEFT_OK);
    EXPECT_BUFFER(sums, 12, 24);
    EXPECT_BUFFER(copied, -2, -4);
    EXPECT(y, "float32", float, 2, 4);
    finish();
}

static void submitting_does_not_wait(void **state) {
    begin(state);
    weft_timeline *gate = weft_timeline_create(device, NULL, &error);
    weft_simple_scope *scope = SCOPE();
    weft_array *y = RESULT(RUN(doubling(NULL), .scope = scope), "y");
    weft_stream_wait_timeline(stream, gate, 1, &error);
    weft_simple_scope_submit(scope, &error);
    weft_timeline_signal(gate, 1, &error);
    EXPECT(y, "float32", float, 2, 4);
    weft_timeline_release(gate);
    finish();
}

static void a_finished_scope_takes_nothing_more(void **state) {
    begin(state);
    weft_simple_program *program = doubling(NULL);
    weft_simple_scope *submitted = SCOPE(), *cancelled = SCOPE();
    weft_simple_scope_submit(submitted, &error);
    weft_simple_scope_cancel(cancelled, &error);
    weft_simple_scope_cancel(cancelled, &error);
    TEST_OK(error);
    RUN(program, .scope = submitted);
    TEST_ERROR(&error, INVALID, "cannot run in the scope: it was submitted");
    RUN(program, .scope = cancelled);
    TEST_ERROR(&error, INVALID, "it was cancelled");
    weft_simple_scope_submit(cancelled, &error);
    TEST_ERROR(&error, INVALID, "it was cancelled");
    assert_null(weft_simple_scope_stream(submitted, &error));
    TEST_ERROR(&error, INVALID, "it was submitted");
    RUN(program, .scope = keep_scope(weft_simple_scope_create(weft_device_stream(other_device()), &error)));
    TEST_ERROR(&error, INVALID, "the scope belongs to another device");
    RUN(program, .scope = SCOPE(), .stream = stream);
    TEST_ERROR(&error, INVALID, "not both");
    finish();
}

static void a_scope_holds_its_programs(void **state) {
    begin(state);
    weft_simple_program *program = doubling(NULL);
    weft_simple_scope *scope = SCOPE();
    RUN(program, .scope = scope);
    RUN(program, );
    TEST_ERROR(&error, INVALID, "cannot run: a scope holds it");
    RUN(program, .scope = SCOPE());
    TEST_ERROR(&error, INVALID, "a scope holds it");
    weft_simple_program_destroy(program, &error);
    TEST_ERROR(&error, INVALID, "cannot be destroyed: a scope holds it");

    weft_buffer *target = FLOAT_BUFFER(0, 0);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "y", OP(negate, FLOATS(1, 1, 2)));
    weft_simple_program *released = weft_simple_graph_compile(
        graph, WEFT_SIMPLE_COMPILE_DESC(WEFT_SIMPLE_OUTPUT_TARGETS({"y", .buffer = target})), &error);
    weft_simple_results_release(weft_simple_program_run(released, WEFT_SIMPLE_RUN_DESC(.scope = scope), &error));
    weft_simple_program_release(released);
    weft_simple_scope_submit(scope, &error);
    EXPECT(RESULT(RUN(program, ), "y"), "float32", float, 2, 4);
    EXPECT_BUFFER(target, -1, -2);
    assert_int_equal(weft_simple_program_destroy(program, &error), WEFT_OK);
    finish();
}

static void cancelling_undoes_the_runs_and_nothing_earlier(void **state) {
    begin(state);
    weft_buffer *target = FLOAT_BUFFER(0, 0);
    weft_array *input = ARRAY(.buffer = FLOAT_BUFFER(1, 2));
    weft_simple_program *cached = doubling(NULL), *aimed = program_of(OP(negate, input), target);
    weft_simple_program *owning = program_of(OP(extent, OP(add, input, input)), NULL);
    RUN(cached, );
    uint64_t before = bytes_held();
    weft_simple_scope *scope = SCOPE();
    RUN(cached, .scope = scope);
    RUN(aimed, .scope = scope);
    RUN(owning, .scope = scope);
    assert_true(bytes_held() > before);
    weft_simple_scope_cancel(scope, &error);
    assert_int_equal(bytes_held(), before);
    assert_false(weft_array_is_evaluated(output_of(aimed)));
    assert_false(weft_array_is_evaluated(output_of(owning)));
    EXPECT(output_of(cached), "float32", float, 2, 4);
    EXPECT_BUFFER(target, 0, 0);

    scope = SCOPE();
    RUN(aimed, .scope = scope);
    weft_simple_scope_submit(scope, &error);
    EXPECT_BUFFER(target, -1, -2);
    EXPECT(RESULT(RUN(owning, ), "y"), "float32x2", float, 2, 4);
    finish();
}

static void a_run_with_uploads_can_be_retried(void **state) {
    begin(state);
    weft_simple_program *program = doubling(NULL);
    weft_simple_scope *scope = weft_simple_scope_create(stream, &error);
    RUN(program, .scope = scope);
    weft_simple_scope_release(scope);
    assert_false(weft_array_is_evaluated(output_of(program)));
    EXPECT(RESULT(RUN(program, ), "y"), "float32", float, 2, 4);
    finish();
}

static void a_failed_run_cancels_the_whole_scope(void **state) {
    begin(state);
    weft_buffer *target = FLOAT_BUFFER(0, 0);
    weft_simple_program *earlier = doubling(target);
    weft_simple_program *foreign = program_of(OP(negate, ARRAY(.buffer = test_buffer(other_device(), NULL, 8))), NULL);
    weft_simple_scope *scope = SCOPE();
    RUN(earlier, .scope = scope);
    TEST_OK(error);
    assert_null(RUN(foreign, .scope = scope));
    TEST_ERROR(&error, INVALID, "another device");
    weft_simple_scope_submit(scope, &error);
    TEST_ERROR(&error, INVALID, "it was cancelled");
    EXPECT_BUFFER(target, 0, 0);
    assert_false(weft_array_is_evaluated(output_of(earlier)));
    assert_int_equal(weft_simple_program_destroy(foreign, &error), WEFT_OK);
    RUN(earlier, );
    EXPECT_BUFFER(target, 2, 4);
    finish();
}

static void a_failed_submission_cancels_the_scope(void **state) {
    begin(state);
    weft_buffer *target = FLOAT_BUFFER(0, 0);
    weft_simple_program *program = doubling(target);
    weft_simple_scope *scope = SCOPE();
    RUN(program, .scope = scope);
    weft_stream_synchronize(weft_simple_scope_stream(scope, &error), &error); // which spoils a recording
    TEST_ERROR(&error, INVALID, "only recorded");
    weft_simple_scope_submit(scope, &error);
    TEST_ERROR(&error, INVALID, "discarded");
    RUN(program, .scope = scope);
    TEST_ERROR(&error, INVALID, "it was cancelled");
    EXPECT_BUFFER(target, 0, 0);
    RUN(program, );
    EXPECT_BUFFER(target, 2, 4);
    finish();
}

static void a_scope_follows_its_recording(void **state) {
    begin(state);
    weft_simple_program *program = doubling(NULL);
    weft_simple_scope *scope = SCOPE();
    RUN(program, .scope = scope);
    weft_recording_discard(weft_simple_scope_stream(scope, &error));
    weft_simple_scope_submit(scope, &error);
    TEST_ERROR(&error, INVALID, "it was cancelled");

    weft_simple_scope *outer = SCOPE(),
                      *inner = weft_simple_scope_create(weft_simple_scope_stream(outer, &error), &error);
    RUN(program, .scope = inner);
    weft_simple_scope_submit(inner, &error);
    weft_simple_scope_release(inner);
    RUN(program, );
    TEST_ERROR(&error, INVALID, "a scope holds it");
    weft_simple_scope_submit(outer, &error);
    EXPECT(RESULT(RUN(program, ), "y"), "float32", float, 2, 4);
    finish();
}

static void every_operation_can_be_recorded(void **state) {
    begin(state);
    weft_array *x = FLOATS(3, 0, 0.5f, 1, 1, 0, 2), *starts = OP(multiply, OP(sequence, 2, 0, 1), NUMBER(2));
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "extent", OP(extent, x));
    VALUE(graph, "gather", OP(gather, OP(sequence, 1, 1, 1), x));
    VALUE(graph, "segments", OP(segmented_map, starts, 3));
    VALUE(graph, "cast", OP(cast_data, x, "sint8x3", NULL));
    VALUE(graph, "colors", OP(convert_color_data, x, NULL));
    VALUE(graph, "sums", OP(add, OP(prefix_sum, x), OP(sum, x)));
    weft_simple_scope *scope = SCOPE();
    weft_simple_results *results = RUN(
        COMPILE(graph, WEFT_SIMPLE_OUTPUTS("extent", "gather", "segments", "cast", "colors", "sums")), .scope = scope);
    weft_simple_scope_submit(scope, &error);
    EXPECT(RESULT(results, "extent"), "float32x2", float, 0, 1, 0, 0.5f, 1, 2);
    EXPECT(RESULT(results, "gather"), "float32x3", float, 1, 0, 2);
    EXPECT(RESULT(results, "segments"), "uint32x2", uint32_t, 0, 0, 0, 1, 1, 0);
    EXPECT(RESULT(results, "cast"), "sint8x3", int8_t, 0, 1, 1, 1, 0, 2);
    EXPECT(RESULT(results, "colors"), "unorm8x4", uint8_t, 0, 128, 255, 255, 255, 0, 255, 255);
    EXPECT(RESULT(results, "sums"), "float32x3", float, 1, 1, 4, 2, 1, 6);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_runs_until_the_submission),
        cmocka_unit_test(the_caller_appends_commands_that_use_the_results),
        cmocka_unit_test(submitting_does_not_wait),
        cmocka_unit_test(a_finished_scope_takes_nothing_more),
        cmocka_unit_test(a_scope_holds_its_programs),
        cmocka_unit_test(cancelling_undoes_the_runs_and_nothing_earlier),
        cmocka_unit_test(a_run_with_uploads_can_be_retried),
        cmocka_unit_test(a_failed_run_cancels_the_whole_scope),
        cmocka_unit_test(a_failed_submission_cancels_the_scope),
        cmocka_unit_test(a_scope_follows_its_recording),
        cmocka_unit_test(every_operation_can_be_recorded),
    };
    return TEST_ON_EVERY_DEVICE("scopes", tests);
}
