// Tokens, the names that they spell, and the values of literals.
#ifndef WEFT_FRONT_C_TOKEN_H
#define WEFT_FRONT_C_TOKEN_H

#include "base/text.h"

#include <weft/builder.h>

typedef struct c_compiler c_compiler;

typedef struct c_position {
    weft_file file;
    uint32_t line, column;
} c_position;

// A punctuator of one character is that character.
enum {
    TOKEN_END = 0,
    TOKEN_NAME = 128,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,
    TOKEN_STRAY, // an error only if it survives preprocessing

    TOKEN_ARROW,
    TOKEN_INCREMENT,
    TOKEN_DECREMENT,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_XOR,             // GLSL's `^^`
    TOKEN_COMPOUND_ASSIGN, // `+=` and the like: its text says which
    TOKEN_ELLIPSIS,
    TOKEN_PASTE,

    // Only inside the preprocessor.
    TOKEN_PARAMETER, // in a macro's body; `length` is its number
    TOKEN_MACRO_END, // the macro of this name may be expanded again

    // The preprocessor turns names into keywords as it hands them on. Those up to TOKEN_ENUM start a declaration.
    TOKEN_TYPEDEF,
    TOKEN_STATIC,
    TOKEN_EXTERN,
    TOKEN_IGNORED, // inline, register
    TOKEN_AUTO,
    TOKEN_ALIGNAS,
    TOKEN_ATTRIBUTE,
    TOKEN_CONST,
    TOKEN_VOLATILE,
    TOKEN_RESTRICT,
    TOKEN_VOID,
    TOKEN_BOOL,
    TOKEN_CHAR,
    TOKEN_SHORT,
    TOKEN_INT,
    TOKEN_LONG,
    TOKEN_FLOAT,
    TOKEN_DOUBLE,
    TOKEN_SIGNED,
    TOKEN_UNSIGNED,
    TOKEN_STRUCT,
    TOKEN_UNION,
    TOKEN_ENUM,
    TOKEN_IF,
    TOKEN_ELSE,
    TOKEN_SWITCH,
    TOKEN_CASE,
    TOKEN_DEFAULT,
    TOKEN_WHILE,
    TOKEN_DO,
    TOKEN_FOR,
    TOKEN_BREAK,
    TOKEN_CONTINUE,
    TOKEN_RETURN,
    TOKEN_GOTO,
    TOKEN_SIZEOF,
    TOKEN_ALIGNOF,
    TOKEN_GENERIC,
    TOKEN_STATIC_ASSERT,
};

// Words that mean something only in certain places, so that they stay free as names: `float kernel[9]` is good C.
typedef enum c_word {
    WORD_NONE,
    WORD_KERNEL, // these five are specifiers when another word follows
    WORD_CONSTANT,
    WORD_SHARED,
    WORD_PRECISE,
    WORD_NOINLINE,
    WORD_BLOCK_SIZE,
    WORD_AUTODIFF,
    WORD_DERIVATIVE,
    WORD_TEMPLATE,
    WORD_IMAGE, // these three take types
    WORD_VOLUME,
    WORD_TUPLE,
    WORD_PRINT, // these four take a string
    WORD_ASSERT,
    WORD_ASSUME,
    WORD_UNREACHABLE,
    WORD_AS,
    WORD_CAST,
    WORD_COLUMN_MAJOR,
    WORD_OFFSETOF,
    WORD_TRUE,
    WORD_FALSE,
    WORD_NULL,
    WORD_INFINITY,
    WORD_NAN,
    WORD_DEFINED,
    WORD_LINE,
    WORD_FILE,
    WORD_PRAGMA,
} c_word;

// There is one for each spelling, and it holds all that the spelling means at present.
typedef struct c_name {
    const char *text;
    struct c_macro *macro;
    struct c_symbol *symbol, *tag;
    const struct c_type *built_in_type;
    uint32_t parameter; // counted from 1, while a #define is read
    uint8_t kind;       // TOKEN_NAME or a keyword
    uint8_t word;
    bool built_in_type_known;
    bool expanding;
    bool names_member_template;
    bool declared_extern; // as a value, which then needs a definition
} c_name;

enum {
    AFTER_SPACE = 1,
    STARTS_LINE = 2,
    NEVER_EXPAND = 4, // met inside its own macro's expansion
};

typedef struct c_token {
    union {
        c_name *name;     // of a name or a keyword
        const char *text; // of any other; not followed by a zero byte
    };
    c_position position;
    uint16_t length;
    uint8_t kind, flags;
} c_token;

static inline bool is_word(const c_token *token) { return token->kind == TOKEN_NAME || token->kind >= TOKEN_TYPEDEF; }
static inline const char *spelling(const c_token *token) { return is_word(token) ? token->name->text : token->text; }

// What tokens count for against the limits on expansion. Each use of a long one reads all of it again.
static inline size_t weight_of(const c_token *first, const c_token *end) {
    size_t weight = 0;
    for (; first < end; first++) weight += first->length < 64 ? 1 : first->length / 8;
    return weight;
}

// For printing a token with "%.*s".
#define SPELLED(token) (int)((token)->length < 80 ? (token)->length : 80), spelling(token)

// How tightly a binary operator binds, from 1 for `||` to 11 for `*`; 0 for any other token.
int weft__c_precedence(int kind);
enum { PRECEDENCE_LEVELS = 11 };

// ---- lexer.c ----

typedef struct c_lexer {
    const char *next, *end, *line_start;
    const char *const *splices; // where lines were joined; ends with NULL
    weft_file file;
    uint32_t line;
} c_lexer;

// Makes the keywords.
void weft__c_names_init(c_compiler *c);

// NULL on failure.
c_name *weft__c_name(c_compiler *c, const char *text, size_t length);

// Starts on a copy of `text`.
void weft__c_lexer_open(c_compiler *c, c_lexer *lexer, weft_file file, const char *text, size_t size);

// Gives TOKEN_END at the end, and after any failure.
void weft__c_lex(c_compiler *c, c_lexer *lexer, c_token *token);

// ---- literal.c ----

typedef struct c_number {
    union {
        uint64_t integer; // extended by its sign
        double real;
    };
    float narrow; // `real`, rounded once from the digits
    uint8_t scalar;
    bool flexible; // a float with no suffix
} c_number;

// Of a TOKEN_NUMBER or a TOKEN_CHARACTER.
c_number weft__c_read_number(c_compiler *c, const c_token *token);

// Appends the bytes that a TOKEN_STRING stands for.
void weft__c_read_string(c_compiler *c, const c_token *token, weft__text *bytes);

#endif
