// Timeline events, for back ends that have only fences. A signal is a point with a value, and a wait becomes a wait
// for such a point. Until there is one, the wait stays in its stream's backlog.
#include "base/clock.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <time.h>
#include <weft/event.h>

// A fence cannot be waited for with a time limit, so such a wait looks at it, ever less often.
enum { FIRST_PAUSE = 10000, LONGEST_PAUSE = 250000, SECOND = 1000000000 };

struct weft_timeline {
    weft__resource resource;
    weft__references handles; // which share one reference to the resource
    weft_device *device;
    char *title;

    // Guarded by the schedule's lock.
    uint64_t reached;          // as far as is known
    uint64_t promised;         // by the host, or by a signal that is in a queue
    weft__point *first, *last; // references to those signals, until they are seen to have passed
    uint64_t kept_signals;     // submitted, and not in a queue yet
    bool is_released;
};

// ---- The counter. The schedule's lock is held. ----

static void raise_to(uint64_t *counter, uint64_t value) {
    if (*counter < value) *counter = value;
}

static void forget_passed(weft_timeline *timeline) {
    for (weft__point *point; (point = timeline->first);) {
        if (point->value > timeline->reached && !weft__point_passed(point)) return;
        raise_to(&timeline->reached, point->value);
        timeline->first = point->next;
        weft__point_release(point);
    }
}

// Signals of different streams pass in any order, so it looks at all that would reach `wanted`.
static void look_for(weft_timeline *timeline, uint64_t wanted) {
    forget_passed(timeline);
    for (const weft__point *point = timeline->first; point; point = point->next)
        if (point->value >= wanted && point->value > timeline->reached && weft__point_passed(point))
            timeline->reached = point->value;
}

// A reference to the lowest queued signal that reaches a promised `value`, or NULL if the counter has.
static weft__point *signal_for(weft_timeline *timeline, uint64_t value) {
    weft__point *best = NULL;
    if (timeline->reached >= value) return NULL;
    for (weft__point *point = timeline->first; point; point = point->next)
        if (point->value >= value && (!best || point->value < best->value)) best = point;
    if (best) weft__retain(&best->resource.references);
    return best;
}

// ---- Lifetime ----

static void destroy_timeline(weft__resource *resource) {
    weft_timeline *timeline = (weft_timeline *)resource;
    for (weft__point *point = timeline->first, *next; point; point = next) {
        next = point->next;
        weft__point_release(point);
    }
    weft__free(timeline->title);
    weft__free(timeline);
}

weft_timeline *weft_timeline_create(weft_device *device, const weft_timeline_desc *desc, weft_error **error) {
    weft_timeline_desc local;
    if (weft__pending(error) || weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_timeline_desc, label),
                                                desc, "weft_timeline_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    char *title = weft__title("timeline", local.label);
    weft_timeline *timeline = title ? weft__allocate(sizeof *timeline) : NULL;
    if (!timeline) {
        weft__free(title);
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&timeline->resource, destroy_timeline);
    weft__references_init(&timeline->handles);
    weft_device_retain(device);
    timeline->device = device;
    timeline->title = title;
    return timeline;
}

void weft_timeline_retain(weft_timeline *timeline) {
    if (timeline) weft__retain(&timeline->handles);
}

void weft_timeline_release(weft_timeline *timeline) {
    if (!timeline || !weft__release(&timeline->handles)) return;
    weft_device *device = timeline->device;
    weft__schedule_lock(device);
    timeline->is_released = true;
    weft__schedule_notify(device);
    weft__schedule_unlock(device);
    weft__resource_release(&timeline->resource);
    weft_device_release(device);
}

// ---- On a stream ----

// What a signal or a wait holds.
typedef struct step {
    weft__resource resource;
    weft_timeline *timeline; // held as a resource
    uint64_t value;
    weft__point *point; // a reference. A wait has none until it is issued
} step;

typedef struct step_command {
    weft__command base;
    step *step;
} step_command;

static void destroy_step(weft__resource *resource) {
    step *s = (step *)resource;
    weft__point_release(s->point);
    weft__resource_release(&s->timeline->resource);
    weft__free(s);
}

static step *new_step(const char *call, const weft_stream *stream, weft_timeline *timeline, uint64_t value,
                      weft_error **error) {
    step *s = NULL;
    if (!stream || !timeline)
        weft__fail_null(error, call, stream ? "timeline" : "stream");
    else if (timeline->device != stream->device)
        weft__fail_foreign(stream, timeline->device, timeline->title, error);
    else if (!(s = weft__allocate(sizeof *s)))
        weft__fail_memory(error);
    if (!s) return NULL;
    weft__resource_init(&s->resource, destroy_step);
    weft__retain(&timeline->resource.references);
    s->timeline = timeline;
    s->value = value;
    return s;
}

static weft_status run_signal(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_signal_timeline(stream, command->handle, command->value, error);
}

static weft_status run_wait(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_wait_timeline(stream, command->handle, command->value, error);
}

static void release_timeline(void *timeline) { weft_timeline_release(timeline); }

// It takes the step.
static weft_status record(weft_stream *stream, step *s, bool is_signal, weft_error **error) {
    weft__recorded command = {RECORDED_OTHER,
                              is_signal ? "a timeline's signal" : "a wait for a timeline",
                              is_signal ? run_signal : run_wait,
                              .handle = s->timeline,
                              .release = release_timeline,
                              .value = s->value};
    weft_timeline_retain(s->timeline);
    weft__resource_release(&s->resource);
    return weft__record(stream, &command, error);
}

static void count_kept_signal(weft_timeline *timeline, int change) {
    weft__schedule_lock(timeline->device);
    timeline->kept_signals += (uint64_t)change;
    weft__schedule_unlock(timeline->device);
}

static weft_status issue_signal(weft_stream *stream, weft__command *command, weft_error **error) {
    const step *s = ((step_command *)command)->step;
    weft_timeline *timeline = s->timeline;
    weft__point *point = s->point;
    weft_status status = weft__point_place(stream, point, error);
    // It is too late to refuse one that was kept, and others may be waiting for it.
    if (status && !stream->is_deferring) return status;

    weft__schedule_lock(stream->device);
    forget_passed(timeline);
    weft__retain(&point->resource.references);
    point->is_issued = true;
    point->value = s->value;
    *(timeline->first ? &timeline->last->next : &timeline->first) = point;
    timeline->last = point;
    timeline->kept_signals--;
    raise_to(&timeline->promised, s->value);
    weft__schedule_notify(stream->device);
    weft__schedule_unlock(stream->device);
    return status;
}

weft_status weft_stream_signal_timeline(weft_stream *stream, weft_timeline *timeline, uint64_t value,
                                        weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_signal};
    if (weft__pending(error)) return weft__pending(error);
    weft_error *cause = NULL;
    step *s = new_step(__func__, stream, timeline, value, &cause);
    if (!s) return weft__fail_with(error, cause);
    if (stream->recording) return record(stream, s, true, error);
    s->point = weft__point_create(stream->device, false, &cause);
    if (s->point) {
        step_command command = {{.kind = &kind}, s};
        count_kept_signal(timeline, 1);
        if (weft__stream_submit(stream, &command.base, sizeof command, &s->resource, &cause))
            count_kept_signal(timeline, -1);
    }
    weft__resource_release(&s->resource);
    return weft__fail_with(error, cause);
}

static weft__obstacle obstacle_of_wait(const weft__command *command) {
    const step *s = ((const step_command *)command)->step;
    if (s->timeline->promised >= s->value) return OBSTACLE_NONE;
    if (!s->timeline->is_released) return OBSTACLE_ANY_SIGNAL;
    return s->timeline->kept_signals ? OBSTACLE_KEPT_SIGNAL : OBSTACLE_NONE;
}

static weft_status issue_wait(weft_stream *stream, weft__command *command, weft_error **error) {
    step *s = ((step_command *)command)->step;
    weft__schedule_lock(stream->device);
    uint64_t promised = s->timeline->promised;
    s->point = signal_for(s->timeline, s->value);
    weft__schedule_unlock(stream->device);
    if (promised < s->value)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "%s waited for %s to reach %" PRIu64 ", but it was released at %" PRIu64
                          ", so the dispatches after the wait were dropped",
                          stream->title, s->timeline->title, s->value, promised);
    return s->point ? weft__point_await(stream, s->point, error) : WEFT_OK;
}

weft_status weft_stream_wait_timeline(weft_stream *stream, weft_timeline *timeline, uint64_t value,
                                      weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_wait, .obstacle = obstacle_of_wait};
    if (weft__pending(error)) return weft__pending(error);
    weft_error *cause = NULL;
    step_command command = {{.kind = &kind}, new_step(__func__, stream, timeline, value, &cause)};
    if (command.step && stream->recording) return record(stream, command.step, false, error);
    if (command.step) {
        weft__stream_submit(stream, &command.base, sizeof command, &command.step->resource, &cause);
        weft__resource_release(&command.step->resource);
    }
    return weft__fail_with(error, cause);
}

// ---- On the host ----

weft_status weft_timeline_signal(weft_timeline *timeline, uint64_t value, weft_error **error) {
    if (!timeline) return weft__fail_null(error, __func__, "timeline");
    weft__schedule_lock(timeline->device);
    raise_to(&timeline->reached, value);
    raise_to(&timeline->promised, value);
    weft__schedule_notify(timeline->device);
    weft__schedule_unlock(timeline->device);
    return weft__pending(error);
}

uint64_t weft_timeline_value(weft_timeline *timeline) {
    if (!timeline) return 0;
    weft__schedule_lock(timeline->device);
    look_for(timeline, 0);
    uint64_t value = timeline->reached;
    weft__schedule_unlock(timeline->device);
    return value;
}

// With `only_queued`, it returns if the signal would have to come from the host.
static weft_status wait_without_limit(weft_timeline *timeline, uint64_t value, bool only_queued, weft_error **error) {
    weft_device *device = timeline->device;
    weft__schedule_lock(device);
    while (timeline->promised < value && (!only_queued || weft__backlogs_move(device, FOR_CALLBACKS)))
        weft__schedule_wait(device);
    weft__point *point = signal_for(timeline, value);
    weft__schedule_unlock(device);
    weft_error *cause = NULL;
    if (point) weft__point_wait(point, &cause);
    weft__point_release(point);
    return cause ? weft__fail_while(error, cause, "cannot wait for %s", timeline->title) : WEFT_OK;
}

static void wait_briefly(weft_device *device, uint64_t nanoseconds) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    nanoseconds += (uint64_t)until.tv_nsec;
    until.tv_sec += (time_t)(nanoseconds / SECOND);
    until.tv_nsec = (long)(nanoseconds % SECOND);
    pthread_cond_timedwait(&device->schedule.changed, &device->schedule.lock, &until);
}

// Yields the counter.
static uint64_t wait_until_timeout(weft_timeline *timeline, uint64_t value, uint64_t timeout, bool only_queued) {
    weft_device *device = timeline->device;
    uint64_t start = weft__nanoseconds();
    weft__schedule_lock(device);
    for (uint64_t pause = FIRST_PAUSE;; pause = pause < LONGEST_PAUSE / 2 ? 2 * pause : LONGEST_PAUSE) {
        uint64_t waited = weft__nanoseconds() - start;
        look_for(timeline, value);
        bool is_promised = timeline->promised >= value;
        if (timeline->reached >= value || waited >= timeout) break;
        if (only_queued && !is_promised && !weft__backlogs_move(device, FOR_CALLBACKS)) break;
        uint64_t longest = is_promised ? pause : SECOND; // a promise wakes it
        wait_briefly(device, timeout - waited < longest ? timeout - waited : longest);
    }
    uint64_t reached = timeline->reached;
    weft__schedule_unlock(device);
    return reached;
}

weft_status weft_timeline_synchronize(weft_timeline *timeline, uint64_t value, uint64_t timeout, weft_error **error) {
    if (!timeline) return weft__fail_null(error, __func__, "timeline");
    weft_status earlier = weft__pending(error);
    if (timeout == WEFT_FOREVER) {
        weft_status status = wait_without_limit(timeline, value, earlier, error);
        return earlier ? earlier : status;
    }
    uint64_t reached = wait_until_timeout(timeline, value, timeout, earlier);
    if (earlier || reached >= value) return earlier;
    return weft__fail(error, WEFT_ERR_TIMEOUT, "%s was at %" PRIu64 " after %" PRIu64 " ns of waiting for %" PRIu64,
                      timeline->title, reached, timeout, value);
}
