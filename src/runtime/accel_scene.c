// Puts an accel's trees on the device: the header, a copy of each distinct geometry's tree, and the top tree.
#include "base/map.h"
#include "runtime/accel.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_CELLS = 1 << 28 }; // so that a kernel can count their quarters in 32 bits, with bits to spare

typedef struct assembly {
    weft_accel *accel;
    weft__arena arena;
    weft__map by_geometry;                  // the items of `distinct`
    WEFT__LIST(weft__placed_tree) distinct; // references, in the order of their cells
    weft__placed_tree *placed;              // for each instance
    uint64_t cell_count;
    weft__tree *top;
} assembly;

static void destroy_scene(weft__resource *resource) {
    weft__scene *scene = (weft__scene *)resource;
    weft__traceable_release(scene->native);
    if (scene->storage) weft__resource_release(&scene->storage->resource);
    weft__free(scene);
}

weft__storage *weft__accel_storage(const weft_accel *accel, uint64_t size, const void *data, weft_error **error) {
    weft__storage *storage = weft__storage_create(accel->name->device, "accel", accel->label, error);
    if (!storage || !weft__storage_allocate(storage, size, data, error)) return storage;
    weft__storage_release(storage);
    return NULL;
}

static weft_status place(assembly *a, uint32_t index, weft_geometry *geometry, weft_error **error) {
    void **slot = weft__map_slot(&a->by_geometry, &a->arena, (const void *)&geometry, sizeof(weft_geometry *));
    if (!slot) return weft__fail_memory(error);
    if (*slot) {
        a->placed[index] = *(weft__placed_tree *)*slot;
        return WEFT_OK;
    }
    weft__tree *tree = weft__geometry_tree(geometry);
    if (!tree)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "instance %u is of %s, which has not been built: call weft_stream_build_geometry() first",
                          index, geometry->name->title);
    a->placed[index] = (weft__placed_tree){tree, (uint32_t)a->cell_count};
    *slot = &a->placed[index];
    a->cell_count += tree->cell_count;
    if (WEFT__PUSH(&a->arena, a->distinct, a->placed[index])) return WEFT_OK;
    weft__tree_release(tree);
    return weft__fail_memory(error);
}

static weft_status check_size(uint64_t cell_count, weft_error **error) {
    if (cell_count <= MOST_CELLS) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_LIMIT, "its trees need %" PRIu64 " bytes, past the limit of %" PRIu64,
                      cell_count * WEFT__CELL_BYTES, (uint64_t)MOST_CELLS * WEFT__CELL_BYTES);
}

static void copy_cells(char *cells, const weft__tree *tree, uint64_t first) {
    if (tree->cell_count)
        memcpy(cells + first * WEFT__CELL_BYTES, tree->cells, (size_t)tree->cell_count * WEFT__CELL_BYTES);
}

static weft__storage *upload(const assembly *a, uint32_t instance_count, weft_error **error) {
    uint64_t size = (a->cell_count + a->top->cell_count) * WEFT__CELL_BYTES;
    char *cells = weft__reallocate(NULL, size);
    if (!cells) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__accel_header header = {instance_count, .root = a->top->cell_count ? (uint32_t)a->cell_count : 0};
    if (a->top->native) header.native = a->top->native->handle;
    memcpy(cells, &header, sizeof header);
    for (uint32_t i = 0; i < a->distinct.count; i++)
        copy_cells(cells, a->distinct.items[i].tree, a->distinct.items[i].first_cell);
    copy_cells(cells, a->top, a->cell_count);
    weft__storage *storage = weft__accel_storage(a->accel, size, cells, error);
    weft__free(cells);
    return storage;
}

static weft_status assemble(assembly *a, const weft__instance *instances, const weft__instance_record *records,
                            uint32_t count, weft__scene *scene, weft_error **error) {
    a->placed = WEFT__NEW(&a->arena, weft__placed_tree, count);
    if (!a->placed) return weft__fail_memory(error);
    for (uint32_t i = 0; i < count; i++)
        if (place(a, i, instances[i].geometry, error)) return weft__pending(error);
    if (check_size(a->cell_count + 2 * (uint64_t)count, error)) return weft__pending(error);
    const weft_device *device = a->accel->name->device;
    const weft__tracer *tracer = weft__device_tracer(device);
    bool fast_build = a->accel->flags & WEFT_BUILD_FAST_BUILD;
    a->top = tracer ? weft__native_top_tree_build(device->native, tracer, records, a->placed, count, fast_build, error)
                    : weft__top_tree_build(records, a->placed, count, fast_build, device->thread_count, error);
    if (!a->top) return weft__pending(error);
    scene->native = a->top->native;
    if (scene->native) weft__retain(&scene->native->references);
    scene->shapes = a->top->shapes;
    scene->storage = upload(a, count, error);
    if (scene->storage) weft__retain(&scene->storage->resource.references);
    return weft__pending(error);
}

weft__scene *weft__scene_build(weft_accel *accel, const weft__instance *instances, const weft__instance_record *records,
                               uint32_t count, weft_error **error) {
    weft__scene *scene = weft__allocate(sizeof *scene);
    if (!scene) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&scene->resource, destroy_scene);
    assembly a = {.accel = accel, .cell_count = 1};
    weft_status status = assemble(&a, instances, records, count, scene, error);
    for (uint32_t i = 0; i < a.distinct.count; i++) weft__tree_release((weft__tree *)a.distinct.items[i].tree);
    if (a.top) weft__tree_release(a.top);
    weft__arena_free(&a.arena);
    if (!status) return scene;
    destroy_scene(&scene->resource);
    return NULL;
}
