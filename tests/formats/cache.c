// The disk cache is no stored format: a build never reads the entries of another, and leaves them alone.
#include "support/harness.h"

// In place of the library's, so that this program can play two releases.
char weft__build_id[] = "release 1";

static bool is_served_from_cache(const char *backend, char release) {
    weft__build_id[sizeof weft__build_id - 2] = release;
    weft_error *error = NULL;
    weft_device *device = weft_device_open(backend, &error);
    TEST_OK(error);
    int x[] = {14}, tripled[] = {42};
    weft_buffer *xs = TEST_BUFFER(device, x);
    test_run(device, test_compile(device, "kernel void k(int *x) { x[0] *= 3; }"), WEFT_GRID(1), WEFT_ARGS(xs));
    TEST_EXPECT(xs, tripled);
    bool is_hit = weft_device_query(device, WEFT_STAT_CACHE_HITS) > 0;
    weft_device_release(device);
    return is_hit;
}

static void each_release_has_its_own_entries(void **state) {
    const char *backend = weft_device_backend(*state);
    assert_false(is_served_from_cache(backend, '1'));
    assert_false(is_served_from_cache(backend, '2'));
    assert_true(is_served_from_cache(backend, '1'));
    assert_true(is_served_from_cache(backend, '2'));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_release_has_its_own_entries)};
    return TEST_ON_DEVICE("cpu", "formats_cache", tests);
}
