// Shared libraries that are loaded when first asked for.
#ifndef WEFT_BASE_LIBRARY_H
#define WEFT_BASE_LIBRARY_H

#include "base/error.h"

typedef struct weft__library weft__library;

// `name` is a path, or a file name for the system's loader to find. Fails with WEFT_ERR_NOT_FOUND and the loader's
// reason. The library's symbols stay out of the program's scope, and the thread's floating-point mode is kept.
weft__library *weft__library_open(const char *name, weft_error **error);

// Its code stays mapped, since drivers and LLVM leave threads and exit handlers behind. Accepts NULL.
void weft__library_close(weft__library *library);

// Where a function's address goes in a struct of function pointers.
typedef struct weft__symbol {
    const char *name;
    size_t offset;
    bool optional; // NULL if the library lacks it
} weft__symbol;

// Fills `table`. Fails with WEFT_ERR_NOT_FOUND and the name of the first required function that is missing.
weft_status weft__library_bind(weft__library *library, const weft__symbol *symbols, size_t count, void *table,
                               weft_error **error);

#endif
