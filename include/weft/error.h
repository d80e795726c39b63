// Errors, and the conventions that hold in every header unless it says otherwise.
//
// Errors. A fallible call takes `weft_error **` last. If that already holds an error the call does nothing, so a run of
// calls needs one check; waits, cancels, destroys and releases always run. The pointer may be NULL, and the caller
// releases an error that it is given. A call with a result returns it, or on failure NULL or 0; any other returns a
// status. The builder and lazy arrays keep their errors inside instead.
//
// Ownership. Handles are opaque and counted, and may be released in any order. A returned handle is a new reference for
// the caller to release, unless the call says "borrowed". That, and any returned string or const pointer, lives as long
// as what it came from. Arguments are borrowed for the call, and Weft retains or copies what it keeps. "Destroy" frees
// an object's memory early: the handle must still be released.
//
// NULL. A NULL handle is WEFT_ERR_INVALID_ARGUMENT. A call that takes no error does nothing with one, and answers 0 or
// NULL.
//
// Threads. Any thread may make any call, and several may use one handle at once.
//
// Data. Descriptors start with their size, default to zero, and are copied with everything that they point to. Other
// structs never change. Booleans and enumerations are 32 bits, and later releases may add values, statuses included.
// An unknown value or flag is refused. A field called `reserved` must be 0, and a later release may rename it, so do
// not name it. An `offset` or a `size` is in bytes, but for a grid's, a block's or an image's, and a lazy array's,
// which is the lanes of a row. A `count` is in items. Text is UTF-8, and ends with a zero byte.
//
// Names that start with weft__ or WEFT__ serve the headers' own macros, and may change.
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define WEFT__VISIBLE __attribute__((visibility("default")))
#else
#define WEFT__VISIBLE
#endif

#ifdef __cplusplus
#define WEFT_API extern "C" WEFT__VISIBLE
#else
#define WEFT_API extern WEFT__VISIBLE
#endif

typedef uint32_t weft_bool;

typedef uint32_t weft_status;
enum {
    WEFT_OK = 0,
    WEFT_ERR_OUT_OF_MEMORY = 1,    // on the host or on the device
    WEFT_ERR_INVALID_ARGUMENT = 2, // a call was misused: wrong device, type, size or range
    WEFT_ERR_COMPILE = 3,          // the source, or a run of builder calls, is not a valid program
    WEFT_ERR_UNSUPPORTED = 4,      // valid, but this device or this version cannot do it
    WEFT_ERR_NOT_FOUND = 5,        // no such back end, device, library or kernel
    WEFT_ERR_LIMIT = 6,            // past a stated limit
    WEFT_ERR_VALIDATION = 7,       // validation or an assertion caught a running kernel; the device stays usable
    WEFT_ERR_DEVICE = 8,           // the driver or the code generator failed
    WEFT_ERR_IO = 9,               // a file could not be read or written
    WEFT_ERR_INTERNAL = 10,        // a fault in Weft
    WEFT_ERR_TIMEOUT = 11,         // a wait ran out of time
    WEFT_ERR_UNKNOWN_NODE = 12,    // a graph has no node of that number
    WEFT_ERR_UNKNOWN_BUFFER = 13,  // nor such a buffer
    WEFT_ERR_CYCLE = 14,           // an edge would close a cycle
    WEFT_ERR_EMPTY_GRAPH = 15,     // the question has no answer for a graph with no nodes
    WEFT_ERR_WINDOW_LOST = 16,     // a window, or the connection to its display, was closed
};

// Immutable, so any thread may read it.
typedef struct weft_error weft_error;

// WEFT_OK for NULL.
WEFT_API weft_status weft_error_status(const weft_error *error);

// The whole text, with no final newline; "" for NULL. An error in source reads `FILE:LINE:COLUMN: error: ...`,
// followed by the line and a caret. Valid while the error lives.
WEFT_API const char *weft_error_message(const weft_error *error);

// The place in source, or NULL and 0 where there is none. Lines and columns count from 1; columns count bytes.
WEFT_API const char *weft_error_file(const weft_error *error);
WEFT_API uint32_t weft_error_line(const weft_error *error);
WEFT_API uint32_t weft_error_column(const weft_error *error);

// For code that follows these conventions itself: puts an error with a copy of `message` in `*error`, unless that holds
// one already, and returns the status of what it holds. With WEFT_OK it adds none.
WEFT_API weft_status weft_error_raise(weft_status status, const char *message, weft_error **error);

WEFT_API void weft_error_retain(weft_error *error);
WEFT_API void weft_error_release(weft_error *error);

#endif
