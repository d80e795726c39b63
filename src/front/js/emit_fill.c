// The first contents of a long local array. A store for each element takes shader compilers minutes, so a run of one
// value, as from fill(), or of another array's elements, as from slice(), is written by a loop.
#include "front/js/emit.h"

// Software drivers limit a thread's turns, so each does this many stores.
enum { STORES_IN_A_TURN = 16 };

typedef struct run {
    uint32_t first, length;
    const js_instr *read; // the LOAD or ELEMENT that a copy starts with; NULL for one value
} run;

static js_ref origin_of(const js_flow *f, js_ref ref) {
    while (f->instrs[ref].op == FLOW_COPY) ref = f->instrs[ref].uses[0].ref;
    return ref;
}

static bool are_equal_constants(const weft_builder *b, weft_value x, weft_value y) {
    uint64_t x_bits = 0, y_bits = 0;
    return weft_value_constant(b, x, &x_bits) && weft_value_constant(b, y, &y_bits) && x_bits == y_bits;
}

// Whether `next` reads `distance` elements further on than `first` does, in one array, or for an input in one row.
static bool reads_further(const js_flow *f, const js_instr *first, const js_instr *next, uint32_t distance) {
    if (next->op != first->op || next->region != first->region) return false;
    uint32_t from, to;
    if (first->op == FLOW_ELEMENT)
        return next->uses[0].ref == first->uses[0].ref && weft__js_known_element(f, first, &from) &&
               weft__js_known_element(f, next, &to) && to == from + distance;
    if (next->index != first->index || next->mode != first->mode) return false;
    uint32_t last = first->count - 1;
    for (uint32_t i = 0; i < last; i++)
        if (next->uses[i].ref != first->uses[i].ref) return false;
    const js_instr *start = &f->instrs[first->uses[last].ref], *index = &f->instrs[next->uses[last].ref];
    return start->op == FLOW_CONSTANT && index->op == FLOW_CONSTANT && index->number == start->number + distance &&
           start->number >= 0 && index->number <= INT32_MAX;
}

// Whether doing this read again, where the array is made, gives its operand `index` with no conversion.
static bool can_read_again(const js_flow *f, js_ref array, js_form form, uint32_t index, js_ref last_store) {
    const js_instr *instr = &f->instrs[array], *read = &f->instrs[instr->uses[index].ref];
    return (read->op == FLOW_LOAD || (read->op == FLOW_ELEMENT && instr->uses[index].ref > last_store)) &&
           read->region == instr->region && read->forms >> form & 1 &&
           weft__js_operand_form(f, instr, form, index) == form && weft__js_working_form(f, read, form) == form;
}

// The last store between the first of the array's reads and the array, or 0.
static js_ref last_store_before(const js_flow *f, js_ref array) {
    const js_instr *instr = &f->instrs[array];
    js_ref first = array;
    for (uint32_t i = 0; i < instr->count; i++)
        if (f->instrs[instr->uses[i].ref].op == FLOW_ELEMENT && instr->uses[i].ref < first) first = instr->uses[i].ref;
    for (js_ref ref = array; ref > first; ref--)
        if (f->instrs[ref].op == FLOW_STORE) return ref;
    return 0;
}

static run run_at(js_emitter *e, js_ref array, js_form form, const weft_value *elements, uint32_t first,
                  js_ref last_store) {
    const js_flow *f = e->f;
    const js_use *uses = f->instrs[array].uses;
    uint32_t count = f->instrs[array].count, end = first + 1;
    while (end < count && (origin_of(f, uses[end].ref) == origin_of(f, uses[first].ref) ||
                           are_equal_constants(e->b, elements[end], elements[first])))
        end++;
    if (end > first + 1 || !can_read_again(f, array, form, first, last_store)) return (run){first, end - first, NULL};
    const js_instr *read = &f->instrs[uses[first].ref];
    while (end < count && can_read_again(f, array, form, end, last_store) &&
           reads_further(f, read, &f->instrs[uses[end].ref], end - first))
        end++;
    return (run){first, end - first, read};
}

bool weft__js_has_long_run(js_emitter *e, js_ref array, js_form form, const weft_value *elements) {
    uint32_t count = e->f->instrs[array].count;
    js_ref last_store = count < JS_SHORTEST_RUN ? 0 : last_store_before(e->f, array);
    for (uint32_t first = 0, length; first + JS_SHORTEST_RUN <= count; first += length) {
        length = run_at(e, array, form, elements, first, last_store).length;
        if (length >= JS_SHORTEST_RUN) return true;
    }
    return false;
}

static weft_value read_further(js_emitter *e, const js_instr *read, js_form form, weft_value further) {
    if (read->op == FLOW_LOAD) return weft__js_emit_load(e, read, further);
    uint32_t place = 0;
    weft__js_known_element(e->f, read, &place);
    weft_value index = weft_add(e->b, weft_int(e->b, (int32_t)place), further);
    return weft_load(e->b, weft_element_pointer(e->b, e->emitted[read->uses[0].ref].homes[form], index), 0);
}

// Yields how many elements it wrote.
static uint32_t emit_loop(js_emitter *e, weft_value home, js_form form, run r, weft_value value) {
    weft_builder *b = e->b;
    uint32_t turns = r.length / STORES_IN_A_TURN;
    weft_value turn = weft_for(b, 0, weft_int(b, (int32_t)turns), 0, NULL);
    for (int32_t i = 0; i < STORES_IN_A_TURN; i++) {
        weft_value further = weft_add(b, weft_mul(b, turn, weft_int(b, STORES_IN_A_TURN)), weft_int(b, i));
        weft_value pointer = weft_element_pointer(b, home, weft_add(b, weft_int(b, (int32_t)r.first), further));
        weft_store(b, pointer, 0, r.read ? read_further(e, r.read, form, further) : value);
    }
    weft_end(b);
    return turns * STORES_IN_A_TURN;
}

void weft__js_fill_array(js_emitter *e, js_ref array, js_form form, const weft_value *elements) {
    weft_value home = e->emitted[array].homes[form];
    js_ref last_store = last_store_before(e->f, array);
    for (uint32_t next = 0; next < e->f->instrs[array].count;) {
        run r = run_at(e, array, form, elements, next, last_store);
        if (r.length >= JS_SHORTEST_RUN) next += emit_loop(e, home, form, r, elements[next]);
        for (; next < r.first + r.length; next++)
            weft_store(e->b, weft_member_pointer(e->b, home, next), 0, elements[next]);
    }
}
