// What the tests of images share: textures that exist both on a device and for the model, and two ways to a kernel.
#ifndef WEFT_TESTS_IMAGES_SUITE_H
#define WEFT_TESTS_IMAGES_SUITE_H

#include "model.h"
#include "support/harness.h"

typedef enum spelling { DIALECT, BUILDER, SPELLING_COUNT } spelling;

enum { EVERY_STORAGE = (2 << WEFT_STORAGE_D24S8) - 2 };

// The same sequence on every machine.
uint32_t next_random(void);
double random_between(double low, double high);

// Random bytes, with up to `level_count` levels, that last until the program ends. A `depth` of 0 makes an image.
texture random_texture(weft_storage storage, uint32_t width, uint32_t height, uint32_t depth, uint32_t level_count);
size_t level_size(const mip *l);
weft_image *upload_texture(weft_device *device, const texture *t, weft_scalar scalar);

// Sets the slot's image or volume. It takes a test_update().
void place_texture(weft_device *device, weft_bindless_array *array, uint32_t slot, const texture *t,
                   weft_sampler sampler);

// A builder with a kernel open. The second closes, compiles and releases it.
weft_builder *begin_kernel(void);
weft_kernel *end_kernel(weft_device *device, weft_builder *b, uint32_t storages);
weft_value buffer_parameter(weft_builder *b, const char *name, const weft_type *element);

// `source` sees D as the number of dimensions, VECTOR(float) as float2 or float3, and AXES as xy or xyz.
weft_kernel *compile_for(weft_device *device, uint32_t dimensions, uint32_t storages, const char *source);

#endif
