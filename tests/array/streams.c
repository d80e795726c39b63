// Arrays on several streams, on recordings, on several threads, and as their device closes.
#include "array/support.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>

static void another_stream_waits_for_a_result(void **state) {
    start(state);
    weft_error *error = NULL;
    weft_stream *held = weft_stream_create(device, NULL, &error);
    weft_timeline *gate = weft_timeline_create(device, NULL, &error);
    LET("a", SINT32, 1, 1, 2);
    weft_array *first = define("first", "a * 3"), *second = parse("first + 1");
    weft_stream_wait_timeline(held, gate, 1, &error);
    weft_array_evaluate(held, 1, &first, &error);
    weft_array_evaluate(stream, 1, &second, &error);
    weft_timeline_signal(gate, 1, &error);
    TEST_OK(error);
    EXPECT_ARRAY(second, SINT32, 1, 4, 7);
    weft_timeline_release(gate);
    weft_stream_release(held);
}

static void memory_in_use_on_another_stream_is_not_reused(void **state) {
    start(state);
    weft_error *error = NULL;
    weft_stream *held = weft_stream_create(device, NULL, &error);
    weft_timeline *gate = weft_timeline_create(device, NULL, &error);
    weft_array *first = weft_array_sequence(2, 10, 1), *second = own(weft_array_gather(parse("1"), first));
    evaluate(first);
    weft_stream_wait_timeline(held, gate, 1, &error);
    weft_array_evaluate(held, 1, &second, &error);
    weft_array_release(first);
    EXPECT("sequence(2, 50)", SINT32, 1, 50, 51);
    weft_timeline_signal(gate, 1, &error);
    TEST_OK(error);
    EXPECT_ARRAY(second, SINT32, 1, 11);
    weft_timeline_release(gate);
    weft_stream_release(held);
}

static void a_recording_can_be_discarded_and_tried_again(void **state) {
    start(state);
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_buffer *target = test_buffer(device, NULL, 8), *copy = test_buffer(device, NULL, 8);
    evaluate(LET("a", FLOAT32, 1, 1, 2));
    weft_array *earlier = define("earlier", "a * 2"), *first = define("first", "earlier + sum(a)"),
               *second = parse("first * 10");
    evaluate(earlier);
    weft_array_set_target(second, target, 0, 0, &error);
    uint64_t bytes = STAT(ARRAY_BYTES);
    for (int attempt = 0; attempt < 2; attempt++) {
        weft_array_evaluate(recording, 1, &first, &error);
        weft_array_evaluate(recording, 1, &second, &error);
        weft_array_copy_to(recording, first, copy, 0, 0, &error);
        TEST_OK(error);
        EXPECT_UNEVALUABLE(first, "has not been submitted");
        TEST_EXPECT(target, ((float[]){0, 0}));
        if (attempt) break;
        weft_recording_discard(recording);
        assert_false(weft_array_is_evaluated(first) || weft_array_is_evaluated(second));
        assert_int_equal(STAT(ARRAY_BYTES), bytes);
        EXPECT_ARRAY(earlier, FLOAT32, 1, 2, 4);
    }
    weft_array_read(recording, first, 0, 0, NULL, 0, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_array_read", "recording");
    weft_array_clean_evaluate(recording, 1, &first, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "recording");
    weft_recording_submit(recording, stream, &error);
    TEST_OK(error);
    EXPECT_ARRAY(first, FLOAT32, 1, 5, 7);
    TEST_EXPECT(target, ((float[]){50, 70}));
    TEST_EXPECT(copy, ((float[]){5, 7}));
    weft_stream_release(recording);
}

static void work_in_place_can_be_discarded_too(void **state) {
    start(state);
    weft_error *error = NULL;
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    weft_buffer *buffer = TEST_BUFFER(device, ((float[]){1, 2}));
    let("x", weft_array_create(WEFT_ARRAY_DESC(.buffer = buffer, .size = 2)));
    weft_array *both[] = {define("y", "x + 1"), parse("y + [0, 0, 10]")};
    weft_array_set_target(both[0], buffer, 0, 0, &error);
    weft_array_evaluate(recording, 1, &both[0], &error);
    weft_recording_discard(recording);
    EXPECT("y + [0, 0, 20]", FLOAT32, 3, 2, 3, 21);
    for (int i = 0; i < 2; i++) weft_array_evaluate(recording, 1, &both[i], &error);
    weft_recording_submit(recording, stream, &error);
    TEST_OK(error);
    EXPECT_ARRAY(both[1], FLOAT32, 3, 2, 3, 11);
    TEST_EXPECT(buffer, ((float[]){2, 3}));
    weft_stream_release(recording);
}

enum { THREADS = 4, TURNS = 100 };

typedef struct worker {
    pthread_t thread;
    weft_array *shared, **strangers;
    int index, wrong;
} worker;

static void *work(void *argument) {
    worker *w = argument;
    weft_stream *mine = weft_stream_create(device, NULL, NULL);
    for (int turn = 0; turn < TURNS; turn++) {
        int32_t got[2] = {0}, k = w->index * TURNS + turn;
        weft_array *result = weft_array_parse("x * k", WEFT_BINDINGS(WEFT_BIND_AS("x", w->shared), WEFT_BIND(k)));
        if (turn == w->index) w->wrong += weft_array_evaluate(mine, 1, &w->shared, NULL) != WEFT_OK;
        w->wrong += weft_array_read(turn % 2 ? mine : stream, result, 0, 2, got, sizeof got, NULL) || got[0] != 2 * k ||
                    got[1] != 3 * k;
        weft_array_release(result);
    }
    weft_stream_release(mine);
    return NULL;
}

static void run_workers(void *(*body)(void *), worker first) {
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = first;
        workers[i].index = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, body, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(workers[i].wrong, 0);
}

static void threads_share_arrays(void **state) {
    start(state);
    LET("a", SINT32, 1, 1, 2);
    run_workers(work, (worker){.shared = parse("a + 1")});
}

enum { STRANGERS = 64 };

static void *introduce(void *argument) {
    worker *w = argument;
    for (int i = 0; i < STRANGERS; i++) {
        int32_t got = 0, other = (i * (2 * w->index + 1) + w->index) % STRANGERS;
        weft_array *sum = weft_array_add(w->strangers[i], w->strangers[other]);
        w->wrong += weft_array_read(stream, sum, 0, 1, &got, sizeof got, NULL) || got != i + other;
        weft_array_release(sum);
    }
    return NULL;
}

static void threads_bring_the_same_arrays_together(void **state) {
    start(state);
    weft_array *strangers[STRANGERS];
    for (int i = 0; i < STRANGERS; i++) strangers[i] = weft_array_sequence(1, i, 1);
    run_workers(introduce, (worker){.strangers = strangers});
    for (int i = 0; i < STRANGERS; i++) weft_array_release(strangers[i]);
}

// A thread that stops in the middle of compiling, where it writes to the log.
typedef struct stall {
    pthread_t main_thread;
    sem_t stopped, may_go_on;
    weft_array *array;
    bool gave_up;
} stall;

static void stop_in_log(weft_log_level level, const char *message, void *user) {
    (void)level;
    stall *s = user;
    if (pthread_equal(pthread_self(), s->main_thread) || !strstr(message, "was compiled")) return;
    sem_post(&s->stopped);
    s->gave_up = sem_timedwait(&s->may_go_on, &(struct timespec){.tv_sec = time(NULL) + 30}) != 0;
}

static void *evaluate_stalled(void *argument) {
    weft_array_evaluate(stream, 1, &((stall *)argument)->array, NULL);
    return NULL;
}

// Both want the same kernel, so it is also kept twice.
static void a_compile_does_not_hold_up_unrelated_arrays(void **state) {
    start(state);
    stall s = {.main_thread = pthread_self(), .array = own(weft_array_sequence(2, 5, 1))};
    sem_init(&s.stopped, 0, 0);
    sem_init(&s.may_go_on, 0, 0);
    weft_context *context =
        weft_context_create(WEFT_CONTEXT_DESC(.log = stop_in_log, .log_user = &s, .log_level = WEFT_LOG_VERBOSE), NULL);
    weft_device *logged = weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), NULL);
    stream = weft_device_stream(logged);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, evaluate_stalled, &s), 0);
    sem_wait(&s.stopped);
    EXPECT("sequence(2, 8)", SINT32, 1, 8, 9);
    sem_post(&s.may_go_on);
    pthread_join(thread, NULL);
    assert_false(s.gave_up);
    EXPECT_ARRAY(s.array, SINT32, 1, 5, 6);
    assert_int_equal(weft_device_query(logged, WEFT_STAT_ARRAY_KERNELS), 1);
    start(state); // the arrays keep the device, and so its log, alive
    weft_device_release(logged);
    weft_context_release(context);
}

static void release_array(void *array) { weft_array_release(array); }

// The sanitized build shows that each device is closed, with its pool and its kernels.
static void arrays_may_outlive_the_handle_of_their_device(void **state) {
    start(state);
    for (int in_callback = 0; in_callback < 2; in_callback++) {
        weft_error *error = NULL;
        weft_device *brief = weft_device_open("interp", &error);
        weft_array *arrays[] = {weft_array_sequence(3, 0, 1), weft_array_sequence(3, 7, 1)};
        weft_array_evaluate(weft_device_stream(brief), 2, arrays, &error);
        weft_stream_synchronize(weft_device_stream(brief), &error);
        if (in_callback)
            weft_stream_callback(weft_device_stream(brief), release_array, arrays[0], &error);
        else
            weft_array_release(arrays[0]);
        weft_stream_synchronize(weft_device_stream(brief), &error);
        weft_device_release(brief);
        weft_buffer *rows = weft_array_buffer(arrays[1], NULL, &error);
        TEST_OK(error);
        TEST_EXPECT(rows, ((int32_t[]){7, 8, 9}));
        weft_buffer_release(rows);
        weft_array_release(arrays[1]);
    }
}

// Validation would report any lane or row that fused code read in vain.
static void fused_code_reads_nothing_out_of_range(void **state) {
    start(state);
    weft_device *strict = weft_device_create(NULL, WEFT_DEVICE_DESC(.name = "interp", .validate = true), NULL);
    stream = weft_device_stream(strict);
    LET("a", SINT32, 6, 1, 2, 3, 4, 5, 6);
    LET("ids", SINT32, 1, -1, 0, 1);
    evaluate(define("wide", "interleave(a, a, a)"));
    define("picked", "gather(ids, interleave(wide, a.x, wide) + wide)");
    EXPECT("dot(picked, picked * 0 + 1)", FLOAT32, 1, 0, 190, 0);
    weft_device_release(strict);
}

int main(void) {
    const struct CMUnitTest run[] = {
        cmocka_unit_test(another_stream_waits_for_a_result),
        cmocka_unit_test(memory_in_use_on_another_stream_is_not_reused),
        cmocka_unit_test(a_recording_can_be_discarded_and_tried_again),
        cmocka_unit_test(threads_share_arrays),
        cmocka_unit_test(threads_bring_the_same_arrays_together),
    };
    const struct CMUnitTest own_devices[] = {
        cmocka_unit_test(work_in_place_can_be_discarded_too),
        cmocka_unit_test(a_compile_does_not_hold_up_unrelated_arrays),
        cmocka_unit_test(arrays_may_outlive_the_handle_of_their_device),
        cmocka_unit_test(fused_code_reads_nothing_out_of_range),
    };
    return finish(TEST_ON_EVERY_DEVICE("arrays on streams", run) | TEST_ONCE("arrays and devices", own_devices));
}
