// Specifiers and declarators: the two halves of a type as C writes it.
#include "front/c/glsl.h"
#include "front/c/parser.h"

#include <string.h>

enum { MAX_ALIGNMENT = 16 };

const c_type *weft__c_type_of_name(c_compiler *c, const c_token *token) {
    if (token->kind != TOKEN_NAME) return NULL;
    const c_symbol *symbol = token->name->symbol;
    // Inside a struct template, its bare name is the tag of the instance.
    if (!symbol || (symbol->kind == SYMBOL_TEMPLATE && token[1].kind != '<')) symbol = token->name->tag;
    if (symbol) return symbol->kind == SYMBOL_TYPE ? symbol->declared : NULL;
    return weft__c_built_in_type(c, token->name);
}

// No expression has two words in a row, and a declared name is followed by none but an attribute.
static bool is_specifier_word(c_compiler *c, const c_token *token) {
    return token->kind == TOKEN_NAME && token->name->word >= WORD_KERNEL && token->name->word <= WORD_NOINLINE &&
           is_word(token + 1) && !weft__c_type_of_name(c, token);
}

static bool precedes_tuple(c_compiler *c, const c_token *token) {
    return word_at(token) >= WORD_KERNEL && word_at(token) <= WORD_NOINLINE && token[1].kind == '(' &&
           weft__c_starts_generic_type(c, token + 1);
}

bool weft__c_starts_declaration(c_compiler *c, const c_token *token) {
    if (token->kind != TOKEN_END && is_scope_operator(token + 1)) return false; // `float3::zero()`
    if (weft__c_starts_generic_type(c, token)) return true;
    if (token->kind != TOKEN_NAME) return token->kind >= TOKEN_TYPEDEF && token->kind <= TOKEN_ENUM;
    return weft__c_type_of_name(c, token) || is_specifier_word(c, token);
}

static bool is_qualifier(const c_token *token) { return token->kind >= TOKEN_CONST && token->kind <= TOKEN_RESTRICT; }

bool weft__c_starts_type_name(c_compiler *c, const c_token *token) {
    if (!weft__c_starts_declaration(c, token)) return false;
    if (token->kind == '(' || is_qualifier(token)) return true;
    if (is_glsl(c) && token[1].kind == '[') return false; // an array's constructor
    if (token[1].kind == '<') token = weft__c_after_angles(token + 1) - 1;
    if (token[1].kind != '(') return token[1].kind != '{' || token->kind >= TOKEN_STRUCT;
    if (token[2].kind != '*') return false;
    token += 3;
    while (token->kind == '*' || is_qualifier(token)) token++;
    return token->kind == ')' || token->kind == '[';
}

// ---- Attributes ----

// '(' (type-name | integer) ')'
static void parse_alignment(c_compiler *c, uint32_t *alignment) {
    weft__c_expect(c, '(');
    c_position position = c->token->position;
    uint64_t asked = weft__c_starts_type_name(c, c->token)
                         ? weft_type_alignment(weft__c_resolve(c, weft__c_parse_type_name(c), position))
                         : weft__c_parse_integer(c, "an alignment").integer;
    if (asked > MAX_ALIGNMENT || asked & (asked - 1))
        FAIL(c, position, "an alignment must be a power of two, up to %d", MAX_ALIGNMENT);
    else if (asked > *alignment)
        *alignment = (uint32_t)asked;
    weft__c_expect(c, ')');
}

static bool is_attribute(const c_token *token, const char *name) {
    const char *text = token->name->text;
    size_t length = strlen(name);
    return strcmp(text, name) == 0 ||
           (token->length == length + 4 && strncmp(text, "__", 2) == 0 && strncmp(text + 2, name, length) == 0);
}

// Those that change no layout and no result.
static bool is_hint(const c_token *word) {
    // clang-format off
    static const char *const hints[] = {
        "access", "always_inline", "artificial", "assume_aligned", "cold", "const", "deprecated", "designated_init",
        "externally_visible", "fallthrough", "flatten", "format", "gnu_inline", "hot", "leaf", "malloc", "may_alias",
        "maybe_unused", "no_instrument_function", "no_sanitize", "noclone", "nodebug", "nodiscard", "noipa", "nonnull",
        "nonstring", "noreturn", "nothrow", "opencl_unroll_hint", "overloadable", "pure", "returns_nonnull",
        "simd", "target", "target_clones", "unused", "used", "vec_type_hint", "visibility", "warn_unused_result",
        "weak", "work_group_size_hint",
    };
    // clang-format on
    for (size_t i = 0; i < WEFT__COUNT_OF(hints); i++)
        if (is_attribute(word, hints[i])) return true;
    return false;
}

// '((' [word ['(' ... ')']] {',' ...} '))'. Any but a hint is obeyed or refused.
static void parse_attribute_list(c_compiler *c, uint32_t *alignment, c_function_traits *traits) {
    weft__c_expect(c, '(');
    weft__c_expect(c, '(');
    do {
        if (!is_word(c->token)) continue;
        const c_token *word = take(c);
        if (!is_hint(word) && !is_attribute(word, "noinline") && !is_attribute(word, "aligned"))
            FAIL_UNSUPPORTED(c, word->position, "the attribute '%s' is not supported", word->name->text);
        if (is_attribute(word, "noinline")) *traits |= TRAIT_NOINLINE;
        if (is_attribute(word, "aligned"))
            parse_alignment(c, alignment);
        else if (at(c, '('))
            weft__c_skip_brackets(c, '(', ')');
    } while (accept(c, ','));
    weft__c_expect(c, ')');
    weft__c_expect(c, ')');
}

void weft__c_parse_attributes(c_compiler *c, uint32_t *alignment, c_function_traits *traits) {
    while ((at(c, TOKEN_ALIGNAS) || at(c, TOKEN_ATTRIBUTE)) && weft__c_enter(c, c->token->position)) {
        if (take(c)->kind == TOKEN_ALIGNAS)
            parse_alignment(c, alignment);
        else
            parse_attribute_list(c, alignment, traits);
        leave(c);
    }
}

// ---- Specifiers ----

// The keywords that combine to name a scalar.
typedef struct scalar_words {
    int base; // TOKEN_INT and the like, or 0
    int shorts, longs, signs;
    bool is_unsigned, invalid;
} scalar_words;

static bool has_words(const scalar_words *words) {
    return words->base || words->shorts || words->longs || words->signs;
}

static void add_word(scalar_words *words, int kind) {
    if (kind == TOKEN_SHORT) {
        words->shorts++;
    } else if (kind == TOKEN_LONG) {
        words->longs++;
    } else if (kind == TOKEN_SIGNED || kind == TOKEN_UNSIGNED) {
        words->signs++;
        words->is_unsigned = kind == TOKEN_UNSIGNED;
    } else {
        words->invalid |= words->base != 0;
        words->base = kind;
    }
}

static const c_type *scalar_type(c_compiler *c, const scalar_words *words, c_position position) {
    bool sized = words->shorts || words->longs, plain = !sized && !words->signs;
    weft_scalar scalar = WEFT_SCALAR_NONE;
    if (words->base == TOKEN_DOUBLE && words->longs) FAIL_UNSUPPORTED(c, position, "long double is not supported");
    if (words->base == TOKEN_BOOL && plain) scalar = WEFT_SCALAR_BOOL;
    if (words->base == TOKEN_FLOAT && plain) scalar = WEFT_SCALAR_FLOAT;
    if (words->base == TOKEN_DOUBLE && plain) scalar = WEFT_SCALAR_DOUBLE;
    if (words->base == TOKEN_CHAR && !sized) scalar = WEFT_SCALAR_BYTE;
    if (words->base == TOKEN_INT || !words->base)
        scalar = words->shorts ? WEFT_SCALAR_SHORT : words->longs ? WEFT_SCALAR_LONG : WEFT_SCALAR_INT;
    bool is_void = words->base == TOKEN_VOID && plain;
    if ((!scalar && !is_void) || words->invalid || words->signs > 1 || 2 * words->shorts + words->longs > 2)
        FAIL(c, position, "these words do not name a type");
    if (is_void) return weft__c_new_type(c, (c_type){.kind = TYPE_VOID});
    // Each unsigned scalar follows its signed one.
    return weft__c_new_type(c, (c_type){.kind = TYPE_BASIC, .basic = weft_scalar_type(scalar + words->is_unsigned)});
}

static weft_qualifiers qualifier(const c_token *token) {
    return token->kind == TOKEN_CONST ? WEFT_CONST : token->kind == TOKEN_VOLATILE ? WEFT_VOLATILE : 0;
}

static void take_specifier_word(c_compiler *c, c_specifiers *specifiers) {
    const c_token *token = take(c);
    switch (token->name->word) {
    case WORD_KERNEL: specifiers->traits |= TRAIT_KERNEL; break;
    case WORD_PRECISE: specifiers->traits |= TRAIT_PRECISE; break;
    case WORD_NOINLINE: specifiers->traits |= TRAIT_NOINLINE; break;
    case WORD_CONSTANT: specifiers->is_constant = true; break;
    default: specifiers->is_shared = true; break;
    }
}

// specifiers: {storage | qualifier | attribute | scalar word | struct | enum | generic type | a type's name}
bool weft__c_parse_specifiers(c_compiler *c, c_specifiers *specifiers) {
    *specifiers = (c_specifiers){.position = c->token->position};
    if (!weft__c_enter(c, c->token->position)) return false;
    scalar_words words = {0};
    const c_type *named = NULL;
    weft_qualifiers qualifiers = 0;
    bool is_auto = false;
    for (;;) {
        const c_token *token = c->token;
        bool typed = named || has_words(&words);
        if (token->kind == TOKEN_ALIGNAS || token->kind == TOKEN_ATTRIBUTE) {
            weft__c_parse_attributes(c, &specifiers->alignment, &specifiers->traits);
        } else if (token->kind >= TOKEN_TYPEDEF && token->kind <= TOKEN_RESTRICT) {
            specifiers->is_typedef |= token->kind == TOKEN_TYPEDEF;
            specifiers->is_static |= token->kind == TOKEN_STATIC;
            specifiers->is_extern |= token->kind == TOKEN_EXTERN;
            is_auto |= token->kind == TOKEN_AUTO;
            qualifiers |= qualifier(take(c));
        } else if (token->kind >= TOKEN_VOID && token->kind <= TOKEN_ENUM &&
                   (token->kind >= TOKEN_STRUCT ? typed : !!named)) {
            FAIL(c, token->position, "this declaration has two types: is a ';' missing?");
        } else if (token->kind >= TOKEN_VOID && token->kind <= TOKEN_UNSIGNED) {
            add_word(&words, take(c)->kind);
        } else if (token->kind == TOKEN_STRUCT || token->kind == TOKEN_UNION) {
            named = weft__c_parse_struct(c, specifiers);
        } else if (token->kind == TOKEN_ENUM) {
            named = weft__c_parse_enum(c);
        } else if (is_specifier_word(c, token) || (!typed && precedes_tuple(c, token))) {
            take_specifier_word(c, specifiers);
        } else if (!typed && weft__c_starts_generic_type(c, token)) {
            named = weft__c_parse_generic_type(c);
        } else if (!typed && weft__c_type_of_name(c, token) && !(is_auto && token[1].kind == '=')) {
            named = weft__c_type_of_name(c, take(c));
        } else {
            break;
        }
    }
    leave(c);

    if (has_words(&words)) named = scalar_type(c, &words, specifiers->position);
    if (!named && is_auto) named = weft__c_new_type(c, (c_type){.kind = TYPE_AUTO});
    if (!named && at(c, TOKEN_NAME) && !c->token->name->symbol) weft__c_unknown_name(c, c->token, "type");
    if (!named) weft__c_expected(c, "a type");
    specifiers->type = weft__c_qualified(c, named, qualifiers | (specifiers->is_constant ? WEFT_CONST : 0));
    if (is_glsl(c)) specifiers->type = weft__c_glsl_parse_array_type(c, specifiers->type);
    return !c->stopped;
}

// ---- Declarators ----

// '[' {qualifier | 'static'} [integer] ']'
c_type *weft__c_parse_array_suffix(c_compiler *c) {
    while (is_qualifier(c->token) || at(c, TOKEN_STATIC)) take(c);
    c_position position = c->token->position;
    uint64_t count = 0;
    const c_type *extent = NULL;
    if (c->in_pattern) {
        extent = weft__c_parse_open_integer(c);
    } else if (!at(c, ']')) {
        count = weft__c_parse_integer(c, "an array's size").integer;
        if (!count || count > UINT32_MAX) FAIL(c, position, "an array's size must be from 1 to %u", UINT32_MAX);
    }
    weft__c_expect(c, ']');
    return weft__c_new_type(c, (c_type){.kind = TYPE_ARRAY, .count = (uint32_t)count, .extent = extent});
}

// parameter: specifiers declarator. An array stands for a pointer to its elements, but in GLSL for a copy.
static c_parameter parse_parameter(c_compiler *c) {
    c_specifiers specifiers;
    c_declarator declarator;
    if (at(c, TOKEN_ELLIPSIS)) FAIL_UNSUPPORTED(c, c->token->position, "variable arguments are not supported");
    c_passing passing = is_glsl(c) ? weft__c_glsl_parse_passing(c) : PASS_VALUE;
    if (!weft__c_parse_specifiers(c, &specifiers) || !weft__c_parse_declarator(c, specifiers.type, &declarator))
        return (c_parameter){0};
    const c_type *type = declarator.type;
    if (specifiers.is_typedef || specifiers.is_static || specifiers.is_extern || specifiers.is_shared ||
        specifiers.traits)
        FAIL(c, specifiers.position, "a parameter can only be const or volatile");
    if (type->kind == TYPE_FUNCTION) FAIL(c, declarator.position, "there are no function pointers");
    if (type->kind == TYPE_ARRAY && !(is_glsl(c) && type->count)) {
        const c_type *element = weft__c_qualified(c, type->element, type->qualifiers);
        type = weft__c_new_type(c, (c_type){.kind = TYPE_POINTER, .element = element});
    }
    return (c_parameter){declarator.name, type, declarator.position, passing};
}

// '(' ['void' | parameter {',' parameter}] ')'
static c_type *parse_function_suffix(c_compiler *c) {
    WEFT__LIST(c_parameter) parameters = {0};
    if (at(c, TOKEN_VOID) && c->token[1].kind == ')') take(c);
    if (!at(c, ')')) {
        do {
            if (parameters.count == MAX_PARAMETERS)
                FAIL_LIMIT(c, c->token->position, "a function can have at most %d parameters", MAX_PARAMETERS);
            c_parameter parameter = parse_parameter(c);
            PUSH(c, parameters, parameter);
        } while (accept(c, ','));
    }
    weft__c_expect(c, ')');
    return weft__c_new_type(c,
                            (c_type){.kind = TYPE_FUNCTION, .count = parameters.count, .parameters = parameters.items});
}

static bool starts_nested_declarator(c_compiler *c) {
    const c_token *next = after(c->token);
    return at(c, '(') && next->kind != ')' && !weft__c_starts_declaration(c, next);
}

// declarator: {'*' {qualifier}} [name | '(' declarator ')'] {array-suffix | function-suffix}
// The type is chained from the outside in: what this level makes goes in `*hole`, and it gives the next hole.
static const c_type **derive(c_compiler *c, const c_type **hole, c_declarator *declarator) {
    if (!weft__c_enter(c, c->token->position)) return hole;
    c_type *first_pointer = NULL, *last_pointer = NULL;
    while (accept(c, '*')) {
        c_type pointer = {.kind = TYPE_POINTER, .element = last_pointer};
        while (is_qualifier(c->token)) pointer.qualifiers |= qualifier(take(c));
        last_pointer = weft__c_new_type(c, pointer);
        if (!first_pointer) first_pointer = last_pointer;
    }
    if (at(c, '&')) FAIL(c, c->token->position, "there are no references: use a pointer");
    if (at(c, TOKEN_NAME)) {
        declarator->position = c->token->position;
        declarator->name = take(c)->name;
    } else if (starts_nested_declarator(c)) {
        take(c);
        hole = derive(c, hole, declarator);
        weft__c_expect(c, ')');
    }
    while (at(c, '[') || at(c, '(')) {
        c_type *suffix = take(c)->kind == '[' ? weft__c_parse_array_suffix(c) : parse_function_suffix(c);
        if (!suffix) break;
        *hole = suffix;
        hole = &suffix->element;
    }
    leave(c);
    if (!first_pointer) return hole;
    *hole = last_pointer;
    return &first_pointer->element;
}

bool weft__c_parse_declarator(c_compiler *c, const c_type *base, c_declarator *declarator) {
    *declarator = (c_declarator){.position = c->token->position};
    *derive(c, &declarator->type, declarator) = base;
    if (c->stopped) return false;
    if (weft__c_type_depth(declarator->type) > MAX_TYPE_DEPTH)
        FAIL_LIMIT(c, declarator->position, "this type is nested more than %d levels deep", MAX_TYPE_DEPTH);
    for (const c_type *type = declarator->type; type->element; type = type->element) {
        if (type->element->kind == TYPE_FUNCTION) FAIL(c, declarator->position, "there are no function pointers");
        if (type->kind == TYPE_FUNCTION && type->element->kind == TYPE_ARRAY && !is_glsl(c))
            FAIL(c, declarator->position, "a function cannot return an array: put it in a struct");
    }
    return !c->stopped;
}

// type-name: specifiers declarator, with no name
const c_type *weft__c_parse_type_name(c_compiler *c) {
    c_specifiers specifiers;
    c_declarator declarator;
    if (!weft__c_parse_specifiers(c, &specifiers) || !weft__c_parse_declarator(c, specifiers.type, &declarator))
        return NULL;
    if (declarator.name)
        FAIL(c, declarator.position, "expected the end of the type before '%s'", declarator.name->text);
    return c->stopped ? NULL : declarator.type;
}
