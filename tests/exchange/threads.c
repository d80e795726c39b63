// Threads that lend memory to one stream, and take tensors from it, on a device that is traced.
#include "support/harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, TURNS = 150, WAIT_EVERY = 50 };

typedef struct worker {
    weft_device *device;
    weft_kernel *add;
    weft_replay *detour; // a callback, behind which the stream's own thread issues commands and returns loans
    int sum;
    atomic_int returned;
    weft_error *error;
} worker;

// It is freed on its return, so a command that still read it would show under a sanitizer, or in the sum.
typedef struct loan {
    int number;
    worker *lender;
    weft_buffer *held;
} loan;

static void give_back(void *user) {
    loan *l = user;
    l->number = -1000;
    l->lender->returned++;
    weft_buffer_release(l->held);
    free(l);
}

static void do_nothing(void *user) { (void)user; }

static void *work(void *argument) {
    worker *w = argument;
    weft_stream *shared = weft_device_stream(w->device), *own = weft_stream_create(w->device, NULL, &w->error);
    weft_buffer *sum = weft_buffer_wrap(w->device, WEFT_BUFFER_WRAP_DESC(.pointer = &w->sum, .size = 4), &w->error);
    for (int turn = 1; turn <= TURNS && !w->error; turn++) {
        loan *l = malloc(sizeof *l);
        if (!l) abort();
        *l = (loan){turn, w, sum};
        weft_buffer_retain(sum);
        weft_buffer *lent = weft_buffer_wrap(
            w->device, WEFT_BUFFER_WRAP_DESC(.pointer = &l->number, .size = 4, .release = give_back, .user = l),
            &w->error);
        weft_dispatch(shared, w->add, WEFT_GRID(1), WEFT_ARGS(lent, sum), &w->error);
        weft_dlpack_release(weft_buffer_to_dlpack(own, lent, NULL, &w->error));
        weft_buffer_release(lent);
        if (turn % WAIT_EVERY == 1) weft_replay_launch(w->detour, shared, &w->error);
        if (turn % WAIT_EVERY == 0) weft_stream_synchronize(shared, &w->error);
    }
    weft_buffer_release(sum);
    weft_stream_release(own);
    return NULL;
}

static int count_lines_with(const char *path, const char *words) {
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, file);) count += strstr(line, words) != NULL;
    fclose(file);
    return count;
}

static void each_loan_is_returned_once_and_each_kernel_traced(void **state) {
    char path[512];
    const char *backend = weft_device_backend(*state);
    snprintf(path, sizeof path, "%s/%s.json", test_directory(), backend);
    weft_error *error = NULL;
    setenv("WEFT_TRACE", path, 1);
    weft_device *device = weft_device_open(backend, &error);
    unsetenv("WEFT_TRACE");
    const char *source = "kernel void add(const int *x, int *sum) { *sum += *x; }";
    weft_kernel *add = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error);
    weft_graph *graph = weft_graph_create(NULL, &error);
    weft_graph_add_callback(graph, do_nothing, NULL, &error);
    weft_replay *detour = weft_graph_compile(graph, device, NULL, &error);
    TEST_OK(error);

    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.device = device, .add = add, .detour = detour};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    weft_replay_release(detour);
    weft_graph_release(graph);
    weft_kernel_release(add);
    weft_device_release(device);
    for (int i = 0; i < THREADS; i++) {
        TEST_OK(workers[i].error);
        assert_int_equal(workers[i].sum, TURNS * (TURNS + 1) / 2);
        assert_int_equal(workers[i].returned, TURNS);
    }
    assert_int_equal(count_lines_with(path, "\"cat\":\"kernel\""), THREADS * TURNS);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_loan_is_returned_once_and_each_kernel_traced)};
    int failed = TEST_ON_DEVICE("interp", "lending from threads", tests);
    return failed | TEST_ON_DEVICE("cpu", "lending from threads", tests);
}
