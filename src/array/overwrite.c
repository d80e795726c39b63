// Targets that lie over memory which the same evaluation rests on. Every pass must see the bytes as they were, so such
// targets are written last. And evaluated arithmetic, which an outer expression would compute again from its leaves,
// must be done with those leaves by then.
#include "array/plan.h"
#include "base/map.h"
#include "runtime/runtime.h"

#include <stdlib.h>

typedef struct array_state {
    bool is_reached, is_kept;
    bool is_overwritten;       // its result is, by something other than itself
    bool rests_on_overwritten; // through its operands
} array_state;

typedef struct byte_range {
    uintptr_t space;
    uint64_t start, end;
    uint64_t furthest;  // the greatest end so far in this space, once they are sorted
    array_state *owner; // of a target
} byte_range;

typedef struct guard {
    weft__plan *plan;
    WEFT__LIST(byte_range) writes;
    weft__map states; // by array, since lowering still has their `scratch`
} guard;

// NULL if memory ran out.
static array_state *state_of(guard *g, const weft_array *array) {
    void **slot = weft__map_slot(&g->states, &g->plan->arena, &array, sizeof(const weft_array *));
    if (slot && !*slot) *slot = WEFT__NEW(&g->plan->arena, array_state, 1);
    return slot ? *slot : NULL;
}

// ---- What is written ----

static byte_range range_of(const weft_array *array, const weft__rows *rows) {
    const weft_buffer *buffer = rows->store->buffer;
    uint64_t start = weft__buffer_place(buffer) + rows->offset;
    return (byte_range){.space = weft__memory_space(buffer->storage),
                        .start = start,
                        .end = start + weft__span(array->length, rows->stride, weft__row_bytes(array))};
}

static int compare_starts(const void *first, const void *second) {
    const byte_range *x = first, *y = second;
    if (x->space != y->space) return x->space < y->space ? -1 : 1;
    return (x->start > y->start) - (x->start < y->start);
}

static bool add_write(guard *g, const weft_array *array, const weft__rows *rows, array_state *owner) {
    if (!array->length) return true;
    byte_range range = range_of(array, rows);
    range.owner = owner;
    return WEFT__PUSH(&g->plan->arena, g->writes, range);
}

static bool add_targets(guard *g) {
    for (uint32_t i = 0; i < g->plan->steps.count; i++) {
        const weft__step *step = g->plan->steps.items[i];
        const weft_array *array = step->array;
        if (!weft__has_target(step)) continue;
        array_state *state = state_of(g, array);
        if (!state || !add_write(g, array, &(weft__rows){array->target, array->offset, array->stride}, state))
            return false;
    }
    return true;
}

static void sort_writes(guard *g) {
    byte_range *writes = g->writes.items;
    uint32_t count = g->writes.count;
    qsort(writes, count, sizeof *writes, compare_starts);
    for (uint32_t i = 0; i < count; i++) {
        byte_range *write = &writes[i];
        uint64_t before = i && write[-1].space == write->space ? write[-1].furthest : 0;
        bool meets_next = i + 1 < count && write[1].space == write->space && write[1].start < write->end;
        write->furthest = before > write->end ? before : write->end;
        if (write->owner) write->owner->is_overwritten = before > write->start || meets_next;
    }
}

static bool is_written(const guard *g, byte_range read) {
    const byte_range *writes = g->writes.items, past = {.space = read.space, .start = read.end};
    uint32_t low = 0;
    for (uint32_t high = g->writes.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_starts(&writes[middle], &past) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && writes[low - 1].space == read.space && writes[low - 1].furthest > read.start;
}

// ---- What rests on it ----

static bool mark_kept(guard *g) {
    for (uint32_t i = 0; i < g->plan->steps.count; i++) {
        const weft__step *step = g->plan->steps.items[i];
        if (!weft__keeps_own_result(step)) continue;
        array_state *state = state_of(g, step->array);
        if (!state) return false;
        state->is_kept = true;
    }
    return true;
}

// Those that this evaluation, or an outer expression after it, may read.
static uint32_t operands_in_use(const weft_array *array) {
    bool is_done = array->is_retired || (array->is_evaluated && !weft__has_other_values(array));
    return is_done || array->hold > WEFT__HOLD_RECIPE ? 0 : array->count;
}

// After its operands.
static bool judge(guard *g, weft_array *array, array_state *state) {
    weft__plan *plan = g->plan;
    if (array->result.store && array->length) state->is_overwritten = is_written(g, range_of(array, &array->result));
    for (uint32_t i = 0; i < operands_in_use(array); i++) {
        const array_state *operand = state_of(g, weft__array_source(array, i));
        if (!operand) return false;
        state->rests_on_overwritten |= operand->is_overwritten || operand->rests_on_overwritten;
    }
    if (!state->rests_on_overwritten) return true;
    plan->writes_targets_last = true;
    bool has_result = state->is_kept || (array->is_evaluated && weft__plan_may_use(plan, array->result_journal));
    if (!has_result || !weft__has_other_values(array)) return true;
    return WEFT__PUSH(&plan->arena, plan->retirees, (weft__retiree){.array = array});
}

static bool walk(guard *g, weft_array *root) {
    typedef struct frame {
        weft_array *array;
        array_state *state;
        uint32_t next;
    } frame;
    WEFT__LIST(frame) stack = {0};
    for (weft_array *entered = root;;) {
        array_state *state = entered ? state_of(g, entered) : NULL;
        if (entered && !state) return false;
        if (state && !state->is_reached && !WEFT__PUSH(&g->plan->arena, stack, (frame){entered, state, 0}))
            return false;
        if (state) state->is_reached = true;
        if (!stack.count) return true;
        frame *top = &stack.items[stack.count - 1];
        entered = top->next < operands_in_use(top->array) ? weft__array_source(top->array, top->next++) : NULL;
        if (entered) continue;
        if (!judge(g, top->array, top->state)) return false;
        stack.count--;
    }
}

// A way that needs a destroyed leaf is no error until an outer expression asks for it.
static void lower_retiree(weft__plan *plan, weft__retiree *retiree) {
    weft__plan_lower_every_way(plan, retiree->array);
    retiree->has_every_way = !*plan->error;
    if (weft__pending(plan->error) != WEFT_ERR_INVALID_ARGUMENT) return;
    weft_error_release(*plan->error);
    *plan->error = NULL;
}

void weft__plan_guard_overwrites(weft__plan *plan, uint32_t count, weft_array *const *roots, const weft__rows *copy) {
    guard g = {.plan = plan};
    bool is_whole = add_targets(&g) && (!copy || add_write(&g, roots[0], copy, NULL));
    if (is_whole && g.writes.count) {
        sort_writes(&g);
        is_whole = mark_kept(&g);
        for (uint32_t i = 0; is_whole && i < count; i++) is_whole = walk(&g, roots[i]);
    }
    if (!is_whole) weft__fail_memory(plan->error);
    for (uint32_t i = 0; i < plan->retirees.count && !*plan->error; i++) lower_retiree(plan, &plan->retirees.items[i]);
}
