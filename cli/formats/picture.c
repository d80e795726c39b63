#include "formats/picture.h"

#include "formats/format.h"
#include "memory.h"

#include <string.h>

static uint32_t read_integer(const unsigned char *at, int size, bool big_endian) {
    uint32_t value = 0;
    for (int index = 0; index < size; index++) value = value << 8 | at[big_endian ? index : size - 1 - index];
    return value;
}

unsigned exif_orientation(const unsigned char *data, uint64_t size) {
    enum { ENTRY_SIZE = 12, ORIENTATION_TAG = 0x112, TYPE_LONG = 4 };
    if (size < 8 || (memcmp(data, "MM\0*", 4) != 0 && memcmp(data, "II*\0", 4) != 0)) return 0;
    bool big = *data == 'M';
    uint64_t at = read_integer(data + 4, 4, big);
    if (at + 2 > size) return 0;
    uint32_t count = read_integer(data + at, 2, big);
    for (at += 2; count-- > 0 && at + ENTRY_SIZE <= size; at += ENTRY_SIZE) {
        if (read_integer(data + at, 2, big) != ORIENTATION_TAG) continue;
        uint32_t value = read_integer(data + at + 8, read_integer(data + at + 2, 2, big) == TYPE_LONG ? 4 : 2, big);
        return value <= 8 ? value : 0;
    }
    return 0;
}

// Orientations 5 to 8 swap the axes. Each also mirrors none, one or both of the stored ones.
static void turn_upright(array *picture, unsigned orientation) {
    uint64_t *extents = picture->axes.extents, height = extents[0], width = extents[1];
    uint64_t size = picture->item_size * (picture->axes.rank == 3 ? extents[2] : 1);
    bool swaps = orientation >= 5, mirrors_x = strchr("\2\3\7\10", (int)orientation) != NULL,
         mirrors_y = strchr("\3\4\6\7", (int)orientation) != NULL;
    unsigned char *turned = allocate(height * width, size);
    for (uint64_t y = 0; y < height; y++)
        for (uint64_t x = 0; x < width; x++) {
            uint64_t across = mirrors_x ? width - 1 - x : x, down = mirrors_y ? height - 1 - y : y;
            memcpy(turned + (swaps ? across * height + down : down * width + across) * size,
                   picture->bytes + (y * width + x) * size, size);
        }
    discard(picture->bytes);
    picture->bytes = turned;
    if (swaps) extents[0] = width, extents[1] = height;
}

static bool has_at(const contents *file, size_t offset, const char *mark) {
    return file->size >= offset + strlen(mark) && memcmp(file->bytes + offset, mark, strlen(mark)) == 0;
}

// By its contents, since pictures from the web often have the wrong extension.
bool picture_read(contents *file, const read_request *request, array *result) {
    (void)request;
    bool is_png = has_at(file, 0, "\x89PNG");
    if (!is_png && !has_at(file, 0, "\xFF\xD8\xFF")) {
        const char *other = has_at(file, 8, "WEBP")   ? ", but WebP: convert it"
                            : has_at(file, 4, "ftyp") ? ", but HEIF or AVIF: convert it"
                            : has_at(file, 0, "GIF8") ? ", but a GIF: convert it"
                            : !file->size             ? ": it is empty"
                                                      : "";
        return FAIL("%s is not a PNG file or a JPEG file%s", file->path, other);
    }
    unsigned orientation = 0;
    if (!(is_png ? picture_png_read : picture_jpeg_read)(file, result, &orientation)) return false;
    result->picture_path = file->path;
    discard(file->bytes);
    if (orientation > 1) turn_upright(result, orientation);
    return true;
}
