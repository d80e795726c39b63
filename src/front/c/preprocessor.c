// Reads the files, carries out their directives, and hands the parser its tokens.
#include "front/c/preprocessor.h"

#include <string.h>

bool weft__c_grow_tokens(c_compiler *c, c_tokens *tokens) {
    if (c->stopped) return false;
    if (tokens->capacity >= MAX_TOKENS) {
        FAIL_LIMIT(c, tokens->items[tokens->count - 1].position, "the source has more than %d tokens", MAX_TOKENS);
        return false;
    }
    uint32_t capacity = tokens->capacity ? tokens->capacity * 2 : 256;
    c_token *items = weft__reallocate(tokens->items, capacity * sizeof *items);
    if (!items) {
        weft__c_fail_memory(c);
        return false;
    }
    tokens->items = items;
    tokens->capacity = capacity;
    return true;
}

static void advance(c_preprocessor *p) { weft__c_lex(p->c, &p->file->lexer, &p->file->ahead); }
static bool at_line_end(const c_preprocessor *p) { return p->file->ahead.flags & STARTS_LINE; }

static void skip_line(c_preprocessor *p) {
    while (!at_line_end(p)) advance(p);
}

static void open_file(c_preprocessor *p, c_file *file, c_position position) {
    if (!file || file->once) return;
    p->source_bytes += file->size;
    if (p->source_bytes > MAX_SOURCE_BYTES)
        FAIL_LIMIT(p->c, position, "the source and its headers exceed %d MiB", MAX_SOURCE_BYTES >> 20);
    if (p->file == p->open_files + MAX_INCLUDE_DEPTH)
        FAIL_LIMIT(p->c, position, "#include is nested more than %d levels deep", MAX_INCLUDE_DEPTH);
    if (p->c->stopped) return;
    p->file = p->file ? p->file + 1 : p->open_files;
    *p->file = (c_open_file){
        .file = file, .lexer = file->start, .presumed_path = file->path, .first_conditional = p->conditionals.count};
    advance(p);
}

// Puts the rest of the line on `work`, and gives the place just after it.
static c_position read_line(c_preprocessor *p, const c_token *directive) {
    c_token last = *directive;
    for (; !at_line_end(p); advance(p)) {
        last = p->file->ahead;
        push_token(p->c, &p->work, last);
    }
    last.position.column += last.length;
    return last.position;
}

// As read_line(), with macros expanded. Gives the index of the first token.
static uint32_t read_expanded_line(c_preprocessor *p, const c_token *directive) {
    uint32_t first = p->work.count;
    read_line(p, directive);
    uint32_t last = p->work.count;
    weft__c_expand(p, first, last);
    return last;
}

// Spells `work[first..last)` as one string. NULL on failure.
static const char *join(c_preprocessor *p, uint32_t first, uint32_t last) {
    weft__text text = {0};
    for (uint32_t i = first; i < last && text.size < MAX_TOKEN_BYTES; i++) {
        const c_token *token = &p->work.items[i];
        if (i > first && token->flags & AFTER_SPACE) weft__text_put(&text, " ");
        weft__text_append(&text, spelling(token), token->length);
    }
    const char *joined = text.failed ? NULL : weft__arena_string(&p->c->arena, text.data, text.size);
    weft__text_free(&text);
    if (!joined) weft__c_fail_memory(p->c);
    return joined;
}

static const char *unquoted(c_preprocessor *p, const c_token *string) {
    const char *text = weft__arena_string(&p->c->arena, string->text + 1, string->length - 2U);
    if (!text) weft__c_fail_memory(p->c);
    return text;
}

static c_name *read_macro_name(c_preprocessor *p, const c_token *directive) {
    if (at_line_end(p) || p->file->ahead.kind != TOKEN_NAME) {
        FAIL(p->c, directive->position, "#%s needs a macro's name", directive->name->text);
        return NULL;
    }
    c_name *name = p->file->ahead.name;
    skip_line(p);
    return name;
}

// ---- Conditional groups ----

static bool is(const c_token *token, const char *word) {
    return token->kind == TOKEN_NAME && strcmp(token->name->text, word) == 0;
}

static bool opens_group(const c_token *directive) {
    return is(directive, "if") || is(directive, "ifdef") || is(directive, "ifndef");
}

static bool continues_group(const c_token *directive) {
    return is(directive, "elif") || is(directive, "elifdef") || is(directive, "elifndef") || is(directive, "else") ||
           is(directive, "endif");
}

static bool holds(c_preprocessor *p, const c_token *directive) {
    if (is(directive, "else")) return true;
    if (is(directive, "if") || is(directive, "elif")) {
        uint32_t first = p->work.count;
        c_position end = read_line(p, directive);
        weft__c_replay(p, first, p->work.count, end);
        p->work.count = first;
        return weft__c_condition(p);
    }
    const c_name *name = read_macro_name(p, directive);
    return name && weft__c_is_defined(name) == (is(directive, "ifdef") || is(directive, "elifdef"));
}

// Skips to the #elif, #else or #endif that ends this group. False at the end of the file.
static bool skip_group(c_preprocessor *p, c_token *directive) {
    for (uint32_t depth = 0; p->file->ahead.kind != TOKEN_END;) {
        bool hash = p->file->ahead.kind == '#' && at_line_end(p);
        advance(p);
        if (!hash || at_line_end(p)) continue;
        *directive = p->file->ahead;
        advance(p);
        if (!depth && continues_group(directive)) return true;
        if (opens_group(directive)) depth++;
        if (is(directive, "endif")) depth--;
    }
    return false;
}

static void conditional(c_preprocessor *p, c_token directive) {
    if (opens_group(&directive))
        PUSH(p->c, p->conditionals, (c_conditional){.position = directive.position});
    else if (p->conditionals.count == p->file->first_conditional)
        FAIL(p->c, directive.position, "#%s has no #if", directive.name->text);
    while (!p->c->stopped) {
        c_conditional *group = &p->conditionals.items[p->conditionals.count - 1];
        if (is(&directive, "endif")) {
            p->conditionals.count--;
            return;
        }
        if (group->has_else) FAIL(p->c, directive.position, "#%s follows #else", directive.name->text);
        group->has_else = is(&directive, "else");
        if (!group->taken && holds(p, &directive)) {
            group->taken = true;
            return;
        }
        if (!skip_group(p, &directive)) return;
    }
}

// ---- Other directives ----

static void include(c_preprocessor *p, const c_token *directive) {
    c_position position = at_line_end(p) ? directive->position : p->file->ahead.position;
    uint32_t first = p->work.count;
    if (p->file->ahead.kind == TOKEN_NAME)
        first = read_expanded_line(p, directive);
    else
        read_line(p, directive);

    uint32_t count = p->work.count - first;
    bool quoted = count == 1 && p->work.items[first].kind == TOKEN_STRING;
    if (!quoted && (count < 3 || p->work.items[first].kind != '<' || p->work.items[first + count - 1].kind != '>'))
        FAIL(p->c, position, "#include needs \"FILE\" or <FILE>");
    if (++p->includes > MAX_INCLUDES) FAIL_LIMIT(p->c, position, "there are more than %d #includes", MAX_INCLUDES);
    if (p->c->stopped) return;
    const char *name = quoted ? unquoted(p, &p->work.items[first]) : join(p, first + 1, first + count - 1);
    if (name) open_file(p, weft__c_find_header(p, name, quoted, position), position);
}

// The lines no longer match the text, so the new file has none to quote.
static weft_file renamed_file(c_preprocessor *p, const char *path) {
    void **slot = weft__c_slot(p->c, &p->renamed_files, path, strlen(path));
    if (slot && !*slot) {
        weft_file *file = NEW(p->c, weft_file);
        if (file) *file = weft_builder_add_file(p->c->b, path, NULL, 0);
        *slot = file;
    }
    return slot && *slot ? *(weft_file *)*slot : 0;
}

// #line NUMBER ["FILE"], or # NUMBER "FILE" FLAGS as other preprocessors write it. `work[first..]` holds the operands.
static void renumber(c_preprocessor *p, uint32_t first, c_position end) {
    const c_token *number = first < p->work.count ? &p->work.items[first] : NULL;
    uint64_t line = number && number->kind == TOKEN_NUMBER ? 0 : UINT64_MAX;
    for (size_t i = 0; line <= INT32_MAX && i < number->length; i++) {
        unsigned digit = (unsigned)(number->text[i] - '0');
        line = digit < 10 ? line * 10 + digit : UINT64_MAX;
    }
    bool named = first + 1 < p->work.count;
    if (line > INT32_MAX || (named && number[1].kind != TOKEN_STRING)) {
        FAIL(p->c, end, "#line needs a line number, and optionally a file name in quotes");
        return;
    }
    const char *path = named ? unquoted(p, &number[1]) : p->file->presumed_path;
    if (!path) return;
    uint32_t shift = (uint32_t)line - (end.line + 1);
    p->file->presumed_path = path;
    p->file->lexer.file = p->file->ahead.position.file = renamed_file(p, path);
    p->file->lexer.line += shift;
    p->file->ahead.position.line += shift;
}

static void pragma(c_preprocessor *p, const c_token *directive) {
    if (at_line_end(p)) return;
    if (is(&p->file->ahead, "once")) p->file->file->once = true;
    c_position position = p->file->ahead.position;
    uint32_t first = p->work.count;
    read_line(p, directive);
    const char *text = join(p, first, p->work.count);
    if (text) weft__c_check_pragma(p->c, text, strlen(text), position);
}

static void run_directive(c_preprocessor *p) {
    advance(p);
    if (at_line_end(p)) return;
    c_token directive = p->file->ahead;
    uint32_t first = p->work.count;
    if (directive.kind != TOKEN_NUMBER) advance(p);

    if (directive.kind == TOKEN_NUMBER) {
        renumber(p, first, read_line(p, &directive));
    } else if (is(&directive, "define")) {
        c_position end = read_line(p, &directive);
        push_token(p->c, &p->work, (c_token){.text = "", .position = end});
        if (!p->c->stopped) weft__c_define(p, &p->work.items[first]);
    } else if (opens_group(&directive) || continues_group(&directive)) {
        conditional(p, directive);
    } else if (is(&directive, "undef")) {
        c_name *name = read_macro_name(p, &directive);
        if (name) name->macro = NULL;
    } else if (is(&directive, "include")) {
        include(p, &directive);
    } else if (is(&directive, "line")) {
        renumber(p, read_expanded_line(p, &directive), directive.position);
    } else if (is(&directive, "error")) {
        read_line(p, &directive);
        const char *message = join(p, first, p->work.count);
        if (message) FAIL(p->c, directive.position, "#error %s", message);
    } else if (is(&directive, "pragma")) {
        pragma(p, &directive);
    } else if (!is(&directive, "warning") &&
               !(p->c->source->glsl && (is(&directive, "version") || is(&directive, "extension")))) {
        FAIL(p->c, directive.position, "unknown directive #%.*s", SPELLED(&directive));
    }
    p->work.count = first;
    skip_line(p);
}

void weft__c_next_in_file(c_preprocessor *p, c_token *token) {
    while (!p->c->stopped) {
        *token = p->file->ahead;
        if (token->kind == '#' && token->flags & STARTS_LINE) {
            run_directive(p);
        } else if (token->kind != TOKEN_END) {
            advance(p);
            return;
        } else if (p->conditionals.count > p->file->first_conditional) {
            FAIL(p->c, p->conditionals.items[p->conditionals.count - 1].position, "this #if has no #endif");
        } else if (p->file == p->open_files) {
            return;
        } else {
            p->file--;
        }
    }
    *token = (c_token){.text = ""};
}

// ---- The whole run ----

// The predefined macros and the descriptor's, as a file of #defines.
static c_file *predefinitions(c_preprocessor *p) {
    const weft_source_desc *source = p->c->source;
    weft__text text = {0};
    weft__text_put(&text,
                   "#define __WEFT__ 1\n#define _Pragma(text)\n#define __STDC__ 1\n#define __STDC_VERSION__ 201112L\n"
                   "#define __ORDER_LITTLE_ENDIAN__ 1234\n#define __ORDER_BIG_ENDIAN__ 4321\n"
                   "#define __ORDER_PDP_ENDIAN__ 3412\n#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__\n");
    if (source->glsl)
        weft__text_put(&text, "#define GL_ES 1\n#define GL_FRAGMENT_PRECISION_HIGH 1\n#define __VERSION__ 300\n");
    for (uint32_t i = 0; i < source->define_count; i++) {
        const char *define = source->defines[i];
        size_t name_length = strcspn(define, "="), length = strlen(define);
        while (length && (define[length - 1] == ' ' || define[length - 1] == '\t')) length--;
        if (strpbrk(define, "\r\n") || (length && define[length - 1] == '\\'))
            weft__c_fail_as(p->c, WEFT_ERR_INVALID_ARGUMENT, (c_position){0}, "the define '%s' is not one line",
                            define);
        weft__text_put(&text, "#define ");
        weft__text_append(&text, define, name_length);
        weft__text_format(&text, " %s\n", define[name_length] ? define + name_length + 1 : "1");
    }
    if (text.failed) weft__c_fail_memory(p->c);
    c_file *file = p->c->stopped ? NULL : weft__c_text_file(p, "<defines>", text.data, text.size);
    weft__text_free(&text);
    return file;
}

static void refuse_stray(c_compiler *c, const c_token *token) {
    unsigned char first = (unsigned char)token->text[0];
    if (first == '"' || first == '\'')
        FAIL(c, token->position, "this quote is never closed");
    else if (first >= 0x80)
        FAIL(c, token->position, "a character that is not ASCII (byte 0x%02X) can only stand in a comment", first);
    else if (first < ' ' || first == 0x7F)
        FAIL(c, token->position, "stray byte 0x%02X: the source must be text", first);
    else
        FAIL(c, token->position, "stray '%c'", first);
}

void weft__c_preprocess(c_compiler *c) {
    c_preprocessor p = {.c = c, .open_files = weft__c_allocate(c, MAX_INCLUDE_DEPTH + 1, sizeof(c_open_file))};
    weft__c_names_init(c);
    if (c->stopped) return;
    open_file(&p, weft__c_main_file(&p), (c_position){0});
    open_file(&p, predefinitions(&p), (c_position){0});
    while (!c->stopped) {
        c_token token;
        weft__c_next_expanded(&p, &token);
        if (token.kind == TOKEN_NAME) token.kind = token.name->kind;
        if (token.kind == TOKEN_STRAY) refuse_stray(c, &token);
        push_token(c, &c->tokens, token);
        if (token.kind == TOKEN_END) break;
    }
    weft__free(p.pending.items);
    weft__free(p.work.items);
}
