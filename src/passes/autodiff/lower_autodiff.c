// Replaces each region's marks with code that computes its gradients.
//
// This is the first pass, and it tidies the unit by itself, always in one way and with no algebra. So what is refused
// does not depend on options or on the target, and `min(x, y)` still has its args in the order that decides a tie.
#include "passes/autodiff/autodiff.h"
#include "passes/points_to.h"

enum {
    FEW_INPUTS = 4, // up to so many, carrying tangents through a loop costs less than reversing it
    MOST_SHADOW_BYTES = 128 << 10,
    MOST_ROUNDS = 8,
    INLINE_ALLOWANCE = 50000,
};

// ---- Tidying ----

static bool run(weft__pass *pass, bool (*step)(weft__pass *)) {
    bool progress = !pass->error && step(pass);
    if (pass->scratch.failed) weft__fail_memory(&pass->error);
    weft__arena_free(&pass->scratch);
    return progress;
}

// No rewriting keeps FLAG_CAST, so it goes to the memories that each such root may name.
static void resolve_casts(weft__pass *pass, bool has_gradients) {
    weft__unit *unit = pass->unit;
    weft__points_to *points_to = NULL;
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            if (!(code->instrs[ref].flags & FLAG_CAST)) continue;
            code->instrs[ref].flags &= ~FLAG_CAST;
            if (has_gradients && !points_to) points_to = weft__find_points_to(unit, &pass->scratch);
            if (!points_to) continue;
            uint32_t count;
            const weft__pointee *pointees = weft__pointees(points_to, function, ref, &count);
            for (uint32_t i = 0; i < count; i++) {
                weft__memory *memory = &unit->memories.items[pointees[i].memory];
                memory->is_reinterpreted |= memory->space == SPACE_LOCAL;
            }
        }
    }
    if (pass->scratch.failed) weft__fail_memory(&pass->error);
    weft__arena_free(&pass->scratch);
}

// Leaves only what is reached, with callees first.
static void compact(weft__pass *pass) { run(pass, weft__lower_unit); }

static void tidy_function(weft__pass *pass) {
    pass->inline_growth = 0;
    pass->inline_budget += weft__total_cost(weft__pass_code(pass));
    bool again = true;
    for (int round = 0; again && round < MOST_ROUNDS; round++) {
        again = run(pass, weft__opt_scalarise);
        again |= run(pass, weft__opt_dce);
        again |= run(pass, weft__opt_inline);
        again |= run(pass, weft__opt_unroll);
    }
}

static void tidy(weft__pass *pass) {
    compact(pass);
    const weft__unit *unit = pass->unit;
    weft__arena arena = {0};
    uint32_t *call_counts = WEFT__NEW(&arena, uint32_t, unit->functions.count);
    pass->call_counts = call_counts;
    pass->function_costs = WEFT__NEW(&arena, uint64_t, unit->functions.count);
    pass->inline_budget = INLINE_ALLOWANCE;
    if (arena.failed) weft__fail_memory(&pass->error);
    for (uint32_t i = 1; i < unit->functions.count && !pass->error; i++)
        for (weft__ref ref = 1; ref < unit->functions.items[i].code.count; ref++) {
            const weft__instr *instr = &unit->functions.items[i].code.instrs[ref];
            if (instr->op == OP_CALL) call_counts[instr->link]++;
        }
    for (pass->function = 1; pass->function < unit->functions.count && !pass->error; pass->function++)
        if (!unit->functions.items[pass->function].external) tidy_function(pass);
    weft__arena_free(&arena);
    compact(pass);
    if (run(pass, weft__opt_specialise)) compact(pass);
}

// ---- Regions ----

typedef struct host {
    weft__autodiff *ad;
    uint32_t function;
    weft__ref *backwards; // for the first INPUT of each region that is asked for a gradient, its BACKWARD
} host;

static void find_regions(host *h, const weft__code *code) {
    weft__ref first = 0;
    for (weft__ref ref = code->count; --ref;) {
        const weft__instr *instr = &code->instrs[ref];
        if (instr->op == OP_GRADIENT && (!first || instr->args[0] < first)) first = instr->args[0];
        if (instr->op != OP_BACKWARD) continue;
        h->backwards[first] = ref;
        first = 0;
    }
}

static void list_gradients(weft__autodiff *ad, const weft__code *code) {
    weft__region_of_code *region = &ad->region;
    for (weft__ref ref = region->backward + 1; ref < code->count && code->instrs[ref].op != OP_BACKWARD; ref++)
        if (code->instrs[ref].op == OP_GRADIENT) (void)WEFT__PUSH(&ad->arena, region->gradients, ref);
}

// A region ends as soon as its outputs are known, so that storing them before backward() is in nothing's way.
static weft__ref find_end(const weft__region_of_code *region, const weft__code *code) {
    const weft__instr *backward = &code->instrs[region->backward];
    weft__ref last = region->first;
    for (uint32_t i = 0; i < backward->arg_count + region->gradients.count; i++) {
        weft__ref ref = i < backward->arg_count
                            ? backward->args[i]
                            : code->instrs[region->gradients.items[i - backward->arg_count]].args[0];
        if (ref > last && !weft__is_const(code, ref)) last = ref;
    }
    return weft__next_statement(code, last);
}

// Yields whether to go forward.
static bool choose_mode(weft__autodiff *ad) {
    weft__region_of_code *region = &ad->region;
    uint64_t active_bytes = 0, inputs = region->gradients.count;
    region->shadow_scale = region->directions = 1;
    for (uint32_t i = 0; i < region->memories.count; i++) {
        uint32_t memory = region->memories.items[i];
        if (ad->memories[memory].active) active_bytes += ad->unit->memories.items[memory].size;
        if (ad->memories[memory].active & 1 << HELD_HALF) region->shadow_scale = 2;
    }
    bool fits = inputs <= WEFT__MOST_DIRECTIONS && inputs * region->shadow_scale * active_bytes <= MOST_SHADOW_BYTES;
    if (!region->obstacle && !(fits && region->has_active_loop && inputs <= FEW_INPUTS)) {
        weft__find_needs(ad);
        if (!region->obstacle) return false;
    }
    if (!fits) weft__refuse_obstacle(ad);
    region->directions = (uint32_t)inputs;
    return true;
}

static void differentiate(const host *h, weft__rewriter *r, weft__ref first) {
    weft__autodiff *ad = h->ad;
    ad->region = (weft__region_of_code){h->function, first, .backward = h->backwards[first]};
    r->w->simplify = true; // what is written now is not differentiated again, and equal flags must be seen to be
    list_gradients(ad, &r->old);
    ad->region.end = find_end(&ad->region, &r->old);
    weft__find_activity(ad);
    bool forward = !weft__autodiff_failed(ad) && choose_mode(ad);
    if (!weft__autodiff_failed(ad)) weft__add_shadows(ad);
    if (!weft__autodiff_failed(ad)) (forward ? weft__differentiate_forward : weft__differentiate_in_reverse)(ad, r);
    weft__write_quiet_functions(ad);
    weft__forget_activity(ad);
    if (ad->arena.failed) weft__fail_memory(&ad->pass->error);
    weft__arena_free(&ad->arena);
    r->w->failed |= weft__autodiff_failed(ad);
}

static weft__ref visit_host(weft__rewriter *r, weft__ref ref) {
    const host *h = r->state;
    if (r->old.instrs[ref].op == OP_GRADIENT) return ref + 1;
    if (!h->backwards[ref]) return 0;
    differentiate(h, r, ref);
    return h->ad->region.end;
}

static void differentiate_all(weft__pass *pass) {
    weft__unit *unit = pass->unit;
    weft__autodiff ad = {pass, unit, .function_count = unit->functions.count, .memory_count = unit->memories.count};
    ad.functions = WEFT__NEW(&pass->scratch, weft__function_facts, ad.function_count);
    ad.memories = WEFT__NEW(&pass->scratch, weft__memory_facts, ad.memory_count);
    if (!weft__autodiff_failed(&ad)) weft__find_effects(&ad);
    if (!weft__autodiff_failed(&ad)) weft__find_replays(&ad);
    for (pass->function = 1; pass->function < ad.function_count && !weft__autodiff_failed(&ad); pass->function++) {
        const weft__code *code = weft__pass_code(pass);
        if (!weft__contains(code, OP_GRADIENT)) continue;
        host h = {&ad, pass->function, WEFT__NEW(&pass->scratch, weft__ref, code->count)};
        if (h.backwards) find_regions(&h, code);
        if (h.backwards) weft__rewrite(pass, visit_host, &h);
    }
    if (ad.arena.failed || pass->scratch.failed) weft__fail_memory(&pass->error);
    weft__arena_free(&ad.arena);
    weft__arena_free(&pass->scratch);
}

// ---- Marks ----

static bool is_mark(weft__op op) { return op == OP_INPUT || op == OP_DETACH || op == OP_BACKWARD; }

static weft__ref visit_mark(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (!is_mark(instr->op)) return 0;
    return instr->op == OP_BACKWARD ? ref + 1 : weft__replace(r, ref, weft__mapped(r, instr->args[0]));
}

static bool remove_marks(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (is_mark(code->instrs[ref].op)) return weft__rewrite(pass, visit_mark, NULL);
    return false;
}

bool weft__lower_autodiff(weft__pass *pass) {
    weft__unit *unit = pass->unit;
    weft__options plain = {.unoptimized = true};
    weft__pass own = {.unit = unit, .target = pass->target, .options = &plain};
    bool has_gradients = false, progress = false;
    for (uint32_t i = 1; i < unit->functions.count; i++)
        has_gradients |= weft__contains(&unit->functions.items[i].code, OP_GRADIENT);
    resolve_casts(&own, has_gradients);
    if (has_gradients) tidy(&own);
    if (has_gradients && !own.error) differentiate_all(&own);
    for (own.function = 1; own.function < unit->functions.count; own.function++) {
        progress |= run(&own, remove_marks) || unit->functions.items[own.function].derivative;
        unit->functions.items[own.function].derivative = 0;
        if (has_gradients) run(&own, weft__opt_scalarise);
    }
    if (progress && unit->kernel) compact(&own);
    weft__fail_with(&pass->error, own.error);
    return progress;
}
