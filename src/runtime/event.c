// Points, and the reusable events that are made of them. Each signal is a new point, so a wait keeps the one that it
// meant, whatever is signalled later.
#include "base/number.h"
#include "runtime/stream.h"

#include <weft/event.h>

// ---- Points ----

static void destroy_point(weft__resource *resource) {
    weft__point *point = (weft__point *)resource;
    point->device->backend->fence_destroy(point->device->native, point->fence);
    weft__free(point);
}

weft__point *weft__point_create(weft_device *device, bool timed, weft_error **error) {
    weft__point *point = weft__allocate(sizeof *point);
    if (!point) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&point->resource, destroy_point);
    point->device = device;
    point->fence = device->backend->fence_create(device->native, timed, error);
    if (point->fence) return point;
    weft__free(point);
    return NULL;
}

void weft__point_release(weft__point *point) {
    if (point) weft__resource_release(&point->resource);
}

weft_status weft__point_place(weft_stream *stream, weft__point *point, weft_error **error) {
    weft_status status = stream->device->backend->place(stream->queue, point->fence, error);
    point->is_placed = !status;
    return status;
}

bool weft__point_passed(const weft__point *point) {
    return !point->is_placed || point->device->backend->fence_passed(point->device->native, point->fence);
}

weft_status weft__point_wait(const weft__point *point, weft_error **error) {
    return point->is_placed ? point->device->backend->fence_wait(point->device->native, point->fence, error) : WEFT_OK;
}

weft_status weft__point_await(weft_stream *stream, const weft__point *point, weft_error **error) {
    return point->is_placed ? stream->device->backend->await(stream->queue, point->fence, error) : WEFT_OK;
}

// ---- Lifetime ----

struct weft_event {
    weft__references references;
    weft_device *device;
    char *title;
    bool timed;
    weft__point *latest; // a reference, or NULL
};

weft_event *weft_event_create(weft_device *device, const weft_event_desc *desc, weft_error **error) {
    weft_event_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_event_desc, reserved), desc, "weft_event_desc",
                        error) ||
        weft__check_reserved(local.reserved, "weft_event_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    char *title = weft__title("event", local.label);
    weft_event *event = title ? weft__allocate(sizeof *event) : NULL;
    if (!event) {
        weft__free(title);
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&event->references);
    weft_device_retain(device);
    event->device = device;
    event->title = title;
    event->timed = local.timed;
    return event;
}

void weft_event_retain(weft_event *event) {
    if (event) weft__retain(&event->references);
}

void weft_event_release(weft_event *event) {
    if (!event || !weft__release(&event->references)) return;
    weft__point_release(event->latest);
    weft_device_release(event->device);
    weft__free(event->title);
    weft__free(event);
}

// A reference, or NULL if it was never signalled.
static weft__point *latest_of(weft_event *event, bool *is_issued) {
    weft__schedule_lock(event->device);
    weft__point *point = event->latest;
    if (point) weft__retain(&point->resource.references);
    *is_issued = !point || point->is_issued;
    weft__schedule_unlock(event->device);
    return point;
}

// ---- On a stream ----

typedef struct point_command {
    weft__command base;
    weft__point *point;
} point_command;

static weft_status issue_signal(weft_stream *stream, weft__command *command, weft_error **error) {
    weft__point *point = ((point_command *)command)->point;
    weft_status status = weft__point_place(stream, point, error);
    weft__schedule_lock(stream->device);
    point->is_issued = true;
    weft__schedule_unlock(stream->device);
    return status;
}

static void locate_signal(weft__command *command, weft__backlog *backlog) {
    weft__point *point = ((point_command *)command)->point;
    point->backlog = backlog;
    point->place = backlog->added;
}

static weft_status issue_wait(weft_stream *stream, weft__command *command, weft_error **error) {
    return weft__point_await(stream, ((point_command *)command)->point, error);
}

static const weft__point *awaited_point(const weft__command *command) {
    return ((const point_command *)command)->point;
}

static weft__obstacle obstacle_of_wait(const weft__command *command) {
    return awaited_point(command)->is_issued ? OBSTACLE_NONE : OBSTACLE_EARLIER_SIGNAL;
}

static weft_status check_event(const char *call, const weft_stream *stream, const weft_event *event,
                               weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !event) return weft__fail_null(error, call, stream ? "event" : "stream");
    return event->device == stream->device ? WEFT_OK : weft__fail_foreign(stream, event->device, event->title, error);
}

static weft_status run_signal(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_signal(stream, command->handle, error);
}

static weft_status run_wait(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_wait(stream, command->handle, error);
}

static void release_event(void *event) { weft_event_release(event); }

static weft_status record(weft_stream *stream, weft_event *event, bool is_signal, weft_error **error) {
    weft_event_retain(event);
    weft__recorded command = {RECORDED_OTHER, is_signal ? "an event's signal" : "a wait for an event",
                              is_signal ? run_signal : run_wait, .handle = event, .release = release_event};
    return weft__record(stream, &command, error);
}

weft_status weft_stream_signal(weft_stream *stream, weft_event *event, weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_signal, .join = locate_signal};
    weft_status status = check_event(__func__, stream, event, error);
    if (status) return status;
    if (stream->recording) return record(stream, event, true, error);
    weft_error *cause = NULL;
    weft__point *spare = weft__point_create(event->device, event->timed, &cause);
    point_command command = {{.kind = &kind}, spare};
    if (spare && !weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 1, &cause)) {
        weft__stream_hold(stream, &spare->resource);
        if (!weft__stream_queue(stream, &command.base, sizeof command, &cause)) {
            weft__schedule_lock(event->device);
            spare = event->latest;
            event->latest = command.point;
            weft__schedule_unlock(event->device);
        }
        weft__stream_end(stream);
    }
    weft__point_release(spare);
    return weft__fail_with(error, cause);
}

weft_status weft_stream_wait(weft_stream *stream, weft_event *event, weft_error **error) {
    static const weft__command_kind kind = {
        .issue = issue_wait, .obstacle = obstacle_of_wait, .awaited = awaited_point};
    weft_status status = check_event(__func__, stream, event, error);
    if (status) return status;
    if (stream->recording) return record(stream, event, false, error);
    bool is_issued;
    point_command command = {{.kind = &kind}, latest_of(event, &is_issued)};
    if (!command.point) return WEFT_OK;
    status = weft__stream_submit(stream, &command.base, sizeof command, &command.point->resource, error);
    weft__point_release(command.point);
    return status;
}

// ---- On the host ----

// Sets `*point` to a reference to the latest signal, which has passed, or to NULL.
static weft_status wait_for_latest(weft_event *event, weft__point **point, weft_error **error) {
    bool is_issued;
    *point = latest_of(event, &is_issued);
    if (!*point) return WEFT_OK;
    if (!is_issued) {
        weft__schedule_lock(event->device);
        bool is_stuck =
            !(*point)->is_issued && weft__awaits_this_thread(event->device, (*point)->backlog, (*point)->place);
        // After an error, the call that would have queued a signal may have done nothing.
        while (!is_stuck && !(*point)->is_issued &&
               (!weft__pending(error) || weft__backlogs_move(event->device, FOR_CALLBACKS)))
            weft__schedule_wait(event->device);
        is_issued = (*point)->is_issued;
        weft__schedule_unlock(event->device);
        if (!is_issued) return is_stuck ? weft__fail_holding_up(event->title, error) : weft__pending(error);
    }
    weft_error *cause = NULL;
    return weft__point_wait(*point, &cause) ? weft__fail_while(error, cause, "cannot wait for %s", event->title)
                                            : WEFT_OK;
}

weft_status weft_event_synchronize(weft_event *event, weft_error **error) {
    if (!event) return weft__fail_null(error, __func__, "event");
    weft__point *point;
    weft_status status = wait_for_latest(event, &point, error);
    weft__point_release(point);
    return status ? status : weft__pending(error);
}

weft_bool weft_event_is_complete(weft_event *event) {
    if (!event) return false;
    bool is_issued;
    weft__point *point = latest_of(event, &is_issued);
    bool passed = is_issued && (!point || weft__point_passed(point));
    weft__point_release(point);
    return passed;
}

static weft_status wait_for_timestamp(weft_event *event, weft__point **point, weft_error **error) {
    if (!event->timed)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has no timestamp: create it with `timed`",
                          event->title);
    weft_status status = wait_for_latest(event, point, error);
    if (status || (*point && (*point)->is_placed)) return status;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has no timestamp, since no stream has signalled it",
                      event->title);
}

weft_status weft_event_elapsed(weft_event *start, weft_event *end, double *milliseconds, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!start || !end || !milliseconds)
        return weft__fail_null(error, __func__, milliseconds ? "event" : "place for the time");
    weft_device *device = start->device;
    if (end->device != device)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s belongs to another device (%s) than %s does (%s)",
                          end->title, end->device->backend->name, start->title, device->backend->name);
    weft__point *first = NULL, *second = NULL;
    weft_status status = wait_for_timestamp(start, &first, error);
    if (!status) status = wait_for_timestamp(end, &second, error);
    if (!status && first && second) {
        weft__float_mode mode = weft__float_mode_enter();
        status = device->backend->fence_elapsed(device->native, first->fence, second->fence, milliseconds, error);
        weft__float_mode_leave(mode);
    }
    weft__point_release(first);
    weft__point_release(second);
    return status;
}
