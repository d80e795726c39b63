// $WEFT_TRACE: compiles, transfers and kernels, as a file that Perfetto opens.
//
// A traced device has a back end of its own, which stands in front of the real one and puts timed fences round each
// command. So any other device pays nothing.
#ifndef WEFT_RUNTIME_TRACE_TRACE_H
#define WEFT_RUNTIME_TRACE_TRACE_H

#include "runtime/runtime.h"

// For a device that has no queue yet. A file that cannot be written is only a warning.
weft_status weft__trace_device(weft_device *device, weft_error **error);

// These do nothing unless the device is traced. A stream's own queue is its lane 0.
void weft__trace_name_queue(weft__queue *queue, const char *stream_title, uint32_t lane);

// From `start`, by weft__nanoseconds(), until now.
void weft__trace_compile(const weft_device *device, const char *kernel, uint64_t start, bool is_tuned, bool was_cached);

#endif
