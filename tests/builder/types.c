// Types, their layout and names, and what a module says of its kernels.
#include "builder/shorthand.h"

static void expect_layout(const weft_type *type, const char *name, uint64_t size, uint32_t alignment) {
    assert_string_equal(weft_type_name(type), name);
    assert_int_equal(weft_type_size(type), size);
    assert_int_equal(weft_type_alignment(type), alignment);
}

static void basic_types_have_their_layout(void **state) {
    (void)state;
    expect_layout(WEFT_BOOL, "bool", 1, 1);
    expect_layout(WEFT_USHORT, "ushort", 2, 2);
    expect_layout(WEFT_ULONG, "ulong", 8, 8);
    expect_layout(VECTOR(BOOL, 3), "bool3", 4, 4);
    expect_layout(VECTOR(HALF, 3), "half3", 8, 8);
    expect_layout(WEFT_FLOAT2, "float2", 8, 8);
    expect_layout(WEFT_FLOAT3, "float3", 16, 16);
    expect_layout(VECTOR(DOUBLE, 3), "double3", 32, 16);
    expect_layout(WEFT_FLOAT2X2, "float2x2", 16, 8);
    expect_layout(WEFT_FLOAT3X3, "float3x3", 48, 16);
    expect_layout(weft_matrix_type(WEFT_SCALAR_DOUBLE, 4), "double4x4", 128, 16);
}

static void types_answer_questions(void **state) {
    (void)state;
    assert_ptr_equal(VECTOR(INT, 1), WEFT_INT);
    assert_ptr_equal(weft_type_element(WEFT_INT), WEFT_INT);
    assert_ptr_equal(weft_type_element(WEFT_FLOAT3X3), WEFT_FLOAT3);
    assert_int_equal(weft_type_kind(WEFT_FLOAT3X3), WEFT_KIND_MATRIX);
    assert_int_equal(weft_type_scalar(WEFT_UINT2), WEFT_SCALAR_UINT);
    assert_int_equal(weft_type_count(WEFT_FLOAT), 1);
    assert_int_equal(weft_type_member_offset(WEFT_FLOAT3X3, 2), 32);
    assert_null(VECTOR(INT, 5));
    assert_null(weft_scalar_type(13));
    assert_null(weft_matrix_type(WEFT_SCALAR_INT, 2));
    assert_null(weft_type_member_type(WEFT_FLOAT3, 3));
    assert_null(weft_type_member_name(WEFT_FLOAT3, 0));
    assert_null(weft_type_name(NULL));
    assert_int_equal(weft_type_size(NULL), 0);
}

static void structs_are_laid_out_as_in_c(void **state) {
    (void)state;
    start();
    const weft_type *mixed = STRUCT("Mixed", WEFT_FLOAT3, WEFT_FLOAT, WEFT_BOOL, VECTOR(HALF, 3), WEFT_FLOAT3X3);
    expect_layout(mixed, "Mixed", 80, 16);
    const uint64_t offsets[] = {0, 16, 20, 24, 32};
    for (uint32_t i = 0; i < 5; i++) assert_int_equal(weft_type_member_offset(mixed, i), offsets[i]);
    assert_string_equal(weft_type_member_name(mixed, 3), "d");
    assert_ptr_equal(weft_type_member_type(mixed, 2), WEFT_BOOL);

    const char *name = "x";
    const weft_type *member = WEFT_SHORT;
    expect_layout(weft_struct_type(b, "Raised", 1, &name, &member, 16), "Raised", 16, 16);
    expect_layout(weft_struct_type(b, "NotLowered", 1, &name, &member, 1), "NotLowered", 2, 2);
    assert_ptr_not_equal(STRUCT("S", WEFT_INT), STRUCT("S", WEFT_INT));
}

static void derived_types_are_unique_and_spelled_as_in_c(void **state) {
    (void)state;
    start();
    const weft_type *row = weft_array_type(b, WEFT_INT, 3), *pointer = weft_pointer_type(b, WEFT_FLOAT, WEFT_CONST);
    assert_ptr_equal(row, weft_array_type(b, WEFT_INT, 3));
    assert_ptr_not_equal(pointer, weft_pointer_type(b, WEFT_FLOAT, 0));
    assert_int_equal(weft_type_qualifiers(pointer), WEFT_CONST);
    expect_layout(weft_array_type(b, row, 4), "int[4][3]", 48, 4);
    expect_layout(weft_array_type(b, pointer, 2), "const float *[2]", 32, 8);
    assert_string_equal(weft_type_name(weft_pointer_type(b, pointer, WEFT_CONST)), "const float *const *");
    const weft_type *to_row = weft_pointer_type(b, row, WEFT_VOLATILE);
    assert_string_equal(weft_type_name(to_row), "volatile int (*)[3]");
    assert_string_equal(weft_type_name(weft_array_type(b, to_row, 2)), "volatile int (*[2])[3]");
}

static void a_module_describes_its_kernels_and_outlives_its_builder(void **state) {
    (void)state;
    start();
    weft_kernel_begin(b, "first");
    buffer("points", STRUCT("Point", WEFT_FLOAT2), WEFT_CONST);
    weft_kernel_parameter(b, "scale", WEFT_FLOAT);
    weft_kernel_block_size(b, 8, 4, 1);
    weft_kernel_begin(b, "second");
    weft_end(b);
    weft_end(b);
    weft_module *module = finish();
    weft_module_retain(module);
    start();

    weft_error *error = NULL;
    const weft_signature *first = weft_module_find_kernel(module, "first", &error);
    assert_int_equal(weft_module_kernel_count(module), 2);
    assert_ptr_equal(weft_module_kernel(module, 0), first);
    assert_null(weft_module_kernel(module, 2));
    assert_string_equal(weft_signature_name(weft_module_find_kernel(module, NULL, &error)), "second");
    assert_int_equal(weft_signature_parameter_count(first), 2);
    assert_string_equal(weft_signature_parameter_name(first, 1), "scale");
    assert_string_equal(weft_type_name(weft_signature_parameter_type(first, 0)), "const Point *");
    assert_null(weft_signature_parameter_type(first, 2));
    assert_int_equal(weft_signature_block_size(first, 1), 4);
    assert_int_equal(weft_signature_block_size(weft_module_kernel(module, 1), 0), 0);
    assert_null(weft_module_find_kernel(module, "third", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'third'", "first, second");
    weft_module_release(module);

    assert_null(weft_module_find_kernel(finish(), NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "no kernel");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(basic_types_have_their_layout),
        cmocka_unit_test(types_answer_questions),
        cmocka_unit_test(structs_are_laid_out_as_in_c),
        cmocka_unit_test(derived_types_are_unique_and_spelled_as_in_c),
        cmocka_unit_test(a_module_describes_its_kernels_and_outlives_its_builder),
    };
    return TEST_ONCE("builder types", tests);
}
