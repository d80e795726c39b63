// What images and the textures of bindless arrays share.
#ifndef WEFT_BUILDER_IMAGES_H
#define WEFT_BUILDER_IMAGES_H

#include "builder/resources.h"

#include <weft/builder_image.h>

// ---- images.c ----

// An integer, or a vector of `count`, in 32 bits. One that does not fit stays out of every range. `what` is its name in
// an error: "a level".
weft_value weft__image_index(weft_builder *b, weft_value index, uint32_t count, const char *what);

// As the library takes them: a uint3 that ends in 0 for an image.
weft_value weft__image_coordinates(weft_builder *b, weft_value coordinates, uint32_t dimensions);

// ---- bindless.c: weft_texel_read() and weft_texel_extent() for a texture ----

weft_value weft__texture_read(weft_builder *b, weft_value texture, weft_value coordinates, weft_value level);
weft_value weft__texture_extent(weft_builder *b, weft_value texture, weft_value level);

#endif
