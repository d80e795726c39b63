// A JavaScript function inside a caller's own kernel.
#include "base/number.h"
#include "builder/settings.h"
#include "front/js/flow.h"

#include <weft/builder_javascript.h>

enum { FIRST_DESC_SIZE = offsetof(weft_javascript_desc, result) + sizeof(const weft_type *) };

static void check_types(js_flow *f, const weft_type *result, uint32_t *components) {
    js_array shape = {0};
    weft_scalar scalar;
    uint32_t count = weft__js_parameter_count(f->program), given = f->call->argument_count;
    if (given < count && !f->program->kernel->parameters.items[given]->b)
        weft__fail(&f->error, WEFT_ERR_COMPILE, "the JavaScript function takes %u argument%s, but is given %u", count,
                   count == 1 ? "" : "s", given);
    for (uint32_t i = 0; i < given; i++) {
        const weft_type *type = f->given ? weft_value_type(f->b, f->given[i]) : NULL;
        if (!weft__js_shape_of_type(type, &shape, &scalar) || scalar == WEFT_SCALAR_LONG ||
            scalar == WEFT_SCALAR_ULONG || scalar == WEFT_SCALAR_DOUBLE)
            weft__fail(
                &f->error, WEFT_ERR_COMPILE,
                "argument %u is %s, which JavaScript cannot take: give scalars of at most 32 bits, or arrays of them",
                i + 1, type ? weft_type_name(type) : "no value");
    }
    if (!result) return;
    *components = weft__js_shape_of_type(result, &shape, &f->result_scalar);
    if (!*components || shape.rank > 1)
        weft__fail(&f->error, WEFT_ERR_COMPILE, "a JavaScript function cannot return %s", weft_type_name(result));
}

static weft_value emit(js_flow *f, const weft_type *result) {
    uint32_t count = f->components[0] ? f->components[0] : 1;
    weft_value *components = WEFT__NEW(&f->arena, weft_value, count);
    if (!components) {
        weft__fail_memory(&f->error);
        return 0;
    }
    weft__js_emit_embedded(f, components);
    if (!result)
        result = count <= 4 ? weft_vector_type(WEFT_SCALAR_FLOAT, count) : weft_array_type(f->b, WEFT_FLOAT, count);
    return weft_make(f->b, result, count, components);
}

static weft_value call(js_flow *f, const weft_javascript_desc *desc, weft__js_settings *settings) {
    weft_javascript_desc own;
    if (weft__read_desc(&own, sizeof own, FIRST_DESC_SIZE, desc, "weft_javascript_desc", &f->error)) return 0;
    weft__js_program *program =
        weft__js_parse(&(weft__js_source){.kernel = {own.source, own.source_size, .path = own.path}}, &f->error);
    if (!program) return 0;
    f->program = program;
    check_types(f, own.result, &settings->result_components);
    weft_value result = !f->error && weft__js_analyse(f) ? emit(f, own.result) : 0;
    weft__js_program_free(program);
    return result;
}

weft_value weft_call_javascript(weft_builder *b, const weft_javascript_desc *desc, uint32_t count,
                                const weft_value *arguments) {
    weft__builder_settings saved;
    if (!weft__builder_save_settings(b, &saved)) return 0;
    weft__js_settings settings = {0};
    js_flow f = {.settings = &settings, &(weft__js_call){.argument_count = count}, b, .embedded = true, arguments};
    weft__float_mode mode = weft__float_mode_enter();
    weft_value result = call(&f, desc, &settings);
    weft__float_mode_leave(mode);
    weft__builder_fail_with(b, f.error);
    weft__builder_restore_settings(b, &saved);
    f.error = NULL;
    weft__js_flow_free(&f);
    return result;
}
