// A texture is an array that stays on the device, and is an argument to any kernel of its instance. Reading and
// clearing one go to the instance's stream.
#ifndef WEFT_JS_TEXTURE_H
#define WEFT_JS_TEXTURE_H

#include <weft/js.h>
#include <weft/swapchain.h>

// Uploads an array or an image once, for many calls.
WEFT_API weft_js_texture *weft_js_texture_create(weft_js *js, const weft_js_value *value, weft_error **error);

// Describes what reading gives: an array or an image, with no data. weft_js_value_size() gives its bytes.
WEFT_API weft_status weft_js_texture_shape(weft_js_texture *texture, weft_js_value *shape, weft_error **error);

// toArray(): waits, and copies exactly `size` bytes. A result is floats as [z][y][x][component], and an image, such as
// that of a graphical kernel, is RGBA bytes with the top row first.
WEFT_API weft_status weft_js_texture_read(weft_js_texture *texture, void *data, uint64_t size, weft_error **error);

// Another texture, which keeps the present contents whatever happens to this one. Nothing is copied. It has no parts.
WEFT_API weft_js_texture *weft_js_texture_clone(weft_js_texture *texture, weft_error **error);

// The same, for another instance of its device: what gpu.js's `context` allows. If the two have different streams,
// ordering them is the caller's job.
WEFT_API weft_js_texture *weft_js_texture_share(weft_js_texture *texture, weft_js *js, weft_error **error);

// Shows a texture that holds one image, such as a graphical kernel's: a swapchain is gpu.js's `canvas`. As for
// weft_stream_present(), the instance's stream has the tag GRAPHICS, and the swapchain has the image's size.
WEFT_API weft_status weft_js_texture_present(weft_js_texture *texture, weft_swapchain *swapchain, weft_error **error);

// Sets its contents to 0, but not those of its clones.
WEFT_API weft_status weft_js_texture_clear(weft_js_texture *texture, weft_error **error);

// One of the other outputs of a kernel map, by its key. The caller releases it.
WEFT_API weft_js_texture *weft_js_texture_part(weft_js_texture *texture, const char *key, weft_error **error);

// NULL past the last part. Valid until the texture is destroyed or overwritten.
WEFT_API const char *weft_js_texture_part_key(weft_js_texture *texture, uint32_t index);

// Gives it a clone of `part` under `key`. This is how a combined kernel returns several results.
WEFT_API weft_status weft_js_texture_set_part(weft_js_texture *texture, const char *key, weft_js_texture *part,
                                              weft_error **error);

// Its memory, untyped and read-only. An image has its bottom row first there. The caller releases it.
WEFT_API weft_buffer *weft_js_texture_buffer(weft_js_texture *texture, weft_error **error);

// Splits an image, or a texture that holds one, into red, green, blue and alpha: four textures of numbers from 0 to
// 255, with row 0 at the bottom. The caller releases them.
WEFT_API weft_status weft_js_split_image(weft_js *js, const weft_js_value *image, weft_js_texture *channels[4],
                                         weft_error **error);

// delete(): gives up its memory, which goes with the last of its clones. It may be destroyed again, but any other use
// is an error. The handle must still be released, and the last release alone frees as much.
WEFT_API void weft_js_texture_destroy(weft_js_texture *texture);

WEFT_API void weft_js_texture_retain(weft_js_texture *texture);
WEFT_API void weft_js_texture_release(weft_js_texture *texture);

#endif
