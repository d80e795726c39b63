// Functions and control flow, and the whole text. The passes have left only exits that are nothing or a `break`, and
// barriers that every thread reaches.
//
// The ids of the thread and the block go to every function as parameters, since a uniformity analysis follows those,
// and takes any variable of the module to differ between threads.
#include "base/capability.h"
#include "emit/counters.h"
#include "emit/inlining.h"
#include "emit/wgsl/emitter.h"
#include "passes/analysis.h"

#include <string.h>

// WGSL promises 127 levels of statements, and a construct's braces count as one more.
enum { DEEPEST_NESTING = 62 };

// It also promises 255 parameters, of which the ids and a struct of the rest take three, and 1,023 members.
enum { MOST_PARAMS = 252, MOST_MEMBERS = 1023 };

weft__target weft__wgsl_target(void) {
    return (weft__target){.launch = LAUNCH_BLOCKS,
                          .lanes = 1,
                          .defined_integers = true,
                          .software_half = true,
                          .near_exits = true,
                          .nests_after_exits = true,
                          .uniform_barriers = true,
                          .inexact_division = true,
                          .regroups_floats = true,
                          .no_64_bits = true,
                          .word_accesses = true,
                          .fma = FMA_SPLIT};
}

void weft__wgsl_line(weft__wgsl_emitter *e, const char *format, ...) {
    weft__text *body = &e->shader->body;
    weft__text_format(body, "%*s", 2 * (int)e->depth, "");
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(body, format, arguments);
    va_end(arguments);
    weft__text_put(body, "\n");
}

// ---- Constructs ----

// Whether the first arm of an IF never reaches its END. The second then needs no braces, so a chain stays flat.
static bool first_arm_leaves(const weft__code *code, weft__ref branch) {
    const weft__instr *last = &code->instrs[weft__previous_statement(code, (weft__ref)code->instrs[branch].immediate)];
    return last->op != OP_EXIT || last->link != branch;
}

static bool has_break(const weft__code *code, weft__ref loop) {
    for (weft__ref ref = loop + 1; ref < code->instrs[loop].link; ref++)
        if (code->instrs[ref].op == OP_EXIT && code->instrs[ref].link == loop) return true;
    return false;
}

static void put_opener(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    for (uint32_t i = 1, count = weft__follower_count(e->code, instr->link); i <= count; i++)
        weft__wgsl_line(e, "var v%u = %s();", instr->link + i, weft__wgsl_type(e->code->instrs[instr->link + i].type));
    if (instr->op == OP_IF) weft__wgsl_line(e, "if %s {", weft__wgsl_value(e, instr->args[0]));
    // Not a loop that runs once: llvmpipe limits the turns of all loops together.
    if (instr->op == OP_BLOCK) weft__wgsl_line(e, "switch 0u { default {");
    uint32_t count = instr->op == OP_LOOP ? instr->arg_count : 0;
    for (uint32_t i = 0; i < count; i++)
        weft__wgsl_line(e, "var next%u = %s;", ref + 1 + i, weft__wgsl_value(e, instr->args[i]));
    if (instr->op == OP_LOOP) weft__wgsl_line(e, "loop {");
    if (++e->depth > DEEPEST_NESTING)
        weft__fail(&e->error, WEFT_ERR_LIMIT, "its branches and loops nest more than %d deep, which is WGSL's limit",
                   DEEPEST_NESTING - 1);
    for (uint32_t i = 0; i < count; i++) weft__wgsl_line(e, "let v%u = next%u;", ref + 1 + i, ref + 1 + i);
    // WGSL refuses a loop with no way out. No grid is empty.
    if (instr->op == OP_LOOP && !has_break(e->code, ref)) weft__wgsl_line(e, "if launch[0].x == 0u { break; }");
    e->shader->layout.has_loops |= instr->op == OP_LOOP;
}

static void put_closer(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    weft__op opener = e->code->instrs[instr->link].op;
    bool is_flat = opener == OP_IF && first_arm_leaves(e->code, instr->link);
    if (is_flat && instr->op == OP_END) return;
    bool goes_on = instr->op == OP_ELSE && !is_flat;
    const weft__instr *next = &e->code->instrs[weft__next_statement(e->code, ref)];
    if (goes_on && next->op == OP_EXIT && next->link == instr->link && !next->arg_count) return;
    e->depth--;
    weft__wgsl_line(e, "%s", goes_on ? "} else {" : opener == OP_BLOCK ? "}}" : "}");
    e->depth += goes_on;
}

static void put_jump(weft__wgsl_emitter *e, const weft__instr *instr) {
    const weft__instr *opener = &e->code->instrs[instr->link];
    bool repeats = instr->op == OP_REPEAT;
    for (uint32_t i = 0; i < instr->arg_count; i++)
        weft__wgsl_line(e, "%s%u = %s%s;", repeats ? "next" : "v", (repeats ? instr->link : opener->link) + 1 + i,
                        weft__wgsl_value(e, instr->args[i]),
                        repeats && weft__repeats_counter(e->code, instr, i) ? WGSL_HIDING : "");
    if (!repeats && opener->op != OP_IF) weft__wgsl_line(e, "break;");
}

// ---- Functions ----

static void put_call(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    weft__text *body = &e->shader->body;
    uint32_t count = weft__follower_count(e->code, ref);
    weft__text_format(body, "%*s", 2 * (int)e->depth, "");
    if (count) weft__text_format(body, "let v%u = ", count == 1 ? ref + 1 : ref);
    weft__text_format(body, "function%u(tid, bid", instr->link);
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__text_put(body, ", ");
        if (i == MOST_PARAMS) weft__text_format(body, "Rest%u(", instr->link);
        weft__text_put(body, weft__wgsl_value(e, instr->args[i]));
    }
    weft__text_put(body, instr->arg_count > MOST_PARAMS ? "));\n" : ");\n");
    for (uint32_t i = 0; count > 1 && i < count; i++) weft__wgsl_line(e, "let v%u = v%u.r%u;", ref + 1 + i, ref, i);
}

static void put_statement(weft__wgsl_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (weft__op_is(instr->op, IS_OPENER)) {
        put_opener(e, ref);
    } else if (instr->op == OP_ELSE || instr->op == OP_END) {
        put_closer(e, ref);
    } else if (instr->op == OP_EXIT || instr->op == OP_REPEAT) {
        put_jump(e, instr);
    } else if (instr->op == OP_CALL) {
        put_call(e, ref);
    } else if (weft__op_is(instr->op, IS_ACCESS) || instr->op == OP_CLEAR) {
        weft__wgsl_put_access(e, ref);
    } else if (instr->op == OP_BARRIER) {
        weft__wgsl_line(e, "%sworkgroupBarrier();", e->writes_buffers ? "storageBarrier(); " : "");
    } else if (instr->op == OP_FENCE) {
        weft__fail_lacking(&e->error, WEFT_CAP_MEMORY_FENCE, "it uses memory_fence()");
    } else if (instr->op != OP_RETURN) {
        const char *expression = weft__wgsl_expression(e, instr);
        if (expression)
            weft__wgsl_line(e, "let v%u = %s;", ref, expression);
        else
            weft__fail(&e->error, WEFT_ERR_INTERNAL, "the WGSL emitter cannot spell `%s`",
                       weft__op_info_of(instr->op)->text);
    }
}

static void put_struct(weft__wgsl_emitter *e, const char *name, const uint8_t *types, uint32_t count) {
    weft__text *body = &e->shader->body;
    if (count > MOST_MEMBERS)
        weft__fail_lacking(&e->error, WEFT_CAP_CALLS, "a function that is not inlined takes or gives over %d scalars",
                           MOST_MEMBERS);
    weft__text_format(body, "\nstruct %s {", name);
    for (uint32_t i = 0; i < count; i++) weft__text_format(body, " r%u: %s,", i, weft__wgsl_type(types[i]));
    weft__text_put(body, " }");
}

// Yields the type of its results.
static const char *put_signature(weft__wgsl_emitter *e, uint32_t number) {
    const weft__function *function = &e->unit->functions.items[number];
    weft__text *body = &e->shader->body;
    const char *type = function->result_count == 1 ? weft__wgsl_type(function->result_types[0]) : NULL;
    if (function->result_count > 1) {
        type = weft__wgsl_format(e, "Results%u", number);
        put_struct(e, type, function->result_types, function->result_count);
    }
    uint32_t rest = function->param_count > MOST_PARAMS ? function->param_count - MOST_PARAMS : 0;
    if (rest) put_struct(e, weft__wgsl_format(e, "Rest%u", number), function->param_types + MOST_PARAMS, rest);
    if (number == e->unit->kernel)
        weft__text_put(body, "\nfn kernel(tid: vec3u, bid: vec3u");
    else
        weft__text_format(body, "\nfn function%u(tid: vec3u, bid: vec3u", number);
    for (uint32_t i = 0; i < function->param_count - rest; i++)
        weft__text_format(body, ", v%u: %s", i + 1, weft__wgsl_type(function->param_types[i]));
    if (rest) weft__text_format(body, ", rest: Rest%u", number);
    weft__text_format(body, ")%s%s {\n", type ? " -> " : "", type ? type : "");
    for (uint32_t i = 0; i < rest; i++) weft__text_format(body, "  let v%u = rest.r%u;\n", MOST_PARAMS + i + 1, i);
    return type;
}

static void put_function(weft__wgsl_emitter *e, uint32_t number) {
    const char *type = put_signature(e, number);
    e->code = &e->unit->functions.items[number].code;
    e->depth = 1;
    for (weft__ref ref = 1; ref < e->code->count && !e->error && !e->arena.failed; ref++)
        if (weft__is_statement(&e->code->instrs[ref])) put_statement(e, ref);
    weft__text *body = &e->shader->body;
    if (type) {
        // A function that never returns must still seem to.
        const weft__instr *last = &e->code->instrs[weft__previous_statement(e->code, e->code->count)];
        weft__text_format(body, "  return %s(", type);
        for (uint32_t i = 0; last->op == OP_RETURN && i < last->arg_count; i++)
            weft__text_format(body, "%s%s", i ? ", " : "", weft__wgsl_value(e, last->args[i]));
        weft__text_put(body, ");\n");
    }
    weft__text_put(body, "}\n");
}

weft_status weft__emit_wgsl(const weft__unit *unit, weft__wgsl *shader, weft_error **error) {
    weft__wgsl_emitter e = {.unit = unit, .shader = shader};
    shader->layout.argument_size = (uint32_t)weft__align_up(unit->argument_size, 16);
    memcpy(shader->layout.block_size, unit->block_size, sizeof unit->block_size);
    e.memories = WEFT__NEW(&e.arena, weft__wgsl_memory, unit->memories.count);
    weft__check_inlining(unit, &e.arena, &e.error);
    if (e.memories) weft__wgsl_declare_memories(&e);
    for (uint32_t i = 1; i < unit->functions.count && !e.error && !e.arena.failed; i++) put_function(&e, i);
    weft__wgsl_put_helpers(&e);
    if (e.arena.failed || shader->body.failed || shader->constants.failed) weft__fail_memory(&e.error);
    weft__arena_free(&e.arena);
    return weft__fail_with(error, e.error);
}

void weft__wgsl_free(weft__wgsl *shader) {
    weft__text_free(&shader->constants);
    weft__text_free(&shader->body);
}

// ---- The whole text ----

weft__wgsl_choice weft__wgsl_usual_choice(const weft__wgsl *shader) {
    weft__wgsl_choice choice = {.block_size = {256, 1, 1}};
    if (shader->layout.block_size[0]) memcpy(choice.block_size, shader->layout.block_size, sizeof choice.block_size);
    uint32_t last = WGSL_SURE_STORAGE_BINDINGS - 1 - (shader->constants.size != 0);
    for (uint32_t i = 0; i < shader->layout.buffer_count; i++) choice.places[i] = (uint8_t)(i < last ? i : last);
    return choice;
}

static void put_entry(const weft__wgsl_layout *layout, const weft__wgsl_choice *choice, weft__text *text) {
    weft__text_format(text,
                      "\n@compute @workgroup_size(%u, %u, %u)\nfn " WEFT__WGSL_ENTRY
                      "(@builtin(local_invocation_id) tid: vec3u, @builtin(workgroup_id) bid: vec3u%s) {\n",
                      choice->block_size[0], choice->block_size[1], choice->block_size[2],
                      choice->hides_arguments ? ", @builtin(num_workgroups) blocks: vec3u" : "");
    for (uint32_t i = 0; choice->hides_arguments && i < layout->argument_size / 16; i++)
        weft__text_format(text, "  launch[%u] = given[%u] ^ vec4u(u32(blocks.x == 0u));\n", i, i);
    // The first line keeps the binding in a layout that is worked out from the shader.
    weft__text_put(text, "  _ = launch[0].x;\n  kernel(tid, bid);\n");
    if (choice->probes_loops)
        weft__text_put(text, "  var turns = 0u;\n"
                             "  loop { turns += 1u; if (turns * turns) > (launch[4].z + 1u) { break; } }\n"
                             "  if turns < 2u { cut_short = 1u; }\n");
    weft__text_put(text, "}\n");
}

void weft__wgsl_text(const weft__wgsl *shader, const weft__wgsl_choice *choice, weft__text *text) {
    const weft__wgsl_layout *layout = &shader->layout;
    weft__text_format(text, "// Generated by Weft\n@group(0) @binding(%d) var<uniform> %s: array<vec4u, %u>;\n",
                      WGSL_ARGUMENTS_BINDING, choice->hides_arguments ? "given" : "launch", layout->argument_size / 16);
    if (choice->hides_arguments)
        weft__text_format(text, "var<private> launch: array<vec4u, %u>;\n", layout->argument_size / 16);
    if (shader->constants.size)
        weft__text_format(text, "@group(0) @binding(%d) var<storage, read> constants: array<u32>;\n",
                          WGSL_CONSTANTS_BINDING);
    uint32_t place = 0;
    for (; memchr(choice->places, (int)place, layout->buffer_count) && place < WGSL_MAX_BUFFERS; place++)
        weft__wgsl_declare_binding(layout, choice->places, place, text);
    if (choice->probes_loops)
        weft__text_format(text, "@group(0) @binding(%u) var<storage, read_write> cut_short: u32;\n",
                          WGSL_FIRST_BUFFER_BINDING + place);
    weft__text_append(text, weft__text_string(&shader->body), shader->body.size);
    put_entry(layout, choice, text);
}
