// Building. A shape and a scene are each one of Embree's scenes, which has one user geometry.
#include "backends/cpu/embree/embree.h"

#include "base/number.h"

#include <math.h>

static const weft_aabb no_box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

// Embree keeps an error for each thread, until it is asked.
static weft_status check(const weft__embree *embree, weft_error **error) {
    uint32_t code = embree->GetDeviceError(embree->device);
    if (code == RTC_ERROR_OUT_OF_MEMORY) return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "Embree ran out of memory");
    return code ? weft__fail(error, WEFT_ERR_DEVICE, "Embree failed (RTCError %u)", code) : WEFT_OK;
}

// Leaves the caller's floating-point mode as it was, and yields `made` unless anything failed.
static weft__traceable *finish(const weft__embree *embree, weft__traceable *made, weft__float_mode mode,
                               weft_error **error) {
    if (check(embree, error)) {
        weft__traceable_release(made);
        made = NULL;
    } else if (!made) {
        weft__fail_memory(error);
    }
    weft__float_mode_leave(mode);
    return made;
}

// What Embree's builder is given. It leaves out a box that is inside out, has a NaN or reaches past 1.8e18.
typedef struct leaves {
    const weft_aabb *boxes;
    uint32_t count;
    RTCIntersectFunctionN meet;
} leaves;

// Embree's distance to a face is off by a share of the face's coordinate, however near the ray starts.
static float beyond(float face, float side) { return face + side * 0x1p-21f * fabsf(face); }

static void bound_leaf(const RTCBoundsFunctionArguments *args) {
    const weft_aabb *box = (const weft_aabb *)args->geometryUserPtr + args->primID;
    const float *low = box->min, *high = box->max;
    *args->bounds_o = (RTCBounds){beyond(low[0], -1), beyond(low[1], -1), beyond(low[2], -1), 0,
                                  beyond(high[0], 1), beyond(high[1], 1), beyond(high[2], 1), 0};
}

// The boxes are read only during the call. NULL, or a scene that is of no use, if Embree failed.
static RTCScene build_tree(const weft__embree *embree, leaves l, bool fast, weft_aabb *bounds) {
    RTCScene handle = embree->NewScene(embree->device);
    RTCGeometry geometry = handle ? embree->NewGeometry(embree->device, RTC_GEOMETRY_TYPE_USER) : NULL;
    if (!geometry) return handle;
    embree->SetSceneBuildQuality(handle, fast ? RTC_BUILD_QUALITY_LOW : RTC_BUILD_QUALITY_MEDIUM);
    embree->SetGeometryBuildQuality(geometry, fast ? RTC_BUILD_QUALITY_LOW : RTC_BUILD_QUALITY_MEDIUM);
    embree->SetGeometryUserPrimitiveCount(geometry, l.count);
    embree->SetGeometryUserData(geometry, (void *)l.boxes);
    embree->SetGeometryBoundsFunction(geometry, bound_leaf, NULL);
    embree->SetGeometryIntersectFunction(geometry, l.meet);
    embree->SetGeometryOccludedFunction(geometry, l.meet);
    embree->CommitGeometry(geometry);
    if (l.count) embree->AttachGeometryByID(handle, geometry, 0);
    embree->ReleaseGeometry(geometry);
    embree->CommitScene(handle);
    RTCBounds b = {0};
    embree->GetSceneBounds(handle, &b);
    *bounds = (weft_aabb){{b.lower_x, b.lower_y, b.lower_z}, {b.upper_x, b.upper_y, b.upper_z}};
    return handle;
}

static float size_of(const weft_aabb *box) {
    return fmaxf(box->max[0] - box->min[0], fmaxf(box->max[1] - box->min[1], box->max[2] - box->min[2]));
}

// ---- Shapes ----

static void destroy_shape(weft__traceable *base) {
    weft__embree_shape *s = (weft__embree_shape *)base;
    if (s->handle) s->embree->ReleaseScene(s->handle);
    weft__embree_free_mesh(&s->mesh);
    weft__free(s->boxes);
    weft__free(s->points);
    weft__free(s);
}

static bool build_boxes_or_curve(weft__embree_shape *s, const weft__shape_desc *desc,
                                 const weft__shape_reader *reader) {
    size_t pieces = s->pieces = s->kind > SHAPE_LINEAR ? WEFT__CUBIC_PIECES : 1;
    bool is_curve = s->kind != SHAPE_BOXES;
    s->boxes = weft__allocate((pieces * s->count + 1) * sizeof *s->boxes);
    s->points = weft__allocate((is_curve ? s->count : 0) * sizeof *s->points + 1);
    if (!s->boxes || !s->points) return false;
    for (uint32_t i = 0; i < s->count; i++) {
        bool is_valid = reader->is_valid(desc, i);
        if (is_valid && is_curve) reader->points_of(desc, i, s->points[i]);
        for (uint32_t piece = 0; piece < pieces; piece++)
            s->boxes[i * pieces + piece] = is_valid ? reader->box_of(desc, i, piece) : (weft_aabb){{NAN}, {NAN}};
    }
    leaves l = {s->boxes, (uint32_t)pieces * s->count, is_curve ? weft__embree_meet_curve : weft__embree_meet_box};
    s->handle = build_tree(s->embree, l, desc->fast_build, &s->bounds);
    return true;
}

// A refit keeps the patches. Embree's tree over them is small enough to build again.
static bool build_triangles(weft__embree_shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader,
                            const weft__embree_shape *before) {
    const weft__embree_mesh *kept = before && desc->allow_update && before->count == desc->count ? &before->mesh : NULL;
    if (!weft__embree_build_mesh(s->embree, desc, reader, kept, &s->mesh)) return false;
    s->boxes = weft__allocate((s->mesh.patch_count + 1) * sizeof *s->boxes);
    if (!s->boxes) return false;
    if (s->mesh.patch_count) weft__embree_box_patches(&s->mesh, s->boxes);
    s->handle = build_tree(s->embree, (leaves){s->boxes, s->mesh.patch_count, s->embree->meet_patch}, desc->fast_build,
                           &s->bounds);
    s->bounds = s->mesh.patch_count ? s->mesh.nodes[0].box : no_box;
    weft__free(s->boxes);
    s->boxes = NULL;
    return true;
}

weft__traceable *weft__embree_build_shape(const weft__embree *embree, const weft__shape_desc *desc,
                                          const weft__shape_reader *reader, weft__traceable *before,
                                          weft_error **error) {
    weft__float_mode mode = weft__float_mode_enter();
    weft__embree_shape *s = weft__allocate(sizeof *s);
    if (!s) return finish(embree, NULL, mode, error);
    *s =
        (weft__embree_shape){.base.destroy = destroy_shape, .embree = embree, .kind = desc->kind, .count = desc->count};
    weft__references_init(&s->base.references);
    if (s->kind == SHAPE_TRIANGLES ? build_triangles(s, desc, reader, (const weft__embree_shape *)before)
                                   : build_boxes_or_curve(s, desc, reader))
        return finish(embree, &s->base, mode, error);
    destroy_shape(&s->base);
    return finish(embree, NULL, mode, error);
}

// ---- Scenes ----

static void destroy_scene(weft__traceable *base) {
    weft__embree_scene *scene = (weft__embree_scene *)base;
    if (scene->handle) scene->embree->ReleaseScene(scene->handle);
    for (uint32_t i = 0; i < scene->count; i++) weft__traceable_release((weft__traceable *)scene->instances[i].shape);
    weft__free(scene);
}

static bool is_identity(const float m[3][4]) {
    for (int i = 0; i < 12; i++)
        if (m[i / 4][i % 4] != (float)(i / 4 == i % 4)) return false;
    return true;
}

// With room for the roundings of Embree's test, and of taking a ray into the instance. A flat one needs it too.
static weft_aabb placed_box(const weft_aabb *box, const float transform[3][4]) {
    double low[3], high[3], widest = 0;
    for (int axis = 0; axis < 3; axis++) {
        const float *row = transform[axis];
        low[axis] = high[axis] = row[3];
        for (int k = 0; k < 3; k++) {
            low[axis] += fmin((double)row[k] * box->min[k], (double)row[k] * box->max[k]);
            high[axis] += fmax((double)row[k] * box->min[k], (double)row[k] * box->max[k]);
        }
        widest = fmax(widest, high[axis] - low[axis]);
    }
    weft_aabb placed;
    for (int axis = 0; axis < 3; axis++) {
        double room = 0x1p-12 * widest + 0x1p-21 * (fmax(-low[axis], high[axis]) + fabsf(transform[axis][3]));
        placed.min[axis] = (float)(low[axis] - room);
        placed.max[axis] = (float)(high[axis] + room);
    }
    return placed;
}

// Yields how many can be hit, the last of which is then in `sole`.
static uint32_t note_instances(weft__embree_scene *scene, const weft__shape_instance *instances) {
    uint32_t visible = 0;
    for (uint32_t i = 0; i < scene->count; i++) {
        const weft__shape_instance *given = &instances[i];
        weft__embree_shape *s = (weft__embree_shape *)given->shape;
        if (!s || !given->mask || size_of(&s->bounds) < 0) continue;
        weft__retain(&s->base.references);
        visible++;
        scene->sole = i;
        weft__embree_instance *noted = &scene->instances[i];
        noted->shape = s;
        memcpy(noted->inverse, given->inverse, sizeof noted->inverse);
        for (int axis = 0; axis < 3; axis++) noted->translation[axis] = given->transform[axis][3];
        noted->mask = given->mask;
        noted->find = s->kind == SHAPE_BOXES ? FOUND_BOX : given->is_opaque ? FOUND_OPAQUE : FOUND_CANDIDATE;
        scene->any_mask |= given->mask;
        if (s->kind != SHAPE_BOXES) scene->surface_mask |= given->mask;
    }
    return visible;
}

static bool build_top(weft__embree_scene *scene, const weft__shape_instance *instances, bool fast_build) {
    weft_aabb *boxes = weft__allocate((scene->count + 1) * sizeof *boxes), bounds = no_box;
    if (!boxes) return false;
    for (uint32_t i = 0; i < scene->count; i++) {
        const weft__embree_shape *s = scene->instances[i].shape;
        boxes[i] = s ? placed_box(&s->bounds, instances[i].transform) : (weft_aabb){{NAN}, {NAN}};
    }
    scene->sole = WEFT_NO_INSTANCE;
    scene->handle =
        build_tree(scene->embree, (leaves){boxes, scene->count, weft__embree_meet_instance}, fast_build, &bounds);
    scene->size = size_of(&bounds);
    weft__free(boxes);
    return true;
}

weft__traceable *weft__embree_build_scene(const weft__embree *embree, const weft__shape_instance *instances,
                                          uint32_t count, bool fast_build, weft_error **error) {
    weft__float_mode mode = weft__float_mode_enter();
    weft__embree_scene *scene = weft__allocate(sizeof *scene + count * sizeof *scene->instances);
    if (!scene) return finish(embree, NULL, mode, error);
    *scene = (weft__embree_scene){
        .base = {.destroy = destroy_scene, .handle = (uintptr_t)scene}, .embree = embree, .count = count};
    weft__references_init(&scene->base.references);
    if (note_instances(scene, instances) == 1 && is_identity(instances[scene->sole].transform)) {
        scene->size = size_of(&scene->instances[scene->sole].shape->bounds);
    } else if (!build_top(scene, instances, fast_build)) {
        destroy_scene(&scene->base);
        return finish(embree, NULL, mode, error);
    }
    return finish(embree, &scene->base, mode, error);
}
