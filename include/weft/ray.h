// Rays, hits and primitives as they lie in buffers. In a kernel this header is built in, and these names are the
// built-in Ray, SurfaceHit and QueryHit, so a header of structs that includes it serves both sides.
#ifndef WEFT_RAY_H
#define WEFT_RAY_H

#include <weft/type.h>

#ifdef __cplusplus
#define WEFT__ALIGNAS(bytes) alignas(bytes)
#else
#define WEFT__ALIGNAS(bytes) _Alignas(bytes)
#endif

// The points origin + t * direction for t from t_min to t_max, in world space. The direction need not be a unit vector.
// For the whole ray, set t_max to INFINITY.
typedef struct weft_ray {
    WEFT__ALIGNAS(16) float origin[3];
    float t_min;
    float direction[3];
    float t_max;
} weft_ray;

// The `inst` of a miss, whose other fields are unspecified.
#define WEFT_NO_INSTANCE UINT32_MAX

typedef struct weft_surface_hit {
    uint32_t inst; // the instance
    uint32_t prim; // the triangle or the segment, in the instance's geometry
    // (u, v) for the point (1 - u - v) p0 + u p1 + v p2 of a triangle. On a curve, (the parameter from 0 to 1, -1).
    WEFT__ALIGNAS(8) float bary[2];
    float committed_ray_t;
    uint32_t padding;
} weft_surface_hit;

typedef uint32_t weft_hit_type;
enum {
    WEFT_HIT_MISS = 0,
    WEFT_HIT_SURFACE = 1,
    WEFT_HIT_PROCEDURAL = 2, // `prim` is the box, and `bary` is unspecified
};

// What a ray query committed last.
typedef struct weft_query_hit {
    uint32_t inst, prim;
    WEFT__ALIGNAS(8) float bary[2];
    weft_hit_type hit_type;
    float committed_ray_t;
} weft_query_hit;

// A box of a procedural primitive.
typedef struct weft_aabb {
    float min[3], max[3];
} weft_aabb;

// How a segment of a curve follows from its control points. Splines are uniform.
typedef uint32_t weft_curve_basis;
enum {
    WEFT_CURVE_LINEAR = 0,        // 2 points, with round caps. The others have 4 points and open ends
    WEFT_CURVE_CUBIC_BSPLINE = 1, // passes near its points
    WEFT_CURVE_CATMULL_ROM = 2,   // from the second point to the third
    WEFT_CURVE_BEZIER = 3,        // from the first point to the fourth
};

#undef WEFT__ALIGNAS

// The kernels' struct types with those layouts, for typed buffers and for the builder. They live for ever.
WEFT_API const weft_type *weft_ray_type(void);
WEFT_API const weft_type *weft_surface_hit_type(void);
WEFT_API const weft_type *weft_query_hit_type(void);

#endif
