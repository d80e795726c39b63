// Shapes and scenes for VK_KHR_ray_query. src/kernels/rays/ray_queries.weft is the kernel's side of this.
//
// A curve is a box for each piece, and the kernel intersects what is inside. So is a triangle, if the driver leaks
// rays. A scene's handle is the address of a table of addresses: that of its acceleration structure, and then that of
// each instance's points.
//
// Nothing is ever given to the driver as inactive: llvmpipe then loses other primitives, and an update may not change
// which are. An instance that nothing can hit is left out, also if only by its mask of 0, and such a primitive shrinks
// to a point of a valid one.
#include "backends/tracer.h"

#include "backends/vulkan/device.h"
#include "base/number.h"

#include <inttypes.h>
#include <math.h>

// An instance's custom index is its number. Its record offset is its shape's kind, and this.
enum { TAG_OPAQUE = 8 };

typedef struct shape {
    weft__traceable base;
    weft__vulkan_device *device;
    weft__shape_kind kind;
    bool has_boxes;                   // rather than the driver's triangles
    weft__vulkan_structure structure; // none if nothing can hit it
    uint32_t count;

    // Four float4s for each segment or triangle in boxes, and one for each box. The first has a negative radius if it
    // is invalid.
    weft__allocation points;
} shape;

typedef struct scene {
    weft__traceable base;
    weft__vulkan_device *device;
    weft__vulkan_structure structure;
    weft__allocation table;
    uint32_t count;
    weft__traceable *shapes[]; // NULL for an instance that is left out
} scene;

static VkFlags preference(bool fast_build) {
    return fast_build ? VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_BUILD_BIT_KHR
                      : VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR;
}

static weft_status check_count(uint64_t count, uint64_t most, const char *what, weft_error **error) {
    if (count <= most) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_LIMIT,
                      "vulkan: it needs %" PRIu64 " %s, and this device's ray queries take %" PRIu64
                      "; the portable tracer has no such limit",
                      count, what, most);
}

// ---- Shapes ----

static void destroy_shape(weft__traceable *base) {
    shape *s = (shape *)base;
    weft__vulkan_structure_destroy(s->device, &s->structure);
    weft__vulkan_give_back(s->device, s->points.handle);
    weft__free(s);
}

static uint32_t pieces_in(weft__shape_kind kind) { return kind > SHAPE_LINEAR ? WEFT__CUBIC_PIECES : 1; }
static uint32_t floats_in_primitive(const shape *s) { return s->has_boxes ? 6 : 9; }

typedef union primitive {
    float corners[3][3];
    weft_aabb box; // the first two of those
} primitive;

static const float *corner_of(const weft__shape_desc *desc, size_t triangle, size_t corner) {
    return (const float *)((const char *)desc->points +
                           (size_t)desc->indices[3 * triangle + corner] * desc->point_stride);
}

// The margin outweighs the driver's rounding for a ray from up to 10^5 times the triangle's size away.
static weft_aabb box_round(const primitive *triangle) {
    const float(*p)[3] = triangle->corners;
    weft_aabb box;
    float margin = 0;
    for (int axis = 0; axis < 3; axis++) {
        float low = box.min[axis] = fminf(fminf(p[0][axis], p[1][axis]), p[2][axis]);
        float high = box.max[axis] = fmaxf(fmaxf(p[0][axis], p[1][axis]), p[2][axis]);
        margin = fmaxf(margin, (high - low) / 32 + fmaxf(-low, high) * 0x1p-20f);
    }
    for (int axis = 0; axis < 3; axis++) box.min[axis] -= margin, box.max[axis] += margin;
    return box;
}

static primitive read_primitive(const shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader,
                                uint32_t index, uint32_t piece) {
    if (s->kind != SHAPE_TRIANGLES) return (primitive){.box = reader->box_of(desc, index, piece)};
    primitive triangle;
    for (size_t k = 0; k < 3; k++) memcpy(triangle.corners[k], corner_of(desc, index, k), sizeof triangle.corners[k]);
    return s->has_boxes ? (primitive){.box = box_round(&triangle)} : triangle;
}

// Triangles have no indices, so that an update may also change those. Yields whether any primitive is valid.
static bool write_primitives(const shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader,
                             unsigned char *to) {
    uint32_t first = 0;
    while (first < desc->count && !reader->is_valid(desc, first)) first++;
    if (first == desc->count) return false;
    size_t bytes = floats_in_primitive(s) * sizeof(float);
    primitive last = read_primitive(s, desc, reader, first, 0);
    for (uint32_t i = 0; i < desc->count; i++) {
        bool is_valid = reader->is_valid(desc, i);
        for (uint32_t piece = 0; piece < pieces_in(desc->kind); piece++, to += bytes) {
            if (is_valid) last = read_primitive(s, desc, reader, i, piece);
            for (size_t k = 1; !is_valid && k < 3; k++) memcpy(last.corners[k], last.corners[0], sizeof *last.corners);
            memcpy(to, &last, bytes);
        }
    }
    return true;
}

static VkAccelerationStructureGeometryKHR geometry_of(const shape *s, uint64_t address) {
    VkAccelerationStructureGeometryKHR geometry = {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR};
    if (!s->has_boxes) {
        geometry.geometryType = VK_GEOMETRY_TYPE_TRIANGLES_KHR;
        geometry.geometry.triangles = (VkAccelerationStructureGeometryTrianglesDataKHR){
            VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
            .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
            .vertexData = address,
            .vertexStride = 3 * sizeof(float),
            .maxVertex = 3 * s->count - 1,
            .indexType = VK_INDEX_TYPE_NONE_KHR};
    } else {
        geometry.geometryType = VK_GEOMETRY_TYPE_AABBS_KHR;
        geometry.geometry.aabbs = (VkAccelerationStructureGeometryAabbsDataKHR){
            VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR, NULL, address, sizeof(weft_aabb)};
    }
    return geometry;
}

static VkResult build_bottom(shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader,
                             const shape *before) {
    weft__vulkan_range *input = NULL;
    VkResult result =
        weft__vulkan_take(s->device, MEMORY_STAGING, sizeof(float) * floats_in_primitive(s) * s->count, &input);
    if (!result && write_primitives(s, desc, reader, input->mapped)) {
        // An update makes a new structure of the full size, so compacting would be undone at once.
        VkFlags flags = desc->allow_update       ? VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_UPDATE_BIT_KHR
                        : desc->allow_compaction ? VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR
                                                 : 0;
        bool updates = desc->allow_update && before && before->structure.handle && before->count == s->count;
        VkAccelerationStructureGeometryKHR geometry = geometry_of(s, input->address);
        result = weft__vulkan_structure_build(s->device, &geometry, s->count, flags | preference(desc->fast_build),
                                              updates ? &before->structure : NULL, &s->structure);
    }
    weft__vulkan_give_back(s->device, input);
    return result;
}

static weft_status send_points(shape *s, const weft__shape_desc *desc, const weft__shape_reader *reader,
                               weft_error **error) {
    size_t each = s->kind == SHAPE_BOXES ? 1 : 4;
    float(*points)[4] = weft__allocate(desc->count * each * sizeof *points);
    if (!points) return weft__fail_memory(error);
    for (uint32_t i = 0; i < desc->count; i++) {
        if (!reader->is_valid(desc, i))
            points[i * each][3] = -1;
        else if (s->kind == SHAPE_TRIANGLES)
            for (size_t k = 0; k < 3; k++) memcpy(points[i * each + k], corner_of(desc, i, k), 3 * sizeof(float));
        else if (s->kind != SHAPE_BOXES)
            reader->points_of(desc, i, points + i * each);
    }
    weft__allocation sent;
    weft_status status =
        weft__vulkan_allocate(&s->device->base, desc->count * each * sizeof *points, points, &sent, error);
    if (!status) s->points = sent;
    weft__free(points);
    return status;
}

static weft__traceable *build_shape(weft__device *base, const weft__shape_desc *desc, const weft__shape_reader *reader,
                                    weft__traceable *before, weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    uint64_t count = (uint64_t)desc->count * pieces_in(desc->kind);
    if (check_count(count, device->most_primitives, "triangles or boxes", error)) return NULL;
    shape *s = weft__allocate(sizeof *s);
    if (!s) {
        weft__fail_memory(error);
        return NULL;
    }
    *s = (shape){.base.destroy = destroy_shape, .device = device, .kind = desc->kind, .count = (uint32_t)count};
    weft__references_init(&s->base.references);
    s->has_boxes = desc->kind != SHAPE_TRIANGLES || base->processor.target.boxed_triangles;
    if (!count) return &s->base;
    weft__float_mode mode = weft__float_mode_enter();
    weft_status status = weft__vulkan_check(build_bottom(s, desc, reader, (shape *)before), "build a geometry", error);
    if (!status && s->has_boxes) status = send_points(s, desc, reader, error);
    weft__float_mode_leave(mode);
    if (!status) return &s->base;
    destroy_shape(&s->base);
    return NULL;
}

// ---- Scenes ----

static void destroy_scene(weft__traceable *base) {
    scene *s = (scene *)base;
    weft__vulkan_structure_destroy(s->device, &s->structure);
    weft__vulkan_give_back(s->device, s->table.handle);
    for (uint32_t i = 0; i < s->count; i++) weft__traceable_release(s->shapes[i]);
    weft__free(s);
}

static VkAccelerationStructureInstanceKHR describe_instance(const shape *s, const weft__shape_instance *given,
                                                            uint32_t number) {
    VkAccelerationStructureInstanceKHR instance = {
        .instanceCustomIndex = number,
        .instanceShaderBindingTableRecordOffset = s->kind | (given->is_opaque ? TAG_OPAQUE : 0),
        .mask = given->mask,
        .flags = VK_GEOMETRY_INSTANCE_TRIANGLE_FACING_CULL_DISABLE_BIT_KHR |
                 (given->is_opaque ? VK_GEOMETRY_INSTANCE_FORCE_OPAQUE_BIT_KHR : 0),
        .accelerationStructureReference = s->structure.address};
    memcpy(&instance.transform, given->transform, sizeof instance.transform);
    return instance;
}

static VkResult build_top(scene *s, const weft__shape_instance *instances, bool fast_build) {
    weft__vulkan_range *input = NULL;
    VkResult result =
        weft__vulkan_take(s->device, MEMORY_STAGING, s->count * sizeof(VkAccelerationStructureInstanceKHR), &input);
    if (result) return result;
    uint32_t count = 0;
    for (uint32_t i = 0; i < s->count; i++) {
        if (!s->shapes[i]) continue;
        VkAccelerationStructureInstanceKHR instance = describe_instance((shape *)s->shapes[i], &instances[i], i);
        memcpy(input->mapped + count++ * sizeof instance, &instance, sizeof instance);
    }
    VkAccelerationStructureGeometryKHR geometry = {
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR, .geometryType = VK_GEOMETRY_TYPE_INSTANCES_KHR,
        .geometry.instances = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
                               .data = input->address}};
    result = weft__vulkan_structure_build(s->device, &geometry, count, preference(fast_build), NULL, &s->structure);
    weft__vulkan_give_back(s->device, input);
    return result;
}

static weft_status send_table(scene *s, weft_error **error) {
    size_t size = (1 + (size_t)s->count) * sizeof(uint64_t);
    uint64_t *table = weft__allocate(size);
    if (!table) return weft__fail_memory(error);
    table[0] = s->structure.address;
    for (uint32_t i = 0; i < s->count; i++) table[1 + i] = s->shapes[i] ? ((shape *)s->shapes[i])->points.address : 0;
    weft__allocation sent;
    weft_status status = weft__vulkan_allocate(&s->device->base, size, table, &sent, error);
    if (!status) s->table = sent;
    s->base.handle = s->table.address;
    weft__free(table);
    return status;
}

static weft__traceable *build_scene(weft__device *base, const weft__shape_instance *instances, uint32_t count,
                                    bool fast_build, weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    if (check_count(count, device->most_instances, "instances", error)) return NULL;
    scene *s = weft__allocate(sizeof *s + count * sizeof(weft__traceable *));
    if (!s) {
        weft__fail_memory(error);
        return NULL;
    }
    *s = (scene){.base.destroy = destroy_scene, .device = device, .count = count};
    weft__references_init(&s->base.references);
    bool has_any = false;
    for (uint32_t i = 0; i < count; i++) {
        if (!instances[i].shape || !instances[i].mask || !((shape *)instances[i].shape)->structure.handle) continue;
        s->shapes[i] = instances[i].shape;
        weft__retain(&s->shapes[i]->references);
        has_any = true;
    }
    if (!has_any) return &s->base;
    if (!weft__vulkan_check(build_top(s, instances, fast_build), "build an accel", error) && !send_table(s, error))
        return &s->base;
    destroy_scene(&s->base);
    return NULL;
}

const weft__tracer *weft__vulkan_tracer(weft__device *base) {
    static const weft__tracer ray_queries = {WEFT_TRACER_RAY_QUERIES, build_shape, build_scene};
    return weft__vulkan_device_of(base)->has_ray_queries ? &ray_queries : NULL;
}
