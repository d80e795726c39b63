// JPEG through libjpeg, where the build found it. Colour profiles are not applied.
#include "formats/picture.h"

#include "memory.h"

#ifndef WEFT_HAS_JPEG

bool picture_jpeg_read(const contents *file, array *result, unsigned *orientation) {
    (void)result;
    (void)orientation;
    return FAIL("%s is a JPEG file, and this weft was built without libjpeg: install its headers (libjpeg-dev) and "
                "build again, or convert the picture to PNG",
                file->path);
}

#else

#include <jpeglib.h>
#include <setjmp.h>
#include <string.h>

#include <jerror.h> // after jpeglib.h, whose configuration numbers its codes

// Each scan of a progressive file is a pass over the picture, however few bytes it has. Encoders write about 10.
enum { MAX_SCANS = 100 };

// libjpeg reports failure by longjmp(), so the state is here and not in local variables.
typedef struct session {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    const char *failure;
} session;

static _Noreturn void give_up(session *s, const char *failure) {
    s->failure = failure;
    longjmp(s->escape, 1);
}

static void on_error(j_common_ptr decoder) {
    char message[JMSG_LENGTH_MAX];
    decoder->err->format_message(decoder, message);
    give_up(decoder->client_data,
            decoder->err->msg_code == JWRN_JPEG_EOF ? "it is cut short" : format_text("%s", message));
}

// libjpeg only warns of lost data, and paints it grey. These other warnings are of cameras' habits, and lose nothing.
static void on_message(j_common_ptr decoder, int level) {
    int code = decoder->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL)
        on_error(decoder);
}

static void on_progress(j_common_ptr decoder) {
    session *s = decoder->client_data;
    if (s->decoder.input_scan_number > MAX_SCANS)
        give_up(s, format_text("it has more than the limit of %d scans", MAX_SCANS));
}

// In place. Inks are stored inverted, as Photoshop began and every other program followed.
static void inks_to_rgb(unsigned char *bytes, uint64_t pixels) {
    for (uint64_t pixel = 0; pixel < pixels; pixel++) {
        unsigned black = bytes[4 * pixel + 3];
        for (int channel = 0; channel < 3; channel++)
            bytes[3 * pixel + channel] = (unsigned char)((bytes[4 * pixel + channel] * black + 127) / 255);
    }
}

static void decode(session *s, const contents *file, array *result, unsigned *orientation) {
    struct jpeg_decompress_struct *decoder = &s->decoder;
    jpeg_create_decompress(decoder);
    decoder->progress = &s->progress;
    jpeg_mem_src(decoder, file->bytes, file->size);
    jpeg_save_markers(decoder, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(decoder, TRUE);
    for (jpeg_saved_marker_ptr marker = decoder->marker_list; marker && !*orientation; marker = marker->next)
        if (marker->data_length > 6 && memcmp(marker->data, "Exif\0", 6) == 0)
            *orientation = exif_orientation(marker->data + 6, marker->data_length - 6);
    uint64_t width = decoder->image_width, height = decoder->image_height;
    if (width * height > MAX_PIXELS) give_up(s, format_text("it has more than the limit of %d pixels", MAX_PIXELS));
    if (decoder->out_color_space == JCS_UNKNOWN) give_up(s, "its channels are not grey, RGB or CMYK");

    jpeg_start_decompress(decoder);
    uint64_t channels = (uint64_t)decoder->output_components;
    result->bytes = allocate(height * width, channels);
    while (decoder->output_scanline < height)
        jpeg_read_scanlines(decoder, &(JSAMPROW){result->bytes + decoder->output_scanline * width * channels}, 1);
    jpeg_finish_decompress(decoder);
    if (channels == 4) inks_to_rgb(result->bytes, width * height);
    result->pixel_bits = 8;
    result->scalar = WEFT_SCALAR_UBYTE;
    result->item_size = 1;
    result->axes = (shape){channels == 1 ? 2 : 3, {height, width, channels == 1 ? 1 : 3}};
}

static bool try_decode(session *s, const contents *file, array *result, unsigned *orientation) {
    if (setjmp(s->escape)) return false;
    decode(s, file, result, orientation);
    return true;
}

bool picture_jpeg_read(const contents *file, array *result, unsigned *orientation) {
    session s = {.progress.progress_monitor = on_progress};
    s.decoder.err = jpeg_std_error(&s.errors);
    s.decoder.client_data = &s;
    s.errors.error_exit = on_error;
    s.errors.emit_message = on_message;
    bool done = try_decode(&s, file, result, orientation);
    jpeg_destroy_decompress(&s.decoder);
    return done || FAIL("cannot read %s: %s", file->path, s.failure);
}

#endif
