// Expressions: names, members, assignments and the operators that branch.
#include "front/js/expand.h"

#include <float.h>
#include <string.h>

static bool is_called(const js_name *name, const char *text) { return !strcmp(name->text, text); }

static const js_value *builtin(js_expander *x, js_builtin which) {
    return weft__js_value(x, (js_value){.shape = SHAPE_BUILTIN, .index = which});
}

static const js_value *native(js_expander *x, const js_name *name) {
    const weft__js_settings *settings = x->f->settings;
    void **slot = weft__map_slot(&x->natives, &x->lasting, (const void *)&name, sizeof name);
    if (slot && !*slot) {
        js_value value = {.shape = SHAPE_NATIVE};
        if (settings->native) value.index = settings->native(settings->native_context, x->f->b, name->text);
        *slot = weft__arena_copy(&x->lasting, &value, sizeof value);
    }
    if (!slot || !*slot) return weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    return ((const js_value *)*slot)->index ? *slot : NULL;
}

const js_value *weft__js_global(js_expander *x, const js_name *name) {
    static const char *const builtins[] = {[BUILTIN_MATH] = "Math",
                                           [BUILTIN_NUMBER] = "Number",
                                           [BUILTIN_ARRAY] = "Array",
                                           [BUILTIN_IS_NAN] = "isNaN",
                                           [BUILTIN_IS_FINITE] = "isFinite"};
    for (uint32_t i = 0; i < WEFT__COUNT_OF(builtins); i++)
        if (builtins[i] && is_called(name, builtins[i])) return builtin(x, i);
    if (is_called(name, "undefined")) return x->undefined;
    if (is_called(name, "Infinity")) return weft__js_number(x, weft__js_literal(x, INFINITY));
    if (is_called(name, "NaN")) return weft__js_number(x, weft__js_literal(x, NAN));
    return native(x, name);
}

// NULL after an error.
static js_cell *find_cell(js_expander *x, const js_node *name, bool declares) {
    js_frame *frame = x->frame;
    while (frame->function != name->symbol->owner) frame = frame->definer;
    js_cell *cell = &frame->cells[name->symbol->slot];
    if (cell->ended)
        weft__js_fail(x, name->at, "this function has outlived the variable '%s', so that must be a const",
                      name->name->text);
    else if (!declares && (!cell->value || cell->value->shape == SHAPE_UNSET))
        weft__js_fail(x, name->at, "cannot use '%s' before its declaration", name->name->text);
    else
        return cell;
    return NULL;
}

static const js_value *read_name(js_expander *x, const js_node *node) {
    if (!node->symbol) {
        const js_value *value = weft__js_global(x, node->name);
        return value ? value : &weft__js_failed; // which was reported with its function
    }
    if (!node->symbol->owner)
        return weft__js_value(x, (js_value){.shape = SHAPE_FUNCTION, .function = node->symbol->function});
    const js_cell *cell = find_cell(x, node, false);
    return cell ? cell->value : &weft__js_failed;
}

// The place of a one-letter name in `letters`, or -1.
static int letter_index(const js_name *name, const char *letters) {
    const char *found = name->text[0] && !name->text[1] ? strchr(letters, name->text[0]) : NULL;
    return found ? (int)(found - letters) : -1;
}

static const js_value *constant_member(js_expander *x, const js_node *node) {
    const weft__js_call *call = x->f->call;
    for (uint32_t i = 0; i < call->constant_count; i++)
        if (is_called(node->name, call->constants[i].name)) return x->inputs[call->argument_count + i];
    return weft__js_fail(x, node->at, "the kernel has no constant called '%s'", node->name->text);
}

static const js_value *number_member(js_expander *x, const js_node *node) {
    // The largest and smallest are float32's, since JavaScript's would round to infinity and to 0.
    static const struct {
        const char *name;
        double number;
    } members[] = {{"POSITIVE_INFINITY", INFINITY},
                   {"NEGATIVE_INFINITY", -INFINITY},
                   {"NaN", NAN},
                   {"MAX_SAFE_INTEGER", JS_DOUBLE_LIMIT - 1},
                   {"MIN_SAFE_INTEGER", 1 - JS_DOUBLE_LIMIT},
                   {"MAX_VALUE", FLT_MAX},
                   {"MIN_VALUE", FLT_TRUE_MIN},
                   {"EPSILON", DBL_EPSILON}};
    for (size_t i = 0; i < WEFT__COUNT_OF(members); i++)
        if (is_called(node->name, members[i].name)) return weft__js_number(x, weft__js_literal(x, members[i].number));
    return weft__js_fail(x, node->at, "a kernel cannot use Number.%s", node->name->text);
}

static const js_value *builtin_member(js_expander *x, js_builtin object, const js_node *node) {
    const js_name *name = node->name;
    int axis = letter_index(name, "xyz");
    switch (object) {
    case BUILTIN_THIS:
        if (is_called(name, "thread")) return builtin(x, BUILTIN_THREAD);
        if (is_called(name, "output")) return builtin(x, BUILTIN_OUTPUT);
        if (is_called(name, "constants")) return builtin(x, BUILTIN_CONSTANTS);
        if (is_called(name, "color")) return builtin(x, BUILTIN_COLOR);
        return weft__js_fail(x, node->at, "'this' has no '%s': it has thread, output, constants and color", name->text);
    case BUILTIN_THREAD:
    case BUILTIN_OUTPUT:
        if (axis >= 0)
            return weft__js_number(x,
                                   object == BUILTIN_THREAD ? x->threads[axis] : weft__js_unknown(x, (uint32_t)axis));
        return weft__js_fail(x, node->at, "this.%s has no '%s': it has x, y and z",
                             object == BUILTIN_THREAD ? "thread" : "output", name->text);
    case BUILTIN_CONSTANTS: return constant_member(x, node);
    case BUILTIN_MATH: return weft__js_math_member(x, node);
    case BUILTIN_NUMBER: return number_member(x, node);
    default: return weft__js_fail(x, node->at, "a kernel cannot use this function's '%s'", name->text);
    }
}

const js_value *weft__js_member(js_expander *x, const js_value *object, const js_node *node) {
    if (object->shape == SHAPE_BUILTIN) return builtin_member(x, object->index, node);
    if (object->shape == SHAPE_FAILED || object->shape == SHAPE_CONFLICT)
        return weft__js_mismatch(x, object, node->at, "an array");
    if (!js_is_array(object))
        return weft__js_fail(x, node->at, "cannot read '%s' of %s", node->name->text, weft__js_describe(x, object));
    if (is_called(node->name, "length")) return weft__js_length(x, object);
    int channel = letter_index(node->name, "rgba");
    if (channel >= 0) return weft__js_element(x, object, weft__js_literal(x, channel), node->at);
    if (is_called(node->name, "slice"))
        return weft__js_fail(x, node->at,
                             "a kernel can use slice only as a.slice(), which copies a whole array: "
                             "copy a part of one element by element");
    if (is_called(node->name, "fill"))
        return weft__js_fail(x, node->at,
                             "a kernel can use fill only as Array(n).fill(x), which makes a new array: "
                             "fill any other in a loop");
    return weft__js_fail(x, node->at,
                         "a kernel's arrays have no '%s': they have elements, length, slice(), and r, g, b and a",
                         node->name->text);
}

// A variable or an element, with its operands evaluated.
typedef struct place {
    const js_node *node;
    const js_value *array;
    js_ref index;
} place;

static place find_place(js_expander *x, const js_node *node) {
    if (node->kind == NODE_NAME) return (place){.node = node};
    const js_value *array = weft__js_expand_expression(x, node->a);
    if (node->kind == NODE_INDEX) {
        js_ref index = weft__js_expand_number(x, node->b);
        return (place){node, array, index};
    }
    int channel = letter_index(node->name, "rgba");
    if (channel < 0 || array->shape == SHAPE_BUILTIN)
        array = weft__js_fail(x, node->at, "a kernel cannot assign to '%s'", node->name->text);
    return (place){node, array, weft__js_literal(x, channel)};
}

static const js_value *read_place(js_expander *x, place p) {
    return p.array ? weft__js_element(x, p.array, p.index, p.node->at) : read_name(x, p.node);
}

static void write_place(js_expander *x, place p, const js_value *value, bool declares) {
    if (p.array) {
        weft__js_set_element(x, p.array, p.index, value, p.node->at);
        return;
    }
    if (!p.node->symbol) {
        weft__js_fail(x, p.node->at, "a kernel cannot assign to '%s'", p.node->name->text);
        return;
    }
    if (value->shape == SHAPE_ARRAY && value->depth && !x->stopped)
        x->f->instrs[value->ref].array->has_named_row = true;
    // Once it has a name, a pixel is the kernel's own copy.
    if (value->shape == SHAPE_ARRAY && value->is_texel) {
        js_value own = *value;
        own.is_texel = false;
        value = weft__js_value(x, own);
    }
    js_cell *cell = find_cell(x, p.node, declares);
    if (cell) weft__js_assign(x, cell, value);
}

static bool is_plain_list(const js_node *node) {
    for (uint32_t i = 0; i < node->list.count; i++)
        if (!node->list.items[i] || node->list.items[i]->kind == NODE_SPREAD) return false;
    return node->kind == NODE_ARRAY;
}

// `[a, b] = [b, a]` makes no array, so it can swap arrays too. Its own value is one only if they are all numbers.
static const js_value *bind_list(js_expander *x, const js_node *target, const js_node *source, bool declares) {
    js_values values = {0};
    js_ref *numbers = weft__js_allocate(x, source->list.count, sizeof(js_ref));
    bool is_flat = numbers && source->list.count && source->list.count <= JS_LONGEST_ARRAY;
    for (uint32_t i = 0; i < source->list.count; i++) weft__js_expand_item(x, &values, source->list.items[i]);
    for (uint32_t i = 0; i < target->list.count; i++)
        if (target->list.items[i])
            weft__js_bind(x, target->list.items[i], NULL, i < values.count ? values.items[i] : x->undefined, declares);
    for (uint32_t i = 0; i < values.count && is_flat; i++) {
        is_flat = values.items[i]->shape == SHAPE_NUMBER;
        numbers[i] = values.items[i]->ref;
    }
    if (!is_flat || declares) return &weft__js_failed;
    return weft__js_new_array(x, &(js_array){1, {values.count}, .length = values.count}, numbers);
}

const js_value *weft__js_bind(js_expander *x, const js_node *target, const js_node *source, const js_value *value,
                              bool declares) {
    if (target->kind != NODE_ARRAY && target->kind != NODE_OBJECT) {
        place p = find_place(x, target);
        if (source) value = weft__js_expand_expression(x, source);
        write_place(x, p, value, declares);
        return value;
    }
    if (source && target->kind == NODE_ARRAY && is_plain_list(source)) return bind_list(x, target, source, declares);
    if (source) value = weft__js_expand_expression(x, source);
    for (uint32_t i = 0; i < target->list.count; i++) {
        const js_node *item = target->list.items[i];
        if (item && target->kind == NODE_OBJECT)
            weft__js_bind(x, item->a, NULL, weft__js_member(x, value, item), declares);
        else if (item)
            weft__js_bind(x, item, NULL, weft__js_element(x, value, weft__js_literal(x, i), item->at), declares);
    }
    return value;
}

// Where paths meet, an array and `undefined` become just an array, and arrays have no identity to read.
static js_ref to_condition(js_expander *x, const js_value *value, js_position at) {
    if (js_is_array(value))
        weft__js_fail(x, at, "a kernel cannot test whether an array is defined: keep a boolean that says so");
    return weft__js_to_number(x, value, at);
}

js_ref weft__js_expand_condition(js_expander *x, const js_node *node) {
    return to_condition(x, weft__js_expand_expression(x, node), node->at);
}

static js_ref to_compared(js_expander *x, const js_value *value, js_position at) {
    if (js_is_array(value))
        weft__js_fail(x, at,
                      "a kernel cannot compare an array with another value: compare its elements, or keep a number "
                      "or a boolean that says which array it is");
    return weft__js_to_number(x, value, at);
}

static bool short_circuits(js_token_kind op) { return op == JS_AND || op == JS_OR || op == JS_COALESCE; }

static const js_value *right_side(js_expander *x, const js_node *right, const place *target) {
    const js_value *value = weft__js_expand_expression(x, right);
    if (target) write_place(x, *target, value, false);
    return value;
}

// `left op right`. The right side, if it is evaluated, is also assigned to `target`, unless that is NULL.
static const js_value *logical(js_expander *x, const js_node *node, const js_value *left, const js_node *right,
                               const place *target) {
    js_ref test = to_condition(x, left, node->at);
    if (node->op == JS_COALESCE) test = weft__js_binary(x, JS_SAME, test, x->undefined->ref);
    bool truth, goes_on_if = node->op != JS_OR;
    if (weft__js_known_truth(x, test, &truth)) return truth == goes_on_if ? right_side(x, right, target) : left;
    js_label label;
    weft__js_open(x, &label, FLOW_IF, goes_on_if ? test : weft__js_unary(x, '!', test), node, 0);
    weft__js_exit(x, &label, right_side(x, right, target));
    weft__js_else(x, &label);
    weft__js_exit(x, &label, left);
    const js_value *result = weft__js_close(x, &label);
    js_instr *phi = &x->f->instrs[result->shape == SHAPE_NUMBER ? result->ref : 0];
    if (phi->op == FLOW_PHI && phi->link == label.opener && node->op != JS_COALESCE) phi->mode = node->op;
    return result;
}

static const js_value *operate(js_expander *x, const js_node *node, const js_value *left, js_position left_at,
                               const js_node *right) {
    bool equates = node->op == JS_EQUAL || node->op == JS_NOT_EQUAL || node->op == JS_SAME || node->op == JS_NOT_SAME;
    js_ref (*convert)(js_expander *, const js_value *, js_position) = equates ? to_compared : weft__js_to_number;
    js_ref first = convert(x, left, left_at), second = convert(x, weft__js_expand_expression(x, right), right->at);
    x->at = node->at;
    return weft__js_number(x, weft__js_binary(x, node->op, first, second));
}

static const js_value *chain(js_expander *x, const js_node *node) {
    const js_value *value = weft__js_expand_expression(x, node->a);
    for (uint32_t i = 0; i < node->list.count; i++) {
        const js_node *step = node->list.items[i];
        value = step->op == ','            ? weft__js_expand_expression(x, step->a)
                : short_circuits(step->op) ? logical(x, step, value, step->a, NULL)
                                           : operate(x, step, value, node->at, step->a);
    }
    return value;
}

static const js_value *assign(js_expander *x, const js_node *node) {
    if (!node->op) return weft__js_bind(x, node->a, node->b, NULL, false);
    place p = find_place(x, node->a);
    const js_value *value = read_place(x, p);
    if (short_circuits(node->op)) return logical(x, node, value, node->b, &p);
    value = operate(x, node, value, node->a->at, node->b);
    write_place(x, p, value, false);
    return value;
}

static const js_value *update(js_expander *x, const js_node *node) {
    place p = find_place(x, node->a);
    js_ref old = weft__js_to_number(x, read_place(x, p), node->a->at);
    const js_value *next =
        weft__js_number(x, weft__js_binary(x, '+', old, weft__js_literal(x, node->op == JS_INCREMENT ? 1 : -1)));
    write_place(x, p, next, false);
    return node->postfix ? weft__js_number(x, weft__js_unary(x, '+', old)) : next;
}

static const js_value *choice(js_expander *x, const js_node *node) {
    js_ref test = weft__js_expand_condition(x, node->a);
    bool truth;
    if (weft__js_known_truth(x, test, &truth)) return weft__js_expand_expression(x, truth ? node->b : node->c);
    js_label label;
    weft__js_open(x, &label, FLOW_IF, test, node, 0);
    weft__js_exit(x, &label, weft__js_expand_expression(x, node->b));
    weft__js_else(x, &label);
    weft__js_exit(x, &label, weft__js_expand_expression(x, node->c));
    return weft__js_close(x, &label);
}

static const js_value *evaluate(js_expander *x, const js_node *node) {
    switch (node->kind) {
    case NODE_NUMBER: return weft__js_number(x, weft__js_literal(x, node->number));
    case NODE_BOOLEAN: return weft__js_number(x, weft__js_constant(x, node->number, KIND_BOOLEAN));
    case NODE_NAME: return read_name(x, node);
    case NODE_THIS:
        return x->f->embedded ? weft__js_fail(x, node->at, "only a kernel has a 'this'") : builtin(x, BUILTIN_THIS);
    case NODE_ARRAY: return weft__js_array_literal(x, node);
    case NODE_FUNCTION:
        return weft__js_value(x, (js_value){.shape = SHAPE_FUNCTION, .function = node->function, .frame = x->frame});
    case NODE_MEMBER: return weft__js_member(x, weft__js_expand_expression(x, node->a), node);
    case NODE_INDEX: return read_place(x, find_place(x, node));
    case NODE_CALL: return weft__js_expand_call(x, node);
    case NODE_UPDATE: return update(x, node);
    case NODE_CHAIN: return chain(x, node);
    case NODE_CHOICE: return choice(x, node);
    case NODE_ASSIGN: return assign(x, node);
    default:
        if (node->op == '!') return weft__js_number(x, weft__js_unary(x, '!', weft__js_expand_condition(x, node->a)));
        if (node->op != JS_VOID)
            return weft__js_number(x, weft__js_unary(x, node->op, weft__js_expand_number(x, node->a)));
        weft__js_expand_expression(x, node->a);
        return x->undefined;
    }
}

const js_value *weft__js_expand_expression(js_expander *x, const js_node *node) {
    if (!weft__js_enter(x, node->at)) return &weft__js_failed;
    const js_value *value = evaluate(x, node);
    x->depth--;
    return x->stopped ? &weft__js_failed : value;
}

js_ref weft__js_expand_number(js_expander *x, const js_node *node) {
    return weft__js_to_number(x, weft__js_expand_expression(x, node), node->at);
}
