// Asynchronous calls. The downloads are queued with the kernel, and a callback of the stream settles the promise.
#include "gpujs/gpujs.h"
#include "runtime/stream.h"

#include <string.h>
#include <weft/event.h>
#include <weft/js_promise.h>

typedef struct outcome {
    char *key; // NULL for the first
    weft__js_input shape;
    void *data;
} outcome;

typedef struct reaction {
    weft_js_promise_callback function;
    void *user;
} reaction;

struct weft_js_promise {
    weft__references references;
    weft__arena arena;
    outcome *results;
    uint32_t result_count;

    // Until it settles. A stream's failures are reported only by its own wait, which also waits for all later work. So
    // the event serves unless validation may have a report.
    weft_stream *stream;
    weft_event *event;

    pthread_mutex_t lock;
    pthread_cond_t settled;
    bool is_settled;
    weft_error *rejection;
    WEFT__LIST(reaction) reactions;
};

static void settle(void *user) {
    weft_js_promise *promise = user;
    if (promise->event && !promise->rejection)
        weft_event_synchronize(promise->event, &promise->rejection);
    else if (promise->stream)
        weft_stream_synchronize(promise->stream, &promise->rejection);
    for (uint32_t i = 0; i < promise->result_count && !promise->rejection; i++)
        if (promise->results[i].shape.normalized)
            weft__gpujs_flip(&promise->results[i].shape, promise->results[i].data);
    weft_event_release(promise->event);
    weft_stream_release(promise->stream);

    pthread_mutex_lock(&promise->lock);
    promise->is_settled = true;
    pthread_cond_broadcast(&promise->settled);
    pthread_mutex_unlock(&promise->lock);
    for (uint32_t i = 0; i < promise->reactions.count; i++)
        promise->reactions.items[i].function(promise, promise->reactions.items[i].user);
    weft_js_promise_release(promise);
}

static void download(weft_js_promise *promise, const weft_js_texture *whole, weft_error **error) {
    promise->results = WEFT__NEW(&promise->arena, outcome, 1 + whole->part_count);
    for (uint32_t i = 0; promise->results && i <= whole->part_count && !*error; i++) {
        const weft_js_texture *texture = i ? whole->parts[i - 1].texture : whole;
        const char *key = i ? whole->parts[i - 1].key : NULL;
        uint64_t size = weft__gpujs_input_size(&texture->shape);
        outcome *to = &promise->results[promise->result_count++];
        *to = (outcome){weft__arena_duplicate(&promise->arena, key), texture->shape, weft__reallocate(NULL, size)};
        if (!to->data) weft__fail_memory(error);
        weft_stream_download(promise->stream, texture->storage->buffer, 0, to->data, size, error);
    }
    if (promise->arena.failed) weft__fail_memory(error);
}

// Whether the stream will settle it.
static bool queue(weft_js_promise *promise, weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments) {
    weft_js *js = kernel->js;
    weft_error *cause = NULL;
    weft__gpujs_check_readable(js, &cause);
    weft_js_texture *texture = weft__gpujs_run(kernel, count, arguments, STAGE_COPY, &cause);
    if (texture) {
        promise->stream = js->stream;
        weft_stream_retain(js->stream);
        download(promise, texture, &cause);
        if (!js->compiling.validate && !js->device->validate) {
            promise->event = weft_event_create(js->device, NULL, &cause);
            weft_stream_signal(js->stream, promise->event, &cause);
        }
        weft_stream_callback(js->stream, settle, promise, &cause);
    }
    weft_js_texture_release(texture);
    if (cause) promise->rejection = cause;
    return !cause;
}

weft_js_promise *weft_js_exec(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                              weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft_js_promise *promise = weft__allocate(sizeof *promise);
    if (!promise) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&promise->references);
    pthread_mutex_init(&promise->lock, NULL);
    pthread_cond_init(&promise->settled, NULL);
    weft_js_promise_retain(promise); // for settle()
    bool is_queued = false;
    if (!weft__gpujs_kernel_enter(kernel, __func__, true, &promise->rejection)) {
        is_queued = queue(promise, kernel, count, arguments);
        weft__gpujs_unlock(kernel->js);
    }
    if (!is_queued) settle(promise);
    return promise;
}

weft_bool weft_js_promise_is_settled(weft_js_promise *promise) {
    if (!promise) return false;
    pthread_mutex_lock(&promise->lock);
    bool is_settled = promise->is_settled;
    pthread_mutex_unlock(&promise->lock);
    return is_settled;
}

weft_status weft_js_promise_synchronize(weft_js_promise *promise, const char *key, weft_js_value *result,
                                        weft_error **error) {
    if (!promise) return weft__fail_null(error, __func__, "promise");
    if (weft__is_in_callback() && !weft_js_promise_is_settled(promise))
        return REFUSE(error, "a stream's callback cannot wait for a promise, which a callback settles");
    pthread_mutex_lock(&promise->lock);
    while (!promise->is_settled) pthread_cond_wait(&promise->settled, &promise->lock);
    pthread_mutex_unlock(&promise->lock);
    if (promise->rejection) {
        weft_error_retain(promise->rejection);
        return weft__fail_with(error, promise->rejection);
    }
    if (weft__pending(error)) return weft__pending(error);
    for (uint32_t i = key != NULL; i < promise->result_count; i++) {
        if (key && strcmp(promise->results[i].key, key) != 0) continue;
        if (result) {
            *result = weft__gpujs_shape_of(&promise->results[i].shape);
            result->as.data = promise->results[i].data;
        }
        return WEFT_OK;
    }
    return weft__fail(error, WEFT_ERR_NOT_FOUND, "the result has no part '%s'", key ? key : "");
}

weft_status weft_js_promise_then(weft_js_promise *promise, weft_js_promise_callback function, void *user,
                                 weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!promise || !function) return weft__fail_null(error, __func__, promise ? "function" : "promise");
    pthread_mutex_lock(&promise->lock);
    bool is_settled = promise->is_settled;
    bool is_kept = is_settled || WEFT__PUSH(&promise->arena, promise->reactions, (reaction){function, user});
    pthread_mutex_unlock(&promise->lock);
    if (is_settled) function(promise, user);
    return is_kept ? WEFT_OK : weft__fail_memory(error);
}

void weft_js_promise_retain(weft_js_promise *promise) {
    if (promise) weft__retain(&promise->references);
}

void weft_js_promise_release(weft_js_promise *promise) {
    if (!promise || !weft__release(&promise->references)) return;
    for (uint32_t i = 0; i < promise->result_count; i++) weft__free(promise->results[i].data);
    weft_error_release(promise->rejection);
    pthread_cond_destroy(&promise->settled);
    pthread_mutex_destroy(&promise->lock);
    weft__arena_free(&promise->arena);
    weft__free(promise);
}
