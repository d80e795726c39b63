// A packet's way down: through the scene's tree, into an instance, and through its shape's tree.
#include "backends/cpu/embree/search.h"

#include <float.h>

static const float largest_coordinate = 1.8e18f; // of a ray, past which some builds of Embree abort

// Embree takes a component below 1e-18 for 1e-18, which must be nothing beside the largest.
static const float least_pace = 0x1p-30f;

enum { MOST_CACHED_PATCHES = (4 << 20) / sizeof(weft__embree_patch) };

// A single ray is in every lane of a vector.
INLINE floats read_row(const float *from, size_t width) { return width == 1 ? splat(*from) : load(from); }

INLINE void write_row(void *to, size_t width, floats x) { memcpy(to, &x, width == 1 ? sizeof(float) : sizeof x); }

INLINE void call_embree(visit *v, RTCScene scene, packet p, uint32_t chosen) {
    const search *s = v->search;
    const weft__embree *embree = s->scene->embree;
    const weft__embree_calls *calls = s->goal == SEEK_ANY ? &embree->occluded : &embree->intersect;
    void *first = &v->context, *second = p.rows;
    RTCIntersectArguments arguments;
    if (embree->version == 3) {
        v->context.three =
            (RTCIntersectContext){s->is_coherent ? RTC_INTERSECT_CONTEXT_FLAG_COHERENT : 0, NULL, {UINT32_MAX}, 0};
    } else {
        v->context.four = (RTCRayQueryContext){{UINT32_MAX}, UINT32_MAX};
        arguments = (RTCIntersectArguments){s->is_coherent ? RTC_RAY_QUERY_FLAG_COHERENT : 0, UINT32_MAX,
                                            .context = &v->context.four};
        first = p.rows;
        second = &arguments;
    }
    if (p.width == 1) {
        calls->one(scene, first, second);
        return;
    }
    _Alignas(64) int valid[LANES];
    for (size_t i = 0; i < p.width; i += WIDTH) store(valid + i, (floats)truths_of(chosen >> i));
    calls->packet(valid, scene, first, second);
}

static void meet_patch_directly(visit *v, uint32_t patch, packet p, uint32_t chosen) {
    int valid[LANES];
    for (size_t i = 0; i < p.width; i += WIDTH) store(valid + i, (floats)truths_of(chosen >> i));
    v->shape->embree->meet_patch(
        &(RTCIntersectFunctionNArguments){valid, NULL, patch, v, p.rows, (uint32_t)p.width, 0});
}

// In a mesh too large for the caches, a third of a ray's time would go on waiting for its patches. So it goes on
// through the tree while each is fetched, at the price of learning of a hit one patch late.
INLINE void trace_ray(visit *v, RTCScene scene, packet p) {
    v->lags = v->shape && v->shape->mesh.patch_count >= MOST_CACHED_PATCHES;
    v->waiting = NULL;
    call_embree(v, scene, p, 1);
    v->lags = false;
    if (v->waiting && *ROW(p, tfar) >= 0) meet_patch_directly(v, (uint32_t)(v->waiting - v->shape->mesh.patches), p, 1);
}

// Over user geometries, Embree keeps a packet together however far its rays part, which takes twice as long as tracing
// scattered rays alone.
INLINE void walk_tree(visit *v, RTCScene scene, packet p, uint32_t chosen) {
    if (p.width == 1) {
        trace_ray(v, scene, p);
        return;
    }
    if (v->search->is_coherent && p.width == v->search->scene->embree->width) {
        call_embree(v, scene, p, chosen);
        return;
    }
    for (; chosen; chosen &= chosen - 1) {
        size_t i = (size_t)__builtin_ctz(chosen);
        _Alignas(64) float rows[PACKET_ROWS];
        store(rows, (floats){ROW(p, org_x)[i], ROW(p, org_y)[i], ROW(p, org_z)[i], ROW(p, tnear)[i]});
        store(rows + 4, (floats){ROW(p, dir_x)[i], ROW(p, dir_y)[i], ROW(p, dir_z)[i], 0});
        store(rows + 8, (floats)(words){weft__float_bits(ROW(p, tfar)[i]), UINT32_MAX, first_lane(p) + (uint32_t)i, 0});
        trace_ray(v, scene, (packet){rows, 1});
        ROW(p, tfar)[i] = *ROW(((packet){rows, 1}), tfar);
    }
}

// ---- Meshes ----

INLINE void turn(truths is_x, truths is_y, const floats v[3], floats turned[3]) {
    turned[0] = pick(is_x, v[1], pick(is_y, v[2], v[0]));
    turned[1] = pick(is_x, v[2], pick(is_y, v[0], v[1]));
    turned[2] = pick(is_x, v[0], pick(is_y, v[1], v[2]));
}

// Sets the shears, and then makes the origins relative to the mesh's centre. Yields the rays that Embree might lose.
INLINE uint32_t shear_rays(shears *s, const weft__embree_mesh *mesh, packet p) {
    uint32_t lost = 0;
    for (size_t i = 0, lane = first_lane(p); i < p.width; i += WIDTH, lane += WIDTH) {
        floats origin[3], way[3], turned_origin[3], turned_way[3];
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++) {
            origin[axis] = read_row(ROW(p, org_x) + axis * p.width + i, p.width);
            way[axis] = read_row(ROW(p, dir_x) + axis * p.width + i, p.width);
        }
        truths is_x = (magnitude(way[0]) > magnitude(way[1])) & (magnitude(way[0]) > magnitude(way[2]));
        truths is_y = magnitude(way[1]) > magnitude(way[2]);
        turn(is_x, is_y, origin, turned_origin);
        turn(is_x, is_y, way, turned_way);
        write_row(s->axis + lane, p.width, (floats)(~is_x & (2 + is_y)));
        write_row(s->slope[0] + lane, p.width, -turned_way[0] / turned_way[2]);
        write_row(s->slope[1] + lane, p.width, -turned_way[1] / turned_way[2]);
        write_row(s->pace + lane, p.width, turned_way[2]);
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++) {
            write_row(s->origin[axis] + lane, p.width, turned_origin[axis]);
            origin[axis] -= mesh->centre[axis];
            write_row(ROW(p, org_x) + axis * p.width + i, p.width, origin[axis]);
        }
        lost |= bits_of(exceeds(origin, splat(mesh->reach)) | (magnitude(turned_way[2]) < least_pace)) << i;
    }
    return lost;
}

// ---- Walking without Embree ----

// One ray, and how far others can be from it at the same t: `apart`, and `spread` times the distance, along each axis.
// That allows for the roundings of this walk and of a triangle's test. The fourth lanes repeat the third.
typedef struct beam {
    floats origin, inverse, t_min, apart, spread;
} beam;

INLINE floats padded(const float v[3]) { return (floats){v[0], v[1], v[2], v[2]}; }

INLINE floats origin_of(const visit *v, packet p, size_t i) {
    size_t lane = first_lane(p) + i;
    float origin[3];
    for (size_t axis = 0; axis < 3; axis++)
        origin[axis] = v->shears.origin[(axis + 5 - v->shears.axis[lane]) % 3][lane];
    return padded(origin);
}

INLINE floats way_of(packet p, size_t i) {
    return (floats){ROW(p, dir_x)[i], ROW(p, dir_y)[i], ROW(p, dir_z)[i], ROW(p, dir_z)[i]};
}

static beam beam_of(const visit *v, packet p, uint32_t chosen) {
    size_t i = (size_t)__builtin_ctz(chosen);
    floats way = way_of(p, i);
    beam b = {origin_of(v, p, i), 1 / way, .t_min = splat(ROW(p, tnear)[i])};
    while (chosen &= chosen - 1) {
        i = (size_t)__builtin_ctz(chosen);
        b.t_min = smaller(b.t_min, splat(ROW(p, tnear)[i]));
        b.apart = larger(b.apart, magnitude(origin_of(v, p, i) - b.origin));
        b.spread = larger(b.spread, magnitude((way_of(p, i) - way) / v->shears.pace[first_lane(p) + i]));
    }
    b.spread = b.spread * (1 + 0x1p-16f) + 0x1p-20f;
    b.apart = b.apart * (1 + 0x1p-16f) + b.spread * largest_lane(b.apart);
    return b;
}

INLINE floats room_at(const beam *b, const weft_aabb *box) {
    return b->apart + b->spread * largest_lane(larger(b->origin - padded(box->min), padded(box->max) - b->origin));
}

// No later than any of its rays enters the box, or infinity if none does.
INLINE float entry_of(const beam *b, const weft_aabb *box) {
    floats room = room_at(b, box);
    floats low = (padded(box->min) - b->origin - room) * b->inverse,
           high = (padded(box->max) - b->origin + room) * b->inverse;
    floats enters = largest_lane(larger(smaller(low, high), b->t_min));
    return pick(largest_lane(enters - larger(low, high)) > 0, splat(INFINITY), enters)[0];
}

// Of the chosen ray that goes furthest, and below infinity.
static float end_of(packet p, uint32_t chosen) {
    float end = -INFINITY;
    for (; chosen; chosen &= chosen - 1)
        end = ROW(p, tfar)[__builtin_ctz(chosen)] > end ? ROW(p, tfar)[__builtin_ctz(chosen)] : end;
    return end < FLT_MAX ? end : FLT_MAX;
}

static void walk_beam(visit *v, const beam *b, packet p, uint32_t chosen) {
    const weft__embree_node *nodes = v->shape->mesh.nodes;
    struct waiting {
        float t;
        uint32_t node;
    } stack[WEFT__MESH_DEPTH + 1];
    stack[0] = (struct waiting){b->t_min[0], 0};
    float end = end_of(p, chosen);
    for (size_t depth = 1; depth;) {
        struct waiting next = stack[--depth];
        if (next.t > end) continue;
        uint32_t first = next.node + 1, second = nodes[next.node].second;
        if (!second) {
            meet_patch_directly(v, nodes[next.node].patch, p, chosen);
            end = end_of(p, chosen);
            continue;
        }
        struct waiting x = {entry_of(b, &nodes[first].box), first}, y = {entry_of(b, &nodes[second].box), second};
        stack[depth] = x.t < y.t ? y : x;
        depth += stack[depth].t <= end;
        stack[depth++] = x.t < y.t ? x : y;
    }
}

// Together, if they are no more than a patch or so apart when they get there.
static void walk_mesh(visit *v, packet p, uint32_t chosen) {
    const weft__embree_mesh *mesh = &v->shape->mesh;
    if (v->search->is_coherent) {
        beam all = beam_of(v, p, chosen);
        if (!bits_of(~(room_at(&all, &mesh->nodes[0].box) <= mesh->patch_width))) {
            walk_beam(v, &all, p, chosen);
            return;
        }
    }
    for (; chosen; chosen &= chosen - 1) {
        beam one = beam_of(v, p, chosen & -chosen);
        walk_beam(v, &one, p, chosen & -chosen);
    }
}

// ---- Shapes and instances ----

// The rays are in the shape's space.
INLINE void visit_shape(const search *s, uint32_t inst, packet p, uint32_t chosen) {
    const weft__embree_shape *shape = s->scene->instances[inst].shape;
    visit v; // too large to clear
    v.search = s;
    v.shape = shape;
    v.inst = inst;
    v.lags = false;
    if (shape->kind == SHAPE_TRIANGLES) {
        uint32_t lost = chosen & shear_rays(&v.shears, &shape->mesh, p);
        if (shape->mesh.patch_count == 1) {
            meet_patch_directly(&v, 0, p, chosen);
            return;
        }
        chosen &= ~lost;
        if (lost) walk_mesh(&v, p, lost);
    }
    if (chosen) walk_tree(&v, shape->handle, p, chosen);
}

// Takes `width` rays, from the packet's ray `first` on, into an instance and through it. One that overflows or loses
// its direction on the way in misses.
INLINE void visit_instance(const search *s, uint32_t inst, packet outer, size_t first, size_t width, uint32_t chosen) {
    const weft__embree_instance *instance = &s->scene->instances[inst];
    _Alignas(64) float rows[PACKET_ROWS * LANES];
    packet p = {rows, width};
    for (size_t i = 0; i < width; i += WIDTH) {
        floats from[3], along[3], origin[3], way[3];
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++) {
            from[axis] =
                read_row(ROW(outer, org_x) + axis * outer.width + first + i, width) - instance->translation[axis];
            along[axis] = read_row(ROW(outer, dir_x) + axis * outer.width + first + i, width);
        }
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++) {
            const float *row = instance->inverse[axis];
            origin[axis] = row[0] * from[0] + row[1] * from[1] + row[2] * from[2];
            way[axis] = row[0] * along[0] + row[1] * along[1] + row[2] * along[2];
            write_row(ROW(p, org_x) + axis * width + i, width, origin[axis]);
            write_row(ROW(p, dir_x) + axis * width + i, width, way[axis]);
        }
        floats largest = splat(largest_coordinate);
        chosen &= ~(bits_of(exceeds(origin, largest) | exceeds(way, largest) | ~exceeds(way, splat(FLT_MIN))) << i);
    }
    memcpy(ROW(p, tnear), ROW(outer, tnear) + first, width * sizeof(float));
    memcpy(ROW(p, tfar), ROW(outer, tfar) + first, width * sizeof(float));
    label_packet(p, first_lane(outer) + (uint32_t)first);
    if (chosen) visit_shape(s, inst, p, chosen);
    memcpy(ROW(outer, tfar) + first, ROW(p, tfar), width * sizeof(float));
}

void weft__embree_meet_instance(const RTCIntersectFunctionNArguments *args) {
    const search *s = ((const visit *)args->context)->search;
    const weft__embree_instance *instance = &s->scene->instances[args->primID];
    if (instance->find == FOUND_BOX && s->goal != SEEK_CANDIDATE) return;
    packet p = {args->rayhit, args->N};
    const uint32_t *masks = s->rays->mask + first_lane(p);
    uint32_t chosen = p.width == 1 && masks[0] & instance->mask;
    for (size_t i = 0; i + WIDTH <= p.width; i += WIDTH)
        chosen |= bits_of((truths)load(args->valid + i) & (((words)load(masks + i) & instance->mask) != 0)) << i;
    if (!chosen) return;
    if (!(chosen & (chosen - 1)))
        visit_instance(s, args->primID, p, (size_t)__builtin_ctz(chosen), 1, 1);
    else if (p.width == 8)
        visit_instance(s, args->primID, (packet){p.rows, 8}, 0, 8, chosen);
    else
        visit_instance(s, args->primID, p, 0, p.width, chosen);
}

// With a width that is known when compiling, the loops are a few vector instructions.
void weft__embree_search(const search *s, packet p, uint32_t chosen) {
    uint32_t sole = s->scene->sole;
    if (sole == WEFT_NO_INSTANCE) {
        visit v; // too large to clear
        v.search = s;
        v.shape = NULL;
        walk_tree(&v, s->scene->handle, p, chosen);
    } else if (p.width == 1) {
        visit_shape(s, sole, (packet){p.rows, 1}, chosen);
    } else if (p.width == 8) {
        visit_shape(s, sole, (packet){p.rows, 8}, chosen);
    } else {
        visit_shape(s, sole, p, chosen);
    }
}
