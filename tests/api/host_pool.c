// The thread pool runs each unit once, whatever it expected of the task and however many tasks there are.
#include "backends/host/pool.h"
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE = 2000, LONGEST = 5000 };

// Plain writes, so that ThreadSanitizer checks that the pool orders them.
static void visit(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    if (task->scratch_size) memset(scratch, 1, task->scratch_size);
    for (uint64_t i = begin; i < end; i++) ((unsigned char *)task->data)[i]++;
}

typedef struct owner {
    pthread_t thread;
    weft__pool *pool;
    uint32_t seed;
    int faults;
} owner;

static void *run_tasks(void *argument) {
    static const uint64_t costs[] = {0, 1, 1000, 1000000, UINT64_MAX / 2};
    owner *o = argument;
    weft__scratch scratch = {0};
    for (uint32_t round = 0; round < 100; round++) {
        unsigned char visits[LONGEST + 1] = {0};
        _Atomic uint64_t cost = costs[round % TEST_COUNT(costs)];
        uint64_t count = round < 20 ? round + 1 : (round * 977 + o->seed * 131) % LONGEST + 1;
        weft__task task = {.run = visit, .data = visits, .count = count, .scratch_size = round * 8, .cost = &cost};
        o->faults += !weft__pool_run(o->pool, &task, &scratch);
        for (uint64_t i = 0; i <= LONGEST; i++) o->faults += visits[i] != (i < count);
    }
    free(scratch.memory);
    return NULL;
}

static void every_unit_runs_once(void **state) {
    (void)state;
    static const uint32_t shapes[][2] = {{1, 2}, {2, 1}, {24, 1}, {40, 2}, {5, 20}}; // threads, and owners
    for (size_t i = 0; i < TEST_COUNT(shapes); i++) {
        weft__pool *pool = weft__pool_create(shapes[i][0], PATIENCE);
        owner owners[20];
        for (uint32_t j = 0; j < shapes[i][1]; j++) {
            owners[j] = (owner){.pool = pool, .seed = j};
            assert_int_equal(pthread_create(&owners[j].thread, NULL, run_tasks, &owners[j]), 0);
        }
        for (uint32_t j = 0; j < shapes[i][1]; j++) pthread_join(owners[j].thread, NULL);
        weft__pool_destroy(pool);
        for (uint32_t j = 0; j < shapes[i][1]; j++) assert_int_equal(owners[j].faults, 0);
    }
}

enum { CROWD = 20 }; // more than are woken at once

typedef struct meeting {
    uint64_t first_unit; // those before it only take time
    atomic_int present;
    atomic_bool timed_out;
} meeting;

// Returns only when every thread of the pool is inside the task.
static void meet(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    (void)scratch, (void)end;
    meeting *m = (meeting *)task->data;
    if (begin < m->first_unit) {
        usleep(1000);
        return;
    }
    m->present++;
    for (int waited = 0; m->present < CROWD && !m->timed_out; waited++) {
        usleep(1000);
        if (waited == 20000) m->timed_out = true;
    }
}

static double processor_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static void all_threads_join_a_long_task_and_then_sleep(void **state) {
    (void)state;
    weft__pool *pool = weft__pool_create(CROWD, PATIENCE);
    weft__scratch scratch = {0};
    // Unknown; known to be long, when the workers are asleep; and wrongly thought to be short.
    static const uint64_t costs[] = {0, 1000000000, 1};
    for (size_t i = 0; i < TEST_COUNT(costs); i++) {
        meeting m = {.first_unit = costs[i] == 1};
        _Atomic uint64_t cost = costs[i];
        assert_true(
            weft__pool_run(pool, &(weft__task){.run = meet, .data = &m, .count = CROWD + 4, .cost = &cost}, &scratch));
        assert_false(m.timed_out);
        double before = processor_seconds();
        usleep(200000);
        assert_true(processor_seconds() - before < 0.1); // spinning would take at least twice that
    }
    weft__pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_unit_runs_once),
        cmocka_unit_test(all_threads_join_a_long_task_and_then_sleep),
    };
    return cmocka_run_group_tests_name("the thread pool", tests, NULL, NULL);
}
