// A task's owner always works on it, and offers it to the workers only if that would pay. A thread count says little
// about that (a thousand threads may take a microsecond or a second), so the pool goes by the time that the same code
// last took. When it expects a short task it starts alone, watches the clock, and offers the rest if it was wrong.
//
// An offered task stands in one of a few slots. Threads join it and claim chunks of it with atomics alone. It is
// cut into a part for each thread, which starts on its own and then helps with the others. So threads seldom contend
// for a counter, and the next dispatch on the same data finds it in the same cores' caches.
#include "backends/host/pool.h"

#include "base/number.h"

#include <stdalign.h>
#include <stdlib.h>

enum {
    SLOT_COUNT = 16,        // tasks on offer at once; the owner of one more works alone until a slot is free
    SHORT_TASK = 12000,     // nanoseconds of work that are done sooner than help arrives
    SHORT_CHUNK = 3000,     // nanoseconds of work below which claiming it is a large part of its cost
    CHUNKS_EACH = 32,       // at least, for each thread of a long task, so that uneven work is shared evenly
    WAKE_AT_ONCE = 16,      // waking takes the waker's time, so each that wakes to find work wakes more
    MOST_PARTS = 32,        // past that, threads share them
    MOST_PATIENCE = 150000, // nanoseconds
    PICOSECONDS = 1000,     // in a nanosecond
};

// A slot's state: the threads in it, and whether more may join.
enum { OPEN = 1 << 30 };

typedef struct part {
    alignas(WEFT__CACHE_LINE) _Atomic uint64_t next; // the first unit that is not claimed
    uint64_t end;
} part;

typedef struct slot {
    alignas(WEFT__CACHE_LINE) _Atomic uint32_t state;
    atomic_bool taken;
    const weft__task *task;
    uint64_t least, most;  // units in a chunk
    weft__counter emptied; // times that a worker was the last to leave
    uint32_t part_count;
    part parts[MOST_PARTS];
} slot;

struct weft__pool {
    slot slots[SLOT_COUNT];

    alignas(WEFT__CACHE_LINE) _Atomic uint32_t offers; // rises with each, and is what idle workers watch
    _Atomic uint32_t sleepers;

    alignas(WEFT__CACHE_LINE) uint32_t thread_count;
    uint32_t patience;
    atomic_bool started, stopping;
    _Atomic uint32_t next_index;
    uint32_t worker_count;
    pthread_t workers[];
};

static bool grow_scratch(weft__scratch *scratch, size_t size) {
    if (size <= scratch->size) return true;
    free(scratch->memory);
    scratch->memory = weft__allocate_aligned(size, WEFT__CACHE_LINE);
    scratch->size = scratch->memory ? size : 0;
    return scratch->memory != NULL;
}

// ---- Working on an offered task ----

// Chunks get smaller toward the end, so that all threads finish together even if all of them come to this part.
static uint64_t run_part(const weft__pool *pool, const slot *s, part *p, void *scratch) {
    uint64_t ran = 0, seen;
    while ((seen = atomic_load_explicit(&p->next, memory_order_relaxed)) < p->end) {
        uint64_t size = weft__max(s->least, weft__min(s->most, (p->end - seen) / (2 * (uint64_t)pool->thread_count)));
        uint64_t begin = atomic_fetch_add_explicit(&p->next, size, memory_order_relaxed);
        if (begin >= p->end) break;
        uint64_t end = weft__min(begin + size, p->end);
        s->task->run(s->task, scratch, begin, end);
        ran += end - begin;
    }
    return ran;
}

// The owner is thread 0. Yields how many units this thread ran.
static uint64_t run_parts(const weft__pool *pool, slot *s, uint32_t thread, void *scratch) {
    uint64_t ran = 0;
    for (uint32_t i = 0; i < s->part_count; i++)
        ran += run_part(pool, s, &s->parts[(thread + i) % s->part_count], scratch);
    atomic_fetch_and(&s->state, ~(uint32_t)OPEN);
    return ran;
}

static void wake_helpers(weft__pool *pool, const slot *s) {
    if (!atomic_load(&pool->sleepers)) return;
    uint64_t chunks = 0;
    for (const part *p = s->parts; p < s->parts + s->part_count && chunks <= WAKE_AT_ONCE; p++) {
        uint64_t next = atomic_load_explicit(&p->next, memory_order_relaxed);
        if (next < p->end) chunks += (p->end - next - 1) / s->least + 1;
    }
    if (chunks > 1) weft__wake(&pool->offers, (uint32_t)weft__min(chunks - 1, WAKE_AT_ONCE));
}

// The threads of a long task finish further apart than the usual patience. To sleep through that would add the time of
// waking to this dispatch and to the next, so a thread may spin for a small share of the time that it worked.
static uint32_t patience_for(const weft__pool *pool, uint64_t worked) {
    return pool->patience ? (uint32_t)weft__max(pool->patience, weft__min(worked / 8, MOST_PATIENCE)) : 0;
}

// ---- Workers ----

static void help(weft__pool *pool, slot *s, uint32_t thread, weft__scratch *scratch, bool *just_woke) {
    uint32_t state = atomic_load(&s->state);
    do {
        if (!(state & OPEN)) return;
    } while (!atomic_compare_exchange_weak(&s->state, &state, state + 1));

    if (*just_woke) wake_helpers(pool, s);
    *just_woke = false;
    if (grow_scratch(scratch, s->task->scratch_size)) run_parts(pool, s, thread, scratch->memory);
    if (atomic_fetch_sub(&s->state, 1) == 1) weft__counter_raise(&s->emptied, atomic_load(&s->emptied.value) + 1);
}

// Yields whether it slept.
static bool await_offer(weft__pool *pool, uint32_t seen, uint32_t patience) {
    bool slept = false;
    for (uint64_t deadline = 0; atomic_load(&pool->offers) == seen;) {
        if (weft__spin(&deadline, patience)) continue;
        atomic_fetch_add(&pool->sleepers, 1);
        weft__sleep_on(&pool->offers, seen);
        atomic_fetch_sub(&pool->sleepers, 1);
        slept = true;
    }
    return slept;
}

static void *work(void *argument) {
    weft__pool *pool = argument;
    weft__float_mode_enter();
    weft__scratch scratch = {0};
    // Workers look from different slots, which spreads them over tasks that are on offer together.
    uint32_t thread = atomic_fetch_add(&pool->next_index, 1) + 1, misses = 0;
    for (bool just_woke = false;;) {
        uint32_t seen = atomic_load(&pool->offers);
        if (atomic_load(&pool->stopping)) break;
        uint64_t start = weft__nanoseconds();
        for (uint32_t i = 0; i < SLOT_COUNT; i++)
            help(pool, &pool->slots[(thread + i) % SLOT_COUNT], thread, &scratch, &just_woke);
        if (atomic_load(&pool->offers) != seen) continue;
        uint32_t patience = patience_for(pool, weft__nanoseconds() - start);
        just_woke = await_offer(pool, seen, weft__patience_after(misses, patience));
        misses = just_woke ? misses + 1 : 0;
    }
    free(scratch.memory);
    return NULL;
}

// With fewer workers than were asked for, tasks only take longer.
static void start_workers(weft__pool *pool) {
    if (atomic_load_explicit(&pool->started, memory_order_relaxed) || atomic_exchange(&pool->started, true)) return;
    while (pool->worker_count < pool->thread_count - 1 &&
           !weft__thread_start(&pool->workers[pool->worker_count], "weft worker", work, pool, NULL))
        pool->worker_count++;
}

// ---- Owners ----

static uint64_t note_cost(const weft__task *task, uint64_t nanoseconds, uint64_t units) {
    uint64_t cost = weft__max(1, nanoseconds * PICOSECONDS / weft__max(1, units));
    atomic_store_explicit(task->cost, cost, memory_order_relaxed);
    return cost;
}

// Runs ever larger pieces for as long as the task still looks short, and yields how far it got.
static uint64_t start_alone(const weft__task *task, void *scratch, uint64_t *cost) {
    uint64_t start = weft__nanoseconds(), elapsed = 0, done = 0;
    for (uint64_t size = task->count / 16 + 1; done < task->count && elapsed < SHORT_TASK; size *= 2) {
        uint64_t end = weft__min(done + size, task->count);
        task->run(task, scratch, done, end);
        done = end;
        elapsed = weft__nanoseconds() - start;
    }
    *cost = note_cost(task, elapsed, done);
    return done;
}

static slot *take_slot(weft__pool *pool) {
    for (uint32_t i = 0; i < SLOT_COUNT; i++)
        if (!atomic_exchange(&pool->slots[i].taken, true)) return &pool->slots[i];
    return NULL;
}

static void cut_into_parts(slot *s, uint64_t begin, uint64_t end, uint64_t threads) {
    s->part_count = (uint32_t)weft__min(weft__min(threads, MOST_PARTS), end - begin);
    uint64_t size = (end - begin) / s->part_count, longer = (end - begin) % s->part_count;
    for (uint32_t i = 0; i < s->part_count; i++) {
        atomic_store_explicit(&s->parts[i].next, begin, memory_order_relaxed);
        begin += size + (i < longer);
        s->parts[i].end = begin;
    }
}

static void share(weft__pool *pool, const weft__task *task, void *scratch, uint64_t done, uint64_t cost) {
    uint64_t threads = pool->thread_count, left = task->count - done, most = left / (threads * CHUNKS_EACH) + 1;
    slot *s;
    while (!(s = take_slot(pool))) {
        uint64_t end = weft__min(done + most, task->count);
        task->run(task, scratch, done, end);
        done = end;
        if (done == task->count) return;
    }
    s->task = task;
    s->most = most;
    // The cost may be far off, so every thread gets two chunks whatever it says.
    s->least = cost ? weft__min((uint64_t)SHORT_CHUNK * PICOSECONDS / cost, left / (2 * threads)) + 1 : 1;
    cut_into_parts(s, done, task->count, threads);
    uint64_t emptied = atomic_load(&s->emptied.value);
    atomic_store(&s->state, OPEN | 1);
    atomic_fetch_add(&pool->offers, 1);
    wake_helpers(pool, s);
    start_workers(pool);

    uint64_t start = weft__nanoseconds(), ran = run_parts(pool, s, 0, scratch), worked = weft__nanoseconds() - start;
    if (ran) note_cost(task, worked, ran);
    if (atomic_fetch_sub(&s->state, 1) != 1) weft__counter_wait(&s->emptied, emptied + 1, patience_for(pool, worked));
    atomic_store(&s->taken, false);
}

bool weft__pool_run(weft__pool *pool, const weft__task *task, weft__scratch *scratch) {
    if (!grow_scratch(scratch, task->scratch_size)) return false;
    if (task->count == 1 || pool->thread_count == 1) {
        task->run(task, scratch->memory, 0, task->count);
        return true;
    }
    uint64_t cost = atomic_load_explicit(task->cost, memory_order_relaxed), done = 0;
    if (cost && task->count <= (uint64_t)SHORT_TASK * PICOSECONDS / cost)
        done = start_alone(task, scratch->memory, &cost);
    if (done < task->count) share(pool, task, scratch->memory, done, cost);
    return true;
}

// ---- Lifetime ----

weft__pool *weft__pool_create(uint32_t thread_count, uint32_t patience) {
    size_t size = sizeof(weft__pool) + thread_count * sizeof(pthread_t);
    weft__pool *pool = weft__allocate_aligned(size, alignof(weft__pool));
    if (!pool) return NULL;
    memset(pool, 0, size);
    pool->thread_count = thread_count;
    pool->patience = patience;
    return pool;
}

void weft__pool_destroy(weft__pool *pool) {
    if (!pool) return;
    atomic_store(&pool->stopping, true);
    atomic_fetch_add(&pool->offers, 1);
    weft__wake(&pool->offers, UINT32_MAX);
    for (uint32_t i = 0; i < pool->worker_count; i++) pthread_join(pool->workers[i], NULL);
    free(pool);
}
