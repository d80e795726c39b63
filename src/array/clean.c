// Clean evaluation: evaluate the roots, and destroy what they were made from.
#include "array/plan.h"

typedef struct sweep {
    weft__arena arena;
    WEFT__LIST(weft_array *) reached; // the roots and all that they were built from, each once and each held
    uint64_t visit;
} sweep;

static bool reach(sweep *s, weft_array *array) {
    if (array->visit == s->visit) return true;
    array->visit = s->visit;
    if (!WEFT__PUSH(&s->arena, s->reached, array)) return false;
    weft__array_hold(array, WEFT__HOLD_IDENTITY);
    return true;
}

static bool reach_all(sweep *s, uint32_t count, weft_array *const *roots) {
    s->visit = weft__new_visit(roots[0]);
    for (uint32_t i = 0; i < count; i++)
        if (!reach(s, roots[i])) return false;
    for (uint32_t i = 0; i < s->reached.count; i++)
        for (uint32_t k = 0; k < s->reached.items[i]->count; k++)
            if (!reach(s, s->reached.items[i]->operands[k].array)) return false;
    return true;
}

static void destroy_unused(sweep *s, uint32_t count, weft_array *const *roots) {
    uint64_t used = weft__new_visit(roots[0]);
    for (uint32_t i = 0; i < count; i++) weft__array_base(roots[i])->visit = used;
    // Decided for all first, since destroying one array changes what the views of it say. One that nobody asked for
    // goes by itself, unless an array that is not a root still needs it.
    for (uint32_t i = 0; i < s->reached.count; i++) {
        weft_array *array = s->reached.items[i];
        const weft_array *base = array->holds[WEFT__HOLD_RECIPE] ? weft__array_base(array) : NULL;
        array->scratch = base && base->visit != used && base->is_evaluated && !array->is_unasked ? array : NULL;
    }
    for (uint32_t i = 0; i < s->reached.count; i++) {
        weft_array *array = s->reached.items[i];
        if (array->scratch) weft__array_destroy(array);
    }
    for (uint32_t i = 0; i < count; i++) {
        weft_array *base = weft__array_base(roots[i]);
        base->is_sealed = true;
        weft__array_loosen(base, WEFT__HOLD_IDENTITY);
    }
}

static weft_status clean_evaluate(const char *call, weft_stream *stream, uint32_t count, weft_array *const *roots,
                                  bool may_wait, weft_error **error) {
    weft_status status = weft__evaluation_prepare(call, stream, count, roots, NULL, error);
    if (status || !count) return status;
    sweep s = {0};
    weft__family *family = weft__arrays_lock(count, roots);
    // Before the evaluation, so that nothing can fail after it.
    status = reach_all(&s, count, roots) ? weft__evaluate_locked(stream, count, roots, NULL, may_wait, error)
                                         : weft__fail_memory(error);
    if (!status) destroy_unused(&s, count, roots);
    for (uint32_t i = 0; i < s.reached.count; i++) weft__array_let_go(s.reached.items[i], WEFT__HOLD_IDENTITY);
    weft__family_unlock(family);
    weft__arena_free(&s.arena);
    return status;
}

weft_status weft_array_clean_evaluate(weft_stream *stream, uint32_t count, weft_array *const *roots,
                                      weft_error **error) {
    return clean_evaluate(__func__, stream, count, roots, true, error);
}

weft_status weft_array_clean_evaluate_no_wait(weft_stream *stream, uint32_t count, weft_array *const *roots,
                                              weft_error **error) {
    return clean_evaluate(__func__, stream, count, roots, false, error);
}
