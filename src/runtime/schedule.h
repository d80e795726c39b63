// What a stream does on threads of its own, each started when first needed.
//
// A back end's queue is given only work that can finish with no help from the host, so waiting for it can never
// deadlock, whatever lock is held. The rest goes into the stream's backlog: a wait whose signal is not queued yet, an
// indirect dispatch, a graph's conditions and callbacks, and every command after those. One thread issues the backlog
// in order, and another runs callbacks.
//
// The device's `schedule` lock guards all that is here, and events. It is taken last, and nothing waits while holding
// it.
#ifndef WEFT_RUNTIME_SCHEDULE_H
#define WEFT_RUNTIME_SCHEDULE_H

#include "runtime/runtime.h"

#include <stdalign.h>

static inline void weft__schedule_lock(weft_device *device) { pthread_mutex_lock(&device->schedule.lock); }
static inline void weft__schedule_unlock(weft_device *device) { pthread_mutex_unlock(&device->schedule.lock); }
static inline void weft__schedule_notify(weft_device *device) { pthread_cond_broadcast(&device->schedule.changed); }
static inline void weft__schedule_wait(weft_device *device) {
    pthread_cond_wait(&device->schedule.changed, &device->schedule.lock);
}

// ---- Commands ----

// What stands between a command and the queue.
typedef enum weft__obstacle {
    OBSTACLE_NONE,
    OBSTACLE_ANY_SIGNAL,     // which the host can still give
    OBSTACLE_EARLIER_SIGNAL, // that is in a backlog, and was submitted before the command
    OBSTACLE_KEPT_SIGNAL,    // that is in a backlog, and may itself be behind the command
    OBSTACLE_CALLBACK,       // which the backlog's own thread is running
} weft__obstacle;

struct weft__backlog;
struct weft__point;

// Heads a struct of its kind's own.
typedef struct weft__command {
    alignas(16) const struct weft__command_kind *kind;
    struct weft__command *next;
    uint64_t held; // the stream's holds before this position are for commands before this one
} weft__command;

typedef struct weft__command_kind {
    weft_status (*issue)(weft_stream *stream, weft__command *command, weft_error **error);

    // Optional, and called with the lock held. A wait that can never end has no obstacle, and fails when it is issued.
    weft__obstacle (*obstacle)(const weft__command *command);

    // Optional, and called with the lock held as the command joins a backlog, where it stays until it is issued.
    void (*join)(weft__command *command, struct weft__backlog *backlog);

    // Optional: the point of an event that it waits for.
    const struct weft__point *(*awaited)(const weft__command *command);

    bool is_dispatch; // so it is dropped after such a wait
} weft__command_kind;

// ---- Backlogs ----

typedef struct weft__backlog {
    weft__command *first, *last; // the first stays while it is being issued
    uint64_t added, issued, dropping_until;
    struct weft__backlog *next; // among the device's that are not empty
    pthread_t thread;
    pthread_cond_t wake;
    bool is_started, is_stopping, is_calling;

    const weft__command *unsearched; // the first that a search for a deadlock has yet to see
    uint64_t searched;               // and its number
} weft__backlog;

// How far a wait goes. A callback may need any lock, so whoever holds one does not wait for it.
typedef enum weft__patience { FOR_DEVICE, FOR_CALLBACKS, FOR_HOST } weft__patience;

// With the stream's lock held. Copies the command's `size` bytes, and after them any `tail`.
weft_status weft__backlog_add(weft_stream *stream, const weft__command *command, size_t size, const void *tail,
                              size_t tail_size, weft_error **error);

// Waits until `count` commands have been issued. If it runs out of patience, or the next waits for the callback that
// this thread is running, it yields false and the `held` of the first that is left.
bool weft__backlog_wait(weft_stream *stream, uint64_t count, weft__patience patience, uint64_t *kept_from);

// Waits while the backlog is long and getting shorter.
void weft__backlog_limit(weft_stream *stream, weft__patience patience);

// For a command's issue(): whether dispatches are being dropped after a wait that failed.
bool weft__backlog_is_dropping(weft_stream *stream);

// For a command's issue() on the backlog's thread. Calls a user's function, which the rest of the stream waits for.
void weft__backlog_call(weft_stream *stream, weft_host_callback function, void *user);

// Fails in such a function of this stream's, whose commands could not finish before it did.
weft_status weft__check_not_holding_up(const weft_stream *stream, weft_error **error);

// With the schedule's lock held: whether one of the first `count` commands waits, through any chain of events, for such
// a function that this thread is running. The launches of a replay make those waits when they take turns.
bool weft__awaits_this_thread(weft_device *device, weft__backlog *backlog, uint64_t count);

// With the stream's lock held. Fails if any of its commands does.
weft_status weft__check_not_awaited(weft_stream *stream, weft_error **error);

weft_status weft__fail_holding_up(const char *title, weft_error **error);

void weft__backlog_stop(weft_stream *stream); // it is empty

// With the schedule's lock held: whether any backlog of the device will move without the host.
bool weft__backlogs_move(const weft_device *device, weft__patience patience);

// ---- Points ----

// A fence, from the submission of the command that places it. That command holds it.
typedef struct weft__point {
    weft__resource resource;
    weft_device *device;
    weft__fence *fence;
    bool is_issued, is_placed; // one that could not be placed counts as passed

    weft__backlog *backlog; // for an event's that is not issued: where its signal is
    uint64_t place;         // and how many commands came before it there

    struct weft__point *next; // in a timeline
    uint64_t value;
} weft__point;

weft__point *weft__point_create(weft_device *device, bool timed, weft_error **error);
void weft__point_release(weft__point *point); // or NULL

// For a command's issue(), which then sets `is_issued` with the lock held.
weft_status weft__point_place(weft_stream *stream, weft__point *point, weft_error **error);

// These are for a point that is issued, and need no lock.
bool weft__point_passed(const weft__point *point);
weft_status weft__point_wait(const weft__point *point, weft_error **error);
weft_status weft__point_await(weft_stream *stream, const weft__point *point, weft_error **error);

// ---- Callbacks ----

typedef struct weft__call {
    void (*run)(weft_stream *stream, struct weft__call *call); // and frees it
    struct weft__call *next;
} weft__call;

typedef struct weft__callbacks {
    weft__call *first, *last;
    uint64_t added, finished;
    pthread_t thread;
    pthread_cond_t wake;
    bool is_started, is_stopping;
} weft__callbacks;

// With the stream's lock held, before a command that will add a call.
weft_status weft__callbacks_start(weft_stream *stream, weft_error **error);
void weft__callbacks_add(weft_stream *stream, weft__call *call);
void weft__callbacks_wait(weft_stream *stream); // for those added so far
void weft__callbacks_stop(weft_stream *stream); // none is left

// Whether this thread runs some stream's callbacks. It must then never wait for a callback, which may be itself or be
// waiting for it.
bool weft__is_in_callback(void);
void weft__enter_callbacks(void); // for the rest of this thread's life

#endif
