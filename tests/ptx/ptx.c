// The PTX emitter: ptxas accepts what it writes, and that computes the right bits in the simulator and on a GPU.
#include "emit/ptx/ptx.h"
#include "suites.h"
#include "tools.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static weft_blob *emit(const weft_kernel_desc *desc, const char *target) {
    weft_error *error = NULL;
    weft_blob *ptx = weft_kernel_emit(desc, target, &error);
    TEST_OK(error);
    return ptx;
}

static void assemble_blob(const char *name, weft_blob *ptx) {
    assemble(name, &(weft__text){.data = (char *)weft_blob_data(ptx), .size = weft_blob_size(ptx)});
}

static void targets_get_their_first_version(void **state) {
    (void)state;
    static const char *const headers[][2] = {
        {"ptx:sm_50", ".version 6.0\n.target sm_50\n"},   {"ptx", ".version 6.3\n.target sm_75\n"},
        {"ptx:sm_86", ".version 7.1\n.target sm_86\n"},   {"ptx:sm_90", ".version 7.8\n.target sm_90\n"},
        {"ptx:sm_120", ".version 8.7\n.target sm_120\n"}, {"ptx:sm_88", ".version 7.4\n.target sm_87\n"},
        {"ptx:sm_250", ".version 8.8\n.target sm_121\n"},
    };
    const weft_kernel_desc *desc = WEFT_KERNEL_DESC(.source = "kernel void k(int *x) { x[0] = 1; }");
    for (size_t i = 0; i < TEST_COUNT(headers); i++) {
        weft_blob *ptx = emit(desc, headers[i][0]);
        assert_memory_equal(weft_blob_data(ptx), headers[i][1], strlen(headers[i][1]));
        weft_blob_release(ptx);
    }

    static const char *const refused[] = {"ptx:sm_35", "ptx:90", "ptx:sm_", "ptx:sm_90x", "ptx:sm_4294967386"};
    for (size_t i = 0; i < TEST_COUNT(refused); i++) {
        weft_error *error = NULL;
        assert_null(weft_kernel_emit(desc, refused[i], &error));
        TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, refused[i] + strlen("ptx:"), "sm_50");
    }
}

static void lines_name_the_file_and_nothing_else_of_the_users(void **state) {
    (void)state;
    require_ptxas();
    weft_kernel_desc *desc =
        WEFT_KERNEL_DESC(.source = "kernel void secret(int *secret_x) {\n\n    secret_x[0] = 1;\n}",
                         .path = "a\"\n\\b \xC3\xA9 /* %s.weft", .debug_info = true);
    weft_blob *ptx = emit(desc, "ptx");
    assert_non_null(strstr(weft_blob_data(ptx), " \"a___b __ /* %s.weft\"\n"));
    assert_non_null(strstr(weft_blob_data(ptx), ".loc 1 3 "));
    assert_null(strstr(weft_blob_data(ptx), "secret"));
    assemble_blob("lines", ptx);
    weft_blob_release(ptx);

    desc->debug_info = false;
    ptx = emit(desc, "ptx");
    assert_null(strstr(weft_blob_data(ptx), ".file"));
    assert_null(strstr(weft_blob_data(ptx), ".loc "));
    weft_blob_release(ptx);
}

static void what_the_pipeline_should_remove_is_refused(void **state) {
    (void)state;
    static const char *const leftovers[][2] = {{"shl %t, %t", "`shl`"}, {"dispatch_id x", "`dispatch_id`"}};
    for (size_t i = 0; i < TEST_COUNT(leftovers); i++) {
        char source[256];
        snprintf(source, sizeof source,
                 "func @k() { %%t = thread_id x %%v = %s return } kernel @k arguments 96 threads 0, 0, 0",
                 leftovers[i][0]);
        weft__unit unit;
        weft__text ptx = {0};
        weft_error *error = NULL;
        parse_unit("leftover", source, &unit);
        weft__emit_ptx(&unit, 90, NULL, &ptx, &error);
        TEST_ERROR(&error, WEFT_ERR_INTERNAL, leftovers[i][1]);
        weft__text_free(&ptx);
        weft__unit_free(&unit);
    }
}

static void sampling_is_a_texture_instruction(void **state) {
    (void)state;
    require_ptxas();
    weft__unit unit;
    parse_unit("sample",
               BUFFERS
               "func @native_sample(%texture: i64, %u: f32, %v: f32) -> f32, f32, f32, f32 external\n"
               "func @k() { %texture = argument i64 offset 128  %u = argument f32 offset 136\n"
               "%r, %g, %b, %a = call @native_sample %texture, %u, f32 0.5\n"
               "store f32 @out, i32 0, true, %b scale 4 align 4 return } kernel @k arguments 160 threads 0, 0, 0",
               &unit);
    weft__text ptx = emit_unit(&unit, 50);
    assert_non_null(strstr(ptx.data, "tex.2d.v4.f32.f32"));
    assert_null(strstr(ptx.data, "function"));
    assemble("sample", &ptx);
    weft__text_free(&ptx);
    weft__unit_free(&unit);
}

// Four times what the constant bank holds, and no whole number of words.
static void a_large_table_is_read_to_its_end(void **state) {
    (void)state;
    enum { SIZE = (256 << 10) + 3, STEP = SIZE / 31 };
    weft__text source = {0};
    weft__text_format(&source, BUFFERS "constant @table size %d data x", SIZE);
    for (int i = 0; i < SIZE; i++) weft__text_format(&source, "%02x", i % 251);
    weft__text_format(&source,
                      "\nfunc @k() { %%t = thread_id x %%v = load u8 @table, %%t, true scale %d offset %d align 1\n"
                      "store u8 @out, %%t, true, %%v scale 1 align 1 return } kernel @k arguments 160 threads 0, 0, 0",
                      STEP, SIZE - 1 - 31 * STEP);
    uint8_t in[1] = {0}, out[32] = {0};
    machine gpu = open_machine(&weft__cuda_backend);
    run_source(&gpu, "table", source.data, 32, in, sizeof in, out, sizeof out);
    for (int i = 0; i < 32; i++) assert_int_equal(out[i], (SIZE - 1 - (31 - i) * STEP) % 251);
    close_machine(&gpu);
    weft__text_free(&source);
}

int main(void) {
    const struct CMUnitTest text_tests[] = {
        cmocka_unit_test(every_op_assembles),
        cmocka_unit_test(float_arithmetic_names_its_rounding),
        cmocka_unit_test(cases_have_what_they_expect),
        cmocka_unit_test(cases_assemble),
        cmocka_unit_test(targets_get_their_first_version),
        cmocka_unit_test(lines_name_the_file_and_nothing_else_of_the_users),
        cmocka_unit_test(what_the_pipeline_should_remove_is_refused),
        cmocka_unit_test(sampling_is_a_texture_instruction),
    };
    const struct CMUnitTest running_tests[] = {
        cmocka_unit_test(every_op_agrees_with_the_evaluator),
        cmocka_unit_test(cases_agree_with_the_interpreter),
        cmocka_unit_test(a_large_table_is_read_to_its_end),
        cmocka_unit_test(transfers_of_any_size_arrive_in_order),
        cmocka_unit_test(rows_and_slices_leave_their_gaps_alone),
        cmocka_unit_test(a_fence_orders_two_queues),
        cmocka_unit_test(textures_filter_and_address),
    };
    int failed = TEST_ONCE("ptx", text_tests);
    failed |= TEST_ON_DEVICE("cuda", "ptx", running_tests);
    choose_driver("libmock_cuda.so");
    return failed | TEST_ONCE("ptx in the simulator", running_tests);
}
