// The kinds of data file, known by extension. To add one, write its two functions and give it a row in format.c.
#ifndef WEFT_CLI_FORMAT_H
#define WEFT_CLI_FORMAT_H

#include "array.h"
#include "file.h"

typedef struct format {
    const char *extension;
    bool is_picture;
    // Takes over the file's bytes.
    bool (*read)(contents *file, array *result);
    // NULL if it is only read. Whoever closes the stream finds any failure to write.
    bool (*write)(output_file *file, const array *data);
} format;

// NULL, silently, if the extension is unknown.
const format *format_of(const char *path);

// ".npy, .png", for a message.
const char *format_extensions(bool writable);

bool npy_read(contents *file, array *result);
bool npy_write(output_file *file, const array *data);
bool json_read(contents *file, array *result);
bool picture_png_read(contents *file, array *result);
bool picture_png_write(output_file *file, const array *data);

#endif
