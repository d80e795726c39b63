// The native functions that kernels call. Each gets a gang's rays, which the kernel has already found to be valid.
#include "backends/cpu/embree/embree.h"

#include "base/number.h"

#include <math.h>
#include <weft/ray.h>

#define INLINE static inline __attribute__((always_inline))

enum { LANES = WEFT__LLVM_NATIVE_LANES };

// The arguments and the results, in the order of embree.weft.
typedef struct gang_rays {
    uint32_t scene_low[LANES], scene_high[LANES];
    float origin[3][LANES], t_min[LANES], direction[3][LANES], t_max[LANES];
    uint32_t mask[LANES];

    // For a query, the last candidate.
    float after_t[LANES];
    uint32_t after_inst[LANES], after_prim[LANES];
} gang_rays;

typedef struct gang_hits {
    uint32_t inst[LANES], prim[LANES];
    float u[LANES], v[LANES];
    uint32_t find[LANES]; // weft__embree_find
    float t[LANES];
} gang_hits;

// Distances that differ by less than this share may be the same but for rounding.
static const float slack = 1e-5f;

// The rows of a packet.
#define RAY_ROW(member) (offsetof(RTCRay, member) / sizeof(float))
#define IN_HIT(member) (offsetof(RTCHit, member) / sizeof(float))
#define HIT_ROW(member) (sizeof(RTCRay) / sizeof(float) + IN_HIT(member))
enum { PACKET_ROWS = HIT_ROW(instID) + 4 };

typedef struct candidate {
    float t;
    uint32_t inst, prim;
} candidate;

// What a plug found.
typedef struct corner {
    candidate at;
    float u, v;
} corner;

// With this, a loop over lanes has no shifts, and so becomes vector code.
static const uint32_t lane_bits[LANES] = {1 << 0, 1 << 1, 1 << 2,  1 << 3,  1 << 4,  1 << 5,  1 << 6,  1 << 7,
                                          1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};

// What callbacks find behind their context.
typedef struct search {
    union {
        RTCIntersectContext three;
        RTCRayQueryContext four;
    } context;
    RTCIntersectArguments arguments;
    const weft__embree_scene *scene;

    const gang_rays *rays;
    bool any_hit;
    uint32_t plugged; // a bit for each lane that has a corner
    corner *corners;

    // For a query.
    bool is_query;
    uint32_t mask;
    float t_min, t_max;
    candidate after, best;
    float u, v;
} search;

static const weft__embree_scene *scene_of(const gang_rays *rays, int lane) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (const weft__embree_scene *)(uintptr_t)((uint64_t)rays->scene_high[lane] << 32 | rays->scene_low[lane]);
}

static uint32_t instance_of(const weft__embree_scene *scene, uint32_t embrees) {
    return scene->sole == WEFT_NO_INSTANCE ? embrees : scene->sole;
}

static uint32_t current_instance(const search *s) {
    return instance_of(s->scene,
                       s->scene->embree->version == 3 ? s->context.three.instID[0] : s->context.four.instID[0]);
}

// `valid` is NULL for a single ray.
INLINE void call(search *s, const weft__embree_calls *calls, const int *valid, void *rays, RTCFilterFunctionN filter,
                 bool is_coherent) {
    void *first = &s->context, *second = rays;
    if (s->scene->embree->version == 3) {
        s->context.three =
            (RTCIntersectContext){is_coherent ? RTC_INTERSECT_CONTEXT_FLAG_COHERENT : 0, filter, {UINT32_MAX}, 0};
    } else {
        s->context.four = (RTCRayQueryContext){{UINT32_MAX}, UINT32_MAX};
        s->arguments = (RTCIntersectArguments){.flags = (is_coherent ? RTC_RAY_QUERY_FLAG_COHERENT : 0) |
                                                        (filter ? RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER : 0),
                                               .feature_mask = UINT32_MAX,
                                               .context = &s->context.four,
                                               .filter = filter};
        first = rays;
        second = &s->arguments;
    }
    if (valid)
        calls->packet(valid, s->scene->handle, first, second);
    else
        calls->one(s->scene->handle, first, second);
}

// Copies `width` rays from lane `first` on.
INLINE void fill_packet(uint32_t *packet, size_t width, const gang_rays *rays, int first) {
    size_t bytes = width * sizeof(float);
#pragma GCC unroll 3
    for (size_t axis = 0; axis < 3; axis++) {
        memcpy(packet + (RAY_ROW(org_x) + axis) * width, rays->origin[axis] + first, bytes);
        memcpy(packet + (RAY_ROW(dir_x) + axis) * width, rays->direction[axis] + first, bytes);
    }
    memcpy(packet + RAY_ROW(tnear) * width, rays->t_min + first, bytes);
    memcpy(packet + RAY_ROW(tfar) * width, rays->t_max + first, bytes);
    memcpy(packet + RAY_ROW(mask) * width, rays->mask + first, bytes);
    static const uint32_t lanes[LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    memcpy(packet + RAY_ROW(id) * width, lanes + first, bytes);
    memset(packet + RAY_ROW(time) * width, 0, bytes);
    memset(packet + RAY_ROW(flags) * width, 0, bytes);
    memset(packet + HIT_ROW(geomID) * width, 0xFF, bytes);
}

// ---- Closest and any hits ----

static void apply_masks(const RTCFilterFunctionNArguments *args) {
    const weft__embree_scene *scene = ((const search *)args->context)->scene;
    const uint32_t *masks = (const uint32_t *)args->ray + RAY_ROW(mask) * args->N;
    const uint32_t *instances = (const uint32_t *)args->hit + IN_HIT(instID) * args->N;
    for (uint32_t i = 0; i < args->N; i++)
        if (args->valid[i] && !(scene->instances[instance_of(scene, instances[i])].mask & masks[i])) args->valid[i] = 0;
}

INLINE float distance_of(const float vectors[3][LANES], int lane, int other) {
    return fabsf(vectors[0][lane] - vectors[0][other]) + fabsf(vectors[1][lane] - vectors[1][other]) +
           fabsf(vectors[2][lane] - vectors[2][other]);
}

// Embree's traversal for coherent rays is twice as fast on those of a camera, and half as fast on scattered ones. The
// first and the last ray of a packet tell well enough which these are.
INLINE bool is_bundle(const gang_rays *rays, int first, int last, float scene_size) {
    const float most_spread = 1.0f / 64;
    float length =
        fabsf(rays->direction[0][first]) + fabsf(rays->direction[1][first]) + fabsf(rays->direction[2][first]);
    return distance_of(rays->direction, first, last) <= most_spread * length &&
           distance_of(rays->origin, first, last) <= most_spread * scene_size;
}

// `valid` is NULL for every lane.
INLINE void merge_row(void *restrict to, const uint32_t *restrict from, const int *restrict valid, int width) {
    uint32_t row[LANES];
    if (valid) memcpy(row, to, width * sizeof *row);
    for (int i = 0; valid && i < width; i++) row[i] = (from[i] & valid[i]) | (row[i] & ~valid[i]);
    memcpy(to, valid ? row : from, width * sizeof *row);
}

// For any hit, only `find` is set.
INLINE void read_packet(const search *s, uint32_t *packet, const int *valid, bool any_hit, size_t width,
                        gang_hits *hits, int first) {
    uint32_t finds[LANES];
    for (size_t i = 0; i < width; i++)
        finds[i] = FOUND_OPAQUE & -(uint32_t)(any_hit ? packet[RAY_ROW(tfar) * width + i] == weft__float_bits(-INFINITY)
                                                      : packet[HIT_ROW(geomID) * width + i] != UINT32_MAX);
    merge_row(hits->find + first, finds, valid, (int)width);
    if (any_hit) return;
    uint32_t sole = s->scene->sole;
    if (sole != WEFT_NO_INSTANCE)
        for (size_t i = 0; i < width; i++) packet[HIT_ROW(instID) * width + i] = sole;
    merge_row(hits->inst + first, packet + HIT_ROW(instID) * width, valid, (int)width);
    merge_row(hits->prim + first, packet + HIT_ROW(primID) * width, valid, (int)width);
    merge_row(hits->u + first, packet + HIT_ROW(u) * width, valid, (int)width);
    merge_row(hits->v + first, packet + HIT_ROW(v) * width, valid, (int)width);
    merge_row(hits->t + first, packet + RAY_ROW(tfar) * width, valid, (int)width);
}

// A corner stands only if the ray went on past it.
static void apply_corners(const search *s, gang_hits *hits) {
    for (uint32_t lanes = s->plugged; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        const corner *c = &s->corners[lane];
        if (hits->find[lane] && (s->any_hit || hits->t[lane] <= c->at.t * (1 + slack))) continue;
        hits->inst[lane] = c->at.inst;
        hits->prim[lane] = c->at.prim;
        hits->u[lane] = c->u;
        hits->v[lane] = c->v;
        hits->find[lane] = FOUND_OPAQUE;
        hits->t[lane] = c->at.t;
    }
}

// `lanes` has a bit for each of the packet's rays that is to be traced.
INLINE void trace_packet(const weft__embree_scene *scene, const gang_rays *rays, gang_hits *hits, int first, int width,
                         uint32_t lanes, bool any_hit) {
    _Alignas(64) uint32_t packet[PACKET_ROWS * LANES];
    _Alignas(64) int valid[LANES];
    corner corners[LANES];
    fill_packet(packet, width, rays, first);
    bool needs_filter = false;
    for (int i = 0; i < width; i++) valid[i] = -(int)((lanes & lane_bits[i]) != 0);
    for (int i = 0; !scene->embree->has_masks && i < width; i++)
        needs_filter |= valid[i] && !(rays->mask[first + i] & scene->every_mask);
    search s; // most of which is for queries, and too slow to clear
    s.scene = scene;
    s.rays = rays;
    s.any_hit = any_hit;
    s.plugged = 0;
    s.corners = corners;
    s.is_query = false;
    call(&s, any_hit ? &scene->embree->occluded : &scene->embree->intersect, width > 1 ? valid : NULL, packet,
         needs_filter ? apply_masks : NULL,
         width > 1 && is_bundle(rays, first + __builtin_ctz(lanes), first + 31 - __builtin_clz(lanes), scene->size));
    if (lanes == (1u << width) - 1)
        read_packet(&s, packet, NULL, any_hit, width, hits, first);
    else
        read_packet(&s, packet, valid, any_hit, width, hits, first);
    if (s.plugged) apply_corners(&s, hits);
}

// With a width that is known when compiling, the copies are a few vector moves.
INLINE void trace_lanes(const weft__embree_scene *scene, const gang_rays *rays, gang_hits *hits, uint32_t lanes,
                        bool any_hit) {
    int width = (int)scene->embree->width;
    for (int first = 0; first < LANES; first += width) {
        uint32_t part = lanes >> first & ((1u << width) - 1);
        if (!part) continue;
        if (!(part & (part - 1)))
            trace_packet(scene, rays, hits, first + __builtin_ctz(part), 1, 1, any_hit);
        else if (width == 4)
            trace_packet(scene, rays, hits, first, 4, part, any_hit);
        else if (width == 8)
            trace_packet(scene, rays, hits, first, 8, part, any_hit);
        else
            trace_packet(scene, rays, hits, first, 16, part, any_hit);
    }
}

INLINE uint32_t lanes_out_of_reach(const weft__embree_scene *scene, const gang_rays *rays) {
    uint32_t lanes = 0;
    if (scene->sole != WEFT_NO_INSTANCE) return lanes;
    for (int i = 0; i < LANES; i++) {
        bool is_far = (fabsf(rays->origin[0][i]) > scene->reach) | (fabsf(rays->origin[1][i]) > scene->reach) |
                      (fabsf(rays->origin[2][i]) > scene->reach);
        lanes |= lane_bits[i] & -(uint32_t)is_far;
    }
    return lanes;
}

// The lanes of a gang may have different scenes. A lane that finds nothing is told nothing else.
INLINE void trace_gang(const gang_rays *rays, gang_hits *hits, uint32_t running, bool any_hit) {
    memset(hits->find, 0, sizeof hits->find);
    while (running) {
        int leader = __builtin_ctz(running);
        const weft__embree_scene *scene = scene_of(rays, leader);
        uint32_t low = rays->scene_low[leader], high = rays->scene_high[leader], mask = rays->mask[leader];
        uint32_t differences = 0, same = UINT32_MAX, seeing = mask & scene->any_mask ? UINT32_MAX : 0;
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i++)
            differences |= (rays->scene_low[i] ^ low) | (rays->scene_high[i] ^ high) | (rays->mask[i] ^ mask);
        if (differences) same = seeing = 0;
        for (int i = 0; differences && i < LANES; i++) {
            if (scene_of(rays, i) == scene) same |= lane_bits[i];
            if (rays->mask[i] & scene->any_mask) seeing |= lane_bits[i];
        }
        trace_lanes(scene, rays, hits, running & same & seeing & ~lanes_out_of_reach(scene, rays), any_hit);
        running &= ~same;
    }
}

static void trace_closest(const void *rays, void *hits, uint32_t running) { trace_gang(rays, hits, running, false); }
static void trace_any(const void *rays, void *hits, uint32_t running) { trace_gang(rays, hits, running, true); }

// ---- Queries ----
// Embree cannot pause for a handler. So candidates are put in order, by distance first, and each traversal finds the
// one after the last. It looks only between that and the best so far.

static bool precedes(candidate a, candidate b) {
    return a.t != b.t ? a.t < b.t : a.inst != b.inst ? a.inst < b.inst : a.prim < b.prim;
}

// Yields whether it is now the best.
static bool consider(search *s, RTCRay *ray, candidate c) {
    if (!(s->scene->instances[c.inst].mask & s->mask) || !(c.t >= s->t_min && c.t <= s->t_max)) return false;
    if (!precedes(s->after, c) || !precedes(c, s->best)) return false;
    s->best = c;
    ray->tfar = c.t * (1 + slack); // so that Embree hides no tie
    return true;
}

static void meet_surface(const RTCFilterFunctionNArguments *args) {
    search *s = args->context;
    RTCRay *ray = args->ray;
    const RTCHit *hit = args->hit;
    if (!consider(s, ray, (candidate){ray->tfar, instance_of(s->scene, hit->instID[0]), hit->primID})) {
        args->valid[0] = 0;
        return;
    }
    s->u = hit->u;
    s->v = hit->v;
}

// A box's distance is where the ray enters it. The ray is in object space.
void weft__embree_meet_box(const RTCIntersectFunctionNArguments *args) {
    search *s = args->context;
    if (!s->is_query) return;
    RTCRay *ray = args->rayhit;
    const weft_aabb *box = &((const weft__embree_boxes *)args->geometryUserPtr)->boxes[args->primID];
    const double origin[] = {ray->org_x, ray->org_y, ray->org_z}, way[] = {ray->dir_x, ray->dir_y, ray->dir_z};
    double enters = s->t_min, leaves = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        double low = box->min[axis] - origin[axis], high = box->max[axis] - origin[axis];
        if (way[axis] == 0 && (low > 0 || high < 0)) return;
        if (way[axis] == 0) continue;
        enters = fmax(enters, (way[axis] > 0 ? low : high) / way[axis]);
        leaves = fmin(leaves, (way[axis] > 0 ? high : low) / way[axis]);
    }
    if (enters > leaves) return;
    if (consider(s, ray, (candidate){(float)enters, current_instance(s), args->primID})) s->u = s->v = 0;
}

static void find_next(const gang_rays *rays, gang_hits *hits, int lane) {
    search s = {.scene = scene_of(rays, lane),
                .is_query = true,
                .mask = rays->mask[lane] | rays->mask[lane] << WEFT__EMBREE_BOX_SHIFT,
                .t_min = rays->t_min[lane],
                .t_max = rays->t_max[lane],
                .after = {rays->after_t[lane], rays->after_inst[lane], rays->after_prim[lane]},
                .best = {INFINITY, WEFT_NO_INSTANCE, 0}};
    if (lanes_out_of_reach(s.scene, rays) & lane_bits[lane]) return;
    _Alignas(64) uint32_t packet[PACKET_ROWS];
    fill_packet(packet, 1, rays, lane);
    packet[RAY_ROW(tnear)] = weft__float_bits(fmaxf(s.t_min, s.after.t * (1 - slack)));
    packet[RAY_ROW(mask)] = s.mask;
    if (s.after.t <= s.t_max) call(&s, &s.scene->embree->intersect, NULL, packet, meet_surface, false);
    if (s.best.inst == WEFT_NO_INSTANCE) return;
    hits->inst[lane] = s.best.inst;
    hits->prim[lane] = s.best.prim;
    hits->u[lane] = s.u;
    hits->v[lane] = s.v;
    hits->find[lane] = s.scene->instances[s.best.inst].find;
    hits->t[lane] = s.best.t;
}

static void trace_next(const void *rays, void *hits, uint32_t running) {
    memset(hits, 0, sizeof(gang_hits));
    for (; running; running &= running - 1) find_next(rays, hits, __builtin_ctz(running));
}

// ---- Curves ----

static uint32_t segment_of(const RTCIntersectFunctionNArguments *args) {
    return args->primID / ((const weft__embree_boxes *)args->geometryUserPtr)->pieces;
}

// Of ray `i` in the packet, from `t_min` on.
static weft__embree_crossing cross_piece(const RTCIntersectFunctionNArguments *args, size_t i, float t_min) {
    const float *packet = args->rayhit;
    float origin[3], direction[3];
    for (size_t axis = 0; axis < 3; axis++) {
        origin[axis] = packet[(RAY_ROW(org_x) + axis) * args->N + i];
        direction[axis] = packet[(RAY_ROW(dir_x) + axis) * args->N + i];
    }
    const weft__embree_boxes *curve = args->geometryUserPtr;
    if (curve->pieces == 1) return weft__embree_cross_linear(curve->points[args->primID], origin, direction, t_min);
    return weft__embree_cross_cubic(curve->points[segment_of(args)], args->primID % curve->pieces, origin, direction,
                                    t_min);
}

static void consider_piece(search *s, const RTCIntersectFunctionNArguments *args) {
    for (float from = fmaxf(s->t_min, s->after.t); from <= s->best.t;) {
        weft__embree_crossing found = cross_piece(args, 0, from);
        if (found.t == INFINITY) return;
        if (consider(s, args->rayhit, (candidate){found.t, current_instance(s), segment_of(args)})) {
            s->u = found.u;
            s->v = -1;
        }
        from = nextafterf(found.t, INFINITY);
    }
}

void weft__embree_meet_curve(const RTCIntersectFunctionNArguments *args) {
    search *s = args->context;
    if (s->is_query) {
        consider_piece(s, args);
        return;
    }
    uint32_t *packet = args->rayhit, inst = current_instance(s);
    for (size_t i = 0, width = args->N; i < width; i++) {
        if (!args->valid[i] || !(s->scene->instances[inst].mask & packet[RAY_ROW(mask) * width + i])) continue;
        weft__embree_crossing found = cross_piece(args, i, weft__bits_float(packet[RAY_ROW(tnear) * width + i]));
        if (found.t == INFINITY || found.t > weft__bits_float(packet[RAY_ROW(tfar) * width + i])) continue;
        packet[RAY_ROW(tfar) * width + i] = weft__float_bits(s->any_hit ? -INFINITY : found.t);
        if (s->any_hit) continue;
        packet[HIT_ROW(u) * width + i] = weft__float_bits(found.u);
        packet[HIT_ROW(v) * width + i] = weft__float_bits(-1);
        packet[HIT_ROW(primID) * width + i] = segment_of(args);
        packet[HIT_ROW(geomID) * width + i] = 0;
        packet[HIT_ROW(instID) * width + i] = inst;
    }
}

// ---- Plugs ----

// The t at which ray `i` of a packet passes within rounding of the vertex, or a NaN.
static float pass_vertex(const float *packet, size_t width, size_t i, const float *vertex) {
    const double reach = 0x1p-20; // of the distance
    double to[3], way[3], along = 0, speed = 0, aside = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        to[axis] = (double)vertex[axis] - packet[(RAY_ROW(org_x) + axis) * width + i];
        way[axis] = packet[(RAY_ROW(dir_x) + axis) * width + i];
        along += to[axis] * way[axis];
        speed += way[axis] * way[axis];
    }
    double t = along / speed;
    for (size_t axis = 0; axis < 3; axis++) aside += (to[axis] - t * way[axis]) * (to[axis] - t * way[axis]);
    return aside <= reach * reach * t * along ? (float)t : NAN;
}

static void note_corner(search *s, uint32_t lane, corner c) {
    if (!(s->scene->instances[c.at.inst].mask & s->rays->mask[lane])) return;
    if (!(c.at.t >= s->rays->t_min[lane] && c.at.t <= s->rays->t_max[lane])) return;
    if (s->plugged & lane_bits[lane] && c.at.t >= s->corners[lane].at.t) return;
    s->plugged |= lane_bits[lane];
    s->corners[lane] = c;
}

void weft__embree_meet_plug(const RTCFilterFunctionNArguments *args) {
    search *s = args->context;
    const weft__embree_mesh *mesh = args->geometryUserPtr;
    for (size_t i = 0; i < args->N; i++) {
        if (!args->valid[i]) continue;
        args->valid[i] = 0;
        const uint32_t *hit = (const uint32_t *)args->hit + i;
        uint32_t owner = mesh->owners[hit[IN_HIT(primID) * args->N]];
        candidate c = {pass_vertex(args->ray, args->N, i, mesh->points[mesh->indices[owner]]),
                       instance_of(s->scene, hit[IN_HIT(instID) * args->N]), owner / 3};
        float u = owner % 3 == 1 ? 1 : 0, v = owner % 3 == 2 ? 1 : 0;
        if (!s->is_query) {
            note_corner(s, ((const uint32_t *)args->ray)[RAY_ROW(id) * args->N + i], (corner){c, u, v});
        } else if ((c.inst != s->after.inst || c.prim != s->after.prim) && consider(s, args->ray, c)) {
            s->u = u;
            s->v = v;
        }
    }
}

uintptr_t weft__embree_import(const char *name) {
    static const struct {
        const char *name;
        weft__llvm_native *function;
    } imports[] = {
        {"native_embree_closest", trace_closest}, {"native_embree_any", trace_any}, {"native_embree_next", trace_next}};
    for (size_t i = 0; i < WEFT__COUNT_OF(imports); i++)
        if (!strcmp(imports[i].name, name)) return (uintptr_t)imports[i].function;
    return 0;
}
