// Threads that launch one kernel, each with sizes of its own, while it is being tuned.
#include "support/harness.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4, LAUNCHES = 12, CELLS = 1 << 14, TURNS = 256 };

typedef struct worker {
    weft_device *device;
    weft_kernel *kernel;
    weft_buffer *sums;
    uint32_t offset;
    weft_error *error;
} worker;

static void *launch_many(void *data) {
    worker *w = data;
    weft_stream *stream = weft_stream_create(w->device, NULL, &w->error);
    for (int i = 0; i < LAUNCHES; i++)
        weft_dispatch(stream, w->kernel, WEFT_GRID(CELLS - w->offset), WEFT_ARGS(w->offset, TURNS, w->sums), &w->error);
    weft_stream_synchronize(stream, &w->error);
    weft_stream_release(stream);
    return NULL;
}

static void threads_share_a_kernel(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, "kernel void k(uint offset, int turns, uint *sums) {\n"
                                               "    uint sum = 0;\n"
                                               "    for (int i = 0; i < turns; i++) sum += i ^ (dispatch_id().x & 1);\n"
                                               "    sums[dispatch_id().x + offset] += sum;\n"
                                               "}");
    uint64_t compiles = weft_device_query(device, WEFT_STAT_COMPILES);
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){device, kernel, test_buffer(device, NULL, CELLS * sizeof(uint32_t)), 3 * i, NULL};
        assert_int_equal(pthread_create(&threads[i], NULL, launch_many, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    assert_in_range(weft_device_query(device, WEFT_STAT_COMPILES) - compiles, 1, 4);
    for (uint32_t i = 0; i < THREADS; i++) {
        static uint32_t expected[CELLS];
        for (uint32_t at = 0; at < CELLS; at++) expected[at] = at < 3 * i ? 0 : LAUNCHES * TURNS * (TURNS - 1) / 2;
        TEST_OK(workers[i].error);
        TEST_EXPECT(workers[i].sums, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_a_kernel)};
    unsetenv("WEFT_TUNING");
    return TEST_ON_DEVICE("cpu", "tuning", tests);
}
