// Forward mode: each active value has a tangent for each input, computed beside it. Nothing is stored or run again, so
// this is right for any code, and for a loop with few inputs it is also the cheaper way.
#include "base/map.h"
#include "passes/autodiff/autodiff.h"

// What a function may grow to, when reverse mode is not open to it.
enum { MOST_INSTRUCTIONS = 100000 };

typedef struct carrier {
    weft__autodiff *ad;
    weft__rewriter *r;
    uint32_t function, directions;
    const bool *active;
    weft__ref first;
    weft__amount **tangents; // by ref from `first`; NULL while they are absent
    WEFT__LIST(weft__ref) refs;
    weft__slopes slopes;

    // Marking an array reads and writes each element. So that this does not take the square of its length, the places
    // that are written are followed for as long as the code is straight, and all others are known to be absent.
    bool is_following;
    weft__map written;
} carrier;

static weft__type type_at(const carrier *c, weft__ref ref) { return weft__amount_type(c->r->old.instrs[ref].type); }

static weft__amount tangent(const carrier *c, weft__ref ref, uint32_t direction) {
    const weft__amount *all = c->active[ref] ? c->tangents[ref - c->first] : NULL;
    return all ? all[direction] : (weft__amount){0};
}

static void set_tangent(carrier *c, weft__ref ref, uint32_t direction, weft__amount x) {
    weft__amount **all = &c->tangents[ref - c->first];
    if (!*all && x.ref) *all = WEFT__NEW(&c->ad->arena, weft__amount, c->directions);
    if (*all) (*all)[direction] = x;
}

static void push(carrier *c, weft__ref ref) { (void)WEFT__PUSH(&c->ad->arena, c->refs, ref); }

// The tangents of each of `values` whose counterpart in `wanted` is active.
static void push_tangents(carrier *c, const weft__ref *values, const bool *wanted, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; wanted[i] && k < c->directions; k++)
            push(c, weft__amount_ref(c->r->w, tangent(c, values[i], k), type_at(c, values[i])));
}

// Hands `refs` out to the values from `first` on whose counterpart in `given` is active.
static void take_tangents(carrier *c, weft__ref first, const bool *given, uint32_t count, const weft__ref *refs) {
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; given[i] && k < c->directions; k++)
            set_tangent(c, first + i, k, (weft__amount){.ref = *refs++});
}

static void apply_slopes(carrier *c) {
    for (uint32_t i = 0; i < c->slopes.list.count; i++) {
        weft__slope slope = c->slopes.list.items[i];
        for (uint32_t k = 0; k < c->directions; k++)
            set_tangent(c, slope.to, k,
                        weft__add_amount(c->r->w, type_at(c, slope.to), tangent(c, slope.to, k),
                                         tangent(c, slope.from, k), slope.factor, slope.condition));
    }
}

static void carry_structure(carrier *c, weft__ref ref) {
    const weft__code *old = &c->r->old;
    const weft__instr *instr = &old->instrs[ref];
    weft__ref leader = instr->op == OP_REPEAT ? instr->link
                       : instr->op == OP_EXIT ? old->instrs[instr->link].link
                                              : ref;
    uint32_t count = instr->op == OP_END ? weft__follower_count(old, ref) : instr->arg_count;
    const bool *active = &c->active[leader + 1];
    if (instr->op != OP_END) push_tangents(c, instr->args, active, count);
    for (uint32_t i = 0; instr->op == OP_END && i < count; i++)
        for (uint32_t k = 0; active[i] && k < c->directions; k++)
            push(c, weft__write_const(c->r->w, type_at(c, ref + 1 + i), 0));
    if (weft__autodiff_failed(c->ad)) return;
    weft__copy_with(c->r, ref, c->refs.items, c->refs.count);
    if (leader == ref && c->refs.count) take_tangents(c, ref + 1, active, count, c->refs.items);
}

static void carry_call(carrier *c, weft__ref ref) {
    weft__autodiff *ad = c->ad;
    const weft__instr *call = &c->r->old.instrs[ref];
    const weft__function_facts *callee = &ad->functions[call->link];
    const weft__function *derived = &ad->unit->functions.items[callee->derived_copy];
    for (uint32_t i = 0; i < call->arg_count; i++) push(c, weft__mapped(c->r, call->args[i]));
    push_tangents(c, call->args, &callee->active[1], call->arg_count);
    uint32_t first_root = c->refs.count, count = ad->unit->functions.items[call->link].result_count;
    for (uint32_t i = first_root; i <= derived->param_count + derived->result_count; i++) push(c, 0);
    if (weft__autodiff_failed(ad)) return;
    weft__ref *results = c->refs.items + derived->param_count;
    weft__passed_shadows(ad, c->r->w, call->link, c->refs.items + first_root);
    weft__write_call(c->r->w, callee->derived_copy, c->refs.items, results);
    for (uint32_t i = 0; i < count; i++) c->r->map[ref + 1 + i] = results[i];
    take_tangents(c, ref + 1, &callee->active[weft__code_of(ad, call->link)->count], count, results + count);
}

// Whether the shadow is known to be absent at the place of an access. After a store it no longer is.
static bool is_untouched(carrier *c, const weft__instr *access) {
    const weft__code *old = &c->r->old;
    uint64_t place[2] = {weft__touched_memory(old, access),
                         old->instrs[access->args[ACCESS_INDEX]].immediate * access->link + access->immediate};
    bool is_known = place[0] && weft__is_const(old, access->args[ACCESS_INDEX]);
    if (!is_known && access->op == OP_STORE) c->is_following = false;
    if (!is_known || !c->is_following || weft__map_get(&c->written, place, sizeof place)) return false;
    void **slot = access->op == OP_STORE ? weft__map_slot(&c->written, &c->ad->arena, place, sizeof place) : NULL;
    if (slot) *slot = c;
    return true;
}

static void carry_access(carrier *c, weft__ref ref) {
    const weft__instr *access = &c->r->old.instrs[ref];
    bool untouched = is_untouched(c, access);
    weft__ref root = weft__local_root(c->ad, c->r, c->function, ref, true);
    for (uint32_t k = 0; k < c->directions; k++) {
        weft__amount stored = access->op == OP_STORE ? tangent(c, access->args[ACCESS_VALUE], k) : (weft__amount){0};
        if (untouched && !stored.ref) continue;
        if (access->op == OP_STORE)
            weft__store_shadow(c->ad, c->r, ref, root, k, stored);
        else
            set_tangent(c, ref, k, weft__load_shadow(c->ad, c->r, ref, root, k));
    }
}

static void start_direction(carrier *c, weft__ref input) {
    const weft__region_of_code *region = &c->ad->region;
    for (uint32_t k = 0; c->function == region->function && k < c->directions; k++) {
        if (c->r->old.instrs[region->gradients.items[k]].args[0] != input) continue;
        weft__amount one = {weft__write_real(c->r->w, type_at(c, input), 1), .is_present = true};
        set_tangent(c, input, k, weft__add_amount(c->r->w, type_at(c, input), tangent(c, input, k), one, 0, 0));
    }
}

static void carry_return(carrier *c, const weft__instr *instr) {
    for (uint32_t i = 0; i < instr->arg_count; i++) push(c, weft__mapped(c->r, instr->args[i]));
    push_tangents(c, instr->args, &c->active[c->r->old.count], instr->arg_count);
    if (!weft__autodiff_failed(c->ad)) weft__write_return(c->r->w, c->refs.items, c->refs.count);
}

static void carry(carrier *c, weft__ref ref) {
    weft__rewriter *r = c->r;
    const weft__instr *instr = &r->old.instrs[ref];
    weft__op op = instr->op;
    r->w->position = instr->position;
    c->refs.count = 0;
    if (c->active[ref] && (op == OP_CALL || weft__op_is(op, IS_OPENER))) c->is_following = false;
    if (op == OP_LOOP || op == OP_REPEAT || op == OP_EXIT || op == OP_END) {
        carry_structure(c, ref);
    } else if (op == OP_RETURN) {
        carry_return(c, instr);
    } else if (!c->active[ref] || weft__op_is(op, IS_OPENER)) {
        weft__copy(r, ref);
    } else if (op == OP_CALL && weft__is_transparent(c->ad, instr->link)) {
        carry_call(c, ref);
    } else if (op == OP_CLEAR || weft__op_is(op, IS_ACCESS)) {
        weft__copy(r, ref);
        if (op == OP_CLEAR) weft__write_clear(r->w, c->ad->memories[weft__touched_memory(&r->old, instr)].shadow);
        if (op != OP_CLEAR) carry_access(c, ref);
    } else {
        if (op == OP_CALL) weft__write_supplied_slopes(c->ad, r, c->active, ref, &c->slopes);
        weft__copy(r, ref);
        if (op != OP_CALL) weft__write_slopes(c->ad, r, c->active, ref, &c->slopes);
        apply_slopes(c);
        if (op == OP_INPUT) start_direction(c, ref);
    }
}

static carrier begin(weft__autodiff *ad, weft__rewriter *r, uint32_t function, weft__ref first, weft__ref end) {
    return (carrier){ad,
                     r,
                     function,
                     ad->region.directions,
                     ad->functions[function].active,
                     first,
                     .tangents = WEFT__NEW(&ad->arena, weft__amount *, end - first)};
}

static void carry_range(carrier *c, weft__ref end) {
    weft__writer *w = c->r->w;
    uint32_t start = w->code.count;
    for (weft__ref ref = c->first; ref < end && !w->failed && !weft__autodiff_failed(c->ad); ref++) {
        if (weft__is_statement(&c->r->old.instrs[ref])) carry(c, ref);
        if (c->ad->region.obstacle && w->code.count - start > MOST_INSTRUCTIONS + 16 * (end - c->first))
            weft__refuse_obstacle(c->ad);
    }
}

static void write_derived(weft__autodiff *ad, uint32_t function) {
    weft__rewriter r;
    weft__writer w;
    uint32_t copy = ad->functions[function].derived_copy, count = ad->unit->functions.items[function].param_count;
    if (!weft__begin_copy(ad, &r, &w, function, copy)) return;
    carrier c = begin(ad, &r, function, 1, r.old.count);
    for (weft__ref param = 1, next = 1 + count; c.tangents && param <= count; param++)
        for (uint32_t k = 0; c.active[param] && k < c.directions; k++)
            set_tangent(&c, param, k, (weft__amount){.ref = next++});
    carry_range(&c, r.old.count);
    weft__finish_copy(ad, &r, copy);
}

void weft__differentiate_forward(weft__autodiff *ad, weft__rewriter *r) {
    const weft__region_of_code *region = &ad->region;
    weft__declare_derived(ad, true);
    for (uint32_t i = 0; i < region->callees.count; i++) write_derived(ad, region->callees.items[i]);
    carrier c = begin(ad, r, region->function, region->first, region->end);
    c.is_following = true;
    weft__clear_shadows(ad, r->w, region->function, region->first, region->end, false);
    carry_range(&c, region->end);
    if (weft__autodiff_failed(ad)) return;

    const weft__instr *backward = &r->old.instrs[region->backward];
    for (uint32_t k = 0; k < c.directions; k++) {
        weft__ref gradient = region->gradients.items[k];
        weft__amount total = {0};
        for (uint32_t i = 0; i < backward->arg_count; i += 2) {
            weft__ref seed = weft__mapped(r, backward->args[i + 1]), counts = weft__write_with(r->w, OP_NE, seed, 0);
            total =
                weft__add_amount(r->w, type_at(&c, gradient), total, tangent(&c, backward->args[i], k), seed, counts);
        }
        r->map[gradient] = weft__final_amount(r->w, total, type_at(&c, gradient));
    }
}
