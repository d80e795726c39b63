// Each tracer against Embree called directly. WEFT_TEST_SCENES says how many scenes to try.
#include "embree/scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TEXT(...) #__VA_ARGS__
#define TEXT_OF(...) TEXT(__VA_ARGS__)

// A shader's compiler takes seconds over each trace, so a sample has only the query.
static const char source[] =
    "kernel void k(accel scene, const Ray *rays, const uint *masks, const float4 *balls, QueryHit *closest,\n"
    "              uint *any, QueryHit *queried) {\n"
    "    uint i = dispatch_x();\n"
    "    Ray ray = rays[i];\n"
    "#ifndef ONLY_QUERY\n"
    "    SurfaceHit hit = scene.intersect(ray, masks[i]);\n"
    "    closest[i] = QueryHit{hit.inst, hit.prim, hit.bary, hit.miss() ? 0u : 1u, hit.committed_ray_t};\n"
    "    any[i] = scene.intersect_any(ray, masks[i]);\n"
    "#endif\n"
    "    queried[i] = scene.query_all(ray, masks[i]) {\n"
    "        on_surface (c) { if (" TEXT_OF(IS_SOLID(
        c.inst,
        c.prim)) ") commit(); }\n"
                 "        on_procedural (box) {\n"
                 "            float4 ball = balls[box.prim];\n"
                 "            float3 to = ball.xyz - ray.origin;\n"
                 "            float speed = dot(ray.direction, ray.direction), along = dot(to, ray.direction) / speed;\n"
                 "            float3 aside = to - along * ray.direction;\n"
                 "            float inside = (ball.w * ball.w - dot(aside, aside)) / speed;\n"
                 "            if (inside >= 0) commit(along - sqrt(inside));\n"
                 "        }\n"
                 "    };\n"
                 "}\n";

static uint64_t seed;

static float between(float low, float high) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (float)(seed >> 40) * 0x1p-24F;
}

// ---- Scenes ----

// A cubic curve is gentle and has one radius. Embree sweeps a circle along it, and then that is what a sphere sweeps.
static void make_shape(shape *s, shape_kind kind) {
    for (uint32_t i = 0; i < POINTS; i++) {
        bool is_start = kind == BALLS || i % (kind == MESH ? 3 : 12) == 0;
        for (int axis = 0; axis < 3; axis++)
            s->points[i][axis] = is_start       ? between(-1, 1)
                                 : kind == MESH ? s->points[i - 1][axis] + between(-0.5F, 0.5F)
                                                : s->points[i - 1][axis] + between(0.05F, 0.2F);
        s->points[i][3] = kind == BALLS                           ? between(0.05F, 0.15F)
                          : is_start || kind == WEFT_CURVE_LINEAR ? between(0.03F, 0.06F)
                                                                  : s->points[i - 1][3];
    }
    for (uint32_t i = 0; i < 3 * PRIMITIVES; i++) s->indices[i] = kind == MESH ? i : i / 4 * 12 + i % 4 * 2;
    for (uint32_t i = 0; i < PRIMITIVES; i++) {
        for (int axis = 0; axis < 3; axis++) {
            s->boxes[i].min[axis] = s->points[i][axis] - s->points[i][3];
            s->boxes[i].max[axis] = s->points[i][axis] + s->points[i][3];
        }
    }
}

// Sheared, stretched and sometimes mirrored. Only one has the balls, as two in one place would tie.
static instance make_instance(uint32_t number) {
    instance made = {number == 7  ? BALLS
                     : number % 2 ? MESH
                                  : number / 2 % 4,
                     {[0] = 1, [5] = 1, [10] = 1, [15] = 1},
                     number == 7 ? 0x7F : (uint32_t)between(1, 256),
                     between(0, 1) < 0.5F};
    if (made.kind == BALLS) return made;
    if (number % 5 == 0) made.transform[0] = -1;
    for (int i = 0; i < 15; i++) made.transform[i] += i % 4 == 3 ? 0 : i < 12 ? between(-0.3F, 0.3F) : between(-1, 1);
    return made;
}

// The first half come in bundles, as a camera's do.
static void make_scene(scene *s) {
    for (shape_kind kind = 0; kind < SHAPE_COUNT; kind++) make_shape(&s->shapes[kind], kind);
    for (uint32_t i = 0; i < INSTANCES; i++) s->instances[i] = make_instance(i);
    for (uint32_t i = 0; i < RAYS; i++) {
        weft_ray *ray = &s->rays[i];
        bool follows = i < RAYS / 2 && i % 16;
        for (int axis = 0; axis < 3; axis++) {
            ray->origin[axis] = follows ? ray[-1].origin[axis] : between(-2, 2);
            ray->direction[axis] =
                follows ? ray[-1].direction[axis] + between(-0.004F, 0.004F) : between(-1, 1) - ray->origin[axis];
        }
        ray->t_min = i % 5 ? 0 : between(0, 0.5F);
        ray->t_max = i % 7 ? INFINITY : between(0.5F, 1.5F);
        s->masks[i] = i % 3 ? 0xFF : 1U << i / 3 % 8;
    }
}

static weft_geometry *make_geometry(weft_device *device, const shape *s, shape_kind kind, weft_error **error) {
    if (kind == BALLS)
        return weft_procedural_create(device, WEFT_PROCEDURAL_DESC(.boxes = TEST_BUFFER(device, s->boxes)), error);
    weft_buffer *points = TEST_BUFFER(device, s->points);
    weft_buffer *indices = test_buffer(device, s->indices, sizeof s->indices / (kind == MESH ? 1 : 3));
    return kind == MESH ? weft_mesh_create(device, WEFT_MESH_DESC(.vertices = points, .triangles = indices), error)
                        : weft_curve_create(
                              device, WEFT_CURVE_DESC(.points = points, .segments = indices, .basis = kind), error);
}

static weft_accel *make_accel(weft_device *device, const scene *s) {
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(device);
    weft_accel *accel = weft_accel_create(device, NULL, &error);
    weft_geometry *geometries[SHAPE_COUNT];
    for (shape_kind kind = 0; kind < SHAPE_COUNT; kind++) {
        geometries[kind] = make_geometry(device, &s->shapes[kind], kind, &error);
        weft_stream_build_geometry(stream, geometries[kind], WEFT_FORCE_REBUILD, &error);
    }
    for (uint32_t i = 0; i < INSTANCES; i++) {
        weft_accel_add(accel, geometries[s->instances[i].kind], s->instances[i].transform, &error);
        weft_accel_set_mask(accel, i, s->instances[i].mask, &error);
        weft_accel_set_opaque(accel, i, s->instances[i].is_opaque, &error);
    }
    weft_stream_build_accel(stream, accel, WEFT_FORCE_REBUILD, &error);
    for (shape_kind kind = 0; kind < SHAPE_COUNT; kind++) weft_geometry_release(geometries[kind]);
    TEST_OK(error);
    return accel;
}

// ---- Comparing ----

static bool is_curve(const weft_query_hit *hit) { return hit->hit_type == WEFT_HIT_SURFACE && hit->bary[1] < 0; }

static bool agree(const weft_query_hit *a, const weft_query_hit *b) {
    if (a->hit_type != b->hit_type || a->inst != b->inst) return false;
    if (a->hit_type == WEFT_HIT_MISS) return true;
    if (fabsf(a->committed_ray_t - b->committed_ray_t) > 1e-4F) return false;
    if (is_curve(a) && a->prim != b->prim) return true; // where two segments meet
    return a->prim == b->prim && (a->hit_type == WEFT_HIT_PROCEDURAL ||
                                  fabsf(a->bary[0] - b->bary[0]) + fabsf(a->bary[1] - b->bary[1]) < 2e-3F);
}

// Rounding decides for a ray that grazes an edge. Embree also loses a few of those that graze a cubic curve.
static void compare(const char *what, const scene *s, const weft_query_hit *expected, const weft_query_hit *got) {
    uint32_t hits[SHAPE_COUNT] = {0}, on_curves = 0, others = 0;
    for (size_t i = 0; i < RAYS; i++) {
        const weft_query_hit *a = &expected[i], *b = &got[i];
        if (a->hit_type) hits[s->instances[a->inst].kind]++;
        if (agree(a, b)) continue;
        ++*(is_curve(a) || is_curve(b) ? &on_curves : &others);
        printf("%s of ray %zu: %d, %u at %.7g (%g, %g), and Embree has %d, %u at %.7g (%g, %g)\n", what, i,
               (int)b->inst, b->prim, b->committed_ray_t, b->bary[0], b->bary[1], (int)a->inst, a->prim,
               a->committed_ray_t, a->bary[0], a->bary[1]);
    }
    for (shape_kind kind = 0; kind <= MESH; kind++) assert_true(hits[kind] > 0);
    assert_in_range(others, 0, 1);
    assert_in_range(on_curves, 0, RAYS / 400);
}

void hits_agree_with_embree(void **state) {
    weft_device *device = *state;
    static scene s;
    static weft_query_hit closest[RAYS], queried[RAYS], got[RAYS];
    static uint32_t any[RAYS];
    bool only_query = test_is_sampling();
    weft_kernel *kernel =
        test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .defines = (const char *[]){"ONLY_QUERY"},
                                                   .define_count = only_query));
    for (uint64_t number = 0; number < test_setting("WEFT_TEST_SCENES", 2); number++) {
        seed = number;
        make_scene(&s);
        if (!trace_directly(&s, closest, queried)) skip();
        weft_accel *accel = make_accel(device, &s);
        weft_buffer *outputs[] = {TEST_BUFFER(device, got), TEST_BUFFER(device, any), TEST_BUFFER(device, got)};
        test_run(device, kernel, WEFT_GRID(RAYS),
                 WEFT_ARGS(accel, TEST_BUFFER(device, s.rays), TEST_BUFFER(device, s.masks),
                           TEST_BUFFER(device, s.shapes[BALLS].points), outputs[0], outputs[1], outputs[2]));
        weft_accel_release(accel);
        test_read(outputs[2], got, sizeof got);
        compare("the query", &s, queried, got);
        if (only_query) continue;
        test_read(outputs[0], got, sizeof got);
        compare("the closest hit", &s, closest, got);
        test_read(outputs[1], any, sizeof any);
        uint32_t different = 0;
        for (size_t i = 0; i < RAYS; i++) different += any[i] != got[i].hit_type;
        assert_int_equal(different, 0);
    }
}
