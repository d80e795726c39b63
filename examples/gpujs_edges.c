// Finds a picture's edges with the graphical gpu.js kernel in examples/gpujs_edges.js. From the repository's root:
//     build/examples/gpujs_edges FROM.png TO.png
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static void find_edges(uint32_t width, uint32_t height, void *pixels, weft_error **error) {
    weft_js *gpu = weft_js_create(NULL, error);
    weft_js_kernel *edges = weft_js_kernel_create(
        gpu, WEFT_JS_KERNEL_DESC(.path = "examples/gpujs_edges.js", .output = {width, height}), error);
    weft_js_call(edges, WEFT_JS_ARGS(WEFT_JS_IMAGE(pixels, width, height)), NULL, 0, error);
    weft_js_get_pixels(edges, 0, pixels, (uint64_t)width * height * 4, error);
    weft_js_kernel_release(edges);
    weft_js_release(gpu);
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
        fputs("usage: gpujs_edges FROM.png TO.png\n", stderr);
        return 2;
    }
    png_image image = {.version = PNG_IMAGE_VERSION};
    void *pixels = load(&image, arguments[1]);
    if (!pixels) return 1;

    weft_error *error = NULL;
    find_edges(image.width, image.height, pixels, &error);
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
