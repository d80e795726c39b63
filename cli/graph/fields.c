#include "graph/fields.h"

#include "memory.h"
#include "number.h"
#include "text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// ---- Places ----

static void find_lines(document *d) {
    for (const char *line = (const char *)d->file.bytes;; line++) {
        d->lines = grow((void *)d->lines, d->line_count, sizeof *d->lines);
        d->lines[d->line_count++] = line;
        line = strchr(line, '\n');
        if (!line) return;
    }
}

// A file of many kernels asks for many places, so they are found from a table and not by counting.
const char *place_of(document *d, const json *value) {
    if (!d->lines) find_lines(d);
    uint64_t low = 0, high = d->line_count;
    while (high - low > 1) *(d->lines[(low + high) / 2] <= value->text ? &low : &high) = (low + high) / 2;
    uint64_t column = (uint64_t)(value->text - d->lines[low]) + 1;
    return format_text("%s:%" PRIu64 ":%" PRIu64, d->file.path, low + 1, column);
}

void report_at(document *d, const json *value, const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    bool written = vasprintf(&message, format, arguments) >= 0;
    va_end(arguments);
    report_about(NULL);
    report_error("%s: %s", place_of(d, value), written ? message : "out of memory");
    if (written) free(message);
}

bool succeeded_at(document *d, const json *value, weft_error *error) {
    if (!error) return true;
    report_at(d, value, "%s", weft_error_message(error));
    weft_error_release(error);
    return false;
}

// ---- Members ----

const json *member_of(const json *object, const char *key) {
    for (uint64_t i = 0; object->kind == JSON_OBJECT && i < object->count; i++)
        if (!strcmp(object->items[i].key, key)) return object->items[i].kind == JSON_NULL ? NULL : &object->items[i];
    return NULL;
}

static bool is_among(const char *key, const char *keys) {
    for (size_t length; *keys; keys += length + strspn(keys + length, ", ")) {
        length = strcspn(keys, ",");
        if (!strncmp(key, keys, length) && !key[length]) return true;
    }
    return false;
}

bool check_object(document *d, const json *value, const char *what, const char *keys) {
    if (value->kind != JSON_OBJECT) return FAIL_AT(d, value, "%s is an object, not %s", what, json_describe(value));
    for (uint64_t i = 0; i < value->count; i++) {
        const json *item = &value->items[i];
        if (!is_among(item->key, keys))
            return FAIL_AT(d, item, "%s has no \"%s\": it takes %s", what, text_excerpt(item->key),
                           *keys ? keys : "none");
        for (uint64_t earlier = 0; earlier < i; earlier++)
            if (!strcmp(value->items[earlier].key, item->key))
                return FAIL_AT(d, item, "\"%s\" is given twice", item->key);
    }
    return true;
}

static bool is_flag(const json *value) { return value->kind == JSON_NUMBER && strchr("tf", *value->text); }

static bool expected(document *d, const json *value, const char *wanted) {
    size_t length = value->kind == JSON_NUMBER ? number_length(value->text) : 0;
    const char *found =
        length ? format_text("%.*s", length > 40 ? 40 : (int)length, value->text) : json_describe(value);
    return value->key ? FAIL_AT(d, value, "\"%s\" needs %s, not %s", value->key, wanted, found)
                      : FAIL_AT(d, value, "expected %s, not %s", wanted, found);
}

bool read_count(document *d, const json *value, uint64_t most, uint64_t *result) {
    if (!value) return true;
    if (value->kind == JSON_NUMBER && !is_flag(value) &&
        number_store(WEFT_SCALAR_ULONG, number_parse(WEFT_SCALAR_ULONG, value->text), result) && *result <= most)
        return true;
    return expected(d, value, format_text("a whole number from 0 to %" PRIu64, most));
}

bool read_word(document *d, const json *value, uint32_t *result) {
    uint64_t count = *result;
    bool done = read_count(d, value, UINT32_MAX, &count);
    *result = (uint32_t)count;
    return done;
}

bool read_flag(document *d, const json *value, bool *result) {
    if (value && !is_flag(value)) return expected(d, value, "true or false");
    if (value) *result = *value->text == 't';
    return true;
}

bool read_string(document *d, const json *value, const char **result) {
    if (value && value->kind != JSON_STRING) return expected(d, value, "a string");
    if (value) *result = value->string;
    return true;
}

bool read_list(document *d, const json *value, json *result) {
    if (value && value->kind != JSON_LIST) return expected(d, value, "a list");
    if (value && value->count > INT32_MAX) return FAIL_AT(d, value, "this list is too long");
    if (value) *result = *value;
    return true;
}

bool read_choice(document *d, const json *value, const char *const *choices, uint32_t *result) {
    const char *text = NULL, *known = "";
    if (!read_string(d, value, &text)) return false;
    if (!text) return true;
    for (*result = 0; choices[*result]; ++*result)
        if (!strcmp(choices[*result], text)) return true;
    for (; *choices; choices++) known = list_with(known, *choices);
    return FAIL_AT(d, value, "\"%s\" cannot be \"%s\": it is one of %s", value->key, text_excerpt(text), known);
}

// ---- References ----

directory make_directory(const char *noun, const json *list) {
    named *items = NEW(named, list->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const json *name = member_of(&list->items[i], "name");
        if (name && name->kind == JSON_STRING) items[count++] = (named){name->string, i};
    }
    return (directory){noun, (uint32_t)list->count, index_names(items, count)};
}

bool read_reference(document *d, const json *value, const directory *items, uint32_t *result) {
    if (value->kind == JSON_STRING) {
        uint32_t count = find_name(&items->names, value->string, result);
        return count == 1 || FAIL_AT(d, value, "%s %s is called \"%s\"", count ? "more than one" : "no", items->noun,
                                     text_excerpt(value->string));
    }
    uint64_t number;
    if (value->kind != JSON_NUMBER || is_flag(value) ||
        !number_store(WEFT_SCALAR_ULONG, number_parse(WEFT_SCALAR_ULONG, value->text), &number))
        return expected(d, value, format_text("a %s's number or name", items->noun));
    *result = (uint32_t)number;
    return number < items->count ||
           FAIL_AT(d, value, "there is no %s %" PRIu64 ": the file has %u", items->noun, number, items->count);
}

bool read_references(document *d, const json *value, const directory *items, const uint32_t **result, uint32_t *count) {
    json list = {0};
    if (!value || !read_list(d, value, &list)) return !value;
    uint32_t *numbers = NEW(uint32_t, list.count);
    *result = numbers;
    for (*count = 0; *count < list.count; ++*count)
        if (!read_reference(d, &list.items[*count], items, &numbers[*count])) return false;
    return true;
}
