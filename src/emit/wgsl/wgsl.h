// IR to WGSL that needs no optional feature of WebGPU, and how to run it.
//
// A shader has one group of bindings:
//
//     0      uniform             the argument block (ir/launch.h), padded to a multiple of 16 bytes
//     1      read-only storage   `constants`, if there are any
//     2...   storage             the kernel's buffers. One is read-only unless a buffer in it is written
//
// The low word of a buffer's `address` is the byte at which it starts in its binding, and the high word is not read.
// Buffers that overlap must share a binding, and any may. So the text comes in two parts: a body, and declarations that
// are written once it is known which buffers share, and how large a block is.
//
// A workgroup is a block. A grid that has more along an axis than one dispatch can takes several, each with its
// `first_block`. The launch's `dispatch_size` and `block_size` must be set, and its `zero` must be 0.
#ifndef WEFT_EMIT_WGSL_WGSL_H
#define WEFT_EMIT_WGSL_WGSL_H

#include "base/text.h"
#include "ir/launch.h"
#include "passes/pipeline.h"

#define WEFT__WGSL_ENTRY "main"

enum {
    WGSL_ARGUMENTS_BINDING,
    WGSL_CONSTANTS_BINDING,
    WGSL_FIRST_BUFFER_BINDING,
    WGSL_MAX_BUFFERS = WEFT__MAX_ARGUMENT_BYTES / sizeof(weft__buffer_argument),
    WGSL_SURE_STORAGE_BINDINGS = 8, // what every WebGPU device gives one stage
};

typedef struct weft__wgsl_buffer {
    uint16_t argument_offset; // of its weft__buffer_argument
    uint16_t is_written;
    uint32_t uses; // the emitter's own
} weft__wgsl_buffer;

// Plain data, which the disk cache keeps as it is.
typedef struct weft__wgsl_layout {
    uint32_t argument_size; // with the padding
    uint32_t block_size[3]; // 0: the dispatch decides
    uint32_t shared_bytes;  // as WebGPU counts them against maxComputeWorkgroupStorageSize
    uint32_t has_loops;
    uint32_t buffer_count; // those that the kernel touches, by rising offset
    weft__wgsl_buffer buffers[WGSL_MAX_BUFFERS];
} weft__wgsl_layout;

// Zero is an empty one.
typedef struct weft__wgsl {
    weft__wgsl_layout layout;
    weft__text constants, body;
} weft__wgsl;

weft__target weft__wgsl_target(void);

// `unit` has been through the pipeline for that target. The caller frees `shader`, also on failure.
weft_status weft__emit_wgsl(const weft__unit *unit, weft__wgsl *shader, weft_error **error);
void weft__wgsl_free(weft__wgsl *shader);

// What a whole text depends on. Buffer i is in the binding WGSL_FIRST_BUFFER_BINDING + places[i]. The places in use are
// 0 and up, with no gap.
typedef struct weft__wgsl_choice {
    uint32_t block_size[3];
    // For a driver that silently ends a thread's loops after so many turns. One more binding follows the buffers', and
    // its word becomes 1 if that happened.
    uint32_t probes_loops;
    // For lavapipe, which takes exponential time over code that depends on uniforms alone. A browser would refuse this.
    uint32_t hides_arguments;
    uint8_t places[WGSL_MAX_BUFFERS];
} weft__wgsl_choice;

// A choice that any device can run. Each buffer has a binding of its own, but the last binding takes all that are left.
// A kernel that sets no block size gets 256 x 1 x 1.
weft__wgsl_choice weft__wgsl_usual_choice(const weft__wgsl *shader);

// Appends the whole text.
void weft__wgsl_text(const weft__wgsl *shader, const weft__wgsl_choice *choice, weft__text *text);

#endif
