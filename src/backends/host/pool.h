// Worker threads that help a device's streams with their tasks.
#ifndef WEFT_BACKENDS_HOST_POOL_H
#define WEFT_BACKENDS_HOST_POOL_H

#include "base/system.h"
#include "base/wait.h"

typedef struct weft__pool weft__pool;

// A thread's own memory, aligned to a cache line, which it keeps from task to task. Zero is none.
typedef struct weft__scratch {
    void *memory;
    size_t size;
} weft__scratch;

// Units of work that can run in any order.
typedef struct weft__task {
    void (*run)(const struct weft__task *task, void *scratch, uint64_t begin, uint64_t end);
    const void *code, *data; // for `run`
    uint64_t count;          // 1 to 2^63
    size_t scratch_size;
    _Atomic uint64_t *cost; // picoseconds that a unit of such work last took, or 0; the pool keeps it up to date
} weft__task;

// `thread_count` includes the caller of weft__pool_run(). Workers start when first needed. NULL if memory ran out.
weft__pool *weft__pool_create(uint32_t thread_count, uint32_t patience);
void weft__pool_destroy(weft__pool *pool);

// Returns when the task is done, or false if the caller's scratch could not grow. Many threads may call at once, each
// started by weft__thread_start() and in Weft's floating-point mode.
bool weft__pool_run(weft__pool *pool, const weft__task *task, weft__scratch *scratch);

#endif
