// Runs one cmocka suite on every back end, and takes the bookkeeping out of its tests:
//
//     static void doubles(void **state) {
//         weft_device *device = *state;
//         float x[] = {1, 2}, twice[] = {2, 4};
//         weft_kernel *kernel = test_compile(device, "kernel void k(float *x) { x[dispatch_x()] *= 2; }");
//         weft_buffer *xs = TEST_BUFFER(device, x);
//         test_run(device, kernel, WEFT_GRID(2), WEFT_ARGS(xs));
//         TEST_EXPECT(xs, twice);
//     }
//     int main(void) {
//         const struct CMUnitTest tests[] = {cmocka_unit_test(doubles)};
//         return TEST_ON_EVERY_DEVICE("doubling", tests);
//     }
//
// WEFT_TEST_DEVICES=cuda,cpu picks the back ends, and makes a missing one a failure instead of a skip.
// WEFT_TEST_FILTER=PATTERN picks tests by name, with * and ?.
// Vulkan runs under its validation layer, where that is installed, unless WEFT_VULKAN_LAYER is set and empty.
// WEFT_TEST_PTX_DIR=FOLDER also writes there, as PTX and as SPIR-V, every kernel that the harness compiles.
//
// The harness owns what it makes, and releases it when the test ends. Its calls fail the test on any error, so they
// belong on the test's own thread.
#ifndef WEFT_TESTS_SUPPORT_HARNESS_H
#define WEFT_TESTS_SUPPORT_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <weft/weft.h>

#define TEST_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// ---- Suites. Each yields 0, or 1 if a test failed. ----

// Runs the tests once for each back end, as "cpu/name", with the device in *state. They have no fixtures of their own.
int test_on_every_device(const char *suite, const struct CMUnitTest *tests, size_t count);
#define TEST_ON_EVERY_DEVICE(suite, tests) test_on_every_device(suite, tests, TEST_COUNT(tests))

// The same for a suite that runs once more in another mode, which a software driver does only with WEFT_TEST_FULL.
int test_again_on_every_device(const char *suite, const struct CMUnitTest *tests, size_t count);

// The same for one back end, unless WEFT_TEST_DEVICES leaves it out.
int test_on_device(const char *backend, const char *suite, const struct CMUnitTest *tests, size_t count);
#define TEST_ON_DEVICE(backend, suite, tests) test_on_device(backend, suite, tests, TEST_COUNT(tests))

// For rays. The first is every device with the portable tracer. The second is "embree/name", "embree4/name" and
// "ray_queries/name", for the last two of which the program may start again, and run only that suite. The third is
// both, and WEFT_TRACER=portable or native picks one.
int test_on_portable_tracers(const char *suite, const struct CMUnitTest *tests, size_t count);
int test_on_native_tracers(const char *suite, const struct CMUnitTest *tests, size_t count);
int test_on_every_tracer(const char *suite, const struct CMUnitTest *tests, size_t count);
#define TEST_ON_EVERY_TRACER(suite, tests) test_on_every_tracer(suite, tests, TEST_COUNT(tests))

// The same on "cuda" with the mock driver, as "mock/name", unless WEFT_TEST_DEVICES is set. The program depends on the
// target mock_cuda.
int test_on_mock_gpu(const char *suite, const struct CMUnitTest *tests, size_t count);
#define TEST_ON_MOCK_GPU(suite, tests) test_on_mock_gpu(suite, tests, TEST_COUNT(tests))

// Runs tests that open their own devices, or need none, unless WEFT_TEST_ONLY_ON_DEVICES is set.
int test_once(const char *suite, const struct CMUnitTest *tests, size_t count);
#define TEST_ONCE(suite, tests) test_once(suite, tests, TEST_COUNT(tests))

// ---- What a device lacks ----
// TEST_OK(), and so every call of the harness, skips the test when its error names a WEFT_CAP_ key that the suite's
// device really lacks. These are for a test that would find out in another way.

// Skips the test, and says why, if the device answers less than `least`.
void test_need(weft_device *device, weft_device_key key, uint64_t least);
#define TEST_NEED(device, key) test_need(device, key, 1)

// Whether the error is such a one, which is then cleared: for a test that goes on with its other cases.
bool test_is_lacking(weft_error **error);

// Whether costly tests should try only some of their cases: the suite's device is a software driver, and
// WEFT_TEST_FULL is not set. samples.def leaves out whole tests.
bool test_is_sampling(void);

// ---- Others ----

// The "interp" device, to compare another with. Borrowed.
weft_device *test_reference_device(void);

// A folder that is removed at exit. From the first suite on, the default cache is in there and never the user's.
const char *test_directory(void);

// The path of a file in the test program's folder. It lasts until the next call.
const char *test_beside_program(const char *name);

// The number in an environment variable, by which a random test is scaled or seeded.
uint64_t test_setting(const char *variable, uint64_t usual);

// ---- Kernels ----

weft_kernel *test_compile(weft_device *device, const char *source);
weft_kernel *test_compile_desc(weft_device *device, const weft_kernel_desc *desc);

// How many the device has compiled, or loaded from the cache.
uint64_t test_programs_made(const weft_device *device);

// Dispatches on the device's own stream, and waits.
void test_run(weft_device *device, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
              const weft_arg *args);

// ---- Buffers ----

// An untyped view of `size` bytes between two runs of guard bytes, which are checked at each read and when the test
// ends. NULL `data` gives zeros.
weft_buffer *test_buffer(weft_device *device, const void *data, size_t size);
#define TEST_BUFFER(device, array) test_buffer(device, array, sizeof(array))

// The whole of any buffer, which must have `size` bytes.
void test_read(weft_buffer *buffer, void *data, size_t size);

// Compares bits, and names the first element that differs.
void test_expect(weft_buffer *buffer, const void *expected, size_t count, size_t element_size, const char *file,
                 int line);
#define TEST_EXPECT_N(buffer, expected, count)                                                                         \
    test_expect(buffer, expected, count, sizeof((expected)[0]), __FILE__, __LINE__)
#define TEST_EXPECT(buffer, array) TEST_EXPECT_N(buffer, array, TEST_COUNT(array))

// ---- Images, volumes and bindless arrays ----

// A volume if `desc` has a depth. Without `data`, its first level is zeros.
weft_image *test_image(weft_device *device, const weft_image_desc *desc);
#define TEST_IMAGE(device, ...) test_image(device, WEFT_IMAGE_DESC(__VA_ARGS__))
weft_image *test_image_view(weft_image *image, uint32_t level);

// Raw texels of one level, which must have `size` bytes.
void test_image_write(weft_image *image, uint32_t level, const void *data, size_t size);
void test_image_read(weft_image *image, void *data, size_t size);

// Compares bits, like TEST_EXPECT().
void test_expect_image(weft_image *image, const void *expected, size_t count, size_t element_size, const char *file,
                       int line);
#define TEST_EXPECT_IMAGE_N(image, expected, count)                                                                    \
    test_expect_image(image, expected, count, sizeof((expected)[0]), __FILE__, __LINE__)
#define TEST_EXPECT_IMAGE(image, array) TEST_EXPECT_IMAGE_N(image, array, TEST_COUNT(array))

weft_bindless_array *test_bindless_array(weft_device *device, uint32_t slot_count);

// Applies the recorded changes on the device's own stream.
void test_update(weft_device *device, weft_bindless_array *array);

// Releases every kernel and resource made so far, for a test that loops over many cases.
void test_release_all(void);

// ---- Errors ----

void test_expect_ok(const weft_error *error, const char *file, int line);
#define TEST_OK(error) test_expect_ok(error, __FILE__, __LINE__)

// TEST_ERROR(&error, WEFT_ERR_LIMIT, "block", "1024") wants that status and each phrase, then clears the error.
void test_expect_error(weft_error **error, weft_status status, const char *const *phrases, const char *file, int line);
#define TEST_ERROR(error, status, ...)                                                                                 \
    test_expect_error(error, status, (const char *const[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)

#endif
