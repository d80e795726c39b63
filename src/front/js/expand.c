// The runs of the expander, the values that a call brings, and what all of the expander shares.
#include "front/js/expand.h"

#include "base/text.h"

#include <string.h>

enum { MOST_INSTRUCTIONS = 250000, MOST_BYTES = 256 << 20, DEEPEST_EXPANSION = 1000, MOST_RUNS = 64 };

const js_value weft__js_failed = {.shape = SHAPE_FAILED}, weft__js_unset = {.shape = SHAPE_UNSET};

const js_value *weft__js_fail(js_expander *x, js_position at, const char *format, ...) {
    if (x->f->error) return &weft__js_failed;
    weft__text message = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&message, format, arguments);
    va_end(arguments);
    if (message.failed) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, at, NULL);
    weft__js_report(x->f->program, &x->f->error, WEFT_ERR_COMPILE, at, weft__text_string(&message));
    weft__text_free(&message);
    return &weft__js_failed;
}

const js_value *weft__js_stop(js_expander *x, weft_status status, js_position at, const char *message) {
    if (x->stopped) return &weft__js_failed;
    x->stopped = x->dead = true;
    weft_error_release(x->f->error); // which another run might have cleared
    x->f->error = NULL;
    if (status == WEFT_ERR_OUT_OF_MEMORY || !message)
        weft__fail_memory(&x->f->error);
    else
        weft__js_report(x->f->program, &x->f->error, status, at, message);
    return &weft__js_failed;
}

static void stop_for_size(js_expander *x) {
    weft__js_stop(x, WEFT_ERR_LIMIT, x->at,
                  "the kernel is too large, once each call is replaced by its function's body");
}

bool weft__js_has_room(js_expander *x) {
    if (x->arena.total + x->f->arena.total > MOST_BYTES) stop_for_size(x);
    return !x->stopped;
}

void *weft__js_allocate(js_expander *x, size_t count, size_t size) {
    void *memory = weft__js_has_room(x) ? weft__arena_allocate(&x->arena, count, size) : NULL;
    if (!memory) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    return memory;
}

void weft__js_push_value(js_expander *x, js_values *list, const js_value *value) {
    if (!WEFT__PUSH(&x->arena, *list, value)) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
}

bool weft__js_enter(js_expander *x, js_position at) {
    if (x->depth == DEEPEST_EXPANSION) weft__js_stop(x, WEFT_ERR_LIMIT, at, "the kernel and its calls nest too deeply");
    if (x->stopped) return false;
    x->depth++;
    x->at = at;
    return true;
}

static bool reserve(js_flow *f) {
    if (f->count + 1 < f->capacity) return true;
    uint32_t capacity = f->capacity ? 2 * f->capacity : 256;
    js_instr *instrs = weft__reallocate(f->instrs, capacity * sizeof(js_instr));
    if (!instrs) return false;
    f->instrs = instrs;
    f->capacity = capacity;
    return true;
}

js_ref weft__js_write(js_expander *x, js_instr instr, uint32_t count, const js_ref *refs) {
    js_flow *f = x->f;
    if (f->count == MOST_INSTRUCTIONS) stop_for_size(x);
    if (x->stopped) return 0;
    instr.uses = WEFT__NEW(&f->arena, js_use, count);
    if (!instr.uses || !reserve(f)) {
        weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
        return 0;
    }
    for (uint32_t i = 0; refs && i < count; i++) instr.uses[i].ref = refs[i];
    instr.count = count;
    instr.at = x->at;
    instr.region = instr.op >= FLOW_CONSTANT && instr.op <= FLOW_THREAD ? 0 : x->region;
    f->instrs[f->count] = instr;
    f->instrs[f->count + 1] = (js_instr){0};
    return f->count++;
}

const js_value *weft__js_value(js_expander *x, js_value value) {
    js_value *copy = weft__js_allocate(x, 1, sizeof value);
    if (!copy) return &weft__js_failed;
    *copy = value;
    return copy;
}

const js_value *weft__js_number(js_expander *x, js_ref ref) {
    return weft__js_value(x, (js_value){.shape = SHAPE_NUMBER, .ref = ref});
}

js_ref weft__js_constant(js_expander *x, double number, js_kinds kind) {
    return weft__js_write(x, (js_instr){.op = FLOW_CONSTANT, .mode = kind, .number = number}, 0, NULL);
}

js_ref weft__js_literal(js_expander *x, double number) {
    if (js_is_whole_number(number) || !isfinite(number)) return weft__js_constant(x, number, KIND_WHOLE);
    return weft__js_constant(x, (float)number, KIND_FRACTION);
}

js_ref weft__js_unknown(js_expander *x, uint32_t index) {
    if (x->stopped) return 0;
    js_unknown *unknown = &x->f->unknowns.items[index];
    if (!unknown->ref) unknown->ref = weft__js_write(x, (js_instr){.op = FLOW_UNKNOWN, .index = index}, 0, NULL);
    return unknown->ref;
}

const char *weft__js_describe(js_expander *x, const js_value *value) {
    js_array shape;
    switch (value->shape) {
    case SHAPE_NUMBER: return "a number";
    case SHAPE_INPUT: return value->depth ? "a row of an argument array" : "an argument array";
    case SHAPE_ARRAY: {
        weft__js_shape_of(x, value, &shape);
        const char *text =
            weft__arena_format(&x->lasting, "an array of %u%s", shape.extents[0], shape.rank > 1 ? " arrays" : "");
        return text ? text : "an array";
    }
    case SHAPE_BUILTIN: return value->index < BUILTIN_COLOR ? "an object" : "a function";
    case SHAPE_FUNCTION:
    case SHAPE_NATIVE:
    case SHAPE_MATH_FUNCTION: return "a function";
    default: return "undefined";
    }
}

const js_value *weft__js_mismatch(js_expander *x, const js_value *value, js_position at, const char *wanted) {
    if (value->shape == SHAPE_CONFLICT)
        return weft__js_fail(x, at, "this is %s: a kernel needs the same kind of value on every path", value->conflict);
    if (value->shape == SHAPE_FAILED && (x->f->error || x->has_new_hint)) return value;
    return weft__js_fail(x, at, "expected %s, but this is %s", wanted, weft__js_describe(x, value));
}

js_ref weft__js_to_number(js_expander *x, const js_value *value, js_position at) {
    if (value->shape == SHAPE_NUMBER || value->shape == SHAPE_UNDEFINED) return value->ref;
    weft__js_mismatch(x, value, at, "a number");
    return x->zero->ref;
}

uint32_t weft__js_shape_of_type(const weft_type *type, js_array *shape, weft_scalar *scalar) {
    *shape = (js_array){.length = 1};
    for (; !weft_type_is_scalar(type); type = weft_type_element(type)) {
        bool is_list = weft_type_is_basic(type) || weft_type_kind(type) == WEFT_KIND_ARRAY;
        if (!is_list || shape->rank == JS_HIGHEST_RANK || weft_type_count(type) > JS_LONGEST_ARRAY / shape->length)
            return 0;
        shape->extents[shape->rank++] = weft_type_count(type);
        shape->length *= weft_type_count(type);
    }
    *scalar = weft_type_scalar(type);
    return shape->length;
}

static uint32_t add_unknown(js_expander *x, js_unknown_kind kind, uint32_t input, uint32_t axis) {
    js_flow *f = x->f;
    if (!WEFT__PUSH(&f->arena, f->unknowns, (js_unknown){.kind = kind, .input = input, .axis = axis}))
        weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    return f->unknowns.count - 1;
}

static const js_value *vector_input(js_expander *x, uint32_t index, const weft__js_input *input, bool is_constant) {
    js_ref elements[4];
    for (uint32_t i = 0; i < input->components; i++)
        elements[i] = is_constant ? weft__js_literal(x, input->vector[i])
                                  : weft__js_unknown(x, add_unknown(x, UNKNOWN_COMPONENT, index, i));
    js_array shape = {1, {input->components}, input->components, .frozen = FROZEN_ARGUMENT};
    return weft__js_new_array(x, &shape, elements);
}

static const js_value *call_input(js_expander *x, uint32_t index) {
    const weft__js_input *input = js_input_of(x->f->call, index);
    bool is_constant = index >= x->f->call->argument_count, is_boolean = input->kind == JS_INPUT_BOOLEAN;
    if (input->kind == JS_INPUT_VECTOR) return vector_input(x, index, input, is_constant);
    if (input->kind == JS_INPUT_ARRAY) {
        x->f->first_extent[index] = x->f->unknowns.count;
        for (uint32_t axis = 0; axis < input->dimensions; axis++) add_unknown(x, UNKNOWN_EXTENT, index, axis);
        return weft__js_value(x, (js_value){SHAPE_INPUT, weft__js_literal(x, index), .candidate_count = 1,
                                            .candidates = {(uint16_t)index}});
    }
    if (!is_constant)
        return weft__js_number(
            x, weft__js_unknown(x, add_unknown(x, is_boolean ? UNKNOWN_BOOLEAN : UNKNOWN_NUMBER, index, 0)));
    return weft__js_number(x, is_boolean ? weft__js_constant(x, input->number != 0, KIND_BOOLEAN)
                                         : weft__js_literal(x, input->number));
}

static const js_value *given_input(js_expander *x, weft_value given) {
    weft_builder *b = x->f->b;
    js_array shape;
    weft_scalar scalar;
    uint32_t length = weft__js_shape_of_type(weft_value_type(b, given), &shape, &scalar);
    js_ref *elements = weft__js_allocate(x, length, sizeof(js_ref));
    if (!elements) return &weft__js_failed;
    for (uint32_t i = 0; i < length; i++) {
        weft_value part = weft__js_scalar_of(b, given, i);
        elements[i] = weft__js_write(x, (js_instr){.op = FLOW_GIVEN, .mode = scalar, .index = part}, 0, NULL);
    }
    return shape.rank ? weft__js_new_array(x, &shape, elements) : weft__js_number(x, elements[0]);
}

static void find_mapped(js_expander *x) {
    const weft__js_program *program = x->f->program;
    for (uint32_t i = 0; i < x->f->settings->mapped_count; i++) {
        const char *name = x->f->settings->mapped[i];
        for (uint32_t k = 0; k < program->helpers.count; k++) {
            const js_function *helper = program->helpers.items[k];
            if (helper != program->kernel && helper->name && !strcmp(helper->name->text, name)) x->mapped[i] = helper;
        }
        if (!x->mapped[i])
            weft__js_fail(x, x->at, "the kernel map names '%s', but there is no such helper function", name);
    }
}

static void run(js_expander *x) {
    js_flow *f = x->f;
    uint32_t input_count = f->call->argument_count + f->call->constant_count;
    weft__js_write(x, (js_instr){0}, 0, NULL);
    f->first_extent = WEFT__NEW(&f->arena, uint32_t, input_count);
    f->components = WEFT__NEW(&f->arena, uint32_t, 1 + f->settings->mapped_count);
    if (f->arena.failed) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    x->inputs = weft__js_allocate(x, input_count, sizeof(js_value *));
    x->mapped = weft__js_allocate(x, f->settings->mapped_count, sizeof(js_function *));
    if (x->stopped) return;
    f->components[0] = f->settings->result_components;
    find_mapped(x);
    x->zero = weft__js_number(x, weft__js_literal(x, 0));
    x->undefined =
        weft__js_value(x, (js_value){.shape = SHAPE_UNDEFINED, .ref = weft__js_constant(x, NAN, KIND_UNDEFINED)});
    for (uint32_t axis = 0; axis < 3; axis++) {
        add_unknown(x, UNKNOWN_OUTPUT, 0, axis);
        x->threads[axis] = weft__js_write(x, (js_instr){.op = FLOW_THREAD, .index = axis}, 0, NULL);
    }
    for (uint32_t i = 0; i < input_count; i++)
        x->inputs[i] = f->embedded ? given_input(x, f->given[i]) : call_input(x, i);
    js_value kernel = {.shape = SHAPE_FUNCTION, .function = f->program->kernel};
    weft__js_inline(x, &kernel, &(js_values){x->inputs, f->call->argument_count, 0}, NULL);
}

void weft__js_expand(js_flow *f) {
    js_expander x = {.f = f};
    for (int runs = 1;; runs++) {
        x.at = f->program->kernel->at;
        if (runs == MOST_RUNS)
            weft__js_stop(&x, WEFT_ERR_LIMIT, x.at, "too many variables pass arrays to each other in a loop");
        run(&x);
        weft__arena_free(&x.arena);
        if (x.stopped || !x.has_new_hint) break;
        x = (js_expander){
            .f = f, .lasting = x.lasting, .hints = x.hints, .natives = x.natives, .moves_rows = x.moves_rows};
        weft_error_release(f->error);
        weft__arena_free(&f->arena);
        f->error = NULL;
        f->count = 0;
        memset(&f->unknowns, 0, sizeof f->unknowns);
        memset(&f->shares, 0, sizeof f->shares);
    }
    weft__arena_free(&x.lasting);
}

void weft__js_flow_free(js_flow *f) {
    weft_error_release(f->error);
    weft__arena_free(&f->arena);
    weft__free(f->instrs);
}
