#include "runtime/stream.h"

enum { FIRST_CAPACITY = 256 };

// ---- What commands hold ----

static bool grow(weft_stream *stream, uint32_t count) {
    uint64_t capacity = stream->held_capacity ? stream->held_capacity : FIRST_CAPACITY;
    while (capacity < stream->held_end - stream->held_begin + count) capacity *= 2;
    weft__resource **held = weft__allocate(capacity * sizeof *held);
    if (!held) return false;
    for (uint64_t i = stream->held_begin; i < stream->held_end; i++)
        held[i & (capacity - 1)] = stream->held[i & (stream->held_capacity - 1)];
    weft__free(stream->held);
    stream->held = held;
    stream->held_capacity = capacity;
    return true;
}

static void release_until(weft_stream *stream, uint64_t position) {
    while (stream->held_begin < position)
        weft__resource_release(stream->held[stream->held_begin++ & (stream->held_capacity - 1)]);
}

static void mark(weft_stream *stream) {
    const weft__backend *backend = stream->device->backend;
    stream->unmarked_commands = 0;
    while (stream->marks_passed < stream->marks_placed) {
        bool full = stream->marks_placed - stream->marks_passed == WEFT__MARK_COUNT;
        uint32_t oldest = stream->marks_passed % WEFT__MARK_COUNT;
        if (!backend->passed(stream->queue, oldest, full && !stream->device->unlimited_queue)) {
            if (full) return;
            break;
        }
        release_until(stream, stream->held_at_mark[oldest]);
        stream->marks_passed++;
    }
    // Doing without a mark only puts off the releases.
    uint32_t slot = stream->marks_placed % WEFT__MARK_COUNT;
    if (backend->mark(stream->queue, slot, NULL)) return;
    stream->held_at_mark[slot] = stream->held_end;
    stream->marks_placed++;
}

// ---- Submitting ----

weft_status weft__stream_begin(weft_stream *stream, weft_stream_tag needs, const char *kernel, uint32_t holds,
                               weft_error **error) {
    if (stream->tag == WEFT_STREAM_COPY && needs != WEFT_STREAM_COPY)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s' cannot run on %s, whose tag is COPY", kernel,
                          stream->title);
    pthread_mutex_lock(&stream->lock);
    if (stream->held_end - stream->held_begin + holds <= stream->held_capacity || grow(stream, holds)) return WEFT_OK;
    pthread_mutex_unlock(&stream->lock);
    return weft__fail_memory(error);
}

void weft__stream_end(weft_stream *stream) {
    if (++stream->unmarked_commands >= WEFT__COMMANDS_PER_MARK) mark(stream);
    pthread_mutex_unlock(&stream->lock);
}

weft_status weft__stream_transfer(weft_stream *stream, const weft__transfer *t, weft_error **error) {
    const weft__backend *backend = stream->device->backend;
    const weft__region *to = &t->to, *from = &t->from;
    if (t->rows > 1 || t->slices > 1) return backend->copy_rows(stream->queue, t, error);
    if (!from->allocation)
        return backend->upload(stream->queue, to->allocation, to->offset, from->host, t->row_size, error);
    if (!to->allocation)
        return backend->download(stream->queue, to->host, from->allocation, from->offset, t->row_size, error);
    return backend->copy(stream->queue, to->allocation, to->offset, from->allocation, from->offset, t->row_size, error);
}

weft_status weft__stream_submit_transfer(weft_stream *stream, const weft__transfer *transfer, weft__storage *to,
                                         weft__storage *from, weft_error **error) {
    weft_status status = weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 2, error);
    if (status) return status;
    status = weft__stream_transfer(stream, transfer, error);
    if (!status && to) weft__stream_hold(stream, &to->resource);
    if (!status && from) weft__stream_hold(stream, &from->resource);
    weft__stream_end(stream);
    return status;
}

// ---- Waiting ----

// Other threads go on submitting meanwhile, unless there is a fault record to read.
static void finish_work(weft_stream *stream, weft_error **failure) {
    pthread_mutex_lock(&stream->lock);
    weft__validation_collect(stream);
    weft__fail_with(failure, stream->failure);
    stream->failure = NULL;
    uint64_t held = stream->held_end, marks = stream->marks_placed;
    stream->unmarked_commands = 0;
    pthread_mutex_unlock(&stream->lock);

    weft_error *cause = NULL;
    stream->device->backend->synchronize(stream->queue, &cause);
    if (cause) weft__fail_while(failure, cause, "work on %s failed", stream->title);

    pthread_mutex_lock(&stream->lock);
    release_until(stream, held);
    if (stream->marks_passed < marks) stream->marks_passed = marks;
    pthread_mutex_unlock(&stream->lock);
}

weft_status weft_stream_synchronize(weft_stream *stream, weft_error **error) {
    if (!stream) return weft__fail_null(error, __func__, "stream");
    weft_error *failure = NULL;
    finish_work(stream, &failure);
    return weft__fail_with(error, failure);
}

void weft__drain_streams(weft_device *device) {
    pthread_mutex_lock(&device->lock);
    for (weft_stream *stream = device->streams; stream; stream = stream->next) {
        pthread_mutex_lock(&stream->lock);
        weft__validation_collect(stream);
        weft_error *cause = NULL;
        device->backend->synchronize(stream->queue, &cause);
        if (cause) weft__fail_while(&stream->failure, cause, "work on %s failed", stream->title);
        release_until(stream, stream->held_end);
        pthread_mutex_unlock(&stream->lock);
    }
    pthread_mutex_unlock(&device->lock);
}

// ---- Lifetime ----

weft_stream *weft__stream_open(weft_device *device, const char *title, weft_error **error) {
    weft_stream *stream = weft__allocate(sizeof *stream);
    char *copy = weft__duplicate(title);
    if (!stream || !copy) weft__fail_memory(error);
    weft__queue *queue = stream && copy ? device->backend->queue_create(device->native, error) : NULL;
    if (!queue) {
        weft__free(stream);
        weft__free(copy);
        return NULL;
    }
    weft__references_init(&stream->references);
    stream->device = device;
    stream->queue = queue;
    stream->title = copy;
    pthread_mutex_init(&stream->lock, NULL);

    pthread_mutex_lock(&device->lock);
    stream->next = device->streams;
    device->streams = stream;
    pthread_mutex_unlock(&device->lock);
    return stream;
}

void weft__stream_close(weft_stream *stream) {
    weft_device *device = stream->device;
    pthread_mutex_lock(&device->lock);
    weft_stream **link = &device->streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    pthread_mutex_unlock(&device->lock);

    weft_error *failure = NULL;
    finish_work(stream, &failure);
    if (failure)
        weft__log(device->context, WEFT_LOG_ERROR, "%s was released with a failure that no wait had reported: %s",
                  stream->title, weft_error_message(failure));
    weft_error_release(failure);

    weft__validation_free(stream);
    device->backend->queue_destroy(stream->queue);
    pthread_mutex_destroy(&stream->lock);
    weft__free(stream->held);
    weft__free(stream->title);
    weft__free(stream);
}

weft_stream *weft_device_stream(weft_device *device) { return device ? device->stream : NULL; }

weft_stream *weft_stream_create(weft_device *device, const weft_stream_desc *desc, weft_error **error) {
    weft_stream_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_stream_desc, print_buffer_size), desc,
                        "weft_stream_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    weft__text title = {0};
    if (local.label)
        weft__text_format(&title, "stream '%s'", local.label);
    else
        weft__text_put(&title, "an unnamed stream");
    if (title.failed) weft__fail_memory(error);
    weft_stream *stream = title.failed ? NULL : weft__stream_open(device, title.data, error);
    weft__text_free(&title);
    if (stream) weft_device_retain(device);
    return stream;
}

void weft_stream_retain(weft_stream *stream) {
    if (stream) weft__retain(stream == stream->device->stream ? &stream->device->references : &stream->references);
}

void weft_stream_release(weft_stream *stream) {
    if (!stream) return;
    weft_device *device = stream->device;
    if (stream != device->stream) {
        if (!weft__release(&stream->references)) return;
        weft__stream_close(stream);
    }
    weft_device_release(device);
}

weft_status weft__fail_foreign(const weft_stream *stream, const weft_device *owner, const char *what,
                               weft_error **error) {
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s belongs to another device (%s) than %s does (%s)", what,
                      owner->backend->name, stream->title, stream->device->backend->name);
}
