// What the parts of the cuda back end share.
#ifndef WEFT_BACKENDS_CUDA_DEVICE_H
#define WEFT_BACKENDS_CUDA_DEVICE_H

#include "backends/backend.h"
#include "backends/cuda/driver.h"

typedef struct weft__cuda_device {
    weft__device base;
    weft__cuda_driver driver;
    cu_device handle;
    cu_context context;    // the primary one, which the CUDA runtime and the libraries built on it also use
    cu_stream fill_stream; // carries the first contents of buffers
    uint32_t max_grid[3];  // in blocks
    uint32_t max_block_threads, warp_size, multiprocessors;
    size_t memory_size;
} weft__cuda_device;

typedef struct weft__cuda_program {
    weft__program base;
    cu_module module;
    cu_function function;
} weft__cuda_program;

static inline weft__cuda_device *weft__cuda_device_of(weft__device *device) { return (weft__cuda_device *)device; }

// The driver works in the calling thread's current context. These two make that ours for a while, on any thread, and
// put the caller's back. Leave only if entering succeeded.
static inline cu_result weft__cuda_enter(const weft__cuda_device *device) {
    return device->driver.context_push(device->context);
}

static inline void weft__cuda_leave(const weft__cuda_device *device) {
    cu_context ours;
    device->driver.context_pop(&ours);
}

// Sets `result` to that of a driver call made in the device's context.
#define WEFT__CUDA_IN_CONTEXT(result, device, call)                                                                    \
    do {                                                                                                               \
        (result) = weft__cuda_enter(device);                                                                           \
        if ((result) != CU_SUCCESS) break;                                                                             \
        (result) = (call);                                                                                             \
        weft__cuda_leave(device);                                                                                      \
    } while (0)

// ---- program.c ----

weft_status weft__cuda_find_processor(const char *name, weft__processor *processor, weft_error **error);
weft_status weft__cuda_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                            weft_error **error);
weft_status weft__cuda_compile(weft__device *base, const weft__job *job, weft__text *code, weft_error **error);
weft__program *weft__cuda_load(weft__device *base, const void *code, size_t size, weft_error **error);
void weft__cuda_unload(weft__device *base, weft__program *program);

// ---- queue.c ----

weft__queue *weft__cuda_queue_create(weft__device *base, weft_error **error);
void weft__cuda_queue_destroy(weft__queue *base);
weft_status weft__cuda_upload(weft__queue *base, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error);
weft_status weft__cuda_download(weft__queue *base, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error);
weft_status weft__cuda_copy(weft__queue *base, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);
weft_status weft__cuda_dispatch(weft__queue *base, const weft__program *program, weft__launch *arguments, uint32_t size,
                                weft_error **error);
weft_status weft__cuda_mark(weft__queue *base, uint32_t slot, weft_error **error);
bool weft__cuda_passed(weft__queue *base, uint32_t slot, bool wait);
weft_status weft__cuda_synchronize(weft__queue *base, weft_error **error);

#endif
