// What functions take and give: resources, references, several values, and captures.
#include "blocks/ways.h"

static void build_division(void) {
    const weft_type *result = weft_tuple_type(b, TYPES(WEFT_INT, WEFT_FLOAT2));
    weft_function divide = weft_function_declare(
        b, "divide", result, TYPES(weft_byte_buffer_type(), WEFT_UINT, weft_pointer_type(b, WEFT_INT, 0)),
        WEFT_FUNCTION_NOINLINE);
    weft_function_begin(b, divide);
    weft_value x = weft_byte_buffer_read(b, weft_function_parameter(b, 0), WEFT_INT, weft_function_parameter(b, 1));
    add_to(weft_function_parameter(b, 2), I(1));
    weft_return(b, weft_tuple(b, VALUES(weft_div(b, x, I(7)), MAKE(WEFT_INT2, weft_rem(b, x, I(7)), x))));
    weft_end(b);

    weft_value one = weft_kernel_parameter(b, "one", weft_byte_buffer_type());
    weft_value other = weft_kernel_parameter(b, "other", weft_byte_buffer_type());
    weft_value out = buffer("out", WEFT_FLOAT4, 0), i = thread_index(), calls = weft_variable(b, "calls", WEFT_INT);
    weft_value chosen = weft_variable(b, "chosen", weft_byte_buffer_type());
    weft_if(b, weft_lt(b, i, U(4)));
    weft_store(b, chosen, 0, weft_ite(b, weft_rem(b, i, U(2)), other, one));
    weft_end(b);
    weft_value both = weft_call(b, divide, VALUES(LOAD(chosen), weft_mul(b, weft_div(b, i, U(2)), U(4)), calls));
    weft_store(b, out, i, MAKE(WEFT_FLOAT4, weft_member(b, both, 0), weft_member(b, both, 1), LOAD(calls)));
}

// A resource variable that was never assigned reads zero.
static void a_function_takes_resources_and_references_and_returns_several_values(void **state) {
    const float expected[][4] = {{1, 3, 10, 1}, {-4, -2, -30, 1}, {2, 6, 20, 1}, {5, 5, 40, 1}, {0, 0, 0, 1}};
    FOR_EACH_WAY(w, *state, build_division, .source = WEFT_SOURCE(
        noinline (int, float2) divide(byte_buffer from, uint offset, int *calls) {
            int x = from.read<int>(offset);
            ++*calls;
            return (x / 7, int2(x % 7, x));
        }
        kernel void k(byte_buffer one, byte_buffer other, float4 *out) {
            uint i = dispatch_x();
            int calls;
            byte_buffer chosen;
            if (i < 4) chosen = i % 2 ? other : one;
            auto both = divide(chosen, i / 2 * 4, &calls);
            out[i] = float4(both._0, both._1, calls);
        })) {
        weft_buffer *one = TEST_BUFFER(*state, ((int[]){10, 20, 99})), *other = TEST_BUFFER(*state, ((int[]){-30, 40}));
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, w.kernel, WEFT_GRID(5), WEFT_ARGS(one, other, out));
        TEST_EXPECT(out, expected);
    }
}

static void tuples_with_the_same_members_are_one_type(void **state) {
    (void)state;
    start_kernel();
    const weft_type *pair = weft_tuple_type(b, TYPES(WEFT_BYTE, WEFT_FLOAT3));
    assert_ptr_equal(weft_tuple_type(b, TYPES(WEFT_BYTE, WEFT_FLOAT3)), pair);
    assert_ptr_not_equal(weft_tuple_type(b, TYPES(WEFT_FLOAT3, WEFT_BYTE)), pair);
    assert_string_equal(weft_type_name(pair), "tuple<byte, float3>");
    assert_string_equal(weft_type_member_name(pair, 1), "_1");
    assert_true(weft_type_is_tuple(pair) && weft_type_kind(pair) == WEFT_KIND_STRUCT && weft_type_size(pair) == 32);
    EXPECT(weft_convert(b, pair, weft_tuple(b, VALUES(I(257), I(2)))), "tuple<byte, float3>", 1, 2, 2, 2);

    REFUSED(weft_convert(b, pair, weft_tuple(b, VALUES(I(1)))), "cannot convert tuple<int> to tuple<byte, float3>");
    REFUSED(weft_convert(b, STRUCT("S", WEFT_INT), weft_tuple(b, VALUES(I(1)))), "cannot convert");
    REFUSED(weft_tuple(b, 0, NULL), "at least one member");
}

// ---- Captures ----

// Two kernels reach different captures of one function's, so each has them at other offsets.
static const char captures[] = WEFT_SOURCE(
    extern const float3 *gain;
    extern const float *table;
    extern int *unused;
    extern byte_buffer counts;
    noinline float look_up(uint i) { return table[i]; }
    float deeper(uint i) {
        atomic_fetch_add(counts.pointer<uint>(4), size(table));
        return look_up(i) * gain->z;
    }
    kernel void plain(ubyte first, float *out, double last) { out[dispatch_x()] = look_up(dispatch_x()) + first + last; }
    kernel void k(float *out) { out[dispatch_x()] = deeper(dispatch_x()); });

static void build_captures(void) {
    const weft_type *floats = weft_pointer_type(b, WEFT_FLOAT, WEFT_CONST);
    weft_value gain = weft_capture(b, "gain", weft_pointer_type(b, WEFT_FLOAT3, WEFT_CONST));
    weft_value table = weft_capture(b, "table", floats);
    weft_capture(b, "unused", weft_pointer_type(b, WEFT_INT, 0));
    weft_function look_up = weft_function_declare(b, "look_up", WEFT_FLOAT, TYPES(WEFT_UINT), WEFT_FUNCTION_NOINLINE);
    weft_function deeper = weft_function_declare(b, "deeper", WEFT_FLOAT, TYPES(WEFT_UINT), 0);
    weft_value out = buffer("out", WEFT_FLOAT, 0);
    weft_store(b, out, thread_index(), weft_call(b, deeper, VALUES(thread_index())));

    weft_function_begin(b, deeper);
    weft_value counts = weft_capture(b, "counts", weft_byte_buffer_type());
    weft_atomic_fetch_add(b, weft_byte_buffer_pointer(b, counts, WEFT_UINT, I(4)), weft_size(b, table));
    weft_return(
        b, weft_mul(b, weft_call(b, look_up, VALUES(weft_function_parameter(b, 0))), weft_swizzle(b, LOAD(gain), "z")));
    weft_end(b);
    weft_function_begin(b, look_up);
    weft_return(b, weft_load(b, weft_capture(b, "table", floats), weft_function_parameter(b, 0)));
    weft_end(b);
}

static void a_kernel_inherits_the_captures_of_all_that_it_calls(void **state) {
    weft_buffer *gain = TEST_BUFFER(*state, ((float[]){0, 0, 10, 0}));
    weft_buffer *table = TEST_BUFFER(*state, ((float[]){1, 2, 3})), *counts = test_buffer(*state, NULL, 8);
    FOR_EACH_WAY(w, *state, build_captures, .source = captures,
                 WEFT_CAPTURES({"counts", WEFT_ARG(counts)}, {"table", WEFT_ARG(table)}, {"gain", WEFT_ARG(gain)})) {
        weft_buffer *out = test_buffer(*state, NULL, 4 * sizeof(float));
        test_run(*state, w.kernel, WEFT_GRID(4), WEFT_ARGS(out));
        TEST_EXPECT(out, ((float[]){10, 20, 30, 0}));
        TEST_EXPECT(counts, ((uint32_t[]){0, 12 * (w.which + 1)}));

        const weft_signature *signature = weft_kernel_signature(w.kernel);
        assert_int_equal(weft_signature_parameter_count(signature), 1);
        assert_int_equal(weft_signature_capture_count(signature), 3);
        assert_string_equal(weft_signature_capture_name(signature, 0), "gain");
        assert_string_equal(weft_type_name(weft_signature_capture_type(signature, 1)), "const float *");
        assert_ptr_equal(weft_signature_capture_type(signature, 2), weft_byte_buffer_type());
        assert_null(weft_signature_capture_name(signature, 3));
    }

    weft_kernel *plain = test_compile_desc(
        *state, WEFT_KERNEL_DESC(.source = captures, .name = "plain", WEFT_CAPTURES({"table", WEFT_ARG(table)})));
    assert_int_equal(weft_signature_capture_count(weft_kernel_signature(plain)), 1);
    weft_buffer *out = test_buffer(*state, NULL, 2 * sizeof(float));
    test_run(*state, plain, WEFT_GRID(2), WEFT_ARGS(100, out, 0.5));
    TEST_EXPECT(out, ((float[]){101.5F, 102.5F}));
}

static void the_builder_captures_values_too(void **state) {
    start();
    weft_value is_on = weft_capture(b, "is_on", WEFT_BOOL), scale = weft_capture(b, "scale", WEFT_FLOAT3);
    weft_kernel_begin(b, "k");
    weft_value first = weft_kernel_parameter(b, "first", WEFT_UBYTE), out = buffer("out", WEFT_FLOAT, 0);
    weft_if(b, is_on);
    weft_store(b, out, thread_index(), weft_add(b, weft_element(b, scale, thread_index()), first));
    weft_end(b);
    weft_end(b);
    const float factors[4] = {1, 2, 3};
    weft_kernel *kernel = test_compile_desc(
        *state,
        WEFT_KERNEL_DESC(.module = finish(), WEFT_CAPTURES({"scale", WEFT_VALUE(factors)}, {"is_on", WEFT_ARG(1)})));
    weft_buffer *sums = test_buffer(*state, NULL, 3 * sizeof(float));
    test_run(*state, kernel, WEFT_GRID(3), WEFT_ARGS(10, sums));
    TEST_EXPECT(sums, ((float[]){11, 12, 13}));
}

static void use_two_large_captures(void) {
    const weft_type *large = weft_array_type(b, WEFT_FLOAT4X4, 40);
    weft_member(b, weft_capture(b, "one", large), 0);
    weft_member(b, weft_capture(b, "other", large), 0);
    weft_end(b);
}

static void captures_are_checked(void **state) {
    (void)state;
    start_kernel();
    assert_false(weft_value_constant(b, weft_capture(b, "n", WEFT_INT), NULL));
    REFUSED(weft_capture(b, "n", WEFT_UINT), "'n' is int already");
    REFUSED(weft_capture(b, "", WEFT_UINT), "must have a name");
    REFUSED(weft_capture(b, "s", STRUCT("S", weft_byte_buffer_type())), "the capture 's' cannot be S");
    FAILS(weft_capture(b, "big", weft_array_type(b, WEFT_INT, 1001)), WEFT_ERR_LIMIT,
          "'big' takes more than 4000 bytes");
    FAILS(use_two_large_captures(), WEFT_ERR_LIMIT, "with 'other', the parameters and captures of 'k'");
    start();
    REFUSED(weft_neg(b, weft_capture(b, "n", WEFT_INT)), "'n' has a value only inside a function");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_takes_resources_and_references_and_returns_several_values),
        cmocka_unit_test(a_kernel_inherits_the_captures_of_all_that_it_calls),
        cmocka_unit_test(the_builder_captures_values_too),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(tuples_with_the_same_members_are_one_type),
        cmocka_unit_test(captures_are_checked),
    };
    return TEST_ON_EVERY_DEVICE("calls", tests) | TEST_ONCE("tuples and captures", once);
}
