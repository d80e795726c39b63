// A fence is a counter that its queue's thread raises to 1.
#include "backends/host/host.h"

typedef struct host_fence {
    weft__counter passed;
    uint64_t nanoseconds; // when it passed
} host_fence;

static host_fence *fence_of(weft__fence *fence) { return (host_fence *)fence; }

weft__fence *weft__host_fence_create(weft__device *device, bool timed, weft_error **error) {
    (void)device, (void)timed;
    host_fence *fence = weft__allocate(sizeof *fence);
    if (!fence) weft__fail_memory(error);
    return (weft__fence *)fence;
}

void weft__host_fence_destroy(weft__device *device, weft__fence *fence) {
    (void)device;
    weft__free(fence);
}

void weft__host_fence_pass(weft__fence *fence) {
    fence_of(fence)->nanoseconds = weft__nanoseconds();
    weft__counter_raise(&fence_of(fence)->passed, 1);
}

bool weft__host_fence_passed(weft__device *device, weft__fence *fence) {
    (void)device;
    return atomic_load(&fence_of(fence)->passed.value);
}

weft_status weft__host_fence_wait(weft__device *device, weft__fence *fence, weft_error **error) {
    (void)error;
    weft__counter_wait(&fence_of(fence)->passed, 1, ((weft__host_device *)device)->patience);
    return WEFT_OK;
}

weft_status weft__host_fence_elapsed(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                     weft_error **error) {
    (void)device, (void)error;
    *milliseconds = (double)(int64_t)(fence_of(end)->nanoseconds - fence_of(start)->nanoseconds) / 1e6;
    return WEFT_OK;
}
