// What the parts of the vulkan back end share.
//
// A queue of Weft's is a list of commands and a thread, its pump, which records whatever has gathered into one command
// buffer and submits that to an engine. So a launch costs its caller one copy, and the driver's price for submitting is
// shared. A caller that waits does the pump's work itself. Nothing that is submitted ever waits for the host, or for
// work that is yet to be submitted, so queues can share an engine.
#ifndef WEFT_BACKENDS_VULKAN_DEVICE_H
#define WEFT_BACKENDS_VULKAN_DEVICE_H

#include "backends/backend.h"
#include "backends/vulkan/driver.h"
#include "base/references.h"
#include "base/system.h"
#include "base/wait.h"

enum { WEFT__VULKAN_MOST_ENGINES = 4, WEFT__VULKAN_BINS = 64 };

typedef enum weft__vulkan_memory_kind {
    MEMORY_DEVICE,
    MEMORY_ARGUMENTS, // the host writes it, and kernels read it
    MEMORY_STAGING,   // the host reads it too
    MEMORY_KIND_COUNT,
} weft__vulkan_memory_kind;

// An allocation, which is a part of one of the driver's.
typedef struct weft__vulkan_range {
    VkBuffer buffer;
    uint64_t offset, size; // in `buffer`
    uint64_t address;
    unsigned char *mapped; // NULL if the host cannot reach it

    // The allocator's own.
    struct weft__vulkan_block *block;
    struct weft__vulkan_range *before, *after; // its neighbours in the block
    struct weft__vulkan_range *next, **link;   // in a bin. `link` is NULL while the range is in use
} weft__vulkan_range;

typedef struct weft__vulkan_pool {
    weft__vulkan_range *bins[WEFT__VULKAN_BINS]; // free ranges, by the logarithm of their size
    uint64_t size;
} weft__vulkan_pool;

// One of the device's own queues. Each submission raises its timeline by one, to the submission's serial.
typedef struct weft__vulkan_engine {
    VkQueue queue;
    VkSemaphore timeline;
    pthread_mutex_t lock; // for `queue` and `submitted`
    uint64_t submitted;
    _Atomic uint64_t finished; // at least
    atomic_uint users;
} weft__vulkan_engine;

typedef struct weft__vulkan_device {
    weft__device base; // the processor's level is the SPIRV_ features
    weft__vulkan_driver vk;
    VkPhysicalDevice physical;
    VkDevice handle;
    VkPipelineLayout layout;
    _Atomic VkResult failure; // the first that left queued work undone, after which the device does nothing

    VkPhysicalDeviceLimits limits;
    uint32_t lanes, max_block_threads, compute_units;
    uint32_t family, timestamp_bits; // of the engines
    uint64_t memory_size, max_allocation;
    bool sets_lanes; // a pipeline with warp operations must ask for its subgroup size
    bool has_swapchains;
    bool runs_queues_in_turn; // so that one engine cannot overtake another's kernel
    bool times_submissions;   // the system resets the GPU if one takes seconds, however many kernels it has
    bool has_ray_queries;     // until it is connected, whether they are wanted
    uint64_t most_instances, most_primitives; // in an acceleration structure

    weft__vulkan_engine engines[WEFT__VULKAN_MOST_ENGINES];
    uint32_t engine_count;
    pthread_mutex_t fence_lock; // for the serials of fences
    pthread_cond_t fence_issued;

    pthread_mutex_t memory_lock;
    VkPhysicalDeviceMemoryProperties memory;
    uint64_t heap_use[16], idle_bytes;
    uint32_t block_count;
    weft__vulkan_pool pools[MEMORY_KIND_COUNT + 1]; // the last has blocks that each hold one large allocation

    // Four copies of each byte, for the ends of a fill. Where the driver caps loops, a word follows that a kernel sets
    // if it met the cap.
    weft__vulkan_range *bytes;
    pthread_mutex_t overrun_lock;

    pthread_mutex_t loader_lock;
    weft__queue *loader; // carries the first contents of buffers
} weft__vulkan_device;

enum { WEFT__VULKAN_OVERRUN_OFFSET = 4 * 256, WEFT__VULKAN_LOOP_CAP = 65535 };

static inline weft__vulkan_device *weft__vulkan_device_of(weft__device *device) {
    return (weft__vulkan_device *)device;
}

// ---- features.c ----

// Describes `physical`, and creates `handle` with all that kernels can use.
weft_status weft__vulkan_connect(weft__vulkan_device *device, weft_error **error);
bool weft__vulkan_caps_loops(const weft__vulkan_device *device);

// ---- memory.c ----

VkResult weft__vulkan_take(weft__vulkan_device *device, weft__vulkan_memory_kind kind, uint64_t size,
                           weft__vulkan_range **taken);
void weft__vulkan_give_back(weft__vulkan_device *device, weft__vulkan_range *range); // which may be NULL
void weft__vulkan_trim(weft__vulkan_device *device);                                 // frees the blocks that are idle

weft_status weft__vulkan_allocate(weft__device *base, uint64_t size, const void *data, weft__allocation *allocation,
                                  weft_error **error);
void weft__vulkan_deallocate(weft__device *base, const weft__allocation *allocation);

// ---- engine.c ----

// Fails the whole device for a negative result, and yields its first failure, if any.
VkResult weft__vulkan_note(weft__vulkan_device *device, VkResult result);

// As weft__vulkan_check(), but on a device that has failed it gives that cause, whatever `result` is.
weft_status weft__vulkan_check_device(const weft__vulkan_device *device, VkResult result, const char *action,
                                      weft_error **error);

weft_status weft__vulkan_fail_overrun(weft_error **error);

VkResult weft__vulkan_engines_open(weft__vulkan_device *device);
void weft__vulkan_engines_close(weft__vulkan_device *device);

// `commands`, which may be NULL, starts once each engine has reached its serial in `waits`. Yields its own, or 0 on a
// failed device.
uint64_t weft__vulkan_submit(weft__vulkan_device *device, weft__vulkan_engine *engine, VkCommandBuffer commands,
                             const uint64_t waits[WEFT__VULKAN_MOST_ENGINES]);

// Whether the engine has reached the serial, at once or, with `wait`, when it has. On a failed device it has.
bool weft__vulkan_reached(weft__vulkan_device *device, weft__vulkan_engine *engine, uint64_t serial, bool wait);

struct weft__fence {
    VkQueryPool timestamp; // or NULL
    weft__vulkan_engine *engine;
    uint64_t serial;
    bool follows_overrun;  // a kernel before it met the driver's cap on loops, so whoever waits must hear of that
    atomic_bool is_issued; // the pump has come to it, and set those three
};

void weft__vulkan_fence_issue(weft__vulkan_device *device, weft__fence *fence, weft__vulkan_engine *engine,
                              uint64_t serial);
void weft__vulkan_fence_wait_for_issue(weft__vulkan_device *device, weft__fence *fence);

weft__fence *weft__vulkan_fence_create(weft__device *base, bool timed, weft_error **error);
void weft__vulkan_fence_destroy(weft__device *base, weft__fence *fence);
bool weft__vulkan_fence_passed(weft__device *base, weft__fence *fence);
weft_status weft__vulkan_fence_wait(weft__device *base, weft__fence *fence, weft_error **error);
weft_status weft__vulkan_fence_elapsed(weft__device *base, weft__fence *start, weft__fence *end, double *milliseconds,
                                       weft_error **error);

// ---- program.c ----

weft_status weft__vulkan_find_processor(const char *name, weft__processor *processor, weft_error **error);
weft_status weft__vulkan_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                              weft_error **error);
weft_status weft__vulkan_compile(weft__device *base, const weft__job *job, weft__text *code, weft_error **error);
weft__program *weft__vulkan_load(weft__device *base, const void *code, size_t size, weft_error **error);
void weft__vulkan_unload(weft__device *base, weft__program *program);

// A program for one shape of block.
typedef struct weft__vulkan_pipeline {
    VkPipeline handle;
    uint64_t tables; // their address
    uint32_t block_size[3];
    struct weft__vulkan_pipeline *next;
} weft__vulkan_pipeline;

// The first use of a shape compiles it. The program owns the result.
const weft__vulkan_pipeline *weft__vulkan_pipeline_for(weft__vulkan_device *device, const weft__program *base,
                                                       const uint32_t block_size[3], weft_error **error);

// ---- record.c ----

typedef struct weft__vulkan_recorder {
    weft__vulkan_device *device;
    VkCommandBuffer commands;
    VkPipeline bound;
    const weft__vulkan_range *scratch; // MEMORY_ARGUMENTS, of which the recorder may use from `used` on
    uint64_t used;
} weft__vulkan_recorder;

// Makes a pool, with `count` command buffers. Destroy it also after a failure.
VkResult weft__vulkan_create_commands(weft__vulkan_device *device, uint32_t level, uint32_t count, VkCommandPool *pool,
                                      VkCommandBuffer *commands);

// What follows sees all that was submitted to the engine before; or, in the second, the host does.
void weft__vulkan_record_barrier(const weft__vulkan_recorder *recorder);
void weft__vulkan_record_host_barrier(const weft__vulkan_recorder *recorder);

// Copies bytes into the scratch memory, and yields their offset in it.
uint64_t weft__vulkan_record_bytes(weft__vulkan_recorder *recorder, const void *data, uint64_t size);

// A grid past the device's limit goes in parts, each of which needs so much scratch memory.
uint64_t weft__vulkan_part_count(const weft__vulkan_device *device, const weft__launch *arguments);
uint32_t weft__vulkan_part_scratch(const weft__vulkan_device *device, uint32_t argument_size);

static inline double weft__vulkan_thread_count(const weft__launch *arguments) {
    return (double)arguments->dispatch_size[0] * arguments->dispatch_size[1] * arguments->dispatch_size[2];
}

// Records the part at `first_block`, and moves that on. False after the last.
bool weft__vulkan_record_part(weft__vulkan_recorder *recorder, const weft__vulkan_pipeline *pipeline,
                              weft__launch *arguments, uint32_t size);

void weft__vulkan_record_fill(const weft__vulkan_recorder *recorder, const weft__vulkan_range *to, uint64_t offset,
                              uint64_t size, uint8_t byte);
void weft__vulkan_record_copy(const weft__vulkan_recorder *recorder, const weft__vulkan_range *to, uint64_t to_offset,
                              const weft__vulkan_range *from, uint64_t from_offset, uint64_t size);

// ---- graph.c ----

// A secondary command buffer that never changes. A graph holds its latest, and a queue those that it has yet to run.
typedef struct weft__vulkan_recording {
    weft__references references;
    VkCommandPool pool;
    VkCommandBuffer commands;
    weft__vulkan_range *scratch;
    double threads; // of its launches
} weft__vulkan_recording;

void weft__vulkan_recording_release(weft__vulkan_device *device, weft__vulkan_recording *recording);

struct weft__native_graph {
    weft__vulkan_recording *recording;
    uint32_t action_count;
};

weft__native_graph *weft__vulkan_graph_create(weft__device *base, const weft__action *actions, uint32_t count,
                                              weft_error **error);
bool weft__vulkan_graph_update(weft__device *base, weft__native_graph *graph, const weft__action *actions);
void weft__vulkan_graph_destroy(weft__device *base, weft__native_graph *graph);

// ---- structure.c ----

typedef struct weft__vulkan_structure {
    VkAccelerationStructureKHR handle;
    weft__vulkan_range *memory;
    uint64_t address;
} weft__vulkan_structure;

// Builds an acceleration structure over one geometry of `count` primitives, and waits. With `before`, as an update of
// that. It is compacted if the flags allow. Destroy it also after a failure.
VkResult weft__vulkan_structure_build(weft__vulkan_device *device, const VkAccelerationStructureGeometryKHR *geometry,
                                      uint32_t count, VkFlags flags, const weft__vulkan_structure *before,
                                      weft__vulkan_structure *built);
void weft__vulkan_structure_destroy(weft__vulkan_device *device, const weft__vulkan_structure *structure);

// ---- tracer.c ----

const weft__tracer *weft__vulkan_tracer(weft__device *base);

// ---- present.c ----

weft__presenter *weft__vulkan_presenter_create(weft__device *base, const weft__window *window,
                                               const weft_swapchain_desc *desc, weft_error **error);

// ---- queue.c ----

weft__queue *weft__vulkan_queue_create(weft__device *base, weft_error **error);
void weft__vulkan_queue_destroy(weft__queue *base);

// Gives an allocation its first contents, through a queue of the device's own, and waits.
weft_status weft__vulkan_send(weft__vulkan_device *device, const weft__allocation *to, const void *data,
                              weft_error **error);

weft_status weft__vulkan_upload(weft__queue *base, const weft__allocation *to, uint64_t offset, const void *data,
                                uint64_t size, weft_error **error);
weft_status weft__vulkan_download(weft__queue *base, void *data, const weft__allocation *from, uint64_t offset,
                                  uint64_t size, weft_error **error);
weft_status weft__vulkan_copy(weft__queue *base, const weft__allocation *to, uint64_t to_offset,
                              const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);
weft_status weft__vulkan_copy_rows(weft__queue *base, const weft__transfer *transfer, weft_error **error);
weft_status weft__vulkan_fill(weft__queue *base, const weft__allocation *to, uint64_t offset, uint64_t size,
                              uint8_t byte, weft_error **error);
weft_status weft__vulkan_place(weft__queue *base, weft__fence *fence, weft_error **error);
weft_status weft__vulkan_await(weft__queue *base, weft__fence *fence, weft_error **error);
weft_status weft__vulkan_dispatch(weft__queue *base, const weft__program *program, weft__launch *arguments,
                                  uint32_t size, weft_error **error);
weft_status weft__vulkan_graph_launch(weft__queue *base, weft__native_graph *graph, weft_error **error);
weft_status weft__vulkan_mark(weft__queue *base, uint32_t slot, weft_error **error);
bool weft__vulkan_passed(weft__queue *base, uint32_t slot, bool wait);
weft_status weft__vulkan_synchronize(weft__queue *base, weft_error **error);

#endif
