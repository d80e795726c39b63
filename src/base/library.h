// Shared libraries that are loaded when first asked for.
#ifndef WEFT_BASE_LIBRARY_H
#define WEFT_BASE_LIBRARY_H

#include "base/error.h"

#include <weft/dynamic_module.h>

// Like weft_dynamic_module_load(), for a path or a whole file name, and with the loader's reason alone as the error.
// Its code stays mapped after the last release, since drivers and LLVM leave threads and exit handlers behind.
weft_dynamic_module *weft__library_open(const char *file, weft_error **error);

// The same, but its own definitions win over those that the process has already. That goes for libc's too, so it is
// refused where the process has replaced malloc().
weft_dynamic_module *weft__library_open_apart(const char *file, weft_error **error);

// The file whose definition of `symbol` a new library would get, or NULL. The main program's may be "".
const char *weft__library_defining(const char *symbol);

// Keeps mapped each loaded library whose path has `part` in it, whoever loaded it. Mesa's Vulkan drivers hold memory in
// globals, which would leak each time that the Vulkan loader unloaded them.
void weft__library_keep(const char *part);

void *weft__library_handle(const weft_dynamic_module *library); // as dlopen() gave it

// From now on the library calls `replacement` for the function that it imports as `name`. Yields what it called before,
// or NULL if nothing could be changed. One call at a time.
weft_dynamic_function weft__library_redirect(const weft_dynamic_module *library, const char *name,
                                             weft_dynamic_function replacement);

// Where a function's address goes in a struct of function pointers.
typedef struct weft__symbol {
    const char *name;
    size_t offset;
    bool optional; // NULL if the library lacks it
} weft__symbol;

// Fills `table`. Fails with WEFT_ERR_NOT_FOUND and the name of the first required function that is missing.
weft_status weft__library_bind(const weft_dynamic_module *library, const weft__symbol *symbols, size_t count,
                               void *table, weft_error **error);

// Those two steps, for a library that is wanted only for its functions.
weft_status weft__library_load(const char *file, const weft__symbol *symbols, size_t count, void *table,
                               weft_error **error);

#endif
