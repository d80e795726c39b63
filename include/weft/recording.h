// A recording is a stream whose commands are checked and kept, but not run. Give it to anything that takes a stream;
// then submit what it has as one batch, discard it, or capture it as a graph (replay.h). Each of those leaves it empty,
// to record again. Thread-safe.
//
// Value arguments are copied and resources are kept alive, as on any stream. Host memory that is given to a transfer
// is not touched until the command runs.
#ifndef WEFT_RECORDING_H
#define WEFT_RECORDING_H

#include <weft/stream.h>

// `desc` may be NULL. Release it with weft_stream_release(), which discards what it has.
//
// Nothing can be read back from a recording, so weft_stream_synchronize() fails on one. The commands before that call
// may point to memory that is then given up, so submitting or capturing them fails too, and discards them.
WEFT_API weft_stream *weft_recording_create(weft_device *device, const weft_stream_desc *desc, weft_error **error);

WEFT_API weft_bool weft_stream_is_recording(const weft_stream *stream);

// How many commands it has. 0 for any other stream.
WEFT_API uint64_t weft_recording_count(weft_stream *recording);

// Queues the commands on `stream`, with no other thread's between them, and does not wait. Those that touch different
// memory may overlap, and the result is that of running them in order. `stream` may be another recording.
// A failure empties the recording too, but an error that was there already leaves it as it is.
WEFT_API weft_status weft_recording_submit(weft_stream *recording, weft_stream *stream, weft_error **error);

// Drops the commands, so its callbacks never run. It does nothing to NULL or to any other stream.
WEFT_API void weft_recording_discard(weft_stream *recording);

// For a library that records on its caller's behalf, and must learn whether its results will come to be. `function` is
// called once, by the call that ends the commands recorded so far. If they go to another recording, so does the watch.
typedef uint32_t weft_recording_end;
enum {
    WEFT_RECORDING_SUBMITTED = 1, // to `stream`, which is otherwise NULL
    WEFT_RECORDING_DISCARDED = 2, // or a submission or a capture failed
    WEFT_RECORDING_CAPTURED = 3,  // they run only when the graph does
};
typedef void (*weft_recording_callback)(weft_recording_end end, weft_stream *stream, void *user);
WEFT_API weft_status weft_recording_watch(weft_stream *recording, weft_recording_callback function, void *user,
                                          weft_error **error);

#endif
