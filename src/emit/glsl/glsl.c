// Functions and their control flow, and the shader round them.
#include "base/capability.h"
#include "emit/counters.h"
#include "emit/glsl/emitter.h"

weft__target weft__glsl_target(void) {
    return (weft__target){.launch = LAUNCH_ROWS,
                          .lanes = 1,
                          .defined_integers = true,
                          .software_half = true,
                          .approximations = true,
                          .near_exits = true,
                          .nests_after_exits = true,
                          .inexact_division = true,
                          .regroups_floats = true,
                          .no_64_bits = true,
                          .fma = FMA_SPLIT};
}

// ---- Functions ----

static void declare_results(glsl_emitter *e, weft__ref ref) {
    for (uint32_t i = 1; i <= weft__follower_count(e->code, ref); i++) {
        const char *type = glsl_type(e->code->instrs[ref + i].type);
        weft__glsl_line(e, "%s v%u = %s(0);", type, ref + i, type);
    }
}

// Gives the instruction's args to the variables from <prefix><first> on, and declares them if `is_new`.
static void assign(glsl_emitter *e, const weft__instr *instr, char prefix, uint32_t first, bool is_new) {
    for (uint32_t i = 0; i < instr->arg_count; i++)
        weft__glsl_line(e, "%s%s%c%u = %s;", is_new ? glsl_type(e->code->instrs[instr->args[i]].type) : "",
                        is_new ? " " : "", prefix, first + i, weft__glsl_value(e, instr->args[i]).text);
}

static void open_construct(glsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    declare_results(e, instr->link);
    if (instr->op == OP_IF) {
        weft__glsl_line(e, "if (%s) {", weft__glsl_value(e, instr->args[0]).text);
    } else {
        assign(e, instr, 'v', ref + 1, true);
        // A loop needs this second exit anyway. With one, llvmpipe may give a lane that left early a value of the turn
        // after its last.
        if (instr->op == OP_LOOP)
            weft__glsl_line(e, "while ((allowance -= min(allowance, %uu)) != 0u) {", weft__glsl_add_loop(e, ref));
        else
            weft__glsl_line(e, "for (;;) {");
        e->shader->has_loops = true;
    }
    e->depth++;
}

// One param may be the next value of another, so all are read before any is written.
static void write_repeat(glsl_emitter *e, const weft__instr *repeat) {
    assign(e, repeat, 'n', repeat->link + 1, true);
    for (uint32_t i = 0; i < repeat->arg_count; i++) {
        bool counts = weft__repeats_counter(e->code, repeat, i);
        weft__ref param = repeat->link + 1 + i;
        weft__glsl_line(e, "v%u = n%u%s;", param, param, counts ? " ^ weft_zero" : "");
    }
}

// Browsers allow a function 255 parameters. Nothing recurses, so a wider one has globals instead: p<function>_<n> for
// what it takes, and q<function>_<n> for what it gives.
static bool is_wide(const weft__function *function) { return 1 + function->param_count + function->result_count > 255; }

static void write_call(glsl_emitter *e, weft__ref ref) {
    const weft__instr *call = &e->code->instrs[ref];
    bool has_globals = is_wide(&e->unit->functions.items[call->link]);
    uint32_t results = weft__follower_count(e->code, ref);
    declare_results(e, ref);
    weft__text list = {0};
    weft__text_format(&list, "%s%u", e->function == e->unit->kernel ? "" : "first_store + ", e->next_store);
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (has_globals)
            weft__glsl_line(e, "p%u_%u = %s;", call->link, i, weft__glsl_value(e, call->args[i]).text);
        else
            weft__text_format(&list, ", %s", weft__glsl_value(e, call->args[i]).text);
    for (uint32_t i = 0; !has_globals && i < results; i++) weft__text_format(&list, ", v%u", ref + 1 + i);
    weft__glsl_line(e, "f%u(%s);", call->link, weft__text_string(&list));
    for (uint32_t i = 0; has_globals && i < results; i++)
        weft__glsl_line(e, "v%u = q%u_%u;", ref + 1 + i, call->link, i);
    e->body.failed |= list.failed;
    weft__text_free(&list);
    e->next_store += e->store_counts[call->link];
}

static void write_return(glsl_emitter *e, const weft__instr *instr) {
    bool has_globals = is_wide(&e->unit->functions.items[e->function]);
    if (!has_globals) assign(e, instr, 'r', 0, false);
    for (uint32_t i = 0; has_globals && i < instr->arg_count; i++)
        weft__glsl_line(e, "q%u_%u = %s;", e->function, i, weft__glsl_value(e, instr->args[i]).text);
}

// False if the op has no spelling.
static bool write_instr(glsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    switch (instr->op) {
    case OP_NOP:
    case OP_PARAM:
    case OP_RESULT:
    case OP_CONST:
    case OP_ROOT:
    case OP_FENCE: break; // no thread sees another's stores
    case OP_BLOCK:
    case OP_IF:
    case OP_LOOP: open_construct(e, ref); break;
    case OP_ELSE:
    case OP_END:
        e->depth--;
        weft__glsl_line(e, "%s", instr->op == OP_ELSE ? "} else {" : "}");
        e->depth += instr->op == OP_ELSE;
        break;
    case OP_EXIT:
        assign(e, instr, 'v', e->code->instrs[instr->link].link + 1, false);
        if (e->code->instrs[instr->link].op != OP_IF) weft__glsl_line(e, "break;");
        break;
    case OP_REPEAT: write_repeat(e, instr); break;
    case OP_RETURN: write_return(e, instr); break;
    case OP_CALL: write_call(e, ref); break;
    case OP_DISPATCH_ID: weft__glsl_line(e, "uint v%u = thread.%c;", ref, "xyz"[instr->immediate]); break;
    case OP_ARGUMENT:
    case OP_LOAD:
    case OP_STORE:
    case OP_EXCHANGE:
    case OP_CLEAR: weft__glsl_access(e, ref); break;
    default: return weft__glsl_arithmetic(e, ref);
    }
    return true;
}

static void write_wide_head(glsl_emitter *e, const weft__function *function) {
    for (uint32_t i = 0; i < function->param_count; i++)
        weft__text_format(&e->body, "%s p%u_%u;\n", glsl_type(function->param_types[i]), e->function, i);
    for (uint32_t i = 0; i < function->result_count; i++)
        weft__text_format(&e->body, "%s q%u_%u;\n", glsl_type(function->result_types[i]), e->function, i);
    weft__text_format(&e->body, "void f%u(int first_store) {\n", e->function);
    for (uint32_t i = 0; i < function->param_count; i++)
        weft__glsl_line(e, "%s v%u = p%u_%u;", glsl_type(function->param_types[i]), i + 1, e->function, i);
}

static void write_head(glsl_emitter *e, const weft__function *function) {
    weft__text_format(&e->body, "void f%u(%s", e->function, e->function == e->unit->kernel ? "" : "int first_store");
    for (uint32_t i = 0; i < function->param_count; i++)
        weft__text_format(&e->body, ", %s v%u", glsl_type(function->param_types[i]), i + 1);
    for (uint32_t i = 0; i < function->result_count; i++)
        weft__text_format(&e->body, ", out %s r%u", glsl_type(function->result_types[i]), i);
    weft__text_put(&e->body, ") {\n");
}

static weft_status write_function(glsl_emitter *e, uint32_t number, weft_error **error) {
    const weft__function *function = &e->unit->functions.items[number];
    e->function = number;
    e->code = &function->code;
    e->next_store = 0;
    e->depth = 1;
    (is_wide(function) ? write_wide_head : write_head)(e, function);
    for (weft__ref ref = 1; ref < e->code->count; ref++) {
        const weft__instr *instr = &e->code->instrs[ref];
        if (!write_instr(e, ref))
            return weft__fail(error, WEFT_ERR_INTERNAL, "GLSL has no spelling for %s on %s",
                              weft__op_info_of(instr->op)->text, weft__type_text(instr->type));
    }
    weft__text_put(&e->body, "}\n");
    return WEFT_OK;
}

// ---- The shader ----

static uint32_t pair_count(const weft__glsl_shader *shader) {
    return shader->stores.count ? (shader->stores.count + 1) / 2 : 1;
}

static void write_declarations(const glsl_emitter *e, weft__text *text) {
    weft__text_format(text,
                      "#version 300 es\n"
                      "precision highp float;\n"
                      "precision highp int;\n"
                      "uniform uvec3 weft_origin, weft_extent;\n"
                      "uniform uvec4 weft_target;\n"
                      "uniform uint weft_zero;\n"
                      "const uint NO_STORE = 0x%Xu;\n"
                      "uvec3 thread;\n"
                      "uint allowance;\n"
                      "uvec2 stores[%u];\n",
                      WEFT__GLSL_NO_STORE, 2 * pair_count(e->shader));
    for (uint32_t i = 0; i < pair_count(e->shader) && i < WEFT__GLSL_OUTPUTS; i++)
        weft__text_format(text, "layout(location = %u) out uvec4 output%u;\n", i, i);
    weft__glsl_declare_memories(e, text);
    weft__glsl_helpers(e, text);
}

static void write_main(const glsl_emitter *e, weft__text *text) {
    const weft__glsl_shader *shader = e->shader;
    // A fragment that is no thread may still run beside those that are, so it repeats the last one's work.
    weft__text_put(text,
                   "void main() {\n"
                   "  uint cell = (uint(gl_FragCoord.y) << weft_target.x) + uint(gl_FragCoord.x) - weft_target.y;\n"
                   "  uint last = weft_extent.x * weft_extent.y * weft_extent.z - 1u, i = min(cell, last);\n"
                   "  uint row = i / weft_extent.x, slice = row / weft_extent.y;\n"
                   "  thread = weft_origin + uvec3(i - row * weft_extent.x, row - slice * weft_extent.y, slice);\n"
                   "  allowance = weft_target.w;\n");
    for (uint32_t i = 0; i < 2 * pair_count(shader); i++)
        weft__text_format(text, "  stores[%u] = uvec2(0u, NO_STORE);\n", i);
    weft__text_format(text, "  f%u();\n", e->unit->kernel);
    // Once llvmpipe's count of turns has run out, every loop ends after one.
    if (shader->has_loops)
        weft__text_format(text,
                          "  uint turns = 0u;\n"
                          "  while (turns < weft_zero + 2u) turns++;\n"
                          "  if (turns != 2u || allowance == 0u) stores[0].y = 0x%Xu;\n",
                          WEFT__GLSL_CUT_SHORT);
    for (uint32_t i = 0; i < pair_count(shader); i++) {
        weft__text_put(text, "  ");
        if (i >= WEFT__GLSL_OUTPUTS) weft__text_format(text, "if (weft_target.z == %uu) ", i / WEFT__GLSL_OUTPUTS);
        weft__text_format(text, "output%u = uvec4(stores[%u], stores[%u]);\n", i % WEFT__GLSL_OUTPUTS, 2 * i,
                          2 * i + 1);
    }
    if (shader->stores.count == 1)
        weft__text_format(text,
                          "  if (weft_target.z == 0x%Xu) {\n"
                          "    output0 = uvec4(stores[0].x) >> uvec4(0, 8, 16, 24) & 255u;\n"
                          "    if (cell > last || stores[0].y == NO_STORE) discard;\n"
                          "  }\n",
                          WEFT__GLSL_DIRECT);
    weft__text_put(text, "}\n");
}

weft_status weft__emit_glsl(const weft__unit *unit, bool aliased, weft__glsl_shader *shader, weft_error **error) {
    glsl_emitter e = {.unit = unit, .shader = shader, .aliased = aliased};
    weft_status status = weft__glsl_survey(&e, error);
    for (uint32_t i = 1; i < unit->functions.count && !status; i++) status = write_function(&e, i, error);
    if (!status && e.meetings > GLSL_MOST_MEETINGS)
        status = weft__fail_lacking(error, WEFT_CAP_SCATTER, "its loads may meet its earlier stores in over %d ways",
                                    GLSL_MOST_MEETINGS);
    if (!status) {
        write_declarations(&e, &shader->text);
        weft__text_append(&shader->text, weft__text_string(&e.body), e.body.size);
        write_main(&e, &shader->text);
        if (e.body.failed || shader->text.failed || shader->tables.failed || shader->arena.failed)
            status = weft__fail_memory(error);
    }
    weft__text_free(&e.body);
    weft__arena_free(&e.arena);
    return status;
}

void weft__glsl_shader_free(weft__glsl_shader *shader) {
    weft__text_free(&shader->text);
    weft__text_free(&shader->tables);
    weft__arena_free(&shader->arena);
}
