// Puts an accel's trees on the device: the header, a copy of each distinct geometry's tree, and the top tree. Trees
// that the last scene has too are copied within the device, so moving instances costs no upload of their geometries.
#include "base/map.h"
#include "runtime/accel.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_CELLS = 1 << 28, // so that a kernel can count their quarters in 32 bits, with bits to spare
    LEAST_KEPT_BYTES = 1 << 20,
};

static uint64_t bytes_of(uint64_t cell_count) { return cell_count * WEFT__CELL_BYTES; }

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
    for (uint32_t i = 0; i < scene->tree_count; i++) weft__tree_release((weft__tree *)scene->trees[i].tree);
    weft__free(scene->trees);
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
                      bytes_of(cell_count), bytes_of(MOST_CELLS));
}

// ---- Filling the buffer ----

// Cells that come from one place: the last scene's buffer, or the host.
typedef struct run {
    uint64_t to, from, size; // in bytes
    bool is_kept;
} run;

typedef struct shipment {
    run *runs; // with room for one for each tree, and for the header
    uint32_t run_count;
    char *host;
    uint64_t host_size;
} shipment;

// Notes where the last scene has the same trees, if they are enough to be worth a stream. Yields their bytes.
static uint64_t find_kept(assembly *a, const weft__scene *last, weft__map *kept) {
    weft__map found = {0};
    for (uint32_t i = 0; last && i < last->tree_count; i++) {
        void **slot = weft__map_slot(&found, &a->arena, (const void *)&last->trees[i].tree, sizeof(weft__tree *));
        if (slot) *slot = &last->trees[i];
    }
    uint64_t size = 0;
    for (const weft__placed_tree *p = a->distinct.items; p && p < a->distinct.items + a->distinct.count; p++)
        if (weft__map_get(&found, (const void *)&p->tree, sizeof(weft__tree *))) size += bytes_of(p->tree->cell_count);
    if (size < LEAST_KEPT_BYTES) return 0;
    *kept = found;
    return size;
}

static void add_run(shipment *s, run next) {
    run *last = s->run_count ? &s->runs[s->run_count - 1] : NULL;
    if (last && last->is_kept == next.is_kept && last->from + last->size == next.from)
        last->size += next.size;
    else
        s->runs[s->run_count++] = next;
}

static void add_from_host(shipment *s, uint64_t first_cell, const void *cells, uint64_t count) {
    if (!count) return;
    memcpy(s->host + s->host_size, cells, bytes_of(count));
    add_run(s, (run){bytes_of(first_cell), s->host_size, bytes_of(count), false});
    s->host_size += bytes_of(count);
}

// The old buffer never changes and nobody has the new one, so this needs no order with any other stream.
static weft_status ship(const shipment *s, weft__storage *to, weft__storage *from, weft_error **error) {
    weft_stream *stream = weft_stream_create(to->device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_COPY), error);
    if (!stream) return weft__pending(error);
    for (const run *r = s->runs; r < s->runs + s->run_count && !*error; r++) {
        weft__transfer row = {
            {&to->allocation, .offset = r->to}, {&from->allocation, .offset = r->from}, r->size, 1, 1};
        if (!r->is_kept) row.from = (weft__region){.host = s->host + r->from};
        weft__stream_submit_transfer(stream, &row, to, r->is_kept ? from : NULL, NULL, error);
    }
    weft_stream_synchronize(stream, error);
    weft_stream_release(stream);
    return weft__pending(error);
}

static weft__storage *upload(assembly *a, const weft__scene *last, uint32_t instance_count, weft_error **error) {
    weft__map kept = {0};
    uint64_t size = bytes_of(a->cell_count + a->top->cell_count), kept_size = find_kept(a, last, &kept);
    shipment s = {.runs = WEFT__NEW(&a->arena, run, a->distinct.count + 2)};
    if (s.runs && !a->arena.failed) s.host = weft__reallocate(NULL, size - kept_size);
    if (!s.host) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__accel_header header = {instance_count, .root = a->top->cell_count ? (uint32_t)a->cell_count : 0};
    if (a->top->native) header.native = a->top->native->handle;
    add_from_host(&s, 0, &header, 1);
    for (uint32_t i = 0; i < a->distinct.count; i++) {
        const weft__placed_tree *p = &a->distinct.items[i];
        const weft__placed_tree *old = weft__map_get(&kept, (const void *)&p->tree, sizeof(weft__tree *));
        if (!old)
            add_from_host(&s, p->first_cell, p->tree->cells, p->tree->cell_count);
        else if (p->tree->cell_count)
            add_run(&s, (run){bytes_of(p->first_cell), bytes_of(old->first_cell), bytes_of(p->tree->cell_count), true});
    }
    add_from_host(&s, a->cell_count, a->top->cells, a->top->cell_count);

    weft__storage *storage = weft__accel_storage(a->accel, size, kept_size ? NULL : s.host, error);
    if (storage && kept_size && ship(&s, storage, last->storage, error)) {
        weft__storage_release(storage);
        storage = NULL;
    }
    weft__free(s.host);
    return storage;
}

// ---- The whole ----

static weft_status remember_trees(const assembly *a, weft__scene *scene, weft_error **error) {
    scene->trees = weft__allocate(a->distinct.count * sizeof *scene->trees);
    if (!scene->trees) return weft__fail_memory(error);
    for (; scene->tree_count < a->distinct.count; scene->tree_count++) {
        scene->trees[scene->tree_count] = a->distinct.items[scene->tree_count];
        weft__retain(&((weft__tree *)scene->trees[scene->tree_count].tree)->references);
    }
    return WEFT_OK;
}

static weft_status assemble(assembly *a, const weft__instance *instances, const weft__instance_record *records,
                            uint32_t count, const weft__scene *last, weft__scene *scene, weft_error **error) {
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
    if (bytes_of(a->cell_count) >= LEAST_KEPT_BYTES && remember_trees(a, scene, error)) return weft__pending(error);
    scene->storage = upload(a, last, count, error);
    if (scene->storage) weft__retain(&scene->storage->resource.references);
    return weft__pending(error);
}

weft__scene *weft__scene_build(weft_accel *accel, const weft__instance *instances, const weft__instance_record *records,
                               uint32_t count, const weft__scene *last, weft_error **error) {
    weft__scene *scene = weft__allocate(sizeof *scene);
    if (!scene) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&scene->resource, destroy_scene);
    assembly a = {.accel = accel, .cell_count = 1};
    weft_status status = assemble(&a, instances, records, count, last, scene, error);
    for (uint32_t i = 0; i < a.distinct.count; i++) weft__tree_release((weft__tree *)a.distinct.items[i].tree);
    if (a.top) weft__tree_release(a.top);
    weft__arena_free(&a.arena);
    if (!status) return scene;
    destroy_scene(&scene->resource);
    return NULL;
}
