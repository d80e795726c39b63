// A stream: a back end's queue, and the resources that its unfinished commands hold.
#ifndef WEFT_RUNTIME_STREAM_H
#define WEFT_RUNTIME_STREAM_H

#include "runtime/validation.h"

// A mark is placed after every so many commands. With the number of marks, this sets the limit on a queue.
enum { WEFT__COMMANDS_PER_MARK = 64 };

struct weft_stream {
    weft__references references; // unused in a device's own stream, which shares the device's
    weft_device *device;
    weft__queue *queue;
    weft_stream *next; // in the device's list
    char *title;       // for messages

    pthread_mutex_t lock; // guards the rest, and calls on the queue

    // A ring in the order of submission. Positions only rise, and wrap by the capacity, a power of two.
    weft__resource **held;
    uint64_t held_begin, held_end, held_capacity;

    uint64_t held_at_mark[WEFT__MARK_COUNT];
    uint64_t marks_passed, marks_placed;
    uint32_t unmarked_commands;

    weft__validation validation;
    weft_error *failure; // found before anybody waited
};

// Not counted as a reference to the device.
weft_stream *weft__stream_open(weft_device *device, const char *title, weft_error **error);
void weft__stream_close(weft_stream *stream);

// Finishes the work of all the device's streams, to get back what it holds. Failures are kept for their waits.
void weft__drain_streams(weft_device *device);

// ---- Submitting, with the lock held: make room, call the back end, hold what the command uses, and count it ----

bool weft__stream_grow(weft_stream *stream, uint32_t count);
void weft__stream_mark(weft_stream *stream);

// False if memory ran out.
static inline bool weft__stream_reserve(weft_stream *stream, uint32_t count) {
    return stream->held_end - stream->held_begin + count <= stream->held_capacity || weft__stream_grow(stream, count);
}

static inline void weft__stream_hold(weft_stream *stream, weft__resource *resource) {
    weft__retain(&resource->references);
    stream->held[stream->held_end++ & (stream->held_capacity - 1)] = resource;
}

static inline void weft__stream_submitted(weft_stream *stream) {
    if (++stream->unmarked_commands >= WEFT__COMMANDS_PER_MARK) weft__stream_mark(stream);
}

// Fails because `what`, which belongs to `owner`, was given to this stream.
weft_status weft__fail_foreign(const weft_stream *stream, const weft_device *owner, const char *what,
                               weft_error **error);

#endif
