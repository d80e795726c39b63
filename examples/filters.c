// Sharpens a picture and darkens its corners, with the chain in examples/filters.weft. From the repository's root:
//     build/examples/filters FROM.png TO.png
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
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

// RGBA bytes, or NULL.
static void *load(png_image *image, const char *path) {
    void *pixels = NULL;
    if (png_image_begin_read_from_file(image, path)) {
        image->format = PNG_FORMAT_RGBA;
        image->flags |= PNG_IMAGE_FLAG_16BIT_sRGB; // libpng would take 16-bit files for linear
        pixels = malloc((size_t)image->width * image->height * 4);
        if (pixels && png_image_finish_read(image, NULL, pixels, 0, NULL)) return pixels;
    }
    fprintf(stderr, "cannot read %s: %s\n", path, *image->message ? image->message : "out of memory");
    png_image_free(image);
    free(pixels);
    return NULL;
}

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("usage: filters FROM.png TO.png\n", stderr);
        return 2;
    }
    png_image image = {.version = PNG_IMAGE_VERSION};
    void *pixels = load(&image, arguments[1]);
    if (!pixels) return 1;

    weft_error *error = NULL;
    filter(image.width, image.height, pixels, &error);
    int saved = !error && png_image_write_to_file(&image, arguments[2], 0, pixels, 0, NULL);
    if (saved)
        printf("Wrote %s\n", arguments[2]);
    else if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        fprintf(stderr, "cannot write %s: %s\n", arguments[2], image.message);
    weft_error_release(error);
    free(pixels);
    return !saved;
}
