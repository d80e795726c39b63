// Buffers and kernels keep their device alive, and here the device keeps them. So whatever enters the pool or the cache
// gives its reference to the device back, and takes a new one as it leaves.
#include "array/store.h"

#include "base/map.h"
#include "runtime/runtime.h"

#include <string.h>
#include <weft/recording.h>

enum {
    POOL_CAPACITY = 20,
    POOL_SHARE = 8,     // the pool keeps at most one part in this many of the device's memory
    SPARE_SHARE = 8,    // a reused buffer is larger than is needed by at most one part in this many
    GRANULE = 256,      // small results are all the same size, and every size is whole words
    MOST_KERNELS = 2048 // past this the cache starts again, from the one on disk
};

typedef struct pooled {
    weft_buffer *buffer;
    const weft_stream *stream; // only compared: the one stream whose work may still use it. NULL: any
} pooled;

typedef struct device_state {
    weft__attachment attachment;
    weft_device *device;
    _Atomic uint64_t passes, kernels_built, allocations, owned_bytes;

    pthread_mutex_t lock;       // for the pool and the kernels
    pooled pool[POOL_CAPACITY]; // oldest first
    uint32_t pool_count;
    uint64_t pooled_bytes;

    weft__arena arena;
    weft__map kernels;
    WEFT__LIST(weft_kernel *) kernel_list;
} device_state;

// ---- The pool ----

// With the lock held.
static weft_buffer *take_at(device_state *state, uint32_t index) {
    weft_buffer *buffer = state->pool[index].buffer;
    memmove(&state->pool[index], &state->pool[index + 1], (--state->pool_count - index) * sizeof(pooled));
    state->pooled_bytes -= buffer->size;
    weft_device_retain(state->device);
    return buffer;
}

static bool trim(weft__attachment *attachment) {
    device_state *state = (device_state *)attachment;
    pthread_mutex_lock(&state->lock);
    bool had_any = state->pool_count;
    while (state->pool_count) weft_buffer_release(take_at(state, state->pool_count - 1));
    pthread_mutex_unlock(&state->lock);
    return had_any;
}

static weft_buffer *take(device_state *state, const weft_stream *stream, uint64_t size) {
    weft_buffer *found = NULL;
    pthread_mutex_lock(&state->lock);
    for (uint32_t i = state->pool_count; !found && i--;) {
        const weft_buffer *buffer = state->pool[i].buffer;
        if (buffer->size < size || buffer->size - size > size / SPARE_SHARE) continue;
        if (state->pool[i].stream == stream || atomic_load(&buffer->storage->resource.references) == 1)
            found = take_at(state, i);
    }
    pthread_mutex_unlock(&state->lock);
    return found;
}

// False if the caller is left to release the buffer.
static bool give(device_state *state, weft_buffer *buffer, const weft_stream *stream) {
    uint64_t room = state->device->memory_size / POOL_SHARE;
    if (buffer->size > room || atomic_load(&buffer->storage->handles) > 1 || buffer->storage->was_exported)
        return false;
    pthread_mutex_lock(&state->lock);
    while (state->pool_count == POOL_CAPACITY || state->pooled_bytes + buffer->size > room)
        weft_buffer_release(take_at(state, 0));
    state->pool[state->pool_count++] = (pooled){buffer, stream};
    state->pooled_bytes += buffer->size;
    pthread_mutex_unlock(&state->lock);
    weft_device_release(state->device);
    return true;
}

// ---- The device's state ----

static void forget_kernels(device_state *state) {
    for (uint32_t i = 0; i < state->kernel_list.count; i++) {
        weft_device_retain(state->device);
        weft_kernel_release(state->kernel_list.items[i]);
    }
    weft__arena_free(&state->arena);
    memset(&state->kernels, 0, sizeof state->kernels);
    memset(&state->kernel_list, 0, sizeof state->kernel_list);
}

static void close_state(weft__attachment *attachment) {
    device_state *state = (device_state *)attachment;
    trim(attachment);
    forget_kernels(state);
    pthread_mutex_destroy(&state->lock);
    weft__free(state);
}

static uint64_t query(weft__attachment *attachment, weft_device_key key) {
    device_state *state = (device_state *)attachment;
    pthread_mutex_lock(&state->lock);
    uint64_t pooled_bytes = state->pooled_bytes;
    pthread_mutex_unlock(&state->lock);
    switch (key) {
    case WEFT_STAT_ARRAY_PASSES: return atomic_load(&state->passes);
    case WEFT_STAT_ARRAY_KERNELS: return atomic_load(&state->kernels_built);
    case WEFT_STAT_ARRAY_ALLOCATIONS: return atomic_load(&state->allocations);
    case WEFT_STAT_ARRAY_BYTES: return atomic_load(&state->owned_bytes);
    case WEFT_STAT_ARRAY_POOLED_BYTES: return pooled_bytes;
    default: return 0;
    }
}

static device_state *state_of(weft_device *device) { return (device_state *)atomic_load(&device->arrays); }

// NULL if memory ran out.
static device_state *attach(weft_device *device) {
    device_state *state = state_of(device);
    if (state || !(state = weft__allocate(sizeof *state))) return state;
    state->attachment = (weft__attachment){.query = query, .trim = trim, .close = close_state};
    state->device = device;
    pthread_mutex_init(&state->lock, NULL);
    weft__attachment *first = NULL;
    if (!atomic_compare_exchange_strong(&device->arrays, &first, &state->attachment)) close_state(&state->attachment);
    return state_of(device);
}

void weft_array_trim(weft_device *device) {
    device_state *state = device ? state_of(device) : NULL;
    if (state) trim(&state->attachment);
}

void weft__count_pass(weft_device *device) {
    device_state *state = attach(device);
    if (state) atomic_fetch_add_explicit(&state->passes, 1, memory_order_relaxed);
}

// ---- Stores ----

weft__store *weft__store_create(weft_stream *stream, uint64_t size, const void *data, weft_error **error) {
    weft_device *device = weft_stream_device(stream);
    device_state *state = attach(device);
    weft__store *store = state ? weft__allocate(sizeof *store) : NULL;
    if (!store) {
        weft__fail_memory(error);
        return NULL;
    }
    // What a recording writes may be written again at any time, by a graph.
    bool is_recording = weft_stream_is_recording(stream);
    if (!data && !is_recording) {
        size = weft__align_up(size, GRANULE);
        store->buffer = take(state, stream, size);
    }
    if (!store->buffer) {
        store->buffer =
            weft_buffer_create(device, WEFT_BUFFER_DESC(.label = "array", .size = size, .data = data), error);
        if (!store->buffer) {
            weft__free(store);
            return NULL;
        }
        atomic_fetch_add_explicit(&state->allocations, 1, memory_order_relaxed);
    }
    atomic_fetch_add_explicit(&state->owned_bytes, store->buffer->size, memory_order_relaxed);
    store->is_owned = true;
    store->is_pooled = !data && !is_recording;
    if (store->is_pooled) weft__store_set_stream(store, stream);
    return store;
}

weft__store *weft__store_borrow(weft_buffer *buffer, weft_error **error) {
    weft__store *store = weft__allocate(sizeof *store);
    if (!store) weft__fail_memory(error);
    if (store && (store->buffer = weft_buffer_retype(buffer, NULL, error))) return store;
    weft__free(store);
    return NULL;
}

void weft__store_set_stream(weft__store *store, weft_stream *stream) {
    if (store->stream) return;
    weft_stream_retain(stream);
    store->stream = stream;
}

void weft__store_free(weft__store *store) {
    if (!store) return;
    device_state *state = state_of(store->buffer->storage->device);
    if (store->is_owned) atomic_fetch_sub_explicit(&state->owned_bytes, store->buffer->size, memory_order_relaxed);
    if (!store->is_pooled || !give(state, store->buffer, store->is_shared ? NULL : store->stream))
        weft_buffer_release(store->buffer);
    weft_stream_release(store->stream);
    weft__free(store);
}

weft_buffer *weft__rows_view(const weft__rows *rows, uint64_t size, weft_error **error) {
    return weft_buffer_view(rows->store->buffer, rows->offset, size, error);
}

bool weft__rows_overlap(const weft__rows *x, uint64_t x_size, const weft__rows *y, uint64_t y_size) {
    if (!x->store || !y->store ||
        weft__memory_space(x->store->buffer->storage) != weft__memory_space(y->store->buffer->storage))
        return false;
    uint64_t x_start = weft__buffer_place(x->store->buffer) + x->offset;
    uint64_t y_start = weft__buffer_place(y->store->buffer) + y->offset;
    return x_start < y_start + y_size && y_start < x_start + x_size;
}

// ---- Kernels ----

weft_kernel *weft__kept_kernel(weft_device *device, const void *key, size_t size) {
    device_state *state = state_of(device);
    if (!state) return NULL;
    pthread_mutex_lock(&state->lock);
    weft_kernel *kernel = weft__map_get(&state->kernels, key, size);
    weft_kernel_retain(kernel);
    pthread_mutex_unlock(&state->lock);
    return kernel;
}

weft_status weft__keep_kernel(weft_device *device, const void *key, size_t size, weft_kernel *kernel,
                              weft_error **error) {
    device_state *state = attach(device);
    if (!state) return weft__fail_memory(error);
    pthread_mutex_lock(&state->lock);
    if (state->kernel_list.count == MOST_KERNELS || state->arena.failed) forget_kernels(state);
    void **slot = weft__map_slot(&state->kernels, &state->arena, key, size);
    if (slot && !*slot && WEFT__PUSH(&state->arena, state->kernel_list, kernel)) {
        weft_kernel_retain(*slot = kernel);
        weft_device_release(device);
        atomic_fetch_add_explicit(&state->kernels_built, 1, memory_order_relaxed);
    }
    bool is_kept = slot && *slot;
    pthread_mutex_unlock(&state->lock);
    return is_kept ? WEFT_OK : weft__fail_memory(error);
}
