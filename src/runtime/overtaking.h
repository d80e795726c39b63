// A dispatch takes its accels' editions, and code for the storages in its bindless arrays, when it is submitted. If it
// then waits for a signal that is yet to be given, another stream can build or update in the belief that it goes first.
// The dispatch would not see that, so it is worth a warning.
#ifndef WEFT_RUNTIME_OVERTAKING_H
#define WEFT_RUNTIME_OVERTAKING_H

#include "runtime/accel.h"

// While a dispatch is being submitted, and holds the subject. `served` are the storages that its code knows.
void weft__commit_to_edition(weft_stream *stream, weft__edition *edition);
void weft__commit_to_storages(weft_stream *stream, weft_bindless_array *array, uint32_t served);

// After `stream` has replaced the accel's edition, or updated the array. No lock is held, since they may log.
void weft__warn_of_build(const weft_stream *stream, const weft_accel *accel, const weft__edition *replaced);
void weft__warn_of_update(const weft_stream *stream, const weft_bindless_array *array);

#endif
