// The cpu device's ray tracer where Embree is installed. src/kernels/rays/embree.weft is the kernel's side of it.
//
// Embree builds and walks the trees, and Weft tests what is in their leaves: every geometry is a user geometry.
// Embree's own triangles will not do, even in its robust mode. It rounds each edge in its own way, so those round a
// vertex can miss each other by a unit in the last place, and about one in 500 of the rays aimed there slips through.
#ifndef WEFT_BACKENDS_CPU_EMBREE_EMBREE_H
#define WEFT_BACKENDS_CPU_EMBREE_EMBREE_H

#include "backends/cpu/embree/api.h"
#include "backends/tracer.h"
#include "emit/llvm/llvm.h"

// ---- library.c ----

// Embree 3 takes its context before the rays, and Embree 4 its arguments after them.
typedef struct weft__embree_calls {
    void (*one)(RTCScene scene, void *first, void *second);
    void (*packet)(const int *valid, RTCScene scene, void *first, void *second); // of `width` rays
} weft__embree_calls;

typedef struct weft__embree {
    // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FUNCTION(result, name, parameters) result(*name) parameters;
#include "backends/cpu/embree/api.def"
#undef FUNCTION
    weft__embree_calls intersect, occluded;
    RTCDevice device;
    uint32_t version;                 // 3 or 4
    uint32_t width;                   // of the widest packet that it has code for; 1 if it has none
    RTCIntersectFunctionN meet_patch; // for this processor
} weft__embree;

// The file that $WEFT_EMBREE names, or NULL.
const char *weft__embree_named(void);

// Takes that one, or else the newest that will do. `thread_count` is 0 for every core.
weft__embree *weft__embree_open(const weft__search *search, weft__x86_level level, uint32_t thread_count,
                                weft_error **error);
void weft__embree_close(weft__embree *embree); // which may be NULL

// ---- mesh.c ----

enum { WEFT__PATCH_PAIRS = 8, WEFT__PATCH_CORNERS_SHIFT = 28, WEFT__MESH_DEPTH = 200 };

// Neighbouring pairs of triangles, which a ray tests all at once. Those that it has come first.
typedef struct weft__embree_patch {
    float at[3][PAIR_POINTS][WEFT__PATCH_PAIRS]; // by axis; NaNs where there is no triangle
    uint32_t triangles[2][WEFT__PATCH_PAIRS];    // each a number below its four bits of corners, or WEFT__NO_PRIMITIVE
} weft__embree_patch;

// Of the binary tree whose leaves are the patches.
typedef struct weft__embree_node {
    weft_aabb box;
    uint32_t second; // child, or 0 in a leaf. The first is the next node
    uint32_t patch;  // of a leaf
} weft__embree_node;

// Embree tests a user geometry's boxes with errors that grow with the coordinates of the box and of the ray's origin.
// So it gets both relative to `centre`, and boxes with room for origins up to `reach` from there along each axis. A ray
// from further away walks `nodes` instead.
typedef struct weft__embree_mesh {
    weft__embree_patch *patches;
    weft__embree_node *nodes;
    uint32_t patch_count, node_count;
    uint32_t triangle_count; // that can be hit
    float centre[3], reach;
    float patch_width; // of a usual one
} weft__embree_mesh;

// Keeps the patches of `before` if that is given, and they still stand. False if memory ran out, or Embree failed.
bool weft__embree_build_mesh(const weft__embree *embree, const weft__shape_desc *desc, const weft__shape_reader *reader,
                             const weft__embree_mesh *before, weft__embree_mesh *mesh);
void weft__embree_free_mesh(weft__embree_mesh *mesh);

// What Embree is to have for each patch.
void weft__embree_box_patches(const weft__embree_mesh *mesh, weft_aabb *boxes);

// ---- scene.c ----

typedef struct weft__embree_shape {
    weft__traceable base;
    const weft__embree *embree;
    RTCScene handle;
    weft__shape_kind kind;
    uint32_t count;   // of primitives
    weft_aabb bounds; // inside out if nothing can be hit

    weft__embree_mesh mesh;
    weft_aabb *boxes;      // of the other kinds, with a NaN for one that nothing may hit
    float (*points)[4][4]; // of each segment of a curve: its ends, or its Bezier points
    uint32_t pieces;       // boxes to a primitive, which is more than 1 for a cubic
} weft__embree_shape;

// What a query is told of a hit. embree.weft has the same numbers.
typedef enum weft__embree_find { FOUND_NOTHING, FOUND_CANDIDATE, FOUND_BOX, FOUND_OPAQUE } weft__embree_find;

// A point's place in the shape is `inverse` times (point - translation).
typedef struct weft__embree_instance {
    weft__embree_shape *shape; // NULL if nothing can hit it
    float inverse[3][3], translation[3];
    uint8_t mask;
    uint8_t find; // weft__embree_find
} weft__embree_instance;

// A kernel's handle is the address of one of these.
typedef struct weft__embree_scene {
    weft__traceable base;
    const weft__embree *embree;
    float size; // its largest extent

    // An instance that is alone and not transformed needs no tree above it. Else `sole` is WEFT_NO_INSTANCE.
    RTCScene handle;
    uint32_t sole;
    uint32_t surface_mask, any_mask; // the OR of the masks of those that are not boxes, and of all
    uint32_t count;
    weft__embree_instance instances[];
} weft__embree_scene;

weft__traceable *weft__embree_build_shape(const weft__embree *embree, const weft__shape_desc *desc,
                                          const weft__shape_reader *reader, weft__traceable *before,
                                          weft_error **error);
weft__traceable *weft__embree_build_scene(const weft__embree *embree, const weft__shape_instance *instances,
                                          uint32_t count, bool fast_build, weft_error **error);

// ---- trace.c ----

// The address of a native function that kernels call, or 0.
uintptr_t weft__embree_import(const char *name);

// ---- The callbacks of user geometries, for every kind of ray ----

void weft__embree_meet_instance(const RTCIntersectFunctionNArguments *args);   // visit.c
void weft__embree_meet_patch(const RTCIntersectFunctionNArguments *args);      // triangles.c
void weft__embree_meet_patch_avx2(const RTCIntersectFunctionNArguments *args); // not for packets of 4
void weft__embree_meet_curve(const RTCIntersectFunctionNArguments *args);      // curves.c
void weft__embree_meet_box(const RTCIntersectFunctionNArguments *args);        // queries.c

#endif
