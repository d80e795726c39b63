// Every allocation of the passes and the emitters fails in turn. That is reported as such, or else does no harm.
#include "support/allocations.h"
#include "support/harness.h"

#include <string.h>

// Something for each pass to do.
static const char source[] = "constant float weights[3] = {0.25f, 0.5f, 0.25f};\n"
                             "noinline float fetch(const float *p, int i) { return p[i / 3]; }\n"
                             "float half_of(float x) { if (x < 0) return 0; return x / 2; }\n"
                             "kernel void k(const float *x, int n, float *out) {\n"
                             "    int i = dispatch_x();\n"
                             "    float own[3], sum = 0;\n"
                             "    for (int j = 0; j < 3; j++) own[j] = half_of(weights[j] * i);\n"
                             "    for (int j = 0; j < n; j++) sum += x[i + j] * (n % i);\n"
                             "    const float *either = i & 1 ? x : own;\n"
                             "    out[i] = exp2(sum) + either[n] + fetch(x, i);\n"
                             "}\n";

static void fail_each_allocation(const char *text, const char *target, bool validate) {
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = text), NULL);
    const weft_kernel_desc *desc = WEFT_KERNEL_DESC(.module = module, .validate = validate);
    weft_blob *expected = weft_kernel_emit(desc, target, NULL);
    assert_non_null(expected);
    unsigned long refusals = 0;
    for (long failing = 0, unused = -1; unused < 0; failing++) {
        weft_error *error = NULL;
        allocations_left = failing;
        weft_blob *code = weft_kernel_emit(desc, target, &error);
        unused = allocations_left;
        allocations_left = -1;
        if (code) {
            assert_int_equal(weft_blob_size(code), weft_blob_size(expected));
            assert_true(memcmp(weft_blob_data(code), weft_blob_data(expected), weft_blob_size(code)) == 0);
        } else if (weft_error_status(error) != WEFT_ERR_OUT_OF_MEMORY) {
            fail_msg("allocation %ld: %s", failing, weft_error_message(error));
        }
        refusals += !code;
        weft_blob_release(code);
        weft_error_release(error);
    }
    assert_true(refusals > 100);
    weft_blob_release(expected);
    weft_module_release(module);
}

static void on_the_way_to_llvm(void **state) {
    (void)state;
    fail_each_allocation(source, "llvm:avx2", false);
}

static void on_the_way_to_ptx_with_validation(void **state) {
    (void)state;
    fail_each_allocation(source, "ptx", true);
}

static void on_the_way_to_spirv(void **state) {
    (void)state;
    fail_each_allocation("noinline int wait(int i) { sync_block(); return i + 1; }\n"
                         "kernel void k(float *x, int n) {\n"
                         "    for (int i = 0; i < x[0]; i = wait(i))\n"
                         "        for (int j = 0; j < n; j++)\n"
                         "            if (x[j] < 0) return;\n"
                         "    x[1] /= n;\n"
                         "}\n",
                         "spirv", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_way_to_llvm),
        cmocka_unit_test(on_the_way_to_spirv),
        cmocka_unit_test(on_the_way_to_ptx_with_validation),
    };
    return cmocka_run_group_tests_name("out_of_memory", tests, NULL, NULL);
}
