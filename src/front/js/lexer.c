// Source text to tokens. What cannot be read becomes a token too, so that errors come in the order of the source.
#include "base/number.h"
#include "base/text.h"
#include "front/js/syntax.h"

#include <math.h>
#include <string.h>

typedef struct spelling {
    js_token_kind kind;
    const char *text;
} spelling;

#define SPELLING(id, text) {JS_##id, text},
static const spelling punctuators[] = {JS_PUNCTUATORS(SPELLING)}, keywords[] = {JS_KEYWORDS(SPELLING)};

static const struct {
    const char *word, *reason;
} refused_words[] = {
    {"new", "a kernel cannot use 'new': write an array as [0, 0, 0], or as Array(3).fill(0)"},
    {"throw", "a kernel cannot throw exceptions"},
    {"try", "a kernel cannot catch exceptions"},
    {"catch", "a kernel cannot catch exceptions"},
    {"finally", "a kernel cannot catch exceptions"},
    {"class", "a kernel cannot define classes"},
    {"extends", "a kernel cannot define classes"},
    {"super", "a kernel cannot define classes"},
    {"null", "a kernel cannot use null: its values are numbers, booleans and arrays"},
    {"typeof", "a kernel cannot use 'typeof', since it has no strings"},
    {"instanceof", "a kernel cannot use 'instanceof', since it has no objects"},
    {"in", "a kernel cannot use 'in': count through an array with for (let i = 0; i < a.length; i++)"},
    {"delete", "a kernel cannot use 'delete', since it has no objects"},
    {"with", "a kernel cannot use 'with'"},
    {"import", "a kernel cannot import modules"},
    {"export", "a kernel's source has no 'export': it is helper functions, then the kernel"},
    {"enum", "'enum' is a reserved word"},
};

js_name *weft__js_name(js_parser *p, const char *text, size_t length) {
    weft__arena *arena = &p->program->arena;
    void **slot = weft__map_slot(&p->program->names, arena, text, length);
    if (slot && *slot) return *slot;
    js_name *name = WEFT__NEW(arena, js_name, 1);
    const char *copy = weft__arena_string(arena, text, length);
    if (!slot || !name || !copy) {
        weft__fail_memory(&p->error);
        return NULL;
    }
    *name = (js_name){.text = copy, .kind = JS_NAME};
    for (size_t i = 0; i < WEFT__COUNT_OF(keywords); i++)
        if (!strcmp(copy, keywords[i].text)) name->kind = keywords[i].kind;
    for (size_t i = 0; i < WEFT__COUNT_OF(refused_words); i++)
        if (!strcmp(copy, refused_words[i].word))
            *name = (js_name){.text = copy, .kind = JS_REFUSED, .refusal = refused_words[i].reason};
    return *slot = name;
}

// The text ends in a zero byte, so looking one past any other byte is safe.
typedef struct lexer {
    js_parser *p;
    const char *next, *end, *line_start;
    uint32_t file, line;
    weft__text scratch;
} lexer;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static int digit_value(char c) {
    if (is_digit(c)) return c - '0';
    return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : 16;
}

// Yields the character's length in bytes, or 0 if it is not UTF-8.
static int decode(const char *text, uint32_t *code) {
    unsigned char first = (unsigned char)text[0];
    int length = first < 0x80 ? 1 : first < 0xC2 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : first < 0xF5 ? 4 : 0;
    *code = length > 1 ? first & (0x7FU >> length) : first;
    for (int i = 1; i < length; i++) {
        if (((unsigned char)text[i] & 0xC0) != 0x80) return 0;
        *code = *code << 6 | ((unsigned char)text[i] & 0x3F);
    }
    return length;
}

static bool ends_line(uint32_t c) { return c == '\n' || c == '\r' || c == 0x2028 || c == 0x2029; }

static bool is_space(uint32_t c) {
    return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == 0xA0 || c == 0xFEFF || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200A) || c == 0x202F || c == 0x205F || c == 0x3000;
}

// Past ASCII this takes everything but the blocks of punctuation and symbols, which is more than JavaScript does.
static bool is_word_character(uint32_t c) {
    if (c < 0x80) return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit((char)c) || c == '_' || c == '$';
    if (c < 0xC0) return c == 0xAA || c == 0xB5 || c == 0xB7 || c == 0xBA;
    if (c >= 0x2000 && c < 0x2070) return c == 0x200C || c == 0x200D || c == 0x203F || c == 0x2040 || c == 0x2054;
    bool is_symbol = c == 0xD7 || c == 0xF7 || (c >= 0x2190 && c < 0x2C00) || (c >= 0x1F000 && c < 0x1FB00);
    return !is_symbol && !is_space(c) && c <= 0x10FFFF;
}

// Steps over one character, and yields whether it ends a line.
static bool advance(lexer *l) {
    uint32_t code;
    int length = decode(l->next, &code);
    l->next += length ? length : 1;
    if (code == '\n' || (code == '\r' && *l->next != '\n')) {
        l->line++;
        l->line_start = l->next;
    }
    return length && ends_line(code);
}

static bool skip_comment(lexer *l, js_token *token) {
    if (l->next[0] != '/') return false;
    if (l->next[1] == '/') {
        while (l->next < l->end && !advance(l)) continue;
        token->starts_line = true;
        return true;
    }
    if (l->next[1] != '*') return false;
    const char *close = l->next + 2;
    while (close < l->end && (close[0] != '*' || close[1] != '/')) close++;
    if (close == l->end) return false;
    while (l->next < close) token->starts_line |= advance(l);
    l->next = close + 2;
    return true;
}

static void skip_blanks(lexer *l, js_token *token) {
    for (uint32_t code; l->next < l->end;) {
        if (decode(l->next, &code) && (is_space(code) || ends_line(code)))
            token->starts_line |= advance(l);
        else if (!skip_comment(l, token))
            return;
    }
}

static void refuse(js_token *token, const char *reason) {
    token->kind = JS_REFUSED;
    token->refusal = reason;
}

// \uXXXX or \u{X...}. Yields its length, or 0.
static int read_escape(const char *text, uint32_t *code) {
    if (text[1] != 'u') return 0;
    bool braced = text[2] == '{';
    int length = 2 + braced;
    for (*code = 0; digit_value(text[length]) < 16 && length < (braced ? 10 : 6); length++)
        *code = *code * 16 + (uint32_t)digit_value(text[length]);
    if (braced) return text[length] == '}' ? length + 1 : 0;
    return length == 6 ? length : 0;
}

static void read_word(lexer *l, js_token *token) {
    l->scratch.size = 0;
    for (;;) {
        uint32_t code;
        int length = *l->next == '\\' ? read_escape(l->next, &code) : decode(l->next, &code);
        if (!length || !is_word_character(code)) break;
        weft__text_put_code_point(&l->scratch, code);
        l->next += length;
    }
    if (!l->scratch.size) {
        uint32_t code;
        refuse(token, decode(l->next, &code) ? "this character is not part of JavaScript" : "the source is not UTF-8");
        advance(l);
        return;
    }
    token->name = weft__js_name(l->p, l->scratch.data, l->scratch.size);
    if (!token->name) return;
    token->kind = token->name->kind;
    token->refusal = token->name->refusal;
}

// Copies digits to the scratch text, without the separators between them, and yields whether there were any.
static bool read_digits(lexer *l, int base) {
    const char *first = l->next;
    for (; digit_value(*l->next) < base; l->next++) {
        weft__text_append(&l->scratch, l->next, 1);
        if (l->next[1] == '_' && digit_value(l->next[2]) < base) l->next++;
    }
    return l->next > first;
}

// For a base that is a power of two. Digits past the first 60 bits only say which way to round.
static double whole_value(const char *digits, int base) {
    uint64_t leading = 0;
    double scale = 1;
    for (; *digits; digits++) {
        bool full = leading >> 60;
        leading = full ? leading | (*digits != '0') : leading * (uint64_t)base + (uint64_t)digit_value(*digits);
        if (full) scale *= base;
    }
    return (double)leading * scale;
}

static void read_number(lexer *l, js_token *token) {
    int prefix = l->next[0] == '0' ? l->next[1] | 32 : 0;
    int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    if (base != 10) l->next += 2;
    // Outside strict mode 017 is octal, though 019 is not.
    if (base == 10 && prefix && is_digit(l->next[1]) && !is_digit(l->next[strspn(l->next, "01234567")])) base = 8;
    l->scratch.size = 0;
    bool valid = read_digits(l, base);
    if (base == 10 && *l->next == '.') {
        weft__text_append(&l->scratch, l->next++, 1);
        valid |= read_digits(l, 10);
    }
    if (base == 10 && (*l->next | 32) == 'e') {
        weft__text_append(&l->scratch, l->next++, 1);
        if (*l->next == '+' || *l->next == '-') weft__text_append(&l->scratch, l->next++, 1);
        valid = read_digits(l, 10);
    }
    uint32_t code;
    if (!valid || (decode(l->next, &code) && is_word_character(code))) {
        refuse(token, *l->next == 'n'   ? "a kernel cannot use BigInt"
                      : *l->next == 'f' ? "this is not a valid number: JavaScript has no 'f' suffix"
                                        : "this is not a valid number");
        return;
    }
    const char *digits = weft__text_string(&l->scratch);
    token->kind = JS_NUMBER;
    token->number = base == 10 ? weft__parse_double(digits, NULL) : whole_value(digits, base);
}

static void read_string(lexer *l, js_token *token) {
    char quote = *l->next++;
    const char *first = l->next;
    while (l->next < l->end && *l->next != quote && *l->next != '\n' && *l->next != '\r') {
        if (*l->next == '\\' && l->next + 1 < l->end) l->next++;
        advance(l);
    }
    if (*l->next != quote) {
        refuse(token, "this string is never closed");
        return;
    }
    token->kind = JS_STRING;
    token->name = weft__js_name(l->p, first, (size_t)(l->next++ - first));
}

static bool has_compound_form(js_token_kind kind) {
    return kind < JS_NUMBER ? strchr("+-*/%&|^", (int)kind) != NULL
                            : kind == JS_UNSIGNED_SHIFT || (kind >= JS_POWER && kind <= JS_COALESCE);
}

static void read_punctuator(lexer *l, js_token *token) {
    size_t length = 1;
    token->kind = (js_token_kind)*l->next;
    for (size_t i = 0; i < WEFT__COUNT_OF(punctuators) && length == 1; i++)
        if (!strncmp(l->next, punctuators[i].text, strlen(punctuators[i].text))) {
            token->kind = punctuators[i].kind;
            length = strlen(punctuators[i].text);
        }
    l->next += length;
    if (token->kind == '=') token->kind = JS_ASSIGN;
    if (*l->next == '=' && has_compound_form(token->kind)) {
        token->op = token->kind;
        token->kind = JS_ASSIGN;
        l->next++;
    }
}

static js_token read_token(lexer *l) {
    js_token token = {0};
    skip_blanks(l, &token);
    token.at = (js_position){l->file, l->line, (uint32_t)(l->next - l->line_start) + 1};
    token.text = l->next;
    if (l->next == l->end) return token;
    char c = *l->next;
    if (c == '/' && l->next[1] == '*')
        refuse(&token, "this comment is never closed");
    else if (c == '`')
        refuse(&token, "a kernel cannot use strings: its values are numbers, booleans and arrays");
    else if (c == '?' && l->next[1] == '.' && !is_digit(l->next[2]))
        refuse(&token, "a kernel cannot use '?.': a read out of range gives 0, not undefined, so test the index");
    else if (is_digit(c) || (c == '.' && is_digit(l->next[1])))
        read_number(l, &token);
    else if (c == '"' || c == '\'')
        read_string(l, &token);
    else if (c && strchr("{}()[];,<>+-*/%&|^!~?:=.", c))
        read_punctuator(l, &token);
    else
        read_word(l, &token);
    token.length = (uint32_t)(l->next - token.text);
    return token;
}

void weft__js_lex(js_parser *p, uint32_t file) {
    const weft__js_text *text = &p->program->texts.items[file];
    lexer l = {p, text->text, text->text + text->size, text->text, file, .line = 1};
    weft__text tokens = {0};
    uint32_t count = 0, open = 0; // the innermost open `(`, counted from 1; until it closes, its partner is the next
    for (bool stopped = false, ended = false; !ended && !tokens.failed; count++) {
        if (++p->token_count == JS_MOST_TOKENS) {
            weft__js_report(p->program, &p->error, WEFT_ERR_LIMIT, (js_position){file, l.line, 1},
                            "the source is too large: it has more than 524288 tokens");
            stopped = true;
        }
        js_token token = stopped ? (js_token){.text = l.end, .at = {file, l.line, 1}} : read_token(&l);
        if (token.kind == '(') {
            token.partner = open;
            open = count + 1;
        } else if (token.kind == ')' && open) {
            js_token *opener = (js_token *)(void *)tokens.data + (open - 1);
            open = opener->partner;
            opener->partner = count;
        }
        weft__text_append(&tokens, &token, sizeof token);
        ended = token.kind == JS_END;
        stopped = token.kind == JS_REFUSED && !token.name;
    }
    if (tokens.failed || l.scratch.failed) weft__fail_memory(&p->error);
    weft__text_free(&l.scratch);
    p->token = p->tokens = (js_token *)(void *)tokens.data;
    for (uint32_t next; open && !p->error; open = next) {
        next = p->tokens[open - 1].partner;
        p->tokens[open - 1].partner = 0;
    }
}
