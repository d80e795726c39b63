// Every op at every type that it accepts, found by walking the op table.
#include "base/number.h"
#include "ir/eval.h"
#include "suites.h"
#include "tools.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { EDGE_COUNT = 32, LANES = EDGE_COUNT * EDGE_COUNT, MAX_FORMS = 512 };

// clang-format off
static const int64_t integer_edges[EDGE_COUNT] = {
    0, 1, -1, 2, 3, -7, 31, 32, 33, 63, 64, 768, -768, 0x3C00, 0x7C00, 0x7E01, 0x83FF, 0x12340001, 16777217,
    INT32_MAX, INT32_MIN, INT32_MIN + 1, UINT32_MAX - 1, 0x100000000, 0xFFFFFF80, 0x0020000000000001, 0x4000004000000001,
    0x0123456789ABCDEF, -0x0123456789ABCDEF, INT64_MAX, INT64_MIN, INT64_MIN + 1};
static const double real_edges[EDGE_COUNT] = {
    0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 3, -1e-3, 65519.9, 65520, 0x1p-25, 0x1.8p-24, 0x1p-149, -0x1.8p-127,
    0x1p-1074, 0x1.000001p0, 0x1p31, -0x1p31 - 300, 0x1p32, 0x1p63, -0x1.8p63, 0x1p64, 0x1.fffffep127, 1e300, INFINITY,
    -INFINITY, NAN, 8388607.5};
// clang-format on

typedef struct form {
    weft__op op;
    weft__type type, args[3];
    bool approximate;
} form;

static int arity_of(const form *f) { return weft__op_info_of(f->op)->arity; }
static bool divides(weft__op op) { return op == OP_DIV || op == OP_UDIV || op == OP_REM || op == OP_UREM; }
static bool shifts(weft__op op) { return op == OP_SHL || op == OP_SHR || op == OP_USHR; }
static bool is_defined_form(const form *f) { return weft__is_integer(f->type) && (divides(f->op) || shifts(f->op)); }

static size_t list_forms(form forms[MAX_FORMS]) {
    static const weft__op approximations[] = {OP_DIV, OP_SQRT, OP_RSQRT, OP_EXP2, OP_LOG2, OP_SIN, OP_COS};
    size_t count = 0;
    for (weft__op op = 0; op < OP_COUNT; op++) {
        for (weft__type type = TYPE_BOOL; weft__op_has_evaluator(op) && type <= TYPE_F64; type++) {
            for (weft__type from = TYPE_BOOL; from <= TYPE_F64; from++) {
                form f = {op, type, {op == OP_SELECT ? TYPE_BOOL : from, from, from}, false};
                if (weft__op_accepts(op, type, f.args)) forms[count++] = f;
            }
        }
    }
    assert_in_range(count, 100, MAX_FORMS - TEST_COUNT(approximations));
    for (size_t i = 0; i < TEST_COUNT(approximations); i++)
        forms[count++] = (form){approximations[i], TYPE_F32, {TYPE_F32, TYPE_F32, TYPE_F32}, true};
    return count;
}

static uint64_t edge(weft__type type, size_t which) {
    if (type == TYPE_F32) return weft__float_bits((float)real_edges[which]);
    if (type == TYPE_F64) return weft__double_bits(real_edges[which]);
    return (uint64_t)integer_edges[which] & weft__type_mask(type);
}

// The first two args go through every pair of edges.
static uint64_t input(weft__type type, int arg, size_t lane) {
    size_t row = lane / EDGE_COUNT;
    return edge(type, (arg == 0 ? lane : arg == 1 ? row : lane + 3 * row + lane / 4) % EDGE_COUNT);
}

// A form's args are all loaded, or else one is this constant, which has its own spelling.
enum { NO_CONSTANT = -1 };
static uint64_t constant(weft__type type, int arg) {
    return edge(type, weft__is_float(type) ? 2 + 7 * arg : arg ? 4 : 20);
}

static void write_form(weft__text *text, const form *f, size_t number, int constant_arg) {
    weft__rule rule = weft__op_info_of(f->op)->rule;
    weft__text_format(text, "%%v%zu = %s %s", number, weft__op_info_of(f->op)->text,
                      rule == RULE_TO_FLOAT || rule == RULE_TO_INTEGER ? weft__type_text(f->type) : "");
    for (int arg = 0; arg < arity_of(f); arg++) {
        weft__type type = f->args[arg];
        weft__text_put(text, arg ? ", " : " ");
        if (arg != constant_arg)
            weft__text_format(text, "%%%s_%d", weft__type_text(type), arg);
        else if (type == TYPE_BOOL)
            weft__text_put(text, constant(type, arg) ? "true" : "false");
        else
            weft__text_format(text, "%s 0x%" PRIx64, weft__type_text(type), constant(type, arg));
    }
    weft__text_put(text, f->approximate ? " approximate\n" : is_defined_form(f) ? " defined\n" : "\n");

    bool truth = f->type == TYPE_BOOL;
    if (truth) weft__text_format(text, "%%w%zu = select %%v%zu, i32 1, i32 0\n", number, number);
    weft__text_format(text, "store %s @out, %%lane, true, %%%c%zu scale 8 offset %zu align 8\n",
                      weft__type_text(truth ? TYPE_I32 : f->type), truth ? 'w' : 'v', number, number * LANES * 8);
}

// `in` has a row of lanes for each type and arg, and `out` one for each form.
static weft__text write_kernel(const form *forms, size_t count, int constant_arg) {
    weft__text text = {0};
    weft__text_put(&text, BUFFERS "func @k() {\n%thread = thread_id x\n%block = block_id x\n"
                                  "%first = mul %block, i32 32\n%lane = add %first, %thread\n");
    for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++) {
        for (int arg = 0; arg < 3; arg++) {
            const char *name = type == TYPE_BOOL ? "u8" : weft__type_text(type);
            weft__text_format(&text, "%%%s_%d = load %s @in, %%lane, true scale 8 offset %d align 8\n", name, arg, name,
                              (3 * type + arg) * LANES * 8);
            if (type == TYPE_BOOL) weft__text_format(&text, "%%bool_%d = ne %%u8_%d, i32 0\n", arg, arg);
        }
    }
    for (size_t i = 0; i < count; i++) write_form(&text, &forms[i], i, constant_arg);
    weft__text_put(&text, "return\n}\nkernel @k arguments 160 threads 0, 0, 0\n");
    return text;
}

static weft__text emit_forms(const form *forms, size_t count, int constant_arg, uint32_t architecture) {
    weft__text source = write_kernel(forms, count, constant_arg);
    weft__unit unit;
    parse_unit("ops", source.data, &unit);
    weft__text ptx = emit_unit(&unit, architecture);
    weft__unit_free(&unit);
    weft__text_free(&source);
    return ptx;
}

// With the oldest PTX version, which shows that no spelling needs a later one.
void every_op_assembles(void **state) {
    (void)state;
    require_ptxas();
    form forms[MAX_FORMS];
    size_t count = list_forms(forms);
    for (int constant_arg = NO_CONSTANT; constant_arg < 3; constant_arg++) {
        weft__text ptx = emit_forms(forms, count, constant_arg, 50);
        assemble("ops", &ptx);
        weft__text_free(&ptx);
    }
}

// ptxas would fuse or flush these without a word.
void float_arithmetic_names_its_rounding(void **state) {
    (void)state;
    form forms[MAX_FORMS];
    size_t count = list_forms(forms);
    while (forms[count - 1].approximate) count--;
    weft__text ptx = emit_forms(forms, count, NO_CONSTANT, 90);
    const char *const unwanted[] = {"add.f", "sub.f", "mul.f", "mad.f", ".ftz", ".approx", ".full"};
    for (size_t i = 0; i < TEST_COUNT(unwanted); i++)
        if (strstr(ptx.data, unwanted[i])) fail_msg("found %s", unwanted[i]);
    assert_non_null(strstr(ptx.data, "mul.rn.f32"));
    weft__text_free(&ptx);
}

static double real_of(weft__type type, uint64_t bits) {
    return type == TYPE_F32 ? weft__bits_float((uint32_t)bits) : type == TYPE_F64 ? weft__bits_double(bits) : 0;
}

// Near the C library's value, for the modest args that the hardware's approximations are meant for.
static bool approximates(weft__op op, double x, double y, double result) {
    if (!(x >= 0.1 && x <= 3) || (op == OP_DIV && !(y >= 0.1 && y <= 3))) return true;
    double expected = op == OP_DIV     ? x / y
                      : op == OP_SQRT  ? sqrt(x)
                      : op == OP_RSQRT ? 1 / sqrt(x)
                      : op == OP_EXP2  ? exp2(x)
                      : op == OP_LOG2  ? log2(x)
                      : op == OP_SIN   ? sin(x)
                                       : cos(x);
    return fabs(result - expected) <= 1e-5;
}

static bool is_right(const form *f, const uint64_t args[3], uint64_t result) {
    if (f->approximate)
        return approximates(f->op, real_of(TYPE_F32, args[0]), real_of(TYPE_F32, args[1]), real_of(TYPE_F32, result));
    if (is_defined_form(f) && shifts(f->op) && args[1] >= 8 * weft__type_bytes(f->type)) return true;
    if (is_defined_form(f) && divides(f->op) && (!args[1] || args[1] == weft__type_mask(f->type))) return true;

    uint64_t expected;
    weft__type from = f->args[arity_of(f) - 1];
    weft__evaluate(f->op, f->type, from, (const uint64_t *const[]){&args[0], &args[1], &args[2]}, &expected, 1);
    // The bits of a NaN that is computed, and not only moved, are the device's own.
    if (f->op == OP_TO_HALF && (expected & 0x7FFF) > 0x7C00) return result <= 0xFFFF && (result & 0x7FFF) > 0x7C00;
    bool moves = f->op == OP_BITCAST || f->op == OP_SELECT;
    return result == expected || (!moves && isnan(real_of(f->type, expected)) && isnan(real_of(f->type, result)));
}

// Reports the first wrong lane.
static bool check_form(const form *f, int constant_arg, const uint64_t *results) {
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t args[3];
        for (int arg = 0; arg < 3; arg++)
            args[arg] = arg == constant_arg ? constant(f->args[arg], arg) : input(f->args[arg], arg, lane);
        if (is_right(f, args, results[lane])) continue;
        print_error("%s %s of %s %" PRIx64 ", %" PRIx64 ", %" PRIx64 " (constant arg: %d) gave %" PRIx64 "\n",
                    weft__op_info_of(f->op)->text, weft__type_text(f->type), weft__type_text(f->args[2]), args[0],
                    args[1], args[2], constant_arg, results[lane]);
        return false;
    }
    return true;
}

void every_op_agrees_with_the_evaluator(void **state) {
    (void)state;
    static uint64_t in[TYPE_F64 + 1][3][LANES], out[MAX_FORMS][LANES];
    for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++)
        for (int arg = 0; arg < 3; arg++)
            for (size_t lane = 0; lane < LANES; lane++) in[type][arg][lane] = input(type, arg, lane);

    form forms[MAX_FORMS];
    size_t count = list_forms(forms), wrong = 0;
    machine gpu = open_machine(&weft__cuda_backend);
    for (int constant_arg = NO_CONSTANT; constant_arg < 3; constant_arg++) {
        weft__text source = write_kernel(forms, count, constant_arg);
        memset(out, 0, sizeof out);
        run_source(&gpu, "ops", source.data, LANES, in, sizeof in, out, sizeof out);
        for (size_t i = 0; i < count; i++) wrong += !check_form(&forms[i], constant_arg, out[i]);
        weft__text_free(&source);
    }
    close_machine(&gpu);
    assert_int_equal(wrong, 0);
}
