// Which memories each instruction and function reads and writes, and what else it does. Callees come first in the unit.
#include "ir/launch.h"
#include "passes/autodiff/autodiff.h"
#include "passes/points_to.h"

#include <string.h>

typedef struct touch_list {
    WEFT__LIST(weft__touch) list;
} touch_list;

static weft__touches finished(const touch_list *touches) {
    return (weft__touches){touches->list.items, touches->list.count};
}

static weft__held held_by(weft__type access) {
    return access == TYPE_F32 ? HELD_F32 : access == TYPE_F64 ? HELD_F64 : access == TYPE_U16 ? HELD_HALF : HELD_OTHER;
}

// Nothing that the kernel reads can lie in the buffer that it prints to.
static bool is_ignored(const weft__memory *memory) {
    return memory->space == SPACE_CONSTANT ||
           (memory->space == SPACE_BUFFER && memory->argument_offset == offsetof(weft__launch, print));
}

static void add_root(weft__autodiff *ad, weft__points_to *points_to, uint32_t function, const weft__instr *instr,
                     weft__ref root, touch_list *touches) {
    const weft__code *code = weft__code_of(ad, function);
    weft__pointee known = {.memory = weft__known_root(code, root)};
    uint32_t count = 1;
    const weft__pointee *pointees = known.memory ? &known : weft__pointees(points_to, function, root, &count);
    for (uint32_t i = 0; i < count; i++) {
        const weft__memory *memory = &ad->unit->memories.items[pointees[i].memory];
        weft__memory_facts *facts = &ad->memories[pointees[i].memory];
        bool is_call = instr->op == OP_CALL;
        if (is_ignored(memory) || (is_call && memory->space != SPACE_BUFFER)) continue;
        // The library's functions either read a resource and yield what they find, or write it and yield nothing.
        bool writes = is_call ? !ad->unit->functions.items[instr->link].result_count : instr->op != OP_LOAD;
        bool reads = is_call ? !writes : instr->op != OP_STORE;
        uint8_t held = 1 << held_by(instr->access);
        facts->access_types |= 1 << instr->access;
        facts->is_opaque |= weft__op_is(instr->op, IS_ATOMIC);
        (void)WEFT__PUSH(&ad->pass->scratch, touches->list,
                         (weft__touch){pointees[i].memory, reads ? held : 0, writes ? held : 0, false});
    }
}

static weft__touches touches_of(weft__autodiff *ad, weft__points_to *points_to, uint32_t function, weft__ref ref) {
    const weft__code *code = weft__code_of(ad, function);
    const weft__instr *instr = &code->instrs[ref];
    touch_list touches = {0};
    if (instr->op == OP_CALL && !ad->unit->functions.items[instr->link].external)
        return ad->functions[instr->link].exposed;
    if (instr->op == OP_CLEAR)
        (void)WEFT__PUSH(&ad->pass->scratch, touches.list,
                         (weft__touch){.memory = weft__touched_memory(code, instr), .is_cleared = true});
    if (weft__op_is(instr->op, IS_ACCESS)) add_root(ad, points_to, function, instr, instr->args[ACCESS_ROOT], &touches);
    for (uint32_t i = 0; instr->op == OP_CALL && i < instr->arg_count; i++)
        if (code->instrs[instr->args[i]].type == TYPE_I32)
            add_root(ad, points_to, function, instr, instr->args[i], &touches);
    return finished(&touches);
}

// ---- Sums ----

static weft__ref end_of_region(const weft__code *code, weft__ref parent, weft__ref ref) {
    const weft__instr *opener = &code->instrs[parent];
    if (!parent) return code->count;
    return opener->op == OP_IF && ref < opener->immediate ? (weft__ref)opener->immediate : opener->link;
}

// The entry of a memory in the list of the walk that is under way. NULL if memory ran out.
static weft__touch *entry_of(weft__autodiff *ad, weft__arena *arena, touch_list *sum, uint32_t memory) {
    weft__memory_facts *facts = &ad->memories[memory];
    if (facts->stamp != ad->stamp) {
        if (!WEFT__PUSH(arena, sum->list, (weft__touch){.memory = memory})) return NULL;
        facts->stamp = ad->stamp;
        facts->index = sum->list.count - 1;
        facts->cleared_until = 0;
    }
    return sum->list.items ? &sum->list.items[facts->index] : NULL;
}

weft__touches weft__sum_touches(weft__autodiff *ad, weft__arena *arena, uint32_t function, weft__ref first,
                                weft__ref end, bool only_needed) {
    const weft__function_facts *facts = &ad->functions[function];
    touch_list sum = {0};
    ad->stamp++;
    for (weft__ref ref = first; ref < end; ref++) {
        if (only_needed && !facts->needed[ref] && !facts->active[ref]) continue;
        for (uint32_t i = 0; i < facts->touches[ref].count; i++) {
            weft__touch touch = facts->touches[ref].items[i], *entry = entry_of(ad, arena, &sum, touch.memory);
            weft__ref *cleared_until = &ad->memories[touch.memory].cleared_until;
            if (!entry || ref < *cleared_until) continue;
            if (touch.is_cleared) *cleared_until = end_of_region(weft__code_of(ad, function), facts->parents[ref], ref);
            entry->is_cleared |= touch.is_cleared;
            entry->reads |= touch.reads;
            entry->writes |= touch.writes;
        }
    }
    return finished(&sum);
}

static weft__touches join_exposed(weft__autodiff *ad, weft__touches own, weft__touches more) {
    touch_list sum = {0};
    ad->stamp++;
    for (uint32_t i = 0; i < own.count + more.count; i++) {
        weft__touch touch = i < own.count ? own.items[i] : more.items[i - own.count];
        weft__touch *entry = touch.reads || touch.writes ? entry_of(ad, &ad->pass->scratch, &sum, touch.memory) : NULL;
        if (!entry) continue;
        entry->reads |= touch.reads;
        entry->writes |= touch.writes;
    }
    return finished(&sum);
}

// ---- Functions ----

static bool synchronises(const weft__autodiff *ad, const weft__instr *instr) {
    return instr->op == OP_BARRIER || instr->op == OP_FENCE ||
           (instr->op == OP_CALL && ad->functions[instr->link].synchronises);
}

static bool writes_to(const weft__autodiff *ad, weft__touches touches, weft__space space) {
    for (uint32_t i = 0; i < touches.count; i++)
        if (touches.items[i].writes && weft__space_of(ad, touches.items[i].memory) == space) return true;
    return false;
}

bool weft__may_change(const weft__autodiff *ad, uint32_t function, weft__ref ref, weft__space space) {
    return synchronises(ad, &weft__code_of(ad, function)->instrs[ref]) ||
           writes_to(ad, ad->functions[function].touches[ref], space);
}

static bool is_loud(const weft__autodiff *ad, const weft__instr *instr, weft__touches touches) {
    if (instr->op == OP_CALL) return ad->functions[instr->link].is_loud;
    if (instr->op != OP_STORE) return instr->op != OP_CLEAR && weft__op_is(instr->op, IS_EFFECT);
    return !touches.count || writes_to(ad, touches, SPACE_BUFFER) || writes_to(ad, touches, SPACE_SHARED);
}

static void find_heights(weft__autodiff *ad, uint32_t function) {
    const weft__code *code = weft__code_of(ad, function);
    weft__function_facts *facts = &ad->functions[function];
    for (weft__ref ref = code->count; --ref;) {
        const weft__instr *instr = &code->instrs[ref];
        uint8_t *height = &facts->heights[ref], *outer = &facts->heights[facts->parents[ref]];
        if (instr->op == OP_CALL) *height = ad->functions[instr->link].height;
        if (instr->op == OP_LOOP && *height < UINT8_MAX) ++*height;
        if (*outer < *height) *outer = *height;
    }
    facts->height = facts->heights[0];
}

static bool allocate_facts(weft__autodiff *ad, uint32_t function) {
    const weft__function *described = &ad->unit->functions.items[function];
    const weft__code *code = &described->code;
    weft__function_facts *facts = &ad->functions[function];
    weft__arena *arena = &ad->pass->scratch;
    facts->parents = weft__parents(code, arena);
    facts->exits = weft__exit_chains(code, arena);
    facts->touches = WEFT__NEW(arena, weft__touches, code->count);
    facts->heights = WEFT__NEW(arena, uint8_t, code->count);
    facts->replayed = WEFT__NEW(arena, bool, code->count);
    facts->needed = WEFT__NEW(arena, bool, code->count);
    facts->active = WEFT__NEW(arena, bool, code->count + described->result_count);
    return !arena->failed;
}

static void describe_function(weft__autodiff *ad, weft__points_to *points_to, uint32_t function) {
    const weft__function *described = &ad->unit->functions.items[function];
    const weft__code *code = &described->code;
    weft__function_facts *facts = &ad->functions[function];
    if (described->external) {
        facts->is_loud = !described->result_count;
        facts->has_query = strncmp(described->name, "ray_query_", strlen("ray_query_")) == 0;
        return;
    }
    if (!facts->touches) {
        if (!allocate_facts(ad, function)) return;
        find_heights(ad, function);
    }
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        facts->touches[ref] = touches_of(ad, points_to, function, ref);
        facts->is_loud |= is_loud(ad, instr, facts->touches[ref]);
        facts->synchronises |= synchronises(ad, instr);
        facts->has_query |= instr->op == OP_CALL && ad->functions[instr->link].has_query;
        facts->has_region |=
            instr->op == OP_BACKWARD || (instr->op == OP_CALL && ad->functions[instr->link].has_region);
    }
    // A call of it may come to call its derivative too.
    const weft__function_facts *derivative = &ad->functions[described->derivative];
    facts->has_region |= derivative->has_region;
    facts->has_query |= derivative->has_query;
    facts->exposed = join_exposed(ad, weft__sum_touches(ad, &ad->pass->scratch, function, 1, code->count, false),
                                  derivative->exposed);
}

void weft__find_effects(weft__autodiff *ad) {
    weft__points_to *points_to = weft__find_points_to(ad->unit, &ad->pass->scratch);
    bool has_derivatives = false;
    for (uint32_t i = 1; i < ad->function_count; i++) has_derivatives |= ad->unit->functions.items[i].derivative != 0;
    // A derivative may call its own function, and so comes after it.
    for (int round = 0; round <= has_derivatives; round++)
        for (uint32_t i = 1; i < ad->function_count && !weft__autodiff_failed(ad); i++)
            describe_function(ad, points_to, i);
    for (uint32_t i = 1; i < ad->memory_count; i++) {
        weft__memory_facts *facts = &ad->memories[i];
        bool is_mixed = facts->access_types & (facts->access_types - 1);
        bool may_be_cast = ad->unit->memories.items[i].is_reinterpreted;
        facts->is_opaque |= weft__space_of(ad, i) != SPACE_LOCAL || (may_be_cast && is_mixed);
    }
}
