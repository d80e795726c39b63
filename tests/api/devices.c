// Contexts, and choosing, opening and asking devices.
#include "api/child.h"
#include "support/harness.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_DRIVER "WEFT_CUDA_DRIVER=/nonexistent", "WEFT_VULKAN_LOADER=/nonexistent"

static int occurrences(const char *text, const char *phrase) {
    int count = 0;
    for (; (text = strstr(text, phrase)); text++) count++;
    return count;
}

static void run_a_kernel(weft_device *device) {
    int x[] = {1, 2, 3}, squares[] = {1, 4, 9};
    weft_buffer *xs = TEST_BUFFER(device, x);
    test_run(device, test_compile(device, "kernel void k(int *x) { x[dispatch_x()] *= x[dispatch_x()]; }"),
             WEFT_GRID(3), WEFT_ARGS(xs));
    TEST_EXPECT(xs, squares);
}

// ---- On each back end ----

static void reports_what_it_is(void **state) {
    weft_device *device = *state;
    assert_true(strlen(weft_device_model(device)) > 0);
    const char *backend = weft_device_backend(device);
    bool is_cuda = !strcmp(backend, "cuda"), is_host = !strcmp(backend, "cpu") || !strcmp(backend, "interp");
    bool is_software = is_host || strstr(weft_device_model(device), "llvmpipe");
    assert_int_equal(weft_device_query(device, WEFT_CAP_GPU), !is_software);
    assert_int_equal(weft_device_query(device, WEFT_CAP_SAME_BITS), is_cuda || is_host);
    if (is_cuda || is_host) {
        assert_true(weft_device_query(device, WEFT_CAP_F16) && weft_device_query(device, WEFT_CAP_F64) &&
                    weft_device_query(device, WEFT_CAP_I64));
        assert_int_equal(weft_device_query(device, WEFT_CAP_MAX_BLOCK_THREADS), 1024);
        // So that no test can be skipped there.
        for (weft_device_key key = WEFT_CAP_SAME_BITS; key <= WEFT_CAP_CONCURRENT_STREAMS; key++)
            assert_int_equal(weft_device_query(device, key), 1);
        assert_int_equal(weft_device_query(device, WEFT_CAP_SHARED_MEMORY_SIZE), 48 << 10);
        for (weft_device_key key = WEFT_CAP_MAX_BUFFER_SIZE; key <= WEFT_CAP_MAX_LOOP_TURNS; key++)
            assert_int_equal(weft_device_query(device, key), UINT64_MAX);
    }
    assert_in_range(weft_device_query(device, WEFT_CAP_MAX_BLOCK_THREADS), 1, 1024);
    assert_true(weft_device_query(device, WEFT_CAP_COMPUTE_UNITS) >= 1);
    assert_true(weft_device_query(device, WEFT_CAP_MEMORY_SIZE) >= 1 << 26);
    assert_int_equal(__builtin_popcountll(weft_device_query(device, WEFT_CAP_WARP_SIZE)), 1);
    assert_int_equal(weft_device_query(device, WEFT_CAP_BLOCK_PROGRESS), is_cuda);
    assert_int_equal(__builtin_popcountll(weft_device_query(device, WEFT_CAP_MEMORY_GRANULARITY)), 1);
    assert_int_equal(weft_device_query(device, 0), 0);
    assert_int_equal(weft_device_query(device, 987654), 0);
}

static void is_listed_by_a_context(void **state) {
    const char *backend = weft_device_backend(*state);
    weft_error *error = NULL;
    weft_context *context = weft_context_create(NULL, &error);
    uint32_t count = weft_context_device_count(context, backend, &error);
    TEST_OK(error);
    assert_string_equal(weft_context_device_model(context, backend, 0), weft_device_model(*state));
    assert_null(weft_context_device_model(context, backend, count));

    assert_null(weft_device_create(context, WEFT_DEVICE_DESC(.name = backend, .device_index = count), &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, backend);

    char name[32];
    snprintf(name, sizeof name, "%s:0", backend);
    name[0] += 'A' - 'a';
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = name, .device_index = count), &error);
    TEST_OK(error);
    weft_context_release(context);
    assert_string_equal(weft_device_backend(device), backend);
    run_a_kernel(device);
    weft_device_release(device);
}

static void lives_while_anything_made_from_it_does(void **state) {
    weft_error *error = NULL;
    weft_device *device = weft_device_open(weft_device_backend(*state), &error);
    weft_kernel *kernel =
        weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = "kernel void k(int *x) { x[0] = 7; }"), &error);
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error);
    weft_stream *stream = weft_device_stream(device);
    weft_stream_retain(stream);
    weft_device_release(device);

    int x = 0;
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(buffer), &error);
    weft_kernel_release(kernel);
    weft_stream_download(stream, buffer, 0, &x, sizeof x, &error);
    weft_buffer_release(buffer);
    weft_stream_release(stream); // the last reference to the device, so it waits
    TEST_OK(error);
    assert_int_equal(x, 7);
}

// ---- Once ----

static void lists_back_ends_best_first(void **state) {
    (void)state;
    weft_context *context = weft_context_create(NULL, NULL);
    static const char *const names[] = {"cuda", "vulkan", "cpu", "webgpu", "gles", "interp"};
    assert_int_equal(weft_context_backend_count(context), TEST_COUNT(names));
    for (uint32_t i = 0; i < TEST_COUNT(names); i++)
        assert_string_equal(weft_context_backend_name(context, i), names[i]);
    assert_null(weft_context_backend_name(context, TEST_COUNT(names)));
    assert_int_equal(weft_context_device_count(context, "INTERP", NULL), 1);
    weft_error *error = NULL;
    assert_int_equal(weft_context_device_count(context, "metal", &error), 0);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'metal'", "cuda, vulkan, cpu, webgpu, gles, interp");
    weft_context_release(context);
}

static void refuses_bad_names_and_descriptors(void **state) {
    (void)state;
    weft_error *error = NULL;
    assert_null(weft_device_open("", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "no back end");
    static const char *const bad_indexes[] = {"interp:", "interp:x", "interp:-1", "interp:0x", "interp:4294967296"};
    for (size_t i = 0; i < TEST_COUNT(bad_indexes); i++) {
        assert_null(weft_device_open(bad_indexes[i], &error));
        TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, bad_indexes[i], "index");
    }
    assert_null(weft_device_create(NULL, &(weft_device_desc){.name = "interp"}, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_device_desc.struct_size");
    assert_null(weft_device_create(NULL, WEFT_DEVICE_DESC(.name = "interp", .thread_count = 1000000), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "1000000", "4096");
    assert_null(weft_context_create(WEFT_CONTEXT_DESC(.log_level = 9), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "log_level");
}

static void takes_a_newer_descriptor_unless_it_asks_for_more(void **state) {
    (void)state;
    struct {
        weft_device_desc known;
        uint64_t later;
    } newer = {{.struct_size = sizeof newer, .name = "interp", .thread_count = 3}, 0};
    weft_error *error = NULL;
    weft_device *device = weft_device_create(NULL, &newer.known, &error);
    assert_int_equal(weft_device_query(device, WEFT_CAP_COMPUTE_UNITS), 3);
    weft_device_release(device);
    newer.later = 1;
    assert_null(weft_device_create(NULL, &newer.known, &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "does not know");
}

static void calls_after_an_error_do_nothing(void **state) {
    (void)state;
    weft_error *error = NULL;
    assert_null(weft_device_open("metal", &error));
    const weft_error *first = error;
    weft_device *device = test_reference_device();
    int x = 5;
    weft_buffer *buffer = test_buffer(device, &x, sizeof x);
    int other = 6;
    assert_null(weft_context_create(NULL, &error));
    assert_null(weft_device_open("interp", &error));
    assert_null(weft_stream_create(device, NULL, &error));
    assert_null(weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error));
    assert_null(weft_buffer_view(buffer, 0, 1, &error));
    assert_null(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = "kernel void k() {}"), &error));
    assert_int_equal(weft_buffer_write(buffer, 0, &other, sizeof other, &error), WEFT_ERR_NOT_FOUND);
    assert_int_equal(weft_dispatch(NULL, NULL, NULL, 0, NULL, &error), WEFT_ERR_NOT_FOUND);
    assert_int_equal(weft_stream_synchronize(NULL, &error), WEFT_ERR_NOT_FOUND);
    assert_ptr_equal(error, first);
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'metal'");
    TEST_EXPECT_N(buffer, &x, 1);
}

static void null_handles_are_errors(void **state) {
    (void)state;
    weft_error *error = NULL;
    int x;
    assert_null(weft_buffer_create(NULL, WEFT_BUFFER_DESC(.size = 4), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_buffer_create", "device");
    assert_null(weft_kernel_compile(NULL, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_kernel_compile", "device");
    assert_null(weft_stream_create(NULL, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_stream_create", "device");
    weft_dispatch(weft_device_stream(test_reference_device()), NULL, WEFT_GRID(1), 0, NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "weft_dispatch", "kernel");
    assert_int_equal(weft_buffer_read(NULL, 0, &x, sizeof x, NULL), WEFT_ERR_INVALID_ARGUMENT);
    assert_int_equal(weft_stream_copy(NULL, NULL, NULL, NULL), WEFT_ERR_INVALID_ARGUMENT);
    assert_int_equal(weft_stream_synchronize(NULL, NULL), WEFT_ERR_INVALID_ARGUMENT);
    assert_null(weft_buffer_view(NULL, 0, 1, NULL));
    assert_null(weft_buffer_retype(NULL, NULL, NULL));
    assert_null(weft_device_stream(NULL));
    assert_null(weft_kernel_signature(NULL));
    assert_int_equal(weft_device_query(NULL, WEFT_CAP_F16) + weft_buffer_size(NULL) + weft_buffer_count(NULL), 0);
}

typedef struct messages {
    int count;
    weft_log_level level;
    char last[256];
} messages;

static void remember(weft_log_level level, const char *message, void *user) {
    messages *log = user;
    log->count++;
    log->level = level;
    snprintf(log->last, sizeof log->last, "%s", message);
}

static void logs_from_the_chosen_level_up(void **state) {
    (void)state;
    for (weft_log_level level = WEFT_LOG_INFO; level <= WEFT_LOG_WARNING; level++) {
        messages log = {0};
        weft_context *context =
            weft_context_create(WEFT_CONTEXT_DESC(.log = remember, .log_user = &log, .log_level = level), NULL);
        weft_device_release(weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), NULL));
        weft_context_release(context);
        assert_int_equal(log.count, level == WEFT_LOG_INFO);
        if (log.count) assert_true(log.level == WEFT_LOG_INFO && strstr(log.last, "opened interp"));
    }
}

static child run_hello(const char *const *settings, int status) {
    child hello;
    child_start(&hello, STRINGS("api_hello"), settings);
    child_finish(&hello, status);
    assert_string_equal(hello.output, status ? "" : "12 24 36 48\n");
    return hello;
}

static void hello_runs_with_nothing_installed(void **state) {
    (void)state;
    char text_file[PATH_MAX], not_a_library[PATH_MAX + 16];
    snprintf(text_file, sizeof text_file, "%s/libLLVM-17.so", test_directory());
    FILE *file = fopen(text_file, "w");
    assert_non_null(file);
    fprintf(file, "%200s\n", "not a library");
    fclose(file);
    snprintf(not_a_library, sizeof not_a_library, "WEFT_LLVM=%s", text_file);

    const char *const absences[] = {"WEFT_LLVM=/nonexistent", "WEFT_LLVM=/", not_a_library};
    for (size_t i = 0; i < TEST_COUNT(absences); i++) {
        child hello = run_hello(STRINGS(absences[i], NO_DRIVER, "WEFT_LOG="), 0);
        assert_int_equal(occurrences(hello.errors, "\n"), 1);
        assert_non_null(strstr(hello.errors, "weft: warning: kernels will run on interp"));
        assert_non_null(strstr(hello.errors, "install"));
    }
}

static void the_environment_picks_the_device(void **state) {
    (void)state;
    assert_string_equal(run_hello(STRINGS("WEFT_DEVICE=interp", "WEFT_LOG="), 0).errors, "");
    assert_non_null(strstr(run_hello(STRINGS("WEFT_DEVICE=metal"), 1).errors, "WEFT_DEVICE is 'metal'"));
    assert_non_null(strstr(run_hello(STRINGS("WEFT_DEVICE=cpu", "WEFT_LLVM=/nonexistent"), 1).errors,
                           "WEFT_LLVM names /nonexistent"));
    assert_non_null(strstr(run_hello(STRINGS("WEFT_DEVICE=interp", "WEFT_THREADS=many"), 1).errors, "WEFT_THREADS"));
    assert_non_null(strstr(run_hello(STRINGS("WEFT_CACHE=/tmp"), 1).errors, "WEFT_CACHE is '/tmp'"));
    assert_non_null(strstr(run_hello(STRINGS("WEFT_CPU=mmx", NO_DRIVER), 1).errors, "WEFT_CPU is 'mmx'"));
}

// The file is no library, so the error tells that it was the one tried.
static void a_library_beside_the_program_comes_first(void **state) {
    (void)state;
    char library[PATH_MAX], program[PATH_MAX];
    snprintf(library, sizeof library, "%s/libwgpu_native.so", test_directory());
    snprintf(program, sizeof program, "%s/program", test_directory());
    FILE *file = fopen(library, "w");
    assert_non_null(file);
    fclose(file);
    child again;
    child_start(&again, STRINGS("test_api_devices", "webgpu-beside", program), STRINGS("WEFT_WGPU="));
    child_finish(&again, 0);
    assert_non_null(strstr(again.output, library));
}

static int webgpu_beside(const char *program) {
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.program_path = program), &error);
    uint32_t count = weft_context_device_count(context, "webgpu", &error);
    if (error) puts(weft_error_message(error));
    weft_error_release(error);
    weft_context_release(context);
    return count != 0;
}

// ---- On cpu ----

static void is_the_default_with_no_gpu(void **state) {
    (void)state;
    assert_string_equal(run_hello(STRINGS(NO_DRIVER, "WEFT_LOG="), 0).errors, "");
    assert_non_null(strstr(run_hello(STRINGS(NO_DRIVER, "WEFT_LOG=info"), 0).errors, "opened cpu"));
    run_hello(STRINGS("WEFT_DEVICE=cpu", "WEFT_CPU=sse4"), 0);
    run_hello(STRINGS("WEFT_DEVICE=cpu", "WEFT_CPU=avx512"), 0); // which never raises the level
}

// The decoy is no LLVM, so the machine's own then serves.
static void an_llvm_beside_the_program_is_tried_first(void **state) {
    (void)state;
    char library[PATH_MAX], program[PATH_MAX];
    snprintf(library, sizeof library, "%s/libLLVM-99.so", test_directory());
    snprintf(program, sizeof program, "%s/program", test_directory());
    assert_int_equal(symlink(test_beside_program("libapi_decoy.so"), library), 0);
    const char *const programs[] = {program, "/nonexistent/program"};
    for (size_t i = 0; i < TEST_COUNT(programs); i++) {
        child again;
        child_start(&again, STRINGS("test_api_devices", "compile-beside", programs[i]), STRINGS("WEFT_LLVM="));
        child_finish(&again, 0);
        assert_int_equal(occurrences(again.output, "the decoy was loaded"), i == 0);
        if (!getenv("WEFT_LLVM")) assert_non_null(strstr(again.output, "compiled"));
    }
    unlink(library);
}

static int compile_beside(const char *program) {
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.program_path = program, .no_cache = true), NULL);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "cpu"), NULL);
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = "kernel void k() {}"), NULL);
    if (kernel) puts("compiled");
    weft_kernel_release(kernel);
    weft_device_release(device);
    weft_context_release(context);
    return 0;
}

static void works_after_a_back_end_was_missing(void **state) {
    (void)state;
    child again;
    child_start(&again, STRINGS("test_api_devices", "cuda-then-cpu"), STRINGS(NO_DRIVER));
    child_finish(&again, 0);
    assert_non_null(strstr(again.output, "/nonexistent"));
}

static int cuda_then_cpu(void) {
    weft_error *error = NULL;
    if (weft_device_open("cuda", &error) || weft_error_status(error) != WEFT_ERR_NOT_FOUND) return 1;
    puts(weft_error_message(error));
    weft_error_release(error);
    weft_device *device = weft_device_open("cpu", NULL);
    run_a_kernel(device);
    test_release_all();
    weft_device_release(device);
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "cuda-then-cpu")) return cuda_then_cpu();
    if (argc > 2 && !strcmp(argv[1], "compile-beside")) return compile_beside(argv[2]);
    if (argc > 2 && !strcmp(argv[1], "webgpu-beside")) return webgpu_beside(argv[2]);
    const struct CMUnitTest each[] = {
        cmocka_unit_test(reports_what_it_is),
        cmocka_unit_test(is_listed_by_a_context),
        cmocka_unit_test(lives_while_anything_made_from_it_does),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(lists_back_ends_best_first),
        cmocka_unit_test(refuses_bad_names_and_descriptors),
        cmocka_unit_test(takes_a_newer_descriptor_unless_it_asks_for_more),
        cmocka_unit_test(calls_after_an_error_do_nothing),
        cmocka_unit_test(null_handles_are_errors),
        cmocka_unit_test(logs_from_the_chosen_level_up),
        cmocka_unit_test(hello_runs_with_nothing_installed),
        cmocka_unit_test(the_environment_picks_the_device),
        cmocka_unit_test(a_library_beside_the_program_comes_first),
    };
    const struct CMUnitTest cpu[] = {
        cmocka_unit_test(is_the_default_with_no_gpu),
        cmocka_unit_test(an_llvm_beside_the_program_is_tried_first),
        cmocka_unit_test(works_after_a_back_end_was_missing),
    };
    int failed = TEST_ON_EVERY_DEVICE("devices", each);
    failed |= TEST_ONCE("contexts", once);
    return failed | TEST_ON_DEVICE("cpu", "the default device", cpu);
}
