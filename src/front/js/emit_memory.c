// Reads of the call's arrays, and local arrays. Out of range on any axis, a read gives 0 and a write does nothing.
#include "front/js/emit.h"

// Up to here an index that is not constant picks by comparisons, so that the array can stay in registers.
enum { LONGEST_IN_REGISTERS = 4 };

// An int, which is truncated, and negative or huge for what is no index.
static weft_value index_of(js_emitter *e, const js_instr *instr, uint32_t operand) {
    weft_builder *b = e->b;
    weft_value index = weft__js_operand(e, instr, FORM_BITS, operand);
    if (instr->uses[operand].range.nan) index = weft_max(b, index, weft_float(b, -1));
    return weft_cast(b, WEFT_INT, index);
}

static weft_value is_below(weft_builder *b, weft_value index, weft_value extent) {
    return weft_lt(b, weft_cast(b, WEFT_UINT, index), weft_cast(b, WEFT_UINT, extent));
}

static weft_value only_if(weft_builder *b, weft_value condition, weft_value pointer) {
    return weft_ite(b, condition, pointer, weft_zero(b, weft_value_type(b, pointer)));
}

weft_value weft__js_emit_load(js_emitter *e, const js_instr *load, weft_value further) {
    weft_builder *b = e->b;
    const weft__js_input *input = js_input_of(e->f->call, load->index);
    weft_value offset = 0, inside = weft_boolean(b, true);
    for (uint32_t depth = 0; depth < load->count; depth++) {
        weft_value index = index_of(e, load, depth),
                   extent = e->unknowns[js_extent_of(e->f, load->index, depth) - e->f->unknowns.items];
        bool moves = further && depth + 1 == load->count;
        if (moves) index = weft_add(b, index, further);
        if (moves || weft__js_needs_check(e->f, load, depth)) inside = weft_and(b, inside, is_below(b, index, extent));
        offset = depth ? weft_add(b, weft_mul(b, offset, extent), index) : index;
    }
    weft_value pointer = weft_add(b, only_if(b, inside, e->buffers[load->index]), offset);
    weft_value value =
        weft_load(b, js_components_of(input) > 1 ? weft_member_pointer(b, pointer, load->mode) : pointer, 0);
    if (input->normalized) return weft_div(b, weft_cast(b, WEFT_FLOAT, value), weft_float(b, UINT8_MAX));
    return js_is_whole(load->kinds) ? weft_cast(b, WEFT_INT, value) : value;
}

// The number of an element in its whole array, or one that is out of range.
static weft_value place_of(js_emitter *e, const js_instr *access) {
    weft_builder *b = e->b;
    const js_array *array = e->f->instrs[access->uses[0].ref].array;
    if (array->rank == 1) return index_of(e, access, 1);
    weft_value place = weft_int(b, 0), inside = weft_boolean(b, true);
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        weft_value index = index_of(e, access, 1 + axis), extent = weft_int(b, (int32_t)array->extents[axis]);
        inside = weft_and(b, inside, is_below(b, index, extent));
        place = weft_add(b, weft_mul(b, place, extent), index);
    }
    return weft_ite(b, inside, place, weft_int(b, -1));
}

weft_value weft__js_emit_element(js_emitter *e, const js_instr *element, js_form form) {
    weft_builder *b = e->b;
    js_ref array = element->uses[0].ref;
    uint32_t length = e->f->instrs[array].array->length;
    weft_value home = e->emitted[array].homes[form], place = place_of(e, element);
    if (length > LONGEST_IN_REGISTERS || weft_value_constant(b, place, NULL))
        return weft_load(b, weft_element_pointer(b, home, place), 0);
    weft_value value = weft_zero(b, weft__js_form_type(form));
    for (uint32_t i = 0; i < length; i++)
        value = weft_ite(b, weft_eq(b, place, weft_int(b, (int32_t)i)),
                         weft_load(b, weft_member_pointer(b, home, i), 0), value);
    return value;
}

// `condition` may be 0, for always.
static void store_element(weft_builder *b, weft_value home, uint32_t length, weft_value place, weft_value value,
                          weft_value condition) {
    if (length > LONGEST_IN_REGISTERS || weft_value_constant(b, place, NULL)) {
        weft_value pointer = weft_element_pointer(b, home, place);
        weft_store(b, pointer, 0, condition ? weft_ite(b, condition, value, weft_load(b, pointer, 0)) : value);
        return;
    }
    for (uint32_t i = 0; i < length; i++) {
        weft_value pointer = weft_member_pointer(b, home, i), chosen = weft_eq(b, place, weft_int(b, (int32_t)i));
        weft_store(b, pointer, 0,
                   weft_ite(b, condition ? weft_and(b, condition, chosen) : chosen, value, weft_load(b, pointer, 0)));
    }
}

void weft__js_emit_store(js_emitter *e, js_ref store) {
    weft_builder *b = e->b;
    const js_instr *instrs = e->f->instrs, *instr = &instrs[store];
    js_ref target = instr->uses[0].ref;
    const js_instr *family = js_family_of(e->f, target);
    for (js_form form = 0; form < FORM_COUNT; form++) {
        if (!(family->forms >> form & 1)) continue;
        weft_value place = place_of(e, instr), value = weft__js_operand(e, instr, form, instr->count - 1);
        store_element(b, e->emitted[target].homes[form], family->array->length, place, value, 0);
        for (js_ref other = family->array->family; other; other = instrs[other].array->next) {
            bool are_literals = instrs[other].op == FLOW_ARRAY && instrs[target].op == FLOW_ARRAY;
            if (other == target || are_literals || other > store || instrs[other].array->reach < store) continue;
            weft_value is_same =
                weft_eq(b, weft_load(b, e->emitted[other].identity, 0), weft_load(b, e->emitted[target].identity, 0));
            store_element(b, e->emitted[other].homes[form], family->array->length, place, value, is_same);
        }
    }
}

static bool has_identities(const js_instr *family) {
    return family->forms && family->array->written && family->array->next;
}

static const weft_type *storage_type(weft_builder *b, const js_instr *family, js_form form) {
    return weft_array_type(b, weft__js_form_type(form), family->array->length);
}

void weft__js_declare_array(js_emitter *e, js_ref array) {
    const js_instr *family = js_family_of(e->f, array);
    for (js_form form = 0; form < FORM_COUNT; form++)
        if (family->forms >> form & 1)
            e->emitted[array].homes[form] = weft_variable(e->b, "array", storage_type(e->b, family, form));
    if (has_identities(family)) e->emitted[array].identity = weft_variable(e->b, "identity", WEFT_UINT);
}

// A variable is cleared where it is declared, which takes a shader a turn for each element, and software drivers count
// those. So in a loop, an array that weft__js_fill_array() will write is declared beforehand. If not used, it is
// dropped.
void weft__js_declare_long_arrays(js_emitter *e) {
    const js_instr *instrs = e->f->instrs;
    for (js_ref ref = 1; ref < e->f->count; ref++) {
        if (instrs[ref].op != FLOW_ARRAY || instrs[ref].count < JS_SHORTEST_RUN) continue;
        js_ref region = instrs[ref].region;
        while (region && instrs[region].op != FLOW_LOOP) region = instrs[region].region;
        if (region) weft__js_declare_array(e, ref);
    }
}

void weft__js_emit_array(js_emitter *e, js_ref array) {
    weft_builder *b = e->b;
    const js_instr *instr = &e->f->instrs[array], *family = js_family_of(e->f, array);
    js_emitted *emitted = &e->emitted[array];
    weft_value *elements = family->forms ? WEFT__NEW(&e->f->arena, weft_value, instr->count) : NULL;
    double *bytes = elements ? WEFT__NEW(&e->f->arena, double, instr->count) : NULL;
    if (!bytes) return;
    bool may_be_table = !family->array->written && instr->count > LONGEST_IN_REGISTERS;
    for (js_form form = 0; form < FORM_COUNT; form++) {
        if (!(family->forms >> form & 1)) continue;
        const weft_type *type = storage_type(b, family, form);
        for (uint32_t i = 0; i < instr->count; i++) elements[i] = weft__js_operand(e, instr, form, i);
        weft_value whole = weft_make(b, type, instr->count, elements);
        bool is_constant = weft_value_constant(b, whole, bytes), is_zero = is_constant;
        for (uint64_t i = 0; is_zero && i < weft_type_size(type); i++) is_zero = !((const uint8_t *)bytes)[i];
        weft_value *home = &emitted->homes[form];
        if (is_constant && may_be_table) {
            *home = weft_table(b, "array", type, bytes);
        } else if (is_zero) {
            *home = weft_variable(b, "array", type);
        } else if (weft__js_has_long_run(e, array, form, elements)) {
            if (!*home) *home = weft_variable(b, "array", type);
            weft__js_fill_array(e, array, form, elements);
        } else {
            *home = weft_variable(b, "array", type);
            weft_store(b, *home, 0, whole);
        }
    }
    if (!has_identities(family)) return;
    weft_value identity = weft_add(b, weft_load(b, e->array_count, 0), weft_uint(b, 1));
    emitted->identity = weft_variable(b, "identity", WEFT_UINT);
    weft_store(b, e->array_count, 0, identity);
    weft_store(b, emitted->identity, 0, identity);
}

// Slot FORM_COUNT is the identity.
static weft_value home_of(const js_emitted *array, uint32_t slot) {
    return slot < FORM_COUNT ? array->homes[slot] : array->identity;
}

void weft__js_feed_arrays(js_emitter *e, const js_instr *edge) {
    weft_builder *b = e->b;
    const js_instr *instrs = e->f->instrs;
    js_ref first = js_first_phi(e->f, edge);
    // One phi may be another's operand, so all are read before any is written. An array has no other use for `values`.
    for (uint32_t slot = 0; slot <= FORM_COUNT; slot++)
        for (int writes = 0; writes < 2; writes++)
            for (js_ref phi = first; js_is_phi(&instrs[phi]); phi++) {
                js_ref source = instrs[phi].uses[edge->index].ref;
                weft_value home = home_of(&e->emitted[phi], slot), *held = &e->emitted[phi].values[0];
                if (instrs[phi].op != FLOW_ARRAY_PHI || !home || source == phi) continue;
                if (writes)
                    weft_store(b, home, 0, *held);
                else
                    *held = source ? weft_load(b, home_of(&e->emitted[source], slot), 0)
                                   : weft_zero(b, weft_type_element(weft_value_type(b, home)));
            }
}
