// The ways to describe a kernel, its options, and emitting its code.
#include "support/harness.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char *const two_kernels = "#ifndef VALUE\n#define VALUE 1\n#endif\n"
                                       "kernel void first(int *x) block_size(32) { x[0] = VALUE; }\n"
                                       "kernel void second(int *x) { x[0] = -VALUE; }\n";

static int result_of(weft_device *device, const weft_kernel_desc *desc) {
    int x;
    weft_buffer *buffer = test_buffer(device, NULL, sizeof x);
    test_run(device, test_compile_desc(device, desc), WEFT_GRID(1), WEFT_ARGS(buffer));
    test_read(buffer, &x, sizeof x);
    return x;
}

static void comes_from_source_a_file_or_a_module(void **state) {
    const char *const defines[] = {"VALUE=6"};
    assert_int_equal(result_of(*state, WEFT_KERNEL_DESC(.source = two_kernels)), -1);
    assert_int_equal(result_of(*state, WEFT_KERNEL_DESC(.source = two_kernels, .name = "first", .defines = defines,
                                                        .define_count = 1)),
                     6);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/two.weft", test_directory());
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(two_kernels, file);
    fclose(file);
    assert_int_equal(result_of(*state, WEFT_KERNEL_DESC(.path = path, .name = "first")), 1);

    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = two_kernels), NULL);
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.module = module, .name = "first"));
    weft_module_release(module);
    const weft_signature *signature = weft_kernel_signature(kernel);
    assert_string_equal(weft_signature_name(signature), "first");
    assert_string_equal(weft_type_name(weft_signature_parameter_type(signature, 0)), "int *");
    assert_int_equal(weft_signature_block_size(signature, 0), 32);
}

static void options_keep_the_result(void **state) {
    for (unsigned set = 0; set < 16; set++)
        assert_int_equal(
            result_of(*state, WEFT_KERNEL_DESC(.source = two_kernels, .unchecked = set & 1, .validate = set & 2,
                                               .debug_info = set & 4, .unoptimized = set & 8)),
            -1);
}

static void bad_descriptors_are_refused(void **state) {
    weft_error *error = NULL;
    assert_null(weft_kernel_compile(*state, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "neither");
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.source = two_kernels), NULL);
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.module = module, .source = two_kernels), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "both");
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.module = module, .precise = true), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "precise", "weft_module_parse");
    weft_module_release(module);
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = two_kernels, .name = "third"), &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "third", "first", "second");
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.path = "/nonexistent/k.weft"), &error));
    TEST_ERROR(&error, WEFT_ERR_IO, "/nonexistent/k.weft");
    const weft_kernel_desc *wrong = WEFT_KERNEL_DESC(.source = "kernel void k() {\n  y = 1;\n}", .path = "k.weft");
    assert_null(weft_kernel_compile(*state, wrong, NULL));
    assert_null(weft_kernel_compile(*state, wrong, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "k.weft:2:3: error:", "\n  y = 1;\n  ^");
}

static void runs_only_where_it_was_loaded(void **state) {
    weft_stream *stream = weft_device_stream(*state);
    weft_buffer *x = test_buffer(*state, NULL, 4);
    weft_error *error = NULL;
    weft_dispatch(stream, test_compile(test_reference_device(), two_kernels), WEFT_GRID(1), WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "kernel 'second'", "another device");
    weft_kernel *unloaded = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = two_kernels, .compile_only = true));
    weft_dispatch(stream, unloaded, WEFT_GRID(1), WEFT_ARGS(x), &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "kernel 'second'", "compile_only");
}

// A gang's locals take megabytes, and no thread may see another's.
static void threads_can_have_large_locals(void **state) {
    enum { COUNT = 200 };
    uint32_t expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) expected[i] = i + 1;
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(
        kernel void k(uint *x) {
            uint cells[16000], i = dispatch_x();
            cells[i * 80] = i + 1;
            for (uint j = 0; j < size(x); j++) x[i] += cells[j * 80];
        }
    ));
    weft_buffer *x = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, kernel, WEFT_GRID(COUNT), WEFT_ARGS(x));
    TEST_EXPECT(x, expected);
}

static void *compile_uncached(void *device) {
    const char *source = "kernel void k(float *x) { x[dispatch_x()] = sin(x[dispatch_x()]); }";
    return weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source, .no_cache = true), NULL);
}

static void compiles_on_a_small_stack(void **state) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    void *kernel = NULL;
    assert_int_equal(pthread_create(&thread, &attributes, compile_uncached, *state), 0);
    pthread_join(thread, &kernel);
    pthread_attr_destroy(&attributes);
    assert_non_null(kernel);
    weft_kernel_release(kernel);
}

static void emits_with_no_device(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"ir", "store"},   {"llvm", "@weft_run"},         {"LLVM:sse4", "@weft_run"}, {"llvm:avx512", "@weft_run"},
        {"ptx", ".entry"}, {"ptx:sm_90", ".target sm_90"}};
    const weft_kernel_desc *desc = WEFT_KERNEL_DESC(.source = two_kernels);
    weft_error *error = NULL;
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_blob *code = weft_kernel_emit(desc, cases[i][0], &error);
        TEST_OK(error);
        assert_int_equal(strlen(weft_blob_data(code)), weft_blob_size(code));
        assert_non_null(strstr(weft_blob_data(code), cases[i][1]));
        weft_blob_release(code);
    }
    assert_null(weft_kernel_emit(desc, "dxil", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'dxil'", "ptx, spirv, llvm");
    assert_null(weft_kernel_emit(desc, "llvm:neon", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'neon'", "avx2");
    assert_null(weft_kernel_emit(desc, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "target");
    assert_null(weft_kernel_emit(WEFT_KERNEL_DESC(.source = "kernel void k( {}"), "ir", &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, ":1:16: error:");
}

int main(void) {
    const struct CMUnitTest each[] = {
        cmocka_unit_test(comes_from_source_a_file_or_a_module), cmocka_unit_test(options_keep_the_result),
        cmocka_unit_test(bad_descriptors_are_refused),          cmocka_unit_test(runs_only_where_it_was_loaded),
        cmocka_unit_test(threads_can_have_large_locals),        cmocka_unit_test(compiles_on_a_small_stack),
    };
    const struct CMUnitTest once[] = {cmocka_unit_test(emits_with_no_device)};
    int failed = TEST_ON_EVERY_DEVICE("kernels", each);
    return failed | TEST_ONCE("emitting", once);
}
