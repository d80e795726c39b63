// Arranges leaves in a tree from the top down. A node starts with one child, and splits its largest until it has four.
#include "rays/build.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_BINS = 32,
    SMALLEST_JOB = 2048, // in leaves
    JOBS = 512,          // about as many subtrees are left for the threads to share
};

typedef struct range {
    weft__box bounds;
    weft__box centres; // doubled
    weft__item *items;
    uint32_t count;
} range;

static weft__floats centre_of(weft__box box) { return box.low + box.high; }

static range empty_range(weft__item *items) { return (range){weft__empty_box(), weft__empty_box(), items, 0}; }

static inline void include(range *r, weft__box box) {
    r->bounds = weft__box_join(r->bounds, box);
    r->centres = weft__box_with(r->centres, centre_of(box));
    r->count++;
}

static range measure(weft__item *items, uint32_t count) {
    range r = empty_range(items);
    for (uint32_t i = 0; i < count; i++) include(&r, weft__item_box(&items[i]));
    return r;
}

static int widest_axis(weft__box box) {
    weft__floats size = box.high - box.low;
    return size[0] >= size[1] && size[0] >= size[2] ? 0 : size[1] >= size[2] ? 1 : 2;
}

static float unit_of(weft__box box) { return 1 / (weft__floats_largest(box.high - box.low) + 0x1p-100f); }

// ---- One split ----

// Items go left if their bin on the axis is below `first_right`.
typedef struct plane {
    weft__floats start, scale;
    int axis, first_right;
} plane;

static plane lay_bins(const range *r, int count) {
    weft__floats size = r->centres.high - r->centres.low;
    return (plane){.start = r->centres.low, .scale = ((float)count - 0.001f) / (size + 0x1p-100f)};
}

static inline weft__ints bins_of(const plane *p, weft__box box) {
    return __builtin_convertvector((centre_of(box) - p->start) * p->scale, weft__ints);
}

// Of so many leaves in a box of area 1. Rounding up favours full nodes at the bottom of the tree.
static float weight(uint32_t count) { return (float)(count + ((count + 3) & ~3u)); }

// By the surface area heuristic. `first_right` is 0 if no plane parts the items.
static plane cheapest_plane(const range *r) {
    int count = r->count / 2 + 2 < MOST_BINS ? (int)r->count / 2 + 2 : MOST_BINS;
    plane best = lay_bins(r, count);
    weft__box boxes[3][MOST_BINS];
    uint32_t counts[3][MOST_BINS];
    for (int axis = 0; axis < 3; axis++)
        for (int bin = 0; bin < count; bin++) boxes[axis][bin] = weft__empty_box(), counts[axis][bin] = 0;
    for (uint32_t i = 0; i < r->count; i++) {
        weft__box box = weft__item_box(&r->items[i]);
        weft__ints bins = bins_of(&best, box);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            boxes[axis][bins[axis]] = weft__box_join(boxes[axis][bins[axis]], box);
            counts[axis][bins[axis]]++;
        }
    }

    float unit = unit_of(r->bounds), least = INFINITY, right_costs[MOST_BINS];
    for (int axis = 0; axis < 3; axis++) {
        if (counts[axis][0] == r->count) continue;
        weft__box box = weft__empty_box();
        uint32_t inside = 0;
        for (int bin = count - 1; bin > 0; bin--) {
            box = weft__box_join(box, boxes[axis][bin]);
            inside += counts[axis][bin];
            right_costs[bin] = inside ? weft__box_area(box, unit) * weight(inside) : INFINITY;
        }
        box = weft__empty_box();
        inside = 0;
        for (int bin = 1; bin < count; bin++) {
            box = weft__box_join(box, boxes[axis][bin - 1]);
            inside += counts[axis][bin - 1];
            float cost = weft__box_area(box, unit) * weight(inside) + right_costs[bin];
            if (cost < least) least = cost, best.axis = axis, best.first_right = bin;
        }
    }
    return best;
}

static plane middle_plane(const range *r) {
    plane middle = lay_bins(r, 2);
    middle.axis = widest_axis(r->centres);
    middle.first_right = 1;
    return middle;
}

// Every item moves, so that no branch depends on its side.
static uint32_t partition(const range *r, const plane *p) {
    weft__item *items = r->items;
    uint32_t left = 0;
    for (uint32_t i = 0; i < r->count; i++) {
        weft__item item = items[i];
        items[i] = items[left];
        items[left] = item;
        left += bins_of(p, weft__item_box(&item))[p->axis] < p->first_right;
    }
    return left;
}

static int compare_centres(const void *a, const void *b, void *axis) {
    float x = centre_of(weft__item_box(a))[*(int *)axis], y = centre_of(weft__item_box(b))[*(int *)axis];
    return (x > y) - (x < y);
}

typedef enum method { BY_AREA, IN_THE_MIDDLE, IN_HALVES } method;

// `*left` has at least two items, and keeps some.
static void split_range(range *left, range *right, method how) {
    uint32_t count = left->count, kept = 0;
    int axis = widest_axis(left->centres);
    if (count > 2 && left->centres.low[axis] < left->centres.high[axis]) {
        if (how == IN_HALVES) {
            qsort_r(left->items, count, sizeof(weft__item), compare_centres, &axis);
        } else {
            plane p = how == BY_AREA ? cheapest_plane(left) : middle_plane(left);
            kept = partition(left, &p);
        }
    }
    if (!kept || kept == count) kept = count / 2;
    *right = measure(left->items + kept, count - kept);
    *left = measure(left->items, kept);
}

// ---- One node ----

// For more items than a node has children. Near the limit of `depth`, only even splits are sure to fit.
static void split_node(const range *r, uint32_t depth, bool fast, range children[WEFT__NODE_WIDTH]) {
    bool is_tight = r->count > UINT64_C(1) << 2 * (depth - 1);
    float unit = unit_of(r->bounds);
    children[0] = *r;
    for (uint32_t count = 1; count < WEFT__NODE_WIDTH; count++) {
        range *chosen = children;
        float most = -1;
        for (range *child = children; child < children + count; child++) {
            float size = is_tight ? 0 : weft__box_area(child->bounds, unit);
            if (child->count < 2 || size < most || (size == most && child->count <= chosen->count)) continue;
            most = size;
            chosen = child;
        }
        split_range(chosen, &children[count], is_tight ? IN_HALVES : fast ? IN_THE_MIDDLE : BY_AREA);
    }
}

static weft__link leaf_of(const weft__item *item) { return (weft__link){item->low[3], item->high[3]}; }

static weft__link node_of(uint32_t count, const weft__link *node, const weft__link *children) {
    return (weft__link){WEFT__LINK_NODE | count, (uint32_t)(children - node)};
}

// Writes `*root`, and what is under it from `next` on. Yields the end of that.
static weft__link *split_subtree(const range *r, uint32_t depth, bool fast, weft__link *root, weft__link *next) {
    if (r->count == 1) {
        *root = leaf_of(r->items);
        return next;
    }
    if (r->count <= WEFT__NODE_WIDTH) {
        *root = node_of(r->count, root, next);
        for (uint32_t i = 0; i < r->count; i++) *next++ = leaf_of(&r->items[i]);
        return next;
    }
    range children[WEFT__NODE_WIDTH];
    split_node(r, depth, fast, children);
    *root = node_of(WEFT__NODE_WIDTH, root, next);
    weft__link *end = next + WEFT__NODE_WIDTH;
    for (uint32_t i = 0; i < WEFT__NODE_WIDTH; i++) end = split_subtree(&children[i], depth - 1, fast, next + i, end);
    return end;
}

// ---- Threads ----
// The top of the tree grows a level at a time, with a job for each of its links. Then each small job makes its subtree
// in a space that any would fit, and those are moved together.

typedef struct job {
    range whole, children[WEFT__NODE_WIDTH];
    uint32_t depth;
    weft__link *space, *end;
} job;

typedef struct splitter {
    WEFT__LIST(job) jobs;
    uint32_t level_start, largest_job;
    bool fast;
    weft__link *links;
} splitter;

static void split_large_job(void *state, uint32_t number) {
    const splitter *s = state;
    job *j = &s->jobs.items[s->level_start + number];
    if (j->whole.count > s->largest_job) split_node(&j->whole, j->depth, s->fast, j->children);
}

static void split_small_job(void *state, uint32_t number) {
    const splitter *s = state;
    job *j = &s->jobs.items[number];
    if (j->space) j->end = split_subtree(&j->whole, j->depth, s->fast, &s->links[number], j->space);
}

static void grow_top(weft__pool *pool, weft__arena *arena, splitter *s) {
    while (s->level_start < s->jobs.count && !arena->failed) {
        uint32_t end = s->jobs.count;
        weft__for_each(pool, end - s->level_start, split_large_job, s);
        for (uint32_t i = s->level_start; i < end; i++) {
            const job *parent = &s->jobs.items[i];
            if (parent->whole.count <= s->largest_job) continue;
            s->links[i] = node_of(WEFT__NODE_WIDTH, &s->links[i], &s->links[s->jobs.count]);
            for (uint32_t k = 0; k < WEFT__NODE_WIDTH; k++)
                (void)WEFT__PUSH(arena, s->jobs, (job){.whole = parent->children[k], .depth = parent->depth - 1});
        }
        s->level_start = end;
    }
}

static uint32_t grow_subtrees(weft__pool *pool, splitter *s) {
    weft__link *next = s->links + s->jobs.count;
    for (job *j = s->jobs.items; j < s->jobs.items + s->jobs.count; j++) {
        if (j->whole.count > s->largest_job) continue;
        j->space = next;
        next += 2 * (j->whole.count - 1);
    }
    weft__for_each(pool, s->jobs.count, split_small_job, s);

    next = s->links + s->jobs.count;
    for (uint32_t i = 0; i < s->jobs.count; i++) {
        const job *j = &s->jobs.items[i];
        if (j->space == j->end) continue;
        memmove(next, j->space, (size_t)(j->end - j->space) * sizeof *next);
        s->links[i].detail -= (uint32_t)(j->space - next);
        next += j->end - j->space;
    }
    return (uint32_t)(next - s->links);
}

uint32_t weft__split(weft__pool *pool, weft__item *items, uint32_t count, uint32_t depth, bool fast,
                     weft__link *links) {
    range whole = measure(items, count);
    if (count <= SMALLEST_JOB) return (uint32_t)(split_subtree(&whole, depth, fast, links, links + 1) - links);
    weft__arena arena = {0};
    splitter s = {.largest_job = count / JOBS + SMALLEST_JOB, .fast = fast, .links = links};
    (void)WEFT__PUSH(&arena, s.jobs, (job){.whole = whole, .depth = depth});
    grow_top(pool, &arena, &s);
    uint32_t written = arena.failed ? 0 : grow_subtrees(pool, &s);
    weft__arena_free(&arena);
    return written;
}
