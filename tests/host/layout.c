// The host's types are laid out as the kernels' are.
#include "particle.h"
#include "support/harness.h"

#include <stdalign.h>
#include <string.h>
#include <weft/vector_math.h>

#define SAME_LAYOUT(host, type)                                                                                        \
    assert_int_equal(sizeof(host), weft_type_size(type));                                                              \
    assert_int_equal(alignof(host), weft_type_alignment(type))
#define VECTORS(name, SCALAR)                                                                                          \
    SAME_LAYOUT(name##2, weft_vector_type(SCALAR, 2));                                                                 \
    SAME_LAYOUT(name##3, weft_vector_type(SCALAR, 3));                                                                 \
    SAME_LAYOUT(name##4, weft_vector_type(SCALAR, 4));                                                                 \
    assert_int_equal(offsetof(name##2, y), weft_type_member_offset(weft_vector_type(SCALAR, 2), 1));                   \
    assert_int_equal(offsetof(name##3, z), weft_type_member_offset(weft_vector_type(SCALAR, 3), 2));                   \
    assert_int_equal(offsetof(name##4, w), weft_type_member_offset(weft_vector_type(SCALAR, 4), 3))
#define MATRICES(name, SCALAR)                                                                                         \
    SAME_LAYOUT(name##2x2, weft_matrix_type(SCALAR, 2));                                                               \
    SAME_LAYOUT(name##3x3, weft_matrix_type(SCALAR, 3));                                                               \
    SAME_LAYOUT(name##4x4, weft_matrix_type(SCALAR, 4))

static void every_type_matches_its_reflection(void **state) {
    (void)state;
    SAME_LAYOUT(half, WEFT_HALF);
    VECTORS(bool, WEFT_SCALAR_BOOL);
    VECTORS(byte, WEFT_SCALAR_BYTE);
    VECTORS(ubyte, WEFT_SCALAR_UBYTE);
    VECTORS(short, WEFT_SCALAR_SHORT);
    VECTORS(ushort, WEFT_SCALAR_USHORT);
    VECTORS(int, WEFT_SCALAR_INT);
    VECTORS(uint, WEFT_SCALAR_UINT);
    VECTORS(long, WEFT_SCALAR_LONG);
    VECTORS(ulong, WEFT_SCALAR_ULONG);
    VECTORS(half, WEFT_SCALAR_HALF);
    VECTORS(float, WEFT_SCALAR_FLOAT);
    VECTORS(double, WEFT_SCALAR_DOUBLE);
    MATRICES(half, WEFT_SCALAR_HALF);
    MATRICES(float, WEFT_SCALAR_FLOAT);
    MATRICES(double, WEFT_SCALAR_DOUBLE);
}

static void sizes_are_the_stated_ones(void **state) {
    (void)state;
#define IS(type, size, alignment) assert_true(sizeof(type) == size && alignof(type) == alignment)
    IS(bool3, 4, 4);
    IS(half3, 8, 8);
    IS(float2, 8, 8);
    IS(float3, 16, 16);
    IS(double3, 32, 16);
    IS(float2x2, 16, 8);
    IS(float3x3, 48, 16);
    IS(float4x4, 64, 16);
}

static void a_host_struct_is_reflected_without_a_kernel(void **state) {
    (void)state;
    typedef struct body {
        float3 a;
        float b;
        int2 c[3];
    } body;
    weft_builder *b = weft_builder_create(NULL);
    const weft_type *members[] = {WEFT_FLOAT3, WEFT_FLOAT, weft_array_type(b, WEFT_INT2, 3)};
    const weft_type *type = weft_struct_type(b, "body", 3, (const char *[]){"a", "b", "c"}, members, 0);
    SAME_LAYOUT(body, type);
    assert_int_equal(weft_type_member_offset(type, 1), 16);
    assert_int_equal(weft_type_member_offset(type, 2), offsetof(body, c));
    assert_string_equal(weft_type_member_name(type, 2), "c");
    weft_builder_release(b);
}

static void one_header_serves_host_and_kernel(void **state) {
    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, "#include \"tests/host/particle.h\"\n"
                                               "kernel void k(particle *all, particle p) {\n"
                                               "    p.position += float3(p.colour) * p.mass;\n"
                                               "    p.spin = transpose(p.spin);\n"
                                               "    p.tags[1].kind += p.alive;\n"
                                               "    p.walls = !p.walls;\n"
                                               "    p.origin.z += p.id;\n"
                                               "    all[1] = p;\n"
                                               "}");
    particle all[2], p = {.alive = true, .position = {10, 20, 30}, .mass = 2, .walls = {true, false, true}, .id = 7};
    p.colour = weft_half3_from_float((float3){1, 2, 3});
    p.spin = weft_float2x2_make(1, 2, 3, 4);
    p.tags[1].kind = 8;
    p.origin.z = 0.5;
    weft_buffer *buffer = test_buffer(device, NULL, sizeof all);
    test_run(device, kernel, WEFT_GRID(1), WEFT_ARGS(buffer, WEFT_VALUE(p)));
    test_read(buffer, all, sizeof all);
    assert_true(weft_vall(weft_veq(all[1].position, weft_float3_make(12, 24, 36))));
    assert_true(all[1].spin.columns[0].y == 2 && all[1].spin.columns[1].x == 3);
    assert_int_equal(all[1].tags[1].kind, 9);
    assert_true(!all[1].walls.x && all[1].walls.y && !all[1].walls.z);
    assert_true(all[1].origin.z == 7.5);
}

int main(void) {
    const struct CMUnitTest once[] = {cmocka_unit_test(every_type_matches_its_reflection),
                                      cmocka_unit_test(sizes_are_the_stated_ones),
                                      cmocka_unit_test(a_host_struct_is_reflected_without_a_kernel)};
    const struct CMUnitTest on_devices[] = {cmocka_unit_test(one_header_serves_host_and_kernel)};
    return TEST_ONCE("host layout", once) | TEST_ON_EVERY_DEVICE("shared structs", on_devices);
}
