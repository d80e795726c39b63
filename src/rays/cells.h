// The cells of a tree, as src/kernels/rays/cells.weft reads them. A node and each kind of leaf take one cache line, in
// four quarters of three floats and a word, so a step of a walk makes the same four loads whatever it finds.
#ifndef WEFT_RAYS_CELLS_H
#define WEFT_RAYS_CELLS_H

#include "ir/accel.h"

#include <assert.h>

enum {
    WEFT__NODE_WIDTH = 4,
    // In nodes, from a root to any leaf. A walk's stack has an entry for each.
    WEFT__GEOMETRY_DEPTH = 28,
    WEFT__TOP_DEPTH = 20,
};

typedef enum weft__cell_kind {
    CELL_NOTHING,
    CELL_NODE,
    CELL_TRIANGLES,
    CELL_INSTANCE,
    CELL_BOX,
    CELL_LINEAR,
    CELL_CUBIC,
} weft__cell_kind;

// The plane of child i on an axis is at centre + step * (int)(word << (24 - 8 * i)). So the lower bytes stay in as a
// fraction, which the build allows for, and a walk need not mask them off.
typedef struct weft__node_cell {
    float centre[3];
    uint32_t kind;
    float step[3];
    uint32_t children; // how many cells later the first is. The others follow it
    uint32_t low[3], count;
    uint32_t high[3], unused;
} weft__node_cell;

// One triangle, or two that share the edge from `left` to `right`.
typedef struct weft__triangles_cell {
    float apex[3];
    uint32_t kind;
    float left[3];
    uint32_t primitive;
    float right[3];
    uint32_t other_primitive; // or WEFT__NO_PRIMITIVE
    float other_apex[3];
    // Four bits for each triangle: which of apex, left and right (0, 1, 2) is its second vertex, and which its third.
    uint32_t corners;
} weft__triangles_cell;

// A point's place in the object is the rows times (point - translation), which stays accurate far from the origin.
typedef struct weft__instance_cell {
    float translation[3];
    uint32_t kind;
    float row0[3];
    uint32_t instance;
    float row1[3];
    uint32_t root; // counted from the start of the accel
    float row2[3];
    uint32_t visibility; // the mask, and WEFT__OPAQUE
} weft__instance_cell;

enum { WEFT__OPAQUE = 0x100 };

typedef struct weft__box_cell {
    float low[3];
    uint32_t kind;
    float high[3];
    uint32_t primitive;
    uint32_t unused[8];
} weft__box_cell;

// A linear segment, or a piece of a cubic one.
typedef struct weft__curve_cell {
    float first_u, last_u; // of a piece
    uint32_t points;       // how many cells later a cubic's Bezier points are
    uint32_t kind;
    uint32_t unused[3];
    uint32_t primitive;
    float ends[2][4]; // of a linear segment
} weft__curve_cell;

typedef union weft__cell {
    weft__node_cell node;
    weft__triangles_cell triangles;
    weft__instance_cell instance;
    weft__box_cell box;
    weft__curve_cell curve;
    float bezier_points[4][4];
} weft__cell;

static_assert(sizeof(weft__cell) == WEFT__CELL_BYTES, "a cell is a cache line");
static_assert(8 * (WEFT__GEOMETRY_DEPTH + WEFT__TOP_DEPTH) == WEFT__QUERY_STACK_BYTES, "the stack fits any walk");

#endif
