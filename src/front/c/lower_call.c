// Calls: constructors, the built-ins under Weft's names and C's, the user's functions, and methods.
#include "front/c/glsl.h"

#include <string.h>

typedef struct arguments {
    c_operand *operands; // read, from left to right
    c_operand *places;   // the same before they were read, in GLSL
    weft_value *values;  // for the caller to fill
    uint32_t count;
    bool has_object; // the first points to the struct whose member function is called
} arguments;

static bool is_atomic(const c_node *node) {
    return node->kind == NODE_BUILT_IN && strncmp(node->name->text, "atomic_", strlen("atomic_")) == 0;
}

static bool lower_arguments(c_compiler *c, c_node *node, arguments *list) {
    *list = (arguments){0};
    for (const c_node *argument = node->left; argument; argument = argument->next, list->count++)
        if (argument->next) weft__c_keep_order(c, node, argument);
    list->operands = weft__c_allocate(c, list->count, sizeof *list->operands);
    list->values = weft__c_allocate(c, list->count, sizeof *list->values);
    list->places = weft__c_allocate(c, is_glsl(c) ? list->count : 0, sizeof *list->places);
    if (!list->operands || !list->values || !list->places) return false;
    c_operand *operand = list->operands;
    for (c_node *argument = node->left; argument; argument = argument->next, operand++) {
        *operand = is_atomic(node) ? weft__c_lower_target(c, argument) : weft__c_lower(c, argument);
        if (node->kind == NODE_METHOD && argument == node->left && is_struct(operand->type) &&
            !has_built_in_methods(operand->type)) {
            locate(c, node->position);
            weft__c_materialize(c, operand);
            *operand = value_operand(c, argument, weft__c_address(c, operand));
            list->has_object = true;
        }
        if (is_glsl(c)) list->places[operand - list->operands] = *operand;
        if (!is_glsl(c) || !is_array(operand->type)) weft__c_read(c, operand);
    }
    return !failed(c);
}

// `Ray(origin, direction)` is make_ray(), while a scalar in second place is the member t_min.
static c_operand construct_ray(c_compiler *c, c_node *node, arguments *list) {
    for (uint32_t i = 0; i < list->count; i++) list->values[i] = weft__c_value(c, &list->operands[i], false);
    locate(c, node->position);
    return value_operand(c, node, weft_builtin(c->b, "make_ray", list->count, list->values));
}

c_operand weft__c_lower_constructor(c_compiler *c, c_node *node) {
    arguments list;
    if (!lower_arguments(c, node, &list)) return (c_operand){0};
    if (node->type == weft_ray_type() && list.count > 1 && is_vector(list.operands[1].type))
        return construct_ray(c, node, &list);
    if (list.count && weft__c_alternative(c, node->type, 0))
        FAIL(c, node->position, "a union is made with braces: (%s){.member = value}", weft_type_name(node->type));
    if (list.count > 1 && weft_texture_dimensions(node->type))
        FAIL(c, node->position, "a %s comes only from a bindless array's slot", weft_type_name(node->type));
    bool by_members = !is_basic(node->type) &&
                      (list.count > 1 || (list.count && is_glsl(c) && is_array(list.operands[0].type))) &&
                      list.count == weft_type_count(node->type);
    for (uint32_t i = 0; i < list.count; i++) {
        const weft_type *part = is_basic(node->type) ? node->type : weft_type_member_type(node->type, i);
        c_operand *x = &list.operands[i];
        list.values[i] = by_members ? weft__c_convert(c, x, part) : weft__c_value(c, x, holds_doubles(part));
    }
    locate(c, node->position);
    if (node->flags & AS_IN_GLSL)
        return value_operand(c, node, weft__c_glsl_construct(c, node, list.count, list.values));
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
    const char *name;            // the builder's, or NULL if there is none
    weft_scalar lowest;          // arguments of lower rank convert to this
    weft_scalar highest;         // and those of higher rank to this
    const c_math_function *math; // if it is not the builder's after all
} built_in;

static built_in find_built_in(const char *name) {
    if (weft_builtin_exists(name)) return (built_in){name, WEFT_SCALAR_NONE, WEFT_SCALAR_DOUBLE, NULL};
    if (strcmp(name, "labs") == 0 || strcmp(name, "llabs") == 0)
        return (built_in){"abs", WEFT_SCALAR_LONG, WEFT_SCALAR_LONG, NULL};
    for (size_t i = 0; i < WEFT__COUNT_OF(c_functions); i++) {
        size_t length = strlen(c_functions[i].name);
        if (strncmp(name, c_functions[i].name, length) != 0 || (name[length] && strcmp(name + length, "f") != 0))
            continue;
        const char *target = c_functions[i].built_in ? c_functions[i].built_in : c_functions[i].name;
        return (built_in){target, WEFT_SCALAR_FLOAT, name[length] ? WEFT_SCALAR_FLOAT : WEFT_SCALAR_DOUBLE, NULL};
    }
    const c_math_function *math = weft__c_math_function(name);
    if (!math) return (built_in){0};
    return (built_in){name, WEFT_SCALAR_FLOAT, strcmp(name, math->name) == 0 ? WEFT_SCALAR_DOUBLE : WEFT_SCALAR_FLOAT,
                      math};
}

bool weft__c_is_built_in(const char *name) { return find_built_in(name).name || weft__c_is_gradient_call(name); }

uint16_t weft__c_flags_of_literal_call(const char *name, bool has_float_argument) {
    static const char *const keep_integers[] = {"abs", "min", "max", "clamp", "sign"};
    static const char *const others[] = {"lerp",    "mod",    "fract",      "saturate", "radians",
                                         "degrees", "step",   "smoothstep", "fdim",     "remainder",
                                         "ldexp",   "scalbn", "logb",       "nextafter"};
    for (size_t i = 0; i < WEFT__COUNT_OF(keep_integers); i++)
        if (strcmp(name, keep_integers[i]) == 0) return has_float_argument ? IS_FLEXIBLE : IS_INTEGER;
    for (size_t i = 0; i < WEFT__COUNT_OF(others); i++)
        if (strcmp(name, others[i]) == 0) return IS_FLEXIBLE;
    for (size_t i = 0; i < WEFT__COUNT_OF(c_functions); i++)
        if (strcmp(name, c_functions[i].name) == 0) return IS_FLEXIBLE;
    return 0;
}

c_operand weft__c_lower_built_in(c_compiler *c, c_node *node) {
    if (weft__c_is_gradient_call(node->name->text)) return weft__c_lower_gradient_call(c, node);
    if (c->probing && weft__c_is_handler_call(node->name->text)) return weft__c_probe_handler_call(c, node);
    arguments list;
    if (!lower_arguments(c, node, &list)) return (c_operand){0};
    if (is_glsl(c) && weft__c_glsl_has_built_in(node->name->text)) {
        for (uint32_t i = 0; i < list.count; i++)
            list.values[i] = weft__c_value(c, &list.operands[i], node->flags & IS_WIDE);
        locate(c, node->position);
        return value_operand(c, node, weft__c_glsl_built_in(c, node, list.count, list.values));
    }
    built_in callee = find_built_in(node->name->text);
    bool wide = node->flags & IS_WIDE;
    for (uint32_t i = 0; i < list.count; i++) {
        const weft_type *type = list.operands[i].type;
        wide |= holds_doubles(is_pointer(type) ? weft_type_element(type) : type);
    }
    bool widens = callee.highest == WEFT_SCALAR_DOUBLE && (node->flags & IS_WIDE || (wide && callee.lowest));
    weft_scalar lowest = widens ? WEFT_SCALAR_DOUBLE : callee.lowest;
    for (uint32_t i = 0; i < list.count; i++) {
        c_operand *x = &list.operands[i];
        list.values[i] = weft__c_value(c, x, wide && callee.highest == WEFT_SCALAR_DOUBLE);
        if (i && callee.math && callee.math->second == SECOND_EXPONENT) continue;
        weft_scalar scalar = weft_type_scalar(x->type);
        if ((is_scalar(x->type) || is_vector(x->type)) && (scalar < lowest || scalar > callee.highest))
            list.values[i] = weft__c_convert(c, x, weft_vector_type(lowest, weft_type_count(x->type)));
    }
    locate(c, node->position);
    if (callee.math) return value_operand(c, node, weft__c_call_math(c, node, callee.math, list.count, list.values));
    return value_operand(c, node, weft_builtin(c->b, callee.name, list.count, list.values));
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

// An `out` or `inout` argument goes through a copy, since it may be a swizzle, or be passed twice.
static weft_value pass(c_compiler *c, const c_function *callee, arguments *list, uint32_t index) {
    const weft_type *type = callee->parameter_types[index];
    c_passing passing = callee->type->parameters[index].passing;
    if (!passing) return weft__c_convert(c, &list->operands[index], type);
    const c_operand *place = &list->places[index];
    weft__c_check_writable(c, place->node, place->node, place);
    weft_value copy = weft_variable(c->b, "argument", type);
    if (passing == PASS_IN_OUT) weft_store(c->b, copy, 0, weft__c_convert(c, &list->operands[index], type));
    return copy;
}

static c_operand call(c_compiler *c, c_node *node, const c_callee *name, arguments *list) {
    c_function *callee = weft__c_choose_overload(c, name, list->operands, list->count, node->position);
    if (!callee) return (c_operand){0};
    if (callee->traits & TRAIT_KERNEL)
        FAIL(c, node->position, "'%s' is a kernel, and cannot be called: move its body to a function", callee->title);
    if (!callee->body && !c->probing && !c->make_external)
        FAIL(c, node->position, "'%s' is declared but never defined", callee->title);
    if (!weft__c_resolve_function(c, callee)) return (c_operand){0};
    if (callee->owner &&
        weft_type_qualifiers(list->operands[0].type) & ~weft_type_qualifiers(callee->parameter_types[0]) & WEFT_CONST)
        FAIL(c, node->position, "'%s' is not a const member function, but this object is const", callee->title);

    for (uint32_t i = 0; i < list->count; i++) list->values[i] = pass(c, callee, list, i);
    if (c->probing) return value_operand(c, node, callee->result ? weft_zero(c->b, callee->result) : 0);
    weft__c_want(c, callee);
    weft_function id = weft__c_function_id(c, callee);
    locate(c, node->position);
    weft_value result = weft_call(c->b, id, list->count, list->values);
    for (uint32_t i = 0; i < list->count && !failed(c); i++) {
        if (!callee->type->parameters[i].passing) continue;
        c_operand copy = weft__c_place(node, list->values[i], callee->parameter_types[i]);
        weft__c_store(c, &list->places[i], &copy);
    }
    return value_operand(c, node, result);
}

c_operand weft__c_lower_call(c_compiler *c, c_node *node) {
    arguments list;
    return lower_arguments(c, node, &list) ? call(c, node, node->callee, &list) : (c_operand){0};
}

// ---- Methods ----

static c_operand call_built_in_method(c_compiler *c, c_node *node, arguments *list) {
    c_arguments given = node->callee->arguments;
    const c_type *declared = given.count == 1 ? given.items[0].type : NULL;
    if (node->callee->has_angles && !declared) FAIL(c, node->position, "expected one type between < and >");
    const weft_type *type = weft__c_resolve(c, declared, node->position);
    bool wide = holds_doubles(type ? type : weft_type_element(list->operands[0].type));
    for (uint32_t i = 0; i < list->count; i++) list->values[i] = weft__c_value(c, &list->operands[i], wide);
    locate(c, node->position);
    weft_value result =
        weft_method(c->b, list->values[0], node->callee->name->text, type, list->count - 1, list->values + 1);

    // `array.buffer<const float>(slot)`: the builder's types have no qualifiers of their own.
    const weft_type *pointer = weft_value_type(c->b, result);
    if (declared && is_pointer(pointer)) {
        weft_qualifiers qualifiers = weft_type_qualifiers(pointer) | weft__c_qualifiers(declared);
        result = weft_convert(c->b, weft_pointer_type(c->b, weft_type_element(pointer), qualifiers), result);
    }
    return value_operand(c, node, result);
}

c_operand weft__c_lower_method(c_compiler *c, c_node *node) {
    arguments list;
    if (!lower_arguments(c, node, &list)) return (c_operand){0};
    const weft_type *receiver = list.operands[0].type, *pointee = weft_type_element(receiver);
    c_callee callee = *node->callee;
    const char *name = callee.name->text;
    callee.function = is_pointer(receiver) ? weft__c_find_method(c, pointee, callee.name) : NULL;
    if (list.has_object && callee.function) return call(c, node, &callee, &list);
    if (list.has_object)
        FAIL(c, node->position, "%s has no member function '%s'", weft_type_name(pointee), name);
    else if (callee.function && !weft_method_exists(receiver, name))
        FAIL(c, node->position, "%s has no member function '%s': use '->'", weft_type_name(receiver), name);
    return call_built_in_method(c, node, &list);
}
