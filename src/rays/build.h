// The stages of a build, which tree.c runs:
//
// 1. A source (triangles.c, shapes.c, instances.c) lists its leaves, each with a box.
// 2. split.c arranges them in a tree of links, which has no coordinates.
// 3. fit.c writes a cell for each link, from the leaves up. A refit is this stage alone.
//
// What each thread does depends on the input alone, so any number of threads gives the same tree.
#ifndef WEFT_RAYS_BUILD_H
#define WEFT_RAYS_BUILD_H

#include "backends/host/pool.h"
#include "rays/box.h"
#include "rays/cells.h"
#include "rays/tree.h"

// A leaf, or with WEFT__LINK_NODE in `primitive` a node.
typedef struct weft__link {
    uint32_t primitive; // a node's has its count of children
    uint32_t detail;    // the source's own. For a node, how many links later its first child is
} weft__link;

#define WEFT__LINK_NODE 0x80000000u

// A leaf and its box. The fourth lanes hold the link.
typedef struct weft__item {
    weft__uints low, high;
} weft__item;

static inline weft__item weft__item_of(weft__box box, weft__link leaf) {
    return (weft__item){(weft__uints)box.low | (weft__uints){0, 0, 0, leaf.primitive},
                        (weft__uints)box.high | (weft__uints){0, 0, 0, leaf.detail}};
}

static inline weft__box weft__item_box(const weft__item *item) {
    weft__uints xyz = {UINT32_MAX, UINT32_MAX, UINT32_MAX, 0};
    return (weft__box){(weft__floats)(item->low & xyz), (weft__floats)(item->high & xyz)};
}

// ---- Sources ----

enum { WEFT__CHUNK = 4096 }; // the most primitives that are listed at once, and that are not worth starting threads for

typedef struct weft__source weft__source;
struct weft__source {
    uint32_t count;       // of primitives
    uint32_t most_leaves; // of one primitive
    uint32_t depth;       // that its tree may have

    // Lists the leaves of the primitives from `begin` up to `end` that can be hit, and yields how many those are.
    uint32_t (*list)(const weft__source *source, uint32_t begin, uint32_t end, weft__item *items);

    // Writes a leaf's cell, which is zeroed, and its box. False if its primitives have changed and no longer make one.
    // The cells of weft__write_bezier_points() are `to_end` cells later.
    bool (*write)(const weft__source *source, weft__link leaf, uint32_t to_end, weft__cell *cell, weft__box *box);

    const weft__shape_desc *shape;
    const weft__instance_record *records;
    const weft__placed_tree *geometries;
};

weft__source weft__triangle_source(const weft__shape_desc *shape);
weft__source weft__shape_source(const weft__shape_desc *shape); // boxes and curves
weft__source weft__instance_source(const weft__instance_record *records, const weft__placed_tree *geometries,
                                   uint32_t count);

bool weft__triangle_is_valid(const weft__shape_desc *shape, uint32_t triangle);

extern const weft__shape_reader weft__portable_reader;
uint32_t weft__list_pairs(const weft__shape_desc *shape, weft__boxed_pair *pairs);
bool weft__read_pair(const weft__shape_desc *shape, uint32_t first, uint32_t second, weft__pair *pair);

// A cell for each cubic segment.
void weft__write_bezier_points(const weft__shape_desc *shape, weft__cell *cells);

static inline const float *weft__shape_point(const weft__shape_desc *shape, uint32_t index) {
    return (const float *)((const char *)shape->points + (size_t)index * shape->point_stride);
}

static inline uint32_t weft__shape_bits(weft__shape_kind kind) {
    return kind == SHAPE_TRIANGLES ? 0
           : kind == SHAPE_BOXES   ? WEFT__HAS_BOXES
           : kind == SHAPE_LINEAR  ? WEFT__HAS_LINEAR_CURVES
                                   : WEFT__HAS_CUBIC_CURVES;
}

static inline bool weft__are_in_range(const float *numbers, int count) {
    bool in_range = true;
    for (int i = 0; i < count; i++) in_range &= fabsf(numbers[i]) <= WEFT__LARGEST_COORDINATE;
    return in_range;
}

// ---- Stages ----

// Calls `run` for each number below `count`, in any order. Without a pool, on this thread.
void weft__for_each(weft__pool *pool, uint32_t count, void (*run)(void *state, uint32_t number), void *state);

// Reorders the items, of which there is at least one. `links` has room for 2 * `count`. Yields how many it wrote, with
// the root first, or 0 if memory ran out.
uint32_t weft__split(weft__pool *pool, weft__item *items, uint32_t count, uint32_t depth, bool fast, weft__link *links);

// Yields WEFT_ERR_OUT_OF_MEMORY, or WEFT_ERR_INVALID_ARGUMENT if the source refused a leaf.
weft_status weft__fit(weft__pool *pool, const weft__source *source, const weft__link *links, uint32_t count,
                      weft__cell *cells, weft__box *bounds);

// Of a tree that has cells.
weft__box weft__tree_bounds(const weft__tree *tree);

#endif
