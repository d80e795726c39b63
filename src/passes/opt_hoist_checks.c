// Tests an innermost loop's bounds checks once, before it, and runs a copy without them if all will hold.
//
// The loop must have a counter that is compared with a fixed limit, which bounds its turns. An index that moves by a
// fixed stride each turn is in range throughout if it is at both ends, worked out in 64 bits so that nothing wraps.
// Anything that the loop does not change has left it already.
#include "passes/analysis.h"
#include "passes/counted_loop.h"

enum { LARGEST_LOOP = 600, DEEPEST_INDEX = 6, MOST_CHECKS = 48 };

typedef struct hoister {
    weft__counted_loop loop;
    bool *proven; // checks that the first copy goes without
    bool in_first_copy, copying;
    weft__ref turns; // an i64: the most times that the loop can repeat with its test passed
    weft__ref safe;  // whether everything tested so far holds
} hoister;

// Whether an i32 moves by a fixed stride each turn, or an i64 is a sum of such, widened.
static bool is_linear(const weft__code *code, const weft__counted_loop *c, weft__ref ref, int depth) {
    const weft__instr *instr = &code->instrs[ref];
    if (weft__is_invariant(code, c->loop, ref)) return true;
    if (!depth--) return false;
    switch (instr->op) {
    case OP_PARAM: return instr->type == TYPE_I32 && weft__increment_of(code, c, ref);
    case OP_SEXT:
    case OP_ZEXT: return is_linear(code, c, instr->args[0], depth);
    case OP_MUL:
        if (instr->type != TYPE_I32) return false;
        if (!weft__is_invariant(code, c->loop, instr->args[0]) && !weft__is_invariant(code, c->loop, instr->args[1]))
            return false;
        // fallthrough
    case OP_ADD:
    case OP_SUB: return is_linear(code, c, instr->args[0], depth) && is_linear(code, c, instr->args[1], depth);
    default: return false;
    }
}

// A linear i32 on the first turn, and how far it moves each turn; or a linear i64 on the first turn and on the last.
typedef struct line {
    weft__ref first, second;
} line;

static line narrow_line(weft__rewriter *r, const weft__counted_loop *c, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (weft__is_invariant(&r->old, c->loop, ref))
        return (line){weft__mapped(r, ref), weft__write_const(r->w, TYPE_I32, 0)};
    if (instr->op == OP_PARAM) {
        weft__ref first = weft__mapped(r, r->old.instrs[c->loop].args[instr->immediate]);
        return (line){first, weft__mapped(r, weft__increment_of(&r->old, c, ref))};
    }
    line x = narrow_line(r, c, instr->args[0]), y = narrow_line(r, c, instr->args[1]);
    weft__ref first = weft__write2(r->w, instr->op, x.first, y.first);
    if (instr->op != OP_MUL) return (line){first, weft__write2(r->w, instr->op, x.second, y.second)};
    bool x_moves = !weft__is_invariant(&r->old, c->loop, instr->args[0]);
    return (line){first, weft__write2(r->w, OP_MUL, x_moves ? x.second : y.second, x_moves ? y.first : x.first)};
}

static void require(weft__writer *w, hoister *h, weft__ref condition) {
    h->safe = weft__write2(w, OP_AND, h->safe, condition);
}

static void require_narrow(weft__writer *w, hoister *h, bool is_signed, weft__ref wide) {
    require(w, h,
            weft__write_with(w, OP_ULE, weft__write_with(w, OP_ADD, wide, is_signed ? 0x80000000 : 0), UINT32_MAX));
}

static line ends_of(weft__rewriter *r, const hoister *h, bool is_signed, weft__ref narrow) {
    line path = narrow_line(r, &h->loop, narrow);
    weft__ref first = weft__widen(r->w, is_signed, path.first);
    return (line){first, weft__write2(r->w, OP_ADD, first,
                                      weft__write2(r->w, OP_MUL, weft__widen(r->w, true, path.second), h->turns))};
}

static line wide_line(weft__rewriter *r, hoister *h, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (weft__is_invariant(&r->old, h->loop.loop, ref)) return (line){weft__mapped(r, ref), weft__mapped(r, ref)};
    if (instr->op == OP_SEXT || instr->op == OP_ZEXT) {
        line ends = ends_of(r, h, instr->op == OP_SEXT, instr->args[0]);
        require_narrow(r->w, h, instr->op == OP_SEXT, ends.second);
        return ends;
    }
    line x = wide_line(r, h, instr->args[0]), y = wide_line(r, h, instr->args[1]);
    weft__ref first = weft__write2(r->w, instr->op, x.first, y.first);
    return (line){first, weft__write2(r->w, instr->op, x.second, y.second)};
}

static void require_check(weft__rewriter *r, hoister *h, const weft__instr *check) {
    weft__ref index = check->args[0], bound = weft__mapped(r, check->args[1]);
    bool narrow = r->old.instrs[index].type == TYPE_I32;
    line ends = narrow ? ends_of(r, h, false, index) : wide_line(r, h, index);
    if (narrow)
        bound = weft__widen(r->w, false, bound);
    else // so that no line between two ends in range can go the long way round
        require(r->w, h, weft__write_with(r->w, OP_ULT, bound, (uint64_t)1 << 62));
    require(r->w, h, weft__write2(r->w, OP_ULT, ends.first, bound));
    require(r->w, h, weft__write2(r->w, OP_ULT, ends.second, bound));
}

static void count_turns(weft__rewriter *r, hoister *h) {
    const weft__counted_loop *c = &h->loop;
    weft__counted_range range = weft__write_counted_range(r, c);
    // A counter that could wrap on its way past the limit would go round again.
    if (c->includes_limit || c->step > 1 || c->step < -1)
        require_narrow(r->w, h, c->is_signed, weft__write_with(r->w, OP_ADD, range.last, (uint64_t)c->step));
    h->turns = weft__write_with(r->w, OP_UDIV, weft__write_with(r->w, OP_MAX, range.span, 0), range.stride);
}

// Marks the comparisons that a guard is made of, where they can be tested beforehand, and yields how many are new.
static uint32_t find_checks(const weft__code *code, hoister *h, weft__ref guard, int depth) {
    const weft__instr *instr = &code->instrs[guard];
    if (guard < h->loop.test || h->proven[guard] || !depth) return 0;
    if (instr->op == OP_AND)
        return find_checks(code, h, instr->args[0], depth - 1) + find_checks(code, h, instr->args[1], depth - 1);
    h->proven[guard] = instr->op == OP_ULT && weft__is_invariant(code, h->loop.loop, instr->args[1]) &&
                       is_linear(code, &h->loop, instr->args[0], DEEPEST_INDEX);
    return h->proven[guard];
}

static void copy_loop_as_arm(weft__rewriter *r, weft__ref loop, weft__label choice) {
    weft__ref end = r->old.instrs[loop].link;
    weft__copy_range(r, loop, end + 1);
    weft__write_exit(r->w, choice, &r->map[end + 1], weft__follower_count(&r->old, end));
}

static weft__ref visit(weft__rewriter *r, weft__ref loop) {
    hoister *h = r->state;
    const weft__code *code = &r->old;
    if (h->copying)
        return h->in_first_copy && h->proven[loop] ? weft__replace(r, loop, weft__write_const(r->w, TYPE_BOOL, 1)) : 0;
    if (code->instrs[loop].op != OP_LOOP || !weft__find_counted_loop(r->pass->unit, code, loop, LARGEST_LOOP, &h->loop))
        return 0;
    weft__ref end = code->instrs[loop].link;
    uint32_t checks = 0;
    for (weft__ref ref = h->loop.test; ref < end && checks < MOST_CHECKS; ref++)
        if (weft__op_is(code->instrs[ref].op, IS_ACCESS))
            checks += find_checks(code, h, code->instrs[ref].args[ACCESS_GUARD], DEEPEST_INDEX);
    if (!checks) return 0;

    h->safe = weft__write_const(r->w, TYPE_BOOL, 1);
    count_turns(r, h);
    for (weft__ref ref = h->loop.test; ref < end; ref++)
        if (h->proven[ref]) require_check(r, h, &code->instrs[ref]);
    weft__ref all_safe =
        weft__write(r->w, (weft__instr){.op = OP_ALL_LANES, .type = TYPE_BOOL, .args = &h->safe, .arg_count = 1});

    weft__label choice = weft__open_if(r->w, all_safe, 0);
    h->copying = h->in_first_copy = true;
    copy_loop_as_arm(r, loop, choice);
    weft__open_else(r->w);
    h->in_first_copy = false;
    copy_loop_as_arm(r, loop, choice);
    h->copying = false;
    weft__copy(r, end); // closes the choice, which has the loop's results
    return end + 1;
}

bool weft__opt_hoist_checks(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    if (!pass->target->hoist_checks || !weft__contains(code, OP_LOOP)) return false;
    hoister h = {.proven = WEFT__NEW(&pass->scratch, bool, code->count)};
    return weft__rewrite(pass, visit, &h);
}
