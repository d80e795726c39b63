// Meshes, curves and procedural primitives. A build reads their buffers back, and makes a tree on the host.
#include "runtime/accel.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

enum { POSITION_BYTES = 3 * sizeof(float), FLOAT4_BYTES = 4 * sizeof(float) };
enum { SPARE_BYTES = 16 << 10 }; // of points, which are not worth a second read to avoid

// What a kind of geometry calls its parts, and how they lie in its buffers.
typedef struct anatomy {
    const char *noun, *points, *point, *primitives, *primitive;
    uint32_t indices; // of one primitive
    uint32_t reach;   // the points that one index stands for
} anatomy;

static anatomy anatomy_of(weft__shape_kind kind) {
    if (kind == SHAPE_TRIANGLES) return (anatomy){"mesh", "vertices", "vertex", "triangles", "triangle", 3, 1};
    if (kind == SHAPE_BOXES) return (anatomy){"procedural primitive", "boxes", "box", "boxes", "box", 0, 0};
    return (anatomy){"curve", "points", "point", "segments", "segment", 1, kind == SHAPE_LINEAR ? 2 : 4};
}

// ---- Checks ----

weft_status weft__check_build_flags(weft_build_flags flags, const char *title, weft_error **error) {
    const weft_build_flags known = WEFT_BUILD_FAST_BUILD | WEFT_BUILD_NO_COMPACTION | WEFT_BUILD_ALLOW_UPDATE;
    if (!(flags & ~known)) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has the flags 0x%X, which are not all weft_build_flags",
                      title, flags);
}

weft_status weft__check_build(const weft_stream *stream, const weft__storage *name, weft_build_request request,
                              weft_error **error) {
    if (name->device != stream->device) return weft__fail_foreign(stream, name->device, name->title, error);
    if (stream->tag == WEFT_STREAM_COPY)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s cannot be built or updated on %s, whose tag is COPY",
                          name->title, stream->title);
    if (request <= WEFT_FORCE_REBUILD) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the build of %s was given %u, which is no weft_build_request",
                      name->title, request);
}

static bool is_laid_out_as(const weft_buffer *buffer, weft_scalar scalar, uint32_t count) {
    return buffer->element.typed &&
           buffer->element.fingerprint == weft__element_of(weft_vector_type(scalar, count)).fingerprint;
}

// That scalar, or vectors of it.
static bool has_elements_of(const weft_buffer *buffer, weft_scalar scalar) {
    for (uint32_t count = 1; count <= 4; count++)
        if (is_laid_out_as(buffer, scalar, count)) return true;
    return false;
}

// Catches buffers that were swapped, and 16-bit indices or doubles, where the buffer's type shows it.
static weft_status check_type(const weft_geometry *geometry, const weft_buffer *buffer, const char *what,
                              bool of_floats, weft_error **error) {
    for (weft_scalar scalar = WEFT_SCALAR_BOOL; scalar <= WEFT_SCALAR_DOUBLE; scalar++) {
        bool fits = of_floats ? scalar == WEFT_SCALAR_FLOAT : scalar == WEFT_SCALAR_UINT || scalar == WEFT_SCALAR_INT;
        if (!fits && has_elements_of(buffer, scalar))
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "the %s of %s need %s, but %s has elements of type '%s'", what, geometry->name->title,
                              of_floats ? "floats" : "32-bit indices", buffer->storage->title, buffer->element_name);
    }
    return WEFT_OK;
}

// Catches padded elements, such as uint3s for triangles, and those with more in them than an item of `bytes`.
static weft_status check_packing(const weft_geometry *geometry, const weft_buffer *buffer, const char *what,
                                 uint32_t bytes, weft_error **error) {
    if (!buffer->element.typed || !buffer->element.size || bytes % buffer->element.size == 0) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "the %s of %s are packed in %u bytes each, but %s has elements of type '%s', which take %" PRIu64,
                      what, geometry->name->title, bytes, buffer->storage->title, buffer->element_name,
                      buffer->element.size);
}

// Counts items of `stride` bytes, of which the last may be cut to `least`.
static weft_status count_items(const weft_geometry *geometry, const weft_buffer *buffer, const char *what,
                               uint32_t stride, uint32_t least, uint32_t *count, weft_error **error) {
    const char *title = geometry->name->title;
    const weft__storage *storage = buffer->storage;
    if (storage->device != geometry->name->device)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the %s of %s are %s, which belongs to another device (%s)",
                          what, title, storage->title, storage->device->backend->name);
    uint64_t rest = buffer->size % stride, items = buffer->size / stride + (rest != 0);
    if (rest && rest < least)
        return weft__fail(
            error, WEFT_ERR_INVALID_ARGUMENT, "the %s of %s take %u bytes each, but %s has %" PRIu64 " bytes%s", what,
            title, stride, storage->title, buffer->size,
            buffer == geometry->points && geometry->shape.kind == SHAPE_TRIANGLES ? ": is vertex_stride right?" : "");
    if (items > WEFT__MAX_PRIMITIVES)
        return weft__fail(error, WEFT_ERR_LIMIT, "%s has %" PRIu64 " %s, past the limit of %d", title, items, what,
                          WEFT__MAX_PRIMITIVES);
    *count = (uint32_t)items;
    return WEFT_OK;
}

static weft_status measure_points(weft_geometry *geometry, const anatomy *parts, weft_error **error) {
    weft__shape_desc *shape = &geometry->shape;
    const weft_buffer *points = geometry->points;
    weft_status status = check_type(geometry, points, parts->points, true, error);
    if (status) return status;
    // A view may start at the position inside the first vertex, and so end inside the last. But with no stride given,
    // such a rest more likely means packed vertices.
    bool may_be_cut = shape->kind == SHAPE_TRIANGLES && shape->point_stride;
    if (shape->kind == SHAPE_TRIANGLES) {
        uint64_t stride = shape->point_stride     ? shape->point_stride
                          : points->element.typed ? points->element.size
                                                  : FLOAT4_BYTES;
        if (stride < POSITION_BYTES || stride % sizeof(float) || stride > UINT32_MAX)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "the vertices of %s are %" PRIu64 " bytes apart, but each starts with three floats: "
                              "give a vertex_stride that is a multiple of 4, and at least 12",
                              geometry->name->title, stride);
        shape->point_stride = (uint32_t)stride;
    } else if (check_packing(geometry, points, parts->points, shape->point_stride, error)) {
        return WEFT_ERR_INVALID_ARGUMENT;
    } else if (is_laid_out_as(points, WEFT_SCALAR_FLOAT, 3)) {
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "the %s of %s must be float4s, with a radius, but %s has float3s", parts->points,
                          geometry->name->title, points->storage->title);
    }
    uint32_t least = may_be_cut ? POSITION_BYTES : shape->point_stride;
    return count_items(geometry, points, parts->points, shape->point_stride, least, &shape->point_count, error);
}

static weft_status measure(weft_geometry *geometry, weft_error **error) {
    weft__shape_desc *shape = &geometry->shape;
    const anatomy parts = anatomy_of(shape->kind);
    const weft_buffer *indices = geometry->indices;
    if (!geometry->points && indices)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has %s, but no %s", geometry->name->title,
                          parts.primitives, parts.points);
    if (!geometry->points) return WEFT_OK;
    if (parts.indices && !indices)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has %s, but no %s", geometry->name->title, parts.points,
                          parts.primitives);
    weft_status status = measure_points(geometry, &parts, error);
    shape->count = shape->point_count;
    if (status || !indices) return status;

    status = check_type(geometry, indices, parts.primitives, false, error);
    if (status) return status;
    uint32_t bytes = parts.indices * sizeof(uint32_t);
    status = check_packing(geometry, indices, parts.primitives, bytes, error);
    if (status) return status;
    return count_items(geometry, indices, parts.primitives, bytes, bytes, &shape->count, error);
}

// ---- Lifetime ----

typedef struct recipe {
    const char *label;
    weft_buffer *points, *indices;
    weft__shape_kind kind;
    uint32_t stride;
    weft_build_flags flags;
} recipe;

static weft_geometry *create(const char *call, weft_device *device, const recipe *r, weft_error **error) {
    if (!device) {
        weft__fail_null(error, call, "device");
        return NULL;
    }
    weft__storage *name = weft__storage_create(device, anatomy_of(r->kind).noun, r->label, error);
    if (!name) return NULL;
    weft_geometry *geometry = weft__allocate(sizeof *geometry);
    if (!geometry) {
        weft__storage_release(name);
        weft__fail_memory(error);
        return NULL;
    }
    weft_buffer_retain(r->points);
    weft_buffer_retain(r->indices);
    *geometry = (weft_geometry){.name = name, .points = r->points, .indices = r->indices};
    geometry->shape = (weft__shape_desc){.kind = r->kind,
                                         .point_stride = r->stride,
                                         .fast_build = r->flags & WEFT_BUILD_FAST_BUILD,
                                         .allow_compaction = !(r->flags & WEFT_BUILD_NO_COMPACTION),
                                         .allow_update = r->flags & WEFT_BUILD_ALLOW_UPDATE};
    weft__references_init(&geometry->references);
    pthread_mutex_init(&geometry->lock, NULL);
    if (!weft__check_build_flags(r->flags, name->title, error) && !measure(geometry, error)) return geometry;
    weft_geometry_release(geometry);
    return NULL;
}

#define READ_DESC(type, last)                                                                                          \
    (weft__pending(error) || weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(type, last), desc, #type, error))

weft_geometry *weft_mesh_create(weft_device *device, const weft_mesh_desc *desc, weft_error **error) {
    weft_mesh_desc local;
    if (READ_DESC(weft_mesh_desc, flags)) return NULL;
    recipe r = {local.label, local.vertices, local.triangles, SHAPE_TRIANGLES, local.vertex_stride, local.flags};
    return create(__func__, device, &r, error);
}

weft_geometry *weft_curve_create(weft_device *device, const weft_curve_desc *desc, weft_error **error) {
    static const weft__shape_kind kinds[] = {[WEFT_CURVE_LINEAR] = SHAPE_LINEAR,
                                             [WEFT_CURVE_CUBIC_BSPLINE] = SHAPE_BSPLINE,
                                             [WEFT_CURVE_CATMULL_ROM] = SHAPE_CATMULL_ROM,
                                             [WEFT_CURVE_BEZIER] = SHAPE_BEZIER};
    weft_curve_desc local;
    if (READ_DESC(weft_curve_desc, flags)) return NULL;
    if (local.basis >= WEFT__COUNT_OF(kinds)) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_curve_desc.basis is %u, which is no weft_curve_basis",
                   local.basis);
        return NULL;
    }
    recipe r = {local.label, local.points, local.segments, kinds[local.basis], FLOAT4_BYTES, local.flags};
    return create(__func__, device, &r, error);
}

weft_geometry *weft_procedural_create(weft_device *device, const weft_procedural_desc *desc, weft_error **error) {
    weft_procedural_desc local;
    if (READ_DESC(weft_procedural_desc, reserved) ||
        weft__check_reserved(local.reserved, "weft_procedural_desc", error))
        return NULL;
    recipe r = {local.label, local.boxes, NULL, SHAPE_BOXES, sizeof(weft_aabb), local.flags};
    return create(__func__, device, &r, error);
}

uint32_t weft_geometry_primitive_count(const weft_geometry *geometry) { return geometry ? geometry->shape.count : 0; }

void weft_geometry_retain(weft_geometry *geometry) {
    if (geometry) weft__retain(&geometry->references);
}

void weft_geometry_release(weft_geometry *geometry) {
    if (!geometry || !weft__release(&geometry->references)) return;
    if (geometry->tree) weft__tree_release(geometry->tree);
    weft_buffer_release(geometry->points);
    weft_buffer_release(geometry->indices);
    pthread_mutex_destroy(&geometry->lock);
    weft__storage_release(geometry->name);
    weft__free(geometry);
}

// ---- Building ----

weft__tree *weft__geometry_tree(weft_geometry *geometry) {
    pthread_mutex_lock(&geometry->lock);
    weft__tree *tree = geometry->tree;
    if (tree) weft__retain(&tree->references);
    pthread_mutex_unlock(&geometry->lock);
    return tree;
}

static weft_status check_indices(const weft_geometry *geometry, const weft__shape_desc *shape, weft_error **error) {
    const anatomy parts = anatomy_of(shape->kind);
    for (uint32_t i = 0; shape->indices && i < shape->count * parts.indices; i++) {
        uint64_t last = (uint64_t)shape->indices[i] + parts.reach - 1;
        if (last >= shape->point_count)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "cannot build %s: %s %u uses %s %" PRIu64 ", which is out of range in %u %s of %u bytes",
                              geometry->name->title, parts.primitive, i / parts.indices, parts.point, last,
                              shape->point_count, parts.points, shape->point_stride);
    }
    return WEFT_OK;
}

static weft_status build_from(weft_geometry *geometry, const weft__shape_desc *shape, weft_build_request request,
                              weft_error **error) {
    weft__tree *before = request == WEFT_PREFER_UPDATE && shape->allow_update ? weft__geometry_tree(geometry) : NULL;
    weft_error *cause = NULL;
    const weft_device *device = geometry->name->device;
    const weft__tracer *tracer = weft__device_tracer(device);
    weft__tree *tree = tracer ? weft__native_tree_build(device->native, tracer, shape, before, &cause)
                              : weft__tree_build(shape, before, device->thread_count, &cause);
    if (before) weft__tree_release(before);
    if (!tree) return weft__fail_while(error, cause, "cannot build %s", geometry->name->title);

    pthread_mutex_lock(&geometry->lock);
    before = geometry->tree;
    geometry->tree = tree;
    pthread_mutex_unlock(&geometry->lock);
    if (before) weft__tree_release(before);
    return WEFT_OK;
}

enum { POINTS, INDICES }; // the host's copies

static weft__stretch stretch_of(const weft_buffer *buffer) {
    return buffer ? (weft__stretch){buffer->storage, buffer->offset, buffer->size} : (weft__stretch){0};
}

// Whether it has many more points than it can use. It then shares their buffer, as a rule, and to read and keep it all
// for each sharer would cost their product.
static bool has_spare_points(const weft__shape_desc *shape) {
    const anatomy parts = anatomy_of(shape->kind);
    uint64_t usable = (uint64_t)shape->count * parts.indices * parts.reach;
    return usable && shape->point_count > usable + SPARE_BYTES / shape->point_stride;
}

// Gives each index points of its own.
static weft_status gather_points(weft__shape_desc *shape, void *copies[2], weft_error **error) {
    const anatomy parts = anatomy_of(shape->kind);
    uint32_t *indices = copies[INDICES], count = shape->count * parts.indices;
    uint32_t stride = shape->kind == SHAPE_TRIANGLES ? POSITION_BYTES : FLOAT4_BYTES;
    size_t bytes = (size_t)parts.reach * stride;
    char *gathered = weft__reallocate(NULL, count * bytes);
    if (!gathered) return weft__fail_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        memcpy(gathered + i * bytes, (char *)copies[POINTS] + (size_t)indices[i] * shape->point_stride, bytes);
        indices[i] = i * parts.reach;
    }
    weft__free(copies[POINTS]);
    copies[POINTS] = gathered;
    shape->point_count = count * parts.reach;
    shape->point_stride = stride;
    return WEFT_OK;
}

// From the first that the indices use to the last. They then count from there.
static weft_status fetch_used_points(weft_stream *stream, weft__stretch points, weft__shape_desc *shape,
                                     void *copies[2], weft_error **error) {
    const anatomy parts = anatomy_of(shape->kind);
    uint32_t *indices = copies[INDICES], count = shape->count * parts.indices, first = UINT32_MAX, last = 0;
    for (uint32_t i = 0; i < count; i++) {
        first = indices[i] < first ? indices[i] : first;
        last = indices[i] > last ? indices[i] : last;
    }
    for (uint32_t i = 0; i < count; i++) indices[i] -= first;
    shape->point_count = last - first + parts.reach;
    uint64_t skipped = (uint64_t)first * shape->point_stride, size = (uint64_t)shape->point_count * shape->point_stride;
    points.offset += skipped;
    points.size = size < points.size - skipped ? size : points.size - skipped; // the last vertex may be cut short
    weft_status status = weft__stream_fetch(stream, 1, &points, &copies[POINTS], error);
    return !status && has_spare_points(shape) ? gather_points(shape, copies, error) : status;
}

static weft_status build(weft_stream *stream, weft_geometry *geometry, weft_build_request request, weft_error **error) {
    weft__shape_desc shape = geometry->shape;
    bool is_sparse = has_spare_points(&shape);
    const weft__stretch buffers[] = {stretch_of(is_sparse ? NULL : geometry->points), stretch_of(geometry->indices)};
    void *copies[2] = {NULL, NULL};
    weft_status status = weft__stream_fetch(stream, 2, buffers, copies, error);
    shape.indices = copies[INDICES];
    if (!status) status = check_indices(geometry, &shape, error);
    if (!status && is_sparse) status = fetch_used_points(stream, stretch_of(geometry->points), &shape, copies, error);
    shape.points = copies[POINTS];
    if (!status) status = build_from(geometry, &shape, request, error);
    weft__free(copies[POINTS]);
    weft__free(copies[INDICES]);
    return status;
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_build_geometry(stream, command->handle, (weft_build_request)command->value, error);
}

static void release_handle(void *geometry) { weft_geometry_release(geometry); }

weft_status weft_stream_build_geometry(weft_stream *stream, weft_geometry *geometry, weft_build_request request,
                                       weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !geometry) return weft__fail_null(error, __func__, stream ? "geometry" : "stream");
    weft_status status = weft__check_build(stream, geometry->name, request, error);
    if (status) return status;
    if (!stream->recording) return build(stream, geometry, request, error);
    weft_geometry_retain(geometry);
    weft__recorded command = {RECORDED_OTHER,     "the build of a geometry", run_recorded,
                              .handle = geometry, .release = release_handle, .value = request};
    return weft__record(stream, &command, error);
}
