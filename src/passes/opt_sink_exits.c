// Moves the work that a thread does on its way out of a loop to after the loop. Threads that leave at different turns
// then do it once together, and not each time that one of them leaves.
#include "passes/analysis.h"
#include "passes/rewrite.h"
#include "passes/uniformity.h"

enum { LEAST_COST = 24, MOST_CARRIED = 8 };

// An arm of an IF in the loop's own region.
typedef struct way_out {
    weft__ref first, end;
    weft__ref carried[MOST_CARRIED]; // the values of the loop that it uses
    uint32_t count;
    weft__label label;
} way_out;

typedef struct sinker {
    weft__uniformity uniformity;
    way_out way; // of the loop being copied, if `first` is set
} sinker;

static bool carry(way_out *way, weft__ref value) {
    for (uint32_t i = 0; i < way->count; i++)
        if (way->carried[i] == value) return true;
    if (way->count == MOST_CARRIED) return false;
    way->carried[way->count++] = value;
    return true;
}

static bool is_worth_sinking(const weft__code *code, weft__ref loop, way_out *way) {
    uint32_t cost = 0;
    for (weft__ref ref = way->first; ref < way->end; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_EXIT && instr->link > loop && instr->link < way->first) return false;
        for (uint32_t i = 0; i < instr->arg_count; i++) {
            weft__ref arg = instr->args[i];
            if (arg > loop && arg < way->first && !weft__op_is(code->instrs[arg].op, IS_LITERAL) && !carry(way, arg))
                return false;
        }
        cost += weft__cost(instr);
    }
    return cost >= LEAST_COST;
}

static bool find_way_out(const weft__code *code, const weft__uniformity *uniformity, weft__ref loop, way_out *way) {
    for (weft__ref ref = loop + 1; ref < code->instrs[loop].link; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        weft__ref middle = (weft__ref)instr->immediate;
        for (int arm = 0; instr->op == OP_IF && uniformity->varying[instr->args[0]] && arm < 2; arm++) {
            *way = (way_out){.first = (arm ? middle : ref) + 1, .end = arm ? instr->link : middle};
            if (is_worth_sinking(code, loop, way)) return true;
        }
        if (weft__op_is(instr->op, IS_OPENER)) ref = instr->link;
    }
    *way = (way_out){0};
    return false;
}

static void write_loop(weft__rewriter *r, weft__ref loop, way_out *way) {
    weft__ref end = r->old.instrs[loop].link, values[MOST_CARRIED];
    uint8_t types[MOST_CARRIED];
    // What left the loop now leaves the outer block, which the loop's END closes.
    weft__label outer = weft__open_block(r->w);
    way->label = weft__open_block(r->w);
    weft__copy(r, loop);
    r->map[loop] = outer;
    weft__copy_range(r, loop + 1, end);
    weft__close(r->w, NULL, 0, NULL);
    for (uint32_t i = 0; i < way->count; i++) types[i] = r->old.instrs[way->carried[i]].type;
    weft__close(r->w, types, way->count, values);
    for (uint32_t i = 0; i < way->count; i++) r->map[way->carried[i]] = values[i];
    weft__ref first = way->first, stop = way->end;
    *way = (way_out){0};
    weft__copy_range(r, first, stop);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    sinker *s = r->state;
    way_out *way = &s->way;
    if (way->first && ref >= way->first && ref < way->end) {
        weft__ref values[MOST_CARRIED];
        for (uint32_t i = 0; i < way->count; i++) values[i] = weft__mapped(r, way->carried[i]);
        weft__write_exit(r->w, way->label, values, way->count);
        return way->end;
    }
    if (way->first || r->old.instrs[ref].op != OP_LOOP || !find_way_out(&r->old, &s->uniformity, ref, way)) return 0;
    write_loop(r, ref, way);
    return r->old.instrs[ref].link;
}

bool weft__opt_sink_exits(weft__pass *pass) {
    // Threads that work together must meet where the source says.
    if (pass->target->launch == LAUNCH_COMPLETE || weft__threads_cooperate(pass->unit)) return false;
    bool progress = false;
    for (pass->function = 1; pass->function < pass->unit->functions.count && !pass->error; pass->function++) {
        const weft__code *code = weft__pass_code(pass);
        sinker s = {0};
        if (!weft__contains(code, OP_LOOP) || !weft__find_uniformity(pass->unit, code, &pass->scratch, &s.uniformity))
            continue;
        progress |= weft__rewrite(pass, visit, &s);
    }
    return progress;
}
