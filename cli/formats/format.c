#include "formats/format.h"

#include "memory.h"

static const format formats[] = {
    {".npy", false, npy_read, npy_write},
    {".json", false, json_read, NULL},
    {".png", true, picture_png_read, picture_png_write},
};

const format *format_of(const char *path) {
    for (size_t index = 0; index < COUNT_OF(formats); index++)
        if (file_has_extension(path, formats[index].extension)) return &formats[index];
    return NULL;
}

const char *format_extensions(bool writable) {
    const char *list = "";
    for (size_t index = 0; index < COUNT_OF(formats); index++)
        if (!writable || formats[index].write) list = list_with(list, formats[index].extension);
    return list;
}
