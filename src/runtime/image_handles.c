// The handles by which texture units read an image.
#include "runtime/image.h"

bool weft__image_handles(const weft_image *image, weft_sampler sampler, uint64_t handles[WEFT__MAX_TEXTURE_LEVELS]) {
    (void)image, (void)sampler, (void)handles;
    return false;
}

void weft__free_handles(weft__storage *storage) { weft__free(storage->textures); }
