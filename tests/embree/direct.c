// A scene's hits by Embree, with none of Weft's code: single rays, and Embree's own filters and user geometries.
#include "embree/real.h"
#include "embree/scene.h"

#include <math.h>

typedef struct context {
#if RTC_VERSION_MAJOR == 3
    struct RTCIntersectContext base;
#else
    struct RTCRayQueryContext base;
#endif
    const scene *scene;
    uint32_t mask;
    bool is_query;
} context;

static void filter(const struct RTCFilterFunctionNArguments *args) {
    const context *c = (const context *)args->context;
    const struct RTCHit *hit = (const struct RTCHit *)args->hit;
    const instance *met = &c->scene->instances[hit->instID[0]];
    if (!(met->mask & c->mask) || (c->is_query && !met->is_opaque && !IS_SOLID(hit->instID[0], hit->primID)))
        args->valid[0] = 0;
}

static void bound_ball(const struct RTCBoundsFunctionArguments *args) {
    const weft_aabb *b = &((const shape *)args->geometryUserPtr)->boxes[args->primID];
    *args->bounds_o = (struct RTCBounds){b->min[0], b->min[1], b->min[2], 0, b->max[0], b->max[1], b->max[2], 0};
}

static void meet_ball(const struct RTCIntersectFunctionNArguments *args) {
    const context *c = (const context *)args->context;
    struct RTCRayHit *both = (struct RTCRayHit *)args->rayhit;
    const struct RTCRay *r = &both->ray;
    if (!c->is_query || !(c->scene->instances[c->base.instID[0]].mask & c->mask)) return;
    const float *ball = ((const shape *)args->geometryUserPtr)->points[args->primID];
    double x = ball[0] - r->org_x, y = ball[1] - r->org_y, z = ball[2] - r->org_z;
    double speed = r->dir_x * r->dir_x + r->dir_y * r->dir_y + r->dir_z * r->dir_z;
    double along = (x * r->dir_x + y * r->dir_y + z * r->dir_z) / speed;
    double t = along - sqrt((ball[3] * ball[3] - x * x - y * y - z * z) / speed + along * along);
    if (!(t >= r->tnear && t < r->tfar)) return;
    both->ray.tfar = (float)t;
    both->hit = (struct RTCHit){.primID = args->primID, .geomID = 0, .instID = {c->base.instID[0]}};
}

static RTCScene build_shape(RTCDevice device, const shape *s, shape_kind kind) {
    static const enum RTCGeometryType types[] = {[WEFT_CURVE_LINEAR] = RTC_GEOMETRY_TYPE_ROUND_LINEAR_CURVE,
                                                 [WEFT_CURVE_CUBIC_BSPLINE] = RTC_GEOMETRY_TYPE_ROUND_BSPLINE_CURVE,
                                                 [WEFT_CURVE_CATMULL_ROM] = RTC_GEOMETRY_TYPE_ROUND_CATMULL_ROM_CURVE,
                                                 [WEFT_CURVE_BEZIER] = RTC_GEOMETRY_TYPE_ROUND_BEZIER_CURVE,
                                                 [MESH] = RTC_GEOMETRY_TYPE_TRIANGLE,
                                                 [BALLS] = RTC_GEOMETRY_TYPE_USER};
    RTCGeometry geometry = RTC(NewGeometry)(device, types[kind]);
    RTC(SetGeometryMask)(geometry, ~0U);
    if (kind == BALLS) {
        RTC(SetGeometryUserPrimitiveCount)(geometry, PRIMITIVES);
        RTC(SetGeometryUserData)(geometry, (void *)s);
        RTC(SetGeometryBoundsFunction)(geometry, bound_ball, NULL);
        RTC(SetGeometryIntersectFunction)(geometry, meet_ball);
    } else {
        __typeof__(rtcSetSharedGeometryBuffer) *share = RTC(SetSharedGeometryBuffer);
        share(geometry, RTC_BUFFER_TYPE_VERTEX, 0, kind == MESH ? RTC_FORMAT_FLOAT3 : RTC_FORMAT_FLOAT4, s->points, 0,
              sizeof *s->points, POINTS);
        share(geometry, RTC_BUFFER_TYPE_INDEX, 0, kind == MESH ? RTC_FORMAT_UINT3 : RTC_FORMAT_UINT, s->indices, 0,
              kind == MESH ? 12 : 4, PRIMITIVES);
        RTC(SetGeometryIntersectFilterFunction)(geometry, filter);
    }
    RTC(CommitGeometry)(geometry);
    RTCScene built = RTC(NewScene)(device);
    RTC(AttachGeometry)(built, geometry);
    RTC(ReleaseGeometry)(geometry);
    RTC(CommitScene)(built);
    return built;
}

static RTCScene build(RTCDevice device, const scene *s) {
    RTCScene shapes[SHAPE_COUNT], top = RTC(NewScene)(device);
    for (shape_kind kind = 0; kind < SHAPE_COUNT; kind++) shapes[kind] = build_shape(device, &s->shapes[kind], kind);
    for (const instance *i = s->instances; i < s->instances + INSTANCES; i++) {
        RTCGeometry geometry = RTC(NewGeometry)(device, RTC_GEOMETRY_TYPE_INSTANCE);
        RTC(SetGeometryMask)(geometry, ~0U);
        RTC(SetGeometryInstancedScene)(geometry, shapes[i->kind]);
        RTC(SetGeometryTransform)(geometry, 0, RTC_FORMAT_FLOAT4X4_COLUMN_MAJOR, i->transform);
        RTC(CommitGeometry)(geometry);
        RTC(AttachGeometry)(top, geometry);
        RTC(ReleaseGeometry)(geometry);
    }
    RTC(CommitScene)(top);
    for (shape_kind kind = 0; kind < SHAPE_COUNT; kind++) RTC(ReleaseScene)(shapes[kind]);
    return top;
}

static weft_query_hit trace_one(RTCScene top, const scene *s, size_t i, bool is_query) {
    static __typeof__(rtcIntersect1) *intersect;
    if (!intersect) intersect = RTC(Intersect1);
    const weft_ray *r = &s->rays[i];
    struct RTCRayHit both = {.ray = {r->origin[0], r->origin[1], r->origin[2], r->t_min, r->direction[0],
                                     r->direction[1], r->direction[2], 0, r->t_max, ~0U, 0, 0},
                             .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    context c = {.scene = s, .mask = s->masks[i], .is_query = is_query};
#if RTC_VERSION_MAJOR == 3
    rtcInitIntersectContext(&c.base);
    intersect(top, &c.base, &both);
#else
    struct RTCIntersectArguments arguments;
    rtcInitRayQueryContext(&c.base);
    rtcInitIntersectArguments(&arguments);
    arguments.context = &c.base;
    intersect(top, &both, &arguments);
#endif
    if (both.hit.geomID == RTC_INVALID_GEOMETRY_ID) return (weft_query_hit){.inst = WEFT_NO_INSTANCE};
    shape_kind kind = s->instances[both.hit.instID[0]].kind;
    return (weft_query_hit){both.hit.instID[0],
                            both.hit.primID,
                            {both.hit.u, kind < MESH ? -1 : both.hit.v},
                            kind == BALLS ? WEFT_HIT_PROCEDURAL : WEFT_HIT_SURFACE,
                            both.ray.tfar};
}

bool trace_directly(const scene *s, weft_query_hit *closest, weft_query_hit *queried) {
    if (!dlopen(EMBREE_LIBRARY, RTLD_NOW)) return false;
    RTCDevice device = RTC(NewDevice)(NULL);
    RTCScene top = build(device, s);
    assert_int_equal(RTC(GetDeviceError)(device), RTC_ERROR_NONE);
    for (size_t i = 0; i < RAYS; i++) {
        closest[i] = trace_one(top, s, i, false);
        queried[i] = trace_one(top, s, i, true);
    }
    RTC(ReleaseScene)(top);
    RTC(ReleaseDevice)(device);
    return true;
}
