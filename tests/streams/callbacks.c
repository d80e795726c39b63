// Host callbacks: their order, and what they may do.
#include "streams/common.h"

enum { CALLS = 700 };

typedef struct tally {
    uint32_t downloads[CALLS], seen[CALLS], count;
} tally;

static void note_download(void *user) {
    tally *t = user;
    if (t->count == CALLS - 1) nap(20);
    if (t->count < CALLS) t->seen[t->count] = t->downloads[t->count];
    t->count++;
}

typedef struct numbered {
    uint32_t *next, turn;
} numbered;

static void take_turn(void *user) {
    numbered *n = user;
    n->turn = (*n->next)++;
}

static void each_runs_once_in_order_after_its_commands(void **state) {
    static tally t;
    static numbered calls[CALLS];
    memset(&t, 0, sizeof t);
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    uint32_t slow = slow_rounds(*state), next = 0;
    for (uint32_t i = 0; i < CALLS; i++) {
        weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(i + 1, i ? 1 : slow, x), &error);
        weft_stream_download(stream, x, 0, &t.downloads[i], 4, &error);
        calls[i] = (numbered){.next = &next};
        weft_stream_callback(stream, take_turn, &calls[i], &error);
        weft_stream_callback(stream, note_download, &t, &error);
    }
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_int_equal(t.count, CALLS);
    for (uint32_t i = 0, expected = 0; i < CALLS; i++) {
        expected = stepped(expected, i + 1, i ? 1 : slow);
        assert_int_equal(t.seen[i], expected);
        assert_int_equal(calls[i].turn, i);
    }
    weft_stream_callback(stream, NULL, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_stream_callback", "function");
}

static void await_flag(void *flag) { comes_true(flag); }

static void later_commands_do_not_wait(void **state) {
    enum { STEPS = 1500 }; // past the queue's limit
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(*state);
    weft_timeline *done = weft_timeline_create(*state, NULL, &error);
    weft_kernel *step = compile_step(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    atomic_bool may_end = false, has_ended = false;
    weft_stream_callback(stream, await_flag, &may_end, &error);
    weft_stream_callback(stream, set_flag, &has_ended, &error);
    for (int i = 0; i < STEPS; i++) weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(1, 1, x), &error);
    weft_stream_signal_timeline(stream, done, 1, &error);
    weft_timeline_synchronize(done, 1, WEFT_FOREVER, &error);
    assert_false(has_ended);
    may_end = true;
    expect_word(x, stepped(0, 1, STEPS));
    TEST_OK(error);
    assert_true(has_ended);
    weft_timeline_release(done);
}

typedef struct job {
    weft_device *device;
    weft_stream *stream, *other;
    weft_kernel *kernel;
    weft_buffer *x;
    uint32_t left, seen;
    atomic_bool may_start, is_done;
    weft_error *error;
} job;

enum { BUSY_STEPS = 1100 }; // past the queue's limit, and past the dispatches that a fault record serves

static void do_everything(void *user) {
    job *j = user;
    weft_buffer *own = weft_buffer_create(j->device, WEFT_BUFFER_DESC(.size = 4, .data = &(uint32_t){0}), &j->error);
    for (int i = 0; i < BUSY_STEPS; i++)
        weft_dispatch(j->stream, j->kernel, WEFT_GRID(1), WEFT_ARGS(1, 1, own), &j->error);
    weft_stream_synchronize(j->other, &j->error);
    weft_stream_synchronize(j->stream, &j->error);
    weft_buffer_read(own, 0, &j->seen, 4, &j->error);
    weft_buffer_release(own);
}

// Both wait for each other's stream, while the host keeps one of them busy.
static void callbacks_submit_and_wait(void **state) {
    weft_error *error = NULL;
    weft_device *device =
        weft_device_create(NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .validate = true), &error);
    weft_stream *streams[2] = {weft_device_stream(device), weft_stream_create(device, NULL, &error)};
    weft_kernel *step = compile_step(device);
    weft_buffer *x = test_buffer(device, NULL, 4);
    job jobs[2] = {{.device = device, .stream = streams[0], .other = streams[1], .kernel = step},
                   {.device = device, .stream = streams[1], .other = streams[0], .kernel = step}};
    for (int i = 0; i < 2; i++) weft_stream_callback(streams[i], do_everything, &jobs[i], &error);
    for (int i = 0; i < BUSY_STEPS; i++) weft_dispatch(streams[0], step, WEFT_GRID(1), WEFT_ARGS(2, 1, x), &error);
    for (int i = 0; i < 2; i++) weft_stream_synchronize(streams[i], &error);
    TEST_OK(error);
    for (int i = 0; i < 2; i++) {
        TEST_OK(jobs[i].error);
        assert_int_equal(jobs[i].seen, stepped(0, 1, BUSY_STEPS));
    }
    expect_word(x, stepped(0, 2, BUSY_STEPS));
    weft_stream_release(streams[1]);
    weft_device_release(device);
}

static void go_on(void *user) {
    job *j = user;
    weft_buffer_release(weft_buffer_create(j->device, WEFT_BUFFER_DESC(.size = 4), &j->error));
    if (--j->left) weft_stream_callback(j->stream, go_on, j, &j->error);
}

static void the_last_release_waits_for_what_callbacks_add(void **state) {
    for (int is_own = 0; is_own < 2; is_own++) {
        job j = {.left = 50};
        weft_error *error = NULL;
        j.device = weft_device_open(weft_device_backend(*state), &error);
        j.stream = is_own ? weft_device_stream(j.device) : weft_stream_create(j.device, NULL, &error);
        weft_stream_callback(j.stream, go_on, &j, &error);
        TEST_OK(error);
        if (!is_own) weft_stream_release(j.stream);
        weft_device_release(j.device);
        TEST_OK(j.error);
        assert_int_equal(j.left, 0);
    }
}

static void release_everything(void *user) {
    job *j = user;
    comes_true(&j->may_start);
    weft_buffer_release(j->x);
    weft_stream_release(j->other);
    weft_stream_release(j->stream);
    weft_device_release(j->device);
}

static void note_closing(weft_log_level level, const char *message, void *user) {
    if (level == WEFT_LOG_ERROR && strstr(message, "own stream was released")) set_flag(user);
}

// A failure that is left on the device's own stream is logged when the device closes, which shows that it did.
static void a_callback_releases_the_last_handles(void **state) {
    static job jobs[2];
    for (job *j = jobs; j < jobs + 2; j++) {
        weft_error *error = NULL;
        memset(j, 0, sizeof *j);
        weft_context *context =
            weft_context_create(WEFT_CONTEXT_DESC(.log = note_closing, .log_user = &j->is_done), &error);
        weft_device *device =
            weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(*state)), &error);
        weft_context_release(context);
        weft_timeline *never = weft_timeline_create(device, NULL, &error);
        weft_stream_wait_timeline(weft_device_stream(device), never, 1, &error);
        weft_timeline_release(never);
        j->device = device;
        j->stream = weft_stream_create(device, NULL, &error);
        j->other = weft_stream_create(device, NULL, &error);
        j->x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error);
        weft_stream_download(j->other, j->x, 0, &j->seen, 4, &error);
        weft_stream_callback(j == jobs ? j->stream : weft_device_stream(device), release_everything, j, &error);
        TEST_OK(error);
        j->may_start = true;
        assert_true(comes_true(&j->is_done));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_releases_the_last_handles),
        cmocka_unit_test(each_runs_once_in_order_after_its_commands),
        cmocka_unit_test(later_commands_do_not_wait),
        cmocka_unit_test(callbacks_submit_and_wait),
        cmocka_unit_test(the_last_release_waits_for_what_callbacks_add),
    };
    return TEST_ON_EVERY_DEVICE("callbacks", tests);
}
