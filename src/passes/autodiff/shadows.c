// A shadow is its local stretched out: each float there has an amount for each direction here, side by side.
#include "passes/autodiff/autodiff.h"

void weft__add_shadows(weft__autodiff *ad) {
    weft__region_of_code *region = &ad->region;
    for (uint32_t i = 0; i < region->memories.count; i++) {
        const weft__memory *local = &ad->unit->memories.items[region->memories.items[i]];
        weft__memory_facts *facts = &ad->memories[region->memories.items[i]];
        const char *name = facts->active ? weft__arena_format(&ad->arena, "gradient of %s", local->name) : NULL;
        if (name) facts->shadow = weft__add_local(ad, name, local->size * region->directions * region->shadow_scale);
    }
}

void weft__clear_shadows(weft__autodiff *ad, weft__writer *w, uint32_t function, weft__ref first, weft__ref end,
                         bool own) {
    weft__touches touches = weft__sum_touches(ad, &ad->arena, function, first, end, false);
    for (uint32_t i = 0; i < touches.count; i++) {
        uint32_t shadow = ad->memories[touches.items[i].memory].shadow;
        if (shadow && (!own || touches.items[i].is_cleared)) weft__write_clear(w, shadow);
    }
}

weft__ref weft__local_root(const weft__autodiff *ad, weft__rewriter *r, uint32_t function, weft__ref access,
                           bool shadows) {
    weft__writer *w = r->w;
    weft__touches touches = ad->functions[function].touches[access];
    weft__ref old = r->old.instrs[access].args[ACCESS_ROOT], root = weft__mapped(r, old),
              chosen = weft__write_root(w, 0);
    for (uint32_t i = 0; i < touches.count; i++) {
        uint32_t memory = touches.items[i].memory, target = shadows ? ad->memories[memory].shadow : memory;
        if (!target || weft__space_of(ad, memory) != SPACE_LOCAL) continue;
        if (weft__known_root(&r->old, old)) return weft__write_root(w, target);
        weft__ref is_this = weft__write2(w, OP_EQ, root, weft__write_root(w, memory));
        chosen = weft__write3(w, OP_SELECT, is_this, weft__write_root(w, target), chosen);
    }
    return chosen;
}

static weft__ref access_shadow(const weft__autodiff *ad, weft__rewriter *r, weft__ref access, weft__ref root,
                               uint32_t direction, weft__ref value) {
    weft__instr instr = r->old.instrs[access];
    weft__type type = weft__amount_type(instr.access);
    uint32_t stretch = ad->region.directions * ad->region.shadow_scale;
    weft__ref args[4] = {root, weft__mapped(r, instr.args[ACCESS_INDEX])};
    if (stretch > 1) args[ACCESS_INDEX] = weft__write_with(r->w, OP_MUL, args[ACCESS_INDEX], stretch);
    args[ACCESS_GUARD] = weft__mapped(r, instr.args[ACCESS_GUARD]);
    args[ACCESS_VALUE] = value;
    return weft__write(
        r->w, (weft__instr){.op = value ? OP_STORE : OP_LOAD,
                            .type = value ? TYPE_VOID : type,
                            .access = type,
                            .alignment = weft__type_bytes(type),
                            .link = instr.link,
                            .immediate = instr.immediate * stretch + (uint64_t)direction * weft__type_bytes(type),
                            .args = args,
                            .arg_count = value ? 4 : 3});
}

weft__amount weft__load_shadow(const weft__autodiff *ad, weft__rewriter *r, weft__ref access, weft__ref root,
                               uint32_t direction) {
    return weft__amount_from_memory(r->w, access_shadow(ad, r, access, root, direction, 0));
}

void weft__store_shadow(const weft__autodiff *ad, weft__rewriter *r, weft__ref access, weft__ref root,
                        uint32_t direction, weft__amount x) {
    weft__ref stored = weft__amount_to_memory(r->w, x, weft__amount_type(r->old.instrs[access].access));
    access_shadow(ad, r, access, root, direction, stored);
}

uint32_t weft__passed_shadows(const weft__autodiff *ad, weft__writer *w, uint32_t function, weft__ref *roots) {
    weft__touches exposed = ad->functions[function].exposed;
    uint32_t count = 0;
    for (uint32_t i = 0; i < exposed.count; i++) {
        uint32_t shadow = ad->memories[exposed.items[i].memory].shadow;
        if (shadow && roots) roots[count] = weft__write_root(w, shadow);
        count += shadow != 0;
    }
    return count;
}
