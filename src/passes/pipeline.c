// The order of the passes, and their runner.
#include "passes/analysis.h"
#include "passes/passes.h"
#include "passes/tuning/tuning.h"

#include <string.h>

typedef enum pass_id {
#define ID(name) name,
    DONE, // ends a list
    WEFT__PASSES(ID, ID) PASS_COUNT
} pass_id;

static const weft__pass_info passes[PASS_COUNT] = {
#define FUNCTION_PASS(name) [name] = {#name, weft__##name, false},
#define UNIT_PASS(name) [name] = {#name, weft__##name, true},
    WEFT__PASSES(FUNCTION_PASS, UNIT_PASS)};

// A stage takes each function through all its passes, callees first, and again while they make progress.
typedef struct stage {
    pass_id passes[8]; // one over the whole unit stands alone
    int rounds;
    bool follows_progress; // it is skipped unless the stage before it changed something
} stage;

#define SIMPLIFY {opt_scalarise, opt_dce, opt_inline, opt_unroll, opt_flatten}, 8

// clang-format off
static const stage stages[] = {
    {{lower_autodiff}, 1, false},
    {{lower_validation}, 1, false},
    {{lower_unchecked}, 1, false},
    {{lower_externals}, 1, false},
    {{lower_lane_count, opt_bind_arguments}, 1, false},
    {SIMPLIFY, false},
    // A library op is still one instruction here, so it can be shared and moved as one.
    {{opt_licm, opt_early_loads}, 1, false},
    {{lower_unit}, 1, false},
    {{lower_fast_library}, 1, false},
    {SIMPLIFY, true},
    {{lower_fast_math}, 1, false},
    {{lower_library}, 1, false},
    {SIMPLIFY, true},
    {{lower_doubles}, 1, false},
    {SIMPLIFY, true},
    {{lower_unit}, 1, false},
    {{opt_specialise}, 1, false},
    {{lower_unit}, 1, true},
    {{lower_roots}, 1, false},
    {{opt_dce, opt_scalarise}, 4, true},
    {{lower_atomics, lower_bounds, opt_dce, opt_licm}, 1, false},
    {{opt_tune}, 1, false},
    {{opt_sink_exits}, 1, false},
    {{lower_launch}, 1, false},
    {{opt_dce, opt_licm, opt_hoist_checks, opt_group_turns}, 1, false},
    {{lower_barriers}, 1, false},
    {{opt_scalarise, opt_dce}, 2, true},
    {{lower_floats}, 1, false},
    {{lower_int64}, 1, false},
    {{lower_narrow_accesses}, 1, false},
    {{opt_displace, opt_divide, lower_integers, opt_dce}, 1, false},
    {{opt_outline}, 1, false},
    {{lower_exits}, 1, false},
    {{opt_dce}, 1, true},
    {{lower_exit_runs}, 8, false},
    {{lower_unit}, 1, false},
    {{check_limits}, 1, false},
};
// clang-format on

// What the inliner may copy in one stage: so much, and so many times the size of the unit.
enum { INLINE_ALLOWANCE = 50000, INLINE_FACTOR = 8 };

const weft__pass_info *weft__find_pass(const char *name) {
    for (pass_id id = DONE + 1; id < PASS_COUNT; id++)
        if (strcmp(passes[id].name, name) == 0) return &passes[id];
    return NULL;
}

static bool run_one(weft__pass *pass, const weft__pass_info *info) {
    if (pass->error || (pass->options->unoptimized && strncmp(info->name, "opt_", 4) == 0)) return false;
    bool progress = info->run(pass);
    if (pass->scratch.failed) weft__fail_memory(&pass->error);
    weft__arena_free(&pass->scratch);
#ifdef WEFT_VALIDATE_PASSES
    weft_error *fault = NULL;
    if (!pass->error && (info->whole_unit ? weft__validate(pass->unit, &fault)
                                          : weft__validate_function(pass->unit, pass->function, &fault)))
        weft__fail(&pass->error, weft_error_status(fault), "after %s: %s", info->name, weft_error_message(fault));
    weft_error_release(fault);
#endif
    return progress;
}

static bool run_on_function(weft__pass *pass, const stage *s) {
    bool progress = false, again = true;
    for (int round = 0; round < s->rounds && again; round++) {
        again = false;
        for (const pass_id *id = s->passes; *id != DONE; id++) again |= run_one(pass, &passes[*id]);
        progress |= again;
    }
    return progress;
}

static uint32_t *function_order(const weft__unit *unit, weft__arena *arena, uint32_t *count) {
    if (unit->kernel) return weft__unit_call_order(unit, unit->kernel, arena, count);
    uint32_t *order = WEFT__NEW(arena, uint32_t, unit->functions.count);
    for (*count = 0; order && *count + 1 < unit->functions.count; ++*count) order[*count] = *count + 1;
    return order;
}

static bool run_stage(weft__pass *pass, const stage *s) {
    if (passes[s->passes[0]].whole_unit) return run_one(pass, &passes[s->passes[0]]);
    weft__arena arena = {0};
    uint32_t count, *order = function_order(pass->unit, &arena, &count);
    uint32_t *call_counts = WEFT__NEW(&arena, uint32_t, pass->unit->functions.count);
    pass->call_counts = call_counts;
    pass->function_costs = WEFT__NEW(&arena, uint64_t, pass->unit->functions.count);
    pass->inline_budget = INLINE_ALLOWANCE;
    if (arena.failed) weft__fail_memory(&pass->error);
    for (uint32_t i = 0; !pass->error && i < count; i++) {
        const weft__code *code = &pass->unit->functions.items[order[i]].code;
        pass->inline_budget += INLINE_FACTOR * weft__total_cost(code);
        for (weft__ref ref = 1; ref < code->count; ref++)
            if (code->instrs[ref].op == OP_CALL) call_counts[code->instrs[ref].link]++;
    }
    bool progress = false;
    for (uint32_t i = 0; !pass->error && i < count; i++) {
        pass->function = order[i];
        pass->inline_growth = 0;
        if (!pass->unit->functions.items[order[i]].external) progress |= run_on_function(pass, s);
    }
    weft__arena_free(&arena);
    return progress;
}

weft_status weft__run_pass(weft__unit *unit, const weft__pass_info *info, const weft__target *target,
                           const weft__options *options, weft_error **error) {
    weft__pass pass = {.unit = unit, .target = target, .options = options};
    run_stage(&pass, &(stage){{(pass_id)(info - passes)}, 1, false});
    return weft__fail_with(error, pass.error);
}

weft_status weft__run_simplifier(weft__unit *unit, const weft__target *target, weft_error **error) {
    static const stage early[] = {{{lower_autodiff}, 1, false},
                                  {{opt_fold}, 1, false},
                                  {SIMPLIFY, false},
                                  {{opt_null_roots, opt_dce}, 1, false},
                                  {{lower_unit}, 1, false}};
    weft__pass pass = {.unit = unit, .target = target, .options = &(weft__options){0}};
    for (size_t i = 0; i < WEFT__COUNT_OF(early) && !pass.error; i++) run_stage(&pass, &early[i]);
    return weft__fail_with(error, pass.error);
}

// Runs the stages before the one that starts with `end`.
static weft_status run_stages(weft__pass pass, pass_id end, weft_error **error) {
    weft__options effective = *pass.options;
    effective.unchecked &= !effective.validate;
    pass.options = &effective;
    weft__validate(pass.unit, &pass.error);
    bool progress = false;
    for (size_t i = 0; i < WEFT__COUNT_OF(stages) && stages[i].passes[0] != end && !pass.error; i++) {
        if (progress || !stages[i].follows_progress) progress = run_stage(&pass, &stages[i]);
        if (pass.tuning && pass.tuning->declined) return weft__fail_with(error, pass.error);
    }
    // An emitter would turn a fault of ours into wrong code, or into a crash inside the driver.
    if (!pass.error) weft__validate(pass.unit, &pass.error);
    return weft__fail_with(error, pass.error);
}

weft_status weft__run_pipeline(weft__unit *unit, const weft__target *target, const weft__options *options,
                               weft_error **error) {
    return weft__run_tuned_pipeline(unit, target, options, NULL, error);
}

weft_status weft__run_pipeline_to_survey(weft__unit *unit, const weft__target *target, const weft__options *options,
                                         weft_error **error) {
    return run_stages((weft__pass){.unit = unit, .target = target, .options = options}, opt_tune, error);
}

weft_status weft__run_tuned_pipeline(weft__unit *unit, const weft__target *target, const weft__options *options,
                                     weft__tuning *tuning, weft_error **error) {
    return run_stages((weft__pass){.unit = unit, .target = target, .options = options, .tuning = tuning}, DONE, error);
}
