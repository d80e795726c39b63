// print, assert, assume and unreachable: the built-ins that take a string, which never becomes a value.
#include "front/c/parser.h"

#include <string.h>

enum { LONGEST_QUOTE = 200 };

// Frees `text`.
static const char *keep(c_compiler *c, weft__text *text, c_position position) {
    if (text->failed) weft__c_fail_memory(c);
    if (strlen(weft__text_string(text)) != text->size) FAIL(c, position, "a message cannot hold a zero byte");
    char *copy = weft__c_allocate(c, text->size + 1, 1);
    if (copy) memcpy(copy, weft__text_string(text), text->size);
    weft__text_free(text);
    return copy;
}

static const char *parse_message(c_compiler *c) {
    c_position position = c->token->position;
    weft__text text = weft__c_parse_string(c);
    return keep(c, &text, position);
}

static bool at_string_argument(const c_compiler *c) {
    const c_token *token = c->token;
    while (token->kind == TOKEN_STRING) token++;
    return token > c->token && (token->kind == ',' || token->kind == ')');
}

// The first {} of a format, or NULL.
static const char *next_placeholder(const char *format) {
    for (format = strchr(format, '{'); format && format[1] != '}'; format = strchr(format, '{'))
        format += format[1] == '{' ? 2 : 1;
    return format;
}

static void put_escaped(weft__text *format, const char *text) {
    for (; text && *text; text++) {
        if (*text == '{' || *text == '}') weft__text_append(format, text, 1);
        weft__text_append(format, text, 1);
    }
}

// string {',' (string | assignment)}. A string argument is written into the format.
static const char *parse_print(c_compiler *c, c_node **link) {
    c_position position = c->token->position;
    const char *rest = parse_message(c);
    weft__text format = {0};
    while (rest && accept(c, ',')) {
        const char *placeholder = next_placeholder(rest);
        bool is_text = at_string_argument(c);
        if (!placeholder) {
            FAIL(c, c->token->position, "the format has no {} for this argument%s",
                 strpbrk(rest, "%:") ? ": there are no forms like %d or {:.2f}" : "");
            break;
        }
        weft__text_append(&format, rest, (size_t)(placeholder - rest) + (is_text ? 0 : 2));
        rest = placeholder + 2;
        if (is_text)
            put_escaped(&format, parse_message(c));
        else if ((*link = weft__c_parse_assignment(c)))
            link = &(*link)->next;
    }
    if (rest) weft__text_put(&format, rest);
    return keep(c, &format, position);
}

// assignment [',' string]. With no message, the condition is quoted.
static const char *parse_check(c_compiler *c, c_node **condition) {
    const c_token *first = c->token;
    *condition = weft__c_parse_assignment(c);
    if (accept(c, ',')) return parse_message(c);
    weft__text quote = {0};
    for (const c_token *token = first; token < c->token && quote.size <= LONGEST_QUOTE; token++)
        weft__text_format(&quote, "%s%.*s", token > first && token->flags & AFTER_SPACE ? " " : "", SPELLED(token));
    if (quote.size > LONGEST_QUOTE) weft__text_put(&quote, " ...");
    return keep(c, &quote, first->position);
}

// 'print' '(' print ')' | ('assert' | 'assume') '(' check ')' | 'unreachable' '(' [string] ')'
c_node *weft__c_parse_report(c_compiler *c) {
    const c_token *token = take(c);
    c_word word = token->name->word;
    c_node *arguments = NULL;
    const char *message = NULL;
    weft__c_expect(c, '(');
    if (word == WORD_PRINT)
        message = parse_print(c, &arguments);
    else if (word != WORD_UNREACHABLE)
        message = parse_check(c, &arguments);
    else if (!at(c, ')'))
        message = parse_message(c);
    weft__c_expect(c, ')');
    c_node *node = weft__c_new_call(c, NODE_REPORT, token->position, arguments);
    if (!node) return NULL;
    node->op = word;
    node->message = message;
    return node;
}
