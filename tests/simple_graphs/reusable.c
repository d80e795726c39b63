// Reusable graphs: inputs, uploads, copies, outputs, lifetimes and targets.
#include "simple_graphs/fixture.h"

#include <math.h>

// y = x * t
static weft_simple_program *scaling(void) {
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32");
    INPUT(graph, "t", "float32", .scalar = true);
    EXPRESSION(graph, "y", "x * t");
    return COMPILE(graph, );
}

#define SCALE(program, factor, ...) RUN(program, WEFT_SIMPLE_INPUTS({"x", __VA_ARGS__}, {"t", .number = (factor)}))

static void the_modes_do_not_mix(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE(), *recipe = RECIPE();
    assert_null(VALUE(graph, "v", FLOATS(1, 1)));
    TEST_ERROR(&error, INVALID, "'v' is a value", "reusable graph", "do not mix");
    weft_simple_graph_wrap(graph, "w", FLOATS(1, 1), &error);
    TEST_ERROR(&error, INVALID, "do not mix");
    weft_simple_graph_add_literal(graph, "k", 1, &error);
    TEST_ERROR(&error, INVALID, "do not mix");
    INPUT(recipe, "x", "float32");
    TEST_ERROR(&error, INVALID, "'x' is a declared input", "recipe");
    EXPRESSION(recipe, "y", "1");
    TEST_ERROR(&error, INVALID, "do not mix");

    EXPRESSION(graph, "y", "1");
    weft_simple_graph_compile(graph, NULL, &error);
    TEST_ERROR(&error, INVALID, "needs a device");
    COMPILE(graph, WEFT_SIMPLE_OUTPUT_TARGETS({"y", .buffer = FLOAT_BUFFER(0)}));
    TEST_ERROR(&error, INVALID, "targets at each run");
    RUN(COMPILE(graph, ), .scope = SCOPE());
    TEST_ERROR(&error, INVALID, "only a recipe runs in a scope");
    VALUE(recipe, "v", FLOATS(1, 1));
    RUN(COMPILE(recipe, ), WEFT_SIMPLE_INPUTS({"v", .number = 1}));
    TEST_ERROR(&error, INVALID, "no inputs or targets");
    finish();
}

static void names_are_unique_and_a_graph_is_compiled_once(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32", .scalar = true);
    COMPILE(graph, );
    TEST_ERROR(&error, INVALID, "no results");
    EXPRESSION(graph, "x", "1");
    TEST_ERROR(&error, INVALID, "already has a declared input named 'x'");
    EXPRESSION(graph, "", "1");
    TEST_ERROR(&error, INVALID, "not empty");
    weft_simple_graph_add_copy(graph, "z", "y", &error);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'z' reads 'y'", "no earlier step");
    EXPRESSION(graph, "y", "x + 1");
    COMPILE(graph, WEFT_SIMPLE_OUTPUTS("z"));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "no result 'z'");
    COMPILE(graph, WEFT_SIMPLE_OUTPUTS("x"));
    TEST_ERROR(&error, INVALID, "'x' is an input");
    COMPILE(graph, WEFT_SIMPLE_OUTPUTS("y", "y"));
    TEST_ERROR(&error, INVALID, "twice");

    weft_simple_program *program = COMPILE(graph, );
    TEST_OK(error);
    assert_null(COMPILE(graph, ));
    TEST_ERROR(&error, INVALID, "only once");
    EXPRESSION(graph, "z", "y");
    TEST_ERROR(&error, INVALID, "cannot be extended");
    weft_simple_graph_begin_group(graph, "late", &error);
    TEST_ERROR(&error, INVALID, "cannot be extended");
    EXPECT(RESULT(RUN(program, WEFT_SIMPLE_INPUTS({"x", .number = 2})), "y"), "float32", float, 3);
    finish();
}

static weft_simple_graph *chain(void) {
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32");
    EXPRESSION(graph, "twice", "x * 2");
    EXPRESSION(graph, "odd", "twice + 1");
    EXPRESSION(graph, "square", "twice * twice");
    weft_simple_graph_add_copy(graph, "kept", "square", &error);
    return graph;
}

static void the_default_outputs_are_those_that_nothing_reads(void **state) {
    begin(state);
    weft_simple_results *results = RUN(COMPILE(chain(), ), WEFT_SIMPLE_INPUTS({"x", .array = FLOATS(1, 1, 2)}));
    assert_int_equal(weft_simple_results_count(results), 2);
    assert_string_equal(weft_simple_results_name(results, 0), "odd");
    assert_string_equal(weft_simple_results_name(results, 1), "kept");
    assert_null(weft_simple_results_name(results, 2));
    EXPECT(RESULT(results, "odd"), "float32", float, 3, 5);
    EXPECT(RESULT(results, "kept"), "float32", float, 4, 16);
    assert_null(RESULT(results, "twice"));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'twice' is not a selected output");

    results = RUN(COMPILE(chain(), WEFT_SIMPLE_OUTPUTS("square", "twice")),
                  WEFT_SIMPLE_INPUTS({"x", .array = FLOATS(1, 1, 2)}));
    assert_string_equal(weft_simple_results_name(results, 0), "square");
    EXPECT(RESULT(results, "square"), "float32", float, 4, 16);
    EXPECT(RESULT(results, "twice"), "float32", float, 2, 4);
    finish();
}

static void steps_fuse_and_numbers_compile_nothing(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32x2");
    INPUT(graph, "t", "float32", .scalar = true);
    EXPRESSION(graph, "k", "t * 2");
    EXPRESSION(graph, "flipped", "x.yx * k");
    EXPRESSION(graph, "y", "sint32(dot(flipped, x) + flipped.x)");
    weft_simple_program *program = COMPILE(graph, );
    weft_array *x = ARRAY(.buffer = FLOAT_BUFFER(1, 2, 3, 4), .size = 2);
    uint64_t kernels = 0;
    for (int t = 0; t < 20; t++) {
        uint64_t before = passes();
        weft_simple_results *results = SCALE(program, t, .array = x);
        assert_int_equal(passes() - before, 1);
        EXPECT(RESULT(results, "y"), "sint32", int32_t, 12 * t, 56 * t);
        if (!t) kernels = weft_device_query(device, WEFT_STAT_ARRAY_KERNELS);
    }
    assert_int_equal(weft_device_query(device, WEFT_STAT_ARRAY_KERNELS), kernels);
    finish();
}

static void inputs_are_declared_strictly(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    static const char *const formats[] = {"uint8x4", "float16", "unorm16x2", "float32x5", "float"};
    for (size_t i = 0; i < TEST_COUNT(formats); i++) {
        INPUT(graph, "x", formats[i]);
        TEST_ERROR(&error, INVALID, "input 'x'");
    }
    INPUT(graph, "x");
    TEST_ERROR(&error, INVALID, "no format");
    INPUT(graph, "x", "float32x2", .scalar = true);
    TEST_ERROR(&error, INVALID, "scalar", "float32x2");
    INPUT(graph, "x", "float32", .scalar = true, .length = 2);
    TEST_ERROR(&error, INVALID, "no length");
    INPUT(graph, "x", "float32", LIST(uint64_t, 1, 2), .chunk_count = 2, .length = 4);
    TEST_ERROR(&error, INVALID, "length of 4", "add up to 3");
    INPUT(graph, "x", "float32", .chunk_count = 2);
    TEST_ERROR(&error, INVALID, "chunk_lengths");
    finish();
}

static void lengths_and_chunks_may_change_between_runs(void **state) {
    begin(state);
    weft_simple_program *program = scaling();
    EXPECT(RESULT(SCALE(program, 2, .array = FLOATS(1, 1, 2, 3)), "y"), "float32", float, 2, 4, 6);
    assert_int_equal(weft_array_length(RESULT(SCALE(program, 2, .array = NO_FLOATS(1)), "y")), 0);
    weft_simple_results *results = SCALE(program, 3, .chunks = CHUNKS(FLOATS(1, 1), NO_FLOATS(1), FLOATS(1, 2, 3)));
    assert_int_equal(weft_chunks_count(weft_simple_results_chunks(results, "y", &error)), 3);
    EXPECT(chunk_of(results, "y", 0), "float32", float, 3);
    assert_int_equal(weft_array_length(chunk_of(results, "y", 1)), 0);
    EXPECT(chunk_of(results, "y", 2), "float32", float, 6, 9);
    RESULT(results, "y");
    TEST_ERROR(&error, INVALID, "'y' has 3 chunks");
    EXPECT(RESULT(SCALE(program, INFINITY, .array = FLOATS(1, -1)), "y"), "float32", float, -INFINITY);
    finish();
}

static void a_declared_length_is_enforced(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "a", "float32", .length = 3);
    INPUT(graph, "b", "float32", LIST(uint64_t, 2, 1), .chunk_count = 2);
    INPUT(graph, "none", "float32", .empty = true);
    EXPRESSION(graph, "sum", "a + b");
    weft_simple_program *program = COMPILE(graph, );
    weft_chunks *right = CHUNKS(FLOATS(1, 1, 2), FLOATS(1, 3)), *flipped = CHUNKS(FLOATS(1, 1), FLOATS(1, 2, 3));
    weft_chunks *whole = CHUNKS(FLOATS(1, 1, 2, 3)), *none = CHUNKS(NO_FLOATS(1));
#define RUN_WITH(a, b, c)                                                                                              \
    RUN(program, WEFT_SIMPLE_INPUTS({"a", .chunks = a}, {"b", .chunks = b}, {"none", .chunks = c}))
    RUN_WITH(none, right, none);
    TEST_ERROR(&error, INVALID, "input 'a' must have 3 rows, but has 0");
    RUN_WITH(right, whole, none);
    TEST_ERROR(&error, INVALID, "input 'b' must have 2 chunks, but has 1");
    RUN_WITH(right, flipped, none);
    TEST_ERROR(&error, INVALID, "chunk 0 of input 'b' must have 2 rows, but has 1");
    RUN_WITH(right, right, whole);
    TEST_ERROR(&error, INVALID, "input 'none' must have 0 rows");
    RUN_WITH(whole, right, none);
    TEST_ERROR(&error, INVALID, "sum-expression: 'a' and 'b' need the same chunks", "1 and 2");
    RUN_WITH(flipped, right, none);
    TEST_ERROR(&error, INVALID, "sum-expression: 'a' and 'b'", "1 and 2 rows in chunk 0");
    assert_int_equal(bytes_held(), 0);
    EXPECT(chunk_of(RUN_WITH(right, right, none), "sum", 1), "float32", float, 6);
    finish();
}

static void a_run_checks_its_inputs(void **state) {
    begin(state);
    weft_simple_program *program = scaling();
    weft_array *x = FLOATS(1, 1, 2);
    RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}));
    TEST_ERROR(&error, INVALID, "input 't' is missing");
    RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}, {"t", .number = 1}, {"y", .array = x}));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "no input 'y'");
    RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}, {"x", .array = x}));
    TEST_ERROR(&error, INVALID, "twice");
    RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}, {"t", .array = x}));
    TEST_ERROR(&error, INVALID, "'t' is a scalar");
    SCALE(program, 1, .number = 2);
    TEST_ERROR(&error, INVALID, "'x' is a vector");
    SCALE(program, 1, .array = INTS(1, 1));
    TEST_ERROR(&error, INVALID, "'x' must be float32", "sint32");
    SCALE(program, 1, .array = FLOATS(2, 1, 2));
    TEST_ERROR(&error, INVALID, "'x' must be float32", "1 x 2 float32");
    SCALE(program, 1, .array = ARRAY(.buffer = FLOAT_BUFFER(1, 2, 3, 4), .stride = 8));
    TEST_ERROR(&error, INVALID, "packed");
    SCALE(program, 1, .array = OP(add, x, FLOATS(1, 1, 2, 3)));
    TEST_ERROR(&error, INVALID, "input 'x'", "add");
    weft_device *other = other_device();
    SCALE(program, 1, .array = ARRAY(.buffer = test_buffer(other, NULL, 8)));
    TEST_ERROR(&error, INVALID, "input 'x' belongs to another device");
    RUN(program, .stream = weft_device_stream(other));
    TEST_ERROR(&error, INVALID, "the stream belongs to another device");
    weft_array_destroy(x);
    SCALE(program, 1, .array = x);
    TEST_ERROR(&error, INVALID, "input 'x' was destroyed");
    finish();
}

static void integer_scalars_are_whole_and_in_range(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "i", "sint32", .scalar = true);
    INPUT(graph, "u", "uint32", .scalar = true);
    weft_simple_graph_add_copy(graph, "signed", "i", &error);
    EXPRESSION(graph, "unsigned", "vec2(u)");
    weft_simple_program *program = COMPILE(graph, );
    static const double wrong[][2] = {{0.5, 0}, {0x1p31, 0}, {-0x1p31 - 1, 0}, {NAN, 0},
                                      {0, -1},  {0, 0x1p32}, {0, INFINITY}};
    for (size_t i = 0; i < TEST_COUNT(wrong); i++) {
        RUN(program, WEFT_SIMPLE_INPUTS({"i", .number = wrong[i][0]}, {"u", .number = wrong[i][1]}));
        TEST_ERROR(&error, INVALID, i < 4 ? "'i' is sint32" : "'u' is uint32", "not a whole number in its range");
    }
    weft_simple_results *results =
        RUN(program, WEFT_SIMPLE_INPUTS({"i", .number = INT32_MIN}, {"u", .number = UINT32_MAX}));
    EXPECT(RESULT(results, "signed"), "sint32", int32_t, INT32_MIN);
    EXPECT(RESULT(results, "unsigned"), "uint32x2", uint32_t, UINT32_MAX, UINT32_MAX);
    finish();
}

static void a_lazy_input_is_its_stored_rows(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32");
    INPUT(graph, "t", "float32", .scalar = true);
    EXPRESSION(graph, "y", "x * vec2(t, 2)");
    weft_simple_program *program = COMPILE(graph, );
    // Inside wider arithmetic the list would be padded with 0.
    weft_array *lazy = OP(add, FLOATS(1, 1, 2), OP(list, 1, LIST(double, 5)));
    EXPECT(RESULT(SCALE(program, 1, .array = lazy), "y"), "float32x2", float, 6, 12, 7, 14);
    weft_array *y = RESULT(SCALE(program, 1, .array = NUMBER(3)), "y");
    EXPECT(y, "float32x2", float, 3, 6);
    assert_int_equal(weft_array_get_flags(y), 0);
    finish();
}

static void an_upload_is_a_snapshot_and_a_copy_is_independent(void **state) {
    begin(state);
    int32_t first[] = {1, 2, 3, 4}, second[] = {5, 6};
    double numbers[] = {0.5, 1.5};
    weft_simple_graph *graph = REUSABLE();
    UPLOAD(graph, "pairs", "sint32x2", .chunks = LIST(weft_simple_bytes, {first, 16}, {NULL, 0}, {second, 8}),
           .chunk_count = 3);
    UPLOAD(graph, "halves", .numbers = numbers, .number_count = 2);
    weft_simple_graph_add_copy(graph, "copied", "pairs", &error);
    EXPRESSION(graph, "same", "halves");
    first[0] = second[0] = -1;
    numbers[0] = -1;
    weft_simple_program *program = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("pairs", "halves", "copied", "same"));
    assert_int_equal(bytes_held(), 0);
    for (int run = 0; run < 2; run++) {
        weft_simple_results *results = RUN(program, );
        EXPECT(chunk_of(results, "pairs", 2), "sint32x2", int32_t, 5, 6);
        for (uint32_t i = 0; i < 3; i++) weft_array_destroy(chunk_of(results, "pairs", i));
        weft_array_destroy(RESULT(results, "halves"));
        EXPECT(chunk_of(results, "copied", 0), "sint32x2", int32_t, 1, 2, 3, 4);
        assert_int_equal(weft_array_length(chunk_of(results, "copied", 1)), 0);
        EXPECT(chunk_of(results, "copied", 2), "sint32x2", int32_t, 5, 6);
        EXPECT(RESULT(results, "same"), "float32", float, 0.5f, 1.5f);
    }
    finish();
}

static void an_upload_has_whole_packed_rows(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    UPLOAD(graph, "x", "float32x2", BYTES(float, 1, 2, 3));
    TEST_ERROR(&error, INVALID, "12 bytes", "whole rows of 8");
    UPLOAD(graph, "x", "float32x2", .numbers = LIST(double, 1, 2, 3), .number_count = 3);
    TEST_ERROR(&error, INVALID, "whole rows of 2");
    UPLOAD(graph, "x", "uint32", .numbers = LIST(double, 1, -2), .number_count = 2);
    TEST_ERROR(&error, INVALID, "number 1 of upload 'x' is -2");
    UPLOAD(graph, "x", "uint16x2", BYTES(uint16_t, 1, 2));
    TEST_ERROR(&error, INVALID, "uint16", "float32, sint32 or uint32");
    UPLOAD(graph, "x", "float32", BYTES(float, 1, 2), .stride = 8);
    TEST_ERROR(&error, INVALID, "packed");
    UPLOAD(graph, "x", "float32", BYTES(float, 1), LIST(double, 1), 1);
    TEST_ERROR(&error, INVALID, "only one of");
    UPLOAD(graph, "x", "float32", NULL, 4);
    TEST_ERROR(&error, INVALID, "no data");
    UPLOAD(graph, "x", "float32", .data = LIST(float, 1));
    TEST_ERROR(&error, INVALID, "no data_size");
    finish();
}

static void results_outlive_later_runs_and_the_program(void **state) {
    begin(state);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32x2");
    UPLOAD(graph, "offsets", "float32", BYTES(float, 10, 20));
    EXPRESSION(graph, "unselected", "x + offsets");
    EXPRESSION(graph, "y", "unselected * 2");
    EXPRESSION(graph, "lane", "x.y");
    weft_simple_program *program = COMPILE(graph, );
    weft_buffer *buffer = FLOAT_BUFFER(1, 2, 3, 4);
    weft_array *x = ARRAY(.buffer = buffer, .size = 2);
    weft_simple_results *first = RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}));
    weft_buffer_write(buffer, 0, BYTES(float, 5, 6, 7, 8), &error);
    weft_simple_results *second = RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}));

    weft_simple_program_destroy(program, &error);
    weft_simple_program_destroy(program, &error);
    EXPECT(RESULT(first, "y"), "float32x2", float, 22, 24, 46, 48);
    EXPECT(RESULT(first, "lane"), "float32", float, 2, 4);
    EXPECT(RESULT(second, "y"), "float32x2", float, 30, 32, 54, 56);
    EXPECT(x, "float32x2", float, 5, 6, 7, 8);
    RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}));
    TEST_ERROR(&error, INVALID, "cannot run: it was destroyed");
    finish();
}

static void a_run_keeps_only_its_selected_results(void **state) {
    begin(state);
    weft_array *x = ARRAY(.buffer = FLOAT_BUFFER(1, 2)), *alike = OP(copy, x);
    weft_array_evaluate(stream, 1, &alike, &error);
    uint64_t one_result = bytes_held();
    assert_true(one_result > 0);
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32");
    UPLOAD(graph, "offsets", "float32", BYTES(float, 10, 20));
    weft_simple_graph_add_copy(graph, "copied", "offsets", &error);
    EXPRESSION(graph, "moved", "vec2(x + copied, offsets)");
    EXPRESSION(graph, "y", "moved.x * moved.y");
    EXPECT(RESULT(RUN(COMPILE(graph, ), WEFT_SIMPLE_INPUTS({"x", .array = x})), "y"), "float32", float, 110, 440);
    assert_int_equal(bytes_held(), 2 * one_result);
    finish();
}

static void a_loop_that_feeds_results_back_keeps_only_the_last(void **state) {
    begin(state);
    weft_simple_program *program = scaling();
    weft_array *x = weft_array_from_numbers(2, LIST(double, 1, 2), 1);
    uint64_t early = 0;
    for (int i = 0; i < 501; i++) {
        weft_simple_results *results = weft_simple_program_run(
            program, WEFT_SIMPLE_RUN_DESC(WEFT_SIMPLE_INPUTS({"x", .array = x}, {"t", .number = -1})), &error);
        weft_array_release(x);
        weft_array_retain(x = RESULT(results, "y"));
        weft_simple_results_release(results);
        if (!i) early = bytes_held();
    }
    assert_int_equal(bytes_held(), early);
    EXPECT(keep_array(x), "float32", float, -1, -2);
    finish();
}

// y = x + 1, z = y * 2 and k = 7
static weft_simple_program *three_results(void) {
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32");
    EXPRESSION(graph, "y", "x + 1");
    EXPRESSION(graph, "unselected", "y");
    EXPRESSION(graph, "z", "unselected * 2");
    EXPRESSION(graph, "k", "7");
    return COMPILE(graph, WEFT_SIMPLE_OUTPUTS("y", "z", "k"));
}

static weft_array *floats_at(weft_buffer *buffer, uint64_t first, uint64_t length) {
    return ARRAY(.buffer = buffer, .offset = 4 * first, .length = length);
}

static void a_target_is_borrowed_and_returned(void **state) {
    begin(state);
    weft_buffer *buffer = FLOAT_BUFFER(1, 2, 3, -1, -1, -1, -1, -1);
    weft_chunks *x = CHUNKS(floats_at(buffer, 0, 2), NO_FLOATS(1), floats_at(buffer, 2, 1));
    weft_chunks *y = CHUNKS(floats_at(buffer, 5, 2), NO_FLOATS(1), floats_at(buffer, 3, 1));
    weft_array *k = floats_at(buffer, 7, 1);
    weft_simple_program *program = three_results();
    weft_simple_results *results = RUN(program, WEFT_SIMPLE_INPUTS({"x", .chunks = x}),
                                       WEFT_SIMPLE_TARGETS({"y", .chunks = y}, {"k", .array = k}));
    assert_ptr_equal(weft_simple_results_chunks(results, "y", &error), y);
    assert_ptr_equal(RESULT(results, "k"), k);
    EXPECT(chunk_of(results, "z", 0), "float32", float, 4, 6);
    weft_simple_program_destroy(program, &error);
    EXPECT_BUFFER(buffer, 1, 2, 3, 4, -1, 2, 3, 7);
    EXPECT(k, "float32", float, 7);
    finish();
}

static void a_lazy_input_is_read_before_a_target_is_written(void **state) {
    begin(state);
    weft_buffer *buffer = FLOAT_BUFFER(1, 2, 3);
    weft_array *target = ARRAY(.buffer = buffer), *reversed = OP(gather, INTS(1, 2, 1, 0), target);
    weft_simple_results *results =
        RUN(three_results(), WEFT_SIMPLE_INPUTS({"x", .array = reversed}), WEFT_SIMPLE_TARGETS({"y", .array = target}));
    EXPECT(RESULT(results, "z"), "float32", float, 8, 6, 4);
    EXPECT_BUFFER(buffer, 4, 3, 2);
    finish();
}

static void a_target_matches_and_overlaps_nothing(void **state) {
    begin(state);
    weft_simple_program *program = three_results();
    weft_buffer *buffer = FLOAT_BUFFER(1, 2, 3, 4, 5, 6, 7, 8);
    weft_chunks *x = CHUNKS(floats_at(buffer, 0, 1), floats_at(buffer, 1, 1));
    weft_chunks *apart = CHUNKS(floats_at(buffer, 4, 1), floats_at(buffer, 5, 1));
#define RUN_INTO(...) RUN(program, WEFT_SIMPLE_INPUTS({"x", .chunks = x}), WEFT_SIMPLE_TARGETS(__VA_ARGS__))
    RUN_INTO({"unselected", .chunks = apart});
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'unselected', which is not a selected output");
    RUN_INTO({"y", .chunks = apart}, {"y", .chunks = apart});
    TEST_ERROR(&error, INVALID, "twice");
    RUN_INTO({"k", .array = ARRAY(.buffer = buffer, .offset = 16, .length = 1, .dtype = WEFT_DTYPE_UINT32)});
    TEST_ERROR(&error, INVALID, "target 'k' must be float32", "uint32");
    RUN_INTO({"y", .array = floats_at(buffer, 4, 2)});
    TEST_ERROR(&error, INVALID, "y: ", "same chunks");
    RUN_INTO({"k", .array = floats_at(buffer, 4, 2)});
    TEST_ERROR(&error, INVALID, "k: ", "2 and 1 rows");
    RUN_INTO({"k", .array = ARRAY(.buffer = test_buffer(other_device(), NULL, 4))});
    TEST_ERROR(&error, INVALID, "target 'k' belongs to another device");
    RUN_INTO({"k", .array = FLOATS(1, 0)});
    TEST_ERROR(&error, INVALID, "not an array over a buffer");
    RUN_INTO({"y", .chunks = CHUNKS(floats_at(buffer, 4, 1), floats_at(buffer, 4, 1))});
    TEST_ERROR(&error, INVALID, "the chunks of target 'y' overlap");
    RUN_INTO({"k", .array = ARRAY(.buffer = keep_buffer(weft_buffer_view(buffer, 4, 4, &error)))});
    TEST_ERROR(&error, INVALID, "target 'k' overlaps input 'x'");
    RUN_INTO({"y", .chunks = apart}, {"k", .array = floats_at(buffer, 5, 1)});
    TEST_ERROR(&error, INVALID, "overlaps target");
    EXPECT_BUFFER(buffer, 1, 2, 3, 4, 5, 6, 7, 8);
    assert_int_equal(bytes_held(), 0);
    finish();
}

static void a_run_goes_to_the_stream_that_it_is_given(void **state) {
    begin(state);
    weft_simple_program *program = three_results();
    weft_buffer *buffer = FLOAT_BUFFER(0, 0);
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_simple_results *results =
        RUN(program, .stream = recording, WEFT_SIMPLE_INPUTS({"x", .array = FLOATS(1, 1, 2)}),
            WEFT_SIMPLE_TARGETS({"y", .array = ARRAY(.buffer = buffer)}));
    EXPECT_BUFFER(buffer, 0, 0);
    weft_recording_submit(recording, stream, &error);
    weft_stream_release(recording);
    EXPECT_BUFFER(buffer, 2, 3);
    EXPECT(RESULT(results, "z"), "float32", float, 4, 6);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_modes_do_not_mix),
        cmocka_unit_test(names_are_unique_and_a_graph_is_compiled_once),
        cmocka_unit_test(the_default_outputs_are_those_that_nothing_reads),
        cmocka_unit_test(steps_fuse_and_numbers_compile_nothing),
        cmocka_unit_test(inputs_are_declared_strictly),
        cmocka_unit_test(lengths_and_chunks_may_change_between_runs),
        cmocka_unit_test(a_declared_length_is_enforced),
        cmocka_unit_test(a_run_checks_its_inputs),
        cmocka_unit_test(integer_scalars_are_whole_and_in_range),
        cmocka_unit_test(a_lazy_input_is_its_stored_rows),
        cmocka_unit_test(an_upload_is_a_snapshot_and_a_copy_is_independent),
        cmocka_unit_test(an_upload_has_whole_packed_rows),
        cmocka_unit_test(results_outlive_later_runs_and_the_program),
        cmocka_unit_test(a_run_keeps_only_its_selected_results),
        cmocka_unit_test(a_loop_that_feeds_results_back_keeps_only_the_last),
        cmocka_unit_test(a_target_is_borrowed_and_returned),
        cmocka_unit_test(a_lazy_input_is_read_before_a_target_is_written),
        cmocka_unit_test(a_target_matches_and_overlaps_nothing),
        cmocka_unit_test(a_run_goes_to_the_stream_that_it_is_given),
    };
    return TEST_ON_EVERY_DEVICE("reusable graphs", tests);
}
