// Wrapping another library's memory, and handing out Weft's.
#include "foreign.h"

#include <string.h>
#include <sys/mman.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT

static const char add_source[] = "kernel void add(const int *x, int *y) { y[dispatch_x()] += x[dispatch_x()]; }";

static weft_kernel *compile_tuned(weft_device *device, const char *source) {
    return test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .tuning = WEFT_TUNING_ALWAYS));
}

static void kernels_and_transfers_work_in_place(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    int start[] = {1, 2, 3, 4, 5}, tens[] = {10, 20, 30}, seen[5];
    foreign f;
    foreign_make(&f, device, start, sizeof start, 4);
    weft_buffer *middle = foreign_wrap(&f, 4, 12, false);
    weft_error *error = NULL;
    assert_ptr_equal(weft_buffer_pointer(middle, f.memory, &error), f.pointer + 4);
    assert_ptr_equal(weft_buffer_device(middle), device);

    test_run(device, test_compile(device, add_source), WEFT_GRID(64), WEFT_ARGS(TEST_BUFFER(device, tens), middle));
    foreign_read(&f, NULL, seen);
    assert_memory_equal(seen, ((int[]){1, 12, 23, 34, 5}), sizeof seen);

    weft_stream_fill(stream, middle, 0, &error);
    weft_buffer_write(middle, 4, &tens[2], 4, &error);
    TEST_OK(error);
    foreign_read(&f, NULL, seen);
    assert_memory_equal(seen, ((int[]){1, 0, 30, 0, 5}), sizeof seen);
    TEST_EXPECT(middle, ((int[]){0, 30, 0}));
    weft_buffer_release(middle);
    foreign_free(&f);
}

static void own_memory_can_be_reached_by_its_pointer(void **state) {
    weft_device *device = *state;
    int values[] = {7, 8, 9}, seen[3];
    weft_buffer *view = TEST_BUFFER(device, values);
    bool is_cuda = weft_device_query(device, WEFT_CAP_CUDA_MEMORY);
    weft_error *error = NULL;
    void *pointer = weft_buffer_pointer(view, is_cuda ? WEFT_MEMORY_CUDA : WEFT_MEMORY_HOST, &error);
    TEST_OK(error);
    foreign_read_at(device, NULL, pointer, seen, sizeof seen);
    assert_memory_equal(seen, values, sizeof seen);
    assert_null(weft_buffer_pointer(view, is_cuda ? WEFT_MEMORY_HOST : WEFT_MEMORY_CUDA, &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, is_cuda ? "WEFT_CAP_HOST_MEMORY" : "WEFT_CAP_CUDA_MEMORY");
}

// The first launch is tuned for the best alignment, which no later one may then assume.
static void any_alignment_and_any_end_is_safe_when_tuned(void **state) {
    weft_device *device = *state;
    weft_kernel *sums = compile_tuned(device, "kernel void sums(const int *x, int *y) { uint i = dispatch_x();"
                                              "  y[i] = x[4 * i] + x[4 * i + 1] + x[4 * i + 2]; }");
    weft_kernel *add = compile_tuned(device, add_source);
    enum { MOST = 131 };
    int x[4 * MOST], y[MOST];
    for (int i = 0; i < 4 * MOST; i++) x[i] = i * i;
    for (size_t count = MOST - 3; count <= MOST; count++) {
        foreign in, out;
        foreign_make(&in, device, x, (4 * count - 1) * sizeof *x, count % 4 * 4);
        foreign_make(&out, device, NULL, count * sizeof *y, count % 4 * 4);
        weft_buffer *xs = foreign_wrap(&in, 0, in.size, true), *ys = foreign_wrap(&out, 0, out.size, false);
        test_run(device, sums, WEFT_GRID(count), WEFT_ARGS(xs, ys));
        test_run(device, add, WEFT_GRID(count), WEFT_ARGS(xs, ys));
        foreign_read(&out, NULL, y);
        for (size_t i = 0; i < count; i++) assert_int_equal(y[i], x[4 * i] + x[4 * i + 1] + x[4 * i + 2] + x[i]);
        weft_buffer_release(xs);
        weft_buffer_release(ys);
        foreign_free(&in);
        foreign_free(&out);
    }
}

static void arrays_stay_inside_odd_bytes(void **state) {
    weft_device *device = *state;
    uint8_t bytes[37];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)(i + 1);
    foreign f;
    foreign_make(&f, device, bytes, sizeof bytes, 3);
    weft_buffer *buffer = foreign_wrap(&f, 0, f.size, true);
    weft_array *x = weft_array_create(WEFT_ARRAY_DESC(.buffer = buffer, .dtype = WEFT_DTYPE_UINT8));
    weft_array *twice = weft_array_add(x, x);
    weft_error *error = NULL;
    weft_array_read(weft_device_stream(device), twice, 0, sizeof bytes, bytes, sizeof bytes, &error);
    TEST_OK(error);
    for (size_t i = 0; i < sizeof bytes; i++) assert_int_equal(bytes[i], 2 * (i + 1));
    weft_array_release(twice);
    weft_array_release(x);
    weft_buffer_release(buffer);
    foreign_free(&f);
    assert_int_equal(f.releases, 1);
}

// ---- Releasing ----

static void release_waits_for_views_and_for_queued_work(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    foreign f;
    foreign_make(&f, device, NULL, 8, 0);
    weft_error *error = NULL;
    weft_timeline *gate = weft_timeline_create(device, NULL, &error);
    weft_buffer *buffer = foreign_wrap(&f, 0, 8, false), *view = weft_buffer_view(buffer, 4, 4, &error);
    weft_buffer_release(buffer);
    weft_stream_wait_timeline(stream, gate, 1, &error);
    weft_stream_fill(stream, view, 1, &error);
    weft_buffer_release(view);
    assert_int_equal(f.releases, 0);
    weft_timeline_signal(gate, 1, &error);
    weft_stream_synchronize(stream, &error);
    TEST_OK(error);
    assert_int_equal(f.releases, 1);
    weft_buffer_release(foreign_wrap(&f, 0, 8, false));
    assert_int_equal(f.releases, 2);
    weft_timeline_release(gate);
    foreign_free(&f);
}

typedef struct owner {
    foreign memory;
    weft_stream *stream;
    weft_array *array;
} owner;

// Each of these calls takes a lock that would be held, were this called where the memory is let go.
static void take_locks(void *user) {
    owner *o = user;
    o->memory.releases += weft_stream_flush(o->stream, NULL) == WEFT_OK && !weft_array_is_destroyed(o->array);
}

static void later_work_releases_with_no_wait_and_no_lock_held(void **state) {
    weft_device *device = *state;
    enum { LAUNCHES = 700 };
    owner o = {.stream = weft_device_stream(device), .array = weft_array_sequence(1, 0, 1)};
    foreign_make(&o.memory, device, NULL, 4, 0);
    weft_buffer *target = test_buffer(device, NULL, 4);
    weft_error *error = NULL;
    for (int i = 0; i < LAUNCHES; i++) {
        weft_buffer *buffer =
            weft_buffer_wrap(device,
                             WEFT_BUFFER_WRAP_DESC(.pointer = o.memory.pointer, .size = 4, .memory = o.memory.memory,
                                                   .release = take_locks, .user = &o),
                             &error);
        weft_stream_fill(o.stream, buffer, 0, &error);
        weft_buffer_release(buffer);
        weft_array_copy_to(o.stream, o.array, target, 0, 0, &error);
        if (i == LAUNCHES / 2) weft_stream_fill(o.stream, target, 0, &error); // so that either may be the one to mark
    }
    assert_true(o.memory.releases > LAUNCHES / 2);
    TEST_OK(error);
    foreign_free(&o.memory);
    assert_int_equal(o.memory.releases, LAUNCHES);
    weft_array_release(o.array);
}

static void a_launch_on_wrapped_memory_is_one_call_of_the_driver(void **state) {
    weft_device *device = *state;
    mock_state *mock = foreign_mock(device);
    weft_kernel *add = test_compile(device, add_source);
    foreign f;
    foreign_make(&f, device, NULL, 8, 0);
    weft_error *error = NULL;
    void *streams[] = {NULL, foreign_stream(device)};
    for (int i = 0; i < 2; i++) {
        weft_stream *stream = weft_stream_wrap(device, WEFT_STREAM_WRAP_DESC(.cuda_stream = streams[i]), &error);
        int calls = mock->calls;
        weft_buffer *x = foreign_wrap(&f, 0, 4, true), *y = foreign_wrap(&f, 4, 4, false);
        weft_dispatch(stream, add, WEFT_GRID(1), WEFT_ARGS(x, y), &error);
        weft_stream_flush(stream, &error);
        weft_buffer_release(x);
        weft_buffer_release(y);
        TEST_OK(error);
        assert_int_equal(mock->calls - calls, 1 + i); // any but the legacy stream is asked whether it is capturing
        weft_stream_release(stream);
        assert_int_equal(f.releases, 2 + 2 * i);
    }
    foreign_stream_free(device, streams[1]);
    foreign_free(&f);
}

// ---- Refusals ----

static void nothing_writes_to_read_only_memory(void **state) {
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    int values[1024] = {5};
    foreign f;
    foreign_make(&f, device, values, sizeof values, 0);
    if (f.memory == WEFT_MEMORY_HOST) assert_int_equal(mprotect(f.pointer, f.size, PROT_READ), 0);
    weft_error *error = NULL;
    weft_buffer *whole = foreign_wrap(&f, 0, f.size, true), *view = weft_buffer_view(whole, 0, 4, &error);
    weft_buffer *own = test_buffer(device, NULL, 4);
    assert_true(weft_buffer_is_read_only(view) && !weft_buffer_is_read_only(own));

    // What counts is what the kernel does, and not whether its parameter is const.
    weft_kernel *kernel = test_compile(device, "kernel void k(int *x, int *y) { atomic_fetch_add(&y[0], x[0]); }");
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(view, own));
    TEST_EXPECT(own, ((int[]){5}));
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(own, view), &error);
    TEST_ERROR(&error, INVALID, "parameter 'y'", "buffer 'theirs', which is read-only");
    const char *same = "kernel void same(int *x) { x[0] = x[0]; }";
    weft_dispatch(stream, test_compile_desc(device, WEFT_KERNEL_DESC(.source = same, .unoptimized = true)),
                  WEFT_GRID(1), WEFT_ARGS(view), &error);
    TEST_ERROR(&error, INVALID, "read-only");

#define REFUSED(call)                                                                                                  \
    call;                                                                                                              \
    TEST_ERROR(&error, INVALID, "buffer 'theirs'", "read-only")
    REFUSED(weft_buffer_write(view, 0, values, 4, &error));
    REFUSED(weft_stream_write(stream, view, 0, values, 4, &error));
    REFUSED(weft_stream_fill(stream, view, 0, &error));
    REFUSED(weft_stream_copy(stream, view, own, &error));
    weft_image *image = TEST_IMAGE(device, .width = 1, .height = 1, .storage = WEFT_STORAGE_BYTE4);
    REFUSED(weft_stream_copy_image_to_buffer(stream, view, image, &error));
    REFUSED(weft_bindless_array_set_buffer(test_bindless_array(device, 1), 0, view, &error));
    weft_array *array = weft_array_sequence(1, 0, 1);
    REFUSED(weft_array_set_target(array, view, 0, 0, &error));
    REFUSED(weft_array_copy_to(stream, array, view, 0, 0, &error));
    weft_array_release(array);

    for (int kind = 0; kind < 3; kind++) {
        weft_graph *graph = weft_graph_create(NULL, &error);
        weft_graph_buffer from = weft_graph_import_buffer(graph, own, &error);
        weft_graph_buffer to = weft_graph_add_view(graph, weft_graph_import_buffer(graph, whole, &error), 0, 4, &error);
        if (kind == 0) weft_graph_add_fill(graph, to, 0, &error);
        if (kind == 1) weft_graph_add_copy(graph, to, from, &error);
        if (kind == 2) weft_graph_add_kernel(graph, kernel, WEFT_GRID(1), WEFT_ARGS(from, to), &error);
        REFUSED(weft_graph_compile(graph, device, NULL, &error));
        weft_graph_release(graph);
    }
    weft_buffer_release(view);
    weft_buffer_release(whole);
    foreign_free(&f);
}

static void a_refused_wrap_is_released_at_once(void **state) {
    weft_device *device = *state;
    foreign f;
    foreign_make(&f, device, NULL, 64, 0);
    weft_error *error = NULL;
    int count = 0;
#define WRAP(on, ...)                                                                                                  \
    assert_null(weft_buffer_wrap(on, WEFT_BUFFER_WRAP_DESC(.release = foreign_count_release, .user = &f, __VA_ARGS__), \
                                 &error));                                                                             \
    assert_int_equal(f.releases, ++count)
    WRAP(device, .size = 4, .memory = f.memory);
    WRAP(device, .pointer = f.pointer, .size = 4, .memory = f.memory); // after an error
    TEST_ERROR(&error, INVALID, "NULL pointer");
    WRAP(NULL, .pointer = f.pointer, .size = 4);
    TEST_ERROR(&error, INVALID, "no device");
    WRAP(device, .pointer = f.pointer, .memory = f.memory);
    TEST_ERROR(&error, INVALID, "is empty");
    WRAP(device, .pointer = f.pointer, .size = UINT64_MAX - 8, .memory = f.memory);
    TEST_ERROR(&error, INVALID, "past the end of all memory");
    WRAP(device, .pointer = f.pointer + 4, .count = 1, .element = WEFT_FLOAT4, .memory = f.memory);
    TEST_ERROR(&error, INVALID, "not aligned to 16", "float4");
    WRAP(device, .pointer = f.pointer, .size = 6, .element = WEFT_INT, .memory = f.memory);
    TEST_ERROR(&error, INVALID, "not whole elements");
    WRAP(device, .pointer = f.pointer, .size = 4, .memory = 7);
    TEST_ERROR(&error, INVALID, "unknown kind of memory 7");
    WRAP(device, .pointer = f.pointer, .size = 4, .memory = !f.memory);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, f.memory ? "WEFT_CAP_HOST_MEMORY" : "WEFT_CAP_CUDA_MEMORY");
    assert_null(weft_buffer_wrap(device, NULL, &error));
    assert_non_null(error);
    weft_error_release(error);
    error = NULL;

    weft_buffer *odd = foreign_wrap(&f, 2, 8, false);
    weft_dispatch(weft_device_stream(device), test_compile(device, add_source), WEFT_GRID(1), WEFT_ARGS(odd, odd),
                  &error);
    TEST_ERROR(&error, INVALID, "parameter 'x'", "address 0x", "not aligned to 4");
    weft_buffer_retype(odd, WEFT_INT, &error);
    TEST_ERROR(&error, INVALID, "address 0x", "not aligned to 4");
    weft_buffer_release(odd);
    foreign_free(&f);
}

static void validation_finds_a_pointer_that_the_gpu_cannot_reach(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft_device *device = weft_device_create(NULL, WEFT_DEVICE_DESC(.name = "cuda", .validate = true), &error);
    foreign f;
    foreign_make(&f, device, NULL, 64, 0);
    weft_buffer_release(foreign_wrap(&f, 0, 64, false));
    weft_buffer_wrap(device, WEFT_BUFFER_WRAP_DESC(.pointer = f.pointer, .size = 1ULL << 44, .memory = f.memory),
                     &error);
    TEST_ERROR(&error, INVALID, "this GPU can reach");
    if (foreign_mock(device)) { // a real GPU may be able to reach all the host's memory
        weft_buffer_wrap(device, WEFT_BUFFER_WRAP_DESC(.pointer = &f, .size = 4, .memory = f.memory), &error);
        TEST_ERROR(&error, INVALID, "this GPU can reach");
    }
    foreign_free(&f);
    weft_device_release(device);
}

// ---- Every device ----

static void handles_are_given_only_by_their_owners(void **state) {
    weft_device *device = *state;
    weft_error *error = NULL;
    weft_buffer *whole = weft_buffer_create(device, WEFT_BUFFER_DESC(.label = "b", .size = 64), &error);
    weft_buffer *view = weft_buffer_view(whole, 12, 4, &error);
    uint64_t first[3] = {0}, second[3] = {0};
    if (!weft_device_native(device, WEFT_NATIVE_VULKAN_DEVICE, first, NULL)) {
        for (weft_native_key key = WEFT_NATIVE_VULKAN_INSTANCE; key <= WEFT_NATIVE_VULKAN_QUEUE; key++) {
            weft_device_native(device, key, first, &error);
            weft_buffer_native(view, key, second, &error);
            assert_true(first[0] == second[0] && (first[0] || key == WEFT_NATIVE_VULKAN_QUEUE_FAMILY));
        }
        for (uint32_t i = 0; i < 3; i++) {
            weft_buffer_native(whole, WEFT_NATIVE_VULKAN_BUFFER + i, &first[i], &error);
            weft_buffer_native(view, WEFT_NATIVE_VULKAN_BUFFER + i, &second[i], &error);
            assert_int_equal(second[i] - first[i], i ? 12 : 0);
        }
        assert_true(first[0] && first[2] && first[2] % 512 == 0);
    } else {
        assert_string_not_equal(weft_device_backend(device), "vulkan");
    }
    TEST_OK(error);
    weft_device_native(device, WEFT_NATIVE_VULKAN_BUFFER, first, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "a device on", "has no WEFT_NATIVE_VULKAN_BUFFER");
    weft_buffer_native(view, WEFT_NATIVE_CUDA_STREAM, first, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "buffer 'b' on", "has no WEFT_NATIVE_CUDA_STREAM");
    weft_stream_native(weft_device_stream(device), 99, first, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "unknown key 99");
    weft_stream_native(weft_device_stream(device), WEFT_NATIVE_CUDA_STREAM, NULL, &error);
    TEST_ERROR(&error, INVALID, "no place for the handle");
    weft_buffer_release(view);
    weft_buffer_release(whole);
}

static void a_device_says_what_it_cannot_wrap(void **state) {
    weft_device *device = *state;
    foreign f = {0};
    weft_error *error = NULL;
    weft_buffer *buffer = weft_buffer_wrap(device, WEFT_BUFFER_WRAP_DESC(.pointer = &f, .size = 4), &error);
    assert_int_equal(buffer != NULL, weft_device_query(device, WEFT_CAP_HOST_MEMORY));
    if (!buffer) TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "WEFT_CAP_HOST_MEMORY");
    weft_buffer_release(buffer);
    if (weft_device_query(device, WEFT_CAP_CUDA_MEMORY)) return;
    assert_null(weft_stream_wrap(device, WEFT_STREAM_WRAP_DESC(.release = foreign_count_release, .user = &f), &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "WEFT_CAP_CUDA_MEMORY");
    assert_int_equal(f.releases, 1);
    weft_stream_follow_cuda(weft_device_stream(device), NULL, &error);
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "WEFT_CAP_CUDA_MEMORY");
}

int main(void) {
    const struct CMUnitTest wrapping[] = {
        cmocka_unit_test(kernels_and_transfers_work_in_place),
        cmocka_unit_test(own_memory_can_be_reached_by_its_pointer),
        cmocka_unit_test(any_alignment_and_any_end_is_safe_when_tuned),
        cmocka_unit_test(arrays_stay_inside_odd_bytes),
        cmocka_unit_test(release_waits_for_views_and_for_queued_work),
        cmocka_unit_test(later_work_releases_with_no_wait_and_no_lock_held),
        cmocka_unit_test(nothing_writes_to_read_only_memory),
        cmocka_unit_test(a_refused_wrap_is_released_at_once),
    };
    const struct CMUnitTest everywhere[] = {cmocka_unit_test(handles_are_given_only_by_their_owners),
                                            cmocka_unit_test(a_device_says_what_it_cannot_wrap)};
    const struct CMUnitTest on_cuda[] = {cmocka_unit_test(validation_finds_a_pointer_that_the_gpu_cannot_reach)};
    const struct CMUnitTest on_mock[] = {cmocka_unit_test(validation_finds_a_pointer_that_the_gpu_cannot_reach),
                                         cmocka_unit_test(a_launch_on_wrapped_memory_is_one_call_of_the_driver)};
    int failed = TEST_WHERE_MEMORY_WRAPS("wrapped memory", wrapping);
    failed |= TEST_ON_EVERY_DEVICE("native handles", everywhere);
    failed |= TEST_ON_DEVICE("cuda", "wrapped CUDA memory", on_cuda);
    return failed | TEST_ON_MOCK_GPU("wrapped CUDA memory", on_mock);
}
