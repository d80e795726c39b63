// A value in the layout that a kernel takes, with the shape that it came in.
#ifndef WEFT_CLI_VALUE_H
#define WEFT_CLI_VALUE_H

#include "layout.h"

#include <weft/arguments.h>

typedef struct value {
    layout element;
    shape axes; // counting elements
    unsigned char *bytes;

    bool came_as_numbers;
    shape number_axes;   // if it did
    uint32_t pixel_bits; // if it came as a picture
    const char *doubt;   // the array's, if the type does not settle it
} value;

static inline uint64_t value_size(const value *data) { return shape_count(&data->axes) * data->element.size; }

// The VALUE of `--arg NAME=VALUE`, before it has a type.
typedef struct source {
    array data;
    bool is_zeros; // then `data` has only axes
} source;

bool source_is_zeros(const char *text);

// `element` is the type that it will be converted to, if that is known already.
bool source_read(const char *text, bool for_many, const weft_type *element, source *result);

// Into any number of elements. It takes over the source's bytes.
bool value_convert(source *given, const weft_type *element, value *result);

// Both steps, for a parameter that is a value, a pointer or a byte buffer.
bool value_parse(const char *name, const char *text, const weft_type *type, value *result);

// As plain numbers in the shape that it came in, or as records where plain numbers cannot hold it. May share bytes.
bool value_to_array(const value *data, array *result);

// The height, width and channels that it has as a picture. A flat buffer takes them from the grid.
bool value_picture_axes(const value *data, const weft_grid *grid, shape *result);
bool value_to_picture(const value *data, const shape *axes, array *result);

// A few lines on standard output.
void value_print(const char *name, const value *data);

#endif
