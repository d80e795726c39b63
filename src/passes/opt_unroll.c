// Unrolls loops whose number of turns follows from constants, which it finds by running them. That turns the indices
// of small arrays into constants too. One run takes the innermost such loops.
#include "base/number.h"
#include "ir/eval.h"
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum { MOST_TURNS = 64, LARGEST_UNROLLED = 900, GROWTH_ALLOWANCE = 4000 };

typedef struct simulation {
    const weft__code *code;
    bool *known;
    uint64_t *bits;
    bool *next_known; // the params of the next turn
    uint64_t *next_bits;
} simulation;

static bool is_known(const simulation *s, weft__ref loop, weft__ref ref, uint64_t *bits) {
    bool constant = weft__is_const(s->code, ref);
    *bits = constant ? s->code->instrs[ref].immediate : s->bits[ref];
    return constant || (ref > loop && s->known[ref]);
}

static void evaluate(simulation *s, weft__ref loop, weft__ref ref) {
    const weft__instr *instr = &s->code->instrs[ref];
    uint64_t args[3] = {0};
    bool known = weft__op_has_evaluator(instr->op);
    for (uint32_t i = 0; known && i < instr->arg_count; i++) known = is_known(s, loop, instr->args[i], &args[i]);
    s->known[ref] = known;
    if (known)
        weft__evaluate(instr->op, instr->type, s->code->instrs[instr->args[instr->arg_count - 1]].type,
                       (const uint64_t *[]){args, args + 1, args + 2}, &s->bits[ref], 1);
}

// Runs the loop's own region once, with the params that `source` gives, and yields whether it is sure to leave.
static bool turn_leaves(simulation *s, weft__ref loop, const weft__instr *source) {
    for (uint32_t i = 0; i < source->arg_count; i++)
        s->next_known[i] = is_known(s, loop, source->args[i], &s->next_bits[i]);
    for (uint32_t i = 0; i < source->arg_count; i++) {
        s->known[loop + 1 + i] = s->next_known[i];
        s->bits[loop + 1 + i] = s->next_bits[i];
    }
    for (weft__ref ref = loop + 1 + source->arg_count; ref < s->code->instrs[loop].link; ref++) {
        const weft__instr *instr = &s->code->instrs[ref];
        bool stays_when;
        uint64_t condition;
        if (weft__is_loop_test(s->code, loop, ref, &stays_when) && is_known(s, loop, instr->args[0], &condition) &&
            condition != stays_when)
            return true;
        if (weft__op_is(instr->op, IS_OPENER))
            ref = instr->link;
        else
            evaluate(s, loop, ref);
    }
    return false;
}

// How many copies of the body it takes to reach the way out, or 0 if that is unknown or more than `most`.
static uint32_t count_turns(simulation *s, weft__ref loop, uint64_t most) {
    weft__ref repeat = weft__loop_repeat(s->code, loop);
    for (uint32_t turn = 1; repeat && turn <= most && turn <= MOST_TURNS + 1; turn++)
        if (turn_leaves(s, loop, &s->code->instrs[turn == 1 ? loop : repeat])) return turn;
    return 0;
}

static weft__ref visit(weft__rewriter *r, weft__ref loop) {
    uint32_t turns = ((const uint32_t *)r->state)[loop];
    if (!turns) return 0;
    weft__ref repeat = weft__loop_repeat(&r->old, loop), end = r->old.instrs[loop].link;
    r->map[loop] = weft__open_block(r->w);
    for (uint32_t turn = 0; turn < turns; turn++) {
        const weft__ref *params = weft__mapped_args(r, turn ? repeat : loop);
        for (uint32_t i = 0; params && i < r->old.instrs[loop].arg_count; i++) r->map[loop + 1 + i] = params[i];
        weft__copy_range(r, loop + 1, repeat);
    }
    return end;
}

bool weft__opt_unroll(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    if (!weft__contains(code, OP_LOOP)) return false;
    weft__arena *arena = &pass->scratch;
    simulation s = {code, WEFT__NEW(arena, bool, code->count), WEFT__NEW(arena, uint64_t, code->count),
                    WEFT__NEW(arena, bool, code->count), WEFT__NEW(arena, uint64_t, code->count)};
    const uint64_t *costs = weft__running_costs(code, arena);
    uint32_t *turns = WEFT__NEW(arena, uint32_t, code->count);
    if (arena->failed) return false;

    uint64_t allowance = GROWTH_ALLOWANCE;
    weft__ref latest = 0; // the loop chosen last; ENDs come innermost first
    weft__float_mode mode = weft__float_mode_enter();
    for (weft__ref end = 1; end < code->count; end++) {
        weft__ref loop = code->instrs[end].link;
        if (code->instrs[end].op != OP_END || code->instrs[loop].op != OP_LOOP || latest > loop) continue;
        // The last copy is usually just the test.
        uint64_t cost = costs[end] - costs[loop], room = allowance < LARGEST_UNROLLED ? allowance : LARGEST_UNROLLED;
        turns[loop] = cost <= room ? count_turns(&s, loop, room / cost + 1) : 0;
        if (!turns[loop]) continue;
        allowance -= (turns[loop] - 1) * cost;
        latest = loop;
    }
    weft__float_mode_leave(mode);
    return latest && weft__rewrite(pass, visit, turns);
}
