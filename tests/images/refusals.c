// What kernels may not do with images and textures, and the facts about storages that the host can ask for.
#include "support/harness.h"

#include <stdio.h>

static void misuse_is_a_compile_error(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"flat.read(dispatch_id())", "coordinates in an image must be a vector of 2 integers, not uint3"},
        {"flat.read(float2(1))", "not float2"},
        {"solid.write(uint2(1), 0)", "coordinates in a volume must be a vector of 3 integers"},
        {"flat.write(uint2(1), float3(1))", "float3"},
        {"flat.read(uint2(1), 1)", "read"},
        {"flat.sample(float2(1))", "sample"},
        {"a.image(0.5f)", "a slot must be an integer, not float"},
        {"a.buffer<float *>(0)", "cannot hold pointers"},
        {"a.image(0).write(uint2(1), 0)", "write"},
        {"a.image(0).size(0.5f)", "a level must be an integer"},
        {"a.image(0).sample(float3(1))", "must be a float2, not float3"},
        {"a.volume(0).sample(0.5f)", "must be a float3, not float"},
        {"a.image(0).sample(float2(1), float2(1))", "a level must be a number, not float2"},
        {"a.image(0).sample(float2(1), float2(1), 1.0f)", "a gradient"},
        {"a.image(0).sample(16, float2(1))", "16 is not a sampler"},
        {"a.image(0).sample(0.5f, float2(1))", "a sampler must be an integer"},
        {"a.image(0).sample(float2(1), float2(1), float2(1), 0, 0)", "must be a sampler"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        char source[256];
        snprintf(source, sizeof source,
                 "kernel void k(image<float> flat, volume<int> solid, bindless_array a) {\n%s; }", cases[i][0]);
        weft_error *error = NULL;
        assert_null(weft_module_parse(WEFT_SOURCE_DESC(.source = source), &error));
        TEST_ERROR(&error, WEFT_ERR_COMPILE, ":2:", cases[i][1]);
    }
}

static void the_builder_refuses_the_wrong_receiver(void **state) {
    (void)state;
    static const char *const phrases[] = {"has one level", "cannot be written", "a texture from a bindless array",
                                          "is needed here, not uint2", "2 or 3 dimensions"};
    for (size_t i = 0; i < TEST_COUNT(phrases); i++) {
        weft_builder *b = weft_builder_create(NULL);
        weft_kernel_begin(b, "k");
        weft_value image = weft_kernel_parameter(b, "image", weft_image_type(WEFT_SCALAR_FLOAT));
        weft_value array = weft_kernel_parameter(b, "array", weft_bindless_array_type());
        weft_value zero = weft_uint(b, 0), origin = weft_zero(b, WEFT_UINT2);
        switch (i) {
        case 0: weft_texel_read(b, image, origin, zero); break;
        case 1: weft_texel_write(b, weft_slot_image(b, array, zero), origin, zero); break;
        case 2: weft_sample(b, image, 0, origin, 0); break;
        case 3: weft_slot_buffer(b, origin, zero, WEFT_FLOAT, 0); break;
        default: weft_texture_type(b, 1);
        }
        weft_end(b);
        weft_error *error = NULL;
        assert_null(weft_builder_finish(b, &error));
        weft_builder_release(b);
        TEST_ERROR(&error, WEFT_ERR_COMPILE, phrases[i]);
    }
}

static void storages_describe_themselves(void **state) {
    (void)state;
    assert_string_equal(weft_storage_name(WEFT_STORAGE_BYTE4_SRGB), "BYTE4_SRGB");
    assert_int_equal(weft_storage_channel_count(WEFT_STORAGE_R11G11B10), 3);
    assert_int_equal(weft_storage_size(WEFT_STORAGE_HALF2, 3, 5, 7), 4 * 3 * 5 * 7);
    assert_int_equal(weft_storage_size(WEFT_STORAGE_BC1, 5, 9, 2), 8 * 2 * 3 * 2);
    assert_int_equal(weft_storage_size(WEFT_STORAGE_BC7, 1, 1, 1), 16);
    assert_true(weft_storage_size(WEFT_STORAGE_INT4, UINT32_MAX, UINT32_MAX, 1) == UINT64_MAX);
    assert_true(weft_storage_holds(WEFT_STORAGE_R10G10B10A2, WEFT_SCALAR_UINT));
    assert_false(weft_storage_holds(WEFT_STORAGE_R10G10B10A2, WEFT_SCALAR_INT));
    assert_false(weft_storage_holds(WEFT_STORAGE_BYTE1, UINT32_MAX));
    assert_null(weft_storage_name(WEFT_STORAGE_NONE));
    assert_int_equal(weft_storage_size(UINT32_MAX, 1, 1, 1), 0);
    assert_null(weft_sampler_name(WEFT_SAMPLER_ANISOTROPIC_ZERO + 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misuse_is_a_compile_error),
        cmocka_unit_test(the_builder_refuses_the_wrong_receiver),
        cmocka_unit_test(storages_describe_themselves),
    };
    return TEST_ONCE("image refusals", tests);
}
