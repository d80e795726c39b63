// Instances, and the device memory that they keep for reuse.
#include "gpujs/gpujs.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <weft/recording.h>

static const char *device_of_mode(const char *mode) {
    static const char *const gpu_modes[] = {"gpu", "webgl", "webgl2", "headlessgl", "async"};
    for (size_t i = 0; mode && i < WEFT__COUNT_OF(gpu_modes); i++)
        if (strcmp(mode, gpu_modes[i]) == 0) return NULL;
    if (mode && strcmp(mode, "webasm") == 0) return "cpu";
    return mode && strcmp(mode, "dev") == 0 ? "interp" : mode;
}

static weft_status check_stream(const weft_device *device, const weft_stream *stream, weft_error **error) {
    if (stream && weft_stream_device(stream) != device)
        return REFUSE(error, "the stream belongs to another device than the gpu.js instance does");
    return WEFT_OK;
}

weft_js *weft_js_create(const weft_js_desc *desc, weft_error **error) {
    weft_js_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_js_desc, no_cache), desc, "weft_js_desc", error))
        return NULL;
    weft_device *device = local.device ? local.device : weft_stream_device(local.stream);
    if (check_stream(device, local.stream, error)) return NULL;
    weft_device_retain(device);
    if (!device) device = weft_device_open(device_of_mode(local.mode), error);
    weft_js *js = device ? weft__allocate(sizeof *js) : NULL;
    if (!js) {
        if (device) weft__fail_memory(error);
        weft_device_release(device);
        return NULL;
    }
    weft__references_init(&js->references);
    js->device = device;
    js->stream = local.stream ? local.stream : weft_device_stream(device);
    weft_stream_retain(js->stream);
    js->epoch = 1;
    js->compiling = *WEFT_KERNEL_DESC(.fast_math = local.fast_math, .unchecked = local.unchecked,
                                      .validate = local.validate, .no_cache = local.no_cache);
    if (getrandom(&js->seeds, sizeof js->seeds, GRND_NONBLOCK) != sizeof js->seeds)
        js->seeds = (uint64_t)time(NULL) << 32 ^ (uintptr_t)js;

    pthread_mutexattr_t nesting;
    pthread_mutexattr_init(&nesting);
    pthread_mutexattr_settype(&nesting, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&js->lock, &nesting);
    pthread_mutexattr_destroy(&nesting);
    return js;
}

weft_device *weft_js_device(const weft_js *js) { return js ? js->device : NULL; }

weft_status weft__gpujs_enter(weft_js *js, const char *call, weft_error **error) {
    weft_status status = weft__pending(error);
    if (status) return status;
    if (!js) {
        weft__fail_null(error, call, "instance");
        return WEFT_ERR_INVALID_ARGUMENT;
    }
    weft__gpujs_lock(js);
    if (!js->is_destroyed) return WEFT_OK;
    weft__gpujs_unlock(js);
    REFUSE(error, "%s(): the gpu.js instance has been destroyed", call);
    return WEFT_ERR_INVALID_ARGUMENT;
}

weft_status weft__gpujs_check_readable(const weft_js *js, weft_error **error) {
    if (js->trace) return REFUSE(error, "nothing can be read back inside a combined kernel: use weft_js_run() there");
    if (weft_stream_is_recording(js->stream))
        return REFUSE(error, "nothing can be read back while the instance's stream is a recording: use weft_js_run()");
    return WEFT_OK;
}

weft_status weft_js_set_stream(weft_js *js, weft_stream *stream, weft_error **error) {
    weft_status status = weft__gpujs_enter(js, __func__, error);
    if (status) return status;
    status = js->trace ? REFUSE(error, "the stream cannot change inside a combined kernel")
                       : check_stream(js->device, stream, error);
    weft_stream *old = NULL;
    if (!stream) stream = weft_device_stream(js->device);
    if (!status && stream != js->stream) {
        old = js->stream;
        js->stream = stream;
        weft_stream_retain(stream);
        js->epoch++;
        weft__gpujs_free_spares(js);
    }
    weft__gpujs_unlock(js);
    weft_stream_release(old); // which may wait
    return status;
}

weft_status weft_js_add_function(weft_js *js, const weft_js_function_desc *desc, weft_error **error) {
    weft_status status = weft__gpujs_enter(js, __func__, error);
    if (status) return status;
    weft_js_function_desc local;
    weft_error *cause = NULL;
    if (weft__gpujs_read_function_desc(&local, desc, &cause)) return weft__gpujs_leave(js, cause, error);
    if (local.native && js->kernels)
        REFUSE(&cause, "a native function cannot be added to an instance that has a kernel: add it first, or to the "
                       "kernel itself");
    weft__gpujs_library_add(&js->library, &js->arena, &local, &cause);
    return weft__gpujs_leave(js, cause, error);
}

weft_status weft_js_inject_native(weft_js *js, const char *text, weft_error **error) {
    weft_status status = weft__gpujs_enter(js, __func__, error);
    if (status) return status;
    const char *kept = weft__arena_duplicate(&js->arena, text);
    if (kept || !text) js->library.injected = kept;
    weft__gpujs_unlock(js);
    return kept || !text ? WEFT_OK : weft__fail_memory(error);
}

void weft_js_destroy(weft_js *js) {
    if (!js) return;
    weft__gpujs_lock(js);
    js->is_destroyed = true;
    while (js->kernels) weft_js_kernel_destroy(js->kernels);
    weft_image_release(js->canvas);
    js->canvas = NULL;
    weft__gpujs_free_spares(js);
    weft__gpujs_unlock(js);
}

void weft_js_retain(weft_js *js) {
    if (js) weft__retain(&js->references);
}

void weft_js_release(weft_js *js) {
    if (!js || !weft__release(&js->references)) return;
    if (js->splitter) weft__gpujs_kernel_free(js->splitter);
    weft_kernel_release(js->painter);
    weft_image_release(js->canvas);
    weft__gpujs_free_spares(js);
    weft_stream_release(js->stream);
    weft_device_release(js->device);
    pthread_mutex_destroy(&js->lock);
    weft__arena_free(&js->arena);
    weft__free(js);
}

// ---- Storage ----
// Commands on one stream take effect in order, so a buffer can be given out again at once, with no wait and no call to
// the driver. A recording's buffers are released instead, which is what lets a graph do without them.

static weft_buffer *take_spare(weft_js *js, uint32_t index) {
    weft_buffer *buffer = js->spare[index];
    js->spare_count--;
    for (; index < js->spare_count; index++) js->spare[index] = js->spare[index + 1];
    return buffer;
}

void weft__gpujs_free_spares(weft_js *js) {
    while (js->spare_count) weft_buffer_release(js->spare[--js->spare_count]);
}

static void keep_spare(weft_js *js, weft_buffer *buffer) {
    if (js->spare_count == WEFT__GPUJS_SPARE_BUFFERS) weft_buffer_release(take_spare(js, 0));
    js->spare[js->spare_count++] = buffer;
    uint64_t total = 0;
    for (uint32_t i = 0; i < js->spare_count; i++) total += js->spare[i]->size;
    while (total > js->device->memory_size / 8) {
        total -= js->spare[0]->size;
        weft_buffer_release(take_spare(js, 0));
    }
}

weft__gpujs_storage *weft__gpujs_storage_wrap(weft_buffer *buffer, weft_error **error) {
    weft__gpujs_storage *storage = *error ? NULL : weft__allocate(sizeof *storage);
    if (!storage) {
        weft__fail_memory(error);
        weft_buffer_release(buffer);
        return NULL;
    }
    *storage = (weft__gpujs_storage){.holders = 1, .buffer = buffer};
    return storage;
}

weft__gpujs_storage *weft__gpujs_storage_create(weft_js *js, uint64_t size, weft_error **error) {
    if (*error) return NULL;
    // A buffer cannot be empty, so an empty array is zeros, which is what reading past its end gives.
    static const float zeros[12];
    if (!size)
        return weft__gpujs_storage_wrap(
            weft_buffer_create(js->device, WEFT_BUFFER_DESC(.size = sizeof zeros, .data = zeros), error), error);
    weft_buffer *buffer = NULL;
    for (uint32_t i = js->spare_count; i-- > 0 && !buffer;)
        if (js->spare[i]->size == size) buffer = take_spare(js, i);
    const weft_buffer_desc *desc = WEFT_BUFFER_DESC(.label = "texture", .size = size);
    if (!buffer && js->spare_count) buffer = weft_buffer_create(js->device, desc, NULL);
    if (!buffer) {
        weft__gpujs_free_spares(js);
        buffer = weft_buffer_create(js->device, desc, error);
    }
    weft__gpujs_storage *storage = weft__gpujs_storage_wrap(buffer, error);
    if (storage && !weft_stream_is_recording(js->stream)) storage->epoch = js->epoch;
    return storage;
}

void weft__gpujs_storage_drop(weft_js *js, weft__gpujs_storage *storage) {
    if (!storage || --storage->holders) return;
    if (storage->epoch == js->epoch && !js->is_destroyed)
        keep_spare(js, storage->buffer);
    else
        weft_buffer_release(storage->buffer);
    weft__free(storage);
}
