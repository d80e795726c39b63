// Arrays: literals, rows, elements and copies. A row is its array with the indices so far, so naming one costs nothing.
#include "front/js/expand.h"

#include <string.h>

static js_ref first_order(js_expander *x, uint32_t count) {
    js_ref *places = weft__js_allocate(x, count, sizeof(js_ref));
    for (uint32_t i = 0; places && i < count; i++) places[i] = weft__js_literal(x, i + 1);
    return places ? weft__js_new_array(x, &(js_array){1, {count}, .length = count}, places)->ref : 0;
}

const js_value *weft__js_new_array(js_expander *x, const js_array *shape, const js_ref *elements) {
    js_array *array = weft__arena_copy(&x->f->arena, shape, sizeof *shape);
    if (!array) return weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
    if (x->moves_rows && shape->rank == 2) array->order = first_order(x, shape->extents[0]);
    js_value value = {.shape = SHAPE_ARRAY, .rank = shape->rank};
    value.ref = weft__js_write(x, (js_instr){.op = FLOW_ARRAY, .array = array}, shape->length, elements);
    memcpy(value.extents, shape->extents, sizeof value.extents);
    return weft__js_value(x, value);
}

static bool add_axis(js_array *shape, uint32_t extent) {
    if (shape->rank == JS_HIGHEST_RANK || !extent || extent > JS_LONGEST_ARRAY / shape->length) return false;
    shape->extents[shape->rank++] = extent;
    shape->length *= extent;
    return true;
}

bool weft__js_shape_of(const js_expander *x, const js_value *array, js_array *shape) {
    *shape = (js_array){.length = 1};
    if (array->shape == SHAPE_ARRAY) {
        for (uint32_t axis = array->depth; axis < array->rank; axis++) add_axis(shape, array->extents[axis]);
        return true;
    }
    const weft__js_input *first = js_input_of(x->f->call, array->candidates[0]);
    for (uint32_t axis = first->dimensions - array->depth; axis--;) {
        for (uint32_t i = 1; i < array->candidate_count; i++)
            if (js_input_of(x->f->call, array->candidates[i])->size[axis] != first->size[axis]) return false;
        if (!add_axis(shape, first->size[axis])) return false;
    }
    return js_components_of(first) == 1 || add_axis(shape, first->components);
}

// `chosen` where the array is candidate `i`, and `otherwise` where it is an earlier one.
static js_ref choose(js_expander *x, const js_value *array, uint32_t i, js_ref chosen, js_ref otherwise) {
    if (!i) return chosen;
    js_ref is_it = weft__js_binary(x, JS_SAME, array->ref, weft__js_literal(x, array->candidates[i]));
    return weft__js_write(x, (js_instr){.op = FLOW_SELECT}, 3, (js_ref[]){chosen, otherwise, is_it});
}

const js_value *weft__js_length(js_expander *x, const js_value *array) {
    if (array->shape == SHAPE_ARRAY) return weft__js_number(x, weft__js_literal(x, array->extents[array->depth]));
    js_ref length = 0;
    for (uint32_t i = 0; i < array->candidate_count; i++) {
        uint32_t unknown = (uint32_t)(js_extent_of(x->f, array->candidates[i], array->depth) - x->f->unknowns.items);
        length = choose(x, array, i, weft__js_unknown(x, unknown), length);
    }
    return weft__js_number(x, length);
}

static const js_value *load(js_expander *x, const js_value *place) {
    uint32_t count = js_components_of(js_input_of(x->f->call, place->candidates[0]));
    js_ref components[4] = {0};
    for (uint32_t c = 0; c < count; c++)
        for (uint32_t i = 0; i < place->candidate_count; i++) {
            js_instr instr = {.op = FLOW_LOAD, .mode = c, .index = place->candidates[i]};
            components[c] = choose(x, place, i, weft__js_write(x, instr, place->depth, place->indices), components[c]);
        }
    if (count == 1) return weft__js_number(x, components[0]);
    js_value texel = *weft__js_new_array(x, &(js_array){1, {count}, .length = count}, components);
    texel.is_texel = true;
    return weft__js_value(x, texel);
}

// Writes an ELEMENT, or with a value a STORE.
static js_ref write_access(js_expander *x, const js_value *row, js_ref index, js_ref value) {
    js_ref refs[JS_HIGHEST_RANK + 2] = {row->ref};
    memcpy(refs + 1, row->indices, row->depth * sizeof(js_ref));
    refs[row->rank] = index;
    refs[row->rank + 1] = value;
    return weft__js_write(x, (js_instr){.op = value ? FLOW_STORE : FLOW_ELEMENT}, row->rank + 1 + (value != 0), refs);
}

static js_ref access_order(js_expander *x, js_ref order, js_ref index, js_ref place) {
    return write_access(x, &(js_value){.shape = SHAPE_ARRAY, .ref = order, .rank = 1}, index, place);
}

// Where a local array's row is stored. Outside the array that is -1.
static js_ref place_of_row(js_expander *x, const js_value *array, js_ref index) {
    js_array *held = x->f->instrs[array->ref].array;
    if (x->stopped) return index;
    held->is_indexed = x->f->instrs[array->ref].op == FLOW_ARRAY_PHI;
    return held->order ? weft__js_binary(x, '-', access_order(x, held->order, index, 0), weft__js_literal(x, 1))
                       : index;
}

const js_value *weft__js_element(js_expander *x, const js_value *array, js_ref index, js_position at) {
    if (!js_is_array(array)) return weft__js_mismatch(x, array, at, "an array to index");
    index = weft__js_as_integer(x, index);
    if (array->shape == SHAPE_ARRAY && array->depth + 1 == array->rank)
        return weft__js_number(x, write_access(x, array, index, 0));
    if (array->shape == SHAPE_ARRAY && array->rank == 2) index = place_of_row(x, array, index);
    js_value row = *array;
    row.indices[row.depth++] = index;
    bool is_element = row.shape == SHAPE_INPUT && row.depth == js_input_of(x->f->call, row.candidates[0])->dimensions;
    return is_element ? load(x, &row) : weft__js_value(x, row);
}

static js_ref *read_all(js_expander *x, const js_value *value, const js_array *shape, uint32_t axis, js_ref *next) {
    if (axis == shape->rank) {
        *next = value->ref;
        return next + 1;
    }
    for (uint32_t i = 0; i < shape->extents[axis] && !x->stopped; i++)
        next = read_all(x, weft__js_element(x, value, weft__js_literal(x, i), x->at), shape, axis + 1, next);
    return next;
}

js_ref *weft__js_flatten(js_expander *x, const js_value *array, js_array *shape, js_position at) {
    if (!weft__js_shape_of(x, array, shape)) {
        weft__js_fail(x, at, "this array is used as a whole, so it must have one length, from 1 to %d numbers",
                      JS_LONGEST_ARRAY);
        return NULL;
    }
    for (uint32_t i = 0; array->shape == SHAPE_INPUT && i < array->candidate_count; i++)
        for (uint32_t depth = array->depth; depth < js_input_of(x->f->call, array->candidates[i])->dimensions; depth++)
            js_extent_of(x->f, array->candidates[i], depth)->pinned = true;
    js_ref *elements = weft__js_allocate(x, shape->length, sizeof(js_ref));
    if (elements) read_all(x, array, shape, 0, elements);
    return x->stopped ? NULL : elements;
}

void weft__js_expand_item(js_expander *x, js_values *list, const js_node *node) {
    if (node->kind != NODE_SPREAD) {
        weft__js_push_value(x, list, weft__js_expand_expression(x, node));
        return;
    }
    const js_value *array = weft__js_expand_expression(x, node->a);
    js_array shape;
    if (!js_is_array(array))
        weft__js_mismatch(x, array, node->a->at, "an array to spread");
    else if (weft__js_flatten(x, array, &shape, node->at))
        for (uint32_t i = 0; i < shape.extents[0]; i++)
            weft__js_push_value(x, list, weft__js_element(x, array, weft__js_literal(x, i), node->at));
}

// Rows are copied in, so link.c must see to it that no write could tell.
static void note_share(js_expander *x, const js_value *row, js_ref whole) {
    js_share share = {row->shape == SHAPE_ARRAY ? row->ref : 0, whole, x->f->count - 1};
    if (!WEFT__PUSH(&x->f->arena, x->f->shares, share)) weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
}

static void replace_row(js_expander *x, const js_value *row, const js_value *value, js_position at) {
    js_array shape, given;
    weft__js_shape_of(x, row, &shape);
    if (!js_is_array(value) || !weft__js_shape_of(x, value, &given) ||
        memcmp(shape.extents, given.extents, sizeof shape.extents) != 0) {
        weft__js_mismatch(x, value, at, weft__js_describe(x, row));
        return;
    }
    if (shape.rank > 1 || (value->shape == SHAPE_ARRAY && value->depth)) {
        weft__js_fail(
            x, at,
            "a kernel can replace a row only by one of the same array, or by a plain array of numbers: use slice() to copy one");
        return;
    }
    const js_ref *numbers = weft__js_flatten(x, value, &given, at);
    for (uint32_t i = 0; numbers && i < given.length; i++) {
        js_ref store = write_access(x, row, weft__js_literal(x, i), numbers[i]);
        if (store) x->f->instrs[store].mode = JS_REPLACES_ROW;
    }
    note_share(x, value, row->ref);
}

// `m[i] = m[k]` changes only the order, so each row keeps its names.
static bool move_row(js_expander *x, const js_value *array, js_ref index, const js_value *row) {
    if (x->stopped || array->rank != 2 || row->shape != SHAPE_ARRAY || row->ref != array->ref || !row->depth ||
        x->f->instrs[array->ref].op != FLOW_ARRAY)
        return false;
    js_array *held = x->f->instrs[array->ref].array;
    x->has_new_hint |= !x->moves_rows;
    x->moves_rows = held->moves_rows = true;
    if (held->order)
        access_order(x, held->order, weft__js_as_integer(x, index),
                     weft__js_binary(x, '+', row->indices[0], weft__js_literal(x, 1)));
    return true;
}

void weft__js_set_element(js_expander *x, const js_value *array, js_ref index, const js_value *value, js_position at) {
    const js_instr *known = &x->f->instrs[index];
    x->at = at;
    if (!js_is_array(array))
        weft__js_mismatch(x, array, at, "an array to index");
    else if (array->shape == SHAPE_INPUT || array->is_texel)
        weft__js_fail(x, at, "a kernel cannot write to an argument or constant array: return the value instead");
    else if (known->op == FLOW_CONSTANT && known->number >= array->extents[array->depth])
        weft__js_fail(x, at, "this array has %u elements, and a kernel's arrays cannot grow",
                      array->extents[array->depth]);
    else if (array->depth + 1 == array->rank)
        write_access(x, array, weft__js_as_integer(x, index), weft__js_to_number(x, value, at));
    else if (!move_row(x, array, index, value))
        replace_row(x, weft__js_element(x, array, index, at), value, at);
}

static const js_value *array_of_rows(js_expander *x, const js_values *rows, js_position at) {
    js_array whole = {.length = 1}, first, shape;
    bool fits = weft__js_shape_of(x, rows->items[0], &first) && add_axis(&whole, rows->count);
    for (uint32_t axis = 0; axis < first.rank && fits; axis++) fits = add_axis(&whole, first.extents[axis]);
    if (!fits)
        return weft__js_fail(x, at, "a kernel's own array holds at most %d numbers, in %d dimensions", JS_LONGEST_ARRAY,
                             JS_HIGHEST_RANK);
    js_ref *elements = weft__js_allocate(x, whole.length, sizeof(js_ref));
    for (uint32_t i = 0; elements && i < rows->count; i++) {
        const js_value *row = rows->items[i];
        if (!js_is_array(row)) return weft__js_mismatch(x, row, at, "each element to be an array, as the first is");
        const js_ref *numbers = weft__js_flatten(x, row, &shape, at);
        if (!numbers) return &weft__js_failed;
        if (memcmp(shape.extents, first.extents, sizeof shape.extents) != 0)
            return weft__js_fail(x, at, "the rows of an array must all have the same length");
        memcpy(elements + i * first.length, numbers, first.length * sizeof(js_ref));
    }
    x->at = at;
    const js_value *array = elements ? weft__js_new_array(x, &whole, elements) : &weft__js_failed;
    for (uint32_t i = 0; i < rows->count && !x->stopped; i++) note_share(x, rows->items[i], array->ref);
    return array;
}

const js_value *weft__js_array_literal(js_expander *x, const js_node *node) {
    js_values items = {0};
    for (uint32_t i = 0; i < node->list.count; i++) {
        if (!node->list.items[i]) return weft__js_fail(x, node->at, "a kernel's arrays cannot have holes");
        weft__js_expand_item(x, &items, node->list.items[i]);
    }
    if (!items.count)
        return weft__js_fail(x, node->at,
                             "a kernel's arrays cannot grow, so give this one its elements, or write Array(n).fill(0)");
    if (js_is_array(items.items[0])) return array_of_rows(x, &items, node->at);
    if (items.count > JS_LONGEST_ARRAY)
        return weft__js_fail(x, node->at, "a kernel's own array holds at most %d numbers: pass this one as a constant",
                             JS_LONGEST_ARRAY);
    js_ref *elements = weft__js_allocate(x, items.count, sizeof(js_ref));
    if (!elements) return &weft__js_failed;
    for (uint32_t i = 0; i < items.count; i++)
        elements[i] = weft__js_to_number(x, items.items[i], i < node->list.count ? node->list.items[i]->at : node->at);
    return weft__js_new_array(x, &(js_array){1, {items.count}, .length = items.count}, elements);
}
