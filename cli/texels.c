#include "texels.h"

#include "memory.h"
#include "number.h"

enum { CHANNELS = 4 };

static uint32_t dimensions_of(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_VOLUME ? 3 : 2; }

// `channels` is what a shape with no axis for them has.
static bool find_channels(const shape *axes, uint32_t dimensions, uint64_t *channels) {
    if (axes->rank == dimensions + 1) *channels = axes->extents[dimensions];
    if (axes->rank < dimensions || axes->rank > dimensions + 1 || *channels > CHANNELS)
        return FAIL("the shape %s is not (%sheight, width), or that with 1 to 4 channels", shape_text(axes),
                    dimensions == 3 ? "depth, " : "");
    for (uint32_t axis = 0; axis < axes->rank; axis++) {
        if (!axes->extents[axis]) return FAIL("the data is empty: its shape is %s", shape_text(axes));
        if (axes->extents[axis] > WEFT_MAX_IMAGE_EXTENT)
            return FAIL("the shape %s has an extent past the limit of %u", shape_text(axes), WEFT_MAX_IMAGE_EXTENT);
    }
    return true;
}

// Three channels lie in memory as four.
static weft_storage storage_for(weft_scalar scalar, uint64_t channels) {
    weft_storage one = scalar == WEFT_SCALAR_UBYTE    ? WEFT_STORAGE_BYTE1
                       : scalar == WEFT_SCALAR_USHORT ? WEFT_STORAGE_SHORT1
                       : scalar == WEFT_SCALAR_FLOAT  ? WEFT_STORAGE_FLOAT1
                                                      : WEFT_STORAGE_INT1;
    return one + (channels > 2 ? 2 : (uint32_t)channels - 1);
}

static void make_opaque(const value *data) {
    weft_scalar scalar = data->element.scalar;
    for (uint64_t index = 0, count = shape_count(&data->axes); index < count; index++)
        number_store(scalar, 1, data->bytes + index * data->element.size + 3 * scalar_size(scalar));
}

bool texels_parse(const char *text, const weft_type *type, value *result, weft_storage *storage) {
    uint32_t dimensions = dimensions_of(type);
    weft_scalar scalar = weft_type_scalar(weft_type_element(type));
    source given;
    if (!source_read(text, true, NULL, &given)) return false;
    const array *data = &given.data;
    if (data->pixel_bits && dimensions == 3) return FAIL("a picture has no depth: give a volume as a .npy file");
    uint64_t channels = given.is_zeros ? CHANNELS : 1;
    if (!find_channels(&data->axes, dimensions, &channels)) return false;
    if (data->pixel_bits) channels = CHANNELS;
    if (data->pixel_bits && scalar == WEFT_SCALAR_FLOAT) scalar = data->scalar;

    shape axes = data->axes;
    axes.rank = dimensions;
    if (given.is_zeros && shape_count(&axes) > UINT32_MAX)
        return FAIL("the shape %s has more than the limit of %u texels", shape_text(&axes), UINT32_MAX);
    if (given.is_zeros) given.data.axes = (shape){1, {shape_count(&axes)}};
    if (!value_convert(&given, weft_vector_type(scalar, (uint32_t)channels), result)) return false;
    result->axes = axes;
    if (channels == 3) make_opaque(result);
    *storage = storage_for(scalar, channels);
    return true;
}

weft_image *texels_upload(weft_device *device, const char *label, const weft_type *type, const value *data,
                          weft_storage storage, weft_error **error) {
    const uint64_t *end = data->axes.extents + data->axes.rank;
    weft_image_desc *desc =
        WEFT_IMAGE_DESC(.label = label, .texel = weft_type_scalar(weft_type_element(type)), .storage = storage,
                        .width = (uint32_t)end[-1], .height = (uint32_t)end[-2], .data = data->bytes);
    if (dimensions_of(type) == 2) return weft_image_create(device, desc, error);
    desc->depth = (uint32_t)end[-3];
    return weft_volume_create(device, desc, error);
}

void texels_download(weft_image *image, value *data, weft_error **error) {
    weft_scalar stored = data->element.scalar;
    if (weft_image_read(image, data->bytes, value_size(data), error) || scalar_size(stored) == sizeof(float)) return;
    uint64_t count = shape_count(&data->axes) * CHANNELS, step = scalar_size(stored);
    float *numbers = NEW(float, count), white = (float)((1U << data->pixel_bits) - 1);
    for (uint64_t index = 0; index < count; index++)
        numbers[index] = (float)number_load(stored, data->bytes + index * step) / white;
    discard(data->bytes);
    data->bytes = (unsigned char *)numbers;
    layout_of(WEFT_FLOAT4, &data->element);
}
