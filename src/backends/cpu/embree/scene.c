// Building. A shape is one of Embree's scenes, with one geometry and a mesh's plugs, and a scene instances those.
#include "backends/cpu/embree/embree.h"

#include "base/number.h"

#include <float.h>
#include <math.h>
#include <weft/ray.h>

// In every version. Robust keeps rays from slipping through edges.
enum { SCENE_FLAGS = RTC_SCENE_FLAG_ROBUST | RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION };

typedef struct shape {
    weft__traceable base;
    const weft__embree *embree;
    RTCScene handle;
    RTCGeometry geometry, plugs;
    weft__shape_kind kind;
    uint32_t point_count, count;

    // For triangles.
    float (*points)[3];
    uint32_t *indices; // `point_count` for a primitive that nothing may hit, which Embree then leaves out
    weft__embree_mesh mesh;

    weft__embree_boxes user; // for the others

    // Embree refits in place, and scenes still hold the last build. So a refit takes over the one before that.
    _Atomic(weft__traceable *) spare;
} shape;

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

static void destroy_shape(weft__traceable *base) {
    shape *s = (shape *)base;
    if (s->handle) s->embree->ReleaseScene(s->handle);
    if (s->geometry) s->embree->ReleaseGeometry(s->geometry);
    if (s->plugs) s->embree->ReleaseGeometry(s->plugs);
    weft__embree_free_plugs(&s->mesh);
    weft__traceable_release(s->spare);
    weft__free(s->points);
    weft__free(s->indices);
    weft__free(s->user.boxes);
    weft__free(s->user.points);
    weft__free(s);
}

// ---- Boxes and curves ----

static void bound_box(const RTCBoundsFunctionArguments *args) {
    const weft_aabb *box = &((const weft__embree_boxes *)args->geometryUserPtr)->boxes[args->primID];
    *args->bounds_o = (RTCBounds){box->min[0], box->min[1], box->min[2], 0, box->max[0], box->max[1], box->max[2], 0};
}

static bool fill_user_geometry(shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader) {
    size_t pieces = s->user.pieces = s->kind > SHAPE_LINEAR ? WEFT__CUBIC_PIECES : 1;
    bool is_curve = s->kind != SHAPE_BOXES;
    s->user.boxes = weft__allocate((pieces * s->count + 1) * sizeof *s->user.boxes);
    s->user.points = weft__allocate((is_curve ? s->count : 0) * sizeof *s->user.points + 1);
    if (!s->user.boxes || !s->user.points) return false;
    for (uint32_t i = 0; i < s->count; i++) {
        bool is_valid = reader->is_valid(desc, i);
        if (is_valid && is_curve) reader->points_of(desc, i, s->user.points[i]);
        for (uint32_t piece = 0; piece < pieces; piece++)
            s->user.boxes[i * pieces + piece] = is_valid ? reader->box_of(desc, i, piece) : (weft_aabb){{NAN}, {NAN}};
    }
    const weft__embree *embree = s->embree;
    RTCIntersectFunctionN meet = is_curve ? weft__embree_meet_curve : weft__embree_meet_box;
    embree->SetGeometryUserPrimitiveCount(s->geometry, (uint32_t)pieces * s->count);
    embree->SetGeometryUserData(s->geometry, &s->user);
    embree->SetGeometryBoundsFunction(s->geometry, bound_box, NULL);
    embree->SetGeometryIntersectFunction(s->geometry, meet);
    embree->SetGeometryOccludedFunction(s->geometry, meet);
    return true;
}

// ---- Triangles ----

static bool add_buffers(shape *s) {
    const size_t triangle_bytes = 3 * sizeof *s->indices;
    s->points = weft__allocate(sizeof *s->points * s->point_count + WEFT__EMBREE_SPARE_BYTES);
    s->indices = weft__allocate(triangle_bytes * s->count + WEFT__EMBREE_SPARE_BYTES);
    if (!s->points || !s->indices) return false;
    s->embree->SetSharedGeometryBuffer(s->geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, s->points, 0,
                                       sizeof *s->points, s->point_count);
    s->embree->SetSharedGeometryBuffer(s->geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, s->indices, 0,
                                       triangle_bytes, s->count);
    return true;
}

static bool fill_buffers(shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader) {
    if (!s->points && !add_buffers(s)) return false;
    for (size_t i = 0; i < desc->point_count; i++)
        memcpy(s->points[i], (const char *)desc->points + i * desc->point_stride, sizeof *s->points);
    bool has_changed = false;
    for (uint32_t i = 0; i < desc->count; i++) {
        bool is_valid = reader->is_valid(desc, i);
        for (uint32_t at = 3 * i; at < 3 * i + 3; at++) {
            uint32_t index = is_valid ? desc->indices[at] : desc->point_count;
            has_changed |= s->indices[at] != index;
            s->indices[at] = index;
        }
    }
    // New indices make Embree build afresh.
    if (has_changed) s->embree->UpdateGeometryBuffer(s->geometry, RTC_BUFFER_TYPE_INDEX, 0);
    s->embree->UpdateGeometryBuffer(s->geometry, RTC_BUFFER_TYPE_VERTEX, 0);
    return true;
}

// Embree refits only triangles, and only in a scene of the low quality.
static bool is_refitted(const weft__shape_desc *desc) { return desc->allow_update && desc->kind == SHAPE_TRIANGLES; }

static uint32_t quality_of(const weft__shape_desc *desc) {
    return is_refitted(desc)  ? RTC_BUILD_QUALITY_REFIT
           : desc->fast_build ? RTC_BUILD_QUALITY_LOW
                              : RTC_BUILD_QUALITY_MEDIUM;
}

static bool add_plugs(shape *s, const weft__shape_desc *desc) {
    const weft__embree *embree = s->embree;
    s->mesh = (weft__embree_mesh){s->points, s->indices, s->point_count, .count = s->count};
    s->plugs = embree->NewGeometry(embree->device, RTC_GEOMETRY_TYPE_TRIANGLE);
    if (!s->plugs) return false;
    embree->SetGeometryMask(s->plugs, UINT32_MAX);
    embree->SetGeometryBuildQuality(s->plugs, quality_of(desc));
    embree->SetGeometryUserData(s->plugs, &s->mesh);
    embree->SetGeometryIntersectFilterFunction(s->plugs, weft__embree_meet_plug);
    embree->SetGeometryOccludedFilterFunction(s->plugs, weft__embree_meet_plug);
    embree->AttachGeometryByID(s->handle, s->plugs, 1);
    return true;
}

static bool commit_plugs(shape *s, const weft__shape_desc *desc) {
    const weft__embree *embree = s->embree;
    weft__embree_mesh *mesh = &s->mesh;
    uint32_t old_count = s->plugs ? mesh->plug_count : UINT32_MAX;
    if ((!s->plugs && !add_plugs(s, desc)) || !weft__embree_place_plugs(mesh)) return false;
    if (mesh->plug_count != old_count) {
        embree->SetSharedGeometryBuffer(s->plugs, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, mesh->plugs, 0,
                                        sizeof **mesh->plugs, 3 * (size_t)mesh->plug_count);
        embree->SetSharedGeometryBuffer(s->plugs, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, mesh->plug_indices, 0,
                                        3 * sizeof(uint32_t), mesh->plug_count);
    }
    embree->UpdateGeometryBuffer(s->plugs, RTC_BUFFER_TYPE_VERTEX, 0);
    embree->CommitGeometry(s->plugs);
    return true;
}

// ---- Any shape ----

static shape *create_shape(const weft__embree *embree, const weft__shape_desc *desc) {
    shape *s = weft__allocate(sizeof *s);
    if (!s) return NULL;
    *s = (shape){.base.destroy = destroy_shape,
                 .embree = embree,
                 .kind = desc->kind,
                 .point_count = desc->point_count,
                 .count = desc->count};
    weft__references_init(&s->base.references);
    s->handle = embree->NewScene(embree->device);
    s->geometry = embree->NewGeometry(embree->device,
                                      s->kind == SHAPE_TRIANGLES ? RTC_GEOMETRY_TYPE_TRIANGLE : RTC_GEOMETRY_TYPE_USER);
    if (!s->handle || !s->geometry) {
        destroy_shape(&s->base);
        return NULL;
    }
    embree->SetSceneFlags(s->handle, SCENE_FLAGS | (is_refitted(desc) ? RTC_SCENE_FLAG_DYNAMIC : 0));
    embree->SetSceneBuildQuality(s->handle, is_refitted(desc) ? RTC_BUILD_QUALITY_LOW : quality_of(desc));
    embree->SetGeometryBuildQuality(s->geometry, quality_of(desc));
    embree->SetGeometryMask(s->geometry, UINT32_MAX);
    if (s->count) embree->AttachGeometryByID(s->handle, s->geometry, 0);
    return s;
}

// NULL unless it is there, fits, and has no other holder.
static shape *take_spare(shape *before, const weft__shape_desc *desc) {
    shape *spare = (shape *)atomic_exchange(&before->spare, NULL);
    if (spare && spare->base.references == 1 && spare->count == desc->count && spare->point_count == desc->point_count)
        return spare;
    weft__traceable_release((weft__traceable *)spare);
    return NULL;
}

weft__traceable *weft__embree_build_shape(const weft__embree *embree, const weft__shape_desc *desc,
                                          const weft__shape_reader *reader, weft__traceable *before,
                                          weft_error **error) {
    weft__float_mode mode = weft__float_mode_enter();
    if (!is_refitted(desc)) before = NULL;
    shape *s = before ? take_spare((shape *)before, desc) : NULL;
    if (!s) s = create_shape(embree, desc);
    if (!s) return finish(embree, NULL, mode, error);
    bool is_filled = s->kind == SHAPE_TRIANGLES ? fill_buffers(s, desc, reader) : fill_user_geometry(s, desc, reader);
    if (!is_filled || (s->kind == SHAPE_TRIANGLES && !commit_plugs(s, desc))) {
        destroy_shape(&s->base);
        return finish(embree, NULL, mode, error);
    }
    embree->CommitGeometry(s->geometry);
    embree->CommitScene(s->handle);
    if (before) weft__retain(&before->references);
    s->spare = before;
    return finish(embree, &s->base, mode, error);
}

// ---- Scenes ----

static void destroy_scene(weft__traceable *base) {
    weft__embree_scene *scene = (weft__embree_scene *)base;
    if (scene->handle && scene->sole == WEFT_NO_INSTANCE) scene->embree->ReleaseScene(scene->handle);
    for (uint32_t i = 0; i < scene->count; i++) weft__traceable_release(scene->instances[i].shape);
    weft__free(scene);
}

static float size_of(const weft__embree *embree, RTCScene handle) {
    RTCBounds b = {0};
    embree->GetSceneBounds(handle, &b);
    return fmaxf(b.upper_x - b.lower_x, fmaxf(b.upper_y - b.lower_y, b.upper_z - b.lower_z));
}

// How far from the origin a ray may start, along each axis, and still be taken into an instance. 0 if none can be.
// Embree inverts in floats, through the reciprocal of the determinant, and some builds abort if a ray then
// passes 1.8e18.
static float reach_into(const float m[3][4]) {
    const double largest = 4e17, longest_direction = 0x1p17; // with room for the inverse to be off by half
    double determinant = 0, terms = 0, gain = 0, shift = 0;
    for (int i = 0; i < 3; i++) {
        double row = 0;
        for (int k = 0; k < 3; k++) {
            double plus = (double)m[(k + 1) % 3][(i + 1) % 3] * m[(k + 2) % 3][(i + 2) % 3];
            double minus = (double)m[(k + 1) % 3][(i + 2) % 3] * m[(k + 2) % 3][(i + 1) % 3];
            row += fabs(plus) + fabs(minus);
            if (k > 0) continue;
            determinant += m[0][i] * (plus - minus);
            terms += fabsf(m[0][i]) * (fabs(plus) + fabs(minus));
        }
        gain = fmax(gain, row);
        shift = fmax(shift, fabsf(m[i][3]));
    }
    if (!(fabs(determinant) > fmax(4 * FLT_MIN, 0x1p-20 * terms) && terms < 0.25 / FLT_MIN)) return 0;
    double reach = largest * fabs(determinant) / gain;
    return reach >= fmax(longest_direction, shift) ? (float)fmin(reach, FLT_MAX) : 0;
}

static bool is_identity(const float m[3][4]) {
    for (int i = 0; i < 12; i++)
        if (m[i / 4][i % 4] != (float)(i / 4 == i % 4)) return false;
    return true;
}

// Yields how many can be hit, the last of which is then in `sole`.
static uint32_t note_instances(weft__embree_scene *scene, const weft__shape_instance *instances) {
    uint32_t visible = 0;
    scene->every_mask = UINT8_MAX;
    scene->reach = INFINITY;
    for (uint32_t i = 0; i < scene->count; i++) {
        const weft__shape_instance *given = &instances[i];
        shape *s = (shape *)given->shape;
        float reach = reach_into(given->transform);
        if (!s || !given->mask || reach == 0 || size_of(scene->embree, s->handle) < 0) continue;
        scene->reach = fminf(scene->reach, reach);
        weft__retain(&s->base.references);
        visible++;
        scene->sole = i;
        if (s->kind == SHAPE_BOXES) {
            scene->instances[i] = (weft__embree_instance){&s->base, given->mask << WEFT__EMBREE_BOX_SHIFT, FOUND_BOX};
            continue;
        }
        scene->instances[i] =
            (weft__embree_instance){&s->base, given->mask, given->is_opaque ? FOUND_OPAQUE : FOUND_CANDIDATE};
        scene->any_mask |= given->mask;
        scene->every_mask &= given->mask;
    }
    return visible;
}

static void build_top(weft__embree_scene *scene, const weft__shape_instance *instances, bool fast_build) {
    const weft__embree *embree = scene->embree;
    scene->sole = WEFT_NO_INSTANCE;
    scene->handle = embree->NewScene(embree->device);
    if (!scene->handle) return;
    embree->SetSceneFlags(scene->handle, SCENE_FLAGS);
    embree->SetSceneBuildQuality(scene->handle, fast_build ? RTC_BUILD_QUALITY_LOW : RTC_BUILD_QUALITY_MEDIUM);
    for (uint32_t i = 0; i < scene->count; i++) {
        const shape *s = (const shape *)scene->instances[i].shape;
        if (!s) continue;
        RTCGeometry instance = embree->NewGeometry(embree->device, RTC_GEOMETRY_TYPE_INSTANCE);
        if (!instance) return;
        embree->SetGeometryInstancedScene(instance, s->handle);
        embree->SetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, instances[i].transform);
        embree->SetGeometryMask(instance, scene->instances[i].mask);
        embree->CommitGeometry(instance);
        embree->AttachGeometryByID(scene->handle, instance, i);
        embree->ReleaseGeometry(instance);
    }
    embree->CommitScene(scene->handle);
}

weft__traceable *weft__embree_build_scene(const weft__embree *embree, const weft__shape_instance *instances,
                                          uint32_t count, bool fast_build, weft_error **error) {
    weft__float_mode mode = weft__float_mode_enter();
    weft__embree_scene *scene = weft__allocate(sizeof *scene + count * sizeof *scene->instances);
    if (!scene) return finish(embree, NULL, mode, error);
    *scene = (weft__embree_scene){
        .base = {.destroy = destroy_scene, .handle = (uintptr_t)scene}, .embree = embree, .count = count};
    weft__references_init(&scene->base.references);
    if (note_instances(scene, instances) == 1 && is_identity(instances[scene->sole].transform))
        scene->handle = ((const shape *)scene->instances[scene->sole].shape)->handle;
    else
        build_top(scene, instances, fast_build);
    if (scene->handle) scene->size = size_of(embree, scene->handle);
    return finish(embree, &scene->base, mode, error);
}
