// Gathering a mesh's triangles into patches. Embree's builder groups the pairs, into a binary tree that is kept.
#include "backends/cpu/embree/embree.h"

#include "base/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The reach, in widths of a usual patch. More would make the boxes roomier, and less would send more rays the slow way.
static const float usual_reach = 0x1p13f;

// Of a box's and an origin's distance from the centre. Embree's test and a triangle's together round by 13 * 2^-24.
static const float room = 0x1p-20f;

enum { SAMPLES = 63 };

// ---- Grouping ----

// A node as Embree's builder makes it, in its own memory. A leaf has no children.
typedef struct group {
    struct group *children[2];
    uint32_t triangles[][2]; // of a leaf's WEFT__PATCH_PAIRS
} group;

typedef struct grouping {
    const weft__embree *embree;
    atomic_bool has_failed;
} grouping;

static group *new_group(RTCThreadLocalAllocator allocator, grouping *g, size_t pairs) {
    group *made =
        g->embree->ThreadLocalAlloc(allocator, sizeof *made + pairs * sizeof *made->triangles, sizeof(void *));
    if (made)
        made->children[0] = made->children[1] = NULL;
    else
        g->has_failed = true;
    return made;
}

static void *create_node(RTCThreadLocalAllocator allocator, uint32_t count, void *user) {
    (void)count;
    return new_group(allocator, user, 0);
}

static void set_children(void *node, void **children, uint32_t count, void *user) {
    (void)user;
    for (uint32_t i = 0; node && i < count; i++) ((group *)node)->children[i] = children[i];
}

static void ignore_bounds(void *node, const RTCBounds **bounds, uint32_t count, void *user) {
    (void)node, (void)bounds, (void)count, (void)user;
}

static void *create_leaf(RTCThreadLocalAllocator allocator, const RTCBuildPrimitive *pairs, size_t count, void *user) {
    group *leaf = new_group(allocator, user, WEFT__PATCH_PAIRS);
    for (size_t i = 0; leaf && i < WEFT__PATCH_PAIRS; i++) {
        leaf->triangles[i][0] = i < count ? pairs[i].geomID : WEFT__NO_PRIMITIVE;
        leaf->triangles[i][1] = i < count ? pairs[i].primID : WEFT__NO_PRIMITIVE;
    }
    return leaf;
}

static uint32_t count_leaves(const group *g) {
    return g->children[0] ? count_leaves(g->children[0]) + count_leaves(g->children[1]) : 1;
}

static bool make_room(weft__embree_mesh *mesh, uint32_t patch_count) {
    mesh->patches = weft__allocate_aligned(patch_count * sizeof *mesh->patches, 64);
    mesh->nodes = weft__allocate((2 * (size_t)patch_count - 1) * sizeof *mesh->nodes);
    return mesh->patches && mesh->nodes;
}

// Depth first, so that neighbouring patches are near in memory.
static void lay_out(weft__embree_mesh *mesh, const group *g) {
    weft__embree_node *node = &mesh->nodes[mesh->node_count++];
    if (g->children[0]) {
        lay_out(mesh, g->children[0]);
        node->second = mesh->node_count;
        lay_out(mesh, g->children[1]);
        return;
    }
    node->patch = mesh->patch_count++;
    for (int i = 0; i < WEFT__PATCH_PAIRS; i++)
        for (int half = 0; half < 2; half++) mesh->patches[node->patch].triangles[half][i] = g->triangles[i][half];
}

// Leaves the coordinates and the boxes to be filled in.
static bool group_pairs(const weft__embree *embree, weft__boxed_pair *pairs, uint32_t count, bool fast,
                        weft__embree_mesh *mesh) {
    _Static_assert(sizeof(RTCBuildPrimitive) == sizeof *pairs &&
                       offsetof(RTCBuildPrimitive, geomID) == offsetof(weft__boxed_pair, first) &&
                       offsetof(RTCBuildPrimitive, primID) == offsetof(weft__boxed_pair, second),
                   "Embree takes the pairs as they are");
    grouping g = {embree, false};
    RTCBuildArguments arguments = {.byteSize = sizeof arguments,
                                   .buildQuality = fast ? RTC_BUILD_QUALITY_LOW : RTC_BUILD_QUALITY_MEDIUM,
                                   .maxBranchingFactor = 2,
                                   .maxDepth = WEFT__MESH_DEPTH,
                                   .sahBlockSize = WEFT__PATCH_PAIRS,
                                   .minLeafSize = WEFT__PATCH_PAIRS,
                                   .maxLeafSize = WEFT__PATCH_PAIRS,
                                   .traversalCost = 1,
                                   .intersectionCost = 1,
                                   .bvh = embree->NewBVH(embree->device),
                                   .primitives = (RTCBuildPrimitive *)pairs,
                                   .primitiveCount = count,
                                   .primitiveArrayCapacity = count,
                                   .createNode = create_node,
                                   .setNodeChildren = set_children,
                                   .setNodeBounds = ignore_bounds,
                                   .createLeaf = create_leaf,
                                   .userPtr = &g};
    if (!arguments.bvh) return false;
    const group *root = embree->BuildBVH(&arguments);
    bool is_made = root && !g.has_failed && make_room(mesh, count_leaves(root));
    if (is_made) lay_out(mesh, root);
    embree->ReleaseBVH(arguments.bvh);
    return is_made;
}

// ---- Fitting ----

static void take_in(weft_aabb *box, const float point[3]) {
    for (int axis = 0; axis < 3; axis++) {
        box->min[axis] = point[axis] < box->min[axis] ? point[axis] : box->min[axis];
        box->max[axis] = point[axis] > box->max[axis] ? point[axis] : box->max[axis];
    }
}

static uint32_t number_of(uint32_t triangle) {
    return triangle == WEFT__NO_PRIMITIVE ? triangle : triangle & ((1u << WEFT__PATCH_CORNERS_SHIFT) - 1);
}

// Yields how many triangles it has, or 0 if some no longer make their pair.
static uint32_t fill_patch(const weft__shape_desc *desc, const weft__shape_reader *reader, weft__embree_patch *patch,
                           weft_aabb *box) {
    uint32_t count = 0;
    *box = (weft_aabb){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (int i = 0; i < WEFT__PATCH_PAIRS; i++) {
        const uint32_t numbers[] = {number_of(patch->triangles[0][i]), number_of(patch->triangles[1][i])};
        weft__pair pair = {{{NAN, NAN, NAN}, {NAN, NAN, NAN}, {NAN, NAN, NAN}, {NAN, NAN, NAN}}, 0};
        if (numbers[0] != WEFT__NO_PRIMITIVE && !reader->read_pair(desc, numbers[0], numbers[1], &pair)) return 0;
        for (int half = 0; half < 2 && numbers[half] != WEFT__NO_PRIMITIVE; half++, count++)
            patch->triangles[half][i] = numbers[half] | pair.corners >> 4 * half << WEFT__PATCH_CORNERS_SHIFT;
        for (int point = 0; point < PAIR_POINTS; point++) {
            take_in(box, pair.points[point]);
            for (int axis = 0; axis < 3; axis++) patch->at[axis][point][i] = pair.points[point][axis];
        }
    }
    return count;
}

// Yields how many triangles the mesh has, or 0 likewise.
static uint32_t fit(const weft__shape_desc *desc, const weft__shape_reader *reader, weft__embree_mesh *mesh) {
    uint32_t total = 0;
    for (uint32_t i = mesh->node_count; i--;) {
        weft__embree_node *node = &mesh->nodes[i];
        if (node->second) {
            node->box = node[1].box;
            take_in(&node->box, mesh->nodes[node->second].box.min);
            take_in(&node->box, mesh->nodes[node->second].box.max);
            continue;
        }
        uint32_t count = fill_patch(desc, reader, &mesh->patches[node->patch], &node->box);
        if (!count) return 0;
        total += count;
    }
    return total;
}

static int compare(const void *a, const void *b) {
    float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

static float median(float *values, uint32_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

// By medians, which a vast floor or a stray triangle does not move.
static void choose_centre(weft__embree_mesh *mesh) {
    float places[3][SAMPLES], sizes[SAMPLES] = {0};
    uint32_t count = mesh->patch_count < SAMPLES ? mesh->patch_count : SAMPLES;
    for (uint32_t i = 0; i < count; i++) {
        const weft__embree_node *node = &mesh->nodes[(uint64_t)mesh->node_count * i / count];
        while (node->second) node++;
        for (int axis = 0; axis < 3; axis++) {
            places[axis][i] = node->box.min[axis];
            sizes[i] = fmaxf(sizes[i], node->box.max[axis] - node->box.min[axis]);
        }
    }
    // The limits keep every box and every origin within the 1.8e18 that Embree takes.
    const float largest = 5e17f;
    for (int axis = 0; axis < 3; axis++)
        mesh->centre[axis] = fmaxf(-largest, fminf(median(places[axis], count), largest));
    mesh->patch_width = median(sizes, count);
    mesh->reach = fminf(usual_reach * mesh->patch_width, 3 * largest);
}

void weft__embree_box_patches(const weft__embree_mesh *mesh, weft_aabb *boxes) {
    for (const weft__embree_node *node = mesh->nodes; node != mesh->nodes + mesh->node_count; node++) {
        if (node->second) continue;
        weft_aabb *box = &boxes[node->patch];
        float farthest = 0;
        for (int axis = 0; axis < 3; axis++) {
            box->min[axis] = node->box.min[axis] - mesh->centre[axis];
            box->max[axis] = node->box.max[axis] - mesh->centre[axis];
            farthest = fmaxf(farthest, fmaxf(-box->min[axis], box->max[axis]));
        }
        for (int axis = 0; axis < 3; axis++) {
            box->min[axis] -= room * (mesh->reach + farthest);
            box->max[axis] += room * (mesh->reach + farthest);
        }
    }
}

// ---- Building ----

void weft__embree_free_mesh(weft__embree_mesh *mesh) {
    free(mesh->patches);
    weft__free(mesh->nodes);
    *mesh = (weft__embree_mesh){0};
}

static bool build_afresh(const weft__embree *embree, const weft__shape_desc *desc, const weft__shape_reader *reader,
                         weft__embree_mesh *mesh) {
    weft__boxed_pair *pairs = weft__allocate_aligned((desc->count + (size_t)1) * sizeof *pairs, sizeof *pairs);
    uint32_t count = pairs ? reader->list_pairs(desc, pairs) : 0;
    bool is_made = pairs && (!count || group_pairs(embree, pairs, count, desc->fast_build, mesh));
    free(pairs);
    if (is_made) mesh->triangle_count = fit(desc, reader, mesh);
    return is_made;
}

// Into a mesh that has room. False if a pair has come apart, or a triangle can now be hit that could not before.
static bool refit(const weft__shape_desc *desc, const weft__shape_reader *reader, const weft__embree_mesh *before,
                  weft__embree_mesh *mesh) {
    mesh->patch_count = before->patch_count;
    mesh->node_count = before->node_count;
    memcpy(mesh->nodes, before->nodes, mesh->node_count * sizeof *mesh->nodes);
    for (uint32_t i = 0; i < mesh->patch_count; i++)
        memcpy(mesh->patches[i].triangles, before->patches[i].triangles, sizeof mesh->patches[i].triangles);
    mesh->triangle_count = fit(desc, reader, mesh);
    uint32_t valid = desc->count;
    for (uint32_t i = 0; mesh->triangle_count != desc->count && i < desc->count; i++)
        valid -= !reader->is_valid(desc, i);
    return mesh->triangle_count && mesh->triangle_count == valid;
}

bool weft__embree_build_mesh(const weft__embree *embree, const weft__shape_desc *desc, const weft__shape_reader *reader,
                             const weft__embree_mesh *before, weft__embree_mesh *mesh) {
    bool may_refit = before && before->patch_count;
    if (may_refit && !make_room(mesh, before->patch_count)) return false;
    if (!may_refit || !refit(desc, reader, before, mesh)) {
        weft__embree_free_mesh(mesh);
        if (!build_afresh(embree, desc, reader, mesh)) return false;
    }
    if (mesh->patch_count) choose_centre(mesh);
    return true;
}
