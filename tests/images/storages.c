// Reading and writing images and volumes, in every storage and as every type of texel. All results are exact.
#include "suite.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const weft_scalar scalars[] = {WEFT_SCALAR_FLOAT, WEFT_SCALAR_INT, WEFT_SCALAR_UINT};

// Each thread reads a texel and writes another in its place. The grid has a margin of one all round the image.
static weft_kernel *compile_exchange(weft_device *device, spelling how, uint32_t dimensions, weft_scalar scalar,
                                     uint32_t storages) {
    if (how == DIALECT) {
        char source[1024];
        const char *name = weft_type_name(weft_scalar_type(scalar));
        snprintf(source, sizeof source,
                 "kernel void exchange(%s<%s> picture, %s4 *texels) {\n"
                 "    uint3 id = dispatch_id();\n"
                 "    uint i = (id.z * (picture.size().y + 2) + id.y) * (picture.size().x + 2) + id.x;\n"
                 "    auto old = picture.read(id.AXES - 1);\n"
                 "    picture.write(VECTOR(int)(id.AXES) - 1, texels[i]);\n"
                 "    texels[i] = old;\n"
                 "}",
                 dimensions == 2 ? "image" : "volume", name, name);
        return compile_for(device, dimensions, storages, source);
    }
    weft_builder *b = begin_kernel();
    weft_value picture =
        weft_kernel_parameter(b, "picture", dimensions == 2 ? weft_image_type(scalar) : weft_volume_type(scalar));
    weft_value texels = buffer_parameter(b, "texels", weft_vector_type(scalar, 4)), id = weft_dispatch_id(b);
    weft_value grid = weft_add(b, weft_texel_extent(b, picture, 0), weft_uint(b, 2)), i = weft_member(b, id, 2);
    for (uint32_t axis = 2; axis--;) {
        i = weft_mul(b, i, weft_member(b, grid, axis));
        i = weft_add(b, i, weft_member(b, id, axis));
    }
    weft_value at = weft_sub(b, weft_swizzle(b, id, dimensions == 2 ? "xy" : "xyz"), weft_uint(b, 1));
    weft_value old = weft_texel_read(b, picture, at, 0);
    weft_texel_write(b, picture, at, weft_load(b, texels, i));
    weft_store(b, texels, i, old);
    return end_kernel(device, b, storages);
}

// Most are at the edge of rounding one way or the other.
static texel hard_texel(weft_storage storage, weft_scalar scalar) {
    static const float special[] = {0,     -0.0F, 1,     0.5F,  -1,      2,       INFINITY,     -INFINITY, NAN,
                                    65024, 65504, 65520, 1e10F, FLT_MAX, FLT_MIN, FLT_TRUE_MIN, 0.0031308F};
    texel t;
    for (int c = 0; c < 4; c++) {
        t.bits[c] = next_random();
        if (scalar != WEFT_SCALAR_FLOAT) continue;
        float halfway = (float)model_halfway(storage, c, next_random()), *x = &t.floats[c];
        switch (next_random() % 8) {
        case 0: *x = special[next_random() % TEST_COUNT(special)]; break;
        case 1: *x = isnan(*x) ? 0 : *x; break;
        case 2: *x = (float)random_between(-0.1, 1.1); break;
        case 3: *x = -halfway; break;
        case 4: *x = nextafterf(halfway, 0); break;
        case 5: *x = nextafterf(halfway, INFINITY); break;
        default: *x = halfway;
        }
    }
    return t;
}

static void expect_texel(const mip *l, weft_scalar scalar, const int64_t at[3], const char *what, texel got,
                         texel wanted) {
    for (int c = 0; c < 4; c++) {
        bool both_nan = scalar == WEFT_SCALAR_FLOAT && isnan(got.floats[c]) && isnan(wanted.floats[c]);
        if (got.bits[c] != wanted.bits[c] && !both_nan)
            fail_msg("%s as %s: channel %d of the texel %s at (%d, %d, %d) is 0x%x, not 0x%x",
                     weft_storage_name(l->storage), weft_type_name(weft_scalar_type(scalar)), c, what, (int)at[0],
                     (int)at[1], (int)at[2], got.bits[c], wanted.bits[c]);
    }
}

static void place_of(size_t i, const uint32_t grid[3], int64_t at[3]) {
    at[0] = (int64_t)(i % grid[0]) - 1;
    at[1] = (int64_t)(i / grid[0] % grid[1]) - 1;
    at[2] = grid[2] > 1 ? (int64_t)(i / grid[0] / grid[1]) - 1 : 0;
}

// Runs the kernel on one level, and checks that the others are left alone.
static void check_exchange(weft_device *device, weft_kernel *kernel, const texture *t, uint32_t index,
                           weft_scalar scalar) {
    const mip *l = &t->levels[index];
    const uint32_t grid[] = {l->extent[0] + 2, l->extent[1] + 2, t->dimensions == 3 ? l->extent[2] + 2 : 1};
    size_t count = (size_t)grid[0] * grid[1] * grid[2];
    texel *written = calloc(2 * count, sizeof *written), *read = written + count;
    mip after = {l->storage, {l->extent[0], l->extent[1], l->extent[2]}, malloc(level_size(l))};
    assert_true(written && after.bytes);
    for (size_t i = 0; i < count; i++) written[i] = hard_texel(l->storage, scalar);

    weft_image *image = upload_texture(device, t, scalar), *view = test_image_view(image, index);
    weft_buffer *texels = test_buffer(device, written, count * sizeof *written);
    test_run(device, kernel, WEFT_GRID(grid[0], grid[1], grid[2]), WEFT_ARGS(view, texels));
    test_read(texels, read, count * sizeof *read);
    test_image_read(view, after.bytes, level_size(l));

    for (size_t i = 0; i < count; i++) {
        int64_t at[3];
        place_of(i, grid, at);
        expect_texel(l, scalar, at, "read", read[i], model_read(l, scalar, at));
        model_write(l, scalar, at, written[i]);
        expect_texel(l, scalar, at, "written", model_read(&after, scalar, at), model_read(l, scalar, at));
    }
    if (l->storage == WEFT_STORAGE_D24S8) assert_memory_equal(after.bytes, l->bytes, level_size(l)); // the stencil
    for (uint32_t k = 0; k < t->level_count; k++)
        if (k != index) TEST_EXPECT_IMAGE_N(test_image_view(image, k), t->levels[k].bytes, level_size(&t->levels[k]));
    free(after.bytes);
    free(written);
}

static void check_every_storage(weft_device *device, spelling how, uint32_t dimensions, uint32_t storages) {
    int pairs = 0;
    for (size_t i = 0; i < TEST_COUNT(scalars); i++) {
        weft_kernel *kernel = compile_exchange(device, how, dimensions, scalars[i], storages);
        for (weft_storage storage = 1; storage <= WEFT_STORAGE_D24S8; storage++) {
            if (!weft_storage_holds(storage, scalars[i]) || weft_storage_is_compressed(storage)) continue;
            texture t = dimensions == 2 ? random_texture(storage, 75, 27, 0, 3) : random_texture(storage, 39, 11, 6, 3);
            check_exchange(device, kernel, &t, 1, scalars[i]);
            pairs++;
        }
    }
    assert_int_equal(pairs, 16 + 9 + 10);
}

static void images_with_code_for_one_storage(void **state) { check_every_storage(*state, DIALECT, 2, 0); }
static void images_from_the_builder(void **state) { check_every_storage(*state, BUILDER, 2, EVERY_STORAGE); }
static void volumes(void **state) { check_every_storage(*state, DIALECT, 3, EVERY_STORAGE); }
static void volumes_from_the_builder(void **state) { check_every_storage(*state, BUILDER, 3, EVERY_STORAGE); }

static void every_value_of_16_bits(void **state) {
    weft_kernel *kernel = compile_exchange(*state, DIALECT, 2, WEFT_SCALAR_FLOAT, EVERY_STORAGE);
    const weft_storage storages[] = {WEFT_STORAGE_SHORT4, WEFT_STORAGE_HALF4};
    for (size_t i = 0; i < TEST_COUNT(storages); i++) {
        texture t = random_texture(storages[i], 128, 128, 0, 1);
        for (size_t k = 0; k < 65536; k++) memcpy(t.levels[0].bytes + 2 * k, &(uint16_t){(uint16_t)k}, 2);
        check_exchange(*state, kernel, &t, 0, WEFT_SCALAR_FLOAT);
    }
}

static void a_half_stores_128_or_in_srgb_188(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, "void fill(image<float> picture) { picture.write(uint2(0), 0.5f); }\n"
                                               "kernel void k(image<float> a, image<float> b) { fill(a); fill(b); }");
    weft_image *plain = TEST_IMAGE(device, .storage = WEFT_STORAGE_BYTE4, .width = 1, .height = 1);
    weft_image *srgb = TEST_IMAGE(device, .storage = WEFT_STORAGE_BYTE4_SRGB, .width = 1, .height = 1);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(plain, srgb));
    TEST_EXPECT_IMAGE(plain, ((uint8_t[]){128, 128, 128, 128}));
    TEST_EXPECT_IMAGE(srgb, ((uint8_t[]){188, 188, 188, 128}));
}

static void far_coordinates_do_not_wrap_into_the_image(void **state) {
    weft_device *device = *state;
    const int64_t far[][2] = {{1, 1}, {1 + (1LL << 32), 1}, {1, 1 - (1LL << 32)}, {INT64_MIN, 0}, {0, 1 << 29}, {8, 0}};
    const uint32_t texels[] = {5, 6, 7, 8}, wanted[] = {8, 0, 0, 0, 0, 0}, written[] = {5, 6, 7, 100};
    weft_image *image = TEST_IMAGE(device, .texel = WEFT_SCALAR_UINT, .storage = WEFT_STORAGE_INT1, .width = 2,
                                   .height = 2, .data = texels);
    weft_buffer *read = test_buffer(device, NULL, sizeof wanted);
    weft_kernel *kernel = test_compile(device, "kernel void k(image<uint> picture, const long2 *at, uint *read) {\n"
                                               "    uint i = dispatch_x();\n"
                                               "    read[i] = picture.read(at[i]).x;\n"
                                               "    picture.write(at[i], 100 + i);\n"
                                               "}");
    test_run(device, kernel, WEFT_GRID(TEST_COUNT(far)), WEFT_ARGS(image, TEST_BUFFER(device, far), read));
    TEST_EXPECT(read, wanted);
    TEST_EXPECT_IMAGE(image, written);
}

static void depth_buffers_read_as_one_float(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel =
        test_compile(device, "kernel void k(image<float> z, float4 *o) { *o = z.read(uint2(2, 1)); }");
    const float nearest[] = {[WEFT_DEPTH_D16] = 19661 / 65535.0F, 5033165 / 16777215.0F, 0.3F};
    for (weft_depth_format format = WEFT_DEPTH_D16; format <= WEFT_DEPTH_D32; format++) {
        weft_error *error = NULL;
        weft_image *depths =
            weft_depth_buffer_create(device, WEFT_DEPTH_BUFFER_DESC(.format = format, .width = 3, .height = 2), &error);
        weft_stream_clear_depth(weft_device_stream(device), depths, 0.3F, &error);
        TEST_OK(error);
        const float wanted[] = {nearest[format], 0, 0, 1};
        weft_buffer *read = test_buffer(device, NULL, sizeof wanted);
        test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(depths, read));
        weft_image_release(depths);
        TEST_EXPECT(read, wanted);
    }
}

static void going_outside_is_no_fault(void **state) {
    const char *source = "kernel void k(image<float> a) { a.write(dispatch_id().xy, a.read(uint2(9)) + 1); }";
    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = source, .validate = true));
    weft_image *image = TEST_IMAGE(*state, .storage = WEFT_STORAGE_BYTE1, .width = 2, .height = 1);
    test_run(*state, kernel, WEFT_GRID(6, 6), WEFT_ARGS(image));
    TEST_EXPECT_IMAGE(image, ((uint8_t[]){255, 255}));
}

// With blocks that the edges cut, in each level of an image and of a volume. test_blocks.py has the decoding.
static void compressed_texels_are_found(void **state) {
    weft_device *device = *state;
    for (uint32_t dimensions = 2; dimensions <= 3; dimensions++) {
        char source[256];
        snprintf(source, sizeof source,
                 "kernel void k(%s<float> a, float4 *out) {\n"
                 "    out[(dispatch_z() * dispatch_size_y() + dispatch_y()) * dispatch_size_x() + dispatch_x()] =\n"
                 "        a.read(dispatch_id().AXES - 1);\n"
                 "}",
                 dimensions == 2 ? "image" : "volume");
        weft_kernel *kernel = compile_for(device, dimensions, 0, source);
        texture t =
            random_texture(dimensions == 2 ? WEFT_STORAGE_BC4 : WEFT_STORAGE_BC5, 21, 10, dimensions == 2 ? 0 : 4, 5);
        weft_image *image = upload_texture(device, &t, WEFT_SCALAR_FLOAT);
        const uint32_t grid[] = {23, 12, dimensions == 2 ? 1 : 6}, count = grid[0] * grid[1] * grid[2];
        for (uint32_t k = 0; k < t.level_count; k++) {
            static texel wanted[23 * 12 * 6];
            for (uint32_t i = 0; i < count; i++) {
                int64_t at[3];
                place_of(i, grid, at);
                wanted[i] = model_read(&t.levels[k], WEFT_SCALAR_FLOAT, at);
            }
            weft_buffer *out = test_buffer(device, NULL, count * sizeof *wanted);
            test_run(device, kernel, WEFT_GRID(grid[0], grid[1], grid[2]), WEFT_ARGS(test_image_view(image, k), out));
            TEST_EXPECT_N(out, wanted, count);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_with_code_for_one_storage),
        cmocka_unit_test(images_from_the_builder),
        cmocka_unit_test(volumes),
        cmocka_unit_test(volumes_from_the_builder),
        cmocka_unit_test(every_value_of_16_bits),
        cmocka_unit_test(a_half_stores_128_or_in_srgb_188),
        cmocka_unit_test(far_coordinates_do_not_wrap_into_the_image),
        cmocka_unit_test(depth_buffers_read_as_one_float),
        cmocka_unit_test(going_outside_is_no_fault),
        cmocka_unit_test(compressed_texels_are_found),
    };
    return TEST_ON_EVERY_DEVICE("storages", tests);
}
