// Recordings that become graphs.
#include "common.h"

static weft_stream *new_recording(weft_device *device) {
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    TEST_OK(error);
    return recording;
}

// It takes the recording.
static weft_replay *compile_recording(weft_stream *recording, weft_error **error) {
    weft_graph *graph = weft_recording_capture(recording, error);
    assert_int_equal(weft_recording_count(recording), 0);
    weft_stream_release(recording);
    return compile_graph(graph, NULL, error);
}

static weft_buffer *new_words(weft_device *device, words w, weft_error **error) {
    return weft_buffer_create(device, WEFT_BUFFER_DESC(.label = "t", .count = N, .element = WEFT_UINT, .data = &w),
                              error);
}

static void a_temporary_is_fused_away_unless_someone_holds_it(void **state) {
    weft_device *device = *state;
    weft_kernel *mix = compile_mix(device);
    enum { NOBODY, HANDLE, VIEW, HOLDERS };
    for (int holder = 0; holder < HOLDERS; holder++) {
        weft_error *error = NULL;
        weft_stream *recording = new_recording(device);
        weft_buffer *x = buffer_of(device, counting(1)), *t = new_words(device, counting(0), &error);
        weft_dispatch(recording, mix, WEFT_GRID(N), WEFT_ARGS(1, 0, x, t), &error);
        weft_dispatch(recording, mix, WEFT_GRID(N), WEFT_ARGS(2, 0, t, x), &error);
        weft_buffer *held = holder == HANDLE ? t : holder == VIEW ? weft_buffer_view(t, 0, N, &error) : NULL;
        if (holder != HANDLE) weft_buffer_release(t);
        weft_replay *replay = compile_recording(recording, &error);
        EXPECT_WORDS(x, counting(1));
        replay_once(replay, device);
        EXPECT_WORDS(x, mixed(mixed(counting(1), 1, 0), 2, 0));
        if (held) EXPECT_WORDS(held, mixed(counting(1), 1, 0));
        assert_int_equal(total_of(replay, WEFT_REPLAY_KERNEL_LAUNCHES), 1);
        expect_report(replay, held ? "fusion removes 0 buffers" : "fusion removes 1 buffer");
        weft_buffer_release(held);
        weft_replay_release(replay);
    }
}

static void a_released_buffer_keeps_what_later_runs_could_see(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_kernel *mix = compile_mix(device);
    weft_stream *recording = new_recording(device);
    weft_buffer *seen[3], *x = buffer_of(device, counting(1));
    for (int i = 0; i < 3; i++) {
        weft_buffer *t = new_words(device, counting(50), &error); // a constant, state, and one that is half written
        if (i == 1) weft_dispatch(recording, mix, WEFT_GRID(N), WEFT_ARGS(1, 0, t, t), &error);
        if (i == 2) weft_dispatch(recording, mix, WEFT_GRID(N / 2), WEFT_ARGS(1, 0, x, t), &error);
        weft_stream_copy(recording, seen[i] = test_buffer(device, NULL, BYTES), t, &error);
        weft_buffer_release(t);
    }
    weft_replay *replay = compile_recording(recording, &error);
    for (int i = 0; i < 2; i++) replay_once(replay, device);
    words half = counting(50);
    memcpy(&half, mixed(counting(1), 1, 0).at, BYTES / 2);
    EXPECT_WORDS(seen[0], counting(50));
    EXPECT_WORDS(seen[1], mixed(mixed(counting(50), 1, 0), 1, 0));
    EXPECT_WORDS(seen[2], half);
    assert_int_equal(total_of(replay, WEFT_REPLAY_PEAK_BYTES), 0);
    weft_replay_release(replay);
}

static void edges_follow_the_bytes(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_buffer *x = new_words(device, counting(0), &error), *y = test_buffer(device, NULL, BYTES);
    weft_buffer *low = weft_buffer_view(x, 0, N / 2, &error), *high = weft_buffer_view(x, N / 2, N / 2, &error);
    weft_stream_fill(recording, low, 1, &error);
    weft_stream_fill(recording, high, 2, &error);
    weft_dispatch(recording, compile_mix(device), WEFT_GRID(N), WEFT_ARGS(0, 0, x, y), &error);
    weft_stream_fill(recording, x, 3, &error);
    weft_graph *graph = weft_recording_capture(recording, &error);
    uint32_t buffer_count = weft_graph_buffer_count(graph);
    assert_true(weft_graph_import_buffer(graph, x, &error) < buffer_count);
    weft_graph_finish(graph, &error);
    assert_false(weft_graph_is_reachable(graph, 0, 1, &error));
    assert_true(weft_graph_is_reachable(graph, 0, 2, &error) && weft_graph_is_reachable(graph, 1, 2, &error));
    assert_true(weft_graph_is_reachable(graph, 2, 3, &error));

    // A replacement reaches the views too.
    weft_replay *replay = compile_graph(graph, NULL, &error);
    weft_buffer *other = test_buffer(device, NULL, BYTES);
    weft_replay_replace_buffer(replay, x, test_buffer(device, NULL, BYTES / 2), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "a view of buffer 't' that ends at byte 160");
    weft_replay_replace_buffer(replay, x, other, &error);
    TEST_OK(error);
    replay_once(replay, device);
    words filled;
    memset(&filled, 1, BYTES / 2);
    memset(filled.at + N / 2, 2, BYTES / 2);
    EXPECT_WORDS(y, mixed(filled, 0, 0));
    EXPECT_WORDS(x, counting(0));
    weft_replay_release(replay);
    weft_buffer_release(low);
    weft_buffer_release(high);
    weft_buffer_release(x);
    weft_stream_release(recording);
}

typedef struct observer {
    words out;
    uint32_t sum;
    weft_recording_end end;
} observer;

static void add_up(void *user) {
    ((observer *)user)->sum += ((observer *)user)->out.at[0] + ((observer *)user)->out.at[1];
}

static void note_end(weft_recording_end end, weft_stream *stream, void *user) {
    (void)stream;
    ((observer *)user)->end = end;
}

static void transfers_and_callbacks_happen_at_each_launch(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_buffer *t = new_words(device, counting(0), &error);
    words in;
    observer o = {0};
    uint32_t written = 1000;
    weft_stream_upload(recording, t, 0, &in, BYTES, &error);
    weft_stream_write(recording, t, 4, &written, 4, &error);
    written = 0;
    weft_dispatch(recording, compile_mix(device), WEFT_GRID(N), WEFT_ARGS(0, 0, t, t), &error);
    weft_stream_download(recording, t, 0, &o.out, BYTES, &error);
    weft_stream_callback(recording, add_up, &o, &error);
    weft_recording_watch(recording, note_end, &o, &error);
    weft_buffer_release(t);
    weft_replay *replay = compile_recording(recording, &error);
    assert_int_equal(o.end, WEFT_RECORDING_CAPTURED);
    for (uint32_t i = 1; i <= 2; i++) {
        in = counting(i);
        replay_once(replay, device);
    }
    assert_int_equal(o.sum, 3 * (1 + 1000 + 2 + 1000));
    weft_replay_release(replay);
}

static void images_are_captured_with_their_padding(void **state) {
    weft_device *device = *state;
    weft_kernel *twice = test_compile(
        device, WEFT_SOURCE(
        kernel void twice(image<float> picture) { picture.write(dispatch_id().xy, picture.read(dispatch_id().xy) * 2); }
    ));
    for (uint32_t width = 5; width <= 8; width += 3) {
        weft_error *error = NULL;
        weft_stream *recording = new_recording(device);
        weft_image *a = TEST_IMAGE(device, .width = width, .height = 3, .storage = WEFT_STORAGE_FLOAT1);
        weft_image *b = TEST_IMAGE(device, .width = width, .height = 3, .storage = WEFT_STORAGE_FLOAT1);
        float in[24], out[24] = {0};
        for (int i = 0; i < 24; i++) in[i] = (float)i;
        size_t size = sizeof(float) * 3 * width;
        weft_stream_upload_image(recording, a, in, size, &error);
        weft_dispatch(recording, twice, WEFT_GRID(width, 3), WEFT_ARGS(a), &error);
        weft_stream_copy_image(recording, b, a, &error);
        weft_dispatch(recording, twice, WEFT_GRID(width, 3), WEFT_ARGS(b), &error);
        weft_stream_download_image(recording, b, out, size, &error);
        weft_replay *replay = compile_recording(recording, &error);
        replay_once(replay, device);
        for (uint32_t i = 0; i < 3 * width; i++) assert_true(out[i] == 4 * in[i]);
        weft_replay_release(replay);
    }
}

static void what_has_no_node_is_refused(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_stream *recording = new_recording(device);
    weft_event *event = weft_event_create(device, NULL, &error);
    weft_buffer *x = test_buffer(device, NULL, 4);
    observer o = {0};
    weft_stream_fill(recording, x, 1, &error);
    weft_stream_signal(recording, event, &error);
    weft_recording_watch(recording, note_end, &o, &error);
    assert_null(weft_recording_capture(recording, &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "command 1", "an event's signal");
    assert_int_equal(o.end, WEFT_RECORDING_DISCARDED);

    weft_stream_download(recording, x, 0, &o.sum, 4, &error);
    weft_stream_synchronize(recording, NULL);
    assert_null(weft_recording_capture(recording, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "read back");
    assert_null(weft_recording_capture(weft_device_stream(device), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "not a recording");

    weft_graph *empty = weft_recording_capture(recording, &error);
    assert_true(empty && weft_graph_is_empty(empty));
    weft_graph_release(empty);
    weft_event_release(event);
    weft_stream_release(recording);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_temporary_is_fused_away_unless_someone_holds_it),
        cmocka_unit_test(a_released_buffer_keeps_what_later_runs_could_see),
        cmocka_unit_test(edges_follow_the_bytes),
        cmocka_unit_test(transfers_and_callbacks_happen_at_each_launch),
        cmocka_unit_test(images_are_captured_with_their_padding),
        cmocka_unit_test(what_has_no_node_is_refused),
    };
    return TEST_ON_EVERY_DEVICE("capture", tests) | TEST_ON_MOCK_GPU("capture", tests);
}
