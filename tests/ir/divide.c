// Division by a constant, rewritten and then folded on a constant dividend, against the host's own division.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/text.h"
#include "passes/analysis.h"
#include "passes/passes.h"

static void run(weft__unit *unit, const char *pass, uint32_t function) {
    weft__target target = {.slow_division = true};
    unit->kernel = function;
    assert_int_equal(weft__run_pass(unit, weft__find_pass(pass), &target, &(weft__options){0}, NULL), WEFT_OK);
}

static uint64_t rewritten(const char *op, const char *type, uint64_t x, uint64_t y) {
    weft__text text = {0};
    weft__text_format(&text,
                      "func @divide(%%x: %s) -> %s { %%q = %s %%x, %s %llu  return %%q }\n"
                      "func @main() -> %s { %%q = call @divide %s %llu  return %%q }",
                      type, type, op, type, (unsigned long long)y, type, type, (unsigned long long)x);
    weft__unit unit = {0};
    assert_int_equal(weft__parse("test", text.data, &unit, NULL), WEFT_OK);
    run(&unit, "opt_divide", 1);
    for (weft__op slow = OP_DIV; slow <= OP_UREM; slow++)
        assert_false(weft__contains(&unit.functions.items[1].code, slow));
    run(&unit, "opt_inline", 2);
    const weft__code *code = &unit.functions.items[2].code;
    weft__ref result = code->instrs[weft__previous_statement(code, code->count)].args[0];
    assert_true(weft__is_const(code, result));
    uint64_t bits = code->instrs[result].immediate;
    weft__unit_free(&unit);
    weft__text_free(&text);
    return bits;
}

static void agrees_with_the_host(void **state) {
    (void)state;
    static const int64_t numbers[] = {0,
                                      1,
                                      -1,
                                      2,
                                      -2,
                                      3,
                                      6,
                                      7,
                                      -7,
                                      10,
                                      12,
                                      64,
                                      641,
                                      1000000007,
                                      INT32_MAX,
                                      INT32_MIN,
                                      INT32_MIN + 1,
                                      UINT32_MAX - 1,
                                      0x123456789ABCDEF,
                                      INT64_MAX,
                                      INT64_MIN,
                                      INT64_MIN + 1};
    for (size_t i = 0; i < WEFT__COUNT_OF(numbers); i++)
        for (size_t k = 0; k < WEFT__COUNT_OF(numbers); k++) {
            int64_t x = numbers[i], y = numbers[k];
            uint32_t narrow_x = (uint32_t)x, narrow_y = (uint32_t)y;
            if ((uint64_t)y > 1) assert_int_equal(rewritten("udiv", "i64", x, y), (uint64_t)x / (uint64_t)y);
            if (y < -1 || y > 1) assert_int_equal(rewritten("div", "i64", x, y), x / y);
            if (y < -1 || y > 1) assert_int_equal(rewritten("rem", "i64", x, y), x % y);
            if (narrow_y > 1) assert_int_equal(rewritten("udiv", "i32", narrow_x, narrow_y), narrow_x / narrow_y);
            if (narrow_y > 1) assert_int_equal(rewritten("urem", "i32", narrow_x, narrow_y), narrow_x % narrow_y);
            if (narrow_y > 1 && narrow_y < UINT32_MAX)
                assert_int_equal(rewritten("div", "i32", narrow_x, narrow_y),
                                 (uint32_t)((int32_t)narrow_x / (int32_t)narrow_y));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_host)};
    return cmocka_run_group_tests_name("divide", tests, NULL, NULL);
}
