// NumPy's .npy: a magic string, a Python dictionary that gives the type and the shape, and then the items.
#include "formats/format.h"

#include "layout.h"
#include "memory.h"
#include "number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they lie in memory");

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, MAX_HEADER = 1 << 20, MAX_NESTING = 16, MAX_PATH = 255 };

static const char *const type_codes[] = {
    [WEFT_SCALAR_BOOL] = "b1",   [WEFT_SCALAR_BYTE] = "i1", [WEFT_SCALAR_UBYTE] = "u1", [WEFT_SCALAR_SHORT] = "i2",
    [WEFT_SCALAR_USHORT] = "u2", [WEFT_SCALAR_INT] = "i4",  [WEFT_SCALAR_UINT] = "u4",  [WEFT_SCALAR_LONG] = "i8",
    [WEFT_SCALAR_ULONG] = "u8",  [WEFT_SCALAR_HALF] = "f2", [WEFT_SCALAR_FLOAT] = "f4", [WEFT_SCALAR_DOUBLE] = "f8",
};

// How a number lies in the file.
typedef struct encoding {
    uint8_t size;
    bool big_endian;
} encoding;

typedef struct item_type {
    leaves numbers;
    encoding *encodings; // one for each of them
    uint64_t size;
    bool is_record;
} item_type;

typedef struct header {
    const char *path, *at;
    item_type type;
    shape axes;
    bool fortran_order;
} header;

static bool damaged(const header *h) { return FAIL("%s has a damaged .npy header", h->path); }

static bool accept(header *h, const char *word) {
    h->at += strspn(h->at, " \t\r\n");
    if (strncmp(h->at, word, strlen(word)) != 0) return false;
    h->at += strlen(word);
    return true;
}

static bool parse_string(header *h, const char **result) {
    if (!accept(h, "'") && !accept(h, "\"")) return damaged(h);
    const char *close = strchr(h->at, h->at[-1]);
    if (!close) return damaged(h);
    *result = format_text("%.*s", (int)(close - h->at), h->at);
    h->at = close + 1;
    return true;
}

// tuple = "(" (integer ","?)* ")"
static bool parse_shape(header *h, shape *axes) {
    if (!accept(h, "(")) return damaged(h);
    while (!accept(h, ")")) {
        if (!isdigit((unsigned char)*h->at)) return damaged(h);
        char *end;
        if (!shape_append(axes, strtoull(h->at, &end, 10))) return false;
        h->at = end + (*end == 'L'); // from Python 2
        accept(h, ",");
    }
    return true;
}

static bool add_number(item_type *type, leaf number, encoding how) {
    type->encodings = grow(type->encodings, type->numbers.count, sizeof how);
    type->encodings[type->numbers.count] = how;
    return leaves_append(&type->numbers, number);
}

// A code such as '<f4'. A complex number is two floats, and 'V' is padding between fields.
static bool parse_code(header *h, item_type *type, bool in_record) {
    const char *whole;
    if (!parse_string(h, &whole)) return false;
    const char *code = whole + strspn(whole, "<>|=");
    type->size = *code ? strtoull(code + 1, NULL, 10) : 0;
    if (*code == 'V' && in_record) return true;
    uint64_t parts = *code == 'c' ? 2 : 1, size = type->size / parts;
    if (parts == 2) code = format_text("f%" PRIu64, size);
    if (strcmp(code, "f16") == 0 && sizeof(long double) == 16) code = "f8"; // narrowed as it is read
    for (weft_scalar scalar = WEFT_SCALAR_BOOL; scalar <= WEFT_SCALAR_DOUBLE; scalar++) {
        if (strcmp(code, type_codes[scalar]) != 0) continue;
        encoding how = {(uint8_t)size, *whole == '>'};
        if (parts == 1) return add_number(type, (leaf){"", scalar, 0}, how);
        return add_number(type, (leaf){"[0]", scalar, 0}, how) && add_number(type, (leaf){"[1]", scalar, size}, how);
    }
    return FAIL("%s holds items of type '%.40s', which are not numbers", h->path, whole);
}

static bool parse_type(header *h, item_type *type, int depth);

// field = "(" (name | "(" title "," name ")") "," type ("," tuple)? ")"
static bool parse_field(header *h, item_type *record, int depth) {
    const char *name;
    item_type inner = {0};
    shape axes = {0};
    if (!accept(h, "(")) return damaged(h);
    bool has_title = accept(h, "(");
    if (has_title && !parse_string(h, &name)) return false;
    if (has_title && !accept(h, ",")) return damaged(h);
    if (!parse_string(h, &name)) return false;
    if (has_title && !accept(h, ")")) return damaged(h);
    if (!accept(h, ",")) return damaged(h);
    if (!parse_type(h, &inner, depth + 1)) return false;
    if (accept(h, ",") && !parse_shape(h, &axes)) return false;
    uint64_t copies = shape_count(&axes), start = record->size, size;
    if (!accept(h, ")") || copies == 0 || __builtin_mul_overflow(copies, inner.size, &size) ||
        __builtin_add_overflow(start, size, &record->size))
        return damaged(h);
    for (uint64_t copy = 0; copy < copies && inner.numbers.count; copy++) {
        const char *subscripts = shape_subscripts(&axes, copy);
        for (uint64_t index = 0; index < inner.numbers.count; index++) {
            leaf number = inner.numbers.items[index];
            number.path = format_text(".%s%s%s", name, subscripts, number.path);
            if (strlen(number.path) > MAX_PATH) return FAIL("%s has a field name longer than %d", h->path, MAX_PATH);
            number.offset += start + copy * inner.size;
            if (!add_number(record, number, inner.encodings[index])) return false;
        }
    }
    for (uint64_t index = 0; inner.is_record && index < inner.numbers.count; index++)
        discard((char *)inner.numbers.items[index].path);
    return true;
}

// type = code | "[" (field ","?)* "]"
static bool parse_type(header *h, item_type *type, int depth) {
    if (!accept(h, "[")) return parse_code(h, type, depth > 0);
    if (depth == MAX_NESTING) return FAIL("%s has records nested more than %d deep", h->path, MAX_NESTING);
    type->is_record = true;
    while (!accept(h, "]")) {
        if (!parse_field(h, type, depth)) return false;
        accept(h, ",");
    }
    return true;
}

static bool parse_header(header *h) {
    bool has_type = false, has_shape = false, has_order = false;
    if (!accept(h, "{")) return damaged(h);
    while (!accept(h, "}")) {
        const char *key;
        if (!parse_string(h, &key)) return false;
        if (!accept(h, ":")) return damaged(h);
        if (strcmp(key, "descr") == 0 && !has_type) {
            if (!parse_type(h, &h->type, 0)) return false;
            has_type = true;
        } else if (strcmp(key, "shape") == 0 && !has_shape) {
            if (!parse_shape(h, &h->axes)) return false;
            has_shape = true;
        } else if (strcmp(key, "fortran_order") == 0) {
            h->fortran_order = accept(h, "True");
            has_order = h->fortran_order || accept(h, "False");
        } else {
            return damaged(h);
        }
        accept(h, ",");
    }
    return (has_type && has_shape && has_order && h->type.numbers.count) || damaged(h);
}

// Makes each number native, in place.
static void decode(const item_type *type, unsigned char *bytes, uint64_t count) {
    for (uint64_t index = 0; index < type->numbers.count; index++) {
        encoding how = type->encodings[index];
        bool extended = how.size > sizeof(double);
        if (!how.big_endian && !extended) continue;
        for (uint64_t item = 0; item < count; item++) {
            unsigned char *number = bytes + item * type->size + type->numbers.items[index].offset;
            for (int low = 0, high = how.size - 1; how.big_endian && low < high; low++, high--) {
                unsigned char byte = number[low];
                number[low] = number[high];
                number[high] = byte;
            }
            if (!extended) continue;
            long double wide;
            memcpy(&wide, number, sizeof wide);
            memcpy(number, &(double){(double)wide}, sizeof(double));
        }
    }
}

// The file has the first axis varying fastest.
static unsigned char *from_fortran_order(const unsigned char *from, const shape *axes, uint64_t item_size) {
    uint64_t count = shape_count(axes), strides[MAX_RANK] = {1}, position[MAX_RANK] = {0}, source = 0;
    for (uint32_t axis = 1; axis < axes->rank; axis++) strides[axis] = strides[axis - 1] * axes->extents[axis - 1];
    unsigned char *to = allocate(count, item_size);
    for (uint64_t item = 0; item < count; item++) {
        memcpy(to + item * item_size, from + source * item_size, item_size);
        for (uint32_t axis = axes->rank; axis-- > 0; position[axis] = 0) {
            source += strides[axis];
            if (++position[axis] < axes->extents[axis]) break;
            source -= strides[axis] * axes->extents[axis];
        }
    }
    return to;
}

// Finds the header's text, and sets `start` to the first byte after it.
static bool find_header(const contents *file, header *h, uint64_t *start) {
    const unsigned char *bytes = file->bytes;
    if (file->size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return FAIL("%s is an archive, as numpy.savez writes: save one array with numpy.save", file->path);
    if (file->size < MAGIC_SIZE + 6 || memcmp(bytes, MAGIC, MAGIC_SIZE) != 0)
        return FAIL("%s is not a .npy file", file->path);
    int version = bytes[MAGIC_SIZE];
    if (version < 1 || version > 3) return FAIL("%s has .npy version %d; 1 to 3 are known", file->path, version);
    uint64_t length = 0, length_size = version == 1 ? 2 : 4, text_start = MAGIC_SIZE + 2 + length_size;
    memcpy(&length, bytes + MAGIC_SIZE + 2, length_size);
    *start = text_start + length;
    if (*start > file->size || length > MAX_HEADER) return damaged(h);
    h->at = memcpy(NEW(char, length + 1), bytes + text_start, length);
    return true;
}

bool npy_read(contents *file, const read_request *request, array *result) {
    (void)request;
    header h = {.path = file->path};
    uint64_t start, size;
    if (!find_header(file, &h, &start) || !parse_header(&h)) return false;
    uint64_t count = shape_count(&h.axes), present = file->size - start;
    if (__builtin_mul_overflow(count, h.type.size, &size) || size != present)
        return FAIL("%s %s: its shape %s needs %.0f bytes of data, and it has %" PRIu64, file->path,
                    (double)count * (double)h.type.size > (double)present ? "is cut short"
                                                                          : "holds more than one array",
                    shape_text(&h.axes), (double)count * (double)h.type.size, present);

    *result = (array){.axes = h.axes, .item_size = h.type.size};
    if (h.fortran_order) {
        result->bytes = from_fortran_order(file->bytes + start, &h.axes, h.type.size);
        discard(file->bytes);
    } else {
        result->bytes = memmove(file->bytes, file->bytes + start, size);
    }
    decode(&h.type, result->bytes, count);

    if (h.type.is_record) {
        result->fields = h.type.numbers;
        return true;
    }
    result->scalar = h.type.numbers.items[0].scalar;
    result->item_size /= h.type.numbers.count;
    return h.type.numbers.count == 1 || shape_append(&result->axes, 2);
}

static const char *describe_scalar(weft_scalar scalar) {
    return format_text("'%c%s'", scalar_size(scalar) == 1 ? '|' : '<', type_codes[scalar]);
}

static const char *describe_record(const weft_type *type) {
    char *fields = format_text("%s", "");
    for (uint32_t index = 0; index < weft_type_count(type); index++) {
        shape axes = {0};
        const weft_type *inner = layout_axes(weft_type_member_type(type, index), &axes);
        if (!inner) return NULL;
        const char *code = weft_type_kind(inner) == WEFT_KIND_STRUCT ? describe_record(inner)
                                                                     : describe_scalar(weft_type_scalar(inner));
        if (!code) return NULL;
        char *longer = format_text("%s%s('%s', %s%s%s)", fields, index ? ", " : "", weft_type_member_name(type, index),
                                   code, axes.rank ? ", " : "", axes.rank ? shape_text(&axes) : "");
        discard(fields);
        fields = longer;
    }
    return format_text("[%s]", fields);
}

bool npy_write(output_file *file, const array *data) {
    const char *type = data->record ? describe_record(data->record) : describe_scalar(data->scalar);
    if (!type) return false;
    const char *text =
        format_text("{'descr': %s, 'fortran_order': False, 'shape': %s, }", type, shape_text(&data->axes));

    // Version 1 is the one that every reader knows. The data starts at a multiple of 64 bytes.
    int version = strlen(text) < UINT16_MAX - 64 ? 1 : 2;
    size_t length_size = version == 1 ? 2 : 4, prefix = MAGIC_SIZE + 2 + length_size;
    uint32_t length = (uint32_t)((prefix + strlen(text) + 64) / 64 * 64 - prefix);
    fprintf(file->stream, MAGIC "%c%c", version, 0);
    fwrite(&length, length_size, 1, file->stream);
    fprintf(file->stream, "%-*s\n", (int)length - 1, text);
    fwrite(data->bytes, data->item_size, shape_count(&data->axes), file->stream);
    return true;
}
