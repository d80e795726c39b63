// What the files of the webgpu back end share.
//
// WebGPU has one queue, so every command of every stream is submitted at once, in order, and a fence is a count of
// submissions. wgpu-native ends the process if it is given bad work to submit or a bad buffer to map, and its error
// scopes belong to the device. So each use of it stands between weft__webgpu_begin() and weft__webgpu_end(), which hold
// the device's lock and two scopes, and nothing is submitted or mapped without a look at those first.
// guard.c sees to the failures that are the driver's.
#ifndef WEFT_BACKENDS_WEBGPU_DEVICE_H
#define WEFT_BACKENDS_WEBGPU_DEVICE_H

#include "backends/webgpu/api.h"
#include "base/number.h"
#include "emit/wgsl/wgsl.h"

#include <pthread.h>

enum { WEBGPU_LLVMPIPE_TURNS = 65535 };

typedef struct weft__webgpu_pipeline {
    wg_handle handle, group_layout;
} weft__webgpu_pipeline;

// Bytes on their way to the host.
typedef struct weft__webgpu_download {
    struct weft__webgpu_download *next;
    wg_handle buffer;
    uint64_t size, serial;
    weft__transfer transfer; // from `buffer`, whatever allocation it names
    uint32_t status;         // of mapping it; 0 until that is known
} weft__webgpu_download;

typedef struct weft__webgpu_device {
    weft__device base;
    weft__webgpu_api api;
    wg_handle handle, queue;
    wg_limits limits;
    uint64_t largest_buffer;
    bool has_timestamps, is_llvmpipe;

    pthread_mutex_t lock;       // for all below
    weft__float_mode host_mode; // drivers compute in the caller's mode, and a host's may trap
    weft_error *trouble;        // the first since weft__webgpu_begin()
    weft_error *loss;           // for good
    wg_handle encoder;          // of the work that is not yet submitted, or NULL
    uint64_t submitted, finished;
    weft__webgpu_download *downloads, **last_download; // oldest first
    wg_handle arguments;                               // the uniform buffer that every dispatch reads
    wg_handle anchors[2];                              // unused buffers that the host can read, and write
    weft__webgpu_pipeline mover;

    // An address is an allocation's number in its high half, and an offset in its low.
    weft__arena arena;
    WEFT__LIST(struct weft__webgpu_slot {
        wg_handle buffer;
        uint32_t next_free;
    })
    slots;
    uint32_t first_free;
} weft__webgpu_device;

typedef struct weft__webgpu_queue {
    weft__queue base;
    uint64_t marks[WEFT__MARK_COUNT];

    // Under the device's lock.
    uint64_t last;       // its latest submission
    wg_handle cut_short; // the word that a probe of loops sets; NULL if none has run since the last wait
} weft__webgpu_queue;

static inline weft__webgpu_device *weft__webgpu_device_of(weft__device *device) {
    return (weft__webgpu_device *)device;
}

// ---- work.c. After trouble these do nothing, and yield NULL or false. ----

weft__webgpu_device *weft__webgpu_begin(weft__device *device);
// Submits what is left. `queue` may be NULL, and `action` is for the message: "cannot <action>".
weft_status weft__webgpu_end(weft__webgpu_device *d, weft__queue *queue, const char *action, weft_error **error);

bool weft__webgpu_is_well(weft__webgpu_device *d); // looks at the scopes
void weft__webgpu_on_error(const wg_handle *device, uint32_t type, wg_string message, void *data, void *unused);
void weft__webgpu_on_loss(const wg_handle *device, uint32_t reason, wg_string message, void *data, void *unused);

// Each `size` is rounded up to words.
wg_handle weft__webgpu_buffer(weft__webgpu_device *d, uint64_t usage, uint64_t size);
wg_handle weft__webgpu_staging(weft__webgpu_device *d, uint64_t size, void **contents);  // to fill, unmap and copy from
wg_handle weft__webgpu_storage(weft__webgpu_device *d, uint64_t size, const void *data); // NULL `data`: zeros
void weft__webgpu_drop(weft__webgpu_device *d, wg_handle buffer); // work that uses it keeps it; NULL is fine

wg_handle weft__webgpu_encoder(weft__webgpu_device *d);
void weft__webgpu_copy_words(weft__webgpu_device *d, wg_handle to, uint64_t to_offset, wg_handle from,
                             uint64_t from_offset, uint64_t size);
void weft__webgpu_write_words(weft__webgpu_device *d, wg_handle to, uint64_t offset, const void *data, uint64_t size);
bool weft__webgpu_submit(weft__webgpu_device *d);
void weft__webgpu_poll(weft__webgpu_device *d); // needs only the lock

// One binding of a dispatch, other than its arguments, which are at 0.
typedef struct weft__webgpu_binding {
    uint32_t number;
    bool is_written;
    wg_handle buffer;
} weft__webgpu_binding;

enum { WEBGPU_MOST_BINDINGS = 32 };

bool weft__webgpu_pipeline_create(weft__webgpu_device *d, const char *wgsl, const weft__webgpu_binding *bindings,
                                  uint32_t count, weft__webgpu_pipeline *pipeline);
void weft__webgpu_pipeline_destroy(weft__webgpu_device *d, weft__webgpu_pipeline *pipeline);

// Submits, since the next one overwrites the arguments.
void weft__webgpu_run(weft__webgpu_device *d, const weft__webgpu_pipeline *pipeline,
                      const weft__webgpu_binding *bindings, uint32_t count, const void *arguments, uint32_t size,
                      const uint32_t blocks[3]);

// ---- transfer.c ----

// Submits. The transfer's `from` is in `buffer`.
void weft__webgpu_read(weft__webgpu_device *d, wg_handle buffer, const weft__transfer *transfer);
// Finishes the downloads that have arrived, in order.
void weft__webgpu_deliver(weft__webgpu_device *d);

// ---- queue.c. Called without the lock. ----

// Waits until the device is not far behind, before a command.
void weft__webgpu_keep_pace(weft__device *device);

// Whether the first `serial` submissions are done, with their downloads: at once or, with `wait`, when they are.
bool weft__webgpu_reach(weft__webgpu_device *d, uint64_t serial, bool wait);

// ---- Entries of the vtable ----

weft_status weft__webgpu_allocate(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                                  weft_error **error);
void weft__webgpu_deallocate(weft__device *device, const weft__allocation *allocation);
weft_status weft__webgpu_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                                uint64_t size, weft_error **error);
weft_status weft__webgpu_download_bytes(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                                        uint64_t size, weft_error **error);
weft_status weft__webgpu_copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                              const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);
weft_status weft__webgpu_fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size,
                              uint8_t byte, weft_error **error);
weft_status weft__webgpu_copy_rows(weft__queue *queue, const weft__transfer *transfer, weft_error **error);

weft_status weft__webgpu_find_processor(const char *name, weft__processor *processor, weft_error **error);
weft_status weft__webgpu_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                              weft_error **error);
weft_status weft__webgpu_compile(weft__device *device, const weft__job *job, weft__text *code, weft_error **error);
weft__program *weft__webgpu_load(weft__device *device, const void *code, size_t size, weft_error **error);
void weft__webgpu_unload(weft__device *device, weft__program *base);
weft_status weft__webgpu_dispatch(weft__queue *queue, const weft__program *base, weft__launch *arguments, uint32_t size,
                                  weft_error **error);

weft__fence *weft__webgpu_fence_create(weft__device *device, bool timed, weft_error **error);
void weft__webgpu_fence_destroy(weft__device *device, weft__fence *fence);
bool weft__webgpu_fence_passed(weft__device *device, weft__fence *fence);
weft_status weft__webgpu_fence_wait(weft__device *device, weft__fence *fence, weft_error **error);
weft_status weft__webgpu_fence_elapsed(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                       weft_error **error);
weft__queue *weft__webgpu_queue_create(weft__device *device, weft_error **error);
void weft__webgpu_queue_destroy(weft__queue *queue);
weft_status weft__webgpu_place(weft__queue *queue, weft__fence *fence, weft_error **error);
weft_status weft__webgpu_await(weft__queue *queue, weft__fence *fence, weft_error **error);
weft_status weft__webgpu_mark(weft__queue *queue, uint32_t slot, weft_error **error);
bool weft__webgpu_passed(weft__queue *queue, uint32_t slot, bool wait);
weft_status weft__webgpu_synchronize(weft__queue *queue, weft_error **error);

#endif
