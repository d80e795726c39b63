// Writes the code for a lane of a pass's operand, by asking each step for the lanes that it needs of its own operands.
// That is what fuses across gathers, swizzles and folds. Splitting has bounded the depth and the repetition.
//
// A narrow step is only ever computed at constant lanes, and a wide one also at lanes that are chosen at run time.
#include "array/emit.h"

#include <stdio.h>

// A constant lane, or if `value` is not 0 that one.
typedef struct position {
    weft_value value;
    uint32_t constant;
} position;

// Lanes that no row has, under which a step keeps what its lanes share.
enum { SHARED_FIRST = -1, SHARED_SECOND = -2 };

typedef struct emitted {
    weft_value row;
    position lane;
    weft_value value;
    uint32_t step, previous; // the step's entry before this one, from 1
} emitted;

typedef struct step_state {
    weft_value buffer, table;
    weft_value *numbers;
    weft_function function;
    uint32_t latest; // entry, from 1
} step_state;

typedef struct weft__emitter {
    weft__lane_writer w;
    weft__pass *pass;
    step_state *states;
    WEFT__LIST(emitted) entries; // values that are in scope
    weft_value row_zero;
    bool is_flat; // a "row" is the index of an element
} emitter;

static position at(uint32_t lane) { return (position){.constant = lane}; }
static position chosen(weft_value lane) { return (position){.value = lane}; }
static weft_value value_of(weft_builder *b, position p) { return p.value ? p.value : weft_int(b, (int32_t)p.constant); }
static weft_value zero_of(weft_builder *b, const weft__step *step) {
    return weft_zero(b, weft__dtype_scalar(weft__dtype_widened(step->dtype)));
}

// ---- Sharing values ----

static weft_value recall(const emitter *e, const weft__step *step, weft_value row, position lane) {
    for (uint32_t i = e->states[step->local].latest; i; i = e->entries.items[i - 1].previous) {
        const emitted *entry = &e->entries.items[i - 1];
        if (entry->row == row && entry->lane.value == lane.value && entry->lane.constant == lane.constant)
            return entry->value;
    }
    return 0;
}

static weft_value remember(emitter *e, const weft__step *step, weft_value row, position lane, weft_value value) {
    step_state *state = &e->states[step->local];
    if (WEFT__PUSH(e->pass->arena, e->entries, (emitted){row, lane, value, step->local, state->latest}))
        state->latest = e->entries.count;
    else
        weft_builder_fail(e->w.b, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    return value;
}

static void forget_since(emitter *e, uint32_t count) {
    while (e->entries.count > count) {
        const emitted *entry = &e->entries.items[--e->entries.count];
        e->states[entry->step].latest = entry->previous;
    }
}

// ---- Steps ----

static weft_value emit(emitter *e, const weft__step *step, weft_value row, position lane);

static weft__lane operand_lane(emitter *e, const weft__step *step, uint32_t index, weft_value row, position lane) {
    const weft__step *operand = step->operands[index];
    return (weft__lane){emit(e, operand, row, lane), operand->dtype, operand->is_normalized};
}

static weft_value load(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    weft_value buffer = e->states[step->local].buffer, index = row;
    if (!buffer) return zero_of(b, step);
    if (step->is_constant) {
        index = value_of(b, lane);
    } else if (!e->is_flat) {
        int32_t stride = (int32_t)(step->rows.stride / weft_dtype_width(step->dtype));
        index = weft_add(b, weft_mul(b, row, weft_int(b, stride)), value_of(b, lane));
    }
    return weft_cast(b, weft__dtype_scalar(weft__dtype_widened(step->dtype)), weft_load(b, buffer, index));
}

// For a lane whose value may go unused: one that exists, so that validation has nothing to report.
static position within(weft_builder *b, const weft__step *step, weft_value lane) {
    return chosen(weft_clamp(b, lane, weft_int(b, 0), weft_int(b, (int32_t)step->size - 1)));
}

static weft_value pad(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    const weft__step *x = step->operands[0];
    if (!lane.value) return lane.constant < x->size ? emit(e, x, row, lane) : zero_of(b, step);
    weft_value value = emit(e, x, row, within(b, x, lane.value));
    return weft_ite(b, weft_lt(b, lane.value, weft_int(b, (int32_t)x->size)), value, zero_of(b, step));
}

static weft_value interleave(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    uint32_t split = step->operands[0]->size;
    if (!lane.value) {
        bool is_second = lane.constant >= split;
        return weft__lane_as(b, operand_lane(e, step, is_second, row, at(lane.constant - is_second * split)),
                             step->dtype);
    }
    weft_value beyond = weft_sub(b, lane.value, weft_int(b, (int32_t)split));
    weft_value first =
        weft__lane_as(b, operand_lane(e, step, 0, row, within(b, step->operands[0], lane.value)), step->dtype);
    weft_value second =
        weft__lane_as(b, operand_lane(e, step, 1, row, within(b, step->operands[1], beyond)), step->dtype);
    return weft_ite(b, weft_lt(b, beyond, weft_int(b, 0)), first, second);
}

static weft_value swizzle(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    const uint32_t *columns = step->payload;
    if (!lane.value) return emit(e, step->operands[0], row, at(columns[lane.constant]));
    if (step->array && step->array->is_view)
        return emit(e, step->operands[0], row, chosen(weft_add(b, lane.value, weft_int(b, (int32_t)columns[0]))));
    step_state *state = &e->states[step->local];
    if (!state->table) state->table = weft_table(b, "columns", weft_array_type(b, WEFT_INT, step->size), columns);
    return emit(e, step->operands[0], row, chosen(weft_load(b, weft_element_pointer(b, state->table, lane.value), 0)));
}

static weft_value gather(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    weft_value source_row = recall(e, step, row, at(SHARED_FIRST)), is_valid = recall(e, step, row, at(SHARED_SECOND));
    if (!source_row) {
        weft__lane id = operand_lane(e, step, 0, row, at(0));
        weft_value length = weft_cast(b, WEFT_UINT, emit(e, step->operands[2], row, at(0)));
        source_row = weft__lane_as(b, id, WEFT_DTYPE_SINT32);
        is_valid = weft_lt(b, weft_cast(b, WEFT_UINT, source_row), length);
        if (weft__dtype_is_float(weft__dtype_as_read(id.dtype, id.is_normalized))) {
            weft_value number = weft__lane_as(b, id, WEFT_DTYPE_FLOAT32);
            is_valid = weft_and(b, is_valid, weft_eq(b, weft_cast(b, WEFT_FLOAT, source_row), number));
        }
        // A row that exists, so that validation has nothing to report.
        source_row = remember(e, step, row, at(SHARED_FIRST), weft_ite(b, is_valid, source_row, e->row_zero));
        remember(e, step, row, at(SHARED_SECOND), is_valid);
    }
    weft_value value = emit(e, step->operands[1], source_row, lane);
    return weft_ite(b, is_valid, value, zero_of(b, step));
}

static weft_value fold_lane(emitter *e, const weft__step *step, weft_value row, position lane, weft_value total) {
    weft_builder *b = e->w.b;
    weft__lane x = operand_lane(e, step, 0, row, lane), y = operand_lane(e, step, step->count - 1, row, lane);
    if (step->op == WEFT__ARRAY_EQUAL_ALL) {
        weft_value is_equal = weft_cast(b, WEFT_UINT, weft__compare_lanes(b, WEFT__ARRAY_EQUAL, x, y));
        return total ? weft_bit_and(b, total, is_equal) : is_equal;
    }
    weft_value left = weft__lane_as(b, x, step->dtype), product = weft_mul(b, left, weft__lane_as(b, y, step->dtype));
    return total ? weft_add(b, total, product) : product;
}

static weft_value fold(emitter *e, const weft__step *step, weft_value row) {
    weft_builder *b = e->w.b;
    const weft__step *x = step->operands[0];
    if (step->op == WEFT__ARRAY_LENGTH && x->size == 1)
        return weft_abs(b, weft__lane_as(b, operand_lane(e, step, 0, row, at(0)), step->dtype));
    weft_value total = 0;
    if (weft__is_wide(x)) {
        weft_value variable = weft_variable(b, "total", weft__dtype_scalar(step->dtype));
        if (step->op == WEFT__ARRAY_EQUAL_ALL) weft_store(b, variable, 0, weft_uint(b, 1));
        uint32_t outside = e->entries.count;
        weft_value lane = weft_for(b, 0, weft_int(b, (int32_t)x->size), 0, NULL);
        weft_store(b, variable, 0, fold_lane(e, step, row, chosen(lane), weft_load(b, variable, 0)));
        weft_end(b);
        forget_since(e, outside);
        total = weft_load(b, variable, 0);
    } else {
        for (uint32_t lane = 0; lane < x->size; lane++) total = fold_lane(e, step, row, at(lane), total);
    }
    return step->op == WEFT__ARRAY_LENGTH ? weft_sqrt(b, total) : total;
}

static weft_value start_of(emitter *e, const weft__step *step, weft_value segment) {
    return weft_cast(e->w.b, WEFT_INT, emit(e, step->operands[0], segment, at(0)));
}

// A search by halves, in which every thread takes as many turns.
static weft_value find_segment(emitter *e, const weft__step *step, weft_value row) {
    weft_builder *b = e->w.b;
    weft_value first = weft_variable(b, "first", WEFT_INT), left = weft_variable(b, "left", WEFT_INT),
               one = weft_int(b, 1);
    weft_store(b, left, 0, emit(e, step->operands[1], row, at(0)));
    uint32_t outside = e->entries.count;
    weft_loop(b);
    weft_value count = weft_load(b, left, 0), low = weft_load(b, first, 0);
    weft_while(b, weft_gt(b, count, one));
    weft_value half = weft_shift_right(b, count, one), middle = weft_add(b, low, half);
    weft_store(b, first, 0, weft_ite(b, weft_le(b, start_of(e, step, middle), row), middle, low));
    weft_store(b, left, 0, weft_sub(b, count, half));
    weft_end(b);
    forget_since(e, outside);
    return weft_load(b, first, 0);
}

static weft_value segmented_map(emitter *e, const weft__step *step, weft_value row, uint32_t lane) {
    weft_builder *b = e->w.b;
    weft_value segment = recall(e, step, row, at(SHARED_FIRST));
    if (!segment) segment = remember(e, step, row, at(SHARED_FIRST), find_segment(e, step, row));
    return weft_cast(b, WEFT_UINT, lane ? weft_sub(b, row, start_of(e, step, segment)) : segment);
}

static weft_value color(emitter *e, const weft__step *step, weft_value row, position lane) {
    if (lane.constant >= step->operands[0]->size) return weft_uint(e->w.b, UINT8_MAX);
    weft__lane x = operand_lane(e, step, 0, row, lane);
    return x.dtype == WEFT_DTYPE_UINT8 ? x.value : weft__cast_lane(&e->w, x, WEFT_DTYPE_UINT8, true);
}

static weft_value split_double(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    uint32_t count = step->size / 2;
    position low = at(2 * (lane.constant < count ? lane.constant : lane.constant - count)), high = at(low.constant + 1);
    weft_value half = weft_int(b, (int32_t)count), is_rest = weft_ge(b, value_of(b, lane), half);
    if (lane.value) {
        low = chosen(weft_mul(b, weft_ite(b, is_rest, weft_sub(b, lane.value, half), lane.value), weft_int(b, 2)));
        high = chosen(weft_add(b, low.value, weft_int(b, 1)));
    }
    weft_value words[2];
    words[0] = emit(e, step->operands[0], row, low);
    words[1] = emit(e, step->operands[0], row, high);
    weft_value parts = weft__call_helper(&e->w, WEFT__HELPER_SPLIT_DOUBLE, 2, words);
    return weft_ite(b, is_rest, weft_member(b, parts, 1), weft_member(b, parts, 0));
}

static weft_value call_function(emitter *e, const weft__step *step, weft_value row) {
    weft_builder *b = e->w.b;
    weft_value rows[WEFT__MOST_MAP_OPERANDS], lanes[WEFT__NARROW_ROW] = {0};
    for (uint32_t i = 0; i < step->count; i++) {
        const weft__step *x = step->operands[i];
        weft_dtype dtype = weft__dtype_as_read(x->dtype, x->is_normalized);
        for (uint32_t k = 0; k < x->size; k++) lanes[k] = weft__lane_as(b, operand_lane(e, step, i, row, at(k)), dtype);
        rows[i] = weft_make(b, weft__row_type(b, dtype, x->size), x->size, lanes);
    }
    step_state *first_use = e->states;
    for (weft__step *const *other = e->pass->steps.items; (*other)->payload != step->payload; other++) first_use++;
    return weft__row_function_call(step->payload, b, &first_use->function, step->count, rows);
}

static weft_value map(emitter *e, const weft__step *step, weft_value row, uint32_t lane) {
    weft_builder *b = e->w.b;
    weft_value result = recall(e, step, row, at(SHARED_FIRST));
    if (!result) result = remember(e, step, row, at(SHARED_FIRST), call_function(e, step, row));
    if (!weft_type_is_scalar(weft_value_type(b, result))) result = weft_member(b, result, lane);
    return weft_cast(b, weft__dtype_scalar(weft__dtype_widened(step->dtype)), result);
}

static weft_value compute(emitter *e, const weft__step *step, weft_value row, position lane) {
    weft_builder *b = e->w.b;
    const step_state *state = &e->states[step->local];
    if (state->numbers) return state->numbers[lane.constant];
    if (weft__pass_loads(e->pass, step) || !step->count) return load(e, step, row, lane);
    switch (step->op) {
    case WEFT__ARRAY_PAD: return pad(e, step, row, lane);
    case WEFT__ARRAY_INTERLEAVE: return interleave(e, step, row, lane);
    case WEFT__ARRAY_SWIZZLE: return swizzle(e, step, row, lane);
    case WEFT__ARRAY_GATHER: return gather(e, step, row, lane);
    case WEFT__ARRAY_SEGMENTED_MAP: return segmented_map(e, step, row, lane.constant);
    case WEFT__ARRAY_COLOR: return color(e, step, row, lane);
    case WEFT__ARRAY_FROUND: return split_double(e, step, row, lane);
    case WEFT__ARRAY_MAP: return map(e, step, row, lane.constant);
    case WEFT__ARRAY_SEQUENCE: {
        const weft_value *terms = e->states[step->operands[0]->local].numbers;
        return weft_add(b, terms[0], weft_mul(b, row, terms[1]));
    }
    default: break;
    }
    if (weft__array_ops[step->op].class == WEFT__CLASS_FOLD) return fold(e, step, row);
    weft__lane lanes[3];
    for (uint32_t i = 0; i < step->count; i++) lanes[i] = operand_lane(e, step, i, row, lane);
    return weft__compute_lane(&e->w, step, lanes);
}

static weft_value choose_lane(emitter *e, const weft__step *step, weft_value row, weft_value lane) {
    weft_builder *b = e->w.b;
    weft_value result = emit(e, step, row, at(0));
    for (uint32_t k = 1; k < step->size; k++) {
        weft_value candidate = emit(e, step, row, at(k));
        result = weft_ite(b, weft_eq(b, lane, weft_int(b, (int32_t)k)), candidate, result);
    }
    return result;
}

static weft_value emit(emitter *e, const weft__step *step, weft_value row, position lane) {
    if (weft_builder_status(e->w.b)) return 0;
    if (step->is_constant) row = e->row_zero;
    if (step->size == 1) lane = at(0);
    weft_value value = recall(e, step, row, lane);
    if (value) return value;
    bool was_flat = e->is_flat;
    e->is_flat &= !step->is_constant;
    value = lane.value && !weft__is_wide(step) ? choose_lane(e, step, row, lane.value) : compute(e, step, row, lane);
    e->is_flat = was_flat;
    return remember(e, step, row, lane, value);
}

// ---- Ways in ----

static weft_value add_parameter(weft_builder *b, uint32_t step, uint32_t lane, const weft_type *type) {
    char name[32];
    snprintf(name, sizeof name, "operand%u_%u", step, lane);
    return weft_kernel_parameter(b, name, type);
}

bool weft__emitter_begin(weft__pass *pass, weft_builder *b) {
    emitter *e = pass->emitter = WEFT__NEW(pass->arena, emitter, 1);
    step_state *states = WEFT__NEW(pass->arena, step_state, pass->steps.count);
    if (!e || !states) return false;
    *e = (emitter){.w.b = b, .pass = pass, .states = states, .row_zero = weft_int(b, 0)};
    for (uint32_t i = 0; i < pass->steps.count; i++) {
        const weft__step *step = pass->steps.items[i];
        const weft_type *widened = weft__dtype_scalar(weft__dtype_widened(step->dtype));
        switch (weft__binding_of(pass, step)) {
        case WEFT__BIND_NOTHING: break;
        case WEFT__BIND_ROWS:
            states[i].buffer =
                add_parameter(b, i, 0, weft_pointer_type(b, weft__dtype_scalar(step->dtype), WEFT_CONST));
            break;
        case WEFT__BIND_TABLE:
            states[i].buffer = add_parameter(b, i, 0, weft_pointer_type(b, widened, WEFT_CONST));
            break;
        case WEFT__BIND_NUMBERS:
            if (!(states[i].numbers = WEFT__NEW(pass->arena, weft_value, step->size))) return false;
            for (uint32_t k = 0; k < step->size; k++) states[i].numbers[k] = add_parameter(b, i, k, widened);
            break;
        }
    }
    return true;
}

static weft_value emit_operand(weft__pass *pass, weft_value row, position lane) {
    const weft__step *step = pass->operand;
    weft__lane x = {emit(pass->emitter, step, row, lane), step->dtype, step->is_normalized && !pass->is_raw};
    return weft__lane_as(pass->emitter->w.b, x, pass->dtype);
}

void weft__pass_row(weft__pass *pass, weft_value row, uint32_t first, uint32_t count, weft_value *lanes) {
    for (uint32_t i = 0; i < count; i++) lanes[i] = emit_operand(pass, row, at(first + i));
    forget_since(pass->emitter, 0);
}

weft_value weft__pass_lane(weft__pass *pass, weft_value row, weft_value lane) {
    weft_value value = emit_operand(pass, row, chosen(lane));
    forget_since(pass->emitter, 0);
    return value;
}

weft_value weft__pass_element(weft__pass *pass, weft_value index) {
    pass->emitter->is_flat = pass->operand->size > 1;
    weft_value value = emit_operand(pass, index, at(0));
    pass->emitter->is_flat = false;
    forget_since(pass->emitter, 0);
    return value;
}
