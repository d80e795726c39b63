// What kernels leave for the host: a fault, and printed messages. Each names its dispatch by a tag, which is an index
// into the stream's list of the dispatches that may have written either since they were last read.
#ifndef WEFT_RUNTIME_REPORTS_H
#define WEFT_RUNTIME_REPORTS_H

#include "runtime/dispatch.h"

typedef struct weft__reporter {
    weft_kernel *kernel; // held as a resource
    const char **titles; // of the resource given for each input, which may be gone by the wait
} weft__reporter;

typedef struct weft__reports {
    weft__allocation fault, prints; // each made for the first dispatch that needs it
    uint32_t print_size;            // as asked for
    weft_print_callback print;
    void *print_user;
    struct weft__batch *batch; // those dispatches, or NULL
} weft__reports;

static inline bool weft__has_reports(const weft_kernel *kernel) {
    return kernel->reports_faults || kernel->signature->prints;
}

// These two are parts of a command. The first notes a dispatch that is about to be queued, and points its launch at the
// buffers. The second reads and clears the buffers, after the commands before it.
weft_status weft__reports_enrol(weft_stream *stream, weft__packed *packed, weft_error **error);
weft_status weft__reports_collect(weft_stream *stream, weft_error **error);

void weft__reports_free(weft_stream *stream);

// In validation.c.
weft_status weft__fail_fault(const weft__reporter *reporter, const weft__fault *fault, weft_error **error);

#endif
