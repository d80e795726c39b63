// Reads a texture's file, whose first bytes tell its format.
#include "scene.h"

#include <errno.h>
#include <png.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAS_JPEG
#include <jpeglib.h>
#endif

enum { LARGEST_SIDE = 16384 };

static bool make_texels(Texture *texture, uint32_t width, uint32_t height, char *reason) {
    if (width > LARGEST_SIDE || height > LARGEST_SIDE) {
        snprintf(reason, REASON_BYTES, "it is larger than %d x %d", LARGEST_SIDE, LARGEST_SIDE);
        return false;
    }
    *texture = (Texture){width, height, allocate((size_t)width * height, 4)};
    return true;
}

static bool read_png(Texture *texture, FILE *file, char *reason) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    bool is_read =
        png_image_begin_read_from_stdio(&image, file) && make_texels(texture, image.width, image.height, reason);
    image.format = PNG_FORMAT_RGBA;
    image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    is_read = is_read && png_image_finish_read(&image, NULL, texture->texels, -4 * (int)image.width, NULL);
    if (PNG_IMAGE_FAILED(image)) snprintf(reason, REASON_BYTES, "%s", image.message);
    png_image_free(&image);
    return is_read;
}

#ifdef HAS_JPEG
static void leave_jpeg(j_common_ptr jpeg) { longjmp(*(jmp_buf *)jpeg->client_data, 1); }

static bool decode_jpeg(Texture *texture, struct jpeg_decompress_struct *jpeg, FILE *file, char *reason) {
    if (setjmp(*(jmp_buf *)jpeg->client_data)) {
        _Static_assert(JMSG_LENGTH_MAX <= REASON_BYTES, "a message fits");
        jpeg->err->format_message((j_common_ptr)jpeg, reason);
        return false;
    }
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, file);
    jpeg_read_header(jpeg, TRUE);
    if (!make_texels(texture, jpeg->image_width, jpeg->image_height, reason)) return false;
    jpeg->out_color_space = JCS_RGB;
    jpeg_start_decompress(jpeg);
    for (size_t y = texture->height; y--;) {
        uint8_t *row = texture->texels + 4 * y * texture->width;
        jpeg_read_scanlines(jpeg, &row, 1);
        for (size_t x = texture->width; x--; row[4 * x + 3] = 255) memmove(row + 4 * x, row + 3 * x, 3);
    }
    return true;
}

static bool read_jpeg(Texture *texture, FILE *file, char *reason) {
    jmp_buf failure;
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &failure};
    errors.error_exit = leave_jpeg;
    bool is_read = decode_jpeg(texture, &jpeg, file, reason);
    jpeg_destroy_decompress(&jpeg);
    return is_read;
}
#else
static bool read_jpeg(Texture *texture, FILE *file, char *reason) {
    (void)texture, (void)file;
    snprintf(reason, REASON_BYTES, "this program was built without libjpeg");
    return false;
}
#endif

bool texture_read(Texture *texture, const char *path, char reason[REASON_BYTES]) {
    *texture = (Texture){0};
    FILE *file = fopen(path, "rb");
    snprintf(reason, REASON_BYTES, "%s", file ? "it is neither a PNG nor a JPEG" : strerror(errno));
    if (!file) return false;
    int first = ungetc(getc(file), file);
    bool is_read = first == 0xFF ? read_jpeg(texture, file, reason) : first == 0x89 && read_png(texture, file, reason);
    fclose(file);
    if (!is_read) free(texture->texels);
    return is_read;
}
