// The host's math against values worked out from the definitions.
#include "support/harness.h"

#include <weft/kernel_types.h>
#include <weft/vector_math.h>

#define F3 weft_float3_make
#define I4 weft_int4_make
#define EQUAL(a, b) assert_true(weft_vall(weft_veq(a, b)))
#define NEAR(a, b) assert_true(weft_vdistance(a, b) < 1e-6F)
#define SAME_MATRIX(a, b)                                                                                              \
    for (size_t j = 0; j < TEST_COUNT((a).columns); j++) EQUAL((a).columns[j], (b).columns[j])

static void vectors_are_made_and_taken_apart(void **state) {
    (void)state;
    float4 v = weft_float4_extend(weft_float3_extend((float2){1, 2}, 3), 4);
    assert_true(v.x == 1 && v.y == 2 && v.z == 3 && v.w == 4);
    EQUAL(weft_float3_splat(5), F3(5, 5, 5));
    EQUAL(weft_int4_zero(), I4(0, 0, 0, 0));
    assert_int_equal(weft_half2_one().y.bits, 0x3C00);
    EQUAL(weft_vswizzle3(v, w, x, x), F3(4, 1, 1));
    EQUAL(weft_vswizzle4(weft_int2_make(7, 8), y, y, x, y), I4(8, 8, 7, 8));
    weft_float4_set(&v, 2, 9);
    weft_float4_set(&v, 4, 9);
    assert_true(weft_vget(v, 2) == 9 && weft_vget(v, 3) == 4 && weft_vget(v, 4) == 0);
    int evaluations = 0;
    assert_int_equal(weft_vadd(++evaluations, 10), 11);
}

static void conversions_saturate_and_round_once(void **state) {
    (void)state;
    EQUAL(weft_vcast(int4, weft_float4_make(-1.9F, 3e9F, -INFINITY, NAN)), I4(-1, INT32_MAX, INT32_MIN, 0));
    EQUAL(weft_vcast(ubyte3, F3(-5, 254.9F, 300)), weft_ubyte3_make(0, 254, 255));
    EQUAL(weft_vcast(byte2, weft_int2_make(300, 200)), weft_byte2_make(44, -56));
    EQUAL(weft_vcast(bool3, F3(-0.0F, NAN, 0.1F)), weft_bool3_make(false, true, true));
    assert_true(weft_vcast(ulong, 0x1p64) == UINT64_MAX && weft_vcast(long, 0x1p63) == INT64_MAX);
    // Through a double, this would be a tie and go down.
    assert_true(weft_vcast(float, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1) == 0x1.000002p60F);
    assert_true(weft_vcast(double2x2, weft_float2x2_make(1, 2, 3, 4)).columns[1].x == 2);
}

static void halves_convert_exactly(void **state) {
    (void)state;
    for (uint16_t bits = 0; bits < 0x7C00; bits++) {
        int exponent = bits >> 10, fraction = bits & 1023;
        double unit = ldexp(1, exponent ? exponent - 25 : -24), value = unit * (exponent ? 1024 + fraction : fraction);
        assert_true(weft_half_to_float((half){bits}) == value && weft_half_to_float((half){bits | 0x8000}) == -value);
        assert_int_equal(weft_half_from_float((float)-value).bits, bits | 0x8000);
        assert_int_equal(weft_half_from_double(value + unit / 2).bits, bits + bits % 2);
        assert_int_equal(weft_half_from_double(nextafter(value + unit / 2, 0)).bits, bits);
        assert_int_equal(weft_half_from_double(nextafter(value + unit / 2, 1e9)).bits, bits + 1);
    }
    assert_true(weft_half_to_float(weft_half_from_float(-1e9F)) == -INFINITY);
    assert_true(isnan(weft_half_to_float(weft_half_from_float(NAN))));
    // 3 * 683 is the tie 2049, and the least half breaks it.
    half sum = weft_vfma(weft_half_from_float(3), weft_half_from_float(683), (half){1});
    assert_true(weft_half_to_float(sum) == 2050);
}

static void integers_wrap_and_never_trap(void **state) {
    (void)state;
    int4 a = {-7, 5, INT32_MIN, INT32_MAX}, b = {2, 0, -1, 2};
    EQUAL(weft_vdiv(a, b), I4(-3, 5, INT32_MIN, 1073741823));
    EQUAL(weft_vrem(a, b), I4(-1, 0, 0, 1));
    EQUAL(weft_vadd(a, b), I4(-5, 5, INT32_MAX, INT32_MIN + 1));
    EQUAL(weft_vmul(a, b), I4(-14, 0, INT32_MIN, -2));
    EQUAL(weft_vabs(a), I4(7, 5, INT32_MIN, INT32_MAX));
    EQUAL(weft_vsign(b), I4(1, 1, -1, 1));
    EQUAL(weft_vshift_right(a, I4(1, 33, -1, 32)), I4(-4, 2, -1, INT32_MAX));
    EQUAL(weft_vclz(b), I4(30, 32, 0, 30));
    EQUAL(weft_vctz(b), I4(1, 32, 0, 1));
    EQUAL(weft_vpopcount(a), I4(30, 2, 1, 31));
    assert_int_equal(weft_ubyte_reverse(0x0B), 0xD0);
    assert_int_equal(weft_ubyte_shift_left(0x81, 9), 2);
    assert_int_equal(weft_ushort_mul(65535, 65535), 1);
    assert_true(weft_uint_div(7, UINT32_MAX) == 0 && weft_long_div(INT64_MIN, -1) == INT64_MIN);
    assert_true(weft_ulong_mulhi(UINT64_MAX, UINT64_MAX) == UINT64_MAX - 1 && weft_long_mulhi(-2, 3) == -1);
}

static void choices_take_the_false_value_first(void **state) {
    (void)state;
    bool3 less = weft_vlt(F3(1, 5, NAN), F3(2, 2, 2));
    EQUAL(weft_vselect(F3(1, 2, 3), F3(7, 8, 9), less), F3(7, 2, 3));
    EQUAL(weft_vite(less, F3(1, 2, 3), F3(7, 8, 9)), F3(1, 8, 9));
    assert_true(weft_vany(less) && !weft_vall(less) && !weft_vnone(less));
    assert_true(weft_vnone(weft_vbit_and(less, weft_vbit_not(less))));
}

static void common_functions_follow_their_formulas(void **state) {
    (void)state;
    EQUAL(weft_vround(F3(2.5F, -2.5F, 0.49999997F)), F3(3, -3, 0));
    EQUAL(weft_vsign(F3(0, -0.0F, -NAN)), F3(1, -1, 1));
    EQUAL(weft_vfract(F3(1.25F, -1.25F, 3)), F3(0.25F, 0.75F, 0));
    EQUAL(weft_vmin(F3(NAN, 1, 2), F3(3, NAN, 1)), F3(3, 1, 1));
    EQUAL(weft_vsaturate(F3(-1, 2, NAN)), F3(0, 1, 0));
    EQUAL(weft_vstep(F3(1, 1, 1), F3(0, 1, 2)), F3(0, 1, 1));
    assert_true(signbit(weft_vmin(0.0F, -0.0F)) && !signbit(weft_vmax(0.0F, -0.0F)));
    assert_true(weft_vfmod(-7.0F, 3) == -1 && weft_vmod(-7.0F, 3) == 2);
    assert_true(weft_vlerp(2.0F, 4, 1.5F) == 5 && weft_vclamp(5, 3, 1) == 1);
    assert_true(weft_vsmoothstep(0.0, 4, 1) == 0.15625);
    assert_true(weft_vradians(180.0) == WEFT_PI && weft_vdegrees(WEFT_PI_OVER_2) == 90);
    assert_true(weft_vatan2(1.0, 0) == WEFT_PI_OVER_2 && weft_vatan(1.0) == WEFT_PI_OVER_4);
    assert_true(WEFT_TWO_PI == 2 * WEFT_PI && WEFT_INV_PI == 1 / WEFT_PI && weft_vexp(1.0) == WEFT_E);
    assert_true(weft_vexp10(3.0F) == 1000 && weft_vrsqrt(16.0F) == 0.25F);
}

static void geometry_is_right_handed(void **state) {
    (void)state;
    EQUAL(weft_vcross(F3(1, 0, 0), F3(0, 1, 0)), F3(0, 0, 1));
    assert_true(weft_vdot(F3(1, 2, 3), F3(4, -5, 6)) == 12 && weft_vlength(F3(2, 3, 6)) == 7);
    assert_true(weft_vdistance(F3(1, 1, 1), F3(4, 5, 1)) == 5 && weft_vreduce_product(I4(2, 3, 4, -5)) == -120);
    EQUAL(weft_vnormalize(F3(0, 3, 4)), F3(0, 0.6F, 0.8F));
    assert_true(weft_vall(weft_visnan(weft_vnormalize(F3(0, 0, 0)))));
    EQUAL(weft_vreflect(F3(1, -2, 0), F3(0, 1, 0)), F3(1, 2, 0));
    EQUAL(weft_vfaceforward(F3(1, 2, 3), F3(0, 0, 1), F3(0, 0, 1)), F3(-1, -2, -3));

    float4 point = {1, 2, 3, 1};
    EQUAL(weft_vmul_vector(weft_float4x4_translation(F3(10, 20, 30)), point), weft_float4_make(11, 22, 33, 1));
    EQUAL(weft_vmul_vector(weft_float4x4_scaling(F3(2, 3, 4)), point), weft_float4_make(2, 6, 12, 1));
    NEAR(weft_vmul_vector(weft_float4x4_rotation(F3(0, 0, 5), WEFT_PI_OVER_2), point), weft_float4_make(-2, 1, 3, 1));
    NEAR(weft_vmul_vector(weft_float4x4_rotation(F3(1, 1, 1), WEFT_TWO_PI / 3), point), weft_float4_make(3, 1, 2, 1));
}

static void matrices_are_written_by_rows_and_stored_by_columns(void **state) {
    (void)state;
    float2x2 m = weft_float2x2_make(1, 2, 3, 4);
    assert_true(m.columns[0].x == 1 && m.columns[0].y == 3 && m.columns[1].x == 2);
    SAME_MATRIX(m, weft_float2x2_make_column_major(1, 3, 2, 4));
    SAME_MATRIX(m, weft_float2x2_from_columns((float2){1, 3}, (float2){2, 4}));
    SAME_MATRIX(weft_float2x2_diagonal(5), weft_float2x2_make(5, 0, 0, 5));
    SAME_MATRIX(weft_float2x2_resize3(m), weft_float3x3_make(1, 2, 0, 3, 4, 0, 0, 0, 1));
    SAME_MATRIX(weft_float4x4_resize2(weft_float2x2_resize4(m)), m);
    SAME_MATRIX(weft_vmul(m, weft_float2x2_make(5, 6, 7, 8)), weft_float2x2_make(19, 22, 43, 50));
    EQUAL(weft_vmul_vector(m, weft_float2_make(1, 10)), weft_float2_make(21, 43));
    EQUAL(weft_vmul_matrix(weft_float2_make(1, 10), m), weft_float2_make(31, 42));
    SAME_MATRIX(weft_vouter_product(weft_float2_make(1, 2), weft_float2_make(3, 4)), weft_float2x2_make(3, 4, 6, 8));
    SAME_MATRIX(weft_vinverse(m), weft_float2x2_make(-2, 1, 1.5F, -0.5F));
    SAME_MATRIX(weft_vinverse(weft_double3x3_make(1, 2, 3, 0, 1, 4, 5, 6, 0)),
                weft_double3x3_make(-24, 18, 5, 20, -15, -4, -5, 4, 1));
    assert_true(weft_vdeterminant(weft_float4x4_make(1, 0, 2, -1, 3, 0, 0, 5, 2, 1, 4, -3, 1, 0, 5, 0)) == 30);
    assert_true(weft_vnone(weft_visfinite(weft_vinverse(weft_float2x2_make(1, 2, 2, 4)).columns[0])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_are_made_and_taken_apart),
        cmocka_unit_test(conversions_saturate_and_round_once),
        cmocka_unit_test(halves_convert_exactly),
        cmocka_unit_test(integers_wrap_and_never_trap),
        cmocka_unit_test(choices_take_the_false_value_first),
        cmocka_unit_test(common_functions_follow_their_formulas),
        cmocka_unit_test(geometry_is_right_handed),
        cmocka_unit_test(matrices_are_written_by_rows_and_stored_by_columns),
    };
    return TEST_ONCE("host math", tests);
}
