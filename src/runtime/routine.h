// A routine is work that has been checked and packed once, to be queued any number of times. It never changes once it
// is queued, so each launch just holds it.
//
// It is a row of segments, each of which starts when the last has finished. One of device work may spread over side
// queues, called lanes, which leave the stream's own queue at its start and rejoin it at its end. So to the rest of the
// stream it is one command. A callback or a condition needs the host, and goes through the backlog.
#ifndef WEFT_RUNTIME_ROUTINE_H
#define WEFT_RUNTIME_ROUTINE_H

#include "runtime/dispatch.h"

#define WEFT__ALWAYS UINT32_MAX

// A back end's graph, which the routines that differ only in their arguments share.
typedef struct weft__native {
    weft__resource resource;
    weft_device *device;
    pthread_mutex_t lock;      // for the rest
    weft__native_graph *graph; // NULL once the back end has refused it
    uint64_t version;          // of the routine whose arguments it has
} weft__native;

typedef enum weft__segment_kind {
    SEGMENT_WORK,
    SEGMENT_REPORTER, // one launch of a kernel that prints or is validated, which gets a tag each time
    SEGMENT_CALLBACK,
    SEGMENT_CONDITION,
} weft__segment_kind;

typedef struct weft__segment {
    weft__segment_kind kind;
    uint32_t guard; // the outcome that it runs on, or WEFT__ALWAYS

    weft__action *actions;
    uint32_t action_count, lane_count;
    weft__native *native; // a reference, or NULL
    union {
        struct {
            weft_kernel *kernel;
            const weft__use *uses;
            uint32_t use_count;
        } reporter;
        struct {
            weft_host_callback function;
            void *user;
        } callback;
        struct {
            const weft__allocation *memory;
            uint64_t offset;
            uint32_t outcome; // that holds if the word there is 0. The next holds if it is not
        } condition;
    };
} weft__segment;

// A bindless array that a kernel was prepared for.
typedef struct weft__array_use {
    weft_bindless_array *array; // held as a resource
    uint32_t storages;
} weft__array_use;

typedef struct weft__routine {
    weft__resource resource;
    weft__arena arena;
    weft__segment *segments;
    uint32_t segment_count, outcome_count;
    uint64_t version;   // differs between those that share a weft__native
    const char *kernel; // the label of one that it launches, or NULL
    WEFT__LIST(weft__resource *) held;
    WEFT__LIST(weft__array_use) arrays;
    WEFT__LIST(struct weft__edition *) editions; // of accels, among those held
} weft__routine;

weft__routine *weft__routine_create(weft_error **error);
void weft__routine_release(weft__routine *routine); // or NULL

// These two leave a failure in the routine's arena. The second fills an action, and holds all that it uses.
void weft__routine_hold(weft__routine *routine, weft__resource *resource);
void weft__routine_keep_launch(weft__routine *routine, const weft__packed *packed, weft__action *action);

// False once a bindless array has a storage that its kernels were not compiled for, or an accel has a new edition.
bool weft__routine_is_current(const weft__routine *routine);

// For a finished segment of work with no transfer to or from the host. NULL if the back end does not take it.
weft__native *weft__native_create(weft_device *device, const weft__routine *routine, const weft__segment *segment);

// The caller has begun a batch. After a failure, some segments may have been queued.
weft_status weft__routine_launch(weft_stream *stream, weft__routine *routine, weft_error **error);

#endif
