// What fuses, what it computes against scalar C, and why the rest does not.
#include "graph/common.h"
#include "graph/plan.h"

#include <string.h>

enum { WIDTH = 10, HEIGHT = 7, N = WIDTH * HEIGHT, BYTES = N * sizeof(float) };

static weft_error *error;
static weft_module *module;

// A graph, an input with x[i] = i, and an output of -1s.
static weft_device *device;
static weft_graph *graph;
static weft_plan *plan;
static weft_buffer *in, *out;
static float expected[N];

static void begin(void **state) {
    float x[N];
    for (int i = 0; i < N; i++) x[i] = (float)i, expected[i] = -1;
    weft_plan_release(plan);
    weft_graph_release(graph);
    plan = NULL;
    device = *state;
    graph = barriers(0);
    in = TEST_BUFFER(device, x);
    out = TEST_BUFFER(device, expected);
}

static void end(void) {
    weft_plan_release(plan);
    weft_graph_release(graph);
    plan = NULL;
    graph = NULL;
}

#define KERNEL(kernel_name, ...)                                                                                       \
    test_compile_desc(device, WEFT_KERNEL_DESC(.module = module, .name = kernel_name, __VA_ARGS__))
#define ADD(name, grid, ...) add_kernel(graph, KERNEL(name, .label = NULL), grid, WEFT_ARGS(__VA_ARGS__))
#define ROW WEFT_GRID(N)
#define FOR_EACH(i) for (int i = 0; i < N; i++)

static void expect_plan(uint32_t launches, uint32_t eliminated) {
    weft_plan_release(plan);
    plan = plan_of(graph, NULL);
    if (weft_plan_query(plan, WEFT_PLAN_KERNEL_LAUNCHES) > launches)
        fail_msg("%s", weft_plan_fusion_refusal(plan, 0, NULL));
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_KERNEL_LAUNCHES), launches);
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_ELIMINATED_BUFFERS), eliminated);
}

#define EXPECT_RUN(launches, eliminated)                                                                               \
    do {                                                                                                               \
        expect_plan(launches, eliminated);                                                                             \
        run_graph(device, graph);                                                                                      \
        TEST_EXPECT(out, expected);                                                                                    \
    } while (0)

// How often the first step's kernel has `word` in its code for a target.
static uint32_t count_in_code(const char *target, const char *word) {
    weft__fusion_cache cache = {0};
    weft_kernel *kernel = weft__fusion_kernel(plan->steps[0].fusion, &cache, &error);
    TEST_OK(error);
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.module = kernel->module), target, &error);
    TEST_OK(error);
    test_compile_desc(device, WEFT_KERNEL_DESC(.module = kernel->module, .compile_only = true)); // for ptxas
    uint32_t count = 0;
    for (const char *at = weft_blob_data(code); (at = strstr(at, word)); at++) count++;
    weft_blob_release(code);
    weft__fusion_cache_free(&cache);
    return count;
}

// ---- What fuses ----

// A multiply in one kernel and an add in the next must stay two roundings.
static void a_chain_is_one_load_and_one_store(void **state) {
    begin(state);
    weft_arg from = WEFT_ARG(in);
    for (int i = 0; i < 4; i++) {
        weft_graph_buffer middle = own_buffer(graph, BYTES);
        weft_arg to = i == 3 ? WEFT_ARG(out) : WEFT_ARG(own_buffer(graph, BYTES));
        ADD("scale", ROW, from, middle, 1.1F);
        ADD("shift", ROW, middle, to, -0.7F, N);
        from = to;
    }
    FOR_EACH(i) {
        expected[i] = (float)i;
        for (int k = 0; k < 4; k++) expected[i] = expected[i] * 1.1F - 0.7F;
    }
    EXPECT_RUN(1, 7);
    assert_int_equal(weft_plan_query(plan, WEFT_PLAN_POOL_BYTES), 0);
    assert_true(count_in_code("ir", "load ") == 1 && count_in_code("ir", "store ") == 1);
    end();
}

static void updates_in_place_are_stored_once(void **state) {
    begin(state);
    for (int i = 0; i < 3; i++) ADD("scale", ROW, out, out, 2.0F);
    FOR_EACH(i) expected[i] = -8;
    EXPECT_RUN(1, 0);
    assert_true(count_in_code("ir", "load ") == 1 && count_in_code("ir", "store ") == 1);
    end();
}

static void an_intermediate_with_another_reader_is_kept(void **state) {
    begin(state);
    weft_graph_buffer a = own_buffer(graph, BYTES), b = own_buffer(graph, BYTES), c = own_buffer(graph, BYTES);
    weft_buffer *copy = test_buffer(device, NULL, BYTES);
    ADD("scale", ROW, in, a, 2.0F);
    ADD("scale", ROW, in, b, 3.0F);
    ADD("add", ROW, a, b, c);
    ADD("add", ROW, c, a, out);
    weft_graph_add_copy(graph, weft_graph_import_buffer(graph, copy, &error), b, &error);
    FOR_EACH(i) expected[i] = (float)(7 * i + 2 * N);
    EXPECT_RUN(1, 2);
    assert_false(weft_plan_is_eliminated(plan, b));
    FOR_EACH(i) expected[i] = (float)(3 * i);
    TEST_EXPECT(copy, expected);
    end();
}

static void a_short_intermediate_reads_as_zero_past_its_end(void **state) {
    begin(state);
    weft_graph_buffer whole = own_buffer(graph, BYTES), part = view_of(graph, whole, 8, 20 * sizeof(float));
    ADD("shift", ROW, in, part, 5.0F, N);
    ADD("add", ROW, part, in, out);
    FOR_EACH(i) expected[i] = (float)((i < 20 ? i + 5 : 0) + i + 20);
    EXPECT_RUN(1, 1);
    end();
}

static void early_returns_and_conditional_stores_keep_older_values(void **state) {
    for (int is_own = 0; is_own < 2; is_own++) {
        begin(state);
        weft_arg middle = is_own ? WEFT_ARG(own_buffer(graph, BYTES)) : WEFT_ARG(test_buffer(device, NULL, BYTES));
        ADD("scale", ROW, in, middle, 100.0F);
        ADD("shift", ROW, in, middle, 0.5F, 30);
        ADD("keep_odd", ROW, in, middle);
        ADD("accumulate", ROW, middle, 4);
        ADD("shift", ROW, middle, out, 0.0F, N - 5);
        FOR_EACH(i)
        expected[i] = i >= N - 5 ? -1 : 6 + (i % 2 ? (float)i : i < 30 ? (float)i + 0.5F : (float)(100 * i));
        EXPECT_RUN(1, is_own);
    }
    begin(state);
    ADD("keep_odd", ROW, in, out);
    ADD("scale", ROW, out, out, 3.0F);
    FOR_EACH(i) expected[i] = i % 2 ? (float)(3 * i) : -3;
    EXPECT_RUN(1, 0);
    end();
}

static void rows_cells_and_lanes_find_the_same_element(void **state) {
    begin(state);
    weft_graph_buffer a = own_buffer(graph, BYTES), b = own_buffer(graph, BYTES), c = own_buffer(graph, BYTES);
    ADD("scale", ROW, in, a, 2.0F);
    ADD("place", WEFT_GRID(WIDTH, HEIGHT), a, b, WIDTH);
    ADD("negate_cell", WEFT_GRID(WIDTH, HEIGHT), b, c, WIDTH, HEIGHT);
    ADD("double_lane", ROW, c, out, 3, 3);
    FOR_EACH(i) {
        int row = i / WIDTH;
        expected[i] = (float)(-2 * (2 * i + row * 1000) + N);
    }
    EXPECT_RUN(1, 3);
    end();
}

static void guards_keep_a_wider_grid_to_its_data(void **state) {
    begin(state);
    const weft_grid *grid = WEFT_GRID(16, 8);
    const uint32_t size[] = {WIDTH, HEIGHT};
    weft_graph_buffer a = own_buffer(graph, BYTES);
    ADD("place_inside", grid, in, a, WIDTH, HEIGHT);
    ADD("double_inside", grid, a, out, WEFT_VALUE(size));
    ADD("place_inside", grid, out, out, WIDTH, HEIGHT - 1);
    FOR_EACH(i) {
        int row = i / WIDTH;
        expected[i] = (float)(2 * i + row * (row < HEIGHT - 1 ? 3000 : 2000));
    }
    EXPECT_RUN(1, 1);

    ADD("place", grid, out, a, WIDTH);
    expect_plan(2, 0);
    expect_refusal(plan, 2, 3, "different threads");
    end();
}

static void narrow_members_are_rounded_as_memory_would(void **state) {
    begin(state);
    weft_graph_buffer mixed = own_buffer(graph, N * 32);
    ADD("make_mixed", ROW, in, mixed);
    ADD("sum_mixed", ROW, mixed, out);
    // From 2048 on a half has only even numbers, and a tie goes to a multiple of 4.
    FOR_EACH(i) expected[i] = (float)((int8_t)(9 * i) + 2048 + (i % 4 == 3 ? i + 1 : i & ~1) + 2 * i + 3);
    EXPECT_RUN(1, 1);
    end();
}

static void atomics_captures_and_images_ride_along(void **state) {
    begin(state);
    const float texels[] = {0, 4, 0, 0, 0, 5, 0, 0};
    const int32_t counts[] = {0, N / 2, N / 2, 0};
    weft_buffer *bins = test_buffer(device, NULL, sizeof counts);
    weft_graph_buffer a = own_buffer(graph, BYTES), b = own_buffer(graph, BYTES);
    ADD("with_image", ROW, TEST_IMAGE(device, .width = 2, .height = 1, .storage = WEFT_STORAGE_FLOAT4, .data = texels),
        a);
    add_kernel(graph, KERNEL("with_table", WEFT_CAPTURES({"table", WEFT_ARG(in)})), ROW, WEFT_ARGS(a, b));
    ADD("count", ROW, b, bins);
    ADD("scale", ROW, b, out, 1.0F);
    FOR_EACH(i) expected[i] = (float)(5 + i % 2);
    EXPECT_RUN(1, 2);
    TEST_EXPECT(bins, counts);
    end();
}

static void a_gradient_is_of_its_own_kernel(void **state) {
    begin(state);
    weft_graph_buffer a = own_buffer(graph, BYTES), b = own_buffer(graph, BYTES);
    ADD("slope", ROW, in, a);
    ADD("scale", ROW, a, b, 0.125F);
    ADD("shift", ROW, b, out, 1.0F, N);
    FOR_EACH(i) expected[i] = (float)(3 * i * i) / 8 + 1;
    EXPECT_RUN(1, 2);
    end();
}

static void steps_of_lazy_arrays_fuse(void **state) {
    begin(state);
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.buffer = in, .size = 2)), *square = weft_array_multiply(x, x),
               *sum = weft_array_add(square, x);
    weft_array_evaluate(recording, 1, &square, &error);
    weft_array_set_target(sum, out, 0, 0, &error);
    weft_array_evaluate(recording, 1, &sum, &error);
    weft_array_destroy(square);
    weft_array_release(sum);
    weft_array_release(square);
    weft_array_release(x);
    weft_graph_release(graph);
    graph = weft_recording_capture(recording, &error);
    weft_stream_release(recording);
    TEST_OK(error);
    assert_int_equal(weft_graph_node_count(graph), 2);
    FOR_EACH(i) expected[i] = (float)(i * i + i);
    EXPECT_RUN(1, 1);
    end();
}

// ---- What does not ----

static void a_read_of_another_threads_element_stays_apart(void **state) {
    const int cases[][2] = {{1, 1}, {1, -1}, {-1, N - 1}, {2, 0}, {0, 3}};
    for (size_t k = 0; k < TEST_COUNT(cases); k++) {
        begin(state);
        weft_graph_buffer a = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.name = "t", .size = BYTES), &error);
        ADD("shift", ROW, in, a, 1.0F, N);
        ADD("copy_from", ROW, a, out, cases[k][0], cases[k][1]);
        FOR_EACH(i) {
            int at = i * cases[k][0] + cases[k][1];
            expected[i] = at >= 0 && at < N ? (float)(at + 1) : 0;
        }
        EXPECT_RUN(2, 0);
        expect_refusal(plan, 0, 1, "node 0 'shift' writes buffer 0 't', and node 1 'copy_from' reads buffer 0 't'");
    }
    end();
}

static void each_obstacle_has_its_words(void **state) {
    begin(state);
    static const struct { float values[600]; } wide;
    weft_graph_buffer a = own_buffer(graph, BYTES), b = own_buffer(graph, BYTES),
                      later = view_of(graph, a, 4, BYTES - 4);
    weft_kernel *scale = KERNEL("scale", .label = NULL), *with_wide = KERNEL("with_wide", .label = NULL);
#define APART(phrase, first, second)                                                                                   \
    do {                                                                                                               \
        weft_node from = (first), to = (second);                                                                       \
        add_edges(graph, IDS(from, to));                                                                               \
        expect_plan(to + 1, 0);                                                                                        \
        expect_refusal(plan, from, to, phrase);                                                                        \
        graph->inference = WEFT_INFER_NOTHING;                                                                         \
    } while (0)
#define FIRST add_kernel(graph, scale, ROW, WEFT_ARGS(in, a, 1.0F))
    APART("asks about its block", FIRST, ADD("with_block", ROW, a, b));
    APART("uses shared memory", FIRST, ADD("with_shared", ROW, a, b));
    APART("prints", FIRST, ADD("with_print", ROW, a, b));
    APART("in a call that is not inlined", FIRST, ADD("through_call", ROW, a, b));
    APART("do not follow plainly", FIRST, ADD("double_lane", ROW, a, b, 3, 4));
    APART("do not follow plainly", ADD("count", ROW, in, b), ADD("count", ROW, in, b));
    APART("different threads", FIRST, ADD("scale", ROW, later, b, 1.0F));
    APART("different threads", ADD("copy_from", ROW, a, b, 1, 1), FIRST);
    APART("different threads", ADD("place", WEFT_GRID(WIDTH, HEIGHT), in, a, WIDTH - 1),
          ADD("place", WEFT_GRID(WIDTH, HEIGHT), a, b, WIDTH - 1));
    APART("shapes 10 x 7 x 1 and 7 x 10 x 1", ADD("place", WEFT_GRID(WIDTH, HEIGHT), in, a, WIDTH),
          ADD("place", WEFT_GRID(HEIGHT, WIDTH), a, b, HEIGHT));
    APART("is validated", FIRST, add_kernel(graph, KERNEL("scale", .validate = true), ROW, WEFT_ARGS(a, b, 1.0F)));
    APART("fast math", FIRST, add_kernel(graph, KERNEL("scale", .fast_math = true), ROW, WEFT_ARGS(a, b, 1.0F)));
    APART("unchecked", FIRST, add_kernel(graph, KERNEL("scale", .unchecked = true), ROW, WEFT_ARGS(a, b, 1.0F)));
    APART("has no code", FIRST, KERNEL_NODE(graph, .grid = ROW));
    APART("arguments together", add_kernel(graph, with_wide, ROW, WEFT_ARGS(in, a, WEFT_VALUE(wide))),
          add_kernel(graph, with_wide, ROW, WEFT_ARGS(a, b, WEFT_VALUE(wide))));
    end();
}

static void a_long_chain_becomes_a_few_kernels_compiled_once(void **state) {
    test_need(*state, WEFT_CAP_MAX_KERNEL_BUFFERS, 128);
    begin(state);
    weft_kernel *shift = KERNEL("shift", .label = NULL);
    for (int i = 0; i < 192; i++) add_kernel(graph, shift, ROW, WEFT_ARGS(out, out, 1.0F, N));
    FOR_EACH(i) expected[i] = 191;
    EXPECT_RUN(3, 0);
    weft__fusion_cache cache = {0};
    weft__fusion_kernel(plan->steps[0].fusion, &cache, &error);
    assert_true(weft__fusion_is_cached(plan->steps[2].fusion, &cache));
    weft__fusion_cache_free(&cache);
    end();
}

// ---- After a change ----

static bool holds_with(const weft_grid *grid, uint32_t count, const weft_arg *args) {
    weft_graph *changed = weft_graph_clone(graph, &error);
    weft_node_desc desc = {.struct_size = sizeof desc};
    for (weft_node node = 0; node < 2; node++) {
        weft_graph_get_node(changed, node, &desc, &error);
        desc.grid = grid;
        if (node) desc.args = args, desc.arg_count = count;
        weft_graph_set_node(changed, node, &desc, &error);
    }
    TEST_OK(error);
    weft__text reason = {0};
    bool holds = weft__fusion_holds(plan->steps[0].fusion, changed, &reason);
    assert_int_equal(holds, !reason.size);
    weft__text_free(&reason);
    weft_graph_release(changed);
    return holds;
}

static void a_fusion_is_checked_again(void **state) {
    begin(state);
    weft_graph_buffer a = own_buffer(graph, BYTES);
    ADD("scale", ROW, in, a, 2.0F);
    ADD("copy_from", ROW, a, out, 1, 0);
    expect_plan(1, 1);
    weft_buffer *inside = weft_buffer_view(in, 4, BYTES - 4, &error);
    assert_true(holds_with(WEFT_GRID(N / 2), WEFT_ARGS(a, test_buffer(device, NULL, BYTES), 1, 0)));
    assert_false(holds_with(ROW, WEFT_ARGS(a, out, 1, 1)));
    assert_false(holds_with(ROW, WEFT_ARGS(a, inside, 1, 0)));
    assert_false(holds_with(WEFT_GRID(N + 1), WEFT_ARGS(a, out, 1, 0)));
    assert_false(holds_with(WEFT_GRID(WIDTH, HEIGHT), WEFT_ARGS(a, out, 1, 0)));
    weft_buffer_release(inside);
    end();
}

static void only_a_sure_dense_store_overwrites(void **state) {
    begin(state);
    weft_graph_buffer a = own_buffer(graph, BYTES), padded = own_buffer(graph, N * 32);
    assert_true(weft__overwrites(graph, ADD("shift", ROW, in, a, 0.0F, N), a));
    assert_true(weft__overwrites(graph, ADD("place", WEFT_GRID(WIDTH, HEIGHT), in, a, WIDTH), a));
    assert_false(weft__overwrites(graph, ADD("place", WEFT_GRID(1, HEIGHT), in, a, WIDTH + 1), a));
    assert_false(weft__overwrites(graph, ADD("shift", ROW, in, a, 0.0F, N - 1), a));
    assert_false(weft__overwrites(graph, ADD("scale", WEFT_GRID(N - 1), in, a, 0.0F), a));
    assert_false(weft__overwrites(graph, ADD("scale", WEFT_GRID(0), in, a, 0.0F), view_of(graph, a, 0, 4)));
    assert_false(weft__overwrites(graph, ADD("scale", ROW, a, a, 0.0F), a));
    assert_false(weft__overwrites(graph, ADD("keep_odd", ROW, in, a), a));
    assert_false(weft__overwrites(graph, ADD("make_mixed", ROW, in, padded), padded));
    end();
}

int main(void) {
    module = weft_module_parse(WEFT_SOURCE_DESC(.path = "tests/graph/fusion.weft"), &error);
    if (error) print_error("%s\n", weft_error_message(error));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_is_one_load_and_one_store),
        cmocka_unit_test(updates_in_place_are_stored_once),
        cmocka_unit_test(an_intermediate_with_another_reader_is_kept),
        cmocka_unit_test(a_short_intermediate_reads_as_zero_past_its_end),
        cmocka_unit_test(early_returns_and_conditional_stores_keep_older_values),
        cmocka_unit_test(rows_cells_and_lanes_find_the_same_element),
        cmocka_unit_test(guards_keep_a_wider_grid_to_its_data),
        cmocka_unit_test(narrow_members_are_rounded_as_memory_would),
        cmocka_unit_test(atomics_captures_and_images_ride_along),
        cmocka_unit_test(a_gradient_is_of_its_own_kernel),
        cmocka_unit_test(steps_of_lazy_arrays_fuse),
        cmocka_unit_test(a_read_of_another_threads_element_stays_apart),
        cmocka_unit_test(a_long_chain_becomes_a_few_kernels_compiled_once),
    };
    const struct CMUnitTest plans[] = {
        cmocka_unit_test(each_obstacle_has_its_words),
        cmocka_unit_test(a_fusion_is_checked_again),
        cmocka_unit_test(only_a_sure_dense_store_overwrites),
    };
    int failed = TEST_ON_EVERY_DEVICE("graph fusion", tests) | TEST_ON_MOCK_GPU("graph fusion", tests) |
                 TEST_ON_DEVICE("interp", "graph fusion plans", plans);
    weft_module_release(module);
    return failed;
}
