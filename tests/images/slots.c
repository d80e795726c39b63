// The slots of a bindless array, apart from sampling: buffers, texels, sizes, and slots that hold nothing.
#include "suite.h"

#include <stdio.h>
#include <string.h>

// ---- Buffers ----

// Thread i takes slot i - 1: it reads the size, an element, and the word at byte 4, and then adds 100 to the element.
static weft_kernel *compile_buffers(weft_device *device, spelling how) {
    if (how == DIALECT)
        return test_compile(device, "void bump(uint2 *p) { p[1] += 100; }\n"
                                    "kernel void k(bindless_array a, uint4 *out) {\n"
                                    "    int slot = (int)dispatch_x() - 1;\n"
                                    "    uint2 *p = a.buffer<uint2>(slot);\n"
                                    "    out[dispatch_x()] = uint4(size(p), p[1], a.byte_buffer(slot).read<uint>(4));\n"
                                    "    bump(p);\n"
                                    "}");
    weft_builder *b = begin_kernel();
    weft_value array = weft_kernel_parameter(b, "a", weft_bindless_array_type());
    weft_value out = buffer_parameter(b, "out", WEFT_UINT4), i = weft_member(b, weft_dispatch_id(b), 0);
    weft_value one = weft_int(b, 1), slot = weft_sub(b, weft_cast(b, WEFT_LONG, i), one);
    weft_value p = weft_slot_buffer(b, array, slot, WEFT_UINT2, 0), parts[3];
    parts[0] = weft_size(b, p);
    parts[1] = weft_load(b, p, one);
    parts[2] = weft_byte_buffer_read(b, weft_slot_byte_buffer(b, array, slot), WEFT_UINT, weft_int(b, 4));
    weft_store(b, out, i, weft_make(b, WEFT_UINT4, 3, parts));
    weft_store(b, p, one, weft_add(b, parts[1], weft_int(b, 100)));
    return end_kernel(device, b, 0);
}

static void place_buffer(weft_bindless_array *array, uint32_t slot, weft_buffer *buffer) {
    weft_error *error = NULL;
    weft_bindless_array_set_buffer(array, slot, buffer, &error);
    TEST_OK(error);
}

static void buffers_are_checked_pointers(void **state) {
    weft_device *device = *state;
    for (spelling how = 0; how < SPELLING_COUNT; how++) {
        const uint32_t six[] = {1, 2, 3, 4, 5, 6}, three[] = {7, 8, 9}, bumped[] = {1, 2, 103, 104, 5, 6};
        weft_buffer *longer = TEST_BUFFER(device, six), *shorter = TEST_BUFFER(device, three);
        weft_bindless_array *array = test_bindless_array(device, 3);
        place_buffer(array, 0, longer);
        place_buffer(array, 2, shorter);
        test_update(device, array);
        const uint32_t wanted[][4] = {{0}, {3, 3, 4, 2}, {0}, {1, 0, 0, 8}, {0}};
        weft_buffer *out = test_buffer(device, NULL, sizeof wanted);
        test_run(device, compile_buffers(device, how), WEFT_GRID(TEST_COUNT(wanted)), WEFT_ARGS(array, out));
        TEST_EXPECT(out, wanted);
        TEST_EXPECT(longer, bumped);
        TEST_EXPECT(shorter, three);
    }
}

static void far_slots_do_not_wrap_into_the_array(void **state) {
    weft_device *device = *state;
    // Multiplied by the length of a record, these would be 0 in 32 bits.
    const int64_t slots[] = {0, 1LL << 32, -(1LL << 32), 1 << 28, INT32_MIN, INT64_MIN, INT64_MAX};
    const uint32_t nine = 9, wanted[TEST_COUNT(slots)] = {9};
    weft_bindless_array *array = test_bindless_array(device, 1);
    place_buffer(array, 0, test_buffer(device, &nine, sizeof nine));
    test_update(device, array);
    weft_buffer *out = test_buffer(device, NULL, sizeof wanted);
    weft_kernel *kernel = test_compile(device, "kernel void k(bindless_array a, const long *slots, uint *out) {\n"
                                               "    out[dispatch_x()] = *a.buffer<uint>(slots[dispatch_x()]);\n"
                                               "}");
    test_run(device, kernel, WEFT_GRID(TEST_COUNT(slots)), WEFT_ARGS(array, TEST_BUFFER(device, slots), out));
    TEST_EXPECT(out, wanted);
}

// ---- Textures ----

typedef struct lookup {
    int32_t at[3], level;
    int32_t slot, padding[3];
} lookup;

typedef struct finding {
    texel first, at_level;
    uint32_t first_extent[4], extent[4]; // each ends in the number of levels
} finding;

static weft_kernel *compile_lookup(weft_device *device, spelling how, uint32_t dimensions) {
    if (how == DIALECT)
        return compile_for(device, dimensions, 0,
                           "#if D == 2\n#define TEXTURE image\ntypedef texture2d Texture;\n#define PAD 0,\n"
                           "#else\n#define TEXTURE volume\ntypedef texture3d Texture;\n#define PAD\n#endif\n"
                           "void look(Texture t, int4 at, uint4 *out) {\n"
                           "    out[0] = as<uint4>(t.read(at.AXES));\n"
                           "    out[1] = as<uint4>(t.read(at.AXES, at.w));\n"
                           "    out[2] = uint4(t.size(), PAD t.levels());\n"
                           "    out[3] = uint4(t.size(at.w), PAD t.levels());\n"
                           "}\n"
                           "kernel void k(bindless_array a, const int4 *in, uint4 *out) {\n"
                           "    uint i = dispatch_x();\n"
                           "    look(a.TEXTURE(in[2 * i + 1].x), in[2 * i], out + 4 * i);\n"
                           "}");
    weft_builder *b = begin_kernel();
    const weft_type *four = weft_array_type(b, WEFT_UINT4, 4);
    weft_value array = weft_kernel_parameter(b, "a", weft_bindless_array_type());
    weft_value in = buffer_parameter(b, "in", weft_array_type(b, WEFT_INT4, 2)), out = buffer_parameter(b, "out", four);
    weft_value i = weft_member(b, weft_dispatch_id(b), 0), both = weft_load(b, in, i), first = weft_member(b, both, 0);
    weft_value slot = weft_member(b, weft_member(b, both, 1), 0), found[4];
    weft_value t = dimensions == 2 ? weft_slot_image(b, array, slot) : weft_slot_volume(b, array, slot);
    weft_value at = weft_swizzle(b, first, dimensions == 2 ? "xy" : "xyz"), levels = weft_texture_levels(b, t);
    for (int k = 0; k < 2; k++) {
        weft_value level = k ? weft_member(b, first, 3) : 0, parts[3] = {weft_texel_extent(b, t, level)};
        parts[1] = dimensions == 2 ? weft_uint(b, 0) : levels;
        parts[2] = levels;
        found[k] = weft_bitcast(b, WEFT_UINT4, weft_texel_read(b, t, at, level));
        found[2 + k] = weft_make(b, WEFT_UINT4, 5 - dimensions, parts);
    }
    weft_store(b, out, i, weft_make(b, four, 4, found));
    return end_kernel(device, b, 0);
}

static void model_lookup(const texture *t, const lookup *l, int32_t index, texel *value, uint32_t extent[4]) {
    extent[3] = t->level_count;
    if ((uint32_t)index >= t->level_count) return;
    memcpy(extent, t->levels[index].extent, t->dimensions * sizeof *extent);
    *value = model_read(&t->levels[index], WEFT_SCALAR_FLOAT,
                        (int64_t[]){l->at[0], l->at[1], t->dimensions == 3 ? l->at[2] : 0});
}

// The storages have cells of each size. The last slot is empty.
static void textures_are_read_and_sized_at_each_level(void **state) {
    weft_device *device = *state;
    const weft_storage storages[] = {WEFT_STORAGE_BYTE1,  WEFT_STORAGE_BYTE2, WEFT_STORAGE_R10G10B10A2,
                                     WEFT_STORAGE_SHORT4, WEFT_STORAGE_BC4,   WEFT_STORAGE_BC5};
    enum { SLOT_COUNT = TEST_COUNT(storages) + 1, COUNT = 1000 };
    weft_bindless_array *array = test_bindless_array(device, SLOT_COUNT);
    texture textures[2][SLOT_COUNT + 2] = {0}; // with the slots before and after the array
    for (uint32_t slot = 0; slot < TEST_COUNT(storages); slot++) {
        textures[0][1 + slot] = random_texture(storages[slot], 70, 37, 0, 8);
        textures[1][1 + slot] = random_texture(storages[slot], 35, 18, 9, 4);
        for (int k = 0; k < 2; k++) place_texture(device, array, slot, &textures[k][1 + slot], 0);
    }
    test_update(device, array);

    for (uint32_t run = 0; run < 2 * SPELLING_COUNT; run++) {
        static lookup lookups[COUNT];
        static finding wanted[COUNT];
        for (int i = 0; i < COUNT; i++) {
            lookup *l = &lookups[i];
            l->level = (int32_t)(next_random() % 9) - 1;
            l->slot = (int32_t)(next_random() % (SLOT_COUNT + 2)) - 1;
            const texture *t = &textures[run % 2][1 + l->slot];
            for (int axis = 0; axis < 3; axis++)
                l->at[axis] = (int32_t)(next_random() % (t->levels[l->level & 7].extent[axis] + 1)) - (i % 9 == 0);
            wanted[i] = (finding){0};
            model_lookup(t, l, 0, &wanted[i].first, wanted[i].first_extent);
            model_lookup(t, l, l->level, &wanted[i].at_level, wanted[i].extent);
        }
        weft_buffer *out = test_buffer(device, NULL, sizeof wanted);
        test_run(device, compile_lookup(device, run / 2, 2 + run % 2), WEFT_GRID(COUNT),
                 WEFT_ARGS(array, TEST_BUFFER(device, lookups), out));
        TEST_EXPECT(out, wanted);
    }
}

// ---- Nothing there ----

// Slot 1 of 3 has only a buffer, of one float.
static void check_report(weft_device *device, const char *access, int slot, const char *phrase, const char *other) {
    char source[256];
    snprintf(source, sizeof source, "kernel void seek(bindless_array table, int slot, float *out) {\n *out = %s; }",
             access);
    weft_bindless_array *array = test_bindless_array(device, 3);
    const float one[] = {1}, zero[] = {0};
    place_buffer(array, 1, TEST_BUFFER(device, one));
    test_update(device, array);
    for (int validate = 0; validate < 2; validate++) {
        weft_error *error = NULL;
        weft_buffer *out = TEST_BUFFER(device, one);
        weft_kernel *kernel = test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .validate = validate));
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(array, slot, out), &error);
        weft_stream_synchronize(weft_device_stream(device), &error);
        if (validate) TEST_ERROR(&error, WEFT_ERR_VALIDATION, "seek", ":2:", phrase, other);
        TEST_OK(error);
        TEST_EXPECT(out, zero);
    }
}

static void validation_reports_what_is_not_there(void **state) {
    check_report(*state, "table.buffer<float>(slot)[0]", 7, "index 7 is out of range in 'table'", "size 3");
    check_report(*state, "table.image(slot).sample(float2(0)).w", -1, "index -1 is out of range in 'table'", "size 3");
    check_report(*state, "table.buffer<float>(slot)[5]", 1, "index 5 is out of range", "slot's buffer of size 1");
    check_report(*state, "table.buffer<float>(slot)[0]", 2, "null pointer", "empty slot");
    check_report(*state, "table.image(slot).sample(float2(0), 1).w", 1, "null pointer", "empty slot");
    check_report(*state, "table.volume(slot).read(uint3(0)).w", 1, "null pointer", "empty slot");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_are_checked_pointers),
        cmocka_unit_test(far_slots_do_not_wrap_into_the_array),
        cmocka_unit_test(textures_are_read_and_sized_at_each_level),
        cmocka_unit_test(validation_reports_what_is_not_there),
    };
    return TEST_ON_EVERY_DEVICE("slots", tests);
}
