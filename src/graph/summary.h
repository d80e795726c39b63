// What a kernel does with its inputs, found from its code once and kept with it.
#ifndef WEFT_GRAPH_SUMMARY_H
#define WEFT_GRAPH_SUMMARY_H

#include "graph/hazards.h"
#include "runtime/runtime.h"

typedef struct weft__summary {
    weft__resource resource;
    weft__unit unit; // simplified, so that most kernels are one function with no variables

    // For each of the kernel's inputs, WEFT__READS and WEFT__WRITES. An atomic is both. For a bindless array, they are
    // of anything that it holds.
    const uint8_t *how;
    const bool *is_hidden; // for each input: some access to it is in a callee, or through a pointer chosen at run time
    const uint32_t *input_of; // for each memory of the unit, or WEFT_GRAPH_NONE

    const char *obstacle; // why it fuses with nothing, as in "uses shared memory"; or NULL
    uint64_t cost, local_bytes;
    uint32_t shared_bytes;
} weft__summary;

// Borrowed from the kernel. Thread-safe.
const weft__summary *weft__summary_of(weft_kernel *kernel, weft_error **error);

static inline uint32_t weft__input_count(const weft_kernel *kernel) {
    return kernel->signature->parameter_count + kernel->signature->capture_count;
}

static inline uint32_t weft__how_of(const weft__instr *access) {
    return access->op == OP_LOAD ? WEFT__READS : access->op == OP_STORE ? WEFT__WRITES : WEFT__READS | WEFT__WRITES;
}

// The bytes behind a capture, or behind an argument that is no buffer.
weft__span weft__span_of_use(const weft_kernel *kernel, const weft__use *use);

// The input that has this byte of the argument block, or WEFT_GRAPH_NONE.
uint32_t weft__input_at(const weft_kernel *kernel, uint64_t offset);

#endif
