// The functions and locals that differentiation adds to a unit, and its errors.
#include "builder/module.h"
#include "passes/autodiff/autodiff.h"

void weft__autodiff_refuse(weft__autodiff *ad, weft_status status, const weft__instr *where, const char *message) {
    if (!message) weft__fail_memory(&ad->pass->error);
    if (message)
        weft__fail_at(&ad->pass->error, status, weft__module_place(ad->unit->module, where->position), message);
}

void weft__refuse_obstacle(weft__autodiff *ad) {
    const weft__region_of_code *region = &ad->region;
    weft__autodiff_refuse(ad, WEFT_ERR_COMPILE, region->obstacle,
                          weft__arena_format(&ad->arena,
                                             "cannot differentiate this: %s, and the gradients by %u inputs are too "
                                             "much to carry forward instead",
                                             region->why, region->gradients.count));
}

uint32_t weft__add_local(weft__autodiff *ad, const char *name, uint64_t size) {
    if (weft__autodiff_failed(ad)) return 0;
    uint32_t memory = weft__unit_add_memory(
        ad->unit, (weft__memory){.space = SPACE_LOCAL, .name = name, .size = size, .alignment = 16});
    if (!memory) ad->arena.failed = true;
    return memory;
}

uint32_t weft__declare_copy(weft__autodiff *ad, uint32_t original, const weft__type_list *more) {
    weft__function copy = ad->unit->functions.items[original];
    uint8_t *params = WEFT__NEW(&ad->arena, uint8_t, copy.param_count + more->params.count);
    if (weft__autodiff_failed(ad)) return 0;
    for (uint32_t i = 0; i < copy.param_count; i++) params[i] = copy.param_types[i];
    for (uint32_t i = 0; i < more->params.count; i++) params[copy.param_count++] = more->params.items[i];
    copy.param_types = params;
    copy.result_types = more->results.items;
    copy.result_count = more->results.count;
    copy.derivative = 0;
    uint32_t number = weft__unit_add_function(ad->unit, copy);
    if (!number) ad->arena.failed = true;
    return number;
}

static void declare_derived(weft__autodiff *ad, uint32_t function, bool forward) {
    const weft__function *original = &ad->unit->functions.items[function];
    weft__function_facts *facts = &ad->functions[function];
    weft__type_list more = {0};
    uint32_t directions = ad->region.directions;
    for (uint32_t i = 0; forward && i < original->result_count; i++)
        (void)WEFT__PUSH(&ad->arena, more.results, original->result_types[i]);
    for (uint32_t i = 0; i < original->param_count; i++)
        for (uint32_t k = 0; facts->active[1 + i] && k < directions; k++) {
            weft__type type = weft__amount_type(original->param_types[i]);
            (void)(forward ? WEFT__PUSH(&ad->arena, more.params, type) : WEFT__PUSH(&ad->arena, more.results, type));
        }
    for (uint32_t i = 0; i < original->result_count; i++)
        for (uint32_t k = 0; facts->active[original->code.count + i] && k < directions; k++) {
            weft__type type = weft__amount_type(original->result_types[i]);
            (void)(forward ? WEFT__PUSH(&ad->arena, more.results, type) : WEFT__PUSH(&ad->arena, more.params, type));
        }
    for (uint32_t i = weft__passed_shadows(ad, NULL, function, NULL); i; i--)
        (void)WEFT__PUSH(&ad->arena, more.params, TYPE_I32);
    facts->derived_copy = weft__declare_copy(ad, function, &more);
}

void weft__declare_derived(weft__autodiff *ad, bool forward) {
    for (uint32_t i = 0; i < ad->region.callees.count; i++) declare_derived(ad, ad->region.callees.items[i], forward);
}

bool weft__begin_copy(weft__autodiff *ad, weft__rewriter *r, weft__writer *w, uint32_t original, uint32_t copy) {
    *r = (weft__rewriter){.pass = ad->pass, .w = w, .old = *weft__code_of(ad, original)};
    r->map = WEFT__NEW(&ad->arena, weft__ref, r->old.count);
    if (weft__autodiff_failed(ad)) return false;
    const weft__function *function = &ad->unit->functions.items[copy];
    weft__writer_begin(w, ad->unit, function->param_types, function->param_count);
    w->simplify = true;
    if (w->failed) {
        weft__finish_copy(ad, r, copy);
        return false;
    }
    for (weft__ref param = 1; param <= ad->unit->functions.items[original].param_count; param++) r->map[param] = param;
    return true;
}

void weft__finish_copy(weft__autodiff *ad, weft__rewriter *r, uint32_t copy) {
    r->w->failed |= weft__autodiff_failed(ad);
    if (!weft__writer_finish(r->w, &ad->unit->functions.items[copy].code)) weft__fail_memory(&ad->pass->error);
}

weft__ref weft__access_local(weft__writer *w, uint32_t memory, weft__type access, weft__ref index, uint32_t scale,
                             uint64_t offset, weft__ref value) {
    if (!memory) w->failed = true; // it could not be added
    weft__ref args[4] = {weft__write_root(w, memory)};
    args[ACCESS_INDEX] = index ? index : weft__write_const(w, TYPE_I32, 0);
    args[ACCESS_GUARD] = weft__write_const(w, TYPE_BOOL, 1);
    args[ACCESS_VALUE] = value;
    return weft__write(w, (weft__instr){.op = value ? OP_STORE : OP_LOAD,
                                        .type = value ? TYPE_VOID : weft__loaded_type(access),
                                        .access = access,
                                        .alignment = weft__type_bytes(access),
                                        .link = scale,
                                        .immediate = offset,
                                        .args = args,
                                        .arg_count = value ? 4 : 3});
}

void weft__write_clear(weft__writer *w, uint32_t memory) {
    if (!memory) w->failed = true;
    weft__ref root = weft__write_root(w, memory);
    weft__write(w, (weft__instr){.op = OP_CLEAR, .args = &root, .arg_count = 1});
}
