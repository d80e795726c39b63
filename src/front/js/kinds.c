// Decides the precision of each operation, from where its operands come from and what its result is for.
//
// Whole numbers compute as in JavaScript, and all else is float32. In between are quotients and array elements, which
// may well be whole. Where they lead to an index, a bitwise operator or `%`, results past 2^24 are not rounded.
#include "front/js/worklist.h"

enum { NUMBERS = KIND_WHOLE | KIND_QUOTIENT | KIND_DATA | KIND_FRACTION };

static js_kinds as_number(js_kinds kinds) { return (kinds & NUMBERS) | (kinds & ~NUMBERS ? KIND_WHOLE : 0); }

// The later of each pair of kinds.
static js_kinds combine(js_kinds a, js_kinds b) {
    if (!a || !b) return 0;
    int first_a = a & -a, first_b = b & -b;
    return (js_kinds)((a | b) & -(first_a > first_b ? first_a : first_b));
}

static js_kinds kind_of_scalar(weft_scalar scalar) {
    return scalar == WEFT_SCALAR_BOOL ? KIND_BOOLEAN : scalar < WEFT_SCALAR_HALF ? KIND_WHOLE : KIND_DATA;
}

static js_kinds kind_of_unknown(const js_unknown *unknown) {
    if (unknown->kind == UNKNOWN_BOOLEAN) return KIND_BOOLEAN;
    return unknown->kind == UNKNOWN_COMPONENT ? KIND_DATA : unknown->whole ? KIND_WHOLE : KIND_FRACTION;
}

static js_kinds union_of(const js_flow *f, const js_use *uses, uint32_t count) {
    js_kinds kinds = 0;
    for (uint32_t i = 0; i < count; i++) kinds |= f->instrs[uses[i].ref].kinds;
    return kinds;
}

static js_kinds kinds_of_arithmetic(const js_flow *f, const js_instr *instr) {
    const js_instr *right = &f->instrs[instr->uses[1].ref];
    js_kinds kinds = combine(as_number(f->instrs[instr->uses[0].ref].kinds), as_number(right->kinds));
    bool may_divide = instr->op == FLOW_POWER && (right->op != FLOW_CONSTANT || right->number < 0);
    return instr->op == FLOW_DIVIDE || may_divide ? combine(kinds, KIND_QUOTIENT) : kinds;
}

static js_kinds kinds_of(const js_flow *f, const js_instr *instr) {
    uint32_t place;
    if (js_is_arithmetic(instr)) return kinds_of_arithmetic(f, instr);
    switch (instr->op) {
    case FLOW_CONSTANT: return (js_kinds)instr->mode;
    case FLOW_UNKNOWN: return kind_of_unknown(&f->unknowns.items[instr->index]);
    case FLOW_GIVEN: return kind_of_scalar(instr->mode);
    case FLOW_LOAD: {
        const weft__js_input *input = js_input_of(f->call, instr->index);
        return input->normalized ? KIND_FRACTION : kind_of_scalar(js_element_of(input));
    }
    case FLOW_ELEMENT:
        return js_family_of(f, instr->uses[0].ref)->kinds | (weft__js_known_element(f, instr, &place) ? 0 : KIND_WHOLE);
    case FLOW_ARRAY_PHI:
        for (uint32_t i = 0; i < instr->count; i++)
            if (!instr->uses[i].ref) return KIND_WHOLE;
        return 0;
    case FLOW_ARRAY:
    case FLOW_PHI:
    case FLOW_COPY: return union_of(f, instr->uses, instr->count);
    case FLOW_STORE: return union_of(f, instr->uses + instr->count - 1, 1);
    case FLOW_SELECT: return union_of(f, instr->uses, 2);
    case FLOW_NUMBER:
    case FLOW_NEGATE:
    case FLOW_ABS:
    case FLOW_MIN:
    case FLOW_MAX: return as_number(union_of(f, instr->uses, instr->count));
    case FLOW_THREAD:
    case FLOW_ROUND:
    case FLOW_SIGN:
    case FLOW_BITS: return KIND_WHOLE;
    case FLOW_FROUND: return KIND_DATA;
    case FLOW_RANDOM:
    case FLOW_FUNCTION: return KIND_FRACTION;
    case FLOW_COMPARE:
    case FLOW_NOT: return KIND_BOOLEAN;
    default: return 0;
    }
}

static void add_kinds(js_flow *f, js_ref ref, js_kinds more) {
    js_ref holder = js_holder_of(f, ref);
    if (!(more & ~f->instrs[holder].kinds)) return;
    f->instrs[holder].kinds |= more;
    js_schedule_holder(f, holder);
}

static void spread_kinds(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) add_kinds(f, ref, kinds_of(f, &f->instrs[ref]));
    for (js_ref ref; (ref = js_take_scheduled(f));) {
        for (const js_use *use = f->instrs[ref].first_use; use; use = use->next) {
            const js_instr *user = &f->instrs[use->user];
            bool only_gathers = js_is_phi(user) || user->op == FLOW_ARRAY; // from what may be thousands
            add_kinds(f, use->user, only_gathers ? f->instrs[ref].kinds : kinds_of(f, user));
        }
    }
}

static void keep(js_flow *f, const js_use *uses, uint32_t count, js_kinds kinds) {
    for (uint32_t i = 0; i < count; i++) {
        js_ref holder = js_holder_of(f, uses[i].ref);
        if (!(kinds & ~f->instrs[holder].kept)) continue;
        f->instrs[holder].kept |= kinds;
        js_schedule_holder(f, holder);
    }
}

static js_precision precision_of(const js_instr *instr) {
    if (instr->kinds == KIND_WHOLE) return PRECISION_EXACT;
    if (instr->kinds == KIND_FRACTION) return PRECISION_ROUNDED;
    return instr->op == FLOW_REMAINDER || !(instr->kinds & ~instr->kept) ? PRECISION_KEPT : PRECISION_ROUNDED;
}

static void keep_operands(js_flow *f, js_ref ref) {
    js_instr *instr = &f->instrs[ref];
    js_kinds kept = f->instrs[js_holder_of(f, ref)].kept;
    if (js_is_arithmetic(instr)) {
        instr->precision = precision_of(instr);
        if (instr->precision == PRECISION_KEPT) keep(f, instr->uses, 2, instr->op == FLOW_REMAINDER ? NUMBERS : kept);
        return;
    }
    switch (instr->op) {
    case FLOW_BITS:
    case FLOW_LOAD: keep(f, instr->uses, instr->count, NUMBERS); break;
    case FLOW_ELEMENT:
    case FLOW_STORE: {
        bool stores = instr->op == FLOW_STORE;
        keep(f, instr->uses + 1, instr->count - 1 - stores, NUMBERS);
        keep(f, instr->uses + (stores ? instr->count - 1 : 0), 1, kept);
        break;
    }
    case FLOW_RESULT:
        if (f->result_scalar && kind_of_scalar(f->result_scalar) == KIND_WHOLE)
            keep(f, instr->uses, instr->count, NUMBERS);
        break;
    case FLOW_COMPARE:
        if (instr->mode == JS_EQUAL || instr->mode == JS_SAME) keep(f, instr->uses, 2, KIND_WHOLE | KIND_QUOTIENT);
        break;
    case FLOW_ROUND:
        if (instr->mode == JS_AS_INTEGER) keep(f, instr->uses, 1, NUMBERS);
        break;
    case FLOW_ARRAY: keep(f, instr->uses, instr->count, kept); break;
    case FLOW_SELECT: keep(f, instr->uses, 2, kept); break;
    default:
        if (instr->op >= FLOW_PHI && instr->op <= FLOW_MAX) keep(f, instr->uses, instr->count, kept);
    }
}

static bool is_whole_or_ratio(const js_flow *f, js_use use) {
    return f->instrs[use.ref].is_ratio || js_is_whole(f->instrs[use.ref].kinds);
}

// Whether it yields one of its operands, or that with another sign, and only ratios and whole numbers are among those.
static bool passes_ratio_on(const js_flow *f, js_ref ref) {
    const js_instr *instr = &f->instrs[ref];
    if (instr->op < FLOW_PHI || instr->op > FLOW_MAX) return false;
    for (uint32_t i = 0; i < (instr->op == FLOW_SELECT ? 2 : instr->count); i++)
        if (instr->uses[i].ref >= ref || !is_whole_or_ratio(f, instr->uses[i])) return false;
    return !js_is_whole(instr->kinds);
}

// `k - i * (i + 1) / 2` is whole arithmetic to whoever writes it. This stops at products, loops and other divisors,
// past which a ratio is usually a coordinate, and would only make doubles of what follows.
static void keep_ratios(js_flow *f, js_ref ref) {
    js_instr *instr = &f->instrs[ref];
    bool adds = instr->op == FLOW_ADD || instr->op == FLOW_SUBTRACT;
    instr->is_ratio = passes_ratio_on(f, ref);
    if (instr->op == FLOW_DIVIDE) {
        instr->is_ratio = js_is_whole(union_of(f, instr->uses, 2)) && f->instrs[instr->uses[1].ref].op == FLOW_CONSTANT;
    } else if ((adds || instr->op == FLOW_COMPARE) && is_whole_or_ratio(f, instr->uses[0]) &&
               is_whole_or_ratio(f, instr->uses[1])) {
        instr->is_ratio = adds && instr->kinds != KIND_WHOLE;
        keep(f, instr->uses, 2, KIND_WHOLE | KIND_QUOTIENT);
    }
}

// `Math.floor(i / width)` must not see a quotient that was rounded up to a whole number.
static js_precision precision_of_round(const js_flow *f, const js_instr *round) {
    if (round->count == 1 || f->instrs[round->uses[0].ref].kinds == KIND_FRACTION) return PRECISION_ROUNDED;
    const js_instr *dividend = &f->instrs[round->uses[1].ref];
    if (js_is_whole(union_of(f, round->uses + 1, 2))) return PRECISION_EXACT;
    bool may_be_wide = as_number(dividend->kinds) & KIND_WHOLE || dividend->precision == PRECISION_KEPT;
    return may_be_wide && !round->index ? PRECISION_KEPT : PRECISION_ROUNDED;
}

void weft__js_find_kinds(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++) f->instrs[ref].kinds = f->instrs[ref].kept = 0;
    spread_kinds(f);
    js_schedule_all(f);
    for (js_ref ref = 1; ref < f->count; ref++) keep_ratios(f, ref);
    for (js_ref ref; (ref = js_take_scheduled(f));) keep_operands(f, ref);
    for (js_ref ref = 1; ref < f->count; ref++)
        if (f->instrs[ref].op == FLOW_ROUND) f->instrs[ref].precision = precision_of_round(f, &f->instrs[ref]);
}
