// The portable tracer's trees, which are built on the host. Any thread, and many at once.
#ifndef WEFT_RAYS_TREE_H
#define WEFT_RAYS_TREE_H

#include "backends/tracer.h"
#include "ir/accel.h"

// It never changes, and its cells work wherever in an accel they are copied to.
typedef struct weft__tree {
    weft__references references;
    void *cells;             // the root is the first
    uint32_t cell_count;     // 0: nothing can hit it
    uint32_t shapes;         // WEFT__HAS_ bits
    weft__traceable *native; // a reference, in place of the cells, if a device's own tracer built it
} weft__tree;

void weft__tree_release(weft__tree *tree);

// A geometry's tree, of at most WEFT__MAX_PRIMITIVES. `before`, unless NULL, is its last one, which is refitted into
// the new one if it was built with `allow_update` and still can be. `thread_count` is 0 for every core, and does not
// change the result.
weft__tree *weft__tree_build(const weft__shape_desc *desc, const weft__tree *before, uint32_t thread_count,
                             weft_error **error);

// An instance's geometry, and the cell of the accel that the caller copies it to. Instances may share one copy.
typedef struct weft__placed_tree {
    const weft__tree *tree;
    uint32_t first_cell;
} weft__placed_tree;

// The top tree over `count` instances, at most WEFT__MAX_INSTANCES, of which it leaves out those that cannot be hit.
// It has at most 2 * `count` cells, and the header's `root` says where it is.
weft__tree *weft__top_tree_build(const weft__instance_record *records, const weft__placed_tree *geometries,
                                 uint32_t count, bool fast_build, uint32_t thread_count, weft_error **error);

// The same two builds by a device's own tracer. The top tree's `native` has the handle for the accel's header.
weft__tree *weft__native_tree_build(weft__device *device, const weft__tracer *tracer, const weft__shape_desc *desc,
                                    const weft__tree *before, weft_error **error);
weft__tree *weft__native_top_tree_build(weft__device *device, const weft__tracer *tracer,
                                        const weft__instance_record *records, const weft__placed_tree *geometries,
                                        uint32_t count, bool fast_build, weft_error **error);

// ---- What can be hit, for every tracer ----

// Whether a primitive's coordinates are within WEFT__LARGEST_COORDINATE, and it is not a triangle with no area, a box
// whose min is above its max, or a segment with a negative radius.
bool weft__primitive_is_valid(const weft__shape_desc *desc, uint32_t primitive);

// Of the first three columns. False unless those rows are within that limit too, and have an inverse.
bool weft__invert_transform(const float transform[3][4], float inverse[3][3]);

#define WEFT__LARGEST_COORDINATE 1e18f

#endif
