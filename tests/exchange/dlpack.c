// DLPack, with tensors made and read by hand. test_peers.py has real producers and consumers.
#include "../../src/exchange/dlpack_abi.h"
#include "foreign.h"

#include <pthread.h>
#include <string.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT
#define UNSUPPORTED WEFT_ERR_UNSUPPORTED
#define NUMBERS(...) ((int64_t[]){__VA_ARGS__})

typedef struct DLManagedTensorVersioned versioned;

static const int twelve[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static const dl_type int32 = {DL_INT, 32, 1};

static void count_deletion(versioned *self) { foreign_count_release(self->manager_ctx); }
static void count_legacy_deletion(struct DLManagedTensor *self) { foreign_count_release(self->manager_ctx); }

static versioned tensor_of(foreign *f, int32_t axes, int64_t *shape, int64_t *strides, uint64_t offset) {
    int32_t place = f->memory == WEFT_MEMORY_CUDA ? DL_CUDA : DL_CPU;
    return (versioned){1, 3, f, count_deletion, 0, {f->pointer, place, 0, axes, int32, shape, strides, offset}};
}

// Releases the array.
static void expect_rows(weft_device *device, weft_array *array, uint64_t length, uint32_t size, const int *expected) {
    int rows[12];
    weft_error *error = NULL;
    weft_array_read(weft_device_stream(device), array, 0, length, rows, sizeof rows, &error);
    TEST_OK(error);
    assert_int_equal(weft_array_length(array), length);
    assert_int_equal(weft_array_size(array), size);
    assert_memory_equal(rows, expected, length * size * sizeof *rows);
    weft_array_release(array);
}

// ---- Taking ----

static void a_buffer_is_the_tensor_s_memory(void **state) {
    weft_device *device = *state;
    foreign f;
    foreign_make(&f, device, twelve, sizeof twelve, 4);
    weft_error *error = NULL;
    versioned t = tensor_of(&f, 3, NUMBERS(2, 1, 3), NUMBERS(3, INT64_MIN, 1), 8);
    t.flags = DL_READ_ONLY;
    weft_buffer *buffer = weft_buffer_from_dlpack(device, &t, &error);
    assert_ptr_equal(weft_buffer_pointer(buffer, f.memory, &error), f.pointer + 8);
    assert_true(weft_buffer_count(buffer) == 6 && weft_buffer_is_read_only(buffer));
    TEST_EXPECT_N(buffer, twelve + 2, 6);
    assert_int_equal(f.releases, 0);
    weft_buffer_release(buffer);
    assert_int_equal(f.releases, 1);

    struct DLManagedTensor legacy = {tensor_of(&f, 1, NUMBERS(3), NULL, 0).dl_tensor, &f, count_legacy_deletion};
    legacy.dl_tensor.dtype.lanes = 4;
    buffer = weft_buffer_from_dlpack_legacy(device, &legacy, &error);
    assert_true(weft_buffer_count(buffer) == 12 && !weft_buffer_is_read_only(buffer));
    weft_buffer_release(buffer);
    expect_rows(device, weft_array_from_dlpack_legacy(device, &legacy), 3, 4, twelve);
    assert_int_equal(f.releases, 3);

    t = tensor_of(&f, 0, NULL, NULL, 20);
    t.deleter = NULL;
    expect_rows(device, weft_array_from_dlpack(device, &t), 1, 1, twelve + 5);
    foreign_free(&f);
}

static void an_array_uses_strided_rows_in_place(void **state) {
    weft_device *device = *state;
    foreign f;
    foreign_make(&f, device, twelve, sizeof twelve, 0);
    versioned t = tensor_of(&f, 2, NUMBERS(3, 2), NUMBERS(4, 1), 8);
    weft_array *array = weft_array_from_dlpack(device, &t);
    weft_error *error = NULL;
    uint64_t stride = 0;
    weft_buffer *rows = weft_array_buffer(array, &stride, &error);
    assert_true(weft_buffer_pointer(rows, f.memory, &error) == f.pointer + 8 && stride == 16);
    weft_buffer_release(rows);
    expect_rows(device, array, 3, 2, (int[]){2, 3, 6, 7, 10, 11});
    t = tensor_of(&f, 3, NUMBERS(0, 2, 3), NULL, 0);
    t.dl_tensor.data = NULL;
    expect_rows(device, weft_array_from_dlpack(device, &t), 0, 6, twelve);
    assert_int_equal(f.releases, 2);

    t = tensor_of(&f, 2, NUMBERS(2, 3), NUMBERS(1, 2), 0);
    array = weft_array_from_dlpack(device, &t);
    assert_int_equal(f.releases, 3);
    if (f.memory == WEFT_MEMORY_HOST) {
        expect_rows(device, array, 2, 3, (int[]){0, 2, 4, 1, 3, 5});
    } else {
        weft_array_check(array, &error);
        TEST_ERROR(&error, UNSUPPORTED, "shape (2, 3) and strides of (4, 8) bytes", "contiguous copy");
        weft_array_release(array);
    }
    foreign_free(&f);
}

static void any_device_takes_an_array_of_host_memory(void **state) {
    weft_device *device = *state;
    char unaligned[sizeof twelve + 1];
    foreign f = {.pointer = memcpy(unaligned + 1, twelve, sizeof twelve)};
    versioned t = tensor_of(&f, 2, NUMBERS(4, 3), NULL, 0);
    expect_rows(device, weft_array_from_dlpack(device, &t), 4, 3, twelve);
    t = tensor_of(&f, 3, NUMBERS(2, 2, 2), NUMBERS(-6, 0, 2), 28);
    expect_rows(device, weft_array_from_dlpack(device, &t), 2, 4, (int[]){7, 9, 7, 9, 1, 3, 1, 3});
    t = tensor_of(&f, 1, NUMBERS(3), NUMBERS(5), 0);
    weft_array *copy = weft_array_from_dlpack(NULL, &t);
    memset(unaligned, 0, sizeof unaligned);
    expect_rows(device, copy, 3, 1, (int[]){0, 5, 10});
    assert_int_equal(f.releases, 3);
}

static void a_refused_tensor_is_deleted(void **state) {
    weft_device *device = *state;
    foreign f;
    foreign_make(&f, device, twelve, sizeof twelve, 0);
    const versioned good = tensor_of(&f, 2, NUMBERS(4, 3), NULL, 0);
    versioned t;
    weft_error *error = NULL;
#define REFUSED_BUFFER(change, ...)                                                                                    \
    t = good;                                                                                                          \
    f.releases = 0;                                                                                                    \
    (change);                                                                                                          \
    assert_null(weft_buffer_from_dlpack(device, &t, &error));                                                          \
    TEST_ERROR(&error, __VA_ARGS__);                                                                                   \
    assert_int_equal(f.releases, 1)
#define REFUSED_ARRAY(change, ...)                                                                                     \
    t = good;                                                                                                          \
    f.releases = 0;                                                                                                    \
    (change);                                                                                                          \
    array = weft_array_from_dlpack(device, &t);                                                                        \
    weft_array_check(array, &error);                                                                                   \
    weft_array_release(array);                                                                                         \
    TEST_ERROR(&error, __VA_ARGS__);                                                                                   \
    assert_int_equal(f.releases, 1)
#define REFUSED(change, ...)                                                                                           \
    REFUSED_BUFFER(change, __VA_ARGS__);                                                                               \
    REFUSED_ARRAY(change, __VA_ARGS__)
    weft_array *array;
    REFUSED(t.major = 2, UNSUPPORTED, "version 2.3");
    REFUSED(t.dl_tensor.dtype = ((dl_type){DL_BFLOAT, 16, 1}), UNSUPPORTED, "bfloat16");
    REFUSED(t.dl_tensor.dtype = ((dl_type){DL_COMPLEX, 64, 1}), UNSUPPORTED, "complex64");
    REFUSED(t.dl_tensor.dtype = ((dl_type){200, 8, 1}), UNSUPPORTED, "code 200");
    REFUSED(t.dl_tensor.dtype.lanes = 0, UNSUPPORTED, "0 lanes");
    REFUSED(t.dl_tensor.device_type = 10, UNSUPPORTED, "device type 10");
    REFUSED(t.dl_tensor.ndim = -1, INVALID, "-1 axes");
    REFUSED(t.dl_tensor.ndim = 65, INVALID, "65 axes");
    REFUSED(t.dl_tensor.shape = NULL, INVALID, "no shape");
    REFUSED(t.dl_tensor.data = NULL, INVALID, "no data");
    REFUSED(t.dl_tensor.shape = NUMBERS(4, -3), INVALID, "axis 1", "-3");
    REFUSED(t.dl_tensor.shape = NUMBERS(INT64_MAX, 2), WEFT_ERR_LIMIT, "2^63");
    REFUSED(t.dl_tensor.strides = NUMBERS(INT64_MAX, 1), WEFT_ERR_LIMIT, "2^63");
    REFUSED_BUFFER(t.dl_tensor.shape = NUMBERS(0, 3), INVALID, "is empty");
    REFUSED_BUFFER(t.dl_tensor.strides = NUMBERS(1, 4), UNSUPPORTED, "(4, 3) and strides of (4, 16)", "C order");
    REFUSED_BUFFER(t.dl_tensor.byte_offset = 2, INVALID, "not aligned to 4");
    REFUSED_ARRAY(t.dl_tensor.dtype.bits = 64, UNSUPPORTED, "64-bit integers");
    REFUSED_ARRAY(t.dl_tensor.shape = NUMBERS(3, 0), INVALID, "0 lanes");
    REFUSED_ARRAY(t.dl_tensor.shape = NUMBERS(1LL << 31, 3), WEFT_ERR_LIMIT, "2^31 - 1");
    if (f.memory == WEFT_MEMORY_CUDA) {
        REFUSED(t.dl_tensor.device_id = 3, INVALID, "on cuda:3, but the device is cuda:0");
        REFUSED_BUFFER(t.dl_tensor.device_type = DL_CPU, UNSUPPORTED, "WEFT_CAP_HOST_MEMORY");
    } else {
        REFUSED(t.dl_tensor.device_type = DL_CUDA, UNSUPPORTED, "WEFT_CAP_CUDA_MEMORY");
    }
    REFUSED_BUFFER(weft_buffer_from_dlpack(device, NULL, &error), INVALID, "no tensor"); // after an error
    foreign_free(&f);
}

// ---- Giving ----

static void expect_axes(const dl_tensor *t, int32_t axes, const int64_t *shape, const int64_t *strides) {
    assert_int_equal(t->ndim, axes);
    assert_memory_equal(t->shape, shape, (size_t)axes * sizeof *shape);
    assert_memory_equal(t->strides, strides, (size_t)axes * sizeof *strides);
}

static void expect_data(weft_device *device, void *cuda_stream, const dl_tensor *t, const int *expected, size_t count) {
    int seen[12];
    const char *first = (const char *)t->data + t->byte_offset;
    if (t->device_type == DL_CPU)
        memcpy(seen, first, count * sizeof *seen);
    else
        foreign_read_at(device, cuda_stream, first, seen, count * sizeof *seen);
    assert_memory_equal(seen, expected, count * sizeof *seen);
}

static void *delete_tensor(void *tensor) {
    weft_dlpack_release(tensor);
    return NULL;
}

static void a_tensor_follows_the_stream_and_outlives_its_device(void **state) {
    weft_error *error = NULL;
    weft_device *device = weft_device_open(weft_device_backend(*state), &error);
    bool is_cuda = weft_device_query(device, WEFT_CAP_CUDA_MEMORY);
    foreign_mock(device);
    void *made = is_cuda ? foreign_stream(device) : NULL, *consumers[] = {made, NULL, WEFT_CUDA_PER_THREAD_STREAM};
    weft_buffer *buffer =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.count = 3, .element = WEFT_INT, .data = twelve), &error);
    versioned *tensors[3];
    for (int i = 0; i < 3; i++) {
        weft_stream_upload(weft_device_stream(device), buffer, 0, twelve + i + 1, 12, &error);
        tensors[i] = weft_buffer_to_dlpack(weft_device_stream(device), buffer,
                                           WEFT_DLPACK_DESC(.cuda_stream = consumers[i]), &error);
        TEST_OK(error);
        assert_true(tensors[i]->major == 1 && !tensors[i]->flags);
        assert_int_equal(tensors[i]->dl_tensor.device_type, is_cuda ? DL_CUDA : DL_CPU);
        expect_data(device, consumers[i], &tensors[i]->dl_tensor, twelve + i + 1, 3);
    }
    if (made) foreign_stream_free(device, made);
    weft_buffer_release(buffer);
    weft_device_release(device);
    expect_data(*state, NULL, &tensors[0]->dl_tensor, twelve + 3, 3);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) assert_int_equal(pthread_create(&threads[i], NULL, delete_tensor, tensors[i]), 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

static void memory_is_not_reused_under_a_consumer_s_queued_work(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    foreign copy;
    foreign_make(&copy, device, NULL, sizeof twelve, 0);
    void *consumer = foreign_stream(device);
    weft_error *error = NULL;
    weft_array *array = weft_array_sequence(12, 0, 1), *later = weft_array_sequence(12, 100, 1);
    versioned *t = weft_array_to_dlpack(stream, array, WEFT_DLPACK_DESC(.cuda_stream = consumer), &error);
    TEST_OK(error);
    CUDA(device, cuMemcpyDtoDAsync_v2, (void *, void *, size_t, void *), copy.pointer, t->dl_tensor.data, sizeof twelve,
         consumer);
    t->deleter(t);
    weft_array_release(array);
    expect_rows(device, later, 12, 1, (int[]){100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111});
    int seen[12];
    foreign_read(&copy, consumer, seen);
    assert_memory_equal(seen, twelve, sizeof seen);
    foreign_stream_free(device, consumer);
    foreign_free(&copy);
}

static void a_buffer_s_elements_give_the_axes(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    foreign_mock(device);
    weft_buffer *bytes = test_buffer(device, NULL, 96);
    const struct {
        const weft_type *element;
        const weft_dlpack_desc *desc;
        dl_type dtype;
        int32_t axes;
        int64_t shape[3], strides[3];
    } cases[] = {
        {NULL, NULL, {DL_UINT, 8, 1}, 1, {96}, {1}},
        {WEFT_BOOL, NULL, {DL_BOOL, 8, 1}, 1, {96}, {1}},
        {WEFT_INT3, NULL, {DL_INT, 32, 1}, 2, {6, 3}, {4, 1}},
        {WEFT_FLOAT3X3, NULL, {DL_FLOAT, 32, 1}, 3, {2, 3, 3}, {12, 4, 1}},
        {WEFT_INT3, WEFT_DLPACK_DESC(.scalar = WEFT_SCALAR_HALF), {DL_FLOAT, 16, 1}, 1, {48}, {1}},
        {WEFT_ULONG,
         WEFT_DLPACK_DESC(.shape = NUMBERS(2, 3, 2), .dimensions = 3),
         {DL_UINT, 64, 1},
         3,
         {2, 3, 2},
         {6, 2, 1}},
    };
    weft_error *error = NULL;
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_buffer *typed = weft_buffer_retype(bytes, cases[i].element, &error);
        struct DLManagedTensor *t = weft_buffer_to_dlpack_legacy(stream, typed, cases[i].desc, &error);
        TEST_OK(error);
        assert_memory_equal(&t->dl_tensor.dtype, &cases[i].dtype, sizeof(dl_type));
        expect_axes(&t->dl_tensor, cases[i].axes, cases[i].shape, cases[i].strides);
        weft_dlpack_release_legacy(t);
        weft_buffer_release(typed);
    }
#define REFUSED_DESC(status, phrase, ...)                                                                              \
    assert_null(weft_buffer_to_dlpack(stream, bytes, WEFT_DLPACK_DESC(__VA_ARGS__), &error));                          \
    TEST_ERROR(&error, status, phrase)
    REFUSED_DESC(INVALID, "covers 95", .shape = NUMBERS(5, 19), .dimensions = 2);
    REFUSED_DESC(INVALID, "extent -1", .shape = NUMBERS(-1, -96), .dimensions = 2);
    REFUSED_DESC(INVALID, "axis 1", .shape = NUMBERS(1LL << 32, 1LL << 32), .dimensions = 2);
    REFUSED_DESC(INVALID, "no shape", .dimensions = 2);
    REFUSED_DESC(WEFT_ERR_LIMIT, "65 axes", .dimensions = 65);
    REFUSED_DESC(INVALID, "no weft_scalar", .scalar = 99);
    REFUSED_DESC(INVALID, "both", .flags = WEFT_DLPACK_COPY | WEFT_DLPACK_NO_COPY);
    REFUSED_DESC(UNSUPPORTED, "does not know", .flags = 1 << 20);
    weft_stream *recording = weft_recording_create(device, NULL, &error);
    assert_null(weft_buffer_to_dlpack(recording, bytes, NULL, &error));
    TEST_ERROR(&error, INVALID, "recording");
    weft_stream_release(recording);
}

static void read_only_memory_is_marked_or_copied(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    foreign f;
    foreign_make(&f, device, twelve, sizeof twelve, 0);
    weft_buffer *buffer = foreign_wrap(&f, 0, f.size, true);
    weft_error *error = NULL;
    assert_null(weft_buffer_to_dlpack_legacy(stream, buffer, NULL, &error));
    TEST_ERROR(&error, UNSUPPORTED, "buffer 'theirs' can be given only as a copy", "legacy");
    versioned *shared = weft_buffer_to_dlpack(stream, buffer, NULL, &error);
    versioned *copy = weft_buffer_to_dlpack(stream, buffer, WEFT_DLPACK_DESC(.flags = WEFT_DLPACK_COPY), &error);
    versioned *marked = weft_buffer_to_dlpack(stream, TEST_BUFFER(device, twelve),
                                              WEFT_DLPACK_DESC(.flags = WEFT_DLPACK_READ_ONLY), &error);
    TEST_OK(error);
    assert_true(shared->flags == DL_READ_ONLY && shared->dl_tensor.data == f.pointer && marked->flags == DL_READ_ONLY);
    assert_true(copy->flags == DL_IS_COPIED && copy->dl_tensor.data != f.pointer);
    expect_data(device, NULL, &copy->dl_tensor, twelve, 12);
    weft_dlpack_release(shared);
    weft_dlpack_release(copy);
    weft_dlpack_release(marked);
    weft_buffer_release(buffer);
    foreign_free(&f);
    assert_int_equal(f.releases, 1);
}

static void an_array_stays_a_value(void **state) {
    weft_device *device = *state;
    foreign_mock(device);
    weft_error *error = NULL;
    weft_stream *stream = weft_device_stream(device), *other = weft_stream_create(device, NULL, &error);
    weft_array *all = weft_array_sequence(12, 0, 1);
    weft_array *view = weft_array_create(WEFT_ARRAY_DESC(.source = all, .offset = 4, .stride = 16, .size = 2));
    weft_array_evaluate(other, 1, &all, &error);

    versioned *shared = weft_array_to_dlpack(stream, view, NULL, &error);
    TEST_OK(error);
    assert_int_equal(shared->flags, DL_READ_ONLY);
    expect_axes(&shared->dl_tensor, 2, NUMBERS(3, 2), NUMBERS(4, 1));
    expect_data(device, NULL, &shared->dl_tensor, twelve + 1, 10);

    struct DLManagedTensor *legacy = weft_array_to_dlpack_legacy(stream, view, NULL, &error);
    versioned *flat =
        weft_array_to_dlpack(stream, view, WEFT_DLPACK_DESC(.shape = NUMBERS(6), .dimensions = 1), &error);
    TEST_OK(error);
    expect_axes(&legacy->dl_tensor, 2, NUMBERS(3, 2), NUMBERS(2, 1));
    expect_data(device, NULL, &legacy->dl_tensor, (int[]){1, 2, 5, 6, 9, 10}, 6);
    expect_data(device, NULL, &flat->dl_tensor, (int[]){1, 2, 5, 6, 9, 10}, 6);
    assert_int_equal(flat->flags, DL_IS_COPIED);
    assert_null(weft_array_to_dlpack_legacy(stream, all, WEFT_DLPACK_DESC(.flags = WEFT_DLPACK_NO_COPY), &error));
    TEST_ERROR(&error, UNSUPPORTED, "only as a copy");

    // Its memory must not go to the next result.
    weft_array_destroy(all);
    assert_null(weft_array_to_dlpack(stream, view, NULL, &error));
    TEST_ERROR(&error, INVALID, "destroyed");
    weft_array_release(view);
    weft_array_release(all);
    expect_rows(device, weft_array_sequence(2, 50, 1), 2, 1, (int[]){50, 51});
    expect_rows(device, weft_array_from_dlpack(device, shared), 3, 2, (int[]){1, 2, 5, 6, 9, 10});
    weft_dlpack_release_legacy(legacy);
    weft_dlpack_release(flat);
    weft_stream_release(other);
}

static void any_device_gives_host_memory(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    const weft_dlpack_desc *on_host = WEFT_DLPACK_DESC(.flags = WEFT_DLPACK_HOST);
    bool is_host = weft_device_query(device, WEFT_CAP_HOST_MEMORY);
    weft_buffer *buffer = TEST_BUFFER(device, twelve);
    weft_array *empty = weft_array_create(WEFT_ARRAY_DESC(.size = 3, .flags = WEFT_ARRAY_EMPTY));
    weft_error *error = NULL;
    versioned *t = weft_buffer_to_dlpack(stream, buffer, on_host, &error),
              *none = weft_array_to_dlpack(stream, empty, on_host, &error);
    TEST_OK(error);
    assert_true(t->dl_tensor.device_type == DL_CPU && t->flags == (is_host ? 0 : DL_IS_COPIED));
    expect_data(device, NULL, &t->dl_tensor, twelve, 12);
    expect_axes(&none->dl_tensor, 2, NUMBERS(0, 3), NUMBERS(3, 1));
    weft_dlpack_release(t);
    weft_dlpack_release(none);
    weft_array_release(empty);
    if (is_host) return;
    weft_buffer_to_dlpack(stream, buffer, WEFT_DLPACK_DESC(.flags = WEFT_DLPACK_HOST | WEFT_DLPACK_NO_COPY), &error);
    TEST_ERROR(&error, UNSUPPORTED, "not in host memory");
    if (weft_device_query(device, WEFT_CAP_CUDA_MEMORY)) return;
    weft_buffer_to_dlpack(stream, buffer, NULL, &error);
    TEST_ERROR(&error, UNSUPPORTED, "without WEFT_DLPACK_HOST");
}

int main(void) {
    const struct CMUnitTest sharing[] = {
        cmocka_unit_test(a_buffer_is_the_tensor_s_memory),
        cmocka_unit_test(an_array_uses_strided_rows_in_place),
        cmocka_unit_test(a_refused_tensor_is_deleted),
        cmocka_unit_test(a_tensor_follows_the_stream_and_outlives_its_device),
        cmocka_unit_test(a_buffer_s_elements_give_the_axes),
        cmocka_unit_test(read_only_memory_is_marked_or_copied),
        cmocka_unit_test(an_array_stays_a_value),
    };
    const struct CMUnitTest copying[] = {cmocka_unit_test(any_device_takes_an_array_of_host_memory),
                                         cmocka_unit_test(any_device_gives_host_memory)};
    const struct CMUnitTest on_cuda[] = {cmocka_unit_test(memory_is_not_reused_under_a_consumer_s_queued_work)};
    int failed = TEST_WHERE_MEMORY_WRAPS("DLPack", sharing);
    failed |= TEST_ON_EVERY_DEVICE("DLPack by copy", copying);
    failed |= TEST_ON_MOCK_GPU("DLPack by copy", copying);
    failed |= TEST_ON_DEVICE("cuda", "DLPack on CUDA", on_cuda);
    return failed | TEST_ON_MOCK_GPU("DLPack on CUDA", on_cuda);
}
