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
    weft_stream_tag tag;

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

// ---- Submitting ----
// Every command goes the same way: begin, queue any number of transfers and launches, hold what they use, and end. In
// between the stream is locked, so allocate no device memory, compile nothing and release no handle.

// `needs` is the least tag that takes the command: COPY for a transfer. Any other is refused with the name of the
// command's `kernel`. There is room for `holds` resources. After a failure there is nothing to end.
weft_status weft__stream_begin(weft_stream *stream, weft_stream_tag needs, const char *kernel, uint32_t holds,
                               weft_error **error);
void weft__stream_end(weft_stream *stream);

// These go to the back end now, or are copied and kept until they can. What they point to must be held.
weft_status weft__stream_transfer(weft_stream *stream, const weft__transfer *transfer, weft_error **error);

// Keeps the resource until the command is done.
static inline void weft__stream_hold(weft_stream *stream, weft__resource *resource) {
    weft__retain(&resource->references);
    stream->held[stream->held_end++ & (stream->held_capacity - 1)] = resource;
}

// A whole command of one transfer, whose regions lie in these storages. NULL stands for host memory.
weft_status weft__stream_submit_transfer(weft_stream *stream, const weft__transfer *transfer, weft__storage *to,
                                         weft__storage *from, weft_error **error);

// Fails because `what`, which belongs to `owner`, was given to this stream.
weft_status weft__fail_foreign(const weft_stream *stream, const weft_device *owner, const char *what,
                               weft_error **error);

#endif
