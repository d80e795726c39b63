// Replaces a construct that holds only a little arithmetic, and that nothing escapes, with selects. Both SIMD and GPUs
// would run all its arms anyway.
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum { LARGEST_COST = 20, MOST_INSTRUCTIONS = 96 };

// A construct inside the one being flattened, or that one itself.
typedef struct merge {
    weft__ref entry;   // whether control enters it
    weft__ref arrived; // whether control has reached its end so far; 0 before the first exit
} merge;

static bool can_flatten(const weft__code *code, weft__ref opener) {
    weft__ref end = code->instrs[opener].link;
    if (end - opener >= MOST_INSTRUCTIONS || code->instrs[opener].flags & FLAG_RARE) return false;
    uint32_t cost = 0;
    for (weft__ref ref = opener; ref < end; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_LOOP || weft__op_is(instr->op, IS_EFFECT | IS_ACCESS | IS_COSTLY | IS_CONVERGENT))
            return false;
        if (instr->op == OP_EXIT && instr->link < opener) return false;
        cost += weft__cost(instr);
    }
    return cost <= LARGEST_COST;
}

static bool anything_escapes(const weft__code *code, weft__ref opener) {
    for (weft__ref ref = opener; ref < code->instrs[opener].link; ref++)
        if (code->instrs[ref].op == OP_EXIT && code->instrs[ref].link < opener) return true;
    return false;
}

static void merge_exit(weft__rewriter *r, const weft__instr *exit, merge *target, weft__ref active) {
    weft__ref *results = &r->map[r->old.instrs[exit->link].link + 1];
    // An earlier exit wins, so the last one needs no condition of its own.
    for (uint32_t i = 0; i < exit->arg_count; i++) {
        weft__ref value = weft__mapped(r, exit->args[i]);
        results[i] = target->arrived ? weft__write3(r->w, OP_SELECT, target->arrived, results[i], value) : value;
    }
    target->arrived = target->arrived ? weft__write2(r->w, OP_OR, target->arrived, active) : active;
}

static weft__ref visit(weft__rewriter *r, weft__ref opener) {
    const weft__code *code = &r->old;
    if (!weft__op_is(code->instrs[opener].op, IS_OPENER) || !can_flatten(code, opener)) return 0;
    weft__writer *w = r->w;
    merge merges[MOST_INSTRUCTIONS] = {0};
    weft__ref always = weft__write_const(w, TYPE_BOOL, 1), active = always, end = code->instrs[opener].link;
    for (weft__ref ref = opener; ref && ref <= end; ref = weft__next_statement(code, ref)) {
        const weft__instr *instr = &code->instrs[ref];
        if (weft__op_is(instr->op, IS_OPENER)) {
            // Where nothing escapes, what led here has no say in the results.
            merges[ref - opener].entry = active;
            if (!anything_escapes(code, ref)) active = always;
            if (instr->op == OP_IF) active = weft__write2(w, OP_AND, active, weft__mapped(r, instr->args[0]));
        } else if (instr->op == OP_ELSE) {
            weft__ref otherwise = weft__write1(w, OP_NOT, weft__mapped(r, code->instrs[instr->link].args[0]));
            active = weft__write2(w, OP_AND,
                                  anything_escapes(code, instr->link) ? merges[instr->link - opener].entry : always,
                                  otherwise);
        } else if (instr->op == OP_END) {
            const merge *closed = &merges[instr->link - opener];
            active = anything_escapes(code, instr->link) ? closed->arrived : closed->entry;
        } else if (instr->op == OP_EXIT) {
            merge_exit(r, instr, &merges[instr->link - opener], active);
        } else {
            weft__copy(r, ref);
        }
    }
    return end + 1;
}

bool weft__opt_flatten(weft__pass *pass) {
    return weft__contains(weft__pass_code(pass), OP_IF) && weft__rewrite(pass, visit, NULL);
}
