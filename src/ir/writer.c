#include "ir/writer.h"

#include "base/number.h"
#include "ir/numbering.h"
#include "ir/simplify.h"

typedef struct weft__open_construct {
    weft__ref opener; // 0 if it was opened where nothing can be reached
    weft__op op;      // as it was asked for: an `if` on a constant is written as a block
    bool else_reachable, in_else;
    uint32_t exit_count;
    weft__ref *common; // for each result, the value that every exit so far gave, or 0
} construct;

// Stands in for the code of a writer that could not even start. Never written.
static weft__instr no_code[1];

static weft__ref fail(weft__writer *w) {
    w->failed = true;
    w->reachable = false;
    return 0;
}

static weft__ref append(weft__writer *w, weft__instr instr) {
    if (w->failed) return 0;
    if (w->code.count == w->capacity) {
        weft__instr *larger = w->capacity < UINT32_MAX / 2
                                  ? weft__reallocate(w->code.instrs, (size_t)w->capacity * 2 * sizeof instr)
                                  : NULL;
        if (!larger) return fail(w);
        w->code.instrs = larger;
        w->capacity *= 2;
    }
    instr.args =
        instr.arg_count ? weft__arena_copy(&w->code.arena, instr.args, instr.arg_count * sizeof(weft__ref)) : NULL;
    if (w->code.arena.failed) return fail(w);
    instr.position = weft__op_is(instr.op, IS_LITERAL) ? 0 : w->position;
    w->code.instrs[w->code.count] = instr;
    return w->code.count++;
}

static void append_followers(weft__writer *w, weft__op op, weft__ref leader, const uint8_t *types, uint32_t count,
                             weft__ref *refs) {
    for (uint32_t i = 0; i < count; i++) {
        weft__ref ref = append(w, (weft__instr){.op = op, .type = types[i], .link = leader, .immediate = i});
        if (refs) refs[i] = ref;
    }
}

static void write_zeros(weft__writer *w, const uint8_t *types, uint32_t count, weft__ref *refs) {
    for (uint32_t i = 0; i < count; i++) refs[i] = weft__write_const(w, types[i], 0);
}

void weft__writer_begin(weft__writer *w, const weft__unit *unit, const uint8_t *param_types, uint32_t param_count) {
    *w = (weft__writer){.unit = unit, .reachable = true, .capacity = 32, .code.count = 1};
    w->code.instrs = weft__allocate(w->capacity * sizeof(weft__instr));
    w->numbering = WEFT__NEW(&w->scratch, weft__numbering, 1);
    if (!w->code.instrs) w->code.instrs = no_code;
    if (w->code.instrs == no_code || !w->numbering) fail(w);
    append_followers(w, OP_PARAM, 0, param_types, param_count, NULL);
}

void weft__writer_discard(weft__writer *w) {
    if (w->code.instrs == no_code) w->code.instrs = NULL;
    weft__code_free(&w->code);
    weft__arena_free(&w->scratch);
    *w = (weft__writer){.failed = true, .code = {.instrs = no_code, .count = 1}};
}

bool weft__writer_finish(weft__writer *w, weft__code *code) {
    bool complete = !w->failed;
    if (complete) {
        weft__code replaced = *code;
        *code = w->code;
        w->code = replaced;
    }
    weft__writer_discard(w);
    return complete;
}

// ---- Values ----

static weft__ref append_once(weft__writer *w, const weft__instr *instr, uint32_t epoch) {
    weft__ref *known = weft__number(w->numbering, &w->scratch, &w->code, instr, epoch);
    if (!known) return fail(w);
    if (!*known) *known = append(w, *instr);
    return *known;
}

// Loads from before this point can no longer stand for later ones. Buffers may alias, so they share one epoch.
static void forget_loads(weft__writer *w, uint32_t root) {
    for (weft__space space = 0; space < SPACE_COUNT; space++)
        if (root ? w->unit->memories.items[root].space == space : space != SPACE_CONSTANT) w->epochs[space]++;
}

static weft__ref write_impure(weft__writer *w, const weft__instr *instr) {
    uint32_t root = weft__touched_memory(&w->code, instr);
    if (weft__op_is(instr->op, IS_EFFECT) || instr->flags & FLAG_VOLATILE)
        forget_loads(w, root);
    else if (w->simplify && root)
        return append_once(
            w, instr, w->unit->memories.items[root].unchanging ? 0 : w->epochs[w->unit->memories.items[root].space]);
    return append(w, *instr);
}

// Literals go right, and otherwise the older value left.
static bool should_swap(const weft__writer *w, weft__ref x, weft__ref y) {
    bool x_literal = weft__op_is(weft__written(w, x)->op, IS_LITERAL),
         y_literal = weft__op_is(weft__written(w, y)->op, IS_LITERAL);
    return x_literal != y_literal ? x_literal : x > y;
}

static weft__ref write_nothing(weft__writer *w, weft__type type) {
    return type == TYPE_VOID ? 0 : weft__write_const(w, type, 0);
}

static weft__ref write_nullary(weft__writer *w, const weft__instr *instr) {
    if (!w->reachable) return write_nothing(w, instr->type);
    if (weft__op_is(instr->op, IS_EFFECT)) forget_loads(w, 0);
    return w->simplify && weft__op_is(instr->op, IS_PURE) ? append_once(w, instr, 0) : append(w, *instr);
}

weft__ref weft__write(weft__writer *w, weft__instr instr) {
    if (w->failed) return 0;
    uint32_t traits = weft__op_info_of(instr.op)->traits;
    if (traits & IS_LITERAL) return append_once(w, &instr, 0);
    if (!instr.arg_count || !instr.args) return write_nullary(w, &instr);
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every access has a guard
    if (traits & IS_ACCESS && weft__is_const_of(&w->code, instr.args[ACCESS_GUARD], 0))
        return write_nothing(w, instr.type);

    weft__ref simpler = weft__fold(w, &instr);
    if (simpler || w->failed) return simpler;
    if (!w->reachable || (instr.op == OP_ASSERT && weft__is_const_of(&w->code, instr.args[0], 1)))
        return write_nothing(w, instr.type);
    if (!(traits & IS_PURE)) return write_impure(w, &instr);
    if (!w->simplify) return append(w, instr);

    weft__ref swapped[2];
    if (traits & IS_COMMUTATIVE && should_swap(w, instr.args[0], instr.args[1])) {
        swapped[0] = instr.args[1];
        swapped[1] = instr.args[0];
        instr.args = swapped;
    }
    simpler = weft__simplify(w, &instr);
    return simpler || w->failed ? simpler : append_once(w, &instr, 0);
}

weft__ref weft__write_const(weft__writer *w, weft__type type, uint64_t bits) {
    return weft__write(w, (weft__instr){.op = OP_CONST, .type = type, .immediate = bits & weft__type_mask(type)});
}

weft__ref weft__write_real(weft__writer *w, weft__type type, double value) {
    weft__ref wide = weft__write_const(w, TYPE_F64, weft__double_bits(value));
    return type == TYPE_F64 ? wide : weft__write_conversion(w, OP_FTOF, type, wide);
}

weft__ref weft__write_root(weft__writer *w, uint32_t memory) {
    return weft__write(w, (weft__instr){.op = memory ? OP_ROOT : OP_CONST, .type = TYPE_I32, .link = memory});
}

weft__ref weft__write_argument(weft__writer *w, weft__type access, uint32_t offset) {
    return weft__write(
        w, (weft__instr){.op = OP_ARGUMENT, .type = weft__loaded_type(access), .access = access, .immediate = offset});
}

weft__ref weft__write_axis(weft__writer *w, weft__op op, uint32_t axis) {
    return weft__write(w, (weft__instr){.op = op, .type = TYPE_I32, .immediate = axis});
}

static weft__ref write_inferred(weft__writer *w, weft__op op, const weft__ref *args, uint32_t count) {
    weft__rule rule = weft__op_info_of(op)->rule;
    weft__type type =
        rule == RULE_COMPARE || rule == RULE_COMPARE_INTEGER ? TYPE_BOOL : weft__type_of(w, args[count - 1]);
    return weft__write(w, (weft__instr){.op = op, .type = type, .args = args, .arg_count = count});
}

weft__ref weft__write1(weft__writer *w, weft__op op, weft__ref x) { return write_inferred(w, op, &x, 1); }

weft__ref weft__write2(weft__writer *w, weft__op op, weft__ref x, weft__ref y) {
    return write_inferred(w, op, (weft__ref[]){x, y}, 2);
}

weft__ref weft__write3(weft__writer *w, weft__op op, weft__ref x, weft__ref y, weft__ref z) {
    return write_inferred(w, op, (weft__ref[]){x, y, z}, 3);
}

weft__ref weft__write_with(weft__writer *w, weft__op op, weft__ref x, uint64_t bits) {
    return weft__write2(w, op, x, weft__write_const(w, weft__type_of(w, x), bits));
}

weft__ref weft__write_conversion(weft__writer *w, weft__op op, weft__type type, weft__ref x) {
    return weft__write(w, (weft__instr){.op = op, .type = type, .args = &x, .arg_count = 1});
}

void weft__write_call(weft__writer *w, uint32_t function, const weft__ref *args, weft__ref *results) {
    const weft__function *callee = &w->unit->functions.items[function];
    if (!w->reachable) {
        write_zeros(w, callee->result_types, callee->result_count, results);
        return;
    }
    forget_loads(w, 0);
    weft__ref call =
        append(w, (weft__instr){.op = OP_CALL, .link = function, .args = args, .arg_count = callee->param_count});
    append_followers(w, OP_RESULT, call, callee->result_types, callee->result_count, results);
}

// ---- Constructs ----

static construct *innermost(weft__writer *w) { return &w->open.items[w->open.count - 1]; }

static weft__label open_construct(weft__writer *w, weft__op op, weft__instr opener) {
    construct opened = {.op = op, .opener = w->reachable ? append(w, opener) : 0, .else_reachable = w->reachable};
    if (w->failed || !WEFT__PUSH(&w->scratch, w->open, opened) || !weft__numbering_enter(w->numbering, &w->scratch))
        return fail(w);
    return w->open.count;
}

weft__label weft__open_block(weft__writer *w) { return open_construct(w, OP_BLOCK, (weft__instr){.op = OP_BLOCK}); }

weft__label weft__open_if(weft__writer *w, weft__ref condition, uint8_t flags) {
    if (!weft__is_const(&w->code, condition))
        return open_construct(w, OP_IF, (weft__instr){.op = OP_IF, .flags = flags, .args = &condition, .arg_count = 1});
    weft__label label = open_construct(w, OP_IF, (weft__instr){.op = OP_BLOCK});
    if (label) *(weft__written(w, condition)->immediate ? &innermost(w)->else_reachable : &w->reachable) = false;
    return label;
}

void weft__open_else(weft__writer *w) {
    weft__write_exit(w, w->open.count, NULL, 0);
    if (w->failed) return;
    construct *branch = innermost(w);
    branch->in_else = true;
    w->reachable = branch->else_reachable;
    if (weft__written(w, branch->opener)->op != OP_IF) return;
    weft__ref marker = append(w, (weft__instr){.op = OP_ELSE, .link = branch->opener});
    w->code.instrs[branch->opener].immediate = marker;
    weft__numbering_leave(w->numbering, false);
    if (!weft__numbering_enter(w->numbering, &w->scratch)) fail(w);
}

weft__label weft__open_loop(weft__writer *w, const weft__ref *firsts, uint32_t count, weft__ref *params) {
    // A later turn sees stores that are not written yet.
    if (w->reachable) forget_loads(w, 0);
    weft__label label = open_construct(w, OP_LOOP, (weft__instr){.op = OP_LOOP, .args = firsts, .arg_count = count});
    weft__ref loop = label ? innermost(w)->opener : 0;
    for (uint32_t i = 0; i < count; i++) {
        weft__instr param = {.op = OP_PARAM, .type = weft__type_of(w, firsts[i]), .link = loop, .immediate = i};
        params[i] = loop ? append(w, param) : weft__write_const(w, param.type, 0);
    }
    return label;
}

static void terminate(weft__writer *w, weft__op op, weft__ref target, const weft__ref *args, uint32_t count) {
    append(w, (weft__instr){.op = op, .link = target, .args = args, .arg_count = count});
    w->reachable = false;
}

void weft__write_exit(weft__writer *w, weft__label label, const weft__ref *args, uint32_t count) {
    if (!w->reachable) return;
    construct *target = &w->open.items[label - 1];
    if (!target->exit_count++ && count) target->common = weft__arena_copy(&w->scratch, args, count * sizeof *args);
    if (w->scratch.failed) {
        fail(w);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        if (target->common[i] != args[i]) target->common[i] = 0;
    terminate(w, OP_EXIT, target->opener, args, count);
}

void weft__write_repeat(weft__writer *w, const weft__ref *args, uint32_t count) {
    if (w->reachable) terminate(w, OP_REPEAT, innermost(w)->opener, args, count);
}

void weft__write_return(weft__writer *w, const weft__ref *args, uint32_t count) {
    if (w->reachable) terminate(w, OP_RETURN, 0, args, count);
}

// Removes a block that is never left, or is left only at its very end.
static bool dissolve(weft__writer *w, const construct *block) {
    if (weft__written(w, block->opener)->op != OP_BLOCK || block->exit_count > 1) return false;
    if (block->exit_count) {
        weft__ref last = w->code.count - 1;
        while (weft__op_is(weft__written(w, last)->op, IS_LITERAL)) last--;
        if (weft__written(w, last)->op != OP_EXIT || weft__written(w, last)->link != block->opener) return false;
        w->code.instrs[last] = (weft__instr){.op = OP_NOP};
    }
    w->code.instrs[block->opener] = (weft__instr){.op = OP_NOP};
    return true;
}

void weft__close(weft__writer *w, const uint8_t *types, uint32_t count, weft__ref *results) {
    if (!w->failed && innermost(w)->op == OP_IF && !innermost(w)->in_else) weft__open_else(w);
    if (!w->failed && innermost(w)->op == OP_LOOP) weft__write_repeat(w, NULL, 0);
    weft__write_exit(w, w->open.count, NULL, 0);
    if (w->failed) {
        write_zeros(w, types, count, results);
        return;
    }

    construct closed = w->open.items[--w->open.count];
    bool dissolved = dissolve(w, &closed);
    weft__numbering_leave(w->numbering, dissolved);
    w->reachable = closed.exit_count > 0;
    if (closed.opener && !dissolved) {
        weft__ref end = append(w, (weft__instr){.op = OP_END, .link = closed.opener});
        w->code.instrs[closed.opener].link = end;
        if (closed.exit_count) append_followers(w, OP_RESULT, end, types, count, results);
    }
    if (!w->reachable) {
        write_zeros(w, types, count, results);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        weft__ref same = closed.common[i];
        if (dissolved || (same && (same < closed.opener || weft__op_is(weft__written(w, same)->op, IS_LITERAL))))
            results[i] = same;
    }
}
