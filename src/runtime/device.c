#include "backends/tracer.h"
#include "base/system.h"
#include "runtime/stream.h"
#include "runtime/trace/trace.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// ---- Choosing a device ----

static weft_status open_backend(weft_device *device, const weft__backend *backend, const weft__device_options *options,
                                weft_error **error) {
    weft_error *cause = NULL;
    device->backend = backend;
    device->native = backend->open(options, &cause);
    return weft__fail_with(error, cause);
}

// NAME or NAME:INDEX
static weft_status open_named(weft_device *device, const char *name, weft__device_options options, weft_error **error) {
    size_t length = strcspn(name, ":");
    weft_error *cause = NULL;
    const weft__backend *backend = weft__backend_named(name, length, &cause);
    if (!backend) return weft__fail_with(error, cause);
    if (name[length]) {
        const char *digits = name + length + 1;
        size_t count = strspn(digits, "0123456789");
        if (!count || count > 9 || digits[count])
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "'%s' is not a device: a colon is followed by an index, as in '%s:0'", name,
                              backend->name);
        options.index = (uint32_t)strtoul(digits, NULL, 10);
    }
    return open_backend(device, backend, &options, error);
}

static weft_status open_best(weft_device *device, const weft__device_options *options, weft_error **error) {
    weft_context *context = device->context;
    weft_error *cause = NULL;
    const weft__backend *backend = NULL;
    for (uint32_t i = 0; backend != &weft__cpu_backend; i++) {
        backend = weft__backend_at(i);
        weft_error_release(cause);
        cause = NULL;
        weft_status status = open_backend(device, backend, options, &cause);
        // A wrong setting or index is the caller's to hear of, and no reason to take a slower device.
        if (!status || status == WEFT_ERR_INVALID_ARGUMENT ||
            (options->index && weft_context_device_count(context, backend->name, NULL)))
            return weft__fail_with(error, cause);
        weft__log(context, status == WEFT_ERR_NOT_FOUND || !backend->gpu ? WEFT_LOG_INFO : WEFT_LOG_WARNING,
                  "%s is not used: %s", backend->name, weft_error_message(cause));
    }
    // The last to fail was cpu, whose error says how to get it.
    weft_status status = open_backend(device, &weft__interp_backend, options, error);
    if (!status && !atomic_exchange(&context->warned_of_interp, true))
        weft__log(context, WEFT_LOG_WARNING, "kernels will run on interp, which is slow, since %s",
                  weft_error_message(cause));
    weft_error_release(cause);
    return status;
}

static weft_status choose_tracer(weft_device *device, const weft_device_desc *desc, weft_error **error) {
    const char *setting = weft__setting("WEFT_TRACER");
    bool is_set = setting && strcasecmp(setting, "native") != 0;
    if (is_set && strcasecmp(setting, "portable") != 0)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_TRACER is '%s', which is not portable or native",
                          setting);
    device->portable_tracer = desc->portable_tracer || is_set;
    return WEFT_OK;
}

static weft_status open_native(weft_device *device, const weft_device_desc *desc, weft_error **error) {
    weft__device_options options = {.search = device->context->search,
                                    .index = desc->device_index,
                                    .thread_count = desc->thread_count,
                                    .portable_tracer = device->portable_tracer};
    if (desc->name) return open_named(device, desc->name, options, error);
    const char *name = weft__setting("WEFT_DEVICE");
    options.needs_hardware = !name;
    if (options.needs_hardware) return open_best(device, &options, error);
    weft_error *cause = NULL;
    return open_named(device, name, options, &cause) ? weft__fail_while(error, cause, "WEFT_DEVICE is '%s'", name)
                                                     : WEFT_OK;
}

// ---- Lifetime ----

static void init_locks(weft_device *device) {
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->schedule.lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&device->schedule.changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static bool start(weft_device *device, const weft_device_desc *desc, weft_error **error) {
    if (choose_tracer(device, desc, error) || open_native(device, desc, error) || weft__trace_device(device, error))
        return false;
    uint64_t most = device->backend->query(device->native, WEFT_CAP_MAX_BLOCK_THREADS);
    bool lowered = desc->max_block_threads && desc->max_block_threads < most;
    device->max_block_threads = lowered ? desc->max_block_threads : (uint32_t)most;
    device->thread_count = desc->thread_count;
    device->memory_size = device->backend->query(device->native, WEFT_CAP_MEMORY_SIZE);
    device->validate = desc->validate;
    device->unlimited_queue = desc->unlimited_queue;
    device->stream = weft__stream_open(device, weft__duplicate("the device's own stream"), WEFT_STREAM_DESC(), error);
    if (!device->stream) return false;
    weft__log(device->context, WEFT_LOG_INFO, "opened %s: %s", device->backend->name, device->native->name.text);
    return true;
}

weft_device *weft_device_create(weft_context *context, const weft_device_desc *desc, weft_error **error) {
    weft_device_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_device_desc, portable_tracer), desc,
                        "weft_device_desc", error))
        return NULL;
    weft_device *device = weft__allocate(sizeof *device);
    if (!device) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&device->references);
    init_locks(device);
    weft_context_retain(context);
    device->context = context ? context : weft_context_create(NULL, error);
    if (device->context && start(device, &local, error)) return device;
    weft_device_release(device);
    return NULL;
}

weft_device *weft_device_open(const char *name, weft_error **error) {
    return weft_device_create(NULL, WEFT_DEVICE_DESC(.name = name), error);
}

void weft_device_retain(weft_device *device) {
    if (device) weft__retain(&device->references);
}

static bool release_unless_last(weft_device *device) {
    size_t count = atomic_load(&device->references);
    while (count > 1)
        if (atomic_compare_exchange_weak(&device->references, &count, count - 1)) return true;
    return false;
}

// The last reference lasts until the work is done, since callbacks may make and release handles meanwhile.
static void *release_last(void *argument) {
    weft_device *device = argument;
    for (bool is_finished = !device->stream; !is_finished;) {
        is_finished = weft__finish_streams(device);
        if (release_unless_last(device)) return NULL;
    }
    weft__attachment *arrays = atomic_load(&device->arrays);
    if (arrays) arrays->close(arrays);
    if (device->stream) weft__stream_close(device->stream);
    if (device->native) device->backend->close(device->native);
    weft_context_release(device->context);
    pthread_cond_destroy(&device->schedule.changed);
    pthread_mutex_destroy(&device->schedule.lock);
    pthread_mutex_destroy(&device->lock);
    weft__free(device);
    return NULL;
}

void weft_device_release(weft_device *device) {
    if (!device || release_unless_last(device)) return;
    pthread_t thread;
    if (!weft__is_in_callback())
        release_last(device);
    else if (!weft__thread_start(&thread, "weft closing", release_last, device, NULL))
        pthread_detach(thread);
    else
        weft__log(device->context, WEFT_LOG_ERROR,
                  "a device that a callback released stays open, for lack of a thread");
}

// ---- Queries ----

weft_context *weft_device_context(const weft_device *device) { return device ? device->context : NULL; }
const char *weft_device_backend(const weft_device *device) { return device ? device->backend->name : NULL; }
const char *weft_device_model(const weft_device *device) { return device ? device->native->name.text : NULL; }

const weft__tracer *weft__device_tracer(const weft_device *device) {
    return device->backend->tracer && !device->portable_tracer ? device->backend->tracer(device->native) : NULL;
}

static weft_tracer tracer_kind(const weft_device *device) {
    const weft__tracer *tracer = weft__device_tracer(device);
    return tracer ? tracer->kind : WEFT_TRACER_PORTABLE;
}

uint64_t weft_device_query(const weft_device *device, weft_device_key key) {
    if (!device) return 0;
    weft__attachment *arrays = key > WEFT_STAT_CACHE_HITS ? atomic_load(&device->arrays) : NULL;
    uint64_t answer = arrays ? arrays->query(arrays, key) : 0;
    if (answer) return answer;
    switch (key) {
    case WEFT_CAP_GPU: return device->backend->gpu && !device->native->is_software;
    case WEFT_CAP_CALLER_SUBMISSION: return true; // recordings need nothing of a back end
    case WEFT_CAP_MAX_BLOCK_THREADS: return device->max_block_threads;
    case WEFT_CAP_RAY_TRACER: return tracer_kind(device);
    case WEFT_CAP_HOST_MEMORY:
    case WEFT_CAP_CUDA_MEMORY: return device->backend->memory == key;
    case WEFT_STAT_COMPILES: return atomic_load(&device->compiles);
    case WEFT_STAT_CACHE_HITS: return atomic_load(&device->cache_hits);
    default: return device->backend->query(device->native, key);
    }
}
