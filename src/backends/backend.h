// The one interface between the runtime's checking front and its back ends.
//
// The front applies defaults, checks every argument and keeps every object alive while a queued command uses it, so a
// back end trusts what it is given. No call is made with an error already pending. A back end's own device, queue and
// program structs each begin with the struct of that name here.
#ifndef WEFT_BACKENDS_BACKEND_H
#define WEFT_BACKENDS_BACKEND_H

#include "backends/window/window.h"
#include "base/capability.h"
#include "base/hash.h"
#include "base/text.h"
#include "ir/launch.h"
#include "ir/tiling.h"
#include "passes/pipeline.h"

#include <weft/device.h>
#include <weft/exchange.h>
#include <weft/module.h>
#include <weft/pixel.h>

enum {
    WEFT__ALLOCATION_ALIGNMENT = 512, // so that a texture can lie over any allocation
    WEFT__MARK_COUNT = 8,             // marks that one queue can have
    WEFT__MAX_LANES = 64,             // queues that one graph can run on
};

// Where to look for a library, beyond the system's usual places.
typedef struct weft__search {
    const char *program_directory; // or NULL
} weft__search;

typedef struct weft__device_name {
    char text[256];
} weft__device_name;

// What code is generated for.
typedef struct weft__processor {
    weft__target target;
    uint32_t level; // the back end's own number for it
    char name[64];  // goes into the cache key, so it covers all about the device and driver that compile() depends on
} weft__processor;

typedef struct weft__device_options {
    weft__search search; // its strings outlive the device
    uint32_t index;
    uint32_t thread_count; // 0: the default
    bool needs_hardware;   // the device is to be the default, so a software driver counts as none
    bool portable_tracer;  // tracer() will not be called
} weft__device_options;

// Filled by open(), and constant afterwards.
typedef struct weft__device {
    weft__device_name name;
    weft__processor processor;
    bool is_software; // a GPU's interface, run by the host's cores

    struct weft__traced_device *traced; // set by the front, under $WEFT_TRACE
} weft__device;

// For memory that the user lent, the front makes one itself: it starts at the multiple below the user's pointer, and
// its `handle` is that address. The bytes before the pointer, like those past the size, must not be touched.
typedef struct weft__allocation {
    uint64_t address;  // as a kernel sees it; a multiple of WEFT__ALLOCATION_ALIGNMENT
    uint64_t size;     // as asked for
    void *handle;      // the back end's own
    const char *title; // set by the front, for traces. It may be NULL
} weft__allocation;

typedef struct weft__queue {
    weft__device *device;
    struct weft__track *track; // set by the front, under $WEFT_TRACE
} weft__queue;

// A place in a queue's work. Each back end has its own struct behind this name.
typedef struct weft__fence weft__fence;

// One end of a transfer.
typedef struct weft__region {
    const weft__allocation *allocation; // NULL: host memory
    uint64_t offset;                    // in the allocation
    void *host;
    uint64_t row_pitch, slice_pitch; // in bytes; the second is a multiple of the first. Not read for a single row
    bool is_read_only;               // was named by such a handle. Only a captured graph needs to know
} weft__region;

// Copies `slices` times `rows` rows of `row_size` bytes. None of those is 0, and at most one end is host memory.
typedef struct weft__transfer {
    weft__region to, from;
    uint64_t row_size;
    uint32_t rows, slices;
} weft__transfer;

// One level of an image, as a texture unit reads it: with normalized coordinates, and integers as unorm.
typedef struct weft__texture_desc {
    uint64_t address, row_pitch; // multiples of WEFT__ALLOCATION_ALIGNMENT and of 32
    uint32_t width, height;
    uint32_t channels;   // 1, 2 or 4
    weft_scalar channel; // ubyte, ushort, half or float
    bool linear;         // otherwise the nearest texel
    weft_address address_mode;
} weft__texture_desc;

typedef struct weft__program {
    uint32_t max_block_threads; // which may be below the device's, for a kernel that needs many registers
    const char *label;          // set by the front, for traces. It may be NULL

    // Set by the front for a tuned program of a LAUNCH_ROWS target, where the back end runs the edge with `general`.
    const struct weft__program *general;
    weft__tiling tiling;

    // Set by the front where the code is cached, for a back end whose code grows as the program is used.
    struct {
        void (*store)(weft_context *context, weft__digest key, const weft__text *code);
        weft_context *context;
        weft__digest key;
    } cache;
} weft__program;

typedef enum weft__action_kind { ACTION_NOTHING, ACTION_LAUNCH, ACTION_TRANSFER, ACTION_FILL } weft__action_kind;

// A command among others. It starts after the one before it on its lane, and after those that it waits for.
typedef struct weft__action {
    weft__action_kind kind;
    uint32_t lane;
    const uint32_t *waits; // earlier actions, at most one on each other lane
    uint32_t wait_count;
    bool is_awaited;
    union {
        struct {
            const weft__program *program;
            const weft__launch *arguments;
            uint32_t size;
            bool may_sample; // through a texture unit
        } launch;
        weft__transfer transfer;
        struct {
            const weft__allocation *to;
            uint64_t offset, size;
            uint8_t byte;
        } fill;
    };
} weft__action;

// Each back end that has graphs has its own struct behind this name.
typedef struct weft__native_graph weft__native_graph;

// Shows a device's memory in a window. It heads a struct of the back end's own. One call at a time, from any thread.
typedef struct weft__presenter {
    weft_storage storage;

    // After the window's begin_frame(). The frame is complete and has no padding, and may be reused on return.
    weft_status (*show)(struct weft__presenter *presenter, const weft__allocation *frame, uint32_t width,
                        uint32_t height, weft_error **error);
    void (*destroy)(struct weft__presenter *presenter);
} weft__presenter;

// One kernel on its way to becoming code.
typedef struct weft__job {
    const weft__unit *unit; // has been through the pipeline for the processor's target
    weft__options options;
    const weft_module *lines; // with debug_info, for weft__module_place(); otherwise NULL
    bool transient;           // the code will be loaded once and not cached, so compile() may leave more to load()
} weft__job;

typedef struct weft__tracer weft__tracer; // tracer.h

typedef struct weft__backend {
    const char *name; // in lower case
    bool gpu;
    weft_device_key memory; // WEFT_CAP_HOST_MEMORY or WEFT_CAP_CUDA_MEMORY, if its addresses are pointers; otherwise 0

    // ---- With no device. Any thread. ----

    // Appends a weft__device_name for each device. With none, fails with WEFT_ERR_NOT_FOUND and says what was looked
    // for.
    weft_status (*enumerate)(const weft__search *search, weft__text *names, weft_error **error);

    // Fails in the same way, also for an index that there is not.
    weft__device *(*open)(const weft__device_options *options, weft_error **error);

    // For weft_kernel_emit(): the target's name ("ptx"), the processor that follows its colon (NULL: the default), and
    // the text. These two load no library.
    const char *language;
    weft_status (*find_processor)(const char *name, weft__processor *processor, weft_error **error);
    weft_status (*emit)(const weft__processor *processor, const weft__job *job, weft__text *text, weft_error **error);

    // ---- On a device. Any thread, and many at once. ----

    void (*close)(weft__device *device);                                // after all that was made from it
    uint64_t (*query)(const weft__device *device, weft_device_key key); // the WEFT_CAP_ keys; 0 for any other

    // `data`, unless NULL, is the first contents, which every queue sees once this returns. `size` is not 0.
    // WEFT_ERR_OUT_OF_MEMORY leaves the device usable; the front adds the buffer's name and size.
    weft_status (*allocate)(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                            weft_error **error);
    // No unfinished command uses the memory, so a pool may hand it out again at once. It should not wait for a queue.
    void (*deallocate)(weft__device *device, const weft__allocation *allocation);

    // Optional. False if the texture units cannot read this level, which is then sampled in software. A handle is
    // destroyed before its memory is.
    bool (*texture_create)(weft__device *device, const weft__texture_desc *desc, uint64_t *handle);
    void (*texture_destroy)(weft__device *device, uint64_t handle);

    // Events, timestamps and host callbacks are all made of fences. One is placed once, before any other use but being
    // destroyed. It may outlive its queue, and lives until the commands that place or await it are done. Once it has
    // passed, the downloads before it are in host memory. On a failed device it has passed, and waiting gives the
    // cause.
    weft__fence *(*fence_create)(weft__device *device, bool timed, weft_error **error);
    void (*fence_destroy)(weft__device *device, weft__fence *fence);
    bool (*fence_passed)(weft__device *device, weft__fence *fence); // never waits
    weft_status (*fence_wait)(weft__device *device, weft__fence *fence, weft_error **error);

    // Both are timed, and have passed. Negative if `end` passed first.
    weft_status (*fence_elapsed)(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                 weft_error **error);

    // Appends the bytes that the disk cache keeps, and makes a program of them, here or in a later process. They last
    // only for the call of load(). If cached bytes fail to load, the front compiles afresh.
    weft_status (*compile)(weft__device *device, const weft__job *job, weft__text *code, weft_error **error);
    weft__program *(*load)(weft__device *device, const void *code, size_t size, weft_error **error);

    // Instead of those two, for a back end that runs the IR itself. It may take the unit over, and leave it empty.
    weft__program *(*adopt)(weft__device *device, weft__unit *unit, weft_error **error);

    void (*unload)(weft__device *device, weft__program *program);

    // Optional, with graph_launch(): without them the front queues each action itself, as it does if creating fails.
    // The actions last only for the call, and a transfer among them is one row within the device. An update is given
    // as many again, with the same lanes and waits; if it yields false, the graph can only be destroyed. Neither that
    // nor destroying disturbs a launch that is already queued. One call at a time for each graph.
    weft__native_graph *(*graph_create)(weft__device *device, const weft__action *actions, uint32_t count,
                                        weft_error **error);
    bool (*graph_update)(weft__device *device, weft__native_graph *graph, const weft__action *actions);
    void (*graph_destroy)(weft__device *device, weft__native_graph *graph);

    // Optional. Without it, or if it fails, frames go through the host. The window outlives the presenter.
    weft__presenter *(*presenter_create)(weft__device *device, const weft__window *window,
                                         const weft_swapchain_desc *desc, weft_error **error);

    // Optional. The device's own ray tracer, or NULL for the portable one. The first call may load a library, and all
    // give the same answer.
    const weft__tracer *(*tracer)(weft__device *device);

    weft__queue *(*queue_create)(weft__device *device, weft_error **error);
    void (*queue_destroy)(weft__queue *queue); // it is idle

    // Optional. False for a key that it does not have. `queue` and `allocation` are NULL unless the key is theirs.
    bool (*native)(weft__device *device, weft__queue *queue, const weft__allocation *allocation, weft_native_key key,
                   uint64_t *handle);

    // These come with WEFT_CAP_CUDA_MEMORY. Destroying a wrapped queue leaves its stream alone.
    bool (*can_reach)(weft__device *device, uint64_t address);
    void (*wait_for_all)(weft__device *device); // the work of other libraries too
    weft__queue *(*queue_wrap)(weft__device *device, void *cuda_stream, weft_error **error);

    // ---- On a queue. Any thread, but one call at a time. A call that fails queues nothing. ----
    // All that is queued can finish with no help from the host: the front itself keeps back whatever could not.

    // Sizes are not 0, and host memory stays valid until the command is done.
    weft_status (*upload)(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                          uint64_t size, weft_error **error);
    weft_status (*download)(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                            uint64_t size, weft_error **error);
    weft_status (*copy)(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                        const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);

    weft_status (*fill)(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size, uint8_t byte,
                        weft_error **error);

    // An upload, a download or a copy, for more than one row. The bytes between rows are left alone.
    weft_status (*copy_rows)(weft__queue *queue, const weft__transfer *transfer, weft_error **error);

    // The fence passes when all before it is done. Later commands wait for an awaited one, and the caller does not.
    weft_status (*place)(weft__queue *queue, weft__fence *fence, weft_error **error);
    weft_status (*await)(weft__queue *queue, weft__fence *fence, weft_error **error);

    // `arguments` heads the whole argument block, of `size` bytes, which lasts only for the call and may be written to.
    // No extent is 0, the block fits the program, and `first_block` is 0.
    weft_status (*dispatch)(weft__queue *queue, const weft__program *program, weft__launch *arguments, uint32_t size,
                            weft_error **error);

    weft_status (*graph_launch)(weft__queue *queue, weft__native_graph *graph, weft_error **error);

    // These too come with WEFT_CAP_CUDA_MEMORY. The first puts into the native stream whatever the queue has held back.
    // The second has the queue wait for what is in `cuda_stream`, or with `leads`, the reverse. The third fails if the
    // owner of a wrapped queue's stream has made it unfit for commands.
    weft_status (*flush)(weft__queue *queue, weft_error **error);
    weft_status (*order)(weft__queue *queue, void *cuda_stream, bool leads, weft_error **error);
    weft_status (*check_wrapped)(weft__queue *queue, weft_error **error);

    // Marks tell the front which commands have finished. It places one every few dozen commands, in a slot below
    // WEFT__MARK_COUNT, in place of the slot's last. passed() says whether all before a placed mark is done, at once
    // or, with `wait`, when it is. On a failed device it says true, and synchronize() gives the cause.
    weft_status (*mark)(weft__queue *queue, uint32_t slot, weft_error **error);
    bool (*passed)(weft__queue *queue, uint32_t slot, bool wait);

    // Waits for every earlier command, and reports the first that failed. Unlike the above it may be called by several
    // threads at once, and while another submits.
    weft_status (*synchronize)(weft__queue *queue, weft_error **error);
} weft__backend;

// Each is listed in src/backends/list.c.
extern const weft__backend weft__cuda_backend, weft__vulkan_backend, weft__cpu_backend, weft__gles_backend,
    weft__webgpu_backend, weft__interp_backend;

// Best first. Only those up to cpu, and interp, can be the default. NULL past the last.
const weft__backend *weft__backend_at(uint32_t index);

#endif
