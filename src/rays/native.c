// Builds by a device's own tracer, which is told what the portable one would leave out.
#include "base/number.h"
#include "rays/build.h"

static weft__tree *tree_of(weft__traceable *native, uint32_t shapes, weft_error **error) {
    weft__tree *tree = native ? weft__allocate(sizeof *tree) : NULL;
    if (tree) {
        *tree = (weft__tree){.shapes = shapes, .native = native};
        weft__references_init(&tree->references);
    } else if (native) {
        weft__traceable_release(native);
        weft__fail_memory(error);
    }
    return tree;
}

weft__tree *weft__native_tree_build(weft__device *device, const weft__tracer *tracer, const weft__shape_desc *desc,
                                    const weft__tree *before, weft_error **error) {
    return tree_of(tracer->build_shape(device, desc, &weft__portable_reader, before ? before->native : NULL, error),
                   weft__shape_bits(desc->kind), error);
}

weft__tree *weft__native_top_tree_build(weft__device *device, const weft__tracer *tracer,
                                        const weft__instance_record *records, const weft__placed_tree *geometries,
                                        uint32_t count, bool fast_build, weft_error **error) {
    weft__shape_instance *instances = weft__allocate((count + 1) * sizeof *instances);
    if (!instances) {
        weft__fail_memory(error);
        return NULL;
    }
    uint32_t shapes = 0;
    weft__float_mode mode = weft__float_mode_enter();
    for (uint32_t i = 0; i < count; i++) {
        const weft__instance_record *record = &records[i];
        if (!weft__invert_transform(record->transform, instances[i].inverse)) continue;
        instances[i].shape = geometries[i].tree->native;
        instances[i].mask = (uint8_t)record->mask;
        instances[i].is_opaque = record->is_opaque;
        memcpy(instances[i].transform, record->transform, sizeof record->transform);
        shapes |= geometries[i].tree->shapes;
    }
    weft__traceable *scene = tracer->build_scene(device, instances, count, fast_build, error);
    weft__float_mode_leave(mode);
    weft__free(instances);
    return tree_of(scene, shapes, error);
}
