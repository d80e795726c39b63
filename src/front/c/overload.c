// The user's functions: their types, and which of several a call means.
#include "front/c/lower.h"
#include "front/c/template.h"

bool weft__c_resolve_function(c_compiler *c, c_function *function) {
    if (function->parameter_types) return !failed(c);
    const c_type *type = function->type;
    function->parameter_types = weft__c_allocate(c, type->count, sizeof(const weft_type *));
    for (uint32_t i = 0; function->parameter_types && i < type->count; i++)
        function->parameter_types[i] = weft__c_resolve(c, type->parameters[i].type, type->parameters[i].position);
    if (type->element->kind != TYPE_VOID) function->result = weft__c_resolve(c, type->element, function->position);
    return !failed(c);
}

weft_function weft__c_function_id(c_compiler *c, c_function *function) {
    if (!function->id && weft__c_resolve_function(c, function)) {
        const weft_type **types = weft__c_allocate(c, function->type->count, sizeof(const weft_type *));
        for (uint32_t i = 0; types && i < function->type->count; i++) {
            const weft_type *type = function->parameter_types[i];
            types[i] = function->type->parameters[i].passing ? weft_pointer_type(c->b, type, 0) : type;
        }
        locate(c, function->position);
        function->id = weft_function_declare(c->b, function->title, function->result, function->type->count, types,
                                             function->traits & TRAIT_NOINLINE ? WEFT_FUNCTION_NOINLINE : 0);
    }
    return function->id;
}

void weft__c_want(c_compiler *c, c_function *function) {
    if (!function->wanted) PUSH(c, c->wanted, function);
    function->wanted = true;
}

// How well an argument suits a parameter, best first.
typedef enum rank {
    RANK_EXACT,
    RANK_PROMOTION,  // to int, to a wider float, or adding a qualifier
    RANK_SAME_CLASS, // between integers, or between floats
    RANK_CONVERSION,
    RANK_BROADCAST, // plus one of the ranks above, for the scalar
    RANK_NONE = 2 * RANK_BROADCAST,
} rank;

static rank scalar_rank(weft_scalar from, weft_scalar to) {
    bool from_float = from >= WEFT_SCALAR_HALF, to_float = to >= WEFT_SCALAR_HALF;
    if (from == to) return RANK_EXACT;
    if (from_float ? to == from + 1 : from < to && to == WEFT_SCALAR_INT) return RANK_PROMOTION;
    return from_float == to_float && to != WEFT_SCALAR_BOOL ? RANK_SAME_CLASS : RANK_CONVERSION;
}

static rank rank_of(c_compiler *c, const c_operand *x, const weft_type *to) {
    const weft_type *from = x->type;
    if (from == to) return RANK_EXACT;
    if (is_array(from)) from = weft_pointer_type(c->b, weft_type_element(from), 0); // only GLSL leaves one whole
    if (is_pointer(to)) {
        if (weft__c_is_null(c, x)) return RANK_CONVERSION;
        if (!is_pointer(from) || weft_type_qualifiers(from) & ~weft_type_qualifiers(to)) return RANK_NONE;
        if (weft_type_element(from) == weft_type_element(to)) return RANK_PROMOTION;
        return weft_type_element(from) == c->void_pointee || weft_type_element(to) == c->void_pointee ? RANK_CONVERSION
                                                                                                      : RANK_NONE;
    }
    if (is_pointer(from)) return to == WEFT_BOOL ? RANK_CONVERSION : RANK_NONE;
    if (!is_basic(from) || !is_basic(to)) return RANK_NONE;
    rank scalar = scalar_rank(weft_type_scalar(from), weft_type_scalar(to));
    if (is_scalar(from) && is_vector(to)) return RANK_BROADCAST + scalar;
    return weft_type_kind(from) == weft_type_kind(to) && weft_type_count(from) == weft_type_count(to) ? scalar
                                                                                                      : RANK_NONE;
}

typedef struct call {
    const c_callee *callee;
    const c_operand *operands;
    uint32_t count;
    c_position position;
} call;

// The function itself or a template's instance, if it takes so many arguments. `why` may get the reason if not.
static c_function *candidate(c_compiler *c, c_function *function, const call *use, weft__text *why) {
    uint32_t hidden = function->owner != NULL, count = function->type->count - hidden;
    if (function->type->count != use->count) {
        weft__text_format(why, "takes %u argument%s, not %u", count, count == 1 ? "" : "s", use->count - hidden);
        return NULL;
    }
    if (!function->generic) {
        if (use->callee->has_angles) weft__text_put(why, "is not a template");
        return use->callee->has_angles ? NULL : function;
    }
    weft__text_put(why, "is a template that does not suit this call: ");
    return weft__c_function_instance(c, function, use->callee->arguments, use->operands, use->position, why);
}

static c_function *viable(c_compiler *c, c_function *overload, const call *use) {
    if (overload->type->count != use->count) return NULL;
    weft__text ignored = {0};
    c_function *function = candidate(c, overload, use, &ignored);
    weft__text_free(&ignored);
    if (!function || !weft__c_resolve_function(c, function)) return NULL;
    for (uint32_t i = 0; i < use->count; i++)
        if (rank_of(c, &use->operands[i], function->parameter_types[i]) == RANK_NONE) return NULL;
    return function;
}

// A plain function is more specific than any template.
static uint32_t specificity(const c_function *function) {
    const c_function *pattern = function->pattern;
    if (!pattern) return UINT32_MAX;
    return (weft__c_detail(pattern->type) + 1) * MAX_TEMPLATE_PARAMETERS - pattern->generic->parameters.count;
}

// No worse for any argument, and better for one or more specific.
static bool is_better(c_compiler *c, const c_function *x, const c_function *y, const call *use) {
    bool better = false;
    for (uint32_t i = 0; i < use->count; i++) {
        rank of_x = rank_of(c, &use->operands[i], x->parameter_types[i]);
        rank of_y = rank_of(c, &use->operands[i], y->parameter_types[i]);
        if (of_x > of_y) return false;
        better |= of_x < of_y;
    }
    return better || specificity(x) > specificity(y);
}

static void refuse_overloads(c_compiler *c, const call *use, const c_function *best, const c_function *rival) {
    const c_function *first = use->callee->function;
    uint32_t hidden = first->owner != NULL;
    weft__text text = {0};
    weft__text_format(&text, "%s(", first->title);
    for (uint32_t i = hidden; i < use->count && i < MAX_PARAMETERS; i++)
        weft__text_format(&text, "%s%s", i > hidden ? ", " : "", weft_type_name(use->operands[i].type));
    if (best)
        FAIL(c, use->position, "the call %s) is ambiguous: the overloads on lines %u and %u fit equally well",
             weft__text_string(&text), best->position.line, rival->position.line);
    else
        FAIL(c, use->position, "no overload fits the call %s)%s", weft__text_string(&text),
             hidden && weft_type_qualifiers(use->operands[0].type) & WEFT_CONST ? " on a const object" : "");
    weft__text_free(&text);
}

c_function *weft__c_choose_overload(c_compiler *c, const c_callee *callee, const c_operand *operands, uint32_t count,
                                    c_position position) {
    call use = {callee, operands, count, position};
    c_function *first = callee->function, *best = NULL, *rival = NULL;
    // With only one, converting the arguments says best what is wrong with them.
    if (!first->next_overload) {
        weft__text why = {0};
        best = candidate(c, first, &use, &why);
        if (why.failed) weft__c_fail_memory(c);
        if (!best) FAIL(c, position, "'%s' %s", first->title, weft__text_string(&why));
        weft__text_free(&why);
        return c->stopped ? NULL : best;
    }
    for (c_function *overload = first; overload; overload = overload->next_overload) {
        c_function *f = viable(c, overload, &use);
        if (f && (!best || is_better(c, f, best, &use))) best = f;
    }
    for (c_function *overload = first; best && overload && !rival; overload = overload->next_overload) {
        c_function *f = viable(c, overload, &use);
        if (f && f != best && !is_better(c, best, f, &use)) rival = f;
    }
    if (!best || rival) refuse_overloads(c, &use, best, rival);
    return c->stopped ? NULL : best;
}
