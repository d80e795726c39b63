// How the dialect spells shared memory, resources, captures and messages. What they mean is tested with the runtime.
#include "support/harness.h"

#include <stdio.h>
#include <string.h>

static void shared_variables_stand_anywhere(void **state) {
    const char *source = "struct Tally { uint count; noinline void add(uint n) { atomic_fetch_add(&count, n); } };\n"
                         "shared Tally tally;\n"
                         "template <typename T, int N> T from_neighbor(T x) {\n"
                         "    volatile shared T slots[N];\n"
                         "    slots[thread_x()] = x;\n"
                         "    sync_block();\n"
                         "    return slots[(thread_x() + 1) % N];\n"
                         "}\n"
                         "kernel void k(uint *out) block_size(4) {\n"
                         "    uint shared = dispatch_x();\n"
                         "    tally.add(shared);\n"
                         "    uint next = from_neighbor<uint, 4>(shared) + from_neighbor<ushort, 4>(1000);\n"
                         "    out[shared] = next + 10 * tally.count;\n"
                         "}\n";
    const uint32_t expected[] = {1061, 1062, 1063, 1060, 1225, 1226, 1227, 1224};
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, test_compile(*state, source), WEFT_GRID(8), WEFT_ARGS(out));
    TEST_EXPECT(out, expected);
}

static void an_atomic_stays_in_its_array(void **state) {
    const char *source = "struct Tally { uint bins[2][2]; uint after; };\n"
                         "kernel void k(Tally *tally, uint row) {\n"
                         "    atomic_fetch_add(&tally->bins[row][dispatch_x()], 1 + row);\n"
                         "}\n";
    const uint32_t expected[] = {1, 1, 2, 2, 0};
    weft_buffer *tally = test_buffer(*state, NULL, sizeof expected);
    weft_kernel *kernel = test_compile(*state, source);
    for (int row = 0; row < 3; row++) test_run(*state, kernel, WEFT_GRID(3), WEFT_ARGS(tally, row));
    TEST_EXPECT(tally, expected);

    weft_error *error = NULL;
    kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = source, .validate = true));
    weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(3), WEFT_ARGS(tally, 0), &error);
    weft_stream_synchronize(weft_device_stream(*state), &error);
    TEST_ERROR(&error, WEFT_ERR_VALIDATION, "index 2", "size 2");
}

static void a_warp_operation_stays_under_its_condition(void **state) {
    const char *source =
        "kernel void k(int *out) { out[dispatch_x()] = dispatch_x() == 1 ? (int)warp_active_sum(5) : 0; }";
    const int32_t expected[] = {0, 5, 0};
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, test_compile(*state, source), WEFT_GRID(3), WEFT_ARGS(out));
    TEST_EXPECT(out, expected);
}

static void the_names_of_resources_stay_free(void **state) {
    const char *source = "template <typename T> T corner(image<T> picture) { return picture.read(uint2(1, 0)).x; }\n"
                         "struct View { image<uint> pixels; uint width() const { return pixels.size().x; } };\n"
                         "kernel void k(image<uint> image, uint *out) {\n"
                         "    image<uint> copy = image;\n"
                         "    int volume = 1, byte_buffer = 2, tuple = 3, template = 4, print = 5;\n"
                         "    View view = {copy};\n"
                         "    out.write(0, corner(copy));\n"
                         "    out[1] = view.width() + out.size();\n"
                         "    out[2] = (volume < int(2)) + (tuple < template) + byte_buffer * print;\n"
                         "    out[3] = linear_linear_mirror;\n"
                         "}\n";
    const uint32_t texels[] = {7, 8}, expected[] = {8, 6, 12, WEFT_SAMPLER_LINEAR_LINEAR_MIRROR};
    weft_image *image = TEST_IMAGE(*state, .texel = WEFT_SCALAR_UINT, .storage = WEFT_STORAGE_INT1, .width = 2,
                                   .height = 1, .data = texels);
    weft_buffer *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, test_compile(*state, source), WEFT_GRID(1), WEFT_ARGS(image, out));
    TEST_EXPECT(out, expected);
}

static void methods_take_types_and_chain(void **state) {
    const char *source =
        "template <typename K, typename V> struct Pair { K key; V value; V get() { return value; } };\n"
        "kernel void k(byte_buffer bytes, double *out) {\n"
        "    bytes.write(8, 2.5l);\n"
        "    out[0] = bytes.read<Pair<int, double>>(0).get();\n"
        "    out.write(1, 0.1);\n"
        "    out[2] = bytes.pointer<const double>(0).read(1);\n"
        "}\n";
    const double expected[] = {2.5, 0.1, 2.5};
    weft_buffer *bytes = test_buffer(*state, NULL, 16), *out = test_buffer(*state, NULL, sizeof expected);
    test_run(*state, test_compile(*state, source), WEFT_GRID(1), WEFT_ARGS(bytes, out));
    TEST_EXPECT(out, expected);
}

static void extern_declares_a_capture(void **state) {
    const char *source = "extern const int *table;\n"
                         "extern const int *table;\n"
                         "extern image<float> unused;\n"
                         "extern const int offset;\n"
                         "const int offset = 100;\n"
                         "void put(int x) { extern int *out; out[dispatch_x()] = x + offset; }\n"
                         "kernel void k() { put(table[size(table) - 1 - dispatch_x()] + sizeof unused.size()); }\n";
    const int32_t values[] = {1, 2}, expected[] = {110, 109};
    weft_buffer *table = TEST_BUFFER(*state, values), *out = test_buffer(*state, NULL, sizeof expected);
    weft_kernel *kernel = test_compile_desc(
        *state, WEFT_KERNEL_DESC(.source = source, WEFT_CAPTURES({"table", WEFT_ARG(table)}, {"out", WEFT_ARG(out)})));
    test_run(*state, kernel, WEFT_GRID(2), 0, NULL);
    TEST_EXPECT(out, expected);
}

enum { PRINTED_SIZE = 200 };

static void collect(const char *message, void *user) {
    size_t length = strlen(user);
    snprintf((char *)user + length, PRINTED_SIZE - length, "%s|", message);
}

static void print_takes_strings_and_whole_arrays(void **state) {
    const char *source = "#define SHOW(x) print(\"{} = {}\", #x, x)\n"
                         "struct S { int a; void print() const { print(\"S\\t\" \"{{{}}}\\x21\", a); } };\n"
                         "kernel void k(int n) {\n"
                         "    int row[2] = {n, 2};\n"
                         "    SHOW(row);\n"
                         "    SHOW((S){n}.a);\n"
                         "    S(n).print();\n"
                         "}\n";
    static char printed[PRINTED_SIZE];
    printed[0] = 0;
    weft_stream_set_print_callback(weft_device_stream(*state), collect, printed, NULL);
    test_run(*state, test_compile(*state, source), WEFT_GRID(1), WEFT_ARGS(5));
    weft_stream_set_print_callback(weft_device_stream(*state), NULL, NULL, NULL);
    assert_string_equal(printed, "row = [5, 2]|(S){n}.a = 5|S\t{5}!|");
}

static weft_error *check(weft_device *device, const char *define, int n) {
    const char *source = "#include <assert.h>\n"
                         "kernel void k(int n) {\n"
                         "    assert(n  != 1 &&n<9);\n"
                         "    assert(n != 2, \"not \" \"two\");\n"
                         "    assume(n != 3);\n"
                         "    if (n == 4) unreachable(\"four\");\n"
                         "}\n";
    weft_kernel *kernel = test_compile_desc(
        device, WEFT_KERNEL_DESC(.source = source, .defines = &define, .define_count = 1, .validate = true));
    weft_error *error = NULL;
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(1), WEFT_ARGS(n), &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    return error;
}

static void a_failed_check_has_its_line_and_words(void **state) {
    static const char *const words[] = {"n != 1 &&n<9", "not two", "n != 3", "four"};
    TEST_OK(check(*state, "DEBUG", 0));
    TEST_OK(check(*state, "NDEBUG", 1));
    for (int i = 0; i < 4; i++) {
        weft_error *error = check(*state, "DEBUG", i + 1);
        assert_int_equal(weft_error_line(error), i + 3);
        TEST_ERROR(&error, WEFT_ERR_VALIDATION, words[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_variables_stand_anywhere),
        cmocka_unit_test(an_atomic_stays_in_its_array),
        cmocka_unit_test(a_warp_operation_stays_under_its_condition),
        cmocka_unit_test(the_names_of_resources_stay_free),
        cmocka_unit_test(methods_take_types_and_chain),
        cmocka_unit_test(extern_declares_a_capture),
        cmocka_unit_test(print_takes_strings_and_whole_arrays),
        cmocka_unit_test(a_failed_check_has_its_line_and_words),
    };
    return TEST_ON_EVERY_DEVICE("front_resources", tests);
}
