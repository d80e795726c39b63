// A stream: a back end's queue, the resources that its unfinished commands hold, and what it keeps back from the queue.
#ifndef WEFT_RUNTIME_STREAM_H
#define WEFT_RUNTIME_STREAM_H

#include "runtime/loan.h"
#include "runtime/recording.h"
#include "runtime/reports.h"
#include "runtime/schedule.h"

// A mark is placed after every so many commands. With the number of marks, this sets the limit on a queue.
enum { WEFT__COMMANDS_PER_MARK = 64 };

struct weft_stream {
    weft__references references; // unused in a device's own stream, which shares the device's
    weft_device *device;
    char *title; // for messages
    weft_stream_tag tag;
    bool is_wrapped;            // its commands go into a stream of the user's
    weft__loan *loan;           // of that, or NULL
    weft__recording *recording; // unless NULL, there is no queue, and of the rest only `lock` and `batch` are used

    // Guarded by the device's lock.
    weft_stream *next;
    bool is_abandoned; // released by someone who could not wait for it

    pthread_mutex_t lock;
    bool is_deferring; // the backlog is not empty. A command's issue() can read this too
    weft__reports reports;
    struct {
        uint32_t depth; // while this is not 0, only `thread` submits
        pthread_t thread;
        pthread_cond_t ended;
    } batch;

    // A ring in the order of submission. Positions only rise, and wrap by the capacity, a power of two.
    weft__resource **held;
    uint64_t held_begin, held_end, held_capacity;
    uint64_t held_at_begin; // of the command that is being submitted

    // These belong to the backlog's thread while the stream is deferring, and otherwise to the holder of the lock.
    weft__queue *queue;
    weft__queue *lanes[WEFT__MAX_LANES - 1]; // beside it, for routines
    _Atomic uint32_t side_lanes;             // how many of those are open. It rises with the lock held
    uint64_t held_at_mark[WEFT__MARK_COUNT];
    uint64_t marks_passed, marks_placed;
    uint32_t unmarked_commands;

    // Guarded by the schedule's lock.
    weft__backlog backlog;
    weft__callbacks callbacks;
    weft_error *failure; // for the next wait
};

// ---- Lifetime and waiting ----

// Reads and checks a descriptor for `call`, and yields the title of the stream, which is a `noun`.
char *weft__read_stream_desc(const char *call, const weft_device *device, const char *noun,
                             const weft_stream_desc *desc, weft_stream_desc *local, weft_error **error);

// Not counted as a reference to the device. It takes `title`, which is NULL if memory ran out.
weft_stream *weft__stream_open(weft_device *device, char *title, const weft_stream_desc *desc, weft_error **error);

// For the last reference to a device, and never in a callback. Waits for the work of the streams that are left, and
// yields whether nothing more was submitted meanwhile. Only then can the device's own stream be closed.
bool weft__finish_streams(weft_device *device);
void weft__stream_close(weft_stream *stream);

// Finishes the commands of all the device's streams, as far as they can go without the host, to get back what they
// hold. Failures are kept for their waits.
void weft__drain_streams(weft_device *device);

// Reads each stretch that is not empty after the stream's earlier commands, and waits for that as
// weft_stream_synchronize() does, but not for callbacks. The caller frees the copies, also on failure.
weft_status weft__stream_fetch(weft_stream *stream, uint32_t count, const weft__stretch *stretches, void **copies,
                               weft_error **error);

// Keeps `cause`, whose reference it takes and which may be NULL, for the next wait, unless there is an earlier one.
void weft__stream_fail(weft_stream *stream, weft_error *cause);

// Fails because `what`, which belongs to `owner`, was given to this stream.
weft_status weft__fail_foreign(const weft_stream *stream, const weft_device *owner, const char *what,
                               weft_error **error);

// ---- Submitting ----
// Every command goes the same way: begin, queue any number of parts, hold what they use, and end. In between the stream
// is locked, so create no buffer and compile nothing.

// `needs` is the least tag that takes the command: COPY for a transfer. Any other is refused with the name of the
// command's `kernel`. There is room for `holds` resources. After a failure there is nothing to end.
weft_status weft__stream_begin(weft_stream *stream, weft_stream_tag needs, const char *kernel, uint32_t holds,
                               weft_error **error);
void weft__stream_end(weft_stream *stream);

// The first two steps of beginning. The lock is taken once no other thread is in the middle of a batch.
weft_status weft__check_tag(const weft_stream *stream, weft_stream_tag needs, const char *kernel, weft_error **error);
void weft__stream_lock(weft_stream *stream);

// Between these, which nest, other threads' commands wait. The stream is not locked. After a failure there is nothing
// to end.
weft_status weft__batch_begin(weft_stream *stream, weft_error **error);
void weft__batch_end(weft_stream *stream);

// These go to the back end now, or are copied into the backlog. What they point to must be held.
weft_status weft__stream_queue(weft_stream *stream, weft__command *command, size_t size, weft_error **error);
weft_status weft__stream_transfer(weft_stream *stream, const weft__transfer *transfer, weft_error **error);

// With the lock held, sees to it that there are `count` lanes, of which the stream's own queue is the first.
weft_status weft__stream_open_lanes(weft_stream *stream, uint32_t count, weft_error **error);

// Keeps the resource until the command is done.
static inline void weft__stream_hold(weft_stream *stream, weft__resource *resource) {
    weft__retain(&resource->references);
    stream->held[stream->held_end++ & (stream->held_capacity - 1)] = resource;
}

// All those steps, for a command that any stream takes and that holds one resource.
weft_status weft__stream_submit(weft_stream *stream, weft__command *command, size_t size, weft__resource *held,
                                weft_error **error);

// Likewise for one transfer, whose regions lie in these storages. NULL stands for host memory, which is the caller's
// unless `host` holds it. These two also take a recording.
weft_status weft__stream_submit_transfer(weft_stream *stream, const weft__transfer *transfer, weft__storage *to,
                                         weft__storage *from, weft__resource *host, weft_error **error);
weft_status weft__stream_submit_fill(weft_stream *stream, const weft__stretch *stretch, uint8_t byte,
                                     weft_error **error);

// Hands a transfer to a queue of the back end's.
weft_status weft__queue_transfer(const weft__backend *backend, weft__queue *queue, const weft__transfer *transfer,
                                 weft_error **error);

// For a command's issue(): waits for all that is in the queue, and reads what it left.
weft_status weft__stream_read_now(weft_stream *stream, void *data, const weft__allocation *from, uint64_t offset,
                                  uint64_t size, weft_error **error);

// For the backlog's thread, with no lock held, when it has queued this command or a part of it.
void weft__stream_count_deferred(weft_stream *stream, const weft__command *command);

// With the lock held and loans postponed, lets go of the holds before `position`.
void weft__stream_release_until(weft_stream *stream, uint64_t position);

#endif
