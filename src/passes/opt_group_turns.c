// Runs a small counted loop several turns at a time, with no test between them, so that their loads overlap. The loop
// itself then does the turns that are left.
#include "passes/analysis.h"
#include "passes/counted_loop.h"

enum { LARGEST_LOOP = 128, LARGEST_LOOP_IN_EIGHTS = 24 };

typedef struct grouper {
    weft__counted_loop loop;
    weft__ref passing;          // the test's condition, while turns that are sure to pass it are copied
    weft__ref checked_copy_end; // loops before this are the rare copies that opt_hoist_checks kept
} grouper;

// Copies one turn from `values`, one for each param, and leaves the next turn's there.
static void copy_turn(weft__rewriter *r, const weft__counted_loop *c, weft__ref *values) {
    uint32_t count = r->old.instrs[c->loop].arg_count;
    for (uint32_t i = 0; i < count; i++) r->map[c->loop + 1 + i] = values[i];
    weft__copy_range(r, c->loop + 1, c->repeat);
    for (uint32_t i = 0; i < count; i++) values[i] = weft__mapped(r, r->old.instrs[c->repeat].args[i]);
}

// `values` has room for one more: how many groups are left.
static void write_groups(weft__rewriter *r, grouper *g, weft__ref *values, const uint8_t *types) {
    const weft__counted_loop *c = &g->loop;
    weft__writer *w = r->w;
    uint32_t count = r->old.instrs[c->loop].arg_count, size = c->cost <= LARGEST_LOOP_IN_EIGHTS ? 8 : 4;
    weft__counted_range range = weft__write_counted_range(r, c);
    weft__ref reach = weft__write_with(w, OP_MAX, weft__write_with(w, OP_ADD, range.span, range.stride), 0);
    values[count] =
        weft__write_conversion(w, OP_NARROW, TYPE_I32, weft__write_with(w, OP_UDIV, reach, range.stride * size));

    weft__label groups = weft__open_loop(w, values, count + 1, values);
    weft__open_if(w, weft__write_with(w, OP_EQ, values[count], 0), 0);
    weft__write_exit(w, groups, values, count);
    weft__close(w, NULL, 0, NULL);
    g->passing = r->old.instrs[c->test].args[0];
    for (uint32_t turn = 0; turn < size; turn++) copy_turn(r, c, values);
    g->passing = 0;
    values[count] = weft__write_with(w, OP_SUB, values[count], 1);
    weft__write_repeat(w, values, count + 1);
    weft__close(w, types, count, values);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    grouper *g = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if (ref == g->passing) return weft__replace(r, ref, weft__write_const(r->w, TYPE_BOOL, g->loop.stays_when));
    if (instr->op == OP_ELSE && r->old.instrs[r->old.instrs[instr->link].args[0]].op == OP_ALL_LANES)
        g->checked_copy_end = r->old.instrs[instr->link].link;
    if (instr->op != OP_LOOP || ref < g->checked_copy_end ||
        !weft__find_counted_loop(r->pass->unit, &r->old, ref, LARGEST_LOOP, &g->loop))
        return 0;

    weft__ref *values = WEFT__NEW(&r->pass->scratch, weft__ref, instr->arg_count + 1);
    uint8_t *types = WEFT__NEW(&r->pass->scratch, uint8_t, instr->arg_count);
    if (!values || !types) return 0;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        values[i] = weft__mapped(r, instr->args[i]);
        types[i] = r->old.instrs[instr->args[i]].type;
    }
    // What left the loop now leaves this block, which the loop's END closes.
    r->map[ref] = weft__open_block(r->w);
    write_groups(r, g, values, types);
    weft__open_loop(r->w, values, instr->arg_count, values);
    copy_turn(r, &g->loop, values);
    weft__write_repeat(r->w, values, instr->arg_count);
    weft__close(r->w, NULL, 0, NULL);
    return instr->link;
}

bool weft__opt_group_turns(weft__pass *pass) {
    return pass->target->hide_latency && weft__contains(weft__pass_code(pass), OP_LOOP) &&
           weft__rewrite(pass, visit, &(grouper){0});
}
