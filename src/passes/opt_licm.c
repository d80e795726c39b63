// Moves each value to just before the outermost loop that cannot change it.
//
// That may compute it where the source would not have. Arithmetic cannot fail, and a load's guard keeps it in range
// wherever it stands, so no load moves once a pass has dropped a guard because of where it is.
#include "passes/analysis.h"
#include "passes/rewrite.h"

typedef struct hoister {
    weft__ref *destinations; // for each instruction, the LOOP that it moves in front of, or 0
    weft__ref *next;         // for each LOOP its first such instruction, and for each of those the next
} hoister;

// For each space and ref, how many instructions before it may write there.
typedef uint32_t write_counts[SPACE_COUNT];

static write_counts *count_writes(const weft__unit *unit, const weft__code *code, weft__arena *arena) {
    write_counts *counts = WEFT__NEW(arena, write_counts, code->count + 1);
    for (weft__ref ref = 0; counts && ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        bool writes = weft__op_is(instr->op, IS_EFFECT) || instr->flags & FLAG_VOLATILE;
        uint32_t root = weft__touched_memory(code, instr);
        for (weft__space space = 0; space < SPACE_COUNT; space++)
            counts[ref + 1][space] = counts[ref][space] + (writes && (root ? unit->memories.items[root].space == space
                                                                           : space != SPACE_CONSTANT));
    }
    return counts;
}

static weft__ref find_destination(const weft__pass *pass, const hoister *h, const weft__ref *parents,
                                  write_counts *writes, weft__ref ref) {
    const weft__code *code = weft__pass_code(pass);
    const weft__instr *instr = &code->instrs[ref];
    uint32_t root = instr->op == OP_LOAD && !pass->options->unchecked && !pass->loads_are_pinned
                        ? weft__known_root(code, instr->args[ACCESS_ROOT])
                        : 0;
    if (!weft__is_statement(instr) || !(root || weft__op_is(instr->op, IS_PURE))) return 0;
    const weft__memory *memory = root ? &pass->unit->memories.items[root] : NULL;
    bool may_change = memory && (!memory->unchanging || instr->flags & FLAG_VOLATILE);

    weft__ref earliest = 1, destination = 0; // the first place where every arg is ready
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__ref arg = instr->args[i], ready = h->destinations[arg] ? h->destinations[arg] : arg + 1;
        if (!weft__op_is(code->instrs[arg].op, IS_LITERAL) && ready > earliest) earliest = ready;
    }
    for (weft__ref at = parents[ref]; at >= earliest; at = parents[at]) {
        const weft__instr *opener = &code->instrs[at];
        // Whoever wrote the condition may have meant to avoid the cost.
        if (opener->op == OP_IF && weft__op_is(instr->op, IS_COSTLY | IS_ACCESS)) break;
        if (opener->op != OP_LOOP) continue;
        if (may_change && writes[opener->link][memory->space] != writes[at][memory->space]) break;
        destination = at;
    }
    return destination;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const hoister *h = r->state;
    if (h->destinations[ref]) return ref + 1;
    for (weft__ref moved = h->next[ref]; moved; moved = h->next[moved]) weft__copy(r, moved);
    return 0;
}

bool weft__opt_licm(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    if (!weft__contains(code, OP_LOOP)) return false;
    weft__arena *arena = &pass->scratch;
    hoister h = {WEFT__NEW(arena, weft__ref, code->count), WEFT__NEW(arena, weft__ref, code->count)};
    const weft__ref *parents = weft__parents(code, arena);
    write_counts *writes = count_writes(pass->unit, code, arena);
    if (arena->failed) return false;

    bool any = false;
    for (weft__ref ref = 1; ref < code->count; ref++)
        h.destinations[ref] = find_destination(pass, &h, parents, writes, ref);
    for (weft__ref ref = code->count; --ref;) {
        if (!h.destinations[ref]) continue;
        h.next[ref] = h.next[h.destinations[ref]];
        h.next[h.destinations[ref]] = ref;
        any = true;
    }
    return any && weft__rewrite(pass, visit, &h);
}
