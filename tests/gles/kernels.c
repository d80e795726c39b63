// What is particular to fragment shaders: each way that a store reaches its buffer, and what cannot be done.
#include "gles.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

// Both buffers have several rows, of different widths, and end within a texel.
void transfers_keep_the_bytes_round_them(void **state) {
    enum { LONG = 1103, SHORT = 203 };
    weft_device *device = *state;
    weft_stream *stream = weft_device_stream(device);
    weft_error *error = NULL;
    uint8_t models[2][LONG] = {{0}}, data[LONG], found[LONG];
    const uint32_t sizes[] = {LONG, SHORT};
    weft_buffer *buffers[2];
    for (int i = 0; i < 2; i++)
        buffers[i] = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizes[i], .data = models[i]), &error);
    for (uint32_t turn = 0, seed = 1; turn < 200; turn++) {
        uint32_t to = next_random(&seed) % 2, from = next_random(&seed) % 2;
        uint32_t size = 1 + next_random(&seed) % (turn % 2 ? 7 : sizes[to | from] / 2);
        uint32_t at = next_random(&seed) % (sizes[to] - size + 1),
                 source = next_random(&seed) % (sizes[from] - size + 1);
        weft_buffer *target = weft_buffer_view(buffers[to], at, size, &error);
        weft_buffer *origin = weft_buffer_view(buffers[from], source, size, &error);
        for (uint32_t i = 0; i < size; i++) data[i] = (uint8_t)next_random(&seed);
        if (turn % 5 == 0) {
            weft_stream_fill(stream, target, data[0], &error);
            memset(models[to] + at, data[0], size);
        } else if (turn % 5 < 3 || (to == from && at < source + size && source < at + size)) {
            weft_buffer_write(target, 0, data, size, &error);
            memcpy(models[to] + at, data, size);
        } else {
            weft_stream_copy(stream, target, origin, &error);
            memcpy(models[to] + at, models[from] + source, size);
        }
        weft_buffer_read(origin, 0, data, size, &error);
        weft_buffer_read(buffers[to], 0, found, sizes[to], &error);
        TEST_OK(error);
        assert_memory_equal(data, models[from] + source, size);
        assert_memory_equal(found, models[to], sizes[to]);
        weft_buffer_release(target);
        weft_buffer_release(origin);
    }
    for (int i = 0; i < 2; i++) weft_buffer_release(buffers[i]);
}

// The steps make a store direct, gathered or scattered, and push some threads off each end of the buffer.
static void stores_land_wherever_their_index_says(void **state) {
    enum { X = 7, Y = 5, Z = 3, COUNT = 900 };
    static const int layouts[][4] = {
        {0, 1, X, X * Y}, {-9, 1, X, X * Y},     {850, 1, X, X * Y},          {2, 3, 3 * X, 3 * X * Y}, {1, 1, 10, 100},
        {0, Y * Z, Z, 1}, {100, -1, -X, -X * Y}, {3, 20, 20 * X, 20 * X * Y}, {5000, 1, X, X * Y}};
    static const char *const types[] = {"ubyte", "ushort", "uint"};
    for (size_t type = 0; type < TEST_COUNT(types); type++) {
        size_t width = (size_t)1 << type;
        char source[512];
        snprintf(source, sizeof source,
                 "kernel void k(%s *out, int first, int dx, int dy, int dz) {\n"
                 "  int i = first + dx * (int)dispatch_x() + dy * (int)dispatch_y() + dz * (int)dispatch_z();\n"
                 "  if (i %% 5) out[i] = (%s)((uint)i * 0x01020305u);\n"
                 "}",
                 types[type], types[type]);
        weft_kernel *kernel = test_compile(*state, source);
        for (const int(*l)[4] = layouts; l < layouts + TEST_COUNT(layouts); l++) {
            uint8_t expected[COUNT * 4];
            memset(expected, 0xEE, sizeof expected);
            weft_buffer *out = test_buffer(*state, expected, COUNT * width);
            for (int cell = 0; cell < X * Y * Z; cell++) {
                int i = (*l)[0] + (*l)[1] * (cell % X) + (*l)[2] * (cell / X % Y) + (*l)[3] * (cell / X / Y);
                uint32_t value = (uint32_t)i * 0x01020305U;
                if (i >= 0 && i < COUNT && i % 5) memcpy(expected + (size_t)i * width, &value, width);
            }
            test_run(*state, kernel, WEFT_GRID(X, Y, Z), WEFT_ARGS(out, (*l)[0], (*l)[1], (*l)[2], (*l)[3]));
            TEST_EXPECT_N(out, expected, COUNT * width);
        }
    }
}

static void a_thread_sees_its_own_stores(void **state) {
    weft_kernel *kernel = test_compile(*state, "noinline void bump(int *p) { *p += 1; }\n"
                                               "kernel void k(int *a, int *b, int *out) {\n"
                                               "  a[0] = 0x11223344;\n"
                                               "  ((ubyte *)a)[out[0]] = 0xFF;\n"
                                               "  bump(a); bump(a);\n"
                                               "  out[0] = b[0];\n"
                                               "  out[1] = ((short *)a)[0];\n"
                                               "}");
    const int zero[] = {0}, one[] = {1, 0}, bumped[] = {0x1122FF46};
    for (int is_aliased = 0; is_aliased < 2; is_aliased++) {
        weft_buffer *a = TEST_BUFFER(*state, zero), *b = is_aliased ? a : TEST_BUFFER(*state, zero);
        weft_buffer *out = TEST_BUFFER(*state, one);
        const int expected[] = {is_aliased ? bumped[0] : 0, -0xBA};
        test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(a, b, out));
        TEST_EXPECT(a, bumped);
        TEST_EXPECT(out, expected);
    }
}

// 34 stores take five passes, and leave room for 65536 threads in a box. The buffer is far longer than a texture's
// side.
static void a_large_grid_runs_box_by_box(void **state) {
    enum { STORES = 34, THREADS = 66000 };
    char source[2048];
    size_t size = (size_t)snprintf(
        source, sizeof source,
        "kernel void k(uint *out, uint salt) {\n"
        "  uint i = (dispatch_z() * dispatch_size().y + dispatch_y()) * dispatch_size().x + dispatch_x();\n");
    for (int k = 0; k < STORES; k++)
        size += (size_t)snprintf(source + size, sizeof source - size, "out[i * %d + %d] = i * %d + %d + salt;\n",
                                 STORES, k, STORES, k);
    snprintf(source + size, sizeof source - size, "}");
    weft_kernel *kernel = test_compile(*state, source);
    const weft_grid *grids[] = {WEFT_GRID(THREADS), WEFT_GRID(330, 200), WEFT_GRID(11, 100, 60)};
    static uint32_t expected[STORES * THREADS];
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    for (uint32_t salt = 0; salt < TEST_COUNT(grids); salt++) {
        for (uint32_t i = 0; i < TEST_COUNT(expected); i++) expected[i] = i + salt;
        test_run(*state, kernel, grids[salt], WEFT_ARGS(out, salt));
        TEST_EXPECT(out, expected);
    }
}

static void floats_that_are_only_moved_keep_their_bits(void **state) {
    const uint32_t bits[] = {0x80000000, 1, 0x807FFFFF, 0x7F800001, 0xFFC12345, 0xFF800000};
    weft_buffer *out = test_buffer(*state, NULL, sizeof bits);
    test_run(*state,
             test_compile(*state, "kernel void k(const float *x, float *y) { y[dispatch_x()] = x[dispatch_x()]; }"),
             WEFT_GRID(TEST_COUNT(bits)), WEFT_ARGS(TEST_BUFFER(*state, bits), out));
    TEST_EXPECT(out, bits);
}

// One thread of many has the long loop.
static void a_long_loop_is_right_or_an_error(void **state) {
    enum { THREADS = 5000, SLOW = 4321 };
    weft_device *device = *state;
    weft_kernel *kernel =
        test_compile(device, "kernel void k(uint *out, int n) {\n"
                             "  uint x = 1;\n"
                             "  for (int i = 0; i < (dispatch_x() == 4321 ? n : 1); i++) x = x * 3 + 1;\n"
                             "  out[dispatch_x()] = x;\n"
                             "}");
    static uint32_t found[THREADS];
    weft_buffer *out = TEST_BUFFER(device, found);
    const int most = (int)weft_device_query(device, WEFT_CAP_MAX_LOOP_TURNS);
    const int counts[] = {most - 500, most + 1, 2 * most, 10};
    char limit[64];
    snprintf(limit, sizeof limit, "WEFT_CAP_MAX_LOOP_TURNS of %d", most);
    for (const int *n = counts; n < counts + TEST_COUNT(counts); n++) {
        weft_error *error = NULL;
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(THREADS), WEFT_ARGS(out, *n), &error);
        weft_stream_synchronize(weft_device_stream(device), &error);
        if (*n > most) {
            TEST_ERROR(&error, WEFT_ERR_LIMIT, limit);
            continue;
        }
        assert_null(error);
        uint32_t x = 1;
        for (int i = 0; i < *n; i++) x = x * 3 + 1;
        test_read(out, found, sizeof found);
        assert_int_equal(found[SLOW], x);
        assert_int_equal(found[SLOW + 1], 4);
    }
}

// The first table has an odd size, and the second takes several rows of their texture.
static void large_tables_are_no_part_of_the_text(void **state) {
    enum { BYTES = 1027, WORDS = 20000 };
    static char source[16 * (BYTES + WORDS)];
    static uint32_t expected[WORDS + 1];
    size_t size = (size_t)snprintf(source, sizeof source, "constant ubyte bytes[%d] = {", BYTES);
    for (int i = 0; i < BYTES; i++) size += (size_t)snprintf(source + size, sizeof source - size, "%d,", i % 251);
    size += (size_t)snprintf(source + size, sizeof source - size, "}; constant uint words[%d] = {", WORDS);
    for (int i = 0; i < WORDS; i++) size += (size_t)snprintf(source + size, sizeof source - size, "%d,", 1000 * i);
    snprintf(
        source + size, sizeof source - size,
        "}; kernel void k(uint *x, const uint *y) { uint i = dispatch_x(); x[i] = words[i]; x[i] = y[i] + bytes[i]; }");
    for (uint32_t i = 0; i < WORDS; i++) expected[i] = 1000 * i + (i < BYTES ? i % 251 : 0);
    weft_buffer *x = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, test_compile(*state, source), WEFT_GRID(WORDS + 1), WEFT_ARGS(x, x));
    TEST_EXPECT(x, expected);
    weft_blob *text = weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), "glsl-es", NULL);
    assert_in_range(weft_blob_size(text), 1, 8 << 10);
    weft_blob_release(text);
}

static void locals_past_the_limit_are_refused(void **state) {
    const char *source = "kernel void k(int *x) { int a[8193] = {0}; a[x[0]] = 1; x[0] = a[x[1]]; }";
    weft_error *error = NULL;
    assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = source), &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "32772 bytes", "WEFT_CAP_LOCAL_MEMORY_SIZE of 32768");
    assert_int_equal(weft_device_query(*state, WEFT_CAP_LOCAL_MEMORY_SIZE), 32768);
}

static void a_refusal_names_the_capability(void **state) {
    static const struct {
        const char *body, *phrase;
        weft_device_key key;
    } cases[] = {
        {"for (int i = 0; i < n; i++) x[i] = i;", "in a loop at k.weft:2:30, but this device lacks WEFT_CAP_SCATTER",
         WEFT_CAP_SCATTER},
        {"atomic_fetch_add(x, n);", "WEFT_CAP_ATOMICS", WEFT_CAP_ATOMICS},
        {"print(\"{}\", n);", "prints", WEFT_CAP_ATOMICS},
        {"shared int s[4]; s[n] = 1; sync_block(); x[0] = s[1];", "WEFT_CAP_SHARED_MEMORY_SIZE",
         WEFT_CAP_SHARED_MEMORY_SIZE},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        char source[256];
        snprintf(source, sizeof source, "kernel void k(int *x, int n) {\n%s\n}", cases[i].body);
        weft_error *error = NULL;
        assert_null(weft_kernel_compile(*state, WEFT_KERNEL_DESC(.source = source, .path = "k.weft"), &error));
        TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, cases[i].phrase);
        assert_int_equal(weft_device_query(*state, cases[i].key), 0);
    }
}

static void the_text_needs_no_device(void **state) {
    (void)state;
    weft_error *error = NULL;
    const weft_kernel_desc *desc = WEFT_KERNEL_DESC(.source = "kernel void k(int *gl_Position) { *gl_Position = 1; }");
    weft_blob *text = weft_kernel_emit(desc, "glsl-es", &error);
    TEST_OK(error);
    assert_memory_equal(weft_blob_data(text), "#version 300 es\n", 16);
    assert_null(strstr(weft_blob_data(text), "gl_Position"));
    weft_blob_release(text);
    assert_null(weft_kernel_emit(desc, "glsl-es:310", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "takes no processor");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transfers_keep_the_bytes_round_them),
        cmocka_unit_test(stores_land_wherever_their_index_says),
        cmocka_unit_test(a_thread_sees_its_own_stores),
        cmocka_unit_test(a_large_grid_runs_box_by_box),
        cmocka_unit_test(floats_that_are_only_moved_keep_their_bits),
        cmocka_unit_test(a_long_loop_is_right_or_an_error),
        cmocka_unit_test(large_tables_are_no_part_of_the_text),
        cmocka_unit_test(locals_past_the_limit_are_refused),
        cmocka_unit_test(a_refusal_names_the_capability),
    };
    const struct CMUnitTest without_device[] = {cmocka_unit_test(the_text_needs_no_device)};
    int failed = TEST_ON_DEVICE("gles", "fragment shaders", tests);
    failed |= run_driver_tests();
    return failed | TEST_ONCE("GLSL ES", without_device);
}
