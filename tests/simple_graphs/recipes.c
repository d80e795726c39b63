// Recipes: values, wrapped arrays, uploads, copies, scalars and targets.
#include "simple_graphs/fixture.h"

#include <math.h>

static void a_value_is_any_array_and_stays_a_description(void **state) {
    begin(state);
    weft_array *bytes = ARRAY(.data = LIST(uint8_t, 9, 0, 255, 9, 255, 0), .data_size = 6, .offset = 1, .stride = 3,
                              .size = 2, .dtype = WEFT_DTYPE_UINT8, .flags = WEFT_ARRAY_NORMALIZED);
    weft_array *borrowed = ARRAY(.buffer = FLOAT_BUFFER(10, 20));
    weft_array *sum = OP(add, OP(multiply, bytes, NUMBER(2)), borrowed);
    weft_simple_graph *graph = RECIPE();
    assert_ptr_equal(VALUE(graph, "sum", sum), sum);
    VALUE(graph, "bytes", bytes);
    VALUE(graph, "constant", OP(list, 2, LIST(double, 1, 2)));
    VALUE(graph, "reversed", OP(gather, OP(sequence, 2, 1, -1), sum));
    VALUE(graph, "range", OP(extent, sum));
    VALUE(graph, "segments", OP(segmented_map, INTS(1, 0, 2), 3));
    weft_simple_results *results =
        RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUTS("sum", "bytes", "constant", "reversed", "range", "segments")), );
    EXPECT(RESULT(results, "sum"), "float32x2", float, 10, 12, 22, 20);
    EXPECT(RESULT(results, "bytes"), "unorm8x2", uint8_t, 0, 255, 255, 0);
    EXPECT(RESULT(results, "constant"), "float32x2", float, 1, 2);
    EXPECT(RESULT(results, "reversed"), "float32x2", float, 22, 20, 10, 12);
    EXPECT(RESULT(results, "range"), "float32x2", float, 10, 22, 12, 20);
    EXPECT(RESULT(results, "segments"), "uint32x2", uint32_t, 0, 0, 0, 1, 1, 0);
    assert_false(weft_array_is_evaluated(sum));
    assert_false(weft_array_is_evaluated(bytes));
    finish();
}

// The view is aligned only where the target lies.
static void views_of_a_value_keep_the_layout_of_its_target(void **state) {
    begin(state);
    weft_array *bytes = OP(copy, host_array(WEFT_DTYPE_UINT8, 3, BYTES(uint8_t, 1, 2, 3, 4, 5, 6)));
    weft_array_set_target(bytes, test_buffer(device, NULL, 16), 1, 8, &error);
    weft_array *rest = OP(swizzle, bytes, 2, LIST(uint32_t, 1, 2));
    weft_array *shorts = ARRAY(.source = rest, .stride = 8, .size = 1, .dtype = WEFT_DTYPE_UINT16);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "bytes", bytes);
    VALUE(graph, "shorts", OP(add, shorts, NUMBER(1)));
    weft_simple_results *results = RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUTS("bytes", "shorts")), );
    TEST_OK(error);
    EXPECT(RESULT(results, "bytes"), "uint8x3", uint8_t, 1, 2, 3, 4, 5, 6);
    EXPECT(RESULT(results, "shorts"), "uint16", uint16_t, 0x0303, 0x0606);
    finish();
}

static void the_default_output_is_the_last_value(void **state) {
    begin(state);
    weft_simple_graph *graph = RECIPE();
    COMPILE(graph, );
    TEST_ERROR(&error, INVALID, "no results");
    assert_null(VALUE(graph, "", FLOATS(1, 1)));
    TEST_ERROR(&error, INVALID, "not empty");
    VALUE(graph, "bad", OP(dot, FLOATS(1, 1), FLOATS(2, 1, 2)));
    TEST_ERROR(&error, INVALID, "output 'bad'", "dot");
    VALUE(graph, "first", FLOATS(1, 1));
    weft_simple_graph_add_chunks(graph, "last", CHUNKS(OP(negate, FLOATS(1, 2, 3)), NO_FLOATS(1), FLOATS(1, 4)),
                                 &error);
    weft_simple_graph_compile(graph, WEFT_SIMPLE_COMPILE_DESC(.device = other_device()), &error);
    TEST_ERROR(&error, INVALID, "another device");
    weft_simple_program *program = keep_program(weft_simple_graph_compile(graph, NULL, &error));
    weft_simple_results *results = keep_results(weft_simple_program_run(program, NULL, &error));
    assert_int_equal(weft_simple_results_count(results), 1);
    EXPECT(chunk_of(results, "last", 0), "float32", float, -2, -3);
    assert_int_equal(weft_array_length(chunk_of(results, "last", 1)), 0);
    EXPECT(chunk_of(results, "last", 2), "float32", float, 4);
    finish();
}

static void a_second_run_gives_the_cached_results(void **state) {
    begin(state);
    weft_buffer *buffer = FLOAT_BUFFER(1, 2);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "y", OP(multiply, ARRAY(.buffer = buffer), NUMBER(2)));
    weft_simple_program *program = COMPILE(graph, );
    weft_array *first = RESULT(RUN(program, ), "y");
    weft_buffer_write(buffer, 0, BYTES(float, 0, 0), &error);
    uint64_t before = passes();
    assert_ptr_equal(RESULT(RUN(program, ), "y"), first);
    assert_int_equal(passes(), before);
    EXPECT(first, "float32", float, 2, 4);
    finish();
}

static void a_shared_value_is_computed_once_for_each_program(void **state) {
    begin(state);
    weft_array *shared = OP(add, FLOATS(1, 1, 2), NUMBER(1));
    weft_simple_program *programs[2];
    uint64_t allocations = weft_device_query(device, WEFT_STAT_ARRAY_ALLOCATIONS), before = passes();
    for (int i = 0; i < 2; i++) {
        weft_simple_graph *graph = RECIPE();
        VALUE(graph, "a", shared);
        VALUE(graph, "b", shared);
        programs[i] = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("a", "b"));
    }
    assert_int_equal(weft_device_query(device, WEFT_STAT_ARRAY_ALLOCATIONS), allocations);
    assert_int_equal(bytes_held(), 0);
    weft_simple_results *results = RUN(programs[0], );
    assert_int_equal(passes() - before, 1);
    assert_ptr_equal(RESULT(results, "a"), RESULT(results, "b"));
    assert_false(weft_array_is_evaluated(RESULT(weft_simple_program_outputs(programs[1]), "a")));
    weft_simple_program_destroy(programs[0], &error);
    EXPECT(RESULT(RUN(programs[1], ), "a"), "float32", float, 2, 3);
    finish();
}

static void destroying_frees_what_the_program_made_and_nothing_else(void **state) {
    begin(state);
    weft_buffer *outside = FLOAT_BUFFER(1, 2), *target = FLOAT_BUFFER(0, 0);
    weft_array *borrowed = ARRAY(.buffer = outside), *wrapped = OP(negate, borrowed);
    weft_array *made = OP(add, OP(multiply, FLOATS(2, 1, 2, 3, 4), NUMBER(2)), borrowed);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "borrowed", borrowed);
    weft_simple_graph_wrap(graph, "wrapped", wrapped, &error);
    VALUE(graph, "made", made);
    VALUE(graph, "view", OP(swizzle, OP(abs, made), 1, LIST(uint32_t, 1)));
    VALUE(graph, "aimed", OP(multiply, borrowed, borrowed));
    UPLOAD(graph, "uploaded", "float32", BYTES(float, 5, 6));
    weft_array_evaluate(stream, 1, &wrapped, &error);
    uint64_t callers = bytes_held();
    weft_simple_program *program =
        COMPILE(graph, WEFT_SIMPLE_OUTPUTS("made", "view", "aimed", "uploaded", "borrowed", "wrapped"),
                WEFT_SIMPLE_OUTPUT_TARGETS({"aimed", .buffer = target}));
    weft_simple_results *results = RUN(program, );
    EXPECT(RESULT(results, "view"), "float32", float, 5, 10);
    assert_true(bytes_held() > callers);

    assert_int_equal(weft_simple_program_destroy(program, &error), WEFT_OK);
    assert_int_equal(bytes_held(), callers);
    for (uint32_t i = 0; i < 4; i++) {
        float rows[4];
        weft_array_read(stream, RESULT(results, weft_simple_results_name(results, i)), 0, 2, rows, sizeof rows, &error);
        TEST_ERROR(&error, INVALID, "destroyed");
    }
    EXPECT(borrowed, "float32", float, 1, 2);
    EXPECT(wrapped, "float32", float, -1, -2);
    EXPECT_BUFFER(target, 1, 4);
    RUN(program, );
    TEST_ERROR(&error, INVALID, "it was destroyed");
    finish();
}

static void results_that_the_caller_holds_outlive_a_release(void **state) {
    begin(state);
    weft_simple_graph *graph = weft_simple_graph_create_recipe(device, &error);
    VALUE(graph, "y", OP(negate, FLOATS(1, 1, 2)));
    weft_simple_program *program = weft_simple_graph_compile(graph, NULL, &error);
    weft_simple_graph_release(graph);
    weft_simple_results *results = RUN(program, );
    weft_simple_program_release(program);
    EXPECT(RESULT(results, "y"), "float32", float, -1, -2);
    finish();
}

static void an_upload_borrows_until_it_is_materialized(void **state) {
    begin(state);
    int16_t typed[] = {9, 1, 2, 9, 3, 4};
    double numbers[] = {1, 2, 3};
    weft_simple_graph *graph = RECIPE();
    UPLOAD(graph, "typed", .data = typed, .data_size = sizeof typed, .dtype = WEFT_DTYPE_SINT16, .size = 2,
           .normalized = true, .offset = 2, .stride = 6);
    UPLOAD(graph, "untyped", .numbers = numbers, .number_count = 3);
    UPLOAD(graph, "narrow", "uint8x3", .numbers = numbers, .number_count = 3);
    UPLOAD(graph, "halves", "float16", .numbers = numbers, .number_count = 2);
    numbers[0] = 7;
    weft_simple_program *program = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("typed", "untyped", "narrow", "halves"));
    numbers[0] = 8;
    typed[1] = -5;
    RUN(program, );
    typed[1] = -6;
    weft_simple_results *results = RUN(program, );
    EXPECT(RESULT(results, "typed"), "snorm16x2", int16_t, -5, 2, 3, 4);
    EXPECT(RESULT(results, "untyped"), "float32", float, 7, 2, 3);
    EXPECT(RESULT(results, "narrow"), "uint8x3", uint8_t, 7, 2, 3);
    EXPECT(RESULT(results, "halves"), "float16", uint16_t, 0x4700, 0x4000);

    graph = RECIPE();
    UPLOAD(graph, "odd", "uint16", BYTES(uint16_t, 1, 2), .offset = 1);
    TEST_ERROR(&error, INVALID, "'odd'", "multiples of 2");
    UPLOAD(graph, "large", "sint8", .numbers = LIST(double, -128, 128), .number_count = 2);
    COMPILE(graph, );
    TEST_ERROR(&error, INVALID, "number 1 of upload 'large' is 128", "sint8");
    finish();
}

static void a_copy_reproduces_stored_bytes_and_chunks(void **state) {
    begin(state);
    // A signalling NaN, -0 and a subnormal, which arithmetic would change.
    weft_buffer *floats = test_buffer(device, BYTES(uint32_t, 0x7F800001, 0x80000000, 1));
    weft_buffer *bytes = test_buffer(device, BYTES(uint8_t, 9, 0x80, 0x81, 3, 9, 4, 5, 6));
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_add_chunks(graph, "floats", CHUNKS(NO_FLOATS(1), ARRAY(.buffer = floats)), &error);
    VALUE(graph, "bytes",
          ARRAY(.buffer = bytes, .offset = 1, .stride = 4, .size = 3, .dtype = WEFT_DTYPE_SINT8,
                .flags = WEFT_ARRAY_NORMALIZED));
    weft_simple_graph_add_copy(graph, "floats2", "floats", &error);
    weft_simple_graph_add_copy(graph, "bytes2", "bytes", &error);
    weft_simple_program *program = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("floats2", "bytes2"));
    uint64_t before = passes();
    weft_simple_results *results = RUN(program, );
    assert_int_equal(passes() - before, 2);
    weft_buffer_write(floats, 0, BYTES(float, 0, 0, 0), &error);
    weft_buffer_write(bytes, 0, BYTES(float, 0, 0), &error);
    assert_int_equal(weft_array_length(chunk_of(results, "floats2", 0)), 0);
    EXPECT(chunk_of(results, "floats2", 1), "float32", uint32_t, 0x7F800001, 0x80000000, 1);
    EXPECT(RESULT(results, "bytes2"), "snorm8x3", uint8_t, 0x80, 0x81, 3, 4, 5, 6);
    finish();
}

static void targets_take_each_chunk_and_keep_the_bytes_between_rows(void **state) {
    begin(state);
    weft_buffer *floats = FLOAT_BUFFER(9, 9, 9, 9, 9, 9, 9, 9),
                *bytes = test_buffer(device, BYTES(uint8_t, 9, 9, 9, 9, 9));
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_add_chunks(graph, "pairs",
                                 CHUNKS(OP(negate, FLOATS(2, 1, 2, 3, 4)), NO_FLOATS(2), FLOATS(2, 5, 6)), &error);
    UPLOAD(graph, "bytes", "uint8", BYTES(uint8_t, 1, 2));
    weft_simple_program *program =
        COMPILE(graph, WEFT_SIMPLE_OUTPUTS("pairs", "bytes"),
                WEFT_SIMPLE_OUTPUT_TARGETS({"pairs", floats, 12, 12}, {"bytes", bytes, 1, 2}, {"pairs", floats, 0, 0},
                                           {"pairs", floats, 0, 0}));
    EXPECT_BUFFER(floats, 9, 9, 9, 9, 9, 9, 9, 9);
    weft_simple_results *results = RUN(program, );
    TEST_OK(error);
    EXPECT_BUFFER(floats, 5, 6, 9, -1, -2, 9, -3, -4);
    TEST_EXPECT(bytes, LIST(uint8_t, 9, 1, 9, 2, 9));
    EXPECT(chunk_of(results, "pairs", 0), "float32x2", float, -1, -2, -3, -4);
    finish();
}

static void targets_are_checked_at_compilation(void **state) {
    begin(state);
    weft_buffer *buffer = FLOAT_BUFFER(1, 2, 3, 4, 5, 6, 7, 8), *source = FLOAT_BUFFER(1, 2, 3, 4);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "unselected", FLOATS(1, 1));
    VALUE(graph, "borrowed", ARRAY(.buffer = source, .length = 2));
    weft_simple_graph_add_copy(graph, "copied", "borrowed", &error);
    weft_simple_graph_add_chunks(graph, "two", CHUNKS(FLOATS(1, 1), FLOATS(1, 2)), &error);
    VALUE(graph, "pairs", FLOATS(2, 1, 2, 3, 4));
#define COMPILE_INTO(...)                                                                                              \
    COMPILE(graph, WEFT_SIMPLE_OUTPUTS("borrowed", "copied", "two", "pairs"), WEFT_SIMPLE_OUTPUT_TARGETS(__VA_ARGS__))
    COMPILE_INTO({"unselected", buffer, 0, 0});
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'unselected', which is not a selected output");
    COMPILE_INTO({"two", buffer, 0, 0});
    TEST_ERROR(&error, INVALID, "each of its 2 chunks, but was given 1");
    COMPILE_INTO({"pairs", buffer, 0, 0}, {"pairs", buffer, 16, 0});
    TEST_ERROR(&error, INVALID, "but was given 2");
    COMPILE_INTO({"pairs", test_buffer(other_device(), NULL, 16), 0, 0});
    TEST_ERROR(&error, INVALID, "'pairs'", "another device");
    COMPILE_INTO({"pairs", buffer, 20, 0});
    TEST_ERROR(&error, INVALID, "'pairs'", "32");
    COMPILE_INTO({"pairs", buffer, UINT64_MAX - 3, 0});
    TEST_ERROR(&error, INVALID, "'pairs'");
    COMPILE_INTO({"pairs", buffer, 0, 4});
    TEST_ERROR(&error, INVALID, "'pairs'", "stride");
    COMPILE_INTO({"pairs", NULL, 0, 0});
    TEST_ERROR(&error, INVALID, "no buffer");
    COMPILE_INTO({"borrowed", source, 8, 0});
    TEST_ERROR(&error, INVALID, "'borrowed'", "a copy within");
    COMPILE_INTO({"copied", source, 8, 0});
    TEST_ERROR(&error, INVALID, "'copied'", "a copy within");
    RUN(COMPILE_INTO({"pairs", buffer, 16, 0}), );
    EXPECT_BUFFER(buffer, 1, 2, 3, 4, 1, 2, 3, 4);
    finish();
}

static void a_target_is_written_as_if_by_a_final_copy(void **state) {
    begin(state);
    weft_buffer *buffer = FLOAT_BUFFER(1, 2, 3), *target = FLOAT_BUFFER(0, 0, 0);
    weft_array *x = ARRAY(.buffer = buffer), *wrapped = OP(add, FLOATS(1, 1, 2, 3), NUMBER(10));
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "reversed", OP(gather, OP(sequence, 3, 2, -1), x));
    VALUE(graph, "doubled", OP(add, x, x));
    weft_simple_graph_wrap(graph, "wrapped", wrapped, &error);
    weft_simple_program *program =
        COMPILE(graph, WEFT_SIMPLE_OUTPUTS("reversed", "doubled", "wrapped"),
                WEFT_SIMPLE_OUTPUT_TARGETS({"reversed", .buffer = buffer}, {"wrapped", .buffer = target}));
    weft_simple_results *results = RUN(program, );
    EXPECT(RESULT(results, "doubled"), "float32", float, 2, 4, 6);
    EXPECT_BUFFER(buffer, 3, 2, 1);
    EXPECT_BUFFER(target, 11, 12, 13);
    weft_buffer_write(target, 0, BYTES(float, 0, 0, 0), &error);
    weft_array_evaluate(stream, 1, &wrapped, &error);
    EXPECT(wrapped, "float32", float, 11, 12, 13);
    weft_array_destroy(wrapped);
    RUN(program, );
    EXPECT_BUFFER(buffer, 3, 2, 1);
    finish();
}

static void the_order_of_outputs_changes_no_result(void **state) {
    begin(state);
    static const char *const names[] = {"swapped", "old", "lane", "kept", "next", "swapped", "old", "lane", "kept"};
    for (int first = 0; first < 5; first++) {
        weft_buffer *xs = FLOAT_BUFFER(1, 2, 3, 4), *ys = FLOAT_BUFFER(5, 6, 7, 8), *lane = FLOAT_BUFFER(0, 0);
        weft_array *x = ARRAY(.buffer = xs, .size = 2), *y = ARRAY(.buffer = ys, .size = 2);
        weft_simple_graph *graph = RECIPE();
        VALUE(graph, "old", x);
        VALUE(graph, "lane", OP(swizzle, x, 1, LIST(uint32_t, 1)));
        VALUE(graph, "kept", y);
        VALUE(graph, "next", OP(add, x, y));
        VALUE(graph, "swapped", y);
        weft_simple_results *results =
            RUN(COMPILE(graph, .outputs = names + first, .output_count = 5,
                        WEFT_SIMPLE_OUTPUT_TARGETS({"old", .buffer = ys}, {"lane", .buffer = lane},
                                                   {"swapped", .buffer = xs})), );
        EXPECT(RESULT(results, "kept"), "float32x2", float, 5, 6, 7, 8);
        EXPECT(RESULT(results, "next"), "float32x2", float, 6, 8, 10, 12);
        EXPECT_BUFFER(xs, 5, 6, 7, 8);
        EXPECT_BUFFER(ys, 1, 2, 3, 4);
        EXPECT_BUFFER(lane, 2, 4);
    }
    finish();
}

static void a_wrapped_array_keeps_its_value_when_its_input_is_the_target(void **state) {
    begin(state);
    weft_buffer *buffer = test_buffer(device, BYTES(int32_t, 1, 3));
    weft_array *halves = OP(divide, ARRAY(.buffer = buffer, .dtype = WEFT_DTYPE_SINT32), NUMBER(2));
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_wrap(graph, "halves", halves, &error);
    RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUT_TARGETS({"halves", .buffer = buffer})), );
    TEST_EXPECT(buffer, LIST(int32_t, 0, 1));
    EXPECT(halves, "sint32", int32_t, 0, 1);
    weft_array *real = OP(multiply, halves, FLOATS(1, 1, 1));
    weft_array_evaluate(stream, 1, &real, &error);
    EXPECT(real, "float32", float, 0.5f, 1.5f);
    finish();
}

static void a_target_may_be_a_leaf_of_arithmetic_that_was_evaluated(void **state) {
    begin(state);
    weft_buffer *buffer = test_buffer(device, BYTES(int32_t, 1, 3));
    weft_array *halves = OP(divide, ARRAY(.buffer = buffer, .dtype = WEFT_DTYPE_SINT32), NUMBER(2));
    weft_array_evaluate(stream, 1, &halves, &error);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "overwrite", INTS(1, 8, 8));
    VALUE(graph, "real", OP(multiply, halves, FLOATS(1, 1, 1))); // which divides again, in float32
    weft_simple_results *results = RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUTS("overwrite", "real"),
                                               WEFT_SIMPLE_OUTPUT_TARGETS({"overwrite", .buffer = buffer})), );
    EXPECT(RESULT(results, "real"), "float32", float, 0.5f, 1.5f);
    TEST_EXPECT(buffer, LIST(int32_t, 8, 8));
    finish();
}

static void a_target_that_nothing_reads_costs_no_memory(void **state) {
    begin(state);
    weft_buffer *target = FLOAT_BUFFER(0, 0);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "y", OP(negate, ARRAY(.buffer = FLOAT_BUFFER(1, 2))));
    uint64_t before = passes();
    RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUT_TARGETS({"y", .buffer = target})), );
    assert_int_equal(passes() - before, 1);
    assert_int_equal(bytes_held(), 0);
    EXPECT_BUFFER(target, -1, -2);
    finish();
}

static void a_wrapped_array_is_its_own_result(void **state) {
    begin(state);
    weft_array *lazy = OP(negate, FLOATS(1, 1, 2));
    weft_chunks *chunks = CHUNKS(lazy, FLOATS(1, 3));
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_wrap(graph, "one", lazy, &error);
    weft_simple_graph_wrap_chunks(graph, "both", chunks, &error);
    weft_simple_program *program = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("one", "both"));
    assert_ptr_equal(RESULT(weft_simple_program_outputs(program), "one"), lazy);
    assert_false(weft_array_is_evaluated(lazy));
    assert_ptr_equal(chunk_of(RUN(program, ), "both", 1), weft_chunks_arrays(chunks)[1]);
    weft_simple_program_destroy(program, &error);
    EXPECT(lazy, "float32", float, -1, -2);
    finish();
}

static void each_scalar_operation_is_rounded(void **state) {
    begin(state);
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_add_literal(graph, "a", 1 + 0x1p-12, &error);
    weft_simple_graph_add_literal(graph, "one", 1 + 0x1p-30, &error);
    weft_simple_graph_add_literal(graph, "three", 3, &error);
    weft_simple_graph_add_scalar(graph, "square", "multiply", "a", "a", &error);
    weft_simple_graph_add_scalar(graph, "less", "subtract", "square", "one", &error);
    weft_simple_graph_add_scalar(graph, "four", "add", "three", "one", &error);
    weft_simple_graph_add_scalar(graph, "two", "sqrt", "four", NULL, &error);
    weft_simple_graph_add_scalar(graph, "ratio", "divide", "two", "three", &error);
    weft_simple_graph_add_scalar(graph, "same", "copy", "ratio", NULL, &error);
    weft_simple_graph_add_scalar(graph, "bad", "pow", "a", "a", &error);
    TEST_ERROR(&error, INVALID, "'pow' is not a scalar operation");
    weft_simple_graph_add_scalar(graph, "bad", "sqrt", "a", "a", &error);
    TEST_ERROR(&error, INVALID, "one operand");
    weft_simple_graph_add_scalar(graph, "bad", "add", "a", NULL, &error);
    TEST_ERROR(&error, INVALID, "operand");
    weft_simple_graph_add_literal(graph, "bad", NAN, &error);
    TEST_ERROR(&error, INVALID, "not finite");
    weft_simple_results *results = RUN(COMPILE(graph, WEFT_SIMPLE_OUTPUTS("one", "less", "same")), );
    EXPECT(RESULT(results, "one"), "float32", float, 1);
    EXPECT(RESULT(results, "less"), "float32", float, 0x1p-11f); // a fused multiply-add would keep 2^-24 more
    EXPECT(RESULT(results, "same"), "float32", float, 2.0f / 3);

    graph = RECIPE();
    VALUE(graph, "rows", FLOATS(1, 1));
    weft_simple_graph_add_scalar(graph, "root", "sqrt", "rows", NULL, &error);
    COMPILE(graph, );
    TEST_ERROR(&error, INVALID, "root: 'rows' must be a float32 scalar");
    finish();
}

static weft_simple_program *multiply_add(weft_chunks *input, weft_array *scale, weft_chunks *addend) {
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_wrap_chunks(graph, "x", input, &error);
    VALUE(graph, "k", scale);
    weft_simple_graph_add_chunks(graph, "y", addend, &error);
    weft_simple_graph_add_multiply_add(graph, "sum", "x", "k", "y", &error);
    return COMPILE(graph, );
}

static void multiply_add_needs_equal_chunks(void **state) {
    begin(state);
    weft_chunks *x = CHUNKS(FLOATS(1, 1, 2), FLOATS(1, 3)), *pairs = CHUNKS(FLOATS(2, 1, 2));
    weft_simple_results *results = RUN(multiply_add(x, NUMBER(2), CHUNKS(FLOATS(1, 10, 20), FLOATS(1, 30))), );
    EXPECT(chunk_of(results, "sum", 0), "float32", float, 12, 24);
    EXPECT(chunk_of(results, "sum", 1), "float32", float, 36);
    EXPECT(RESULT(RUN(multiply_add(pairs, OP(list, 1, LIST(double, 2)), pairs), ), "sum"), "float32x2", float, 3, 6);
    multiply_add(x, NUMBER(2), CHUNKS(FLOATS(1, 1), FLOATS(1, 2, 3)));
    TEST_ERROR(&error, INVALID, "sum: 'x' and 'y'", "2 and 1 rows in chunk 0");
    multiply_add(x, NUMBER(2), CHUNKS(INTS(1, 1, 2), INTS(1, 3)));
    TEST_ERROR(&error, INVALID, "'y' must be float32", "sint32");
    multiply_add(x, NUMBER(2), pairs);
    TEST_ERROR(&error, INVALID, "1 and 2 lanes");
    multiply_add(x, FLOATS(1, 2, 2), x);
    TEST_ERROR(&error, INVALID, "'k' must be a float32 scalar");
    finish();
}

static void a_failed_run_leaves_earlier_results_valid(void **state) {
    begin(state);
    weft_array *earlier = OP(negate, FLOATS(1, 1, 2));
    weft_array_evaluate(stream, 1, &earlier, &error);
    uint64_t before = bytes_held();
    weft_simple_graph *graph = RECIPE();
    weft_simple_graph_wrap(graph, "earlier", earlier, &error);
    VALUE(graph, "good", OP(add, earlier, FLOATS(1, 3, 4)));
    VALUE(graph, "bad",
          OP(segmented_map, ARRAY(.buffer = test_buffer(device, BYTES(int32_t, 0, 2, 1)), .dtype = WEFT_DTYPE_SINT32),
             4));
    weft_simple_program *program = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("earlier", "good", "bad"));
    TEST_OK(error);
    assert_null(RUN(program, ));
    TEST_ERROR(&error, INVALID, "segmentedMap");
    assert_int_equal(bytes_held(), before);
    assert_false(weft_array_is_evaluated(RESULT(weft_simple_program_outputs(program), "good")));
    EXPECT(earlier, "float32", float, -1, -2);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_any_array_and_stays_a_description),
        cmocka_unit_test(the_default_output_is_the_last_value),
        cmocka_unit_test(a_second_run_gives_the_cached_results),
        cmocka_unit_test(a_shared_value_is_computed_once_for_each_program),
        cmocka_unit_test(destroying_frees_what_the_program_made_and_nothing_else),
        cmocka_unit_test(results_that_the_caller_holds_outlive_a_release),
        cmocka_unit_test(an_upload_borrows_until_it_is_materialized),
        cmocka_unit_test(a_copy_reproduces_stored_bytes_and_chunks),
        cmocka_unit_test(targets_take_each_chunk_and_keep_the_bytes_between_rows),
        cmocka_unit_test(targets_are_checked_at_compilation),
        cmocka_unit_test(a_target_is_written_as_if_by_a_final_copy),
        cmocka_unit_test(a_target_may_be_a_leaf_of_arithmetic_that_was_evaluated),
        cmocka_unit_test(a_target_that_nothing_reads_costs_no_memory),
        cmocka_unit_test(views_of_a_value_keep_the_layout_of_its_target),
        cmocka_unit_test(a_wrapped_array_is_its_own_result),
        cmocka_unit_test(each_scalar_operation_is_rounded),
        cmocka_unit_test(multiply_add_needs_equal_chunks),
        cmocka_unit_test(a_failed_run_leaves_earlier_results_valid),
    };
    // These are about planning, which is the same on every device.
    const struct CMUnitTest planning[] = {
        cmocka_unit_test(the_order_of_outputs_changes_no_result),
        cmocka_unit_test(a_wrapped_array_keeps_its_value_when_its_input_is_the_target),
    };
    return TEST_ON_EVERY_DEVICE("recipes", tests) | TEST_ON_DEVICE("interp", "recipes in place", planning);
}
