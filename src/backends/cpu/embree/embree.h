// The cpu device's ray tracer where Embree is installed. src/kernels/rays/embree.weft is the kernel's side of it.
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
    uint32_t version; // 3 or 4
    uint32_t width;   // of the widest packet that it has code for; 1 if it has none
    bool has_masks;   // otherwise a filter applies them
} weft__embree;

// The file that $WEFT_EMBREE names, or NULL.
const char *weft__embree_named(void);

// Takes that one, or else the newest that will do. `thread_count` is 0 for every core.
weft__embree *weft__embree_open(const weft__search *search, weft__x86_level level, uint32_t thread_count,
                                weft_error **error);
void weft__embree_close(weft__embree *embree); // which may be NULL

// ---- plugs.c ----
// Embree's robust mode lets no ray through a shared edge. But it rounds each edge in its own way, so those round a
// vertex can miss each other by a unit in the last place, and about one in 500 of the rays aimed there slips through.
// So each vertex that triangles may surround gets a plug: a small triangle that is never hit, but tells of the rays
// that come near. One that passes within rounding of the vertex hits the plug's owner, a triangle there, in its corner.

enum { WEFT__EMBREE_SPARE_BYTES = 16 }; // that Embree may read past the end of a buffer

typedef struct weft__embree_mesh {
    const float (*points)[3];
    const uint32_t *indices; // `point_count` for a triangle that nothing may hit
    uint32_t point_count, count;

    float (*plugs)[3][3];
    uint32_t *plug_indices; // 0, 1, 2 and so on
    uint32_t *owners;       // for each plug, an index into `indices`
    uint32_t plug_count;
} weft__embree_mesh;

// Sets the last four members. Their arrays stay where they are if the count does. False if memory ran out.
bool weft__embree_place_plugs(weft__embree_mesh *mesh);
void weft__embree_free_plugs(weft__embree_mesh *mesh);

// ---- curves.c ----

typedef struct weft__embree_crossing {
    float t, u;
} weft__embree_crossing;

// The first from `t_min` on, or an infinite t, for a segment with two ends, or one piece of one with four Bezier
// points.
weft__embree_crossing weft__embree_cross_linear(const float ends[2][4], const float origin[3], const float direction[3],
                                                float t_min);
weft__embree_crossing weft__embree_cross_cubic(const float points[4][4], uint32_t piece, const float origin[3],
                                               const float direction[3], float t_min);

// ---- scene.c ----

// The user data of boxes and of curves, which are Embree's user geometries.
typedef struct weft__embree_boxes {
    weft_aabb *boxes;      // a NaN for one that nothing may hit
    float (*points)[4][4]; // of each segment: its ends, or its Bezier points
    uint32_t pieces;       // boxes to a primitive, which is more than 1 for a cubic
} weft__embree_boxes;

// What a query is told of a hit. embree.weft has the same numbers.
typedef enum weft__embree_find { FOUND_NOTHING, FOUND_CANDIDATE, FOUND_BOX, FOUND_OPAQUE } weft__embree_find;

// Boxes have the second byte of Embree's masks, so that only the rays of a query enter their trees.
enum { WEFT__EMBREE_BOX_SHIFT = 8 };

typedef struct weft__embree_instance {
    weft__traceable *shape;
    uint16_t mask; // 0 if nothing can hit it
    uint8_t find;  // weft__embree_find
} weft__embree_instance;

// A kernel's handle is the address of one of these.
typedef struct weft__embree_scene {
    weft__traceable base;
    const weft__embree *embree;
    RTCScene handle;
    float size;  // its largest extent
    float reach; // a ray that starts farther out along any axis could overflow in an instance, and so misses

    // An instance that is alone and not transformed lends its shape's tree, which saves a level. Else WEFT_NO_INSTANCE.
    uint32_t sole;
    uint32_t any_mask, every_mask; // the OR and the AND of the surfaces' masks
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

// The callbacks of user geometries, for every kind of ray.
void weft__embree_meet_box(const RTCIntersectFunctionNArguments *args);
void weft__embree_meet_curve(const RTCIntersectFunctionNArguments *args);

// The filter of the plugs' geometry, whose user data is their weft__embree_mesh.
void weft__embree_meet_plug(const RTCFilterFunctionNArguments *args);

#endif
