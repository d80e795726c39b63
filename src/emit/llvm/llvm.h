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

// The text exports these two. It may call memset, memcpy, memmove, fma, fmaf and native functions, and has no
// writable data.
#define WEFT__LLVM_ENTRY "weft_run"
#define WEFT__LLVM_NEEDS "weft_needs"

typedef struct weft__llvm_needs {
    uint64_t frame_size, shared_size;
    uint64_t stack_size;   // for each gang, if the kernel has barriers; otherwise 0
    uint64_t most_threads; // in a block, if the kernel is cooperative; otherwise 0
} weft__llvm_needs;

// How the frame of a cooperative kernel starts.
typedef struct weft__llvm_gang {
    void (*wait)(struct weft__llvm_gang *gang); // returns once every other gang has waited too, or finished
    void *shared;                               // aligned to 64
    uint32_t block[3];
} weft__llvm_gang;
enum { WEFT__LLVM_FRAME_HEADER = 64 }; // what follows a weft__llvm_gang in there is the back end's

// Runs the threads from `begin` up to `end`, which is at least one. They are of the grid's row (`y`, `z`), or for a
// cooperative kernel of one block, counted x fastest. `frame` is scratch memory, aligned to 64, that no other call is
// using. A tuned unit runs whole gangs, over the tiles that start in that row, and its stores need a store fence.
typedef void weft__llvm_entry(const void *arguments, void *frame, uint32_t begin, uint32_t end, uint32_t y, uint32_t z);

// How the text calls a native function (kernels/library.h), by its name. Each of its params and results has 32 bits,
// and is a row of so many lanes, whatever the gang has. `running` has a bit for each lane that makes the call.
enum { WEFT__LLVM_NATIVE_LANES = 16 };
typedef void weft__llvm_native(const void *params, void *results, uint32_t running);

// `unit` has been through the pipeline for weft__llvm_target(). `stress` is for tests: it cuts even small functions
// into pieces.
weft_status weft__emit_llvm(const weft__unit *unit, weft__x86_level level, bool stress, weft__text *text,
                            weft_error **error);

#endif
