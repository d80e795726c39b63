// Calls and results. A JavaScript function is expanded where it is called, so each call has types of its own.
#include "front/js/expand.h"

#include "base/hash.h"

#include <string.h>
#include <weft/builder_source.h>

enum { MOST_COMPONENTS = 4 };

static const char *describe_components(js_expander *x, uint32_t count) {
    js_value value = {.shape = count > 1 ? SHAPE_ARRAY : SHAPE_NUMBER, .rank = 1, .extents = {count}};
    return weft__js_describe(x, &value);
}

void weft__js_set_result(js_expander *x, uint32_t result, const js_value *value, js_position at) {
    js_flow *f = x->f;
    js_array shape = {.length = value->shape != SHAPE_UNDEFINED};
    const js_ref *numbers = &value->ref;
    if (js_is_array(value)) {
        bool fits = weft__js_shape_of(x, value, &shape) && shape.rank == 1 &&
                    (f->embedded || (shape.length > 1 && shape.length <= MOST_COMPONENTS));
        numbers = fits ? weft__js_flatten(x, value, &shape, at) : NULL;
    } else if (value->shape != SHAPE_NUMBER && value->shape != SHAPE_UNDEFINED) {
        numbers = NULL;
    }
    if (!numbers) {
        weft__js_mismatch(x, value, at,
                          f->embedded ? "a number or an array of numbers"
                                      : "a number, or an array of 2, 3 or 4 numbers");
        return;
    }
    uint32_t *components = &f->components[result];
    if (shape.length && *components && *components != shape.length) {
        bool declared = !result && f->settings->result_components;
        weft__js_fail(x, at, "this gives %s, but %s %s", describe_components(x, shape.length),
                      declared ? "the declared result is" : "another path gives", describe_components(x, *components));
        return;
    }
    if (shape.length) *components = shape.length;
    weft__js_write(x, (js_instr){.op = FLOW_RESULT, .index = result}, shape.length, numbers);
}

// Once for each function that is reached, so that a wrong name is found even where no path leads.
static void check_names(js_expander *x, const js_function *function) {
    void **checked = weft__map_slot(&x->checked, &x->arena, (const void *)&function, sizeof function);
    if (!checked) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    if (!checked || *checked) return;
    *checked = x;
    for (uint32_t i = 0; i < function->unknown.count; i++) {
        const js_node *name = function->unknown.items[i];
        if (name->kind == NODE_MEMBER) {
            const js_value *object = weft__js_global(x, name->a->name);
            if (object) weft__js_member(x, object, name);
            continue;
        }
        if (weft__js_global(x, name->name)) continue;
        if (!strcmp(name->name->text, "arguments"))
            weft__js_fail(x, name->at,
                          "a kernel's functions have no 'arguments': name each parameter, and write a default as "
                          "function (a, b = 1)");
        weft__js_fail(
            x, name->at,
            name->op == '('
                ? "'%s' is not defined: a kernel can call only Math, its own helpers and added functions"
                : "'%s' is not defined: a kernel cannot see the scope that it is written in, so pass it as an argument or a constant",
            name->name->text);
    }
}

static bool is_recursive(js_expander *x, const js_function *function, const js_node *call) {
    const js_frame *frame = x->frame;
    while (frame && frame->function != function) frame = frame->caller;
    if (!frame) return false;
    const char *name = function->name               ? function->name->text
                       : call->a->kind == NODE_NAME ? call->a->name->text
                                                    : "function";
    weft__js_fail(x, call->at, "'%s' is called from inside itself, and a kernel cannot use recursion: write a loop",
                  name);
    return true;
}

static void bind_parameter(js_expander *x, const js_node *parameter, const js_value *value) {
    js_ref missing =
        parameter->b && value->shape == SHAPE_NUMBER ? weft__js_binary(x, JS_SAME, value->ref, x->undefined->ref) : 0;
    js_op source = x->f->instrs[value->ref].op;
    if (missing && (source == FLOW_PHI || source == FLOW_ELEMENT)) {
        js_label label;
        weft__js_open(x, &label, FLOW_IF, missing, parameter, 0);
        weft__js_exit(x, &label, weft__js_expand_expression(x, parameter->b));
        weft__js_else(x, &label);
        weft__js_exit(x, &label, value);
        value = weft__js_close(x, &label);
    }
    weft__js_bind(x, parameter->a, value->shape == SHAPE_UNDEFINED ? parameter->b : NULL, value, true);
}

// `call` is NULL for the kernel.
const js_value *weft__js_inline(js_expander *x, const js_value *callee, const js_values *arguments,
                                const js_node *call) {
    const js_function *function = callee->function;
    if (call && is_recursive(x, function, call)) return &weft__js_failed;
    js_frame *frame = weft__js_allocate(x, 1, sizeof(js_frame));
    js_cell *cells = weft__js_allocate(x, function->slot_count, sizeof(js_cell));
    if (!frame || !cells) return &weft__js_failed;
    if (!callee->frame) check_names(x, function);
    uint64_t route[] = {x->frame ? x->frame->path : 0, (uintptr_t)call};
    js_label label;
    *frame = (js_frame){function, callee->frame, x->frame, weft__hash(route, sizeof route), cells, .on_return = &label};
    x->frame = frame;
    weft__js_open(x, &label, FLOW_BLOCK, 0, NULL, 1);
    uint32_t mark = weft__js_enter_scope(x, &function->scope);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        bind_parameter(x, function->parameters.items[i], i < arguments->count ? arguments->items[i] : x->undefined);
    weft__js_expand_statements(x, &function->body);
    weft__js_exit(x, &label, NULL);
    weft__js_leave_scope(x, mark);
    const js_value *result = weft__js_close(x, &label);
    x->frame = frame->caller;
    frame->on_return = NULL;
    for (uint32_t i = 0; call && i < x->f->settings->mapped_count; i++)
        if (x->mapped[i] == function) weft__js_set_result(x, 1 + i, result, call->at);
    return result;
}

static const js_value *native_result(js_expander *x, js_ref native, const weft_type *type, const js_node *call) {
    js_array shape;
    weft_scalar scalar;
    if (!type) return x->undefined;
    if (!weft__js_shape_of_type(type, &shape, &scalar))
        return weft__js_fail(x, call->at, "JavaScript cannot hold the %s that this native function returns",
                             weft_type_name(type));
    js_ref *parts = weft__js_allocate(x, shape.length, sizeof(js_ref));
    if (!parts) return &weft__js_failed;
    for (uint32_t i = 0; i < shape.length; i++)
        parts[i] = weft__js_write(x, (js_instr){.op = FLOW_GIVEN, .mode = scalar, .index = i, .link = native}, 0, NULL);
    return shape.rank ? weft__js_new_array(x, &shape, parts) : weft__js_number(x, parts[0]);
}

// "an array of 3 arrays of 3"
static const char *describe_shape(js_expander *x, const js_array *shape) {
    const char *text = weft__arena_format(&x->lasting, "an array of %u", shape->extents[0]);
    for (uint32_t axis = 1; text && axis < shape->rank; axis++)
        text = weft__arena_format(&x->lasting, "%s arrays of %u", text, shape->extents[axis]);
    return text ? text : "an array";
}

static const js_value *call_native(js_expander *x, weft_function function, const js_values *arguments,
                                   const js_node *call) {
    const weft_builder *b = x->f->b;
    uint32_t count = weft_function_parameter_count(b, function);
    if (count != arguments->count)
        return weft__js_fail(x, call->at, "this native function takes %u argument%s, but is given %u", count,
                             count == 1 ? "" : "s", arguments->count);
    WEFT__LIST(js_ref) scalars = {0};
    for (uint32_t i = 0; i < count; i++) {
        const weft_type *type = weft_function_parameter_type(b, function, i);
        const js_value *value = arguments->items[i];
        js_position at = i < call->list.count ? call->list.items[i]->at : call->at;
        js_array wanted, given;
        weft_scalar scalar;
        if (weft_type_kind(type) == WEFT_KIND_POINTER)
            return weft__js_fail(x, at,
                                 "this parameter of the native function is 'out', 'inout' or a pointer, but "
                                 "JavaScript passes only values: have the function return its results");
        if (!weft__js_shape_of_type(type, &wanted, &scalar))
            return weft__js_fail(x, at, "JavaScript cannot pass the %s that this native function takes",
                                 weft_type_name(type));
        if (wanted.rank && (!js_is_array(value) || !weft__js_shape_of(x, value, &given) ||
                            memcmp(given.extents, wanted.extents, sizeof given.extents) != 0))
            return weft__js_mismatch(x, value, at, describe_shape(x, &wanted));
        js_ref number = wanted.rank ? 0 : weft__js_to_number(x, value, at);
        const js_ref *numbers = wanted.rank ? weft__js_flatten(x, value, &given, at) : &number;
        if (!numbers) return &weft__js_failed;
        for (uint32_t k = 0; k < (wanted.rank ? wanted.length : 1); k++)
            if (!WEFT__PUSH(&x->arena, scalars, numbers[k])) return weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, at, NULL);
    }
    js_ref native = weft__js_write(x, (js_instr){.op = FLOW_NATIVE, .index = function}, scalars.count, scalars.items);
    return native_result(x, native, weft_function_result_type(b, function), call);
}

static const js_value *set_color(js_expander *x, const js_values *arguments, const js_node *call) {
    if (!x->f->settings->graphical) return weft__js_fail(x, call->at, "this.color needs a graphical kernel");
    js_ref channels[4] = {0, 0, 0, weft__js_literal(x, 1)};
    js_array shape;
    if (arguments->count == 1 && js_is_array(arguments->items[0])) {
        const js_ref *numbers = weft__js_flatten(x, arguments->items[0], &shape, call->at);
        if (numbers && shape.rank == 1 && (shape.length == 3 || shape.length == 4))
            memcpy(channels, numbers, shape.length * sizeof(js_ref));
    }
    for (uint32_t i = 0; arguments->count >= 3 && i < arguments->count && i < 4; i++)
        if (i < 3 || arguments->items[i] != x->undefined)
            channels[i] = weft__js_to_number(x, arguments->items[i], call->at);
    if (!channels[0]) return weft__js_fail(x, call->at, "this.color takes red, green, blue and perhaps alpha");
    weft__js_write(x, (js_instr){.op = FLOW_COLOR}, 4, channels);
    return x->undefined;
}

static const js_value *filled_array(js_expander *x, const js_values *arguments, js_ref element, js_position at) {
    const js_instr *length = &x->f->instrs[arguments->count == 1 ? weft__js_to_number(x, arguments->items[0], at) : 0];
    if (length->op != FLOW_CONSTANT || length->mode != KIND_WHOLE ||
        !(length->number >= 1 && length->number <= JS_LONGEST_ARRAY))
        return weft__js_fail(x, at, "Array(n) needs a length from 1 to %d, made of literals and constants",
                             JS_LONGEST_ARRAY);
    js_array shape = {1, {(uint32_t)length->number}, .length = (uint32_t)length->number};
    js_ref *elements = weft__js_allocate(x, shape.length, sizeof(js_ref));
    if (!elements) return &weft__js_failed;
    for (uint32_t i = 0; i < shape.length; i++) elements[i] = element;
    return weft__js_new_array(x, &shape, elements);
}

static const js_value *call_builtin(js_expander *x, const js_value *callee, const js_values *arguments,
                                    const js_node *call) {
    if (callee->index == BUILTIN_COLOR) return set_color(x, arguments, call);
    if (callee->index == BUILTIN_ARRAY) return filled_array(x, arguments, x->zero->ref, call->at);
    if (callee->index < BUILTIN_NUMBER) return weft__js_mismatch(x, callee, call->at, "a function to call");
    js_ref number =
        weft__js_unary(x, '+', weft__js_to_number(x, arguments->count ? arguments->items[0] : x->undefined, call->at));
    if (callee->index == BUILTIN_NUMBER) return arguments->count ? weft__js_number(x, number) : x->zero;
    if (callee->index == BUILTIN_IS_NAN) return weft__js_number(x, weft__js_binary(x, JS_NOT_EQUAL, number, number));
    js_ref magnitude = weft__js_write(x, (js_instr){.op = FLOW_ABS}, 1, &number);
    return weft__js_number(x, weft__js_binary(x, '<', magnitude, weft__js_literal(x, INFINITY)));
}

static js_values expand_arguments(js_expander *x, const js_node *call) {
    js_values arguments = {0};
    for (uint32_t i = 0; i < call->list.count; i++) weft__js_expand_item(x, &arguments, call->list.items[i]);
    x->at = call->at;
    return arguments;
}

static bool is_method(const js_node *call, const char *name, uint32_t count) {
    return call->a->kind == NODE_MEMBER && !strcmp(call->a->name->text, name) && call->list.count == count;
}

// `Array(n).fill(x)`
static bool is_filled_array(const js_node *call) {
    const js_node *made = is_method(call, "fill", 1) && call->list.items[0]->kind != NODE_SPREAD ? call->a->a : NULL;
    return made && made->kind == NODE_CALL && made->a->kind == NODE_NAME && !made->a->symbol &&
           !strcmp(made->a->name->text, "Array");
}

// `array.slice()`
static const js_value *copy_array(js_expander *x, const js_node *call) {
    const js_value *array = weft__js_expand_expression(x, call->a->a);
    js_array shape;
    if (!js_is_array(array)) return weft__js_mismatch(x, array, call->at, "an array to copy");
    const js_ref *elements = weft__js_flatten(x, array, &shape, call->at);
    if (elements && shape.rank > 1) return weft__js_mismatch(x, array, call->at, "an array of numbers to copy");
    return elements ? weft__js_new_array(x, &shape, elements) : &weft__js_failed;
}

const js_value *weft__js_expand_call(js_expander *x, const js_node *call) {
    if (is_method(call, "slice", 0)) return copy_array(x, call);
    if (is_filled_array(call)) {
        js_values length = expand_arguments(x, call->a->a);
        const js_value *element = weft__js_expand_expression(x, call->list.items[0]);
        js_position at = call->list.items[0]->at;
        if (js_is_array(element))
            return weft__js_fail(x, at,
                                 "a kernel can fill only with a number, since every row would be this one array: "
                                 "write the rows out, as in [[0, 0], [0, 0]], or use one flat array");
        return filled_array(x, &length, weft__js_to_number(x, element, at), call->at);
    }
    const js_value *callee = weft__js_expand_expression(x, call->a);
    js_values arguments = expand_arguments(x, call);
    if (x->stopped) return &weft__js_failed;
    switch (callee->shape) {
    case SHAPE_FUNCTION: return weft__js_inline(x, callee, &arguments, call);
    case SHAPE_NATIVE: return call_native(x, callee->index, &arguments, call);
    case SHAPE_MATH_FUNCTION: return weft__js_call_math(x, &weft__js_math[callee->index], &arguments, call);
    case SHAPE_BUILTIN: return call_builtin(x, callee, &arguments, call);
    default: return weft__js_mismatch(x, callee, call->at, "a function to call");
    }
}
