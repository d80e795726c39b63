// Runs a plan, and settles what it made. Arrays get their results as the passes are queued, but let go of their
// operands only once the work is sure to run, so until then it can all be undone.
#include "array/plan.h"
#include "base/number.h"
#include "runtime/runtime.h"

#include <string.h>
#include <weft/event.h>
#include <weft/recording.h>

// How far back the recipe of evaluated arithmetic may go, in evaluations or in the arrays that it alone keeps.
enum { MOST_GENERATIONS = 16 };

typedef struct evaluation {
    weft__plan plan;
    weft__array_journal *journal;
    WEFT__LIST(weft_array *) uploads;
    const weft__rows *copy; // where the caller copies the root afterwards, or NULL
    bool may_wait;
    uint32_t orphans; // the arrays read so far that have neither a handle nor a recipe
} evaluation;

// ---- Order between streams ----

weft_status weft__store_use(weft__store *store, weft_stream *stream, weft_error **error) {
    if (!store || store->stream == stream) return WEFT_OK;
    store->is_shared = true;
    if (!store->stream || store->waiter == stream || weft_stream_is_recording(stream)) return WEFT_OK;
    weft_event *written = weft_event_create(weft_stream_device(stream), NULL, error);
    weft_stream_signal(store->stream, written, error);
    if (!weft_stream_wait(stream, written, error)) store->waiter = stream;
    weft_event_release(written);
    return weft__pending(error);
}

// ---- Journals ----

static void commit(const weft__array_journal *journal, weft_array *array, weft_stream *stream) {
    weft__hold level = WEFT__HOLD_RECIPE;
    for (weft__inner_result *inner = array->inner; inner; inner = inner->next) {
        if (inner->journal != journal) continue;
        inner->journal = NULL;
        if (inner->store) weft__store_set_stream(inner->store, stream);
    }
    if (array->result_journal == journal) {
        array->result_journal = NULL;
        if (array->result.store) weft__store_set_stream(array->result.store, stream);
        if (!weft__has_other_values(array)) level = WEFT__HOLD_IDENTITY;
    }
    // A wrapped result is of no use to an outer expression, which will still want those of the operands.
    bool is_wrapped = weft__is_arithmetic(array->op) && weft__dtype_widened(array->dtype) != array->dtype;
    if (!is_wrapped || array->inner) weft__array_loosen(array, level);
    if (array->retiring != journal) return;
    array->retiring = NULL;
    weft__array_loosen(array, WEFT__HOLD_IDENTITY);
}

static void undo(const weft__array_journal *journal, weft_array *array) {
    for (weft__inner_result *inner = array->inner, *next; inner; inner = next) {
        next = inner->next;
        if (inner->journal == journal) weft__array_drop_inner(array, inner);
    }
    if (array->result_journal == journal) weft__array_drop_result(array);
    if (array->retiring != journal) return;
    array->retiring = NULL;
    array->is_retired = false;
}

// `stream` is NULL to undo it.
static void end_journal(weft__array_journal *journal, weft_stream *stream) {
    for (uint32_t i = 0; i < journal->arrays.count; i++) {
        weft_array *array = journal->arrays.items[i];
        if (stream)
            commit(journal, array, stream);
        else
            undo(journal, array);
        weft__array_let_go(array, WEFT__HOLD_RESULT);
    }
    weft__arena_free(&journal->arena);
    *journal = (weft__array_journal){0};
}

// ---- Running steps ----

static weft_status run_input(evaluation *e, weft__step *step) {
    weft_array *array = step->array;
    weft_error **error = e->plan.error;
    e->orphans += array && !array->holds[WEFT__HOLD_HANDLE] && !step->generation;
    if (step->op == WEFT__ARRAY_VIEW) {
        step->rows = weft__array_rows(array);
    } else if (array && array->op == WEFT__ARRAY_INPUT && !array->is_evaluated) {
        if (!WEFT__PUSH(&e->plan.arena, e->uploads, array)) return weft__fail_memory(error);
        step->rows = (weft__rows){.stride = array->stride};
        if (array->host)
            step->rows.store =
                weft__store_create(e->plan.stream, weft__step_span(step, &step->rows), array->host->first_row, error);
        array->result = step->rows;
        array->is_evaluated = true;
    }
    return *error ? weft__pending(error) : weft__store_use(step->rows.store, e->plan.stream, error);
}

static weft__reduction reduction_of(weft__array_op op) {
    switch (op) {
    case WEFT__ARRAY_SUM: return WEFT__REDUCE_SUM;
    case WEFT__ARRAY_MEAN: return WEFT__REDUCE_MEAN;
    case WEFT__ARRAY_EXTENT: return WEFT__REDUCE_EXTENT;
    default: return WEFT__REDUCE_PREFIX_SUM;
    }
}

static void queue(weft__pass *pass, const weft__step *step, const weft__rows *to, weft_error **error) {
    if (pass->computes_operand) {
        weft__pass_store(pass, to, error);
        return;
    }
    weft_buffer *result = weft__pass_view(pass, to, weft__step_span(step, to), error);
    if (result) weft__array_reduce(pass, reduction_of(step->op), result, error);
}

static bool is_packed(const weft__step *step) {
    return !step->rows.offset && step->rows.stride == weft__step_row_bytes(step);
}

static void compute(weft__pass *pass, const weft__step *step, bool is_in_target, weft_error **error) {
    if (step->op == WEFT__ARRAY_COPY && weft__is_loaded(step->operands[0])) {
        weft__copy_rows(pass->arena, pass->stream, step, &step->rows, &step->operands[0]->rows, error);
    } else if (!pass->computes_operand && (is_in_target || !is_packed(step))) {
        weft__rows apart = {.stride = weft__step_row_bytes(step)};
        apart.store = weft__store_create(pass->stream, weft__step_span(step, &apart), NULL, error);
        if (apart.store) queue(pass, step, &apart, error);
        if (!*error) weft__copy_rows(pass->arena, pass->stream, step, &step->rows, &apart, error);
        // The pass's views of it must go first, if it is to be pooled.
        if (apart.store && !WEFT__PUSH(pass->arena, pass->scratch, apart.store)) weft__store_free(apart.store);
    } else {
        queue(pass, step, &step->rows, error);
    }
}

static weft_status keep(evaluation *e, weft__step *step) {
    weft_array *array = step->array;
    weft__array_journal *journal = e->journal;
    weft__inner_result *inner = step->is_inner ? weft__allocate(sizeof *inner) : NULL;
    if ((step->is_inner && !inner) || !WEFT__PUSH(&journal->arena, journal->arrays, array)) {
        weft__free(inner);
        return weft__fail_memory(e->plan.error);
    }
    // One expression is no loop, however wide it is.
    uint32_t generation = step->generation + (step->generation && e->orphans ? e->orphans : 1);
    array->generation = (uint8_t)(generation < MOST_GENERATIONS ? generation : MOST_GENERATIONS);
    weft__array_hold(array, WEFT__HOLD_RESULT);
    if (inner) {
        *inner = (weft__inner_result){step->rows.store,  step->dtype, step->size,  step->is_padding,
                                      step->is_constant, journal,     array->inner};
        array->inner = step->inner = inner;
    } else {
        array->result = step->rows;
        array->result_journal = journal;
        array->is_unasked = !array->holds[WEFT__HOLD_HANDLE];
        array->is_evaluated = true;
    }
    return WEFT_OK;
}

static void free_temporary(weft__step *step) {
    if (!step->is_stored || step->is_kept) return;
    weft__store_free(step->rows.store);
    step->rows.store = NULL;
}

// A constant that the host knows needs no kernel, unless its lanes must be narrowed.
static bool is_written_whole(const weft__step *step) {
    return step->op == WEFT__ARRAY_CONSTANT && weft__dtype_widened(step->dtype) == step->dtype;
}

// Gives the step its memory, and its array too if it is to keep it. Yields whether that is a target.
static bool place(evaluation *e, weft__step *step) {
    weft_array *array = step->array;
    weft_error **error = e->plan.error;

    bool is_in_target = weft__has_target(step) && !e->plan.writes_targets_last;
    step->rows = (weft__rows){.stride = weft__step_row_bytes(step)};
    if (is_in_target) {
        step->rows = (weft__rows){.offset = array->offset, .stride = array->stride};
    } else if (weft__keeps_own_result(step) && array->is_viewed) {
        step->rows = (weft__rows){.offset = weft__array_misalignment(array), .stride = array->stride};
    }
    uint64_t size = step->rows.offset + weft__step_span(step, &step->rows);
    if (step->length)
        step->rows.store = is_in_target ? weft__store_borrow(array->target->buffer, error)
                                        : weft__store_create(e->plan.stream, size, NULL, error);
    if (step->is_kept && (*error || keep(e, step))) step->is_kept = false;
    return is_in_target;
}

static void move_to_target(weft__plan *plan, const weft__step *step) {
    weft_array *array = step->array;
    weft__rows to = {weft__store_borrow(array->target->buffer, plan->error), array->offset, array->stride};
    if (!to.store) return;
    weft__copy_rows(&plan->arena, plan->stream, step, &to, &array->result, plan->error);
    weft__store_free(array->result.store);
    array->result = to;
}

static void run_stored(evaluation *e, weft__step *step, weft__arena *arena) {
    weft_error **error = e->plan.error;
    bool is_check = step->op == WEFT__ARRAY_CHECK_STARTS;
    bool reads_operand = is_check || weft__array_ops[step->op].class == WEFT__CLASS_REDUCTION;
    weft__pass pass = {.arena = arena,
                       .stream = e->plan.stream,
                       .visit = ++e->plan.step_visits,
                       .operand = reads_operand ? step->operands[0] : step,
                       .computes_operand = !reads_operand,
                       .is_raw = !reads_operand || step->op == WEFT__ARRAY_EXTENT,
                       .dtype = is_check ? step->operands[0]->dtype : step->dtype};
    bool is_in_target = !is_check && place(e, step);
    if (!*error && !weft__pass_begin(&pass, error)) {
        if (is_check)
            weft__pass_check_starts(&pass, step, e->may_wait, error);
        else if (is_written_whole(step))
            weft_stream_write(pass.stream, step->rows.store->buffer, step->rows.offset, step->payload,
                              weft__step_row_bytes(step), error);
        else if (step->length)
            compute(&pass, step, is_in_target, error);
    }
    weft__pass_end(&pass);
    for (uint32_t i = 0; i < pass.steps.count; i++)
        if (pass.steps.items[i]->last_reader == step->index) free_temporary(pass.steps.items[i]);
}

static void run(evaluation *e) {
    // A long plan's passes each get an arena, so that it does not keep all their lists.
    enum { LONG_PLAN = 256 };
    weft__plan *plan = &e->plan;
    uint32_t ran = 0;
    for (; ran < plan->steps.count && !*plan->error; ran++) {
        weft__step *step = plan->steps.items[ran];
        weft__arena arena = {0};
        if (step->is_stored)
            run_stored(e, step, plan->steps.count > LONG_PLAN ? &arena : &plan->arena);
        else if (weft__is_loaded(step))
            run_input(e, step);
        weft__arena_free(&arena);
    }
    for (uint32_t i = 0; i < ran; i++) free_temporary(plan->steps.items[i]);
    for (uint32_t i = 0; plan->writes_targets_last && i < ran && !*plan->error; i++)
        if (weft__has_target(plan->steps.items[i]) && plan->steps.items[i]->length)
            move_to_target(plan, plan->steps.items[i]);
    if (*plan->error)
        for (uint32_t i = 0; i < ran; i++) {
            const weft__step *step = plan->steps.items[i];
            if (step->inner)
                weft__array_drop_inner(step->array, step->inner);
            else if (step->is_kept)
                weft__array_drop_result(step->array);
        }
    for (uint32_t i = 0; i < e->uploads.count; i++)
        if (*plan->error)
            weft__array_drop_result(e->uploads.items[i]);
        else
            weft__array_drop_host(e->uploads.items[i]);
}

static void enter_retirees(evaluation *e) {
    for (uint32_t i = 0; i < e->plan.retirees.count && !*e->plan.error; i++) {
        weft_array *array = e->plan.retirees.items[i].array;
        if (WEFT__PUSH(&e->journal->arena, e->journal->arrays, array))
            weft__array_hold(array, WEFT__HOLD_RESULT);
        else
            weft__fail_memory(e->plan.error);
    }
}

typedef void lowering(weft__plan *plan, weft_array *root);

// The caller gives `e` its journal, its copy and whether it may wait. A failure leaves the journal as it was.
static weft_status plan_and_run(evaluation e, lowering *lower, uint32_t count, weft_array *const *arrays,
                                weft_stream *stream, weft_error **error) {
    weft_error *cause = NULL;
    weft__array_journal *journal = e.journal;
    e.plan = (weft__plan){.stream = stream, .visit = weft__new_visit(arrays[0]), .error = &cause};
    e.may_wait &= !weft_stream_is_recording(stream);
    journal->stream = stream;
    uint32_t earlier = journal->arrays.count;

    weft__float_mode mode = weft__float_mode_enter();
    for (uint32_t i = 0; i < count && !cause; i++) lower(&e.plan, arrays[i]);
    if (!cause) weft__plan_guard_overwrites(&e.plan, count, arrays, e.copy);
    weft__float_mode_leave(mode);
    enter_retirees(&e);
    if (!cause) {
        weft__plan_split(&e.plan);
        run(&e);
    }
    for (uint32_t i = 0; !cause && i < e.plan.retirees.count; i++) {
        const weft__retiree *retiree = &e.plan.retirees.items[i];
        retiree->array->retiring = journal;
        retiree->array->is_retired = retiree->has_every_way;
    }
    while (cause && journal->arrays.count > earlier)
        weft__array_let_go(journal->arrays.items[--journal->arrays.count], WEFT__HOLD_RESULT);
    weft__arena_free(&e.plan.arena);
    return weft__fail_with(error, cause);
}

// A loop such as total = total + batch would keep every batch, in case an outer expression asked for the total in
// another type. So now and then all that one could ask for is computed, and the batches go. If that fails, they stay.
static void retire(weft_array *array, weft_stream *stream) {
    if (array->generation < MOST_GENERATIONS || array->hold > WEFT__HOLD_RECIPE || !weft__has_other_values(array))
        return;
    weft__array_journal journal = {0};
    array->is_retired =
        !plan_and_run((evaluation){.journal = &journal}, weft__plan_lower_every_way, 1, &array, stream, NULL);
    end_journal(&journal, stream);
    array->generation = 0;
    if (array->is_retired) weft__array_loosen(array, WEFT__HOLD_IDENTITY);
}

// Once its work is on `stream`.
static void commit_and_retire(const weft__array_journal *journal, weft_stream *stream) {
    for (uint32_t i = 0; i < journal->arrays.count; i++) commit(journal, journal->arrays.items[i], stream);
    for (uint32_t i = 0; i < journal->arrays.count; i++) retire(journal->arrays.items[i], stream);
}

// ---- Ways in ----

static weft_status evaluate(evaluation e, weft_stream *stream, uint32_t count, weft_array *const *arrays,
                            weft_error **error) {
    if (e.journal) return plan_and_run(e, weft__plan_lower, count, arrays, stream, error);
    weft__array_journal own = {0};
    e.journal = &own;
    weft_status status = plan_and_run(e, weft__plan_lower, count, arrays, stream, error);
    commit_and_retire(&own, stream);
    end_journal(&own, stream);
    return status;
}

weft_status weft__evaluate_locked(weft_stream *stream, uint32_t count, weft_array *const *arrays,
                                  weft__array_journal *journal, bool may_wait, weft_error **error) {
    return evaluate((evaluation){.journal = journal, .may_wait = may_wait}, stream, count, arrays, error);
}

weft_status weft__evaluate_for_copy(weft_stream *stream, weft_array *array, const weft__rows *to,
                                    weft__array_journal *journal, weft_error **error) {
    return evaluate((evaluation){.journal = journal, .copy = to, .may_wait = true}, stream, 1, &array, error);
}

static void recording_ended(weft_recording_end end, weft_stream *stream, void *user) {
    weft__array_journal *journal = user;
    weft__family *family = journal->arrays.count ? weft__family_lock(journal->arrays.items[0]->family) : NULL;
    if (end == WEFT_RECORDING_SUBMITTED && !weft_stream_is_recording(stream)) commit_and_retire(journal, stream);
    end_journal(journal, end == WEFT_RECORDING_SUBMITTED ? stream : NULL);
    weft__family_unlock(family);
    weft__free(journal);
}

weft_status weft__evaluation_prepare(const char *call, weft_stream *stream, uint32_t count, weft_array *const *arrays,
                                     weft__array_journal **journal, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream) return weft__fail_null(error, call, "stream");
    for (uint32_t i = 0; i < count; i++) {
        weft_status status =
            arrays && arrays[i] ? weft_array_check(arrays[i], error) : weft__fail_null(error, call, "array");
        if (status) return status;
    }
    if (!weft_stream_is_recording(stream)) return WEFT_OK;
    if (!journal)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s cannot use a recording, whose work may never run",
                          call);
    if (!(*journal = weft__allocate(sizeof **journal))) return weft__fail_memory(error);
    weft_status status = weft_recording_watch(stream, recording_ended, *journal, error);
    if (status) weft__free(*journal);
    return status;
}

weft_status weft_array_evaluate(weft_stream *stream, uint32_t count, weft_array *const *arrays, weft_error **error) {
    weft__array_journal *journal = NULL;
    weft_status status = weft__evaluation_prepare(__func__, stream, count, arrays, &journal, error);
    if (status || !count) return status;
    weft__family *family = weft__arrays_lock(count, arrays);
    status = weft__evaluate_locked(stream, count, arrays, journal, true, error);
    weft__family_unlock(family);
    return status;
}
