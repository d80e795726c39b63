// Runs that fail half way, and calls that arrive during a run. A stand-in vtable sees what the back end is asked for.
#include "runtime/runtime.h"
#include "simple_graphs/fixture.h"
#include "support/allocations.h"

#include <string.h>

static const weft__backend *real;
static weft__backend watcher;
static long device_allocations_left = -1;
static void (*during_allocation)(void);

// Once it has refused it goes on doing so, since the runtime tries again.
static weft_status watch_allocate(weft__device *native, uint64_t size, const void *data, weft__allocation *allocation,
                                  weft_error **cause) {
    if (during_allocation) during_allocation();
    if (!device_allocations_left) return weft__fail(cause, WEFT_ERR_OUT_OF_MEMORY, "the device's memory is spent");
    device_allocations_left--;
    return real->allocate(native, size, data, allocation, cause);
}

static void begin_watching(void **state) {
    begin(state);
    if (device->backend != &watcher) real = device->backend;
    watcher = *real;
    watcher.allocate = watch_allocate;
    device->backend = &watcher;
    weft_array_trim(device);
}

static void finish_watching(void) {
    device->backend = real;
    finish();
}

static weft_simple_program *reusable_program(void) {
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "x", "float32");
    INPUT(graph, "t", "float32", .scalar = true);
    weft_simple_graph_begin_group(graph, "group", &error);
    UPLOAD(graph, "pairs", "float32x2", BYTES(float, 1, 2, 3, 4));
    EXPRESSION(graph, "y", "pairs.yx * x + t");
    weft_simple_graph_end_group(graph, &error);
    weft_expression *tree = weft_expression_parse("sint32(y.x)", &error);
    EXPRESSION(graph, "z", .tree = tree);
    weft_expression_release(tree);
    EXPRESSION(graph, "k", "t");
    return COMPILE(graph, WEFT_SIMPLE_OUTPUTS("y", "z", "k"));
}

static weft_simple_results *run_reusable(weft_simple_program *program, weft_array *x, weft_buffer *target) {
    return RUN(program, WEFT_SIMPLE_INPUTS({"x", .array = x}, {"t", .number = 1}),
               WEFT_SIMPLE_TARGETS({"k", .array = ARRAY(.buffer = target)}));
}

static void expect_reusable_results(const weft_simple_results *results) {
    EXPECT(RESULT(results, "y"), "float32x2", float, 21, 11, 81, 61);
    EXPECT(RESULT(results, "z"), "sint32", int32_t, 21, 81);
}

static weft_simple_program *recipe_program(weft_buffer *target) {
    weft_simple_graph *graph = RECIPE();
    weft_array *x = VALUE(graph, "x", OP(negate, FLOATS(1, 1, 2)));
    weft_simple_graph_add_literal(graph, "k", 2, &error);
    UPLOAD(graph, "numbers", .numbers = LIST(double, 10, 20), .number_count = 2);
    weft_simple_graph_add_multiply_add(graph, "y", "x", "k", "numbers", &error);
    weft_simple_graph_add_chunks(graph, "z", CHUNKS(OP(extent, x), OP(swizzle, x, 2, LIST(uint32_t, 0, 0))), &error);
    return COMPILE(graph, WEFT_SIMPLE_OUTPUTS("y", "z"), WEFT_SIMPLE_OUTPUT_TARGETS({"y", .buffer = target}));
}

static void expect_recipe_results(const weft_simple_results *results) {
    EXPECT(RESULT(results, "y"), "float32", float, 8, 16);
    EXPECT(chunk_of(results, "z", 0), "float32x2", float, -2, -1);
    EXPECT(chunk_of(results, "z", 1), "float32x2", float, -1, -1, -2, -2);
}

static void a_reusable_run_without_memory_frees_what_it_took(void **state) {
    begin_watching(state);
    weft_buffer *target = FLOAT_BUFFER(0);
    weft_simple_program *program = reusable_program();
    weft_simple_results *earlier = run_reusable(program, FLOATS(1, 10, 20), target), *results = NULL;
    weft_array *x = FLOATS(1, 10, 20);
    uint64_t before = bytes_held();
    long allowed = 0;
    for (; !results; allowed++) {
        weft_array_trim(device);
        device_allocations_left = allowed;
        results = run_reusable(program, x, target);
        device_allocations_left = -1;
        if (results) break;
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        assert_int_equal(bytes_held(), before);
        expect_reusable_results(earlier);
    }
    assert_true(allowed >= 4);
    expect_reusable_results(results);
    finish_watching();
}

static void a_recipe_without_memory_frees_what_it_took_and_can_run_again(void **state) {
    begin_watching(state);
    weft_simple_program *program = recipe_program(FLOAT_BUFFER(0, 0));
    weft_simple_results *results = NULL;
    long allowed = 0;
    for (; !results; allowed++) {
        weft_array_trim(device);
        device_allocations_left = allowed;
        results = RUN(program, );
        device_allocations_left = -1;
        if (results) break;
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        assert_int_equal(bytes_held(), 0);
    }
    assert_true(allowed >= 4);
    expect_recipe_results(results);
    finish_watching();
}

// The first round fails nothing, and compiles the kernels.
static void every_failed_host_allocation_is_reported(void **state) {
    begin(state);
    weft_buffer *one = FLOAT_BUFFER(0), *two = FLOAT_BUFFER(0, 0);
    for (long allowed = -1;; allowed++) {
        allocations_left = allowed;
        weft_simple_results *reused = run_reusable(reusable_program(), FLOATS(1, 10, 20), one);
        weft_simple_scope *scope = SCOPE();
        weft_simple_results *cooked = RUN(recipe_program(two), .scope = scope);
        weft_simple_scope_submit(scope, &error);
        bool has_failed = allocations_left < 0;
        allocations_left = -1;
        if (error) {
            assert_true(has_failed && allowed >= 0);
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        } else {
            expect_reusable_results(reused);
            expect_recipe_results(cooked);
        }
        finish();
        if (has_failed) continue;
        assert_true(allowed > 100);
        break;
    }
}

static weft_simple_program *running, *waiting;
static weft_simple_scope *recording;
static weft_error *refusals[5];

static void interrupt(void) {
    during_allocation = NULL;
    weft_simple_program_run(running, NULL, &refusals[0]);
    weft_simple_program_destroy(running, &refusals[1]);
    weft_simple_program_run(waiting, WEFT_SIMPLE_RUN_DESC(.scope = recording), &refusals[2]);
    weft_simple_scope_submit(recording, &refusals[3]);
    weft_simple_scope_cancel(recording, &refusals[4]);
}

static void a_run_must_return_before_the_next_call(void **state) {
    begin_watching(state);
    running = recipe_program(FLOAT_BUFFER(0, 0));
    waiting = recipe_program(FLOAT_BUFFER(0, 0));
    recording = SCOPE();
    during_allocation = interrupt;
    weft_simple_results *results = RUN(running, .scope = recording);
    TEST_ERROR(&refusals[0], INVALID, "cannot run: it is running");
    TEST_ERROR(&refusals[1], INVALID, "cannot be destroyed: it is running");
    TEST_ERROR(&refusals[2], INVALID, "cannot run in the scope", "still using it");
    TEST_ERROR(&refusals[3], INVALID, "cannot submit the scope", "still using it");
    TEST_ERROR(&refusals[4], INVALID, "cannot cancel the scope", "still using it");
    weft_simple_scope_submit(recording, &error);
    expect_recipe_results(results);
    finish_watching();
}

static void missing_handles_are_errors(void **state) {
    begin(state);
    weft_simple_graph *graph = RECIPE();
#define EXPECT_REFUSAL(call) ((void)(call), TEST_ERROR(&error, INVALID, ""))
    EXPECT_REFUSAL(weft_simple_graph_create_recipe(NULL, &error));
    EXPECT_REFUSAL(VALUE(NULL, "x", NUMBER(1)));
    EXPECT_REFUSAL(VALUE(graph, NULL, NUMBER(1)));
    EXPECT_REFUSAL(VALUE(graph, "x", NULL));
    EXPECT_REFUSAL(weft_simple_graph_add_chunks(graph, "x", NULL, &error));
    EXPECT_REFUSAL(weft_simple_graph_add_copy(graph, "x", NULL, &error));
    EXPECT_REFUSAL(weft_simple_graph_add_upload(graph, NULL, &error));
    EXPECT_REFUSAL(weft_simple_graph_add_input(REUSABLE(), NULL, &error));
    EXPECT_REFUSAL(weft_simple_graph_add_expression(REUSABLE(), NULL, &error));
    EXPECT_REFUSAL(COMPILE(NULL, ));
    EXPECT_REFUSAL(COMPILE(graph, .output_count = 1));
    EXPECT_REFUSAL(RUN(NULL, ));
    EXPECT_REFUSAL(RUN(reusable_program(), .input_count = 1));
    EXPECT_REFUSAL(RUN(reusable_program(), WEFT_SIMPLE_INPUTS({NULL, .number = 1})));
    EXPECT_REFUSAL(RESULT(NULL, "x"));
    EXPECT_REFUSAL(weft_simple_scope_create(NULL, &error));
    EXPECT_REFUSAL(weft_simple_scope_submit(NULL, &error));
    EXPECT_REFUSAL(weft_simple_program_output_node(reusable_program(), "y", &error));
    EXPECT_REFUSAL(weft_expression_parse(NULL, &error));
    EXPECT_REFUSAL(weft_expression_name(NULL, "x", &error));
    weft_simple_scope_cancel(NULL, &error);
    weft_simple_program_destroy(NULL, &error);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reusable_run_without_memory_frees_what_it_took),
        cmocka_unit_test(a_recipe_without_memory_frees_what_it_took_and_can_run_again),
        cmocka_unit_test(every_failed_host_allocation_is_reported),
        cmocka_unit_test(a_run_must_return_before_the_next_call),
        cmocka_unit_test(missing_handles_are_errors),
    };
    return TEST_ON_EVERY_DEVICE("simple graph failures", tests);
}
