// Stands for another library in the process: it has memory of its own, and on CUDA also streams, and reaches them
// without Weft.
#ifndef WEFT_TESTS_EXCHANGE_FOREIGN_H
#define WEFT_TESTS_EXCHANGE_FOREIGN_H

#include "ptx/mock/driver.h"
#include "support/harness.h"

// Runs the tests on the back ends that can wrap memory, and on the mock GPU.
int test_where_memory_wraps(const char *suite, const struct CMUnitTest *tests, size_t count);
#define TEST_WHERE_MEMORY_WRAPS(suite, tests) test_where_memory_wraps(suite, tests, TEST_COUNT(tests))

// Memory that ends with its last byte: on the host, and on the mock GPU, touching the next is a fault.
typedef struct foreign {
    weft_device *device;
    weft_memory memory;
    char *pointer;
    size_t size;
    atomic_int releases;
} foreign;

// It starts `skew` bytes past a multiple of 16, or on the host wherever its size puts it. NULL `data` gives zeros.
void foreign_make(foreign *f, weft_device *device, const void *data, size_t size, size_t skew);
void foreign_free(foreign *f);

// A wrap of those bytes, whose release is counted.
weft_buffer *foreign_wrap(foreign *f, size_t offset, size_t size, bool read_only);
void foreign_count_release(void *f);

// These wait for nothing of Weft's, but for what `cuda_stream` is ordered after.
void foreign_read(const foreign *f, void *cuda_stream, void *data);
void foreign_read_at(weft_device *device, void *cuda_stream, const void *pointer, void *data, size_t size);

// ---- CUDA ----

// NULL unless the device is the mock GPU. From this call on, it lets default streams be used.
mock_state *foreign_mock(weft_device *device);

// The driver's own function, which the next two call in the device's context.
void *foreign_cuda(const char *name);
void foreign_enter(weft_device *device);
void foreign_leave(void);
#define CUDA(device, name, parameters, ...)                                                                            \
    do {                                                                                                               \
        int(*function) parameters; /* NOLINT(bugprone-macro-parentheses): a list of types */                           \
        *(void **)&function = foreign_cuda(#name);                                                                     \
        foreign_enter(device);                                                                                         \
        int result = function(__VA_ARGS__);                                                                            \
        foreign_leave();                                                                                               \
        assert_int_equal(result, 0);                                                                                   \
    } while (0)

void *foreign_stream(weft_device *device);
void foreign_stream_free(weft_device *device, void *cuda_stream);

// Only queued.
void foreign_fill(const foreign *f, void *cuda_stream, unsigned char byte);

#endif
