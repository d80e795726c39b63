// Making streams, waiting for them, and closing them.
#include "runtime/stream.h"
#include "runtime/trace/trace.h"

// ---- Waiting ----

void weft__stream_fail(weft_stream *stream, weft_error *cause) {
    if (!cause) return;
    weft__schedule_lock(stream->device);
    weft__fail_with(&stream->failure, cause);
    weft__schedule_unlock(stream->device);
}

// A wait would spoil the graph that a CUDA stream is capturing, and say nothing of the work from before that.
static bool is_capturing(const weft_stream *stream) {
    return stream->is_wrapped && stream->device->backend->check_wrapped(stream->queue, NULL) == WEFT_ERR_UNSUPPORTED;
}

static weft_status check_may_wait(weft_stream *stream, weft_error **error) {
    if (!is_capturing(stream)) return weft__check_not_holding_up(stream, error);
    return weft__fail(error, WEFT_ERR_UNSUPPORTED, "nothing can wait for %s while its CUDA stream is capturing a graph",
                      stream->title);
}

// Other threads go on submitting meanwhile, unless there are reports to read. False if it stopped short for lack of
// patience.
static bool finish_commands(weft_stream *stream, weft__patience patience) {
    pthread_mutex_lock(&stream->lock);
    stream->held_at_begin = stream->held_end;
    weft_error *cause = NULL;
    weft__reports_collect(stream, &cause);
    uint64_t held = stream->held_end, deferred = stream->is_deferring ? stream->backlog.added : 0;
    pthread_mutex_unlock(&stream->lock);

    bool is_whole = !deferred || weft__backlog_wait(stream, deferred, patience, &held);
    weft_error *failure = NULL;
    const weft__backend *backend = stream->device->backend;
    backend->synchronize(stream->queue, &failure);
    for (uint32_t i = 0; i < stream->side_lanes && !failure; i++)
        backend->synchronize(stream->lanes[i], &failure); // only for their failures
    if (failure) weft__fail_while(&cause, failure, "work on %s failed", stream->title);
    weft__stream_fail(stream, cause);

    weft__loans_postpone();
    pthread_mutex_lock(&stream->lock);
    weft__stream_release_until(stream, held);
    pthread_mutex_unlock(&stream->lock);
    weft__loans_resume();
    return is_whole;
}

static weft_status report_failure(weft_stream *stream, weft_error **error) {
    weft__schedule_lock(stream->device);
    weft_error *failure = stream->failure;
    stream->failure = NULL;
    weft__schedule_unlock(stream->device);
    return weft__fail_with(error, failure);
}

weft_status weft_stream_synchronize(weft_stream *stream, weft_error **error) {
    if (!stream) return weft__fail_null(error, __func__, "stream");
    if (stream->recording) return weft__recording_spoil(stream, error);
    weft_status status = check_may_wait(stream, error);
    if (status) return status;
    // After an error, the call that would have queued a signal may have done nothing.
    if (!finish_commands(stream, weft__pending(error) ? FOR_CALLBACKS : FOR_HOST) && !weft__pending(error))
        return weft__fail_holding_up(stream->title, error);
    if (!weft__is_in_callback()) weft__callbacks_wait(stream);
    return report_failure(stream, error);
}

static weft_status queue_fetch(weft_stream *stream, const weft__stretch *stretch, void **copy, weft_error **error) {
    *copy = weft__reallocate(NULL, stretch->size);
    if (!*copy) return weft__fail_memory(error);
    weft__transfer row = {
        {.host = *copy}, {&stretch->storage->allocation, .offset = stretch->offset}, stretch->size, 1, 1};
    return weft__stream_submit_transfer(stream, &row, NULL, stretch->storage, NULL, error);
}

// A callback may be waiting to submit to a stream that this thread has in a batch.
weft_status weft__stream_fetch(weft_stream *stream, uint32_t count, const weft__stretch *stretches, void **copies,
                               weft_error **error) {
    weft_status status = check_may_wait(stream, error);
    if (status) return status;
    for (uint32_t i = 0; i < count && !status; i++)
        if (stretches[i].size) status = queue_fetch(stream, &stretches[i], &copies[i], error);
    if (!finish_commands(stream, FOR_CALLBACKS)) {
        if (!status)
            weft__log(stream->device->context, WEFT_LOG_WARNING,
                      "a build is waiting for %s, which waits for a signal that only another thread can now give",
                      stream->title);
        if (!finish_commands(stream, FOR_HOST) && !status) status = weft__fail_holding_up(stream->title, error);
    }
    return status ? status : report_failure(stream, error);
}

void weft__drain_streams(weft_device *device) {
    weft__loans_postpone();
    pthread_mutex_lock(&device->lock);
    for (weft_stream *stream = device->streams; stream; stream = stream->next)
        if (!is_capturing(stream)) finish_commands(stream, FOR_DEVICE);
    pthread_mutex_unlock(&device->lock);
    weft__loans_resume();
}

// ---- Closing ----

static bool threads_are_idle(weft_stream *stream) {
    weft__schedule_lock(stream->device);
    bool idle = !stream->backlog.first && stream->callbacks.finished == stream->callbacks.added;
    weft__schedule_unlock(stream->device);
    return idle;
}

static bool is_idle(weft_stream *stream) {
    if (!threads_are_idle(stream)) return false;
    pthread_mutex_lock(&stream->lock);
    bool idle = stream->held_begin == stream->held_end;
    pthread_mutex_unlock(&stream->lock);
    return idle;
}

// Finishes the stream's work, with all that its callbacks add. False if that needs the host.
static bool run_out(weft_stream *stream) {
    do {
        if (!finish_commands(stream, FOR_CALLBACKS)) return false;
        weft__callbacks_wait(stream);
    } while (!is_idle(stream));
    return true;
}

void weft__stream_close(weft_stream *stream) {
    weft_device *device = stream->device;
    pthread_mutex_lock(&device->lock);
    weft_stream **link = &device->streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    pthread_mutex_unlock(&device->lock);

    weft__backlog_stop(stream);
    weft__callbacks_stop(stream);
    if (stream->failure)
        weft__log(device->context, WEFT_LOG_ERROR, "%s was released with a failure that no wait had reported: %s",
                  stream->title, weft_error_message(stream->failure));
    weft_error_release(stream->failure);

    device->backend->synchronize(stream->queue, NULL); // for a mark, or the clearing of a report
    weft__reports_free(stream);
    for (uint32_t i = 0; i < stream->side_lanes; i++) device->backend->queue_destroy(stream->lanes[i]);
    device->backend->queue_destroy(stream->queue);
    pthread_cond_destroy(&stream->backlog.wake);
    pthread_cond_destroy(&stream->callbacks.wake);
    pthread_cond_destroy(&stream->batch.ended);
    pthread_mutex_destroy(&stream->lock);
    weft__loan_return(stream->loan);
    weft__free(stream->held);
    weft__free(stream->title);
    weft__free(stream);
}

// Closes a stream that has no handle left, or yields false and leaves that to a later call or to the device's end.
static bool close_or_abandon(weft_stream *stream) {
    weft_device *device = stream->device;
    if (!weft__is_in_callback() && run_out(stream)) {
        weft__stream_close(stream);
        return true;
    }
    pthread_mutex_lock(&device->lock);
    stream->is_abandoned = true;
    pthread_mutex_unlock(&device->lock);
    return false;
}

static void close_abandoned(weft_device *device, bool even_busy) {
    weft_stream *stream;
    do {
        pthread_mutex_lock(&device->lock);
        stream = device->streams;
        while (stream && !(stream->is_abandoned && (even_busy || threads_are_idle(stream)))) stream = stream->next;
        if (stream) stream->is_abandoned = false;
        pthread_mutex_unlock(&device->lock);
    } while (stream && close_or_abandon(stream));
}

bool weft__finish_streams(weft_device *device) {
    close_abandoned(device, true);
    if (!run_out(device->stream)) return false;
    pthread_mutex_lock(&device->lock);
    bool is_alone = device->streams == device->stream; // which is the last in the list
    pthread_mutex_unlock(&device->lock);
    return is_alone;
}

// ---- Handles ----

// It has a queue of its own, unless it is given one that is `wrapped`.
static weft_stream *open_stream(weft_device *device, char *title, const weft_stream_desc *desc,
                                const weft_stream_wrap_desc *wrapped, weft_error **error) {
    weft_stream *stream = title ? weft__allocate(sizeof *stream) : NULL;
    if (!stream) weft__fail_memory(error);
    weft__queue *queue = !stream   ? NULL
                         : wrapped ? device->backend->queue_wrap(device->native, wrapped->cuda_stream, error)
                                   : device->backend->queue_create(device->native, error);
    if (!queue) {
        weft__free(stream);
        weft__free(title);
        return NULL;
    }
    weft__references_init(&stream->references);
    stream->device = device;
    stream->queue = queue;
    stream->title = title;
    weft__trace_name_queue(queue, title, 0);
    stream->tag = desc->tag;
    stream->is_wrapped = wrapped != NULL;
    stream->reports.print_size = desc->print_buffer_size;
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->batch.ended, NULL);
    pthread_cond_init(&stream->backlog.wake, NULL);
    pthread_cond_init(&stream->callbacks.wake, NULL);

    pthread_mutex_lock(&device->lock);
    stream->next = device->streams;
    device->streams = stream;
    pthread_mutex_unlock(&device->lock);
    return stream;
}

weft_stream *weft__stream_open(weft_device *device, char *title, const weft_stream_desc *desc, weft_error **error) {
    return open_stream(device, title, desc, NULL, error);
}

weft_stream *weft_device_stream(weft_device *device) { return device ? device->stream : NULL; }

char *weft__read_stream_desc(const char *call, const weft_device *device, const char *noun,
                             const weft_stream_desc *desc, weft_stream_desc *local, weft_error **error) {
    if (weft__pending(error) ||
        weft__read_desc(local, sizeof *local, WEFT__SIZE_THROUGH(weft_stream_desc, print_buffer_size), desc,
                        "weft_stream_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, call, "device");
        return NULL;
    }
    char *title = weft__title(noun, local->label);
    if (!title) weft__fail_memory(error);
    if (!title || local->tag <= WEFT_STREAM_COPY) return title;
    weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s was given %u, which is not a tag", title, local->tag);
    weft__free(title);
    return NULL;
}

static weft_stream *create(const char *call, weft_device *device, const weft_stream_desc *desc,
                           const weft_stream_wrap_desc *wrapped, weft_error **error) {
    weft_stream_desc local;
    char *title = weft__read_stream_desc(call, device, "stream", desc, &local, error);
    if (!title) return NULL;
    if (wrapped && !device->backend->queue_wrap) {
        weft__fail_lacking(error, WEFT_CAP_CUDA_MEMORY, "%s is to wrap a CUDA stream", title);
        weft__free(title);
        return NULL;
    }
    if (!weft__is_in_callback()) close_abandoned(device, false);
    weft_stream *stream = open_stream(device, title, &local, wrapped, error);
    if (stream) weft_device_retain(device);
    return stream;
}

weft_stream *weft_stream_create(weft_device *device, const weft_stream_desc *desc, weft_error **error) {
    return create(__func__, device, desc, NULL, error);
}

weft_stream *weft_stream_wrap(weft_device *device, const weft_stream_wrap_desc *desc, weft_error **error) {
    weft_stream_wrap_desc local;
    weft_stream *stream = NULL;
    const size_t first_size = WEFT__SIZE_THROUGH(weft_stream_wrap_desc, user);
    if (!weft__pending(error) &&
        !weft__read_desc(&local, sizeof local, first_size, desc, "weft_stream_wrap_desc", error))
        stream = create(
            __func__, device,
            WEFT_STREAM_DESC(.label = local.label, .tag = local.tag, .print_buffer_size = local.print_buffer_size),
            &local, error);
    if (!desc || desc->struct_size < first_size || !desc->release) return stream;
    if (stream && (stream->loan = weft__loan_create(desc->release, desc->user))) return stream;
    if (stream) weft__fail_memory(error);
    weft_stream_release(stream);
    desc->release(desc->user);
    return NULL;
}

weft_stream_tag weft_stream_get_tag(const weft_stream *stream) { return stream ? stream->tag : WEFT_STREAM_COMPUTE; }

weft_device *weft_stream_device(const weft_stream *stream) { return stream ? stream->device : NULL; }

void weft_stream_retain(weft_stream *stream) {
    if (stream) weft__retain(stream == stream->device->stream ? &stream->device->references : &stream->references);
}

void weft_stream_release(weft_stream *stream) {
    if (!stream) return;
    weft_device *device = stream->device;
    if (stream != device->stream) {
        if (!weft__release(&stream->references)) return;
        if (stream->recording)
            weft__recording_close(stream);
        else
            close_or_abandon(stream);
    }
    weft_device_release(device);
}

weft_status weft__fail_foreign(const weft_stream *stream, const weft_device *owner, const char *what,
                               weft_error **error) {
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s belongs to another device (%s) than %s does (%s)", what,
                      owner->backend->name, stream->title, stream->device->backend->name);
}
