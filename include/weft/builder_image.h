// What a kernel can do with images, volumes and bindless arrays. type.h has their types, and docs/images.md
// the conversions and filters. Each call's comment starts with its spelling in the C dialect.
//
// `coordinates` are a vector of 2 integers for an image, and of 3 for a volume. A texel always has four components:
// absent green and blue read 0, and absent alpha reads 1. Outside the image, reads give zero and writes are dropped.
#ifndef WEFT_BUILDER_IMAGE_H
#define WEFT_BUILDER_IMAGE_H

#include <weft/builder.h>
#include <weft/pixel.h>

// ---- Images, volumes and textures ----
// `level` is an integer, and only a texture takes one: an image argument is one level already. Leave it out (0) for the
// first. A level that the texture lacks has no texels.

// `image.read(coordinates[, level])`: a float4, int4 or uint4.
WEFT_API weft_value weft_texel_read(weft_builder *b, weft_value image, weft_value coordinates, weft_value level);

// `image.write(coordinates, texel)`, which is converted to the image's vector of four. Textures cannot be written.
WEFT_API void weft_texel_write(weft_builder *b, weft_value image, weft_value coordinates, weft_value texel);

// `image.size([level])`: a uint2, or for a volume a uint3.
WEFT_API weft_value weft_texel_extent(weft_builder *b, weft_value image, weft_value level);

// ---- The slots of a bindless array ----
// `slot` is any integer. What an empty slot gives, or one outside the array, reads zero and has a size of zero, and
// validation reports an access to it.

// `array.buffer<element>(slot)`: an ordinary pointer. Put WEFT_CONST or WEFT_VOLATILE in `qualifiers` as for any other.
WEFT_API weft_value weft_slot_buffer(weft_builder *b, weft_value array, weft_value slot, const weft_type *element,
                                     weft_qualifiers qualifiers);

// `array.byte_buffer(slot)`: the same memory, by byte offset.
WEFT_API weft_value weft_slot_byte_buffer(weft_builder *b, weft_value array, weft_value slot);

// `array.image(slot)` and `array.volume(slot)`: a texture, which is a float image or volume with all its levels and a
// sampler. It can be kept in a variable and passed to functions.
WEFT_API weft_value weft_slot_image(weft_builder *b, weft_value array, weft_value slot);
WEFT_API weft_value weft_slot_volume(weft_builder *b, weft_value array, weft_value slot);

// `texture2d` or `texture3d`: the type of those, for 2 or 3 dimensions.
WEFT_API const weft_type *weft_texture_type(weft_builder *b, uint32_t dimensions);

// 2 or 3 for those types, and 0 for any other.
WEFT_API uint32_t weft_texture_dimensions(const weft_type *type);

// ---- Sampling ----
// Each gives a float4. `uv` and the gradients are float2s, or float3s for a volume, and 1 is the whole extent.
// `sampler` is an integer that holds a weft_sampler; leave it out (0) for the slot's own.

// `texture.sample([sampler, ]uv[, level])`. The level may be fractional, and is clamped to those that the texture has.
WEFT_API weft_value weft_sample(weft_builder *b, weft_value texture, weft_value sampler, weft_value uv,
                                weft_value level);

// `texture.sample([sampler, ]uv, ddx, ddy[, lowest_level])`: the level follows from how fast `uv` changes.
WEFT_API weft_value weft_sample_gradients(weft_builder *b, weft_value texture, weft_value sampler, weft_value uv,
                                          weft_value ddx, weft_value ddy, weft_value lowest_level);

// `texture.levels()`: how many it has, as a uint.
WEFT_API weft_value weft_texture_levels(weft_builder *b, weft_value texture);

#endif
