// Images, volumes and depth buffers as the host sees them: shapes, levels, transfers and misuse.
#include "support/harness.h"

#include <math.h>
#include <string.h>

enum { F = 1, I = 2, U = 4, MOST_BYTES = 8192 };

// The bytes of a texel, or of a block where there is a side, and the texel types that it holds.
static const struct {
    weft_storage storage;
    uint32_t bytes, side, texels;
} storages[] = {
    {WEFT_STORAGE_BYTE1, 1, 1, F | I | U},
    {WEFT_STORAGE_BYTE2, 2, 1, F | I | U},
    {WEFT_STORAGE_BYTE4, 4, 1, F | I | U},
    {WEFT_STORAGE_SHORT1, 2, 1, F | I | U},
    {WEFT_STORAGE_SHORT2, 4, 1, F | I | U},
    {WEFT_STORAGE_SHORT4, 8, 1, F | I | U},
    {WEFT_STORAGE_INT1, 4, 1, I | U},
    {WEFT_STORAGE_INT2, 8, 1, I | U},
    {WEFT_STORAGE_INT4, 16, 1, I | U},
    {WEFT_STORAGE_HALF1, 2, 1, F},
    {WEFT_STORAGE_HALF2, 4, 1, F},
    {WEFT_STORAGE_HALF4, 8, 1, F},
    {WEFT_STORAGE_FLOAT1, 4, 1, F},
    {WEFT_STORAGE_FLOAT2, 8, 1, F},
    {WEFT_STORAGE_FLOAT4, 16, 1, F},
    {WEFT_STORAGE_R10G10B10A2, 4, 1, F | U},
    {WEFT_STORAGE_R11G11B10, 4, 1, F},
    {WEFT_STORAGE_BC1, 8, 4, F},
    {WEFT_STORAGE_BC2, 16, 4, F},
    {WEFT_STORAGE_BC3, 16, 4, F},
    {WEFT_STORAGE_BC4, 8, 4, F},
    {WEFT_STORAGE_BC5, 16, 4, F},
    {WEFT_STORAGE_BC6, 16, 4, F},
    {WEFT_STORAGE_BC7, 16, 4, F},
    {WEFT_STORAGE_BYTE4_SRGB, 4, 1, F},
    {WEFT_STORAGE_D24S8, 4, 1, F},
};

static void fill(unsigned char *bytes, size_t size, uint32_t seed) {
    for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)((seed = seed * 1664525 + 1013904223) >> 24);
}

static uint32_t at_level(uint32_t extent, uint32_t level) { return extent >> level ? extent >> level : 1; }

static void defaults_are_one_level_of_floats(void **state) {
    weft_image *image = TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE4, .width = 5, .height = 3);
    assert_string_equal(weft_type_name(weft_image_parameter_type(image)), "image<float>");
    assert_int_equal(weft_image_storage(image), WEFT_STORAGE_BYTE4);
    assert_int_equal(weft_image_depth(image), 1);
    assert_int_equal(weft_image_level_count(image), 1);
    assert_int_equal(weft_image_size(image), 60);
    assert_false(weft_image_simultaneous_access(image));
    assert_int_equal(weft_image_depth_format(image), WEFT_DEPTH_NONE);

    weft_image *volume = TEST_IMAGE(*state, .texel = WEFT_SCALAR_INT, .storage = WEFT_STORAGE_INT1, .width = 1,
                                    .height = 1, .depth = 1, .simultaneous_access = 1);
    assert_string_equal(weft_type_name(weft_image_parameter_type(volume)), "volume<int>");
    assert_true(weft_image_simultaneous_access(test_image_view(volume, 0)));
    assert_int_equal(weft_image_size(NULL), 0);
}

static void level_counts_are_cut_to_the_chain(void **state) {
    static const uint32_t cases[][5] = {{16, 16, 0, WEFT_ALL_LEVELS, 5},
                                        {15, 2, 0, WEFT_ALL_LEVELS, 4},
                                        {1, 1, 0, 7, 1},
                                        {3, 17, 0, 6, 5},
                                        {16, 16, 0, 3, 3},
                                        {2, 2, 32, WEFT_ALL_LEVELS, 6}};
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        const uint32_t *c = cases[i];
        weft_image *image = TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE1, .width = c[0], .height = c[1],
                                       .depth = c[2], .level_count = c[3]);
        assert_int_equal(weft_image_level_count(image), c[4]);
    }
}

static void each_storage_takes_only_its_texel_types(void **state) {
    static const weft_scalar texels[] = {WEFT_SCALAR_FLOAT, WEFT_SCALAR_INT, WEFT_SCALAR_UINT};
    for (size_t i = 0; i < TEST_COUNT(storages); i++)
        for (int t = 0; t < 3; t++) {
            weft_error *error = NULL;
            weft_image_release(
                weft_image_create(*state,
                                  WEFT_IMAGE_DESC(.label = "map", .texel = texels[t], .storage = storages[i].storage,
                                                  .width = 4, .height = 4),
                                  &error));
            if (storages[i].texels >> t & 1)
                TEST_OK(error);
            else
                TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "image 'map'", weft_storage_name(storages[i].storage),
                           weft_type_name(weft_scalar_type(texels[t])));
        }
}

// All the levels are written before any is read, so one that overlapped another would show.
static void every_level_of_every_storage_keeps_its_bytes(void **state) {
    enum { WIDTH = 13, HEIGHT = 6, LEVELS = 4 };
    static unsigned char bytes[LEVELS][MOST_BYTES];
    for (size_t i = 0; i < TEST_COUNT(storages) * 2; i++) {
        uint32_t depth = i % 2 * 5, side = storages[i / 2].side;
        size_t sizes[LEVELS];
        for (uint32_t level = 0; level < LEVELS; level++) {
            sizes[level] = (size_t)storages[i / 2].bytes * ((at_level(WIDTH, level) + side - 1) / side) *
                           ((at_level(HEIGHT, level) + side - 1) / side) * at_level(depth, level);
            fill(bytes[level], sizes[level], (uint32_t)i * LEVELS + level);
        }
        weft_image *image =
            TEST_IMAGE(*state, .texel = storages[i / 2].texels & F ? WEFT_SCALAR_FLOAT : WEFT_SCALAR_UINT,
                       .storage = storages[i / 2].storage, .width = WIDTH, .height = HEIGHT, .depth = depth,
                       .level_count = WEFT_ALL_LEVELS, .data = bytes[0]);
        for (uint32_t level = LEVELS - 1; level > 0; level--)
            test_image_write(image, level, bytes[level], sizes[level]);
        TEST_EXPECT_IMAGE_N(image, bytes[0], sizes[0]);
        for (uint32_t level = 0; level < LEVELS; level++) {
            weft_image *view = test_image_view(image, level);
            assert_int_equal(weft_image_width(view), at_level(WIDTH, level));
            assert_int_equal(weft_image_height(view), at_level(HEIGHT, level));
            assert_int_equal(weft_image_depth(view), at_level(depth, level));
            assert_int_equal(weft_image_level_count(view), 1);
            TEST_EXPECT_IMAGE_N(test_image_view(view, 0), bytes[level], sizes[level]);
        }
        test_release_all();
    }
}

static void kernels_find_texels_where_the_host_put_them(void **state) {
    enum { WIDTH = 5, HEIGHT = 3, DEPTH = 2 };
    uint16_t texels[DEPTH][HEIGHT][WIDTH], expected[DEPTH * HEIGHT * WIDTH], *next = expected, first[240] = {0};
    for (int z = 0; z < DEPTH; z++)
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) texels[z][y][x] = 1000, *next++ = (uint16_t)(1000 + z * 100 + y * 10 + x);
    weft_image *volume = TEST_IMAGE(*state, .texel = WEFT_SCALAR_UINT, .storage = WEFT_STORAGE_SHORT1, .width = 10,
                                    .height = 6, .depth = 4, .level_count = 2);
    test_image_write(volume, 1, texels, sizeof texels);
    weft_kernel *kernel = test_compile(*state, WEFT_SOURCE(kernel void k(volume<uint> v) {
        uint3 p = dispatch_id();
        v.write(p, v.read(p) + p.z * 100 + p.y * 10 + p.x);
    }));
    weft_image *view = test_image_view(volume, 1);
    test_run(*state, kernel, WEFT_GRID(10, 6, 4), WEFT_ARGS(view));
    TEST_EXPECT_IMAGE(view, expected);
    TEST_EXPECT_IMAGE(volume, first);
}

static void copies_pass_through_buffers_and_views_in_order(void **state) {
    static const uint32_t widths[] = {7, 8}; // rows with and without padding
    for (size_t i = 0; i < TEST_COUNT(widths) * 2; i++) {
        uint32_t width = widths[i / 2], depth = i % 2 * 2;
        size_t size = (size_t)width * 3 * at_level(depth, 0) * 4;
        unsigned char bytes[256], back[256];
        fill(bytes, size, (uint32_t)i);
        weft_image *small =
            TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE4, .width = width, .height = 3, .depth = depth);
        weft_image *other = TEST_IMAGE(*state, .texel = WEFT_SCALAR_INT, .storage = WEFT_STORAGE_BYTE4, .width = width,
                                       .height = 3, .depth = depth);
        weft_image *level = test_image_view(TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE4, .width = width * 2,
                                                       .height = 7, .depth = depth * 2, .level_count = 3),
                                            1);
        weft_buffer *between = test_buffer(*state, NULL, size);

        weft_error *error = NULL;
        weft_stream *stream = weft_stream_create(*state, WEFT_STREAM_DESC(.tag = WEFT_STREAM_COPY), &error);
        weft_stream_upload_image(stream, small, bytes, size, &error);
        weft_stream_copy_image(stream, level, small, &error);
        weft_stream_copy_image_to_buffer(stream, between, level, &error);
        weft_stream_copy_buffer_to_image(stream, other, between, &error);
        weft_stream_download_image(stream, other, back, size, &error);
        weft_stream_synchronize(stream, &error);
        weft_stream_release(stream);
        TEST_OK(error);
        assert_memory_equal(back, bytes, size);
        TEST_EXPECT_N(between, bytes, size);
    }
}

static void bad_shapes_are_refused(void **state) {
    const struct {
        bool is_volume;
        weft_status status;
        const char *phrase;
        const weft_image_desc *desc;
    } cases[] = {
#define DESC(...) WEFT_IMAGE_DESC(.label = "sky", .storage = WEFT_STORAGE_BYTE1, __VA_ARGS__)
        {false, WEFT_ERR_INVALID_ARGUMENT, "width of 0", DESC(.height = 1)},
        {false, WEFT_ERR_INVALID_ARGUMENT, "height of 0", DESC(.width = 1)},
        {true, WEFT_ERR_INVALID_ARGUMENT, "depth of 0", DESC(.width = 1, .height = 1)},
        {false, WEFT_ERR_INVALID_ARGUMENT, "weft_volume_create", DESC(.width = 1, .height = 1, .depth = 2)},
        {false, WEFT_ERR_INVALID_ARGUMENT, "not double", DESC(.width = 1, .height = 1, .texel = WEFT_SCALAR_DOUBLE)},
        {false, WEFT_ERR_INVALID_ARGUMENT, "unknown type", DESC(.width = 1, .height = 1, .texel = 99)},
        {false, WEFT_ERR_LIMIT, "width of 1048577", DESC(.width = (1 << 20) + 1, .height = 1)},
        {false, WEFT_ERR_LIMIT, "65536 x 65536", DESC(.width = 1 << 16, .height = 1 << 16)},
        {true, WEFT_ERR_LIMIT, "2^32", DESC(.width = 1 << 20, .height = 1 << 20, .depth = 1 << 20)},
        {false, WEFT_ERR_INVALID_ARGUMENT, "needs a storage", WEFT_IMAGE_DESC(.label = "sky", .width = 1, .height = 1)},
        {false, WEFT_ERR_INVALID_ARGUMENT, "unknown storage 27",
         WEFT_IMAGE_DESC(.label = "sky", .storage = 27, .width = 1, .height = 1)},
#undef DESC
    };
    weft_error *error = NULL;
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        assert_null((cases[i].is_volume ? weft_volume_create : weft_image_create)(*state, cases[i].desc, &error));
        TEST_ERROR(&error, cases[i].status, cases[i].is_volume ? "volume 'sky'" : "image 'sky'", cases[i].phrase);
    }
    assert_null(weft_image_create(*state, NULL, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "an unnamed image");
    assert_null(weft_image_create(NULL, cases[0].desc, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "no device");
    assert_null(weft_image_create(*state, WEFT_IMAGE_DESC(.reserved = 1), &error));
    TEST_ERROR(&error, WEFT_ERR_UNSUPPORTED, "weft_image_desc");
    assert_int_equal(weft_image_size(TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE1, .width = 1 << 20, .height = 1)),
                     1 << 20);
}

static void bad_transfers_are_refused(void **state) {
    weft_stream *stream = weft_device_stream(*state);
    unsigned char bytes[] = {1, 2, 3, 4}, host[8] = {0};
    weft_image *image = TEST_IMAGE(*state, .label = "a", .storage = WEFT_STORAGE_BYTE1, .width = 2, .height = 2,
                                   .level_count = 2, .data = bytes);
    weft_image *row = TEST_IMAGE(*state, .label = "row", .storage = WEFT_STORAGE_BYTE1, .width = 4, .height = 1);
    weft_image *pairs = TEST_IMAGE(*state, .label = "pairs", .storage = WEFT_STORAGE_BYTE2, .width = 2, .height = 2);
    weft_error *error = NULL;
    weft_device *other = weft_device_open("interp", &error);
    weft_image *foreign = TEST_IMAGE(other, .label = "far", .storage = WEFT_STORAGE_BYTE1, .width = 2, .height = 2);
    weft_buffer *foreign_buffer = TEST_BUFFER(other, bytes);
    weft_device_release(other);
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;

    assert_null(weft_image_view(image, 2, &error));
    TEST_ERROR(&error, invalid, "level 2", "image 'a'", "has 2");
    assert_null(weft_image_view(test_image_view(image, 1), 1, &error));
    TEST_ERROR(&error, invalid, "level 1", "a view of image 'a'", "has 1");
    weft_image_write(image, host, 8, &error);
    TEST_ERROR(&error, invalid, "image 'a'", "4 bytes", "8");
    weft_image_read(test_image_view(image, 1), host, 4, &error);
    TEST_ERROR(&error, invalid, "level 1 of image 'a'", "1 bytes", "4");
    weft_stream_upload_image(stream, image, NULL, 4, &error);
    TEST_ERROR(&error, invalid, "no host memory");
    weft_image_read(NULL, host, 4, &error);
    TEST_ERROR(&error, invalid, "weft_image_read", "no image");
    weft_stream_copy_image(stream, image, row, &error);
    TEST_ERROR(&error, invalid, "image 'row'", "4 x 1", "image 'a'", "2 x 2");
    weft_stream_copy_image(stream, image, pairs, &error);
    TEST_ERROR(&error, invalid, "image 'pairs'", "BYTE2", "BYTE1");
    weft_stream_copy_image(stream, image, test_image_view(image, 0), &error);
    TEST_ERROR(&error, invalid, "image 'a'", "itself");
    weft_stream_copy_buffer_to_image(stream, image, TEST_BUFFER(*state, host), &error);
    TEST_ERROR(&error, invalid, "image 'a'", "an unnamed buffer", "8");
    weft_stream_copy_image_to_buffer(stream, test_buffer(*state, NULL, 3), image, &error);
    TEST_ERROR(&error, invalid, "image 'a'", "3");
    weft_stream_copy_image(stream, image, foreign, &error);
    TEST_ERROR(&error, invalid, "image 'far'", "another device");
    weft_stream_download_image(stream, foreign, host, 4, &error);
    TEST_ERROR(&error, invalid, "image 'far'", "another device");
    weft_stream_copy_buffer_to_image(stream, image, foreign_buffer, &error);
    TEST_ERROR(&error, invalid, "an unnamed buffer", "another device");
    weft_stream_clear_depth(stream, image, 1, &error);
    TEST_ERROR(&error, invalid, "image 'a'", "not a depth buffer");
    TEST_EXPECT_IMAGE(image, bytes);
}

static void depth_buffers_clear_and_read_as_floats(void **state) {
    enum { WIDTH = 301, HEIGHT = 67, COUNT = WIDTH * HEIGHT };
    static const struct {
        weft_depth_format format;
        float depth;
        uint32_t stored;
        float read;
    } cases[] = {
        {WEFT_DEPTH_D16, 0.2F, 13107, 0.2F}, {WEFT_DEPTH_D16, 7, 0xFFFF, 1},
        {WEFT_DEPTH_D16, NAN, 0, 0},         {WEFT_DEPTH_D24S8, 0.2F, 0x333333, 0.2F},
        {WEFT_DEPTH_D24S8, 1, 0xFFFFFF, 1},  {WEFT_DEPTH_D32, -2.5F, 0xC0200000, -2.5F},
    };
    static unsigned char bytes[COUNT * 4];
    weft_kernel *kernel =
        test_compile(*state, WEFT_SOURCE(kernel void k(image<float> z, float4 *out) { *out = z.read(z.size() - 1); }));
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        size_t step = cases[i].format == WEFT_DEPTH_D16 ? 2 : 4;
        weft_error *error = NULL;
        weft_image *depth = weft_depth_buffer_create(
            *state, WEFT_DEPTH_BUFFER_DESC(.format = cases[i].format, .width = WIDTH, .height = HEIGHT), &error);
        assert_int_equal(weft_image_depth_format(depth), cases[i].format);
        weft_image_write(depth, memset(bytes, 0x5A, sizeof bytes), COUNT * step, &error);
        weft_stream_clear_depth(weft_device_stream(*state), depth, cases[i].depth, &error);
        weft_image_read(depth, bytes, COUNT * step, &error);
        TEST_OK(error);
        for (size_t texel = 0; texel < COUNT; texel++)
            assert_memory_equal(bytes + texel * step, &cases[i].stored, step);

        float expected[] = {cases[i].read, 0, 0, 1};
        weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
        test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(depth, out));
        weft_image_release(depth);
        TEST_EXPECT(out, expected);
    }
    weft_error *error = NULL;
    assert_null(
        weft_depth_buffer_create(*state, WEFT_DEPTH_BUFFER_DESC(.label = "z", .width = 1, .height = 1), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "depth buffer 'z'", "D16");
    assert_null(weft_depth_buffer_create(
        *state, WEFT_DEPTH_BUFFER_DESC(.label = "z", .format = WEFT_DEPTH_D32, .width = 1), &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "depth buffer 'z'", "height of 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_one_level_of_floats),
        cmocka_unit_test(level_counts_are_cut_to_the_chain),
        cmocka_unit_test(each_storage_takes_only_its_texel_types),
        cmocka_unit_test(every_level_of_every_storage_keeps_its_bytes),
        cmocka_unit_test(kernels_find_texels_where_the_host_put_them),
        cmocka_unit_test(copies_pass_through_buffers_and_views_in_order),
        cmocka_unit_test(bad_shapes_are_refused),
        cmocka_unit_test(bad_transfers_are_refused),
        cmocka_unit_test(depth_buffers_clear_and_read_as_floats),
    };
    return TEST_ON_EVERY_DEVICE("images on the host", tests);
}
