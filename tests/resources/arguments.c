// Resources as arguments and captures, and the variants that their storages call for.
#include "support/harness.h"

#include <pthread.h>
#include <string.h>

static const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;

static const char red_source[] =
    WEFT_SOURCE(kernel void red(image<float> picture, float *out) { *out = picture.read(uint2(0)).x; });

// One texel in each, whose red is `value`.
static const struct {
    weft_storage storage;
    uint32_t bits;
    float value;
} samples[] = {{WEFT_STORAGE_BYTE4, 51, 0.2F},
               {WEFT_STORAGE_FLOAT1, 0x40400000, 3},
               {WEFT_STORAGE_HALF2, 0xC000, -2},
               {WEFT_STORAGE_SHORT1, 0xFFFF, 1}};

static weft_image *sample_image(weft_device *device, size_t index) {
    return TEST_IMAGE(device, .storage = samples[index].storage, .width = 1, .height = 1, .data = &samples[index].bits);
}

static void expect_red(weft_device *device, weft_kernel *kernel, size_t index) {
    weft_buffer *out = test_buffer(device, NULL, sizeof(float));
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(sample_image(device, index), out));
    TEST_EXPECT_N(out, &samples[index].value, 1);
}

// ---- Kinds ----

static void byte_buffers_are_whole_words(void **state) {
    weft_error *error = NULL;
    char text[] = {'a', 'b', 'c', 'd', 'e'}, padded[] = {'a', 'b', 'c', 'd', 'e', 0, 0, 0},
         after[] = {'a', 'b', 'c', 'd', 'e', 0, 8, 'b'};
    weft_buffer *bytes = weft_byte_buffer_create(*state, WEFT_BUFFER_DESC(.size = 5, .data = text), &error);
    TEST_OK(error);
    TEST_EXPECT(bytes, padded);
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(kernel void k(byte_buffer b) {
        b.write(6, (ubyte)b.size());
        b.write(7, b.read<ubyte>(1));
    }));
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(bytes));
    TEST_EXPECT(bytes, after);

    weft_buffer *floats = weft_buffer_retype(bytes, WEFT_FLOAT, &error), *odd = weft_buffer_view(bytes, 1, 4, &error);
    weft_stream *stream = weft_device_stream(*state);
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(floats), &error);
    TEST_OK(error);
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(odd), &error);
    TEST_ERROR(&error, invalid, "'b' has type 'byte_buffer'", "an unnamed byte buffer", "aligned to 4");
    weft_dispatch(stream, kernel, WEFT_GRID(1), WEFT_ARGS(TEST_BUFFER(*state, text)), &error);
    TEST_ERROR(&error, invalid, "5 bytes");
    weft_buffer_release(odd);
    weft_buffer_release(floats);
    weft_buffer_release(bytes);

    assert_null(weft_byte_buffer_create(*state, WEFT_BUFFER_DESC(.label = "raw"), &error));
    TEST_ERROR(&error, invalid, "byte buffer 'raw'", "empty");
    assert_null(
        weft_byte_buffer_create(*state, WEFT_BUFFER_DESC(.label = "raw", .count = 1, .element = WEFT_INT), &error));
    TEST_ERROR(&error, invalid, "byte buffer 'raw'", "'int'");
    assert_null(weft_byte_buffer_create(*state, WEFT_BUFFER_DESC(.label = "raw", .size = UINT64_MAX), &error));
    TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "byte buffer 'raw'");
    assert_null(
        weft_buffer_create(*state, WEFT_BUFFER_DESC(.count = 1, .element = weft_image_type(WEFT_SCALAR_INT)), &error));
    TEST_ERROR(&error, invalid, "cannot hold", "'image<int>'");
}

static void each_parameter_takes_only_its_own_kind(void **state) {
    weft_error *error = NULL;
    weft_device *devices[] = {*state, weft_device_open("interp", &error)};
    weft_arg args[2][6];
    for (int d = 0; d < 2; d++) {
        args[d][0] =
            WEFT_ARG(TEST_IMAGE(devices[d], .label = "a", .storage = WEFT_STORAGE_BYTE4, .width = 1, .height = 1));
        args[d][1] = WEFT_ARG(TEST_IMAGE(devices[d], .label = "b", .texel = WEFT_SCALAR_INT,
                                         .storage = WEFT_STORAGE_BYTE4, .width = 1, .height = 1));
        args[d][2] = WEFT_ARG(
            TEST_IMAGE(devices[d], .label = "c", .storage = WEFT_STORAGE_BYTE4, .width = 1, .height = 1, .depth = 1));
        args[d][3] = WEFT_ARG(test_bindless_array(devices[d], 1));
        args[d][4] = WEFT_ARG(
            weft_indirect_buffer_create(devices[d], WEFT_INDIRECT_BUFFER_DESC(.label = "e", .capacity = 1), &error));
        args[d][5] = WEFT_ARG(test_buffer(devices[d], NULL, 4));
    }
    static const char *const titles[] = {"image 'a'",           "image 'b'",
                                         "volume 'c'",          "an unnamed bindless array",
                                         "indirect buffer 'e'", "an unnamed buffer"};
    static const char *const parameters[] = {"'p' has type 'image<float>'",    "'q' has type 'image<int>'",
                                             "'r' has type 'volume<float>'",   "'s' has type 'bindless_array'",
                                             "'t' has type 'indirect_buffer'", "'u' has type 'int *'"};
    weft_kernel *kernel = test_compile(
        *state,
        "kernel void k(image<float> p, image<int> q, volume<float> r, bindless_array s, indirect_buffer t, int *u) { *u = 5; }");
    weft_stream *stream = weft_device_stream(*state);
    for (int i = 0; i < 6; i++) {
        weft_arg given[6];
        memcpy(given, args[0], sizeof given);
        for (int k = 0; k < 6; k++) {
            given[i] = args[k == i][k];
            weft_dispatch(stream, kernel, WEFT_GRID(1), 6, given, &error);
            TEST_ERROR(&error, invalid, parameters[i], titles[k], k == i ? "another device" : "kernel 'k'");
        }
        given[i] = (weft_arg){.kind = args[0][i].kind};
        weft_dispatch(stream, kernel, WEFT_GRID(1), 6, given, &error);
        TEST_ERROR(&error, invalid, parameters[i], "is NULL");
        given[i] = WEFT_ARG(1);
        weft_dispatch(stream, kernel, WEFT_GRID(1), 6, given, &error);
        TEST_ERROR(&error, invalid, parameters[i], "is an integer");
    }
    test_run(*state, kernel, WEFT_GRID(1), 6, args[0]);
    TEST_EXPECT(args[0][5].as.buffer, (int[]){5});
    for (int d = 0; d < 2; d++) weft_indirect_buffer_release(args[d][4].as.indirect_buffer);
    weft_device_release(devices[1]);
}

static void a_compressed_image_can_be_read_but_not_written(void **state) {
    static const unsigned char grey[8] = {51, 51};
    weft_image *blocks =
        TEST_IMAGE(*state, .label = "bark", .storage = WEFT_STORAGE_BC4, .width = 1, .height = 1, .data = grey);
    weft_image *plain = TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE1, .width = 1, .height = 1);
    weft_kernel *kernel = test_compile(
        *state, WEFT_SOURCE(
        void put(image<float> where, float4 texel) { where.write(uint2(0), texel); }
        kernel void k(image<float> to, image<float> from) { put(to, from.read(uint2(0))); }));
    weft_error *error = NULL;
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(blocks, plain), &error);
    TEST_ERROR(&error, invalid, "parameter 'to'", "image 'bark'", "BC4", "read-only");
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(plain, blocks));
    TEST_EXPECT_IMAGE_N(plain, grey, 1);
}

// ---- Variants ----

static void each_set_of_storages_is_compiled_once(void **state) {
    // The second kernel finds the first one's code in the cache, where no two sets may share an entry.
    for (int kernels = 0; kernels < 2; kernels++) {
        uint64_t before = test_programs_made(*state);
        weft_kernel *kernel = test_compile(*state, red_source);
        for (size_t i = 0; i < 2 * TEST_COUNT(samples); i++) expect_red(*state, kernel, i % TEST_COUNT(samples));
        assert_int_equal(test_programs_made(*state) - before, TEST_COUNT(samples));
    }
}

static void named_storages_are_compiled_in_advance(void **state) {
    uint32_t storages = WEFT_STORAGE_BIT(samples[1].storage) | WEFT_STORAGE_BIT(samples[2].storage);
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = red_source, .storages = storages));
    uint64_t before = test_programs_made(*state);
    expect_red(*state, kernel, 1);
    expect_red(*state, kernel, 2);
    assert_int_equal(test_programs_made(*state), before);
    expect_red(*state, kernel, 3);

    weft_error *error = NULL;
    assert_null(
        weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = red_source, .storages = WEFT_STORAGE_BYTE4), &error));
    TEST_ERROR(&error, invalid, "WEFT_STORAGE_BIT");
}

static void a_kernel_that_touches_no_texels_has_one_variant(void **state) {
    weft_kernel *kernel =
        test_compile(*state, "kernel void k(image<float> picture, uint *out) { *out += picture.size().x; }");
    uint64_t before = test_programs_made(*state);
    weft_buffer *out = test_buffer(*state, NULL, sizeof(uint32_t));
    for (size_t i = 0; i < TEST_COUNT(samples); i++)
        test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(sample_image(*state, i), out));
    TEST_EXPECT(out, (uint32_t[]){TEST_COUNT(samples)});
    assert_int_equal(test_programs_made(*state), before);
}

// Each array fits by itself, so only the passes can tell.
static void limits_are_met_when_compiling(void **state) {
    weft_error *error = NULL;
    static const char source[] = WEFT_SOURCE(kernel void k(image<uint> picture) {
        uint one[40000];
        uint other[40000];
        uint4 at = picture.read(uint2(0));
        one[at.x] = other[at.y] = 1;
        picture.write(uint2(0), uint4(one[at.z] + other[at.w]));
    });
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = source), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "cannot compile kernel 'k'");
}

typedef struct worker {
    pthread_t thread;
    weft_device *device;
    weft_kernel *kernel;
    weft_image *image;
    weft_buffer *out;
    weft_error *error;
} worker;

static void *dispatch_once(void *user) {
    worker *w = user;
    weft_dispatch(weft_device_stream(w->device), w->kernel, WEFT_GRID(1), WEFT_ARGS(w->image, w->out), &w->error);
    return NULL;
}

static void threads_that_need_one_variant_share_it(void **state) {
    enum { THREADS = 8 };
    worker workers[THREADS];
    uint64_t before = test_programs_made(*state);
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = red_source, .no_cache = 1));
    for (size_t i = 0; i < THREADS; i++)
        workers[i] = (worker){.device = *state,
                              .kernel = kernel,
                              .image = sample_image(*state, i / 2),
                              .out = test_buffer(*state, NULL, sizeof(float))};
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&workers[i].thread, NULL, dispatch_once, &workers[i]), 0);
    for (size_t i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < THREADS; i++) {
        TEST_OK(workers[i].error);
        TEST_EXPECT_N(workers[i].out, &samples[i / 2].value, 1);
    }
    assert_int_equal(test_programs_made(*state) - before, TEST_COUNT(samples));
}

static size_t emitted_size(uint32_t storages) {
    weft_error *error = NULL;
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.source = red_source, .storages = storages), "ir", &error);
    TEST_OK(error);
    size_t size = weft_blob_size(code);
    weft_blob_release(code);
    return size;
}

static void emitted_code_serves_every_storage_unless_told(void **state) {
    (void)state;
    assert_int_equal(emitted_size(0), emitted_size(WEFT_STORAGE_BIT(WEFT_STORAGE_D24S8 + 1) - 2));
    assert_true(emitted_size(WEFT_STORAGE_BIT(WEFT_STORAGE_FLOAT1)) * 10 < emitted_size(0));
}

// ---- Captures ----

static const char capturing_source[] =
    WEFT_SOURCE(
    extern const float *table;
    extern image<float> sky;
    extern bindless_array heap;
    extern int *elsewhere;
    float inner(uint i) { return table[i] + sky.read(uint2(0)).x; }
    float outer(uint i) { return inner(i) + heap.image(0).read(uint2(0)).x; }
    kernel void other() { *elsewhere = 1; }
    kernel void k(float *out, uint i) { *out = outer(i); });

static void captures_are_bound_by_name_and_kept_alive(void **state) {
    float numbers[] = {10, 20};
    weft_error *error = NULL;
    weft_buffer *table =
        weft_buffer_create(*state, WEFT_BUFFER_DESC(.label = "tens", .size = sizeof numbers, .data = numbers), &error);
    weft_image *sky = weft_image_create(
        *state, WEFT_IMAGE_DESC(.storage = samples[1].storage, .width = 1, .height = 1, .data = &samples[1].bits),
        &error);
    weft_bindless_array *heap = weft_bindless_array_create(*state, WEFT_BINDLESS_ARRAY_DESC(.slot_count = 1), &error);
    weft_kernel *kernel = test_compile_desc(
        *state, WEFT_KERNEL_DESC(.source = capturing_source, .validate = 1,
                                 WEFT_CAPTURES({"heap", WEFT_ARG(heap)}, {"elsewhere", WEFT_ARG(table)},
                                               {"sky", WEFT_ARG(sky)}, {"table", WEFT_ARG(table)})));
    // A storage that the array did not have when the kernel was compiled.
    weft_bindless_array_set_image(heap, 0, sample_image(*state, 2), 0, &error);
    TEST_OK(error);
    test_update(*state, heap);
    weft_buffer_release(table);
    weft_image_release(sky);
    weft_bindless_array_release(heap);

    weft_buffer *out = TEST_BUFFER(*state, (float[]){0});
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(out, 1));
    TEST_EXPECT(out, (float[]){21});
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(out, 2), &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index 2", "'table' (buffer 'tens')");
}

static void wrong_captures_are_refused(void **state) {
    weft_error *error = NULL;
    weft_device *other = weft_device_open("interp", &error);
    weft_binding table = {"table", WEFT_ARG(test_buffer(*state, NULL, 4))},
                 sky = {"sky", WEFT_ARG(sample_image(*state, 0))};
    weft_binding heap = {"heap", WEFT_ARG(test_bindless_array(*state, 1))},
                 far = {"sky", WEFT_ARG(sample_image(other, 0))};
    weft_device_release(other);
#define COMPILE(...)                                                                                                   \
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = capturing_source, __VA_ARGS__), &error))
    COMPILE(WEFT_CAPTURES(table, heap));
    TEST_ERROR(&error, invalid, "kernel 'k'", "capture 'sky'", "'image<float>'", "does not bind");
    COMPILE(WEFT_CAPTURES(table, heap, sky, {"skies", sky.value}));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'skies'", "'table', 'sky', 'heap'");
    COMPILE(WEFT_CAPTURES(table, heap, sky, sky));
    TEST_ERROR(&error, invalid, "'sky'", "twice");
    COMPILE(WEFT_CAPTURES(table, heap, {"sky", table.value}));
    TEST_ERROR(&error, invalid, "capture 'sky' has type 'image<float>'", "an unnamed buffer");
    COMPILE(WEFT_CAPTURES(table, heap, far));
    TEST_ERROR(&error, invalid, "capture 'sky'", "another device");
    COMPILE(WEFT_CAPTURES(table, {NULL, sky.value}));
    TEST_ERROR(&error, invalid, "capture 2", "no name");
    COMPILE(.capture_count = 1);
    TEST_ERROR(&error, invalid, "capture_count");
#undef COMPILE
    // Code does not depend on what is bound, so filling the cache needs nothing.
    test_compile_desc(*state, WEFT_KERNEL_DESC(.source = capturing_source, .compile_only = 1));
}

static void debug_info_turns_assertions_on(void **state) {
    static const char source[] = "kernel void k(int *x) { assert(*x > 0, \"too low\"); }";
    weft_buffer *zero = test_buffer(*state, NULL, sizeof(int));
    test_run(*state, test_compile(*state, source), WEFT_GRID(1), WEFT_ARGS(zero));
    weft_error *error = NULL;
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = source, .debug_info = 1));
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(zero), &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "too low");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_buffers_are_whole_words),
        cmocka_unit_test(each_parameter_takes_only_its_own_kind),
        cmocka_unit_test(a_compressed_image_can_be_read_but_not_written),
        cmocka_unit_test(each_set_of_storages_is_compiled_once),
        cmocka_unit_test(named_storages_are_compiled_in_advance),
        cmocka_unit_test(a_kernel_that_touches_no_texels_has_one_variant),
        cmocka_unit_test(limits_are_met_when_compiling),
        cmocka_unit_test(threads_that_need_one_variant_share_it),
        cmocka_unit_test(captures_are_bound_by_name_and_kept_alive),
        cmocka_unit_test(wrong_captures_are_refused),
        cmocka_unit_test(debug_info_turns_assertions_on),
    };
    const struct CMUnitTest without_device[] = {cmocka_unit_test(emitted_code_serves_every_storage_unless_told)};
    return TEST_ON_EVERY_DEVICE("resource arguments", tests) | TEST_ONCE("emitting", without_device);
}
