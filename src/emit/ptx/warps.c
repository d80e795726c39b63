// Warp operations, and the masks that they need.
//
// A GPU runs the lanes of a warp together or apart as it likes, so asking it which are active gives no firm answer.
// Instead each lane keeps the mask of those that the program has brought to the same place, and an operation that is
// given this mask waits for them. An `if` splits the mask with a vote, and its end restores it.
//
// Lanes that stay in a construct must learn which have left it. So an exit that passes through constructs near a warp
// operation is relayed: it stops at the end of each, where all lanes that entered vote on who goes on. The register
// %levels counts how many it has yet to leave, and is otherwise 0. A thread that returns from the kernel just ends,
// since neither a vote nor a barrier waits for one that has.
#include "emit/ptx/emitter.h"

// For each opener, and at 0 for the function.
typedef struct weft__ptx_construct {
    weft__ref parent;
    weft__ref last_use;   // the last instruction inside that needs a mask, or 0
    weft__ref outermost;  // of the targets of the exits inside, returns aside; or itself
    weft__ref first_stop; // the innermost construct, from this one outward, whose parent needs masks
    uint32_t depth;
    bool returns;                   // the kernel does nothing after its end
    uint32_t entry_mask, body_mask; // as in the emitter's `mask`
} construct;

static bool needs_mask(const weft__ptx_emitter *e, const weft__instr *instr) {
    return instr->op == OP_BALLOT || instr->op == OP_SHUFFLE || (instr->op == OP_CALL && e->takes_mask[instr->link]);
}

// Whether the thread does nothing from `ref` on. Needs `returns` of the constructs that end later.
static bool returns_from(const weft__ptx_emitter *e, weft__ref ref) {
    for (; ref < e->code->count; ref++) {
        const weft__instr *instr = &e->code->instrs[ref];
        if (instr->op == OP_EXIT) return e->constructs[instr->link].returns;
        if (instr->op == OP_RETURN) return e->function == e->unit->kernel;
        if (instr->op != OP_NOP && instr->op != OP_RESULT && !weft__op_is(instr->op, IS_PURE)) break;
    }
    return false;
}

static void find_uses_and_exits(weft__ptx_emitter *e) {
    construct *all = e->constructs;
    weft__ref open = 0;
    for (weft__ref ref = 1; ref < e->code->count; ref++) {
        const weft__instr *instr = &e->code->instrs[ref];
        construct *c = &all[open];
        if (weft__op_is(instr->op, IS_OPENER)) {
            all[ref].parent = open;
            all[ref].outermost = ref;
            all[ref].depth = c->depth + 1;
            open = ref;
        } else if (instr->op == OP_END) {
            open = c->parent;
            if (c->last_use) all[open].last_use = c->last_use;
            if (c->outermost < all[open].outermost) all[open].outermost = c->outermost;
        } else if (instr->op == OP_EXIT) {
            if (!all[instr->link].returns && instr->link < c->outermost) c->outermost = instr->link;
        } else if (needs_mask(e, instr)) {
            c->last_use = ref;
        }
    }
}

void weft__ptx_plan_masks(weft__ptx_emitter *e) {
    const weft__code *code = e->code;
    construct *all = e->constructs = WEFT__NEW(&e->arena, construct, code->count);
    e->mask = 0;
    e->open = 0;
    if (!all || !e->cooperates) return;

    for (weft__ref ref = code->count; ref-- > 1;)
        if (code->instrs[ref].op == OP_END) all[code->instrs[ref].link].returns = returns_from(e, ref + 1);
    find_uses_and_exits(e);
    if (!all[0].last_use) return;
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (weft__op_is(code->instrs[ref].op, IS_OPENER))
            all[ref].first_stop = all[all[ref].parent].last_use ? ref : all[all[ref].parent].first_stop;

    weft__text_put(&e->prologue, "\t.reg .b32 %levels;\n\tmov.b32 %levels, 0;\n");
    if (e->function == e->unit->kernel) return;
    e->takes_mask[e->function] = true;
    weft__text_format(&e->prologue, "\tld.param.b32 %s, [lanes];\n", weft__ptx_temporary(e, CLASS_32).text);
    e->mask = e->register_counts[CLASS_32];
}

weft__ptx_operand weft__ptx_mask(uint32_t mask) {
    return mask ? weft__ptx_register(CLASS_32, mask) : (weft__ptx_operand){"-1"};
}

static uint32_t new_mask(weft__ptx_emitter *e) { return ++e->register_counts[CLASS_32]; }

static uint32_t vote(weft__ptx_emitter *e, bool negated, weft__ptx_operand predicate, uint32_t among) {
    uint32_t votes = new_mask(e);
    weft__ptx_line(e, "vote.sync.ballot.b32 %s, %s%s, %s", weft__ptx_mask(votes).text, negated ? "!" : "",
                   predicate.text, weft__ptx_mask(among).text);
    return votes;
}

// Leaves each lane with the mask of those that take its own side.
static void split_mask(weft__ptx_emitter *e, weft__ref opener) {
    const weft__instr *instr = &e->code->instrs[opener];
    if (returns_from(e, opener + 1) || returns_from(e, (weft__ref)instr->immediate + 1)) return;
    weft__ptx_operand condition = weft__ptx_value(e, instr->args[0]);
    uint32_t taken = vote(e, false, condition, e->mask);
    weft__ptx_line(e, "@!%s xor.b32 %s, %s, %s", condition.text, weft__ptx_mask(taken).text, weft__ptx_mask(taken).text,
                   weft__ptx_mask(e->mask).text);
    e->mask = taken;
}

void weft__ptx_enter_construct(weft__ptx_emitter *e, weft__ref opener) {
    construct *c = &e->constructs[opener];
    c->entry_mask = e->mask;
    e->open = opener;
    if (c->last_use && e->code->instrs[opener].op == OP_IF) split_mask(e, opener);
    if (c->last_use && e->code->instrs[opener].op == OP_LOOP) {
        e->mask = new_mask(e);
        weft__ptx_line(e, "mov.b32 %s, %s", weft__ptx_mask(e->mask).text, weft__ptx_mask(c->entry_mask).text);
    }
    c->body_mask = e->mask;
}

void weft__ptx_enter_else(weft__ptx_emitter *e) { e->mask = e->constructs[e->open].body_mask; }

void weft__ptx_carry_mask(weft__ptx_emitter *e) {
    uint32_t carried = e->constructs[e->open].body_mask;
    if (e->mask != carried)
        weft__ptx_line(e, "mov.b32 %s, %s", weft__ptx_mask(carried).text, weft__ptx_mask(e->mask).text);
}

weft__ref weft__ptx_route_exit(weft__ptx_emitter *e, weft__ref target) {
    const construct *all = e->constructs;
    if (all[target].returns) return 0;
    weft__ref stop = all[e->open].first_stop;
    if (stop <= target) return target;
    weft__ptx_line(e, "mov.b32 %%levels, %u", all[stop].depth - all[target].depth);
    return stop;
}

void weft__ptx_leave_construct(weft__ptx_emitter *e) {
    weft__ref opener = e->open;
    const construct *c = &e->constructs[opener];
    e->mask = c->entry_mask;
    e->open = c->parent;
    if (c->first_stop != opener || c->outermost == opener) return;

    const weft__instr *parent = &e->code->instrs[c->parent];
    weft__ptx_operand leaving = weft__ptx_temporary(e, CLASS_PREDICATE);
    weft__ptx_line(e, "setp.ne.b32 %s, %%levels, 0", leaving.text);
    if (parent->op == OP_LOOP || e->constructs[c->parent].last_use > e->code->instrs[opener].link)
        e->mask = vote(e, true, leaving, c->entry_mask);
    weft__ptx_line(e, "@%s sub.s32 %%levels, %%levels, 1", leaving.text);
    weft__ptx_line(e, "@%s bra L%u", leaving.text, parent->link);
}

void weft__ptx_write_warp_op(weft__ptx_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    weft__ptx_operand result = weft__ptx_value(e, ref), arg = weft__ptx_bits(e, instr->args[0]);
    if (instr->op == OP_BALLOT) {
        uint32_t votes = vote(e, false, arg, e->mask);
        weft__ptx_line(e, "cvt.u64.u32 %s, %s", result.text, weft__ptx_mask(votes).text);
    } else {
        // It reads only the low five bits of the lane.
        weft__ptx_line(e, "shfl.sync.idx.b32 %s, %s, %s, 31, %s", result.text, arg.text,
                       weft__ptx_bits(e, instr->args[1]).text, weft__ptx_mask(e->mask).text);
    }
}
