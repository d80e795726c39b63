// Two things keep the cost linear. A long list of living ancestors is not copied at each step, but stays in its husk
// until as much again has piled up in front of it. And a long walk also shortens the way for others who would take it.
#include "array/husks.h"

#include <string.h>

enum { SHORT_LIST = 32, SHORT_WALK = 32 };

typedef struct ancestry {
    weft__arena arena;
    WEFT__LIST(weft__array_frame) stack;
    WEFT__LIST(weft_array *) passed; // ancestors first, and the array itself last
    WEFT__LIST(weft__link) kept;
    uint32_t allowance, debt; // the largest among the husks that are kept
} ancestry;

static void meet(ancestry *a, weft_array *ancestor, bool keeps_lists) {
    bool is_dead = !ancestor->holds[WEFT__HOLD_RECIPE] || ancestor->is_destroyed;
    if (is_dead && !(keeps_lists && ancestor->husk_allowance)) {
        (void)WEFT__PUSH(&a->arena, a->stack, (weft__array_frame){ancestor, 0});
        return;
    }
    if (!weft__is_literal(ancestor)) (void)WEFT__PUSH(&a->arena, a->kept, (weft__link){.array = ancestor});
    if (is_dead && a->allowance < ancestor->husk_allowance) a->allowance = ancestor->husk_allowance;
    if (is_dead && a->debt < ancestor->husk_debt) a->debt = ancestor->husk_debt;
}

static void trace(ancestry *a, weft_array *array, bool keeps_lists) {
    uint64_t visit = weft__new_visit(array);
    a->passed.count = a->kept.count = a->allowance = a->debt = 0;
    (void)WEFT__PUSH(&a->arena, a->stack, (weft__array_frame){array, 0});
    while (a->stack.count) {
        weft__array_frame *top = &a->stack.items[a->stack.count - 1];
        if (top->next == top->array->count) {
            (void)WEFT__PUSH(&a->arena, a->passed, top->array);
            a->stack.count--;
            continue;
        }
        weft_array *ancestor = top->array->operands[top->next++].array;
        bool is_new = ancestor->visit != visit;
        ancestor->visit = visit;
        ancestor->husk_links = is_new ? 1 : ancestor->husk_links + 1;
        if (is_new) meet(a, ancestor, keeps_lists);
    }
}

// `a` has been traced from the array, keeping lists.
static void shorten(ancestry *a, weft_array *array) {
    if (a->allowance) a->debt += a->kept.count;
    if (a->debt > a->allowance) trace(a, array, false);
    if (a->arena.failed) return;
    array->husk_allowance = a->allowance || a->kept.count <= SHORT_LIST ? a->allowance : a->kept.count;
    array->husk_debt = a->debt;
    weft__link *links = a->passed.count > 1 ? weft__allocate((a->kept.count + 1) * sizeof *links) : NULL;
    if (!links) return;
    if (a->kept.count) memcpy(links, a->kept.items, a->kept.count * sizeof *links);
    weft__array_relink(array, links, a->kept.count);
}

void weft__skip_dead_ancestors(weft_array *array) {
    ancestry a = {0};
    trace(&a, array, true);
    WEFT__LIST(weft_array *) shared = {0};
    for (uint32_t i = 0; a.passed.count > SHORT_WALK && i + 1 < a.passed.count; i++) {
        weft_array *husk = a.passed.items[i];
        if (husk->count && husk->holds[WEFT__HOLD_IDENTITY] > husk->husk_links)
            (void)WEFT__PUSH(&a.arena, shared, husk);
    }
    shorten(&a, array);
    for (uint32_t i = 0; i < shared.count; i++) {
        trace(&a, shared.items[i], true);
        shorten(&a, shared.items[i]);
    }
    weft__arena_free(&a.arena);
}
