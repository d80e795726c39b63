// What the native functions and Embree's callbacks share while rays are on their way.
#ifndef WEFT_BACKENDS_CPU_EMBREE_SEARCH_H
#define WEFT_BACKENDS_CPU_EMBREE_SEARCH_H

#include "backends/cpu/embree/embree.h"
#include "backends/cpu/embree/lanes.h"
#include "base/number.h"

#include <math.h>

enum { LANES = WEFT__LLVM_NATIVE_LANES };

// The arguments and the results of the native functions, in the order of embree.weft. The kernel has already found the
// rays to be valid.
typedef struct gang_rays {
    uint32_t scene[2][LANES];
    float origin[3][LANES], t_min[LANES], direction[3][LANES], t_max[LANES];
    uint32_t mask[LANES];

    // For a query, the last candidate and its backlog.
    float after_t[LANES];
    uint32_t after_inst[LANES], after_prim[LANES];
    uint32_t backlog[2][LANES];
} gang_rays;

typedef struct gang_hits {
    uint32_t inst[LANES], prim[LANES];
    float u[LANES], v[LANES];
    uint32_t find[LANES]; // weft__embree_find
    float t[LANES];
    uint32_t backlog[2][LANES]; // for a query
} gang_hits;

INLINE void *pointer_in(const uint32_t halves[2][LANES], int lane) {
    return (void *)(uintptr_t)((uint64_t)halves[1][lane] << 32 | halves[0][lane]);
}

// ---- Packets ----

// Rays of neighbouring lanes, as Embree has them: a row for each member of RTCRay. Their ids are their lanes.
typedef struct packet {
    float *rows;
    size_t width;
} packet;

// Embree leaves the hit alone, but takes it to be there.
enum { PACKET_ROWS = (sizeof(RTCRay) + sizeof(RTCHit)) / sizeof(float) };

#define ROW(p, member) ((p).rows + offsetof(RTCRay, member) / sizeof(float) * (p).width)

INLINE uint32_t first_lane(packet p) { return weft__float_bits(*ROW(p, id)); }

// All but the origins, the directions and the ranges.
INLINE void label_packet(packet p, uint32_t first) {
    static const uint32_t lanes[LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    size_t bytes = p.width * sizeof(float);
    memset(ROW(p, time), 0, bytes);
    memset(ROW(p, mask), 0xFF, bytes);
    memcpy(ROW(p, id), lanes + first, bytes);
    memset(ROW(p, flags), 0, bytes);
}

INLINE void fill_packet(packet p, const gang_rays *rays, uint32_t first) {
    size_t bytes = p.width * sizeof(float);
#pragma GCC unroll 3
    for (size_t axis = 0; axis < 3; axis++) {
        memcpy(ROW(p, org_x) + axis * p.width, rays->origin[axis] + first, bytes);
        memcpy(ROW(p, dir_x) + axis * p.width, rays->direction[axis] + first, bytes);
    }
    memcpy(ROW(p, tnear), rays->t_min + first, bytes);
    memcpy(ROW(p, tfar), rays->t_max + first, bytes);
    label_packet(p, first);
}

// ---- Searches ----

typedef enum search_goal { SEEK_CLOSEST, SEEK_ANY, SEEK_CANDIDATE } search_goal;

typedef struct search {
    const weft__embree_scene *scene;
    search_goal goal;
    bool is_coherent;
    const gang_rays *rays;
    gang_hits *hits;     // the best so far, unless it seeks a candidate
    struct query *query; // if it does, and then there is one ray
} search;

// Each lane's space in which its ray is the z axis, as in src/kernels/rays/triangles.weft.
typedef struct shears {
    float origin[3][LANES], slope[2][LANES], pace[LANES];
    uint32_t axis[LANES]; // which the ray goes most along, and which becomes z
} shears;

// A packet's way through one tree, which callbacks find behind their context.
typedef struct visit {
    union {
        RTCIntersectContext three;
        RTCRayQueryContext four;
    } context;
    const search *search;
    const weft__embree_shape *shape; // NULL in the scene's own tree, which has neither of the next two
    uint32_t inst;

    // In a mesh.
    shears shears;
    bool lags;                         // a single ray tests each patch only when it has met the next
    const weft__embree_patch *waiting; // for that, or NULL
} visit;

// A tie in distance goes to the lowest numbers, so that no hit depends on the shape of a tree or on the other rays.
typedef struct candidate {
    float t;
    uint32_t inst, prim;
    float u, v;
} candidate;

INLINE bool precedes(const candidate *a, const candidate *b) {
    return a->t != b->t ? a->t < b->t : a->inst != b->inst ? a->inst < b->inst : a->prim < b->prim;
}

INLINE void put_hit(gang_hits *hits, uint32_t lane, const candidate *c) {
    hits->t[lane] = c->t;
    hits->inst[lane] = c->inst;
    hits->prim[lane] = c->prim;
    hits->u[lane] = c->u;
    hits->v[lane] = c->v;
}

// visit.c. Traces the rays for which `chosen` has a bit, counted from the packet's first. It may overwrite the packet.
void weft__embree_search(const search *s, packet p, uint32_t chosen);

// queries.c. It may shorten the ray.
void weft__embree_consider(struct query *query, float *t_far, candidate c);
weft__llvm_native weft__embree_next, weft__embree_end;

// For a hit of the packet's ray `i`.
INLINE void offer(const search *s, packet p, size_t i, candidate c) {
    float *t_far = ROW(p, tfar) + i;
    if (!((c.t >= ROW(p, tnear)[i]) & (c.t <= *t_far) & (c.t < INFINITY))) return;
    if (s->goal == SEEK_CANDIDATE) {
        weft__embree_consider(s->query, t_far, c);
        return;
    }
    gang_hits *hits = s->hits;
    uint32_t lane = first_lane(p) + (uint32_t)i;
    if (c.t == *t_far && !precedes(&c, &(candidate){c.t, hits->inst[lane], .prim = hits->prim[lane]})) return;
    *t_far = s->goal == SEEK_ANY ? -INFINITY : c.t;
    put_hit(hits, lane, &c);
}

#endif
