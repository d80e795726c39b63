#include "json.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 128 };

typedef struct parser {
    weft__json_reader *reader;
    const char *at, *end;
} parser;

static bool fail_at(const parser *p, const char *at, const char *message) {
    p->reader->failed_at = at;
    snprintf(p->reader->failure, sizeof p->reader->failure, "%s", message);
    return false;
}

static bool expected(const parser *p, const char *what) {
    char message[sizeof p->reader->failure];
    snprintf(message, sizeof message, "expected %s%s", what, p->at == p->end ? ", but the text ends" : "");
    return fail_at(p, p->at, message);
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
    char *to = p->reader->enlarge(p->reader->user, NULL, 0, (size_t)(close - p->at) + 1);
    if (!to) return false;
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
    if (depth == MAX_DEPTH) return fail_at(p, value->text, "nested more than 128 deep");
    if (accept(p, close)) return true;
    do {
        size_t size = value->count * sizeof(json);
        if (!(value->count & (value->count - 1))) // the capacity is the next power of two
            value->items = p->reader->enlarge(p->reader->user, value->items, size, size ? 2 * size : sizeof(json));
        if (!value->items) return false;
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
    size_t length = p->reader->number_length(p->at);
    if (length)
        value->kind = JSON_NUMBER;
    else if (strncmp(p->at, "null", 4) == 0)
        length = 4;
    else
        return expected(p, "a number, a list or an object");
    p->at += length;
    return true;
}

static const char *after_byte_order_mark(const char *text) {
    return text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

bool weft__json_parse(weft__json_reader *reader, json *root) {
    parser p = {reader, after_byte_order_mark(reader->text), reader->text + reader->size};
    *root = (json){0};
    if (!parse_value(&p, root, 0)) return false;
    p.at += strspn(p.at, " \t\r\n");
    return p.at == p.end || expected(&p, "nothing after the value");
}

void weft__json_locate(const char *text, const char *at, uint64_t *line, uint64_t *column) {
    const char *line_start = after_byte_order_mark(text);
    *line = 1;
    for (const char *c = line_start; c < at; c++)
        if (*c == '\n') ++*line, line_start = c + 1;
    *column = (uint64_t)(at - line_start) + 1;
}
