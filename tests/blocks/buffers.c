// The methods of pointers and of byte buffers.
#include "blocks/ways.h"

#include <string.h>

static void build_pointer_methods(void) {
    weft_value in = buffer("in", WEFT_SHORT, WEFT_CONST), out = buffer("out", WEFT_FLOAT, 0), i = thread_index();
    weft_value x = METHOD(in, "read", NULL, i), y = METHOD(in, "volatile_read", NULL, weft_add(b, i, U(1)));
    METHOD(out, "write", NULL, i, weft_add(b, x, y));
    METHOD(weft_add(b, out, U(3)), "volatile_write", NULL, i,
           weft_method(b, weft_add(b, in, i), "size", NULL, 0, NULL));
}

static void pointers_have_checked_methods(void **state) {
    FOR_EACH_WAY(w, *state, build_pointer_methods, .source = WEFT_SOURCE(kernel void k(const short *in, float *out) {
        uint i = dispatch_x();
        out.write(i, in.read(i) + in.volatile_read(i + 1));
        (out + 3).volatile_write(i, (in + i).size());
    })) {
        weft_buffer *out = test_buffer(*state, NULL, 5 * sizeof(float));
        test_run(*state, w.kernel, WEFT_GRID(3), WEFT_ARGS(TEST_BUFFER(*state, ((int16_t[]){1, -20, 300})), out));
        TEST_EXPECT(out, ((float[]){-19, 280, 300, 3, 2}));
    }
}

static size_t count_in_ir(const char *source, const char *word) {
    weft_error *error = NULL;
    weft_blob *ir = weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), "ir", &error);
    TEST_OK(error);
    size_t count = 0;
    for (const char *at = weft_blob_data(ir); (at = strstr(at, word)); at++) count++;
    weft_blob_release(ir);
    return count;
}

static void volatile_accesses_are_never_merged_or_dropped(void **state) {
    (void)state;
    const char *source = WEFT_SOURCE(kernel void k(int *p, byte_buffer bytes) {
        p.volatile_read(0);
        int twice = p.volatile_read(0) + p.volatile_read(0);
        p.volatile_write(1, twice);
        p.volatile_write(1, twice);
        bytes.volatile_write(4, bytes.volatile_read<int>(0) + bytes.volatile_read<int>(0));
    });
    assert_int_equal(count_in_ir(source, "load "), 5);
    assert_int_equal(count_in_ir(source, "store "), 3);
    assert_int_equal(count_in_ir(source, "volatile"), 8);
}

// ---- Byte buffers ----

typedef struct record {
    _Alignas(16) float position[4];
    double weight;
    int16_t level;
    uint8_t flag, tag;
    uint32_t total;
} record;

static void build_records(void) {
    weft_value bytes = weft_kernel_parameter(b, "bytes", weft_byte_buffer_type());
    weft_value at = weft_mul(b, thread_index(), U(32));
    weft_value position = weft_byte_buffer_read(b, bytes, WEFT_FLOAT4, at);
    weft_value pair =
        weft_byte_buffer_volatile_read(b, bytes, STRUCT("Pair", WEFT_SHORT, WEFT_BOOL), weft_add(b, at, U(24)));
    weft_byte_buffer_write(b, bytes, at, weft_swizzle(b, position, "wzyx"));
    METHOD(bytes, "write", WEFT_DOUBLE, weft_add(b, at, U(16)), weft_member(b, pair, 0));
    weft_byte_buffer_volatile_write(b, bytes, weft_add(b, at, U(27)),
                                    weft_cast(b, WEFT_UBYTE, weft_byte_buffer_size(b, bytes)));
    weft_atomic_fetch_add(b, weft_byte_buffer_pointer(b, bytes, WEFT_UINT, I(28)), weft_member(b, pair, 1));
}

static void a_byte_buffer_holds_any_type_at_any_aligned_offset(void **state) {
    record before[5], after[5];
    for (int i = 0; i < 5; i++) {
        before[i] = (record){{(float)i, 2, 3, 4}, -1, (int16_t)(-100 * i), i % 2, 0, 0};
        after[i] = (record){{4, 3, 2, (float)i}, -100 * i, (int16_t)(-100 * i), i % 2, sizeof before, i ? 0 : 2};
    }
    FOR_EACH_WAY(w, *state, build_records, .source = WEFT_SOURCE(
        struct Pair { short level; bool flag; };
        kernel void k(byte_buffer bytes) {
            uint at = dispatch_x() * 32;
            Pair pair = bytes.volatile_read<Pair>(at + 24);
            bytes.write(at, bytes.read<float4>(at).wzyx);
            bytes.write<double>(at + 16, pair.level);
            bytes.volatile_write(at + 27, ubyte(bytes.size()));
            atomic_fetch_add(bytes.pointer<uint>(28), pair.flag);
        })) {
        weft_buffer *bytes = TEST_BUFFER(*state, before);
        test_run(*state, w.kernel, WEFT_GRID(5), WEFT_ARGS(bytes));
        TEST_EXPECT(bytes, after);
    }
}

static const char probe[] = WEFT_SOURCE(kernel void k(byte_buffer bytes, const long *offsets, uint2 *out) {
    long offset = offsets[dispatch_x()];
    out[dispatch_x()] = bytes.read<uint2>(offset);
    bytes.write(offset, uint2(7));
});

static void a_misaligned_or_outside_offset_touches_nothing(void **state) {
    const int64_t offsets[] = {8, 1, 4, 16, 24, -8, INT64_C(1) << 32, INT64_MIN};
    FOR_EACH_WAY(w, *state, NULL, .source = probe) {
        weft_buffer *bytes = TEST_BUFFER(*state, ((uint32_t[]){1, 2, 3, 4, 5}));
        weft_buffer *out = test_buffer(*state, NULL, sizeof offsets);
        test_run(*state, w.kernel, WEFT_GRID(TEST_COUNT(offsets)), WEFT_ARGS(bytes, TEST_BUFFER(*state, offsets), out));
        TEST_EXPECT(out, ((uint32_t[2 *TEST_COUNT(offsets)]){3, 4}));
        TEST_EXPECT(bytes, ((uint32_t[]){1, 2, 7, 7, 5}));
    }

    weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = probe, .validate = true));
    for (int64_t offset = 4; offset <= 16; offset += 12) {
        weft_error *error = NULL;
        weft_buffer *at = test_buffer(*state, &offset, sizeof offset), *out = test_buffer(*state, NULL, 8);
        weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1),
                      WEFT_ARGS(test_buffer(*state, NULL, 20), at, out), &error);
        weft_stream_synchronize(weft_device_stream(*state), &error);
        TEST_ERROR(&error, WEFT_ERR_VALIDATION, "'bytes'", offset == 4 ? "aligned" : "out of range");
    }
}

static void a_byte_buffer_is_rounded_up_to_whole_words(void **state) {
    weft_error *error = NULL;
    weft_buffer *bytes = weft_byte_buffer_create(*state, WEFT_BUFFER_DESC(.size = 5, .data = "abcde"), &error);
    TEST_OK(error);
    weft_buffer *out = test_buffer(*state, NULL, 2 * sizeof(uint32_t));
    weft_kernel *kernel = test_compile(
        *state,
        WEFT_SOURCE(kernel void k(byte_buffer bytes, uint2 *out) { *out = uint2(bytes.size(), bytes.read<uint>(4));
    }));
    test_run(*state, kernel, WEFT_GRID(1), WEFT_ARGS(bytes, out));
    weft_buffer_release(bytes);
    TEST_EXPECT(out, ((uint32_t[]){8, 'e'}));
}

// ---- Types and refusals ----

static void types_say_what_they_are(void **state) {
    (void)state;
    start();
    const struct {
        const weft_type *type;
        const char *name;
        weft_kind kind;
    } cases[] = {
        {WEFT_HALF, "half", WEFT_KIND_SCALAR},
        {WEFT_INT3, "int3", WEFT_KIND_VECTOR},
        {WEFT_FLOAT3X3, "float3x3", WEFT_KIND_MATRIX},
        {weft_array_type(b, WEFT_INT, 3), "int[3]", WEFT_KIND_ARRAY},
        {weft_pointer_type(b, WEFT_INT, 0), "int *", WEFT_KIND_POINTER},
        {weft_image_type(WEFT_SCALAR_FLOAT), "image<float>", WEFT_KIND_IMAGE},
        {weft_volume_type(WEFT_SCALAR_UINT), "volume<uint>", WEFT_KIND_VOLUME},
        {weft_byte_buffer_type(), "byte_buffer", WEFT_KIND_BYTE_BUFFER},
        {weft_bindless_array_type(), "bindless_array", WEFT_KIND_BINDLESS_ARRAY},
        {weft_indirect_buffer_type(), "indirect_buffer", WEFT_KIND_INDIRECT_BUFFER},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        const weft_type *type = cases[i].type;
        assert_string_equal(weft_type_name(type), cases[i].name);
        assert_int_equal(weft_type_kind(type), cases[i].kind);
        assert_int_equal(weft_type_is_scalar(type), i == 0);
        assert_int_equal(weft_type_is_vector(type, 0) + weft_type_is_vector(type, 3), i == 1 ? 2 : 0);
        assert_int_equal(weft_type_is_matrix(type, 0) + weft_type_is_matrix(type, 3), i == 2 ? 2 : 0);
        assert_false(weft_type_is_vector(type, 2) || weft_type_is_matrix(type, 4) || weft_type_is_tuple(type));
        assert_int_equal(weft_type_is_basic(type), i < 3);
        assert_int_equal(weft_type_is_resource(type), i > 4);
    }
    assert_ptr_equal(weft_type_element(weft_image_type(WEFT_SCALAR_INT)), WEFT_INT);
    assert_null(weft_image_type(WEFT_SCALAR_HALF));
    assert_false(weft_type_is_scalar(NULL) || weft_type_is_basic(NULL) || weft_type_is_resource(NULL));
    assert_true(weft_method_exists(weft_byte_buffer_type(), "read") && weft_method_exists(cases[4].type, "write"));
    assert_false(weft_method_exists(WEFT_INT, "size") || weft_method_exists(NULL, "size") ||
                 weft_method_exists(weft_byte_buffer_type(), NULL));
}

static weft_value bytes(void) { return weft_kernel_parameter(b, "bytes", weft_byte_buffer_type()); }

static void misuse_is_refused(void **state) {
    (void)state;
    start_kernel();
    REFUSED(METHOD(bytes(), "load", NULL, I(0)), "byte_buffer has no method 'load'; its methods are: read, write");
    REFUSED(METHOD(F(1), "read", NULL, I(0)), "float has no method 'read'");
    REFUSED(METHOD(bytes(), "read", NULL, I(0)), "needs a type");
    REFUSED(METHOD(bytes(), "read", WEFT_INT, I(0), I(1)), "takes 1 argument, not 2");
    REFUSED(METHOD(bytes(), "read", WEFT_INT, F(0)), "a byte offset must be an integer");
    REFUSED(METHOD(bytes(), "read", weft_pointer_type(b, WEFT_INT, 0), I(0)), "cannot hold int *");
    REFUSED(METHOD(bytes(), "write", NULL, I(0), weft_zero(b, weft_byte_buffer_type())), "cannot hold byte_buffer");
    REFUSED(METHOD(buffer("p", WEFT_INT, 0), "read", WEFT_INT, I(0)), "takes no type");
    REFUSED(METHOD(buffer("p", WEFT_INT, 0), "read", NULL, 0), "a value is needed");
    REFUSED(METHOD(buffer("p", WEFT_INT, WEFT_CONST), "volatile_write", NULL, I(0), I(1)), "cannot write to 'p'");
    REFUSED(weft_byte_buffer_size(b, buffer("p", WEFT_INT, 0)), "a byte buffer is needed here, not int *");

    REFUSED(buffer("p", weft_image_type(WEFT_SCALAR_FLOAT), 0), "cannot hold pointers or resources");
    REFUSED(weft_kernel_parameter(b, "s", STRUCT("S", weft_byte_buffer_type())), "cannot hold pointers or resources");
    REFUSED(weft_table(b, "t", weft_byte_buffer_type(), NULL), "cannot hold pointers");
    REFUSED(weft_bitcast(b, WEFT_UINT4, bytes()), "cannot reinterpret");
    REFUSED(weft_cast(b, weft_pointer_type(b, WEFT_INT, 0), weft_variable(b, "v", weft_byte_buffer_type())),
            "cannot cast");
    REFUSED(weft_add(b, bytes(), I(1)), "byte_buffer and int");
    REFUSED(weft_member(b, bytes(), 0), "has no member");
    REFUSED(weft_if(b, bytes()), "a condition must be");
    REFUSED(weft_convert(b, weft_image_type(WEFT_SCALAR_INT), weft_zero(b, weft_image_type(WEFT_SCALAR_UINT))),
            "cannot convert image<uint> to image<int>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pointers_have_checked_methods),
        cmocka_unit_test(a_byte_buffer_holds_any_type_at_any_aligned_offset),
        cmocka_unit_test(a_misaligned_or_outside_offset_touches_nothing),
        cmocka_unit_test(a_byte_buffer_is_rounded_up_to_whole_words),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(volatile_accesses_are_never_merged_or_dropped),
        cmocka_unit_test(types_say_what_they_are),
        cmocka_unit_test(misuse_is_refused),
    };
    return TEST_ON_EVERY_DEVICE("buffer methods", tests) | TEST_ONCE("buffer methods and resource types", once);
}
