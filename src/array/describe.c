// Copying and listing descriptions, with no device.
#include "array/node.h"

typedef struct ordering {
    weft__arena *arena;
    WEFT__LIST(weft_array *) arrays; // operands first
    uint64_t visit;
} ordering;

// An array that is done with, or that stands on a result alone.
static bool is_settled(const weft_array *array) { return array->is_evaluated || array->is_destroyed; }

static uint32_t operand_count(const weft_array *array) { return is_settled(array) ? 0 : array->count; }

static bool order(ordering *o, uint32_t count, weft_array *const *roots) {
    WEFT__LIST(weft__array_frame) stack = {0};
    o->visit = count ? weft__new_visit(roots[0]) : 0;
    for (uint32_t root = 0; root < count || stack.count;) {
        weft__array_frame *top = stack.count ? &stack.items[stack.count - 1] : NULL;
        if (top && top->next == operand_count(top->array)) {
            if (!WEFT__PUSH(o->arena, o->arrays, top->array)) return false;
            stack.count--;
            continue;
        }
        weft_array *array = top ? top->array->operands[top->next++].array : roots[root++];
        if (array->visit == o->visit) continue;
        array->visit = o->visit;
        if (!WEFT__PUSH(o->arena, stack, (weft__array_frame){array, 0})) return false;
    }
    return true;
}

static weft_status check_all(uint32_t count, weft_array *const *arrays, weft_error **error) {
    weft_status status = weft__pending(error);
    for (uint32_t i = 0; !status && i < count; i++) status = weft_array_check(arrays[i], error);
    return status;
}

// ---- Cloning ----
// An array's `scratch` is its copy.

static weft_array *copy_of(weft__arena *arena, weft_array *array) {
    if (is_settled(array)) {
        weft__array_hold(array, WEFT__HOLD_HANDLE);
        return array;
    }
    weft_array **operands = WEFT__NEW(arena, weft_array *, array->count);
    if (!operands) return NULL;
    for (uint32_t i = 0; i < array->count; i++) operands[i] = array->operands[i].array->scratch;
    return weft__array_remake(array, operands);
}

weft_status weft__array_clone(uint32_t count, weft_array *const *arrays, weft_array **copies, weft_error **error) {
    weft_status status = check_all(count, arrays, error);
    if (status) return status;
    weft__arena arena = {0};
    ordering o = {.arena = &arena};
    weft__family *family = weft__arrays_lock(count, arrays);
    WEFT__LIST(weft_array *) made = {0};
    bool is_whole = order(&o, count, arrays) && (made.items = WEFT__NEW(&arena, weft_array *, o.arrays.count));
    while (is_whole && made.count < o.arrays.count) {
        weft_array *array = o.arrays.items[made.count];
        is_whole = (array->scratch = copy_of(&arena, array));
        if (is_whole) made.items[made.count++] = array->scratch;
    }
    for (uint32_t i = 0; is_whole && i < count; i++)
        weft__array_hold(copies[i] = arrays[i]->scratch, WEFT__HOLD_HANDLE);
    for (uint32_t i = 0; i < made.count; i++) weft__array_let_go(made.items[i], WEFT__HOLD_HANDLE);
    weft__family_unlock(family);
    weft__arena_free(&arena);
    return is_whole ? WEFT_OK : weft__fail_memory(error);
}

// ---- Listing ----
// An array's `scratch` is its state.

typedef struct listed {
    bool has_entry;  // it is not just a part of an expression
    uint32_t entry;  // once it has been made
    uint32_t reader; // the last entry that reached it, from 1
} listed;

static const char *operation_of(const weft_array *array) {
    if (weft__is_literal(array) || array->op == WEFT__ARRAY_CONSTANT) return "constant";
    if (array->is_view) return "alias";
    if (weft__is_arithmetic(array->op)) return "arithmetic";
    return array->op == WEFT__ARRAY_COLOR ? "convertColors" : weft__array_ops[array->op].name;
}

static bool is_in_expression(const weft_array *array, uint32_t operand) {
    const weft__link *link = &array->operands[operand];
    return link->is_inner || (weft__is_arithmetic(array->op) && weft__is_literal(link->array));
}

typedef struct lister {
    weft__arena *arena;
    weft__array_entry *entries;
    WEFT__LIST(weft__array_frame) stack;
    WEFT__LIST(uint32_t) found;
} lister;

// False if this entry has reached the array before.
static bool reach(const weft_array *array, uint32_t index) {
    listed *state = array->scratch;
    bool is_new = state->reader != index + 1;
    state->reader = index + 1;
    return is_new;
}

// Goes through the array's whole expression, leaves from the left. A part that has an entry has its leaves there.
static bool find_dependencies(lister *l, weft_array *array, uint32_t index) {
    l->found.count = 0;
    (void)WEFT__PUSH(l->arena, l->stack, (weft__array_frame){array, 0});
    while (l->stack.count && !l->arena->failed) {
        weft__array_frame *top = &l->stack.items[l->stack.count - 1];
        if (top->next == operand_count(top->array)) {
            l->stack.count--;
            continue;
        }
        weft_array *operand = top->array->operands[top->next].array;
        bool is_part = is_in_expression(top->array, top->next++) && !is_settled(operand);
        const listed *state = operand->scratch;
        if (!reach(operand, index)) continue;
        if (!is_part) {
            (void)WEFT__PUSH(l->arena, l->found, state->entry);
        } else if (!state->has_entry) {
            (void)WEFT__PUSH(l->arena, l->stack, (weft__array_frame){operand, 0});
        } else {
            const weft__array_entry *part = &l->entries[state->entry];
            for (const uint32_t *leaf = part->dependencies; leaf < part->dependencies + part->dependency_count; leaf++)
                if (reach(l->entries[*leaf].array, index)) (void)WEFT__PUSH(l->arena, l->found, *leaf);
        }
    }
    l->entries[index].dependencies = weft__arena_copy(l->arena, l->found.items, l->found.count * sizeof(uint32_t));
    l->entries[index].dependency_count = l->found.count;
    return !l->arena->failed;
}

static void give_entry(const weft_array *array) {
    listed *state = array->scratch;
    state->has_entry = true;
}

static bool list(ordering *o, uint32_t count, weft_array *const *arrays, weft__array_entry **entries,
                 uint32_t *entry_count) {
    listed *states = WEFT__NEW(o->arena, listed, o->arrays.count);
    *entries = WEFT__NEW(o->arena, weft__array_entry, o->arrays.count);
    if (!states || !*entries) return false;
    for (uint32_t i = 0; i < o->arrays.count; i++) {
        weft_array *array = o->arrays.items[i];
        array->scratch = &states[i];
        states[i].has_entry = is_settled(array);
        for (uint32_t k = 0; k < operand_count(array); k++)
            if (!is_in_expression(array, k)) give_entry(array->operands[k].array);
    }
    for (uint32_t i = 0; i < count; i++) give_entry(arrays[i]);
    *entry_count = 0;
    lister l = {o->arena, .entries = *entries};
    for (uint32_t i = 0; i < o->arrays.count; i++) {
        weft_array *array = o->arrays.items[i];
        if (!states[i].has_entry) continue;
        uint32_t index = states[i].entry = (*entry_count)++;
        (*entries)[index] = (weft__array_entry){.array = array,
                                                .operation = operation_of(array),
                                                .format = weft_array_format(array),
                                                .length = array->length};
        if (!find_dependencies(&l, array, index)) return false;
    }
    return true;
}

weft_status weft__array_list(weft__arena *arena, uint32_t count, weft_array *const *arrays, uint32_t *positions,
                             weft__array_entry **entries, uint32_t *entry_count, weft_error **error) {
    weft_status status = check_all(count, arrays, error);
    if (status) return status;
    ordering o = {.arena = arena};
    weft__family *family = weft__arrays_lock(count, arrays);
    bool is_whole = order(&o, count, arrays) && list(&o, count, arrays, entries, entry_count);
    for (uint32_t i = 0; is_whole && i < count; i++) positions[i] = ((const listed *)arrays[i]->scratch)->entry;
    weft__family_unlock(family);
    return is_whole ? WEFT_OK : weft__fail_memory(error);
}
