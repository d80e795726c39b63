// Where source comes from: descriptors, files as people save them, headers, and the library's own way in.
#include "front/files.h"
#include "support/harness.h"

#include <stdio.h>
#include <string.h>

static weft_error *error_of(const weft_source_desc *desc) {
    weft_error *error = NULL;
    weft_module *module = weft_module_parse(desc, &error);
    assert_true(!module == !!error);
    weft_module_release(module);
    return error;
}

#define ERROR_OF(...) error_of(WEFT_SOURCE_DESC(__VA_ARGS__))
#define STRINGS(...) ((const char *const[]){__VA_ARGS__})

static void expect_unknown_name(weft_error *error, const char *file, uint32_t line, uint32_t column) {
    assert_string_equal(weft_error_file(error), file);
    assert_int_equal(weft_error_line(error), line);
    assert_int_equal(weft_error_column(error), column);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "unknown name 'nope'");
}

static void kernels_keep_their_order_and_signatures(void **state) {
    (void)state;
    weft_module *module = weft_module_parse(
        WEFT_SOURCE_DESC(.source = "kernel void b(); typedef struct { int x; } S; const int N = 4;"
                                   "kernel void a(const S *s, volatile float v[], int2 n) block_size(N * 2, N) {}"
                                   "void kernel b(void) {}"),
        NULL);
    assert_int_equal(weft_module_kernel_count(module), 2);
    const weft_signature *a = weft_module_kernel(module, 0);
    assert_string_equal(weft_signature_name(a), "a");
    assert_string_equal(weft_signature_parameter_name(a, 1), "v");
    const char *types[] = {"const S *", "volatile float *", "int2"};
    uint32_t block[] = {8, 4, 1};
    for (uint32_t i = 0; i < 3; i++) {
        assert_string_equal(weft_type_name(weft_signature_parameter_type(a, i)), types[i]);
        assert_int_equal(weft_signature_block_size(a, i), block[i]);
    }
    weft_module_release(module);
}

static void every_line_ending_gives_the_same_places(void **state) {
    (void)state;
    const char *endings[] = {"\n", "\r\n", "\r"};
    for (size_t i = 0; i < TEST_COUNT(endings); i++) {
        const char *n = endings[i];
        char source[200];
        snprintf(source, sizeof source,
                 "\xEF\xBB\xBF#define A \\ %s 1 // \xC3\xA9%s/* \xE2\x88\x9A%s*/%s\tconst int x = A + nope;", n, n, n,
                 n);
        expect_unknown_name(ERROR_OF(.source = source), "<source>", 5, 20);
    }
    expect_unknown_name(ERROR_OF(.source = "\xEF\xBB\xBF"
                                           "const int x = nope;"),
                        "<source>", 1, 15);
    expect_unknown_name(ERROR_OF(.source = "#line 70 \"made.y\"\n\nconst int x = nope;"), "made.y", 71, 15);
    expect_unknown_name(ERROR_OF(.source = "# 7 \"made.y\" 2\nconst int x = nope;"), "made.y", 7, 15);
}

static void sizes_and_encodings(void **state) {
    (void)state;
    static const char text[] = "int f();";
    TEST_OK(ERROR_OF(.source = ""));
    TEST_OK(ERROR_OF(.source = "#define LAST_LINE_HAS_NO_END"));
    TEST_OK(ERROR_OF(.source = "int f(); not read", .source_size = 8));
    TEST_OK(ERROR_OF(.source = text, .source_size = sizeof text));
    const char *wide[] = {"\xFF\xFEi\0n\0", "\xFE\xFF\0i\0n", "i\0n\0t\0"};
    for (size_t i = 0; i < TEST_COUNT(wide); i++) {
        weft_error *error = ERROR_OF(.source = wide[i], .source_size = 6);
        TEST_ERROR(&error, WEFT_ERR_COMPILE, "UTF-16", "UTF-8");
    }
    weft_error *error = ERROR_OF(.source = "int \0 f();", .source_size = 10);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "stray byte 0x00");
}

static void defines(void **state) {
    (void)state;
    TEST_OK(ERROR_OF(.source = "static_assert(FLAG == 1 && SUM(2, N) == 6 && __WEFT__ NONE);",
                     .defines = STRINGS("FLAG", "N=4", "SUM(a,b)=((a)+(b))", "NONE="), .define_count = 4));
    weft_error *error = ERROR_OF(.source = "", .defines = STRINGS("A=1\n#include \"other\""), .define_count = 1);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "not one line");
    error = ERROR_OF(.source = "", .defines = STRINGS("=3"), .define_count = 1);
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "<defines>", "macro's name");
    // A header of the user's that has its own M_PI still works beside <math.h>.
    TEST_OK(ERROR_OF(.source = "#include <math.h>\n#define M_E 2\nstatic_assert(M_PI == 3 && M_E == 2);",
                     .defines = STRINGS("M_PI=3"), .define_count = 1));
}

static void headers_are_found_in_order(void **state) {
    (void)state;
    char directory[4096];
    snprintf(directory, sizeof directory, "%s/include", test_directory());
    write_test_file("include/which.h", "#define WHICH 3");
    write_test_file("include/limits.h", "#define MINE 1");
    write_test_file("include/once.h", "#pragma once\nconst int once = 1;");
    write_test_file("include/outer.h", "#include \"once.h\"");
    write_test_file("project/which.h", "#define WHICH 2");
    const char *path = write_test_file("project/main.weft",
                                       "#include WANTED\n#include <limits.h>\n#include \"outer.h\"\n"
                                       "#include \"../include/once.h\"\nstatic_assert(WHICH == EXPECTED && MINE);");
    weft_source_desc desc =
        *WEFT_SOURCE_DESC(.path = path, .include_directories = STRINGS(directory), .include_directory_count = 1,
                          .header_names = STRINGS("which.h"), .header_sources = STRINGS("#define WHICH 1"),
                          .header_count = 1, .defines = STRINGS("WANTED=\"which.h\"", "EXPECTED=1"), .define_count = 2);
    TEST_OK(error_of(&desc));
    desc.header_count = 0;
    desc.defines = STRINGS("WANTED=\"which.h\"", "EXPECTED=2");
    TEST_OK(error_of(&desc));
    desc.defines = STRINGS("WANTED=<which.h>", "EXPECTED=3");
    TEST_OK(error_of(&desc));

    weft_module *module = weft_module_parse(&desc, NULL);
    const char *const read[] = {"project/main.weft", "include/which.h", "include/limits.h", "include/outer.h",
                                "include/once.h"};
    uint32_t found = 0, count = weft_module_file_count(module);
    for (uint32_t i = 0; i < count; i++) {
        const char *name = weft_module_file_name(module, i);
        if (strcmp(name, "<defines>") == 0) continue;
        assert_in_range(found, 0, TEST_COUNT(read) - 1);
        assert_string_equal(name + strlen(test_directory()) + 1, read[found++]);
    }
    assert_int_equal(found, TEST_COUNT(read));
    assert_null(weft_module_file_name(module, count));
    weft_module_release(module);

    expect_unknown_name(ERROR_OF(.source = "#include \"lib/a.h\"", .header_names = STRINGS("lib/a.h", "lib/b.h"),
                                 .header_sources = STRINGS("#include \"b.h\"", "\nconst int x = nope;"),
                                 .header_count = 2),
                        "lib/b.h", 2, 15);
}

static void bad_descriptors(void **state) {
    (void)state;
    weft_error *error = error_of(NULL);
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "a source or a path");
    error = ERROR_OF(.source = "", .header_count = 1, .header_names = STRINGS("a.h"));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "header_sources[0]");
    error = ERROR_OF(.path = "no/such.weft");
    assert_null(weft_module_parse(WEFT_SOURCE_DESC(.source = ""), &error));
    TEST_ERROR(&error, WEFT_ERR_IO, "no/such.weft");
    assert_null(weft_module_parse(WEFT_SOURCE_DESC(.source = "int"), NULL));
}

static weft_error *error_of_building(const char *name) {
    const char *source = "int good() { return helper(); } int bad() { return nope; } int helper() { return 1; }"
                         "int calls_bad() { return bad(); } kernel void unread() { not C at all }";
    weft_error *error = NULL;
    weft_builder *b = weft_builder_create(&error);
    weft_function function;
    weft_builder_add_source(b, WEFT_SOURCE_DESC(.source = source), 1, &name, &function);
    weft_kernel_begin(b, "caller");
    weft_call(b, function, 0, NULL);
    weft_end(b);
    weft_module_release(weft_builder_finish(b, &error));
    weft_builder_release(b);
    return error;
}

static void added_source_builds_only_what_is_reached(void **state) {
    (void)state;
    TEST_OK(error_of_building("good"));
    expect_unknown_name(error_of_building("calls_bad"), "<source>", 1, 52);
    weft_error *error = error_of_building("absent");
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "absent");
}

static void source_can_be_added_inside_a_function(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft_builder *b = weft_builder_create(&error);
    weft_builder_set_position(b, weft_builder_add_file(b, "outer", NULL, 0), 7, 3);
    weft_kernel_begin(b, "caller");
    weft_function last;
    const char *source = "int first() { return 1; } float2 last(int n, float x) { return n * x + first(); }";
    weft_builder_add_source(b, WEFT_SOURCE_DESC(.source = source), 1, NULL, &last);
    assert_int_equal(weft_function_parameter_count(b, last), 2);
    assert_ptr_equal(weft_function_parameter_type(b, last, 1), WEFT_FLOAT);
    assert_null(weft_function_parameter_type(b, last, 2));
    assert_ptr_equal(weft_function_result_type(b, last), WEFT_FLOAT2);
    assert_null(weft_function_result_type(b, 1000));
    weft_call(b, last, 0, NULL);
    assert_null(weft_builder_finish(b, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "outer:7:3: error: 'last' takes 2 arguments");
    weft_builder_add_source(b, WEFT_SOURCE_DESC(.source = source), 1, NULL, &last);
    assert_int_equal(last, 0);
    weft_builder_release(b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_keep_their_order_and_signatures),
        cmocka_unit_test(every_line_ending_gives_the_same_places),
        cmocka_unit_test(sizes_and_encodings),
        cmocka_unit_test(defines),
        cmocka_unit_test(headers_are_found_in_order),
        cmocka_unit_test(bad_descriptors),
        cmocka_unit_test(added_source_builds_only_what_is_reached),
        cmocka_unit_test(source_can_be_added_inside_a_function),
    };
    return TEST_ONCE("front_sources", tests);
}
