#include "suite.h"
#include "support/random.h"

#include <stdio.h>

uint32_t next_random(void) {
    static uint64_t state = 1;
    return (uint32_t)(test_congruential(&state) >> 32);
}

double random_between(double low, double high) { return low + (high - low) * 0x1p-32 * next_random(); }

size_t level_size(const mip *l) { return weft_storage_size(l->storage, l->extent[0], l->extent[1], l->extent[2]); }

static uint8_t *random_bytes(size_t count) {
    static uint8_t pool[32 << 20];
    static size_t used;
    assert_true(count <= sizeof pool - used);
    uint8_t *bytes = pool + used;
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)next_random();
    used += count;
    return bytes;
}

texture random_texture(weft_storage storage, uint32_t width, uint32_t height, uint32_t depth, uint32_t level_count) {
    texture t = {.dimensions = depth ? 3 : 2};
    for (uint32_t k = 0; k < level_count && k < TEST_COUNT(t.levels) && (width | height | depth) >> k; k++) {
        mip *l = &t.levels[t.level_count++];
        *l = (mip){storage, {width >> k, height >> k, depth >> k}, NULL};
        for (int axis = 0; axis < 3; axis++) l->extent[axis] += !l->extent[axis];
        l->bytes = random_bytes(level_size(l));
    }
    return t;
}

weft_image *upload_texture(weft_device *device, const texture *t, weft_scalar scalar) {
    const mip *first = t->levels;
    weft_image *image = test_image(device, WEFT_IMAGE_DESC(.texel = scalar, .storage = first->storage,
                                                           .width = first->extent[0], .height = first->extent[1],
                                                           .depth = t->dimensions == 3 ? first->extent[2] : 0,
                                                           .level_count = t->level_count));
    for (uint32_t k = 0; k < t->level_count; k++)
        test_image_write(image, k, t->levels[k].bytes, level_size(&t->levels[k]));
    return image;
}

void place_texture(weft_device *device, weft_bindless_array *array, uint32_t slot, const texture *t,
                   weft_sampler sampler) {
    weft_error *error = NULL;
    weft_image *image = upload_texture(device, t, WEFT_SCALAR_FLOAT);
    if (t->dimensions == 2)
        weft_bindless_array_set_image(array, slot, image, sampler, &error);
    else
        weft_bindless_array_set_volume(array, slot, image, sampler, &error);
    TEST_OK(error);
}

weft_builder *begin_kernel(void) {
    weft_builder *b = weft_builder_create(NULL);
    assert_non_null(b);
    weft_kernel_begin(b, "built");
    return b;
}

weft_kernel *end_kernel(weft_device *device, weft_builder *b, uint32_t storages) {
    weft_error *error = NULL;
    weft_end(b);
    weft_module *module = weft_builder_finish(b, &error);
    weft_builder_release(b);
    TEST_OK(error);
    weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.module = module, .storages = storages));
    weft_module_release(module);
    return kernel;
}

weft_value buffer_parameter(weft_builder *b, const char *name, const weft_type *element) {
    return weft_kernel_parameter(b, name, weft_pointer_type(b, element, 0));
}

weft_kernel *compile_for(weft_device *device, uint32_t dimensions, uint32_t storages, const char *source) {
    char text[4096];
    snprintf(text, sizeof text, "#define D %u\n#define VECTOR(T) T##%u\n#define AXES %s\n%s", dimensions, dimensions,
             dimensions == 2 ? "xy" : "xyz", source);
    return test_compile_desc(device, WEFT_KERNEL_DESC(.source = text, .storages = storages));
}
