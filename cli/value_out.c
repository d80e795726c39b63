// From a parameter's type to what files hold.
#include "value.h"

#include "memory.h"
#include "number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static unsigned char *without_padding(const value *data, uint64_t *element_size) {
    const layout *element = &data->element;
    const leaf *first = element->numbers.items, *end = first + element->numbers.count;
    *element_size = 0;
    for (const leaf *l = first; l < end; l++) *element_size += scalar_size(l->scalar);
    if (element->is_dense) return data->bytes;

    uint64_t count = shape_count(&data->axes), offset = 0;
    unsigned char *bytes = allocate(count, *element_size);
    for (const leaf *l = first; l < end; l++) {
        uint64_t size = scalar_size(l->scalar);
        for (uint64_t index = 0; index < count; index++)
            memcpy(bytes + index * *element_size + offset, data->bytes + index * element->size + l->offset, size);
        offset += size;
    }
    return bytes;
}

bool value_to_array(const value *data, array *result) {
    const layout *element = &data->element;
    uint64_t element_size;
    *result = (array){.axes = data->axes, .bytes = without_padding(data, &element_size), .element = element};
    const weft_type *inner = element->type;
    if (data->came_as_numbers && element->scalar)
        result->axes = data->number_axes;
    else if (!(inner = layout_axes(element->type, &result->axes)))
        return false;

    if (element->has_members && !(data->came_as_numbers && element->scalar))
        result->record = inner;
    else
        result->scalar = element->scalar;
    if (shape_count(&result->axes))
        result->item_size = element_size * shape_count(&data->axes) / shape_count(&result->axes);
    return true;
}

bool value_picture_axes(const value *data, const weft_grid *grid, shape *result) {
    const layout *element = &data->element;
    const shape *axes = &data->axes;
    uint64_t channels = element->numbers.count, numbers = shape_count(axes) * channels;
    if (channels > 4 || element->axes.rank > 1 || !element->scalar)
        return FAIL("a picture needs elements that are scalars or vectors, not %s", weft_type_name(element->type));

    if (axes->rank == 2 || (axes->rank == 3 && channels == 1 && axes->extents[2] <= 4)) {
        *result = (shape){3, {axes->extents[0], axes->extents[1], axes->rank == 3 ? axes->extents[2] : channels}};
        return true;
    }
    if (axes->rank > 2)
        return FAIL("the shape %s is not a picture's: that is (height, width), with 1 to 4 channels", shape_text(axes));
    if (grid->dimensions < 2)
        return FAIL("a flat buffer has no width and height: give --size WIDTH,HEIGHT, or make it zeros:HEIGHT,WIDTH");
    uint64_t width = grid->size[0], height = grid->size[1], pixels = width * height;
    if (pixels == 0 || numbers % pixels != 0 || (channels == 1 ? numbers / pixels > 4 : numbers / pixels != channels))
        return FAIL("its %" PRIu64 " elements do not fill a picture of %" PRIu64 " x %" PRIu64
                    ", which --size gives: make it zeros:HEIGHT,WIDTH",
                    shape_count(axes), width, height);
    *result = (shape){3, {height, width, numbers / pixels}};
    return true;
}

bool value_to_picture(const value *data, const shape *axes, array *result) {
    weft_scalar scalar = data->element.scalar;
    uint64_t count = shape_count(axes), step = scalar_size(scalar), element_size;
    bool deep = scalar == WEFT_SCALAR_USHORT || (data->pixel_bits == 16 && step > 1);
    *result = (array){.axes = *axes,
                      .scalar = deep ? WEFT_SCALAR_USHORT : WEFT_SCALAR_UBYTE,
                      .item_size = deep ? 2 : 1,
                      .pixel_bits = deep ? 16 : 8,
                      .bytes = without_padding(data, &element_size)};
    if (scalar == result->scalar) return true;

    const unsigned char *from = result->bytes;
    result->bytes = allocate(count, result->item_size);
    double white = deep ? UINT16_MAX : UINT8_MAX;
    for (uint64_t index = 0; index < count; index++) {
        long double number = number_load(scalar, from + index * step);
        if (scalar_is_float(scalar) || scalar == WEFT_SCALAR_BOOL)
            number = number > 0 ? floor(fmin((double)number, 1) * white + 0.5) : 0; // NaN gives 0
        if (!number_store(result->scalar, number, result->bytes + index * result->item_size))
            return FAIL("%s at %s does not fit a pixel, which holds 0 to %.0f", number_text(scalar, number),
                        shape_subscripts(axes, index), white);
    }
    return true;
}
