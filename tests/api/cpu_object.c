// LLVM as a library, and the loader of what it makes.
#include "backends/cpu/compiler.h"
#include "backends/cpu/object.h"
#include "support/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Without FMA in the processor, this has a table, a jump table, a local call and calls to the C library.
static const char *const sample =
    "@answer = constant i64 42\n"
    "@table = private constant [3 x float] [float 2.0, float 3.0, float 5.0], align 64\n"
    "declare float @llvm.fma.f32(float, float, float)\n"
    "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n"
    "define internal float @lookup(i64 %i) noinline {\n"
    "  %at = getelementptr float, ptr @table, i64 %i\n"
    "  %x = load float, ptr %at\n"
    "  ret float %x\n"
    "}\n"
    "define float @run(i64 %i, float %y, ptr %bytes) {\n"
    "  call void @llvm.memset.p0.i64(ptr %bytes, i8 7, i64 %i, i1 false)\n"
    "  switch i64 %i, label %other [i64 3, label %a i64 4, label %b i64 5, label %c i64 6, label %d]\n"
    "a:\n  store volatile i8 30, ptr %bytes\n  ret float %y\n"
    "b:\n  store volatile i16 40, ptr %bytes, align 1\n  ret float %y\n"
    "c:\n  store volatile i32 50, ptr %bytes, align 1\n  ret float %y\n"
    "d:\n  store volatile i64 60, ptr %bytes, align 1\n  ret float %y\n"
    "other:\n"
    "  %x = call float @lookup(i64 %i)\n"
    "  %z = call float @llvm.fma.f32(float %x, float %y, float 0.25)\n"
    "  ret float %z\n"
    "}\n";

static weft__text compile(const char *source, weft_error **error) {
    weft__text text = {0}, object = {0};
    weft__compiler *compiler = weft__compiler_create(&(weft__search){0}, X86_SSE4, error);
    weft__text_put(&text, source);
    if (compiler) weft__compiler_run(compiler, &text, &object, error);
    weft__compiler_destroy(compiler);
    weft__text_free(&text);
    return object;
}

// As /proc/self/maps spells them.
static void expect_permissions(const void *address, const char *expected) {
    char line[4096], found[5] = "";
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    while (fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t begin = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if ((uintptr_t)address >= begin && (uintptr_t)address < end) memcpy(found, rest + 1, 4);
    }
    fclose(maps);
    assert_string_equal(found, expected);
}

static void loads_code_and_constants(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft__text object = compile(sample, &error);
    TEST_OK(error);
    weft__export exports[] = {{.name = "run", .size = 1, .is_code = true}, {.name = "answer", .size = 8}};
    weft__image image;
    weft__object_load(object.data, object.size, exports, 2, &image, &error);
    weft__text_free(&object);
    TEST_OK(error);

    float (*run)(uint64_t, float, unsigned char *);
    memcpy(&run, &exports[0].address, sizeof run);
    unsigned char bytes[8] = {0};
    assert_true(run(2, 10, bytes) == 50.25F);
    assert_memory_equal(bytes, ((unsigned char[]){7, 7, 0}), 3);
    assert_true(run(5, 10, bytes) == 10);
    assert_memory_equal(bytes, ((unsigned char[]){50, 0, 0, 0, 7, 0}), 6);
    assert_int_equal(*(const uint64_t *)exports[1].address, 42);
    expect_permissions(exports[0].address, "r-xp");
    expect_permissions(exports[1].address, "r--p");
    weft__object_unload(&image);
}

static void refuses_what_it_cannot_honour(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"define void @run( {", "failed to parse"},
        {"define i32 @run() {\n %a = add i32 %b, 1\n %b = add i32 %a, 1\n ret i32 %b\n}", "failed to verify"},
        {"define void @run() {\n call void asm sideeffect \"nonsense\", \"\"()\n ret void\n}", "failed to compile"},
        {"declare void @puts()\ndefine void @run() {\n call void @puts()\n ret void\n}", "needs 'puts'"},
        {"@count = global i32 1\ndefine void @run() {\n ret void\n}", "writable data"},
        {"define void @walk() {\n ret void\n}", "lacks 'run'"},
        {"@run = constant i32 1", "lacks 'run'"},
    };
    for (size_t i = 0; i < TEST_COUNT(cases); i++) {
        weft_error *error = NULL;
        weft__text object = compile(cases[i][0], &error);
        weft__image image;
        weft__export export = {.name = "run", .size = 1, .is_code = true};
        if (!error) weft__object_load(object.data, object.size, &export, 1, &image, &error);
        weft__text_free(&object);
        TEST_ERROR(&error, WEFT_ERR_DEVICE, cases[i][1]);
    }
}

// The copy has the exact size, so that AddressSanitizer sees any read past it.
static weft_status load_copy(const weft__text *object, size_t size, size_t changed, unsigned char mask) {
    unsigned char *copy = malloc(size);
    assert_non_null(copy);
    memcpy(copy, object->data, size);
    copy[changed] ^= mask;
    weft__export export = {.name = "answer", .size = 8};
    weft__image image;
    weft_status status = weft__object_load(copy, size, &export, 1, &image, NULL);
    free(copy);
    if (!status)
        assert_in_range((uintptr_t) export.address, (uintptr_t)image.memory, (uintptr_t)image.memory + image.size - 8);
    weft__object_unload(&image);
    return status;
}

static void survives_any_damage(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft__text object = compile(sample, &error);
    TEST_OK(error);
    for (size_t size = 1; size < object.size; size++) assert_int_equal(load_copy(&object, size, 0, 0), WEFT_ERR_DEVICE);
    for (size_t i = 0; i < object.size; i++)
        for (unsigned mask = 1; mask < 256; mask = mask * 4 + 3) {
            weft_status status = load_copy(&object, object.size, i, (unsigned char)mask);
            assert_true(status == WEFT_OK || status == WEFT_ERR_DEVICE);
        }
    weft__text_free(&object);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_code_and_constants),
        cmocka_unit_test(refuses_what_it_cannot_honour),
        cmocka_unit_test(survives_any_damage),
    };
    return TEST_ON_DEVICE("cpu", "objects", tests);
}
