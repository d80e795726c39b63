// The commands that a stream keeps back, and the thread that issues them. schedule.h says why.
#include "base/system.h"
#include "runtime/stream.h"

#include <string.h>

enum { LONGEST_BACKLOG = WEFT__COMMANDS_PER_MARK * WEFT__MARK_COUNT };

// ---- Which backlogs can move. The schedule's lock is held. ----

static weft__obstacle obstacle_of(const weft__backlog *backlog) {
    if (backlog->is_calling) return OBSTACLE_CALLBACK;
    const weft__command *first = backlog->first;
    return first->kind->obstacle ? first->kind->obstacle(first) : OBSTACLE_NONE;
}

// Backlogs that wait only for each other would do so forever. Such a ring has a timeline in it, whose wait gives way.
static bool can_move(const weft_device *device, const weft__backlog *backlog) {
    weft__obstacle obstacle = obstacle_of(backlog);
    if (obstacle != OBSTACLE_KEPT_SIGNAL) return obstacle == OBSTACLE_NONE;
    for (const weft__backlog *other = device->schedule.backlogs; other; other = other->next) {
        obstacle = obstacle_of(other);
        if (obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_ANY_SIGNAL || obstacle == OBSTACLE_CALLBACK) return false;
    }
    return true;
}

static bool will_move(const weft_device *device, const weft__backlog *backlog, weft__patience patience) {
    return backlog->is_calling ? patience >= FOR_CALLBACKS && !weft__is_in_callback() : can_move(device, backlog);
}

bool weft__backlogs_move(const weft_device *device, weft__patience patience) {
    for (const weft__backlog *backlog = device->schedule.backlogs; backlog; backlog = backlog->next)
        if (will_move(device, backlog, patience)) return true;
    return false;
}

// ---- The thread ----

// NULL when it is time to stop.
static weft__command *await_command(weft_stream *stream, bool *is_dropped) {
    weft_device *device = stream->device;
    weft__backlog *backlog = &stream->backlog;
    weft__schedule_lock(device);
    while (!backlog->first && !backlog->is_stopping) pthread_cond_wait(&backlog->wake, &device->schedule.lock);
    while (backlog->first && !can_move(device, backlog)) weft__schedule_wait(device);
    weft__command *command = backlog->first;
    *is_dropped = command && command->kind->is_dispatch && backlog->issued < backlog->dropping_until;
    weft__schedule_unlock(device);
    return command;
}

// With the last, the queue goes back to whoever submits.
static void remove_first(weft_stream *stream, bool drop_dispatches) {
    weft_device *device = stream->device;
    weft__backlog *backlog = &stream->backlog;
    pthread_mutex_lock(&stream->lock);
    weft__schedule_lock(device);
    weft__command *command = backlog->first;
    backlog->first = command->next;
    backlog->issued++;
    if (drop_dispatches) backlog->dropping_until = backlog->added;
    if (!backlog->first) {
        weft__backlog **link = &device->schedule.backlogs;
        while (*link != backlog) link = &(*link)->next;
        *link = backlog->next;
        stream->is_deferring = false;
    }
    weft__schedule_notify(device);
    weft__schedule_unlock(device);
    pthread_mutex_unlock(&stream->lock);
    weft__free(command);
}

static void *serve(void *argument) {
    weft_stream *stream = argument;
    bool is_dropped;
    for (weft__command *command; (command = await_command(stream, &is_dropped));) {
        weft_error *cause = NULL;
        if (!is_dropped) command->kind->issue(stream, command, &cause);
        bool wait_failed = cause && command->kind->obstacle;
        weft__stream_fail(stream, cause);
        weft__stream_count_deferred(stream, command);
        remove_first(stream, wait_failed);
    }
    return NULL;
}

bool weft__backlog_is_dropping(weft_stream *stream) {
    return stream->is_deferring && stream->backlog.issued < stream->backlog.dropping_until;
}

// ---- Callbacks that hold up the stream ----

static _Thread_local const weft_stream *held_up;

static void set_calling(weft_stream *stream, bool is_calling) {
    weft__schedule_lock(stream->device);
    stream->backlog.is_calling = is_calling;
    weft__schedule_notify(stream->device);
    weft__schedule_unlock(stream->device);
}

void weft__backlog_call(weft_stream *stream, weft_host_callback function, void *user) {
    held_up = stream;
    weft__enter_callbacks();
    set_calling(stream, true);
    function(user);
    set_calling(stream, false);
}

weft_status weft__fail_holding_up(const char *title, weft_error **error) {
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "a graph's callback cannot use %s, which is waiting for it: use another stream, or a copy node",
                      title);
}

weft_status weft__check_not_holding_up(const weft_stream *stream, weft_error **error) {
    return stream == held_up ? weft__fail_holding_up(stream->title, error) : WEFT_OK;
}

static bool search(weft__backlog *backlog, uint64_t count) {
    if (backlog == &held_up->backlog) return true;
    while (backlog->searched < count) {
        const weft__command *command = backlog->unsearched;
        backlog->unsearched = command->next;
        backlog->searched++;
        const weft__point *point = command->kind->awaited ? command->kind->awaited(command) : NULL;
        if (point && !point->is_issued && search(point->backlog, point->place)) return true;
    }
    return false;
}

bool weft__awaits_this_thread(weft_device *device, weft__backlog *backlog, uint64_t count) {
    if (!held_up || !backlog->first) return false;
    for (weft__backlog *each = device->schedule.backlogs; each; each = each->next) {
        each->unsearched = each->first;
        each->searched = each->issued;
    }
    return search(backlog, count);
}

weft_status weft__check_not_awaited(weft_stream *stream, weft_error **error) {
    if (!held_up) return WEFT_OK;
    weft__schedule_lock(stream->device);
    bool is_awaited = weft__awaits_this_thread(stream->device, &stream->backlog, stream->backlog.added);
    weft__schedule_unlock(stream->device);
    return is_awaited ? weft__fail_holding_up(stream->title, error) : WEFT_OK;
}

// ---- Adding and waiting ----

weft_status weft__backlog_add(weft_stream *stream, const weft__command *command, size_t size, const void *tail,
                              size_t tail_size, weft_error **error) {
    weft_device *device = stream->device;
    weft__backlog *backlog = &stream->backlog;
    if (!backlog->is_started) {
        weft_status status = weft__thread_start(&backlog->thread, "weft backlog", serve, stream, error);
        if (status) return status;
        backlog->is_started = true;
    }
    weft__command *copy = weft__allocate(size + tail_size);
    if (!copy) return weft__fail_memory(error);
    memcpy(copy, command, size);
    if (tail) memcpy((char *)copy + size, tail, tail_size);
    copy->held = stream->held_at_begin;

    weft__schedule_lock(device);
    if (backlog->first) {
        backlog->last->next = copy;
    } else {
        backlog->first = copy;
        backlog->next = device->schedule.backlogs;
        device->schedule.backlogs = backlog;
        stream->is_deferring = true;
        pthread_cond_signal(&backlog->wake);
    }
    backlog->last = copy;
    if (copy->kind->join) copy->kind->join(copy, backlog);
    backlog->added++;
    weft__schedule_unlock(device);
    return WEFT_OK;
}

bool weft__backlog_wait(weft_stream *stream, uint64_t count, weft__patience patience, uint64_t *kept_from) {
    weft_device *device = stream->device;
    weft__backlog *backlog = &stream->backlog;
    weft__schedule_lock(device);
    while (backlog->issued < count && (patience == FOR_HOST || weft__backlogs_move(device, patience)) &&
           !weft__awaits_this_thread(device, backlog, backlog->issued + 1))
        weft__schedule_wait(device);
    bool reached = backlog->issued >= count;
    if (!reached) *kept_from = backlog->first->held;
    weft__schedule_unlock(device);
    return reached;
}

void weft__backlog_limit(weft_stream *stream, weft__patience patience) {
    weft_device *device = stream->device;
    const weft__backlog *backlog = &stream->backlog;
    weft__schedule_lock(device);
    while (backlog->added - backlog->issued > LONGEST_BACKLOG && will_move(device, backlog, patience))
        weft__schedule_wait(device);
    weft__schedule_unlock(device);
}

void weft__backlog_stop(weft_stream *stream) {
    weft__backlog *backlog = &stream->backlog;
    if (!backlog->is_started) return;
    weft__schedule_lock(stream->device);
    backlog->is_stopping = true;
    pthread_cond_signal(&backlog->wake);
    weft__schedule_unlock(stream->device);
    pthread_join(backlog->thread, NULL);
}
