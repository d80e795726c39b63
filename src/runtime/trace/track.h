// A track follows one queue: it times each command with two fences, and writes those that have finished.
#ifndef WEFT_RUNTIME_TRACE_TRACK_H
#define WEFT_RUNTIME_TRACE_TRACK_H

#include "runtime/trace/file.h"

typedef struct weft__traced_device {
    weft__backend front;
    const weft__backend *real;
    weft__device *native;
    const weft_context *context;
    weft__trace_file *file;
    uint32_t number;     // among the traced devices of the process
    bool has_timestamps; // otherwise each command is waited for, and timed by the host

    pthread_mutex_t lock; // for the rest, and for all tracks. Only the back end's own locks are taken inside it
    struct weft__track *tracks;
    weft__fence *anchor; // a recent fence, whose time by the host's clock is known
    uint64_t anchor_time;
} weft__traced_device;

// One command.
typedef struct weft__trace_span {
    weft__text description;
    struct weft__trace_span *next;
    weft__fence *begin, *end;      // the second is NULL if there is nothing to write
    uint64_t begin_time, end_time; // without timestamps
} weft__trace_span;

// Gives the queue a track, or does without if memory ran out. The first queue of a device is idle.
void weft__track_open(weft__queue *queue);
void weft__track_close(weft__queue *queue); // it is idle

// Round a command. Beginning takes the description. NULL is a span that will not be written. Ending yields `status`.
weft__trace_span *weft__trace_begin(weft__queue *queue, weft__text *description);
weft_status weft__trace_end(weft__queue *queue, weft__trace_span *span, weft_status status);

// Writes the commands that have finished, on all the device's queues.
void weft__tracks_collect(weft__traced_device *device);

#endif
