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

// How the portable tracer reads a primitive, so that the others agree with it.
typedef struct weft__shape_reader {
    bool (*is_valid)(const weft__shape_desc *desc, uint32_t primitive); // otherwise nothing may hit it
    weft_aabb (*box_of)(const weft__shape_desc *desc, uint32_t primitive, uint32_t piece); // not for a triangle
    void (*points_of)(const weft__shape_desc *desc, uint32_t segment, float points[4][4]); // its ends, or Bezier points
} weft__shape_reader;

typedef struct weft__shape_instance {
    weft__traceable *shape; // NULL: nothing can hit it, as when its transform has no inverse
    float transform[3][4];  // the rows of object to world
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
