// Expression text to a tree, by recursive descent. Each rule appends its terms, and leaves its value as the last one.
#include "array/expression.h"

#include "base/number.h"
#include "base/text.h"
#include "runtime/runtime.h"

#include <string.h>

enum { LONGEST_TEXT = 16 << 20, DEEPEST = 200 };

typedef struct parser {
    weft_expression *expression;
    const char *label;
    weft_error **error;
    const char *at; // the next token, past any space
    const char *line_start;
    uint32_t line, depth;
    weft__arena scratch;
    WEFT__LIST(uint32_t) arguments; // of the calls and lists that are open
} parser;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// Bytes of UTF-8 count as letters, so that a name may be in any script.
static bool starts_name(char c) { return is_letter(c) || (unsigned char)c >= 0x80; }

static size_t name_length(const char *at) {
    size_t length = 0;
    while (starts_name(at[length]) || is_digit(at[length])) length++;
    return length;
}

static void advance(parser *p, size_t length) {
    for (p->at += length; *p->at && strchr(" \t\r\n", *p->at); p->at++)
        if (*p->at == '\n' || (*p->at == '\r' && p->at[1] != '\n')) {
            p->line++;
            p->line_start = p->at + 1;
        }
}

static bool accept(parser *p, char c) {
    if (*p->at != c) return false;
    advance(p, 1);
    return true;
}

// A term at the next token.
static weft__term here(const parser *p, weft__term_kind kind) {
    return (weft__term){.kind = kind, .line = p->line, .column = (uint32_t)(p->at - p->line_start) + 1, .text = p->at};
}

static bool fail_at(parser *p, weft__term place, const char *message) {
    weft__fail_at_term(p->error, WEFT_ERR_COMPILE, p->label, p->expression, &place, "%s", message);
    return false;
}

static bool fail(parser *p, const char *message) { return fail_at(p, here(p, WEFT__TERM_NAME), message); }

static bool fail_memory(parser *p) {
    weft__fail_memory(p->error);
    return false;
}

// After a whole operand. Operators of other languages get advice.
static bool fail_expecting(parser *p, const char *message) {
    switch (*p->at) {
    case '%': return fail(p, "there is no '%' operator");
    case '^': return fail(p, "there is no '^' operator: write pow(base, exponent)");
    case '?': return fail(p, "there is no '?:' operator: write select(condition, then, otherwise)");
    case '[': return fail(p, "there is no indexing: pick lanes with a swizzle such as .xy");
    case '&':
    case '|': return fail(p, "there are no logical or bitwise operators");
    default: return fail(p, message);
    }
}

static uint32_t last(const parser *p) { return p->expression->terms.count - 1; }

static bool append(parser *p, weft__term term, size_t text_length) {
    return weft__expression_append(p->expression, term, text_length) || fail_memory(p);
}

// `left` is the first argument if there are two.
static bool append_operation(parser *p, weft__term term, size_t text_length, uint32_t count, uint32_t left) {
    uint32_t arguments[] = {left, last(p)};
    term.count = count;
    term.arguments = arguments + 2 - count;
    return append(p, term, text_length);
}

static bool parse_expression(parser *p);

// number: (digits ['.' [digits]] | '.' digits) [('e' | 'E') ['+' | '-'] digits]
static bool parse_number(parser *p) {
    const char *end = p->at;
    while (is_digit(*end)) end++;
    if (*end == '.') end++;
    while (is_digit(*end)) end++;
    if (*end == 'e' || *end == 'E') {
        const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
        if (!is_digit(*digits)) return fail(p, "this number's exponent has no digits");
        for (end = digits; is_digit(*end);) end++;
    }
    if (starts_name(*end) || (*end == '.' && !is_letter(end[1])))
        return fail(p, "a number is decimal and has no suffix, such as 2, .5 or 1e-3");
    weft__term term = here(p, WEFT__TERM_NUMBER);
    term.number = weft__parse_double(p->at, NULL);
    advance(p, (size_t)(end - p->at));
    return append(p, term, 0);
}

// string: '"' characters '"' | "'" characters "'"
static bool parse_string(parser *p) {
    weft__term term = here(p, WEFT__TERM_STRING);
    size_t length = 0;
    for (term.text++; term.text[length] != *p->at; length++)
        if ((unsigned char)term.text[length] < ' ') return fail(p, "this string has no closing quote");
    advance(p, length + 2);
    return append(p, term, length);
}

// items: [expression {',' expression}] close
static bool parse_items(parser *p, weft__term term, size_t text_length, char close) {
    uint32_t first = p->arguments.count;
    if (!accept(p, close)) {
        do {
            weft__term item = here(p, WEFT__TERM_NUMBER);
            if (!parse_expression(p)) return false;
            if (term.kind == WEFT__TERM_LIST && p->expression->terms.items[last(p)].kind != WEFT__TERM_NUMBER)
                return fail_at(p, item, "a list holds only numbers");
            if (!WEFT__PUSH(&p->scratch, p->arguments, last(p))) return fail_memory(p);
        } while (accept(p, ','));
        if (!accept(p, close)) return fail_expecting(p, close == ')' ? "expected ',' or ')'" : "expected ',' or ']'");
    }
    term.count = p->arguments.count - first;
    term.arguments = term.count ? p->arguments.items + first : NULL;
    p->arguments.count = first;
    return append(p, term, text_length);
}

// primary: number | string | name | name '(' items | '[' items | '(' expression ')'
static bool parse_primary(parser *p) {
    if (is_digit(*p->at) || (*p->at == '.' && is_digit(p->at[1]))) return parse_number(p);
    if (*p->at == '"' || *p->at == '\'') return parse_string(p);
    weft__term term = here(p, WEFT__TERM_LIST);
    if (accept(p, '[')) return parse_items(p, term, 0, ']');
    if (accept(p, '(')) return parse_expression(p) && (accept(p, ')') || fail_expecting(p, "expected ')'"));
    if (*p->at == '+') return fail(p, "there is no unary '+'");
    if (!starts_name(*p->at)) return fail(p, *p->at ? "expected a value" : "expected a value, but the text ends");

    size_t length = name_length(p->at);
    advance(p, length);
    term.kind = accept(p, '(') ? WEFT__TERM_CALL : WEFT__TERM_NAME;
    return term.kind == WEFT__TERM_CALL ? parse_items(p, term, length, ')') : append(p, term, length);
}

// postfix: primary {'.' name}
static bool parse_postfix(parser *p) {
    if (!parse_primary(p)) return false;
    while (accept(p, '.')) {
        if (!starts_name(*p->at)) return fail(p, "expected lanes after '.', such as .xy");
        weft__term term = here(p, WEFT__TERM_SWIZZLE);
        size_t length = name_length(p->at);
        advance(p, length);
        if (!append_operation(p, term, length, 1, 0)) return false;
    }
    return true;
}

static bool parse_unary(parser *p);

// A negated number is a number, so that it can stand wherever a literal must.
static bool parse_negation(parser *p) {
    weft__term term = here(p, WEFT__TERM_CALL);
    advance(p, 1);
    if (!parse_unary(p)) return false;
    weft__term *operand = &p->expression->terms.items[last(p)];
    if (operand->kind != WEFT__TERM_NUMBER) return append_operation(p, term, 1, 1, 0);
    operand->number = -operand->number;
    operand->line = term.line;
    operand->column = term.column;
    return true;
}

// unary: '-' unary | postfix
static bool parse_unary(parser *p) {
    // Every cycle of rules passes through here.
    if (p->depth > DEEPEST) {
        weft__term place = here(p, WEFT__TERM_NAME);
        weft__fail_at_term(p->error, WEFT_ERR_LIMIT, p->label, p->expression, &place,
                           "the expression nests more than %d deep", DEEPEST);
        return false;
    }
    p->depth++;
    bool parsed = *p->at == '-' ? parse_negation(p) : parse_postfix(p);
    p->depth--;
    return parsed;
}

static bool parse_right_operand(parser *p, size_t operator_length, bool (*parse_operand)(parser *)) {
    weft__term term = here(p, WEFT__TERM_CALL);
    uint32_t left = last(p);
    advance(p, operator_length);
    return parse_operand(p) && append_operation(p, term, operator_length, 2, left);
}

// product: unary {('*' | '/') unary}
static bool parse_product(parser *p) {
    bool parsed = parse_unary(p);
    while (parsed && (*p->at == '*' || *p->at == '/')) {
        if (!strncmp(p->at, "**", 2)) return fail(p, "there is no '**' operator: write pow(base, exponent)");
        parsed = parse_right_operand(p, 1, parse_unary);
    }
    return parsed;
}

// sum: product {('+' | '-') product}
static bool parse_sum(parser *p) {
    bool parsed = parse_product(p);
    while (parsed && (*p->at == '+' || *p->at == '-')) parsed = parse_right_operand(p, 1, parse_product);
    return parsed;
}

static size_t comparison_length(const char *at) {
    if (*at == '<' || *at == '>') return at[1] == '=' ? 2 : 1;
    return (*at == '=' || *at == '!') && at[1] == '=' ? 2 : 0;
}

// expression: sum [('<' | '<=' | '>' | '>=' | '==' | '!=') sum]
static bool parse_expression(parser *p) {
    if (!parse_sum(p)) return false;
    size_t length = comparison_length(p->at);
    if (!length) return true;
    if (!parse_right_operand(p, length, parse_sum)) return false;
    return !comparison_length(p->at) || fail(p, "comparisons do not chain: multiply them to ask for both");
}

weft_expression *weft__expression_parse(const char *text, const char *label, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!strncmp(text, "\xEF\xBB\xBF", 3)) text += 3; // a byte order mark
    size_t size = strnlen(text, LONGEST_TEXT + 1);
    if (size > LONGEST_TEXT) {
        weft__fail(error, WEFT_ERR_LIMIT, "%s: error: the text is longer than the limit of %d MiB", label,
                   LONGEST_TEXT >> 20);
        return NULL;
    }
    weft_expression *expression = weft_expression_create(error);
    if (!expression) return NULL;
    const char *source = expression->source = weft__arena_string(&expression->arena, text, size);
    parser p = {
        .expression = expression, .label = label, .error = error, .at = source, .line_start = source, .line = 1};
    bool parsed = source || fail_memory(&p);
    if (parsed) {
        advance(&p, 0);
        parsed = parse_expression(&p) && (!*p.at || fail_expecting(&p, "expected an operator or the end of the text"));
    }
    weft__arena_free(&p.scratch);
    if (parsed) return expression;
    weft_expression_release(expression);
    return NULL;
}

weft_expression *weft_expression_parse(const char *text, weft_error **error) {
    if (text) return weft__expression_parse(text, "expression", error);
    weft__fail_null(error, __func__, "text");
    return NULL;
}
