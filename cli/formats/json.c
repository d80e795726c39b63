#include "formats/json.h"

#include "formats/format.h"
#include "memory.h"
#include "number.h"

#include <inttypes.h>
#include <string.h>

static bool fail_at(const contents *file, const char *at, const char *message) {
    uint64_t line, column;
    weft__json_locate((const char *)file->bytes, at, &line, &column);
    return FAIL("%s:%" PRIu64 ":%" PRIu64 ": %s", file->path, line, column, message);
}

static void *enlarge(void *user, void *old, size_t old_size, size_t size) {
    (void)user;
    void *larger = allocate(size, 1);
    if (old) memcpy(larger, old, old_size);
    discard(old);
    return larger;
}

bool json_parse(const contents *file, json *root) {
    weft__json_reader reader = {
        .text = (const char *)file->bytes, .size = file->size, .enlarge = enlarge, .number_length = number_length};
    if (memchr(reader.text, 0, file->size))
        return FAIL("%s is not UTF-8 text: it holds zero bytes, as UTF-16 does", file->path);
    return weft__json_parse(&reader, root) || fail_at(file, reader.failed_at, reader.failure);
}

const char *json_describe(const json *value) {
    switch (value->kind) {
    case JSON_NULL: return "null";
    case JSON_NUMBER: return "a number";
    case JSON_STRING: return "a string";
    case JSON_LIST: return format_text("a list of %" PRIu64, value->count);
    default: return "an object";
    }
}

// Every item must be like the first one at its depth, which is `model`.
static bool collect_cells(const contents *file, const json *value, const json *model, array *result, uint64_t *count) {
    if (value->kind == JSON_NULL || value->kind == JSON_STRING)
        return fail_at(file, value->text, format_text("expected a number, not %s", json_describe(value)));
    if (value->kind != model->kind || (value->kind == JSON_LIST && value->count != model->count))
        return fail_at(file, value->text,
                       format_text("this is %s, but the first item at its depth is %s", json_describe(value),
                                   json_describe(model)));
    if (value->kind != JSON_LIST) {
        result->cells = grow(result->cells, *count, sizeof *result->cells);
        result->cells[(*count)++] = value;
        return true;
    }
    for (uint64_t index = 0; value->items && model->items && index < value->count; index++)
        if (!collect_cells(file, &value->items[index], &model->items[0], result, count)) return false;
    return true;
}

bool json_to_array(const contents *file, const json *root, array *result) {
    for (const json *list = root; list && list->kind == JSON_LIST; list = list->items)
        if (!shape_append(&result->axes, list->count)) return false;
    uint64_t count = 0;
    return collect_cells(file, root, root, result, &count);
}

bool json_read(contents *file, array *result) {
    json *root = NEW(json, 1);
    return json_parse(file, root) && json_to_array(file, root, result);
}
