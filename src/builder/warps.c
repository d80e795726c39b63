// Warp operations, made of the IR's four: LANE_ID, LANE_COUNT, BALLOT and SHUFFLE.
#include "builder/parts.h"

#include <weft/builder_block.h>

enum { WIDEST_WARP = 64 };

// ---- The IR's own ----

static weft__part ask(weft_builder *b, weft__op op) {
    return weft__part_write(b, (weft__instr){.op = op, .type = TYPE_I32}, 0, NULL);
}

static weft__part ballot(weft_builder *b, weft__part condition) {
    return weft__part_write(b, (weft__instr){.op = OP_BALLOT, .type = TYPE_I64}, 1, &condition);
}

static weft__part active_lanes(weft_builder *b) { return ballot(b, weft__part_constant(TYPE_BOOL, 1)); }
static weft__part low_word(weft_builder *b, weft__part x) { return weft__part_change(b, OP_NARROW, TYPE_I32, x); }
static weft__part high_word(weft_builder *b, weft__part x) { return low_word(b, weft__part_with(b, OP_USHR, x, 32)); }
static weft__part widen(weft_builder *b, weft__part x) { return weft__part_change(b, OP_ZEXT, TYPE_I64, x); }

// A part of any type, a word at a time.
static weft__part shuffle(weft_builder *b, weft__part x, weft__part lane) {
    if (x.kind == PART_CONSTANT) return x;
    switch (x.type) {
    case TYPE_BOOL:
        x = shuffle(b, weft__part_to_memory(b, WEFT_SCALAR_BOOL, x), lane);
        return weft__part_from_memory(b, WEFT_SCALAR_BOOL, x);
    case TYPE_F32:
    case TYPE_F64: {
        weft__part bits = weft__part_change(b, OP_BITCAST, x.type == TYPE_F32 ? TYPE_I32 : TYPE_I64, x);
        return weft__part_change(b, OP_BITCAST, x.type, shuffle(b, bits, lane));
    }
    case TYPE_I64: {
        weft__part low = widen(b, shuffle(b, low_word(b, x), lane));
        weft__part high = widen(b, shuffle(b, high_word(b, x), lane));
        return weft__part_op2(b, OP_OR, low, weft__part_with(b, OP_SHL, high, 32));
    }
    default: return weft__part_write(b, (weft__instr){.op = OP_SHUFFLE, .type = TYPE_I32}, 2, (weft__part[]){x, lane});
    }
}

static weft_value scalar_value(weft_builder *b, const weft_type *type, weft__part x) {
    return weft__value_copy(b, type, &x);
}

static bool can_ask(weft_builder *b) { return weft__builder_in_function(b, "a warp operation"); }

// ---- Lanes ----

weft_value weft_warp_lane_count(weft_builder *b) {
    return can_ask(b) ? scalar_value(b, WEFT_UINT, ask(b, OP_LANE_COUNT)) : 0;
}

weft_value weft_warp_lane_id(weft_builder *b) {
    return can_ask(b) ? scalar_value(b, WEFT_UINT, ask(b, OP_LANE_ID)) : 0;
}

weft_value weft_warp_first_active_lane(weft_builder *b) {
    return can_ask(b) ? scalar_value(b, WEFT_UINT, low_word(b, weft__part_op1(b, OP_CTZ, active_lanes(b)))) : 0;
}

weft_value weft_warp_is_first_active_lane(weft_builder *b) {
    weft_value lane = weft_warp_lane_id(b);
    return weft_eq(b, lane, weft_warp_first_active_lane(b));
}

weft_value weft_warp_read_lane(weft_builder *b, weft_value x, weft_value lane) {
    const weft__value *source = can_ask(b) ? weft__value_use(b, x) : NULL, *from = weft__value_use(b, lane);
    if (!source || !from) return 0;
    if (source->type->holds_pointers)
        return weft__builder_refuse(
            b, "cannot read %s from another lane: pointers and resources stay with their thread", source->type->name);
    if (!weft__type_is_integer(from->type))
        return weft__builder_refuse(b, "a lane must be an integer, not %s", from->type->name);
    weft__part number = weft__part_convert(b, WEFT_SCALAR_UINT, from->type->scalar, from->parts[0]);
    const weft__leaf *leaves = weft__builder_leaves(b, source->type);
    weft__part *parts = weft__value_allocate(b, source->type);
    // What an inactive lane gives is any word, and must still be a value of its type.
    for (uint32_t i = 0; leaves && parts && i < source->type->part_count; i++) {
        weft_scalar scalar = leaves[i].scalar == WEFT_SCALAR_HALF ? WEFT_SCALAR_USHORT : leaves[i].scalar;
        parts[i] = weft__part_wrap(b, scalar, shuffle(b, source->parts[i], number));
    }
    return weft__value_adopt(b, source->type, parts);
}

weft_value weft_warp_read_first_active_lane(weft_builder *b, weft_value x) {
    return weft_warp_read_lane(b, x, weft_warp_first_active_lane(b));
}

// ---- Votes ----

static weft_value count_bits(weft_builder *b, weft__part mask) {
    return scalar_value(b, WEFT_UINT, low_word(b, weft__part_op1(b, OP_POPCOUNT, mask)));
}

weft_value weft_warp_active_count_bits(weft_builder *b, weft_value condition) {
    return can_ask(b) ? count_bits(b, ballot(b, weft__value_truth(b, condition))) : 0;
}

weft_value weft_warp_prefix_count_bits(weft_builder *b, weft_value condition) {
    if (!can_ask(b)) return 0;
    weft__part own = weft__part_op2(b, OP_SHL, weft__part_constant(TYPE_I64, 1), widen(b, ask(b, OP_LANE_ID)));
    weft__part earlier = weft__part_with(b, OP_SUB, own, 1);
    return count_bits(b, weft__part_op2(b, OP_AND, ballot(b, weft__value_truth(b, condition)), earlier));
}

weft_value weft_warp_active_bit_mask(weft_builder *b, weft_value condition) {
    if (!can_ask(b)) return 0;
    weft__part mask = ballot(b, weft__value_truth(b, condition)), zero = weft__part_constant(TYPE_I32, 0);
    weft__part low = low_word(b, mask);
    return weft__value_copy(b, WEFT_UINT4, (weft__part[]){low, high_word(b, mask), zero, zero});
}

static const weft__value *use_components(weft_builder *b, const char *name, weft_value id) {
    const weft__value *x = can_ask(b) ? weft__value_use(b, id) : NULL;
    if (!x || weft__type_is_componentwise(x->type)) return x;
    weft__builder_refuse(b, "%s() takes a scalar or a vector, not %s", name, x->type->name);
    return NULL;
}

static weft_value vote(weft_builder *b, const char *name, weft_value id, bool needs_all) {
    const weft__value *x = use_components(b, name, id);
    if (!x) return 0;
    weft__part results[4];
    for (uint32_t i = 0; i < x->type->count; i++) {
        weft__part holds = weft__part_convert(b, WEFT_SCALAR_BOOL, x->type->scalar, x->parts[i]);
        weft__part deciding = ballot(b, needs_all ? weft__part_op1(b, OP_NOT, holds) : holds);
        results[i] = weft__part_with(b, needs_all ? OP_EQ : OP_NE, deciding, 0);
    }
    return weft__value_copy(b, weft_vector_type(WEFT_SCALAR_BOOL, x->type->count), results);
}

weft_value weft_warp_active_all(weft_builder *b, weft_value x) { return vote(b, "warp_active_all", x, true); }
weft_value weft_warp_active_any(weft_builder *b, weft_value x) { return vote(b, "warp_active_any", x, false); }

weft_value weft_warp_active_all_equal(weft_builder *b, weft_value x) {
    if (!use_components(b, "warp_active_all_equal", x)) return 0;
    return weft_warp_active_all(b, weft_eq(b, x, weft_warp_read_first_active_lane(b, x)));
}

// ---- Reductions and prefixes ----
// The lanes are the leaves of a binary tree. Before the step for groups of `width`, each active lane holds the total of
// its group, so it can get that of the sibling group from any active lane in there. This takes one shuffle for each
// level whichever lanes are active, and every lane rounds alike.

typedef weft_value binary(weft_builder *b, weft_value x, weft_value y);

typedef struct reduction {
    const char *name;
    binary *combine;
    enum { TAKES_ANY, TAKES_NUMBERS, TAKES_BITS } takes;
    weft_value (*identity)(weft_builder *b, const weft_type *type); // for a prefix
} reduction;

typedef struct tree {
    const reduction *reduction;
    weft_value lane, active;  // a uint and a ulong
    weft_value total, prefix; // variables
} tree;

static weft_value with(weft_builder *b, binary *op, weft_value x, uint32_t y) { return op(b, x, weft_uint(b, y)); }

static void combine_if(weft_builder *b, const tree *t, weft_value condition, weft_value variable, weft_value other) {
    weft_value own = weft_load(b, variable, 0);
    weft_value both = weft_convert(b, weft_value_type(b, own), t->reduction->combine(b, other, own));
    weft_store(b, variable, 0, condition ? weft_ite(b, condition, both, own) : both);
}

static void write_level(weft_builder *b, const tree *t, uint32_t width, bool all_active) {
    weft_value source = with(b, weft_bit_xor, t->lane, width), is_there = 0;
    if (!all_active) {
        weft_value first = with(b, weft_bit_and, source, ~(width - 1));
        weft_value siblings = weft_convert(b, WEFT_UINT, weft_shift_right(b, t->active, first));
        siblings = with(b, weft_bit_and, siblings, UINT32_MAX >> (32 - width));
        is_there = with(b, weft_ne, siblings, 0);
        weft_value sibling = weft_add(b, first, weft_ctz(b, siblings));
        source = weft_ite(b, is_there, sibling, t->lane);
    }
    weft_value other = weft_warp_read_lane(b, weft_load(b, t->total, 0), source);
    if (t->prefix) {
        weft_value is_later = with(b, weft_ne, with(b, weft_bit_and, t->lane, width), 0);
        combine_if(b, t, is_there ? weft_and(b, is_later, is_there) : is_later, t->prefix, other);
    }
    combine_if(b, t, is_there, t->total, other);
}

// Not a loop, so that the levels that a device lacks fold away and the rest have constant lanes.
static void write_levels(weft_builder *b, const tree *t, bool all_active) {
    for (uint32_t width = 1; width < WIDEST_WARP; width *= 2) {
        weft_if(b, with(b, weft_gt, weft_warp_lane_count(b), width));
        write_level(b, t, width, all_active);
        weft_end(b);
    }
}

static weft_function define_reduction(weft_builder *b, const reduction *r, const weft_type *type) {
    weft_function function = weft_function_declare(b, r->name, type, 1, &type, 0);
    weft_function_begin(b, function);
    tree t = {.reduction = r, .lane = weft_warp_lane_id(b)};
    t.active = scalar_value(b, WEFT_ULONG, active_lanes(b));
    t.total = weft_variable(b, "total", type);
    weft_store(b, t.total, 0, weft_function_parameter(b, 0));
    if (r->identity) {
        t.prefix = weft_variable(b, "prefix", type);
        weft_store(b, t.prefix, 0, r->identity(b, type));
    }

    weft_value active_count = weft_convert(b, WEFT_UINT, weft_popcount(b, t.active));
    weft_if(b, weft_eq(b, active_count, weft_warp_lane_count(b)));
    write_levels(b, &t, true);
    weft_else(b);
    write_levels(b, &t, false);
    weft_end(b);

    weft_return(b, weft_load(b, t.prefix ? t.prefix : t.total, 0));
    weft_end(b);
    return function;
}

static weft_value reduce(weft_builder *b, const reduction *r, weft_value id) {
    const weft__value *x = use_components(b, r->name, id);
    if (!x) return 0;
    if (r->takes == TAKES_BITS && weft__scalar_is_float(x->type->scalar))
        return weft__builder_refuse(b, "%s() takes integers or bools, not %s", r->name, x->type->name);
    if (r->takes == TAKES_NUMBERS && x->type->scalar == WEFT_SCALAR_BOOL)
        return weft__builder_refuse(b, "%s() takes numbers, not %s: warp_active_count_bits() counts bools", r->name,
                                    x->type->name);
    const uintptr_t key[] = {(uintptr_t)r, (uintptr_t)x->type};
    weft_function *function = weft__own_function(b, key, sizeof key);
    if (function && !*function) *function = define_reduction(b, r, x->type);
    return function ? weft_call(b, *function, 1, &id) : 0;
}

#define REDUCTION(name, ...)                                                                                           \
    weft_value weft_##name(weft_builder *b, weft_value x) {                                                            \
        static const reduction described = {#name, __VA_ARGS__};                                                       \
        return reduce(b, &described, x);                                                                               \
    }

REDUCTION(warp_active_sum, weft_add, TAKES_NUMBERS, NULL)
REDUCTION(warp_active_product, weft_mul, TAKES_NUMBERS, NULL)
REDUCTION(warp_active_min, weft_min, TAKES_ANY, NULL)
REDUCTION(warp_active_max, weft_max, TAKES_ANY, NULL)
REDUCTION(warp_active_bit_and, weft_bit_and, TAKES_BITS, NULL)
REDUCTION(warp_active_bit_or, weft_bit_or, TAKES_BITS, NULL)
REDUCTION(warp_active_bit_xor, weft_bit_xor, TAKES_BITS, NULL)
REDUCTION(warp_prefix_sum, weft_add, TAKES_NUMBERS, weft_zero)
REDUCTION(warp_prefix_product, weft_mul, TAKES_NUMBERS, weft_one)
