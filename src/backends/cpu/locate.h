// Finds LLVM's shared library without loading it, which takes longer than a cached kernel needs in all.
#ifndef WEFT_BACKENDS_CPU_LOCATE_H
#define WEFT_BACKENDS_CPU_LOCATE_H

#include "backends/backend.h"

enum { WEFT__OLDEST_LLVM = 15 };

typedef struct weft__llvm_file {
    const char *path;
    uint32_t version; // the major one, by the file's name; 0 if that does not say
    uint32_t rank;    // of the place where it was found
} weft__llvm_file;

// Zero is an empty list.
typedef struct weft__llvm_files {
    weft__arena arena;
    WEFT__LIST(weft__llvm_file) list;
} weft__llvm_files;

// Fills the list, best first. With none, fails with WEFT_ERR_NOT_FOUND, what was looked for and how to get it.
weft_status weft__locate_llvm(const weft__search *search, weft__llvm_files *files, weft_error **error);

// Whether the process exports an LLVM of its own whose symbols, unlike libLLVM's, have no versions.
bool weft__host_exports_llvm(void);

#endif
