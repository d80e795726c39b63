// Sampling images and volumes: every sampler, in every form of the call.
#include "suite.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct query {
    float uv[3], level;
    float ddx[3], lowest;
    float ddy[3], unused;
    uint32_t slot, sampler, padding[2];
} query;

// Each query is answered in these forms with the slot's sampler, and then again with its own.
enum { PLAIN, AT_LEVEL, GRADIENTS, GRADIENTS_AND_LOWEST, FORM_COUNT, ANSWER_COUNT = 2 * FORM_COUNT };
enum { MOST_QUERIES = 640, SAMPLER_COUNT = 16 };
typedef float answers[ANSWER_COUNT][4];

static const char sampling_source[] = "#if D == 2\n#define TEXTURE image\n#else\n#define TEXTURE volume\n#endif\n"
                                      "kernel void sample_all(bindless_array a, const float4 *queries, float4 *out) {\n"
                                      "    const float4 *q = queries + 4 * dispatch_x();\n"
                                      "    out += 8 * dispatch_x();\n"
                                      "    auto t = a.TEXTURE(as<uint>(q[3].x));\n"
                                      "    uint sampler = as<uint>(q[3].y);\n"
                                      "    auto uv = q[0].AXES;\n"
                                      "    out[0] = t.sample(uv);\n"
                                      "    out[1] = t.sample(uv, q[0].w);\n"
                                      "    out[2] = t.sample(uv, q[1].AXES, q[2].AXES);\n"
                                      "    out[3] = t.sample(uv, q[1].AXES, q[2].AXES, q[1].w);\n"
                                      "    out[4] = t.sample(sampler, uv);\n"
                                      "    out[5] = t.sample(sampler, uv, q[0].w);\n"
                                      "    out[6] = t.sample(sampler, uv, q[1].AXES, q[2].AXES);\n"
                                      "    out[7] = t.sample(sampler, uv, q[1].AXES, q[2].AXES, q[1].w);\n"
                                      "}";

static weft_kernel *compile_sampling(weft_device *device, spelling how, uint32_t dimensions) {
    if (how == DIALECT) return compile_for(device, dimensions, 0, sampling_source);
    weft_builder *b = begin_kernel();
    weft_value array = weft_kernel_parameter(b, "a", weft_bindless_array_type());
    weft_value queries = buffer_parameter(b, "queries", weft_array_type(b, WEFT_FLOAT4, 4));
    weft_value out = buffer_parameter(b, "out", weft_array_type(b, WEFT_FLOAT4, ANSWER_COUNT));
    weft_value i = weft_member(b, weft_dispatch_id(b), 0), q = weft_load(b, queries, i), axes[3], last[3];
    for (uint32_t k = 0; k < 3; k++) {
        axes[k] = weft_swizzle(b, weft_member(b, q, k), dimensions == 2 ? "xy" : "xyz");
        last[k] = weft_member(b, weft_member(b, q, k), 3);
    }
    weft_value words = weft_bitcast(b, WEFT_UINT4, weft_member(b, q, 3)), slot = weft_member(b, words, 0);
    weft_value t = dimensions == 2 ? weft_slot_image(b, array, slot) : weft_slot_volume(b, array, slot);
    weft_value all[ANSWER_COUNT];
    for (weft_value *next = all, sampler = 0; next < all + ANSWER_COUNT; sampler = weft_member(b, words, 1)) {
        *next++ = weft_sample(b, t, sampler, axes[0], 0);
        *next++ = weft_sample(b, t, sampler, axes[0], last[0]);
        *next++ = weft_sample_gradients(b, t, sampler, axes[0], axes[1], axes[2], 0);
        *next++ = weft_sample_gradients(b, t, sampler, axes[0], axes[1], axes[2], last[1]);
    }
    weft_store(b, out, i, weft_make(b, weft_array_type(b, WEFT_FLOAT4, ANSWER_COUNT), ANSWER_COUNT, all));
    return end_kernel(device, b, 0);
}

static const answers *ask(weft_device *device, weft_kernel *kernel, weft_bindless_array *array, const query *queries,
                          uint32_t count) {
    static answers results[MOST_QUERIES];
    weft_buffer *in = test_buffer(device, queries, count * sizeof *queries);
    weft_buffer *out = test_buffer(device, NULL, count * sizeof *results);
    test_update(device, array);
    test_run(device, kernel, WEFT_GRID(count), WEFT_ARGS(array, in, out));
    test_read(out, results, count * sizeof *results);
    return (const answers *)results;
}

// Sets each texel of a level to `value`, or with a NULL one to random numbers that are finite in any storage.
static void fill_level(const mip *l, const texel *value) {
    for (int64_t z = 0; z < l->extent[2]; z++)
        for (int64_t y = 0; y < l->extent[1]; y++)
            for (int64_t x = 0; x < l->extent[0]; x++) {
                texel random;
                for (int c = 0; c < 4; c++) random.floats[c] = (float)random_between(-0.2, 1.2);
                model_write(l, WEFT_SCALAR_FLOAT, (int64_t[]){x, y, z}, value ? *value : random);
            }
}

static bool may_use_texture_units(weft_device *device, const texture *t, weft_sampler sampler) {
    return strcmp(weft_device_backend(device), "cuda") == 0 && t->dimensions == 2 &&
           t->levels[0].storage <= WEFT_STORAGE_FLOAT4 && WEFT_SAMPLER_FILTER(sampler) != WEFT_FILTER_POINT;
}

// Software differs from the model only by the roundings of floats, most of them in the coordinates.
static void expect_sample(weft_device *device, const texture *t, weft_sampler sampler, int form, const float got[4],
                          const sample *wanted) {
    weft_storage storage = t->levels[0].storage;
    for (int c = 0; c < 4; c++) {
        double spread = wanted->most[c] - wanted->least[c];
        double tolerance = WEFT_SAMPLER_FILTER(sampler) == WEFT_FILTER_POINT ? 0 : 2e-5 * spread + 1e-6;
        if (may_use_texture_units(device, t, sampler)) tolerance += spread / 256 + model_step(storage, got[c]);
        if (!(fabs(got[c] - wanted->color[c]) <= tolerance))
            fail_msg("%s with %s, form %d: channel %d is %.9g, not %.9g", weft_storage_name(storage),
                     weft_sampler_name(sampler), form, c, got[c], wanted->color[c]);
    }
}

// Coordinates are multiples of 2^-10, so that which texel is nearest is the same in float and in double.
static query random_query(uint32_t slot_count) {
    query q = {.level = (float)random_between(-1, 6),
               .lowest = (float)random_between(-1, 3),
               .slot = next_random() % slot_count,
               .sampler = next_random() % SAMPLER_COUNT};
    double reach = next_random() % 2 ? 0.1 : 2.5, x_scale = exp2(random_between(-6, 0)),
           y_scale = exp2(random_between(-6, 0));
    for (int axis = 0; axis < 3; axis++) {
        q.uv[axis] = (float)(round(1024 * random_between(-reach, 1 + reach)) / 1024);
        q.ddx[axis] = (float)random_between(-x_scale, x_scale);
        q.ddy[axis] = (float)random_between(-y_scale, y_scale);
    }
    return q;
}

// Slot i has sampler i % 16, and the storages take turns.
static void check_random_queries(weft_device *device, spelling how, uint32_t dimensions, size_t storage_count,
                                 const weft_storage *storages) {
    enum { SLOT_COUNT = 3 * SAMPLER_COUNT };
    weft_bindless_array *array = test_bindless_array(device, SLOT_COUNT);
    texture textures[SLOT_COUNT];
    for (uint32_t i = 0; i < SLOT_COUNT; i++) {
        uint32_t width = 1 + next_random() % 37, height = 1 + next_random() % 20, depth = 1 + next_random() % 6;
        texture *t = &textures[i];
        *t = random_texture(storages[i % storage_count], width, height, dimensions == 3 ? depth : 0, i % 5 ? 8 : 2);
        for (uint32_t k = 0; k < t->level_count; k++) fill_level(&t->levels[k], NULL);
        place_texture(device, array, i, t, i % SAMPLER_COUNT);
    }
    query queries[MOST_QUERIES];
    for (int i = 0; i < MOST_QUERIES; i++) queries[i] = random_query(SLOT_COUNT);
    const answers *results = ask(device, compile_sampling(device, how, dimensions), array, queries, MOST_QUERIES);

    int ties = 0;
    for (int i = 0; i < MOST_QUERIES; i++)
        for (int k = 0; k < ANSWER_COUNT; k++) {
            const query *q = &queries[i];
            const texture *t = &textures[q->slot];
            weft_sampler sampler = k < FORM_COUNT ? q->slot % SAMPLER_COUNT : q->sampler;
            int form = k % FORM_COUNT;
            sample wanted = form < GRADIENTS ? model_sample(t, sampler, q->uv, form == PLAIN ? 0 : q->level)
                                             : model_sample_gradients(t, sampler, q->uv, q->ddx, q->ddy,
                                                                      form == GRADIENTS ? 0 : q->lowest);
            ties += wanted.is_tied;
            if (!wanted.is_tied) expect_sample(device, t, sampler, k, results[i][k], &wanted);
        }
    assert_true(ties < 16);
}

static const weft_storage mixed[] = {
    WEFT_STORAGE_BYTE1,  WEFT_STORAGE_BYTE4, WEFT_STORAGE_SHORT2,    WEFT_STORAGE_HALF4,      WEFT_STORAGE_FLOAT1,
    WEFT_STORAGE_FLOAT4, WEFT_STORAGE_BC4,   WEFT_STORAGE_R11G11B10, WEFT_STORAGE_BYTE4_SRGB,
};

static void images(void **state) { check_random_queries(*state, DIALECT, 2, TEST_COUNT(mixed), mixed); }
static void volumes(void **state) { check_random_queries(*state, DIALECT, 3, TEST_COUNT(mixed), mixed); }

static void images_from_the_builder(void **state) {
    check_random_queries(*state, BUILDER, 2, 1, &(weft_storage){WEFT_STORAGE_BYTE4});
}

static void volumes_from_the_builder(void **state) {
    check_random_queries(*state, BUILDER, 3, 1, &(weft_storage){WEFT_STORAGE_BC5});
}

// 64 x 64 floats. The first level is stripes of 0 and 1 that run down it, and level k is k + 1 all over.
static texture stripes(void) {
    texture t = random_texture(WEFT_STORAGE_FLOAT1, 64, 64, 0, 7);
    for (uint32_t k = 1; k < t.level_count; k++) fill_level(&t.levels[k], &(texel){.floats = {(float)k + 1}});
    for (int i = 0; i < 64 * 64; i++)
        model_write(t.levels, WEFT_SCALAR_FLOAT, (int64_t[]){i % 64, i / 64, 0}, (texel){.floats = {(float)(i % 2)}});
    return t;
}

static void anisotropy_keeps_detail_across_the_footprint(void **state) {
    weft_device *device = *state;
    weft_bindless_array *array = test_bindless_array(device, 1);
    texture t = stripes();
    place_texture(device, array, 0, &t, WEFT_SAMPLER_ANISOTROPIC_REPEAT);
    const struct {
        float across, along; // the gradients, in texels
        float anisotropic, trilinear;
    } cases[] = {{1, 16, 1, 5}, {16, 1, 0.5F, 5}, {1, 32, 2, 6}, {4, 4, 3, 3}, {0.1F, 0.9F, 1, 1}, {0, 0, 1, 1}};
    query queries[TEST_COUNT(cases)];
    for (size_t i = 0; i < TEST_COUNT(cases); i++)
        queries[i] = (query){.uv = {9.5F / 64, 0.5F},
                             .ddx = {cases[i].across / 64},
                             .ddy = {0, cases[i].along / 64},
                             .sampler = WEFT_SAMPLER_LINEAR_LINEAR_REPEAT};
    const answers *results = ask(device, compile_sampling(device, DIALECT, 2), array, queries, TEST_COUNT(cases));
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        assert_float_equal(results[i][GRADIENTS][0], cases[i].anisotropic, 1e-5);
        assert_float_equal(results[i][FORM_COUNT + GRADIENTS][0], cases[i].trilinear, 1e-5);
    }
}

// Whatever a kernel asks for, it gets a blend of what the image holds.
static void wild_numbers_are_harmless(void **state) {
    weft_device *device = *state;
    const float wild[] = {NAN, INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 3e9F, -3e9F, 1e-40F, -1e-9F, 0, 1, 0.3F};
    weft_bindless_array *array = test_bindless_array(device, SAMPLER_COUNT);
    texture t = random_texture(WEFT_STORAGE_FLOAT1, 5, 3, 0, 3);
    for (uint32_t k = 0; k < t.level_count; k++) fill_level(&t.levels[k], &(texel){.floats = {7}});
    for (uint32_t i = 0; i < SAMPLER_COUNT; i++) place_texture(device, array, i, &t, i);
    query queries[MOST_QUERIES];
    for (uint32_t i = 0; i < MOST_QUERIES; i++) {
        float numbers[12];
        for (size_t k = 0; k < TEST_COUNT(numbers); k++) numbers[k] = wild[next_random() % TEST_COUNT(wild)];
        queries[i] = (query){.slot = i % SAMPLER_COUNT, .sampler = next_random()};
        memcpy(&queries[i], numbers, sizeof numbers);
    }
    const answers *results = ask(device, compile_sampling(device, DIALECT, 2), array, queries, MOST_QUERIES);
    for (uint32_t i = 0; i < MOST_QUERIES; i++)
        for (int k = 0; k < ANSWER_COUNT; k++) {
            weft_address address = WEFT_SAMPLER_ADDRESS(k < FORM_COUNT ? queries[i].slot : queries[i].sampler);
            assert_true(results[i][k][0] <= 7 && results[i][k][0] >= (address == WEFT_ADDRESS_ZERO ? 0 : 7));
        }
}

static void the_dialect_names_all_samplers(void **state) {
    weft_device *device = *state;
    static const char *const filters[] = {"point", "linear_point", "linear_linear", "anisotropic"};
    static const char *const addresses[] = {"edge", "repeat", "mirror", "zero"};
    char source[1024] = "kernel void k(uint *out) {";
    uint32_t wanted[SAMPLER_COUNT];
    for (uint32_t i = 0; i < SAMPLER_COUNT; i++) {
        size_t used = strlen(source);
        snprintf(source + used, sizeof source - used, " out[%u] = %s_%s;%s", i, filters[i / 4], addresses[i % 4],
                 i + 1 == SAMPLER_COUNT ? "}" : "");
        wanted[i] = WEFT_SAMPLER(i / 4, i % 4);
    }
    weft_buffer *out = test_buffer(device, NULL, sizeof wanted);
    test_run(device, test_compile(device, source), WEFT_GRID(1), WEFT_ARGS(out));
    TEST_EXPECT(out, wanted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images),
        cmocka_unit_test(volumes),
        cmocka_unit_test(images_from_the_builder),
        cmocka_unit_test(volumes_from_the_builder),
        cmocka_unit_test(anisotropy_keeps_detail_across_the_footprint),
        cmocka_unit_test(wild_numbers_are_harmless),
        cmocka_unit_test(the_dialect_names_all_samplers),
    };
    return TEST_ON_EVERY_DEVICE("sampling", tests);
}
