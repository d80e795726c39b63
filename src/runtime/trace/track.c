#include "runtime/trace/track.h"

#include "base/clock.h"
#include "runtime/trace/trace.h"

#include <math.h>

enum {
    COLLECT_EVERY = 64,       // commands
    MOST_SPANS = 1024,        // on a track. Past that, submitting waits
    ANCHOR_LIFE = 1000000000, // in nanoseconds. CUDA gives a time as a float, which is coarse for a longer one
};

typedef struct weft__track {
    struct weft__track *next;
    uint32_t id;
    weft__text name; // until it is written, with the first span

    weft__trace_span *first, *last;
    uint32_t count;
    uint64_t busy_until;

    // The last fence of the last span that was written. The command that places a fence may outlast its passing, so
    // this is kept until a later one has passed.
    weft__fence *spent;
} weft__track;

// NULL if it could not be placed.
static weft__fence *place_fence(const weft__traced_device *d, weft__queue *queue) {
    weft__fence *fence = d->real->fence_create(d->native, d->has_timestamps, NULL);
    if (!fence || !d->real->place(queue, fence, NULL)) return fence;
    d->real->fence_destroy(d->native, fence);
    return NULL;
}

static void destroy_fence(const weft__traced_device *d, weft__fence *fence) {
    if (fence) d->real->fence_destroy(d->native, fence);
}

static uint64_t time_of_passing(const weft__traced_device *d, weft__fence *fence) {
    d->real->fence_wait(d->native, fence, NULL);
    return weft__nanoseconds();
}

// ---- Collecting. The device's lock is held. ----

static weft__fence *last_fence(const weft__trace_span *span) { return span->end ? span->end : span->begin; }

static bool read_times(const weft__traced_device *d, weft__trace_span *span) {
    double since_anchor, length;
    if (!d->has_timestamps) return true;
    if (!d->anchor || d->real->fence_elapsed(d->native, d->anchor, span->begin, &since_anchor, NULL) ||
        d->real->fence_elapsed(d->native, span->begin, span->end, &length, NULL))
        return false;
    span->begin_time = d->anchor_time + (uint64_t)llround(since_anchor * 1e6);
    span->end_time = span->begin_time + (uint64_t)llround(fmax(length, 0) * 1e6);
    return true;
}

static void write_span(weft__traced_device *d, weft__track *track, weft__trace_span *span, weft__text *events) {
    if (track->name.size) weft__trace_put_track(events, track->id, track->name.data);
    weft__text_free(&track->name);
    // Rounding must not make a queue's commands overlap, or start together, which a viewer would take for nesting.
    uint64_t start = span->begin_time > track->busy_until ? span->begin_time : track->busy_until;
    track->busy_until = span->end_time > start ? span->end_time : start + 1;
    weft__trace_put_span(d->file, events, track->id, &span->description, start, track->busy_until);
    if (!d->anchor || span->begin_time < d->anchor_time + ANCHOR_LIFE) return;
    weft__fence *old = d->anchor;
    d->anchor = span->begin;
    d->anchor_time = span->begin_time;
    span->begin = old;
}

static void collect(weft__traced_device *d, weft__track *track, weft__text *events) {
    for (weft__trace_span *span; (span = track->first) && d->real->fence_passed(d->native, last_fence(span));) {
        if (span->end && read_times(d, span)) write_span(d, track, span, events);
        destroy_fence(d, track->spent);
        track->spent = last_fence(span);
        if (span->end) destroy_fence(d, span->begin);
        track->first = span->next;
        track->count--;
        weft__text_free(&span->description);
        weft__free(span);
    }
}

// Events are written before the lock is let go, so that a thread which finds none to collect knows them to be in the
// file.
static void write_and_unlock(weft__traced_device *d, weft__text *events) {
    int cause = weft__trace_write(d->file, events);
    pthread_mutex_unlock(&d->lock);
    weft__trace_warn(d->file, d->context, cause);
}

void weft__tracks_collect(weft__traced_device *device) {
    weft__text events = {0};
    pthread_mutex_lock(&device->lock);
    for (weft__track *track = device->tracks; track; track = track->next) collect(device, track, &events);
    write_and_unlock(device, &events);
}

// ---- Spans ----

weft__trace_span *weft__trace_begin(weft__queue *queue, weft__text *description) {
    const weft__traced_device *d = queue->device->traced;
    weft__trace_span *span = queue->track ? weft__allocate(sizeof *span) : NULL;
    if (span) span->begin = place_fence(d, queue);
    if (!span || !span->begin) {
        weft__text_free(description);
        weft__free(span);
        return NULL;
    }
    span->description = *description;
    if (!d->has_timestamps) span->begin_time = time_of_passing(d, span->begin);
    return span;
}

weft_status weft__trace_end(weft__queue *queue, weft__trace_span *span, weft_status status) {
    weft__traced_device *d = queue->device->traced;
    weft__track *track = queue->track;
    if (!span) return status;
    if (!status) span->end = place_fence(d, queue);
    if (span->end && !d->has_timestamps) span->end_time = time_of_passing(d, span->end);

    weft__text events = {0};
    pthread_mutex_lock(&d->lock);
    *(track->first ? &track->last->next : &track->first) = span;
    track->last = span;
    if (++track->count >= MOST_SPANS) d->real->fence_wait(d->native, last_fence(track->first), NULL);
    if (track->count % COLLECT_EVERY == 0) collect(d, track, &events);
    write_and_unlock(d, &events);
    return status;
}

// ---- Tracks ----

// The first fence of a queue may be slow, so the second is the anchor. It passed a little before the host hears so,
// which keeps a command from seeming to start before it was submitted.
static void set_clock(weft__traced_device *d, weft__queue *queue) {
    for (int i = 0; i < 2; i++) {
        destroy_fence(d, d->anchor);
        d->anchor = place_fence(d, queue);
        d->real->synchronize(queue, NULL);
        d->anchor_time = weft__nanoseconds();
    }
}

void weft__track_open(weft__queue *queue) {
    weft__traced_device *d = queue->device->traced;
    weft__track *track = queue->track = weft__allocate(sizeof *track);
    if (!track) return;
    track->id = weft__trace_new_track();
    pthread_mutex_lock(&d->lock);
    if (d->has_timestamps && !d->tracks) set_clock(d, queue);
    track->next = d->tracks;
    d->tracks = track;
    pthread_mutex_unlock(&d->lock);
}

void weft__trace_name_queue(weft__queue *queue, const char *stream_title, uint32_t lane) {
    if (!queue->track) return;
    weft__traced_device *d = queue->device->traced;
    pthread_mutex_lock(&d->lock);
    weft__text_format(&queue->track->name, "%s #%u: %s", d->real->name, d->number, stream_title);
    if (lane) weft__text_format(&queue->track->name, ", lane %u", lane);
    pthread_mutex_unlock(&d->lock);
}

void weft__track_close(weft__queue *queue) {
    weft__traced_device *d = queue->device->traced;
    weft__track *track = queue->track;
    if (!track) return;
    weft__text events = {0};
    d->real->synchronize(queue, NULL);
    pthread_mutex_lock(&d->lock);
    collect(d, track, &events);
    weft__track **link = &d->tracks;
    while (*link != track) link = &(*link)->next;
    *link = track->next;
    write_and_unlock(d, &events);
    destroy_fence(d, track->spent);
    weft__text_free(&track->name);
    weft__free(track);
}
