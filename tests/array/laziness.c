// When work is done, what is fused and cached, and who owns which memory.
#include "array/support.h"

#include <string.h>

#define CREATE(...) weft_array_create(WEFT_ARRAY_DESC(__VA_ARGS__))

// What a small result takes.
enum { GRANULE = 256 };

static void building_touches_no_device(void **state) {
    start(state);
    uint64_t allocations = STAT(ARRAY_ALLOCATIONS), passes = STAT(ARRAY_PASSES), kernels = STAT(ARRAY_KERNELS);
    weft_array *a = LET("a", UINT8, 2, 1, 2, 3, 4), *result = parse("interleave(sqrt(a), sum(a), sequence(2))");
    assert_true(weft_array_dtype(result) == WEFT_DTYPE_FLOAT32 && weft_array_size(result) == 5);
    assert_int_equal(weft_array_length(result), 2);
    assert_false(weft_array_is_evaluated(a) || weft_array_is_evaluated(result));
    assert_true(STAT(ARRAY_ALLOCATIONS) == allocations && STAT(ARRAY_PASSES) == passes &&
                STAT(ARRAY_KERNELS) == kernels);
}

static void results_are_cached(void **state) {
    start(state);
    float data[] = {1, 2, 3};
    let("a", CREATE(.data = data, .length = 3, .flags = WEFT_ARRAY_BORROW));
    weft_array *b = parse("a * 2");
    assert_int_equal(passes_for(b), 1);
    data[0] = 100;
    assert_int_equal(passes_for(b), 0);
    EXPECT_ARRAY(b, FLOAT32, 1, 2, 4, 6);
    EXPECT("a * 3", FLOAT32, 1, 3, 6, 9);

    weft_array *total = define("total", "sum(a)");
    evaluate(parse("a - total"));
    assert_true(weft_array_is_evaluated(total));
    assert_int_equal(passes_for(parse("a / total")), 1);
}

static void reading_takes_a_clamped_range(void **state) {
    start(state);
    LET("a", SINT16, 3, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    weft_array *view = parse("a.yz");
    int16_t got[5] = {0};
    weft_error *error = NULL;
    weft_array_read(stream, view, 1, 100, got, 8, &error);
    weft_array_read(stream, view, 3, 1, NULL, 0, &error);
    weft_array_read(stream, view, UINT64_MAX, UINT64_MAX, NULL, 0, &error);
    TEST_OK(error);
    assert_memory_equal(got, ((int16_t[]){5, 6, 8, 9, 0}), sizeof got);
    weft_array_read(stream, view, 0, 3, got, sizeof got, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "12 bytes", "room for 10");
}

static void an_expression_is_one_pass_with_one_buffer(void **state) {
    start(state);
    evaluate(LET("a", FLOAT32, 1, 0, 3));
    evaluate(LET("b", FLOAT32, 1, 0, 4));
    evaluate(LET("v", SINT16, 3, 1, 2, 3, 4, 5, 6));
    weft_array *inner = define("inner", "a*a + b*b");
    uint64_t bytes = STAT(ARRAY_BYTES);
    assert_int_equal(passes_for(parse("sqrt(inner) * sin(b) + exp(-a)*2 - 1")), 1);
    assert_int_equal(STAT(ARRAY_BYTES) - bytes, GRANULE);
    assert_false(weft_array_is_evaluated(inner));

    weft_array *mixed = parse(
        "dot(gather(1 - sequence(2), castData(v * 100, 'uint8x3').zx), select(a > 1, interleave(a, b), [1, 10]))");
    assert_int_equal(passes_for(mixed), 1);
    EXPECT_ARRAY(mixed, FLOAT32, 1, 2805, 1165);
    evaluate(parse("sum(a)"));
    assert_int_equal(passes_for(parse("sum(float32(v.y) * inner)")), passes_for(parse("sum(a)")));
}

static void shared_subexpressions_cost_once(void **state) {
    start(state);
    LET("x", FLOAT32, 1, 1, -3);
    for (int i = 0; i < 100; i++) define("x", "x + x");
    assert_int_equal(passes_for(parse("x")), 1);
    EXPECT("x", FLOAT32, 1, 0x1p100, -0x3p100);

    // Here fusing everything would double the code at each turn.
    LET("y", UINT32, 1, 1, 0);
    LET("other", UINT8, 1, 1, 0);
    for (int i = 0; i < 30; i++) define("y", "y + gather(other, y)");
    EXPECT("y", UINT32, 1, 0x1p29, 0x1p29);
}

static void nothing_writes_to_an_arrays_buffer(void **state) {
    start(state);
    LET("a", FLOAT32, 1, 1, 2);
    weft_array *twice = define("twice", "a * 2");
    evaluate(twice);
    weft_error *error = NULL;
    weft_buffer *rows = weft_array_buffer(twice, NULL, &error), *floats = weft_buffer_retype(rows, WEFT_FLOAT, &error),
                *last = weft_buffer_view(floats, 1, 1, &error), *out = test_buffer(device, NULL, 4);
    weft_kernel *copy = test_compile(device, "kernel void k(float *to, float *from) { to[0] = from[0]; }");
    assert_true(weft_buffer_is_read_only(last));
    weft_stream_fill(stream, rows, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    weft_buffer_write(last, 0, &(float){0}, 4, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    weft_dispatch(stream, copy, WEFT_GRID(1), WEFT_ARGS(last, out), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    weft_array_set_target(parse("a + 1"), rows, 0, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_kernel(graph, copy, WEFT_GRID(1), WEFT_ARGS(last, out), &error);
    assert_null(weft_graph_compile(graph, device, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    test_run(device, copy, WEFT_GRID(1), WEFT_ARGS(out, last));
    TEST_EXPECT(out, ((float[]){4}));
    EXPECT_ARRAY(twice, FLOAT32, 1, 2, 4);
    weft_graph_release(graph);
    weft_buffer_release(last);
    weft_buffer_release(floats);
    weft_buffer_release(rows);
}

static void a_graph_gives_no_way_to_write_to_an_arrays_buffer(void **state) {
    start(state);
    LET("a", FLOAT32, 1, 1, 2);
    weft_array *twice = define("twice", "a * 2");
    evaluate(twice);
    weft_error *error = NULL;
    weft_buffer *rows = weft_array_buffer(twice, NULL, &error), *out = test_buffer(device, NULL, 8);
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_stream_copy(recording, out, rows, &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_node_desc copy = {.struct_size = sizeof copy};
    weft_graph_get_node(graph, 0, &copy, &error);
    TEST_OK(error);
    weft_graph_buffer_desc from = {.struct_size = sizeof from}, to = from;
    weft_graph_get_buffer(graph, copy.inputs[0], &from, &error);
    weft_graph_get_buffer(graph, copy.outputs[0], &to, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    TEST_OK(error);
    assert_true(weft_buffer_is_read_only(from.buffer) && !weft_buffer_is_read_only(to.buffer));

    weft_replay_bind_buffer(replay, copy.outputs[0], rows, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    weft_replay_replace_buffer(replay, out, rows, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read-only");
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    TEST_EXPECT(out, ((float[]){2, 4}));
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_stream_release(recording);
    weft_buffer_release(rows);
}

// An array over the caller's buffer is read-only, but the caller's own handle to those bytes is not.
static void a_recording_may_read_an_arrays_buffer_and_fill_its_own(void **state) {
    start(state);
    weft_buffer *own = test_buffer(device, &(float){3}, 4), *out = test_buffer(device, NULL, 4);
    weft_array *array = let("a", CREATE(.buffer = own));
    evaluate(array);
    weft_error *error = NULL;
    weft_buffer *rows = weft_array_buffer(array, NULL, &error);
    weft_kernel *copy = test_compile(device, "kernel void k(float *to, float *from) { to[0] = from[0]; }");
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_dispatch(recording, copy, WEFT_GRID(1), WEFT_ARGS(out, rows), &error);
    weft_stream_fill(recording, own, 0, &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_OK(error);
    TEST_EXPECT(out, ((float[]){3}));
    TEST_EXPECT(own, ((float[]){0}));
    weft_replay_release(replay);
    weft_graph_release(graph);
    weft_stream_release(recording);
    weft_buffer_release(rows);
}

static void a_run_of_columns_is_a_view(void **state) {
    start(state);
    LET("a", FLOAT32, 3, 1, 2, 3, 4, 5, 6);
    weft_array *whole = define("whole", "a * 2"), *view = parse("whole.yz.y");
    assert_int_equal(passes_for(view), 1);
    assert_true(weft_array_is_evaluated(whole));
    uint64_t stride = 0;
    weft_error *error = NULL;
    weft_buffer *rows = weft_array_buffer(view, &stride, &error);
    assert_int_equal(stride, 12);
    TEST_EXPECT(rows, ((float[]){6, 8, 10, 12}));
    weft_buffer_release(rows);
    assert_null(weft_array_buffer(parse("a + 1"), NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "not evaluated");
}

static void destroying_frees_only_what_an_array_owns(void **state) {
    start(state);
    float data[] = {1, 2};
    weft_buffer *buffer = TEST_BUFFER(device, data);
    weft_array *a = let("a", CREATE(.label = "a", .buffer = buffer)), *b = define("b", "a * 2"),
               *c = define("c", "b + 1");
    weft_array *view = parse("b.x"), *waiting = parse("b * 3");
    evaluate(b);
    evaluate(c);
    uint64_t bytes = STAT(ARRAY_BYTES);
    weft_array *other_view = parse("c.x");
    weft_array_destroy(other_view);
    assert_int_equal(STAT(ARRAY_BYTES), bytes);
    weft_array_destroy(b);
    weft_array_destroy(b);
    assert_int_equal(STAT(ARRAY_BYTES), bytes - GRANULE);
    assert_true(weft_array_is_destroyed(b) && !weft_array_is_evaluated(view) && !weft_array_is_destroyed(a));
    EXPECT_UNEVALUABLE(b, "the result of multiply", "destroyed");
    EXPECT_UNEVALUABLE(view, "destroyed");
    EXPECT_UNEVALUABLE(other_view, "destroyed");
    EXPECT_UNEVALUABLE(waiting, "destroyed");
    EXPECT("c + a", FLOAT32, 1, 4, 7);
    weft_array_destroy(a);
    TEST_EXPECT(buffer, data);
    EXPECT_UNEVALUABLE(parse("a + 1"), "'a'", "destroyed");
}

static void freed_results_are_pooled(void **state) {
    start(state);
    weft_array *a = let("a", weft_array_sequence(100000, 0, 1));
    uint64_t allocations = 0, bytes = STAT(ARRAY_BYTES);
    for (int i = 0; i < 30; i++) {
        if (i == 1) allocations = STAT(ARRAY_ALLOCATIONS);
        weft_array *result = weft_array_parse("a + i", WEFT_BINDINGS(WEFT_BIND(a), WEFT_BIND(i)));
        evaluate(result);
        weft_array_release(result);
    }
    assert_true(STAT(ARRAY_ALLOCATIONS) == allocations && STAT(ARRAY_BYTES) == bytes);
    assert_true(STAT(ARRAY_POOLED_BYTES) >= 400000);
    weft_array_trim(device);
    assert_int_equal(STAT(ARRAY_POOLED_BYTES), 0);

    // Memory that the caller still has a view of is not reused.
    weft_array *first = weft_array_sequence(2, 5, 1);
    evaluate(first);
    weft_buffer *rows = weft_array_buffer(first, NULL, NULL);
    weft_array_release(first);
    EXPECT("sequence(2, 8)", SINT32, 1, 8, 9);
    TEST_EXPECT(rows, ((int32_t[]){5, 6}));
    weft_buffer_release(rows);
}

static void results_go_to_their_targets(void **state) {
    start(state);
    LET("a", SINT16, 2, 1, 2, 3, 4);
    int16_t marks[] = {-1, -1, -1, -1, -1, -1, -1};
    weft_buffer *strided = TEST_BUFFER(device, marks), *reduced = TEST_BUFFER(device, marks),
                *copied = TEST_BUFFER(device, marks);
    weft_array *b = define("b", "a * 10"), *range = parse("extent(a)");
    weft_error *error = NULL;
    weft_array_set_target(b, strided, 2, 6, &error);
    weft_array_set_target(range, reduced, 4, 6, &error);
    EXPECT("b.y + 1", SINT16, 1, 21, 41);
    weft_array_copy_to(stream, parse("b.y"), copied, 0, 12, &error);
    TEST_OK(error);
    EXPECT_ARRAY(b, SINT16, 2, 10, 20, 30, 40);
    EXPECT_ARRAY(range, SINT16, 2, 1, 3, 2, 4);
    weft_array_destroy(b);
    TEST_EXPECT(strided, ((int16_t[]){-1, 10, 20, -1, 30, 40, -1}));
    TEST_EXPECT(reduced, ((int16_t[]){-1, -1, 1, 3, -1, 2, 4}));
    TEST_EXPECT(copied, ((int16_t[]){20, -1, -1, -1, -1, -1, 40}));

    weft_buffer *sums = test_buffer(device, NULL, 16);
    weft_array *running = parse("prefixSum(a.x)");
    weft_array_set_target(running, sums, 4, 8, &error);
    evaluate(running);
    TEST_EXPECT(sums, ((int32_t[]){0, 1, 0, 4}));
}

static void a_target_may_be_an_input(void **state) {
    start(state);
    enum { COUNT = 5000 };
    static int32_t rising[COUNT], falling[COUNT];
    for (int i = 0; i < COUNT; i++) falling[COUNT - 1 - i] = rising[i] = i;
    weft_buffer *buffer = TEST_BUFFER(device, rising);
    let("a", CREATE(.buffer = buffer, .dtype = WEFT_DTYPE_SINT32));
    weft_array *reversed = parse("gather(sequence(5000, 4999, -1), a)");
    assert_int_equal(weft_array_set_target(reversed, buffer, 0, 0, NULL), WEFT_OK);
    evaluate(reversed);
    TEST_EXPECT(buffer, falling);
}

static weft_array *aim(weft_array *array, weft_buffer *buffer) {
    assert_int_equal(weft_array_set_target(array, buffer, 0, 0, NULL), WEFT_OK);
    return array;
}

static void arithmetic_over_its_own_input_keeps_its_value(void **state) {
    start(state);
    LET("one", FLOAT32, 1, 1, 1);
    weft_buffer *bytes = TEST_BUFFER(device, ((uint8_t[]){1, 200}));
    let("x", CREATE(.buffer = bytes, .dtype = WEFT_DTYPE_UINT8));
    weft_array *y = aim(define("y", "x * 2"), bytes), *built_before = parse("y / 2");
    EXPECT_ARRAY(y, UINT8, 1, 2, 144);
    TEST_EXPECT(bytes, ((uint8_t[]){2, 144}));
    EXPECT_ARRAY(built_before, UINT8, 1, 1, 200);
    EXPECT("y * one", FLOAT32, 1, 2, 400);

    // Here the input is reached only through arithmetic that was evaluated before, and a copy overwrites it.
    weft_buffer *ints = TEST_BUFFER(device, ((int32_t[]){1, 7}));
    let("x", CREATE(.buffer = ints, .dtype = WEFT_DTYPE_SINT32));
    evaluate(define("half", "x / 2"));
    assert_int_equal(weft_array_copy_to(stream, define("y", "half + 10"), ints, 0, 0, NULL), WEFT_OK);
    TEST_EXPECT(ints, ((int32_t[]){10, 13}));
    EXPECT("half * one", FLOAT32, 1, 0.5, 3.5);
    EXPECT("y * one", FLOAT32, 1, 10.5, 13.5);

    // A way of computing it that needs a destroyed array stays an error, and stops nothing else.
    weft_array *gone = LET("gone", SINT32, 1, 1, 2);
    evaluate(define("half", "gone / 2"));
    weft_array_destroy(gone);
    EXPECT_ARRAY(aim(define("y", "half + x"), ints), SINT32, 1, 10, 14);
    EXPECT_UNEVALUABLE(parse("y * one"), "a target overwrote");
}

static void an_evaluation_reads_its_inputs_before_it_writes_over_them(void **state) {
    start(state);
    weft_buffer *buffer = TEST_BUFFER(device, ((float[]){1, 2, 9, 9}));
    let("x", CREATE(.buffer = buffer, .length = 2));
    weft_array *y = define("y", "x * 2");
    assert_int_equal(weft_array_set_target(y, buffer, 4, 8, NULL), WEFT_OK);
    let("last", CREATE(.source = y, .offset = 8));
    EXPECT("y + x + sum(last)", FLOAT32, 1, 7, 10);
    TEST_EXPECT(buffer, ((float[]){1, 2, 9, 4}));

    // Two turns in one buffer.
    aim(define("first", "x * 3"), buffer);
    weft_array *second = aim(define("second", "first * 3"), buffer);
    EXPECT("second + first", FLOAT32, 1, 12, 24);
    EXPECT_ARRAY(second, FLOAT32, 1, 9, 18);
}

static void refuse_target(weft_array *array, weft_buffer *buffer, uint64_t offset, uint64_t stride,
                          const char *phrase) {
    weft_error *error = NULL;
    weft_array_set_target(array, buffer, offset, stride, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, phrase);
}

static void bad_targets_are_refused(void **state) {
    start(state);
    weft_array *a = LET("a", FLOAT32, 2, 1, 2, 3, 4), *b = define("b", "a * 2"), *gone = parse("a * 2"),
               *done = parse("a * 2");
    weft_buffer *buffer = test_buffer(device, NULL, 20);
    weft_array_destroy(gone);
    evaluate(done);
    refuse_target(a, buffer, 0, 0, "an input");
    refuse_target(parse("1"), buffer, 0, 0, "an input");
    refuse_target(parse("b.y"), buffer, 0, 0, "a view");
    refuse_target(gone, buffer, 0, 0, "destroyed");
    refuse_target(done, buffer, 0, 0, "evaluated already");
    refuse_target(b, buffer, 8, 0, "needs 16 bytes from byte 8");
    refuse_target(b, buffer, UINT64_MAX - 3, 0, "needs 16 bytes");
    refuse_target(b, buffer, 0, 4, "a row takes 8");
    refuse_target(b, buffer, 2, 0, "not multiples of 4");
    refuse_target(b, NULL, 0, 0, "NULL");
    own(CREATE(.source = b));
    refuse_target(b, buffer, 0, 12, "another stride");

    weft_device *other = weft_device_open("interp", NULL);
    weft_buffer *foreign = weft_buffer_create(other, WEFT_BUFFER_DESC(.size = 16), NULL);
    assert_int_equal(weft_array_set_target(b, foreign, 0, 0, NULL), WEFT_OK);
    EXPECT_UNEVALUABLE(b, "target on another device");
    EXPECT_UNEVALUABLE(own(CREATE(.buffer = foreign)), "lies on another device");
    assert_int_equal(weft_array_set_target(b, buffer, 0, 0, NULL), WEFT_OK);
    EXPECT_ARRAY(b, FLOAT32, 2, 2, 4, 6, 8);
    weft_buffer_release(foreign);
    weft_device_release(other);
}

typedef weft_status cleaning(weft_stream *stream, uint32_t count, weft_array *const *roots, weft_error **error);

static void check_cleaning(void **state, cleaning *clean_evaluate) {
    start(state);
    uint64_t bytes = STAT(ARRAY_BYTES);
    float data[] = {10, 20};
    weft_buffer *buffer = TEST_BUFFER(device, data);
    weft_array *input = LET("input", FLOAT32, 1, 1, 2), *borrowed = let("borrowed", CREATE(.buffer = buffer));
    weft_array *far = LET("far", FLOAT32, 1, 0, 1), *earlier = define("earlier", "gather(far * 1, input)");
    evaluate(earlier);
    weft_array *inner = define("inner", "earlier * 2"), *total = define("total", "sum(input)");
    weft_array *source = define("source", "interleave(inner + borrowed + total, input)"),
               *unrelated = LET("unrelated", FLOAT32, 1, 1);
    evaluate(unrelated);
    weft_array *roots[] = {parse("source.x"), parse("segmentedMap(uint8(input - 1), 2)")};
    weft_error *error = NULL;
    clean_evaluate(stream, 2, roots, &error);
    TEST_OK(error);
    assert_true(weft_array_is_destroyed(input) && weft_array_is_destroyed(borrowed) && weft_array_is_destroyed(total));
    assert_true(weft_array_is_destroyed(earlier) && weft_array_is_destroyed(far));
    assert_false(weft_array_is_destroyed(inner) || weft_array_is_destroyed(source) ||
                 weft_array_is_destroyed(unrelated));
    assert_int_equal(STAT(ARRAY_BYTES) - bytes, GRANULE + GRANULE + sizeof(float));
    EXPECT_ARRAY(roots[0], FLOAT32, 1, 15, 27);
    EXPECT_ARRAY(roots[1], UINT32, 2, 0, 0, 1, 0);
    TEST_EXPECT(buffer, data);
    EXPECT_UNEVALUABLE(input, "'input'", "destroyed");
}

static void clean_evaluation_destroys_what_no_root_uses(void **state) {
    check_cleaning(state, weft_array_clean_evaluate);
    check_cleaning(state, weft_array_clean_evaluate_no_wait);
}

// Evaluated arithmetic with several lanes still holds its operands, and lets go of them as it is destroyed.
static void clean_evaluation_spares_what_is_not_evaluated_or_is_a_roots(void **state) {
    start(state);
    LET("x", FLOAT32, 2, 1, 2, 3, 4);
    define("steps", "sequence(2)");
    weft_array *two = let("two", weft_array_number(2));
    evaluate(define("b", "x * two + steps"));
    weft_array *roots[] = {parse("sum(b)"), parse("x.y")};
    assert_int_equal(weft_array_clean_evaluate(stream, 2, roots, NULL), WEFT_OK);
    assert_false(weft_array_is_destroyed(two));
    EXPECT_ARRAY(roots[1], FLOAT32, 1, 2, 4);
    EXPECT("steps", SINT32, 1, 0, 1);
}

// The shared part is stored, since it rests on work that was done twice before.
static void clean_evaluation_spares_what_was_stored_only_for_others(void **state) {
    start(state);
    weft_array *steps = weft_array_parse("abs(sequence(2))", 0, NULL);
    for (int i = 0; i < 2; i++) evaluate(own(weft_array_sum(steps)));
    weft_array *shared = weft_array_copy(steps), *later = own(weft_array_negate(shared)),
               *root = own(weft_array_sum(shared));
    weft_array_release(steps);
    weft_array_release(shared);
    assert_int_equal(weft_array_clean_evaluate(stream, 1, &root, NULL), WEFT_OK);
    EXPECT_ARRAY(later, SINT32, 1, 0, -1);
}

static void a_cleaned_root_ends_its_expression(void **state) {
    start(state);
    weft_array *i = LET("i", SINT32, 1, 7), *kept = LET("kept", SINT32, 1, 2);
    LET("one", FLOAT32, 1, 1);
    weft_array *half = define("half", "i / kept"), *before = parse("half * one");
    assert_int_equal(weft_array_clean_evaluate(stream, 2, (weft_array *[]){half, kept}, NULL), WEFT_OK);
    assert_true(weft_array_is_destroyed(i) && !weft_array_is_destroyed(kept));
    EXPECT("half * one", FLOAT32, 1, 3);
    EXPECT_UNEVALUABLE(before, "clean evaluation"); // it was 3.5, and is never anything else
}

static void a_failure_leaves_everything_as_it_was(void **state) {
    start(state);
    weft_array *a = LET("a", UINT32, 1, 1, 2), *earlier = define("earlier", "sequence(2)"),
               *total = define("total", "sum(a)");
    evaluate(earlier);
    uint64_t bytes = STAT(ARRAY_BYTES);
    weft_array *roots[] = {parse("a + total"), parse("segmentedMap(earlier + sint32(total), 9)")};
    weft_error *error = NULL;
    weft_array_clean_evaluate(stream, 2, roots, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "begin with 0");
    assert_int_equal(STAT(ARRAY_BYTES), bytes);
    assert_false(weft_array_is_evaluated(a) || weft_array_is_evaluated(total) || weft_array_is_evaluated(roots[0]));
    EXPECT_ARRAY(earlier, SINT32, 1, 0, 1);
    EXPECT_ARRAY(roots[0], UINT32, 1, 4, 5);

    // Without waiting, it is the stream that finds out.
    weft_array_clean_evaluate_no_wait(stream, 1, &roots[1], &error);
    TEST_OK(error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "segmentedMap", "begin with 0");
}

static void a_later_write_changes_no_array(void **state) {
    start(state);
    float data[] = {1, 2, 3}, zeros[3] = {0};
    let("a", CREATE(.data = data, .length = 3));
    weft_array *from_host = parse("a * 2");
    memset(data, 0, sizeof data);
    EXPECT_ARRAY(from_host, FLOAT32, 1, 2, 4, 6);

    weft_kernel *clear = test_compile(device, "kernel void clear(float *x) { x[dispatch_x()] = 0; }");
    weft_kernel *scatter =
        test_compile(device, "kernel void scatter(float *x, const int *at) { x[at[dispatch_x()]] = 0; }");
    for (int way = 0; way < 3; way++) {
        weft_buffer *buffer = TEST_BUFFER(device, ((float[]){1, 2, 3}));
        let("a", weft_array_snapshot(stream, WEFT_ARRAY_DESC(.buffer = buffer)));
        weft_array *b = parse("a * 2");
        if (way == 0) weft_buffer_write(buffer, 0, zeros, sizeof zeros, NULL);
        if (way == 1) test_run(device, clear, WEFT_GRID(3), WEFT_ARGS(buffer));
        if (way == 2)
            test_run(device, scatter, WEFT_GRID(3), WEFT_ARGS(buffer, TEST_BUFFER(device, ((int32_t[]){2, 0, 1}))));
        TEST_EXPECT(buffer, zeros);
        EXPECT_ARRAY(b, FLOAT32, 1, 2, 4, 6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(building_touches_no_device),
        cmocka_unit_test(results_are_cached),
        cmocka_unit_test(reading_takes_a_clamped_range),
        cmocka_unit_test(an_expression_is_one_pass_with_one_buffer),
        cmocka_unit_test(shared_subexpressions_cost_once),
        cmocka_unit_test(nothing_writes_to_an_arrays_buffer),
        cmocka_unit_test(a_graph_gives_no_way_to_write_to_an_arrays_buffer),
        cmocka_unit_test(a_recording_may_read_an_arrays_buffer_and_fill_its_own),
        cmocka_unit_test(a_run_of_columns_is_a_view),
        cmocka_unit_test(destroying_frees_only_what_an_array_owns),
        cmocka_unit_test(freed_results_are_pooled),
        cmocka_unit_test(results_go_to_their_targets),
        cmocka_unit_test(a_target_may_be_an_input),
        cmocka_unit_test(bad_targets_are_refused),
        cmocka_unit_test(clean_evaluation_destroys_what_no_root_uses),
        cmocka_unit_test(clean_evaluation_spares_what_is_not_evaluated_or_is_a_roots),
        cmocka_unit_test(clean_evaluation_spares_what_was_stored_only_for_others),
        cmocka_unit_test(a_cleaned_root_ends_its_expression),
        cmocka_unit_test(a_failure_leaves_everything_as_it_was),
        cmocka_unit_test(a_later_write_changes_no_array),
    };
    // These are about planning, which is the same on every device.
    const struct CMUnitTest planning[] = {
        cmocka_unit_test(arithmetic_over_its_own_input_keeps_its_value),
        cmocka_unit_test(an_evaluation_reads_its_inputs_before_it_writes_over_them),
    };
    return finish(TEST_ON_EVERY_DEVICE("lazy arrays", tests) | TEST_ON_DEVICE("interp", "arrays in place", planning));
}
