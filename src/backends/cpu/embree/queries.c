// Ray queries. Embree cannot pause for a handler. So candidates are put in order, by distance first, and each traversal
// finds the one after the last. It looks only between that and the best so far.
//
// But it still meets every candidate that reaches that far, such as n boxes round the origin, and n traversals of those
// would cost n^2. So a query that meets a crowd gets a backlog, and each traversal puts as many candidates in that as
// the one before met.
#include "backends/cpu/embree/search.h"

#include <stdlib.h>

enum { CROWD = 16 }; // candidates in one traversal

// Distances that differ by less than this share may be the same but for rounding.
static const float slack = 1e-5f;

// The kernel keeps its address from one call to the next.
typedef struct backlog {
    size_t capacity, count, taken;
    size_t met;       // by the traversal that filled it
    bool is_complete; // no candidate follows these
    candidate items[];
} backlog;

typedef struct query {
    float t_min, t_max;
    candidate after, limit; // it wants those between. Without a backlog, the limit is the best so far
    backlog *backlog;
    size_t met;
} query;

static int compare(const void *a, const void *b) { return precedes(b, a) - precedes(a, b); }

void weft__embree_consider(query *q, float *t_far, candidate c) {
    q->met++;
    if (!(c.t >= q->t_min && c.t <= q->t_max) || !precedes(&q->after, &c) || !precedes(&c, &q->limit)) return;
    backlog *b = q->backlog;
    if (b) {
        b->items[b->count++] = c;
        if (b->count < b->capacity) return;
        qsort(b->items, b->count, sizeof c, compare);
        b->count /= 2;
        c = b->items[b->count];
    }
    q->limit = c;
    *t_far = fabsf(c.t) * (1 + slack); // so that Embree hides no tie. It takes -0 to be below 0
}

// A box's distance is where the ray enters it.
void weft__embree_meet_box(const RTCIntersectFunctionNArguments *args) {
    const visit *v = args->context;
    RTCRay *ray = args->rayhit;
    const weft_aabb *box = &v->shape->boxes[args->primID];
    const double origin[] = {ray->org_x, ray->org_y, ray->org_z}, way[] = {ray->dir_x, ray->dir_y, ray->dir_z};
    double enters = v->search->query->t_min, leaves = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        double low = box->min[axis] - origin[axis], high = box->max[axis] - origin[axis];
        if (way[axis] == 0 && (low > 0 || high < 0)) return;
        if (way[axis] == 0) continue;
        enters = fmax(enters, (way[axis] > 0 ? low : high) / way[axis]);
        leaves = fmin(leaves, (way[axis] > 0 ? high : low) / way[axis]);
    }
    if (enters <= leaves)
        weft__embree_consider(v->search->query, &ray->tfar, (candidate){(float)enters, v->inst, .prim = args->primID});
}

static void traverse(query *q, const gang_rays *rays, int lane) {
    search s = {pointer_in(rays->scene, lane), SEEK_CANDIDATE, .rays = rays, .query = q};
    _Alignas(64) float rows[PACKET_ROWS];
    packet p = {rows, 1};
    fill_packet(p, rays, (uint32_t)lane);
    *ROW(p, tnear) = fmaxf(q->t_min, q->after.t * (1 - slack));
    if (q->after.t <= q->t_max && rays->mask[lane] & s.scene->any_mask) weft__embree_search(&s, p, 1);
}

// Empties it, with room for twice `met`. Where memory runs out it stays as it is, or NULL, which is only slower.
static backlog *with_room(backlog *b, size_t met) {
    backlog *larger = b && b->capacity >= 2 * met ? NULL : weft__allocate(sizeof *b + 2 * met * sizeof *b->items);
    if (larger) {
        weft__free(b);
        b = larger;
        b->capacity = 2 * met;
    }
    if (b) b->count = b->taken = 0;
    return b;
}

// NULL if none is left.
static const candidate *take_from_backlog(query *q, const gang_rays *rays, int lane) {
    for (backlog *b = q->backlog;;) {
        while (b->taken < b->count)
            if (precedes(&q->after, &b->items[b->taken++])) return &b->items[b->taken - 1];
        if (b->is_complete) return NULL;
        b = q->backlog = with_room(b, b->met);
        traverse(q, rays, lane);
        qsort(b->items, b->count, sizeof *b->items, compare);
        b->met = q->met;
        b->is_complete = q->limit.inst == WEFT_NO_INSTANCE;
    }
}

static void find_next(const gang_rays *rays, gang_hits *hits, int lane) {
    query q = {.t_min = rays->t_min[lane],
               .t_max = rays->t_max[lane],
               .after = {rays->after_t[lane], rays->after_inst[lane], .prim = rays->after_prim[lane]},
               .limit = {INFINITY, .inst = WEFT_NO_INSTANCE},
               .backlog = pointer_in(rays->backlog, lane)};
    const candidate *next = &q.limit;
    if (q.backlog) {
        next = take_from_backlog(&q, rays, lane);
    } else {
        traverse(&q, rays, lane);
        if (q.met >= CROWD) q.backlog = with_room(NULL, q.met);
    }
    hits->backlog[0][lane] = (uint32_t)(uintptr_t)q.backlog;
    hits->backlog[1][lane] = (uint32_t)((uint64_t)(uintptr_t)q.backlog >> 32);
    if (!next || next->inst == WEFT_NO_INSTANCE || next->t > q.t_max) return;
    put_hit(hits, (uint32_t)lane, next);
    hits->find[lane] = ((const weft__embree_scene *)pointer_in(rays->scene, lane))->instances[next->inst].find;
}

void weft__embree_next(const void *params, void *results, uint32_t running) {
    memset(results, 0, sizeof(gang_hits));
    for (; running; running &= running - 1) find_next(params, results, __builtin_ctz(running));
}

// Its one argument is the backlog.
void weft__embree_end(const void *params, void *results, uint32_t running) {
    (void)results;
    for (; running; running &= running - 1) weft__free(pointer_in(params, __builtin_ctz(running)));
}
