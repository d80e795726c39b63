// Host callbacks. They run on a thread that holds no lock and that the device's work never waits for, so they may call
// anything.
#include "base/system.h"
#include "runtime/stream.h"

static _Thread_local bool is_callback_thread;

bool weft__is_in_callback(void) { return is_callback_thread; }
void weft__enter_callbacks(void) { is_callback_thread = true; }

// ---- The thread ----

static void *serve(void *argument) {
    weft_stream *stream = argument;
    weft_device *device = stream->device;
    weft__callbacks *callbacks = &stream->callbacks;
    weft__enter_callbacks();
    weft__schedule_lock(device);
    while (!callbacks->is_stopping) {
        weft__call *call = callbacks->first;
        if (!call) {
            pthread_cond_wait(&callbacks->wake, &device->schedule.lock);
            continue;
        }
        callbacks->first = call->next;
        weft__schedule_unlock(device);
        call->run(stream, call);
        weft__schedule_lock(device);
        callbacks->finished++;
        weft__schedule_notify(device);
    }
    weft__schedule_unlock(device);
    return NULL;
}

weft_status weft__callbacks_start(weft_stream *stream, weft_error **error) {
    weft__callbacks *callbacks = &stream->callbacks;
    if (callbacks->is_started) return WEFT_OK;
    weft_status status = weft__thread_start(&callbacks->thread, "weft callbacks", serve, stream, error);
    callbacks->is_started = !status;
    return status;
}

void weft__callbacks_add(weft_stream *stream, weft__call *call) {
    weft__callbacks *callbacks = &stream->callbacks;
    weft__schedule_lock(stream->device);
    *(callbacks->first ? &callbacks->last->next : &callbacks->first) = call;
    callbacks->last = call;
    callbacks->added++;
    pthread_cond_signal(&callbacks->wake);
    weft__schedule_unlock(stream->device);
}

void weft__callbacks_wait(weft_stream *stream) {
    weft__schedule_lock(stream->device);
    for (uint64_t count = stream->callbacks.added; stream->callbacks.finished < count;)
        weft__schedule_wait(stream->device);
    weft__schedule_unlock(stream->device);
}

void weft__callbacks_stop(weft_stream *stream) {
    weft__callbacks *callbacks = &stream->callbacks;
    if (!callbacks->is_started) return;
    weft__schedule_lock(stream->device);
    callbacks->is_stopping = true;
    pthread_cond_signal(&callbacks->wake);
    weft__schedule_unlock(stream->device);
    pthread_join(callbacks->thread, NULL);
}

// ---- The user's callbacks ----

typedef struct host_call {
    weft__call base;
    weft__point *point; // a reference
    weft_host_callback function;
    void *user;
} host_call;

typedef struct call_command {
    weft__command base;
    host_call *call;
} call_command;

// It runs on a failed device too, since it may have something to free. The stream's wait gives the cause.
static void run_host_call(weft_stream *stream, weft__call *base) {
    (void)stream;
    host_call call = *(host_call *)base;
    weft__free(base);
    weft__point_wait(call.point, NULL);
    weft__point_release(call.point);
    call.function(call.user);
}

static weft_status issue_call(weft_stream *stream, weft__command *command, weft_error **error) {
    host_call *call = ((call_command *)command)->call;
    weft_status status = weft__point_place(stream, call->point, error);
    if (status && !stream->is_deferring) return status;
    // It is too late to refuse one that was kept.
    if (status) stream->device->backend->synchronize(stream->queue, NULL);
    weft__callbacks_add(stream, &call->base);
    return status;
}

static weft_status submit(weft_stream *stream, host_call *call, weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_call};
    weft_status status = weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 1, error);
    if (status) return status;
    weft__stream_hold(stream, &call->point->resource);
    call_command command = {{.kind = &kind}, call};
    status = weft__callbacks_start(stream, error);
    if (!status) status = weft__stream_queue(stream, &command.base, sizeof command, error);
    weft__stream_end(stream);
    return status;
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_callback(stream, command->call.function, command->call.user, error);
}

weft_status weft_stream_callback(weft_stream *stream, weft_host_callback function, void *user, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !function) return weft__fail_null(error, __func__, stream ? "function" : "stream");
    if (stream->recording) {
        weft__recorded command = {RECORDED_CALLBACK, "a callback", run_recorded, .call = {function, .user = user}};
        return weft__record(stream, &command, error);
    }
    host_call *call = weft__allocate(sizeof *call);
    if (!call) return weft__fail_memory(error);
    weft_error *cause = NULL;
    *call = (host_call){{.run = run_host_call}, weft__point_create(stream->device, false, &cause), function, user};
    if (call->point && !submit(stream, call, &cause)) return WEFT_OK;
    weft__point_release(call->point);
    weft__free(call);
    return weft__fail_with(error, cause);
}
