// JavaScript as a tree, with each name bound to its declaration. Nothing here depends on a call.
#ifndef WEFT_FRONT_JS_SYNTAX_H
#define WEFT_FRONT_JS_SYNTAX_H

#include "base/error.h"
#include "base/map.h"
#include "front/js/compile.h"

typedef struct js_position {
    uint32_t file, line, column; // `file` indexes the program's texts
} js_position;

// ---- Tokens ----

// Longest first, since the lexer takes the first that matches.
#define JS_PUNCTUATORS(X)                                                                                              \
    X(UNSIGNED_SHIFT, ">>>")                                                                                           \
    X(SAME, "===")                                                                                                     \
    X(NOT_SAME, "!==")                                                                                                 \
    X(SPREAD, "...")                                                                                                   \
    X(EQUAL, "==")                                                                                                     \
    X(NOT_EQUAL, "!=")                                                                                                 \
    X(AT_MOST, "<=")                                                                                                   \
    X(AT_LEAST, ">=")                                                                                                  \
    X(ARROW, "=>")                                                                                                     \
    X(INCREMENT, "++")                                                                                                 \
    X(DECREMENT, "--")                                                                                                 \
    X(POWER, "**")                                                                                                     \
    X(SHIFT_LEFT, "<<")                                                                                                \
    X(SHIFT_RIGHT, ">>")                                                                                               \
    X(AND, "&&")                                                                                                       \
    X(OR, "||")                                                                                                        \
    X(COALESCE, "\?\?")

#define JS_KEYWORDS(X)                                                                                                 \
    X(BREAK, "break")                                                                                                  \
    X(CASE, "case")                                                                                                    \
    X(CONST, "const")                                                                                                  \
    X(CONTINUE, "continue")                                                                                            \
    X(DEBUGGER, "debugger")                                                                                            \
    X(DEFAULT, "default")                                                                                              \
    X(DO, "do")                                                                                                        \
    X(ELSE, "else")                                                                                                    \
    X(FALSE, "false")                                                                                                  \
    X(FOR, "for")                                                                                                      \
    X(FUNCTION, "function")                                                                                            \
    X(IF, "if")                                                                                                        \
    X(LET, "let")                                                                                                      \
    X(RETURN, "return")                                                                                                \
    X(SWITCH, "switch")                                                                                                \
    X(THIS, "this")                                                                                                    \
    X(TRUE, "true")                                                                                                    \
    X(VAR, "var")                                                                                                      \
    X(VOID, "void")                                                                                                    \
    X(WHILE, "while")

// A punctuator of one character is that character.
typedef uint32_t js_token_kind;
#define JS_TOKEN_ID(id, text) JS_##id,
enum {
    JS_END = 0,
    JS_NUMBER = 128,
    JS_STRING,
    JS_ASSIGN,  // `=`, or a compound assignment
    JS_REFUSED, // JavaScript that no kernel can use, or no JavaScript at all
    JS_PUNCTUATORS(JS_TOKEN_ID) JS_NAME,
    JS_KEYWORDS(JS_TOKEN_ID)
};

typedef struct js_symbol js_symbol;

// Equal names are one object.
typedef struct js_name {
    const char *text;
    js_token_kind kind;
    const char *refusal; // for JS_REFUSED
    js_symbol *symbol;   // what it means where the resolver is
} js_name;

typedef struct js_token {
    js_token_kind kind, op; // `op` is a compound assignment's
    js_position at;
    bool starts_line;
    const char *text; // in the source
    uint32_t length;
    uint32_t partner; // for `(`, the index of its `)`
    double number;
    js_name *name; // a word's, or a string's contents
    const char *refusal;
} js_token;

// ---- The tree ----

typedef struct js_node js_node;
typedef struct js_function js_function;
typedef WEFT__LIST(js_node *) js_nodes;

typedef enum js_node_kind {
    // Expressions.
    NODE_NUMBER,
    NODE_BOOLEAN,
    NODE_NAME, // op is '(' where it is called
    NODE_THIS,
    NODE_ARRAY,     // list, also as a pattern, in which a hole is NULL
    NODE_OBJECT,    // a pattern: a list of NODE_PROPERTY
    NODE_PROPERTY,  // name: a
    NODE_SPREAD,    // ...a
    NODE_FUNCTION,  // also a declaration, which has a name
    NODE_MEMBER,    // a.name
    NODE_INDEX,     // a[b]
    NODE_CALL,      // a(list)
    NODE_UNARY,     // op a
    NODE_UPDATE,    // op a, or a op
    NODE_CHAIN,     // a, then a list of NODE_OPERATION of one precedence, so that a long sum is not a deep tree
    NODE_OPERATION, // op a
    NODE_CHOICE,    // a ? b : c
    NODE_ASSIGN,    // a op= b; op is 0 for `=`. Also a declarator, whose b may be NULL, and a parameter with a default

    // Statements. Any other node is an expression statement.
    NODE_DECLARE, // op list
    NODE_BLOCK,   // list
    NODE_IF,      // if (a) b else c
    NODE_LOOP,    // for (a; b; c) d; op is JS_FOR, JS_WHILE or JS_DO
    NODE_SWITCH,  // switch (a) list
    NODE_CASE,    // case a: list; a is NULL for the default; op is JS_BREAK if it cannot fall through
    NODE_LABEL,   // name: a
    NODE_JUMP,    // op name; `target` is the loop, switch or label
    NODE_RETURN,  // a
} js_node_kind;

typedef WEFT__LIST(js_symbol *) js_symbols;

struct js_node {
    js_node_kind kind;
    js_token_kind op;
    js_position at;
    bool postfix, parenthesized;
    bool capped; // a loop that the loop cap applies to
    js_node *a, *b, *c, *d;
    js_nodes list;
    double number;
    js_name *name;
    js_function *function;
    const js_symbol *symbol; // of a name; NULL if the source does not declare it
    const js_node *target;
    js_symbols scope;                 // what a block, loop or switch declares
    uint32_t first_write, last_write; // a loop holds the writes numbered first to last - 1
};

struct js_symbol {
    js_name *name;
    js_token_kind declared_by; // JS_LET, JS_CONST, JS_VAR, JS_FUNCTION, or JS_NAME for a parameter
    const js_function *owner;  // NULL at the top level
    const js_function *function;
    uint32_t slot; // in its owner's frame
    bool varies;   // it can hold more than one value
    bool written_by_closure;
    js_symbol *hidden; // what its name meant before
    const js_symbols *scope;
};

struct js_function {
    js_name *name; // may be NULL
    js_position at;
    js_nodes parameters, body;
    js_symbols scope; // parameters, `var`s and what the body declares
    uint32_t slot_count;
    bool is_expression; // so its name is seen only inside it
    js_nodes unknown;   // of a top-level function: the names in it that the source does not declare,
                        // and the members that it reads of those
};

struct weft__js_program {
    weft__arena arena;
    WEFT__LIST(weft__js_text) texts; // the kernel's first
    weft__map names;
    WEFT__LIST(js_function *) helpers; // a later one hides an earlier one
    const char **function_names;
    js_function *kernel;
    js_symbols writes; // what each assignment writes, in the order of the source
    WEFT__LIST(const char *) warnings;
    bool uses_color;
};

// ---- Reading ----

enum { JS_DEEPEST_NESTING = 400, JS_MOST_TOKENS = 1 << 19 };

typedef struct js_parser {
    weft__js_program *program;
    weft_error *error;    // the first
    uint32_t token_count; // in all texts
    js_token *tokens;     // of one text, up to a JS_END; from the heap
    const js_token *token;
    uint32_t depth;
    js_node spare; // stands in for a node after a failure, so that no rule needs to check
} js_parser;

void weft__js_report(const weft__js_program *program, weft_error **error, weft_status status, js_position at,
                     const char *message);
void weft__js_refuse(js_parser *p, js_position at, const char *format, ...) WEFT__PRINTF(3);
void weft__js_warn(js_parser *p, js_position at, const char *message);

js_name *weft__js_name(js_parser *p, const char *text, size_t length); // NULL if memory ran out
void weft__js_lex(js_parser *p, uint32_t file);

// Adds the text's functions to the program's helpers, and yields the last.
js_function *weft__js_parse_text(js_parser *p);
void weft__js_resolve(js_parser *p);

#endif
