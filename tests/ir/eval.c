// The evaluator on its awkward inputs, with bits worked out by hand, and the LLVM emitter on every op.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/number.h"
#include "emit/llvm/llvm.h"
#include "ir/eval.h"
#include "ir/writer.h"

#define MIN32 0x80000000U
#define MIN64 0x8000000000000000U
#define NAN32 0x7FC00000U
#define ONE32 0x3F800000U

static void gives_the_defined_answers(void **state) {
    (void)state;
    static const struct {
        weft__op op;
        weft__type type, from;
        uint64_t x, y, expected;
    } cases[] = {
        {OP_DIV, TYPE_I32, TYPE_I32, (uint32_t)-7, 2, (uint32_t)-3},
        {OP_DIV, TYPE_I32, TYPE_I32, 5, 0, 5},
        {OP_DIV, TYPE_I32, TYPE_I32, MIN32, UINT32_MAX, MIN32},
        {OP_DIV, TYPE_I64, TYPE_I64, MIN64, UINT64_MAX, MIN64},
        {OP_REM, TYPE_I32, TYPE_I32, UINT32_MAX, 768, UINT32_MAX},
        {OP_REM, TYPE_I64, TYPE_I64, MIN64, UINT64_MAX, 0},
        {OP_UREM, TYPE_I32, TYPE_I32, 9, 0, 0},
        {OP_SHL, TYPE_I32, TYPE_I32, 1, 33, 2},
        {OP_SHR, TYPE_I32, TYPE_I32, (uint32_t)-8, 1, (uint32_t)-4},
        {OP_USHR, TYPE_I64, TYPE_I64, MIN64, 127, 1},
        {OP_MULHI, TYPE_I32, TYPE_I32, UINT32_MAX, 2, UINT32_MAX},
        {OP_MULHI, TYPE_I64, TYPE_I64, MIN64, MIN64, MIN64 >> 1},
        {OP_UMULHI, TYPE_I64, TYPE_I64, UINT64_MAX, UINT64_MAX, UINT64_MAX - 1},
        {OP_CLZ, TYPE_I32, TYPE_I32, 0, 0, 32},
        {OP_CTZ, TYPE_I64, TYPE_I64, 0, 0, 64},
        {OP_REVERSE, TYPE_I32, TYPE_I32, 0x12345678, 0, 0x1E6A2C48},
        {OP_MIN, TYPE_F32, TYPE_F32, 0, MIN32, MIN32},
        {OP_MAX, TYPE_F32, TYPE_F32, MIN32, 0, 0},
        {OP_MIN, TYPE_F32, TYPE_F32, NAN32, ONE32, ONE32},
        {OP_MAX, TYPE_F32, TYPE_F32, ONE32, NAN32, ONE32},
        {OP_NE, TYPE_BOOL, TYPE_F32, NAN32, NAN32, 1},
        {OP_FTOI, TYPE_I32, TYPE_F32, 0x4F32D05E /* 3e9 */, 0, INT32_MAX},
        {OP_FTOI, TYPE_I64, TYPE_F32, NAN32, 0, 0},
        {OP_FTOU, TYPE_I32, TYPE_F32, ONE32 | MIN32, 0, 0},
        // Just above a tie, which rounding by way of a double would lose.
        {OP_ITOF, TYPE_F32, TYPE_I64, (1ULL << 60) + (1ULL << 36) + 1, 0, 0x5D800001},
        {OP_TO_HALF, TYPE_I32, TYPE_F32, 0x477FF000 /* 65520 */, 0, 0x7C00},
        {OP_TO_HALF, TYPE_I32, TYPE_F32, 0x33000000 /* 2^-25 */, 0, 0},
        {OP_TO_HALF, TYPE_I32, TYPE_F32, 0x33000001, 0, 1},
        {OP_FROM_HALF, TYPE_F32, TYPE_I32, 0x8001, 0, 0xB3800000},
    };
    for (size_t i = 0; i < WEFT__COUNT_OF(cases); i++) {
        uint64_t result;
        weft__evaluate(cases[i].op, cases[i].type, cases[i].from, (const uint64_t *[]){&cases[i].x, &cases[i].y, NULL},
                       &result, 1);
        assert_int_equal(result, cases[i].expected);
    }
}

static void every_half_survives_a_round_trip(void **state) {
    (void)state;
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++)
        if ((bits & 0x7FFF) <= 0x7C00)
            assert_int_equal(weft__double_to_half(weft__half_to_float((uint16_t)bits)), bits);
}

static void every_op_is_computed_somewhere(void **state) {
    (void)state;
    for (weft__op op = 0; op < OP_COUNT; op++) {
        weft__rule rule = weft__op_info_of(op)->rule;
        assert_int_equal(weft__op_has_evaluator(op),
                         rule != RULE_SPECIAL && rule != RULE_AXIS && !weft__op_is(op, IS_LIBRARY));
    }
}

// A function whose params, and so its one instruction, vary.
static void emit_one(weft__op op, weft__type type, const weft__type *arg_types) {
    uint32_t count = (uint32_t)weft__op_info_of(op)->arity;
    uint8_t params[3] = {arg_types[0], arg_types[1], arg_types[2]}, result = type;
    weft__unit unit = {0};
    uint32_t function =
        weft__unit_add_function(&unit, (weft__function){"f", params, &result, .param_count = count, .result_count = 1});
    weft__writer w;
    weft__writer_begin(&w, &unit, params, count);
    weft__ref value =
        weft__write(&w, (weft__instr){.op = op, .type = type, .args = (weft__ref[]){1, 2, 3}, .arg_count = count});
    weft__write_return(&w, &value, 1);
    assert_true(weft__writer_finish(&w, &unit.functions.items[function].code));

    weft__text text = {0};
    weft_error *error = NULL;
    if (weft__emit_llvm(&unit, X86_AVX2, false, &text, &error)) fail_msg("%s", weft_error_message(error));
    weft__text_free(&text);
    weft__unit_free(&unit);
}

static void llvm_spells_every_op_at_every_type(void **state) {
    (void)state;
    for (weft__op op = 0; op < OP_COUNT; op++) {
        int forms = 0;
        for (weft__type from = TYPE_BOOL; weft__op_has_evaluator(op) && from <= TYPE_F64; from++)
            for (weft__type type = TYPE_BOOL; type <= TYPE_F64; type++) {
                weft__type arg_types[3] = {op == OP_SELECT ? TYPE_BOOL : from, from, from};
                if (!weft__op_accepts(op, type, arg_types)) continue;
                emit_one(op, type, arg_types);
                forms++;
            }
        assert_int_equal(forms > 0, weft__op_has_evaluator(op));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_defined_answers),
        cmocka_unit_test(every_half_survives_a_round_trip),
        cmocka_unit_test(every_op_is_computed_somewhere),
        cmocka_unit_test(llvm_spells_every_op_at_every_type),
    };
    return cmocka_run_group_tests_name("eval", tests, NULL, NULL);
}
