// What the parts of the preprocessor share. Tokens are pulled through it: from the files, with directives carried out
// on the way (preprocessor.c), and then through macro expansion (macro.c).
#ifndef WEFT_FRONT_C_PREPROCESSOR_H
#define WEFT_FRONT_C_PREPROCESSOR_H

#include "front/c/compiler.h"

// One for each file, however often it is included.
typedef struct c_file {
    const char *path;
    c_lexer start;
    size_t size;
    bool once, built_in;
} c_file;

typedef struct c_open_file {
    c_file *file;
    c_lexer lexer;
    c_token ahead;             // lexed but not yet taken, since only the next token shows where a line ends
    const char *presumed_path; // as #line may change it
    uint32_t first_conditional;
} c_open_file;

typedef struct c_conditional {
    c_position position;
    bool taken, has_else;
} c_conditional;

typedef struct c_preprocessor {
    c_compiler *c;
    c_open_file *file; // the innermost of `open_files`
    c_open_file *open_files;
    WEFT__LIST(c_conditional) conditionals;
    weft__map files;         // by identity
    weft__map memory_files;  // the descriptor's headers, by name
    weft__map renamed_files; // made by #line, by name
    c_tokens pending;        // a stack of tokens that come before the file's
    c_tokens work;           // a stack of arguments, directives' lines and replacements in the making
    WEFT__LIST(struct c_argument) arguments;
    size_t source_bytes, expansion;
    uint32_t includes;
} c_preprocessor;

bool weft__c_grow_tokens(c_compiler *c, c_tokens *tokens);

static inline void push_token(c_compiler *c, c_tokens *tokens, c_token token) {
    if (tokens->count < tokens->capacity || weft__c_grow_tokens(c, tokens)) tokens->items[tokens->count++] = token;
}

// ---- preprocessor.c ----

// The next token of the files, after any directives.
void weft__c_next_in_file(c_preprocessor *p, c_token *token);

// ---- macro.c ----

void weft__c_next_unexpanded(c_preprocessor *p, c_token *token);
void weft__c_next_expanded(c_preprocessor *p, c_token *token);

// Makes `work[first..last)` the next tokens, followed by a TOKEN_END at `end`.
void weft__c_replay(c_preprocessor *p, uint32_t first, uint32_t last, c_position end);

// Appends the full expansion of `work[first..last)` to `work`.
void weft__c_expand(c_preprocessor *p, uint32_t first, uint32_t last);

// `line` is what follows `#define`, and ends with TOKEN_END.
void weft__c_define(c_preprocessor *p, const c_token *line);

bool weft__c_is_defined(const c_name *name);

// ---- condition.c ----

// Evaluates the tokens up to the next TOKEN_END as the condition of an #if.
bool weft__c_condition(c_preprocessor *p);

// ---- pragma.c ----

// `text` follows `#pragma`, or is the string of a `_Pragma`.
void weft__c_check_pragma(c_compiler *c, const char *text, size_t length, c_position position);

// ---- include.c ----

// A file from text. NULL on failure, as for the next two.
c_file *weft__c_text_file(c_preprocessor *p, const char *path, const char *text, size_t size);
c_file *weft__c_main_file(c_preprocessor *p);
c_file *weft__c_find_header(c_preprocessor *p, const char *name, bool quoted, c_position position);

// ---- headers.c ----

// The text of a standard header, or NULL.
const char *weft__c_built_in_header(const char *name);

#endif
