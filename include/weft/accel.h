// Scenes for ray tracing, in two levels. A geometry is a mesh, a curve or a procedural primitive. An accel is a list of
// instances of geometries, and is what kernels trace. Build each geometry, and then the accel. Thread-safe.
// docs/rays.md has the rules.
//
// A geometry keeps its buffers alive, and an accel its geometries. Releasing one that queued work uses is safe.
#ifndef WEFT_ACCEL_H
#define WEFT_ACCEL_H

#include <weft/ray.h>
#include <weft/stream.h>

typedef struct weft_geometry weft_geometry;

// How a geometry or an accel is built. None changes what rays hit. 0: for fast tracing, and compacted.
typedef uint32_t weft_build_flags;
enum {
    WEFT_BUILD_FAST_BUILD = 1,    // a quicker build, and slower tracing
    WEFT_BUILD_NO_COMPACTION = 2, // does not spend time on giving back spare memory
    WEFT_BUILD_ALLOW_UPDATE = 4,  // a later build may refit the tree, which suits small movements
};

typedef uint32_t weft_build_request;
enum {
    WEFT_PREFER_UPDATE = 0, // refits, if the flags allow that and there is a tree to refit
    WEFT_FORCE_REBUILD = 1,
};

// ---- Geometries ----
// Their buffers are read at each build, and at no other time. One whose buffers are all NULL is empty, and is never
// hit. Nor is a primitive that has a coordinate which is not finite, a triangle with no area, or a box whose min is
// above its max.

typedef struct weft_mesh_desc {
    size_t struct_size;
    const char *label;      // names it in errors
    weft_buffer *vertices;  // each starts with three floats
    weft_buffer *triangles; // three uint32_t indices each, in 12 bytes
    // In bytes, from one vertex to the next: a multiple of 4, and at least 12. 0: the size of the buffer's element
    // type, or 16, a float3, if the buffer is untyped.
    uint32_t vertex_stride;
    weft_build_flags flags;
} weft_mesh_desc;
#define WEFT_MESH_DESC(...) (&(weft_mesh_desc){.struct_size = sizeof(weft_mesh_desc), __VA_ARGS__})

typedef struct weft_curve_desc {
    size_t struct_size;
    const char *label;
    weft_buffer *points;   // float4: a position and a radius
    weft_buffer *segments; // uint32_t: the first of the segment's 2 or 4 consecutive points
    weft_curve_basis basis;
    weft_build_flags flags;
} weft_curve_desc;
#define WEFT_CURVE_DESC(...) (&(weft_curve_desc){.struct_size = sizeof(weft_curve_desc), __VA_ARGS__})

typedef struct weft_procedural_desc {
    size_t struct_size;
    const char *label;
    weft_buffer *boxes; // weft_aabb. A ray query's own code says what is inside them
    weft_build_flags flags;
    uint32_t reserved; // 0
} weft_procedural_desc;
#define WEFT_PROCEDURAL_DESC(...) (&(weft_procedural_desc){.struct_size = sizeof(weft_procedural_desc), __VA_ARGS__})

WEFT_API weft_geometry *weft_mesh_create(weft_device *device, const weft_mesh_desc *desc, weft_error **error);
WEFT_API weft_geometry *weft_curve_create(weft_device *device, const weft_curve_desc *desc, weft_error **error);
WEFT_API weft_geometry *weft_procedural_create(weft_device *device, const weft_procedural_desc *desc,
                                               weft_error **error);

// Its triangles, segments or boxes.
WEFT_API uint32_t weft_geometry_primitive_count(const weft_geometry *geometry);

// Waits for the stream's earlier commands, and builds it from what its buffers then hold. An index out of range is an
// error, which leaves the last build. Accels see the new shape from their own next build.
WEFT_API weft_status weft_stream_build_geometry(weft_stream *stream, weft_geometry *geometry,
                                                weft_build_request request, weft_error **error);

WEFT_API void weft_geometry_retain(weft_geometry *geometry);
WEFT_API void weft_geometry_release(weft_geometry *geometry);

// ---- Accels ----

typedef struct weft_accel_desc {
    size_t struct_size;
    const char *label; // names it in errors
    weft_build_flags flags;
    uint32_t reserved; // 0
} weft_accel_desc;
#define WEFT_ACCEL_DESC(...) (&(weft_accel_desc){.struct_size = sizeof(weft_accel_desc), __VA_ARGS__})

// `desc` may be NULL. It starts with no instances, and must be built or updated before a kernel is given it.
WEFT_API weft_accel *weft_accel_create(weft_device *device, const weft_accel_desc *desc, weft_error **error);

// With the changes recorded so far.
WEFT_API uint32_t weft_accel_instance_count(weft_accel *accel);

// The calls from here to the next heading only record a change. A `transform` takes object space to world space: the
// 16 floats of a float4x4, column by column, whose last row is (0, 0, 0, 1). NULL is the identity. An instance whose
// transform is singular or not finite is never hit.

// Appends an instance with mask 0xFF and user id 0, which is opaque. Returns its number, or WEFT_NO_INSTANCE.
WEFT_API uint32_t weft_accel_add(weft_accel *accel, weft_geometry *geometry, const float *transform,
                                 weft_error **error);

// Makes the instance what weft_accel_add() would have.
WEFT_API weft_status weft_accel_replace(weft_accel *accel, uint32_t instance, weft_geometry *geometry,
                                        const float *transform, weft_error **error);
WEFT_API weft_status weft_accel_remove_last(weft_accel *accel, weft_error **error);

WEFT_API weft_status weft_accel_set_transform(weft_accel *accel, uint32_t instance, const float *transform,
                                              weft_error **error);
// 0 to 0xFF. A ray sees the instance if their masks share a bit.
WEFT_API weft_status weft_accel_set_mask(weft_accel *accel, uint32_t instance, uint32_t mask, weft_error **error);
// In a ray query, the surface handler decides about an instance that is not opaque.
WEFT_API weft_status weft_accel_set_opaque(weft_accel *accel, uint32_t instance, weft_bool opaque, weft_error **error);
WEFT_API weft_status weft_accel_set_user_id(weft_accel *accel, uint32_t instance, uint32_t user_id, weft_error **error);

// ---- Making changes take effect ----
// What kernels have set in an instance stays, but for the fields that the host has changed since. To find that out,
// these two wait for the stream if the accel has been given to a kernel that sets instances. Dispatches that are
// already queued, on any stream, go on with what they were given, and later ones see the change.

// Later kernels read and set the instances as recorded so far. Rays still see the last build.
WEFT_API weft_status weft_stream_update_instance_buffer(weft_stream *stream, weft_accel *accel, weft_error **error);

// That, and then the build, from the last build of each geometry.
WEFT_API weft_status weft_stream_build_accel(weft_stream *stream, weft_accel *accel, weft_build_request request,
                                             weft_error **error);

WEFT_API void weft_accel_retain(weft_accel *accel);
WEFT_API void weft_accel_release(weft_accel *accel);

#endif
