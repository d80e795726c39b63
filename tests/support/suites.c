// Choosing the devices, and running a suite on each.
#include "support/suites.h"

#include "support/harness.h"

#include <errno.h>
#include <fenv.h>
#include <fnmatch.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <locale.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAME_SIZE = 160, OPEN_FOLDERS = 16 };

static const char *const every_backend[] = {"interp", "cpu", "cuda"};

// Sanitizers see nothing of a driver's work, so in such a build these run only their own tests.
static const char *const shader_backends[] = {"vulkan", "webgpu", "gles"};
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool sanitized = true;
#else
static const bool sanitized = false;
#endif

static const struct {
    const char *backends, *tests;
    unsigned one_in;
} samples[] = {
#define SAMPLE(backends, tests, one_in) {backends, tests, one_in},
#include "samples.def"
    SAMPLE("*", "*", 1)
#undef SAMPLE
};

static char directory[PATH_MAX];
static pid_t directory_owner;
static weft_device *reference;
static bool is_repeat;      // of a suite, in another mode
static bool is_portable;    // the tracer that devices are opened with
static weft_error *absence; // why the suite that is running has no device

// The one suite to run, on one tracer, in a process that run_in_child() started.
static const char *child_suite(void) { return getenv("WEFT_TEST_CHILD_SUITE"); }

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_directory(void) {
    if (getpid() == directory_owner) nftw(directory, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

// In CI, a missing layer is a failure.
static void validate_vulkan(void) {
    char settings[PATH_MAX];
    if (!getenv("CI") && access("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json", F_OK)) return;
    if (realpath("tests/support/vk_layer_settings.txt", settings)) setenv("VK_LAYER_SETTINGS_PATH", settings, 0);
    setenv("WEFT_VULKAN_LAYER", "VK_LAYER_KHRONOS_validation", 0);
}

// The programs that test how LLVM is found and loaded get the real one.
static void use_llvm_memo(void) {
    const char *memo = getenv("WEFT_TEST_LLVM_MEMO");
    if (memo && fnmatch("test_@(api_cache|api_devices|cpu_*)", program_invocation_short_name, FNM_EXTMATCH))
        setenv("WEFT_LLVM", memo, 0);
}

const char *test_directory(void) {
    if (directory_owner) return directory;
    const char *parent = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/weft-test-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(directory)) {
        perror(directory);
        exit(EXIT_FAILURE);
    }
    directory_owner = getpid();
    atexit(remove_directory);
    setenv("XDG_CACHE_HOME", directory, 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    // The fetched driver takes seconds to compile its own shaders that build trees. So the programs share those,
    // and it does not optimise.
    if (child_suite()) setenv("MESA_SHADER_CACHE_DIR", "build/conda/shader-cache", 1);
    if (child_suite() && !getenv("WEFT_TEST_FULL")) setenv("GALLIVM_PERF", "nopt", 0);
    setenv("MESA_SHADER_CACHE_DISABLE", child_suite() ? "false" : "true", 1);
    // That spares a third of llvmpipe's time. A back end's own tests keep the optimiser, whose faults they know of.
    if (sanitized || fnmatch("test_@(vulkan|webgpu|gles)", program_invocation_short_name, FNM_EXTMATCH))
        setenv("GALLIVM_PERF", "nopt", 0);
    if (child_suite()) unsetenv("GALLIVM_PERF");
    validate_vulkan();
    use_llvm_memo();
    unsetenv("WEFT_CACHE");
    unsetenv("WEFT_DEVICE");
    return directory;
}

weft_device *test_reference_device(void) {
    weft_error *error = NULL;
    if (!reference) reference = weft_device_open("interp", &error);
    TEST_OK(error);
    return reference;
}

static void skip_for_absence(void **state) {
    (void)state;
    skip();
}

static void fail_for_absence(void **state) {
    (void)state;
    fail_msg("%s", weft_error_message(absence));
}

static int release_objects(void **state) {
    (void)state;
    fesetenv(FE_DFL_ENV); // a test that is skipped or fails midway has not set these back
    setlocale(LC_NUMERIC, "C");
    test_release_all();
    return 0;
}

bool test_is_sampling(void) {
    if (!test_suite_device || getenv("WEFT_TEST_FULL") || weft_device_query(test_suite_device, WEFT_CAP_GPU))
        return false;
    for (size_t i = 0; i < TEST_COUNT(shader_backends); i++)
        if (!strcmp(weft_device_backend(test_suite_device), shader_backends[i])) return true;
    return false;
}

static bool is_in_sample(const char *label, const char *test) {
    static unsigned seen[TEST_COUNT(samples)];
    if (is_repeat && test_is_sampling()) return false;
    bool is_fetched = child_suite() && !getenv("WEFT_TEST_FULL");
    if ((!test_is_sampling() && !is_fetched) || getenv("WEFT_TEST_FILTER")) return true;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s/%s", program_invocation_short_name, test);
    size_t i = 0;
    while (fnmatch(samples[i].backends, is_fetched ? label : weft_device_backend(test_suite_device), FNM_EXTMATCH) ||
           fnmatch(samples[i].tests, name, FNM_EXTMATCH))
        i++;
    return samples[i].one_in && seen[i]++ % samples[i].one_in == 0;
}

// `stand_in`, unless NULL, runs in place of each test.
static int run_suite(const char *prefix, const char *suite, const struct CMUnitTest *tests, size_t count,
                     weft_device *device, CMUnitTestFunction stand_in) {
    struct CMUnitTest *copies = calloc(count, sizeof *copies);
    char(*names)[NAME_SIZE] = calloc(count + 1, sizeof *names);
    if (!copies || !names) abort();
    test_suite_device = device;
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_in_sample(prefix, tests[i].name)) continue;
        snprintf(names[i], NAME_SIZE, "%s%s%s", prefix, *prefix ? "/" : "", tests[i].name);
        copies[chosen++] = (struct CMUnitTest){.name = names[i],
                                               .test_func = stand_in ? stand_in : tests[i].test_func,
                                               .teardown_func = release_objects,
                                               .initial_state = device ? device : tests[i].initial_state};
    }
    snprintf(names[count], NAME_SIZE, "%s%s%s", suite, *prefix ? " on " : "", prefix);
    const char *filter = getenv("WEFT_TEST_FILTER");
    if (filter && *filter) cmocka_set_test_filter(filter);
    int failures = _cmocka_run_group_tests(names[count], copies, chosen, NULL, NULL);
    test_suite_device = NULL;
    weft_device_release(reference);
    reference = NULL;
    free(copies);
    free(names);
    return failures != 0;
}

// Releases the device. Without one, `absence` says why.
static int run_opened(const char *backend, weft_device *device, bool required, const char *suite,
                      const struct CMUnitTest *tests, size_t count) {
    CMUnitTestFunction stand_in = NULL;
    if (device) {
        printf("%s on %s: %s\n", suite, backend, weft_device_model(device));
    } else {
        // A device that is there but broken is never skipped.
        bool skipped = !required && weft_error_status(absence) == WEFT_ERR_NOT_FOUND;
        printf("%s on %s is %s: %s\n", suite, backend, skipped ? "skipped" : "impossible", weft_error_message(absence));
        stand_in = skipped ? skip_for_absence : fail_for_absence;
    }
    int failed = run_suite(backend, suite, tests, count, device, stand_in);
    weft_device_release(device);
    weft_error_release(absence);
    absence = NULL;
    return failed;
}

static int run_on(const char *backend, bool required, const char *suite, const struct CMUnitTest *tests, size_t count) {
    if (child_suite()) return 0;
    test_directory();
    weft_device *device =
        weft_device_create(NULL, WEFT_DEVICE_DESC(.name = backend, .portable_tracer = is_portable), &absence);
    return run_opened(backend, device, required, suite, tests, count);
}

// Runs on those that WEFT_TEST_DEVICES names, or with `only` on that one among them.
static int run_on_chosen(const char *only, const char *suite, const struct CMUnitTest *tests, size_t count) {
    char chosen[NAME_SIZE], *rest = NULL;
    snprintf(chosen, sizeof chosen, "%s", getenv("WEFT_TEST_DEVICES"));
    int failed = 0;
    for (char *name = strtok_r(chosen, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        if (!only || !strcmp(name, only)) failed |= run_on(name, true, suite, tests, count);
    return failed;
}

static bool devices_are_chosen(void) {
    const char *chosen = getenv("WEFT_TEST_DEVICES");
    return chosen && chosen[strspn(chosen, ", ")];
}

static bool is_built_in(const char *backend) {
    weft_context *context = weft_context_create(NULL, NULL);
    bool found = false;
    for (uint32_t i = 0; i < weft_context_backend_count(context); i++)
        found |= !strcmp(weft_context_backend_name(context, i), backend);
    weft_context_release(context);
    return found;
}

int test_on_every_device(const char *suite, const struct CMUnitTest *tests, size_t count) {
    if (devices_are_chosen()) return run_on_chosen(NULL, suite, tests, count);
    int failed = 0;
    for (size_t i = 0; i < TEST_COUNT(every_backend); i++)
        failed |= run_on(every_backend[i], false, suite, tests, count);
    for (size_t i = 0; !sanitized && (!is_repeat || getenv("WEFT_TEST_FULL")) && i < TEST_COUNT(shader_backends); i++)
        if (is_built_in(shader_backends[i])) failed |= run_on(shader_backends[i], false, suite, tests, count);
    return failed;
}

int test_again_on_every_device(const char *suite, const struct CMUnitTest *tests, size_t count) {
    is_repeat = true;
    int failed = test_on_every_device(suite, tests, count);
    is_repeat = false;
    return failed;
}

int test_on_device(const char *backend, const char *suite, const struct CMUnitTest *tests, size_t count) {
    return devices_are_chosen() ? run_on_chosen(backend, suite, tests, count)
                                : run_on(backend, false, suite, tests, count);
}

static bool is_wanted(const char *backend) {
    const char *chosen = getenv("WEFT_TEST_DEVICES");
    return chosen && devices_are_chosen() ? strstr(chosen, backend) != NULL : !sanitized || strcmp(backend, "cpu") == 0;
}

static bool is_left_out(const char *tracers) {
    const char *setting = getenv("WEFT_TRACER");
    return setting && *setting && strcmp(setting, tracers) != 0;
}

int test_on_portable_tracers(const char *suite, const struct CMUnitTest *tests, size_t count) {
    if (is_left_out("portable")) return 0;
    is_portable = true;
    int failed = test_on_every_device(suite, tests, count);
    is_portable = false;
    return failed;
}

// NULL, with an `absence`, unless the device has a tracer of its own.
static weft_device *open_with_tracer(const char *backend) {
    weft_device *device = weft_device_open(backend, &absence);
    if (!device || weft_device_query(device, WEFT_CAP_RAY_TRACER) != WEFT_TRACER_PORTABLE) return device;
    weft_device_release(device);
    weft_error_raise(WEFT_ERR_NOT_FOUND, "the device has only the portable tracer", &absence);
    return NULL;
}

// What scripts/setup fetches has its own versions of the system's libraries, and a process keeps whichever it loads
// first. So the program starts again, with `variable` naming the file that matches `pattern`.
static int run_in_child(const char *label, const char *backend, const char *variable, const char *pattern,
                        const char *suite, const struct CMUnitTest *tests, size_t count) {
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found)) {
        printf("%s on %s is skipped: scripts/setup fetches it only with conda or mamba\n", suite, label);
        return run_suite(label, suite, tests, count, NULL, skip_for_absence);
    }
    char settings[3][PATH_MAX], program[PATH_MAX] = "";
    snprintf(settings[0], PATH_MAX, "%s=%s", variable, found.gl_pathv[0]);
    snprintf(settings[1], PATH_MAX, "WEFT_TEST_DEVICES=%s", backend);
    snprintf(settings[2], PATH_MAX, "WEFT_TEST_CHILD_SUITE=%s", suite);
    globfree(&found);
    char *words[] = {"env", settings[0], settings[1], settings[2], program, NULL};
    pid_t child;
    int status = -1;
    fflush(NULL);
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
        !posix_spawnp(&child, words[0], NULL, NULL, words, environ))
        waitpid(child, &status, 0);
    return status != 0;
}

// A sanitizer has loaded the system's C++ runtime before the program starts.
static int run_on_embrees(const char *suite, const struct CMUnitTest *tests, size_t count) {
    int failed =
        run_opened(child_suite() ? "embree4" : "embree", open_with_tracer("cpu"), child_suite(), suite, tests, count);
    if (child_suite() || sanitized) return failed;
    return failed |
           run_in_child("embree4", "cpu", "WEFT_EMBREE", "build/conda/lib/libembree4.so.4", suite, tests, count);
}

static int run_on_ray_queries(const char *suite, const struct CMUnitTest *tests, size_t count) {
    weft_device *device = open_with_tracer("vulkan");
    if (device || child_suite()) return run_opened("ray_queries", device, true, suite, tests, count);
    weft_error_release(absence);
    absence = NULL;
    return run_in_child("ray_queries", "vulkan", "VK_DRIVER_FILES", "build/conda/share/vulkan/icd.d/lvp_icd*.json",
                        suite, tests, count);
}

int test_on_native_tracers(const char *suite, const struct CMUnitTest *tests, size_t count) {
    if (is_left_out("native") || (child_suite() && strcmp(child_suite(), suite) != 0)) return 0;
    test_directory();
    int failed = is_wanted("cpu") && run_on_embrees(suite, tests, count);
    return failed | (is_wanted("vulkan") && run_on_ray_queries(suite, tests, count));
}

int test_on_every_tracer(const char *suite, const struct CMUnitTest *tests, size_t count) {
    int failed = test_on_portable_tracers(suite, tests, count);
    return failed | test_on_native_tracers(suite, tests, count);
}

int test_on_mock_gpu(const char *suite, const struct CMUnitTest *tests, size_t count) {
    if (devices_are_chosen()) return 0;
    test_directory();
    setenv("WEFT_CUDA_DRIVER", test_beside_program("libmock_cuda.so"), 1);
    weft_device *device = weft_device_open("cuda", &absence);
    int failed = run_suite("mock", suite, tests, count, device, device ? NULL : fail_for_absence);
    unsetenv("WEFT_CUDA_DRIVER");
    weft_device_release(device);
    weft_error_release(absence);
    absence = NULL;
    return failed;
}

int test_once(const char *suite, const struct CMUnitTest *tests, size_t count) {
    if (child_suite() || getenv("WEFT_TEST_ONLY_ON_DEVICES")) return 0;
    test_directory();
    return run_suite("", suite, tests, count, NULL, NULL);
}
