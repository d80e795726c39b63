#include "passes/counted_loop.h"

#include "passes/analysis.h"

bool weft__is_invariant(const weft__code *code, weft__ref loop, weft__ref ref) {
    return ref < loop || weft__is_const(code, ref);
}

weft__ref weft__increment_of(const weft__code *code, const weft__counted_loop *c, weft__ref param) {
    if (code->instrs[param].op != OP_PARAM || code->instrs[param].link != c->loop) return 0;
    const weft__instr *next = &code->instrs[code->instrs[c->repeat].args[code->instrs[param].immediate]];
    for (int i = 0; next->op == OP_ADD && i < 2; i++)
        if (next->args[i] == param && weft__is_invariant(code, c->loop, next->args[1 - i])) return next->args[1 - i];
    return 0;
}

static bool read_test(const weft__code *code, weft__counted_loop *c, bool stays_when) {
    const weft__instr *compare = &code->instrs[code->instrs[c->test].args[0]];
    if (compare->op != OP_LT && compare->op != OP_LE && compare->op != OP_ULT && compare->op != OP_ULE) return false;
    // The loop stays while `low` is below `high`.
    weft__ref low = compare->args[!stays_when], high = compare->args[stays_when];
    bool rises = weft__is_invariant(code, c->loop, high);
    c->counter = rises ? low : high;
    c->limit = rises ? high : low;
    c->is_signed = compare->op == OP_LT || compare->op == OP_LE;
    c->includes_limit = (compare->op == OP_LE || compare->op == OP_ULE) == stays_when;
    weft__ref step = weft__increment_of(code, c, c->counter);
    if (code->instrs[low].type != TYPE_I32 || !weft__is_invariant(code, c->loop, c->limit) ||
        !weft__is_const(code, step))
        return false;
    c->step = weft__signed(TYPE_I32, code->instrs[step].immediate);
    return rises ? c->step > 0 : c->step < 0;
}

bool weft__find_counter(const weft__code *code, weft__ref loop, weft__counted_loop *c) {
    *c = (weft__counted_loop){.loop = loop, .repeat = weft__loop_repeat(code, loop)};
    for (c->test = loop + 1; c->test < c->repeat; c->test++) {
        if (weft__is_loop_test(code, loop, c->test, &c->stays_when) && read_test(code, c, c->stays_when)) return true;
        if (weft__op_is(code->instrs[c->test].op, IS_OPENER)) c->test = code->instrs[c->test].link;
    }
    return false;
}

bool weft__find_counted_loop(const weft__unit *unit, const weft__code *code, weft__ref loop, uint64_t most_cost,
                             weft__counted_loop *c) {
    uint64_t cost = 0;
    for (weft__ref ref = loop + 1, repeat = weft__loop_repeat(code, loop); ref < repeat; ref++) {
        cost += weft__cost(&code->instrs[ref]);
        weft__op op = code->instrs[ref].op;
        // Threads that took different copies could not meet.
        bool may_meet = weft__op_is(op, IS_CONVERGENT) || (op == OP_CALL && unit->cooperative);
        if (op == OP_LOOP || may_meet || cost > most_cost) return false;
    }
    bool found = weft__find_counter(code, loop, c);
    c->cost = cost;
    return found;
}

weft__ref weft__widen(weft__writer *w, bool is_signed, weft__ref x) {
    return weft__write_conversion(w, is_signed ? OP_SEXT : OP_ZEXT, TYPE_I64, x);
}

weft__counted_range weft__write_counted_range(weft__rewriter *r, const weft__counted_loop *c) {
    weft__writer *w = r->w;
    weft__ref start = r->old.instrs[c->loop].args[r->old.instrs[c->counter].immediate];
    weft__ref first = weft__widen(w, c->is_signed, weft__mapped(r, start)),
              last = weft__widen(w, c->is_signed, weft__mapped(r, c->limit));
    if (!c->includes_limit) last = weft__write_with(w, OP_ADD, last, c->step > 0 ? UINT64_MAX : 1);
    weft__ref span = c->step > 0 ? weft__write2(w, OP_SUB, last, first) : weft__write2(w, OP_SUB, first, last);
    return (weft__counted_range){last, span, (uint64_t)(c->step > 0 ? c->step : -c->step)};
}
