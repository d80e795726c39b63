// A back end's own ray tracer, which stands in for the portable one.
//
// Shapes and scenes never change: a build makes a new one, so it cannot disturb a kernel that is tracing the old. A
// build runs on the calling thread, keeps none of the host memory that it is given, and is complete for every queue
// when it returns. Any thread, and many at once.
#ifndef WEFT_BACKENDS_TRACER_H
#define WEFT_BACKENDS_TRACER_H

#include "backends/backend.h"
#include "base/references.h"

#include <weft/ray.h>

// A shape or a scene. It heads a struct of the tracer's own. A scene holds its shapes.
typedef struct weft__traceable {
    weft__references references;
    void (*destroy)(struct weft__traceable *traceable);
    uint64_t handle; // of a scene, as kernels pass it to the tracer
} weft__traceable;

static inline void weft__traceable_release(weft__traceable *traceable) {
    if (traceable && weft__release(&traceable->references)) traceable->destroy(traceable);
}

typedef enum weft__shape_kind {
    SHAPE_TRIANGLES,
    SHAPE_BOXES,
    SHAPE_LINEAR, // curves, from here on
    SHAPE_BSPLINE,
    SHAPE_CATMULL_ROM,
    SHAPE_BEZIER,
} weft__shape_kind;

// Host memory, as the user gave it. Every index is in range, but any float may be a NaN or infinite.
typedef struct weft__shape_desc {
    weft__shape_kind kind;
    const void *points; // vertices, control points or boxes
    uint32_t point_count, point_stride;
    const uint32_t *indices; // three for a triangle, one for a segment, and none for a box
    uint32_t count;          // of primitives, which may be 0
    bool fast_build, allow_compaction, allow_update;
} weft__shape_desc;

enum { WEFT__CUBIC_PIECES = 4 }; // a cubic segment has a box for each

#define WEFT__NO_PRIMITIVE UINT32_MAX

// Two triangles that share an edge, or one with WEFT__NO_PRIMITIVE, and their box.
typedef struct weft__boxed_pair {
    _Alignas(32) float low[3];
    uint32_t first;
    float high[3];
    uint32_t second;
} weft__boxed_pair;

enum { PAIR_APEX, PAIR_OTHER_APEX, PAIR_LEFT, PAIR_RIGHT, PAIR_POINTS };

typedef struct weft__pair {
    float points[PAIR_POINTS][3];
    // Four bits for each triangle: which of apex, left and right (0, 1, 2) is its second vertex, and which its third.
    uint32_t corners;
} weft__pair;

// How the portable tracer reads a primitive, so that the others agree with it.
typedef struct weft__shape_reader {
    bool (*is_valid)(const weft__shape_desc *desc, uint32_t primitive); // otherwise nothing may hit it
    weft_aabb (*box_of)(const weft__shape_desc *desc, uint32_t primitive, uint32_t piece); // not for a triangle
    void (*points_of)(const weft__shape_desc *desc, uint32_t segment, float points[4][4]); // its ends, or Bezier points

    // Lists every triangle that can be hit, in `pairs`, which has room for one to a triangle. Yields how many it wrote.
    uint32_t (*list_pairs)(const weft__shape_desc *desc, weft__boxed_pair *pairs);
    // Without a second triangle, it leaves the other apex alone. False if they have changed, and no longer make a pair.
    bool (*read_pair)(const weft__shape_desc *desc, uint32_t first, uint32_t second, weft__pair *pair);
} weft__shape_reader;

typedef struct weft__shape_instance {
    weft__traceable *shape; // NULL: nothing can hit it, as when its transform has no inverse
    float transform[3][4];  // the rows of object to world
    float inverse[3][3];    // of its first three columns
    uint8_t mask;
    bool is_opaque;
} weft__shape_instance;

struct weft__tracer {
    weft_tracer kind;

    // `before`, unless NULL, is the shape's last build, which a refit may start from.
    weft__traceable *(*build_shape)(weft__device *device, const weft__shape_desc *desc,
                                    const weft__shape_reader *reader, weft__traceable *before, weft_error **error);
    weft__traceable *(*build_scene)(weft__device *device, const weft__shape_instance *instances, uint32_t count,
                                    bool fast_build, weft_error **error);
};

#endif
