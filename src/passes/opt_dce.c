// Keeps only what effects depend on, so a value that feeds nothing but itself round a loop goes too.
// Every loop stays, since it may be one that never ends.
#include "passes/analysis.h"
#include "passes/rewrite.h"

typedef struct liveness {
    const weft__code *code;
    const weft__ref *parents, *exits;
    bool *live;
    weft__ref *pending;
    uint32_t pending_count;
} liveness;

static void mark(liveness *l, weft__ref ref) {
    if (!ref || l->live[ref]) return;
    l->live[ref] = true;
    l->pending[l->pending_count++] = ref;
}

static void mark_needs(liveness *l, weft__ref ref) {
    const weft__instr *instrs = l->code->instrs, *instr = &instrs[ref];
    if (weft__op_is(instr->op, IS_LITERAL)) return;
    mark(l, l->parents[ref]);
    if (weft__op_is(instr->op, IS_OPENER))
        for (weft__ref exit = l->exits[ref]; exit; exit = l->exits[exit]) mark(l, exit);

    // What goes into a construct or out of it is needed only by the PARAM or RESULT that it becomes.
    if (instr->op == OP_PARAM && instr->link) {
        weft__ref repeat = weft__loop_repeat(l->code, instr->link);
        mark(l, instrs[instr->link].args[instr->immediate]);
        if (repeat) mark(l, instrs[repeat].args[instr->immediate]);
    } else if (instr->op == OP_RESULT && instrs[instr->link].op == OP_END) {
        weft__ref opener = instrs[instr->link].link;
        mark(l, opener);
        for (weft__ref exit = l->exits[opener]; exit; exit = l->exits[exit])
            mark(l, instrs[exit].args[instr->immediate]);
    } else if (instr->op != OP_LOOP && instr->op != OP_EXIT && instr->op != OP_REPEAT) {
        for (uint32_t i = 0; i < instr->arg_count; i++) mark(l, instr->args[i]);
    }
}

static weft__ref skip_dead(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (r->live[ref] || instr->op == OP_ELSE || instr->op == OP_END) return 0;
    return weft__op_is(instr->op, IS_OPENER) ? instr->link + 1 : ref + 1;
}

bool weft__opt_dce(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    liveness l = {code,
                  weft__parents(code, &pass->scratch),
                  weft__exit_chains(code, &pass->scratch),
                  WEFT__NEW(&pass->scratch, bool, code->count),
                  WEFT__NEW(&pass->scratch, weft__ref, code->count),
                  0};
    if (pass->scratch.failed) return false;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (weft__op_is(instr->op, IS_EFFECT) || instr->flags & FLAG_VOLATILE || instr->op == OP_RETURN ||
            instr->op == OP_REPEAT)
            mark(&l, ref);
    }
    while (l.pending_count) mark_needs(&l, l.pending[--l.pending_count]);

    weft__rewriter r;
    weft__writer w;
    if (!weft__rewrite_begin(&r, &w, pass, skip_dead, NULL)) return false;
    r.live = l.live;
    weft__copy_range(&r, 1, r.old.count);
    r.progress |= w.code.count < r.old.count;
    return weft__rewrite_finish(&r);
}
