// Renders examples/demo.weft on the best device. From the repository's root:
//     build/examples/demo [PICTURE.png [WIDTH]]
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { DEFAULT_WIDTH = 1280, MIN_WIDTH = 16, MAX_WIDTH = 16384 };

static void render(png_image *image, void *pixels, weft_error **error) {
    size_t size = PNG_IMAGE_SIZE(*image);
    weft_device *device = weft_device_open(NULL, error);
    weft_buffer *picture = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size), error);

    weft_clock stopwatch = weft_clock_start();
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.path = "examples/demo.weft"), error);
    double compiled = weft_clock_toc(&stopwatch);
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(image->width, image->height), WEFT_ARGS(picture),
                  error);
    weft_buffer_read(picture, 0, pixels, size, error); // waits for the kernel
    if (!*error)
        printf("Device: %s (%s)\nCompiled in %.1f ms, rendered %u x %u pixels in %.1f ms\n",
               weft_device_backend(device), weft_device_model(device), compiled, image->width, image->height,
               weft_clock_toc(&stopwatch) - compiled);

    weft_kernel_release(kernel);
    weft_buffer_release(picture);
    weft_device_release(device);
}

int main(int count, char **arguments) {
    const char *path = count > 1 ? arguments[1] : "demo.png";
    long width = count > 2 ? strtol(arguments[2], NULL, 10) : DEFAULT_WIDTH;
    if (count > 3 || width < MIN_WIDTH || width > MAX_WIDTH) {
        fprintf(stderr, "usage: demo [PICTURE.png [WIDTH]], with a width from %d to %d\n", MIN_WIDTH, MAX_WIDTH);
        return 2;
    }
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = width, .height = width * 9 / 16, .format = PNG_FORMAT_RGBA};
    void *pixels = malloc(PNG_IMAGE_SIZE(image));
    if (!pixels) {
        fputs("out of memory\n", stderr);
        return 1;
    }

    weft_error *error = NULL;
    render(&image, pixels, &error);
    int saved = !error && png_image_write_to_file(&image, path, 0, pixels, 0, NULL);
    if (saved)
        printf("Wrote %s\n", path);
    else if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        fprintf(stderr, "cannot write %s: %s\n", path, image.message);
    weft_error_release(error);
    free(pixels);
    return !saved;
}
