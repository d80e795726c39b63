// Control flow, effects, and the kernel around them.
#include "front/js/emit.h"

#include <weft/builder_source.h>

static void declare_phis(js_emitter *e, js_ref first) {
    for (js_ref ref = first; js_is_phi(&e->f->instrs[ref]); ref++) {
        const js_instr *phi = &e->f->instrs[ref];
        if (phi->array) weft__js_declare_array(e, ref);
        for (js_form form = 0; !phi->array && form < FORM_COUNT; form++)
            if (phi->forms >> form & 1)
                e->emitted[ref].homes[form] = weft_variable(e->b, NULL, weft__js_form_type(form));
    }
}

static void feed_phis(js_emitter *e, const js_instr *edge) {
    // A phi's variable may be read for another's operand, so all are read before any is written.
    js_ref first = js_first_phi(e->f, edge), end = first;
    while (js_is_phi(&e->f->instrs[end])) end++;
    weft_value *next = WEFT__NEW(&e->f->arena, weft_value, (end - first) * FORM_COUNT);
    for (int writes = 0; next && writes < 2; writes++)
        for (js_ref ref = first; ref < end; ref++) {
            const js_instr *phi = &e->f->instrs[ref];
            for (js_form form = 0; !phi->array && form < FORM_COUNT; form++) {
                weft_value *value = &next[(ref - first) * FORM_COUNT + form];
                if (!(phi->forms >> form & 1)) continue;
                if (writes)
                    weft_store(e->b, e->emitted[ref].homes[form], 0, *value);
                else
                    *value = weft__js_operand(e, phi, form, edge->index);
            }
        }
    weft__js_feed_arrays(e, edge);
}

static void emit_edge(js_emitter *e, js_ref ref) {
    const js_instr *edge = &e->f->instrs[ref], *next = edge + 1;
    if (edge->op == FLOW_ENTER) declare_phis(e, edge->link + 1);
    feed_phis(e, edge);
    bool runs_out = (next->op == FLOW_ELSE || next->op == FLOW_END) && next->link == edge->link &&
                    e->f->instrs[edge->link].op != FLOW_LOOP;
    if (edge->op == FLOW_EXIT && !runs_out) weft_break(e->b, e->emitted[edge->link].label);
}

// The value of `type` that starts at scalar `*next`.
static weft_value native_argument(js_emitter *e, const js_instr *native, const weft_type *type, uint32_t *next) {
    if (weft_type_is_scalar(type)) return weft_cast(e->b, type, weft__js_operand(e, native, 0, (*next)++));
    uint32_t count = weft_type_count(type);
    weft_value *parts = WEFT__NEW(&e->f->arena, weft_value, count);
    for (uint32_t i = 0; parts && i < count; i++) parts[i] = native_argument(e, native, weft_type_element(type), next);
    return parts ? weft_make(e->b, type, count, parts) : 0;
}

static void emit_native(js_emitter *e, js_ref ref) {
    const js_instr *native = &e->f->instrs[ref];
    uint32_t count = weft_function_parameter_count(e->b, native->index), next = 0;
    weft_value *arguments = WEFT__NEW(&e->f->arena, weft_value, count);
    if (!arguments) return;
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = native_argument(e, native, weft_function_parameter_type(e->b, native->index, i), &next);
    e->emitted[ref].values[0] = weft_call(e->b, native->index, count, arguments);
}

weft_value weft__js_scalar_of(weft_builder *b, weft_value whole, uint32_t index) {
    js_array shape;
    weft_scalar scalar;
    uint32_t stride = weft__js_shape_of_type(weft_value_type(b, whole), &shape, &scalar);
    for (uint32_t axis = 0; stride && axis < shape.rank; axis++) {
        stride /= shape.extents[axis];
        whole = weft_member(b, whole, index / stride % shape.extents[axis]);
    }
    return whole;
}

static void emit_color(js_emitter *e, const js_instr *color) {
    weft_builder *b = e->b;
    weft_value pixel = weft_uint(b, 0);
    for (uint32_t i = 0; i < 4; i++) {
        weft_value level = weft_clamp(b, weft__js_operand(e, color, 0, i), weft_float(b, 0), weft_float(b, 1));
        weft_value byte =
            weft_cast(b, WEFT_UINT, weft_add(b, weft_mul(b, level, weft_float(b, UINT8_MAX)), weft_float(b, 0.5F)));
        pixel = weft_bit_or(b, pixel, weft_shift_left(b, byte, weft_uint(b, 8 * i)));
    }
    weft_store(b, e->results[0][0], 0, pixel);
}

static void emit_result(js_emitter *e, const js_instr *result) {
    weft_builder *b = e->b;
    for (uint32_t i = 0; i < e->f->components[result->index]; i++) {
        weft_value value = result->count ? weft__js_operand(e, result, 0, i) : weft_int(b, 0);
        if (result->count && e->f->instrs[result->uses[i].ref].kinds & KIND_UNDEFINED) {
            weft_value is_undefined =
                weft_eq(b, weft__js_fetch(e, &result->uses[i], FORM_TAG), weft_int(b, KIND_UNDEFINED));
            value = weft_ite(b, is_undefined, weft_zero(b, weft_value_type(b, value)), value);
        }
        weft_store(b, e->results[result->index][i], 0, value);
    }
}

static weft_value next_random(js_emitter *e) {
    weft_value count = weft_load(e->b, e->random_count, 0);
    weft_store(e->b, e->random_count, 0, weft_add(e->b, count, weft_uint(e->b, 1)));
    return weft_random_float(e->b, e->seed, e->cell, count);
}

static weft_value compute(js_emitter *e, js_ref ref, js_form form) {
    const js_instr *instr = &e->f->instrs[ref];
    switch (instr->op) {
    case FLOW_GIVEN: {
        weft_value scalar =
            instr->link ? weft__js_scalar_of(e->b, e->emitted[instr->link].values[0], instr->index) : instr->index;
        return weft_cast(e->b, weft__js_form_type(form), scalar);
    }
    case FLOW_RANDOM: return next_random(e);
    case FLOW_LOAD: return weft__js_emit_load(e, instr, 0);
    case FLOW_ELEMENT: return weft__js_emit_element(e, instr, form);
    case FLOW_PHI: return weft_load(e->b, e->emitted[ref].homes[form], 0);
    default: return weft__js_compute(e, instr, form);
    }
}

static void emit_value(js_emitter *e, js_ref ref) {
    const js_instr *instr = &e->f->instrs[ref];
    js_emitted *emitted = &e->emitted[ref];
    for (js_form form = 0; form < FORM_COUNT; form++) {
        if (!(instr->forms >> form & 1)) continue;
        emitted->values[form] = compute(e, ref, form);
        if (!(instr->spilled >> form & 1) || instr->op == FLOW_PHI) continue;
        emitted->homes[form] = weft_variable(e->b, NULL, weft__js_form_type(form));
        weft_store(e->b, emitted->homes[form], 0, emitted->values[form]);
    }
}

static void emit_instr(js_emitter *e, js_ref ref) {
    weft_builder *b = e->b;
    const js_instr *instr = &e->f->instrs[ref];
    weft_builder_set_position(b, e->files[instr->at.file], instr->at.line, instr->at.column);
    if (instr->op >= FLOW_BLOCK && instr->op <= FLOW_LOOP) declare_phis(e, instr->link + 1);
    switch (instr->op) {
    case FLOW_BLOCK: e->emitted[ref].label = weft_block(b); break;
    case FLOW_LOOP: e->emitted[ref].label = weft_loop(b); break;
    case FLOW_IF: weft_if(b, weft__js_operand(e, instr, 0, 0)); break;
    case FLOW_ELSE: weft_else(b); break;
    case FLOW_END: weft_end(b); break;
    case FLOW_EXIT:
    case FLOW_ENTER:
    case FLOW_REPEAT: emit_edge(e, ref); break;
    case FLOW_STORE: weft__js_emit_store(e, ref); break;
    case FLOW_NATIVE: emit_native(e, ref); break;
    case FLOW_COLOR: emit_color(e, instr); break;
    case FLOW_RESULT: emit_result(e, instr); break;
    case FLOW_ARRAY: weft__js_emit_array(e, ref); break;
    default:
        if (instr->op >= FLOW_GIVEN) emit_value(e, ref);
    }
}

static bool start(js_emitter *e, js_flow *f) {
    weft__arena *arena = &f->arena;
    uint32_t result_count = 1 + f->settings->mapped_count;
    *e = (js_emitter){f,
                      f->b,
                      WEFT__NEW(arena, js_emitted, f->count),
                      WEFT__NEW(arena, weft_file, f->program->texts.count),
                      WEFT__NEW(arena, weft_value, f->unknowns.count),
                      WEFT__NEW(arena, weft_value, f->call->argument_count + f->call->constant_count),
                      .results = WEFT__NEW(arena, weft_value *, result_count)};
    for (uint32_t i = 0; e->results && i < result_count; i++) {
        if (!f->components[i]) f->components[i] = 1;
        e->results[i] = WEFT__NEW(arena, weft_value, f->components[i]);
    }
    for (uint32_t i = 0; e->files && i < f->program->texts.count; i++) {
        const weft__js_text *text = &f->program->texts.items[i];
        e->files[i] = weft_builder_add_file(f->b, text->path, text->text, text->size);
    }
    if (arena->failed) weft_builder_fail(f->b, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    return !arena->failed;
}

static void emit_body(js_emitter *e, const weft_type *result_type) {
    js_flow *f = e->f;
    for (uint32_t i = 0; i <= f->settings->mapped_count; i++)
        for (uint32_t k = 0; k < f->components[i]; k++)
            e->results[i][k] = weft_variable(e->b, "result", i ? WEFT_FLOAT : result_type);
    e->random_count = weft_variable(e->b, "random_count", WEFT_UINT);
    e->array_count = weft_variable(e->b, "array_count", WEFT_UINT);
    weft__js_declare_long_arrays(e);
    for (js_ref ref = 1; ref < f->count && !weft_builder_status(e->b) && !f->arena.failed; ref++) emit_instr(e, ref);
    if (f->arena.failed) weft_builder_fail(f->b, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
}

void weft__js_emit_embedded(js_flow *f, weft_value *components) {
    js_emitter e;
    if (!start(&e, f)) return;
    emit_body(&e, weft_scalar_type(f->result_scalar ? f->result_scalar : WEFT_SCALAR_FLOAT));
    for (uint32_t i = 0; i < f->components[0]; i++) components[i] = weft_load(f->b, e.results[0][i], 0);
}

// ---- Kernels ----

static weft_value add_parameter(js_emitter *e, js_parameters *list, js_parameter parameter, const char *name,
                                const weft_type *type) {
    if (!name || !WEFT__PUSH(&e->f->arena, *list, parameter))
        weft_builder_fail(e->b, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    return weft_kernel_parameter(e->b, name, type);
}

static const weft_type *buffer_type(weft_builder *b, weft_scalar scalar, uint32_t components,
                                    weft_qualifiers qualifiers) {
    const weft_type *number = weft_scalar_type(scalar);
    return weft_pointer_type(b, components > 1 ? weft_array_type(b, number, components) : number, qualifiers);
}

// A name that no other parameter has, since JavaScript's cannot hold a dot or start with a digit.
static const char *input_name(js_flow *f, uint32_t input, const char *suffix) {
    if (input >= f->call->argument_count)
        return weft__arena_format(&f->arena, "constants.%s%s", js_input_of(f->call, input)->name, suffix);
    const js_node *pattern = f->program->kernel->parameters.items[input]->a;
    bool is_own = pattern->kind == NODE_NAME;
    for (uint32_t i = 0; is_own && i < input; i++)
        is_own = f->program->kernel->parameters.items[i]->a->name != pattern->name;
    return is_own ? weft__arena_format(&f->arena, "%s%s", pattern->name->text, suffix)
                  : weft__arena_format(&f->arena, "%u%s", input, suffix);
}

static void add_unknown(js_emitter *e, js_parameters *list, uint32_t index) {
    static const char *const axes[] = {".x", ".y", ".z", ".w"};
    js_flow *f = e->f;
    const js_unknown *unknown = &f->unknowns.items[index];
    weft_scalar scalar = weft__js_unknown_scalar(unknown);
    bool has_axis = unknown->kind == UNKNOWN_EXTENT || unknown->kind == UNKNOWN_COMPONENT;
    weft_value value;
    if (unknown->pinned)
        value = js_holds_negative_zero(unknown) ? weft_float(e->b, -0.0F) : weft_int(e->b, (int32_t)unknown->low);
    else if (unknown->kind == UNKNOWN_OUTPUT)
        value = weft_member(e->b, weft_dispatch_size(e->b), unknown->axis);
    else if (f->instrs[unknown->ref].forms || (unknown->kind == UNKNOWN_EXTENT && e->buffers[unknown->input]))
        value =
            add_parameter(e, list, (js_parameter){PARAMETER_UNKNOWN, index, scalar},
                          input_name(f, unknown->input, has_axis ? axes[unknown->axis] : ""), weft_scalar_type(scalar));
    else
        return;
    js_form form = js_form_of_scalar(scalar);
    e->emitted[unknown->ref].values[form] = e->unknowns[index] = weft_cast(e->b, weft__js_form_type(form), value);
}

static void add_inputs(js_emitter *e, js_parameters *list) {
    js_flow *f = e->f;
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_instr *instr = &f->instrs[ref];
        if (instr->forms && instr->op == FLOW_RANDOM && !e->seed)
            e->seed = add_parameter(e, list, (js_parameter){.kind = PARAMETER_SEED}, "this.seed", WEFT_UINT);
        if (!instr->forms || instr->op != FLOW_LOAD || e->buffers[instr->index]) continue;
        const weft__js_input *input = js_input_of(f->call, instr->index);
        e->buffers[instr->index] = add_parameter(
            e, list, (js_parameter){PARAMETER_BUFFER, .index = instr->index}, input_name(f, instr->index, ""),
            buffer_type(e->b, js_element_of(input), input->components, WEFT_CONST));
    }
    for (uint32_t i = 0; i < f->unknowns.count; i++) add_unknown(e, list, i);
}

static void find_cell(js_emitter *e) {
    weft_builder *b = e->b;
    for (uint32_t axis = 3; axis--;) {
        e->threads[axis] = e->f->unknowns.items[axis].pinned
                               ? weft_int(b, 0)
                               : weft_cast(b, WEFT_INT, weft_member(b, weft_dispatch_id(b), axis));
        e->cell = axis == 2 ? e->threads[axis] : weft_add(b, weft_mul(b, e->cell, e->unknowns[axis]), e->threads[axis]);
    }
    for (js_ref ref = 1; ref < e->f->count; ref++)
        if (e->f->instrs[ref].op == FLOW_THREAD)
            e->emitted[ref].values[FORM_BITS] = e->threads[e->f->instrs[ref].index];
}

void weft__js_emit_kernel(js_flow *f, js_parameters *parameters) {
    weft_builder *b = f->b;
    js_emitter e;
    uint32_t count = 1 + f->settings->mapped_count;
    weft_value *outputs = WEFT__NEW(&f->arena, weft_value, count);
    if (!start(&e, f)) return;
    js_position at = f->program->kernel->at;
    weft_builder_set_position(b, e.files[at.file], at.line, at.column);
    weft_kernel_begin(b, "kernel");
    weft_scalar own = f->settings->graphical ? WEFT_SCALAR_UINT : WEFT_SCALAR_FLOAT;
    for (uint32_t i = 0; i < count; i++)
        outputs[i] = add_parameter(&e, parameters, (js_parameter){PARAMETER_RESULT, .index = i},
                                   weft__arena_format(&f->arena, "this.result%.0u", i),
                                   buffer_type(b, i ? WEFT_SCALAR_FLOAT : own, f->components[i], 0));
    add_inputs(&e, parameters);
    find_cell(&e);
    emit_body(&e, weft_scalar_type(own));
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < f->components[i]; k++) {
            weft_value cell = weft_add(b, outputs[i], e.cell);
            weft_store(b, f->components[i] > 1 ? weft_member_pointer(b, cell, k) : cell, 0,
                       weft_load(b, e.results[i][k], 0));
        }
    weft_end(b);
}
