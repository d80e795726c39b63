// Turns the fault that a kernel recorded into an error. Every call is made with the stream's lock held.
#ifndef WEFT_RUNTIME_VALIDATION_H
#define WEFT_RUNTIME_VALIDATION_H

#include "runtime/dispatch.h"

// A stream's fault record, and the dispatches that may have written to it since it was last read.
typedef struct weft__validation {
    weft__allocation record; // made for the first such dispatch
    weft__arena arena;
    WEFT__LIST(struct weft__suspect) suspects; // by tag
} weft__validation;

// Notes a dispatch that is about to be queued, and points its launch at the record.
weft_status weft__validation_enrol(weft_stream *stream, weft__packed *packed, weft_error **error);

// If there are such dispatches, waits for them, moves any fault to the stream's `failure`, and clears the record.
void weft__validation_collect(weft_stream *stream);

void weft__validation_free(weft_stream *stream);

#endif
