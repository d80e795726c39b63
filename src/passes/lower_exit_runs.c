// Mesa nests all that follows a conditional exit from a block one level deeper, and has only so many levels. So a long
// run of such exits, as from a `switch`, is cut into groups. Each is a block that yields whether to leave, the values
// to leave with, and those of its own that are still needed. The next round groups the groups.
//
// Exits are near here, and stay so.
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum { GROUP_EXITS = 6, LONGEST_RUN = 2 * GROUP_EXITS };

typedef struct group {
    weft__ref first, end; // its first IF, and the statement after its last
    weft__ref block;      // that its exits leave
    weft__label label;
} group;

// An arm of an IF, or the body of another construct.
typedef struct region {
    weft__ref opener, stop; // the latter is the innermost block or loop, or 0
    uint32_t run_start;     // in `runs`
    bool leaves;            // an exit in this construct so far goes to `stop`
} region;

typedef struct grouper {
    group *groups; // by their first refs
    weft__ref *last_uses;
    weft__ref *runs; // the IFs that may leave, of each open region in turn
    uint32_t run_count;
    WEFT__LIST(group) open;
    WEFT__LIST(weft__ref) kept, args;
    WEFT__LIST(uint8_t) types;
    bool has_groups;
} grouper;

// ---- Planning ----

static void end_region(grouper *g, const weft__code *code, const region *r) {
    bool is_long = g->run_count - r->run_start > LONGEST_RUN;
    for (uint32_t i = r->run_start; is_long && i + GROUP_EXITS <= g->run_count; i += GROUP_EXITS) {
        weft__ref first = g->runs[i], last = g->runs[i + GROUP_EXITS - 1];
        g->groups[first] = (group){first, weft__next_statement(code, code->instrs[last].link), r->stop, 0};
        g->has_groups = true;
    }
    g->run_count = r->run_start;
}

static void plan(grouper *g, const weft__code *code, weft__arena *scratch) {
    region *top = WEFT__NEW(scratch, region, code->count);
    for (weft__ref ref = 1; !scratch->failed && ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        for (uint32_t i = 0; i < instr->arg_count; i++) g->last_uses[instr->args[i]] = ref;
        if (weft__op_is(instr->op, IS_OPENER)) {
            top[1] = (region){ref, instr->op == OP_IF ? top->stop : ref, g->run_count, false};
            top++;
        }
        if (instr->op == OP_EXIT && code->instrs[instr->link].op == OP_BLOCK) top->leaves = true;
        if (instr->op == OP_ELSE || instr->op == OP_END) end_region(g, code, top);
        if (instr->op != OP_END) continue;
        const region *closed = top--;
        if (!closed->leaves || closed->opener == closed->stop) continue;
        g->runs[g->run_count++] = closed->opener;
        top->leaves = true;
    }
}

// ---- Rewriting ----

static uint32_t result_count(const weft__code *code, weft__ref block) {
    return weft__follower_count(code, code->instrs[block].link);
}

// Fills `kept` and `types`. A value that is used after the group is not inside one of its constructs.
static void list_results(weft__rewriter *r, const group *of) {
    grouper *g = r->state;
    weft__arena *scratch = &r->pass->scratch;
    const weft__instr *instrs = r->old.instrs;
    g->kept.count = g->types.count = 0;
    (void)WEFT__PUSH(scratch, g->types, TYPE_BOOL);
    for (uint32_t i = 1; i <= result_count(&r->old, of->block); i++)
        (void)WEFT__PUSH(scratch, g->types, instrs[instrs[of->block].link + i].type);
    for (weft__ref ref = of->first; ref < of->end; ref++) {
        if (g->last_uses[ref] < of->end || weft__op_is(instrs[ref].op, IS_LITERAL)) continue;
        (void)WEFT__PUSH(scratch, g->kept, ref);
        (void)WEFT__PUSH(scratch, g->types, instrs[ref].type);
    }
}

// To leave the block with `values`, or else to go on after the group.
static void exit_group(weft__rewriter *r, const group *from, bool leaves, const weft__ref *values) {
    grouper *g = r->state;
    list_results(r, from);
    uint32_t first_kept = 1 + result_count(&r->old, from->block);
    g->args.count = 0;
    for (uint32_t i = 0; !r->pass->scratch.failed && i < g->types.count; i++) {
        weft__ref arg = !i                           ? weft__write_const(r->w, TYPE_BOOL, leaves)
                        : leaves != (i < first_kept) ? weft__write_const(r->w, g->types.items[i], 0)
                        : leaves                     ? values[i - 1]
                                                     : weft__mapped(r, g->kept.items[i - first_kept]);
        (void)WEFT__PUSH(&r->pass->scratch, g->args, arg);
    }
    if (!r->pass->scratch.failed) weft__write_exit(r->w, from->label, g->args.items, g->args.count);
}

static void leave_block(weft__rewriter *r, weft__ref block, const weft__ref *values) {
    const grouper *g = r->state;
    if (g->open.count && g->open.items[g->open.count - 1].block == block)
        exit_group(r, &g->open.items[g->open.count - 1], true, values);
    else
        weft__write_exit(r->w, r->map[block], values, result_count(&r->old, block));
}

static void close_group(weft__rewriter *r) {
    grouper *g = r->state;
    group closed = g->open.items[--g->open.count];
    exit_group(r, &closed, false, NULL);
    weft__ref *results = WEFT__NEW(&r->pass->scratch, weft__ref, g->types.count);
    if (r->pass->scratch.failed) return;
    weft__close(r->w, g->types.items, g->types.count, results);
    for (uint32_t i = 0; i < g->kept.count; i++) r->map[g->kept.items[i]] = results[g->types.count - g->kept.count + i];
    weft__open_if(r->w, results[0], 0);
    leave_block(r, closed.block, results + 1);
    weft__close(r->w, NULL, 0, NULL);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    grouper *g = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if (g->open.count && g->open.items[g->open.count - 1].end == ref) close_group(r);
    if (g->groups[ref].first) {
        g->groups[ref].label = weft__open_block(r->w);
        (void)WEFT__PUSH(&r->pass->scratch, g->open, g->groups[ref]);
    }
    if (r->pass->scratch.failed) return r->old.count;
    if (instr->op != OP_EXIT || r->old.instrs[instr->link].op != OP_BLOCK) return 0;
    const weft__ref *values = weft__mapped_args(r, ref);
    if (values) leave_block(r, instr->link, values);
    return ref + 1;
}

bool weft__lower_exit_runs(weft__pass *pass) {
    if (!pass->target->nests_after_exits) return false;
    const weft__code *code = weft__pass_code(pass);
    grouper g = {.groups = WEFT__NEW(&pass->scratch, group, code->count),
                 .last_uses = WEFT__NEW(&pass->scratch, weft__ref, code->count),
                 .runs = WEFT__NEW(&pass->scratch, weft__ref, code->count)};
    plan(&g, code, &pass->scratch);
    return g.has_groups && !pass->scratch.failed && weft__rewrite(pass, visit, &g);
}
