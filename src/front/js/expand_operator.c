// Operators and Math. Whole constants are folded here, since they can settle a branch or an index.
#include "front/js/expand.h"

#include <string.h>
#include <weft/builder_math.h>

#define UNARY(name)                                                                                                    \
    { #name, FLOW_FUNCTION, 1, .unary = weft_##name }

const js_math weft__js_math[] = {
    {"abs", FLOW_ABS, .arity = 1},
    {"ceil", FLOW_ROUND, 1, .mode = JS_CEIL},
    {"floor", FLOW_ROUND, 1, .mode = JS_FLOOR},
    {"round", FLOW_ROUND, 1, .mode = JS_NEAREST},
    {"trunc", FLOW_ROUND, 1, .mode = JS_TRUNCATE},
    {"sign", FLOW_SIGN, .arity = 1},
    {"fround", FLOW_FROUND, .arity = 1},
    {"clz32", FLOW_BITS, 1, .mode = JS_LEADING_ZEROS},
    {"imul", FLOW_BITS, 2, .mode = '*'},
    {"pow", FLOW_POWER, .arity = 2},
    {"random", FLOW_RANDOM, .arity = 0},
    {"atan2", FLOW_FUNCTION, 2, .binary = weft_atan2},
    // These three take any number of arguments, and give `number` for none.
    {"min", FLOW_MIN, .number = INFINITY},
    {"max", FLOW_MAX, .number = -INFINITY},
    {"hypot", FLOW_FUNCTION, .binary = weft_hypot},
    UNARY(acos),
    UNARY(acosh),
    UNARY(asin),
    UNARY(asinh),
    UNARY(atan),
    UNARY(atanh),
    UNARY(cbrt),
    UNARY(cos),
    UNARY(cosh),
    UNARY(exp),
    UNARY(expm1),
    UNARY(log),
    UNARY(log10),
    UNARY(log1p),
    UNARY(log2),
    UNARY(sin),
    UNARY(sinh),
    UNARY(sqrt),
    UNARY(tan),
    UNARY(tanh),
    {"E", FLOW_CONSTANT, .number = 2.718281828459045},
    {"LN10", FLOW_CONSTANT, .number = 2.302585092994046},
    {"LN2", FLOW_CONSTANT, .number = 0.6931471805599453},
    {"LOG10E", FLOW_CONSTANT, .number = 0.4342944819032518},
    {"LOG2E", FLOW_CONSTANT, .number = 1.4426950408889634},
    {"PI", FLOW_CONSTANT, .number = 3.141592653589793},
    {"SQRT1_2", FLOW_CONSTANT, .number = 0.7071067811865476},
    {"SQRT2", FLOW_CONSTANT, .number = 1.4142135623730951},
    {0},
};

enum { LONGEST_PRODUCT = 4, LONGEST_QUOTIENT = 8 };
enum { LARGEST_COMMON_DIVISOR = 1 << 29 }; // so that over it, any float32's whole number is exact in a double

static bool is_constant(const js_expander *x, js_ref ref, js_kinds kinds, double *number) {
    const js_instr *instr = &x->f->instrs[ref];
    *number = instr->number;
    return instr->op == FLOW_CONSTANT && instr->mode & kinds;
}

bool weft__js_known_truth(const js_expander *x, js_ref ref, bool *truth) {
    double number;
    bool known = is_constant(x, ref, UINT8_MAX, &number);
    *truth = fabs(number) > 0;
    return known;
}

static js_ref write1(js_expander *x, js_op op, js_ref operand) {
    return weft__js_write(x, (js_instr){.op = op}, 1, &operand);
}

static js_ref write2(js_expander *x, js_op op, uint32_t mode, js_ref left, js_ref right) {
    return weft__js_write(x, (js_instr){.op = op, .mode = mode}, 2, (js_ref[]){left, right});
}

static double least_common_multiple(double a, double b) {
    double divisor = a;
    for (double rest = b; rest != 0;) {
        double next = fmod(divisor, rest);
        divisor = rest;
        rest = next;
    }
    return a / divisor * b;
}

// Of a value that is a quotient, or is made from some in a way that leaves it one of two whole numbers: its divisor if
// that is a positive constant, and otherwise infinity. 0 for any other value. A sum counts only over small constants,
// which keep its terms exact and its zero positive.
static double divisor_of(const js_expander *x, js_ref ref, int steps) {
    const js_instr *instr = &x->f->instrs[ref];
    bool adds = instr->op == FLOW_ADD || instr->op == FLOW_SUBTRACT;
    bool passes_on =
        instr->op == FLOW_REMAINDER || instr->op == FLOW_NUMBER || instr->op == FLOW_NEGATE || instr->op == FLOW_ABS;
    if (steps < 0 || (!adds && !passes_on && instr->op != FLOW_DIVIDE)) return 0;
    double left = divisor_of(x, instr->uses[0].ref, steps - 1), right;
    if (passes_on) return left;
    if (!adds)
        return is_constant(x, instr->uses[1].ref, KIND_WHOLE, &right) && right > 0 ? fmax(left, 1) * right : INFINITY;
    right = divisor_of(x, instr->uses[1].ref, steps - 1);
    if (left + right == 0 || fmax(left, right) > LARGEST_COMMON_DIVISOR) return 0;
    double common = least_common_multiple(fmax(left, 1), fmax(right, 1));
    return common <= LARGEST_COMMON_DIVISOR ? common : 0;
}

typedef struct fraction {
    js_ref dividend, divisor; // the latter is 0 for none
} fraction;

static fraction write_fraction(js_expander *x, js_ref ref, int steps);

// The dividend that the value has over a multiple of its own divisor.
static js_ref write_over(js_expander *x, js_ref ref, int steps, double common) {
    double factor = common / fmax(divisor_of(x, ref, steps), 1);
    js_ref dividend = write_fraction(x, ref, steps).dividend;
    return factor == 1 ? dividend : write2(x, FLOW_MULTIPLY, 0, dividend, weft__js_literal(x, factor));
}

// `t / 60 / 60 % 24` is `t % (3600 * 24)` over 3600, and `low + span / 2` is `low * 2 + span` over 2.
static fraction write_fraction(js_expander *x, js_ref ref, int steps) {
    double common = divisor_of(x, ref, steps);
    if (common == 0) return (fraction){ref, 0};
    js_op op = x->f->instrs[ref].op;
    const js_use *uses = x->f->instrs[ref].uses;
    if (op == FLOW_ADD || op == FLOW_SUBTRACT) {
        js_ref first = write_over(x, uses[0].ref, steps - 1, common);
        js_ref sum = write2(x, op, 0, first, write_over(x, uses[1].ref, steps - 1, common));
        return (fraction){sum, weft__js_literal(x, common)};
    }
    fraction terms = write_fraction(x, uses[0].ref, steps - 1);
    if (op == FLOW_DIVIDE)
        terms.divisor = terms.divisor ? write2(x, FLOW_MULTIPLY, 0, terms.divisor, uses[1].ref) : uses[1].ref;
    else if (op == FLOW_REMAINDER)
        terms.dividend = write2(x, op, 0, terms.dividend, write2(x, FLOW_MULTIPLY, 0, terms.divisor, uses[1].ref));
    else
        terms.dividend = write1(x, op, terms.dividend);
    if (op == FLOW_ABS) terms.divisor = write1(x, op, terms.divisor);
    return terms;
}

static js_ref write_round(js_expander *x, js_rounding rounding, js_ref ref) {
    fraction terms = write_fraction(x, ref, LONGEST_QUOTIENT);
    const js_instr *instr = &x->f->instrs[ref];
    bool is_derived = terms.divisor && (instr->op != FLOW_DIVIDE || terms.divisor != instr->uses[1].ref);
    return weft__js_write(x, (js_instr){.op = FLOW_ROUND, .mode = rounding, .index = is_derived}, terms.divisor ? 3 : 1,
                          (js_ref[]){ref, terms.dividend, terms.divisor});
}

js_ref weft__js_as_integer(js_expander *x, js_ref ref) {
    return divisor_of(x, ref, LONGEST_QUOTIENT) != 0 ? write_round(x, JS_AS_INTEGER, ref) : ref;
}

static double fold_bits(js_token_kind op, uint32_t a, uint32_t b) {
    switch (op) {
    case '&': return (int32_t)(a & b);
    case '|': return (int32_t)(a | b);
    case '^': return (int32_t)(a ^ b);
    case '*': return (int32_t)(a * b);
    case JS_SHIFT_LEFT: return (int32_t)(a << (b & 31));
    case JS_SHIFT_RIGHT: return (int32_t)a >> (b & 31);
    default: return a >> (b & 31);
    }
}

static js_ref bits(js_expander *x, js_token_kind op, js_ref left, js_ref right) {
    double a, b;
    if (is_constant(x, left, UINT8_MAX, &a) && is_constant(x, right, UINT8_MAX, &b))
        return weft__js_literal(x, fold_bits(op, js_wrapped(a), js_wrapped(b)));
    left = weft__js_as_integer(x, left);
    return write2(x, FLOW_BITS, op, left, weft__js_as_integer(x, right));
}

static js_ref compare(js_expander *x, js_token_kind op, js_ref left, js_ref right) {
    js_kinds numbers = KIND_WHOLE | KIND_FRACTION;
    js_kinds alike = op != JS_SAME                             ? numbers | KIND_BOOLEAN
                     : x->f->instrs[left].mode == KIND_BOOLEAN ? KIND_BOOLEAN
                                                               : numbers;
    double a, b;
    if (!is_constant(x, left, alike, &a) || !is_constant(x, right, alike, &b))
        return write2(x, FLOW_COMPARE, op, left, right);
    return weft__js_constant(x, op == '<' ? a < b : op == JS_AT_MOST ? a <= b : a == b, KIND_BOOLEAN);
}

static double fold_arithmetic(js_op op, double a, double b) {
    switch (op) {
    case FLOW_ADD: return a + b;
    case FLOW_SUBTRACT: return a - b;
    case FLOW_MULTIPLY: return a * b;
    case FLOW_DIVIDE: return a / b;
    case FLOW_REMAINDER: return fmod(a, b);
    default: return b >= 0 && isfinite(b) ? pow(a, b) : NAN;
    }
}

static js_ref arithmetic(js_expander *x, js_op op, js_ref left, js_ref right) {
    double a, b;
    bool by_whole = is_constant(x, right, KIND_WHOLE, &b);
    if (by_whole && is_constant(x, left, KIND_WHOLE, &a)) {
        double result = fold_arithmetic(op, a, b);
        if (result == trunc(result) && (op != FLOW_DIVIDE || fabs(a) <= JS_DOUBLE_LIMIT))
            return weft__js_constant(x, result, KIND_WHOLE);
    }
    if (op != FLOW_POWER || !by_whole || !(b >= 2 && b <= LONGEST_PRODUCT)) return write2(x, op, 0, left, right);
    js_ref square = write2(x, FLOW_MULTIPLY, 0, left, left);
    return b == 2 ? square : write2(x, FLOW_MULTIPLY, 0, square, b == 3 ? left : square);
}

js_ref weft__js_unary(js_expander *x, js_token_kind op, js_ref operand) {
    double number;
    bool truth;
    if (op == '~') return bits(x, '^', operand, weft__js_literal(x, -1));
    if (op == '!')
        return weft__js_known_truth(x, operand, &truth) ? weft__js_constant(x, !truth, KIND_BOOLEAN)
                                                        : write1(x, FLOW_NOT, operand);
    if (is_constant(x, operand, KIND_WHOLE | KIND_FRACTION, &number))
        return weft__js_constant(x, op == '-' ? -number : number, (js_kinds)x->f->instrs[operand].mode);
    return write1(x, op == '-' ? FLOW_NEGATE : FLOW_NUMBER, operand);
}

js_ref weft__js_binary(js_expander *x, js_token_kind op, js_ref left, js_ref right) {
    switch (op) {
    case '+': return arithmetic(x, FLOW_ADD, left, right);
    case '-': return arithmetic(x, FLOW_SUBTRACT, left, right);
    case '*': return arithmetic(x, FLOW_MULTIPLY, left, right);
    case '/': return arithmetic(x, FLOW_DIVIDE, left, right);
    case '%': return arithmetic(x, FLOW_REMAINDER, left, right);
    case JS_POWER: return arithmetic(x, FLOW_POWER, left, right);
    case '<':
    case JS_AT_MOST:
    case JS_EQUAL:
    case JS_SAME: return compare(x, op, left, right);
    case '>': return compare(x, '<', right, left);
    case JS_AT_LEAST: return compare(x, JS_AT_MOST, right, left);
    case JS_NOT_EQUAL: return weft__js_unary(x, '!', compare(x, JS_EQUAL, left, right));
    case JS_NOT_SAME: return weft__js_unary(x, '!', compare(x, JS_SAME, left, right));
    default: return bits(x, op, left, right);
    }
}

const js_value *weft__js_math_member(js_expander *x, const js_node *node) {
    for (uint32_t i = 0; weft__js_math[i].name; i++) {
        if (strcmp(weft__js_math[i].name, node->name->text) != 0) continue;
        if (weft__js_math[i].op == FLOW_CONSTANT)
            return weft__js_number(x, weft__js_literal(x, weft__js_math[i].number));
        return weft__js_value(x, (js_value){.shape = SHAPE_MATH_FUNCTION, .index = i});
    }
    return weft__js_fail(x, node->at, "Math has no '%s'", node->name->text);
}

static js_ref reduce(js_expander *x, js_instr instr, const js_math *math, uint32_t count, const js_ref *refs) {
    if (!count) return weft__js_literal(x, math->number);
    if (count == 1) return write1(x, math->binary ? FLOW_ABS : FLOW_NUMBER, refs[0]);
    js_ref result = refs[0];
    for (uint32_t i = 1; i < count; i++) result = weft__js_write(x, instr, 2, (js_ref[]){result, refs[i]});
    return result;
}

const js_value *weft__js_call_math(js_expander *x, const js_math *math, const js_values *arguments,
                                   const js_node *call) {
    if (arguments->count < math->arity)
        return weft__js_fail(x, call->at, "Math.%s takes %s", math->name,
                             math->arity == 1 ? "an argument" : "two arguments");
    if (math->op == FLOW_RANDOM && x->f->embedded)
        return weft__js_fail(x, call->at, "only a kernel can use Math.random()");
    js_ref *refs = weft__js_allocate(x, arguments->count, sizeof(js_ref));
    if (!refs) return &weft__js_failed;
    for (uint32_t i = 0; i < arguments->count; i++)
        refs[i] = weft__js_to_number(x, arguments->items[i], i < call->list.count ? call->list.items[i]->at : call->at);
    js_instr instr = {.op = math->op, .mode = math->mode, .index = (uint32_t)(math - weft__js_math)};
    if (!math->arity && math->op != FLOW_RANDOM)
        return weft__js_number(x, reduce(x, instr, math, arguments->count, refs));
    if (math->op == FLOW_ROUND) return weft__js_number(x, write_round(x, math->mode, refs[0]));
    if (math->op == FLOW_POWER) return weft__js_number(x, arithmetic(x, FLOW_POWER, refs[0], refs[1]));
    for (uint32_t i = 0; math->op == FLOW_BITS && i < math->arity; i++) refs[i] = weft__js_as_integer(x, refs[i]);
    return weft__js_number(x, weft__js_write(x, instr, math->arity, refs));
}
