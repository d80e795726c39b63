#include "formats/format.h"

#include "memory.h"

#include <string.h>

static const format formats[] = {
    {".npy", .read = npy_read, .write = npy_write},
    {".csv", .has_settings = true, .limit = MAX_TABLE_BYTES, .read = csv_read, .write = csv_write},
    {".tsv", .has_settings = true, .limit = MAX_TABLE_BYTES, .read = csv_read, .write = csv_write},
    {".txt", .has_settings = true, .limit = MAX_TABLE_BYTES, .read = csv_read},
    {".json", .limit = MAX_JSON_BYTES, .read = json_read},
    {".png", .is_picture = true, .read = picture_read, .write = picture_png_write},
    {".jpg", .is_picture = true, .read = picture_read},
    {".jpeg", .is_picture = true, .read = picture_read},
};

static const format *format_of(const char *path) {
    for (size_t index = 0; index < COUNT_OF(formats); index++)
        if (file_has_extension(path, formats[index].extension)) return &formats[index];
    return NULL;
}

static const format *split_settings(const char *text, const char **path, const char **settings) {
    *path = text;
    *settings = NULL;
    const format *kind = format_of(text);
    for (const char *colon = text; !kind && (colon = strchr(colon, ':')); colon++) {
        if (colon - text < 4 || colon[-4] != '.') continue;
        kind = format_of(format_text("%.4s", colon - 4));
        if (kind && !kind->has_settings) kind = NULL;
        if (kind) *path = format_text("%.*s", (int)(colon - text), text), *settings = colon;
    }
    return kind;
}

bool format_is_file(const char *text) {
    const char *path, *settings;
    return split_settings(text, &path, &settings) != NULL;
}

bool format_read(const char *text, const weft_type *element, array *result) {
    read_request request = {.element = element};
    const char *path;
    contents file;
    const format *kind = split_settings(text, &path, &request.settings);
    return kind && file_read(path, kind->limit, &file) && kind->read(&file, &request, result);
}

const format *format_for_output(const char *path) {
    const format *kind = format_of(path);
    if (kind && kind->write) return kind;
    report_error("'%s' is not a kind of file that can be written (%s)", path, format_extensions(true));
    return NULL;
}

bool format_write(const format *kind, output_file *file, const array *data) {
    return output_open(file) && kind->write(file, data) && output_close(file);
}

const char *format_extensions(bool writable) {
    const char *list = "";
    for (size_t index = 0; index < COUNT_OF(formats); index++)
        if (!writable || formats[index].write) list = list_with(list, formats[index].extension);
    return list;
}
