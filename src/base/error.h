// Making errors. Each call here accepts a NULL `error`, keeps an error that is there already, and returns the status
// that the caller should return.
#ifndef WEFT_BASE_ERROR_H
#define WEFT_BASE_ERROR_H

#include "base/memory.h"

#include <weft/error.h>

// The status of the error that a call was given, if any: such a call does nothing.
static inline weft_status weft__pending(weft_error **error) { return error ? weft_error_status(*error) : WEFT_OK; }

weft_status weft__fail(weft_error **error, weft_status status, const char *format, ...) WEFT__PRINTF(3);

// Allocates nothing.
weft_status weft__fail_memory(weft_error **error);

// Hands over the caller's reference to `cause`, which may be NULL.
weft_status weft__fail_with(weft_error **error, weft_error *cause);

typedef struct weft__place {
    const char *file; // NULL: nowhere
    const char *text; // the whole file, or NULL
    size_t size;
    uint32_t line, column;
} weft__place;

// `FILE:LINE:COLUMN: error: message`, then the line and a caret.
weft_status weft__fail_at(weft_error **error, weft_status status, weft__place place, const char *message);

// Copies a caller's descriptor, which may be NULL, older or newer, into `local`, and zeroes the rest. It refuses one
// smaller than `first_size`, the size in the first release, and one that sets fields this version does not know.
weft_status weft__read_desc(void *local, size_t local_size, size_t first_size, const void *desc, const char *name,
                            weft_error **error);

// The reverse: fills a caller's descriptor from `local`.
weft_status weft__write_desc(void *desc, const void *local, size_t local_size, size_t first_size, const char *name,
                             weft_error **error);

static inline weft_status weft__check_reserved(uint32_t reserved, const char *desc_name, weft_error **error) {
    return reserved ? weft__fail(error, WEFT_ERR_UNSUPPORTED, "%s sets a field that this version of Weft does not know",
                                 desc_name)
                    : WEFT_OK;
}

#endif
