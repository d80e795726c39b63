// Lazy arrays and chunked vectors through the Arrow C data interface. A column of numbers is rows of one lane, and a
// fixed-size list of n numbers is rows of n lanes. This header only names Arrow's structs, so Arrow's abi.h may come
// before it, after it, or not at all. Thread-safe, and so are the release callbacks.
#ifndef WEFT_ARROW_H
#define WEFT_ARROW_H

#include <weft/array.h>

struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

// ---- Taking columns ----
// These move from `array` or `source`, also when they fail, so it is left released. A schema is only read. Nulls are
// refused. A device with WEFT_CAP_HOST_MEMORY uses the values in place, and any other gets a copy. With a NULL device,
// they are copied on the host.

// Like every array, the result may be a failed one.
WEFT_API weft_array *weft_array_from_arrow(weft_device *device, const struct ArrowSchema *schema,
                                           struct ArrowArray *array);

// A chunk for each of the stream's arrays, or one empty chunk if it has none.
WEFT_API weft_chunks *weft_chunks_from_arrow(weft_device *device, struct ArrowArrayStream *source, weft_error **error);

// ---- Giving columns ----
// These evaluate on `stream`, wait, and fill the caller's structs, which a failure leaves released. Packed rows in host
// memory are shared, and others are copied. What is given outlives the arrays.

// `schema` may be NULL.
WEFT_API weft_status weft_array_to_arrow(weft_stream *stream, weft_array *array, struct ArrowSchema *schema,
                                         struct ArrowArray *result, weft_error **error);

// An array for each chunk.
WEFT_API weft_status weft_chunks_to_arrow(weft_stream *stream, const weft_chunks *chunks,
                                          struct ArrowArrayStream *result, weft_error **error);

#endif
