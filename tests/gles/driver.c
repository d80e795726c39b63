// The gles back end beside the host program's own GL, and on a driver that is missing, small or failing.
#include "gles.h"
#include "support/harness.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char doubling[] = "kernel void k(int *x) { x[dispatch_x()] *= 2; }";

static const char *faulty_library(void) { return test_beside_program("libfaulty_egl.so"); }

static atomic_int *variable_of(const char *name) {
    atomic_int *variable = dlsym(dlopen(faulty_library(), RTLD_NOW), name);
    assert_non_null(variable);
    return variable;
}

static void set_fault(egl_fault fault) { atomic_store(variable_of("fault"), (int)fault); }

static weft_device *open_with(const char *library, weft_error **error) {
    setenv("WEFT_EGL_LIBRARY", library, 1);
    weft_device *device = weft_device_open("gles", error);
    unsetenv("WEFT_EGL_LIBRARY");
    return device;
}

static weft_device *open_faulty(egl_fault fault) {
    weft_error *error = NULL;
    set_fault(fault);
    weft_device *device = open_with(faulty_library(), &error);
    TEST_OK(error);
    return device;
}

static void expect_doubling(weft_device *device) {
    const int x[] = {1, -2, 3}, twice[] = {2, -4, 6};
    weft_buffer *xs = TEST_BUFFER(device, x);
    test_run(device, test_compile(device, doubling), WEFT_GRID(3), WEFT_ARGS(xs));
    TEST_EXPECT(xs, twice);
}

static void a_missing_driver_is_named(void **state) {
    (void)state;
    weft_error *error = NULL;
    assert_null(open_with("libno_such_egl.so", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "libno_such_egl.so", "WEFT_EGL_LIBRARY");
    assert_null(open_with("libm.so.6", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "eglGetProcAddress");
    set_fault(NO_TEXTURE_STORAGE);
    assert_null(open_with(faulty_library(), &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "lacks glTexStorage2D");
    set_fault(NO_DEVICES);
    assert_null(open_with(faulty_library(), &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "found 0 devices");
    assert_null(weft_device_open("gles:99", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "no device gles:99");
}

static void the_smallest_device_works_and_states_its_limits(void **state) {
    (void)state;
    weft_device *device = open_faulty(SMALLEST_DEVICE);
    transfers_keep_the_bytes_round_them((void **)&device);

    weft_error *error = NULL;
    uint64_t most = UINT64_C(4) * SMALLEST_SIDE * SMALLEST_SIDE;
    assert_int_equal(weft_device_query(device, WEFT_CAP_MAX_BUFFER_SIZE), most);
    assert_null(weft_buffer_create(device, WEFT_BUFFER_DESC(.size = most + 1), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "WEFT_CAP_MAX_BUFFER_SIZE of 16777216");

    char source[1024] = "kernel void k(int *y";
    size_t size = sizeof "kernel void k(int *y" - 1;
    for (int i = 0; i <= FEWEST_UNITS; i++)
        size += (size_t)snprintf(source + size, sizeof source - size, ", int *x%d", i);
    size += (size_t)snprintf(source + size, sizeof source - size, ") { y[0] = 0");
    for (int i = 0; i <= FEWEST_UNITS; i++)
        size += (size_t)snprintf(source + size, sizeof source - size, " + x%d[0]", i);
    snprintf(source + size, sizeof source - size, "; }");
    assert_null(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "reads 17 buffers", "WEFT_CAP_MAX_KERNEL_BUFFERS of 16");
    weft_device_release(device);
}

// The code that a larger device left in the disk cache is refused too.
static void the_cache_serves_only_what_the_uniforms_hold(void **state) {
    (void)state;
    const char *source = "struct table { uint at[880]; }; kernel void k(uint *x, struct table t) { x[0] = t.at[879]; }";
    const uint32_t table[880] = {[879] = 41};
    for (uint32_t run = 0; run < 2; run++) {
        weft_device *device = open_faulty(NO_FAULT);
        weft_buffer *x = test_buffer(device, NULL, 4);
        test_run(device, test_compile(device, source), WEFT_GRID(1), 2, (weft_arg[]){WEFT_ARG(x), WEFT_VALUE(table)});
        TEST_EXPECT_N(x, &table[879], 1);
        assert_int_equal(weft_device_query(device, WEFT_STAT_CACHE_HITS), run);
        test_release_all();
        weft_device_release(device);
    }
    weft_device *device = open_faulty(SMALLEST_DEVICE);
    weft_error *error = NULL;
    assert_null(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "its arguments take 3632 bytes", "3520");
    weft_device_release(device);
}

// tests/web runs such a kernel, which would take llvmpipe's optimiser seconds.
static void large_local_arrays_are_not_padded(void **state) {
    (void)state;
    enum { DECLARED = 10 << 10, OTHERS = 64 };
    weft_device *device = open_faulty(NO_FAULT);
    atomic_store(variable_of("array_bytes"), 0);
    test_compile(device, WEFT_SOURCE(
        kernel void k(int *x) {
            int words[2047];
            short halves[1024];
            words[x[0]] = 300;
            halves[x[1] + 1] = -5;
            x[2] = words[x[2]] + words[x[2] - 1];
            x[3] = halves[x[3]] + halves[x[3] - 1];
        }
    ));
    assert_in_range(atomic_load(variable_of("array_bytes")), DECLARED, DECLARED + OTHERS);
    test_release_all();
    weft_device_release(device);
}

static void a_kernel_too_long_for_the_driver_is_named(void **state) {
    (void)state;
    weft_device *device = open_faulty(SHADER_TOO_LONG);
    weft_error *error = NULL;
    assert_null(weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = doubling), &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "more instructions than the driver takes", "WEFT_CAP_CALLS");
    set_fault(NO_FAULT);
    expect_doubling(device);
    test_release_all();
    weft_device_release(device);
}

static void released_buffers_leave_no_textures(void **state) {
    (void)state;
    weft_device *device = open_faulty(NO_FAULT);
    weft_kernel *kernel = test_compile(device, doubling);
    weft_error *error = NULL;
    atomic_store(variable_of("live_textures"), 0);
    for (int i = 0; i < 50; i++) {
        weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 16), &error);
        weft_buffer *low = weft_buffer_view(x, 0, 8, &error), *high = weft_buffer_view(x, 8, 8, &error);
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(4), WEFT_ARGS(x), &error);
        weft_stream_copy(weft_device_stream(device), low, high, &error);
        weft_buffer_release(low);
        weft_buffer_release(high);
        weft_buffer_release(x);
    }
    for (int i = 0; i < 2; i++) weft_stream_synchronize(weft_device_stream(device), &error); // the first releases them
    TEST_OK(error);
    assert_int_equal(atomic_load(variable_of("live_textures")), 1); // for records
    test_release_all();
    weft_device_release(device);
}

static void arrays_fuse_within_the_smallest_device(void **state) {
    (void)state;
    weft_device *device = open_faulty(SMALLEST_DEVICE);
    weft_array *sum = weft_array_from_numbers(2, (const double[]){0, 0}, 1);
    for (int i = 1; i <= 20; i++) {
        weft_array *term = weft_array_from_numbers(2, (const double[]){i, -2 * i}, 1),
                   *next = weft_array_add(sum, term);
        weft_array_release(sum);
        weft_array_release(term);
        sum = next;
    }
    weft_error *error = NULL;
    float found[2];
    weft_array_read(weft_device_stream(device), sum, 0, 2, found, sizeof found, &error);
    assert_null(error);
    assert_true(found[0] == 210 && found[1] == -420);
    weft_array_release(sum);
    weft_device_release(device);
}

static void running_out_of_memory_leaves_the_device_usable(void **state) {
    (void)state;
    weft_device *device = open_faulty(NO_FAULT);
    weft_error *error = NULL;
    weft_buffer *xs = test_buffer(device, NULL, 16);
    weft_kernel *kernel = test_compile(device, doubling);
    set_fault(OUT_OF_MEMORY);
    assert_null(weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 64), &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "64 bytes");
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(4), WEFT_ARGS(xs), &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "the driver is out of memory");
    set_fault(NO_FAULT);
    expect_doubling(device);
    weft_device_release(device);
}

// A system resets a GPU that stays busy with one submission.
static void a_kernel_that_may_be_slow_is_submitted_in_parts(void **state) {
    (void)state;
    enum { THREADS = 100000 };
    static uint32_t expected[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) expected[i] = i * 81;
    weft_device *device = open_faulty(NO_FAULT);
    weft_kernel *kernel = test_compile(device, WEFT_SOURCE(
        kernel void k(uint *out, uint n) {
            uint x = dispatch_x();
            for (uint i = 0; i < n; i++)
                for (uint k = 0; k < n; k++) x *= 3;
            out[dispatch_x()] = x;
        }
    ));
    weft_buffer *out = test_buffer(device, NULL, sizeof expected);
    atomic_store(variable_of("flushed_draws"), 0);
    test_run(device, kernel, WEFT_GRID(THREADS), WEFT_ARGS(out, 2));
    assert_in_range(atomic_load(variable_of("flushed_draws")), 4, 16);
    TEST_EXPECT(out, expected);
    test_release_all();
    weft_device_release(device);
}

// The turns are fewer than llvmpipe allows, so only their cost, which is in a callee, can end them.
static void a_gpu_is_spared_a_long_thread(void **state) {
    (void)state;
    enum { FEW = 20002, MANY = 60000, HOPS = 64 };
    const uint32_t next[] = {1, 2, 0}, untouched = 0, reached = FEW * HOPS % 3 + 5;
    weft_device *device = open_faulty(NAMED_AS_A_GPU);
    weft_stream *stream = weft_device_stream(device);
    weft_kernel *kernel = test_compile(device, WEFT_SOURCE(
        uint hop4(const uint *next, uint at) { return next[next[next[next[at]]]]; }
        uint hop16(const uint *next, uint at) { return hop4(next, hop4(next, hop4(next, hop4(next, at)))); }
        kernel void k(const uint *next, uint *out, uint n) {
            uint at = 0;
            for (uint i = 0; i < n; i++) at = hop16(next, hop16(next, hop16(next, hop16(next, at))));
            out[0] = at + 5;
        }
    ));
    weft_buffer *table = TEST_BUFFER(device, next), *wide = test_buffer(device, NULL, 4 << 20);
    weft_error *error = NULL;
    weft_buffer *out = weft_buffer_view(wide, 0, 4, &error);
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(table, out, MANY), &error);
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "a costly one counts as several", "WEFT_CAP_MAX_LOOP_TURNS of 4194304");
    TEST_EXPECT_N(out, &untouched, 1);
    atomic_store(variable_of("draws"), 0);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(table, out, FEW));
    assert_int_equal(atomic_load(variable_of("draws")), 2); // and not one, over a whole row of the buffer
    TEST_EXPECT_N(out, &reached, 1);
    weft_buffer_release(out);
    test_release_all();
    weft_device_release(device);
}

// One thread, in the grid's second box, needs more than a large box allows. Each adds to its cell, so one that stored
// twice or never would show.
static void a_box_with_a_slow_thread_runs_again_in_parts(void **state) {
    (void)state;
    enum { THREADS = 600000, SLOW = 400001, TURNS = 60000 };
    static uint32_t expected[THREADS];
    const uint32_t grids[][3] = {{THREADS, 1, 1}, {1000, 600, 1}, {200, 300, 10}, {20000, 6, 5}};
    weft_device *device = open_faulty(NAMED_AS_A_GPU);
    weft_kernel *kernel = test_compile(device, WEFT_SOURCE(
        kernel void k(uint *out, uint slow, uint n) {
            uint3 id = dispatch_id(), size = dispatch_size();
            uint cell = (id.z * size.y + id.y) * size.x + id.x, x = cell;
            for (uint i = 0; i < (cell == slow ? n : 1); i++) x = x * 3 + 1;
            out[cell] += x;
        }
    ));
    for (uint32_t i = 0; i < THREADS; i++) expected[i] = i * 3 + 1;
    for (uint32_t i = 1; i < TURNS; i++) expected[SLOW] = expected[SLOW] * 3 + 1;
    for (size_t i = 0; i < TEST_COUNT(grids); i++) {
        int draws[2];
        for (uint32_t is_slow = 0; is_slow < 2; is_slow++) {
            weft_buffer *out = test_buffer(device, NULL, sizeof expected);
            atomic_store(variable_of("draws"), 0);
            test_run(device, kernel, WEFT_GRID(grids[i][0], grids[i][1], grids[i][2]),
                     WEFT_ARGS(out, SLOW, is_slow ? TURNS : 1));
            draws[is_slow] = atomic_load(variable_of("draws"));
            if (is_slow) TEST_EXPECT(out, expected);
        }
        assert_true(draws[1] > draws[0]);
    }
    test_release_all();
    weft_device_release(device);
}

// Counters that wrap never end their loops. llvmpipe does, which Weft sees only if it looks.
static void only_loops_that_are_sure_to_be_short_go_unwatched(void **state) {
    (void)state;
    static const struct {
        const char *loops;
        uint32_t n, turns, draws; // no turns: too many
    } cases[] = {
        {"for (int i = 0; i < (int)n; i++)", 100, 100, 1},
        {"for (int i = dispatch_x() + n; i >= (int)dispatch_x(); i -= 3) for (uint k = 0; k < n; k++)", 10, 40, 1},
        {"for (uint i = 0; i < limits[0]; i++)", 0, 7, 3},
        {"for (uint i = n - 4; i <= n; i++)", UINT32_MAX, 0, 0},
        {"for (uint i = n - 5; i < n; i += 2)", UINT32_MAX - 1, 3, 1},
        {"for (uint i = n - 5; i < n; i += 2)", UINT32_MAX, 0, 0},
        {"for (uint i = n + 5; i > n; i -= 2)", 0, 0, 0},
        {"for (uint i = 0; i < n; i++) for (uint k = 0; k < n; k++)", 3000, 0, 0},
    };
    weft_device *device = open_faulty(NAMED_AS_A_GPU);
    weft_buffer *limits = test_buffer(device, &(uint32_t){7}, 4), *out = test_buffer(device, NULL, 8);
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        char source[256];
        snprintf(
            source, sizeof source,
            "kernel void k(const uint *limits, uint *out, uint n) { uint x = 1; %s x *= 3; out[dispatch_x()] = x; }",
            cases[i].loops);
        weft_kernel *kernel = test_compile(device, source);
        weft_error *error = NULL;
        atomic_store(variable_of("draws"), 0);
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(2), WEFT_ARGS(limits, out, cases[i].n), &error);
        weft_stream_synchronize(weft_device_stream(device), &error);
        if (!cases[i].turns) {
            TEST_ERROR(&error, WEFT_ERR_LIMIT, "WEFT_CAP_MAX_LOOP_TURNS");
            continue;
        }
        assert_null(error);
        assert_int_equal(atomic_load(variable_of("draws")), cases[i].draws);
        uint32_t power = 1;
        for (uint32_t turn = 0; turn < cases[i].turns; turn++) power *= 3;
        TEST_EXPECT(out, ((uint32_t[]){power, power}));
    }
    test_release_all();
    weft_device_release(device);
}

static void a_lost_context_fails_every_wait(void **state) {
    (void)state;
    weft_device *device = open_faulty(LOST_AT_DRAW);
    weft_stream *stream = weft_device_stream(device);
    weft_error *error = NULL;
    int x[4] = {0};
    weft_buffer *xs = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof x), &error);
    weft_event *event = weft_event_create(device, NULL, &error);
    weft_kernel *kernel = test_compile(device, doubling);
    for (int i = 0; i < 1000; i++) weft_dispatch(stream, kernel, WEFT_GRID(4), WEFT_ARGS(xs), NULL);
    weft_stream_signal(stream, event, &error);
    weft_event_synchronize(event, &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "context was lost", "other work made the GPU reset");
    weft_stream_synchronize(stream, &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "context was lost");
    weft_buffer_read(xs, 0, x, sizeof x, &error);
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "context was lost");
    assert_null(weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 4), &error));
    TEST_ERROR(&error, WEFT_ERR_DEVICE, "context was lost");
    weft_event_release(event);
    weft_buffer_release(xs);
    weft_device_release(device);

    device = open_faulty(NO_FAULT);
    expect_doubling(device);
    weft_device_release(device);
}

// The host has the very display that Weft uses.
static void the_hosts_context_is_left_alone(void **state) {
    (void)state;
    EGLDeviceEXT found;
    EGLint count;
    assert_true(((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &found, &count));
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, found, NULL);
    assert_true(eglInitialize(display, NULL, NULL));
    EGLContext context =
        eglCreateContext(display, EGL_NO_CONFIG_KHR, NULL, (const EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE});
    assert_true(eglMakeCurrent(display, NULL, NULL, context));
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glViewport(1, 2, 3, 4);

    weft_error *error = NULL;
    weft_device *device = weft_device_open("gles", &error);
    assert_true(weft_context_device_count(weft_device_context(device), "gles", &error) > 0);
    expect_doubling(device);
    test_release_all();
    weft_device_release(device);

    GLint bound, viewport[4];
    assert_ptr_equal(eglGetCurrentContext(), context);
    glGetIntegerv(GL_TEXTURE_BINDING_2D, &bound);
    glGetIntegerv(GL_VIEWPORT, viewport);
    assert_int_equal(bound, texture);
    assert_memory_equal(viewport, ((GLint[]){1, 2, 3, 4}), sizeof viewport);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    eglMakeCurrent(display, NULL, NULL, NULL);
    assert_true(eglDestroyContext(display, context)); // which a terminated display would refuse
    eglReleaseThread();
}

typedef struct user {
    pthread_t thread;
    weft_device *device;
    weft_error *error;
    int number;
} user;

static void *double_ten_times(void *argument) {
    user *u = argument;
    weft_kernel *kernel = weft_kernel_compile(u->device, WEFT_KERNEL_DESC(.source = doubling), &u->error);
    weft_stream *stream = weft_stream_create(u->device, NULL, &u->error);
    for (int i = 0; i < 10; i++) {
        weft_buffer *x =
            weft_buffer_create(u->device, WEFT_BUFFER_DESC(.size = sizeof(int), .data = &u->number), &u->error);
        weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(x), &u->error);
        weft_stream_download(stream, x, 0, &u->number, sizeof(int), &u->error);
        weft_buffer_release(x);
        weft_stream_synchronize(stream, &u->error);
    }
    weft_stream_release(stream);
    weft_kernel_release(kernel);
    return NULL;
}

static void any_thread_can_use_a_device(void **state) {
    user users[4];
    for (int i = 0; i < 4; i++) {
        users[i] = (user){.device = *state, .number = i + 1};
        assert_int_equal(pthread_create(&users[i].thread, NULL, double_ten_times, &users[i]), 0);
    }
    for (int i = 0; i < 4; i++) pthread_join(users[i].thread, NULL);
    for (int i = 0; i < 4; i++) {
        TEST_OK(users[i].error);
        assert_int_equal(users[i].number, 1024 * (i + 1));
    }
}

int run_driver_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_driver_is_named),
        cmocka_unit_test(the_smallest_device_works_and_states_its_limits),
        cmocka_unit_test(the_cache_serves_only_what_the_uniforms_hold),
        cmocka_unit_test(large_local_arrays_are_not_padded),
        cmocka_unit_test(a_kernel_too_long_for_the_driver_is_named),
        cmocka_unit_test(released_buffers_leave_no_textures),
        cmocka_unit_test(arrays_fuse_within_the_smallest_device),
        cmocka_unit_test(running_out_of_memory_leaves_the_device_usable),
        cmocka_unit_test(a_kernel_that_may_be_slow_is_submitted_in_parts),
        cmocka_unit_test(a_gpu_is_spared_a_long_thread),
        cmocka_unit_test(a_box_with_a_slow_thread_runs_again_in_parts),
        cmocka_unit_test(only_loops_that_are_sure_to_be_short_go_unwatched),
        cmocka_unit_test(a_lost_context_fails_every_wait),
        cmocka_unit_test(the_hosts_context_is_left_alone),
        cmocka_unit_test(any_thread_can_use_a_device),
    };
    return TEST_ON_DEVICE("gles", "the driver", tests);
}
