// The parser's plain tools: expecting tokens, and scopes.
#include "front/c/parser.h"
#include "front/c/glsl.h"

#include <string.h>

void weft__c_expected(c_compiler *c, const char *what) {
    if (at(c, TOKEN_END))
        FAIL(c, c->token->position, "expected %s before the end of the source", what);
    else
        FAIL(c, c->token->position, "expected %s before '%.*s'", what, SPELLED(c->token));
}

void weft__c_expect(c_compiler *c, int kind) {
    if (accept(c, kind) || c->stopped) return;
    // What is missing at the end of a line is reported there, not at whatever the next line starts with.
    const c_token *last = c->token - 1;
    if (last->position.line != c->token->position.line || last->position.file != c->token->position.file) {
        c_position end = last->position;
        end.column += last->length;
        FAIL(c, end, "expected '%c' after '%.*s'", kind, SPELLED(last));
    }
    weft__c_expected(c, (const char[]){'\'', (char)kind, '\'', 0});
}

void weft__c_close_angle(c_compiler *c) {
    if (!at(c, TOKEN_SHIFT_RIGHT)) {
        weft__c_expect(c, '>');
    } else if (c->half_taken == c->token) {
        c->half_taken = NULL;
        take(c);
    } else {
        c->half_taken = c->token;
    }
}

c_name *weft__c_expect_name(c_compiler *c, const char *what) {
    if (at(c, TOKEN_NAME)) return take(c)->name;
    weft__c_expected(c, what);
    return NULL;
}

void weft__c_skip_brackets(c_compiler *c, int open, int close) {
    const c_token *first = c->token, *token = first;
    weft__c_expect(c, open);
    if (c->stopped) return;
    for (uint32_t depth = 1; depth;) {
        if ((++token)->kind == TOKEN_END) {
            FAIL(c, first->position, "this '%c' is never closed", open);
            return;
        }
        if (token->kind == open) depth++;
        if (token->kind == close) depth--;
    }
    c->token = token + 1;
}

static bool is_planned(const char *name) {
    static const char *const names[] = {"requires_grad", "backward", "grad", "detach"};
    for (size_t i = 0; i < WEFT__COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    return false;
}

// What stands here for a name from CUDA, or NULL.
static const char *in_place_of(const char *name) {
    static const char *const pairs[][2] = {
        {"__global__", "kernel"},
        {"__shared__", "shared"},
        {"__constant__", "constant"},
        {"threadIdx", "thread_id()"},
        {"blockIdx", "block_id()"},
        {"blockDim", "block_size()"},
        {"warpSize", "warp_lane_count()"},
        {"__syncthreads", "sync_block()"},
        {"__threadfence", "memory_fence()"},
        {"__shfl_sync", "warp_read_lane()"},
        {"__ballot_sync", "warp_active_bit_mask()"},
        {"atomicAdd", "atomic_fetch_add()"},
        {"atomicSub", "atomic_fetch_sub()"},
        {"atomicMin", "atomic_fetch_min()"},
        {"atomicMax", "atomic_fetch_max()"},
        {"atomicAnd", "atomic_fetch_and()"},
        {"atomicOr", "atomic_fetch_or()"},
        {"atomicXor", "atomic_fetch_xor()"},
        {"atomicExch", "atomic_exchange()"},
        {"atomicCAS", "atomic_compare_exchange()"},
    };
    for (size_t i = 0; i < WEFT__COUNT_OF(pairs); i++)
        if (strcmp(name, pairs[i][0]) == 0) return pairs[i][1];
    return NULL;
}

void weft__c_unknown_name(c_compiler *c, const c_token *token, const char *what) {
    const char *name = token->name->text, *header = weft__c_header_defining(name);
    if (header)
        FAIL(c, token->position, "unknown %s '%s': #include <%s> defines it", what, name, header);
    else if (token->name->declared_extern)
        FAIL(c, token->position, "'%s' is extern but not defined, and only pointers and resources are captured", name);
    else if (is_glsl(c) && weft__c_glsl_missing(name))
        FAIL_UNSUPPORTED(c, token->position, "GLSL's '%s' is not supported: %s", name, weft__c_glsl_missing(name));
    else if (in_place_of(name))
        FAIL(c, token->position, "unknown %s '%s': write %s", what, name, in_place_of(name));
    else if (strcmp(name, "printf") == 0)
        FAIL(c, token->position, "there is no printf: write print(\"x = {}\", x)");
    else if (token->name->word == WORD_IMAGE || token->name->word == WORD_VOLUME)
        FAIL(c, token->position, "unknown %s '%s': the resource is written %s<float>", what, name, name);
    else if (after(token)->kind == '(' && is_planned(name))
        FAIL_UNSUPPORTED(c, token->position, "'%s' is not supported in this version", name);
    else
        FAIL(c, token->position, "unknown %s '%.*s'", what, SPELLED(token));
}

static c_symbol **binding_of(const c_symbol *symbol) {
    return symbol->is_tag ? &symbol->name->tag : &symbol->name->symbol;
}

void weft__c_close_scope(c_compiler *c) {
    for (; in_this_scope(c, c->newest_symbol); c->newest_symbol = c->newest_symbol->older) {
        const c_symbol *symbol = c->newest_symbol;
        *binding_of(symbol) = symbol->hidden;
    }
    c->scope_depth--;
}

static c_symbol *bind(c_compiler *c, c_symbol_kind kind, c_name *name, bool is_tag) {
    c_symbol *symbol = NEW(c, c_symbol);
    if (!symbol) return NULL;
    c_symbol **binding = is_tag ? &name->tag : &name->symbol;
    *symbol = (c_symbol){.kind = kind,
                         .name = name,
                         .hidden = *binding,
                         .older = c->newest_symbol,
                         .scope_depth = c->scope_depth,
                         .is_tag = is_tag};
    *binding = c->newest_symbol = symbol;
    return symbol;
}

void weft__c_reopen_scope(c_compiler *c, const c_symbol *newest, c_position position) {
    open_scope(c);
    for (const c_symbol *old = newest; old && old->scope_depth && !c->stopped; old = old->older) {
        weft__c_charge(c, 1, position);
        if (in_this_scope(c, *binding_of(old))) continue;
        c_symbol *symbol = bind(c, old->kind, old->name, old->is_tag);
        if (!symbol) return;
        symbol->declared = old->declared;
        symbol->type = old->type;
        symbol->data = old->data;
    }
}

// The hidden symbols are linked the other way meanwhile, which is the order in which they come back.
c_hidden_scopes weft__c_hide_scopes(c_compiler *c, c_position position) {
    c_hidden_scopes hidden = {.depth = c->scope_depth};
    while (c->newest_symbol && c->newest_symbol->scope_depth) {
        c_symbol *symbol = c->newest_symbol;
        *binding_of(symbol) = symbol->hidden;
        c->newest_symbol = symbol->older;
        symbol->older = hidden.oldest;
        hidden.oldest = symbol;
        weft__c_charge(c, 1, position);
    }
    c->scope_depth = 0;
    return hidden;
}

void weft__c_show_scopes(c_compiler *c, c_hidden_scopes hidden) {
    while (hidden.oldest) {
        c_symbol *symbol = hidden.oldest;
        hidden.oldest = symbol->older;
        symbol->older = c->newest_symbol;
        *binding_of(symbol) = c->newest_symbol = symbol;
    }
    c->scope_depth = hidden.depth;
}

c_symbol *weft__c_declare(c_compiler *c, c_symbol_kind kind, c_name *name, c_position position) {
    if (!name) return NULL;
    if (in_this_scope(c, name->symbol)) FAIL(c, position, "'%s' is already declared in this scope", name->text);
    return bind(c, kind, name, false);
}

c_symbol *weft__c_declare_tag(c_compiler *c, c_name *name, const c_type *type) {
    c_symbol *symbol = bind(c, SYMBOL_TYPE, name, true);
    if (symbol) symbol->declared = type;
    return symbol;
}
