// Bytes to preprocessing tokens. Spliced lines are joined first, and the joints remembered, so that the scanner sees
// plain text and positions still name the lines of the file.
#include "front/c/compiler.h"

#include <string.h>

static const struct {
    const char *text;
    uint8_t kind, word;
} reserved[] = {
    {"typedef", TOKEN_TYPEDEF, 0},
    {"static", TOKEN_STATIC, 0},
    {"extern", TOKEN_EXTERN, 0},
    {"inline", TOKEN_IGNORED, 0},
    {"__inline", TOKEN_IGNORED, 0},
    {"__inline__", TOKEN_IGNORED, 0},
    {"register", TOKEN_IGNORED, 0},
    {"auto", TOKEN_AUTO, 0},
    {"alignas", TOKEN_ALIGNAS, 0},
    {"_Alignas", TOKEN_ALIGNAS, 0},
    {"__attribute__", TOKEN_ATTRIBUTE, 0},
    {"const", TOKEN_CONST, 0},
    {"volatile", TOKEN_VOLATILE, 0},
    {"restrict", TOKEN_RESTRICT, 0},
    {"__restrict", TOKEN_RESTRICT, 0},
    {"__restrict__", TOKEN_RESTRICT, 0},
    {"void", TOKEN_VOID, 0},
    {"_Bool", TOKEN_BOOL, 0},
    {"char", TOKEN_CHAR, 0},
    {"short", TOKEN_SHORT, 0},
    {"int", TOKEN_INT, 0},
    {"long", TOKEN_LONG, 0},
    {"float", TOKEN_FLOAT, 0},
    {"double", TOKEN_DOUBLE, 0},
    {"signed", TOKEN_SIGNED, 0},
    {"unsigned", TOKEN_UNSIGNED, 0},
    {"struct", TOKEN_STRUCT, 0},
    {"union", TOKEN_UNION, 0},
    {"enum", TOKEN_ENUM, 0},
    {"if", TOKEN_IF, 0},
    {"else", TOKEN_ELSE, 0},
    {"switch", TOKEN_SWITCH, 0},
    {"case", TOKEN_CASE, 0},
    {"default", TOKEN_DEFAULT, 0},
    {"while", TOKEN_WHILE, 0},
    {"do", TOKEN_DO, 0},
    {"for", TOKEN_FOR, 0},
    {"break", TOKEN_BREAK, 0},
    {"continue", TOKEN_CONTINUE, 0},
    {"return", TOKEN_RETURN, 0},
    {"goto", TOKEN_GOTO, 0},
    {"sizeof", TOKEN_SIZEOF, 0},
    {"alignof", TOKEN_ALIGNOF, 0},
    {"_Alignof", TOKEN_ALIGNOF, 0},
    {"_Generic", TOKEN_GENERIC, 0},
    {"static_assert", TOKEN_STATIC_ASSERT, 0},
    {"_Static_assert", TOKEN_STATIC_ASSERT, 0},
    {"kernel", TOKEN_NAME, WORD_KERNEL},
    {"constant", TOKEN_NAME, WORD_CONSTANT},
    {"shared", TOKEN_NAME, WORD_SHARED},
    {"precise", TOKEN_NAME, WORD_PRECISE},
    {"noinline", TOKEN_NAME, WORD_NOINLINE},
    {"block_size", TOKEN_NAME, WORD_BLOCK_SIZE},
    {"autodiff", TOKEN_NAME, WORD_AUTODIFF},
    {"derivative", TOKEN_NAME, WORD_DERIVATIVE},
    {"image", TOKEN_NAME, WORD_IMAGE},
    {"volume", TOKEN_NAME, WORD_VOLUME},
    {"tuple", TOKEN_NAME, WORD_TUPLE},
    {"template", TOKEN_NAME, WORD_TEMPLATE},
    {"print", TOKEN_NAME, WORD_PRINT},
    {"assert", TOKEN_NAME, WORD_ASSERT},
    {"assume", TOKEN_NAME, WORD_ASSUME},
    {"unreachable", TOKEN_NAME, WORD_UNREACHABLE},
    {"as", TOKEN_NAME, WORD_AS},
    {"cast", TOKEN_NAME, WORD_CAST},
    {"column_major", TOKEN_NAME, WORD_COLUMN_MAJOR},
    {"offsetof", TOKEN_NAME, WORD_OFFSETOF},
    {"true", TOKEN_NAME, WORD_TRUE},
    {"false", TOKEN_NAME, WORD_FALSE},
    {"NULL", TOKEN_NAME, WORD_NULL},
    {"INFINITY", TOKEN_NAME, WORD_INFINITY},
    {"NAN", TOKEN_NAME, WORD_NAN},
    {"defined", TOKEN_NAME, WORD_DEFINED},
    {"_Pragma", TOKEN_NAME, WORD_PRAGMA},
    {"__LINE__", TOKEN_NAME, WORD_LINE},
    {"__FILE__", TOKEN_NAME, WORD_FILE},
};

c_name *weft__c_name(c_compiler *c, const char *text, size_t length) {
    void **slot = weft__c_slot(c, &c->names, text, length);
    if (!slot || *slot) return slot ? *slot : NULL;
    c_name *name = weft__c_allocate(c, 1, sizeof *name + length + 1);
    if (!name) return NULL;
    name->text = memcpy(name + 1, text, length);
    name->kind = TOKEN_NAME;
    *slot = name;
    return name;
}

void weft__c_names_init(c_compiler *c) {
    for (size_t i = 0; i < WEFT__COUNT_OF(reserved); i++) {
        c_name *name = weft__c_name(c, reserved[i].text, strlen(reserved[i].text));
        if (!name) return;
        name->kind = reserved[i].kind;
        name->word = reserved[i].word;
    }
}

int weft__c_precedence(int kind) {
    switch (kind) {
    case TOKEN_OR: return 1;
    case TOKEN_XOR: return 2;
    case TOKEN_AND: return 3;
    case '|': return 4;
    case '^': return 5;
    case '&': return 6;
    case TOKEN_EQUAL:
    case TOKEN_NOT_EQUAL: return 7;
    case '<':
    case '>':
    case TOKEN_LESS_EQUAL:
    case TOKEN_GREATER_EQUAL: return 8;
    case TOKEN_SHIFT_LEFT:
    case TOKEN_SHIFT_RIGHT: return 9;
    case '+':
    case '-': return 10;
    case '*':
    case '/':
    case '%': return 11;
    default: return 0;
    }
}

static bool is_digit(char x) { return (unsigned)(x - '0') < 10; }
static bool is_letter(char x) { return (unsigned)((x | 0x20) - 'a') < 26 || x == '_'; }
static bool is_line_end(char x) { return x == '\n' || x == '\r'; }

// The length of the splice at a backslash, or 0. Blanks may follow it, since no editor shows them.
static size_t splice_length(const char *backslash, const char *end) {
    const char *p = backslash + 1;
    while (p < end && (*p == ' ' || *p == '\t')) p++;
    if (p == end || !is_line_end(*p)) return 0;
    return (size_t)(p - backslash) + (p[0] == '\r' && p + 1 < end && p[1] == '\n' ? 2 : 1);
}

void weft__c_lexer_open(c_compiler *c, c_lexer *lexer, weft_file file, const char *text, size_t size) {
    *lexer = (c_lexer){.file = file, .line = 1};
    char *copy = weft__c_allocate(c, size + 1, 1), *out = copy;
    if (!copy) return;
    WEFT__LIST(const char *) splices = {0};
    for (const char *end = text + size; text < end;) {
        const char *backslash = memchr(text, '\\', (size_t)(end - text));
        size_t splice = backslash ? splice_length(backslash, end) : 0;
        size_t kept = (size_t)((backslash ? backslash + !splice : end) - text);
        memcpy(out, text, kept);
        out += kept;
        text += kept + splice;
        if (splice) PUSH(c, splices, out);
    }
    PUSH(c, splices, NULL);
    lexer->next = lexer->line_start = copy;
    lexer->end = out;
    lexer->splices = splices.items;
}

static c_position position_of(c_lexer *lexer, const char *p) {
    for (; *lexer->splices && *lexer->splices <= p; lexer->splices++) {
        lexer->line++;
        if (*lexer->splices > lexer->line_start) lexer->line_start = *lexer->splices;
    }
    return (c_position){lexer->file, lexer->line, (uint32_t)(p - lexer->line_start) + 1};
}

static const char *after_line_end(c_lexer *lexer, const char *p) {
    lexer->line++;
    lexer->line_start = p + (p[0] == '\r' && p[1] == '\n' ? 2 : 1);
    return lexer->line_start;
}

static const char *after_block_comment(c_compiler *c, c_lexer *lexer, const char *p) {
    c_position start = position_of(lexer, p);
    for (p += 2; p < lexer->end;) {
        if (p[0] == '*' && p[1] == '/') return p + 2;
        p = is_line_end(*p) ? after_line_end(lexer, p) : p + 1;
    }
    FAIL(c, start, "this comment is never closed");
    return p;
}

// Moves to the next token, and gives its flags.
static uint8_t skip_space(c_compiler *c, c_lexer *lexer) {
    const char *p = lexer->next;
    uint8_t flags = p == lexer->line_start ? STARTS_LINE : 0;
    for (;; flags |= AFTER_SPACE) {
        if (*p == ' ' || *p == '\t' || *p == '\f' || *p == '\v') {
            p++;
        } else if (is_line_end(*p)) {
            p = after_line_end(lexer, p);
            flags |= STARTS_LINE;
        } else if (p[0] == '/' && p[1] == '/') {
            do p += 1 + strcspn(p + 1, "\r\n");
            while (!*p && p < lexer->end);
        } else if (p[0] == '/' && p[1] == '*') {
            p = after_block_comment(c, lexer, p);
        } else {
            lexer->next = p;
            return flags;
        }
    }
}

static const char *after_number(const char *p) {
    for (p++;; p++) {
        bool exponent_sign = (*p == '+' || *p == '-') && ((p[-1] | 0x20) == 'e' || (p[-1] | 0x20) == 'p');
        if (!is_digit(*p) && !is_letter(*p) && *p != '.' && !exponent_sign) return p;
    }
}

// An unclosed quote takes the rest of its line, as one stray token.
static const char *after_quoted(const char *p, const char *end, uint8_t *kind) {
    char quote = *p++;
    while (p < end && *p != quote && !is_line_end(*p)) p += *p == '\\' && p + 1 < end && !is_line_end(p[1]) ? 2 : 1;
    bool closed = p < end && *p == quote;
    *kind = !closed ? TOKEN_STRAY : quote == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
    return p + closed;
}

static const char *taken(const char *end, uint8_t *kind, uint8_t value) {
    *kind = value;
    return end;
}

static const char *after_punctuator(const char *p, uint8_t *kind) {
    bool doubled = p[1] == p[0], equals = p[1] == '=';
    switch (*p) {
    case '<':
    case '>':
        if (doubled && p[2] == '=') return taken(p + 3, kind, TOKEN_COMPOUND_ASSIGN);
        if (doubled) return taken(p + 2, kind, *p == '<' ? TOKEN_SHIFT_LEFT : TOKEN_SHIFT_RIGHT);
        if (equals) return taken(p + 2, kind, *p == '<' ? TOKEN_LESS_EQUAL : TOKEN_GREATER_EQUAL);
        break;
    case '=':
    case '!':
        if (equals) return taken(p + 2, kind, *p == '=' ? TOKEN_EQUAL : TOKEN_NOT_EQUAL);
        break;
    case '+':
    case '-':
        if (doubled) return taken(p + 2, kind, *p == '+' ? TOKEN_INCREMENT : TOKEN_DECREMENT);
        if (p[0] == '-' && p[1] == '>') return taken(p + 2, kind, TOKEN_ARROW);
        if (equals) return taken(p + 2, kind, TOKEN_COMPOUND_ASSIGN);
        break;
    case '&':
    case '|':
        if (doubled) return taken(p + 2, kind, *p == '&' ? TOKEN_AND : TOKEN_OR);
        if (equals) return taken(p + 2, kind, TOKEN_COMPOUND_ASSIGN);
        break;
    case '*':
    case '/':
    case '%':
    case '^':
        if (equals) return taken(p + 2, kind, TOKEN_COMPOUND_ASSIGN);
        break;
    case '#':
        if (doubled) return taken(p + 2, kind, TOKEN_PASTE);
        break;
    case '.':
        if (doubled && p[2] == '.') return taken(p + 3, kind, TOKEN_ELLIPSIS);
        break;
    case '(':
    case ')':
    case '[':
    case ']':
    case '{':
    case '}':
    case ',':
    case ';':
    case ':':
    case '?':
    case '~': break;
    default: {
        const char *end = p + 1;
        while ((*p & 0x80) && (*end & 0xC0) == 0x80 && end < p + 4) end++;
        return taken(end, kind, TOKEN_STRAY);
    }
    }
    return taken(p + 1, kind, (uint8_t)*p);
}

void weft__c_lex(c_compiler *c, c_lexer *lexer, c_token *token) {
    *token = (c_token){.text = "", .flags = STARTS_LINE};
    if (c->stopped) return;
    uint8_t flags = skip_space(c, lexer), kind = TOKEN_NAME;
    const char *start = lexer->next, *p = start;
    token->position = position_of(lexer, start);
    if (start == lexer->end) return;

    if (is_letter(*p)) {
        while (is_letter(*p) || is_digit(*p)) p++;
    } else if (is_digit(*p) || (*p == '.' && is_digit(p[1]))) {
        p = taken(after_number(p), &kind, TOKEN_NUMBER);
    } else if (*p == '"' || *p == '\'') {
        p = after_quoted(p, lexer->end, &kind);
    } else {
        p = after_punctuator(p, &kind);
    }
    lexer->next = p;
    if (p - start > MAX_TOKEN_BYTES) {
        FAIL_LIMIT(c, token->position, "this token is longer than %d bytes", MAX_TOKEN_BYTES);
        return;
    }
    if (kind == TOKEN_NAME) {
        c_name *name = weft__c_name(c, start, (size_t)(p - start));
        if (c->names.count > MAX_NAMES)
            FAIL_LIMIT(c, token->position, "the source has more than %d different names", MAX_NAMES);
        if (c->stopped) return;
        token->name = name;
    } else {
        token->text = start;
    }
    token->length = (uint16_t)(p - start);
    token->kind = kind;
    token->flags = flags;
}
