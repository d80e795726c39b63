// The kinds of data file, known by extension. To add one, write its two functions and give it a row in format.c.
#ifndef WEFT_CLI_FORMAT_H
#define WEFT_CLI_FORMAT_H

#include "array.h"
#include "file.h"

// Text takes many times its size in memory while it is read.
enum { MAX_TABLE_BYTES = 1 << 30, MAX_JSON_BYTES = 1 << 28 };

typedef struct read_request {
    const char *settings;     // what follows the file's name, from its colon, or NULL
    const weft_type *element; // what the data will become, or NULL if that depends on the data
} read_request;

typedef struct format {
    const char *extension;
    bool is_picture, has_settings;
    uint64_t limit; // on the file's size, or 0
    // Takes over the file's bytes.
    bool (*read)(contents *file, const read_request *request, array *result);
    // NULL if it is only read. Whoever closes the stream finds any failure to write.
    bool (*write)(output_file *file, const array *data);
} format;

// Whether `text` is the name of a file of a known kind, with any settings after it.
bool format_is_file(const char *text);

// Reads such a file. `element` is as in the request.
bool format_read(const char *text, const weft_type *element, array *result);

const format *format_for_output(const char *path);

// Writes and closes the file, which output_commit() then puts in place.
bool format_write(const format *kind, output_file *file, const array *data);

// ".npy, .png", for a message.
const char *format_extensions(bool writable);

bool npy_read(contents *file, const read_request *request, array *result);
bool npy_write(output_file *file, const array *data);
bool csv_read(contents *file, const read_request *request, array *result);
bool csv_write(output_file *file, const array *data);
bool json_read(contents *file, const read_request *request, array *result);
bool picture_read(contents *file, const read_request *request, array *result);
bool picture_png_write(output_file *file, const array *data);

// Warns if the data is a whole table, though one of its columns has the name of the argument that takes it.
void csv_check_name(const array *data, const char *argument);

// Where number `index` of a table is, for a message: "data.csv:3, column 2 ('mass')".
const char *csv_place(const array *data, uint64_t index);

#endif
