// Constructs, the edges that leave them, and the phis where paths meet.
//
// A layout is a value without its instructions: what all the values that meet have in common.
#include "front/js/expand.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_MERGED_COPY = 16, TOP_OF_LOOP = 1 << 30, ANY_CELL = 1 << 29 };

static bool is_absent(const js_value *value) { return value->shape <= SHAPE_UNDEFINED; }
static bool has_phis(const js_value *layout) { return layout->shape >= SHAPE_NUMBER && layout->shape <= SHAPE_INPUT; }

static bool has_candidate(const js_value *value, uint16_t input) {
    for (uint32_t i = 0; i < value->candidate_count; i++)
        if (value->candidates[i] == input) return true;
    return false;
}

static bool inputs_are_alike(const js_expander *x, const js_value *a, const js_value *b) {
    const weft__js_input *first = js_input_of(x->f->call, a->candidates[0]),
                         *second = js_input_of(x->f->call, b->candidates[0]);
    return a->depth == b->depth && first->dimensions == second->dimensions &&
           js_components_of(first) == js_components_of(second);
}

// Whether `value` can be an operand of the layout's phis as it is.
static bool fits(const js_value *layout, const js_value *value) {
    if (layout->shape == SHAPE_CONFLICT || (is_absent(value) && value->shape <= layout->shape)) return true;
    if (layout->shape != value->shape) return false;
    switch (layout->shape) {
    case SHAPE_ARRAY:
        return layout->depth == value->depth && layout->rank == value->rank &&
               !memcmp(layout->extents, value->extents, sizeof value->extents);
    case SHAPE_INPUT:
        for (uint32_t i = 0; i < value->candidate_count; i++)
            if (!has_candidate(layout, value->candidates[i])) return false;
        return layout->depth == value->depth;
    case SHAPE_FUNCTION: return layout->function == value->function && layout->frame == value->frame;
    case SHAPE_NUMBER: return true;
    default: return layout->index == value->index;
    }
}

static js_value conflict(js_expander *x, const js_value *a, const js_value *b) {
    const char *first = weft__js_describe(x, a), *second = weft__js_describe(x, b);
    const char *text = weft__arena_format(&x->lasting, "%s on one path and %s on another", first,
                                          strcmp(first, second) ? second : "a different one");
    if (!text) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    return (js_value){.shape = SHAPE_CONFLICT, .conflict = text ? text : ""};
}

static js_value join(js_expander *x, const js_value *a, const js_value *b) {
    if (fits(a, b)) return *a;
    if (fits(b, a)) return *b;
    if (a->shape == SHAPE_INPUT && b->shape == SHAPE_INPUT && inputs_are_alike(x, a, b)) {
        js_value both = *a;
        for (uint32_t i = 0; i < b->candidate_count; i++) {
            if (has_candidate(a, b->candidates[i])) continue;
            if (both.candidate_count == JS_MOST_CANDIDATES) return conflict(x, a, b);
            both.candidates[both.candidate_count++] = b->candidates[i];
        }
        return both;
    }
    // Short arrays of one shape that are held in different ways meet as copies.
    js_array first, second;
    if (!js_is_array(a) || !js_is_array(b) || !weft__js_shape_of(x, a, &first) || !weft__js_shape_of(x, b, &second) ||
        first.length > LONGEST_MERGED_COPY || memcmp(first.extents, second.extents, sizeof first.extents) != 0)
        return conflict(x, a, b);
    js_value plain = {.shape = SHAPE_ARRAY, .rank = first.rank};
    memcpy(plain.extents, first.extents, sizeof plain.extents);
    return plain;
}

typedef struct hint_key {
    uint64_t path, role;
    const js_node *node;
    const js_symbol *symbol;
} hint_key;

// `place` is that of a cell, or one past the last for the result.
static hint_key key_of(const js_expander *x, const js_label *label, uint32_t role, uint32_t place) {
    return (hint_key){label->path, role, label->node, place < label->cell_count ? x->cells.items[place]->symbol : NULL};
}

// Says that some cell of the same construct has a hint.
static hint_key mark_of(hint_key key) { return (hint_key){key.path, key.role | ANY_CELL, key.node, NULL}; }

static const js_value *find_hint(const js_expander *x, hint_key key) {
    return x->hints.count ? weft__map_get(&x->hints, &key, sizeof key) : NULL;
}

static void set_hint(js_expander *x, hint_key key, js_value layout) {
    // A closure belongs to one run.
    if (layout.shape == SHAPE_FUNCTION) layout = conflict(x, &layout, x->undefined);
    void **slot = weft__map_slot(&x->hints, &x->lasting, &key, sizeof key);
    if (slot) *slot = weft__arena_copy(&x->lasting, &layout, sizeof layout);
    key = mark_of(key);
    slot = weft__map_slot(&x->hints, &x->lasting, &key, sizeof key);
    if (slot && !*slot) *slot = weft__arena_copy(&x->lasting, &layout, sizeof layout);
    if (x->lasting.failed) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    x->has_new_hint = true;
}

// Copies an array if the place where it is going wants that.
static const js_value *conform(js_expander *x, hint_key key, const js_value *value) {
    const js_value *hint = js_is_array(value) ? find_hint(x, key) : NULL;
    js_array shape;
    if (!hint || hint->shape != SHAPE_ARRAY || hint->depth || fits(hint, value) ||
        !weft__js_shape_of(x, value, &shape) || memcmp(shape.extents, hint->extents, sizeof shape.extents) != 0)
        return value;
    const js_ref *elements = weft__js_flatten(x, value, &shape, x->at);
    if (!elements) return &weft__js_failed;
    shape.frozen = value->shape == SHAPE_ARRAY ? FROZEN_COPY : FROZEN_ARGUMENT;
    if (value->shape == SHAPE_ARRAY) x->f->instrs[value->ref].array->frozen = FROZEN_COPY;
    return weft__js_new_array(x, &shape, elements);
}

// A value's instructions are its parts: part 0 is its ref, and the rest are its indices.
static js_ref part_of(const js_expander *x, const js_value *layout, const js_value *value, uint32_t part) {
    if (!is_absent(value)) return part ? value->indices[part - 1] : value->ref;
    if (layout->shape == SHAPE_NUMBER) return x->undefined->ref;
    return layout->shape == SHAPE_ARRAY && !part ? 0 : x->zero->ref;
}

static js_ref write_phi(js_expander *x, const js_label *label, const js_value *layout, uint32_t part, uint32_t count) {
    js_instr phi = {.op = FLOW_PHI, .link = label->opener};
    if (layout->shape == SHAPE_ARRAY && !part) {
        js_array shape = {.rank = layout->rank, .length = 1};
        for (uint32_t axis = 0; axis < shape.rank; axis++) shape.length *= shape.extents[axis] = layout->extents[axis];
        phi.op = FLOW_ARRAY_PHI;
        phi.array = weft__arena_copy(&x->f->arena, &shape, sizeof shape);
        if (!phi.array) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    }
    return weft__js_write(x, phi, count, NULL);
}

static void set_part(js_value *value, uint32_t part, js_ref ref) {
    *(part ? &value->indices[part - 1] : &value->ref) = ref;
}

static void feed(js_expander *x, const js_value *merged, uint32_t edge, const js_value *value) {
    for (uint32_t part = 0; has_phis(merged) && part <= merged->depth && !x->stopped; part++)
        x->f->instrs[part_of(x, merged, merged, part)].uses[edge].ref = part_of(x, merged, value, part);
}

// With no change, the result.
static const js_value *value_on(const js_edge *edge, const js_change *change) {
    return !change ? edge->result : change->link < edge->count ? edge->values[change->link] : change->value;
}

static const js_value *merge(js_expander *x, const js_label *label, const js_change *change) {
    const js_edge *edges = label->edges.items;
    const js_value *first = value_on(edges, change);
    uint32_t count = label->edges.count, same = 1;
    while (same < count && value_on(&edges[same], change) == first) same++;
    if (same == count) return first;

    js_value merged = *first;
    for (uint32_t i = 1; i < count; i++) merged = join(x, &merged, value_on(&edges[i], change));
    if (merged.shape == SHAPE_ARRAY) merged.is_texel = false;
    for (uint32_t i = 0; i < count; i++)
        if (!fits(&merged, value_on(&edges[i], change))) {
            set_hint(x, key_of(x, label, label->role, change ? change->place : label->cell_count), merged);
            return &weft__js_failed;
        }
    for (uint32_t part = 0; has_phis(&merged) && part <= merged.depth; part++) {
        js_ref ref = part_of(x, &merged, first, part);
        for (same = 1; same < count && part_of(x, &merged, value_on(&edges[same], change), part) == ref;) same++;
        if (same < count) ref = write_phi(x, label, &merged, part, count);
        for (uint32_t i = 0; same < count && i < count && !x->stopped; i++)
            x->f->instrs[ref].uses[i].ref = part_of(x, &merged, value_on(&edges[i], change), part);
        set_part(&merged, part, ref);
    }
    return weft__js_value(x, merged);
}

// ---- What changes ----

static void push_change(js_expander *x, js_changes *list, js_change change) {
    if (!WEFT__PUSH(&x->arena, *list, change)) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
}

static void note_change(js_expander *x, js_cell *cell) {
    push_change(x, &x->journal, (js_change){cell->place, cell->last_change, cell->value});
    cell->last_change = x->journal.count;
}

void weft__js_assign(js_expander *x, js_cell *cell, const js_value *value) {
    if (cell->is_tracked && cell->value != value && weft__js_has_room(x)) note_change(x, cell);
    cell->value = value;
}

static void read_journal(js_expander *x, js_label *label) {
    for (; label->journal_read < x->journal.count && !x->stopped; label->journal_read++) {
        js_change change = x->journal.items[label->journal_read];
        if (change.place < label->cell_count && change.link <= label->journal_start)
            push_change(x, &label->changes, (js_change){change.place, label->changes.count, change.value});
    }
}

static int by_place(const void *left, const void *right) {
    uint32_t a = ((const js_change *)left)->place, b = ((const js_change *)right)->place;
    return (a > b) - (a < b);
}

static void sort_by_place(js_changes *list) {
    if (list->count > 1) qsort(list->items, list->count, sizeof(js_change), by_place);
}

// ---- Constructs ----

static void carry(js_expander *x, js_label *loop, const js_cell *cell) {
    bool in_scope = cell->place < loop->cell_count && x->cells.items[cell->place] == cell;
    if (in_scope && cell->value->shape != SHAPE_UNSET && weft__js_has_room(x))
        push_change(x, &loop->carried, (js_change){.place = cell->place});
}

// Leaves in `carried` the values that enter the loop's phis.
static void prepare_loop(js_expander *x, js_label *loop) {
    for (uint32_t i = loop->node->first_write; i < loop->node->last_write; i++) {
        const js_symbol *symbol = x->f->program->writes.items[i];
        if (symbol->owner == x->frame->function) carry(x, loop, &x->frame->cells[symbol->slot]);
    }
    for (uint32_t i = 0; i < x->open_to_closures.count; i++) carry(x, loop, x->open_to_closures.items[i]);
    const js_cell *newest = loop->cell_count ? x->cells.items[loop->cell_count - 1] : NULL;
    if (newest && !newest->symbol) carry(x, loop, newest);

    sort_by_place(&loop->carried);
    js_change *carried = loop->carried.items;
    uint32_t count = 0;
    for (uint32_t i = 0; i < loop->carried.count; i++) {
        uint32_t place = carried[i].place;
        if (count && carried[count - 1].place == place) continue;
        const js_value *first = conform(x, key_of(x, loop, TOP_OF_LOOP, place), x->cells.items[place]->value);
        carried[count++] = (js_change){.place = place, .value = first};
    }
    loop->carried.count = count;
    weft__js_write(x, (js_instr){.op = FLOW_ENTER, .link = x->f->count + 1}, 0, NULL);
}

// Replaces those values by the phis.
static void start_loop(js_expander *x, js_label *loop) {
    for (uint32_t i = 0; i < loop->carried.count; i++) {
        js_change *carried = &loop->carried.items[i];
        const js_value *first = carried->value;
        hint_key key = key_of(x, loop, TOP_OF_LOOP, carried->place);
        const js_value *hint = find_hint(x, key);
        js_value merged = hint ? join(x, hint, first) : *first;
        if (!fits(&merged, first)) {
            set_hint(x, key, merged);
            first = &weft__js_failed;
        }
        for (uint32_t part = 0; has_phis(&merged) && part <= merged.depth; part++)
            set_part(&merged, part, write_phi(x, loop, &merged, part, 2));
        if (merged.shape == SHAPE_ARRAY) merged.is_texel = false;
        feed(x, &merged, 0, first);
        feed(x, &merged, 1, &merged); // in case nothing comes round
        carried->value = merged.shape == SHAPE_UNDEFINED ? x->undefined : weft__js_value(x, merged);
        weft__js_assign(x, x->cells.items[carried->place], carried->value);
    }
}

void weft__js_open(js_expander *x, js_label *label, js_op op, js_ref condition, const js_node *node, uint32_t role) {
    *label =
        (js_label){node, role, x->frame->path, .region = x->region, .cell_count = x->cells.count, .was_dead = x->dead};
    label->journal_start = label->journal_read = x->journal.count;
    if (!weft__js_has_room(x)) return;
    // A hint may want a copy of an array on a path that leaves it alone.
    if (find_hint(x, mark_of(key_of(x, label, role, label->cell_count))))
        for (uint32_t i = 0; i < label->cell_count; i++)
            if (js_is_array(x->cells.items[i]->value)) note_change(x, x->cells.items[i]);
    if (op == FLOW_LOOP) prepare_loop(x, label);
    x->region = label->opener = weft__js_write(x, (js_instr){.op = op}, op == FLOW_IF, &condition);
    if (op == FLOW_LOOP) start_loop(x, label);
}

void weft__js_exit(js_expander *x, js_label *label, const js_value *result) {
    if (x->dead) return;
    read_journal(x, label);
    js_edge edge = {weft__js_allocate(x, label->changes.count, sizeof(js_value *)), .count = label->changes.count};
    if (!edge.values) return;
    for (uint32_t i = 0; i < edge.count; i++) {
        uint32_t place = label->changes.items[i].place;
        edge.values[i] = conform(x, key_of(x, label, label->role, place), x->cells.items[place]->value);
    }
    edge.result = conform(x, key_of(x, label, label->role, label->cell_count), result ? result : x->undefined);
    weft__js_write(x, (js_instr){.op = FLOW_EXIT, .link = label->opener, .index = label->edges.count}, 0, NULL);
    if (!WEFT__PUSH(&x->arena, label->edges, edge)) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    x->dead = true;
}

void weft__js_repeat(js_expander *x, js_label *loop) {
    if (x->dead) return;
    for (uint32_t i = 0; i < loop->carried.count; i++) {
        const js_value *merged = loop->carried.items[i].value;
        uint32_t place = loop->carried.items[i].place;
        hint_key key = key_of(x, loop, TOP_OF_LOOP, place);
        const js_value *next = conform(x, key, x->cells.items[place]->value);
        if (fits(merged, next))
            feed(x, merged, 1, next);
        else if (merged->shape != SHAPE_FAILED)
            set_hint(x, key, join(x, merged, next));
    }
    weft__js_write(x, (js_instr){.op = FLOW_REPEAT, .link = loop->opener, .index = 1}, 0, NULL);
    x->dead = true;
}

static js_ref close_region(js_expander *x, const js_label *label, js_op op) {
    js_ref region = x->region;
    x->region = label->region;
    js_ref closer = weft__js_write(x, (js_instr){.op = op, .link = label->opener}, 0, NULL);
    if (closer) x->f->instrs[region].closer = closer;
    return closer;
}

void weft__js_else(js_expander *x, js_label *label) {
    js_ref region = close_region(x, label, FLOW_ELSE);
    if (!region) return;
    x->region = region;
    x->dead = label->was_dead;
    read_journal(x, label);
    for (uint32_t i = 0; i < label->changes.count; i++)
        weft__js_assign(x, x->cells.items[label->changes.items[i].place], label->changes.items[i].value);
}

const js_value *weft__js_close(js_expander *x, js_label *label) {
    js_ref end = close_region(x, label, FLOW_END);
    if (!end) return &weft__js_failed;
    js_instr *opener = &x->f->instrs[label->opener];
    opener->link = end;
    opener->index = label->edges.count;
    x->dead = !label->edges.count;
    if (x->dead) return x->undefined;
    read_journal(x, label);
    sort_by_place(&label->changes);
    for (uint32_t i = 0; i < label->changes.count; i++) {
        const js_change *change = &label->changes.items[i];
        weft__js_assign(x, x->cells.items[change->place], merge(x, label, change));
    }
    return merge(x, label, NULL);
}
