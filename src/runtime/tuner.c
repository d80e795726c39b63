// Decides when a kernel is worth compiling again for its launches, and which of its codes a launch runs.
//
// A launch must be long enough to gain from it. The second such launch tunes, since by then it is known which arguments
// change, and so does a first that would take longer than the compiler.
#include "passes/tuning/tuning.h"
#include "runtime/dispatch.h"

#include <string.h>

enum {
    LEAST_THREADS = 1024,
    LEAST_THREADS_AT_FIRST = 1 << 16,
    MOST_TUNED = 4, // codes for one kernel, however its launches vary
    EARLY_LAUNCHES = 2,
    LOOK_AGAIN = 16, // launches, where one would be short unless its loops have grown
};

typedef struct tuned {
    struct tuned *next;
    weft__variant variant;
    weft__tuning tuning;
} tuned;

// For one general variant.
typedef struct weft__tuner {
    struct weft__tuner *next;
    const weft__variant *general;
    weft__arena arena;
    weft__unit survey; // empty until a launch needs it
    uint32_t word_count;
    uint32_t *read_bits; // of the argument block: launches that agree in these run the same code
    bool *changing;      // the words that have differed between two long launches
    tuned *codes;        // the newest first
    uint32_t attempts, skipped;

    // The last launch that was looked at.
    uint32_t *last;
    double thread_work;
    const tuned *choice;
    bool has_last, last_was_long, is_settled;
} weft__tuner;

typedef struct launch_in_hand {
    weft_kernel *kernel;
    const weft__target *target;
    const weft__launch *launch;
    bool is_eager; // whatever its length
    bool repeats;
    bool is_late; // too late to compile for
    weft_error *error;
} launch_in_hand;

static weft__tuner *tuner_for(weft_kernel *kernel, const weft__variant *general) {
    weft__tuner *t = kernel->tuners;
    while (t && t->general != general) t = t->next;
    if (t || !(t = weft__allocate(sizeof *t))) return t;
    *t = (weft__tuner){
        .next = kernel->tuners, .general = general, .word_count = (kernel->signature->argument_size + 3) / 4};
    t->read_bits = WEFT__NEW(&t->arena, uint32_t, t->word_count);
    t->changing = WEFT__NEW(&t->arena, bool, t->word_count);
    t->last = WEFT__NEW(&t->arena, uint32_t, t->word_count);
    return kernel->tuners = t;
}

void weft__tuners_free(weft_kernel *kernel) {
    for (weft__tuner *t = kernel->tuners, *next_tuner; t; t = next_tuner) {
        next_tuner = t->next;
        for (tuned *code = t->codes; code; code = code->next) {
            weft__variant_unload(kernel, &code->variant);
            weft__tuning_free(&code->tuning);
        }
        weft__unit_free(&t->survey);
        weft__arena_free(&t->arena);
        weft__free(t);
    }
}

static bool is_like_last(const weft__tuner *t, const weft__launch *launch) {
    uint32_t differences = 0;
    for (uint32_t i = 0; i < t->word_count; i++)
        differences |= (weft__launch_word(launch, i) ^ t->last[i]) & t->read_bits[i];
    return !differences;
}

static void remember(weft__tuner *t, const weft__launch *launch) {
    memcpy(t->last, launch, t->word_count * sizeof(uint32_t));
    t->has_last = true;
}

static double work_of(weft__tuner *t, const weft__launch *launch) {
    t->thread_work = weft__thread_work(&t->survey, launch);
    return t->thread_work * (double)weft__grid_cells(launch->dispatch_size);
}

static bool may_compile(const weft__tuner *t, const launch_in_hand *l) {
    if (l->is_eager || l->repeats) return t->attempts < MOST_TUNED;
    return !l->is_late && t->attempts < (l->kernel->tunes_once ? 1 : MOST_TUNED);
}

static bool begin_survey(weft__tuner *t, launch_in_hand *l) {
    if (weft__variant_survey(l->kernel, t->general, &t->survey, &l->error)) {
        weft__unit_free(&t->survey);
        t->attempts = MOST_TUNED;
        return false;
    }
    weft__mark_read_words(&t->survey, t->read_bits);
    t->last_was_long = t->has_last && work_of(t, (const weft__launch *)t->last) >= l->target->least_work;
    return true;
}

static const tuned *add_code(weft__tuner *t, launch_in_hand *l) {
    t->attempts += !l->kernel->stress;
    tuned code = {t->codes,
                  .tuning = {.stress = l->kernel->stress, .most_threads = l->kernel->device->max_block_threads}},
          *kept = NULL;
    if (!weft__tuning_begin(&code.tuning, &t->survey, l->target, l->launch, t->changing))
        weft__fail_memory(&l->error);
    else if (!weft__variant_tune(l->kernel, t->general, &code.tuning, &code.variant, &l->error) && code.variant.program)
        kept = weft__arena_copy(&t->arena, &code, sizeof code);
    if (!kept) {
        weft__variant_unload(l->kernel, &code.variant);
        weft__tuning_free(&code.tuning);
        return NULL;
    }
    weft__mark_read_words(&kept->tuning.probe, t->read_bits);
    return t->codes = kept;
}

// NULL for the general code.
static const tuned *choose(weft__tuner *t, launch_in_hand *l) {
    const weft__launch *launch = l->launch;
    double threads = (double)weft__grid_cells(launch->dispatch_size);
    if (t->is_settled && is_like_last(t, launch) &&
        (!t->choice || weft__tuning_stays_apart(&t->choice->tuning, launch)))
        return t->choice;
    if (t->survey.kernel && !l->is_eager && !l->repeats && threads * t->thread_work < l->target->least_work &&
        ++t->skipped % LOOK_AGAIN)
        return NULL;
    if (!t->survey.kernel) {
        // Most kernels that run once should not pay even for the survey.
        bool may_be_long = t->general->has_loops && threads >= LEAST_THREADS_AT_FIRST;
        if (!t->has_last && !l->is_eager && !l->repeats && !may_be_long) {
            remember(t, launch);
            return NULL;
        }
        if (!may_compile(t, l) || !begin_survey(t, l)) return NULL;
    }

    double work = work_of(t, launch);
    bool is_long = l->is_eager || work >= l->target->least_work;
    bool is_due = is_long && (l->is_eager || l->repeats || t->last_was_long || t->attempts ||
                              work >= l->target->work_of_compiling);
    for (uint32_t i = 0; is_long && t->last_was_long && i < t->word_count; i++)
        t->changing[i] |= weft__launch_word(launch, i) != t->last[i];
    t->choice = is_long ? t->codes : NULL;
    while (t->choice && !weft__tuning_fits(&t->choice->tuning, l->target, launch)) t->choice = t->choice->next;
    if (!t->choice && is_due && may_compile(t, l)) t->choice = add_code(t, l);
    // A short launch between two long ones does not part them.
    if (!is_long && t->last_was_long) {
        t->is_settled = false;
        return NULL;
    }
    remember(t, launch);
    t->last_was_long = is_long;
    t->is_settled = is_due || !is_long;
    return t->choice;
}

weft_status weft__tune(weft__packed *packed, bool repeats, weft_error **error) {
    weft_kernel *kernel = packed->kernel;
    bool is_eager = kernel->tuning == WEFT_TUNING_ALWAYS;
    bool is_late = kernel->tunes_early && (kernel->launches >= EARLY_LAUNCHES || kernel->launches++ >= EARLY_LAUNCHES);
    if (kernel->tuning == WEFT_TUNING_NEVER ||
        weft__grid_cells(packed->launch.dispatch_size) < (is_eager ? 1 : LEAST_THREADS))
        return WEFT_OK;
    // While another thread compiles, the general code serves.
    if (is_eager ? pthread_mutex_lock(&kernel->tuning_lock) : pthread_mutex_trylock(&kernel->tuning_lock))
        return WEFT_OK;
    launch_in_hand l = {kernel, &kernel->device->native->processor.target, &packed->launch, is_eager, repeats, is_late,
                        NULL};
    weft__tuner *t = tuner_for(kernel, packed->variant);
    const tuned *code = t && !t->arena.failed ? choose(t, &l) : NULL;
    pthread_mutex_unlock(&kernel->tuning_lock);
    if (code) {
        packed->variant = &code->variant;
        weft__tuning_adapt(&code->tuning, l.target, &packed->launch);
    }
    if (!l.error || kernel->stress) return weft__fail_with(error, l.error);
    weft__log(kernel->device->context, WEFT_LOG_WARNING, "%s; it runs untuned", weft_error_message(l.error));
    weft_error_release(l.error);
    return WEFT_OK;
}
