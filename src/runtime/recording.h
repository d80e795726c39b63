// What a recording keeps. A command is checked by its usual call, which then hands it here rather than to a queue. It
// is kept as the caller gave it, so that running it later takes the same way as any other.
#ifndef WEFT_RUNTIME_RECORDING_H
#define WEFT_RUNTIME_RECORDING_H

#include "runtime/runtime.h"

#include <weft/recording.h>

// A kernel, its arguments and a size. Its resources are references, and each buffer is a handle that nothing else has.
typedef struct weft__invocation {
    weft_kernel *kernel;
    weft_grid grid;
    uint32_t arg_count;
    weft_arg *args;
} weft__invocation;

// Bytes of a storage.
typedef struct weft__stretch {
    weft__storage *storage;
    uint64_t offset, size;
} weft__stretch;

typedef enum weft__recorded_kind {
    RECORDED_DISPATCH,
    RECORDED_TRANSFER,
    RECORDED_FILL,
    RECORDED_CALLBACK,
    RECORDED_OTHER,
} weft__recorded_kind;

typedef struct weft__recorded {
    weft__recorded_kind kind;
    const char *title; // for messages: "an indirect dispatch"
    weft_status (*run)(weft_stream *stream, const struct weft__recorded *command, weft_error **error);

    weft__invocation invocation; // or zeros
    const char *kernel_label;    // of any kernel that it runs, or NULL. weft__record() takes it from an invocation
    weft__storage *to, *from;    // each one of its handles, or NULL
    weft__resource *held;        // a reference, or NULL. For a transfer, the host memory that it reads
    void *handle;                // a reference, or NULL
    void (*release)(void *handle);

    union {
        weft__transfer transfer;
        struct {
            uint64_t offset, size;
            uint8_t byte;
        } fill;
        struct {
            weft_host_callback function;
            weft_print_callback print;
            void *user;
        } call;
        struct {
            uint32_t first, max_count;
        } entries;
        uint64_t value;
    };
} weft__recorded;

typedef struct weft__watch {
    weft_recording_callback function;
    void *user;
} weft__watch;

// Zero is an empty one.
typedef struct weft__recording {
    weft__arena arena;
    WEFT__LIST(weft__recorded) commands;
    WEFT__LIST(weft__watch) watches;
    bool is_spoilt; // by a wait
} weft__recording;

// Appends a command. It borrows the invocation, the storages and `held`. It takes the reference to `handle`, also on
// failure.
weft_status weft__record(weft_stream *stream, const weft__recorded *command, weft_error **error);

weft_status weft__record_dispatch(weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                                  const weft_arg *args, weft_error **error);

// The answer to a wait.
weft_status weft__recording_spoil(weft_stream *stream, weft_error **error);

// Moves all that `stream` has into `taken`, which is to be ended even if this fails. `call` names the caller.
weft_status weft__recording_take(const char *call, weft_stream *stream, weft__recording *taken, weft_error **error);

// Tells the watchers, or hands them on if `to` is a recording, and frees it all.
void weft__recording_end(weft__recording *taken, weft_recording_end end, weft_stream *to);

void weft__recording_close(weft_stream *stream);

#endif
