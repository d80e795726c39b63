// Finishes a flow: drops the blocks that nothing jumps out of, places each use, and groups local arrays into families.
//
// Each array instruction has storage of its own, and a phi copies its operand's. Two names for one array still see the
// same elements, because a store also goes to each live member of the family that has the same identity at run time.
//
// An array of arrays holds copies of its rows. Families that share rows form a group, and a store is refused if another
// family of its group could see it.
#include "front/js/worklist.h"

static void drop_plain_blocks(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) {
        js_instr *instr = &f->instrs[ref];
        if (f->instrs[instr->region].op == FLOW_NOP) instr->region = f->instrs[instr->region].region;
        if (instr->op != FLOW_BLOCK || instr->index != 1) continue;
        js_instr *last = &f->instrs[instr->link - 1];
        if (last->op == FLOW_EXIT && last->link == ref) instr->op = last->op = f->instrs[instr->link].op = FLOW_NOP;
    }
}

static js_ref find_family(js_flow *f, js_ref ref) {
    for (js_array *array; (array = f->instrs[ref].array)->family && array->family != ref;) {
        js_ref above = f->instrs[array->family].array->family;
        ref = array->family = above ? above : array->family;
    }
    return ref;
}

static void use_at(js_flow *f, js_use *use, js_ref place) {
    use->place = place;
    js_array *array = f->instrs[use->ref].array;
    if (!array) return;
    // A use in a loop keeps an array from outside alive for the whole loop.
    for (js_ref region = f->instrs[place].region; region > use->ref; region = f->instrs[region].region)
        if (f->instrs[region].op == FLOW_LOOP) place = f->instrs[region].link;
    if (place > array->reach) array->reach = place;
}

static void place_uses(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++)
        if (f->instrs[ref].array) f->instrs[ref].array->reach = 0;
    for (js_ref ref = 1; ref < f->count; ref++) {
        js_instr *instr = &f->instrs[ref];
        if (instr->op >= FLOW_EXIT && instr->op <= FLOW_REPEAT)
            for (js_ref phi = js_first_phi(f, instr); js_is_phi(&f->instrs[phi]); phi++)
                use_at(f, &f->instrs[phi].uses[instr->index], ref);
        for (uint32_t i = 0; i < instr->count && !js_is_phi(instr); i++) use_at(f, &instr->uses[i], ref);
    }
}

static void list_uses(js_flow *f) {
    for (js_ref ref = 0; ref < f->count; ref++) f->instrs[ref].first_use = NULL;
    for (js_ref ref = 1; ref < f->count; ref++) {
        for (uint32_t i = 0; i < f->instrs[ref].count; i++) {
            js_use *use = &f->instrs[ref].uses[i];
            use->user = ref;
            use->next = f->instrs[use->ref].first_use;
            f->instrs[use->ref].first_use = use;
        }
    }
}

static void group_arrays(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_instr *phi = &f->instrs[ref];
        for (uint32_t i = 0; phi->op == FLOW_ARRAY_PHI && i < phi->count; i++) {
            if (!phi->uses[i].ref) continue;
            js_ref a = find_family(f, ref), b = find_family(f, phi->uses[i].ref);
            f->instrs[a > b ? a : b].array->family = a > b ? b : a;
        }
    }
    for (js_ref ref = 1; ref < f->count; ref++) {
        js_array *array = f->instrs[ref].array;
        if (!array) continue;
        array->family = find_family(f, ref);
        js_array *first = f->instrs[array->family].array;
        if (first == array) continue;
        array->next = first->next;
        first->next = ref;
        first->has_named_row |= array->has_named_row;
        first->moves_rows |= array->moves_rows;
        first->is_indexed |= array->is_indexed;
        if (array->frozen > FROZEN_ARGUMENT) first->frozen = array->frozen;
    }
}

// An array that may be an argument's must not be written, though the others of its family may be.
static void spread_arguments(js_flow *f) {
    js_schedule_all(f);
    for (js_ref ref; (ref = js_take_scheduled(f));) {
        const js_instr *instr = &f->instrs[ref];
        if (!instr->array || instr->array->frozen != FROZEN_ARGUMENT) continue;
        for (const js_use *use = instr->first_use; use; use = use->next) {
            const js_instr *phi = &f->instrs[use->user];
            if (phi->op != FLOW_ARRAY_PHI || phi->array->frozen) continue;
            phi->array->frozen = FROZEN_ARGUMENT;
            js_schedule(f, use->user);
        }
    }
}

// ---- Shared rows ----

static js_array *group_of(const js_flow *f, js_ref array) {
    js_array *member = js_family_of(f, array)->array, *first = member;
    while (first->group) first = f->instrs[first->group].array;
    if (first != member) member->group = first->family;
    return first;
}

// Notes that the array's family shares a row from `place` on, or from the top of a loop that it outlives. Yields
// whether there is such a loop.
static bool share_from(const js_flow *f, js_ref array, js_ref place) {
    const js_instr *first = js_family_of(f, array);
    js_ref from = place, born = first->op == FLOW_ARRAY_PHI ? first->link - 1 : first->array->family;
    for (js_ref region = f->instrs[place].region; region > born; region = f->instrs[region].region)
        if (f->instrs[region].op == FLOW_LOOP) from = region;
    if (!first->array->shared_from || from < first->array->shared_from) first->array->shared_from = from;
    return from != place;
}

static void group_families(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_array *array = f->instrs[ref].array;
        js_array *family = array ? js_family_of(f, ref)->array : NULL;
        if (family && array->reach > family->last_use) family->last_use = array->reach;
    }
    for (uint32_t i = 0; i < f->shares.count; i++) {
        const js_share *share = &f->shares.items[i];
        js_array *whole = group_of(f, share->whole), *row = share->row ? group_of(f, share->row) : whole;
        bool whole_outlives = share_from(f, share->whole, share->place);
        bool row_outlives = share->row && share_from(f, share->row, share->place);
        const js_array *source = f->instrs[share->row].array;
        whole->repeats_row |=
            row == whole || row->repeats_row || source->frozen || js_family_of(f, share->row)->array->moves_rows ||
            js_family_of(f, share->row)->array->frozen || (whole_outlives && (row_outlives || source->rank > 1));
        if (row != whole) row->group = whole->family;
    }
    for (js_ref ref = 1; ref < f->count; ref++) {
        js_array *family = f->instrs[ref].array;
        if (!family || family->family != ref) continue;
        js_array *first = group_of(f, ref);
        first->has_layers |= family->rank > 2;
        if (first == family) continue;
        family->next_in_group = first->next_in_group;
        first->next_in_group = ref;
    }
}

static bool is_seen_elsewhere(const js_flow *f, js_ref store) {
    js_ref array = f->instrs[store].uses[0].ref;
    const js_array *family = js_family_of(f, array)->array, *group = group_of(f, array);
    if (!family->shared_from || store < family->shared_from) return false;
    if (f->instrs[store].mode == JS_REPLACES_ROW && family->rank == 2 && !group->has_layers) return false;
    if (family->rank > 1 && group->repeats_row) return true;
    for (js_ref ref = group->family; ref; ref = f->instrs[ref].array->next_in_group) {
        const js_array *other = f->instrs[ref].array;
        bool is_live = other->last_use > store || other->frozen == FROZEN_COPY; // a copy's uses are not followed
        if (other != family && other->shared_from < store && is_live) return true;
    }
    return false;
}

static void check_stores(js_flow *f) {
    static const char *const reasons[] = {
        [FROZEN_ARGUMENT] =
            "a kernel cannot write to an argument or constant array: write to a copy, made with slice()",
        [FROZEN_COPY] =
            "a kernel cannot write to an array that is a row of another on some paths only: use slice() to copy the row",
    };
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_instr *store = &f->instrs[ref];
        if (store->op != FLOW_STORE) continue;
        js_array *family = js_family_of(f, store->uses[0].ref)->array;
        js_frozen frozen =
            family->frozen > FROZEN_ARGUMENT ? family->frozen : f->instrs[store->uses[0].ref].array->frozen;
        if (frozen) weft__js_report(f->program, &f->error, WEFT_ERR_COMPILE, store->at, reasons[frozen]);
        if (is_seen_elsewhere(f, ref))
            weft__js_report(
                f->program, &f->error, WEFT_ERR_COMPILE, store->at,
                "a kernel cannot write to an array that shares a row with another: use slice() to copy the row");
        // In JavaScript that name would keep the old row.
        if (store->mode == JS_REPLACES_ROW && family->has_named_row)
            weft__js_report(
                f->program, &f->error, WEFT_ERR_COMPILE, store->at,
                "a kernel cannot replace a row of an array whose rows have names too: assign to its elements");
        if (store->mode == JS_REPLACES_ROW && family->moves_rows)
            weft__js_report(
                f->program, &f->error, WEFT_ERR_COMPILE, store->at,
                "a kernel cannot replace a row of an array whose rows it moves too: assign to its elements");
        family->written = true;
    }
}

// Nothing else follows an array's order: not its phis, its copies, nor an array that it is a layer of.
static void check_moves(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) {
        const js_array *array = f->instrs[ref].array;
        if (!array || !array->moves_rows) continue;
        const js_array *family = js_family_of(f, ref)->array;
        if (family->is_indexed || family->frozen || group_of(f, ref)->has_layers)
            weft__js_report(
                f->program, &f->error, WEFT_ERR_COMPILE, f->instrs[ref].at,
                "a kernel cannot move this array's rows, since it is also chosen among others, or part of another: "
                "swap their elements");
    }
}

bool weft__js_known_element(const js_flow *f, const js_instr *access, uint32_t *place) {
    const js_array *array = f->instrs[access->uses[0].ref].array;
    *place = 0;
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        const js_instr *index = &f->instrs[access->uses[1 + axis].ref];
        if (index->op != FLOW_CONSTANT || !(index->number >= 0 && index->number < array->extents[axis])) return false;
        *place = *place * array->extents[axis] + (uint32_t)index->number;
    }
    return true;
}

// A literal that never changes is only a bundle of values, each with a kind of its own.
static void forward_elements(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) {
        js_instr *element = &f->instrs[ref];
        uint32_t place;
        if (element->op != FLOW_ELEMENT || !weft__js_known_element(f, element, &place)) continue;
        js_ref array = element->uses[0].ref;
        if (f->instrs[array].op != FLOW_ARRAY || js_family_of(f, array)->array->written) continue;
        element->op = FLOW_COPY;
        element->count = 1;
        element->uses[0].ref = f->instrs[array].uses[place].ref;
    }
}

void weft__js_link(js_flow *f) {
    drop_plain_blocks(f);
    group_arrays(f);
    list_uses(f);
    spread_arguments(f);
    place_uses(f); // before any read is forwarded
    group_families(f);
    check_stores(f);
    check_moves(f);
    forward_elements(f);
    list_uses(f);
    place_uses(f);
}
