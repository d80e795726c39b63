// Fails each allocation of a whole program in turn, on any thread, from opening its device to releasing it. The cache
// fills on the way, so both writing it and reading it are tried. A sanitized build finds any leak.
#include "support/harness.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_long allocations_left = -1;

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void *__wrap_calloc(size_t count, size_t size) { return allocations_left-- ? __real_calloc(count, size) : NULL; }
void *__wrap_realloc(void *memory, size_t size) { return allocations_left-- ? __real_realloc(memory, size) : NULL; }
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    return allocations_left-- ? __real_posix_memalign(memory, alignment, size) : ENOMEM;
}
// NOLINTEND(readability-identifier-naming)

static const char source[] = "kernel void k(int n, int *x) { x[dispatch_id().x] *= n; }";

static weft_error *triple(const char *backend, int x[2]) {
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.data_directory = test_directory()), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = backend, .thread_count = 2), &error);
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source), &error);
    weft_buffer *buffer = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = 2 * sizeof *x, .data = x), &error);
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(2), WEFT_ARGS(3, buffer), &error);
    weft_buffer_read(buffer, 0, x, 2 * sizeof *x, &error);
    weft_buffer_release(buffer);
    weft_kernel_release(kernel);
    weft_device_release(device);
    weft_context_release(context);
    return error;
}

static void every_failed_allocation_is_reported_or_harmless(void **state) {
    // Once the cache is full a run is shorter, so the second round meets what the first passed over.
    for (int round = 0; round < 2; round++)
        for (long allowed = 0, left = -1; left < 0; allowed++) {
            int x[] = {1, 2};
            allocations_left = allowed;
            weft_error *error = triple(weft_device_backend(*state), x);
            left = atomic_exchange(&allocations_left, -1);
            if (error && left < 0) {
                TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
            } else {
                TEST_OK(error);
                assert_true(x[0] == 3 && x[1] == 6);
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_failed_allocation_is_reported_or_harmless)};
    return TEST_ON_DEVICE("interp", "a whole program", tests) | TEST_ON_DEVICE("cpu", "a whole program", tests);
}
