// Chooses the steps that get a pass of their own. Everything is fused, except where a kernel would grow too large,
// would repeat work many times over, or would be longer at each turn of the caller's loop.
#include "array/plan.h"

// These keep compiling quick, and the arguments within what every back end takes.
static const weft__cost budget = {.steps = 192, .weight = 2048, .buffers = 32, .numbers = 128};

// The most that a pass has besides its operands, such as its result.
enum { OWN_BUFFERS = 2 };

// Recomputing is cheaper than storing, until it has happened this often.
enum { RECOMPUTES_ALLOWED = 2 };

static uint32_t lanes_emitted(const weft__step *step) { return weft__is_wide(step) ? 1 : step->size; }
static bool is_reduction(const weft__step *step) { return weft__array_ops[step->op].class == WEFT__CLASS_REDUCTION; }
static bool is_leaf(const weft__step *step) { return weft__is_loaded(step) || !step->count; }

// Whether the operand is wanted at other rows or lanes than the step is, so that its code is not shared with other
// uses.
static bool reindexes(const weft__step *step, uint32_t operand) {
    bool is_wide = weft__is_wide(step->operands[operand]);
    switch (step->op) {
    case WEFT__ARRAY_GATHER: return operand == 1;
    case WEFT__ARRAY_SEGMENTED_MAP: return operand == 0;
    case WEFT__ARRAY_INTERLEAVE:
    case WEFT__ARRAY_PAD:
    case WEFT__ARRAY_SWIZZLE:
    case WEFT__ARRAY_FROUND: return is_wide;
    default: return is_wide && weft__array_ops[step->op].class == WEFT__CLASS_FOLD;
    }
}

// The earlier part of one interleave, which has no other user.
static bool is_chain(const weft__step *step, uint32_t operand) {
    return step->op == WEFT__ARRAY_INTERLEAVE && !step->operands[operand]->array;
}

// ---- Costs ----

static void add_cost(weft__cost *sum, weft__cost part) {
    sum->steps += part.steps;
    sum->weight += part.weight;
    sum->buffers += part.buffers;
    sum->numbers += part.numbers;
}

static bool fits(weft__cost cost, uint32_t most_buffers) {
    return cost.steps <= budget.steps && cost.weight <= budget.weight && cost.buffers <= most_buffers &&
           cost.numbers <= budget.numbers;
}

static weft__cost leaf_cost(const weft__step *step) {
    bool is_arguments = step->op == WEFT__ARRAY_CONSTANT && !step->is_stored && !weft__is_wide(step);
    bool is_buffer = !is_arguments && (step->op != WEFT__ARRAY_ZERO || step->is_stored);
    return (weft__cost){1, lanes_emitted(step), is_buffer, is_arguments ? step->size : 0};
}

static weft__cost operand_cost(const weft__step *operand) {
    return is_leaf(operand) ? leaf_cost(operand) : operand->cost;
}

static weft__cost own_cost(const weft__step *step) {
    bool is_fold = weft__array_ops[step->op].class == WEFT__CLASS_FOLD;
    uint32_t lanes = lanes_emitted(is_fold ? step->operands[0] : step);
    weft__cost cost = {.steps = 1, .weight = weft__array_ops[step->op].weight * lanes};
    for (uint32_t i = 0; i < step->count; i++) {
        uint32_t copies = step->op == WEFT__ARRAY_FROUND ? 2 : weft__is_wide(step->operands[i]) ? lanes : 1;
        if (reindexes(step, i) && !is_chain(step, i)) cost.weight += copies * operand_cost(step->operands[i]).weight;
    }
    return cost;
}

// Each operand is within the budget, which bounds the depth.
static void measure(weft__step *step, uint64_t visit, weft__cost *sum) {
    add_cost(sum, own_cost(step));
    for (uint32_t i = 0; i < step->count; i++) {
        weft__step *operand = step->operands[i];
        if (operand->visit == visit) continue;
        operand->visit = visit;
        if (is_leaf(operand))
            add_cost(sum, leaf_cost(operand));
        else
            measure(operand, visit, sum);
    }
}

// A quick bound that counts shared steps twice, and the true cost only if that is too much.
static weft__cost cost_of(weft__plan *plan, weft__step *step, uint32_t most_buffers) {
    weft__cost cost = own_cost(step);
    for (uint32_t i = 0; i < step->count; i++) add_cost(&cost, operand_cost(step->operands[i]));
    if (fits(cost, most_buffers)) return cost;
    cost = (weft__cost){0};
    measure(step, ++plan->step_visits, &cost);
    return cost;
}

// ---- Choosing ----

// The views between a view and its base have no steps. Those that nothing else wants pass its hold on, if they are few.
static weft_array *held_through(const weft_array *user, weft_array *operand) {
    enum { MOST_VIEWS = 16 };
    for (uint32_t i = 0; user->is_view && operand->is_view && i < MOST_VIEWS; i++) {
        if (operand->hold != WEFT__HOLD_RESULT || operand->holds[WEFT__HOLD_RESULT] != 1) break;
        operand = operand->operands[0].array;
    }
    return operand;
}

// Gives each step its age, and finds whether it is wanted later. An array's `scratch` counts the holds on it that come
// from the plan's arrays.
static void survey_arrays(weft__plan *plan) {
    weft__step **first = plan->steps.items, **end = first + plan->steps.count;
    for (weft__step **step = first; step < end; step++)
        if ((*step)->array) (*step)->array->scratch = NULL;
    uint64_t counted = 0;
    for (weft__step **step = first; step < end; step++) {
        weft_array *user = (*step)->array;
        if (!user || !(*step)->count || user->hold != WEFT__HOLD_RESULT || (counted && user->visit == counted))
            continue;
        if (!counted) counted = weft__new_visit(user);
        user->visit = counted;
        for (weft__link *link = user->operands; link < user->operands + user->count; link++) {
            weft_array *held = held_through(user, link->array);
            held->scratch = (void *)((uintptr_t)held->scratch + 1);
        }
    }
    for (weft__step **step = first; step < end; step++) {
        const weft_array *array = (*step)->array;
        (*step)->age = array ? array->recomputes : 0;
        (*step)->is_wanted_later = array && array->holds[WEFT__HOLD_RESULT] > (uintptr_t)array->scratch;
        (*step)->is_kept |= (*step)->is_wanted_later && is_reduction(*step);
    }
}

static void store(weft__step *step) {
    step->is_stored = true;
    step->is_kept |= step->is_wanted_later && !step->array->is_view;
    step->staleness = step->is_kept ? WEFT__FRESH : WEFT__SPLIT;
}

static bool would_repeat(const weft__step *step, uint32_t index) {
    const weft__step *operand = step->operands[index];
    if (operand->reductions > RECOMPUTES_ALLOWED && !is_reduction(step)) return true;
    if (operand->reindexes && reindexes(step, index) && !is_chain(step, index)) return true;
    bool is_spread = (weft__is_wide(step) && !weft__is_wide(operand)) || (operand->is_constant && !step->is_constant);
    return operand->loops && is_spread;
}

static void fit(weft__plan *plan, weft__step *step, uint32_t most_buffers) {
    for (uint32_t i = 0; i < step->count; i++)
        if (!is_leaf(step->operands[i]) && would_repeat(step, i)) store(step->operands[i]);
    while (!fits(step->cost = cost_of(plan, step, most_buffers), most_buffers)) {
        weft__step *heaviest = NULL;
        for (uint32_t i = 0; i < step->count; i++) {
            weft__step *operand = step->operands[i];
            if (!is_leaf(operand) && (!heaviest || operand->cost.weight > heaviest->cost.weight)) heaviest = operand;
        }
        if (!heaviest) return;
        store(heaviest);
    }
}

static void inherit(weft__step *step) {
    bool is_fold = weft__array_ops[step->op].class == WEFT__CLASS_FOLD;
    step->loops = step->op == WEFT__ARRAY_SEGMENTED_MAP || (is_fold && weft__is_wide(step->operands[0]));
    for (uint32_t i = 0; i < step->count; i++) {
        const weft__step *operand = step->operands[i];
        step->reindexes |= reindexes(step, i) || (operand->reindexes && !is_leaf(operand));
        step->loops |= operand->loops && !is_leaf(operand);
        if (operand->reductions > step->reductions && !is_leaf(operand)) step->reductions = operand->reductions;
        if (operand->generation > step->generation) step->generation = operand->generation;
    }
}

// In a chain such as x = x / max(x), each reduction would otherwise compute all the links before it.
static void note_reduced(weft__step *step) {
    if (is_leaf(step)) return;
    for (uint32_t i = 0; i < step->count; i++) {
        const weft__step *operand = step->operands[i];
        uint8_t behind = is_leaf(operand) ? 0 : operand->reductions;
        if (step->reductions <= behind) step->reductions = behind + 1;
    }
}

// A view has no memory, so what it is a view of is kept for it.
static void keep_base(weft__step *step) {
    if (step->op == WEFT__ARRAY_SWIZZLE && step->array->is_view) step = step->operands[0];
    if (step->count) step->is_stored = step->is_kept = true;
}

// ---- Loops ----
// A loop that carries an array from turn to turn, and evaluates only something else, would recompute all its turns at
// each. The sign is a new array that is wanted later, and that rests on old ones which nothing else wants. If those are
// wanted too, as in a history, it is that they are of every age.

static bool outlives_plan(const weft__step *step) { return step->is_wanted_later || step->is_kept; }

static weft__staleness staleness_below(const weft__step *step) {
    weft__staleness most = WEFT__FRESH;
    for (uint32_t i = 0; i < step->count; i++)
        if (most < step->operands[i]->staleness) most = step->operands[i]->staleness;
    return most;
}

static weft__staleness staleness_of(const weft__step *step, weft__staleness below) {
    uint32_t age = step->age;
    if (!outlives_plan(step)) return age >= RECOMPUTES_ALLOWED && below < WEFT__RECOMPUTED ? WEFT__RECOMPUTED : below;
    if (step->is_kept || below == WEFT__SPLIT || !age) return WEFT__FRESH;
    return age >= RECOMPUTES_ALLOWED ? WEFT__REPEATED : below <= WEFT__SEEN ? WEFT__SEEN : WEFT__RECOMPUTED;
}

static bool shows_loop(const weft__plan *plan) {
    for (uint32_t i = 0; i < plan->steps.count; i++) {
        weft__step *step = plan->steps.items[i];
        if (!step->count) continue;
        weft__staleness below = staleness_below(step);
        if (below == WEFT__RECOMPUTED && step->is_wanted_later && !step->is_kept && !step->age) return true;
        step->staleness = staleness_of(step, below);
    }
    return false;
}

// All that a loop carries is stored in the same turn, or the turns would come in many more shapes.
static void stop_growth(weft__step *step, bool is_loop) {
    weft__staleness below = staleness_below(step);
    bool is_carried = is_loop && below != WEFT__FRESH && !step->age;
    if (outlives_plan(step) && (is_carried || below == WEFT__SPLIT)) keep_base(step);
    step->staleness = staleness_of(step, below);
}

void weft__plan_split(weft__plan *plan) {
    uint64_t room = weft_device_query(weft_stream_device(plan->stream), WEFT_CAP_MAX_KERNEL_BUFFERS) - OWN_BUFFERS;
    uint32_t most_buffers = room < budget.buffers ? (uint32_t)room : budget.buffers;
    survey_arrays(plan);
    bool is_loop = shows_loop(plan);
    for (uint32_t i = 0; i < plan->steps.count; i++) {
        weft__step *step = plan->steps.items[i];
        if (!step->count) continue;
        fit(plan, step, most_buffers);
        inherit(step);
        stop_growth(step, is_loop);
        if (is_reduction(step)) note_reduced(step->operands[0]);
        if (step->op == WEFT__ARRAY_PREFIX_SUM && !step->is_kept) step->staleness = WEFT__SPLIT;
    }
    for (uint32_t i = plan->steps.count; i--;) {
        weft__step *step = plan->steps.items[i];
        if (step->count && step->array && step->age < RECOMPUTES_ALLOWED) step->array->recomputes = step->age + 1;
        uint32_t reader = step->is_stored ? i : step->last_reader;
        for (uint32_t k = 0; k < step->count; k++)
            if (step->operands[k]->last_reader < reader) step->operands[k]->last_reader = reader;
    }
}
