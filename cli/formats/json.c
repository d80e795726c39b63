#include "formats/json.h"

#include "formats/format.h"
#include "memory.h"
#include "number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 128 };

typedef struct parser {
    const char *path, *start, *end, *at;
} parser;

static bool fail_at(const parser *p, const char *at, const char *message) {
    uint64_t line = 1;
    const char *line_start = p->start;
    for (const char *c = p->start; c < at; c++)
        if (*c == '\n') line++, line_start = c + 1;
    return FAIL("%s:%" PRIu64 ":%td: %s", p->path, line, at - line_start + 1, message);
}

static bool expected(const parser *p, const char *what) {
    return fail_at(p, p->at, format_text("expected %s%s", what, p->at == p->end ? ", but the text ends" : ""));
}

static bool accept(parser *p, char c) {
    p->at += strspn(p->at, " \t\r\n");
    if (*p->at != c) return false;
    p->at++;
    return true;
}

static bool parse_hex4(parser *p, uint32_t *code) {
    char digits[5] = {0};
    for (int index = 0; index < 4; index++) {
        if (!isxdigit((unsigned char)*p->at)) return expected(p, "four hexadecimal digits");
        digits[index] = *p->at++;
    }
    *code = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

// What follows `\u`, as UTF-8.
static bool parse_code_point(parser *p, char **to) {
    uint32_t code = 0, low = 0;
    if (!parse_hex4(p, &code)) return false;
    if (code >> 10 == 0x36 && strncmp(p->at, "\\u", 2) == 0) {
        p->at += 2;
        if (!parse_hex4(p, &low)) return false;
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    if (code == 0) return fail_at(p, p->at - 6, "a string may not hold a zero character");
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *(*to)++ = (char)(more ? 0xFF80 >> more | code >> 6 * more : code);
    while (more-- > 0) *(*to)++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return true;
}

// The rest of a string, after its opening quote.
static bool parse_string(parser *p, const char **result) {
    const char *close = p->at;
    while (*close && *close != '"' && *close != '\n') close += *close == '\\' && close[1] ? 2 : 1;
    if (*close != '"') return fail_at(p, p->at - 1, "this string has no closing quote");
    char *to = NEW(char, close - p->at + 1);
    *result = to;
    while (p->at < close) {
        if (*p->at++ != '\\') {
            *to++ = p->at[-1];
            continue;
        }
        static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
        const char *escape = strchr(escapes, *p->at++);
        if (escape)
            *to++ = meanings[escape - escapes];
        else if (p->at[-1] != 'u')
            return fail_at(p, p->at - 2, "unknown escape");
        else if (!parse_code_point(p, &to))
            return false;
    }
    p->at++;
    return true;
}

static bool parse_value(parser *p, json *value, int depth);

// list = "[" (value ("," value)*)? "]"; an object has `string ":"` before each value.
static bool parse_items(parser *p, json *value, int depth) {
    char close = value->kind == JSON_LIST ? ']' : '}';
    if (depth == MAX_DEPTH) return fail_at(p, value->text, format_text("nested more than %d deep", MAX_DEPTH));
    if (accept(p, close)) return true;
    do {
        value->items = grow(value->items, value->count, sizeof(json));
        json *item = &value->items[value->count++];
        if (value->kind == JSON_OBJECT) {
            if (!accept(p, '"')) return expected(p, "a name in double quotes");
            if (!parse_string(p, &item->key)) return false;
            if (!accept(p, ':')) return expected(p, "':'");
        }
        if (!parse_value(p, item, depth + 1)) return false;
    } while (accept(p, ','));
    return accept(p, close) || expected(p, value->kind == JSON_LIST ? "',' or ']'" : "',' or '}'");
}

static bool parse_value(parser *p, json *value, int depth) {
    value->kind = accept(p, '[') ? JSON_LIST : accept(p, '{') ? JSON_OBJECT : accept(p, '"') ? JSON_STRING : JSON_NULL;
    value->text = p->at - (value->kind != JSON_NULL);
    if (value->kind == JSON_STRING) return parse_string(p, &value->string);
    if (value->kind != JSON_NULL) return parse_items(p, value, depth);
    size_t length = number_length(p->at);
    if (length)
        value->kind = JSON_NUMBER;
    else if (strncmp(p->at, "null", 4) == 0)
        length = 4;
    else
        return expected(p, "a number, a list or an object");
    p->at += length;
    return true;
}

static bool parse_file(parser *p, const contents *file, json *root) {
    const char *text = (const char *)file->bytes;
    if (memchr(text, 0, file->size))
        return FAIL("%s is not UTF-8 text: it holds zero bytes, as UTF-16 does", file->path);
    const char *start = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    *p = (parser){file->path, start, text + file->size, start};
    *root = (json){0};
    if (!parse_value(p, root, 0)) return false;
    p->at += strspn(p->at, " \t\r\n");
    return p->at == p->end || expected(p, "nothing after the value");
}

bool json_parse(const contents *file, json *root) {
    parser p;
    return parse_file(&p, file, root);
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
static bool collect_cells(const parser *p, const json *value, const json *model, array *result, uint64_t *count) {
    if (value->kind == JSON_NULL || value->kind == JSON_STRING)
        return fail_at(p, value->text, format_text("expected a number, not %s", json_describe(value)));
    if (value->kind != model->kind || (value->kind == JSON_LIST && value->count != model->count))
        return fail_at(p, value->text,
                       format_text("this is %s, but the first item at its depth is %s", json_describe(value),
                                   json_describe(model)));
    if (value->kind != JSON_LIST) {
        result->cells = grow(result->cells, *count, sizeof *result->cells);
        result->cells[(*count)++] = value;
        return true;
    }
    for (uint64_t index = 0; index < value->count; index++)
        if (!collect_cells(p, &value->items[index], &model->items[0], result, count)) return false;
    return true;
}

bool json_read(contents *file, array *result) {
    parser p;
    json *root = NEW(json, 1);
    if (!parse_file(&p, file, root)) return false;
    for (const json *list = root; list && list->kind == JSON_LIST; list = list->items)
        if (!shape_append(&result->axes, list->count)) return false;
    uint64_t count = 0;
    return collect_cells(&p, root, root, result, &count);
}
