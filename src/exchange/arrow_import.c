// Arrays and chunked vectors from Arrow columns.
#include "array/node.h"
#include "exchange/arrow_abi.h"
#include "exchange/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <weft/arrow.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

enum { MOST_LEVELS = 8 };
static const char label[] = "Arrow column";

// A column is numbers inside some levels of fixed-size lists, or of structs with one field, as in a record batch.
typedef struct column_type {
    const weft__number_type *number;
    uint32_t levels;
    int64_t widths[MOST_LEVELS]; // items in each value of that level
    uint64_t size;               // their product
} column_type;

// ---- Schemas ----

static const char *kind_of(const char *format) {
    if (format[0] == 't') return "dates or times";
    if (format[0] == 'd') return "decimals";
    if (!strcmp(format, "b")) return "booleans";
    if (!strcmp(format, "n")) return "nulls";
    if (format[0] && strchr("uUzZvw", format[0])) return "strings or bytes";
    if (!strcmp(format, "+l") || !strcmp(format, "+L") || !strncmp(format, "+v", 2)) return "lists of varying length";
    return "values of another kind";
}

// 0 after a failure.
static int64_t read_level(const arrow_schema *schema, weft_error **error) {
    const char *format = schema->format;
    char *end = NULL;
    bool is_struct = !strcmp(format, "+s");
    int64_t width = is_struct ? 1 : !strncmp(format, "+w:", 3) ? strtoll(format + 3, &end, 10) : 0;
    if (!is_struct && !end)
        weft__fail(error, WEFT_ERR_UNSUPPORTED,
                   "the %s holds %s (format '%.32s'), and Weft takes only numbers and fixed-size lists of them", label,
                   kind_of(format), format);
    else if (is_struct && schema->n_children != 1)
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "the %s is a table or struct of %" PRId64 " fields: give one of them",
                   label, schema->n_children);
    else if ((end && *end) || width < 1 || width > INT32_MAX)
        weft__fail(error, INVALID, "the %s has the format '%.32s', but a list needs a size from 1 to 2^31 - 1", label,
                   format);
    else if (schema->n_children != 1 || !schema->children)
        weft__fail(error, INVALID, "the schema of the %s does not say what its lists hold", label);
    else
        return width;
    return 0;
}

// False after a failure.
static bool read_schema(const arrow_schema *schema, column_type *type, weft_error **error) {
    for (*type = (column_type){.size = 1};; schema = schema->children[0]) {
        if (!schema || !schema->release || !schema->format) {
            weft__fail(error, INVALID, "the schema of the %s is missing, or was released", label);
            return false;
        }
        if (schema->dictionary) {
            weft__fail(error, WEFT_ERR_UNSUPPORTED, "the %s is dictionary-encoded: decode it first", label);
            return false;
        }
        for (uint32_t i = 0; schema->format[0] && (type->number = weft__number_type_at(i)); i++)
            if (!strcmp(schema->format, type->number->arrow_format)) return true;
        int64_t width = read_level(schema, error);
        if (!width) return false;
        type->size *= (uint64_t)width;
        if (type->levels == MOST_LEVELS || type->size > WEFT__MOST_ELEMENTS) {
            weft__fail(error, WEFT_ERR_LIMIT, "the lists of the %s are past the limit of %d deep, or of 2^31 - 1 lanes",
                       label, MOST_LEVELS);
            return false;
        }
        type->widths[type->levels++] = width;
    }
}

// ---- Arrays ----

// The values of one level that the column uses.
typedef struct slice {
    const arrow_array *array;
    int64_t first, count; // the first is counted from the array's offset
    int64_t per_row;
} slice;

// A child may have nulls that the column's slice does not reach.
static weft_status check_nulls(slice s, weft_error **error) {
    const uint8_t *bits = s.array->buffers[0];
    if (!s.array->null_count || !s.count) return WEFT_OK;
    if (!bits)
        return s.array->null_count < 0 ? WEFT_OK
                                       : weft__fail(error, INVALID, "the %s has nulls, but no bitmap of them", label);
    for (int64_t start = s.array->offset + s.first, at = start; at < start + s.count; at++) {
        if (at % 8 == 0 && bits[at / 8] == UINT8_MAX)
            at += 7;
        else if (!(bits[at / 8] >> (at % 8) & 1))
            return weft__fail(error, WEFT_ERR_UNSUPPORTED,
                              "row %" PRId64
                              " of the %s has a null, which an array cannot hold: fill or drop nulls first",
                              (at - start) / s.per_row, label);
    }
    return WEFT_OK;
}

static bool is_sound(slice s, bool has_values) {
    const arrow_array *array = s.array;
    int64_t end;
    return array && array->release && array->buffers && array->n_buffers == 1 + has_values &&
           array->n_children == !has_values && (has_values || array->children) && array->offset >= 0 && s.count >= 0 &&
           array->length >= s.count && s.first <= array->length - s.count &&
           !__builtin_add_overflow(array->offset, array->length, &end) && end < INT64_MAX / 8 &&
           (!has_values || !s.count || array->buffers[1]);
}

static weft_status find_values(const column_type *type, const arrow_array *array, const void **values,
                               weft_error **error) {
    slice s = {array, 0, array->length, 1};
    for (uint32_t level = 0; is_sound(s, level == type->levels); level++) {
        if (check_nulls(s, error)) return weft__pending(error);
        int64_t first = s.array->offset + s.first;
        if (level == type->levels) {
            *values = s.count ? (const char *)s.array->buffers[1] + first * type->number->width : NULL;
            return WEFT_OK;
        }
        int64_t width = type->widths[level];
        if (__builtin_mul_overflow(first, width, &s.first) || __builtin_mul_overflow(s.count, width, &s.count)) break;
        s.array = s.array->children[0];
        s.per_row *= width;
    }
    return weft__fail(error, INVALID, "the buffers, children or lengths of the %s do not match its schema", label);
}

static void release_moved(void *moved) {
    ((arrow_array *)moved)->release(moved);
    weft__free(moved);
}

// It takes `cause`, and moves from `array`.
static weft_array *take_array(weft_device *device, const column_type *type, arrow_array *array, weft_error *cause) {
    const void *values = NULL;
    arrow_array *moved = NULL;
    if (!cause && type->number && !find_values(type, array, &values, &cause) &&
        !(moved = weft__allocate(sizeof *moved)))
        weft__fail_memory(&cause);
    if (!moved) {
        array->release(array);
        return weft__array_failed(cause);
    }
    *moved = *array;
    array->release = NULL;
    return weft__array_over(device, &(weft__foreign_rows){label, type->number, (uint64_t)moved->length, type->size,
                                                          type->size * type->number->width, values, WEFT_MEMORY_HOST,
                                                          release_moved, moved});
}

weft_array *weft_array_from_arrow(weft_device *device, const struct ArrowSchema *schema, struct ArrowArray *array) {
    if (!array || !array->release)
        return weft__array_refuse(INVALID, "%s was given no array, or one that was released", __func__);
    weft_error *cause = NULL;
    column_type type;
    read_schema(schema, &type, &cause);
    return take_array(device, &type, array, cause);
}

// ---- Streams ----

typedef struct reader {
    weft_device *device;
    arrow_stream *source;
    column_type type;
    weft__arena arena;
    WEFT__LIST(weft_array *) chunks; // references
    weft_error *error;
} reader;

static bool has_failed(reader *r, int code) {
    if (!code) return false;
    const char *words = r->source->get_last_error ? r->source->get_last_error(r->source) : NULL;
    weft__fail(&r->error, WEFT_ERR_IO, "the Arrow stream failed after %u chunks: %s", r->chunks.count,
               words ? words : strerror(code));
    return true;
}

// It takes the array.
static void add_chunk(reader *r, weft_array *array) {
    weft_error *cause = NULL;
    if (weft_array_check(array, &cause))
        weft__fail_while(&r->error, cause, "cannot take chunk %u", r->chunks.count);
    else if (!WEFT__PUSH(&r->arena, r->chunks, array))
        weft__fail_memory(&r->error);
    if (r->error) weft_array_release(array);
}

static void release_nothing(void *user) { (void)user; }

static void read_chunks(reader *r) {
    arrow_schema schema = {0};
    if (has_failed(r, r->source->get_schema(r->source, &schema))) return;
    bool is_known = read_schema(&schema, &r->type, &r->error);
    if (schema.release) schema.release(&schema);
    if (!is_known) return;
    while (!r->error) {
        arrow_array array = {0};
        if (has_failed(r, r->source->get_next(r->source, &array)) || !array.release) break;
        add_chunk(r, take_array(r->device, &r->type, &array, NULL));
    }
    if (!r->error && !r->chunks.count)
        add_chunk(r, weft__array_over(NULL, &(weft__foreign_rows){label, r->type.number, .size = r->type.size,
                                                                  .release = release_nothing}));
}

weft_chunks *weft_chunks_from_arrow(weft_device *device, struct ArrowArrayStream *source, weft_error **error) {
    if (!source || !source->release) {
        weft__fail(error, INVALID, "%s was given no stream, or one that was released", __func__);
        return NULL;
    }
    reader r = {device, .source = source};
    if (!weft__pending(error)) read_chunks(&r);
    source->release(source);
    weft__fail_with(error, r.error);
    weft_chunks *chunks = r.error ? NULL : weft_chunks_create(r.chunks.count, r.chunks.items, error);
    for (uint32_t i = 0; i < r.chunks.count; i++) weft_array_release(r.chunks.items[i]);
    weft__arena_free(&r.arena);
    return chunks;
}
