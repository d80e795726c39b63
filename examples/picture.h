// Reads and writes the PNG files of the examples that filter a picture.
#ifndef PICTURE_H
#define PICTURE_H

#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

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

typedef void picture_filter(uint32_t width, uint32_t height, void *pixels, weft_error **error);

// The whole of a program that takes FROM.png and TO.png. Yields its exit status.
static int filter_picture(int count, char **arguments, picture_filter *filter) {
    if (count != 3) {
        fprintf(stderr, "usage: %s FROM.png TO.png\n", arguments[0]);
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

#endif
