// A queue, as its callers (queue.c) and its pump (pump.c) share it.
#ifndef WEFT_BACKENDS_VULKAN_QUEUE_H
#define WEFT_BACKENDS_VULKAN_QUEUE_H

#include "backends/vulkan/device.h"

enum {
    WEFT__VULKAN_BATCHES = 8,             // that a queue can have in flight
    WEFT__VULKAN_SCRATCH_SIZE = 64 << 10, // of each
    WEFT__VULKAN_BATCH_GRAPHS = 64,

    // Transfers go through two pieces of staging memory in turn, so the host copies one while the bus carries the
    // other.
    WEFT__VULKAN_SMALL_PIECE = 128 << 10,
    WEFT__VULKAN_LARGE_PIECE = 4 << 20,
};

typedef enum weft__vulkan_command_kind {
    COMMAND_LAUNCH,
    COMMAND_TRANSFER,
    COMMAND_FILL,
    COMMAND_GRAPH,
    COMMAND_PLACE,
    COMMAND_AWAIT,
} weft__vulkan_command_kind;

typedef struct weft__vulkan_end {
    const weft__vulkan_range *range; // NULL: `offset` is an address in host memory
    uint64_t offset, row_pitch, slice_pitch;
} weft__vulkan_end;

typedef struct weft__vulkan_transfer {
    weft__vulkan_end to, from;
    uint64_t row_size, rows, size; // in a slice, and the bytes of all rows
} weft__vulkan_transfer;

typedef struct weft__vulkan_command {
    weft__vulkan_command_kind kind;
    uint32_t argument_size; // of a launch. They follow the command, padded to 8
    union {
        const weft__vulkan_pipeline *pipeline;
        weft__vulkan_transfer transfer;
        struct {
            const weft__vulkan_range *to;
            uint64_t offset, size;
            uint8_t byte;
        } fill;
        weft__vulkan_recording *recording; // a reference
        weft__fence *fence;
    };
} weft__vulkan_command;

typedef struct weft__vulkan_batch {
    VkCommandBuffer commands;
    weft__vulkan_range *scratch;
    uint64_t serial;
    weft__vulkan_recording *recordings[WEFT__VULKAN_BATCH_GRAPHS]; // references
    uint32_t recording_count;
} weft__vulkan_batch;

typedef struct weft__vulkan_piece {
    weft__vulkan_range *range;
    uint64_t serial; // of its last use
} weft__vulkan_piece;

typedef struct weft__vulkan_queue {
    weft__queue base;
    weft__vulkan_device *device;
    weft__vulkan_engine *engine; // NULL until the first command, which also makes what the pump needs
    weft__fence marks[WEFT__MARK_COUNT];
    bool is_marked[WEFT__MARK_COUNT];
    bool is_loader; // otherwise it has a thread
    pthread_t thread;
    atomic_bool is_closing;

    pthread_mutex_t lock; // for these two
    weft__text incoming;
    uint64_t added;

    weft__counter queued, issued; // commands. An issued one is submitted, and has no more need of the host
    _Atomic uint64_t serial;      // of the last submission
    atomic_bool has_overrun;      // since the last wait, a kernel met the driver's cap on loops
    atomic_bool owes_overrun;     // and no fence has passed that on yet. Nobody waits for a side lane but through those

    pthread_mutex_t pump_lock; // for the rest
    weft__text taken;
    VkCommandPool pool;
    weft__vulkan_batch batches[WEFT__VULKAN_BATCHES];
    uint32_t next_batch, recorded;  // commands in that batch
    double threads;                 // of its launches, where the device `times_submissions`
    weft__vulkan_recorder recorder; // of that batch, if it has `commands`
    uint64_t waits[WEFT__VULKAN_MOST_ENGINES];
    weft__vulkan_piece small[2], large[2];
    uint32_t next_piece;
} weft__vulkan_queue;

// With `pump_lock` held, issues all that has been queued.
void weft__vulkan_pump(weft__vulkan_queue *queue);

// Releases what a batch holds, once it is done.
void weft__vulkan_retire(weft__vulkan_queue *queue, weft__vulkan_batch *batch);

#endif
