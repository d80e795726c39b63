// PNG through libpng. Samples are taken as they are stored: gamma and colour profiles are not applied.
#include "formats/format.h"

#include "formats/picture.h"
#include "memory.h"

#include <errno.h>
#include <png.h>
#include <string.h>

// libpng reports failure by longjmp(), so each of its sessions keeps its state here and not in local variables.
typedef struct session {
    const char *path;
    const unsigned char *at, *end;
    const char *failure;
    unsigned orientation;
} session;

static void on_error(png_structp png, png_const_charp message) {
    ((session *)png_get_error_ptr(png))->failure = format_text("%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png; // warnings are about chunks that hold no pixels
    (void)message;
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    session *s = png_get_io_ptr(png);
    if (size > (size_t)(s->end - s->at)) png_error(png, "it is cut short");
    memcpy(to, s->at, size);
    s->at += size;
}

static bool palette_is_grey(png_structp png, png_infop info) {
    png_colorp palette;
    int count;
    if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE || !png_get_PLTE(png, info, &palette, &count))
        return false;
    for (int index = 0; index < count; index++)
        if (palette[index].red != palette[index].green || palette[index].red != palette[index].blue) return false;
    return true;
}

// Keeps the red, and any alpha, of 8-bit pixels.
static void keep_grey(unsigned char *bytes, uint64_t pixels, uint64_t channels) {
    unsigned char *to = bytes;
    for (uint64_t pixel = 0; pixel < pixels; pixel++) {
        *to++ = bytes[pixel * channels];
        if (channels == 4) *to++ = bytes[pixel * channels + 3];
    }
}

static void decode(png_structp png, png_infop info, array *result) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    uint64_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);

    // Deflate shrinks data 1032 times at most, so a header that promises more is refused before memory is taken.
    session *s = png_get_io_ptr(png);
    if ((double)height * (double)png_get_rowbytes(png, info) > 1032.0 * (double)(s->end - s->at))
        png_error(png, "it is cut short");
    if (width * height > MAX_PIXELS) png_error(png, format_text("it has more than the limit of %d pixels", MAX_PIXELS));
#ifdef PNG_eXIf_SUPPORTED
    png_bytep exif;
    png_uint_32 exif_size;
    if (png_get_eXIf_1(png, info, &exif_size, &exif)) s->orientation = exif_orientation(exif, exif_size);
#endif

    // Optimisers give grey pictures a palette. They must still bind as one channel.
    bool grey_palette = palette_is_grey(png, info);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    uint64_t channels = png_get_channels(png, info), row_size = png_get_rowbytes(png, info);
    result->bytes = allocate(height, row_size);
    for (int pass = 0; pass < passes; pass++)
        for (uint64_t row = 0; row < height; row++) png_read_row(png, result->bytes + row * row_size, NULL);
    png_read_end(png, NULL);
    if (grey_palette) {
        keep_grey(result->bytes, width * height, channels);
        channels -= 2;
    }
    result->pixel_bits = png_get_bit_depth(png, info);
    result->scalar = result->pixel_bits == 16 ? WEFT_SCALAR_USHORT : WEFT_SCALAR_UBYTE;
    result->item_size = result->pixel_bits / 8;
    result->axes = (shape){channels == 1 ? 2 : 3, {height, width, channels}};
}

static bool try_decode(png_structp png, png_infop info, array *result) {
    if (setjmp(png_jmpbuf(png))) return false;
    decode(png, info, result);
    return true;
}

// Only a patched libpng knows of animation.
static bool has_more_frames(const contents *file) {
    enum { SIGNATURE = 8, LENGTH = 4, TYPE = 4, CHECKSUM = 4 };
    for (uint64_t at = SIGNATURE; at + LENGTH + TYPE <= file->size; at += LENGTH + TYPE + CHECKSUM) {
        if (memcmp(file->bytes + at + LENGTH, "fdAT", TYPE) == 0) return true;
        at += png_get_uint_32(file->bytes + at);
    }
    return false;
}

bool picture_png_read(const contents *file, array *result, unsigned *orientation) {
    session s = {file->path, file->bytes, file->bytes + file->size, "out of memory", 0};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &s, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &s, read_bytes);
    bool done = info && try_decode(png, info, result);
    png_destroy_read_struct(&png, &info, NULL);
    *orientation = s.orientation;
    if (done && has_more_frames(file)) {
        report_warning("%s is animated, and only its first picture is read", file->path);
        file_note_input(file->path, "its other frames");
    }
    return done || FAIL("cannot read %s: %s", s.path, s.failure);
}

static void write_bytes(png_structp png, png_bytep from, size_t size) {
    if (fwrite(from, 1, size, png_get_io_ptr(png)) != size) png_error(png, strerror(errno));
}

static void encode(png_structp png, png_infop info, const array *data) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                       PNG_COLOR_TYPE_RGB_ALPHA};
    uint64_t height = data->axes.extents[0], width = data->axes.extents[1];
    uint64_t channels = data->axes.rank == 3 ? data->axes.extents[2] : 1;
    if (height > PNG_UINT_31_MAX || width > PNG_UINT_31_MAX) png_error(png, "a side must be below 2^31 pixels");
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)width, (png_uint_32)height, (int)data->pixel_bits, colour_types[channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (uint64_t row = 0; row < height; row++)
        png_write_row(png, data->bytes + row * width * channels * data->item_size);
    png_write_end(png, NULL);
}

static bool try_encode(png_structp png, png_infop info, const array *data) {
    if (setjmp(png_jmpbuf(png))) return false;
    encode(png, info, data);
    return true;
}

bool picture_png_write(output_file *file, const array *data) {
    session s = {.path = file->path, .failure = "out of memory"};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &s, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, file->stream, write_bytes, NULL);
    bool done = info && try_encode(png, info, data);
    png_destroy_write_struct(&png, &info);
    return done || FAIL("cannot write %s: %s", s.path, s.failure);
}
