// The handles by which texture units read an image. They belong to its memory, so slots that have the same level with
// the same address mode share one, and none goes while a kernel could use it.
#include "runtime/image.h"

enum { ADDRESS_COUNT = WEFT_ADDRESS_ZERO + 1 };

typedef enum handle_state { HANDLE_UNASKED, HANDLE_MADE, HANDLE_REFUSED } handle_state;

typedef struct handle {
    uint64_t value;
    handle_state state;
} handle;

struct weft__texture_handles {
    pthread_mutex_t lock;
    uint32_t count;
    handle items[]; // by level, then by address mode
};

weft_status weft__prepare_handles(const weft_image *image, weft_error **error) {
    weft__storage *storage = image->storage;
    const weft_device *device = storage->device;
    if (!device->backend->texture_create || !device->native->processor.target.texture_units ||
        image->type != weft_image_type(WEFT_SCALAR_FLOAT))
        return WEFT_OK;
    uint32_t count = image->shape.level_count * ADDRESS_COUNT;
    storage->textures = weft__allocate(sizeof *storage->textures + count * sizeof(handle));
    if (!storage->textures) return weft__fail_memory(error);
    pthread_mutex_init(&storage->textures->lock, NULL);
    storage->textures->count = count;
    return WEFT_OK;
}

static void ask_for(const weft_image *image, uint32_t index, weft_address address_mode, handle *result) {
    static const weft_scalar scalars[] = {[CHANNEL_BYTE] = WEFT_SCALAR_UBYTE,
                                          [CHANNEL_SHORT] = WEFT_SCALAR_USHORT,
                                          [CHANNEL_HALF] = WEFT_SCALAR_HALF,
                                          [CHANNEL_FLOAT] = WEFT_SCALAR_FLOAT};
    const weft__storage_info *info = weft__storage_info_of(image->shape.storage);
    weft__level level = weft__image_level(&image->shape, index);
    weft__texture_desc desc = {.address = image->argument.texels.address + level.offset,
                               .row_pitch = level.pitch,
                               .width = level.extent[0],
                               .height = level.extent[1],
                               .channels = info->channels,
                               .channel = scalars[info->texture_channel],
                               .linear = true,
                               .address_mode = address_mode};
    weft_device *device = image->storage->device;
    result->state =
        device->backend->texture_create(device->native, &desc, &result->value) ? HANDLE_MADE : HANDLE_REFUSED;
}

bool weft__image_handles(const weft_image *image, weft_sampler sampler, uint64_t handles[WEFT__MAX_TEXTURE_LEVELS]) {
    struct weft__texture_handles *textures = image->storage->textures;
    if (!textures || !weft__wants_handles(&image->shape, sampler)) return false;
    weft_address address_mode = WEFT_SAMPLER_ADDRESS(sampler);
    bool has_all = true;
    pthread_mutex_lock(&textures->lock);
    for (uint32_t i = 0; has_all && i < image->shape.level_count; i++) {
        handle *h = &textures->items[(image->first_level + i) * ADDRESS_COUNT + address_mode];
        if (h->state == HANDLE_UNASKED) ask_for(image, i, address_mode, h);
        handles[i] = h->value;
        has_all = h->state == HANDLE_MADE;
    }
    pthread_mutex_unlock(&textures->lock);
    return has_all;
}

void weft__free_handles(weft__storage *storage) {
    struct weft__texture_handles *textures = storage->textures;
    weft_device *device = storage->device;
    for (const handle *h = textures->items; h < textures->items + textures->count; h++)
        if (h->state == HANDLE_MADE) device->backend->texture_destroy(device->native, h->value);
    pthread_mutex_destroy(&textures->lock);
    weft__free(textures);
}
