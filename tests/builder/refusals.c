// What the builder refuses, how it says so, and its limits.
#include "builder/shorthand.h"

#include <stdio.h>

static weft_value zero(const weft_type *type) { return weft_zero(b, type); }
static weft_value pointer_to(const weft_type *type) { return weft_variable(b, "v", type); }
static const weft_type *pointer_type(const weft_type *type) { return weft_pointer_type(b, type, 0); }
static weft_function declare(const char *name) { return weft_function_declare(b, name, NULL, 0, NULL, 0); }

static void the_first_error_is_kept_with_its_place(void **state) {
    (void)state;
    start_kernel();
    const char source[] = "first line\n  a + b;\n";
    weft_builder_set_position(b, weft_builder_add_file(b, "sum.weft", source, sizeof source - 1), 2, 5);
    assert_int_equal(weft_add(b, zero(WEFT_FLOAT3), zero(WEFT_FLOAT2)), 0);
    assert_int_equal(weft_builder_status(b), WEFT_ERR_COMPILE);
    assert_int_equal(I(1), 0);
    assert_null(weft_array_type(b, WEFT_INT, 2));
    weft_builder_fail(b, WEFT_ERR_IO, "later");
    REFUSED(0, "sum.weft:2:5: error: cannot add float3 and float2\n  a + b;\n    ^");
    FAILS(weft_builder_fail(b, WEFT_ERR_UNSUPPORTED, "100%s mine"), WEFT_ERR_UNSUPPORTED, "100%s mine");
    REFUSED(weft_builder_fail(b, WEFT_OK, NULL), "not valid");
    REFUSED(weft_builder_set_position(b, 3, 1, 1), "file 3");
}

static void a_finished_builder_does_no_more(void **state) {
    (void)state;
    start();
    weft_module *module = finish();
    weft_kernel_begin(b, "late");
    assert_int_equal(weft_module_kernel_count(module), 0);
    FAILS(0, WEFT_ERR_INVALID_ARGUMENT, "finished");
    weft_error *error = NULL;
    assert_null(weft_builder_finish(NULL, &error));
    assert_null(weft_builder_create(&error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no builder");
}

static void operands_must_fit(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_add(b, zero(WEFT_FLOAT2X2), F(1)), "cannot add float2x2 and float");
    REFUSED(weft_mul(b, zero(WEFT_FLOAT3X3), zero(WEFT_FLOAT4)), "cannot multiply float3x3 and float4");
    REFUSED(weft_div(b, F(1), zero(WEFT_FLOAT2X2)), "cannot divide float and float2x2");
    REFUSED(weft_add(b, pointer_to(WEFT_INT), F(1)), "cannot add int * and float");
    REFUSED(weft_sub(b, pointer_to(WEFT_INT), pointer_to(WEFT_FLOAT)), "cannot subtract int * and float *");
    REFUSED(weft_rem(b, F(1), I(2)), "use fmod()");
    REFUSED(weft_bit_and(b, F(1), I(2)), "cannot apply & to float and int");
    REFUSED(weft_shift_left(b, I(1), F(2)), "cannot apply << to int and float");
    REFUSED(weft_eq(b, zero(STRUCT("S", WEFT_INT)), I(0)), "cannot compare S and int");
    REFUSED(weft_clamp(b, zero(WEFT_INT2), I(0), zero(WEFT_INT3)), "cannot apply clamp() to int2, int and int3");
    REFUSED(weft_cross(b, zero(WEFT_FLOAT2), zero(WEFT_FLOAT2)), "cross() to float2 and float2");
    REFUSED(weft_inverse(b, zero(WEFT_FLOAT4)), "inverse() to float4");
    REFUSED(weft_select(b, weft_boolean(b, 1), F(1), F(2)), "not by float");
    REFUSED(weft_ite(b, zero(VECTOR(BOOL, 2)), zero(WEFT_INT3), I(0)), "between int3 and int by bool2");
    REFUSED(weft_if(b, zero(VECTOR(BOOL, 2))), "use any() or all()");
    REFUSED(BUILTIN("min", I(1)), "min() takes 2 arguments, not 1");
    REFUSED(BUILTIN("dispatch_id", I(1)), "takes no arguments");
    REFUSED(BUILTIN("frobnicate", I(1)), "no built-in function 'frobnicate'");
}

static void values_must_fit_their_types(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_convert(b, WEFT_FLOAT, zero(WEFT_FLOAT2)), "cannot convert float2 to float");
    REFUSED(weft_convert(b, WEFT_FLOAT2, zero(WEFT_FLOAT3)), "cannot convert float3 to float2");
    REFUSED(MAKE(WEFT_FLOAT3, F(1), F(2)), "float3 has 3 components, but 2 are given");
    REFUSED(MAKE(WEFT_FLOAT3, zero(WEFT_FLOAT2), zero(WEFT_FLOAT2)), "but 4 are given");
    REFUSED(MAKE(WEFT_FLOAT2X2, F(1), F(2)), "2 columns or 4 scalars");
    REFUSED(MAKE(STRUCT("S", WEFT_INT, WEFT_INT), I(1)), "S is made from 2 values, not 1");
    REFUSED(weft_bitcast(b, WEFT_DOUBLE, F(1)), "float (4 bytes) as double (8 bytes)");
    REFUSED(weft_swizzle(b, zero(WEFT_FLOAT2), "xz"), "float2 has no member 'xz'");
    REFUSED(weft_swizzle(b, zero(WEFT_FLOAT4), "xg"), "no member 'xg'");
    REFUSED(weft_swizzle(b, zero(WEFT_FLOAT4), "xxxxx"), "no member");
    REFUSED(weft_member(b, zero(WEFT_FLOAT3), 3), "no member or element 3");
    REFUSED(weft_element(b, zero(WEFT_FLOAT3), F(1)), "an index must be an integer, not float");
    REFUSED(weft_array_type(b, WEFT_INT, 0), "at least one element");
    REFUSED(weft_struct_type(b, "S", 2, (const char *[]){"x", "x"}, (const weft_type *[]){WEFT_INT, WEFT_INT}, 0),
            "two members called 'x'");
    REFUSED(weft_struct_type(b, "S", 1, (const char *[]){"x"}, (const weft_type *[]){WEFT_INT}, 32), "aligned to 32");
    REFUSED(zero(NULL), "a type is needed");
    REFUSED(weft_neg(b, 0), "a value is needed");
    REFUSED(weft_neg(b, 99), "value 99");

    weft_builder *other = weft_builder_create(NULL);
    REFUSED(zero(weft_array_type(other, WEFT_INT, 2)), "int[2] belongs to another builder");
    weft_builder_release(other);
}

static void pointers_keep_const_and_stay_opaque(void **state) {
    (void)state;
    start_kernel();
    REFUSED(weft_store(b, buffer("x", WEFT_FLOAT, WEFT_CONST), I(0), F(1)),
            "cannot write to 'x' through const float *");
    REFUSED(weft_copy(b, weft_table(b, "t", WEFT_INT, NULL), pointer_to(WEFT_INT)), "cannot write to 't'");
    REFUSED(weft_cast(b, pointer_type(WEFT_INT), buffer("x", WEFT_FLOAT, WEFT_CONST)), "drop `const`");
    REFUSED(weft_convert(b, pointer_type(WEFT_INT), buffer("x", WEFT_INT, WEFT_VOLATILE)), "drop `volatile`");
    REFUSED(weft_convert(b, pointer_type(WEFT_INT), pointer_to(WEFT_FLOAT)), "cannot convert float * to int *");
    REFUSED(weft_cast(b, WEFT_ULONG, pointer_to(WEFT_INT)), "cannot convert int * to ulong");
    REFUSED(weft_cast(b, pointer_type(WEFT_INT), I(4)), "cannot convert int to int *");
    REFUSED(weft_cast(b, pointer_type(WEFT_INT), pointer_to(pointer_type(WEFT_INT))), "holds pointers");
    REFUSED(weft_cast(b, pointer_type(pointer_type(WEFT_INT)), pointer_to(WEFT_INT4)), "holds pointers");
    REFUSED(weft_bitcast(b, WEFT_UINT4, pointer_to(WEFT_INT)), "pointers have no bits");
    REFUSED(weft_constant(b, pointer_type(WEFT_INT), (uint64_t[]){1, 0}), "can only be zero");
    REFUSED(weft_table(b, "t", pointer_type(WEFT_INT), NULL), "cannot hold pointers");
    REFUSED(buffer("x", pointer_type(WEFT_INT), 0), "cannot hold pointers");
    REFUSED(weft_kernel_parameter(b, "x", STRUCT("S", pointer_type(WEFT_INT))), "cannot hold pointers");
    REFUSED(LOAD(I(1)), "a pointer is needed here, not int");
}

static void values_stay_in_their_scope(void **state) {
    (void)state;
    const char *const phrase = "outside the construct";
    weft_value x;
    start_kernel();
    REFUSED((weft_if(b, I(1)), x = thread_index(), weft_end(b), weft_neg(b, x)), phrase);
    REFUSED((weft_if(b, I(1)), x = thread_index(), weft_else(b), weft_neg(b, x)), phrase);
    REFUSED((weft_loop(b), x = thread_index(), weft_loop_step(b), weft_neg(b, x)), phrase);
    REFUSED((x = weft_for(b, 0, I(3), 0, NULL), weft_end(b), weft_block(b), weft_neg(b, x)), phrase);
    REFUSED((weft_switch(b, I(1)), weft_case(b, 0, NULL), x = thread_index(), weft_default(b), weft_neg(b, x)), phrase);
    REFUSED((x = pointer_to(WEFT_INT), weft_function_begin(b, declare("f")), LOAD(x)), "outside 'k'");
    REFUSED((x = thread_index(), weft_end(b), weft_neg(b, x)), "outside 'k'");
    REFUSED((weft_end(b), weft_sin(b, F(1))), "not a constant");
    REFUSED((weft_end(b), pointer_to(WEFT_INT)), "a variable must be inside a function");
}

static void constructs_must_nest(void **state) {
    (void)state;
    weft_label label;
    start_kernel();
    REFUSED(0, "'k' is still open");
    REFUSED((weft_end(b), weft_end(b)), "nothing to close");
    REFUSED(weft_else(b), "weft_else()");
    REFUSED((weft_if(b, I(1)), weft_else(b), weft_else(b)), "once");
    REFUSED((weft_if(b, I(1)), weft_else_if(b, I(1))), "must follow a weft_else()");
    REFUSED((weft_block(b), weft_break(b, 0)), "inside a loop or a switch");
    REFUSED((weft_switch(b, I(1)), weft_continue(b, 0)), "inside a loop");
    REFUSED(weft_while(b, I(1)), "inside a loop");
    REFUSED(weft_continue(b, weft_block(b)), "only a loop");
    REFUSED((weft_loop(b), weft_loop_step(b), weft_continue(b, 0)), "its own step");
    REFUSED((weft_for(b, 0, I(3), 0, NULL), weft_loop_step(b)), "weft_loop_step()");
    REFUSED((label = weft_loop(b), weft_end(b), weft_loop(b), weft_break(b, label)), "label");
    REFUSED((label = weft_loop(b), weft_function_begin(b, declare("f")), weft_loop(b), weft_break(b, label)), "label");
    REFUSED((weft_switch(b, I(1)), weft_default(b), weft_case(b, 0, NULL)), "before its default");
    REFUSED(weft_switch(b, F(1)), "must be an integer, not float");
    REFUSED(weft_for(b, 0, F(1), 0, NULL), "must be an integer, not float");
}

static void functions_are_used_as_declared(void **state) {
    (void)state;
    weft_function f;
    start_kernel();
    REFUSED(weft_return(b, I(1)), "'k' cannot return a value");
    REFUSED((weft_function_begin(b, weft_function_declare(b, "f", WEFT_INT, 0, NULL, 0)), weft_return(b, 0)),
            "'f' must return a value of type int");
    REFUSED(weft_call(b, declare("f"), VALUES(I(1))), "'f' takes 0 arguments, not 1");
    REFUSED(weft_call(b, 1, 0, NULL), "function 1");
    REFUSED((weft_call(b, declare("f"), 0, NULL), weft_end(b)), "'f' is called but never defined");
    REFUSED((f = declare("f"), weft_function_begin(b, f), weft_function_begin(b, f)), "'f' is defined twice");
    REFUSED((weft_function_begin(b, declare("f")), weft_function_parameter(b, 0)), "'f' has no parameter 0");
    REFUSED((weft_function_begin(b, declare("f")), buffer("x", WEFT_INT, 0)), "inside a kernel");
    REFUSED((buffer("x", WEFT_INT, 0), buffer("x", WEFT_INT, 0)), "already a parameter called 'x'");
    REFUSED(weft_kernel_begin(b, "k"), "already a kernel called 'k'");
    REFUSED(weft_kernel_block_size(b, 8, 0, 1), "no threads");
}

// Function i, on line i + 1, calls the next, and the last calls `back_to`.
static void build_chain(uint32_t length, uint32_t back_to) {
    start();
    weft_file file = weft_builder_add_file(b, "chain", NULL, 0);
    weft_function first = 0;
    for (uint32_t i = 0; i < length; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", i);
        weft_function function = declare(name);
        if (!i) first = function;
    }
    for (uint32_t i = 0; i < length; i++) {
        weft_function_begin(b, first + i);
        weft_builder_set_position(b, file, i + 1, 7);
        weft_call(b, first + (i + 1 < length ? i + 1 : back_to), 0, NULL);
        weft_end(b);
    }
}

static void recursion_is_named_at_the_call(void **state) {
    (void)state;
    REFUSED(build_chain(2, 1), "chain:2:7: error: recursion is not allowed: 'f1' calls itself");
    REFUSED(build_chain(4, 1), "chain:4:7: error: recursion is not allowed: f1 -> f2 -> f3 -> f1");
    REFUSED(build_chain(20000, 0), "f4 -> ... -> f19995 -> ");
}

static void nest_blocks(uint32_t depth) {
    for (uint32_t i = 0; i < depth; i++) weft_block(b);
    for (uint32_t i = 0; i <= depth; i++) weft_end(b);
}

// Each level doubles the scalars.
static const weft_type *double_up(const weft_type *type, uint32_t levels) {
    for (uint32_t i = 0; i < levels; i++) type = STRUCT("Tree", type, type);
    return type;
}

static void limits_are_enforced(void **state) {
    (void)state;
    start_kernel();
    zero(weft_array_type(b, WEFT_INT, 4096));
    weft_kernel_parameter(b, "fits", weft_array_type(b, WEFT_UBYTE, 4000));
    weft_kernel_block_size(b, 4, 4, 64);
    nest_blocks(4096);
    finish();

    start_kernel();
    FAILS(nest_blocks(4097), WEFT_ERR_LIMIT, "4096 deep");
    FAILS(zero(weft_array_type(b, WEFT_INT, 4097)), WEFT_ERR_LIMIT, "int[4097] is too large to be a value");
    FAILS(weft_kernel_parameter(b, "big", weft_array_type(b, WEFT_UBYTE, 4001)), WEFT_ERR_LIMIT, "4000 bytes");
    FAILS(weft_kernel_block_size(b, 65536, 65536, 1), WEFT_ERR_LIMIT, "1024 threads");
    FAILS(weft_kernel_block_size(b, 1, 1, 65), WEFT_ERR_LIMIT, "at most 64");
    FAILS(weft_array_type(b, WEFT_FLOAT4X4, UINT32_MAX), WEFT_ERR_LIMIT, "limit for a type");
    FAILS(double_up(WEFT_UBYTE, 31), WEFT_ERR_LIMIT, "limit for a type");
    FAILS(pointer_to(weft_array_type(b, WEFT_INT, 65537)), WEFT_ERR_LIMIT, "'v' takes 262148 bytes");
    FAILS(weft_table(b, "t", weft_array_type(b, WEFT_INT, 1 << 25), NULL), WEFT_ERR_LIMIT, "use a buffer");

    const weft_type *deep = WEFT_INT;
    for (int i = 0; i < 257; i++) deep = weft_array_type(b, deep, 1);
    FAILS(0, WEFT_ERR_LIMIT, "256 deep");

    // In code that cannot be reached the operations are counted but take no memory.
    weft_value huge = buffer("huge", double_up(WEFT_UBYTE, 30), 0);
    weft_return(b, 0);
    FAILS(weft_copy(b, huge, huge), WEFT_ERR_LIMIT, "operations");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_error_is_kept_with_its_place),
        cmocka_unit_test(a_finished_builder_does_no_more),
        cmocka_unit_test(operands_must_fit),
        cmocka_unit_test(values_must_fit_their_types),
        cmocka_unit_test(pointers_keep_const_and_stay_opaque),
        cmocka_unit_test(values_stay_in_their_scope),
        cmocka_unit_test(constructs_must_nest),
        cmocka_unit_test(functions_are_used_as_declared),
        cmocka_unit_test(recursion_is_named_at_the_call),
        cmocka_unit_test(limits_are_enforced),
    };
    return TEST_ONCE("builder refusals", tests);
}
