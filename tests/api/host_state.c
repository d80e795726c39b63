// Weft neither depends on the state of its host's process nor disturbs it.
#include "support/harness.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40, EXCEPTION_FLAGS = 0x3F };

static void flush_subnormals(void) { _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO); }
static unsigned float_controls(void) { return (_mm_getcsr() & ~EXCEPTION_FLAGS) | (unsigned)fegetround() << 16; }
#else
static void flush_subnormals(void) {}
static unsigned float_controls(void) { return (unsigned)fegetround(); }
#endif

enum { RESULTS = 8, COUNT = 20000 }; // enough threads to reach the workers

// Each result is made at another stage: running, folding, reading source, and passing arguments.
static const char *const float_source = WEFT_SOURCE(
    kernel void k(float tiny, float tenth, float odd, float one, float *all) {
        float *out = all + dispatch_x() * 8;
        out[0] = tiny * 0.5f;
        out[1] = one / 3;
        out[2] = one + tiny;
        out[3] = 0x1p-126f / 4;
        out[4] = 1.0f + 0x1p-30f;
        out[5] = 0.7f;
        out[6] = tenth;
        out[7] = odd;
    }
);

static void results_ignore_the_hosts_float_mode(void **state) {
    TEST_NEED(*state, WEFT_CAP_SUBNORMALS);
    static const float expected[RESULTS] = {0x1p-141F,      0x1.555556p-2F, 1,       0x1p-128F, 1,
                                            0x1.666666p-1F, 0x1.99999ap-4F, 16777216};
    static const int roundings[] = {FE_UPWARD, FE_TOWARDZERO};
    static float results[COUNT][RESULTS];
    for (size_t i = 0; i < TEST_COUNT(roundings); i++) {
        volatile float tiny = 0x1p-140F;
        fenv_t usual;
        fegetenv(&usual);
        fesetround(roundings[i]);
        flush_subnormals();
        unsigned before = float_controls();

        // A new device, whose threads inherit the mode.
        weft_error *error = NULL;
        weft_device *device = weft_device_open(weft_device_backend(*state), &error);
        weft_kernel *kernel =
            weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = float_source, .no_cache = true), &error);
        weft_buffer *out = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof results), &error);
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(COUNT), WEFT_ARGS(tiny, 0.1, 16777217, 1, out),
                      &error);
        weft_buffer_read(out, 0, results, sizeof results, &error);
        weft_buffer_release(out);
        weft_kernel_release(kernel);
        weft_device_release(device);

        unsigned after = float_controls();
        fesetenv(&usual);
        TEST_OK(error);
        assert_int_equal(after, before);
        for (size_t j = 0; j < COUNT; j++) assert_memory_equal(results[j], expected, sizeof expected);
    }
}

static void trapping_hosts_survive(void **state) {
    uint32_t infinities[] = {0x7F800000, 0x7F800000, 0x7F800000};
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
    weft_device *device = weft_device_open(weft_device_backend(*state), NULL);
    weft_buffer *out = test_buffer(device, NULL, sizeof infinities);
    const char *source = "kernel void k(float huge, float *x) { x[0] = 1 / x[0]; x[1] = 1.0f / 0.0f; x[2] = huge; }";
    test_run(device, test_compile(device, source), WEFT_GRID(1), WEFT_ARGS(1e300, out));
    weft_device_release(device);
    fedisableexcept(FE_ALL_EXCEPT);
    TEST_EXPECT(out, infinities);
}

static void keep_busy(weft_device *device) {
    weft_kernel *kernel = test_compile(device, "kernel void k(int *x) { x[dispatch_x()]++; }");
    test_run(device, kernel, WEFT_GRID(COUNT), WEFT_ARGS(test_buffer(device, NULL, COUNT * sizeof(int))));
}

// A program that takes a signal with sigwait() would be killed if any other thread had it open.
static void threads_take_no_signals(void **state) {
    keep_busy(*state);
    sigset_t user, usual;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &user, &usual);
    kill(getpid(), SIGUSR1);
    keep_busy(*state);
    int taken = 0;
    sigwait(&user, &taken);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    assert_int_equal(taken, SIGUSR1);
}

static int entries_in(const char *folder) {
    DIR *listing = opendir(folder);
    int count = 0;
    while (listing && readdir(listing)) count++;
    if (listing) closedir(listing);
    return count;
}

static void closed_devices_leave_nothing_behind(void **state) {
    int threads = entries_in("/proc/self/task"), files = entries_in("/proc/self/fd");
    for (int i = 0; i < 10; i++) {
        weft_device *device =
            weft_device_create(NULL, WEFT_DEVICE_DESC(.name = weft_device_backend(*state), .thread_count = 4), NULL);
        keep_busy(device);
        test_release_all();
        weft_device_release(device);
    }
    // A thread stays listed for a moment after it is joined.
    for (int i = 0; i < 1000 && entries_in("/proc/self/task") > threads; i++) usleep(5000);
    assert_in_range(entries_in("/proc/self/task"), 3, threads);
    assert_int_equal(entries_in("/proc/self/fd"), files);
}

int main(void) {
    const struct CMUnitTest each[] = {
        cmocka_unit_test(results_ignore_the_hosts_float_mode),
        cmocka_unit_test(trapping_hosts_survive),
    };
    // First, since a GPU's driver has threads of its own.
    const struct CMUnitTest host[] = {
        cmocka_unit_test(threads_take_no_signals),
        cmocka_unit_test(closed_devices_leave_nothing_behind),
    };
    int failed = TEST_ON_DEVICE("interp", "host threads", host);
    failed |= TEST_ON_DEVICE("cpu", "host threads", host);
    return failed | TEST_ON_EVERY_DEVICE("floating-point modes", each);
}
