// Waiting. All streams share one queue, so one never needs to wait for another.
#include "backends/webgpu/device.h"
#include "base/capability.h"

#include <time.h>

enum { SHORTEST_NAP = 10000, LONGEST_NAP = 1000000 }; // in nanoseconds

// wgpu-native keeps two command pools for each submission that was ever unfinished at one time, and never frees them.
enum { MOST_UNFINISHED = 32 };

struct weft__fence {
    uint64_t serial;
    bool is_timed;
    uint64_t ticks;
};

// wgpu-native can wait, but would keep every other thread from submitting meanwhile.
bool weft__webgpu_reach(weft__webgpu_device *d, uint64_t serial, bool wait) {
    for (long nap = SHORTEST_NAP;; nap = nap < LONGEST_NAP ? nap + nap / 4 : nap) {
        pthread_mutex_lock(&d->lock);
        if (!d->loss && (d->finished < serial || d->downloads)) weft__webgpu_poll(d);
        weft__webgpu_deliver(d);
        bool reached = d->loss || (d->finished >= serial && !(d->downloads && d->downloads->serial <= serial));
        pthread_mutex_unlock(&d->lock);
        if (reached || !wait) return reached;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
}

void weft__webgpu_keep_pace(weft__device *device) {
    weft__webgpu_device *d = weft__webgpu_device_of(device);
    pthread_mutex_lock(&d->lock);
    uint64_t serial = d->submitted - d->finished < MOST_UNFINISHED ? 0 : d->submitted - MOST_UNFINISHED + 1;
    pthread_mutex_unlock(&d->lock);
    if (serial) weft__webgpu_reach(d, serial, true);
}

static weft_status wait_for(weft__device *device, uint64_t serial, weft_error **error) {
    weft__webgpu_reach(weft__webgpu_device_of(device), serial, true);
    return weft__webgpu_end(weft__webgpu_begin(device), NULL, "finish its work", error);
}

static uint64_t last_of(weft__queue *queue) {
    weft__webgpu_device *d = weft__webgpu_device_of(queue->device);
    pthread_mutex_lock(&d->lock);
    uint64_t last = ((weft__webgpu_queue *)queue)->last;
    pthread_mutex_unlock(&d->lock);
    return last;
}

static void read_into(weft__webgpu_device *d, void *host, wg_handle buffer, uint64_t size) {
    weft__webgpu_read(d, buffer, &(weft__transfer){.to.host = host, .row_size = size, .rows = 1, .slices = 1});
}

// ---- Fences ----

weft__fence *weft__webgpu_fence_create(weft__device *device, bool timed, weft_error **error) {
    if (timed && !weft__webgpu_device_of(device)->has_timestamps) {
        weft__fail_lacking(error, WEFT_CAP_TIMESTAMPS, "an event is timed");
        return NULL;
    }
    weft__fence *fence = weft__allocate(sizeof *fence);
    if (fence)
        fence->is_timed = timed;
    else
        weft__fail_memory(error);
    return fence;
}

void weft__webgpu_fence_destroy(weft__device *device, weft__fence *fence) {
    if (fence->is_timed) weft__webgpu_reach(weft__webgpu_device_of(device), fence->serial, true);
    weft__free(fence);
}

bool weft__webgpu_fence_passed(weft__device *device, weft__fence *fence) {
    return weft__webgpu_reach(weft__webgpu_device_of(device), fence->serial, false);
}

weft_status weft__webgpu_fence_wait(weft__device *device, weft__fence *fence, weft_error **error) {
    return wait_for(device, fence->serial, error);
}

weft_status weft__webgpu_fence_elapsed(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                       weft_error **error) {
    weft__webgpu_device *d = weft__webgpu_begin(device);
    *milliseconds = (double)(int64_t)(end->ticks - start->ticks) * d->api.queue_tick(d->queue) / 1e6;
    return weft__webgpu_end(d, NULL, "time an event", error);
}

// Only a pass can take the time, so it is an empty one.
static void take_time(weft__webgpu_device *d, uint64_t *ticks) {
    wg_handle buffer = weft__webgpu_buffer(d, WG_USAGE_QUERY_RESOLVE | WG_USAGE_COPY_FROM, sizeof *ticks);
    if (!buffer) return;
    wg_handle set = d->api.query_set_create(d->handle, &(wg_query_set_desc){.type = WG_QUERY_TIMESTAMP, .count = 1});
    if (weft__webgpu_encoder(d)) {
        wg_handle pass =
            d->api.pass_begin(d->encoder, &(wg_pass_desc){.timestamps = &(wg_timestamps){set, UINT32_MAX, 0}});
        d->api.pass_end(pass);
        d->api.pass_release(pass);
        d->api.encoder_resolve(d->encoder, set, 0, 1, buffer, 0);
        read_into(d, ticks, buffer, sizeof *ticks);
    }
    d->api.query_set_release(set);
    weft__webgpu_drop(d, buffer);
}

weft_status weft__webgpu_place(weft__queue *queue, weft__fence *fence, weft_error **error) {
    if (fence->is_timed) weft__webgpu_keep_pace(queue->device);
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    if (fence->is_timed) take_time(d, &fence->ticks);
    fence->serial = fence->is_timed ? d->submitted : ((weft__webgpu_queue *)queue)->last;
    return weft__webgpu_end(d, fence->is_timed ? queue : NULL, "place an event", error);
}

weft_status weft__webgpu_await(weft__queue *queue, weft__fence *fence, weft_error **error) {
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    uint64_t *last = &((weft__webgpu_queue *)queue)->last;
    if (*last < fence->serial) *last = fence->serial;
    return weft__webgpu_end(d, NULL, "wait for an event", error);
}

// ---- Queues ----

weft__queue *weft__webgpu_queue_create(weft__device *device, weft_error **error) {
    weft__webgpu_queue *queue = weft__allocate(sizeof *queue);
    if (!queue) {
        weft__fail_memory(error);
        return NULL;
    }
    queue->base.device = device;
    return &queue->base;
}

void weft__webgpu_queue_destroy(weft__queue *queue) {
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    weft__webgpu_drop(d, ((weft__webgpu_queue *)queue)->cut_short);
    weft__webgpu_end(d, NULL, "close a stream", NULL);
    weft__free(queue);
}

weft_status weft__webgpu_mark(weft__queue *queue, uint32_t slot, weft_error **error) {
    (void)error;
    ((weft__webgpu_queue *)queue)->marks[slot] = last_of(queue);
    return WEFT_OK;
}

bool weft__webgpu_passed(weft__queue *queue, uint32_t slot, bool wait) {
    return weft__webgpu_reach(weft__webgpu_device_of(queue->device), ((weft__webgpu_queue *)queue)->marks[slot], wait);
}

weft_status weft__webgpu_synchronize(weft__queue *queue, weft_error **error) {
    weft__webgpu_queue *q = (weft__webgpu_queue *)queue;
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    uint32_t cut_short = 0;
    if (q->cut_short) {
        read_into(d, &cut_short, q->cut_short, sizeof cut_short);
        if (!d->trouble) {
            weft__webgpu_drop(d, q->cut_short);
            q->cut_short = NULL;
        }
        q->last = d->submitted;
    }
    uint64_t last = q->last;
    weft_status status = weft__webgpu_end(d, NULL, "finish its work", error),
                later = wait_for(queue->device, last, error);
    if (status || later || !cut_short) return status ? status : later;
    return weft__fail_past(error, WEFT_CAP_MAX_LOOP_TURNS, WEBGPU_LLVMPIPE_TURNS,
                           "a kernel's results are wrong, since a thread's loops took more turns");
}
