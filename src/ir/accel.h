// How an accel lies in memory: what the runtime writes, and src/kernels/rays reads.
//
// Rays read one buffer of 64-byte cells: the header and then, for the portable tracer, the trees (rays/cells.h). Zeros
// are an accel that nothing hits. A second buffer has a record for each instance.
#ifndef WEFT_IR_ACCEL_H
#define WEFT_IR_ACCEL_H

#include "ir/launch.h"

enum {
    WEFT__CELL_BYTES = 64, // the size of the buffer's elements. Its address is aligned to 16
    WEFT__MAX_INSTANCES = 1 << 24,
    WEFT__MAX_PRIMITIVES = 1 << 28, // in one geometry
    WEFT__EVERY_MASK = 0xFF,
};

typedef struct weft__accel_header {
    uint32_t instance_count;
    uint32_t root;   // the first cell of the top tree, or 0 if nothing can be hit
    uint64_t native; // the handle of a native tracer's scene
    uint32_t reserved[12];
} weft__accel_header;

// What kernels read and set. Tracing never looks here: a build copies what it needs into the top tree.
typedef struct weft__instance_record {
    float transform[3][4]; // the rows of object to world
    uint32_t mask, is_opaque, user_id;
    uint32_t reserved;
} weft__instance_record;

typedef struct weft__accel_argument {
    weft__buffer_argument records; // at least one, though there may be no instance
    weft__buffer_argument trees;
    uint32_t instance_count;
    uint32_t reserved[3];
} weft__accel_argument;

// What a kernel's accels hold besides triangles. No code is made for the rest. These bits join those of its images'
// storages, which pick a kernel's variant, and the library sees them as SHAPES.
enum {
    WEFT__HAS_BOXES = 1 << 28,
    WEFT__HAS_LINEAR_CURVES = 1 << 29,
    WEFT__HAS_CUBIC_CURVES = 1 << 30,
    WEFT__EVERY_SHAPE = WEFT__HAS_BOXES | WEFT__HAS_LINEAR_CURVES | WEFT__HAS_CUBIC_CURVES,
};

// A ray query is two locals, both zeroed and aligned to 16: its state, which becomes values, and its stack.
enum { WEFT__QUERY_STATE_BYTES = 256, WEFT__QUERY_STACK_BYTES = 384 };

#endif
