// One function: its head, its calls, and structured control flow as labels and branches.
//
// The label of a LOOP, ELSE or END is L and its ref. Values pass through exits and repeats by moves into the registers
// of the RESULTs and PARAMs.
#include "builder/module.h"
#include "emit/ptx/emitter.h"

#include <string.h>

// The calling convention allows one result, so results share an array, with this much for each.
enum { RESULT_BYTES = 8 };

static const char *move_text(weft__type type) { return weft__ptx_class_text(weft__ptx_class_of(type)); }

static void write_moves(weft__ptx_emitter *e, weft__ref first_target, const weft__instr *instr) {
    for (uint32_t i = 0; i < instr->arg_count; i++)
        weft__ptx_line(e, "mov.%s %s, %s", move_text(e->code->instrs[first_target + i].type),
                       weft__ptx_bits(e, first_target + i).text, weft__ptx_bits(e, instr->args[i]).text);
}

static weft__ref skip_silent(const weft__code *code, weft__ref ref) {
    while (code->instrs[ref].op == OP_NOP || weft__op_is(code->instrs[ref].op, IS_LITERAL)) ref++;
    return ref;
}

static void write_if(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    weft__ptx_line(e, "@!%s bra L%u", weft__ptx_value(e, instr->args[0]).text, (weft__ref)instr->immediate);
}

// An exit cannot see the RESULTs that it sets, so its moves may run in any order.
static void write_exit(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    write_moves(e, e->code->instrs[instr->link].link + 1, instr);
    weft__ref stop = weft__ptx_route_exit(e, instr->link), end = e->code->instrs[stop].link;
    if (!stop)
        weft__ptx_line(e, "ret");
    else if (skip_silent(e->code, ref + 1) != end)
        weft__ptx_line(e, "bra L%u", end);
}

// A repeat sets all PARAMs at once, so any that it would read after setting are saved first.
static void write_repeat(weft__ptx_emitter *e, const weft__instr *instr) {
    weft__ref first = instr->link + 1;
    weft__ptx_operand *sources = WEFT__NEW(&e->arena, weft__ptx_operand, instr->arg_count);
    if (!sources) return;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__ref arg = instr->args[i];
        sources[i] = weft__ptx_bits(e, arg);
        if (arg < first || arg >= first + i) continue;
        weft__type type = e->code->instrs[arg].type;
        weft__ptx_operand saved = weft__ptx_temporary(e, weft__ptx_class_of(type));
        weft__ptx_line(e, "mov.%s %s, %s", move_text(type), saved.text, sources[i].text);
        sources[i] = saved;
    }
    for (uint32_t i = 0; i < instr->arg_count; i++)
        if (instr->args[i] != first + i)
            weft__ptx_line(e, "mov.%s %s, %s", move_text(e->code->instrs[first + i].type),
                           weft__ptx_bits(e, first + i).text, sources[i].text);
    weft__ptx_carry_mask(e);
    weft__ptx_line(e, "bra L%u", instr->link);
}

// ---- Calls. A bool crosses one as 32 bits. ----

static const char *param_text(weft__type type) { return move_text(type == TYPE_BOOL ? TYPE_I32 : type); }

// Stores a value in the parameter called `name` and `number`.
static void store_param(weft__ptx_emitter *e, const char *name, uint32_t number, weft__ref ref) {
    weft__type type = e->code->instrs[ref].type;
    weft__ptx_operand value = weft__ptx_bits(e, ref);
    if (type == TYPE_BOOL) {
        weft__ptx_operand word = weft__ptx_temporary(e, CLASS_32);
        weft__ptx_line(e, "selp.b32 %s, 1, 0, %s", word.text, value.text);
        value = word;
    }
    weft__ptx_line(e, "st.param.%s [%s%u], %s", param_text(type), name, number, value.text);
}

static void load_param(weft__ptx_emitter *e, const char *name, uint32_t number, weft__ref ref) {
    weft__type type = e->code->instrs[ref].type;
    weft__ptx_operand to = type == TYPE_BOOL ? weft__ptx_temporary(e, CLASS_32) : weft__ptx_bits(e, ref);
    weft__ptx_line(e, "ld.param.%s %s, [%s%u]", param_text(type), to.text, name, number);
    if (type == TYPE_BOOL) weft__ptx_line(e, "setp.ne.b32 %s, %s, 0", weft__ptx_bits(e, ref).text, to.text);
}

// float4 native_sample(ulong texture, float2 uv). False for any other.
static bool write_native_call(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    const weft__function *callee = &e->unit->functions.items[instr->link];
    if (strcmp(callee->name, "native_sample") != 0 || callee->param_count != 3 || callee->result_count != 4)
        return false;
    weft__ptx_operand args[3], results[4];
    for (uint32_t i = 0; i < 3; i++) {
        weft__type type = callee->param_types[i];
        args[i] = weft__ptx_temporary(e, weft__ptx_class_of(type)); // `tex` takes no constant
        weft__ptx_line(e, "mov.%s %s, %s", move_text(type), args[i].text, weft__ptx_bits(e, instr->args[i]).text);
    }
    for (uint32_t i = 0; i < 4; i++) results[i] = weft__ptx_bits(e, ref + 1 + i);
    weft__ptx_line(e, "tex.2d.v4.f32.f32 {%s, %s, %s, %s}, [%s, {%s, %s}]", results[0].text, results[1].text,
                   results[2].text, results[3].text, args[0].text, args[1].text, args[2].text);
    return true;
}

static void write_call(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    const weft__function *callee = &e->unit->functions.items[instr->link];
    uint32_t count = instr->arg_count;
    if (callee->external) {
        if (!write_native_call(e, ref) && !e->unspelled) e->unspelled = callee->name;
        return;
    }

    weft__text_put(&e->body, "\t{\n");
    for (uint32_t i = 0; i < count; i++) {
        weft__ptx_line(e, ".param .%s arg%u", param_text(callee->param_types[i]), i);
        store_param(e, "arg", i, instr->args[i]);
    }
    if (e->frame.passed[instr->link]) {
        weft__ptx_line(e, ".param .b64 arg%u", count);
        weft__ptx_line(e, "st.param.b64 [arg%u], %s", count++, WEFT__PTX_FRAME);
    }
    if (e->takes_mask[instr->link]) {
        weft__ptx_line(e, ".param .b32 arg%u", count);
        weft__ptx_line(e, "st.param.b32 [arg%u], %s", count++, weft__ptx_mask(e->mask).text);
    }
    if (callee->result_count)
        weft__ptx_line(e, ".param .align 8 .b8 returned[%u]", callee->result_count * RESULT_BYTES);

    weft__text_format(&e->body, "\tcall %sfunction%u, (", callee->result_count ? "(returned), " : "", instr->link);
    for (uint32_t i = 0; i < count; i++) weft__text_format(&e->body, "%sarg%u", i ? ", " : "", i);
    weft__text_put(&e->body, ");\n");

    for (uint32_t i = 0; i < callee->result_count; i++) load_param(e, "returned+", i * RESULT_BYTES, ref + 1 + i);
    weft__text_put(&e->body, "\t}\n");
}

static void write_return(weft__ptx_emitter *e, const weft__instr *instr) {
    for (uint32_t i = 0; i < instr->arg_count; i++) store_param(e, "results+", i * RESULT_BYTES, instr->args[i]);
    weft__ptx_line(e, "ret");
}

// ---- The body ----

static void write_position(weft__ptx_emitter *e, const weft__instr *instr) {
    if (!e->lines || instr->position == e->position || weft__op_is(instr->op, IS_LITERAL)) return;
    if (!instr->position || instr->position >= e->lines->positions.count) return;
    const weft__position *position = &e->lines->positions.items[instr->position];
    if (!position->file || position->file >= e->lines->files.count) return;
    weft__text_format(&e->body, "\t.loc %u %u %u\n", position->file, position->line, position->column);
    e->position = instr->position;
}

static void write_special(weft__ptx_emitter *e, weft__ref ref, const char *name) {
    weft__ptx_line(e, "mov.u32 %s, %%%s.%c", weft__ptx_value(e, ref).text, name, "xyz"[e->code->instrs[ref].immediate]);
}

static void write_instr(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    write_position(e, instr);
    if (weft__op_is(instr->op, IS_OPENER)) weft__ptx_enter_construct(e, ref);
    switch (instr->op) {
    case OP_NOP:
    case OP_BLOCK:
    case OP_RESULT:
    case OP_CONST:
    case OP_ROOT: break;
    case OP_PARAM:
        if (!instr->link) load_param(e, "param", (uint32_t)instr->immediate, ref);
        break;
    case OP_IF: write_if(e, ref); break;
    case OP_LOOP:
        write_moves(e, ref + 1, instr);
        weft__text_format(&e->body, "L%u:\n", ref);
        // The passes unroll instead. NVIDIA's assembler (13.0) miscounts the turns of a loop whose limit is negated, or
        // is 2^31 or more away.
        weft__ptx_line(e, ".pragma \"nounroll\"");
        break;
    case OP_ELSE:
        weft__text_format(&e->body, "L%u:\n", ref);
        weft__ptx_enter_else(e);
        break;
    case OP_END:
        weft__text_format(&e->body, "L%u:\n", ref);
        weft__ptx_leave_construct(e);
        break;
    case OP_EXIT: write_exit(e, ref); break;
    case OP_REPEAT: write_repeat(e, instr); break;
    case OP_RETURN: write_return(e, instr); break;
    case OP_CALL: write_call(e, ref); break;
    case OP_ARGUMENT: weft__ptx_write_argument(e, ref); break;
    case OP_THREAD_ID: write_special(e, ref, "tid"); break;
    case OP_BLOCK_ID: write_special(e, ref, "ctaid"); break;
    case OP_LANE_ID: weft__ptx_line(e, "mov.u32 %s, %%laneid", weft__ptx_value(e, ref).text); break;
    case OP_BALLOT:
    case OP_SHUFFLE: weft__ptx_write_warp_op(e, ref); break;
    // Unlike `bar.sync`, this lets the lanes of a warp arrive apart, as they may when some are about to return.
    case OP_BARRIER: weft__ptx_line(e, "barrier.sync 0"); break;
    case OP_FENCE: weft__ptx_line(e, "membar.gl"); break;
    case OP_CLEAR: weft__ptx_write_clear(e, ref); break;
    default:
        if (weft__op_is(instr->op, IS_ACCESS))
            weft__ptx_write_access(e, ref);
        else if (!weft__ptx_write_arithmetic(e, ref) && !e->unspelled)
            e->unspelled = weft__op_info_of(instr->op)->text;
    }
}

// Told the largest block, ptxas takes no more registers than such a block can have, so no launch fails for them.
static void write_kernel_head(const weft__unit *unit, weft__text *text) {
    weft__text_format(text, ".visible .entry %s(.param .align 16 .b8 arguments[%u])\n", WEFT__PTX_ENTRY,
                      unit->argument_size);
    const uint32_t *size = unit->block_size;
    if (size[0])
        weft__text_format(text, ".reqntid %u, %u, %u\n", size[0], size[1], size[2]);
    else
        weft__text_format(text, ".maxntid %u, 1, 1\n", WEFT__PTX_DEFAULT_BLOCK_THREADS);
}

static void write_function_head(const weft__ptx_emitter *e, weft__text *text) {
    const weft__function *function = &e->unit->functions.items[e->function];
    uint32_t count = function->param_count;
    weft__text_put(text, ".func ");
    if (function->result_count)
        weft__text_format(text, "(.param .align 8 .b8 results[%u]) ", function->result_count * RESULT_BYTES);
    weft__text_format(text, "function%u(", e->function);
    for (uint32_t i = 0; i < count + e->frame.passed[e->function]; i++)
        weft__text_format(text, "%s.param .%s param%u", i ? ", " : "",
                          i < count ? param_text(function->param_types[i]) : "b64", i);
    if (e->takes_mask[e->function])
        weft__text_format(text, "%s.param .b32 lanes", count || e->frame.passed[e->function] ? ", " : "");
    weft__text_put(text, ")\n");
}

static void write_definition(weft__ptx_emitter *e, weft__text *text) {
    bool kernel = e->function == e->unit->kernel;
    bool has_frame = kernel ? e->frame.size > 0 : e->frame.passed[e->function];
    if (has_frame) {
        weft__text_format(&e->prologue, "\t.reg .b64 %s;\n", WEFT__PTX_FRAME);
        if (kernel)
            weft__ptx_write_frame(e);
        else
            weft__text_format(&e->prologue, "\tld.param.b64 %s, [param%u];\n", WEFT__PTX_FRAME,
                              e->unit->functions.items[e->function].param_count);
    }
    for (weft__ref ref = 1; ref < e->code->count; ref++)
        for (uint32_t i = 0; i < e->code->instrs[ref].arg_count; i++) e->used[e->code->instrs[ref].args[i]] = true;
    // Signalling the next kernel as well, with launch_dependents, gains a graph nothing and slows a grid of short
    // blocks.
    if (kernel && e->architecture >= WEFT__PTX_EARLY_START_ARCHITECTURE) weft__ptx_line(e, "griddepcontrol.wait");
    for (weft__ref ref = 1; ref < e->code->count; ref++) write_instr(e, ref);

    weft__text_put(text, "\n");
    if (kernel)
        write_kernel_head(e->unit, text);
    else
        write_function_head(e, text);
    weft__text_put(text, "{\n");
    for (weft__ptx_class each = 0; each < CLASS_COUNT; each++)
        if (e->register_counts[each])
            weft__text_format(text, "\t.reg .%s %s<%u>;\n", weft__ptx_class_text(each), weft__ptx_class_prefix(each),
                              e->register_counts[each] + 1);
    weft__text_append(text, e->prologue.data, e->prologue.size);
    weft__text_append(text, e->body.data, e->body.size);
    weft__text_put(text, "}\n");
}

bool weft__ptx_write_function(weft__ptx_emitter *e, uint32_t function, weft__text *text) {
    e->function = function;
    e->code = &e->unit->functions.items[function].code;
    e->position = 0;
    for (weft__ptx_class each = 0; each < CLASS_COUNT; each++) e->register_counts[each] = 0;
    e->registers = WEFT__NEW(&e->arena, uint32_t, e->code->count);
    e->used = WEFT__NEW(&e->arena, bool, e->code->count);
    e->runs = weft__find_runs(e->unit, e->code, &e->arena);
    weft__ptx_plan_masks(e);
    if (!e->arena.failed) write_definition(e, text);

    bool written = !e->arena.failed && !e->prologue.failed && !e->body.failed;
    weft__arena_free(&e->arena);
    weft__text_free(&e->prologue);
    weft__text_free(&e->body);
    return written;
}
