// Calls: the user's functions with their overloads, the built-ins under Weft's names and C's, and constructors.
#include "front/c/lower.h"

#include <string.h>

typedef struct arguments {
    c_operand *operands; // read, from left to right
    weft_value *values;  // for the caller to fill
    uint32_t count;
} arguments;

static bool lower_arguments(c_compiler *c, c_node *node, arguments *list) {
    list->count = 0;
    for (const c_node *argument = node->left; argument; argument = argument->next, list->count++)
        if (argument->next) weft__c_keep_order(c, node, argument);
    list->operands = weft__c_allocate(c, list->count, sizeof *list->operands);
    list->values = weft__c_allocate(c, list->count, sizeof *list->values);
    if (!list->operands || !list->values) return false;
    c_operand *operand = list->operands;
    for (c_node *argument = node->left; argument; argument = argument->next, operand++) {
        *operand = weft__c_lower(c, argument);
        weft__c_read(c, operand);
    }
    return !failed(c);
}

c_operand weft__c_lower_constructor(c_compiler *c, c_node *node) {
    arguments list;
    if (!lower_arguments(c, node, &list)) return (c_operand){0};
    bool by_members = !is_basic(node->type) && list.count > 1 && list.count == weft_type_count(node->type);
    for (uint32_t i = 0; i < list.count; i++) {
        const weft_type *part = is_basic(node->type) ? node->type : weft_type_member_type(node->type, i);
        c_operand *x = &list.operands[i];
        list.values[i] = by_members ? weft__c_convert(c, x, part) : weft__c_value(c, x, holds_doubles(part));
    }
    locate(c, node->position);
    return value_operand(
        c, node,
        (node->flags & COLUMN_MAJOR ? weft_make_column_major : weft_make)(c->b, node->type, list.count, list.values));
}

// ---- Built-ins ----

// <math.h> has each of these, and each again with an `f` on the end.
static const struct {
    const char *name, *built_in; // NULL: the same
} c_functions[] = {
    {"fabs", "abs"}, {"fmin", "min"}, {"fmax", "max"}, {"nearbyint", "rint"}, {"floor", NULL},    {"ceil", NULL},
    {"round", NULL}, {"rint", NULL},  {"trunc", NULL}, {"fmod", NULL},        {"copysign", NULL}, {"fma", NULL},
    {"sqrt", NULL},  {"rsqrt", NULL}, {"cbrt", NULL},  {"exp", NULL},         {"exp2", NULL},     {"exp10", NULL},
    {"expm1", NULL}, {"log", NULL},   {"log2", NULL},  {"log10", NULL},       {"log1p", NULL},    {"sin", NULL},
    {"cos", NULL},   {"tan", NULL},   {"asin", NULL},  {"acos", NULL},        {"atan", NULL},     {"sinh", NULL},
    {"cosh", NULL},  {"tanh", NULL},  {"asinh", NULL}, {"acosh", NULL},       {"atanh", NULL},    {"erf", NULL},
    {"atan2", NULL}, {"pow", NULL},   {"hypot", NULL}, {"sincos", NULL},
};

typedef struct built_in {
    const char *name;    // the builder's, or NULL if there is none
    weft_scalar lowest;  // arguments of lower rank convert to this
    weft_scalar highest; // and those of higher rank to this
} built_in;

static built_in find_built_in(const char *name) {
    if (weft_builtin_exists(name)) return (built_in){name, WEFT_SCALAR_NONE, WEFT_SCALAR_DOUBLE};
    if (strcmp(name, "labs") == 0 || strcmp(name, "llabs") == 0)
        return (built_in){"abs", WEFT_SCALAR_LONG, WEFT_SCALAR_LONG};
    for (size_t i = 0; i < WEFT__COUNT_OF(c_functions); i++) {
        size_t length = strlen(c_functions[i].name);
        if (strncmp(name, c_functions[i].name, length) != 0 || (name[length] && strcmp(name + length, "f") != 0))
            continue;
        const char *target = c_functions[i].built_in ? c_functions[i].built_in : c_functions[i].name;
        return (built_in){target, WEFT_SCALAR_FLOAT, name[length] ? WEFT_SCALAR_FLOAT : WEFT_SCALAR_DOUBLE};
    }
    return (built_in){0};
}

bool weft__c_is_built_in(const char *name) { return find_built_in(name).name != NULL; }

bool weft__c_keeps_float_type(const char *name) {
    static const char *const others[] = {"abs",  "min",      "max",     "clamp",   "lerp", "mod",       "fract",
                                         "sign", "saturate", "radians", "degrees", "step", "smoothstep"};
    for (size_t i = 0; i < WEFT__COUNT_OF(others); i++)
        if (strcmp(name, others[i]) == 0) return true;
    for (size_t i = 0; i < WEFT__COUNT_OF(c_functions); i++)
        if (strcmp(name, c_functions[i].name) == 0) return true;
    return false;
}

c_operand weft__c_lower_built_in(c_compiler *c, c_node *node) {
    arguments list;
    if (!lower_arguments(c, node, &list)) return (c_operand){0};
    built_in callee = find_built_in(node->name->text);
    bool wide = node->flags & IS_WIDE;
    for (uint32_t i = 0; i < list.count; i++) {
        const weft_type *type = list.operands[i].type;
        wide |= holds_doubles(is_pointer(type) ? weft_type_element(type) : type);
    }
    for (uint32_t i = 0; i < list.count; i++) {
        c_operand *x = &list.operands[i];
        list.values[i] = weft__c_value(c, x, wide && callee.highest == WEFT_SCALAR_DOUBLE);
        weft_scalar scalar = weft_type_scalar(x->type);
        weft_scalar lowest =
            wide && callee.lowest && callee.highest == WEFT_SCALAR_DOUBLE ? WEFT_SCALAR_DOUBLE : callee.lowest;
        if ((is_scalar(x->type) || is_vector(x->type)) && (scalar < lowest || scalar > callee.highest))
            list.values[i] = weft__c_convert(c, x, weft_vector_type(lowest, weft_type_count(x->type)));
    }
    locate(c, node->position);
    return value_operand(c, node, weft_builtin(c->b, callee.name, list.count, list.values));
}

c_operand weft__c_lower_method(c_compiler *c, c_node *node) {
    arguments list;
    if (!lower_arguments(c, node, &list)) return (c_operand){0};
    bool wide = holds_doubles(node->type ? node->type : weft_type_element(list.operands[0].type));
    for (uint32_t i = 0; i < list.count; i++) list.values[i] = weft__c_value(c, &list.operands[i], wide);
    locate(c, node->position);
    weft_value result =
        weft_method(c->b, list.values[0], node->name->text, node->type, list.count - 1, list.values + 1);
    // `array.buffer<const float>(slot)`: the builder's types have no qualifiers of their own.
    const weft_type *type = weft_value_type(c->b, result);
    if (node->op && is_pointer(type))
        result = weft_convert(
            c->b, weft_pointer_type(c->b, weft_type_element(type), weft_type_qualifiers(type) | node->op), result);
    return value_operand(c, node, result);
}

c_operand weft__c_lower_report(c_compiler *c, c_node *node) {
    WEFT__LIST(weft_value) values = {0};
    for (c_node *argument = node->left; argument; argument = argument->next) {
        c_operand x = weft__c_lower(c, argument);
        weft_value value = node->op == WORD_PRINT ? weft__c_whole_value(c, &x) : weft__c_value(c, &x, false);
        PUSH(c, values, value);
    }
    locate(c, node->position);
    if (node->op == WORD_PRINT)
        weft_print(c->b, node->message, values.count, values.items);
    else if (node->op == WORD_UNREACHABLE)
        weft_unreachable(c->b, node->message);
    else if (values.count)
        (node->op == WORD_ASSERT ? weft_assert : weft_assume)(c->b, values.items[0], node->message);
    return (c_operand){.node = node};
}

// ---- The user's functions ----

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
        locate(c, function->position);
        function->id = weft_function_declare(c->b, function->name->text, function->result, function->type->count,
                                             function->parameter_types,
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

static bool is_viable(c_compiler *c, c_function *function, const arguments *list) {
    if (function->type->count != list->count || !weft__c_resolve_function(c, function)) return false;
    for (uint32_t i = 0; i < list->count; i++)
        if (rank_of(c, &list->operands[i], function->parameter_types[i]) == RANK_NONE) return false;
    return true;
}

// No worse for any argument, and better for one.
static bool is_better(c_compiler *c, const c_function *x, const c_function *y, const arguments *list) {
    bool better = false;
    for (uint32_t i = 0; i < list->count; i++) {
        rank of_x = rank_of(c, &list->operands[i], x->parameter_types[i]);
        rank of_y = rank_of(c, &list->operands[i], y->parameter_types[i]);
        if (of_x > of_y) return false;
        better |= of_x < of_y;
    }
    return better;
}

static void refuse_overloads(c_compiler *c, const c_node *node, const arguments *list, const c_function *best,
                             const c_function *rival) {
    weft__text call = {0};
    weft__text_format(&call, "%s(", node->function->name->text);
    for (uint32_t i = 0; i < list->count && i < MAX_PARAMETERS; i++)
        weft__text_format(&call, "%s%s", i ? ", " : "", weft_type_name(list->operands[i].type));
    if (best)
        FAIL(c, node->position, "the call %s) is ambiguous: the overloads on lines %u and %u fit equally well",
             weft__text_string(&call), best->position.line, rival->position.line);
    else
        FAIL(c, node->position, "no overload fits the call %s)", weft__text_string(&call));
    weft__text_free(&call);
}

static c_function *choose_overload(c_compiler *c, const c_node *node, const arguments *list) {
    if (!node->function->next_overload) return node->function;
    c_function *best = NULL, *rival = NULL;
    for (c_function *f = node->function; f; f = f->next_overload)
        if (is_viable(c, f, list) && (!best || is_better(c, f, best, list))) best = f;
    for (c_function *f = node->function; best && f && !rival; f = f->next_overload)
        if (f != best && is_viable(c, f, list) && !is_better(c, best, f, list)) rival = f;
    if (best && !rival) return best;
    refuse_overloads(c, node, list, best, rival);
    return NULL;
}

c_operand weft__c_lower_call(c_compiler *c, c_node *node) {
    arguments list;
    c_function *callee = lower_arguments(c, node, &list) ? choose_overload(c, node, &list) : NULL;
    if (!callee) return (c_operand){0};
    const char *name = callee->name->text;
    uint32_t count = callee->type->count;
    if (callee->traits & TRAIT_KERNEL)
        FAIL(c, node->position, "'%s' is a kernel, and cannot be called: move its body to a function", name);
    if (list.count != count)
        FAIL(c, node->position, "'%s' takes %u argument%s, not %u", name, count, count == 1 ? "" : "s", list.count);
    if (!callee->body && !c->probing && !c->make_external)
        FAIL(c, node->position, "'%s' is declared but never defined", name);
    if (!weft__c_resolve_function(c, callee)) return (c_operand){0};

    for (uint32_t i = 0; i < count; i++)
        list.values[i] = weft__c_convert(c, &list.operands[i], callee->parameter_types[i]);
    if (c->probing) return value_operand(c, node, callee->result ? weft_zero(c->b, callee->result) : 0);
    weft__c_want(c, callee);
    weft_function id = weft__c_function_id(c, callee);
    locate(c, node->position);
    return value_operand(c, node, weft_call(c->b, id, count, list.values));
}
