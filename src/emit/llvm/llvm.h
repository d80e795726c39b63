// IR to LLVM IR text, vectorised across threads: a gang of neighbours along x runs in the lanes of SIMD registers.
#ifndef WEFT_EMIT_LLVM_LLVM_H
#define WEFT_EMIT_LLVM_LLVM_H

#include "base/text.h"
#include "passes/pipeline.h"

typedef enum weft__x86_level {
    X86_SSE4,   // x86-64-v2
    X86_AVX2,   // x86-64-v3
    X86_AVX512, // x86-64-v4
} weft__x86_level;

// Threads in a gang.
uint32_t weft__llvm_lanes(weft__x86_level level);

weft__target weft__llvm_target(weft__x86_level level);

// What LLVM should be told along with the text. The passes are all that the text needs.
const char *weft__llvm_cpu(weft__x86_level level);
const char *weft__llvm_features(weft__x86_level level);
const char *weft__llvm_passes(void);

// The text exports these two. It may call memset, memcpy, memmove, fma and fmaf, and has no writable data.
#define WEFT__LLVM_ENTRY "weft_run"
#define WEFT__LLVM_FRAME_SIZE "weft_frame_size" // a constant uint64_t

// Runs the threads from `x_begin` up to `x_end` of one row of the grid, which is at least one thread. `frame` is
// scratch memory of the exported size, aligned to 64, that no other call is using.
typedef void weft__llvm_entry(const void *arguments, void *frame, uint32_t x_begin, uint32_t x_end, uint32_t y,
                              uint32_t z);

// `unit` has been through the pipeline for weft__llvm_target().
weft_status weft__emit_llvm(const weft__unit *unit, weft__x86_level level, weft__text *text, weft_error **error);

#endif
