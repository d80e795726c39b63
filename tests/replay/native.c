// What the cuda back end asks of the driver for a compiled graph, against the mock driver.
#include "common.h"
#include "ptx/mock/driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static mock_state *mock;

static weft_device *open_mock(int architecture) {
    const char *path = test_beside_program("libmock_cuda.so");
    setenv("WEFT_CUDA_DRIVER", path, 1);
    void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    assert_non_null(library);
    mock = dlsym(library, "mock");
    dlclose(library);
    *mock = (mock_state){
        .device_count = 1, .architecture = architecture, .max_grid = {INT32_MAX, 2, 2}, .memory_size = 1 << 30};
    weft_error *error = NULL;
    weft_device *device = weft_device_open("cuda", &error);
    TEST_OK(error);
    return device;
}

static void close_mock(weft_device *device) {
    test_release_all();
    weft_device_release(device);
    assert_int_equal(mock->live, 0);
}

// Two branches: x = 0x01010101 and then a step; a step of y, and then z = y.
static weft_graph *branches(weft_kernel *step, weft_buffer *const xyz[3], weft_error **error) {
    weft_graph *graph = weft_graph_create(NULL, error);
    for (int i = 0; i < 3; i++) weft_graph_import_buffer(graph, xyz[i], error);
    weft_graph_add_fill(graph, 0, 1, error);
    weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(1, 1, 0), error);
    weft_graph_add_kernel(graph, step, WEFT_GRID(1), WEFT_ARGS(2, 1, 1), error);
    weft_graph_add_copy(graph, 2, 1, error);
    return graph;
}

static void a_graph_is_built_once_and_only_changes_are_sent(void **state) {
    (void)state;
    weft_device *device = open_mock(90);
    weft_error *error = NULL;
    weft_buffer *b[5];
    for (int i = 0; i < 5; i++) b[i] = test_buffer(device, NULL, 4);
    weft_replay *replay =
        compile_graph(branches(compile_step(device), b, &error), WEFT_REPLAY_DESC(.no_fusion = true), &error);
    assert_int_equal(total_of(replay, WEFT_REPLAY_NATIVE_STEPS), 4);
    replay_once(replay, device);
    replay_once(replay, device);
    assert_int_equal(mock->graph_updates, 0);
    weft_replay_set_arg(replay, 2, 0, WEFT_ARG_AT(7), &error);
    replay_once(replay, device);
    assert_int_equal(mock->graph_updates, 1);
    weft_replay_bind_buffer(replay, 0, b[3], &error);
    weft_replay_bind_buffer(replay, 2, b[4], &error);
    replay_once(replay, device);
    assert_int_equal(mock->graph_updates, 4);
    assert_true(mock->graph_builds == 1 && mock->graph_launches == 4);
    expect_word(b[3], stepped(0x01010101, 1, 1));
    expect_word(b[4], stepped(stepped(0, 2, 2), 7, 2));

    // A grid that must go in parts is queued step by step, until it fits again.
    for (int fits = 0; fits < 2; fits++) {
        weft_replay_set_grid(replay, 2, WEFT_GRID(1, fits ? 1 : 33), &error);
        replay_once(replay, device);
        assert_int_equal(mock->graph_launches, 4 + fits);
        assert_int_equal(total_of(replay, WEFT_REPLAY_NATIVE_STEPS), fits ? 4 : 0);
    }
    TEST_OK(error);
    weft_replay_release(replay);
    close_mock(device);
}

static void only_a_small_kernel_after_a_kernel_starts_early(void **state) {
    (void)state;
    for (int architecture = 80; architecture <= 90; architecture += 10) {
        weft_device *device = open_mock(architecture);
        weft_error *error = NULL;
        weft_kernel *step = compile_step(device);
        weft_buffer *x = test_buffer(device, NULL, 4);
        weft_graph *graph = weft_graph_create(NULL, &error);
        weft_graph_add_fill(graph, weft_graph_import_buffer(graph, x, &error), 0, &error);
        for (int i = 0; i < 4; i++)
            weft_graph_add_kernel(graph, step, WEFT_GRID(i == 2 ? 2048 : 1), WEFT_ARGS(i, 1, x), &error);
        weft_replay *replay = compile_graph(graph, WEFT_REPLAY_DESC(.no_fusion = true), &error);
        replay_once(replay, device);
        assert_int_equal(mock->early_edges, architecture == 90 ? 2 : 0);
        assert_int_equal(mock->graph_launches, 1);
        expect_word(x, 18);
        weft_replay_release(replay);
        close_mock(device);
    }
}

// Whichever call fails, either the caller hears of it or the results are right, and nothing is left behind.
static void each_driver_call_may_fail(void **state) {
    (void)state;
    weft_device *device = open_mock(90);
    weft_kernel *step = compile_step(device);
    for (int way = 0; way < 2; way++) {
        for (int call = 1, left = 0; !left; call++) {
            weft_error *error = NULL;
            weft_buffer *b[3];
            for (int i = 0; i < 3; i++) b[i] = test_buffer(device, NULL, 4);
            weft_graph *graph = branches(step, b, &error);
            weft_stream *stream = weft_stream_create(device, NULL, &error);
            mock->failure = 2, mock->countdown = call;
            weft_replay *replay =
                weft_graph_compile(graph, NULL, WEFT_REPLAY_DESC(.no_fusion = true, .no_native = way), &error);
            weft_replay_launch(replay, stream, &error);
            weft_replay_set_arg(replay, 2, 0, WEFT_ARG_AT(7), &error);
            weft_replay_launch(replay, stream, &error);
            left = atomic_exchange(&mock->countdown, 0);
            weft_replay_release(replay);
            weft_graph_release(graph);
            weft_stream_release(stream);
            if (error)
                TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "cuda: cannot");
            else
                expect_word(b[2], stepped(2, 7, 1));
        }
    }
    close_mock(device);
}

static void a_command_list_spreads_over_queues(void **state) {
    (void)state;
    weft_device *device = open_mock(90);
    weft_error *error = NULL;
    weft_kernel *step = compile_step(device);
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_buffer *x = test_buffer(device, NULL, 4), *y = test_buffer(device, NULL, 4);
    for (int apart = 0; apart < 2; apart++) {
        weft_dispatch(recording, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
        weft_dispatch(recording, step, WEFT_GRID(1), WEFT_ARGS(2, 1, apart ? y : x), &error);
        int before = mock->event_records;
        weft_recording_submit(recording, weft_device_stream(device), &error);
        assert_int_equal(mock->event_records - before, apart ? 2 : 0); // the parting and the meeting
    }
    TEST_OK(error);
    expect_word(x, 16);
    expect_word(y, 2);
    weft_stream_release(recording);
    close_mock(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_is_built_once_and_only_changes_are_sent),
        cmocka_unit_test(only_a_small_kernel_after_a_kernel_starts_early),
        cmocka_unit_test(each_driver_call_may_fail),
        cmocka_unit_test(a_command_list_spreads_over_queues),
    };
    return TEST_ONCE("native graphs", tests);
}
