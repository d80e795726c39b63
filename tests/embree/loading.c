// Choosing a tracer, and what Embree may do to its host.
#include "embree/real.h"
#include "embree/scene.h"

#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

static const weft_ray down = {{0.3F, 0.3F, 2}, 0, {0, 0, -1}, INFINITY};

// With one variable set, unless `value` is NULL.
static weft_device *open_with(const char *variable, const char *value, const weft_device_desc *desc,
                              weft_error **error) {
    if (value) setenv(variable, value, 1);
    weft_device *device = weft_device_create(NULL, desc, error);
    unsetenv(variable);
    return device;
}

weft_device *open_embree(const char *file) {
    if (!dlopen(EMBREE_LIBRARY, RTLD_NOW)) skip();
    weft_error *error = NULL;
    weft_device *device = open_with("WEFT_EMBREE", file, WEFT_DEVICE_DESC(.name = "cpu"), &error);
    TEST_OK(error);
    assert_int_equal(weft_device_query(device, WEFT_CAP_RAY_TRACER), WEFT_TRACER_EMBREE);
    return device;
}

static weft_tracer tracer_with(const char *setting, const weft_device_desc *desc) {
    weft_error *error = NULL;
    weft_device *device = open_with("WEFT_TRACER", setting, desc, &error);
    TEST_OK(error);
    weft_tracer tracer = (weft_tracer)weft_device_query(device, WEFT_CAP_RAY_TRACER);
    weft_device_release(device);
    return tracer;
}

static void an_option_or_a_variable_forces_the_portable_tracer(void **state) {
    (void)state;
    weft_device_release(open_embree(NULL));
    assert_int_equal(tracer_with("native", WEFT_DEVICE_DESC(.name = "cpu")), WEFT_TRACER_EMBREE);
    assert_int_equal(tracer_with("", WEFT_DEVICE_DESC(.name = "cpu")), WEFT_TRACER_EMBREE);
    assert_int_equal(tracer_with("Portable", WEFT_DEVICE_DESC(.name = "cpu")), WEFT_TRACER_PORTABLE);
    assert_int_equal(tracer_with("native", WEFT_DEVICE_DESC(.name = "cpu", .portable_tracer = true)),
                     WEFT_TRACER_PORTABLE);
    assert_int_equal(tracer_with(NULL, WEFT_DEVICE_DESC(.name = "interp")), WEFT_TRACER_PORTABLE);
    weft_error *error = NULL;
    assert_null(open_with("WEFT_TRACER", "optix", NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_TRACER", "optix", "portable");
}

static void a_named_embree_that_will_not_do_is_an_error(void **state) {
    (void)state;
    weft_device_release(open_embree(NULL));
    const weft_device_desc *cpu = WEFT_DEVICE_DESC(.name = "cpu");
    weft_error *error = NULL;
    assert_null(open_with("WEFT_EMBREE", "no-such-embree.so", cpu, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_EMBREE", "no-such-embree.so");
    assert_null(open_with("WEFT_EMBREE", "libm.so.6", cpu, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_EMBREE", "rtcNewDevice");
    setenv("ODD_EMBREE", "without user geometries", 1);
    assert_null(open_with("WEFT_EMBREE", test_beside_program("libodd_embree.so"), cpu, &error));
    unsetenv("ODD_EMBREE");
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "without user geometries");
}

// On SSE4 too, so that gangs and packets have their other widths.
static void masks_work_with_an_embree_that_has_none(void **state) {
    (void)state;
    setenv("ODD_EMBREE", "maskless", 1);
    setenv("WEFT_CPU", "sse4", 1);
    void *device = open_embree(test_beside_program("libodd_embree.so"));
    unsetenv("WEFT_CPU");
    hits_agree_with_embree(&device);
    unsetenv("ODD_EMBREE");
    weft_device_release(device);
}

static void running_out_of_memory_is_an_error_and_loses_nothing(void **state) {
    (void)state;
    weft_device *device = open_embree(test_beside_program("libodd_embree.so"));
    weft_stream *stream = weft_device_stream(device);
    weft_kernel *closest = test_compile(device, closest_source);
    weft_geometry *sheet = make_sheet(device, 8, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);
    weft_accel_add(accel, sheet, (float[16]){1, [5] = 1, [10] = 1, [14] = 1, 1}, NULL);
    for (int of_accel = 0; of_accel < 2; of_accel++) {
        int allowed = 0;
        for (weft_status status = WEFT_ERR_OUT_OF_MEMORY; status; allowed++) {
            char text[16];
            snprintf(text, sizeof text, "%d", allowed);
            weft_error *error = NULL;
            setenv("ODD_EMBREE_ALLOCATIONS", text, 1);
            status = of_accel ? weft_stream_build_accel(stream, accel, WEFT_FORCE_REBUILD, &error)
                              : weft_stream_build_geometry(stream, sheet, WEFT_FORCE_REBUILD, &error);
            unsetenv("ODD_EMBREE_ALLOCATIONS");
            if (status) TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "Embree", of_accel ? "accel" : "mesh");
            weft_surface_hit hit;
            trace(device, closest, accel, &down, &hit, 1);
            assert_int_equal(hit.inst, of_accel && !status);
        }
        assert_true(allowed > 1);
    }
    weft_accel_release(accel);
    weft_geometry_release(sheet);
    weft_device_release(device);
}

static void the_hosts_floating_point_mode_is_left_alone(void **state) {
    (void)state;
    const unsigned usual = _mm_getcsr(), flags = _MM_EXCEPT_MASK;
    const unsigned odd = (usual | _MM_ROUND_UP) & ~(_MM_MASK_DIV_ZERO | _MM_MASK_OVERFLOW | flags);
    weft_device_release(open_embree(NULL));
    _mm_setcsr(odd);
    weft_device *device = open_embree(NULL);
    weft_geometry *sheet = make_sheet(device, 64, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);
    weft_geometry_release(sheet);
    unsigned after = _mm_getcsr();
    _mm_setcsr(usual);
    assert_int_equal(after & ~flags, odd);
    weft_surface_hit hit;
    trace(device, test_compile(device, closest_source), accel, &down, &hit, 1);
    assert_float_equal(hit.committed_ray_t, 2, 1e-6);
    weft_accel_release(accel);
    weft_device_release(device);
}

// ---- The cache ----

static bool has_loaded(const char *library) {
    FILE *maps = fopen("/proc/self/maps", "re");
    bool found = false;
    for (char line[PATH_MAX]; maps && fgets(line, sizeof line, maps);) found |= strstr(line, library) != NULL;
    if (maps) fclose(maps);
    return found;
}

// Yields how many kernels it compiled.
static uint64_t trace_with_cache_in(const char *folder) {
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.data_directory = folder), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "cpu"), &error);
    weft_kernel *closest = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = closest_source), &error);
    TEST_OK(error);
    weft_geometry *sheet = make_sheet(device, 2, 0, NULL);
    weft_accel *accel = make_accel_of(device, sheet);
    weft_surface_hit hit;
    trace(device, closest, accel, &down, &hit, 1);
    assert_float_equal(hit.committed_ray_t, 2, 1e-6);
    uint64_t compiles = weft_device_query(device, WEFT_STAT_COMPILES);
    test_release_all();
    weft_accel_release(accel);
    weft_geometry_release(sheet);
    weft_kernel_release(closest);
    weft_device_release(device);
    weft_context_release(context);
    return compiles;
}

int trace_from_the_cache(const char *folder) {
    weft_device *device = weft_device_open("cpu", NULL);
    bool was_eager = has_loaded("libembree");
    weft_device_release(device);
    return was_eager || trace_with_cache_in(folder) || has_loaded("libLLVM") || !has_loaded("libembree");
}

static void another_process_traces_from_the_cache_without_llvm(void **state) {
    (void)state;
    weft_device_release(open_embree(NULL));
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/own-cache", test_directory());
    assert_int_equal(trace_with_cache_in(folder), 1);
    pid_t child;
    int status = -1;
    assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"test", folder, NULL}, environ), 0);
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);

    setenv("WEFT_TRACER", "portable", 1);
    uint64_t compiles = trace_with_cache_in(folder);
    unsetenv("WEFT_TRACER");
    assert_int_equal(compiles, 1);
}

int run_loading_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_option_or_a_variable_forces_the_portable_tracer),
        cmocka_unit_test(a_named_embree_that_will_not_do_is_an_error),
        cmocka_unit_test(masks_work_with_an_embree_that_has_none),
        cmocka_unit_test(running_out_of_memory_is_an_error_and_loses_nothing),
        cmocka_unit_test(the_hosts_floating_point_mode_is_left_alone),
        cmocka_unit_test(another_process_traces_from_the_cache_without_llvm),
    };
    unsetenv("WEFT_TRACER");
    return TEST_ON_DEVICE("cpu", "loading", tests);
}
