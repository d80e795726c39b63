// The rules of ray tracing, on every back end and tracer.
//
// The portable tracer is slow to compile for any device but interp. So unless WEFT_TEST_FULL is set, those leave out a
// few tests that have kernels of their own, and in a sanitized build all of them.
#include "rays/stage.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TESTS = 64 };

typedef struct test_list {
    struct CMUnitTest items[MOST_TESTS];
    size_t count;
} test_list;

static bool is_costly(const char *name) {
#ifdef __SANITIZE_ADDRESS__
    return name != NULL;
#else
    return strstr(name, "query_any") || strstr(name, "a_curve_that") || strstr(name, "a_capture") ||
           strstr(name, "share_their_points");
#endif
}

static void add(test_list *list, const struct CMUnitTest *test) {
    if (list->count == MOST_TESTS) abort();
    list->items[list->count++] = *test;
}

int main(void) {
    const struct CMUnitTest *const files[] = {hit_tests, query_tests, change_tests, order_tests};
    static test_list all, cheap, costly;
    for (size_t i = 0; i < TEST_COUNT(files); i++)
        for (const struct CMUnitTest *test = files[i]; test->name; test++) {
            add(&all, test);
            add(is_costly(test->name) && !getenv("WEFT_TEST_FULL") ? &costly : &cheap, test);
        }
    int failed = cheap.count && test_on_portable_tracers("rules", cheap.items, cheap.count);
    failed |= costly.count && test_on_device("interp", "costly rules", costly.items, costly.count);
#ifndef __SANITIZE_THREAD__ // which cannot see how Embree's threads wait for each other
    failed |= test_on_native_tracers("rules", all.items, all.count);
#endif
    stage_close();
    return failed;
}
