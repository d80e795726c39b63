#include "formats/json.h"

#include "formats/format.h"
#include "memory.h"
#include "number.h"
#include "text.h"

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

// What people write that JSON does not allow.
static const char *likely_cause(const char *text, const char *at) {
    const char *before = at;
    while (before > text && strchr(" \t\r\n", before[-1])) before--;
    if (!*at) return before == text ? ": it is empty" : "";
    if (*at == '/' || *at == '#') return ": JSON has no comments, so remove this one";
    if (*at == '`') return ": remove the code fence";
    if (*at == '\'' || strncmp(at, "\xE2\x80\x9C", 3) == 0) return ": JSON's quotes are straight and double";
    if ((*at == ']' || *at == '}') && before > text && before[-1] == ',')
        return ": remove the comma after the last item";
    if ((*at == '[' || *at == '{') && before > text && strchr("]}", before[-1]))
        return ": several values need commas between them, and one list around them";
    return format_text(", at '%s'", text_excerpt(format_text("%.*s", (int)strcspn(at, "\r\n"), at)));
}

bool json_parse(contents *file, json *root) {
    if (!text_decode(file)) return false;
    // Lines are counted by LF.
    for (char *end = (char *)file->bytes; (end = strchr(end, '\r')); end++)
        if (end[1] != '\n') *end = '\n';
    weft__json_reader reader = {
        .text = (const char *)file->bytes, .size = file->size, .enlarge = enlarge, .number_length = number_length};
    return weft__json_parse(&reader, root) ||
           fail_at(file, reader.failed_at,
                   format_text("%s%s", reader.failure, likely_cause(reader.text, reader.failed_at)));
}

const char *json_describe(const json *value) {
    switch (value->kind) {
    case JSON_NULL: return "null";
    case JSON_NUMBER: return "a number";
    case JSON_STRING: return format_text("a string (\"%s\")", text_excerpt(value->string));
    case JSON_LIST: return format_text("a list of %" PRIu64, value->count);
    default: return "an object";
    }
}

// Every item must be like the first one at its depth, which is `model`.
static bool collect_cells(const contents *file, const json *value, const json *model, array *result, uint64_t *count) {
    if (value->kind == JSON_NULL || value->kind == JSON_STRING)
        return fail_at(file, value->text,
                       format_text("expected a number, not %s: %s", json_describe(value),
                                   value->string && *value->string && !value->string[number_length(value->string)]
                                       ? "remove its quotes"
                                       : "write one, or NaN"));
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

bool json_read(contents *file, const read_request *request, array *result) {
    (void)request;
    json *root = NEW(json, 1);
    return json_parse(file, root) && json_to_array(file, root, result);
}
