// What the back ends that run on the host's cores have in common: memory, queues and threads. Each adds only a way
// to make programs.
#ifndef WEFT_BACKENDS_HOST_HOST_H
#define WEFT_BACKENDS_HOST_HOST_H

#include "backends/backend.h"
#include "backends/host/pool.h"

typedef struct weft__host_device {
    weft__device base;
    weft__pool *pool;
    uint32_t thread_count;
    uint32_t lanes;    // threads that run in lockstep
    uint32_t patience; // nanoseconds for which a thread spins before it sleeps
    uint64_t memory_size;
} weft__host_device;

// A dispatch is a task whose `code` is the program and whose `data` is the argument block.
typedef struct weft__host_program {
    weft__program base;
    uint64_t (*count_units)(const struct weft__host_program *program, const weft__launch *launch);
    void (*run)(const weft__task *task, void *scratch, uint64_t begin, uint64_t end);
    size_t scratch_size;
    _Atomic uint64_t cost;
} weft__host_program;

// Fills all but the name and the processor of a zeroed device, which can be finished even after a failure.
weft_status weft__host_start(weft__host_device *device, const char *backend, const weft__device_options *options,
                             uint32_t lanes, weft_error **error);
void weft__host_finish(weft__host_device *device);

// ---- Entries of the vtable ----

uint64_t weft__host_query(const weft__device *device, weft_device_key key);
weft_status weft__host_allocate(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                                weft_error **error);
void weft__host_deallocate(weft__device *device, const weft__allocation *allocation);

weft__fence *weft__host_fence_create(weft__device *device, bool timed, weft_error **error);
void weft__host_fence_destroy(weft__device *device, weft__fence *fence);
bool weft__host_fence_passed(weft__device *device, weft__fence *fence);
weft_status weft__host_fence_wait(weft__device *device, weft__fence *fence, weft_error **error);
weft_status weft__host_fence_elapsed(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                     weft_error **error);
void weft__host_fence_pass(weft__fence *fence); // for the queue that reaches it

weft__queue *weft__host_queue_create(weft__device *device, weft_error **error);
void weft__host_queue_destroy(weft__queue *queue);
weft_status weft__host_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error);
weft_status weft__host_download(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error);
weft_status weft__host_copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);
weft_status weft__host_fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size,
                            uint8_t byte, weft_error **error);
weft_status weft__host_copy_rows(weft__queue *queue, const weft__transfer *transfer, weft_error **error);
weft_status weft__host_place(weft__queue *queue, weft__fence *fence, weft_error **error);
weft_status weft__host_await(weft__queue *queue, weft__fence *fence, weft_error **error);
weft_status weft__host_dispatch(weft__queue *queue, const weft__program *program, weft__launch *arguments,
                                uint32_t size, weft_error **error);
weft_status weft__host_mark(weft__queue *queue, uint32_t slot, weft_error **error);
bool weft__host_passed(weft__queue *queue, uint32_t slot, bool wait);
weft_status weft__host_synchronize(weft__queue *queue, weft_error **error);

#define WEFT__HOST_ENTRIES                                                                                             \
    .memory = WEFT_CAP_HOST_MEMORY, .query = weft__host_query, .allocate = weft__host_allocate,                        \
    .deallocate = weft__host_deallocate, .queue_create = weft__host_queue_create,                                      \
    .queue_destroy = weft__host_queue_destroy, .upload = weft__host_upload, .download = weft__host_download,           \
    .copy = weft__host_copy, .dispatch = weft__host_dispatch, .mark = weft__host_mark, .passed = weft__host_passed,    \
    .synchronize = weft__host_synchronize, .copy_rows = weft__host_copy_rows, .place = weft__host_place,               \
    .await = weft__host_await, .fence_create = weft__host_fence_create, .fence_destroy = weft__host_fence_destroy,     \
    .fence_passed = weft__host_fence_passed, .fence_wait = weft__host_fence_wait,                                      \
    .fence_elapsed = weft__host_fence_elapsed, .fill = weft__host_fill

#endif
