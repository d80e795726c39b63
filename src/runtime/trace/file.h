// A trace file, in the JSON form of Chrome's trace events. Every device of the process shares it, and it is whole after
// each write, so nothing has to happen at exit. Thread-safe.
#ifndef WEFT_RUNTIME_TRACE_FILE_H
#define WEFT_RUNTIME_TRACE_FILE_H

#include "runtime/runtime.h"

typedef struct weft__trace_file weft__trace_file;

// It lasts as long as the process. Failures, now or later, are logged once, and then nothing more is written. NULL if
// memory ran out.
weft__trace_file *weft__trace_file_open(const weft_context *context, const char *path);
bool weft__trace_file_works(weft__trace_file *file);

// Events gather in a text, and are written together. Each lies on a track: a thread's id, or a number from here.
uint32_t weft__trace_new_track(void);
void weft__trace_put_track(weft__text *events, uint32_t track, const char *name);

// Starts what an event says of itself. The caller adds any members of its "args".
void weft__trace_describe(weft__text *description, const char *category, const char *name);

// The times are weft__nanoseconds().
void weft__trace_put_span(const weft__trace_file *file, weft__text *events, uint32_t track,
                          const weft__text *description, uint64_t start, uint64_t end);

// Frees `events`, and yields an errno or 0. That is for the second, which may call the user's log, and so needs no lock
// to be held.
int weft__trace_write(weft__trace_file *file, weft__text *events);
void weft__trace_warn(const weft__trace_file *file, const weft_context *context, int cause);

#endif
