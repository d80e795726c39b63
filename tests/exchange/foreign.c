#include "foreign.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, UNORDERED_STREAM = 1 };

int test_where_memory_wraps(const char *suite, const struct CMUnitTest *tests, size_t count) {
    int failed = test_on_device("interp", suite, tests, count);
    failed |= test_on_device("cpu", suite, tests, count);
    failed |= test_on_device("cuda", suite, tests, count);
    return failed | test_on_mock_gpu(suite, tests, count);
}

// ---- CUDA ----

// Weft keeps it loaded.
static void *driver_symbol(const char *name) {
    const char *path = getenv("WEFT_CUDA_DRIVER");
    void *library = dlopen(path && *path ? path : "libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(library);
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol;
}

void *foreign_cuda(const char *name) {
    void *function = driver_symbol(name);
    assert_non_null(function);
    return function;
}

mock_state *foreign_mock(weft_device *device) {
    mock_state *mock = weft_device_query(device, WEFT_CAP_CUDA_MEMORY) ? driver_symbol("mock") : NULL;
    if (mock) mock->shares_streams = true;
    return mock;
}

void foreign_enter(weft_device *device) {
    uint64_t context = 0;
    int (*push)(uint64_t);
    *(void **)&push = foreign_cuda("cuCtxPushCurrent_v2");
    assert_int_equal(weft_device_native(device, WEFT_NATIVE_CUDA_CONTEXT, &context, NULL), WEFT_OK);
    assert_int_equal(push(context), 0);
}

void foreign_leave(void) {
    void *context;
    int (*pop)(void **);
    *(void **)&pop = foreign_cuda("cuCtxPopCurrent_v2");
    assert_int_equal(pop(&context), 0);
}

void *foreign_stream(weft_device *device) {
    void *stream = NULL;
    CUDA(device, cuStreamCreate, (void **, unsigned), &stream, UNORDERED_STREAM);
    return stream;
}

void foreign_stream_free(weft_device *device, void *cuda_stream) {
    CUDA(device, cuStreamSynchronize, (void *), cuda_stream);
    CUDA(device, cuStreamDestroy_v2, (void *), cuda_stream);
}

void foreign_fill(const foreign *f, void *cuda_stream, unsigned char byte) {
    CUDA(f->device, cuMemsetD8Async, (void *, unsigned char, size_t, void *), f->pointer, byte, f->size, cuda_stream);
}

// ---- Memory ----

static size_t pages_of(size_t size) { return (size + PAGE - 1) / PAGE * PAGE; }

void foreign_make(foreign *f, weft_device *device, const void *data, size_t size, size_t skew) {
    bool is_cuda = weft_device_query(device, WEFT_CAP_CUDA_MEMORY);
    *f = (foreign){device, is_cuda ? WEFT_MEMORY_CUDA : WEFT_MEMORY_HOST, .size = size};
    if (!is_cuda) {
        char *pages = mmap(NULL, pages_of(size) + 2 * (size_t)PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_int_equal(mprotect(pages + PAGE, pages_of(size), PROT_READ | PROT_WRITE), 0);
        f->pointer = pages + PAGE + pages_of(size) - size;
        if (data) memcpy(f->pointer, data, size);
        return;
    }
    foreign_mock(device);
    CUDA(device, cuMemAlloc_v2, (char **, size_t), &f->pointer, skew + size);
    f->pointer += skew;
    if (data)
        CUDA(device, cuMemcpyHtoDAsync_v2, (void *, const void *, size_t, void *), f->pointer, data, size, NULL);
    else
        foreign_fill(f, NULL, 0);
    CUDA(device, cuStreamSynchronize, (void *), NULL);
}

void foreign_free(foreign *f) {
    assert_int_equal(weft_stream_synchronize(weft_device_stream(f->device), NULL), WEFT_OK);
    if (f->memory == WEFT_MEMORY_CUDA)
        CUDA(f->device, cuMemFree_v2, (void *), f->pointer - (uintptr_t)f->pointer % 16);
    else
        munmap(f->pointer + f->size - pages_of(f->size) - PAGE, pages_of(f->size) + 2 * (size_t)PAGE);
}

void foreign_count_release(void *f) { ((foreign *)f)->releases++; }

weft_buffer *foreign_wrap(foreign *f, size_t offset, size_t size, bool read_only) {
    weft_error *error = NULL;
    weft_buffer *buffer = weft_buffer_wrap(
        f->device,
        WEFT_BUFFER_WRAP_DESC(.label = "theirs", .pointer = f->pointer + offset, .size = size, .memory = f->memory,
                              .read_only = read_only, .release = foreign_count_release, .user = f),
        &error);
    TEST_OK(error);
    return buffer;
}

void foreign_read_at(weft_device *device, void *cuda_stream, const void *pointer, void *data, size_t size) {
    if (weft_device_query(device, WEFT_CAP_HOST_MEMORY)) {
        memcpy(data, pointer, size);
        return;
    }
    foreign_mock(device);
    CUDA(device, cuMemcpyDtoHAsync_v2, (void *, const void *, size_t, void *), data, pointer, size, cuda_stream);
    CUDA(device, cuStreamSynchronize, (void *), cuda_stream);
}

void foreign_read(const foreign *f, void *cuda_stream, void *data) {
    foreign_read_at(f->device, cuda_stream, f->pointer, data, f->size);
}
