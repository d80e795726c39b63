// Lazy arrays: tables of `length` rows by `size` lanes that are described first and computed when asked for, a whole
// expression in one pass. This header makes, evaluates and reads them, and array_math.h has the operations.
//
// An array is a value: nothing done later changes it. Building one touches no device. A call that builds an array
// takes no error and never returns NULL. It may return a failed array, which passes its error on to every array built
// from it, so a chain needs one check: weft_array_check(), or the evaluation. Thread-safe.
#ifndef WEFT_ARRAY_H
#define WEFT_ARRAY_H

#include <weft/stream.h>

typedef struct weft_array weft_array;

// The type of an array's elements.
typedef uint32_t weft_dtype;
enum {
    WEFT_DTYPE_DEFAULT = 0, // in a descriptor, float32; for a view, the source's
    WEFT_DTYPE_UINT8 = 1,
    WEFT_DTYPE_SINT8 = 2,
    WEFT_DTYPE_UINT16 = 3,
    WEFT_DTYPE_SINT16 = 4,
    WEFT_DTYPE_UINT32 = 5,
    WEFT_DTYPE_SINT32 = 6,
    WEFT_DTYPE_FLOAT16 = 7,
    WEFT_DTYPE_FLOAT32 = 8,
    // Only in a descriptor. Rows of n doubles enter as 2n uint32 lanes, low word first, for weft_array_fround() alone.
    WEFT_DTYPE_FLOAT64 = 9,
};

// "float32" and its 4 bytes, or NULL and 0 for an unknown type.
WEFT_API const char *weft_dtype_name(weft_dtype dtype);
WEFT_API uint32_t weft_dtype_width(weft_dtype dtype);

// ---- Making arrays ----

typedef uint32_t weft_array_flags;
enum {
    WEFT_ARRAY_NORMALIZED = 1, // operations read an integer v as max(v / its type's largest value, -1)
    WEFT_ARRAY_CONSTANT = 2,   // one row that stands for every row
    WEFT_ARRAY_EMPTY = 4,      // a `length` of 0 means no rows
    WEFT_ARRAY_BORROW = 8,     // `data` is not copied: keep it alive and unchanged until the array is evaluated
};

// Give one of `data`, `buffer` and `source`. Lane k of row r is at byte offset + r * stride + k * the element's width,
// and the offset and the stride are multiples of that width. The rows span fewer than 2^31 elements.
typedef struct weft_array_desc {
    size_t struct_size;
    const char *label;   // names it in errors
    const void *data;    // host memory
    uint64_t data_size;  // in bytes. 0: enough for `length` rows
    weft_buffer *buffer; // used in place: leave it unchanged until all that is built on the array has been evaluated
    weft_array *source;  // a view of the bytes from the start of its first row to the end of its last
    uint64_t offset;
    uint64_t stride; // 0: packed
    uint64_t length; // 0: as many whole rows as fit
    uint32_t size;   // in lanes. 0: 1
    weft_dtype dtype;
    weft_array_flags flags;
    uint32_t reserved; // 0
} weft_array_desc;
#define WEFT_ARRAY_DESC(...) (&(weft_array_desc){.struct_size = sizeof(weft_array_desc), __VA_ARGS__})

WEFT_API weft_array *weft_array_create(const weft_array_desc *desc);

// A float32 array of `count` numbers, `size` to a row.
WEFT_API weft_array *weft_array_from_numbers(uint64_t count, const double *numbers, uint32_t size);

// Literals, which must be finite. In arithmetic they take the expression's type, and elsewhere they are float32
// constants. Like constants, they reach a kernel as arguments, so a new number compiles nothing.
WEFT_API weft_array *weft_array_number(double number);
WEFT_API weft_array *weft_array_list(uint32_t count, const double *numbers);

// What a descriptor's `buffer` holds at this point of `stream`, copied, so that the buffer may change afterwards.
WEFT_API weft_array *weft_array_snapshot(weft_stream *stream, const weft_array_desc *desc);

// The last release frees what nothing else needs.
WEFT_API void weft_array_retain(weft_array *array);
WEFT_API void weft_array_release(weft_array *array);

// ---- What is known at once ----

// Hands over a failed array's error.
WEFT_API weft_status weft_array_check(const weft_array *array, weft_error **error);

// Each is 0 for a failed array. The flags are WEFT_ARRAY_NORMALIZED and WEFT_ARRAY_CONSTANT.
WEFT_API weft_dtype weft_array_dtype(const weft_array *array);
WEFT_API uint32_t weft_array_size(const weft_array *array);
WEFT_API uint64_t weft_array_length(const weft_array *array);
WEFT_API weft_array_flags weft_array_get_flags(const weft_array *array);

// Such as "float32", "sint16x3" or "unorm8x4". NULL for more than 4 lanes, and for normalized 32-bit integers.
WEFT_API const char *weft_array_format(const weft_array *array);

// The reverse. `flags` gets WEFT_ARRAY_NORMALIZED or 0. Any of the three may be NULL.
WEFT_API weft_status weft_array_format_parse(const char *format, weft_dtype *dtype, uint32_t *size,
                                             weft_array_flags *flags, weft_error **error);

// ---- Evaluating ----

// Queues on `stream` the work that the arrays still need, and keeps their results on its device. Evaluating again does
// nothing. A failure frees what the call took, and leaves every array as it was.
WEFT_API weft_status weft_array_evaluate(weft_stream *stream, uint32_t count, weft_array *const *arrays,
                                         weft_error **error);

// Evaluates the roots, and then destroys every evaluated array that they were built from, inputs included, unless a
// root uses its memory.
WEFT_API weft_status weft_array_clean_evaluate(weft_stream *stream, uint32_t count, weft_array *const *roots,
                                               weft_error **error);

// The same, but it never waits for the device to read data back: luma.gl's cleanEvaluateSync. Bad segment starts that
// only the device knows are then reported once, by the stream's next wait, and the roots keep unspecified values.
WEFT_API weft_status weft_array_clean_evaluate_no_wait(weft_stream *stream, uint32_t count, weft_array *const *roots,
                                                       weft_error **error);

// Evaluates the array, waits, and copies up to `row_count` packed rows from `first_row` on; the range is clamped to the
// length. `data_size` is the room at `data`, in bytes. Normalized integers come as they are stored.
WEFT_API weft_status weft_array_read(weft_stream *stream, weft_array *array, uint64_t first_row, uint64_t row_count,
                                     void *data, uint64_t data_size, weft_error **error);

// Evaluates the array, and queues a copy of its rows into `buffer`. `offset` and `stride` are in bytes, and a stride of
// 0 is packed. Bytes between rows are left alone.
WEFT_API weft_status weft_array_copy_to(weft_stream *stream, weft_array *array, weft_buffer *buffer, uint64_t offset,
                                        uint64_t stride, weft_error **error);

// Has an operation that is not yet evaluated put its result into `buffer`, which it borrows, laid out as above.
// It may lie over what the array is computed from: an evaluation reads its inputs before it writes over them.
WEFT_API weft_status weft_array_set_target(weft_array *array, weft_buffer *buffer, uint64_t offset, uint64_t stride,
                                           weft_error **error);

// A new reference to an untyped, read-only view of an evaluated array's rows. NULL, with no error, if it has no rows.
// `stride` may be NULL.
WEFT_API weft_buffer *weft_array_buffer(weft_array *array, uint64_t *stride, weft_error **error);

WEFT_API weft_bool weft_array_is_evaluated(const weft_array *array);
WEFT_API weft_bool weft_array_is_destroyed(const weft_array *array);

// Frees the array's own memory now, but not that of what it was built from or borrows. Evaluating it afterwards, or
// anything that still needs it, is an error. The handle must still be released. Doing this twice is harmless.
WEFT_API void weft_array_destroy(weft_array *array);

// A device keeps some freed results for reuse. This gives them back.
WEFT_API void weft_array_trim(weft_device *device);

// For weft_device_query().
enum {
    WEFT_STAT_ARRAY_PASSES = 1100,       // kernels and copies that arrays have queued
    WEFT_STAT_ARRAY_KERNELS = 1101,      // kernels that arrays have built
    WEFT_STAT_ARRAY_ALLOCATIONS = 1102,  // buffers that arrays have taken from the device, and not from the pool
    WEFT_STAT_ARRAY_BYTES = 1103,        // that arrays own now
    WEFT_STAT_ARRAY_POOLED_BYTES = 1104, // that are kept for reuse
};

// ---- Chunked vectors ----

// One or more arrays of one type and size, in order. Chunks are never merged, split or reordered.
typedef struct weft_chunks weft_chunks;

WEFT_API weft_chunks *weft_chunks_create(uint32_t count, weft_array *const *arrays, weft_error **error);

// Calls `transform` on each chunk alone, in order, and takes over the reference that it returns.
typedef weft_array *(*weft_chunks_callback)(weft_array *chunk, uint32_t index, void *user);
WEFT_API weft_chunks *weft_chunks_map(const weft_chunks *chunks, weft_chunks_callback transform, void *user,
                                      weft_error **error);

// The count and the borrowed arrays, as weft_array_evaluate() takes them, and the sum of their lengths.
WEFT_API uint32_t weft_chunks_count(const weft_chunks *chunks);
WEFT_API weft_array *const *weft_chunks_arrays(const weft_chunks *chunks);
WEFT_API uint64_t weft_chunks_length(const weft_chunks *chunks);

WEFT_API void weft_chunks_retain(weft_chunks *chunks);
WEFT_API void weft_chunks_release(weft_chunks *chunks);

#endif
