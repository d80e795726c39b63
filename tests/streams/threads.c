// Eight host threads that do everything at once on one device. `make test-threads` runs this under ThreadSanitizer.
#include "streams/common.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 24, WIDTH = 500, SLOTS = THREADS };

typedef struct shared {
    weft_device *device;
    weft_kernel *step, *plan, *say, *fetch;
    weft_timeline *turns;
    weft_event *event;
    weft_bindless_array *array;
    weft_buffer *baton; // stepped by each thread in its turn
    atomic_uint calls, messages;
} shared;

typedef struct worker {
    pthread_t thread;
    shared *all;
    uint32_t index;
    uint32_t results[ROUNDS][WIDTH];
    weft_error *error;
} worker;

static void count_call(void *all) { ((shared *)all)->calls++; }
static void count_message(const char *message, void *all) { ((shared *)all)->messages += !strcmp(message, "here"); }
static void release_buffer(void *buffer) { weft_buffer_release(buffer); }
static void release_stream(void *stream) { weft_stream_release(stream); }

// Fills a buffer on one stream, steps it indirectly on a second, and reads it through a slot on the device's own.
static void relay(worker *w, weft_stream *first, weft_kernel *fill, uint32_t round) {
    shared *all = w->all;
    weft_error **error = &w->error;
    weft_stream *second = weft_stream_create(all->device, NULL, error), *third = weft_device_stream(all->device);
    weft_event *event = weft_event_create(all->device, WEFT_EVENT_DESC(.timed = round % 2), error);
    weft_indirect_buffer *plan =
        weft_indirect_buffer_create(all->device, WEFT_INDIRECT_BUFFER_DESC(.capacity = 1), error);
    const weft_buffer_desc *desc = WEFT_BUFFER_DESC(.size = sizeof w->results[0]);
    weft_buffer *x = weft_buffer_create(all->device, desc, error), *y = weft_buffer_create(all->device, desc, error);
    weft_dispatch(first, fill, WEFT_GRID(WIDTH), WEFT_ARGS(x), error);
    weft_dispatch(first, all->plan, WEFT_GRID(1), WEFT_ARGS(plan, WIDTH), error);
    weft_stream_signal(first, event, error);

    weft_stream_wait(second, event, error);
    weft_dispatch_indirect(second, all->step, plan, 0, 1, WEFT_ARGS(round, 2, x), error);
    weft_indirect_buffer_release(plan);
    weft_stream_signal(second, event, error);
    weft_stream_signal(second, all->event, error);
    weft_stream_callback(second, count_call, all, error);

    weft_stream_wait(third, event, error);
    weft_stream_wait(third, all->event, error);
    weft_bindless_array_set_buffer(all->array, w->index, x, error);
    weft_stream_update_bindless_array(third, all->array, error);
    weft_dispatch(third, all->fetch, WEFT_GRID(WIDTH), WEFT_ARGS(all->array, w->index, y), error);
    weft_dispatch(third, all->say, WEFT_GRID(2), 0, NULL, error);
    weft_stream_download(third, y, 0, w->results[round], sizeof w->results[0], error);
    weft_stream_callback(third, release_buffer, x, error);
    weft_buffer_release(y);
    weft_event_release(event);
    if (round % 2)
        weft_stream_callback(second, release_stream, second, error);
    else
        weft_stream_release(second);
    // The slot is set again next round, and another thread's update may carry that change.
    weft_stream_synchronize(third, error);
}

static void *work(void *argument) {
    worker *w = argument;
    shared *all = w->all;
    weft_error **error = &w->error;
    weft_stream *own = weft_stream_create(all->device, NULL, error),
                *turns = weft_stream_create(all->device, NULL, error);
    weft_kernel *fill = NULL;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uint32_t turn = round * THREADS + w->index;
        weft_stream_wait_timeline(turns, all->turns, turn, error);
        weft_dispatch(turns, all->step, WEFT_GRID(1), WEFT_ARGS(turn, 1, all->baton), error);
        weft_stream_signal_timeline(turns, all->turns, turn + 1, error);
        if (round % 12 == 0) { // pairs of threads compile the same source
            char source[100];
            snprintf(source, sizeof source, "kernel void k(uint *x) { x[dispatch_x()] = dispatch_x() * %u; }",
                     w->index / 2 + 2);
            weft_kernel_release(fill);
            fill = weft_kernel_compile(all->device, WEFT_KERNEL_DESC(.source = source), error);
        }
        relay(w, own, fill, round);
        if (round % THREADS == w->index) weft_timeline_synchronize(all->turns, turn, LONG_ENOUGH, error);
        if (round % 3 == 0) weft_event_synchronize(all->event, error);
    }
    weft_kernel_release(fill);
    weft_stream_release(turns);
    weft_stream_release(own);
    return NULL;
}

static void run_workers(weft_device *like, bool validate) {
    static worker workers[THREADS];
    weft_error *error = NULL;
    shared all = {.device = weft_device_create(
                      NULL,
                      WEFT_DEVICE_DESC(.name = weft_device_backend(like), .validate = validate, .thread_count = 3),
                      &error)};
    all.turns = weft_timeline_create(all.device, NULL, &error);
    all.event = weft_event_create(all.device, NULL, &error);
    weft_stream_set_print_callback(weft_device_stream(all.device), count_message, &all, &error);
    TEST_OK(error);
    all.array = test_bindless_array(all.device, SLOTS);
    all.baton = test_buffer(all.device, NULL, 4);
    all.step = compile_step(all.device);
    all.say = test_compile(all.device, "kernel void say() { print(\"here\"); }");
    all.plan = test_compile(
        all.device, "kernel void plan(indirect_buffer p, uint n) { p.set_dispatch_count(1); p.set_kernel(0, 64, n); }");
    all.fetch = test_compile(all.device, "kernel void fetch(bindless_array a, uint slot, uint *y) {"
                                         "  y[dispatch_x()] = a.buffer<uint>(slot)[dispatch_x()]; }");
    for (uint32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.all = &all, .index = i};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);

    uint32_t baton = 0;
    for (uint32_t i = 0; i < THREADS; i++) {
        TEST_OK(workers[i].error);
        for (uint32_t round = 0; round < ROUNDS; round++)
            for (uint32_t j = 0; j < WIDTH; j++)
                assert_int_equal(workers[i].results[round][j], stepped(j * (i / 2 + 2), round, 2));
    }
    for (uint32_t turn = 0; turn < THREADS * ROUNDS; turn++) baton = stepped(baton, turn, 1);
    assert_int_equal(weft_timeline_synchronize(all.turns, (uint64_t)THREADS * ROUNDS, LONG_ENOUGH, NULL), WEFT_OK);
    expect_word(all.baton, baton);
    weft_timeline_release(all.turns);
    weft_event_release(all.event);
    test_release_all();
    weft_device_release(all.device);
    for (int i = 0; i < 60000 && all.calls < THREADS * ROUNDS; i++) nap(1); // a callback may have the last reference
    assert_int_equal(all.calls, THREADS * ROUNDS);
    assert_int_equal(all.messages, 2 * THREADS * ROUNDS);
}

static void eight_threads_do_everything(void **state) { run_workers(*state, false); }
static void and_with_validation(void **state) { run_workers(*state, true); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(eight_threads_do_everything),
                                       cmocka_unit_test(and_with_validation)};
    return TEST_ON_EVERY_DEVICE("threads", tests);
}
