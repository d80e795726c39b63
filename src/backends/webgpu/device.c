// The webgpu back end: WGSL through wgpu-native. This file has its devices.
#include "backends/webgpu/device.h"

#include "base/capability.h"
#include "base/system.h"

#include <string.h>

// Below 2^31, so that no sum of two offsets wraps in a shader.
enum { LARGEST_BUFFER = INT32_MAX - (WEFT__ALLOCATION_ALIGNMENT - 1) };

static weft_status enumerate(const weft__search *search, weft__text *names, weft_error **error) {
    weft__webgpu_api api = {0};
    weft__float_mode mode = weft__float_mode_enter();
    weft_status status = weft__webgpu_api_open(&api, search, error);
    weft__float_mode_leave(mode);
    for (uint32_t i = 0; i < api.adapter_count; i++)
        weft__text_append(names, &api.adapters[i].name, sizeof(weft__device_name));
    weft__webgpu_api_close(&api);
    return !status && names->failed ? weft__fail_memory(error) : status;
}

static void on_device(uint32_t status, wg_handle handle, wg_string message, void *data, void *unused) {
    weft__webgpu_device *d = data;
    if (status == WG_SUCCESS)
        d->handle = handle;
    else
        weft__webgpu_on_error(NULL, 0, message, d, unused);
}

static weft_status connect_to(weft__webgpu_device *d, const struct weft__webgpu_adapter *adapter, weft_error **error) {
    d->base.name = adapter->name;
    d->base.is_software = adapter->type == WG_ADAPTER_CPU;
    d->is_llvmpipe = strstr(adapter->name.text, "llvmpipe") != NULL;
    d->has_timestamps = d->api.adapter_has(adapter->handle, WG_FEATURE_TIMESTAMPS);
    weft__webgpu_find_processor(NULL, &d->base.processor, NULL);
    d->api.adapter_limits(adapter->handle, &d->limits);
    wg_device_desc desc = {
        .feature_count = d->has_timestamps,
        .features = &(uint32_t){WG_FEATURE_TIMESTAMPS},
        .limits = &d->limits,
        .on_loss = {.mode = WG_CALLBACK_SPONTANEOUS, .function = (void (*)(void))weft__webgpu_on_loss, .data = d},
        .on_error = {.function = weft__webgpu_on_error, .data = d}};
    d->api.device_request(
        adapter->handle, &desc,
        (wg_callback){.mode = WG_CALLBACK_SPONTANEOUS, .function = (void (*)(void))on_device, .data = d});
    if (!d->handle)
        return weft__fail(error, WEFT_ERR_DEVICE, "webgpu: cannot open %s: %s", adapter->name.text,
                          weft_error_message(d->trouble ? d->trouble : d->loss));
    d->queue = d->api.device_queue(d->handle);
    d->largest_buffer =
        weft__min(weft__min(d->limits.buffer_size, d->limits.storage_binding_size), LARGEST_BUFFER) & ~15ULL;
    d->limits.storage_bindings = (uint32_t)weft__min(d->limits.storage_bindings, WEBGPU_MOST_BINDINGS);
    weft__webgpu_begin(&d->base);
    // As storage, it stands in for the source of a fill.
    d->arguments =
        weft__webgpu_buffer(d, WG_USAGE_UNIFORM | WG_USAGE_STORAGE | WG_USAGE_COPY_TO, WEFT__MAX_ARGUMENT_BYTES);
    // wgpu-native gives the driver back each block that it empties, which would cost every small transfer milliseconds.
    d->anchors[0] = weft__webgpu_buffer(d, WG_USAGE_MAP_READ | WG_USAGE_COPY_TO, 4);
    d->anchors[1] = weft__webgpu_buffer(d, WG_USAGE_MAP_WRITE | WG_USAGE_COPY_FROM, 4);
    return weft__webgpu_end(d, NULL, "open the device", error);
}

// Releasing a device waits for work that a lost one may never have got, so that is left as it is.
static void close_device(weft__device *base) {
    weft__webgpu_device *d = weft__webgpu_device_of(base);
    if (d->handle) weft__webgpu_reach(d, d->submitted, true);
    if (d->handle) {
        weft__webgpu_pipeline_destroy(d, &d->mover);
        weft__webgpu_drop(d, d->arguments);
        for (size_t i = 0; i < WEFT__COUNT_OF(d->anchors); i++) weft__webgpu_drop(d, d->anchors[i]);
        d->api.queue_release(d->queue);
        if (!d->loss) d->api.device_release(d->handle);
        weft__webgpu_driver_failed();
    }
    for (weft__webgpu_download *p = d->downloads, *next; p; p = next) {
        next = p->next;
        weft__free(p);
    }
    weft__webgpu_api_close(&d->api);
    weft_error_release(d->trouble);
    weft_error_release(d->loss);
    weft__arena_free(&d->arena);
    pthread_mutex_destroy(&d->lock);
    weft__free(d);
}

static weft__device *open_device(const weft__device_options *options, weft_error **error) {
    weft__webgpu_device *d = weft__allocate(sizeof *d);
    if (!d) {
        weft__fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&d->lock, NULL);
    d->last_download = &d->downloads;
    weft__float_mode mode = weft__float_mode_enter(); // which the driver's threads inherit
    weft_status status = weft__webgpu_api_open(&d->api, &options->search, error);
    uint32_t count = d->api.adapter_count;
    if (!status && options->index >= count)
        status = weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no webgpu:%u: wgpu-native has %u adapter%s",
                            options->index, count, count == 1 ? "" : "s");
    if (!status) status = connect_to(d, &d->api.adapters[options->index], error);
    weft__float_mode_leave(mode);
    if (!status) return &d->base;
    close_device(&d->base);
    return NULL;
}

static uint64_t query(const weft__device *base, weft_device_key key) {
    const weft__webgpu_device *d = (const weft__webgpu_device *)base;
    switch (key) {
    case WEFT_CAP_F64:
    case WEFT_CAP_CALLS:
    case WEFT_CAP_SAME_BITS:
    case WEFT_CAP_SUBNORMALS:
    case WEFT_CAP_FUSED_MULTIPLY_ADD:
    case WEFT_CAP_ATOMICS_64:
    case WEFT_CAP_BINDLESS:
    case WEFT_CAP_MEMORY_FENCE:
    case WEFT_CAP_CONCURRENT_STREAMS: return 0;
    case WEFT_CAP_WARP_SIZE: return 1;
    case WEFT_CAP_TIMESTAMPS: return d->has_timestamps;
    case WEFT_CAP_MAX_BLOCK_THREADS:
        return weft__min(weft__min(d->limits.block_threads, WEFT__MAX_BLOCK_THREADS),
                         weft__min(d->limits.block_size[0], d->limits.block_size[1]));
    case WEFT_CAP_SHARED_MEMORY_SIZE: return weft__min(d->limits.shared_bytes, WEFT__MAX_SHARED_BYTES);
    case WEFT_CAP_MAX_BUFFER_SIZE: return d->largest_buffer;
    case WEFT_CAP_LOCAL_MEMORY_SIZE: // with more, llvmpipe takes minutes to compile, and NVIDIA's driver loses the
                                     // device
        return 32 << 10;
    case WEFT_CAP_MAX_LOOP_TURNS: return d->is_llvmpipe ? WEBGPU_LLVMPIPE_TURNS : UINT64_MAX;
    case WEFT_CAP_MEMORY_GRANULARITY: return WEFT__ALLOCATION_ALIGNMENT;
    // WebGPU tells neither.
    case WEFT_CAP_COMPUTE_UNITS: return base->is_software ? weft__core_count() : 1;
    case WEFT_CAP_MEMORY_SIZE: return base->is_software ? weft__memory_size() : d->largest_buffer;
    default: return weft__full_capability(key);
    }
}

const weft__backend weft__webgpu_backend = {
    .name = "webgpu",
    .gpu = true,
    .enumerate = enumerate,
    .open = open_device,
    .language = "wgsl",
    .find_processor = weft__webgpu_find_processor,
    .emit = weft__webgpu_emit,
    .close = close_device,
    .query = query,
    .allocate = weft__webgpu_allocate,
    .deallocate = weft__webgpu_deallocate,
    .fence_create = weft__webgpu_fence_create,
    .fence_destroy = weft__webgpu_fence_destroy,
    .fence_passed = weft__webgpu_fence_passed,
    .fence_wait = weft__webgpu_fence_wait,
    .fence_elapsed = weft__webgpu_fence_elapsed,
    .compile = weft__webgpu_compile,
    .load = weft__webgpu_load,
    .unload = weft__webgpu_unload,
    .queue_create = weft__webgpu_queue_create,
    .queue_destroy = weft__webgpu_queue_destroy,
    .upload = weft__webgpu_upload,
    .download = weft__webgpu_download_bytes,
    .copy = weft__webgpu_copy,
    .fill = weft__webgpu_fill,
    .copy_rows = weft__webgpu_copy_rows,
    .place = weft__webgpu_place,
    .await = weft__webgpu_await,
    .dispatch = weft__webgpu_dispatch,
    .mark = weft__webgpu_mark,
    .passed = weft__webgpu_passed,
    .synchronize = weft__webgpu_synchronize,
};
