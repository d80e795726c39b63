// What the parts of the cuda back end share.
#ifndef WEFT_BACKENDS_CUDA_DEVICE_H
#define WEFT_BACKENDS_CUDA_DEVICE_H

#include "backends/backend.h"
#include "backends/cuda/driver.h"

#include <pthread.h>
#include <stdatomic.h>

// A queue's pinned memory: for a modest transfer, so that most programs pin little, and for each lane of a large one.
typedef enum weft__cuda_staging { STAGING_MODEST, STAGING_FIRST, STAGING_SECOND, STAGING_COUNT } weft__cuda_staging;

// For a texture over linear memory.
typedef struct weft__cuda_texture_limits {
    uint32_t width, height, pitch, alignment, pitch_alignment;
} weft__cuda_texture_limits;

typedef struct weft__cuda_device {
    weft__device base;
    weft__cuda_driver driver;
    uint32_t index;
    cu_device handle;
    cu_context context;   // the primary one, which the CUDA runtime and the libraries built on it also use
    uint32_t max_grid[3]; // in blocks
    uint32_t max_block_threads, warp_size, multiprocessors;
    size_t memory_size;
    weft__cuda_texture_limits textures;

    cu_pool pool;            // or NULL
    cu_stream memory_stream; // allocates and frees, and carries the first contents of buffers

    uint32_t core_count; // of the host
    pthread_mutex_t staging_lock;
    void *spare_staging[STAGING_COUNT]; // lists of pinned pieces, each of which starts with the address of the next
    atomic_uint unfinished_downloads;   // pieces, on any queue, that have yet to reach the user's memory
} weft__cuda_device;

typedef struct weft__cuda_queue {
    weft__queue base;
    cu_stream stream; // as weft__cuda_stream_of() gives it
    bool is_wrapped;  // the stream is the user's
    uint64_t thread;  // if it is a thread's default stream, that thread's number

    // Each of these is made when it is first needed.
    cu_event marks[WEFT__MARK_COUNT];
    cu_stream second_lane; // of a large transfer, which `stream` awaits
    cu_event junction;     // where one stream follows another
    void *staging[STAGING_COUNT];

    pthread_mutex_t delivery_lock; // for changes to the rest
    cu_rows delivery;              // from staging to the user's memory
    uint64_t delivery_count;
    _Atomic uint64_t held_delivery; // its number, until it is done or in the stream; then 0
} weft__cuda_queue;

typedef struct weft__cuda_program {
    weft__program base;
    cu_module module;
    cu_function function;
} weft__cuda_program;

static inline weft__cuda_device *weft__cuda_device_of(weft__device *device) { return (weft__cuda_device *)device; }
static inline weft__cuda_queue *weft__cuda_queue_of(weft__queue *queue) { return (weft__cuda_queue *)queue; }

uint64_t weft__cuda_thread_number(void);

// No other thread can name a thread's default stream. They use the legacy stream instead, whose commands follow all
// that is in such streams and precede all that comes later.
static inline cu_stream weft__cuda_stream_of(const weft__cuda_queue *queue) {
    return queue->thread && queue->thread != weft__cuda_thread_number() ? WEFT_CUDA_LEGACY_STREAM : queue->stream;
}

// The driver works in the calling thread's current context. These two make that ours for a while, on any thread, and
// put the caller's back. Leave only if entering succeeded.
//
// While any thread captures a graph as PyTorch does, a query, a wait or an allocation fails and spoils that graph,
// unless its own thread is in the relaxed mode. So that is swapped in too, and the caller's kept in `mode`.
static inline cu_result weft__cuda_enter(const weft__cuda_device *device, int *mode) {
    cu_result result = device->driver.context_push(device->context);
    *mode = CU_CAPTURE_RELAXED;
    if (result == CU_SUCCESS) device->driver.swap_capture_mode(mode);
    return result;
}

static inline void weft__cuda_leave(const weft__cuda_device *device, int mode) {
    if (mode != CU_CAPTURE_RELAXED) device->driver.swap_capture_mode(&mode);
    cu_context ours;
    device->driver.context_pop(&ours);
}

// Sets `result` to that of a driver call made in the device's context.
#define WEFT__CUDA_IN_CONTEXT(result, device, call)                                                                    \
    do {                                                                                                               \
        int callers_mode;                                                                                              \
        (result) = weft__cuda_enter(device, &callers_mode);                                                            \
        if ((result) != CU_SUCCESS) break;                                                                             \
        (result) = (call);                                                                                             \
        weft__cuda_leave(device, callers_mode);                                                                        \
    } while (0)

// ---- memory.c ----

// In the context. Closing accepts what failed to open.
cu_result weft__cuda_memory_open(weft__cuda_device *device);
void weft__cuda_memory_close(weft__cuda_device *device);

// In the context: gives the GPU back what the pool keeps unused.
cu_result weft__cuda_trim(const weft__cuda_device *device);

weft_status weft__cuda_allocate(weft__device *base, uint64_t size, const void *data, weft__allocation *allocation,
                                weft_error **error);
void weft__cuda_deallocate(weft__device *base, const weft__allocation *allocation);

// ---- foreign.c ----

bool weft__cuda_native(weft__device *base, weft__queue *queue, const weft__allocation *allocation, weft_native_key key,
                       uint64_t *handle);
weft_status weft__cuda_check_owner(const weft__cuda_device *device, cu_stream stream, weft_error **error);
bool weft__cuda_can_reach(weft__device *base, uint64_t address);
void weft__cuda_wait_for_all(weft__device *base);
weft_status weft__cuda_flush(weft__queue *base, weft_error **error);
weft_status weft__cuda_order(weft__queue *base, void *cuda_stream, bool leads, weft_error **error);
weft_status weft__cuda_check_wrapped(weft__queue *base, weft_error **error);

// ---- texture.c ----

bool weft__cuda_texture_create(weft__device *base, const weft__texture_desc *desc, uint64_t *handle);
void weft__cuda_texture_destroy(weft__device *base, uint64_t handle);

// ---- program.c ----

weft_status weft__cuda_find_processor(const char *name, weft__processor *processor, weft_error **error);
weft_status weft__cuda_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                            weft_error **error);
weft_status weft__cuda_compile(weft__device *base, const weft__job *job, weft__text *code, weft_error **error);
weft__program *weft__cuda_load(weft__device *base, const void *code, size_t size, weft_error **error);
void weft__cuda_unload(weft__device *base, weft__program *program);

// ---- transfer.c ----

// In the context. These release what transfers have made for a queue, and for its device.
void weft__cuda_lanes_close(weft__cuda_queue *queue);
void weft__cuda_staging_close(weft__cuda_device *device);

// In the context. Later commands of `follower` wait for what is in `leader`.
cu_result weft__cuda_follow(weft__cuda_queue *queue, cu_stream follower, cu_stream leader);

// In the context, before a mark or a fence: puts the delivery that is held, if any, in the stream.
cu_result weft__cuda_queue_delivery(weft__cuda_queue *queue);

// After a wait for the stream: does the delivery that was held before it, or drops it unless its bytes have `arrived`.
// False if it is no longer held, and so may be in the stream.
bool weft__cuda_deliver(weft__cuda_queue *queue, uint64_t number, bool arrived);

weft_status weft__cuda_upload(weft__queue *base, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error);
weft_status weft__cuda_download(weft__queue *base, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error);
weft_status weft__cuda_copy(weft__queue *base, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);
weft_status weft__cuda_fill(weft__queue *base, const weft__allocation *to, uint64_t offset, uint64_t size, uint8_t byte,
                            weft_error **error);
weft_status weft__cuda_copy_rows(weft__queue *base, const weft__transfer *transfer, weft_error **error);

// ---- graph.c ----

weft__native_graph *weft__cuda_graph_create(weft__device *base, const weft__action *actions, uint32_t count,
                                            weft_error **error);
bool weft__cuda_graph_update(weft__device *base, weft__native_graph *graph, const weft__action *actions);
void weft__cuda_graph_destroy(weft__device *base, weft__native_graph *graph);
weft_status weft__cuda_graph_launch(weft__queue *base, weft__native_graph *graph, weft_error **error);

// ---- queue.c ----

weft__queue *weft__cuda_queue_create(weft__device *base, weft_error **error);
weft__queue *weft__cuda_queue_wrap(weft__device *base, void *cuda_stream, weft_error **error);
void weft__cuda_queue_destroy(weft__queue *base);
weft_status weft__cuda_dispatch(weft__queue *base, const weft__program *program, weft__launch *arguments, uint32_t size,
                                weft_error **error);
weft_status weft__cuda_mark(weft__queue *base, uint32_t slot, weft_error **error);
bool weft__cuda_passed(weft__queue *base, uint32_t slot, bool wait);
weft_status weft__cuda_synchronize(weft__queue *base, weft_error **error);

weft__fence *weft__cuda_fence_create(weft__device *base, bool timed, weft_error **error);
void weft__cuda_fence_destroy(weft__device *base, weft__fence *fence);
bool weft__cuda_fence_passed(weft__device *base, weft__fence *fence);
weft_status weft__cuda_fence_wait(weft__device *base, weft__fence *fence, weft_error **error);
weft_status weft__cuda_fence_elapsed(weft__device *base, weft__fence *start, weft__fence *end, double *milliseconds,
                                     weft_error **error);
weft_status weft__cuda_place(weft__queue *base, weft__fence *fence, weft_error **error);
weft_status weft__cuda_await(weft__queue *base, weft__fence *fence, weft_error **error);

#endif
