// Random scenes as plain data, for Weft and for Embree called directly.
#ifndef WEFT_TESTS_EMBREE_SCENE_H
#define WEFT_TESTS_EMBREE_SCENE_H

#include "support/harness.h"

enum { POINTS = 120, PRIMITIVES = 40, INSTANCES = 24, RAYS = 2048 };

// A curve's is its basis.
typedef uint32_t shape_kind;
enum { MESH = WEFT_CURVE_BEZIER + 1, BALLS, SHAPE_COUNT };

// Ball i is points[i], and a curve's segment i starts at indices[i].
typedef struct shape {
    float points[POINTS][4];
    uint32_t indices[3 * PRIMITIVES];
    weft_aabb boxes[PRIMITIVES];
} shape;

// Those of BALLS are not transformed.
typedef struct instance {
    shape_kind kind;
    float transform[16];
    uint32_t mask;
    bool is_opaque;
} instance;

typedef struct scene {
    shape shapes[SHAPE_COUNT];
    instance instances[INSTANCES];
    weft_ray rays[RAYS];
    uint32_t masks[RAYS];
} scene;

// What the query's surface handler lets through.
#define IS_SOLID(inst, prim) (((inst) + (prim)) % 3 != 0)

// Fills in the closest surfaces, and what a query finds. False if this machine has no Embree.
bool trace_directly(const scene *s, weft_query_hit *closest, weft_query_hit *queried);

// ---- The tests ----

void hits_agree_with_embree(void **state);
void extreme_rays_hit_or_miss_as_they_should(void **state);
void rays_may_enter_nearly_singular_instances(void **state);
void refits_leave_earlier_scenes_alone(void **state);
void neighbours_may_trace_different_accels(void **state);
void no_ray_slips_between_triangles(void **state);

int run_tests_of_leaves(void);
int run_loading_tests(void);
int trace_from_the_cache(const char *folder); // what the program does when it starts itself

// ---- For the tests, from loading.c and extremes.c ----

// A cpu device with that Embree, or for NULL the usual one. It skips the test if the machine has none.
weft_device *open_embree(const char *file);

// A mesh from (0, 0, 0) to (1, 1, 0), of `side` squared cells. The harness owns the vertices, which are float3s.
weft_geometry *make_sheet(weft_device *device, uint32_t side, weft_build_flags flags, weft_buffer **vertices);

// Builds both.
weft_accel *make_accel_of(weft_device *device, weft_geometry *geometry);

// kernel void k(accel scene, const Ray *rays, SurfaceHit *hits)
extern const char closest_source[];
void trace(weft_device *device, weft_kernel *closest, weft_accel *accel, const weft_ray *rays, weft_surface_hit *hits,
           uint32_t count);

#endif
