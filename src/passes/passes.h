// Every pass. `opt_` passes are optional; `lower_` passes remove what a target lacks. Each yields whether it changed
// anything, and records a failure in the weft__pass.
#ifndef WEFT_PASSES_PASSES_H
#define WEFT_PASSES_PASSES_H

#include "passes/pipeline.h"

typedef struct weft__pass {
    weft__unit *unit;
    const weft__target *target;
    const weft__options *options;
    uint32_t function;   // the one to work on; a pass over the whole unit may change this
    weft__arena scratch; // emptied after each pass
    weft_error *error;

    struct weft__tuning *tuning; // NULL for the general code
    bool loads_are_pinned;       // a load may owe its safety to where it stands

    // For the inliner, which sees one function at a time.
    const uint32_t *call_counts;
    uint64_t *function_costs;              // of the finished functions that it has met, plus one
    uint64_t inline_budget, inline_growth; // what is left for the unit, and what this function has had
} weft__pass;

typedef struct weft__pass_info {
    const char *name;
    bool (*run)(weft__pass *pass);
    bool whole_unit;
} weft__pass_info;

// clang-format off
#define WEFT__PASSES(FUNCTION, UNIT) \
    FUNCTION(opt_fold)         /* constants, identities, equal values, dead branches */ \
    FUNCTION(opt_dce)          /* unused values, results, params and constructs */ \
    FUNCTION(opt_inline)       /* small calls and only calls, within a budget */ \
    FUNCTION(opt_scalarise)    /* locals at constant offsets become values */ \
    FUNCTION(opt_unroll)       /* short loops with a constant count */ \
    FUNCTION(opt_flatten)      /* cheap branches become selects */ \
    FUNCTION(opt_null_roots)   /* a root that may be null becomes a guard */ \
    FUNCTION(opt_licm)         /* invariant values leave loops */ \
    FUNCTION(opt_hoist_checks) /* one test before a loop stands for the bounds checks inside */ \
    FUNCTION(opt_group_turns)  /* a counted loop takes several turns at a time */ \
    FUNCTION(opt_early_loads)  /* loads go before costly arithmetic */ \
    FUNCTION(opt_divide)       /* dividing by a constant becomes multiplying */ \
    FUNCTION(opt_bind_arguments) /* when tuning, some arguments become constants */ \
    UNIT(opt_tune)             /* when tuning, checks that cannot fail go, and a thread may compute a tile */ \
    FUNCTION(opt_displace)     /* when tuning, neighbouring accesses share an index */ \
    UNIT(opt_sink_exits)       /* work on the way out of a loop is done after it */ \
    UNIT(opt_outline)          /* on SIMD, accesses past a few hundred become calls */ \
    UNIT(opt_specialise)       /* a function gets a copy for each set of roots that it is called with */ \
    UNIT(lower_autodiff)       /* regions compute their gradients */ \
    UNIT(lower_validation)     /* a failed check or assertion is reported */ \
    FUNCTION(lower_unchecked)  /* checks are dropped */ \
    UNIT(lower_externals)      /* calls by name reach the library */ \
    FUNCTION(lower_lane_count) /* the size of a warp becomes a constant */ \
    UNIT(lower_fast_library)   /* library ops become calls to their fast forms */ \
    FUNCTION(lower_fast_math)  /* approximations */ \
    UNIT(lower_library)        /* library ops become calls */ \
    UNIT(lower_doubles)        /* arithmetic on doubles becomes calls */ \
    UNIT(lower_roots)          /* each access names one memory */ \
    FUNCTION(lower_atomics)    /* those that the target lacks become loops */ \
    FUNCTION(lower_bounds)     /* byte offsets become indices, and checks become comparisons */ \
    UNIT(lower_launch)         /* where a thread is, from what the target knows */ \
    UNIT(lower_int64)          /* 64 bits become two values of 32 */ \
    FUNCTION(lower_narrow_accesses) /* bytes and shorts are reached through their words */ \
    FUNCTION(lower_integers)   /* no division traps, and no shift is too long */ \
    UNIT(lower_floats)         /* exact division, roots and multiply-adds, from what the target has */ \
    UNIT(lower_barriers)       /* every thread of a block reaches every barrier */ \
    FUNCTION(lower_exits)      /* an exit leaves one block or loop at a time */ \
    FUNCTION(lower_exit_runs)  /* a long run of exits from one block is cut into groups */ \
    UNIT(lower_unit)           /* drops what the kernel does not reach */ \
    UNIT(check_limits)         /* changes nothing, but may refuse the kernel */
// clang-format on

#define WEFT__DECLARE_PASS(name) bool weft__##name(weft__pass *pass);
WEFT__PASSES(WEFT__DECLARE_PASS, WEFT__DECLARE_PASS)

// NULL if there is none of that name.
const weft__pass_info *weft__find_pass(const char *name);

// Runs one pass over the kernel and every function that it reaches, or over all functions if the unit has no kernel.
weft_status weft__run_pass(weft__unit *unit, const weft__pass_info *info, const weft__target *target,
                           const weft__options *options, weft_error **error);

static inline const weft__code *weft__pass_code(const weft__pass *pass) {
    return &pass->unit->functions.items[pass->function].code;
}

#endif
