// Timeline events, and waits that come before their signals or never get one.
#include "streams/common.h"

static void the_counter_only_rises(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_timeline *timeline = weft_timeline_create(*state, NULL, &error);
    assert_int_equal(weft_timeline_value(timeline), 0);
    weft_stream_wait_timeline(stream, timeline, 0, &error);
    weft_stream_signal_timeline(stream, timeline, 7, &error);
    weft_stream_signal_timeline(stream, timeline, 3, &error);
    weft_stream_wait_timeline(stream, timeline, 5, &error);
    weft_stream_synchronize(stream, &error);
    weft_timeline_signal(timeline, 2, &error);
    assert_int_equal(weft_timeline_value(timeline), 7);
    weft_stream_signal_timeline(stream, timeline, UINT64_MAX, &error);
    weft_timeline_synchronize(timeline, UINT64_C(1) << 40, WEFT_FOREVER, &error);
    TEST_OK(error);
    assert_int_equal(weft_timeline_value(timeline), UINT64_MAX);
    weft_timeline_release(timeline);
}

// Far more commands than a queue holds follow the wait, and their arguments and buffers must all be kept.
static void a_wait_may_come_before_its_signal(void **state) {
    enum { STEPS = 1500 };
    weft_error *error = NULL;
    weft_stream *first = weft_device_stream(*state), *second = weft_stream_create(*state, NULL, &error);
    weft_timeline *timeline = weft_timeline_create(*state, NULL, &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    uint32_t slow = slow_rounds(*state), expected = stepped(0, 9, slow), seen = 0;
    atomic_bool called = false;
    weft_stream_wait_timeline(second, timeline, 2, &error);
    for (uint32_t by = 0; by < STEPS; by++) {
        weft_dispatch(second, step, WEFT_GRID(1), WEFT_ARGS(by, 1, x), &error);
        expected = stepped(expected, by, 1);
    }
    weft_buffer *copy = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = 4), &error);
    weft_stream_copy(second, copy, x, &error);
    weft_stream_download(second, copy, 0, &seen, 4, &error);
    weft_buffer_release(copy);
    weft_stream_callback(second, set_flag, &called, &error);

    weft_stream_signal_timeline(first, timeline, 1, &error);
    nap(10);
    expect_word(x, 0);
    assert_false(called);
    weft_dispatch(first, step, WEFT_GRID(1), WEFT_ARGS(9, slow, x), &error);
    weft_stream_signal_timeline(first, timeline, 3, &error);
    weft_stream_synchronize(second, &error);
    TEST_OK(error);
    assert_true(called);
    assert_int_equal(seen, expected);
    weft_timeline_release(timeline);
    weft_stream_release(second);
}

// One stream gets all its turns before the other gets any.
static void two_streams_take_turns(void **state) {
    enum { TURNS = 300 };
    weft_error *error = NULL;
    weft_stream *streams[2] = {weft_stream_create(*state, NULL, &error), weft_stream_create(*state, NULL, &error)};
    weft_timeline *timeline = weft_timeline_create(*state, NULL, &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    for (int side = 1; side >= 0; side--) {
        for (int turn = side; turn < TURNS; turn += 2) {
            weft_stream_wait_timeline(streams[side], timeline, (uint64_t)turn, &error);
            weft_dispatch(streams[side], step, WEFT_GRID(1), WEFT_ARGS(turn, 1, x), &error);
            weft_stream_signal_timeline(streams[side], timeline, (uint64_t)turn + 1, &error);
        }
    }
    weft_timeline_release(timeline);
    weft_stream_release(streams[1]);
    weft_stream_release(streams[0]);
    TEST_OK(error);
    uint32_t expected = 0;
    for (uint32_t turn = 0; turn < TURNS; turn++) expected = stepped(expected, turn, 1);
    expect_word(x, expected);
}

static void frames_are_paced(void **state) {
    enum { FRAMES = 60, IN_FLIGHT = 3 };
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_timeline *frames = weft_timeline_create(*state, NULL, &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    uint32_t inputs[IN_FLIGHT], outputs[IN_FLIGHT], rounds = slow_rounds(*state) / 20;
    for (uint32_t n = 1; n <= FRAMES; n++) {
        uint32_t slot = n % IN_FLIGHT;
        if (n > IN_FLIGHT) {
            weft_timeline_synchronize(frames, n - IN_FLIGHT, n % 2 ? WEFT_FOREVER : LONG_ENOUGH, &error);
            assert_in_range(weft_timeline_value(frames), n - IN_FLIGHT, n - 1);
            assert_int_equal(outputs[slot], stepped(n - IN_FLIGHT, 1, rounds));
        }
        inputs[slot] = n;
        weft_stream_upload(stream, x, 0, &inputs[slot], 4, &error);
        weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(1, rounds, x), &error);
        weft_stream_download(stream, x, 0, &outputs[slot], 4, &error);
        weft_stream_signal_timeline(stream, frames, n, &error);
    }
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    weft_timeline_release(frames);
}

static void signal_late(void *timeline) {
    nap(10);
    weft_timeline_signal(timeline, weft_timeline_value(timeline) + 1, NULL);
}

static void the_host_waits_for_a_while(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_timeline *timeline = weft_timeline_create(*state, WEFT_TIMELINE_DESC(.label = "frames"), &error);
    weft_timeline_signal(timeline, 4, &error);
    assert_int_equal(weft_timeline_synchronize(timeline, 4, 0, &error), WEFT_OK);
    weft_timeline_synchronize(timeline, 5, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_TIMEOUT, "timeline 'frames'", "at 4", "for 5");
    assert_int_equal(weft_timeline_synchronize(timeline, 5, 5 * MILLISECOND, NULL), WEFT_ERR_TIMEOUT);
    weft_stream_callback(stream, signal_late, timeline, &error);
    weft_timeline_synchronize(timeline, 5, LONG_ENOUGH, &error);
    weft_stream_callback(stream, signal_late, timeline, &error);
    weft_timeline_synchronize(timeline, 6, WEFT_FOREVER, &error);
    assert_int_equal(weft_timeline_value(timeline), 6);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    weft_timeline_release(timeline);
}

// The error keeps the signal from being queued.
static void no_wait_hangs_after_an_error(void **state) {
    weft_error *error = NULL;
    weft_device *other = weft_device_open("interp", &error);
    weft_stream *stream = weft_stream_create(*state, NULL, &error);
    weft_timeline *timeline = weft_timeline_create(*state, WEFT_TIMELINE_DESC(.label = "near"), &error);
    weft_event *event = weft_event_create(*state, NULL, &error);
    weft_stream_wait_timeline(stream, timeline, 1, &error);
    weft_stream_signal(stream, event, &error);
    TEST_OK(error);
    weft_stream_wait_timeline(weft_device_stream(other), timeline, 1, &error);
    weft_stream_signal_timeline(weft_device_stream(*state), timeline, 1, &error);
    weft_stream_synchronize(stream, &error);
    weft_event_synchronize(event, &error);
    weft_timeline_synchronize(timeline, 1, WEFT_FOREVER, &error);
    weft_timeline_signal(timeline, 1, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "timeline 'near'", "another device");
    assert_int_equal(weft_event_synchronize(event, NULL), WEFT_OK);
    weft_event_release(event);
    weft_timeline_release(timeline);
    weft_stream_release(stream);
    weft_device_release(other);
}

static void releasing_the_timeline_ends_a_wait(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_stream_create(*state, WEFT_STREAM_DESC(.label = "patient"), &error);
    weft_timeline *timeline = weft_timeline_create(*state, WEFT_TIMELINE_DESC(.label = "never"), &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    atomic_bool called = false;
    weft_stream_wait_timeline(stream, timeline, 9, &error);
    weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
    weft_stream_callback(stream, set_flag, &called, &error);
    weft_timeline_signal(timeline, 8, &error);
    TEST_OK(error);
    weft_timeline_release(timeline);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "stream 'patient'", "timeline 'never'", "reach 9", "at 8");
    assert_true(called);
    weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(2, 1, x), &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    expect_word(x, 2);
    weft_stream_release(stream);
}

static void a_released_stream_still_gets_its_signal(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_stream_create(*state, NULL, &error);
    weft_timeline *timeline = weft_timeline_create(*state, NULL, &error);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    weft_stream_wait_timeline(stream, timeline, 1, &error);
    weft_dispatch(stream, compile_step(*state), WEFT_GRID(1), WEFT_ARGS(7, 1, x), &error);
    weft_stream_signal_timeline(stream, timeline, 2, &error);
    weft_stream_release(stream);
    weft_timeline_signal(timeline, 1, &error);
    weft_timeline_synchronize(timeline, 2, LONG_ENOUGH, &error);
    TEST_OK(error);
    expect_word(x, 7);
    weft_timeline_release(timeline);
}

// Each stream waits for what the other would signal next, and the device's own for one of them.
static void a_deadlock_is_released_in_any_order(void **state) {
    static transcript log;
    for (int order = 0; order < 8; order++) {
        weft_error *error = NULL;
        weft_device *device = open_logging(*state, &log);
        weft_timeline *ring = weft_timeline_create(device, WEFT_TIMELINE_DESC(.label = "ring"), &error);
        weft_stream *streams[2] = {weft_stream_create(device, NULL, &error), weft_stream_create(device, NULL, &error)};
        weft_event *event = weft_event_create(device, NULL, &error);
        atomic_bool called = false;
        for (uint64_t i = 0; i < 2; i++) {
            weft_stream_wait_timeline(streams[i], ring, 1 + i, &error);
            weft_stream_signal_timeline(streams[i], ring, 2 - i, &error);
        }
        weft_stream_signal(streams[0], event, &error);
        weft_stream_wait(weft_device_stream(device), event, &error);
        weft_stream_callback(weft_device_stream(device), set_flag, &called, &error);
        TEST_OK(error);
        weft_event_release(event);
        for (int i = 0; i < 4; i++) {
            int which = (order + (order < 4 ? i : 4 - i)) % 4;
            if (which < 2) weft_stream_release(streams[which]);
            if (which == 2) weft_timeline_release(ring);
            if (which == 3) weft_device_release(device);
        }
        assert_true(called);
        assert_non_null(strstr(log.text, "timeline 'ring'"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_counter_only_rises),
        cmocka_unit_test(a_wait_may_come_before_its_signal),
        cmocka_unit_test(two_streams_take_turns),
        cmocka_unit_test(frames_are_paced),
        cmocka_unit_test(the_host_waits_for_a_while),
        cmocka_unit_test(no_wait_hangs_after_an_error),
        cmocka_unit_test(releasing_the_timeline_ends_a_wait),
        cmocka_unit_test(a_released_stream_still_gets_its_signal),
        cmocka_unit_test(a_deadlock_is_released_in_any_order),
    };
    return TEST_ON_EVERY_DEVICE("timelines", tests);
}
