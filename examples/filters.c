// Sharpens a picture and darkens its corners, with the chain in examples/filters.weft. From the repository's root:
//     build/examples/filters FROM.png TO.png
#include "picture.h"

#include <weft/weft.h>

static void filter(uint32_t width, uint32_t height, void *pixels, weft_error **error) {
    weft_device *device = weft_device_open(NULL, error);
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.path = "examples/filters.weft"), error);
    weft_kernel *blur = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "blur"), error);
    weft_kernel *sharpen = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "sharpen"), error);
    weft_kernel *vignette = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "vignette"), error);

    // Reads and writes convert between the picture's sRGB bytes and linear floats. The steps between keep halves.
    weft_image *picture = weft_image_create(
        device, WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_BYTE4_SRGB, .width = width, .height = height, .data = pixels),
        error);
    const weft_image_desc *scratch = WEFT_IMAGE_DESC(.storage = WEFT_STORAGE_HALF4, .width = width, .height = height);
    weft_image *a = weft_image_create(device, scratch, error), *b = weft_image_create(device, scratch, error);

    weft_stream *stream = weft_device_stream(device);
    const weft_grid *grid = WEFT_GRID(width, height);
    weft_dispatch(stream, blur, grid, WEFT_ARGS(picture, a, 1, 0), error);
    weft_dispatch(stream, blur, grid, WEFT_ARGS(a, b, 0, 1), error);
    weft_dispatch(stream, sharpen, grid, WEFT_ARGS(picture, b, a, 0.8), error);
    weft_dispatch(stream, vignette, grid, WEFT_ARGS(a, picture, 0.6), error);
    weft_image_read(picture, pixels, weft_image_size(picture), error); // waits for the kernels

    weft_image_release(b);
    weft_image_release(a);
    weft_image_release(picture);
    weft_kernel_release(vignette);
    weft_kernel_release(sharpen);
    weft_kernel_release(blur);
    weft_module_release(module);
    weft_device_release(device);
}

int main(int count, char **arguments) { return filter_picture(count, arguments, filter); }
