// IR to the interpreter's steps. A register holds 64 lanes, so one for every value would overflow the caches: a
// linear scan reuses each after its value's last use. A function's registers and control records lie above those of
// its callees, which come first in the unit.
#include "backends/interp/program.h"
#include "base/map.h"
#include "ir/eval.h"

typedef struct function_info {
    uint32_t entry;
    uint32_t control;                   // its own record, for the way back
    uint32_t register_end, control_end; // past all that it and its callees use
    const weft__operand *params, *results;
} function_info;

typedef struct construct {
    uint32_t head;    // the first step inside
    uint32_t escapes; // the latest step that jumps to the end of the current region; each links to the one before
} construct;

typedef struct translator {
    const weft__unit *unit;
    weft__interp_program *program;
    weft__arena arena;
    WEFT__LIST(weft__step) steps;
    WEFT__LIST(uint64_t) constants;
    weft__map constant_numbers;
    function_info *functions;
    uintptr_t *roots; // for each memory

    // For the function in hand.
    const weft__code *code;
    function_info *function;
    weft__operand *operands;
    uint32_t *controls;                   // for each opener
    weft__ref *expiring, *next_to_expire; // lists of the values whose last use each instruction is
    WEFT__LIST(weft__operand) free_registers;
    WEFT__LIST(construct) open;
} translator;

// Step 0 is never jumped to, so it can end a chain of escapes.
enum { NO_STEP = 0 };

static uint32_t add_step(translator *t, weft__step step) {
    return WEFT__PUSH(&t->arena, t->steps, step) ? t->steps.count - 1 : NO_STEP;
}

static void add_move(translator *t, weft__operand to, weft__operand from) {
    if (to != from) add_step(t, (weft__step){.kind = STEP_MOVE, .result = to, .args = {from}});
}

// ---- Registers ----

static weft__operand constant(translator *t, uint64_t bits) {
    void **slot = weft__map_slot(&t->constant_numbers, &t->arena, &bits, sizeof bits);
    if (slot && !*slot && WEFT__PUSH(&t->arena, t->constants, bits)) *slot = (void *)(uintptr_t)t->constants.count;
    return slot ? -(weft__operand)(uintptr_t)*slot : 0;
}

static weft__operand take_register(translator *t) {
    if (t->free_registers.count) return t->free_registers.items[--t->free_registers.count];
    return (weft__operand)t->function->register_end++;
}

static void give_register(translator *t, weft__operand operand) {
    if (operand >= 0) (void)WEFT__PUSH(&t->arena, t->free_registers, operand);
}

static void take_registers_after(translator *t, weft__ref ref) {
    uint32_t count = weft__follower_count(t->code, ref);
    for (uint32_t i = 1; i <= count; i++) t->operands[ref + i] = take_register(t);
}

// A value from outside a loop is needed in every turn, and a loop's params are written at the end of each.
static void find_last_uses(translator *t, weft__ref *last_uses) {
    const weft__instr *instrs = t->code->instrs;
    WEFT__LIST(weft__ref) loops = {0};
    for (weft__ref ref = 1; ref < t->code->count; ref++) {
        const weft__instr *instr = &instrs[ref];
        last_uses[ref] = instr->op == OP_PARAM && instr->link ? instrs[instr->link].link : ref;
        for (uint32_t i = 0; i < instr->arg_count; i++) {
            weft__ref arg = instr->args[i], until = ref;
            for (uint32_t depth = loops.count; depth && loops.items[depth - 1] > arg; depth--)
                until = instrs[loops.items[depth - 1]].link;
            if (last_uses[arg] < until) last_uses[arg] = until;
        }
        if (instr->op == OP_LOOP && !WEFT__PUSH(&t->arena, loops, ref)) return;
        if (instr->op == OP_END && instrs[instr->link].op == OP_LOOP && loops.count) loops.count--;
    }
    for (weft__ref ref = 1; ref < t->code->count; ref++) {
        if (instrs[ref].type == TYPE_VOID) continue;
        t->next_to_expire[ref] = t->expiring[last_uses[ref]];
        t->expiring[last_uses[ref]] = ref;
    }
}

// ---- Control flow ----

// Adds a step that jumps to the end of the innermost region when no lane is left. Every lane that enters a function
// reaches its end, so outside all constructs it never jumps.
static void add_escape(translator *t, weft__step_kind kind, uint32_t control, weft__operand condition) {
    construct *innermost = t->open.count ? &t->open.items[t->open.count - 1] : NULL;
    weft__step step = {.kind = kind, .args = {condition}, .control = control};
    step.target = innermost ? innermost->escapes : NO_STEP;
    uint32_t added = add_step(t, step);
    if (innermost) innermost->escapes = added;
}

static void end_region(translator *t) {
    construct *innermost = &t->open.items[t->open.count - 1];
    while (innermost->escapes != NO_STEP) {
        weft__step *step = &t->steps.items[innermost->escapes];
        innermost->escapes = step->target;
        step->target = t->steps.count;
    }
}

static void translate_opener(translator *t, weft__ref ref) {
    const weft__instr *instr = &t->code->instrs[ref];
    uint32_t control = t->function->control + 1 + t->open.count;
    if (t->function->control_end <= control) t->function->control_end = control + 1;
    t->controls[ref] = control;
    take_registers_after(t, instr->link); // any exit inside writes them
    if (instr->op == OP_LOOP) {
        take_registers_after(t, ref);
        for (uint32_t i = 0; i < instr->arg_count; i++)
            add_move(t, t->operands[ref + 1 + i], t->operands[instr->args[i]]);
    }
    if (instr->op != OP_IF) add_step(t, (weft__step){.kind = STEP_OPEN, .control = control});
    if (!WEFT__PUSH(&t->arena, t->open, (construct){.head = t->steps.count})) return;
    if (instr->op == OP_IF) add_escape(t, STEP_IF, control, t->operands[instr->args[0]]);
}

static void translate_exit(translator *t, const weft__instr *instr) {
    weft__step step = {.kind = STEP_MERGE, .control = t->controls[instr->link]};
    weft__ref end = t->code->instrs[instr->link].link;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        step.result = t->operands[end + 1 + i];
        step.args[0] = t->operands[instr->args[i]];
        add_step(t, step);
    }
    add_step(t, (weft__step){.kind = STEP_EXIT, .control = step.control});
}

// The params change all at once, so one that feeds a later one is set aside first.
static void translate_repeat(translator *t, const weft__instr *instr) {
    weft__ref first = instr->link + 1;
    weft__operand *sources = WEFT__NEW(&t->arena, weft__operand, instr->arg_count);
    if (!sources) return;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__ref arg = instr->args[i];
        sources[i] = arg >= first && arg < first + i ? take_register(t) : t->operands[arg];
        add_move(t, sources[i], t->operands[arg]);
    }
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        add_move(t, t->operands[first + i], sources[i]);
        if (sources[i] != t->operands[instr->args[i]]) give_register(t, sources[i]);
    }
    add_step(t, (weft__step){.kind = STEP_JUMP, .target = t->open.items[t->open.count - 1].head});
}

static void translate_call(translator *t, weft__ref ref) {
    const weft__instr *instr = &t->code->instrs[ref];
    const function_info *callee = &t->functions[instr->link];
    for (uint32_t i = 0; i < instr->arg_count; i++) add_move(t, callee->params[i], t->operands[instr->args[i]]);
    add_step(t, (weft__step){.kind = STEP_CALL, .control = callee->control, .target = callee->entry});
    take_registers_after(t, ref);
    for (uint32_t i = 0; callee->results && i < t->unit->functions.items[instr->link].result_count; i++)
        add_move(t, t->operands[ref + 1 + i], callee->results[i]);
}

static void translate_return(translator *t, const weft__instr *instr) {
    weft__operand *results = WEFT__NEW(&t->arena, weft__operand, instr->arg_count);
    for (uint32_t i = 0; results && i < instr->arg_count; i++) results[i] = t->operands[instr->args[i]];
    t->function->results = results;
    bool is_kernel = t->function == &t->functions[t->unit->kernel];
    add_step(t, (weft__step){.kind = is_kernel ? STEP_FINISH : STEP_RETURN, .control = t->function->control});
}

// ---- Values and memory ----

static void translate_access(translator *t, weft__ref ref, weft__step_kind kind) {
    const weft__instr *instr = &t->code->instrs[ref];
    uint32_t memory = weft__known_root(t->code, instr->args[ACCESS_ROOT]);
    if (!memory) { // its guard cannot hold
        if (kind != STEP_STORE) t->operands[ref] = constant(t, 0);
        return;
    }
    weft__step step = {.kind = kind, .op = instr->op, .type = instr->access, .root = t->roots[memory]};
    step.space = t->unit->memories.items[memory].space;
    step.stride = instr->link;
    step.immediate = kind == STEP_CLEAR ? t->unit->memories.items[memory].size : instr->immediate;
    for (uint32_t i = ACCESS_INDEX; i < instr->arg_count; i++)
        step.args[i - ACCESS_INDEX] = t->operands[instr->args[i]];
    if (instr->type != TYPE_VOID) step.result = t->operands[ref] = take_register(t);
    add_step(t, step);
}

static void translate_value(translator *t, weft__ref ref, weft__step_kind kind) {
    const weft__instr *instr = &t->code->instrs[ref];
    weft__step step = {.kind = kind, .op = instr->op, .immediate = instr->immediate};
    step.type = kind == STEP_ARGUMENT ? instr->access : instr->type;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        step.args[i] = t->operands[instr->args[i]];
        step.arg_type = t->code->instrs[instr->args[i]].type;
    }
    step.result = t->operands[ref] = take_register(t);
    add_step(t, step);
}

// False for an op that the pipeline should have removed.
static bool translate_instr(translator *t, weft__ref ref) {
    const weft__instr *instr = &t->code->instrs[ref];
    switch (instr->op) {
    case OP_NOP:
    case OP_PARAM:
    case OP_RESULT: break;
    case OP_CONST: t->operands[ref] = constant(t, instr->immediate); break;
    case OP_ROOT: t->operands[ref] = constant(t, instr->link); break;
    case OP_BLOCK:
    case OP_IF:
    case OP_LOOP: translate_opener(t, ref); break;
    case OP_ELSE:
        end_region(t);
        add_escape(t, STEP_ELSE, t->controls[instr->link], 0);
        break;
    case OP_END:
        end_region(t);
        t->open.count--;
        add_escape(t, STEP_END, t->controls[instr->link], 0);
        break;
    case OP_EXIT: translate_exit(t, instr); break;
    case OP_REPEAT: translate_repeat(t, instr); break;
    case OP_RETURN: translate_return(t, instr); break;
    case OP_CALL: translate_call(t, ref); break;
    case OP_ARGUMENT: translate_value(t, ref, STEP_ARGUMENT); break;
    case OP_DISPATCH_ID:
    case OP_DISPATCH_SIZE:
    case OP_THREAD_ID:
    case OP_BLOCK_ID:
    case OP_BLOCK_SIZE: translate_value(t, ref, STEP_AXIS); break;
    case OP_ALL_LANES: translate_value(t, ref, STEP_MOVE); break;
    case OP_LOAD: translate_access(t, ref, STEP_LOAD); break;
    case OP_STORE: translate_access(t, ref, STEP_STORE); break;
    case OP_LANE_ID:
    case OP_BALLOT:
    case OP_SHUFFLE: translate_value(t, ref, STEP_WARP); break;
    case OP_FENCE: add_step(t, (weft__step){.kind = STEP_FENCE}); break;
    case OP_BARRIER:
        add_step(t, (weft__step){.kind = STEP_BARRIER});
        t->program->gangs_at_once = (weft__most_block_threads(t->unit) - 1) / WEFT__GANG_LANES + 1;
        break;
    case OP_CLEAR: translate_access(t, ref, STEP_CLEAR); break;
    default:
        if (weft__op_is(instr->op, IS_ATOMIC))
            translate_access(t, ref, STEP_ATOMIC);
        else if (weft__op_has_evaluator(instr->op))
            translate_value(t, ref, STEP_COMPUTE);
        else
            return false;
    }
    return true;
}

// ---- Functions and the unit ----

static void place_above_callees(translator *t) {
    function_info *function = t->function;
    for (weft__ref ref = 1; ref < t->code->count; ref++) {
        if (t->code->instrs[ref].op != OP_CALL) continue;
        const function_info *callee = &t->functions[t->code->instrs[ref].link];
        if (function->register_end < callee->register_end) function->register_end = callee->register_end;
        if (function->control < callee->control_end) function->control = callee->control_end;
    }
    function->control_end = function->control + 1;
}

static weft_status translate_function(translator *t, uint32_t number, weft_error **error) {
    t->code = &t->unit->functions.items[number].code;
    t->function = &t->functions[number];
    uint32_t count = t->code->count;
    t->operands = WEFT__NEW(&t->arena, weft__operand, count);
    t->controls = WEFT__NEW(&t->arena, uint32_t, count);
    t->expiring = WEFT__NEW(&t->arena, weft__ref, count);
    t->next_to_expire = WEFT__NEW(&t->arena, weft__ref, count);
    weft__ref *last_uses = WEFT__NEW(&t->arena, weft__ref, count);
    if (t->arena.failed) return weft__fail_memory(error);
    find_last_uses(t, last_uses);
    place_above_callees(t);
    t->free_registers.count = 0;
    t->function->entry = t->steps.count;
    t->function->params = t->operands + 1;
    take_registers_after(t, 0);

    for (weft__ref ref = 1; ref < count && !t->arena.failed; ref++) {
        if (!translate_instr(t, ref))
            return weft__fail(error, WEFT_ERR_INTERNAL, "the interpreter was given the operation '%s'",
                              weft__op_info_of(t->code->instrs[ref].op)->text);
        for (weft__ref value = t->expiring[ref]; value; value = t->next_to_expire[value])
            give_register(t, t->operands[value]);
    }
    return t->arena.failed ? weft__fail_memory(error) : WEFT_OK;
}

static void place_memories(translator *t) {
    weft__interp_program *program = t->program;
    for (uint32_t i = 1; i < t->unit->memories.count; i++) {
        const weft__memory *memory = &t->unit->memories.items[i];
        if (memory->space == SPACE_BUFFER) {
            t->roots[i] = memory->argument_offset;
        } else if (memory->space == SPACE_CONSTANT) {
            t->roots[i] = (uintptr_t)weft__arena_copy(&program->arena, memory->data, memory->size);
        } else {
            size_t *size = memory->space == SPACE_LOCAL ? &program->local_size : &program->shared_size;
            t->roots[i] = *size;
            *size += weft__align_up(memory->size, 16);
        }
    }
}

static weft_status translate_unit(translator *t, weft_error **error) {
    weft__interp_program *program = t->program;
    t->functions = WEFT__NEW(&t->arena, function_info, t->unit->functions.count);
    t->roots = WEFT__NEW(&t->arena, uintptr_t, t->unit->memories.count);
    add_step(t, (weft__step){.kind = STEP_FINISH});
    if (t->arena.failed) return weft__fail_memory(error);
    place_memories(t);
    program->gangs_at_once = 1;
    for (uint32_t i = 1; i < t->unit->functions.count; i++) {
        weft_status status = translate_function(t, i, error);
        if (status) return status;
    }

    weft__lanes *constants = WEFT__NEW(&program->arena, weft__lanes, t->constants.count);
    program->steps = weft__arena_copy(&program->arena, t->steps.items, t->steps.count * sizeof(weft__step));
    if (program->arena.failed) return weft__fail_memory(error);
    for (uint32_t i = 0; i < t->constants.count; i++)
        for (int lane = 0; lane < WEFT__GANG_LANES; lane++) constants[i].bits[lane] = t->constants.items[i];
    const function_info *kernel = &t->functions[t->unit->kernel];
    program->constants = constants;
    program->entry = kernel->entry;
    program->register_count = kernel->register_end;
    program->control_count = kernel->control_end;
    return WEFT_OK;
}

weft_status weft__interp_translate(const weft__unit *unit, weft__interp_program *program, weft_error **error) {
    translator t = {.unit = unit, .program = program};
    weft_status status = translate_unit(&t, error);
    weft__arena_free(&t.arena);
    return status;
}
