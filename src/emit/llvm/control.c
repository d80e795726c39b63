// Control flow. Where a gang agrees, a construct is plain branches. Where it may not, the gang takes every path that
// any lane wants, under a mask: an exit parks its lanes at their target with their results, and moves on to the next
// place where other lanes wait. Code that touches memory never runs with an empty mask.
#include "emit/llvm/emitter.h"
#include "passes/analysis.h"

// An arm this cheap costs less to run for no lane than to ask whether any wants it.
enum { CHEAP_ARM = 8 };

// LLVM's time grows with the square of a block's length.
enum { LONGEST_RUN = 256, LONGEST_RUN_IN_PIECE = 64 };

typedef struct construct {
    weft__ref opener;
    weft__word again, otherwise, end; // labels: a loop's top, an `else` not yet reached, and after the construct
    weft__word entry_mask;            // for a divergent one
    weft__llvm_cell kept_mask;        // the same, if it is cut
    weft__llvm_cell arrived;          // if it leaks too
    weft__llvm_cell *results, *params;
    bool whole_gang_before, exited, holds_loop;
} construct;

typedef struct stack {
    construct *items; // room for every construct of the function
    uint32_t count;
} stack;

static bool is_divergent(const weft__llvm *e, const construct *c) { return e->uniformity.divergent[c->opener]; }
static weft__word bools(const weft__llvm *e) { return e->vectors[TYPE_BOOL].text; }

static bool splits_gang(const weft__llvm *e, const construct *c) {
    const weft__instr *opener = &e->code->instrs[c->opener];
    return opener->op == OP_IF && weft__llvm_varies(e, opener->args[0]);
}

static weft__word entry_mask(weft__llvm *e, const construct *c) {
    return c->kept_mask.type ? weft__llvm_read(e, &c->kept_mask) : c->entry_mask;
}

static weft__word reach_else(weft__llvm *e, const construct *c) {
    return weft__llvm_reach(e, (weft__ref)e->code->instrs[c->opener].immediate, c->otherwise);
}

static weft__word reach_end(weft__llvm *e, const construct *c) {
    return weft__llvm_reach(e, e->code->instrs[c->opener].link, c->end);
}

// With a branch that is never taken, since LLVM would join two blocks that nothing else parts.
static void end_run(weft__llvm *e) {
    weft__word onward = weft__llvm_new_label(e, "onward"), never = weft__llvm_new_label(e, "never");
    weft__word zero = weft__llvm_value(e, "load volatile i64, ptr @zero");
    weft__llvm_branch(e, weft__llvm_value(e, "icmp eq i64 %s, 0", zero), onward, never, true);
    weft__llvm_start_block(e, never);
    weft__llvm_jump(e, never);
    weft__llvm_start_block(e, onward);
}

void weft__llvm_end_long_run(weft__llvm *e, uint32_t index) {
    if (e->pieces && index % LONGEST_RUN_IN_PIECE == LONGEST_RUN_IN_PIECE - 1) end_run(e);
}

// One for each PARAM or RESULT after `leader`.
static weft__llvm_cell *variables_for(weft__llvm *e, weft__ref opener, weft__ref leader) {
    uint32_t count = weft__follower_count(e->code, leader);
    weft__llvm_cell *variables = WEFT__NEW(&e->arena, weft__llvm_cell, count);
    for (uint32_t i = 0; variables && i < count; i++)
        variables[i] = weft__llvm_new_cell(e, e->code->instrs[leader + 1 + i].type,
                                           weft__llvm_varies(e, leader + 1 + i), weft__llvm_is_cut(e, opener));
    return variables;
}

static void read_variables(weft__llvm *e, weft__ref leader, const weft__llvm_cell *variables) {
    for (uint32_t i = 0, count = weft__follower_count(e->code, leader); i < count; i++) {
        e->names[leader + 1 + i] = weft__llvm_read(e, &variables[i]);
        weft__llvm_note_named(e, leader + 1 + i);
        weft__llvm_end_long_run(e, i);
    }
}

// `mask` is NULL to write every lane.
static void write_variables(weft__llvm *e, const weft__instr *source, weft__ref leader,
                            const weft__llvm_cell *variables, weft__word mask) {
    for (uint32_t i = 0; i < source->arg_count; i++) {
        weft__word value = weft__llvm_operand(e, source->args[i], weft__llvm_varies(e, leader + 1 + i));
        if (mask) value = weft__llvm_blend(e, mask, variables[i].type, value, weft__llvm_read(e, &variables[i]));
        weft__llvm_write(e, &variables[i], value);
        weft__llvm_end_long_run(e, i);
    }
}

// Where to go with no lane left running: the innermost place inside the first `depth` constructs where lanes wait, but
// no further out than the end of the construct at `floor`.
static weft__word next_waiting(weft__llvm *e, const stack *open, uint32_t depth, uint32_t floor) {
    while (depth - 1 > floor && !is_divergent(e, &open->items[depth - 1])) depth--;
    const construct *c = &open->items[depth - 1];
    return splits_gang(e, c) && c->otherwise ? reach_else(e, c) : reach_end(e, c);
}

static bool is_cheap_arm(const weft__code *code, weft__ref marker) {
    uint32_t cost = 0;
    for (weft__ref ref = weft__next_statement(code, marker); cost <= CHEAP_ARM; ref = weft__next_statement(code, ref)) {
        if (!weft__op_is(code->instrs[ref].op, IS_PURE))
            return code->instrs[ref].op == OP_EXIT && cost + 2 * code->instrs[ref].arg_count <= CHEAP_ARM;
        cost += weft__cost(&code->instrs[ref]);
    }
    return false;
}

// The library keeps its rare paths out of line.
static bool is_rare_arm(const weft__llvm *e, weft__ref marker) {
    const weft__instr *instr = &e->code->instrs[marker];
    if (instr->flags & FLAG_RARE) return true;
    do instr++;
    while (!weft__is_statement(instr) || weft__op_is(instr->op, IS_PURE));
    return instr->op == OP_CALL && e->unit->functions.items[instr->link].from_library &&
           e->unit->functions.items[instr->link].noinline;
}

static void enter_arm(weft__llvm *e, weft__ref marker, weft__word mask, weft__word skip) {
    weft__llvm_set(e, bools(e), "%mask", mask);
    e->whole_gang = false;
    if (is_cheap_arm(e->code, marker)) return;
    weft__word arm = weft__llvm_new_label(e, "arm"), any = weft__llvm_any(e, mask);
    if (is_rare_arm(e, marker))
        weft__llvm_branch(e, weft__llvm_value(e, "xor i1 %s, true", any), skip, arm, true);
    else
        weft__llvm_branch(e, any, arm, skip, false);
    weft__llvm_start_block(e, arm);
}

static void open_if(weft__llvm *e, construct *c) {
    weft__word condition = weft__llvm_operand(e, e->code->instrs[c->opener].args[0], false);
    c->otherwise = weft__llvm_new_label(e, "else");
    if (splits_gang(e, c)) {
        enter_arm(e, c->opener, weft__llvm_value(e, "and %s %s, %s", bools(e), c->entry_mask, condition),
                  reach_else(e, c));
        return;
    }
    weft__word then = weft__llvm_new_label(e, "then");
    weft__llvm_branch(e, condition, then, reach_else(e, c), false);
    weft__llvm_start_block(e, then);
}

static void open_else(weft__llvm *e, construct *c, weft__ref marker) {
    weft__llvm_start_marked_block(e, marker, c->otherwise);
    c->otherwise = NULL;
    e->whole_gang = c->whole_gang_before;
    if (!splits_gang(e, c)) return;
    weft__word condition = weft__llvm_operand(e, e->code->instrs[c->opener].args[0], true);
    weft__word mask = weft__llvm_and_not(e, entry_mask(e, c), condition);
    enter_arm(e, marker, mask, reach_end(e, c));
}

// Params are written in every lane: one that has left took its results with it, so what it holds no longer matters.
static void open_loop(weft__llvm *e, stack *open, construct *c) {
    c->params = variables_for(e, c->opener, c->opener);
    if (!c->params) return;
    write_variables(e, &e->code->instrs[c->opener], c->opener, c->params, NULL);
    c->again = weft__llvm_new_label(e, "loop");
    weft__llvm_jump(e, c->again);
    weft__llvm_start_marked_block(e, c->opener, c->again);
    read_variables(e, c->opener, c->params);
    if (is_divergent(e, c) || e->uniformity.leaky[c->opener]) e->whole_gang = false;
    for (uint32_t depth = open->count; depth && !open->items[depth - 1].holds_loop; depth--)
        open->items[depth - 1].holds_loop = true;
}

static void open_construct(weft__llvm *e, stack *open, weft__ref opener) {
    weft__ref end = e->code->instrs[opener].link;
    construct made = {.opener = opener,
                      .end = weft__llvm_new_label(e, "end"),
                      .results = variables_for(e, opener, end),
                      .whole_gang_before = e->whole_gang};
    if (!made.results) return;
    construct *c = &open->items[open->count++];
    *c = made;
    if (is_divergent(e, c)) {
        c->entry_mask = weft__llvm_mask(e);
        bool is_cut = weft__llvm_is_cut(e, opener);
        if (is_cut) {
            c->kept_mask = weft__llvm_new_cell(e, TYPE_BOOL, true, true);
            weft__llvm_write(e, &c->kept_mask, c->entry_mask);
        }
        for (uint32_t i = weft__follower_count(e->code, end); i--;) {
            weft__llvm_write(e, &c->results[i], "zeroinitializer");
            weft__llvm_end_long_run(e, i);
        }
        if (e->uniformity.leaky[opener]) {
            c->arrived = weft__llvm_new_cell(e, TYPE_BOOL, true, is_cut);
            weft__llvm_write(e, &c->arrived, "zeroinitializer");
        }
    }
    if (e->code->instrs[opener].op == OP_IF) open_if(e, c);
    if (e->code->instrs[opener].op == OP_LOOP) open_loop(e, open, c);
}

static void write_exit(weft__llvm *e, stack *open, const weft__instr *exit) {
    uint32_t depth = open->count - 1;
    while (open->items[depth].opener != exit->link) depth--;
    construct *target = &open->items[depth];
    // The first lanes to arrive have no one else's results to spare.
    bool spares_others = is_divergent(e, target) && (target->exited || target->holds_loop);
    weft__word mask = spares_others || target->arrived.type ? weft__llvm_mask(e) : NULL;
    write_variables(e, exit, e->code->instrs[exit->link].link, target->results, spares_others ? mask : NULL);
    if (target->arrived.type)
        weft__llvm_write(e, &target->arrived,
                         weft__llvm_value(e, "or %s %s, %s", bools(e), weft__llvm_read(e, &target->arrived), mask));
    target->exited = true;
    weft__llvm_jump(e, next_waiting(e, open, open->count, depth));
}

static void close_construct(weft__llvm *e, stack *open, weft__ref end) {
    const construct *c = &open->items[--open->count];
    bool leaky = e->uniformity.leaky[c->opener];
    weft__llvm_start_marked_block(e, end, c->end);
    e->whole_gang = c->whole_gang_before && !leaky;
    if (!c->exited) {
        if (is_divergent(e, c) && leaky)
            weft__llvm_jump(e, next_waiting(e, open, open->count, 0));
        else
            weft__llvm_line(e, "unreachable");
        return;
    }
    if (is_divergent(e, c)) {
        weft__word mask = leaky ? weft__llvm_read(e, &c->arrived) : entry_mask(e, c);
        weft__llvm_set(e, bools(e), "%mask", mask);
        if (leaky) {
            weft__word onward = weft__llvm_new_label(e, "onward");
            weft__llvm_branch(e, weft__llvm_any(e, mask), onward, next_waiting(e, open, open->count, 0), false);
            weft__llvm_start_block(e, onward);
        }
    }
    read_variables(e, end, c->results);
}

weft__word weft__llvm_result_type(weft__llvm *e, uint32_t index) {
    const weft__function *function = &e->unit->functions.items[index];
    if (!function->result_count || e->passed[index]) return "void";
    weft__text type = {0};
    for (uint32_t i = 0; i < function->result_count; i++)
        weft__text_format(&type, "%s %s", i ? "," : "{", e->vectors[function->result_types[i]].text);
    weft__text_put(&type, " }");
    return weft__llvm_keep(e, &type);
}

static weft__word row_of(weft__llvm *e, weft__word rows, uint32_t index) {
    return weft__llvm_value(e, "getelementptr [%d x i32], ptr %s, i32 %u", WEFT__LLVM_NATIVE_LANES, rows, index);
}

static void write_native_call(weft__llvm *e, weft__ref ref) {
    const weft__instr *call = &e->code->instrs[ref];
    const weft__function *callee = &e->unit->functions.items[call->link];
    weft__word rows = weft__llvm_variable(
        e, weft__llvm_word(e, "[%u x <%d x i32>]", call->arg_count + callee->result_count, WEFT__LLVM_NATIVE_LANES));
    for (uint32_t i = 0; i < call->arg_count; i++) {
        weft__word value = weft__llvm_operand(e, call->args[i], true);
        weft__llvm_set(e, e->vectors[callee->param_types[i]].text, row_of(e, rows, i), value);
    }
    weft__word running =
        weft__llvm_value(e, "zext i%u %s to i32", e->lanes, weft__llvm_lane_bits(e, weft__llvm_mask(e)));
    weft__llvm_declare(e, weft__llvm_word(e, "void @%s(ptr, ptr, i32)", callee->name));
    weft__llvm_line(e, "call void @%s(ptr %s, ptr %s, i32 %s)", callee->name, rows, row_of(e, rows, call->arg_count),
                    running);
    for (uint32_t i = 0; i < callee->result_count; i++) {
        e->names[ref + 1 + i] =
            weft__llvm_get(e, e->vectors[callee->result_types[i]].text, row_of(e, rows, call->arg_count + i));
        weft__llvm_note_named(e, ref + 1 + i);
    }
    e->calls_natives = true;
}

static void write_call(weft__llvm *e, weft__ref ref) {
    const weft__instr *call = &e->code->instrs[ref];
    const weft__function *callee = &e->unit->functions.items[call->link];
    weft__word type = weft__llvm_result_type(e, call->link);
    const weft__llvm_cell *passed = e->passed[call->link];
    for (uint32_t i = 0; passed && i < call->arg_count; i++) {
        weft__llvm_write(e, &passed[i], weft__llvm_operand(e, call->args[i], true));
        weft__llvm_end_long_run(e, i);
    }
    weft__text text = {0};
    weft__text_format(&text, "call fastcc %s @function%u(%s, %s %s", type, call->link, WEFT__LLVM_CONTEXT, bools(e),
                      weft__llvm_mask(e));
    for (uint32_t i = 0; !passed && i < call->arg_count; i++)
        weft__text_format(&text, ", %s %s", e->vectors[callee->param_types[i]].text,
                          weft__llvm_operand(e, call->args[i], true));
    if (!callee->result_count || passed) {
        weft__llvm_line(e, "%s)", weft__llvm_keep(e, &text));
        if (passed) read_variables(e, ref, passed + call->arg_count);
        return;
    }
    weft__word results = weft__llvm_value(e, "%s)", weft__llvm_keep(e, &text));
    for (uint32_t i = 0; i < callee->result_count; i++) {
        e->names[ref + 1 + i] = weft__llvm_value(e, "extractvalue %s %s, %u", type, results, i);
        weft__llvm_note_named(e, ref + 1 + i);
    }
}

static void write_statement(weft__llvm *e, stack *open, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    switch (instr->op) {
    case OP_BLOCK:
    case OP_IF:
    case OP_LOOP: open_construct(e, open, ref); break;
    case OP_ELSE: open_else(e, &open->items[open->count - 1], ref); break;
    case OP_END: close_construct(e, open, ref); break;
    case OP_EXIT: write_exit(e, open, instr); break;
    case OP_REPEAT:
        write_variables(e, instr, instr->link, open->items[open->count - 1].params, NULL);
        weft__llvm_jump(e, weft__llvm_reach(e, instr->link, open->items[open->count - 1].again));
        break;
    case OP_CALL: (e->unit->functions.items[instr->link].external ? write_native_call : write_call)(e, ref); break;
    default:
        if (weft__llvm_is_gang_op(instr->op))
            e->names[ref] = weft__llvm_gang_op(e, ref);
        else
            e->names[ref] = weft__op_is(instr->op, IS_PURE) ? weft__llvm_arithmetic(e, ref) : weft__llvm_access(e, ref);
        if (instr->type && !e->names[ref]) e->unspelled = instr->op;
        weft__llvm_note_named(e, ref);
    }
}

weft__ref weft__llvm_body(weft__llvm *e) {
    size_t openers = 0;
    for (weft__ref ref = 1; ref < e->code->count; ref++) openers += weft__op_is(e->code->instrs[ref].op, IS_OPENER);
    stack open = {WEFT__NEW(&e->arena, construct, openers), 0};
    if (!open.items) return 0;
    uint32_t run = 0;
    weft__ref last = 0;
    for (weft__ref ref = weft__next_statement(e->code, 0); ref && !weft__llvm_has_stopped(e);
         ref = weft__next_statement(e->code, ref)) {
        weft__llvm_enter_piece(e, ref);
        if (e->code->instrs[ref].op == OP_RETURN) {
            last = ref;
            break;
        }
        write_statement(e, &open, ref);
        weft__op op = e->code->instrs[ref].op;
        run = weft__op_is(op, IS_PURE | IS_ACCESS) || op == OP_CALL ? run + 1 : 0;
        if (run && run % (e->pieces ? LONGEST_RUN_IN_PIECE : LONGEST_RUN) == 0) end_run(e);
    }
    weft__llvm_leave_pieces(e, last != 0);
    return last;
}
