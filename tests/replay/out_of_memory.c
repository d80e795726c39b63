// Fails each allocation of recording, capturing, compiling, changing and launching in turn.
#include "common.h"
#include "support/allocations.h"

static void ignore(void *user) { (void)user; }

static void record(weft_stream *recording, weft_kernel *mix, weft_buffer *x, weft_buffer *y, weft_error **error) {
    weft_buffer *t = weft_buffer_create(weft_stream_device(recording), WEFT_BUFFER_DESC(.size = BYTES), error);
    words start = counting(1);
    weft_stream_write(recording, x, 0, &start, BYTES, error);
    weft_stream_fill(recording, y, 0, error);
    weft_dispatch(recording, mix, WEFT_GRID(N), WEFT_ARGS(1, 0, x, t), error);
    weft_dispatch(recording, mix, WEFT_GRID(N), WEFT_ARGS(2, 0, t, y), error);
    weft_stream_callback(recording, ignore, NULL, error);
    weft_buffer_release(t);
}

static void every_failed_allocation_is_reported_or_harmless(void **state) {
    weft_device *device = *state;
    weft_kernel *mix = compile_mix(device);
    weft_stream *stream = weft_device_stream(device);
    weft_buffer *x = test_buffer(device, NULL, BYTES), *y = test_buffer(device, NULL, BYTES);
    weft_buffer *z = test_buffer(device, NULL, BYTES);
    for (long allowed = 0, left = -1; left < 0; allowed++) {
        weft_error *error = NULL;
        weft_stream_fill(stream, z, 0, &error);
        allocations_left = allowed;
        weft_stream *recording = weft_recording_create(device, NULL, &error);
        record(recording, mix, x, y, &error);
        weft_recording_submit(recording, stream, &error);
        record(recording, mix, x, y, &error);
        weft_graph *graph = weft_recording_capture(recording, &error);
        weft_replay *replay = weft_graph_compile(graph, device, NULL, &error);
        weft_replay_launch(replay, stream, &error);
        weft_replay_replace_buffer(replay, y, x, &error);
        weft_replay_set_arg(replay, 3, 1, WEFT_ARG_AT(1), &error);
        weft_replay_set_arg(replay, 3, 3, WEFT_ARG_AT(z), &error);
        weft_replay_replace_buffer(replay, y, y, &error);
        weft_replay_launch(replay, stream, &error);
        weft_blob_release(weft_replay_describe(replay, &error));
        weft_replay_release(replay);
        weft_graph_release(graph);
        weft_stream_release(recording);
        left = allocations_left;
        allocations_left = -1;
        weft_stream_synchronize(stream, &error);
        if (error) {
            assert_true(left < 0);
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
            continue;
        }
        EXPECT_WORDS(y, (words){0}); // the fill, and nothing after it
        EXPECT_WORDS(z, mixed(mixed(counting(1), 1, 0), 2, 1));
        assert_true(left < 0 || allowed > 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported_or_harmless)};
    return TEST_ON_DEVICE("interp", "compiled graphs out of memory", tests);
}
