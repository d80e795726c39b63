// Fails each allocation of a build in turn.
#include "builder/shorthand.h"
#include "support/allocations.h"

static void build_cooperation(void) {
    weft_kernel_begin(b, "together");
    weft_value bytes = weft_capture(b, "bytes", weft_byte_buffer_type());
    weft_value plan = weft_kernel_parameter(b, "plan", weft_indirect_buffer_type());
    weft_value sum = weft_warp_prefix_sum(b, weft_method(b, bytes, "read", WEFT_INT, VALUES(I(0))));
    weft_value old = weft_atomic_fetch_add(b, weft_shared(b, "total", WEFT_INT), sum);
    weft_set_kernel(b, plan, sum, I(1), old, 0);
    weft_print(b, "{} {{", VALUES(weft_convert(b, weft_tuple_type(b, TYPES(WEFT_DOUBLE)), weft_tuple(b, VALUES(old)))));
    weft_assert(b, old, "message");
    weft_end(b);
}

// `padding` shifts where the arenas run out, so that other requests are the ones to fail.
static void build(uint32_t padding) {
    static const char text[2048];
    weft_file file = weft_builder_add_file(b, "file", text, padding * 16);
    for (uint32_t i = 0; i < padding; i++) I(0);
    const weft_type *array = weft_array_type(b, STRUCT("S", WEFT_FLOAT3, WEFT_BOOL), 40);
    weft_value table = weft_table(b, "table", array, NULL);
    weft_function f = weft_function_declare(b, "f", WEFT_FLOAT4X4, TYPES(WEFT_FLOAT4X4), 0);
    weft_kernel_begin(b, "k");
    weft_value out = buffer("out", WEFT_FLOAT4X4, 0), n = weft_kernel_parameter(b, "n", WEFT_INT);
    weft_builder_set_position(b, file, 1, 1);
    weft_switch(b, weft_for(b, n, I(0), n, NULL));
    weft_case(b, LIST(int64_t, 1, 2));
    weft_value local = weft_variable(b, "local", array);
    weft_default(b);
    weft_copy(b, local, table);
    weft_if(b, weft_member(b, weft_element(b, LOAD(local), n), 1));
    weft_store(b, out, n, weft_call(b, f, VALUES(weft_bitcast(b, WEFT_FLOAT4X4, LOAD(out)))));
    weft_function_begin(b, f);
    weft_return(b, weft_inverse(b, weft_function_parameter(b, 0)));
    for (int i = 0; i < 5; i++) weft_end(b);
    build_cooperation();
}

static void every_failed_allocation_is_reported(void **state) {
    (void)state;
    for (uint32_t padding = 0; padding < 128; padding += 3)
        for (long allowed = 0;; allowed++) {
            weft_error *error = NULL;
            allocations_left = allowed;
            b = weft_builder_create(&error);
            build(padding);
            weft_module *module = weft_builder_finish(b, &error);
            bool has_failed = allocations_left < 0;
            allocations_left = -1;
            weft_module_release(module);
            weft_builder_release(b);
            if (!has_failed) {
                TEST_OK(error);
                assert_true(allowed > 10);
                break;
            }
            assert_null(module);
            TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported)};
    return TEST_ONCE("builder out of memory", tests);
}
