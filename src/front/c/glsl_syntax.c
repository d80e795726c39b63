// What GLSL spells differently.
#include "front/c/glsl.h"
#include "front/c/parser.h"

#include <string.h>

static bool is(const c_token *token, const char *word) {
    return is_word(token) && strcmp(token->name->text, word) == 0;
}
static bool is_precision(const c_token *token) {
    return is(token, "highp") || is(token, "mediump") || is(token, "lowp");
}

// `float[2](a, b)` becomes `float[2]{a, b}`. Nothing else has a parenthesis after a bracket.
static void brace_array_constructors(c_compiler *c) {
    WEFT__LIST(c_token *) open = {0};
    for (c_token *token = c->tokens.items; token->kind != TOKEN_END && !c->stopped; token++) {
        if (token->kind == '(') PUSH(c, open, token);
        if (token->kind != ')' || !open.count) continue;
        c_token *first = open.items[--open.count];
        if (first == c->tokens.items || first[-1].kind != ']') continue;
        first->kind = '{';
        token->kind = '}';
    }
}

void weft__c_glsl_rewrite_tokens(c_compiler *c) {
    c_token *first = c->tokens.items, *to = first;
    // No expression has two words in a row, so these all stay free as names.
    for (const c_token *from = first; from < first + c->tokens.count; from++) {
        if (is(from, "precision") && is_precision(from + 1) && is_word(from + 2) && from[3].kind == ';') {
            from += 2;
        } else if (from->kind == '^' && from[1].kind == '^' && !(from[1].flags & AFTER_SPACE)) {
            *to = *from++;
            to->kind = TOKEN_XOR;
            to++->text = "^^";
            to[-1].length = 2;
        } else if (!((is_precision(from) || is(from, "in")) && is_word(from + 1))) {
            *to++ = *from;
        }
    }
    c->tokens.count = (uint32_t)(to - first);
    brace_array_constructors(c);
}

const weft_type *weft__c_glsl_type_named(const char *text) {
    static const struct {
        const char *stem;
        weft_scalar scalar;
    } stems[] = {{"vec", WEFT_SCALAR_FLOAT},
                 {"ivec", WEFT_SCALAR_INT},
                 {"uvec", WEFT_SCALAR_UINT},
                 {"bvec", WEFT_SCALAR_BOOL},
                 {"mat", WEFT_SCALAR_FLOAT}};
    size_t length = strcspn(text, "234");
    const char *rest = text + length;
    for (size_t i = 0; *rest && i < WEFT__COUNT_OF(stems); i++) {
        if (strncmp(stems[i].stem, text, length) != 0 || stems[i].stem[length]) continue;
        uint32_t count = (uint32_t)(*rest - '0');
        if (*text != 'm') return rest[1] ? NULL : weft_vector_type(stems[i].scalar, count);
        if (!rest[1] || (rest[1] == 'x' && rest[2] == *rest && !rest[3]))
            return weft_matrix_type(stems[i].scalar, count);
    }
    return NULL;
}

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

const char *weft__c_glsl_missing(const char *name) {
    if (strlen(name) == strlen("mat2x3") && starts_with(name, "mat") && name[4] == 'x') return "matrices are square";
    if (strstr(name, "sampler") || starts_with(name, "texture") || starts_with(name, "texelFetch"))
        return "read arrays and images in the kernel, and pass their values";
    if (starts_with(name, "gl_") || starts_with(name, "dFd") || strcmp(name, "fwidth") == 0 ||
        strcmp(name, "discard") == 0)
        return "a function is no fragment shader";
    if (strcmp(name, "uniform") == 0 || strcmp(name, "varying") == 0 || strcmp(name, "attribute") == 0)
        return "pass the value as a parameter";
    return NULL;
}

c_passing weft__c_glsl_parse_passing(c_compiler *c) {
    if (!is_word(after(c->token)) || weft__c_type_of_name(c, c->token)) return PASS_VALUE;
    c_passing passing = is(c->token, "out") ? PASS_OUT : is(c->token, "inout") ? PASS_IN_OUT : PASS_VALUE;
    if (passing) take(c);
    return passing;
}

// '[' [integer] ']'
const c_type *weft__c_glsl_parse_array_type(c_compiler *c, const c_type *element) {
    if (!element || element->kind == TYPE_AUTO || !accept(c, '[')) return element;
    c_type *array = weft__c_parse_array_suffix(c);
    if (array) array->element = element;
    return array;
}

c_node *weft__c_glsl_parse_length(c_compiler *c, c_node *object, const c_name *name) {
    if (strcmp(name->text, "length") != 0 || !at(c, '(') || c->token[1].kind != ')') return NULL;
    const weft_type *type = weft__c_type_of(c, object);
    if (!is_array(type) && !is_vector(type) && !is_matrix(type)) return NULL;
    c_position position = take(c)->position;
    take(c);
    return weft__c_number_node(c, position, (c_number){.integer = weft_type_count(type), .scalar = WEFT_SCALAR_INT});
}

void weft__c_glsl_mark_outputs(const c_function *function, c_node *arguments) {
    for (; function; function = function->next_overload) {
        uint32_t i = function->owner != NULL;
        for (c_node *argument = arguments; argument && i < function->type->count; argument = argument->next, i++)
            if (function->type->parameters[i].passing) weft__c_need_place(argument);
    }
}

void weft__c_glsl_adapt_arguments(c_compiler *c, const char *built_in, c_node *arguments) {
    static const char *const takers[] = {"any", "all", "none", "select", "ite"};
    for (size_t i = 0; i < WEFT__COUNT_OF(takers); i++)
        for (c_node *argument = arguments; argument && strcmp(built_in, takers[i]) == 0; argument = argument->next)
            argument->flags |= BY_COMPONENT;
    c_node *whole = arguments && strcmp(built_in, "modf") == 0 ? arguments->next : NULL;
    if (whole && !whole->next && !is_pointer(weft__c_type_of(c, whole))) {
        weft__c_need_place(whole);
        arguments->next = weft__c_new_call(c, NODE_ADDRESS, whole->position, whole);
    }
}

const char *weft__c_glsl_swizzle(c_compiler *c, const char *letters) {
    static const char own[] = "stpq";
    size_t length = strlen(letters);
    char *renamed = strspn(letters, own) == length ? weft__c_allocate(c, length + 1, 1) : NULL;
    for (size_t i = 0; renamed && i < length; i++) renamed[i] = "xyzw"[strchr(own, letters[i]) - own];
    return renamed ? renamed : letters;
}
