// Within a run of arithmetic and loads, starts the loads before the first costly op. Such an op becomes branches,
// across which a GPU's own scheduler moves nothing, and the thread would wait for each load in turn.
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum { MOST_LOADS = 16 }; // each holds a register until it is used

typedef struct scheduler {
    bool *waits; // it is costly, or needs something in its run that is
    bool *early; // it has been written ahead of its place
    weft__ref run_end;
} scheduler;

static bool is_plain_load(const weft__instr *instr) { return instr->op == OP_LOAD && !(instr->flags & FLAG_VOLATILE); }
static bool continues_run(const weft__instr *instr) {
    return instr->op == OP_NOP || weft__op_is(instr->op, IS_PURE) || is_plain_load(instr);
}

// Writes the loads of the run from `first` on, with all that they need.
static void write_early(weft__rewriter *r, scheduler *s, weft__ref first) {
    const weft__instr *instrs = r->old.instrs;
    uint32_t loads = 0;
    for (s->run_end = first; s->run_end < r->old.count && continues_run(&instrs[s->run_end]); s->run_end++) {
        const weft__instr *instr = &instrs[s->run_end];
        bool waits = weft__op_is(instr->op, IS_COSTLY);
        for (uint32_t i = 0; i < instr->arg_count; i++) waits |= instr->args[i] >= first && s->waits[instr->args[i]];
        s->waits[s->run_end] = waits;
        s->early[s->run_end] = !waits && is_plain_load(instr) && loads++ < MOST_LOADS;
    }
    for (weft__ref ref = s->run_end; ref-- > first;)
        for (uint32_t i = 0; s->early[ref] && i < instrs[ref].arg_count; i++)
            s->early[instrs[ref].args[i]] |= instrs[ref].args[i] >= first;
    for (weft__ref ref = first; ref < s->run_end; ref++)
        if (s->early[ref] && weft__is_statement(&instrs[ref])) weft__copy(r, ref);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    scheduler *s = r->state;
    if (ref >= s->run_end && weft__op_is(r->old.instrs[ref].op, IS_COSTLY)) write_early(r, s, ref);
    return s->early[ref] ? ref + 1 : 0;
}

bool weft__opt_early_loads(weft__pass *pass) {
    if (!pass->target->hide_latency) return false;
    uint32_t count = weft__pass_code(pass)->count;
    scheduler s = {WEFT__NEW(&pass->scratch, bool, count), WEFT__NEW(&pass->scratch, bool, count), 0};
    return weft__rewrite(pass, visit, &s);
}
