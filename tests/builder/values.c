// Constants, constructors, members and the types that operators give, all seen through folding.
#include "builder/shorthand.h"

#include <fenv.h>
#include <math.h>

static void constants_come_back_with_zero_padding(void **state) {
    (void)state;
    start();
    struct {
        int8_t a;
        uint8_t b, padding[2];
        float c;
    } given = {-3, 7, {9, 9}, 2.5F}, expected = {-3, 1, {0, 0}, 2.5F}, got = given;
    weft_value value = weft_constant(b, STRUCT("S", WEFT_BYTE, WEFT_BOOL, WEFT_FLOAT), &given);
    assert_true(weft_value_constant(b, value, &got));
    assert_memory_equal(&got, &expected, sizeof got);
    EXPECT(value, "S", -3, 1, 2.5);
    EXPECT(weft_one(b, WEFT_FLOAT2X2), "float2x2", 1, 0, 0, 1);
    EXPECT(weft_one(b, VECTOR(HALF, 2)), "half2", 1, 1);
    EXPECT(weft_boolean(b, 256), "bool", 1);
    EXPECT(weft_named_constant(b, "two_pi", WEFT_DOUBLE), "double", 2 * M_PI);
    EXPECT(weft_named_constant(b, "pi", WEFT_FLOAT), "float", (float)M_PI);
    EXPECT(weft_named_constant(b, "pi_over_2", WEFT_DOUBLE), "double", M_PI_2);
    EXPECT(weft_named_constant(b, "pi_over_4", WEFT_DOUBLE), "double", M_PI_4);
    EXPECT(weft_named_constant(b, "inv_pi", WEFT_DOUBLE), "double", M_1_PI);
    EXPECT(weft_named_constant(b, "e", WEFT_DOUBLE), "double", M_E);
    assert_int_equal(weft_named_constant(b, "tau", WEFT_FLOAT), 0);
    finish();
}

static void only_constants_are_constant_wherever_they_are_made(void **state) {
    (void)state;
    start_kernel();
    weft_value x = weft_kernel_parameter(b, "x", WEFT_INT);
    assert_false(weft_value_constant(b, weft_mul(b, x, I(0)), NULL));
    assert_false(weft_value_constant(b, weft_sin(b, F(0)), NULL));
    assert_false(weft_value_constant(b, weft_zero(b, weft_pointer_type(b, WEFT_INT, 0)), NULL));
    EXPECT(weft_member(b, MAKE(WEFT_INT2, x, I(4)), 1), "int", 4);
    EXPECT(weft_ite(b, weft_boolean(b, 0), x, I(9)), "int", 9);
    weft_if(b, x);
    weft_return(b, 0);
    assert_false(weft_value_constant(b, weft_add(b, weft_add(b, x, x), I(1)), NULL));
    weft_value five = weft_add(b, I(2), I(3));
    weft_end(b);
    weft_end(b);
    EXPECT(weft_mul(b, five, five), "int", 25);
    finish();
}

static void folding_ignores_the_hosts_rounding_mode(void **state) {
    (void)state;
    start();
    fesetround(FE_UPWARD);
    weft_value sum = weft_add(b, F(1), F(0x1p-30F)), narrowed = weft_cast(b, WEFT_FLOAT, D(0x1.00000001p0));
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(mode, FE_UPWARD);
    EXPECT(sum, "float", 1);
    EXPECT(narrowed, "float", 1);
}

static void vectors_are_made_and_taken_apart(void **state) {
    (void)state;
    start();
    weft_value v = MAKE(WEFT_FLOAT4, NUMBERS(WEFT_INT2, 1, 2), U(3), D(4.5));
    EXPECT(v, "float4", 1, 2, 3, 4.5);
    EXPECT(MAKE(WEFT_INT3, v), "int3", 1, 2, 3);
    EXPECT(MAKE(WEFT_UINT2, F(7.9F)), "uint2", 7, 7);
    EXPECT(weft_make(b, WEFT_FLOAT2, 0, NULL), "float2", 0, 0);
    EXPECT(weft_swizzle(b, v, "wwx"), "float3", 4.5, 4.5, 1);
    EXPECT(weft_swizzle(b, v, "g"), "float", 2);
    EXPECT(weft_element(b, v, weft_long(b, 3)), "float", 4.5);
    EXPECT(weft_element(b, v, weft_long(b, 1LL << 32)), "float", 0);
    EXPECT(weft_element(b, v, I(-1)), "float", 0);
    weft_value whole = MAKE(STRUCT("S", WEFT_INT, weft_array_type(b, WEFT_FLOAT2, 2)), F(1.5F),
                            MAKE(weft_array_type(b, WEFT_FLOAT2, 2), I(2), weft_swizzle(b, v, "zw")));
    EXPECT(whole, "S", 1, 2, 2, 3, 4.5);
    EXPECT(weft_member(b, weft_member(b, whole, 1), 1), "float2", 3, 4.5);
}

static void matrix_scalars_are_read_row_by_row(void **state) {
    (void)state;
    start();
    weft_value m = NUMBERS(WEFT_FLOAT2X2, 1, 2, 3, 4);
    EXPECT(weft_member(b, m, 0), "float2", 1, 3);
    EXPECT(weft_make_column_major(b, WEFT_FLOAT2X2, VALUES(I(1), I(2), I(3), I(4))), "float2x2", 1, 2, 3, 4);
    EXPECT(MAKE(WEFT_FLOAT2X2, NUMBERS(WEFT_INT2, 1, 2), NUMBERS(WEFT_FLOAT2, 3, 4)), "float2x2", 1, 2, 3, 4);
    EXPECT(MAKE(WEFT_FLOAT2X2, I(5)), "float2x2", 5, 0, 0, 5);
    EXPECT(MAKE(WEFT_FLOAT3X3, m), "float3x3", 1, 3, 0, 2, 4, 0, 0, 0, 1);
    EXPECT(MAKE(weft_matrix_type(WEFT_SCALAR_HALF, 2), NUMBERS(WEFT_FLOAT3X3, 1, 2, 3, 4, 5, 6, 7, 8, 9)), "half2x2", 1,
           4, 2, 5);
}

static void bitcasts_move_bytes(void **state) {
    (void)state;
    start();
    const uint8_t bytes[16] = {0x81, 0x92, 0xA3, 0x34, 0xC5, 0xD6, 0xE7, 0x38, 9, 0xFA, 11, 0x4C, 13, 0x8E, 15, 0x40};
    const weft_type *types[] = {
        weft_array_type(b, WEFT_BYTE, 16),
        weft_array_type(b, VECTOR(SHORT, 4), 2),
        weft_array_type(b, WEFT_HALF, 8),
        WEFT_FLOAT2X2,
        VECTOR(LONG, 2),
        VECTOR(DOUBLE, 2),
        STRUCT("Dense", WEFT_BYTE, WEFT_UBYTE, WEFT_SHORT, WEFT_FLOAT, WEFT_ULONG),
    };
    for (size_t from = 0; from < TEST_COUNT(types); from++)
        for (size_t to = 0; to < TEST_COUNT(types); to++) {
            uint8_t got[16];
            assert_true(weft_value_constant(b, weft_bitcast(b, types[to], weft_constant(b, types[from], bytes)), got));
            assert_memory_equal(got, bytes, sizeof bytes);
        }
    EXPECT(weft_bitcast(b, VECTOR(BYTE, 2), NUMBERS(WEFT_USHORT, 0x80FF)), "byte2", -1, -128);
    EXPECT(weft_bitcast(b, WEFT_UINT4, NUMBERS(WEFT_INT3, 1, -1, 3)), "uint4", 1, UINT32_MAX, 3, 0);
    EXPECT(weft_bitcast(b, VECTOR(BOOL, 4), U(0x00800200)), "bool4", 0, 1, 1, 0);
    EXPECT(weft_bitcast(b, WEFT_UINT, NUMBERS(VECTOR(BOOL, 3), 1, 0, 1)), "uint", 0x10001);
}

static void mixed_operands_promote_and_rank(void **state) {
    (void)state;
    start();
    weft_value big = NUMBERS(WEFT_UBYTE, 200), bytes = NUMBERS(VECTOR(UBYTE, 2), 200, 3), yes = weft_boolean(b, 1);
    EXPECT(weft_add(b, big, big), "int", 400);
    EXPECT(weft_add(b, bytes, bytes), "ubyte2", 144, 6);
    EXPECT(weft_add(b, bytes, big), "int2", 400, 203);
    EXPECT(weft_add(b, yes, yes), "int", 2);
    EXPECT(weft_neg(b, big), "int", -200);
    EXPECT(weft_bit_not(b, yes), "int", -2);
    EXPECT(weft_lt(b, I(-1), U(1)), "bool", 0);
    EXPECT(weft_lt(b, weft_long(b, -1), U(1)), "bool", 1);
    EXPECT(weft_add(b, weft_ulong(b, 2), NUMBERS(WEFT_HALF, 0.5)), "half", 2.5);
    EXPECT(weft_mul(b, NUMBERS(WEFT_FLOAT2, 1, 2), D(0.1)), "double2", 0.1, 0.2);
    EXPECT(weft_shift_left(b, U(1), weft_long(b, 33)), "uint", 2);
    EXPECT(weft_shift_right(b, I(-8), U(1)), "int", -4);
    EXPECT(weft_shift_left(b, big, NUMBERS(WEFT_UINT2, 1, 8)), "int2", 400, 51200);
    EXPECT(weft_shift_left(b, bytes, I(9)), "ubyte2", 144, 6);
}

static void logic_and_choices(void **state) {
    (void)state;
    start();
    weft_value p = NUMBERS(VECTOR(BOOL, 4), 0, 0, 1, 1), q = NUMBERS(VECTOR(BOOL, 4), 0, 1, 0, 1);
    EXPECT(weft_and(b, p, NUMBERS(WEFT_FLOAT4, 0, 0.5, -0.0, NAN)), "bool4", 0, 0, 0, 1);
    EXPECT(weft_or(b, p, q), "bool4", 0, 1, 1, 1);
    EXPECT(weft_bit_xor(b, p, weft_boolean(b, 1)), "bool4", 1, 1, 0, 0);
    EXPECT(weft_not(b, I(2)), "bool", 0);
    EXPECT(weft_not(b, weft_zero(b, weft_pointer_type(b, WEFT_INT, 0))), "bool", 1);
    EXPECT(weft_eq(b, p, q), "bool4", 1, 0, 0, 1);
    EXPECT(weft_ne(b, p, q), "bool4", 0, 1, 1, 0);
    EXPECT(weft_lt(b, p, q), "bool4", 0, 1, 0, 0);
    EXPECT(weft_ge(b, p, q), "bool4", 1, 0, 1, 1);
    EXPECT(weft_ge(b, F(NAN), F(0)), "bool", 0);
    EXPECT(weft_select(b, I(5), NUMBERS(WEFT_FLOAT4, 1, 2, 3, 4), q), "float4", 5, 2, 5, 4);
    EXPECT(weft_ite(b, q, I(1), I(2)), "int4", 2, 1, 2, 1);
    const weft_type *pair = STRUCT("Pair", WEFT_INT, WEFT_FLOAT);
    EXPECT(weft_ite(b, weft_boolean(b, 0), weft_zero(b, pair), MAKE(pair, I(1), I(2))), "Pair", 1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_come_back_with_zero_padding),
        cmocka_unit_test(only_constants_are_constant_wherever_they_are_made),
        cmocka_unit_test(folding_ignores_the_hosts_rounding_mode),
        cmocka_unit_test(vectors_are_made_and_taken_apart),
        cmocka_unit_test(matrix_scalars_are_read_row_by_row),
        cmocka_unit_test(bitcasts_move_bytes),
        cmocka_unit_test(mixed_operands_promote_and_rank),
        cmocka_unit_test(logic_and_choices),
    };
    return TEST_ONCE("builder values", tests);
}
