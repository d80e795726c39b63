// Input that is long, deep or damaged, and memory that runs out. All of it is parsed on a small stack.
#include "front/files.h"
#include "support/harness.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { STACK_BYTES = 512 << 10, LONG = 20000, DEEP = 512 };

// The allocation that fails, counted from 1. 0: none.
static unsigned long allocations_left;
static bool allocation_fails(void) { return allocations_left && !--allocations_left; }

// NOLINTBEGIN(readability-identifier-naming): the linker's names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_calloc(size_t count, size_t size) { return allocation_fails() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *memory, size_t size) { return allocation_fails() ? NULL : __real_realloc(memory, size); }
// NOLINTEND(readability-identifier-naming)

static void *parse(void *desc) {
    weft_error *error = NULL;
    weft_module_release(weft_module_parse(desc, &error));
    return error;
}

static weft_error *error_of(weft_source_desc *desc) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *error = NULL;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    assert_int_equal(pthread_create(&thread, &attributes, parse, desc), 0);
    pthread_join(thread, &error);
    pthread_attr_destroy(&attributes);
    return error;
}

// `before`, `open` many times, `middle`, `close` as often, and `after`. In `open`, a @ is the count so far.
typedef struct pattern {
    const char *before, *open, *middle, *close, *after;
} pattern;

static weft_error *error_of_pattern(const pattern *p, int count) {
    weft__text text = {0};
    weft__text_put(&text, p->before);
    for (int i = 0; i < count; i++)
        for (const char *c = p->open; *c; c++) {
            if (*c == '@') weft__text_format(&text, "%d", i);
            if (*c != '@') weft__text_append(&text, c, 1);
        }
    weft__text_put(&text, p->middle);
    for (int i = 0; i < count; i++) weft__text_put(&text, p->close);
    weft__text_put(&text, p->after);
    weft_error *error = error_of(WEFT_SOURCE_DESC(.source = text.data));
    weft__text_free(&text);
    return error;
}

#define TEN(text) text text text text text text text text text text
#define BODY "int g(int a) { return a; } kernel void k(int *p, int n, float x, float4 v) { double d; "

static void long_flat_input_works(void **state) {
    (void)state;
    static const pattern patterns[] = {
        {BODY "x = ", "x * x + ", "x", "", "; }"},
        {BODY "d = ", "0.1 + ", "d", "", "; }"},
        {BODY "n = ", "p[@] && ", "n", "", "; }"},
        {BODY, "n++, ", "n", "", "; }"},
        {BODY, "if (n == @) p[0] = @; else ", "n++", "", "; }"},
        {BODY "switch (n) {", "case @: n++;", "default:", "", "} }"},
        {BODY "switch (n) {", "case @: p[0] = 1; break;", "", "", "} }"},
        {BODY "switch (n) {", "case @:", "n++;", "", "} }"},
        {BODY, "int v@ = n;", "", "", "}"},
        {"constant float table[][5] = {", "@.5, -@, 1e-3f, @, 1.0 / 3, ", "", "", "};"},
        {"struct S {", "int m@;", "}; const S s = {", "1,", "};"},
        {"", "int f@() { return @; }", "", "", ""},
        {"", "#if 1\n#define M@ @\n", "", "#endif\n", ""},
        {"#if 0\n", "#elif @ < 0\n", "", "", "#endif"},
    };
    for (size_t i = 0; i < TEST_COUNT(patterns); i++) TEST_OK(error_of_pattern(&patterns[i], LONG));
}

// Searches for the deepest that is accepted, which must fit the stack.
static void deep_input_is_refused(void **state) {
    (void)state;
    static const pattern patterns[] = {
        {BODY "n = ", "(", "n", ")", "; }"},
        {BODY "x = ", "1 + x * (", "x", ")", "; }"},
        {BODY "d = ", "0.5 - (", "0.1", ")", "; }"},
        {BODY "d = ", "n ? 0.5 : ", "p[0] ? 1.0 : 2", "", "; }"},
        {BODY "n = ", "n ? p[0] : ", "n", "", "; }"},
        {BODY "n = ", "n && (", "p[0]", ")", "; }"},
        {BODY "n = ", "~", "n", "", "; }"},
        {BODY "n = ", "(int)", "n", "", "; }"},
        {BODY "n = ", "sizeof ", "n", "", "; }"},
        {BODY "n = ", "sizeof(char[", "1", "])", "; }"},
        {BODY "n = ", "g(", "n", ")", "; }"},
        {BODY "d = ", "abs(", "0.1", ")", "; }"},
        {BODY "v = ", "float4(", "v", ")", "; }"},
        {BODY "n = ", "p[", "n", "]", "; }"},
        {BODY "n = ", "(int){", "n", "}", "; }"},
        {BODY "v = ", "(float4[]){", "v", "}[0]", "; }"},
        {BODY "v = ", "", "v", ".wzyx", "; }"},
        {BODY "v = ", "float4(", "sizeof v" TEN(TEN(".wzyx")), ")", "; }"},
        {BODY, "n += ", "n", "", "; }"},
        {BODY, "{", "", "}", "}"},
        {BODY, "if (n) ", "n++;", "", "}"},
        {BODY, "for (;;) switch (n) case 0:", "n++;", "", "}"},
        {BODY "int ", "(", "y", ")", "; }"},
        {BODY "int ", "*", "y", "", "; }"},
        {BODY "int y = ", "{", "1", "}", "; }"},
        {"struct S {", "struct {", "int x;", "} m;", "};"},
        {"const int x = ", "sizeof(enum { E@ = ", "1", "})", ";"},
        {"const float y = sin(1.0f); void f() {", "static const float a = y + 1; { static const float y = a + 1; {", "",
         "}}", "}"},
        {"template <typename T> T t(T a) { return a; }" BODY "n = ", "t(", "n", ")", "; }"},
        {"template <int N> struct A { int a; };" BODY "n = ", "sizeof(A<", "1", ">)", "; }"},
        {"struct S { int a; S *f(int b) { return this; } };" BODY "S s; n = ", "s.f(", "n", ")->a", "; }"},
        {"struct S { int a; S f() { return *this; } };" BODY "S s; s", "", "", ".f()", "; }"},
        {BODY, "tuple<int, ", "int", ">", " t; }"},
        {"#define F(x) x\nconst int x = ", "F(", "1", ")", ";"},
        {"#if ", "1 + (", "1", ")", "\n#endif"},
        {"#if ", "1 ? 1 : ", "1", "", "\n#endif"},
    };
    for (size_t i = 0; i < TEST_COUNT(patterns); i++) {
        int accepted = 0, refused = DEEP + 1;
        for (int depth = DEEP; refused - accepted > 1; depth = (accepted + refused) / 2) {
            weft_error *error = error_of_pattern(&patterns[i], depth);
            *(error ? &refused : &accepted) = depth;
            if (error) TEST_ERROR(&error, WEFT_ERR_LIMIT, "nested more than");
        }
        assert_in_range(accepted, 31, 256);
    }
}

static void runaway_input_is_refused(void **state) {
    (void)state;
    weft_error *error = error_of_pattern(&(pattern){"#define T(x) x x x x\n", "T(", ";", ")", ""}, 30);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "tokens");
    error = error_of_pattern(&(pattern){"#define P(x) x##x\n#define T(x) P(x)\n", "T(", "a", ")", ""}, 30);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "token longer than");
    error = error_of_pattern(&(pattern){"", "#include <stddef.h>\n", "", "", ""}, LONG);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "#includes");
    error = error_of_pattern(&(pattern){"", "void f(char (*a)[@ + 1]);", "", "", ""}, LONG);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "overloads");
    error = error_of_pattern(
        &(pattern){"template <typename T> struct A { A<(T, T)> a; }; A<char> f() {}", "", "", "", ""}, 0);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "(in A<tuple<");
    error = error_of_pattern(
        &(pattern){"template <int N> void g() { g<2 * N>(); g<2 * N + 1>();", ";", "} void f() { g<1>(); }", "", ""},
        LONG);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "expand to more than");
    // Few tokens, but long ones.
    error = error_of_pattern(
        &(pattern){"#define T(x) x x x x\nvoid f() { T(T(T(T(T(T(T(T(print(\"", "a", "\");)))))))) }", "", ""}, 60000);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "macro expansion exceeds");
    error = error_of_pattern(&(pattern){"template <int N> void g() { g<2 * N>(); g<2 * N + 1>(); int ", "a",
                                        "; } void f() { g<1>(); }", "", ""},
                             60000);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "expand to more than");
    // Each instance is asked for from deep inside the one before.
    error = error_of_pattern(&(pattern){"template <typename T, int N> struct A { char a[sizeof(", "~",
                                        "A<T, N + 1>{}.a[0])]; }; A<int, 0> f() {}", "", ""},
                             100);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "nested more than");
    error = error_of(WEFT_SOURCE_DESC(.source = "const char a[1 << 29] = {1};"));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "constants");
    error = error_of(WEFT_SOURCE_DESC(.path = write_test_file("self.h", "#include \"self.h\"")));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "#include is nested");
    error = error_of(WEFT_SOURCE_DESC(.source = "never read", .source_size = (size_t)1 << 40));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "64 MiB");
}

static const char *const programs[] = {
    "tests/front/as_c/declarations.weft", "tests/front/as_c/preprocessor.weft", "tests/front/as_c/expressions.weft",
    "tests/front/dialect/vectors.weft",   "tests/front/as_c/unions.weft",       "tests/front/dialect/members.weft",
    "tests/front/dialect/templates.weft",
};

static void each_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < TEST_COUNT(programs); i++)
        for (unsigned long failing = 1;; failing++) {
            allocations_left = failing;
            weft_error *error = parse(WEFT_SOURCE_DESC(.path = programs[i]));
            bool reached = !allocations_left;
            allocations_left = 0;
            if (!reached) {
                TEST_OK(error);
                break;
            }
            if (error) TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        }
}

// A few bytes are cut out of each program, in one place after another.
static void damaged_programs_get_an_error_with_a_place(void **state) {
    (void)state;
    int refused = 0;
    for (size_t i = 0; i < TEST_COUNT(programs); i++) {
        weft__text text = read_test_file(programs[i]);
        for (size_t cut = 0; cut + 8 < text.size; cut += 97) {
            weft__text damaged = {0};
            weft__text_append(&damaged, text.data, cut);
            weft__text_put(&damaged, text.data + cut + 1 + cut % 7);
            weft_error *error = parse(WEFT_SOURCE_DESC(.source = damaged.data, .path = programs[i]));
            if (error && !weft_error_line(error))
                fail_msg("%s, cut at %zu: %s", programs[i], cut, weft_error_message(error));
            refused += error != NULL;
            weft_error_release(error);
            weft__text_free(&damaged);
        }
        weft__text_free(&text);
    }
    assert_true(refused > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_flat_input_works),
        cmocka_unit_test(deep_input_is_refused),
        cmocka_unit_test(runaway_input_is_refused),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(damaged_programs_get_an_error_with_a_place),
    };
    return TEST_ONCE("front_limits", tests);
}
