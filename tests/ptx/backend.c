// The cuda back end's own logic, against the mock driver.
#include "backends/cuda/driver.h"
#include "builder/module.h"
#include "mock/driver.h"
#include "tools.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const weft__backend *const cuda = &weft__cuda_backend;

static mock_state *mock;
static cu_result (*get_context)(cu_context *), (*push_context)(cu_context), (*pop_context)(cu_context *);

// Adds 1 to the element of each block, in a grid of 7 x 5 x any.
static const char count_blocks[] =
    BUFFERS "func @k() {\n"
            "%bx = block_id x  %fx = argument i32 offset 24  %x = add %bx, %fx\n"
            "%by = block_id y  %fy = argument i32 offset 28  %y = add %by, %fy\n"
            "%bz = block_id z  %fz = argument i32 offset 32  %z = add %bz, %fz\n"
            "%z5 = mul %z, i32 5  %row = add %z5, %y  %row7 = mul %row, i32 7  %i = add %row7, %x\n"
            "%tx = thread_id x  %ty = thread_id y  %t = or %tx, %ty  %leader = eq %t, i32 0\n"
            "%old = load i32 @out, %i, true scale 4 align 4  %new = add %old, i32 1\n"
            "store i32 @out, %i, %leader, %new scale 4 align 4\n"
            "return } kernel @k arguments 160 threads 0, 0, 0";

// Each test starts with this.
static void reset_mock(void) {
    void *library = dlopen(choose_driver("libmock_cuda.so"), RTLD_NOW | RTLD_NODELETE);
    assert_non_null(library);
    mock = dlsym(library, "mock");
    *(void **)&get_context = dlsym(library, "cuCtxGetCurrent");
    *(void **)&push_context = dlsym(library, "cuCtxPushCurrent_v2");
    *(void **)&pop_context = dlsym(library, "cuCtxPopCurrent_v2");
    dlclose(library);
    *mock = (mock_state){
        .device_count = 1, .architecture = 90, .max_grid = {INT32_MAX, 65535, 65535}, .memory_size = 1 << 20};
}

static cu_context current_context(void) {
    cu_context context;
    get_context(&context);
    return context;
}

static void expect_no_device(uint32_t index, const char *phrase, const char *other_phrase) {
    weft_error *error = NULL;
    assert_null(cuda->open(&(weft__device_options){.index = index}, &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, phrase, other_phrase);
    assert_int_equal(mock->live, 0);
}

static void absence_says_what_was_looked_for(void **state) {
    (void)state;
    reset_mock();
    expect_no_device(1, "cuda:1", "has 1 GPU");
    mock->architecture = 35;
    expect_no_device(0, "sm_35", "sm_50");
    mock->device_count = 0;
    expect_no_device(0, "libmock_cuda.so", "no GPU");
    mock->failure = 803, mock->countdown = 1;
    expect_no_device(0, "did not start", "803");
    choose_driver("libmock_cuda_10.so");
    expect_no_device(0, "CUDA 11", "cuDevicePrimaryCtxRelease_v2");
    choose_driver("libabsent.so");
    expect_no_device(0, "libabsent.so", "WEFT_CUDA_DRIVER");
}

static void devices_describe_themselves(void **state) {
    (void)state;
    reset_mock();
    mock->device_count = 2;
    mock->architecture = 173;
    weft__text names = {0};
    assert_int_equal(cuda->enumerate(&(weft__search){0}, &names, NULL), WEFT_OK);
    assert_int_equal(names.size, 2 * sizeof(weft__device_name));
    assert_string_equal(names.data + sizeof(weft__device_name), "Simulated GPU 1");
    weft__text_free(&names);

    weft__device *device = cuda->open(&(weft__device_options){.index = 1}, NULL);
    assert_string_equal(device->name.text, "Simulated GPU 1");
    assert_int_equal(device->processor.level, 121);
    assert_string_equal(device->processor.name, "sm_173, driver 13000");
    assert_int_equal(cuda->query(device, WEFT_CAP_WARP_SIZE), 32);
    assert_int_equal(cuda->query(device, WEFT_CAP_COMPUTE_UNITS), 3);
    assert_int_equal(cuda->query(device, WEFT_CAP_MAX_BLOCK_THREADS), 1024);
    assert_int_equal(cuda->query(device, WEFT_CAP_MEMORY_SIZE), 1 << 20);
    assert_int_equal(cuda->query(device, 999), 0);
    cuda->close(device);
}

enum { BLOCK_COUNT = 7 * 5 * 3 };

static argument_block grid_over(const weft__allocation *counts) {
    return (argument_block){.launch = {.dispatch_size = {7 * 4 - 3, 5 * 2, 3}, .block_size = {4, 2, 1}},
                            .out = {counts->address, counts->size}};
}

// Uses every call that a device has, and stops at the first that fails. `counts` gets 1 for each block.
static void use_device(weft__device *device, const weft__job *job, int32_t counts[BLOCK_COUNT], weft_error **error) {
    const size_t size = BLOCK_COUNT * sizeof *counts;
    weft__text code = {0};
    weft__allocation first = {0}, second = {0};
    weft__program *program = NULL;
    memset(counts, 0, size);

    weft__queue *queue = cuda->queue_create(device, error);
    if (!*error) cuda->compile(device, job, &code, error);
    if (!*error) program = cuda->load(device, code.data, code.size, error);
    if (!*error) cuda->allocate(device, size, counts, &first, error);
    if (!*error) cuda->allocate(device, size + 12, NULL, &second, error);
    argument_block block = grid_over(&first);
    if (!*error) cuda->upload(queue, &first, 4, counts, size - 4, error);
    if (!*error) cuda->dispatch(queue, program, &block.launch, sizeof block, error);
    if (!*error) cuda->copy(queue, &second, 12, &first, 0, size, error);
    if (!*error) cuda->mark(queue, WEFT__MARK_COUNT - 1, error);
    if (!*error) cuda->download(queue, counts, &second, 12, size, error);
    if (!*error) cuda->synchronize(queue, error);

    if (queue && *error) cuda->synchronize(queue, NULL);
    if (first.address) cuda->deallocate(device, &first);
    if (second.address) cuda->deallocate(device, &second);
    if (program) cuda->unload(device, program);
    if (queue) cuda->queue_destroy(queue);
    weft__text_free(&code);
}

static bool all_once(const int32_t counts[BLOCK_COUNT]) {
    for (int i = 0; i < BLOCK_COUNT; i++)
        if (counts[i] != 1) return false;
    return true;
}

// From opening the device to closing it. Whatever happens, nothing is left behind.
static weft_error *use_once(weft__job job) {
    weft__unit unit;
    parse_unit("count_blocks", count_blocks, &unit);
    job.unit = &unit;
    cu_context before = current_context();
    weft_error *error = NULL;
    int32_t counts[BLOCK_COUNT];
    weft__device *device = cuda->open(&(weft__device_options){.index = 0}, &error);
    if (device) {
        use_device(device, &job, counts, &error);
        cuda->close(device);
    }
    weft__unit_free(&unit);
    assert_true(error || (device && all_once(counts)));
    assert_int_equal(mock->live, 0);
    assert_ptr_equal(current_context(), before);
    return error;
}

static void a_large_grid_goes_in_parts(void **state) {
    (void)state;
    static const int limits_and_launches[][4] = {
        {7, 5, 3, 1}, {6, 5, 3, 2}, {7, 2, 3, 3}, {3, 4, 2, 12}, {1, 1, 1, 105}};
    for (size_t i = 0; i < TEST_COUNT(limits_and_launches); i++) {
        reset_mock();
        memcpy(mock->max_grid, limits_and_launches[i], sizeof mock->max_grid);
        TEST_OK(use_once((weft__job){0}));
        assert_int_equal(mock->launches, limits_and_launches[i][3]);
    }
}

static void the_callers_context_is_put_back(void **state) {
    (void)state;
    reset_mock();
    cu_context theirs = (cu_context)&theirs;
    push_context(theirs);
    TEST_OK(use_once((weft__job){0}));
    pop_context(&theirs);
    assert_null(current_context());
}

static void each_driver_call_may_fail(void **state) {
    (void)state;
    reset_mock();
    TEST_OK(use_once((weft__job){0}));
    assert_true(mock->calls > 25);
    for (int call = 1;; call++) {
        mock->failure = MOCK_ILLEGAL_ADDRESS, mock->countdown = call;
        weft_error *error = use_once((weft__job){0});
        if (mock->countdown) {
            TEST_OK(error);
            break;
        }
        TEST_ERROR(&error, call <= 2 ? WEFT_ERR_NOT_FOUND : WEFT_ERR_DEVICE, "CUDA_ERROR_ILLEGAL_ADDRESS");
    }
}

static void only_code_that_is_kept_is_linked(void **state) {
    (void)state;
    reset_mock();
    TEST_OK(use_once((weft__job){.transient = true}));
    assert_true(mock->compiles == 1 && mock->links == 0);
    reset_mock();
    TEST_OK(use_once((weft__job){0}));
    assert_true(mock->compiles == 1 && mock->links == 1 && mock->line_infos == 0);
}

static void code_whose_threads_cooperate_is_not_linked(void **state) {
    (void)state;
    reset_mock();
    weft_device *device = weft_device_open("cuda", NULL);
    weft_error *error = NULL;
    const char *source = "kernel void k(int *x) { shared int s[2]; s[x[0]] = 1; sync_block(); x[1] = s[1]; }";
    weft_kernel_release(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error));
    TEST_OK(error);
    assert_true(mock->compiles == 1 && mock->links == 0);
    weft_kernel_release(
        weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = "kernel void k(int *x) { x[0] = 1; }"), &error));
    TEST_OK(error);
    assert_int_equal(mock->links, 1);
    weft_device_release(device);
}

static void code_that_makes_calls_is_not_linked(void **state) {
    (void)state;
    static const struct {
        const char *body;
        int links;
    } kernels[] = {
        {"call @f", 0},
        {"%v = sqrt f32 2", 0},
        {"%v = div f64 2, f64 3", 0},
        {"%v = urem i64 2, i64 3 defined", 0},
        {"%v = urem i32 2, i32 3 defined", 1},
        {"%v = sqrt f32 2 approximate", 1},
    };
    for (size_t i = 0; i < TEST_COUNT(kernels); i++) {
        reset_mock();
        char source[160];
        snprintf(source, sizeof source,
                 "func @f() { return } func @k() { %s return } kernel @k arguments 96 threads 0, 0, 0",
                 kernels[i].body);
        machine gpu = open_machine(cuda);
        cuda->unload(gpu.device, build_program(&gpu, "calls", source, false));
        close_machine(&gpu);
        assert_int_equal(mock->links, kernels[i].links);
    }
}

static void lines_are_asked_for_either_way(void **state) {
    (void)state;
    weft_module lines = {.files = {.items = (weft__source_file[]){{.name = ""}, {.name = "k.weft"}}, .count = 2}};
    for (int transient = 0; transient < 2; transient++) {
        reset_mock();
        TEST_OK(use_once((weft__job){.transient = transient, .lines = &lines}));
        assert_true(mock->line_infos > 0);
    }
}

static void the_compilers_log_is_in_the_error(void **state) {
    (void)state;
    reset_mock();
    mock->log = "ptxas fatal : too much 100%s\n";
    for (int transient = 0; transient < 2; transient++) {
        weft_error *error = use_once((weft__job){.transient = transient});
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "CUDA_ERROR_INVALID_PTX", "\nptxas fatal : too much 100%s");
    }
}

static void running_out_of_memory_is_ordinary(void **state) {
    (void)state;
    reset_mock();
    machine gpu = open_machine(cuda);
    weft__allocation allocation;
    const uint64_t sizes[] = {mock->memory_size + 1, UINT64_MAX};
    for (size_t i = 0; i < TEST_COUNT(sizes); i++) {
        weft_error *error = NULL;
        cuda->allocate(gpu.device, sizes[i], NULL, &allocation, &error);
        TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    }
    assert_int_equal(cuda->allocate(gpu.device, 5, "five", &allocation, NULL), WEFT_OK);
    assert_int_equal(allocation.size, 5);
    cuda->deallocate(gpu.device, &allocation);
    close_machine(&gpu);
}

static void the_pool_is_trimmed_before_memory_runs_out(void **state) {
    (void)state;
    reset_mock();
    machine gpu = open_machine(cuda);
    weft__allocation small, large;
    assert_int_equal(cuda->allocate(gpu.device, 20000, NULL, &small, NULL), WEFT_OK);
    cuda->deallocate(gpu.device, &small);
    assert_true(mock->memory_kept >= 20000 && mock->trims == 0);
    assert_int_equal(cuda->allocate(gpu.device, mock->memory_size - 1024, NULL, &large, NULL), WEFT_OK);
    assert_int_equal(mock->trims, 1);

    weft_error *error = NULL;
    cuda->allocate(gpu.device, 20000, NULL, &small, &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "out of memory");
    cuda->deallocate(gpu.device, &large);
    close_machine(&gpu);
    assert_int_equal(mock->live, 0);
}

static void memory_is_aligned_with_or_without_a_pool(void **state) {
    (void)state;
    for (int no_pools = 0; no_pools < 2; no_pools++) {
        reset_mock();
        mock->no_pools = no_pools;
        TEST_OK(use_once((weft__job){0}));
        machine gpu = open_machine(cuda);
        weft__allocation allocations[24];
        for (size_t i = 0; i < TEST_COUNT(allocations); i++) {
            assert_int_equal(cuda->allocate(gpu.device, 1 + 100 * i, NULL, &allocations[i], NULL), WEFT_OK);
            assert_int_equal(allocations[i].address % 512, 0);
        }
        for (size_t i = 0; i < TEST_COUNT(allocations); i++) cuda->deallocate(gpu.device, &allocations[i]);
        close_machine(&gpu);
        assert_int_equal(mock->live, 0);
    }
}

// Up and down again, on a queue of its own, while the GPU is busy.
static weft_error *round_trip(weft__device *device, const weft__allocation *memory, uint8_t *bytes) {
    weft_error *error = NULL;
    weft__queue *queue = cuda->queue_create(device, &error);
    for (uint64_t size = 4; size <= memory->size; size *= 3000) {
        if (!error) cuda->upload(queue, memory, 0, bytes, size, &error);
        if (!error) cuda->download(queue, bytes, memory, 0, size, &error);
    }
    if (!error) cuda->mark(queue, 0, &error);
    if (queue) cuda->synchronize(queue, NULL);
    if (queue) cuda->queue_destroy(queue);
    return error;
}

static void transfers_keep_no_caller_waiting_and_reuse_their_staging(void **state) {
    (void)state;
    reset_mock();
    mock->memory_size = 1 << 30;
    static uint8_t bytes[4 * 3000 * 3000];
    machine gpu = open_machine(cuda);
    weft__allocation memory;
    assert_int_equal(cuda->allocate(gpu.device, sizeof bytes, NULL, &memory, NULL), WEFT_OK);
    mock->busy = true;
    for (int i = 0; i < 2; i++) TEST_OK(round_trip(gpu.device, &memory, bytes));
    assert_int_equal(mock->stalls, 0);
    assert_int_equal(mock->pins, 3);

    mock->busy = false;
    mock->failure = MOCK_ILLEGAL_ADDRESS;
    for (int call = 1;; call++) {
        mock->countdown = call;
        weft_error *error = round_trip(gpu.device, &memory, bytes);
        if (!error) {
            assert_true(call > 20);
            break;
        }
        TEST_ERROR(&error, WEFT_ERR_DEVICE, "CUDA_ERROR_ILLEGAL_ADDRESS");
    }
    mock->countdown = 0;
    cuda->deallocate(gpu.device, &memory);
    close_machine(&gpu);
    assert_int_equal(mock->live, 0);
}

static void a_small_download_is_delivered_by_its_wait_or_before_a_mark(void **state) {
    (void)state;
    reset_mock();
    machine gpu = open_machine(cuda);
    weft__allocation memory;
    char first[5] = "", second[5] = "";
    assert_int_equal(cuda->allocate(gpu.device, 5, "five", &memory, NULL), WEFT_OK);
    assert_int_equal(cuda->download(gpu.queue, first, &memory, 0, 5, NULL), WEFT_OK);
    assert_int_equal(cuda->synchronize(gpu.queue, NULL), WEFT_OK);
    assert_string_equal(first, "five");
    assert_int_equal(mock->callbacks, 0);

    assert_int_equal(cuda->download(gpu.queue, second, &memory, 1, 4, NULL), WEFT_OK);
    assert_int_equal(cuda->mark(gpu.queue, 0, NULL), WEFT_OK);
    assert_true(cuda->passed(gpu.queue, 0, true));
    assert_string_equal(second, "ive");
    cuda->deallocate(gpu.device, &memory);
    close_machine(&gpu);
}

static void a_launch_is_one_call_and_a_fault_comes_at_the_wait(void **state) {
    (void)state;
    reset_mock();
    machine gpu = open_machine(cuda);
    weft__program *program = build_program(&gpu, "count_blocks", count_blocks, true);
    assert_int_equal(program->max_block_threads, 512);
    assert_int_equal(cuda->mark(gpu.queue, 0, NULL), WEFT_OK);

    argument_block block = grid_over(&(weft__allocation){.address = 256, .size = 4});
    int calls = mock->calls;
    assert_int_equal(cuda->dispatch(gpu.queue, program, &block.launch, sizeof block, NULL), WEFT_OK);
    assert_int_equal(mock->calls, calls + 1);

    weft_error *error = NULL;
    cuda->synchronize(gpu.queue, &error);
    mock->busy = true;
    assert_true(cuda->passed(gpu.queue, 0, false));
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "CUDA_ERROR_ILLEGAL_ADDRESS");
    cuda->unload(gpu.device, program);
    close_machine(&gpu);
    assert_int_equal(mock->live, 0);
}

static void long_waits_sleep(void **state) {
    (void)state;
    reset_mock();
    machine gpu = open_machine(cuda);
    assert_int_equal(cuda->synchronize(gpu.queue, NULL), WEFT_OK);
    assert_int_equal(mock->event_records, 0);

    mock->busy = true;
    assert_int_equal(cuda->synchronize(gpu.queue, NULL), WEFT_OK);
    assert_int_equal(mock->sleeps, 1);
    assert_int_equal(cuda->mark(gpu.queue, 3, NULL), WEFT_OK);
    assert_false(cuda->passed(gpu.queue, 3, false));
    assert_true(cuda->passed(gpu.queue, 3, true));
    assert_int_equal(mock->sleeps, 2);
    close_machine(&gpu);
    assert_int_equal(mock->live, 0);
}

typedef struct worker {
    pthread_t thread;
    weft__device *device;
    const weft__unit *unit;
    weft_error *error;
    int32_t counts[BLOCK_COUNT];
    cu_context left;
} worker;

static void *work(void *argument) {
    worker *w = argument;
    use_device(w->device, &(weft__job){.unit = w->unit}, w->counts, &w->error);
    w->left = current_context();
    return NULL;
}

static void any_thread_may_use_a_device(void **state) {
    (void)state;
    reset_mock();
    machine gpu = open_machine(cuda);
    weft__unit unit;
    parse_unit("count_blocks", count_blocks, &unit);
    worker workers[8];
    for (size_t i = 0; i < TEST_COUNT(workers); i++) {
        workers[i] = (worker){.device = gpu.device, .unit = &unit};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < TEST_COUNT(workers); i++) pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < TEST_COUNT(workers); i++) {
        TEST_OK(workers[i].error);
        assert_true(all_once(workers[i].counts));
        assert_null(workers[i].left);
    }
    weft__unit_free(&unit);
    close_machine(&gpu);
    assert_int_equal(mock->live, 0);
}

static void each_gpu_runs_under_its_first_driver(void **state) {
    (void)state;
    static const int gpus_and_drivers[][2] = {{50, 11000},  {61, 11000},  {75, 11000},  {80, 11000},  {86, 11010},
                                              {87, 11040},  {89, 11080},  {90, 11080},  {100, 12070}, {101, 12070},
                                              {103, 12090}, {110, 13000}, {120, 12080}, {121, 12090}, {130, 14000}};
    for (size_t i = 0; i < TEST_COUNT(gpus_and_drivers); i++) {
        reset_mock();
        mock->architecture = gpus_and_drivers[i][0], mock->version = gpus_and_drivers[i][1];
        TEST_OK(use_once((weft__job){0}));
    }
}

static void rows_go_one_by_one_if_their_pitch_is_refused(void **state) {
    (void)state;
    reset_mock();
    mock->max_pitch = 3;
    machine gpu = open_machine(cuda);
    weft__allocation memory;
    char bytes[] = "................", rows[7] = "";
    assert_int_equal(cuda->allocate(gpu.device, 16, bytes, &memory, NULL), WEFT_OK);
    const weft__region left = {&memory, 0, .row_pitch = 5}, right = {&memory, 3, .row_pitch = 5};
    const weft__transfer transfers[] = {{left, {.host = (char[]){"abcdef"}, .row_pitch = 2}, 2, 3, 1},
                                        {right, left, 2, 3, 1},
                                        {{.host = rows, .row_pitch = 2}, right, 2, 3, 1}};
    for (size_t i = 0; i < TEST_COUNT(transfers); i++)
        assert_int_equal(cuda->copy_rows(gpu.queue, &transfers[i], NULL), WEFT_OK);
    assert_int_equal(cuda->download(gpu.queue, bytes, &memory, 0, 16, NULL), WEFT_OK);
    assert_int_equal(cuda->synchronize(gpu.queue, NULL), WEFT_OK);
    assert_string_equal(bytes, "ab.abcd.cdef.ef.");
    assert_string_equal(rows, "abcdef");
    cuda->deallocate(gpu.device, &memory);
    close_machine(&gpu);
}

// A program of the public API, on one GPU.
typedef struct user {
    weft_device *device;
    weft_kernel *kernel;
    weft_buffer *buffer;
    weft_error *error;
} user;

// Its kernel adds 1 to its buffer, through 4,000 bytes of local memory.
static user make_user(const char *name) {
    static const char source[] = "kernel void k(int *x) { int a[1000]; a[x[0]] = 1; x[0] += a[x[0] % 999]; }";
    user u = {.device = weft_device_open(name, NULL)};
    u.kernel = weft_kernel_compile(u.device, WEFT_KERNEL_DESC(.source = source), &u.error);
    u.buffer = weft_buffer_create(u.device, WEFT_BUFFER_DESC(.size = 4, .data = &(int32_t){0}), &u.error);
    TEST_OK(u.error);
    return u;
}

static int32_t count_up(user *u) {
    int32_t count = -1;
    weft_dispatch(weft_device_stream(u->device), u->kernel, WEFT_GRID(1), WEFT_ARGS(u->buffer), &u->error);
    weft_buffer_read(u->buffer, 0, &count, 4, &u->error);
    return count;
}

static void release_user(const user *u) {
    weft_kernel_release(u->kernel);
    weft_buffer_release(u->buffer);
    weft_device_release(u->device);
}

static void local_memory_may_take_what_the_pool_keeps(void **state) {
    (void)state;
    reset_mock();
    user u = make_user("cuda");
    weft_buffer_release(weft_buffer_create(u.device, WEFT_BUFFER_DESC(.size = 50000), &u.error));
    assert_true(mock->memory_kept >= 50000);
    mock->resident_threads = 256;
    assert_int_equal(count_up(&u), 1);
    assert_int_equal(mock->trims, 1);

    mock->resident_threads = 512;
    count_up(&u);
    TEST_ERROR(&u.error, WEFT_ERR_OUT_OF_MEMORY, "4000 bytes of local memory");
    mock->resident_threads = 1;
    assert_int_equal(count_up(&u), 2);
    release_user(&u);
    assert_int_equal(mock->live, 0);
}

static void gpus_keep_to_their_own_contexts(void **state) {
    (void)state;
    reset_mock();
    mock->device_count = 2;
    user first = make_user("cuda:0"), second = make_user("cuda:1");
    for (int count = 1; count <= 2; count++) assert_true(count_up(&first) == count && count_up(&second) == count);

    uint64_t handle = 0;
    weft_stream_native(weft_device_stream(second.device), WEFT_NATIVE_CUDA_STREAM, &handle, &first.error);
    void *stream = (void *)(uintptr_t)handle;
    assert_null(weft_stream_wrap(first.device, WEFT_STREAM_WRAP_DESC(.cuda_stream = stream), &first.error));
    TEST_ERROR(&first.error, WEFT_ERR_INVALID_ARGUMENT, "another GPU than cuda:0");
    weft_stream_follow_cuda(weft_device_stream(first.device), stream, &first.error);
    TEST_ERROR(&first.error, WEFT_ERR_INVALID_ARGUMENT, "another GPU than cuda:0");
    release_user(&first);
    assert_int_equal(count_up(&second), 3);
    release_user(&second);
    assert_int_equal(mock->live, 0);
}

static void expect_true_in_child(bool (*function)(user *)) {
    reset_mock();
    user u = make_user("cuda");
    assert_int_equal(count_up(&u), 1);
    int status = -1;
    pid_t child = fork();
    if (!child) _exit(!function(&u));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    release_user(&u);
}

static bool opening_blames_the_fork(user *u) {
    return !weft_device_open("cuda", &u->error) && strstr(weft_error_message(u->error), "forked");
}

static void a_forked_child_is_told_why_it_has_no_gpu(void **state) {
    (void)state;
    expect_true_in_child(opening_blames_the_fork);
}

// As the destructor of a static object finds it. The driver's objects can no longer be freed, hence the child.
static bool outlives_the_driver(user *u) {
    mock->is_shut_down = true;
    bool is_quiet = weft_stream_synchronize(weft_device_stream(u->device), NULL) == WEFT_OK;
    bool has_failed = count_up(u) == -1 && weft_error_status(u->error) == WEFT_ERR_DEVICE;
    release_user(u);
    return is_quiet && has_failed;
}

static void handles_may_be_released_after_the_driver_has_shut_down(void **state) {
    (void)state;
    expect_true_in_child(outlives_the_driver);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absence_says_what_was_looked_for),
        cmocka_unit_test(devices_describe_themselves),
        cmocka_unit_test(a_large_grid_goes_in_parts),
        cmocka_unit_test(the_callers_context_is_put_back),
        cmocka_unit_test(each_driver_call_may_fail),
        cmocka_unit_test(only_code_that_is_kept_is_linked),
        cmocka_unit_test(code_that_makes_calls_is_not_linked),
        cmocka_unit_test(code_whose_threads_cooperate_is_not_linked),
        cmocka_unit_test(lines_are_asked_for_either_way),
        cmocka_unit_test(the_compilers_log_is_in_the_error),
        cmocka_unit_test(running_out_of_memory_is_ordinary),
        cmocka_unit_test(the_pool_is_trimmed_before_memory_runs_out),
        cmocka_unit_test(memory_is_aligned_with_or_without_a_pool),
        cmocka_unit_test(transfers_keep_no_caller_waiting_and_reuse_their_staging),
        cmocka_unit_test(a_small_download_is_delivered_by_its_wait_or_before_a_mark),
        cmocka_unit_test(a_launch_is_one_call_and_a_fault_comes_at_the_wait),
        cmocka_unit_test(long_waits_sleep),
        cmocka_unit_test(any_thread_may_use_a_device),
        cmocka_unit_test(each_gpu_runs_under_its_first_driver),
        cmocka_unit_test(rows_go_one_by_one_if_their_pitch_is_refused),
        cmocka_unit_test(local_memory_may_take_what_the_pool_keeps),
        cmocka_unit_test(gpus_keep_to_their_own_contexts),
        cmocka_unit_test(a_forked_child_is_told_why_it_has_no_gpu),
        cmocka_unit_test(handles_may_be_released_after_the_driver_has_shut_down),
    };
    return TEST_ONCE("cuda back end", tests);
}
