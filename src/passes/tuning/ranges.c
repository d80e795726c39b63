// One walk in program order, with no fixed point: a loop's counter is bounded by its test, and its other params are
// unknown. A branch narrows what its condition compares, until the end of the region in which that is sure.
#include "passes/tuning/ranges.h"

#include "passes/counted_loop.h"

#include <string.h>

enum { DEEPEST_CONDITION = 8, LARGEST_SMALL_INDEX = 1 << 30, MOST_KNOWN_TURNS = 1 << 30 };

typedef weft__interval interval;

typedef struct value {
    interval range;
    uint32_t grain; // a counter is `range.low` plus a multiple of this; otherwise 0
    bool known;     // for a RESULT: some exit has given it a range
    bool fixed;     // it follows from the arguments alone
} value;

typedef struct narrowing {
    weft__ref ref;
    value before;
} narrowing;

typedef struct construct {
    uint32_t narrowings; // how many there were when it opened
    bool leaves[2];      // for an IF, by its condition: that arm can reach its END
} construct;

typedef struct walk {
    const weft__unit *unit;
    const weft__code *code;
    const weft__launch *launch;
    const weft__tiling *margins;
    weft__arena *arena;
    weft__ranges found;
    value *values;
    construct *constructs; // by opener
    WEFT__LIST(narrowing) narrowings;
} walk;

// ---- Conditions ----

// `low` and `high` are within `old`, which is how the comparison reads the value.
static void narrow(walk *w, weft__ref ref, interval old, int64_t low, int64_t high) {
    value *v = &w->values[ref];
    // With no value left the path is never taken, and anything may be said of it.
    if (low > high || weft__is_const(w->code, ref)) return;
    bool keeps_grain = v->grain && low == old.low && low == v->range.low;
    if (keeps_grain) high -= (high - low) % v->grain;
    if ((uint64_t)high - (uint64_t)low >= (uint64_t)v->range.high - (uint64_t)v->range.low) return;
    if (!WEFT__PUSH(w->arena, w->narrowings, (narrowing){ref, *v})) return;
    v->range = weft__interval_between(w->code->instrs[ref].type, low, high);
    if (!keeps_grain) v->grain = 0;
}

// `lower` is below `upper`, or with no `gap` perhaps equal.
static void assume_order(walk *w, weft__ref lower, weft__ref upper, bool is_signed, int64_t gap) {
    weft__type type = w->code->instrs[lower].type;
    interval x, y;
    if (!weft__interval_read(type, is_signed, w->values[lower].range, &x) ||
        !weft__interval_read(type, is_signed, w->values[upper].range, &y) || y.high == INT64_MIN || x.low == INT64_MAX)
        return;
    if (y.high - gap < x.high) narrow(w, lower, x, x.low, y.high - gap);
    if (x.low + gap > y.low) narrow(w, upper, y, x.low + gap, y.high);
}

static void assume_unequal(walk *w, weft__ref ref, interval other) {
    interval x = w->values[ref].range;
    if (other.low != other.high || x.low == x.high) return;
    if (x.low == other.low) narrow(w, ref, x, x.low + 1, x.high);
    if (x.high == other.low) narrow(w, ref, x, x.low, x.high - 1);
}

static void assume(walk *w, weft__ref condition, bool truth, int depth) {
    const weft__instr *instr = &w->code->instrs[condition];
    weft__op op = instr->op;
    if (!depth-- || !weft__op_is(op, IS_PURE) || !instr->arg_count) return;
    weft__ref x = instr->args[0], y = instr->args[instr->arg_count - 1];
    if (op == OP_NOT) assume(w, x, !truth, depth);
    if (op == (truth ? OP_AND : OP_OR)) {
        assume(w, x, truth, depth);
        assume(w, y, truth, depth);
    }
    if (!weft__is_integer(w->code->instrs[x].type)) return;
    if (op == OP_LT || op == OP_LE || op == OP_ULT || op == OP_ULE)
        assume_order(w, truth ? x : y, truth ? y : x, op == OP_LT || op == OP_LE,
                     truth == (op == OP_LT || op == OP_ULT));
    if (op == (truth ? OP_EQ : OP_NE)) {
        assume_order(w, x, y, true, 0);
        assume_order(w, y, x, true, 0);
    }
    if (op == (truth ? OP_NE : OP_EQ)) {
        assume_unequal(w, x, w->values[y].range);
        assume_unequal(w, y, w->values[x].range);
    }
}

static void forget_since(walk *w, weft__ref opener) {
    while (w->narrowings.count > w->constructs[opener].narrowings) {
        const narrowing *last = &w->narrowings.items[--w->narrowings.count];
        w->values[last->ref] = last->before;
    }
}

// ---- Constructs ----

// A counter goes round only after it has passed the test, so it is never more than a step past the limit.
static void bound_counter(walk *w, weft__ref loop) {
    weft__counted_loop c;
    if (!weft__find_counter(w->code, loop, &c)) return;
    interval start, limit, whole;
    weft__ref first = w->code->instrs[loop].args[w->code->instrs[c.counter].immediate];
    weft__interval_read(TYPE_I32, c.is_signed, w->values[first].range, &start);
    weft__interval_read(TYPE_I32, c.is_signed, w->values[c.limit].range, &limit);
    weft__interval_read(TYPE_I32, c.is_signed, weft__interval_any(TYPE_I32), &whole);
    bool rises = c.step > 0;
    int64_t stride = rises ? c.step : -c.step,
            last = rises ? limit.high - !c.includes_limit : limit.low + !c.includes_limit;
    interval reach = start;
    if (rises && last + stride > start.high) reach.high = last + stride;
    if (!rises && last - stride < start.low) reach.low = last - stride;
    if (reach.low < whole.low || reach.high > whole.high) return;

    value *counter = &w->values[c.counter];
    counter->range = weft__interval_between(TYPE_I32, reach.low, reach.high);
    if (rises && start.low == start.high && counter->range.low == start.low && counter->range.high == reach.high)
        counter->grain = (uint32_t)stride;
    // Bounds that both move, as in a window round each cell, say nothing of its width.
    int64_t turns = (rises ? last - start.high : start.low - last) / stride + 1;
    if (limit.high - limit.low < MOST_KNOWN_TURNS && turns < MOST_KNOWN_TURNS && (turns > 1 || start.low == start.high))
        w->found.turns[loop] = turns > 1 ? (uint32_t)turns : 1;
}

static void open_construct(walk *w, weft__ref opener) {
    const weft__instr *instr = &w->code->instrs[opener];
    w->constructs[opener].narrowings = w->narrowings.count;
    if (instr->op == OP_IF) assume(w, instr->args[0], true, DEEPEST_CONDITION);
    if (instr->op == OP_LOOP) bound_counter(w, opener);
}

static void note_exit(walk *w, weft__ref ref) {
    const weft__instr *exit = &w->code->instrs[ref], *target = &w->code->instrs[exit->link];
    w->constructs[exit->link].leaves[ref < target->immediate] = true;
    for (uint32_t i = 0; i < exit->arg_count; i++) {
        value *result = &w->values[target->link + 1 + i];
        interval given = w->values[exit->args[i]].range;
        result->range =
            result->known ? weft__interval_union(w->code->instrs[exit->args[i]].type, result->range, given) : given;
        result->known = true;
    }
}

static void close_construct(walk *w, weft__ref opener) {
    const bool *leaves = w->constructs[opener].leaves;
    forget_since(w, opener);
    if (w->code->instrs[opener].op == OP_IF && leaves[true] != leaves[false])
        assume(w, w->code->instrs[opener].args[0], leaves[true], DEEPEST_CONDITION);
}

// ---- Values ----

static interval any_of(weft__type access) {
    switch (access) {
    case TYPE_I8: return (interval){INT8_MIN, INT8_MAX};
    case TYPE_U8: return (interval){0, UINT8_MAX};
    case TYPE_I16: return (interval){INT16_MIN, INT16_MAX};
    case TYPE_U16: return (interval){0, UINT16_MAX};
    default: return weft__interval_any(access);
    }
}

static interval exactly(weft__type type, uint64_t bits) {
    int64_t number = weft__signed(type, bits);
    return (interval){number, number};
}

// The header is filled in later.
static bool read_argument(const walk *w, uint64_t offset, weft__type access, uint64_t *bits) {
    uint32_t bytes = weft__type_bytes(access);
    if (offset < sizeof(weft__launch) || offset + bytes > w->unit->argument_size) return false;
    *bits = 0;
    memcpy(bits, (const unsigned char *)w->launch + offset, bytes);
    uint64_t sign = access == TYPE_I8 ? 0x80 : access == TYPE_I16 ? 0x8000 : 0;
    *bits = (*bits ^ sign) - sign;
    return true;
}

static bool has_small_index(const walk *w, const weft__instr *access) {
    const weft__memory *memory = &w->unit->memories.items[weft__touched_memory(w->code, access)];
    uint64_t size = memory->size;
    if (memory->space == SPACE_LOCAL || w->code->instrs[access->args[ACCESS_INDEX]].type != TYPE_I32) return false;
    if (memory->space == SPACE_BUFFER &&
        !read_argument(w, memory->argument_offset + offsetof(weft__buffer_argument, size), TYPE_I64, &size))
        return false;
    return size <= (uint64_t)LARGEST_SMALL_INDEX * access->link;
}

static void find_place(walk *w, weft__ref ref) {
    const weft__instr *instr = &w->code->instrs[ref];
    uint32_t axis = (uint32_t)instr->immediate, size = w->launch->dispatch_size[axis],
             block = w->unit->block_size[axis];
    int64_t low = 0, high = block ? block - 1 : WEFT__MAX_BLOCK_THREADS - 1;
    if (instr->op == OP_DISPATCH_ID) {
        low = w->margins->before[axis];
        high = size - 1 - w->margins->after[axis];
        if (size == 1) w->found.verdicts[ref] = VERDICT_ZERO;
    } else if (instr->op == OP_DISPATCH_SIZE) {
        low = high = size;
        w->values[ref].fixed = true;
    } else if (instr->op == OP_BLOCK_ID) {
        high = (size - 1) / (block ? block : 1);
    } else if (instr->op == OP_BLOCK_SIZE) {
        low = block ? block : 1;
        high++;
    } else if (instr->op != OP_THREAD_ID) {
        return;
    }
    w->values[ref].range = weft__interval_between(TYPE_I32, low, high);
}

static void find_arithmetic(walk *w, weft__ref ref) {
    const weft__instr *instr = &w->code->instrs[ref];
    value *v = &w->values[ref];
    interval args[3] = {0};
    v->fixed = true;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        args[i] = w->values[instr->args[i]].range;
        v->fixed &= w->values[instr->args[i]].fixed;
    }
    weft__type from = w->code->instrs[instr->args[instr->arg_count - 1]].type;
    uint8_t verdict = 0;
    if (!weft__is_float(instr->type))
        v->range = weft__interval_apply(instr->op, instr->type, from, args, &verdict);
    else if (instr->op == OP_UTOF && args[0].low >= 0 && args[0].high <= weft__interval_any(from).high)
        verdict = VERDICT_NO_SIGN;
    // What all threads agree on is cheap, and to assume it would tie the code to a flag or a frame number. A check
    // that passes is worth it even so.
    if (!v->fixed || (instr->op == OP_ULT && verdict == VERDICT_TRUE)) w->found.verdicts[ref] = verdict;
}

static void find_value(walk *w, weft__ref ref) {
    const weft__instr *instr = &w->code->instrs[ref];
    value *v = &w->values[ref];
    uint64_t bits;
    if (instr->op == OP_ARGUMENT) {
        v->fixed = true;
        bool known = weft__is_integer(instr->type) && read_argument(w, instr->immediate, instr->access, &bits);
        v->range = known ? exactly(instr->type, bits) : any_of(instr->access);
    } else if (weft__op_is(instr->op, IS_ACCESS)) {
        if (instr->op == OP_LOAD) v->range = any_of(instr->access);
        if (has_small_index(w, instr)) w->found.verdicts[ref] = VERDICT_SMALL;
    } else if (weft__op_info_of(instr->op)->rule == RULE_AXIS) {
        find_place(w, ref);
    } else if (weft__op_info_of(instr->op)->rule != RULE_SPECIAL && weft__op_is(instr->op, IS_PURE)) {
        find_arithmetic(w, ref);
    }
}

bool weft__find_ranges(const weft__unit *unit, const weft__launch *launch, const weft__tiling *margins,
                       weft__arena *arena, weft__ranges *found) {
    const weft__code *code = &unit->functions.items[unit->kernel].code;
    walk w = {.unit = unit,
              .code = code,
              .launch = launch,
              .margins = margins,
              .arena = arena,
              .found = {WEFT__NEW(arena, uint8_t, code->count), WEFT__NEW(arena, uint32_t, code->count)},
              .values = WEFT__NEW(arena, value, code->count),
              .constructs = WEFT__NEW(arena, construct, code->count)};
    if (arena->failed) return false;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        bool known = instr->op == OP_CONST && !weft__is_float(instr->type);
        w.values[ref] = (value){known ? exactly(instr->type, instr->immediate) : weft__interval_any(instr->type),
                                .fixed = instr->op == OP_CONST};
    }
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (weft__op_is(instr->op, IS_OPENER)) {
            open_construct(&w, ref);
        } else if (instr->op == OP_ELSE) {
            forget_since(&w, instr->link);
            assume(&w, code->instrs[instr->link].args[0], false, DEEPEST_CONDITION);
        } else if (instr->op == OP_EXIT) {
            note_exit(&w, ref);
        } else if (instr->op == OP_END) {
            close_construct(&w, instr->link);
        } else {
            find_value(&w, ref);
        }
    }
    *found = w.found;
    return !arena->failed;
}

bool weft__verdicts_cover(const uint8_t *verdicts, const uint8_t *needed, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (needed[i] & ~verdicts[i]) return false;
    return true;
}
