// One walk over the kernel's function, which gives each value a form and notes which threads can be where.
//
// A form is a sum of variables with whole factors. The variables are the thread's coordinates, and a few quotients, so
// that `i / n * n + i % n` comes out as `i`. An integer equals its form modulo its width, so sums and products need no
// care, and an op that reads a sign first asks for a form that is exact. A float equals its form exactly, but for the
// sign of zero. Whatever does not fit is simply not known.
//
// A test such as `x < width` keeps what it guards to a corner of the grid, in which `y * width + x` is different for
// each thread however wide the grid is.
#include "passes/affine.h"

#include "base/number.h"
#include "ir/eval.h"
#include "ir/launch.h"
#include "passes/counted_loop.h"

#include <math.h>

enum { AXES = 3, VARIABLES = 7 };

// Small enough that sums of a few do not overflow.
static const int64_t largest = INT64_C(1) << 60;

typedef struct form {
    bool is_known;
    int64_t constant, factors[VARIABLES];
    int64_t low, high;
} form;

typedef struct value {
    bool has_bits; // it is the same for every thread
    uint64_t bits;
    const form *form;          // or NULL
    const weft__corner *cases; // for a bool: where it can be false, and where true; or NULL
} value;

typedef struct variable {
    int64_t low, high;
    form dividend; // of a quotient
    int64_t divisor;
} variable;

typedef enum reach { NO_THREAD, SOME_THREADS, EVERY_THREAD } reach;

typedef struct construct {
    uint32_t depth;
    uint32_t outermost_exit; // the least depth that an exit from inside leads to
    weft__ref parent;
    reach entry, otherwise;
    weft__corner else_corner, exit_corner;
    bool has_exit;
} construct;

typedef struct tracer {
    const weft__unit *unit;
    const weft__code *code;
    const unsigned char *arguments;
    bool fast_math;
    weft__arena scratch;
    value *values;
    construct *constructs; // by opener; that of ref 0 is the function
    weft__ref inside;
    reach here;
    weft__corner corner; // that has all the threads here
    variable variables[VARIABLES];
    uint32_t variable_count;
} tracer;

// ---- Forms ----

static const form unknown = {0};

static bool is_small(int64_t x) { return x > -largest && x < largest; }
static form constant(int64_t x) { return is_small(x) ? (form){true, .constant = x, .low = x, .high = x} : unknown; }
static bool is_constant(form f) { return f.is_known && f.low == f.high; }

static bool add_product(int64_t *sum, int64_t a, int64_t b) {
    int64_t product;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum) && is_small(*sum);
}

static bool add_range(form *f, int64_t factor, int64_t low, int64_t high) {
    return add_product(&f->low, factor, factor < 0 ? high : low) &&
           add_product(&f->high, factor, factor < 0 ? low : high);
}

// a + b * factor. Its range is the narrower of those that follow from its parts and from its variables.
static form combine(const tracer *t, form a, form b, int64_t factor) {
    if (!a.is_known || !b.is_known || !add_product(&a.constant, b.constant, factor) ||
        !add_range(&a, factor, b.low, b.high))
        return unknown;
    form bounds = constant(a.constant);
    for (uint32_t i = 0; i < t->variable_count; i++)
        if (!add_product(&a.factors[i], b.factors[i], factor) ||
            !add_range(&bounds, a.factors[i], t->variables[i].low, t->variables[i].high))
            return unknown;
    if (bounds.low > a.low) a.low = bounds.low;
    if (bounds.high < a.high) a.high = bounds.high;
    return a.low == a.high ? constant(a.low) : a;
}

static form multiply(const tracer *t, form a, form b) {
    if (is_constant(b)) return combine(t, constant(0), a, b.low);
    return is_constant(a) ? combine(t, constant(0), b, a.low) : unknown;
}

static bool same_form(const form *a, const form *b) {
    return a->constant == b->constant && !memcmp(a->factors, b->factors, sizeof a->factors);
}

static form variable_form(const tracer *t, uint32_t index) {
    form f = {true, .low = t->variables[index].low, .high = t->variables[index].high};
    f.factors[index] = 1;
    return f.low == f.high ? constant(f.low) : f;
}

// Rounded down. The part of the sum that the divisor divides comes out whole, and the rest may need a new variable.
static form quotient(tracer *t, form dividend, form divisor) {
    if (!dividend.is_known || dividend.low < 0 || !is_constant(divisor) || divisor.low < 1) return unknown;
    int64_t by = divisor.low;
    if (dividend.low / by == dividend.high / by) return constant(dividend.low / by);
    form whole = constant(0);
    for (uint32_t i = 0; i < t->variable_count; i++)
        if (dividend.factors[i] % by == 0) whole = combine(t, whole, variable_form(t, i), dividend.factors[i] / by);
    form rest = combine(t, dividend, whole, -by);
    if (rest.is_known && rest.low >= 0 && rest.low / by == rest.high / by)
        return combine(t, whole, constant(rest.low / by), 1);
    uint32_t index = AXES;
    while (index < t->variable_count &&
           !(t->variables[index].divisor == by && same_form(&t->variables[index].dividend, &dividend)))
        index++;
    if (index == VARIABLES) return unknown;
    if (index == t->variable_count)
        t->variables[t->variable_count++] = (variable){dividend.low / by, dividend.high / by, dividend, by};
    return variable_form(t, index);
}

static form remainder_of(tracer *t, form dividend, form divisor) {
    form rest = combine(t, dividend, quotient(t, dividend, divisor), -divisor.low);
    if (rest.low < 0) rest.low = 0;
    if (rest.high >= divisor.low) rest.high = divisor.low - 1;
    return rest.is_known ? rest : unknown;
}

// ---- Values ----

static form real_constant(double x) { return fabs(x) <= 0x1p53 && x == floor(x) ? constant((int64_t)x) : unknown; }

static form form_of(const tracer *t, weft__ref ref) {
    const value *v = &t->values[ref];
    weft__type type = t->code->instrs[ref].type;
    if (!v->has_bits) return v->form ? *v->form : unknown;
    if (weft__is_integer(type)) return constant(weft__signed(type, v->bits));
    if (type == TYPE_F32) return real_constant(weft__bits_float((uint32_t)v->bits));
    return type == TYPE_F64 ? real_constant(weft__bits_double(v->bits)) : unknown;
}

// The number that a value's bits stand for, if no thread wraps differently from another.
static form exact(const tracer *t, weft__ref ref, bool is_signed) {
    form f = form_of(t, ref);
    if (t->code->instrs[ref].type != TYPE_I32) return is_signed || f.low >= 0 ? f : unknown;
    int64_t least = is_signed ? INT32_MIN : 0, wraps = (f.low - least) >> 32;
    return wraps == (f.high - least) >> 32 ? combine(t, f, constant(wraps), -(INT64_C(1) << 32)) : unknown;
}

static value bits_value(weft__type type, uint64_t bits) {
    return (value){.has_bits = true, .bits = bits & weft__type_mask(type)};
}

static value form_value(tracer *t, weft__type type, form f) {
    int64_t most = INT64_C(1) << (type == TYPE_F32 ? 24 : 53);
    if (!f.is_known || type == TYPE_BOOL || (weft__is_float(type) && (f.low < -most || f.high > most)))
        return (value){0};
    if (weft__is_integer(type) && is_constant(f)) return bits_value(type, (uint64_t)f.low);
    return (value){.form = weft__arena_copy(&t->scratch, &f, sizeof f)};
}

static value either(value a, value b) {
    if (a.has_bits && b.has_bits && a.bits == b.bits) return a;
    if (!a.form || !b.form || !same_form(a.form, b.form)) return (value){0};
    return a;
}

static value decided(bool always, bool never) { return always || never ? bits_value(TYPE_BOOL, always) : (value){0}; }

// ---- Corners ----

static const weft__corner everywhere = {{UINT32_MAX, UINT32_MAX, UINT32_MAX}}, nowhere = {{0}};

static bool is_empty(weft__corner c) { return !c.ends[0] || !c.ends[1] || !c.ends[2]; }

weft__corner weft__corner_around(weft__corner a, weft__corner b) {
    if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
    for (uint32_t axis = 0; axis < AXES; axis++)
        if (b.ends[axis] > a.ends[axis]) a.ends[axis] = b.ends[axis];
    return a;
}

// The part of `c` in which a bool can be `truth`.
static weft__corner where(weft__corner c, value condition, bool truth) {
    if (condition.has_bits) return (condition.bits != 0) == truth ? c : nowhere;
    for (uint32_t axis = 0; condition.cases && axis < AXES; axis++)
        if (condition.cases[truth].ends[axis] < c.ends[axis]) c.ends[axis] = condition.cases[truth].ends[axis];
    return c;
}

static value cases_value(tracer *t, const weft__corner cases[2]) {
    return (value){.cases = weft__arena_copy(&t->scratch, cases, 2 * sizeof *cases)};
}

static value bool_choice(tracer *t, value condition, value if_true, value if_false) {
    weft__corner cases[2];
    for (int truth = 0; truth < 2; truth++)
        cases[truth] = weft__corner_around(where(where(everywhere, condition, true), if_true, truth),
                                           where(where(everywhere, condition, false), if_false, truth));
    return cases_value(t, cases);
}

static value is_negative(tracer *t, form f) {
    if (!f.is_known) return (value){0};
    if (f.high < 0 || f.low >= 0) return bits_value(TYPE_BOOL, f.high < 0);
    uint32_t axis = 0, used = 0;
    for (uint32_t i = 0; i < VARIABLES; i++)
        if (f.factors[i]) axis = i, used++;
    if (used != 1 || axis >= AXES) return (value){0};
    // The sign changes once along the axis, and both signs occur.
    int64_t factor = f.factors[axis];
    weft__corner cases[2] = {everywhere, everywhere};
    cases[factor > 0].ends[axis] = (uint32_t)((factor > 0 ? (-f.constant - 1) / factor : f.constant / -factor) + 1);
    return cases_value(t, cases);
}

// ---- Ops ----

static bool reads_sign(weft__op op) {
    return op != OP_UDIV && op != OP_UREM && op != OP_USHR && op != OP_AND && op != OP_UMIN && op != OP_UMAX &&
           op != OP_ULT && op != OP_ULE && op != OP_ZEXT && op != OP_UTOF;
}

static value compare(tracer *t, weft__op op, form a, form b) {
    form gap = combine(t, a, b, -1);
    if (!gap.is_known) return (value){0};
    bool equal = !gap.low && !gap.high, differ = gap.low > 0 || gap.high < 0;
    if (op == OP_EQ || op == OP_NE) return op == OP_EQ ? decided(equal, differ) : decided(differ, equal);
    return is_negative(t, op == OP_LT || op == OP_ULT ? gap : combine(t, gap, constant(1), -1));
}

static value logic(tracer *t, weft__op op, const value *args) {
    value no = bits_value(TYPE_BOOL, 0), yes = bits_value(TYPE_BOOL, 1);
    for (int i = 0; i < 2 && (op == OP_AND || op == OP_OR); i++)
        if (args[i].has_bits && args[i].bits == (op == OP_OR)) return args[i];
    switch (op) {
    case OP_NOT: return bool_choice(t, args[0], no, yes);
    case OP_AND: return bool_choice(t, args[0], args[1], no);
    case OP_OR: return bool_choice(t, args[0], yes, args[1]);
    default: return (value){0};
    }
}

static value choice(tracer *t, weft__type type, const value *args) {
    if (args[0].has_bits) return args[args[0].bits ? 1 : 2];
    value both = either(args[1], args[2]);
    return type == TYPE_BOOL && !both.has_bits ? bool_choice(t, args[0], args[1], args[2]) : both;
}

static form extreme(const tracer *t, bool is_min, form a, form b) {
    form gap = combine(t, a, b, -1);
    if (!gap.is_known || (gap.low < 0 && gap.high > 0)) return unknown;
    return (gap.high <= 0) == is_min ? a : b;
}

static form power_of_two(const tracer *t, const weft__instr *shift) {
    const value *count = &t->values[shift->args[1]];
    uint64_t bits = count->bits & (shift->type == TYPE_I32 ? 31 : 63);
    return count->has_bits && bits < 60 ? constant(INT64_C(1) << bits) : unknown;
}

static form to_integer(const weft__instr *instr, form f) {
    bool is_signed = instr->op == OP_FTOI;
    if (instr->type == TYPE_I32 && (f.low < INT32_MIN || f.high > (is_signed ? INT32_MAX : UINT32_MAX))) return unknown;
    return is_signed || f.low >= 0 ? f : unknown;
}

static form arithmetic(tracer *t, const weft__instr *instr) {
    weft__op op = instr->op;
    weft__ref left = instr->args[0], right = instr->args[instr->arg_count > 1];
    form a = form_of(t, left), b = form_of(t, right);
    switch (op) {
    case OP_ADD: return combine(t, a, b, 1);
    case OP_SUB: return combine(t, a, b, -1);
    case OP_NEG: return combine(t, constant(0), a, -1);
    case OP_MUL: return multiply(t, a, b);
    case OP_FMA: return combine(t, multiply(t, a, b), form_of(t, instr->args[2]), 1);
    case OP_SHL: return multiply(t, a, power_of_two(t, instr));
    case OP_FTOI:
    case OP_FTOU: return to_integer(instr, a);
    case OP_NARROW:
    case OP_FTOF:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_RINT: return a;
    default: break;
    }
    a = exact(t, left, reads_sign(op));
    b = exact(t, right, reads_sign(op));
    switch (op) {
    case OP_SEXT:
    case OP_ZEXT:
    case OP_ITOF:
    case OP_UTOF: return a;
    case OP_ABS: return a.low >= 0 ? a : unknown;
    case OP_MIN:
    case OP_UMIN: return extreme(t, true, a, b);
    case OP_MAX:
    case OP_UMAX: return extreme(t, false, a, b);
    case OP_DIV:
    case OP_UDIV: return weft__is_integer(instr->type) ? quotient(t, a, b) : unknown;
    case OP_FMOD:
    case OP_REM:
    case OP_UREM: return remainder_of(t, a, b);
    case OP_SHR:
    case OP_USHR: return quotient(t, a, power_of_two(t, instr));
    case OP_AND: return is_constant(b) && !(b.low & (b.low + 1)) ? remainder_of(t, a, constant(b.low + 1)) : unknown;
    default: return unknown;
    }
}

static value evaluate(tracer *t, const weft__instr *instr) {
    weft__op op = instr->op;
    weft__rule rule = weft__op_info_of(op)->rule;
    value args[3] = {{0}};
    bool all_bits = true;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        args[i] = t->values[instr->args[i]];
        all_bits &= args[i].has_bits;
    }
    if (op == OP_SELECT) return choice(t, instr->type, args);
    if (t->fast_math && weft__is_float(instr->type)) return (value){0}; // the device's result may be another
    if (all_bits && weft__op_has_evaluator(op)) {
        uint64_t bits;
        weft__evaluate(op, instr->type, t->code->instrs[instr->args[instr->arg_count - 1]].type,
                       (const uint64_t *const[]){&args[0].bits, &args[1].bits, &args[2].bits}, &bits, 1);
        // Devices differ in a NaN's payload.
        bool is_nan = instr->type == TYPE_F32 ? isnan(weft__bits_float((uint32_t)bits))
                                              : instr->type == TYPE_F64 && isnan(weft__bits_double(bits));
        return is_nan ? (value){0} : bits_value(instr->type, bits);
    }
    if (rule == RULE_COMPARE || rule == RULE_COMPARE_INTEGER)
        return compare(t, op, exact(t, instr->args[0], reads_sign(op)), exact(t, instr->args[1], reads_sign(op)));
    return instr->type == TYPE_BOOL ? logic(t, op, args) : form_value(t, instr->type, arithmetic(t, instr));
}

// ---- The launch, and checks ----

static uint64_t read_argument(const tracer *t, uint64_t offset, weft__type access) {
    uint64_t bits = 0;
    memcpy(&bits, t->arguments + offset, weft__type_bytes(access));
    return access == TYPE_I8 ? (uint64_t)(int8_t)bits : access == TYPE_I16 ? (uint64_t)(int16_t)bits : bits;
}

// 0 if it is not known.
static int64_t extent_of(const tracer *t, weft__ref root) {
    uint32_t number = weft__known_root(t->code, root);
    const weft__memory *memory = number ? &t->unit->memories.items[number] : NULL;
    if (!memory || memory->space != SPACE_BUFFER) return memory ? (int64_t)memory->size : 0;
    return (int64_t)read_argument(t, memory->argument_offset + offsetof(weft__buffer_argument, size), TYPE_I64);
}

static value in_root(const tracer *t, const weft__instr *check) {
    form offset = form_of(t, check->args[1]);
    int64_t extent = extent_of(t, check->args[0]), last = extent - (int64_t)check->immediate;
    if (!offset.is_known || !extent) return (value){0};
    const weft__memory *memory = &t->unit->memories.items[weft__known_root(t->code, check->args[0])];
    bool aligned = (memory->space != SPACE_BUFFER || memory->alignment >= check->alignment) &&
                   offset.constant % check->alignment == 0;
    for (uint32_t i = 0; i < VARIABLES; i++) aligned &= offset.factors[i] % check->alignment == 0;
    return decided(aligned && offset.low >= 0 && offset.high <= last, offset.high < 0 || offset.low > last);
}

static value value_of(tracer *t, const weft__instr *instr) {
    switch (instr->op) {
    case OP_ARGUMENT:
        // But for the grid's size, the header is not settled until the launch.
        if (instr->immediate >= offsetof(weft__launch, block_size) && instr->immediate < sizeof(weft__launch))
            return (value){0};
        return bits_value(instr->type, read_argument(t, instr->immediate, instr->access));
    case OP_DISPATCH_ID: return form_value(t, TYPE_I32, variable_form(t, (uint32_t)instr->immediate));
    case OP_DISPATCH_SIZE: return bits_value(TYPE_I32, (uint64_t)t->variables[instr->immediate].high + 1);
    case OP_EXTENT:
        return extent_of(t, instr->args[0]) ? bits_value(TYPE_I64, (uint64_t)extent_of(t, instr->args[0])) : (value){0};
    case OP_IN_ROOT: return in_root(t, instr);
    case OP_IN_ARRAY: return compare(t, OP_ULT, exact(t, instr->args[0], false), constant((int64_t)instr->immediate));
    default: break;
    }
    bool computes = weft__op_info_of(instr->op)->rule != RULE_SPECIAL && instr->arg_count && instr->arg_count <= 3;
    return computes ? evaluate(t, instr) : (value){0};
}

// ---- Control flow ----

static reach at_most_some(reach r) { return r == EVERY_THREAD ? SOME_THREADS : r; }

static void open_construct(tracer *t, weft__ref ref) {
    const weft__instr *instr = &t->code->instrs[ref];
    construct *c = &t->constructs[ref];
    uint32_t depth = t->constructs[t->inside].depth + 1;
    *c = (construct){.depth = depth, .outermost_exit = depth, .parent = t->inside, .entry = t->here};
    t->inside = ref;
    if (instr->op == OP_LOOP) t->here = at_most_some(t->here);
    if (instr->op != OP_IF) return;
    const value *condition = &t->values[instr->args[0]];
    c->otherwise = !condition->has_bits ? at_most_some(t->here) : condition->bits ? NO_THREAD : t->here;
    t->here = !condition->has_bits ? at_most_some(t->here) : condition->bits ? t->here : NO_THREAD;
    c->else_corner = where(t->corner, *condition, false);
    t->corner = where(t->corner, *condition, true);
}

static void take_exit(tracer *t, const weft__instr *instr) {
    construct *target = &t->constructs[instr->link], *inner = &t->constructs[t->inside];
    value *results = &t->values[t->code->instrs[instr->link].link + 1];
    for (uint32_t i = 0; i < instr->arg_count; i++)
        results[i] = target->has_exit ? either(results[i], t->values[instr->args[i]]) : t->values[instr->args[i]];
    target->has_exit = true;
    target->exit_corner = weft__corner_around(target->exit_corner, t->corner);
    if (target->depth < inner->outermost_exit) inner->outermost_exit = target->depth;
}

static void close_construct(tracer *t) {
    const construct *c = &t->constructs[t->inside];
    construct *parent = &t->constructs[c->parent];
    t->here = !c->has_exit ? NO_THREAD : c->outermost_exit < c->depth ? at_most_some(c->entry) : c->entry;
    if (c->outermost_exit < parent->outermost_exit) parent->outermost_exit = c->outermost_exit;
    t->corner = c->exit_corner;
    t->inside = c->parent;
}

static void step(tracer *t, weft__ref ref) {
    const weft__instr *instr = &t->code->instrs[ref];
    if (weft__op_is(instr->op, IS_OPENER)) {
        open_construct(t, ref);
    } else if (instr->op == OP_ELSE) {
        t->here = t->constructs[t->inside].otherwise;
        t->corner = t->constructs[t->inside].else_corner;
    } else if (instr->op == OP_END) {
        close_construct(t);
    } else if (weft__op_is(instr->op, IS_TERMINATOR)) {
        if (instr->op == OP_EXIT && t->here) take_exit(t, instr);
        t->here = NO_THREAD;
    } else if (instr->op == OP_CONST) {
        t->values[ref] = bits_value(instr->type, instr->immediate);
    } else if (t->here && instr->op != OP_RESULT && instr->type != TYPE_VOID) {
        t->values[ref] = value_of(t, instr);
    }
}

static tracer start_tracing(const weft__unit *unit, const void *arguments, bool fast_math) {
    tracer t = {.unit = unit,
                .code = &unit->functions.items[unit->kernel].code,
                .arguments = arguments,
                .fast_math = fast_math,
                .here = EVERY_THREAD,
                .variable_count = AXES};
    memcpy(t.corner.ends, ((const weft__launch *)arguments)->dispatch_size, sizeof t.corner.ends);
    for (uint32_t axis = 0; axis < AXES; axis++) t.variables[axis].high = (int64_t)t.corner.ends[axis] - 1;
    t.values = WEFT__NEW(&t.scratch, value, t.code->count + 1);
    t.constructs = WEFT__NEW(&t.scratch, construct, t.code->count);
    return t;
}

// ---- Loops ----

// At the loop's end, when a constant limit inside it has its value too.
static uint64_t most_turns(const tracer *t, weft__ref loop) {
    weft__counted_loop c;
    if (!weft__find_counter(t->code, loop, &c)) return UINT64_MAX;
    form first = exact(t, t->code->instrs[loop].args[t->code->instrs[c.counter].immediate], c.is_signed);
    form limit = exact(t, c.limit, c.is_signed);
    form span = c.step > 0 ? combine(t, limit, first, -1) : combine(t, first, limit, -1);
    if (!span.is_known) return UINT64_MAX;
    int64_t least = c.is_signed ? INT32_MIN : 0, stride = c.step > 0 ? c.step : -c.step;
    int64_t headroom = c.step > 0 ? least + UINT32_MAX - limit.high : limit.low - least;
    if (headroom < stride - !c.includes_limit) return UINT64_MAX; // the counter may wrap, and go on for ever
    return span.high < 0 ? 1 : (uint64_t)(span.high / stride) + 2;
}

uint64_t *weft__trace_turns(const weft__unit *unit, const void *arguments, bool fast_math, weft__arena *arena) {
    tracer t = start_tracing(unit, arguments, fast_math);
    uint64_t *turns = WEFT__NEW(arena, uint64_t, t.code->count);
    for (weft__ref ref = 1; turns && ref < t.code->count && !t.scratch.failed; ref++) {
        const weft__instr *instr = &t.code->instrs[ref];
        if (instr->op == OP_END && t.code->instrs[instr->link].op == OP_LOOP)
            turns[instr->link] = most_turns(&t, instr->link);
        step(&t, ref);
    }
    if (t.scratch.failed) turns = NULL;
    weft__arena_free(&t.scratch);
    return turns;
}

// ---- Accesses ----

static weft__traced_access trace(const tracer *t, weft__ref ref) {
    const weft__instr *instr = &t->code->instrs[ref];
    weft__ref index = instr->args[ACCESS_INDEX];
    form start = combine(t, constant((int64_t)instr->immediate),
                         exact(t, index, t->code->instrs[index].type == TYPE_I64), instr->link);
    value guard = t->values[instr->args[ACCESS_GUARD]];
    bool holds = guard.has_bits;
    for (uint32_t i = AXES; i < VARIABLES; i++) start.is_known &= !start.factors[i];
    return (weft__traced_access){.ref = ref,
                                 .guard_holds = holds,
                                 .is_sure = holds && t->here == EVERY_THREAD,
                                 .corner = where(t->corner, guard, true),
                                 .is_affine = start.is_known,
                                 .offset = start.constant,
                                 .steps = {start.factors[0], start.factors[1], start.factors[2]},
                                 .low = start.low,
                                 .high = start.high};
}

weft__traced_access *weft__trace_accesses(const weft__unit *unit, const void *arguments, bool fast_math,
                                          weft__arena *arena, uint32_t *count) {
    tracer t = start_tracing(unit, arguments, fast_math);
    const weft__code *code = t.code;
    WEFT__LIST(weft__traced_access) found = {0};
    for (weft__ref ref = 1; ref < code->count && !t.scratch.failed; ref++) {
        step(&t, ref);
        const weft__instr *instr = &code->instrs[ref];
        uint32_t memory = t.here && weft__op_is(instr->op, IS_ACCESS) ? weft__touched_memory(code, instr) : 0;
        if (!memory || unit->memories.items[memory].space != SPACE_BUFFER) continue;
        const value *guard = &t.values[instr->args[ACCESS_GUARD]];
        if (!is_empty(where(t.corner, *guard, true))) (void)WEFT__PUSH(&t.scratch, found, trace(&t, ref));
    }
    *count = found.count;
    weft__traced_access *accesses =
        t.scratch.failed ? NULL : weft__arena_copy(arena, found.items, found.count * sizeof *found.items);
    weft__arena_free(&t.scratch);
    return accesses;
}
