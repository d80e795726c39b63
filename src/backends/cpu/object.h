// Loads an x86-64 ELF object file, so that a cached kernel does not load LLVM. It takes position-independent code with
// no writable data, which may call the few functions that generated code does: the C library's, and native ones.
#ifndef WEFT_BACKENDS_CPU_OBJECT_H
#define WEFT_BACKENDS_CPU_OBJECT_H

#include "base/error.h"

// Zero is nothing loaded.
typedef struct weft__image {
    unsigned char *memory;
    size_t size;
} weft__image;

// A symbol that the object must define, with at least `size` bytes behind it. Loading fills in the address.
typedef struct weft__export {
    const char *name;
    size_t size;
    bool is_code;
    const void *address;
} weft__export;

// Checks every offset in the file, and gives WEFT_ERR_DEVICE for anything wrong or unknown. No page is ever both
// writable and executable.
weft_status weft__object_load(const void *file, size_t size, weft__export *exports, size_t export_count,
                              weft__image *image, weft_error **error);
void weft__object_unload(weft__image *image);

#endif
