// The reverse sweep of a range, and reverse mode for whole functions and regions.
#include "passes/autodiff/reverse.h"

#include <math.h>

// ---- Adjoints ----

static weft__type type_at(const weft__range *range, weft__ref ref) {
    return weft__amount_type(range->reverser->r->old.instrs[ref].type);
}

static weft__adjoint *adjoint_at(const weft__range *range, weft__ref ref) {
    return &range->reverser->adjoints[ref - range->reverser->first];
}

static weft__amount stored_adjoint(weft__writer *w, const weft__adjoint *adjoint) {
    return adjoint->stored.memory ? weft__amount_from_memory(w, weft__get_variable(w, adjoint->stored))
                                  : (weft__amount){0};
}

weft__amount weft__adjoint_of(const weft__range *range, weft__ref ref) {
    weft__writer *w = range->reverser->r->w;
    if (!range->reverser->facts->active[ref]) return (weft__amount){0};
    const weft__adjoint *adjoint = adjoint_at(range, ref);
    weft__amount total = weft__add_amount(w, type_at(range, ref), adjoint->settled, adjoint->pending, 0, 0);
    return weft__add_amount(w, type_at(range, ref), total, stored_adjoint(w, adjoint), 0, 0);
}

static void add_scaled(weft__range *range, weft__ref ref, weft__amount x, weft__ref factor, weft__ref condition) {
    const weft__reverser *v = range->reverser;
    if (!v->facts->active[ref] || !x.ref) return;
    weft__adjoint *adjoint = adjoint_at(range, ref);
    bool settles = !range->is_conditional && ref >= range->first;
    if (!settles && !adjoint->pending.ref) (void)WEFT__PUSH(&v->ad->arena, range->pending, ref);
    weft__amount *total = settles ? &adjoint->settled : &adjoint->pending;
    *total = weft__add_amount(v->r->w, type_at(range, ref), *total, x, factor, condition);
}

void weft__add_adjoint(weft__range *range, weft__ref ref, weft__amount x) { add_scaled(range, ref, x, 0, 0); }

// Those of values that the block itself made, from `block` on, have been passed on already.
static void store_pending(weft__range *range, weft__ref block) {
    weft__writer *w = range->reverser->r->w;
    for (uint32_t i = 0; i < range->pending.count; i++) {
        weft__ref ref = range->pending.items[i];
        weft__adjoint *adjoint = adjoint_at(range, ref);
        weft__amount added = adjoint->pending;
        weft__type type = type_at(range, ref);
        adjoint->pending = (weft__amount){0};
        if (ref >= block) continue;
        // The variable is cleared as often as the value is made.
        weft__range *home = range;
        while (ref < home->first) home = home->outer;
        bool is_first = !adjoint->stored.memory && home == range;
        if (!adjoint->stored.memory) adjoint->stored = weft__add_variable(home, type);
        weft__amount total = is_first ? added : weft__add_amount(w, type, stored_adjoint(w, adjoint), added, 0, 0);
        weft__set_variable(w, adjoint->stored, weft__amount_to_memory(w, total, type));
    }
    range->pending.count = 0;
}

// ---- Steps ----

static void reverse_access(weft__range *range, weft__ref ref) {
    const weft__reverser *v = range->reverser;
    const weft__instr *access = &v->r->old.instrs[ref];
    weft__ref root = weft__local_root(v->ad, v->r, v->function, ref, true);
    weft__amount there = weft__load_shadow(v->ad, v->r, ref, root, 0), left = {0};
    if (access->op == OP_STORE)
        weft__add_adjoint(range, access->args[ACCESS_VALUE], there);
    else
        left = weft__add_amount(v->r->w, type_at(range, ref), there, weft__adjoint_of(range, ref), 0, 0);
    weft__store_shadow(v->ad, v->r, ref, root, 0, left);
}

static void reverse_call(weft__range *range, weft__ref ref) {
    const weft__reverser *v = range->reverser;
    weft__autodiff *ad = v->ad;
    const weft__instr *call = &v->r->old.instrs[ref];
    const weft__function *original = &ad->unit->functions.items[call->link];
    const weft__function_facts *callee = &ad->functions[call->link];
    const weft__function *derived = &ad->unit->functions.items[callee->derived_copy];
    weft__ref *args = WEFT__NEW(&ad->arena, weft__ref, derived->param_count), *next = args;
    weft__ref *results = WEFT__NEW(&ad->arena, weft__ref, derived->result_count);
    if (!args || !results) return;
    for (uint32_t i = 0; i < call->arg_count; i++) *next++ = weft__mapped(v->r, call->args[i]);
    for (uint32_t i = 0; i < original->result_count; i++)
        if (callee->active[original->code.count + i])
            *next++ = weft__amount_ref(v->r->w, weft__adjoint_of(range, ref + 1 + i), type_at(range, ref + 1 + i));
    weft__passed_shadows(ad, v->r->w, call->link, next);
    weft__write_call(v->r->w, callee->derived_copy, args, results);
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (callee->active[1 + i]) weft__add_adjoint(range, call->args[i], (weft__amount){.ref = *results++});
}

static void reverse_instr(weft__range *range, const weft__step *step) {
    const weft__reverser *v = range->reverser;
    weft__writer *w = v->r->w;
    const weft__instr *instr = &v->r->old.instrs[step->ref];
    for (uint32_t i = 0; i < step->bindings.count; i++)
        v->r->map[step->bindings.items[i].old] = weft__fetch_kept(w, step->bindings.items[i].value);
    if (step->snapshot) weft__unshelve(v->ad, w, step->snapshot, 0, NULL);
    switch (instr->op) {
    case OP_LOOP: weft__reverse_loop(range, step); break;
    case OP_CALL: reverse_call(range, step->ref); break;
    case OP_CLEAR: weft__write_clear(w, v->ad->memories[weft__touched_memory(&v->r->old, instr)].shadow); break;
    default: reverse_access(range, step->ref);
    }
}

static void reverse_step(weft__range *range, const weft__step *step) {
    weft__writer *w = range->reverser->r->w;
    w->position = range->reverser->r->old.instrs[step->to ? step->to : step->ref].position;
    if (step->kind == STEP_INSTR) reverse_instr(range, step);
    if (step->kind == STEP_SEED) weft__add_adjoint(range, step->ref, step->seed);
    if (step->kind != STEP_SLOPE) return;
    weft__amount adjoint = weft__adjoint_of(range, step->to);
    weft__ref factor = weft__fetch_kept(w, step->factor);
    add_scaled(range, step->ref, adjoint, factor, weft__fetch_kept(w, step->condition));
}

void weft__sweep_back(weft__range *range) {
    weft__writer *w = range->reverser->r->w;
    const weft__step *steps = range->steps.items;
    for (uint32_t end = range->steps.count, start; end && !weft__reversal_failed(range); end = start) {
        for (start = end - 1; steps[start].kind != STEP_BLOCK;) start--;
        range->is_conditional = steps[start].variable.memory != 0;
        if (range->is_conditional)
            weft__open_if(w, weft__write_with(w, OP_EQ, weft__get_variable(w, steps[start].variable), steps[start].ref),
                          0);
        for (uint32_t i = end - 1; i > start && !weft__reversal_failed(range); i--) reverse_step(range, &steps[i]);
        if (weft__reversal_failed(range)) return;
        store_pending(range, steps[start].ref);
        if (range->is_conditional) weft__close(w, NULL, 0, NULL);
    }
    range->is_conditional = false;
}

// ---- Functions and regions ----

static weft__reverser begin(weft__autodiff *ad, weft__rewriter *r, uint32_t function, weft__ref first, weft__ref end) {
    return (weft__reverser){ad,
                            r,
                            function,
                            &ad->functions[function],
                            first,
                            .adjoints = WEFT__NEW(&ad->arena, weft__adjoint, end - first),
                            .usages = WEFT__NEW(&ad->arena, weft__usage *, end - first)};
}

static void write_derived(weft__autodiff *ad, uint32_t function) {
    weft__rewriter r;
    weft__writer w;
    weft__function original = ad->unit->functions.items[function];
    const weft__function_facts *facts = &ad->functions[function];
    weft__amount *seeds = WEFT__NEW(&ad->arena, weft__amount, original.result_count);
    weft__ref *results = WEFT__NEW(&ad->arena, weft__ref, original.param_count), next = 1 + original.param_count;
    if (!seeds || !results || !weft__begin_copy(ad, &r, &w, function, facts->derived_copy)) return;
    for (uint32_t i = 0; i < original.result_count; i++)
        if (facts->active[original.code.count + i]) seeds[i].ref = next++;
    r.live = facts->needed;
    weft__reverser reverser = begin(ad, &r, function, 1, r.old.count);
    weft__range range = {&reverser, .first = 1, .end = r.old.count, .seeds = seeds};
    weft__clear_shadows(ad, &w, function, 1, r.old.count, true);
    weft__sweep_forward(&range);
    weft__sweep_back(&range);
    uint32_t count = 0;
    for (weft__ref param = 1; param <= original.param_count && !weft__reversal_failed(&range); param++)
        if (facts->active[param])
            results[count++] = weft__amount_ref(&w, weft__adjoint_of(&range, param), type_at(&range, param));
    weft__write_return(&w, results, count);
    weft__finish_copy(ad, &r, facts->derived_copy);
}

// The code after the region must find its locals as the forward sweep left them.
static weft__shelf save_disturbed(const weft__range *range) {
    weft__autodiff *ad = range->reverser->ad;
    weft__shelf shelf = {0};
    ad->stamp++;
    for (uint32_t i = 0; i < range->disturbed.count; i++) {
        uint32_t local = range->disturbed.items[i];
        if (ad->memories[local].stamp != ad->stamp) (void)WEFT__PUSH(&ad->arena, shelf.locals, local);
        ad->memories[local].stamp = ad->stamp;
    }
    weft__make_snapshot(ad, &shelf);
    weft__shelve(ad, range->reverser->r->w, &shelf, 0, NULL);
    return shelf;
}

static void map_gradients(const weft__range *range) {
    const weft__autodiff *ad = range->reverser->ad;
    weft__rewriter *r = range->reverser->r;
    weft__writer *w = r->w;
    weft__ref has_overflowed = weft__write_const(w, TYPE_BOOL, 0);
    if (ad->region.has_active_loop)
        has_overflowed = weft__write_with(w, OP_NE, weft__access_local(w, ad->overflow, TYPE_I32, 0, 1, 0, 0), 0);
    for (uint32_t i = 0; i < ad->region.gradients.count; i++) {
        weft__ref gradient = ad->region.gradients.items[i];
        weft__type type = type_at(range, gradient);
        weft__ref value = weft__final_amount(w, weft__adjoint_of(range, r->old.instrs[gradient].args[0]), type);
        r->map[gradient] = weft__write3(w, OP_SELECT, has_overflowed, weft__write_real(w, type, NAN), value);
    }
}

void weft__differentiate_in_reverse(weft__autodiff *ad, weft__rewriter *r) {
    const weft__region_of_code *region = &ad->region;
    weft__writer *w = r->w;
    if (region->has_active_loop && !ad->overflow) ad->overflow = weft__add_local(ad, "overflow", 4);
    weft__declare_derived(ad, false);
    for (uint32_t i = 0; i < region->callees.count; i++) write_derived(ad, region->callees.items[i]);
    weft__reverser reverser = begin(ad, r, region->function, region->first, region->end);
    weft__range range = {&reverser, .first = region->first, .end = region->end};
    weft__sweep_forward(&range);
    if (weft__reversal_failed(&range)) return;

    const weft__instr *backward = &r->old.instrs[region->backward];
    w->position = backward->position;
    weft__shelf disturbed = save_disturbed(&range);
    weft__clear_shadows(ad, w, region->function, region->first, region->end, false);
    if (region->has_active_loop)
        weft__access_local(w, ad->overflow, TYPE_I32, 0, 1, 0, weft__write_const(w, TYPE_I32, 0));
    for (uint32_t i = 0; i < backward->arg_count; i += 2)
        weft__add_adjoint(&range, backward->args[i], weft__seed_amount(w, weft__mapped(r, backward->args[i + 1])));
    weft__sweep_back(&range);
    if (weft__reversal_failed(&range)) return;
    weft__unshelve(ad, w, &disturbed, 0, NULL);
    map_gradients(&range);
}
