// Creating images, volumes and depth buffers, and views of their levels.
#include "runtime/image.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(WEFT_MAX_IMAGE_EXTENT == WEFT__MAX_IMAGE_EXTENT, "the public limit is the layout's");

// ---- Shapes ----

static weft_status check_storage(weft_storage storage, weft_scalar texel, const char *title, weft_error **error) {
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    if (!storage) return weft__fail(error, invalid, "%s needs a storage, such as WEFT_STORAGE_BYTE4", title);
    if (!weft_storage_name(storage)) return weft__fail(error, invalid, "%s has the unknown storage %u", title, storage);
    if (!weft_image_type(texel))
        return weft__fail(error, invalid, "the texels of %s must be float, int or uint, not %s", title,
                          weft_scalar_type(texel) ? weft_type_name(weft_scalar_type(texel)) : "of an unknown type");
    if (!weft_storage_holds(storage, texel))
        return weft__fail(error, invalid, "%s has the storage %s, which cannot hold %s texels", title,
                          weft_storage_name(storage), weft_type_name(weft_scalar_type(texel)));
    return WEFT_OK;
}

static weft_status find_shape(const weft_image_desc *desc, bool is_volume, const char *title, weft__image_shape *shape,
                              weft_error **error) {
    if (!is_volume && desc->depth > 1)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has a depth of %u: use weft_volume_create()", title,
                          desc->depth);
    *shape = (weft__image_shape){desc->storage, {desc->width, desc->height, is_volume ? desc->depth : 1}, 1};
    static const char *const names[] = {"width", "height", "depth"};
    const uint32_t *extent = shape->extent;
    for (int axis = 0; axis < 3; axis++) {
        if (!extent[axis]) return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has a %s of 0", title, names[axis]);
        if (extent[axis] > WEFT__MAX_IMAGE_EXTENT)
            return weft__fail(error, WEFT_ERR_LIMIT, "%s has a %s of %u, past the limit of %u", title, names[axis],
                              extent[axis], WEFT__MAX_IMAGE_EXTENT);
    }
    uint32_t full = weft__full_level_count(extent);
    if (desc->level_count) shape->level_count = desc->level_count < full ? desc->level_count : full;
    if (weft__image_bytes(shape)) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_LIMIT,
                      "%s has %u x %u x %u texels, which with its levels and padding is past the limit of 2^32 - 1",
                      title, extent[0], extent[1], extent[2]);
}

// ---- Handles ----

static weft_image *new_handle(const weft_image *model, weft_error **error) {
    weft_image *image = weft__allocate(sizeof *image);
    if (!image) {
        weft__fail_memory(error);
        return NULL;
    }
    *image = *model;
    weft__references_init(&image->references);
    weft__retain(&image->storage->handles);
    return image;
}

// First contents are padded here, so that every stream sees them at once, as it does a buffer's.
static weft_status allocate(weft__storage *storage, const weft__image_shape *shape, const unsigned char *data,
                            weft_error **error) {
    uint64_t size = weft__image_bytes(shape);
    weft__level level = weft__image_level(shape, 0);
    uint64_t rows = (uint64_t)level.rows * level.extent[2];
    if (!data || size == rows * level.row_bytes) return weft__storage_allocate(storage, size, data, error);
    unsigned char *padded = weft__allocate(size);
    if (!padded)
        return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "cannot allocate %" PRIu64 " bytes on the host to fill %s",
                          size, storage->title);
    for (uint64_t row = 0; row < rows; row++)
        memcpy(padded + row * level.pitch, data + row * level.row_bytes, level.row_bytes);
    weft_status status = weft__storage_allocate(storage, size, padded, error);
    weft__free(padded);
    return status;
}

// Takes over the handle of `storage`.
static weft_image *create(weft__storage *storage, const weft_image_desc *desc, bool is_volume,
                          weft_depth_format depth_format, weft_error **error) {
    weft_scalar texel = desc->texel ? desc->texel : WEFT_SCALAR_FLOAT;
    weft_image model = {.storage = storage,
                        .type = is_volume ? weft_volume_type(texel) : weft_image_type(texel),
                        .depth_format = depth_format,
                        .simultaneous_access = desc->simultaneous_access};
    weft_image *image = NULL;
    if (!check_storage(desc->storage, texel, storage->title, error) &&
        !find_shape(desc, is_volume, storage->title, &model.shape, error) &&
        !allocate(storage, &model.shape, desc->data, error) && !weft__prepare_handles(&model, error)) {
        model.level = weft__image_level(&model.shape, 0);
        model.argument = weft__image_argument_of(&model.shape, storage->allocation.address, 0);
        image = new_handle(&model, error);
    }
    weft__storage_release(storage);
    return image;
}

static weft_image *create_image(const char *call, weft_device *device, const weft_image_desc *desc, bool is_volume,
                                weft_error **error) {
    weft_image_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_image_desc, data), desc, "weft_image_desc",
                        error) ||
        weft__check_reserved(local.reserved, "weft_image_desc", error))
        return NULL;
    if (!device) weft__fail_null(error, call, "device");
    weft__storage *storage =
        device ? weft__storage_create(device, is_volume ? "volume" : "image", local.label, error) : NULL;
    return storage ? create(storage, &local, is_volume, WEFT_DEPTH_NONE, error) : NULL;
}

weft_image *weft_image_create(weft_device *device, const weft_image_desc *desc, weft_error **error) {
    return create_image(__func__, device, desc, false, error);
}

weft_image *weft_volume_create(weft_device *device, const weft_image_desc *desc, weft_error **error) {
    return create_image(__func__, device, desc, true, error);
}

weft_image *weft_depth_buffer_create(weft_device *device, const weft_depth_buffer_desc *desc, weft_error **error) {
    weft_depth_buffer_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_depth_buffer_desc, reserved), desc,
                        "weft_depth_buffer_desc", error) ||
        weft__check_reserved(local.reserved, "weft_depth_buffer_desc", error))
        return NULL;
    if (!device) weft__fail_null(error, __func__, "device");
    weft__storage *storage = device ? weft__storage_create(device, "depth buffer", local.label, error) : NULL;
    if (!storage) return NULL;
    weft_image_desc image = {
        .storage = weft__depth_storage(local.format), .width = local.width, .height = local.height};
    if (image.storage) return create(storage, &image, false, local.format, error);
    weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the format of %s must be D16, D24S8 or D32, not %u", storage->title,
               local.format);
    weft__storage_release(storage);
    return NULL;
}

weft_image *weft_image_view(weft_image *image, uint32_t level, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!image) {
        weft__fail_null(error, __func__, "image");
        return NULL;
    }
    const weft__image_shape *shape = &image->shape;
    if (level >= shape->level_count) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "level %u is out of range in %s%s, which has %u", level,
                   image->first_level ? "a view of " : "", image->storage->title, shape->level_count);
        return NULL;
    }
    weft_image view = {.storage = image->storage,
                       .type = image->type,
                       .shape = {.storage = shape->storage, .level_count = 1},
                       .first_level = image->first_level + level,
                       .level = weft__image_level(shape, level),
                       .argument = weft__image_argument_of(shape, image->argument.texels.address, level),
                       .depth_format = image->depth_format,
                       .simultaneous_access = image->simultaneous_access};
    memcpy(view.shape.extent, view.level.extent, sizeof view.shape.extent);
    view.level.offset += image->level.offset;
    return new_handle(&view, error);
}

const weft_type *weft_image_parameter_type(const weft_image *image) { return image ? image->type : NULL; }
weft_storage weft_image_storage(const weft_image *image) { return image ? image->shape.storage : WEFT_STORAGE_NONE; }
uint32_t weft_image_width(const weft_image *image) { return image ? image->shape.extent[0] : 0; }
uint32_t weft_image_height(const weft_image *image) { return image ? image->shape.extent[1] : 0; }
uint32_t weft_image_depth(const weft_image *image) { return image ? image->shape.extent[2] : 0; }
uint32_t weft_image_level_count(const weft_image *image) { return image ? image->shape.level_count : 0; }
weft_bool weft_image_simultaneous_access(const weft_image *image) { return image && image->simultaneous_access; }
weft_depth_format weft_image_depth_format(const weft_image *image) {
    return image ? image->depth_format : WEFT_DEPTH_NONE;
}

uint64_t weft_image_size(const weft_image *image) {
    return image ? (uint64_t)image->level.row_bytes * image->level.rows * image->level.extent[2] : 0;
}

void weft_image_retain(weft_image *image) {
    if (image) weft__retain(&image->references);
}

void weft_image_release(weft_image *image) {
    if (!image || !weft__release(&image->references)) return;
    weft__storage_release(image->storage);
    weft__free(image);
}
