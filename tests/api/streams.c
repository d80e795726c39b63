// Order, lifetimes and concurrency of queued work.
#include "support/harness.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// Steps that give another result in any other order.
static const char *const step_source =
    "kernel void step(uint by, uint *x) { x[dispatch_x()] = x[dispatch_x()] * 3 + by; }";

static uint32_t after_steps(uint32_t x, uint32_t count) {
    for (uint32_t by = 0; by < count; by++) x = x * 3 + by;
    return x;
}

static void check_order(weft_device *device) {
    enum { STEPS = 5000, WIDTH = 300 }; // far more than a queue holds
    uint32_t start[WIDTH], halfway[WIDTH], expected[WIDTH];
    for (uint32_t i = 0; i < WIDTH; i++) start[i] = i, expected[i] = after_steps(i, STEPS);
    weft_kernel *step = test_compile(device, step_source);
    weft_buffer *x = test_buffer(device, NULL, sizeof start);
    weft_stream *stream = weft_device_stream(device);
    weft_error *error = NULL;
    weft_stream_upload(stream, x, 0, start, sizeof start, &error);
    for (uint32_t by = 0; by < STEPS; by++) {
        if (by == STEPS / 2) weft_stream_download(stream, x, 0, halfway, sizeof halfway, &error);
        weft_dispatch(stream, step, WEFT_GRID(WIDTH), WEFT_ARGS(by, x), &error);
    }
    TEST_OK(error);
    TEST_EXPECT(x, expected);
    for (uint32_t i = 0; i < WIDTH; i++) assert_int_equal(halfway[i], after_steps(i, STEPS / 2));
}

static void commands_take_effect_in_order(void **state) { check_order(*state); }

static void a_wait_runs_even_after_an_error(void **state) {
    uint32_t x = 5, seen = 0;
    weft_stream *stream = weft_device_stream(*state);
    weft_buffer *buffer = test_buffer(*state, &x, sizeof x);
    weft_kernel *step = test_compile(*state, step_source);
    weft_error *error = NULL;
    for (uint32_t by = 0; by < 100; by++) weft_dispatch(stream, step, WEFT_GRID(1), WEFT_ARGS(by, buffer), &error);
    weft_stream_download(stream, buffer, 0, &seen, sizeof seen, &error);
    weft_stream_download(stream, buffer, 4, &seen, sizeof seen, &error);
    assert_int_equal(weft_stream_synchronize(stream, &error), WEFT_ERR_INVALID_ARGUMENT);
    assert_int_equal(seen, after_steps(5, 100));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "offset 4");
}

// One stream stays busy until another sets a flag, so neither submitting nor the other stream can have waited for it.
// The loop is bounded, so that a failure is not a hang.
static void streams_run_beside_the_host_and_each_other(void **state) {
    TEST_NEED(*state, WEFT_CAP_CONCURRENT_STREAMS);
    weft_error *error = NULL;
    weft_device *device = weft_device_create(
        NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .unlimited_queue = true), &error);
    weft_stream *busy = weft_stream_create(device, NULL, &error);
    TEST_OK(error);
    weft_kernel *step = test_compile(device, step_source), *flags = test_compile(device, WEFT_SOURCE(
        kernel void flags(bool set, volatile uint *flag, uint *x) {
            if (set) flag[0] = 9;
            else for (uint i = 0; i < 1u << 29 && x[0] == 0; i++) x[0] = flag[0];
        }
    ));
    weft_buffer *flag = test_buffer(device, NULL, 4), *x = test_buffer(device, NULL, 4);
    enum { STEPS = 700 };                                  // past Weft's usual limit, and short of a GPU driver's
    test_run(device, step, WEFT_GRID(1), WEFT_ARGS(0, x)); // a driver may wait for the GPU to load code at first use
    weft_dispatch(busy, flags, WEFT_GRID(1), WEFT_ARGS(false, flag, x), &error);
    for (uint32_t by = 0; by < STEPS; by++) weft_dispatch(busy, step, WEFT_GRID(1), WEFT_ARGS(by, x), &error);
    test_run(device, flags, WEFT_GRID(1), WEFT_ARGS(true, flag, x));
    weft_stream_release(busy);
    weft_device_release(device);
    TEST_OK(error);
    uint32_t expected = after_steps(9, STEPS);
    TEST_EXPECT_N(x, &expected, 1);
}

static void queued_work_keeps_what_it_uses(void **state) {
    enum { ROUNDS = 100, COUNT = 4096 };
    static uint32_t values[COUNT], sums[COUNT];
    weft_error *error = NULL;
    weft_stream *stream = weft_stream_create(*state, NULL, &error);
    weft_buffer *total = test_buffer(*state, NULL, sizeof sums);
    const char *source = "kernel void add(const uint *x, uint *total) { total[dispatch_x()] += x[dispatch_x()]; }";
    weft_kernel *add = weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = source), &error);
    for (uint32_t i = 0; i < COUNT; i++) sums[i] = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (uint32_t i = 0; i < COUNT; i++) values[i] = round * i, sums[i] += 10 * values[i];
        // Each would take the memory of the one before, if that were freed too early.
        weft_buffer *x = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = sizeof values, .data = values), &error);
        for (int i = 0; i < 10; i++) weft_dispatch(stream, add, WEFT_GRID(COUNT), WEFT_ARGS(x, total), &error);
        weft_buffer_release(x);
    }
    weft_kernel_release(add);
    weft_stream_release(stream);
    TEST_OK(error);
    TEST_EXPECT(total, sums);
}

// Together these are several times the device's memory, and the program never waits.
static void memory_of_released_buffers_comes_back(void **state) {
    uint64_t size = weft_device_query(*state, WEFT_CAP_MEMORY_SIZE) / 12 / 4096 * 4096;
    weft_kernel *step = test_compile(*state, step_source);
    weft_error *error = NULL;
    for (int i = 0; i < 24; i++) {
        weft_buffer *large = weft_buffer_create(*state, WEFT_BUFFER_DESC(.size = size), &error);
        weft_buffer *start = weft_buffer_view(large, 0, 4, &error);
        weft_dispatch(weft_device_stream(*state), step, WEFT_GRID(1), WEFT_ARGS(0, start), &error);
        weft_buffer_release(start);
        weft_buffer_release(large);
    }
    weft_stream_synchronize(weft_device_stream(*state), &error);
    TEST_OK(error);
}

enum { THREADS = 8, THREAD_WIDTH = 3000, THREAD_STEPS = 40 };

typedef struct worker {
    pthread_t thread;
    weft_device *device;
    weft_kernel *shared_step;
    uint32_t index;
    uint32_t results[THREAD_WIDTH];
    weft_error *error;
} worker;

// Half use the device's stream and half their own. Pairs of them compile the same source.
static void *compile_and_run(void *argument) {
    worker *w = argument;
    weft_error **error = &w->error;
    char source[100];
    snprintf(source, sizeof source, "kernel void k(uint *x) { x[dispatch_x()] = dispatch_x() * %u; }",
             w->index / 2 + 2);
    weft_kernel *fill = weft_kernel_compile(w->device, WEFT_KERNEL_DESC(.source = source), error);
    weft_stream *own = w->index % 2 ? weft_stream_create(w->device, NULL, error) : NULL;
    weft_stream *stream = own ? own : weft_device_stream(w->device);
    weft_buffer *x = weft_buffer_create(w->device, WEFT_BUFFER_DESC(.size = sizeof w->results), error);
    weft_dispatch(stream, fill, WEFT_GRID(THREAD_WIDTH), WEFT_ARGS(x), error);
    weft_kernel_release(fill);
    for (uint32_t by = 0; by < THREAD_STEPS; by++) {
        weft_dispatch(stream, w->shared_step, WEFT_GRID(THREAD_WIDTH), WEFT_ARGS(by, x), error);
        if (by % 16 == w->index) weft_stream_synchronize(stream, error);
    }
    weft_stream_download(stream, x, 0, w->results, sizeof w->results, error);
    weft_buffer_release(x);
    weft_stream_synchronize(stream, error);
    weft_stream_release(own);
    return NULL;
}

static void eight_threads_share_a_device(void **state) {
    static worker workers[THREADS];
    for (int validate = 0; validate < 2; validate++) {
        weft_error *error = NULL;
        weft_device *device = weft_device_create(
            NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .validate = validate, .thread_count = 5),
            &error);
        TEST_OK(error);
        weft_kernel *step = test_compile(device, step_source);
        for (uint32_t i = 0; i < THREADS; i++) {
            workers[i] = (worker){.device = device, .shared_step = step, .index = i};
            assert_int_equal(pthread_create(&workers[i].thread, NULL, compile_and_run, &workers[i]), 0);
        }
        for (uint32_t i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
        weft_device_release(device);
        for (uint32_t i = 0; i < THREADS; i++) {
            TEST_OK(workers[i].error);
            for (uint32_t j = 0; j < THREAD_WIDTH; j++)
                assert_int_equal(workers[i].results[j], after_steps(j * (i / 2 + 2), THREAD_STEPS));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_take_effect_in_order),
        cmocka_unit_test(a_wait_runs_even_after_an_error),
        cmocka_unit_test(streams_run_beside_the_host_and_each_other),
        cmocka_unit_test(queued_work_keeps_what_it_uses),
        cmocka_unit_test(eight_threads_share_a_device),
    };
    // A host promises memory that it never has to find, so only a GPU can fail this.
    const struct CMUnitTest gpu[] = {cmocka_unit_test(memory_of_released_buffers_comes_back)};
    int failed = TEST_ON_EVERY_DEVICE("streams", tests);
    return failed | TEST_ON_DEVICE("cuda", "device memory", gpu) | TEST_ON_DEVICE("vulkan", "device memory", gpu);
}
