// Everything starts uniform, and what is found to vary spreads along a work list, so each fact is handled once.
#include "passes/uniformity.h"

#include "passes/analysis.h"

typedef struct use {
    weft__ref user;
    uint32_t arg, next; // next: of the same value, or 0
} use;

typedef struct analysis {
    const weft__code *code;
    weft__uniformity facts;
    const weft__ref *parents;
    use *uses;
    uint32_t *first_use;
    weft__ref *pending; // values that vary and openers that diverge, whose consequences are still to be drawn
    uint32_t pending_count;
    weft__ref *outermost_target; // for an opener: of the exits inside it
} analysis;

static void note(analysis *a, bool *facts, weft__ref ref) {
    if (facts[ref]) return;
    facts[ref] = true;
    a->pending[a->pending_count++] = ref;
}

static void spread_value(analysis *a, weft__ref value) {
    for (uint32_t i = a->first_use[value]; i; i = a->uses[i].next) {
        weft__ref user = a->uses[i].user, arg = a->uses[i].arg;
        const weft__instr *instr = &a->code->instrs[user];
        switch (instr->op) {
        case OP_IF: note(a, a->facts.divergent, user); break;
        case OP_LOOP: note(a, a->facts.varying, user + 1 + arg); break;
        case OP_REPEAT: note(a, a->facts.varying, instr->link + 1 + arg); break;
        case OP_EXIT: note(a, a->facts.varying, a->code->instrs[instr->link].link + 1 + arg); break;
        case OP_ALL_LANES:
        case OP_BALLOT: break;
        case OP_SHUFFLE:
            if (a->facts.varying[instr->args[0]] && a->facts.varying[instr->args[1]]) note(a, a->facts.varying, user);
            break;
        default:
            if (instr->type) note(a, a->facts.varying, user);
        }
    }
}

// An exit that passes through a divergent construct cannot take the whole gang with it, so its target diverges too.
static void spread_divergence(analysis *a, weft__ref opener) {
    weft__ref end = a->code->instrs[opener].link;
    for (uint32_t i = weft__follower_count(a->code, end); i; i--) note(a, a->facts.varying, end + i);
    if (a->outermost_target[opener] >= opener) return;
    for (weft__ref ref = opener + 1; ref < end; ref++) {
        const weft__instr *instr = &a->code->instrs[ref];
        // A divergent construct inside answers for its own exits.
        if (weft__op_is(instr->op, IS_OPENER) && (a->facts.divergent[ref] || a->outermost_target[ref] >= opener))
            ref = instr->link;
        if (instr->op != OP_EXIT || instr->link >= opener) continue;
        note(a, a->facts.divergent, instr->link);
        for (weft__ref at = opener; at != instr->link; at = a->parents[at]) a->facts.leaky[at] = true;
    }
}

static bool varies_by_itself(const weft__unit *unit, const weft__code *code, uint32_t axis, const weft__instr *instr) {
    switch (instr->op) {
    case OP_DISPATCH_ID: return instr->immediate == axis && !unit->scalar;
    case OP_PARAM: return !instr->link;
    case OP_RESULT: return code->instrs[instr->link].op == OP_CALL;
    case OP_LANE_ID: return true;
    case OP_LOAD:
        return instr->flags & FLAG_VOLATILE ||
               unit->memories.items[weft__known_root(code, instr->args[ACCESS_ROOT])].space == SPACE_LOCAL;
    default: return weft__op_is(instr->op, IS_ATOMIC);
    }
}

static void index_code(analysis *a) {
    uint32_t use_count = 0;
    for (weft__ref ref = 0; ref < a->code->count; ref++) a->outermost_target[ref] = ref;
    for (weft__ref ref = a->code->count; --ref;) {
        const weft__instr *instr = &a->code->instrs[ref];
        for (uint32_t i = 0; i < instr->arg_count; i++) {
            a->uses[++use_count] = (use){ref, i, a->first_use[instr->args[i]]};
            a->first_use[instr->args[i]] = use_count;
        }
        weft__ref target = instr->op == OP_EXIT ? instr->link : a->outermost_target[ref],
                  *outer = &a->outermost_target[a->parents[ref]];
        if (target < *outer) *outer = target;
    }
}

bool weft__find_uniformity(const weft__unit *unit, const weft__code *code, weft__arena *arena,
                           weft__uniformity *found) {
    return weft__find_uniformity_along(unit, code, 0, arena, found);
}

bool weft__find_uniformity_along(const weft__unit *unit, const weft__code *code, uint32_t axis, weft__arena *arena,
                                 weft__uniformity *found) {
    bool *sources = WEFT__NEW(arena, bool, code->count);
    for (weft__ref ref = 1; sources && ref < code->count; ref++)
        sources[ref] = varies_by_itself(unit, code, axis, &code->instrs[ref]);
    return sources && weft__spread_variation(code, sources, arena, found);
}

bool weft__spread_variation(const weft__code *code, const bool *sources, weft__arena *arena, weft__uniformity *found) {
    size_t use_count = 1;
    for (weft__ref ref = 1; ref < code->count; ref++) use_count += code->instrs[ref].arg_count;
    analysis a = {
        .code = code,
        .facts = {WEFT__NEW(arena, bool, code->count), WEFT__NEW(arena, bool, code->count),
                  WEFT__NEW(arena, bool, code->count)},
        .parents = weft__parents(code, arena),
        .uses = WEFT__NEW(arena, use, use_count),
        .first_use = WEFT__NEW(arena, uint32_t, code->count),
        .pending = WEFT__NEW(arena, weft__ref, code->count),
        .outermost_target = WEFT__NEW(arena, weft__ref, code->count),
    };
    if (arena->failed) return false;
    index_code(&a);
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (sources[ref]) note(&a, a.facts.varying, ref);
    while (a.pending_count) {
        weft__ref ref = a.pending[--a.pending_count];
        if (a.facts.varying[ref])
            spread_value(&a, ref);
        else
            spread_divergence(&a, ref);
    }
    *found = a.facts;
    return true;
}
