// Picks machine types. A value is computed only in the forms that its users ask for, so `(a + b) | 0` is one int add
// however large the sum may be, and the same sum as a result is one float add.
#include "front/js/forms.h"
#include "front/js/worklist.h"

#include <weft/builder_source.h>

enum { DOUBLE_COST = 16 };

bool weft__js_all_fit(const js_flow *f, const js_use *uses, uint32_t count, bool is_signed) {
    for (uint32_t i = 0; i < count; i++)
        if (!(is_signed ? js_fits_int : js_fits_uint)(f->instrs[uses[i].ref].kinds, uses[i].range)) return false;
    return true;
}

static bool are_words(const js_flow *f, const js_use *uses, uint32_t count) {
    return weft__js_all_fit(f, uses, count, true) || weft__js_all_fit(f, uses, count, false);
}

static bool are_singles(const js_use *pair) { return !pair[0].range.wide && !pair[1].range.wide; }

bool weft__js_is_mask(const js_flow *f, const js_instr *remainder) {
    const js_instr *divisor = &f->instrs[remainder->uses[1].ref];
    js_range dividend = remainder->uses[0].range;
    return remainder->precision == PRECISION_EXACT && js_is_power_of_two(divisor) && divisor->number <= 0x1p32 &&
           dividend.low >= 0;
}

weft_scalar weft__js_unknown_scalar(const js_unknown *unknown) {
    if (unknown->kind == UNKNOWN_BOOLEAN) return WEFT_SCALAR_INT;
    if (!unknown->whole || js_holds_negative_zero(unknown)) return WEFT_SCALAR_FLOAT;
    if (unknown->high <= INT32_MAX) return WEFT_SCALAR_INT;
    return unknown->low >= 0 && unknown->high <= UINT32_MAX ? WEFT_SCALAR_UINT : WEFT_SCALAR_DOUBLE;
}

static weft_scalar native_scalar(const js_flow *f, const js_instr *native, uint32_t index) {
    weft_scalar scalar = WEFT_SCALAR_FLOAT;
    js_array shape;
    for (uint32_t i = 0; i < weft_function_parameter_count(f->b, native->index); i++) {
        uint32_t length = weft__js_shape_of_type(weft_function_parameter_type(f->b, native->index, i), &shape, &scalar);
        if (index < length) break;
        index -= length;
    }
    return scalar;
}

// Whether 32-bit arithmetic gives the low bits of the true result.
static bool works_in_bits(const js_flow *f, const js_instr *instr) {
    uint32_t count;
    const js_use *operands = js_operands(instr, &count);
    switch (instr->op) {
    case FLOW_NEGATE:
    case FLOW_ADD:
    case FLOW_SUBTRACT:
    case FLOW_MULTIPLY: return js_fits(instr->kinds, instr->range, 1 - JS_DOUBLE_LIMIT, JS_DOUBLE_LIMIT - 1);
    case FLOW_REMAINDER: return weft__js_is_mask(f, instr) || are_words(f, operands, count);
    case FLOW_ROUND:
        return instr->precision == PRECISION_EXACT && instr->mode != JS_NEAREST && are_words(f, operands, count) &&
               operands[1].range.low >= 1;
    case FLOW_ABS:
    case FLOW_MIN:
    case FLOW_MAX:
    case FLOW_SIGN: return are_words(f, operands, count);
    default: return false;
    }
}

// For an operation that is not done in bits. `wanted` is a float or a double.
static js_form float_form(const js_flow *f, const js_instr *instr, js_form wanted) {
    uint32_t count;
    const js_use *operands = js_operands(instr, &count);
    if (instr->op == FLOW_SIGN) return FORM_SINGLE;
    if (instr->op == FLOW_ROUND) {
        // Only an index is wanted as a float, and then a wide one is out of range however it is rounded.
        bool is_index = instr->mode == JS_AS_INTEGER && wanted == FORM_SINGLE;
        if (count == 1) return operands[0].range.wide && !is_index ? FORM_DOUBLE : FORM_SINGLE;
        // Up to there, no quotient of whole numbers is close enough to another whole number to be rounded to it.
        double limit =
            instr->mode == JS_NEAREST && instr->precision == PRECISION_EXACT ? JS_SINGLE_LIMIT / 4 : JS_SINGLE_LIMIT;
        return are_singles(operands) && js_magnitude(operands[0].range) <= limit ? FORM_SINGLE : FORM_DOUBLE;
    }
    if (!js_is_arithmetic(instr)) return wanted;
    if (instr->precision == PRECISION_ROUNDED || (instr->op == FLOW_DIVIDE && !instr->range.wide)) {
        bool only_scales = instr->op == FLOW_DIVIDE && js_is_power_of_two(&f->instrs[operands[1].ref]) &&
                           js_magnitude(operands[0].range) < 0x1p127;
        if (instr->op == FLOW_MULTIPLY || instr->op == FLOW_POWER || only_scales) return FORM_SINGLE;
    }
    // The two pow()s agree only where the true result is a float32.
    if (instr->op == FLOW_POWER && (instr->precision == PRECISION_KEPT || instr->range.wide)) return FORM_DOUBLE;
    return are_singles(operands) ? wanted : FORM_DOUBLE;
}

static bool only_passes_on(const js_flow *f, const js_instr *instr) {
    if (instr->op == FLOW_ROUND)
        return instr->precision == PRECISION_ROUNDED && js_is_whole(f->instrs[instr->uses[0].ref].kinds);
    return instr->op >= FLOW_ELEMENT && instr->op <= FLOW_NUMBER;
}

js_form weft__js_working_form(const js_flow *f, const js_instr *instr, js_form wanted) {
    if (wanted == FORM_TAG) return wanted;
    switch (instr->op) {
    case FLOW_CONSTANT: return wanted;
    case FLOW_UNKNOWN: return js_form_of_scalar(weft__js_unknown_scalar(&f->unknowns.items[instr->index]));
    case FLOW_GIVEN: return instr->mode == WEFT_SCALAR_DOUBLE ? FORM_SINGLE : js_form_of_scalar(instr->mode);
    case FLOW_LOAD: return js_is_whole(instr->kinds) ? FORM_BITS : FORM_SINGLE;
    case FLOW_THREAD:
    case FLOW_BITS: return FORM_BITS;
    case FLOW_RANDOM:
    case FLOW_FROUND:
    case FLOW_FUNCTION: return FORM_SINGLE;
    case FLOW_COMPARE:
    case FLOW_NOT: return FORM_TRUTH;
    default: break;
    }
    js_range range = instr->range;
    if (instr->kinds == KIND_BOOLEAN || (wanted == FORM_TRUTH && instr->kinds & KIND_BOOLEAN)) return FORM_TRUTH;
    bool is_word = js_fits_word(instr->kinds, range);
    if (wanted == FORM_TRUTH) wanted = is_word ? FORM_BITS : FORM_SINGLE;
    if (wanted == FORM_BITS || (is_word && !range.negative_zero)) {
        // Bits that share a variable with data get one of their own, rather than making it a double.
        bool is_carried = js_magnitude(range) < JS_DOUBLE_LIMIT ? js_is_whole(instr->kinds)
                                                                : range.wide && !js_is_whole(instr->kinds);
        if (only_passes_on(f, instr) ? is_carried : works_in_bits(f, instr)) return FORM_BITS;
    }
    wanted = wanted == FORM_SINGLE || !range.wide ? FORM_SINGLE : FORM_DOUBLE;
    return only_passes_on(f, instr) ? wanted : float_form(f, instr, wanted);
}

// A float is exact wherever it could be in range, if the extent is small enough.
static js_form index_form(const js_flow *f, const js_use *index, double extent) {
    if (js_fits_word(f->instrs[index->ref].kinds, index->range)) return FORM_BITS;
    return extent <= JS_SINGLE_LIMIT || !index->range.wide ? FORM_SINGLE : FORM_DOUBLE;
}

js_form weft__js_operand_form(const js_flow *f, const js_instr *instr, js_form working, uint32_t index) {
    const js_use *use = &instr->uses[index];
    switch (instr->op) {
    case FLOW_IF:
    case FLOW_NOT: return FORM_TRUTH;
    case FLOW_SELECT: return index == 2 ? FORM_TRUTH : working;
    case FLOW_COMPARE:
        return are_words(f, instr->uses, 2) ? FORM_BITS : are_singles(instr->uses) ? FORM_SINGLE : FORM_DOUBLE;
    case FLOW_LOAD: return index_form(f, use, js_extent_of(f, instr->index, index)->high);
    case FLOW_ELEMENT: return index_form(f, use, JS_LONGEST_ARRAY);
    case FLOW_STORE: return index + 1 == instr->count ? working : index_form(f, use, JS_LONGEST_ARRAY);
    case FLOW_NATIVE: return js_form_of_scalar(native_scalar(f, instr, index));
    case FLOW_COLOR: return FORM_SINGLE;
    case FLOW_RESULT: return f->result_scalar ? js_form_of_scalar(f->result_scalar) : FORM_SINGLE;
    default: return working;
    }
}

bool weft__js_needs_check(const js_flow *f, const js_instr *load, uint32_t depth) {
    js_range index = load->uses[depth].range;
    if (depth) return index.nan || index.low < 0 || index.high >= js_extent_of(f, load->index, depth)->low;
    // The buffer's own end checks the outermost axis, unless the offset could wrap.
    double reach = js_magnitude(index) + 1;
    for (uint32_t inner = 1; inner < load->count; inner++) reach *= js_extent_of(f, load->index, inner)->high;
    return load->count > 1 && reach > 0x1p31;
}

typedef struct chooser {
    js_flow *f;
    uint64_t cost;
} chooser;

static void add_form(js_flow *f, js_ref holder, js_form form) {
    if (f->instrs[holder].forms >> form & 1) return;
    f->instrs[holder].forms |= 1U << form;
    js_schedule_holder(f, holder);
}

static void demand(chooser *c, const js_use *use, js_form wanted) {
    js_instr *value = &c->f->instrs[use->ref];
    if (!use->ref || (wanted == FORM_TAG && !js_has_tag(value->kinds))) return;
    js_form working = weft__js_working_form(c->f, value, wanted);
    add_form(c->f, use->ref, working);
    if (value->region && c->f->instrs[value->region].closer < use->place) value->spilled |= 1U << working;
    c->cost += wanted == FORM_BITS && working >= FORM_SINGLE;
}

// What tighter bounds might save in one operand.
static uint32_t cost_of_operand(const js_flow *f, const js_instr *instr, uint32_t index, js_form form) {
    const js_instr *value = &f->instrs[instr->uses[index].ref];
    bool is_index = instr->op == FLOW_LOAD || instr->op == FLOW_ELEMENT || instr->op == FLOW_STORE;
    bool divides = instr->op == FLOW_REMAINDER || instr->op == FLOW_ROUND;
    uint32_t cost = instr->op == FLOW_LOAD && !index && weft__js_needs_check(f, instr, 0);
    if (form == FORM_DOUBLE) return cost + DOUBLE_COST;
    if (form == FORM_BITS) return cost + (divides && instr->uses[index].range.low < 0);
    if (form != FORM_SINGLE || value->op == FLOW_CONSTANT) return cost;
    return cost + 2 * (is_index ||
                       (js_is_whole(value->kinds) && (divides || instr->op == FLOW_COMPARE || instr->op == FLOW_PHI)));
}

static void demand_operands(chooser *c, js_instr *instr, js_form working) {
    js_flow *f = c->f;
    uint32_t count;
    uint32_t first = (uint32_t)(js_operands(instr, &count) - instr->uses);
    if (instr->op == FLOW_ELEMENT) add_form(f, js_holder_of(f, instr->uses[0].ref), working);
    c->cost += working == FORM_DOUBLE && instr->op != FLOW_CONSTANT ? DOUBLE_COST : 0;
    for (uint32_t i = first; i < first + count; i++) {
        const js_use *use = &instr->uses[i];
        if (f->instrs[use->ref].array || (js_is_phi(instr) && !use->place)) continue;
        js_form form = weft__js_operand_form(f, instr, working, i);
        demand(c, use, form);
        c->cost += cost_of_operand(f, instr, i, form);
        bool reads_tag = instr->op == FLOW_COMPARE
                             ? js_compares_tags(f, instr)
                             : instr->op == FLOW_RESULT && f->instrs[use->ref].kinds & KIND_UNDEFINED;
        if (reads_tag) demand(c, use, FORM_TAG);
    }
}

static uint8_t forms_of(const js_flow *f, js_ref ref) {
    const js_instr *instr = &f->instrs[ref];
    if (instr->op == FLOW_ARRAY_PHI) return 0;
    if (instr->op < FLOW_ARRAY && instr->op != FLOW_STORE) return 1U << FORM_TRUTH; // an effect, once
    return f->instrs[js_holder_of(f, ref)].forms;
}

uint64_t weft__js_choose_forms(js_flow *f) {
    for (js_ref ref = 1; ref < f->count; ref++)
        f->instrs[ref].forms = f->instrs[ref].spilled = f->instrs[ref].passed_on = 0;
    chooser c = {.f = f};
    js_schedule_all(f);
    for (js_ref ref; (ref = js_take_scheduled(f));) {
        js_instr *instr = &f->instrs[ref];
        uint8_t forms = forms_of(f, ref) & ~instr->passed_on;
        instr->passed_on |= forms;
        for (js_form form = 0; forms >> form; form++)
            if (forms >> form & 1) demand_operands(&c, instr, form);
    }
    return c.cost;
}
