// Rays against a patch, by the test that src/kernels/rays/triangles.weft explains. It is compiled once for each WIDTH.
//
// The lanes hold either one ray and many pairs of triangles, or many rays and one pair. Both give the same bits.
#ifndef WEFT_BACKENDS_CPU_EMBREE_TRIANGLES_H
#define WEFT_BACKENDS_CPU_EMBREE_TRIANGLES_H

#include "backends/cpu/embree/search.h"

// With fewer rays than this in a vector, it is quicker to take them one at a time.
enum { FEWEST_TOGETHER = 3 };

typedef struct vectors {
    floats x, y, z;
} vectors;

typedef struct sheared_rays {
    vectors origin;
    floats slope_x, slope_y, pace;
} sheared_rays;

// A patch's coordinates, turned so that the rays go most along z.
typedef struct turned_patch {
    const float (*x)[WEFT__PATCH_PAIRS], (*y)[WEFT__PATCH_PAIRS], (*z)[WEFT__PATCH_PAIRS];
    const uint32_t (*triangles)[WEFT__PATCH_PAIRS];
} turned_patch;

// Which rays meet which pairs: those from `lane` and from `pair` on, but for the one that is the same in every lane.
typedef struct meeting {
    const visit *visit;
    packet packet;
    size_t ray; // `lane`, counted from the packet's first
    uint32_t lane, pair;
    bool has_many_rays;
} meeting;

INLINE turned_patch turn(const weft__embree_patch *patch, uint32_t axis) {
    static const uint8_t after[] = {1, 2, 0, 1};
    return (turned_patch){patch->at[after[axis]], patch->at[after[axis + 1]], patch->at[axis], patch->triangles};
}

INLINE floats of_rays(const meeting *m, const float *first) { return m->has_many_rays ? load(first) : splat(*first); }

INLINE floats of_pairs(const meeting *m, const void *row) {
    const float *first = (const float *)row + m->pair;
    uint32_t bits;
    memcpy(&bits, first, sizeof bits);
    return m->has_many_rays ? (floats)splat_word(bits) : load(first);
}

INLINE sheared_rays read_rays(const meeting *m) {
    const shears *s = &m->visit->shears;
    return (sheared_rays){
        {of_rays(m, s->origin[0] + m->lane), of_rays(m, s->origin[1] + m->lane), of_rays(m, s->origin[2] + m->lane)},
        of_rays(m, s->slope[0] + m->lane),
        of_rays(m, s->slope[1] + m->lane),
        of_rays(m, s->pace + m->lane)};
}

INLINE vectors from_origin(const meeting *m, const sheared_rays *r, const turned_patch *patch, int point) {
    return (vectors){of_pairs(m, patch->x[point]) - r->origin.x, of_pairs(m, patch->y[point]) - r->origin.y,
                     of_pairs(m, patch->z[point]) - r->origin.z};
}

INLINE vectors project(const meeting *m, const sheared_rays *r, const turned_patch *patch, int point) {
    vectors v = from_origin(m, r, patch, point);
    return (vectors){r->slope_x * v.z + v.x, r->slope_y * v.z + v.y, v.z};
}

INLINE vectors pick_vectors(truths is, vectors then, vectors otherwise) {
    return (vectors){pick(is, then.x, otherwise.x), pick(is, then.y, otherwise.y), pick(is, then.z, otherwise.z)};
}

INLINE floats side_of(vectors from, vectors to) { return from.x * to.y - from.y * to.x; }

INLINE vectors sides_of(vectors apex, vectors left, vectors right) {
    return (vectors){side_of(left, right), side_of(right, apex), side_of(apex, left)};
}

// Not where there is no triangle, as the last side is then a NaN.
INLINE truths is_inside(vectors sides) {
    return (smaller(sides.x, smaller(sides.y, sides.z)) >= 0) | (larger(sides.x, larger(sides.y, sides.z)) <= 0);
}

INLINE truths straddles(floats a, floats b, floats c) {
    return (smaller(a, smaller(b, c)) <= 0) & (larger(a, larger(b, c)) >= 0);
}

// The distance to the triangle's plane, where that differs from `t` by no more than roundings of `reach`.
INLINE floats sharpened(const meeting *m, const sheared_rays *r, const turned_patch *patch, truths is_first,
                        floats reach, floats t) {
    vectors a = pick_vectors(is_first, from_origin(m, r, patch, PAIR_APEX), from_origin(m, r, patch, PAIR_OTHER_APEX));
    vectors b = from_origin(m, r, patch, PAIR_LEFT), c = from_origin(m, r, patch, PAIR_RIGHT);
    floats unit = 1 / reach;
    b = (vectors){(b.x - a.x) * unit, (b.y - a.y) * unit, (b.z - a.z) * unit};
    c = (vectors){(c.x - a.x) * unit, (c.y - a.y) * unit, (c.z - a.z) * unit};
    vectors normal = {b.y * c.z - b.z * c.y, b.z * c.x - b.x * c.z, b.x * c.y - b.y * c.x};
    floats on_plane = (a.x * normal.x + a.y * normal.y + a.z * normal.z) /
                      ((normal.z - (r->slope_x * normal.x + r->slope_y * normal.y)) * r->pace);
    return pick(magnitude((on_plane - t) * r->pace) <= 0x1p-20f * reach, on_plane, t);
}

// Of the vertex that two of a triangle's bits of corners name, from `bit` on.
INLINE floats weight_of(vectors weights, words triangles, int bit) {
    words corners = triangles >> (WEFT__PATCH_CORNERS_SHIFT + bit);
    return pick((corners & 1) != 0, weights.y, pick((corners & 2) != 0, weights.z, weights.x));
}

INLINE void update(void *row, truths is, floats value) { store(row, pick(is, value, load(row))); }

// What offer() does, for a ray in each lane.
INLINE void offer_all(const meeting *m, truths is_hit, floats t, words prim, floats u, floats v) {
    gang_hits *hits = m->visit->search->hits;
    float *t_far = ROW(m->packet, tfar) + m->ray;
    words inst = splat_word(m->visit->inst), best_inst = (words)load(hits->inst + m->lane);
    truths is_earlier = (inst < best_inst) | ((inst == best_inst) & (prim < (words)load(hits->prim + m->lane)));
    is_hit &= (t < load(t_far)) | is_earlier;
    update(t_far, is_hit, m->visit->search->goal == SEEK_ANY ? splat(-INFINITY) : t);
    update(hits->t + m->lane, is_hit, t);
    update(hits->inst + m->lane, is_hit, (floats)inst);
    update(hits->prim + m->lane, is_hit, (floats)prim);
    update(hits->u + m->lane, is_hit, u);
    update(hits->v + m->lane, is_hit, v);
}

// For the lanes whose ray is inside a triangle: the first of its pair, or else the second.
INLINE void locate(const meeting *m, const sheared_rays *r, const turned_patch *patch, truths is_hit, truths is_first,
                   vectors apex, vectors left, vectors right) {
    vectors sides = sides_of(apex, left, right);
    floats sum = sides.x + sides.y + sides.z, share = 1 / sum;
    vectors weights = {magnitude(sides.x * share), magnitude(sides.y * share), magnitude(sides.z * share)};
    floats depth = weights.y * (left.z - apex.z) + (weights.z * (right.z - apex.z) + apex.z), t = depth / r->pace;
    is_hit &= (sum != 0) & straddles(apex.x, left.x, right.x) & straddles(apex.y, left.y, right.y);
    floats reach = larger(larger(magnitude(apex.z), magnitude(left.z)), magnitude(right.z));
    truths is_blurred = is_hit & (reach > 16 * magnitude(depth));
    if (bits_of(is_blurred)) t = pick(is_blurred, sharpened(m, r, patch, is_first, reach, t), t);
    is_hit &= (t >= of_rays(m, ROW(m->packet, tnear) + m->ray)) & (t <= of_rays(m, ROW(m->packet, tfar) + m->ray)) &
              (t < INFINITY);
    t = magnitude(t); // Embree compares distances as integers, so -0 will not do

    words triangles = (words)pick(is_first, of_pairs(m, patch->triangles[0]), of_pairs(m, patch->triangles[1]));
    words prim = triangles & ((1u << WEFT__PATCH_CORNERS_SHIFT) - 1);
    floats u = weight_of(weights, triangles, 0), v = weight_of(weights, triangles, 2);
    if (m->has_many_rays) {
        offer_all(m, is_hit, t, prim, u, v);
        return;
    }
    for (uint32_t bits = bits_of(is_hit); bits; bits &= bits - 1) {
        int i = __builtin_ctz(bits);
        offer(m->visit->search, m->packet, m->ray, (candidate){t[i], m->visit->inst, prim[i], u[i], v[i]});
    }
}

INLINE void meet_pairs(const meeting *m, const turned_patch *patch, truths is_chosen) {
    sheared_rays r = read_rays(m);
    vectors left = project(m, &r, patch, PAIR_LEFT), right = project(m, &r, patch, PAIR_RIGHT);
    vectors apex = project(m, &r, patch, PAIR_APEX), other = project(m, &r, patch, PAIR_OTHER_APEX);
    truths first = is_chosen & is_inside(sides_of(apex, left, right));
    truths second = is_chosen & is_inside(sides_of(other, left, right));
    for (; bits_of(first | second); second &= first, first = (truths){0})
        locate(m, &r, patch, first | second, first, pick_vectors(first, apex, other), left, right);
}

INLINE void meet_ray(const visit *v, const weft__embree_patch *patch, packet p, size_t ray) {
    meeting m = {v, p, ray, first_lane(p) + (uint32_t)ray, .has_many_rays = false};
    turned_patch turned = turn(patch, v->shears.axis[m.lane]);
    for (; m.pair < WEFT__PATCH_PAIRS; m.pair += WIDTH) meet_pairs(&m, &turned, ~(truths){0});
}

// A bit for each pair that some of the chosen rays might hit. It asks which come near enough to the leader to straddle
// one of the others, with room for rounding, so it changes no hit.
INLINE uint32_t pairs_near(const meeting *all, const turned_patch *patch, truths is_chosen, int leader) {
    meeting m = {all->visit, .lane = all->lane + (uint32_t)leader, .has_many_rays = false};
    sheared_rays r = read_rays(&m), others = read_rays(all);
    floats apart = larger(magnitude(others.origin.x - r.origin.x), magnitude(others.origin.y - r.origin.y)) +
                   magnitude(others.origin.z - r.origin.z);
    floats spread = larger(magnitude(others.slope_x - r.slope_x), magnitude(others.slope_y - r.slope_y));
    apart = largest_lane((floats)((truths)apart & is_chosen)) * (1 + 0x1p-16f);
    spread = largest_lane((floats)((truths)spread & is_chosen)) * (1 + 0x1p-16f) + 0x1p-20f;
    uint32_t near = 0;
    for (; m.pair < WEFT__PATCH_PAIRS; m.pair += WIDTH) {
        vectors low = project(&m, &r, patch, PAIR_APEX), high = low;
#pragma GCC unroll 3
        for (int point = PAIR_APEX + 1; point < PAIR_POINTS; point++) {
            vectors v = project(&m, &r, patch, point);
            low = (vectors){smaller(v.x, low.x), smaller(v.y, low.y), smaller(v.z, low.z)};
            high = (vectors){larger(v.x, high.x), larger(v.y, high.y), larger(v.z, high.z)};
        }
        floats room = apart + spread * larger(-low.z, high.z);
        near |= bits_of((larger(low.x, low.y) <= room) & (smaller(high.x, high.y) >= -room)) << m.pair;
    }
    return near;
}

// Those of a vector's rays that go along the same axis as its first. Yields the others, or all if those are too few.
INLINE uint32_t meet_together(const visit *v, const weft__embree_patch *patch, packet p, size_t ray, uint32_t chosen) {
    meeting m = {v, p, ray, first_lane(p) + (uint32_t)ray, .has_many_rays = true};
    int leader = __builtin_ctz(chosen);
    uint32_t axis = v->shears.axis[m.lane + leader];
    uint32_t alike = chosen & bits_of((words)load(v->shears.axis + m.lane) == axis);
    if (__builtin_popcount(alike) < FEWEST_TOGETHER) return chosen;
    turned_patch turned = turn(patch, axis);
    truths is_chosen = truths_of(alike);
    for (uint32_t pairs = pairs_near(&m, &turned, is_chosen, leader); pairs; pairs &= pairs - 1) {
        m.pair = (uint32_t)__builtin_ctz(pairs);
        meet_pairs(&m, &turned, is_chosen);
    }
    return chosen & ~alike;
}

static __attribute__((noinline)) TARGET void meet_packet(const visit *v, const weft__embree_patch *patch, packet p,
                                                         const int *valid) {
    for (size_t first = 0; first < p.width; first += WIDTH) {
        uint32_t chosen = bits_of((truths)load(valid + first));
        if (chosen) chosen = meet_together(v, patch, p, first, chosen);
        for (; chosen; chosen &= chosen - 1) meet_ray(v, patch, p, first + (size_t)__builtin_ctz(chosen));
    }
}

INLINE void meet_patch(const RTCIntersectFunctionNArguments *args) {
    visit *v = args->context;
    const weft__embree_patch *patch = v->shape->mesh.patches + args->primID;
#pragma GCC unroll 8
    for (size_t line = 0; line < sizeof *patch; line += 64) __builtin_prefetch((const char *)patch + line);
    if (args->N > 1) {
        meet_packet(v, patch, (packet){args->rayhit, args->N}, args->valid);
        return;
    }
    if (v->lags) {
        const weft__embree_patch *fetched = v->waiting;
        v->waiting = patch;
        patch = fetched;
    }
    if (patch) meet_ray(v, patch, (packet){args->rayhit, 1}, 0);
}

#endif
