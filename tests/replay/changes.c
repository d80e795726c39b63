// Arguments, sizes and buffers that change between the launches of a compiled graph.
#include "common.h"

enum { IN, MIDDLE, OUT }; // buffers

typedef struct pair {
    weft_device *device;
    weft_buffer *x, *y;
    weft_replay *replay;
} pair;

// x -> the graph's own buffer -> y, in two kernels that fuse.
static pair make_pair(weft_device *device, bool is_bound) {
    weft_error *error = NULL;
    pair p = {device, buffer_of(device, counting(1)), test_buffer(device, NULL, BYTES), NULL};
    // Tests count what is compiled, which tuning would add to.
    weft_kernel *mix = test_compile_desc(device, WEFT_KERNEL_DESC(.source = mix_source, .tuning = WEFT_TUNING_NEVER));
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_buffer(
        graph, WEFT_GRAPH_BUFFER_DESC(.name = "in", .size = BYTES, .external = true, .buffer = is_bound ? p.x : NULL),
        &error);
    add_scratch(graph, &error);
    weft_graph_import_buffer(graph, p.y, &error);
    weft_graph_add_kernel(graph, mix, WEFT_GRID(N), WEFT_ARGS(1, 0, IN, MIDDLE), &error);
    weft_graph_add_kernel(graph, mix, WEFT_GRID(N), WEFT_ARGS(2, 0, MIDDLE, OUT), &error);
    p.replay = compile_graph(graph, NULL, &error);
    return p;
}

static void launch_as(const pair *p, uint64_t kernel_launches) {
    replay_once(p->replay, p->device);
    assert_int_equal(total_of(p->replay, WEFT_REPLAY_KERNEL_LAUNCHES), kernel_launches);
}

static void values_and_buffers_change_with_no_compiling(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, false);
    weft_replay_launch(p.replay, weft_device_stream(p.device), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "buffer 0 'in'", "has not been bound");
    weft_replay_bind_buffer(p.replay, IN, p.x, &error);
    launch_as(&p, 1);
    uint64_t made = test_programs_made(p.device);

    words expected = counting(1);
    for (uint32_t by = 0; by < 4; by++) {
        weft_replay_bind_buffer(p.replay, IN, by % 2 ? p.y : p.x, &error);
        weft_replay_set_args(p.replay, 1, WEFT_ARGS(WEFT_VALUE(by), 0, MIDDLE, by % 2 ? p.x : p.y), &error);
        weft_replay_launch(p.replay, weft_device_stream(p.device), &error);
        TEST_OK(error);
        assert_int_equal(total_of(p.replay, WEFT_REPLAY_KERNEL_LAUNCHES), 1);
        expected = mixed(mixed(expected, 1, 0), by, 0);
    }
    EXPECT_WORDS(p.x, expected);
    assert_int_equal(test_programs_made(p.device), made);
    assert_int_equal(total_of(p.replay, WEFT_REPLAY_PEAK_BYTES), 0);
    weft_replay_release(p.replay);
}

static void a_value_that_makes_a_stencil_unfuses_until_it_is_changed_back(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, true);
    uint64_t made = test_programs_made(p.device);
    for (int round = 0; round < 5; round++) {
        int shift = (int[]){0, 1, -2, 0, 1}[round];
        weft_replay_set_arg(p.replay, 1, 1, WEFT_ARG_AT(shift), &error);
        TEST_OK(error);
        launch_as(&p, shift ? 2 : 1);
        EXPECT_WORDS(p.y, mixed(mixed(counting(1), 1, 0), 2, shift));
    }
    expect_report(p.replay, "apart for now: node 0 'mix', node 1 'mix': ");
    assert_int_equal(total_of(p.replay, WEFT_REPLAY_PEAK_BYTES), 256);
    assert_int_equal(test_programs_made(p.device), made);
    weft_replay_release(p.replay);
}

// Knowing the size, or that two buffers are one, would have made a better kernel. The one that was made is still right.
static void a_change_that_leaves_the_kernel_right_keeps_it(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, true);
    weft_replay_bind_buffer(p.replay, OUT, p.x, &error);
    launch_as(&p, 1);
    EXPECT_WORDS(p.x, mixed(mixed(counting(1), 1, 0), 2, 0));
    weft_replay_release(p.replay);

    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.external = true), &error);
    for (int by = 1; by <= 2; by++)
        weft_graph_add_kernel(graph, compile_mix(p.device), WEFT_GRID(N), WEFT_ARGS(by, 0, IN, IN), &error);
    p.replay = compile_graph(graph, NULL, &error);
    p.x = buffer_of(p.device, counting(1));
    weft_replay_bind_buffer(p.replay, IN, p.x, &error);
    TEST_OK(error);
    launch_as(&p, 1);
    EXPECT_WORDS(p.x, mixed(mixed(counting(1), 1, 0), 2, 0));
    weft_replay_release(p.replay);
}

static void buffers_that_come_to_overlap_unfuse(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, true);
    uint32_t all[N + 1];
    for (uint32_t i = 0; i <= N; i++) all[i] = i;
    weft_buffer *whole = TEST_BUFFER(p.device, all);
    weft_buffer *low = weft_buffer_view(whole, 0, BYTES, &error), *high = weft_buffer_view(whole, 4, BYTES, &error);
    weft_replay_bind_buffer(p.replay, IN, low, &error);
    weft_replay_bind_buffer(p.replay, OUT, high, &error);
    TEST_OK(error);
    launch_as(&p, 2);
    words expected = mixed(mixed(counting(0), 1, 0), 2, 0);
    EXPECT_WORDS(high, expected);
    weft_buffer_release(low);
    weft_buffer_release(high);
    weft_replay_release(p.replay);
}

static void buffers_that_come_to_overlap_order_their_nodes(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4), *y = test_buffer(device, NULL, 4);
    uint32_t rounds = weft_device_query(device, WEFT_CAP_GPU) ? 4001 : slow_rounds(device) / 10;
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(1, rounds, x), &error);
    weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(2, 1, y), &error);
    weft_replay *replay = compile_graph(graph, WEFT_REPLAY_DESC(.max_streams = 2, .no_fusion = true), &error);
    assert_int_equal(total_of(replay, WEFT_REPLAY_STREAMS), 2);
    weft_replay_replace_buffer(replay, y, x, &error);
    TEST_OK(error);
    replay_once(replay, device);
    expect_word(x, stepped(stepped(0, 1, rounds), 2, 1));
    assert_int_equal(total_of(replay, WEFT_REPLAY_STREAMS), 1);
    weft_replay_release(replay);
}

static void sizes_change(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, true);
    enum { LARGER = 10 * N };
    uint32_t in[LARGER], expected[LARGER] = {0};
    for (uint32_t i = 0; i < LARGER; i++) in[i] = 7 * i;
    weft_buffer *y = test_buffer(p.device, NULL, sizeof in);
    weft_replay_bind_buffer(p.replay, IN, TEST_BUFFER(p.device, in), &error);
    weft_replay_bind_buffer(p.replay, OUT, y, &error);
    weft_replay_resize_buffer(p.replay, MIDDLE, sizeof in, &error);
    weft_replay_set_grid(p.replay, 0, WEFT_GRID(LARGER), &error);

    const uint32_t grids[] = {0, N, LARGER};
    for (size_t g = 0; g < TEST_COUNT(grids); g++) {
        weft_replay_set_grid(p.replay, 1, WEFT_GRID(grids[g]), &error);
        TEST_OK(error);
        launch_as(&p, grids[g] == LARGER ? 1 : 2);
        for (uint32_t i = 0; i < grids[g]; i++) expected[i] = (in[i] * 3 + 1) * 3 + 2;
        TEST_EXPECT(y, expected);
    }

    // A buffer that was fused away still has its bounds.
    weft_replay_resize_buffer(p.replay, MIDDLE, BYTES, &error);
    TEST_OK(error);
    replay_once(p.replay, p.device);
    for (uint32_t i = N; i < LARGER; i++) expected[i] = 2;
    TEST_EXPECT(y, expected);
    weft_replay_release(p.replay);
}

static void host_memory_changes(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    words in[] = {counting(1), counting(100)}, out[2] = {0};
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer t = add_scratch(graph, &error);
    weft_graph_add_upload(graph, t, &in[0], &error);
    weft_graph_add_kernel(graph, compile_mix(device), WEFT_GRID(N), WEFT_ARGS(1, 0, t, t), &error);
    weft_graph_add_download(graph, &out[0], t, &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    weft_replay_set_host(replay, 0, &in[1], BYTES, &error);
    weft_replay_set_host(replay, 2, &out[1], BYTES, &error);
    TEST_OK(error);
    replay_once(replay, device);
    for (int i = 0; i < 2; i++) assert_memory_equal(&out[i], mixed(in[i], 1, 0).at, BYTES);
    weft_replay_release(replay);
}

static void host_copies_follow_a_new_size_only_when_told(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    words in = counting(1), unused;
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer t = weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = BYTES / 2), &error);
    weft_graph_add_upload(graph, t, &in, &error);
    weft_graph_add_download(graph, &unused, t, &error);
    weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
    weft_graph_release(graph);
    weft_replay_set_host(replay, 0, &in, BYTES, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "moves 80 bytes, not 160", "resize");
    for (uint64_t size = BYTES; size >= BYTES / 4; size /= 4) {
        words out = {0}, expected = {0};
        memcpy(&expected, &in, size);
        weft_replay_resize_buffer(replay, t, size, &error);
        TEST_OK(error);
        weft_replay_launch(replay, weft_device_stream(device), &error);
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "node 0", "weft_replay_set_host");
        weft_replay_set_host(replay, 0, &in, size, &error);
        weft_replay_set_host(replay, 1, &out, size, &error);
        TEST_OK(error);
        replay_once(replay, device);
        assert_memory_equal(&out, &expected, BYTES);
    }
    weft_replay_release(replay);
}

static void editing_a_host_copy_touches_no_more_memory(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    words out = {0}, expected = counting(1);
    memset((char *)&expected + BYTES / 2, 0, BYTES / 2);
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer id = weft_graph_import_buffer(graph, test_buffer(device, NULL, BYTES / 2), &error);
    weft_graph_add_download(graph, &out, id, &error);
    weft_graph_bind_buffer(graph, id, buffer_of(device, counting(1)), &error);
    assert_null(weft_graph_compile(graph, NULL, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "has 80 bytes", "give the node a size");
    weft_node_desc desc = {.struct_size = sizeof desc};
    weft_graph_get_node(graph, 0, &desc, &error);
    weft_graph_set_node(graph, 0, &desc, &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    replay_once(replay, device);
    assert_memory_equal(&out, &expected, BYTES);
    weft_replay_release(replay);
}

static void a_captured_transfer_keeps_its_size(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    words in = counting(1), expected = counting(100);
    memcpy(&expected, &in, BYTES / 2);
    for (int is_write = 0; is_write < 2; is_write++) {
        weft_buffer *half = test_buffer(device, NULL, BYTES / 2), *whole = buffer_of(device, counting(100));
        weft_stream *recording = weft_recording_create(device, NULL, &error);
        (is_write ? weft_stream_write : weft_stream_upload)(recording, half, 0, &in, BYTES / 2, &error);
        weft_replay *replay = compile_graph(weft_recording_capture(recording, &error), NULL, &error);
        weft_replay_replace_buffer(replay, half, whole, &error);
        TEST_OK(error);
        replay_once(replay, device);
        EXPECT_WORDS(whole, expected);
        weft_replay_release(replay);
        weft_stream_release(recording);
    }
}

static void a_copy_that_no_longer_fits_is_refused_at_the_launch(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_buffer *x = buffer_of(device, counting(1)), *y = test_buffer(device, NULL, BYTES);
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_buffer from = weft_graph_import_buffer(graph, x, &error);
    weft_graph_add_copy(graph, weft_graph_import_buffer(graph, y, &error), from, &error);
    weft_replay *replay = compile_graph(graph, NULL, &error);
    weft_replay_bind_buffer(replay, from, test_buffer(device, NULL, 8), &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "node 0", "160 bytes", "has 8");
    weft_replay_bind_buffer(replay, from, y, &error);
    weft_replay_launch(replay, weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "overlap");
    weft_replay_bind_buffer(replay, from, x, &error);
    replay_once(replay, device);
    EXPECT_WORDS(y, counting(1));
    weft_replay_release(replay);
}

static void a_refused_change_changes_nothing(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, true);
    weft_replay *replay = p.replay;
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    weft_buffer *floats = weft_buffer_create(p.device, WEFT_BUFFER_DESC(.count = N, .element = WEFT_FLOAT), &error);
    weft_buffer *foreign = weft_buffer_create(test_reference_device(), WEFT_BUFFER_DESC(.size = BYTES), &error);
    weft_buffer *other = test_buffer(p.device, NULL, BYTES);
    weft_replay_set_arg(replay, 1, 3, WEFT_ARG_AT(p.y), &error);
    TEST_OK(error);

    weft_replay_set_arg(replay, 2, 0, WEFT_ARG_AT(1), &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_NODE, "no node 2");
    weft_replay_set_arg(replay, 0, 4, WEFT_ARG_AT(1), &error);
    TEST_ERROR(&error, invalid, "node 0 'mix' has no argument at index 4");
    weft_replay_set_arg(replay, 0, 0, WEFT_ARG_AT(1.5), &error);
    TEST_ERROR(&error, invalid, "'by'", "real number");
    weft_replay_set_arg(replay, 0, 2, WEFT_ARG_AT(3), &error);
    TEST_ERROR(&error, WEFT_ERR_UNKNOWN_BUFFER, "no buffer 3");
    weft_replay_set_arg(replay, 0, 0, NULL, &error);
    TEST_ERROR(&error, invalid, "no argument");
    weft_replay_set_args(replay, 1, WEFT_ARGS(1, 2), &error);
    TEST_ERROR(&error, invalid, "takes 4 arguments");
    weft_replay_set_args(replay, 1, WEFT_ARGS(9, 0, floats, other), &error);
    TEST_ERROR(&error, invalid, "'in'", "'float'");
    weft_replay_set_grid(replay, 0, WEFT_GRID(UINT64_C(1) << 32), &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "past the limit");
    weft_replay_set_host(replay, 0, &error, 8, &error);
    TEST_ERROR(&error, invalid, "not a copy");
    weft_replay_bind_buffer(replay, IN, floats, &error);
    TEST_ERROR(&error, invalid, "'float'");
    weft_replay_bind_buffer(replay, IN, test_buffer(p.device, NULL, 6), &error);
    TEST_ERROR(&error, invalid, "not whole elements");
    weft_replay_bind_buffer(replay, MIDDLE, other, &error);
    TEST_ERROR(&error, invalid, "not external");
    weft_replay_replace_buffer(replay, other, p.x, &error);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "not compiled with");
    weft_replay_resize_buffer(replay, IN, 4, &error);
    TEST_ERROR(&error, invalid, "external");
    weft_replay_resize_buffer(replay, MIDDLE, 6, &error);
    TEST_ERROR(&error, invalid, "whole elements");
    weft_replay_resize_buffer(replay, MIDDLE, 0, &error);
    TEST_ERROR(&error, invalid, "from 1");
    if (test_reference_device() != p.device) {
        weft_replay_bind_buffer(replay, IN, foreign, &error);
        TEST_ERROR(&error, invalid, "another device");
    }
    launch_as(&p, 1);
    EXPECT_WORDS(p.y, mixed(mixed(counting(1), 1, 0), 2, 0));
    weft_buffer_release(floats);
    weft_buffer_release(foreign);
    weft_replay_release(replay);
}

static void a_buffer_that_a_kernel_captures_cannot_be_replaced(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    const uint32_t zeros[4] = {0}, expected[] = {0, 0, 7, 7};
    weft_buffer *whole = TEST_BUFFER(device, zeros), *other = TEST_BUFFER(device, zeros),
                *out = TEST_BUFFER(device, zeros);
    weft_buffer *kept = weft_buffer_view(whole, 8, 8, &error);
    weft_kernel *fill = test_compile(device, "kernel void fill(uint *x) { x[dispatch_x()] = 7; }");
    weft_kernel *show = test_compile_desc(
        device,
        WEFT_KERNEL_DESC(.source = "extern const uint *kept;\n"
                                   "kernel void show(uint *out) { out[2 + dispatch_x()] = kept[dispatch_x()]; }",
                         WEFT_CAPTURES({"kept", WEFT_ARG(kept)})));
    weft_stream *list = weft_recording_create(device, NULL, &error);
    weft_dispatch(list, fill, WEFT_GRID(4), WEFT_ARGS(whole), &error);
    weft_dispatch(list, show, WEFT_GRID(2), WEFT_ARGS(out), &error);
    weft_replay *replay = compile_graph(weft_recording_capture(list, &error), NULL, &error);
    weft_replay_replace_buffer(replay, whole, other, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "kernel 'show'", "capture 'kept'");
    weft_replay_replace_buffer(replay, out, other, &error);
    TEST_OK(error);
    replay_once(replay, device);
    TEST_EXPECT(other, expected);
    weft_replay_release(replay);
    weft_stream_release(list);
    weft_buffer_release(kept);
}

static void a_binding_is_checked_against_the_nodes_that_have_the_buffer_now(void **state) {
    weft_error *error = NULL;
    pair p = make_pair(*state, true);
    weft_buffer *ragged = test_buffer(p.device, NULL, BYTES + 1);
    weft_replay_bind_buffer(p.replay, IN, ragged, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "parameter 'in'");
    weft_replay_set_arg(p.replay, 0, 2, WEFT_ARG_AT(OUT), &error);
    weft_replay_bind_buffer(p.replay, IN, ragged, &error);
    weft_replay_bind_buffer(p.replay, IN, p.x, &error);
    weft_replay_set_arg(p.replay, 1, 3, WEFT_ARG_AT(IN), &error);
    TEST_OK(error);
    weft_replay_bind_buffer(p.replay, IN, ragged, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "parameter 'out'");
    weft_replay_release(p.replay);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_buffers_change_with_no_compiling),
        cmocka_unit_test(a_value_that_makes_a_stencil_unfuses_until_it_is_changed_back),
        cmocka_unit_test(a_change_that_leaves_the_kernel_right_keeps_it),
        cmocka_unit_test(buffers_that_come_to_overlap_unfuse),
        cmocka_unit_test(buffers_that_come_to_overlap_order_their_nodes),
        cmocka_unit_test(sizes_change),
        cmocka_unit_test(host_memory_changes),
        cmocka_unit_test(host_copies_follow_a_new_size_only_when_told),
        cmocka_unit_test(editing_a_host_copy_touches_no_more_memory),
        cmocka_unit_test(a_captured_transfer_keeps_its_size),
        cmocka_unit_test(a_copy_that_no_longer_fits_is_refused_at_the_launch),
        cmocka_unit_test(a_refused_change_changes_nothing),
        cmocka_unit_test(a_binding_is_checked_against_the_nodes_that_have_the_buffer_now),
        cmocka_unit_test(a_buffer_that_a_kernel_captures_cannot_be_replaced),
    };
    return TEST_ON_EVERY_DEVICE("changing a compiled graph", tests) |
           TEST_ON_MOCK_GPU("changing a compiled graph", tests);
}
