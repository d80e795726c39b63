// The way of a command into a stream, and what the stream keeps alive for it.
#include "runtime/stream.h"
#include "runtime/trace/trace.h"

enum { FIRST_CAPACITY = 256 };

// ---- What commands hold ----

static bool grow(weft_stream *stream, uint32_t count) {
    uint64_t capacity = stream->held_capacity ? stream->held_capacity : FIRST_CAPACITY;
    while (capacity < stream->held_end - stream->held_begin + count) capacity *= 2;
    weft__resource **held = weft__allocate(capacity * sizeof(weft__resource *));
    if (!held) return false;
    for (uint64_t i = stream->held_begin; i < stream->held_end; i++)
        held[i & (capacity - 1)] = stream->held[i & (stream->held_capacity - 1)];
    weft__free(stream->held);
    stream->held = held;
    stream->held_capacity = capacity;
    return true;
}

void weft__stream_release_until(weft_stream *stream, uint64_t position) {
    while (stream->held_begin < position)
        weft__resource_release(stream->held[stream->held_begin++ & (stream->held_capacity - 1)]);
}

// Places a mark after the commands that hold what is before `position`, first waiting for the oldest if the queue is at
// its limit. Yields the position before which nothing is in use any more, or 0.
static uint64_t mark(weft_stream *stream, uint64_t position) {
    const weft__backend *backend = stream->device->backend;
    uint64_t unused = 0;
    stream->unmarked_commands = 0;
    while (stream->marks_passed < stream->marks_placed) {
        bool full = stream->marks_placed - stream->marks_passed == WEFT__MARK_COUNT;
        uint32_t oldest = stream->marks_passed % WEFT__MARK_COUNT;
        if (!backend->passed(stream->queue, oldest, full && !stream->device->unlimited_queue)) {
            if (full) return unused;
            break;
        }
        unused = stream->held_at_mark[oldest];
        stream->marks_passed++;
    }
    // Doing without a mark only puts off the releases.
    uint32_t slot = stream->marks_placed % WEFT__MARK_COUNT;
    if (backend->mark(stream->queue, slot, NULL)) return unused;
    stream->held_at_mark[slot] = position;
    stream->marks_placed++;
    return unused;
}

void weft__stream_count_deferred(weft_stream *stream, const weft__command *command) {
    if (++stream->unmarked_commands < WEFT__COMMANDS_PER_MARK) return;
    uint64_t unused = mark(stream, command->held);
    weft__loans_postpone();
    pthread_mutex_lock(&stream->lock);
    weft__stream_release_until(stream, unused);
    pthread_mutex_unlock(&stream->lock);
    weft__enter_callbacks(); // the function of a loan must not wait for this thread
    weft__loans_resume();
}

// ---- Commands ----

weft_status weft__check_tag(const weft_stream *stream, weft_stream_tag needs, const char *kernel, weft_error **error) {
    if (stream->tag != WEFT_STREAM_COPY || needs == WEFT_STREAM_COPY) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s' cannot run on %s, whose tag is COPY", kernel,
                      stream->title);
}

void weft__stream_lock(weft_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    while (stream->batch.depth && !pthread_equal(stream->batch.thread, pthread_self()))
        pthread_cond_wait(&stream->batch.ended, &stream->lock);
}

weft_status weft__batch_begin(weft_stream *stream, weft_error **error) {
    weft_status status = weft__check_not_holding_up(stream, error);
    if (status) return status;
    weft__loans_postpone();
    weft__stream_lock(stream);
    stream->batch.depth++;
    stream->batch.thread = pthread_self();
    pthread_mutex_unlock(&stream->lock);
    return WEFT_OK;
}

void weft__batch_end(weft_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    if (!--stream->batch.depth) pthread_cond_broadcast(&stream->batch.ended);
    pthread_mutex_unlock(&stream->lock);
    weft__loans_resume();
}

weft_status weft__stream_begin(weft_stream *stream, weft_stream_tag needs, const char *kernel, uint32_t holds,
                               weft_error **error) {
    weft_status status = weft__check_tag(stream, needs, kernel, error);
    if (status) return status;
    if (stream->recording)
        return weft__fail(error, WEFT_ERR_UNSUPPORTED, "%s was given a command that cannot be recorded", stream->title);
    weft__stream_lock(stream);
    status = stream->is_deferring ? weft__check_not_holding_up(stream, error) : WEFT_OK;
    if (!status && stream->is_wrapped) status = stream->device->backend->check_wrapped(stream->queue, error);
    if (status) {
        pthread_mutex_unlock(&stream->lock);
        return status;
    }
    stream->held_at_begin = stream->held_end;
    if (stream->held_end - stream->held_begin + holds <= stream->held_capacity || grow(stream, holds)) return WEFT_OK;
    pthread_mutex_unlock(&stream->lock);
    return weft__fail_memory(error);
}

void weft__stream_end(weft_stream *stream) {
    bool is_deferring = stream->is_deferring;
    bool marks = !is_deferring && ++stream->unmarked_commands >= WEFT__COMMANDS_PER_MARK;
    if (marks) {
        weft__loans_postpone();
        weft__stream_release_until(stream, mark(stream, stream->held_end));
    }
    pthread_mutex_unlock(&stream->lock);
    if (marks) weft__loans_resume();
    if (is_deferring && !stream->device->unlimited_queue) weft__backlog_limit(stream, FOR_DEVICE);
}

static bool has_obstacle(weft_device *device, const weft__command *command) {
    if (!command->kind->obstacle) return false;
    weft__schedule_lock(device);
    weft__obstacle obstacle = command->kind->obstacle(command);
    weft__schedule_unlock(device);
    return obstacle != OBSTACLE_NONE;
}

weft_status weft__stream_queue(weft_stream *stream, weft__command *command, size_t size, weft_error **error) {
    if (stream->is_deferring || has_obstacle(stream->device, command))
        return weft__backlog_add(stream, command, size, NULL, 0, error);
    return command->kind->issue(stream, command, error);
}

weft_status weft__stream_submit(weft_stream *stream, weft__command *command, size_t size, weft__resource *held,
                                weft_error **error) {
    weft_status status = weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 1, error);
    if (status) return status;
    status = weft__stream_queue(stream, command, size, error);
    if (!status) weft__stream_hold(stream, held);
    weft__stream_end(stream);
    return status;
}

weft_status weft__stream_open_lanes(weft_stream *stream, uint32_t count, weft_error **error) {
    for (uint32_t open = stream->side_lanes; open + 1 < count; open++) {
        weft_error *cause = NULL;
        stream->lanes[open] = stream->device->backend->queue_create(stream->device->native, &cause);
        if (cause) return weft__fail_with(error, cause);
        weft__trace_name_queue(stream->lanes[open], stream->title, open + 1);
        stream->side_lanes = open + 1;
    }
    return WEFT_OK;
}

// ---- Transfers ----

typedef struct transfer_command {
    weft__command base;
    weft__transfer transfer;
} transfer_command;

weft_status weft__queue_transfer(const weft__backend *backend, weft__queue *queue, const weft__transfer *t,
                                 weft_error **error) {
    const weft__region *to = &t->to, *from = &t->from;
    if (t->rows > 1 || t->slices > 1) return backend->copy_rows(queue, t, error);
    if (!from->allocation) return backend->upload(queue, to->allocation, to->offset, from->host, t->row_size, error);
    if (!to->allocation) return backend->download(queue, to->host, from->allocation, from->offset, t->row_size, error);
    return backend->copy(queue, to->allocation, to->offset, from->allocation, from->offset, t->row_size, error);
}

static weft_status issue_transfer(weft_stream *stream, weft__command *command, weft_error **error) {
    return weft__queue_transfer(stream->device->backend, stream->queue, &((transfer_command *)command)->transfer,
                                error);
}

weft_status weft__stream_transfer(weft_stream *stream, const weft__transfer *transfer, weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_transfer};
    transfer_command command = {{.kind = &kind}, *transfer};
    return weft__stream_queue(stream, &command.base, sizeof command, error);
}

static weft_status run_transfer(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft__stream_submit_transfer(stream, &command->transfer, command->to, command->from, command->held, error);
}

weft_status weft__stream_submit_transfer(weft_stream *stream, const weft__transfer *transfer, weft__storage *to,
                                         weft__storage *from, weft__resource *host, weft_error **error) {
    if (stream->recording) {
        weft__recorded command = {RECORDED_TRANSFER, "a transfer", run_transfer,         .to = to,
                                  .from = from,      .held = host, .transfer = *transfer};
        return weft__record(stream, &command, error);
    }
    weft_status status = weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 2, error);
    if (status) return status;
    // A wait for it would fail, and the caller's memory might then be gone before the transfer ran.
    if (!host && (!to || !from)) status = weft__check_not_awaited(stream, error);
    if (!status) status = weft__stream_transfer(stream, transfer, error);
    if (!status && to) weft__stream_hold(stream, &to->resource);
    if (!status && from) weft__stream_hold(stream, &from->resource);
    if (!status && host) weft__stream_hold(stream, host);
    weft__stream_end(stream);
    return status;
}

typedef struct fill_command {
    weft__command base;
    weft__stretch stretch;
    uint8_t byte;
} fill_command;

static weft_status issue_fill(weft_stream *stream, weft__command *base, weft_error **error) {
    const fill_command *command = (fill_command *)base;
    const weft__stretch *stretch = &command->stretch;
    return stream->device->backend->fill(stream->queue, &stretch->storage->allocation, stretch->offset, stretch->size,
                                         command->byte, error);
}

static weft_status run_fill(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    weft__stretch stretch = {command->to, command->fill.offset, command->fill.size};
    return weft__stream_submit_fill(stream, &stretch, command->fill.byte, error);
}

weft_status weft__stream_submit_fill(weft_stream *stream, const weft__stretch *stretch, uint8_t byte,
                                     weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_fill};
    if (stream->recording) {
        weft__recorded command = {RECORDED_FILL, "a fill", run_fill, .to = stretch->storage,
                                  .fill = {stretch->offset, stretch->size, byte}};
        return weft__record(stream, &command, error);
    }
    fill_command command = {{.kind = &kind}, *stretch, byte};
    return weft__stream_submit(stream, &command.base, sizeof command, &stretch->storage->resource, error);
}

weft_status weft__stream_read_now(weft_stream *stream, void *data, const weft__allocation *from, uint64_t offset,
                                  uint64_t size, weft_error **error) {
    const weft__backend *backend = stream->device->backend;
    weft_error *cause = NULL;
    if (!backend->download(stream->queue, data, from, offset, size, &cause) &&
        !backend->synchronize(stream->queue, &cause))
        return WEFT_OK;
    return weft__fail_while(error, cause, "work on %s failed", stream->title);
}
