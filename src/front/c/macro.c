// Defines and expands macros. A replacement is pushed back in front of the input, with a marker behind it; until the
// marker is passed the macro's own name is not expanded, and one that is met meanwhile never will be.
#include "front/c/preprocessor.h"

#include <string.h>

typedef struct c_macro {
    const c_token *body; // ends with TOKEN_END
    uint32_t parameter_count;
    bool takes_arguments, variadic, built_in;
} c_macro;

// Ranges of `work`.
typedef struct c_argument {
    uint32_t first, last;
    uint32_t expanded_first, expanded_last; // 0 until it is expanded
} c_argument;

bool weft__c_is_defined(const c_name *name) {
    return name->macro || name->word == WORD_LINE || name->word == WORD_FILE;
}

// ---- Definitions ----

// '(' [name {',' name} [',' '...'] | '...'] ')'. Numbers the names, and gives the token after the list.
static const c_token *read_parameters(c_compiler *c, const c_token *token, c_macro *macro, c_name *rest) {
    if ((++token)->kind == ')') return token + 1;
    for (;; token++) {
        c_name *name = token->kind == TOKEN_NAME ? token->name : token->kind == TOKEN_ELLIPSIS ? rest : NULL;
        if (!name) FAIL(c, token->position, "expected the name of a macro parameter");
        if (name && name->parameter) FAIL(c, token->position, "the macro has two parameters called '%s'", name->text);
        if (macro->parameter_count == MAX_MACRO_PARAMETERS)
            FAIL_LIMIT(c, token->position, "a macro can have at most %d parameters", MAX_MACRO_PARAMETERS);
        if (!name || c->stopped) return token;
        name->parameter = ++macro->parameter_count;
        if (token->kind == TOKEN_NAME && token[1].kind == TOKEN_ELLIPSIS) token++;
        macro->variadic = token->kind == TOKEN_ELLIPSIS;
        if ((++token)->kind == ')') return token + 1;
        if (token->kind != ',' || macro->variadic) {
            FAIL(c, token->position, "expected ')' after the macro's parameters");
            return token;
        }
    }
}

static void read_body(c_compiler *c, const c_token *tokens, c_macro *macro) {
    size_t count = 0;
    while (tokens[count].kind != TOKEN_END) count++;
    c_token *body = weft__c_allocate(c, count + 1, sizeof *body);
    if (!body) return;
    for (size_t i = count; i-- > 0;) {
        body[i] = tokens[i];
        if (i == 0) body[i].flags = 0;
        if (body[i].kind == TOKEN_NAME && body[i].name->parameter) {
            body[i].kind = TOKEN_PARAMETER;
            body[i].length = (uint16_t)(body[i].name->parameter - 1);
        }
        if (body[i].kind == '#' && macro->takes_arguments && body[i + 1].kind != TOKEN_PARAMETER)
            FAIL(c, body[i].position, "'#' must be followed by a macro parameter");
        if (body[i].kind == TOKEN_PASTE && (i == 0 || i == count - 1 || body[i + 1].kind == TOKEN_PASTE))
            FAIL(c, body[i].position, "'##' needs a token on each side");
    }
    macro->body = body;
}

static bool same_macro(const c_macro *x, const c_macro *y) {
    if (x->takes_arguments != y->takes_arguments || x->parameter_count != y->parameter_count) return false;
    for (const c_token *s = x->body, *t = y->body;; s++, t++) {
        if (s->kind != t->kind || s->length != t->length) return false;
        if (s->kind == TOKEN_END) return x->variadic == y->variadic;
        if (s->kind != TOKEN_PARAMETER && memcmp(spelling(s), spelling(t), s->length) != 0) return false;
    }
}

void weft__c_define(c_preprocessor *p, const c_token *line) {
    c_compiler *c = p->c;
    if (line->kind != TOKEN_NAME || line->name->word == WORD_DEFINED)
        FAIL(c, line->position, "#define needs a macro's name");
    c_name *rest = weft__c_name(c, "__VA_ARGS__", strlen("__VA_ARGS__"));
    c_macro *macro = NEW(c, c_macro);
    if (!macro) return;
    macro->built_in = p->file->file->built_in;
    macro->takes_arguments = line[1].kind == '(' && !(line[1].flags & AFTER_SPACE);
    const c_token *body = macro->takes_arguments ? read_parameters(c, line + 1, macro, rest) : line + 1;
    read_body(c, body, macro);
    rest->parameter = 0;
    for (const c_token *token = line + 1; token < body; token++)
        if (token->kind == TOKEN_NAME) token->name->parameter = 0;
    if (c->stopped) return;

    // The user's definition wins over a standard header's, whichever comes first.
    const c_macro *old = line->name->macro;
    if (old && macro->built_in) return;
    if (old && !old->built_in && !same_macro(old, macro))
        FAIL(c, line->position, "the macro '%s' is already defined differently: #undef it first", line->name->text);
    line->name->macro = macro;
}

// ---- Expansion ----

static void spend(c_preprocessor *p, size_t amount, c_position position) {
    p->expansion += amount;
    if (p->expansion > MAX_EXPANSION)
        FAIL_LIMIT(p->c, position, "macro expansion exceeds the limit of %d tokens", MAX_EXPANSION);
}

static void push_back(c_preprocessor *p, uint32_t first, uint32_t last, c_token behind) {
    spend(p, (first < last ? weight_of(&p->work.items[first], &p->work.items[last]) : 0) + 1, behind.position);
    push_token(p->c, &p->pending, behind);
    while (last > first && !p->c->stopped) push_token(p->c, &p->pending, p->work.items[--last]);
}

void weft__c_replay(c_preprocessor *p, uint32_t first, uint32_t last, c_position end) {
    push_back(p, first, last, (c_token){.text = "", .position = end});
}

void weft__c_next_unexpanded(c_preprocessor *p, c_token *token) {
    while (p->pending.count && !p->c->stopped) {
        *token = p->pending.items[--p->pending.count];
        if (token->kind == TOKEN_NAME && token->name->expanding) token->flags |= NEVER_EXPAND;
        if (token->kind != TOKEN_MACRO_END) return;
        token->name->expanding = false;
    }
    weft__c_next_in_file(p, token);
}

void weft__c_expand(c_preprocessor *p, uint32_t first, uint32_t last) {
    if (first == last || !weft__c_enter(p->c, p->work.items[first].position)) return;
    weft__c_replay(p, first, last, p->work.items[first].position);
    c_token token;
    for (weft__c_next_expanded(p, &token); token.kind != TOKEN_END; weft__c_next_expanded(p, &token))
        push_token(p->c, &p->work, token);
    leave(p->c);
}

// Replaces `token` with the one token that `text` spells, and frees the text. False if it spells anything else.
static bool respell(c_preprocessor *p, weft__text *text, c_token *token) {
    spend(p, text->size, token->position);
    if (text->failed) weft__c_fail_memory(p->c);
    if (text->size > MAX_TOKEN_BYTES)
        FAIL_LIMIT(p->c, token->position, "this macro makes a token longer than %d bytes", MAX_TOKEN_BYTES);
    static const char *const no_splices[] = {NULL};
    char *copy = weft__c_allocate(p->c, text->size + 1, 1);
    bool single = false;
    if (copy && memcmp(memcpy(copy, text->data, text->size), "/*", text->size < 2 ? 1 : 2) != 0) {
        c_lexer lexer = {.next = copy, .end = copy + text->size, .line_start = copy, .splices = no_splices};
        c_token made;
        weft__c_lex(p->c, &lexer, &made);
        made.position = token->position;
        made.flags = token->flags & AFTER_SPACE;
        single = made.kind != TOKEN_END && made.length == text->size;
        if (single) *token = made;
    }
    weft__text_free(text);
    return single;
}

static void append_escaped(weft__text *text, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '"' || bytes[i] == '\\') weft__text_put(text, "\\");
        weft__text_append(text, &bytes[i], 1);
    }
}

static void push_stringized(c_preprocessor *p, c_argument argument, c_token result) {
    weft__text text = {0};
    weft__text_put(&text, "\"");
    for (uint32_t i = argument.first; i < argument.last && text.size <= MAX_TOKEN_BYTES; i++) {
        const c_token *token = &p->work.items[i];
        if (i > argument.first && token->flags & AFTER_SPACE) weft__text_put(&text, " ");
        if (token->kind == TOKEN_STRING || token->kind == TOKEN_CHARACTER)
            append_escaped(&text, token->text, token->length);
        else
            weft__text_append(&text, spelling(token), token->length);
    }
    weft__text_put(&text, "\"");
    if (!respell(p, &text, &result)) FAIL(p->c, result.position, "'#' does not give a valid string here");
    push_token(p->c, &p->work, result);
}

// Joins `work[at]` onto the token before it.
static void paste(c_preprocessor *p, uint32_t at) {
    c_token *left = &p->work.items[at - 1], *right = left + 1;
    weft__text text = {0};
    weft__text_append(&text, spelling(left), left->length);
    weft__text_append(&text, spelling(right), right->length);
    if (!respell(p, &text, left))
        FAIL(p->c, left->position, "pasting '%.*s' and '%.*s' does not give one token", SPELLED(left), SPELLED(right));
    memmove(right, right + 1, (--p->work.count - at) * sizeof *right);
}

// Reads up to the closing parenthesis, onto `work` and `arguments`.
static void read_arguments(c_preprocessor *p, const c_token *use, const c_macro *macro) {
    uint32_t count = 0, depth = 0, start = p->work.count, first = start;
    for (bool closed = false; !closed;) {
        c_token token;
        weft__c_next_unexpanded(p, &token);
        if (token.kind == TOKEN_END) {
            FAIL(p->c, use->position, "the arguments of the macro '%s' are never closed", use->name->text);
            return;
        }
        bool in_rest = macro->variadic && count + 1 == macro->parameter_count;
        closed = !depth && token.kind == ')';
        if (closed || (!depth && token.kind == ',' && !in_rest)) {
            PUSH(p->c, p->arguments, (c_argument){.first = first, .last = p->work.count});
            first = p->work.count;
            count++;
        } else {
            if (token.kind == '(') depth++;
            if (token.kind == ')') depth--;
            push_token(p->c, &p->work, token);
        }
    }
    if (macro->variadic && count + 1 == macro->parameter_count)
        PUSH(p->c, p->arguments, (c_argument){.first = first, .last = first});
    else if (count != macro->parameter_count && (macro->parameter_count || count > 1 || first > start))
        FAIL(p->c, use->position, "the macro '%s' takes %s%u argument%s, not %u", use->name->text,
             macro->variadic ? "at least " : "", macro->parameter_count - macro->variadic,
             macro->parameter_count - macro->variadic == 1 ? "" : "s", count);
}

// Beside # or ##, a parameter stands for its argument as written.
static bool is_verbatim(const c_macro *macro, const c_token *parameter) {
    int before = parameter > macro->body ? parameter[-1].kind : TOKEN_END;
    return before == '#' || before == TOKEN_PASTE || parameter[1].kind == TOKEN_PASTE;
}

static void expand_arguments(c_preprocessor *p, const c_macro *macro, uint32_t base) {
    for (const c_token *token = macro->body; token->kind != TOKEN_END && !p->c->stopped; token++) {
        if (token->kind != TOKEN_PARAMETER || is_verbatim(macro, token)) continue;
        c_argument argument = p->arguments.items[base + token->length];
        if (argument.expanded_last) continue;
        argument.expanded_first = p->work.count;
        weft__c_expand(p, argument.first, argument.last);
        argument.expanded_last = p->work.count;
        p->arguments.items[base + token->length] = argument;
    }
}

// The first token is spaced as `parameter` was, if that is given.
static void push_argument(c_preprocessor *p, c_argument argument, bool verbatim, const c_token *parameter) {
    uint32_t first = verbatim ? argument.first : argument.expanded_first;
    uint32_t last = verbatim ? argument.last : argument.expanded_last;
    for (uint32_t i = first; i < last; i++) {
        c_token token = p->work.items[i];
        if (i == first && parameter) token.flags = (token.flags & NEVER_EXPAND) | parameter->flags;
        push_token(p->c, &p->work, token);
    }
}

// Appends the body to `work`, with the arguments in place. The body's own tokens take the position of the use.
static void substitute(c_preprocessor *p, const c_token *use, const c_macro *macro, uint32_t base) {
    uint32_t operand_start = p->work.count; // of the left side of a ##, which may be empty
    for (const c_token *token = macro->body; token->kind != TOKEN_END && !p->c->stopped; token++) {
        bool pasting = token->kind == TOKEN_PASTE;
        token += pasting;
        uint32_t start = p->work.count;
        if (!pasting) operand_start = start;
        c_token copy = *token;
        copy.position = use->position;

        if (token->kind == '#' && macro->takes_arguments)
            push_stringized(p, p->arguments.items[base + (++token)->length], copy);
        else if (token->kind == TOKEN_PARAMETER)
            push_argument(p, p->arguments.items[base + token->length], is_verbatim(macro, token),
                          pasting && start > operand_start ? NULL : &copy);
        else
            push_token(p->c, &p->work, copy);
        spend(p, 1, use->position);
        if (!pasting || p->c->stopped) continue;

        // The common extension: `, ## __VA_ARGS__` drops the comma if there are no such arguments.
        bool is_rest =
            macro->variadic && token->kind == TOKEN_PARAMETER && token->length + 1U == macro->parameter_count;
        if (is_rest && token[-2].kind == ',' && start > operand_start)
            p->work.count -= p->work.count == start;
        else if (start > operand_start && p->work.count > start)
            paste(p, start);
    }
}

// `_Pragma` is a predefined macro with an empty body.
static void check_pragma(c_preprocessor *p, const c_token *use, c_argument argument) {
    uint32_t first = p->work.count;
    weft__c_expand(p, argument.first, argument.last);
    if (p->work.count == first + 1 && p->work.items[first].kind == TOKEN_STRING)
        weft__c_check_pragma(p->c, p->work.items[first].text, p->work.items[first].length, use->position);
    else
        FAIL(p->c, use->position, "_Pragma takes one plain string");
}

// False if a macro with parameters has no arguments here.
static bool replace(c_preprocessor *p, const c_token *use) {
    const c_macro *macro = use->name->macro;
    uint32_t work_base = p->work.count, base = p->arguments.count;
    if (macro->takes_arguments) {
        c_token next;
        weft__c_next_unexpanded(p, &next);
        if (next.kind != '(') {
            push_token(p->c, &p->pending, next);
            return false;
        }
        read_arguments(p, use, macro);
        expand_arguments(p, macro, base);
        if (use->name->word == WORD_PRAGMA && !p->c->stopped && p->arguments.count > base)
            check_pragma(p, use, p->arguments.items[base]);
    }
    uint32_t first = p->work.count;
    substitute(p, use, macro, base);
    push_back(p, first, p->work.count,
              (c_token){.name = use->name, .position = use->position, .kind = TOKEN_MACRO_END});
    use->name->expanding = true;
    p->work.count = work_base;
    p->arguments.count = base;
    return true;
}

static void replace_location(c_preprocessor *p, c_token *token) {
    weft__text text = {0};
    if (token->name->word == WORD_LINE) {
        weft__text_format(&text, "%u", token->position.line);
    } else {
        weft__text_put(&text, "\"");
        append_escaped(&text, p->file->presumed_path, strlen(p->file->presumed_path));
        weft__text_put(&text, "\"");
    }
    respell(p, &text, token);
}

void weft__c_next_expanded(c_preprocessor *p, c_token *token) {
    // The space before a macro goes to whatever comes in its place.
    token->flags = 0;
    do {
        uint8_t space = token->flags & AFTER_SPACE;
        weft__c_next_unexpanded(p, token);
        token->flags |= space;
        if (token->kind != TOKEN_NAME || token->flags & NEVER_EXPAND) return;
    } while (token->name->macro && replace(p, token));
    if (token->name->word == WORD_LINE || token->name->word == WORD_FILE) replace_location(p, token);
}
