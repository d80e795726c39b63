// The inside of lower_autodiff. docs/gradients.md describes the method.
//
// Each region is analysed (effects.c, activity.c, replay.c), and then rewritten by reverse.c or by forward.c. Those two
// share the derivative of each op (slopes.c) and of memory (shadows.c).
#ifndef WEFT_PASSES_AUTODIFF_AUTODIFF_H
#define WEFT_PASSES_AUTODIFF_AUTODIFF_H

#include "passes/analysis.h"
#include "passes/rewrite.h"

// What a local holds is followed by kind, so that the integers of a struct do not seem to depend on its floats.
typedef enum weft__held { HELD_F32, HELD_F64, HELD_HALF, HELD_OTHER, HELD_COUNT } weft__held;

typedef struct weft__touch {
    uint32_t memory;
    uint8_t reads, writes; // a bit for each weft__held. Of a stretch of code: those not under a CLEAR in it
    bool is_cleared;
} weft__touch;

typedef struct weft__touches {
    const weft__touch *items;
    uint32_t count;
} weft__touches;

// What can make running code again give other values.
typedef struct weft__hazards {
    const weft__instr *unrepeatable;
    const weft__instr *rereads[SPACE_COUNT]; // which matter only if that space is written in between
} weft__hazards;

typedef struct weft__function_facts {
    const weft__ref *parents, *exits;
    weft__touches *touches; // by ref
    uint8_t *heights;       // by LOOP: how deep loops nest from there down, through calls too
    weft__touches exposed;  // the memories that its callers can see it use
    uint8_t height;
    bool synchronises; // so that other threads' writes show
    bool is_loud;      // running it again would show outside the thread
    bool has_region;
    bool has_query; // a ray query, whose calls into the library keep state and so cannot be run again

    // To run it again for its results and its writes to locals.
    bool *replayed;
    weft__hazards replay_hazards;
    uint32_t quiet_copy;

    // For the region in hand.
    bool is_differentiated;
    uint32_t first_node;
    bool *active; // by ref, and then by result: it is on a path from an input to an output, or holds what is
    bool *needed; // by ref: it must be computed again for the slopes
    weft__hazards hazards;
    uint32_t derived_copy;
} weft__function_facts;

typedef struct weft__memory_facts {
    uint16_t access_types; // a bit for each
    bool is_opaque;        // no derivative passes through it

    // For the region in hand.
    uint32_t place; // one more than its index in the region's list, or 0
    uint8_t active; // a bit for each weft__held
    uint32_t shadow;

    uint32_t stamp, index; // for whichever walk is under way
    weft__ref cleared_until;
} weft__memory_facts;

// docs/gradients.md states these.
enum { WEFT__DEEPEST_REVERSED_LOOP = 16, WEFT__MOST_DIRECTIONS = 128 };

typedef struct weft__region_of_code {
    uint32_t function;
    weft__ref first, end, backward;
    WEFT__LIST(weft__ref) gradients; // its GRADIENTs
    WEFT__LIST(uint32_t) callees;    // that are differentiated, callers first
    WEFT__LIST(uint32_t) memories;   // that it and they touch
    bool has_active_loop;
    uint8_t height;
    uint32_t directions, shadow_scale; // a shadow is their product times as large as its local
    const weft__instr *obstacle;       // to reverse mode, and why
    const char *why;
} weft__region_of_code;

typedef struct weft__autodiff {
    weft__pass *pass;
    weft__unit *unit;
    weft__function_facts *functions;
    weft__memory_facts *memories;
    uint32_t function_count, memory_count; // that have facts
    uint32_t stamp;
    WEFT__LIST(uint32_t) unwritten_quiet; // the functions whose quiet copy has no code yet
    uint32_t tapes[WEFT__DEEPEST_REVERSED_LOOP][2];
    uint32_t overflow; // a local that is set once some loop has had too many turns to count

    weft__region_of_code region;
    weft__arena arena; // emptied after each region
} weft__autodiff;

static inline bool weft__autodiff_failed(const weft__autodiff *ad) {
    return ad->pass->error || ad->pass->scratch.failed || ad->arena.failed;
}

static inline const weft__code *weft__code_of(const weft__autodiff *ad, uint32_t function) {
    return &ad->unit->functions.items[function].code;
}

static inline weft__space weft__space_of(const weft__autodiff *ad, uint32_t memory) {
    return ad->unit->memories.items[memory].space;
}

// Whether a call's derivative comes from the callee's own code.
static inline bool weft__is_transparent(const weft__autodiff *ad, uint32_t callee) {
    return !ad->unit->functions.items[callee].external && !ad->unit->functions.items[callee].derivative;
}

// ---- units.c ----

void weft__autodiff_refuse(weft__autodiff *ad, weft_status status, const weft__instr *where, const char *message);
uint32_t weft__add_local(weft__autodiff *ad, const char *name, uint64_t size);

typedef struct weft__type_list {
    WEFT__LIST(uint8_t) params, results;
} weft__type_list;

// A new function with no code yet, whose first params are those of `original`, and then `more->params`.
uint32_t weft__declare_copy(weft__autodiff *ad, uint32_t original, const weft__type_list *more);

// Starts to write `copy` from the code of `original`. If this yields false, there is nothing to finish.
bool weft__begin_copy(weft__autodiff *ad, weft__rewriter *r, weft__writer *w, uint32_t original, uint32_t copy);
void weft__finish_copy(weft__autodiff *ad, weft__rewriter *r, uint32_t copy);

// An unchecked access to a local, at `index` times `scale` plus `offset`. A load if there is no `value`.
weft__ref weft__access_local(weft__writer *w, uint32_t memory, weft__type access, weft__ref index, uint32_t scale,
                             uint64_t offset, weft__ref value);
void weft__write_clear(weft__writer *w, uint32_t memory);

// ---- effects.c ----

void weft__find_effects(weft__autodiff *ad);

// Each memory that the instructions touch, once. With `only_needed`, of those that are needed or active.
weft__touches weft__sum_touches(weft__autodiff *ad, weft__arena *arena, uint32_t function, weft__ref first,
                                weft__ref end, bool only_needed);

// Whether what the thread reads from that space may be different after the instruction.
bool weft__may_change(const weft__autodiff *ad, uint32_t function, weft__ref ref, weft__space space);

// ---- activity.c ----

// Finds what is active in the region and its callees, and refuses what is active and has no derivative.
void weft__find_activity(weft__autodiff *ad);
void weft__forget_activity(weft__autodiff *ad); // once the region is written

// ---- replay.c ----

void weft__find_replays(weft__autodiff *ad);

// Finds what the region's reverse sweep must compute again, and any obstacle to that.
void weft__find_needs(weft__autodiff *ad);

// Where the exits go that leave a loop whose body is being copied.
typedef struct weft__detour {
    weft__ref loop; // 0: there is none
    weft__label label;
    const weft__ref *args;
    uint32_t count;
} weft__detour;

// Copies a statement if `r->live` needs it, with no effect outside the thread, and yields the ref to go on from.
weft__ref weft__replay(weft__autodiff *ad, weft__rewriter *r, uint32_t function, weft__ref ref,
                       const weft__detour *detour);

// The function itself, or a copy with no effect outside the thread.
uint32_t weft__quiet_function(weft__autodiff *ad, uint32_t function);
void weft__write_quiet_functions(weft__autodiff *ad);

// ---- slopes.c ----

// The values that the derivative of a pure instruction comes from.
typedef struct weft__sources {
    weft__ref refs[3];
    uint32_t count;
    bool has_no_derivative;
} weft__sources;

weft__sources weft__sources_of(const weft__code *code, weft__ref ref);

// The values that weft__write_slopes() reads. Yields how many.
uint32_t weft__slope_inputs(const weft__code *code, const bool *active, weft__ref ref, weft__ref inputs[4]);

// How much `to` changes with `from`, which are old refs: by `factor` if `condition` holds, and otherwise not at all.
typedef struct weft__slope {
    weft__ref from, to;
    weft__ref factor, condition; // new refs; 0 is one, and always
} weft__slope;

typedef struct weft__slopes {
    WEFT__LIST(weft__slope) list;
} weft__slopes;

// Replace `slopes` with those from each active source: of a pure instruction that has been copied, and of a call with
// a supplied derivative that has not been yet.
void weft__write_slopes(weft__autodiff *ad, weft__rewriter *r, const bool *active, weft__ref ref, weft__slopes *slopes);
void weft__write_supplied_slopes(weft__autodiff *ad, weft__rewriter *r, const bool *active, weft__ref call,
                                 weft__slopes *slopes);

// ---- amounts.c ----

// A tangent or an adjoint. One that nothing has reached is *absent*, which is more than zero: it stays so when it is
// multiplied by an infinity or a NaN. That keeps paths not taken out of a gradient. Unless there is a flag, absent is
// -0, which leaves any sum as it was, and which products are kept from giving.
typedef struct weft__amount {
    weft__ref ref;   // 0: it is known to be absent
    bool is_present; // it is known not to be
    weft__ref flag;  // optional: whether it is present. If it is not, `ref` may be anything
} weft__amount;

// An active i32 holds a half.
static inline weft__type weft__amount_type(weft__type type) { return type == TYPE_F64 ? TYPE_F64 : TYPE_F32; }

// As one value, with no flag.
weft__ref weft__amount_ref(weft__writer *w, weft__amount x, weft__type type);

// `total + x * factor` if `condition` holds, as a `type`.
weft__amount weft__add_amount(weft__writer *w, weft__type type, weft__amount total, weft__amount x, weft__ref factor,
                              weft__ref condition);

// A seed of zero is absent, so that one output's infinite slope does not spoil the gradient of another.
weft__amount weft__seed_amount(weft__writer *w, weft__ref seed);

// What the user is given: absent is +0.
weft__ref weft__final_amount(weft__writer *w, weft__amount x, weft__type type);

// Memory holds amounts negated, so that what is cleared or out of range reads as absent.
weft__ref weft__amount_to_memory(weft__writer *w, weft__amount x, weft__type type);
weft__amount weft__amount_from_memory(weft__writer *w, weft__ref stored);

// ---- shadows.c ----
// The amounts for an active local lie in its shadow, another local.

void weft__add_shadows(weft__autodiff *ad);

// With `own`, only of those that the instructions clear.
void weft__clear_shadows(weft__autodiff *ad, weft__writer *w, uint32_t function, weft__ref first, weft__ref end,
                         bool own);

// The root of an access, but null unless it is a local; or with `shadows`, the root of that local's shadow.
weft__ref weft__local_root(const weft__autodiff *ad, weft__rewriter *r, uint32_t function, weft__ref access,
                           bool shadows);

// At the place of an old access.
weft__amount weft__load_shadow(const weft__autodiff *ad, weft__rewriter *r, weft__ref access, weft__ref root,
                               uint32_t direction);
void weft__store_shadow(const weft__autodiff *ad, weft__rewriter *r, weft__ref access, weft__ref root,
                        uint32_t direction, weft__amount x);

// A derived function names its callers' shadows directly. It is passed their roots all the same, as its last args,
// which tells opt_scalarise that they escape. `roots` may be NULL. Yields how many.
uint32_t weft__passed_shadows(const weft__autodiff *ad, weft__writer *w, uint32_t function, weft__ref *roots);

// ---- forward.c and reverse.c ----

// Each copies the region, and maps its GRADIENTs.
void weft__differentiate_forward(weft__autodiff *ad, weft__rewriter *r);
void weft__differentiate_in_reverse(weft__autodiff *ad, weft__rewriter *r);

// Gives each differentiated callee a derived copy with no code yet. It takes the params, an amount in each direction
// for each active param (forward) or result (reverse), and its passed shadows. It yields the results and the amounts of
// each active one (forward), or an amount for each active param (reverse).
void weft__declare_derived(weft__autodiff *ad, bool forward);

// When neither way can be taken.
void weft__refuse_obstacle(weft__autodiff *ad);

#endif
