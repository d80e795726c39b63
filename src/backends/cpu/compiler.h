// LLVM, as a function from IR text to an object file. It is loaded by the first compile. Thread-safe.
#ifndef WEFT_BACKENDS_CPU_COMPILER_H
#define WEFT_BACKENDS_CPU_COMPILER_H

#include "backends/backend.h"
#include "emit/llvm/llvm.h"

typedef struct weft__compiler weft__compiler;

// Fails with WEFT_ERR_NOT_FOUND if there is no LLVM.
weft__compiler *weft__compiler_create(const weft__search *search, weft__x86_level level, weft_error **error);
void weft__compiler_destroy(weft__compiler *compiler); // accepts NULL

// Appends position-independent ELF to `object`.
weft_status weft__compiler_run(weft__compiler *compiler, const weft__text *source, weft__text *object,
                               weft_error **error);

#endif
