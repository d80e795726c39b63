// Data as files hold it, with no padding and the last axis varying fastest: what formats read and write.
#ifndef WEFT_CLI_ARRAY_H
#define WEFT_CLI_ARRAY_H

#include <stdbool.h>
#include <weft/type.h>

enum { MAX_RANK = 32, MAX_LEAVES = 1 << 20 };

typedef struct shape {
    uint32_t rank;
    uint64_t extents[MAX_RANK];
} shape;

// The product of the extents, or UINT64_MAX if that is too large.
uint64_t shape_count(const shape *axes);

bool shape_ends_with(const shape *axes, const shape *end);

// Fails past MAX_RANK.
bool shape_append(shape *axes, uint64_t extent);

// As NumPy writes it: "(4,)", "(2, 3)".
const char *shape_text(const shape *axes);

// The subscripts of item `index`: "[1][2]".
const char *shape_subscripts(const shape *axes, uint64_t index);

// One number in an item that is made of several.
typedef struct leaf {
    const char *path; // ".position[1]"
    weft_scalar scalar;
    uint64_t offset;
} leaf;

typedef struct leaves {
    leaf *items;
    uint64_t count;
} leaves;

// Fails past MAX_LEAVES.
bool leaves_append(leaves *list, leaf item);

// Its items are numbers of one type, records, or text.
typedef struct array {
    shape axes;
    weft_scalar scalar; // of plain numbers; otherwise none
    unsigned char *bytes;
    uint64_t item_size;

    leaves fields;           // of a record that was read
    const weft_type *record; // of a record to write: a struct, without its padding

    // Numbers and objects that are still text, because how a number rounds depends on the type that it goes to.
    const struct json **cells;
    const char **texts;        // likewise, the numbers of a table
    const struct table *table; // and where they came from
    const char *doubt;         // a message, if each row could as well be one number with a comma in it

    const struct layout *element; // of data to write, if it had a type

    uint32_t pixel_bits; // 8 or 16 for a picture, whose axes are height, width and, unless it is grey, channel
    const char *picture_path;
} array;

#endif
