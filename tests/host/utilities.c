// The log, the clock, blobs, dynamic modules and pools.
#include "support/harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 8 };

static void on_threads(void *(*run)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, run, argument), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

// ---- Log ----

typedef struct record {
    int count;
    weft_log_level level;
    char text[8192];
} record;

static void remember(weft_log_level level, const char *message, void *user) {
    record *last = user;
    last->count++;
    last->level = level;
    snprintf(last->text, sizeof last->text, "%s", message);
}

static weft_context *logging_to(record *last, weft_log_level level) {
    return weft_context_create(WEFT_CONTEXT_DESC(.log = remember, .log_user = last, .log_level = level), NULL);
}

static void a_level_hides_what_is_below_it(void **state) {
    (void)state;
    record last = {0};
    weft_context *context = logging_to(&last, WEFT_LOG_ERROR);
    weft_error *error = NULL;
    for (weft_log_level lowest = WEFT_LOG_VERBOSE; lowest <= WEFT_LOG_ERROR; lowest++) {
        assert_int_equal(weft_context_set_log_level(context, lowest, &error), WEFT_OK);
        for (weft_log_level level = WEFT_LOG_VERBOSE; level <= WEFT_LOG_ERROR; level++) {
            last.level = 0;
            WEFT_LOG(context, level, "hello");
            assert_int_equal(last.level, level >= lowest ? level : 0);
        }
    }
    weft_context_set_log_level(context, 5, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "5", "no level");
    weft_context_set_log_level(NULL, WEFT_LOG_INFO, &error);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no context");
    assert_int_equal(weft_context_log_level(context), WEFT_LOG_ERROR);

    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = "interp"), &error);
    WEFT_LOG(weft_device_context(device), 99, "by way of the device");
    assert_string_equal(last.text, "by way of the device");
    assert_int_equal(last.level, WEFT_LOG_ERROR);
    weft_device_release(device);
    weft_context_release(context);
}

static void messages_are_formatted_and_placed(void **state) {
    (void)state;
    record last = {0};
    weft_context *context = logging_to(&last, WEFT_LOG_INFO);
    WEFT_LOG(context, WEFT_LOG_INFO, "%d %s in %.1f ms", 3, "frames", 2.5);
    assert_string_equal(last.text, "3 frames in 2.5 ms");
    weft_log_write(context, WEFT_LOG_INFO, "100%s.c", 12, "%n stays text");
    assert_string_equal(last.text, "100%s.c:12: %n stays text");
    weft_log_write(context, WEFT_LOG_INFO, "a.c", 0, NULL);
    assert_string_equal(last.text, "a.c: ");
    WEFT_LOG(context, WEFT_LOG_INFO, "%5000d", 1);
    assert_int_equal(strlen(last.text), 5000);
    char expected[1024];
    snprintf(expected, sizeof expected, "%s:%d: here", __FILE__, __LINE__ + 1);
    WEFT_LOG_HERE(context, WEFT_LOG_INFO, "here");
    assert_string_equal(last.text, expected);
    weft_context_release(context);
}

static weft_log_level level_with(const char *variable, weft_log_level asked, record *last) {
    setenv("WEFT_LOG", variable, 1);
    weft_context *context = logging_to(last, asked);
    weft_log_level level = weft_context_log_level(context);
    weft_context_release(context);
    unsetenv("WEFT_LOG");
    return level;
}

static void the_environment_sets_the_starting_level(void **state) {
    (void)state;
    record last = {0};
    assert_int_equal(level_with("", 0, &last), WEFT_LOG_WARNING);
    assert_int_equal(level_with("Verbose", 0, &last), WEFT_LOG_VERBOSE);
    assert_int_equal(level_with("verbose", WEFT_LOG_INFO, &last), WEFT_LOG_INFO);
    assert_int_equal(last.count, 0);
    assert_int_equal(level_with("loud", 0, &last), WEFT_LOG_WARNING);
    assert_non_null(strstr(last.text, "WEFT_LOG is 'loud'"));
}

static void no_context_means_standard_error(void **state) {
    (void)state;
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    setenv("WEFT_LOG", "info", 1);
    WEFT_LOG(NULL, WEFT_LOG_VERBOSE, "hidden");
    WEFT_LOG(NULL, WEFT_LOG_INFO, "shown %d", 1);
    unsetenv("WEFT_LOG");
    dup2(saved, STDERR_FILENO);
    close(saved);
    char text[64] = "";
    assert_true(pread(fileno(file), text, sizeof text - 1, 0) > 0);
    assert_string_equal(text, "weft: info: shown 1\n");
    fclose(file);
}

static atomic_int errors_logged;

static void count_errors(weft_log_level level, const char *message, void *user) {
    (void)user;
    errors_logged += level == WEFT_LOG_ERROR && !strcmp(message, "whole 42");
}

static void *log_and_change_level(void *context) {
    for (uint32_t i = 0; i < 100; i++) {
        weft_context_set_log_level(context, WEFT_LOG_VERBOSE + i % 4, NULL);
        WEFT_LOG(context, WEFT_LOG_ERROR, "whole %d", 42);
    }
    return NULL;
}

static void threads_share_a_log(void **state) {
    (void)state;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = count_errors), NULL);
    on_threads(log_and_change_level, context);
    assert_int_equal(errors_logged, THREADS * 100);
    weft_context_release(context);
}

// ---- Clock ----

static double system_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Each bound holds however slow the machine is.
static void only_tic_restarts_a_clock(void **state) {
    (void)state;
    double before = system_milliseconds(), rounding = 1e-3;
    weft_clock stopwatch = weft_clock_start();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    double first = weft_clock_toc(&stopwatch), second = weft_clock_toc(&stopwatch);
    assert_true(first >= 20 && second >= first && second <= system_milliseconds() - before + rounding);
    before = system_milliseconds();
    weft_clock_tic(&stopwatch);
    double restarted = weft_clock_toc(&stopwatch);
    assert_true(restarted >= 0 && restarted <= system_milliseconds() - before + rounding);
}

// ---- Blob ----

static void count_disposals(void *data, void *count) { *(int *)count += *(char *)data == 'a'; }

static void a_blob_disposes_exactly_once(void **state) {
    (void)state;
    char data[] = "abc";
    int disposals = 0;
    weft_blob *blob = weft_blob_create(data, 3, count_disposals, &disposals, NULL);
    assert_true(weft_blob_data(blob) == data && weft_blob_size(blob) == 3);
    weft_blob_retain(blob);
    weft_blob_release(blob);
    assert_int_equal(disposals, 0);
    weft_blob_release(blob);
    assert_int_equal(disposals, 1);
    weft_blob_release(weft_blob_create(data, 3, NULL, NULL, NULL));

    weft_error *error = NULL;
    weft_pool_create(NULL, &error);
    assert_null(weft_blob_create(data, 3, count_disposals, &disposals, &error));
    assert_int_equal(disposals, 2);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "object_size");
}

// ---- Dynamic modules ----

static void a_module_is_found_called_and_unloaded(void **state) {
    (void)state;
    weft_error *error = NULL;
    char alias[4096]; // where the system would never look
    snprintf(alias, sizeof alias, "%s/libalias.so", test_directory());
    assert_int_equal(symlink(test_beside_program("libplugin.so"), alias), 0);
    const char *names[] = {"alias", "libalias.so", NULL};
    for (size_t i = 0; i < TEST_COUNT(names); i++) {
        weft_dynamic_module *module =
            names[i] ? weft_dynamic_module_load(names[i], 2,
                                                (const char *[]){test_beside_program(""), test_directory()}, &error)
                     : weft_dynamic_module_load(test_beside_program("libplugin.so"), 0, NULL, &error);
        int (*triple)(int) = (int (*)(int))weft_dynamic_module_function(module, "triple", &error);
        const int *calls = weft_dynamic_module_address(module, "calls", &error);
        TEST_OK(error);
        weft_dynamic_module_retain(module);
        weft_dynamic_module_release(module);
        assert_int_equal(triple(14), 42);
        assert_int_equal(*calls, 1); // it would count on, had the last round left it loaded
        weft_dynamic_module_release(module);
    }
    weft_dynamic_module *math = weft_dynamic_module_load("libm.so.6", 0, NULL, &error);
    double (*root)(double) = (double (*)(double))weft_dynamic_module_function(math, "sqrt", &error);
    TEST_OK(error);
    assert_true(root(9) == 3);
    weft_dynamic_module_release(math);
}

static void what_is_missing_is_an_error(void **state) {
    (void)state;
    weft_error *error = NULL;
    const char *directory = test_beside_program("");
    assert_null(weft_dynamic_module_load("no.such", 1, &directory, &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'no.such'", "libno.such.so", directory);
    assert_null(weft_dynamic_module_load("broken_plugin", 1, &directory, &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "libbroken_plugin.so", "absent");
    assert_null(weft_dynamic_module_load("", 0, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "name");
    assert_null(weft_dynamic_module_load("plugin", 1, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "directory");
    assert_null(weft_dynamic_module_address(NULL, "calls", &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no module");

    weft_dynamic_module *module = weft_dynamic_module_load("plugin", 1, &directory, &error);
    assert_true(!weft_dynamic_module_function(module, "quadruple", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "libplugin.so", "quadruple");
    weft_dynamic_module_release(module);
}

// ---- Pools ----

static void check_pool(size_t size, uint32_t alignment, uintptr_t expected_alignment) {
    enum { COUNT = 600 };
    unsigned char *objects[COUNT], expected[5000] = {0};
    weft_pool *pool =
        weft_pool_create(WEFT_POOL_DESC(.object_size = size, .alignment = alignment, .unlocked = size % 2), NULL);
    for (int i = 0; i < COUNT; i++) {
        objects[i] = weft_pool_allocate(pool, NULL);
        assert_int_equal((uintptr_t)objects[i] % expected_alignment, 0);
        memset(objects[i], i, size);
    }
    for (int i = 1; i < COUNT; i += 2) weft_pool_free(pool, objects[i]);
    for (int i = 1; i < COUNT; i += 2) {
        unsigned char *again = weft_pool_allocate(pool, NULL);
        assert_memory_equal(again, expected, size);
        int slot = 1;
        while (slot < COUNT && objects[slot] != again) slot += 2;
        assert_true(slot < COUNT);
        objects[slot] = NULL;
    }
    for (int i = 0; i < COUNT; i += 2) assert_memory_equal(objects[i], memset(expected, i, size), size);
    weft_pool_free(pool, NULL);
    weft_pool_release(pool);
}

static void a_pool_reuses_slots_and_leaves_live_objects_alone(void **state) {
    (void)state;
    check_pool(1, 1, 1);
    check_pool(24, 0, 8);
    check_pool(48, 0, 16);
    check_pool(100, 256, 256);
    check_pool(4999, 0, 1);
}

static atomic_int objects_trampled;

static void *churn(void *pool) {
    void **held[64] = {0};
    for (size_t i = 0; i < 20000; i++) {
        void ***place = &held[i * i % 61];
        if (*place && **place != place) objects_trampled++;
        weft_pool_free(pool, *place);
        *place = weft_pool_allocate(pool, NULL);
        **place = place;
    }
    return NULL;
}

static void threads_share_a_pool(void **state) {
    (void)state;
    weft_pool *pool = weft_pool_create(WEFT_POOL_DESC(.object_size = sizeof(void *)), NULL);
    on_threads(churn, pool);
    assert_int_equal(objects_trampled, 0);
    weft_pool_release(pool);
}

static void a_pool_refuses_bad_sizes(void **state) {
    (void)state;
    weft_error *error = NULL;
    assert_null(weft_pool_create(WEFT_POOL_DESC(.object_size = UINT64_MAX), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "object_size", "1073741824");
    assert_null(weft_pool_create(WEFT_POOL_DESC(.object_size = 8, .alignment = 24), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "24", "power of two");
    assert_null(weft_pool_allocate(NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no pool");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_level_hides_what_is_below_it),
        cmocka_unit_test(messages_are_formatted_and_placed),
        cmocka_unit_test(the_environment_sets_the_starting_level),
        cmocka_unit_test(no_context_means_standard_error),
        cmocka_unit_test(threads_share_a_log),
        cmocka_unit_test(only_tic_restarts_a_clock),
        cmocka_unit_test(a_blob_disposes_exactly_once),
        cmocka_unit_test(a_module_is_found_called_and_unloaded),
        cmocka_unit_test(what_is_missing_is_an_error),
        cmocka_unit_test(a_pool_reuses_slots_and_leaves_live_objects_alone),
        cmocka_unit_test(threads_share_a_pool),
        cmocka_unit_test(a_pool_refuses_bad_sizes),
    };
    return TEST_ONCE("host utilities", tests);
}
