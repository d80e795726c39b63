// Tags, events, timestamps and the queue's limit.
#include "streams/common.h"

static void a_copy_stream_takes_all_but_dispatches(void **state) {
    weft_error *error = NULL;
    weft_stream *stream =
        weft_stream_create(*state, WEFT_STREAM_DESC(.label = "porter", .tag = WEFT_STREAM_COPY), &error);
    weft_event *event = weft_event_create(*state, NULL, &error);
    weft_indirect_buffer *plan = weft_indirect_buffer_create(*state, WEFT_INDIRECT_BUFFER_DESC(.capacity = 1), &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *a = test_buffer(*state, NULL, 4), *b = test_buffer(*state, NULL, 4);
    assert_int_equal(weft_stream_get_tag(stream), WEFT_STREAM_COPY);
    for (int threads = 0; threads < 2; threads++) {
        weft_dispatch(stream, step, WEFT_GRID(threads), WEFT_ARGS(1, 1, a), &error);
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "kernel 'step'", "stream 'porter'", "COPY");
    }
    weft_dispatch_indirect(stream, step, plan, 0, WEFT_ALL_ENTRIES, WEFT_ARGS(1, 1, a), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "stream 'porter'", "COPY");

    uint32_t given = 42, seen = 0;
    atomic_bool called = false;
    weft_stream_upload(stream, a, 0, &given, 4, &error);
    weft_stream_copy(stream, b, a, &error);
    weft_stream_signal(stream, event, &error);
    weft_stream_wait(stream, event, &error);
    weft_stream_download(stream, b, 0, &seen, 4, &error);
    weft_stream_callback(stream, set_flag, &called, &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_true(seen == 42 && called);
    weft_indirect_buffer_release(plan);
    weft_event_release(event);
    weft_stream_release(stream);
}

static void other_tags_take_dispatches(void **state) {
    weft_error *error = NULL;
    weft_buffer *x = test_buffer(*state, NULL, 4);
    assert_int_equal(weft_stream_get_tag(weft_device_stream(*state)), WEFT_STREAM_COMPUTE);
    for (weft_stream_tag tag = WEFT_STREAM_COMPUTE; tag <= WEFT_STREAM_GRAPHICS; tag++) {
        weft_stream *stream = weft_stream_create(*state, WEFT_STREAM_DESC(.tag = tag), &error);
        weft_dispatch(stream, compile_step(*state), WEFT_GRID(1), WEFT_ARGS(5, 1, x), &error);
        weft_stream_release(stream);
    }
    TEST_OK(error);
    expect_word(x, 20);
    assert_null(weft_stream_create(*state, WEFT_STREAM_DESC(.label = "odd", .tag = 3), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "stream 'odd'", "not a tag");
}

static void an_event_orders_two_streams_again_and_again(void **state) {
    weft_error *error = NULL;
    weft_stream *streams[2] = {weft_device_stream(*state), weft_stream_create(*state, NULL, &error)};
    weft_event *event = weft_event_create(*state, NULL, &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    uint32_t expected = 0, seen = 0;
    for (uint32_t turn = 0; turn < 200; turn++) {
        uint32_t rounds = turn < 3 ? slow_rounds(*state) : 1;
        weft_stream_wait(streams[turn % 2], event, &error); // at first, for no signal
        weft_dispatch(streams[turn % 2], step, WEFT_GRID(1), WEFT_ARGS(turn + 1, rounds, x), &error);
        weft_stream_download(streams[turn % 2], x, 0, &seen, 4, &error);
        weft_stream_signal(streams[turn % 2], event, &error);
        expected = stepped(expected, turn + 1, rounds);
    }
    weft_event_synchronize(event, &error);
    TEST_OK(error);
    assert_int_equal(seen, expected);
    weft_stream_release(streams[1]);
    assert_true(weft_event_is_complete(event));
    weft_event_release(event);
}

// The first stream is held back until all is queued, so the second would run ahead if it could.
static void events_order_two_streams_on_one_image(void **state) {
    enum { WIDTH = 5, HEIGHT = 3, TEXELS = WIDTH * HEIGHT, TURNS = 6 };
    weft_error *error = NULL;
    weft_kernel *step = test_compile(
        *state, WEFT_SOURCE(
        kernel void step(uint by, image<uint> x) { x.write(dispatch_id().xy, x.read(dispatch_id().xy) * 3 + by); }
    ));
    weft_stream *streams[2] = {weft_stream_create(*state, NULL, &error), weft_stream_create(*state, NULL, &error)};
    weft_event *event = weft_event_create(*state, NULL, &error);
    weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
    for (uint32_t simultaneous = 0; simultaneous < 2; simultaneous++) {
        uint32_t expected[TEXELS], seen[TURNS][TEXELS] = {0};
        for (uint32_t i = 0; i < TEXELS; i++) expected[i] = i;
        weft_image *x = TEST_IMAGE(*state, .texel = WEFT_SCALAR_UINT, .storage = WEFT_STORAGE_INT1, .width = WIDTH,
                                   .height = HEIGHT, .simultaneous_access = simultaneous, .data = expected);
        weft_stream_wait_timeline(streams[0], gate, simultaneous + 1, &error);
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            weft_stream *writer = streams[turn % 2], *reader = streams[1 - turn % 2];
            weft_dispatch(writer, step, WEFT_GRID(WIDTH, HEIGHT), WEFT_ARGS(turn + 1, x), &error);
            weft_stream_signal(writer, event, &error);
            weft_stream_wait(reader, event, &error);
            weft_stream_download_image(reader, x, seen[turn], sizeof seen[turn], &error);
        }
        weft_timeline_signal(gate, simultaneous + 1, &error);
        for (int i = 0; i < 2; i++) weft_stream_synchronize(streams[i], &error);
        TEST_OK(error);
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            for (uint32_t i = 0; i < TEXELS; i++) expected[i] = stepped(expected[i], turn + 1, 1);
            assert_memory_equal(seen[turn], expected, sizeof expected);
        }
    }
    weft_timeline_release(gate);
    weft_event_release(event);
    for (int i = 0; i < 2; i++) weft_stream_release(streams[i]);
}

static void a_wait_is_for_the_latest_signal_before_it(void **state) {
    weft_error *error = NULL;
    weft_stream *late = weft_stream_create(*state, NULL, &error), *waiter = weft_stream_create(*state, NULL, &error);
    weft_event *event = weft_event_create(*state, NULL, &error);
    weft_timeline *gate = weft_timeline_create(*state, NULL, &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    assert_true(weft_event_is_complete(event));
    weft_event_synchronize(event, &error);

    weft_stream_wait_timeline(late, gate, 1, &error);
    weft_dispatch(late, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
    weft_stream_signal(late, event, &error);
    assert_false(weft_event_is_complete(event));
    weft_stream_wait(waiter, event, &error);
    weft_dispatch(waiter, step, WEFT_GRID(1), WEFT_ARGS(2, 1, x), &error);
    weft_stream_signal(weft_device_stream(*state), event, &error);
    weft_event_synchronize(event, &error);
    nap(10);
    expect_word(x, 0);

    weft_event_release(event);
    weft_timeline_signal(gate, 1, &error);
    weft_stream_synchronize(waiter, &error);
    TEST_OK(error);
    expect_word(x, 5);
    weft_timeline_release(gate);
    weft_stream_release(late);
    weft_stream_release(waiter);
}

// The host's clock brackets the device's, and time in which the device was known to be between two marks is inside it.
static void timestamps_come_from_the_device(void **state) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_event *marks[3];
    for (int i = 0; i < 3; i++) marks[i] = weft_event_create(*state, WEFT_EVENT_DESC(.timed = true), &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    weft_stream_signal(stream, marks[0], &error);
    weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(1, slow_rounds(*state), x), &error);
    weft_stream_signal(stream, marks[1], &error);
    double kernel = 0, pause = 0, whole = 0;
    weft_event_elapsed(marks[0], marks[1], &kernel, &error);
    nap(20);
    weft_stream_signal(stream, marks[2], &error);
    weft_event_elapsed(marks[1], marks[2], &pause, &error);
    weft_event_elapsed(marks[0], marks[2], &whole, &error);
    clock_gettime(CLOCK_MONOTONIC, &after);
    TEST_OK(error);
    double host = (double)(after.tv_sec - before.tv_sec) * 1e3 + (double)(after.tv_nsec - before.tv_nsec) / 1e6;
    assert_true(kernel > 0.1 && pause > 19 && whole < host + 1);
    assert_float_equal(whole, (kernel + pause), 0.05);
    for (int i = 0; i < 3; i++) weft_event_release(marks[i]);
}

static void misuse_names_the_event(void **state) {
    weft_error *error = NULL;
    weft_device *other = weft_device_open("interp", &error);
    weft_event *foreign = weft_event_create(other, WEFT_EVENT_DESC(.label = "far", .timed = true), &error);
    weft_event *plain = weft_event_create(*state, WEFT_EVENT_DESC(.label = "plain"), &error);
    weft_event *unused = weft_event_create(*state, WEFT_EVENT_DESC(.label = "unused", .timed = true), &error);
    weft_stream *stream = weft_device_stream(*state);
    weft_stream_signal(stream, plain, &error);
    TEST_OK(error);
    double time;
    weft_stream_signal(stream, foreign, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "event 'far'", "another device");
    weft_stream_wait(stream, foreign, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "event 'far'", "another device");
    weft_event_elapsed(unused, foreign, &time, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "event 'far'", "another device");
    weft_event_elapsed(plain, plain, &time, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "event 'plain'", "timed");
    weft_event_elapsed(unused, unused, &time, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "event 'unused'", "signalled");
    weft_stream_wait(stream, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_stream_wait", "event");
    assert_int_equal(weft_stream_synchronize(stream, NULL), WEFT_OK);
    weft_event_release(foreign);
    weft_event_release(plain);
    weft_event_release(unused);
    weft_device_release(other);
}

// A slow first command gives the host time to run ahead, if it may.
static void the_host_stays_within_the_limit(void **state) {
    enum { SIGNALS = 3000, LIMIT = 640 };
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    weft_indirect_buffer *plan = weft_indirect_buffer_create(*state, WEFT_INDIRECT_BUFFER_DESC(.capacity = 1), &error);
    for (int deferred = 0; deferred < 2; deferred++) {
        weft_timeline *progress = weft_timeline_create(*state, NULL, &error);
        weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(1, 8 * slow_rounds(*state), x), &error);
        if (deferred) weft_dispatch_indirect(stream, step, plan, 0, 1, WEFT_ARGS(1, 1, x), &error);
        for (uint64_t n = 1; n <= SIGNALS; n++) {
            weft_stream_signal_timeline(stream, progress, n, &error);
            if (n % 100 == 0) assert_in_range(n - weft_timeline_value(progress), 0, LIMIT << deferred);
        }
        weft_stream_synchronize(stream, &error);
        weft_timeline_release(progress);
    }
    TEST_OK(error);
    weft_indirect_buffer_release(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_stream_takes_all_but_dispatches),
        cmocka_unit_test(other_tags_take_dispatches),
        cmocka_unit_test(an_event_orders_two_streams_again_and_again),
        cmocka_unit_test(a_wait_is_for_the_latest_signal_before_it),
        cmocka_unit_test(timestamps_come_from_the_device),
        cmocka_unit_test(misuse_names_the_event),
        cmocka_unit_test(the_host_stays_within_the_limit),
        cmocka_unit_test(events_order_two_streams_on_one_image),
    };
    return TEST_ON_EVERY_DEVICE("events", tests);
}
