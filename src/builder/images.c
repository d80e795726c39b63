// The methods of images and volumes. src/kernels/image/texels.weft converts the texels.
#include "builder/images.h"

#include "ir/resource.h"

weft_value weft__image_index(weft_builder *b, weft_value index, uint32_t count, const char *what) {
    const weft__value *x = weft__value_use(b, index);
    if (!x) return 0;
    const weft_type *type = x->type;
    if (!weft__type_is_componentwise(type) || type->count != count || weft__scalar_is_float(type->scalar))
        return count == 1
                   ? weft__builder_refuse(b, "%s must be an integer, not %s", what, type->name)
                   : weft__builder_refuse(b, "%s must be a vector of %u integers, not %s", what, count, type->name);
    if (type->scalar == WEFT_SCALAR_LONG) index = weft_max(b, index, weft_int(b, INT32_MIN));
    if (weft__scalar_bytes(type->scalar) > sizeof(uint32_t)) index = weft_min(b, index, weft_int(b, INT32_MAX));
    return weft_convert(b, weft_vector_type(WEFT_SCALAR_UINT, count), index);
}

static weft_value with_depth(weft_builder *b, weft_value xy, uint32_t z) {
    return weft_make(b, WEFT_UINT3, 2, (weft_value[]){xy, weft_uint(b, z)});
}

weft_value weft__image_coordinates(weft_builder *b, weft_value coordinates, uint32_t dimensions) {
    weft_value at = weft__image_index(b, coordinates, dimensions,
                                      dimensions == 2 ? "the coordinates in an image" : "the coordinates in a volume");
    return dimensions == 2 ? with_depth(b, at, 0) : at;
}

// The type of an image or a volume. Otherwise an error, as also for a `level`.
static const weft_type *use_image(weft_builder *b, weft_value image, weft_value level) {
    bool is_volume = weft_type_kind(weft_value_type(b, image)) == WEFT_KIND_VOLUME;
    const weft__value *x = weft__resource_use(b, image, is_volume ? WEFT_KIND_VOLUME : WEFT_KIND_IMAGE);
    if (x && level) weft__builder_refuse(b, "%s has one level: pass the kernel a view of another", x->type->name);
    return x && !level ? x->type : NULL;
}

static uint32_t dimensions_of(const weft_type *image) { return image->kind == WEFT_KIND_VOLUME ? 3 : 2; }
static const weft_type *texel_of(const weft_type *image) { return weft_vector_type(image->element->scalar, 4); }

#define FIELD(b, image, name, type) weft__resource_field(b, image, offsetof(weft__image_argument, name), type)

// The library's arguments: the members of its Level, and then the rest.
enum { TEXELS, EXTENT, STORAGE, PITCH, SLICE_PITCH, FIRST_CELL, COORDINATES, TEXEL, ARGUMENT_COUNT };

static void locate(weft_builder *b, weft_value image, uint32_t dimensions, weft_value coordinates, weft_value *args) {
    args[TEXELS] = FIELD(b, image, texels, weft_pointer_type(b, WEFT_UBYTE, 0));
    args[EXTENT] = FIELD(b, image, extent, weft_vector_type(WEFT_SCALAR_UINT, dimensions));
    if (dimensions == 2) args[EXTENT] = with_depth(b, args[EXTENT], 1);
    args[STORAGE] = FIELD(b, image, storage, WEFT_UINT);
    args[PITCH] = FIELD(b, image, pitch, WEFT_UINT);
    args[SLICE_PITCH] = FIELD(b, image, slice_pitch, WEFT_UINT);
    args[FIRST_CELL] = weft_uint(b, 0);
    args[COORDINATES] = weft__image_coordinates(b, coordinates, dimensions);
}

weft_value weft_texel_read(weft_builder *b, weft_value image, weft_value coordinates, weft_value level) {
    if (weft_texture_dimensions(weft_value_type(b, image))) return weft__texture_read(b, image, coordinates, level);
    const weft_type *type = use_image(b, image, level);
    if (!type) return 0;
    weft_value args[ARGUMENT_COUNT];
    locate(b, image, dimensions_of(type), coordinates, args);
    const char *name = type->element == WEFT_FLOAT ? "read_float_texel"
                       : type->element == WEFT_INT ? "read_int_texel"
                                                   : "read_uint_texel";
    return weft__call_library(b, name, texel_of(type), TEXEL, args);
}

void weft_texel_write(weft_builder *b, weft_value image, weft_value coordinates, weft_value texel) {
    if (weft_texture_dimensions(weft_value_type(b, image)))
        weft__builder_refuse(b, "a texture cannot be written: pass the kernel its image");
    const weft_type *type = use_image(b, image, 0);
    if (!type) return;
    weft_value args[ARGUMENT_COUNT];
    locate(b, image, dimensions_of(type), coordinates, args);
    args[TEXEL] = weft_convert(b, texel_of(type), texel);
    const char *name = type->element == WEFT_FLOAT ? "write_float_texel" : "write_integer_texel";
    weft__call_library(b, name, NULL, ARGUMENT_COUNT, args);
}

weft_value weft_texel_extent(weft_builder *b, weft_value image, weft_value level) {
    if (weft_texture_dimensions(weft_value_type(b, image))) return weft__texture_extent(b, image, level);
    const weft_type *type = use_image(b, image, level);
    return type ? FIELD(b, image, extent, weft_vector_type(WEFT_SCALAR_UINT, dimensions_of(type))) : 0;
}

// ---- By name ----

static weft_value call_read(weft_builder *b, const weft__method_call *call) {
    return weft_texel_read(b, call->receiver, call->arguments[0], 0);
}

static weft_value call_write(weft_builder *b, const weft__method_call *call) {
    weft_texel_write(b, call->receiver, call->arguments[0], call->arguments[1]);
    return 0;
}

static weft_value call_size(weft_builder *b, const weft__method_call *call) {
    return weft_texel_extent(b, call->receiver, 0);
}

const weft__method weft__image_methods[] = {
    {"read", 1, 1, TYPE_ARGUMENT_NONE, call_read},
    {"write", 2, 2, TYPE_ARGUMENT_NONE, call_write},
    {"size", 0, 0, TYPE_ARGUMENT_NONE, call_size},
    {0},
};
