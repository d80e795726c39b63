// What the JavaScript front end refuses or warns of, and where it says so; its limits; and running out of memory.
#include "base/text.h"
#include "javascript/runner.h"
#include "support/allocations.h"

#include <pthread.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { STACK_BYTES = 8 << 20 };
#else
enum { STACK_BYTES = 512 << 10 };
#endif

static const weft__js_call one_array = {ARGUMENTS(ARRAY(NULL, 4, 4)), .output = {4}};

// The text before the @ gives the place.
static const struct {
    const char *source, *phrase;
} refusals[] = {
    // Reading.
    {"@", "expected a function"},
    {"a => { return 1 @", "expected '}', but the source ends"},
    {"a => {\r\n let b = a * @/ 2 }", "expected an expression, but found '/'"},
    {"a => { let b = 1 @let c }", "expected ';' or a new line"},
    {"a => 1 @/* never", "comment is never closed"},
    {"a => @'abc", "string is never closed"},
    {"a => @0x", "not a valid number"},
    {"a => @1__0", "not a valid number"},
    {"a => @1e+", "not a valid number"},
    {"a => @1.5f", "no 'f' suffix"},
    {"a => @10n", "BigInt"},
    {"a => 1 + @\xE2\x88\x92"
     "1",
     "not part of JavaScript"},
    {"a => 1 + @\xFF", "not UTF-8"},
    {"a => -2 @** 2", "parentheses"},
    {"a => 1 @?? 2 || 3", "parentheses"},
    {"a => 1 && 2 @?? 3", "parentheses"},
    {"a => { @1 = 2 }", "only a variable or an array's element"},
    {"a => { (@a + 1)++ }", "only a variable or an array's element"},
    {"a => { const b@; }", "expected '=' and a value"},
    {"a => { if (a) @let b = 1 }", "needs braces"},
    {"a => { switch (1) { default: @default: } }", "has a default already"},
    {"@const k = 2; function (a) { return k }", "arguments or constants"},
    {"@function (a) {}\nfunction (a) {}", "needs a name"},
    {"@async function (a) {}", "async"},
    // JavaScript that no kernel can use.
    {"a => {\n/* two\nlines */ const s = @\"left\" }", "strings"},
    {"a => @`text`", "strings"},
    {"a => { const p = @{x: 1} }", "object literals"},
    {"a => @new Array(3)", "'new'"},
    {"a => { @throw 1 }", "exceptions"},
    {"a => { @try {} catch (e) {} }", "exceptions"},
    {"a => @null", "null"},
    {"a => @typeof a", "'typeof'"},
    {"a => { for (const k @in a) {} }", "'in'"},
    {"(@...a) => 1", "'...'"},
    {"a => a[5]@?.[1]", "cannot use '?.'"},
    {"a => a@?.length", "cannot use '?.'"},
    {"a => { const [b @= 1] = a[0] }", "destructure with default values"},
    {"a => { const [b, @...c] = a[0] }", "destructure with '...'"},
    {"function f(v) { return v }\na => f.@call(this, 1)", "cannot read 'call' of a function"},
    {"a => Math.max.@apply(0, a[0])", "cannot read 'apply' of a function"},
    {"a => Number.@isInteger(1)", "cannot use Number.isInteger"},
    {"a => @parseInt(1.5)", "a kernel can call only"},
    {"function f() { return @arguments.length }\na => f(1)", "have no 'arguments': name each parameter"},
    // Names.
    {"a => 2 * @outside", "'outside' is not defined: a kernel cannot see the scope"},
    {"a => { if (false) return @thrice(1) }", "'thrice' is not defined: a kernel can call only"},
    {"a => { @leak = 1 }", "'leak' is not defined"},
    {"a => { { let b = 1 } return @b }", "'b' is not defined"},
    {"a => { @console.log(1) }", "'console' is not defined"},
    {"a => Math.@sine(1)", "Math has no 'sine'"},
    {"a => { if (false) return Math.@sine(1) }", "Math has no 'sine'"},
    {"a => { const unused = x => Math.@TAU * x }", "Math has no 'TAU'"},
    {"a => Math.@atan2(1)", "takes two arguments"},
    {"a => this.@threads.x", "'this' has no 'threads'"},
    {"a => this.thread.@w", "it has x, y and z"},
    {"a => this.constants.@size", "no constant called 'size'"},
    {"a => { this.thread.@x = 1 }", "cannot assign to 'x'"},
    {"a => { this.@color(1, 1, 1) }", "graphical"},
    {"a => { const k = 2; @k++ }", "'k', which is a const"},
    {"function unused() { const k = 2; [@k] = [1] }\na => 1", "'k', which is a const"},
    {"function f() {}\na => { @f = 1 }", "helper function"},
    {"a => { let b; let @b }", "'b' has already been declared"},
    {"a => { let @a }", "'a' has already been declared"},
    {"a => { { let b; { var @b = 1 } } }", "'b' has already been declared"},
    {"a => { const b = @c; const c = 1 }", "'c' before its declaration"},
    {"a => { let b = 1; { let b = @b } }", "'b' before its declaration"},
    {"a => { @break }", "not inside a loop or a switch"},
    {"a => { for (;;) { const f = () => { @continue } } }", "not inside a loop"},
    {"a => { for (;;) @break out }", "labelled 'out'"},
    {"a => { out: { @continue out } }", "not a loop"},
    // Functions.
    {"function f(n) { return n < 2 ? 1 : n * @f(n - 1) }\na => f(this.thread.x)", "recursion"},
    {"function f(n) { return g(n) }\nfunction g(n) { return @f(n) }\na => f(1)", "recursion"},
    {"a => { const g = n => @g(n); return g(1) }", "'g' is called from inside itself"},
    {"a => { const b = 1; return @b() }", "expected a function to call, but this is a number"},
    {"a => { const f = () => { let n = 0; return () => @n++ }; return f()() }", "outlived the variable 'n'"},
    {"a => { const f = this.thread.x ? Math.sin : Math.cos; return @f(1) }",
     "a function on one path and a different one"},
    // Arrays.
    {"a => { a[0]@[1] = 0 }", "cannot write to an argument"},
    {"function f(row) { row@[1]++ }\na => f(a[0])", "cannot write to an argument"},
    {"a => { let v = [1, 2, 3, 4]; if (this.thread.x) v = a[1]; v@[0] = 1 }", "cannot write to an argument"},
    {"a => { const v = [1, 2], m = [v, v]; m[0]@[0] = 1 }", "shares a row"},
    {"a => { const v = [1, 2], m = [v, [3, 4]]; v@[0] = 5; return m[0][0] }", "shares a row"},
    {"a => { const v = [1, 2], m = [v, [3, 4]]; m[0]@[0] = 5; return v[0] }", "shares a row"},
    {"a => { const v = [1, 2], m = [v, [3, 4]], n = [v, [5, 6]]; m[0]@[0] = 5; return n[0][0] }", "shares a row"},
    {"a => { const m = [a[0], a[1]], n = [m[0], [1, 2, 3, 4]]; n[0]@[0] = 5 }", "shares a row"},
    {"a => { const v = [1, 2], m = [v, [3, 4]], r = a[0][0] ? m[0] : [5, 6]; v@[0] = 7; return r }", "shares a row"},
    {"a => { const v = [1, 2]; let m = [[0, 0], [0, 0]], s = 0;"
     " for (let i = 0; i < 2; i++) { v@[0]++; s += m[0][0]; m = [v, [3, 4]] } return s }",
     "shares a row"},
    {"a => { const v = [1, 2], m = [[0, 0], [0, 0]]; for (let i = 0; i < 2; i++) m[i] = v; m[0]@[0] = 3; return m[1] }",
     "shares a row"},
    {"a => { const m = [[1, 2], [3, 4]], v = this.thread.x ? m[0] : [5, 6]; m[0]@[0] = 1 }", "on some paths only"},
    {"a => { const m = [[1, 2], [3, 4]], n = [[5, 6], [7, 8]]; m@[0] = n[1] }", "only by one of the same array"},
    {"a => { const m = [[1, 2], [3, 4]]; m[0] = m[1]; m@[1] = [5, 6] }", "whose rows it moves too"},
    {"a => { const m = @[[1, 2], [3, 4]], n = a[0][0] ? m : [[5, 6], [7, 8]]; m[0] = m[1]; return n[0] }",
     "chosen among others"},
    {"a => { const m = [[1, 2], [3, 4]]; m@[0] = [1, 2, 3] }", "expected an array of 2, but this is an array of 3"},
    {"a => { const m = [[1, 2], [3, 4]], old = m[0]; m@[0] = [5, 6] }", "whose rows have names"},
    {"a => { const v = [1, 2]; v@[2] = 3 }", "cannot grow"},
    {"a => { const v = @[] }", "cannot grow"},
    {"a => { const v = [1, 2]; v.@push(3) }", "have no 'push'"},
    {"a => a[0].@slice(1)", "only as a.slice()"},
    {"a => { const v = [1, 2]; v.@fill(3) }", "only as Array(n).fill(x)"},
    {"a => { const m = Array(2).fill(@[0, 0]) }", "every row would be this one array"},
    {"a => { let best; for (let i = 0; i < 4; i++) if (!@best || a[i][0] > best[0]) best = a[i] }", "array is defined"},
    {"a => { let h; if (this.thread.x) h = [1, 2]; return @h ? h[0] : -1 }", "whether an array is defined"},
    {"a => { if (a@[5]) return 1 }", "whether an array is defined"},
    {"a => { while (this.thread.x && @a) break }", "whether an array is defined"},
    {"a => (a[5] @?? a[0])[0]", "whether an array is defined"},
    {"a => { const v = [1, 2], w = v; return @v === w }", "cannot compare an array"},
    {"a => undefined != a@[5]", "cannot compare an array"},
    {"a => { const m = @[[1, 2], [3]] }", "the same length"},
    {"a => { const v = Array(this.thread.x).@fill(0) }", "literals and constants"},
    {"a => a@[0] + 1", "expected a number, but this is a row of an argument array"},
    {"a => a[0][0]@[0]", "expected an array to index, but this is a number"},
    {"a => a[0][0].@length", "cannot read 'length' of a number"},
    {"a => { let v = 1; for (let i = 0; i < 2; i++) v = [1, 2]; return @v }", "a number on one path and an array of 2"},
    // Results.
    {"a => { if (this.thread.x) return 1; return @[1, 2] }", "an array of 2, but another path gives a number"},
    {"a => @[1, 2, 3, 4, 5]", "2, 3 or 4 numbers, but this is an array of 5"},
    {"a => @a", "this is an argument array"},
};

static void each_refusal_has_its_place_and_reason(void **state) {
    (void)state;
    for (size_t i = 0; i < TEST_COUNT(refusals); i++) {
        const char *marked = refusals[i].source, *mark = strchr(marked, '@');
        uint32_t line = 1, column = 1;
        for (const char *c = marked; c < mark; c++) {
            line += *c == '\n';
            column = *c == '\n' ? 1 : column + 1;
        }
        weft__text source = {0}, place = {0};
        weft__text_format(&source, "%.*s%s", (int)(mark - marked), marked, mark + 1);
        weft__text_format(&place, "k.js:%u:%u: error: ", line, column);
        weft_error *error = NULL;
        if (js_try_compile(source.data, NULL, &one_array, &error)) fail_msg("accepted: %s", source.data);
        TEST_ERROR(&error, WEFT_ERR_COMPILE, place.data, refusals[i].phrase, "^");
        weft__text_free(&source);
        weft__text_free(&place);
    }
}

static void an_error_in_an_added_function_names_its_own_text(void **state) {
    (void)state;
    weft_error *error = NULL;
    weft__js_text added[] = {{.text = "function f(v) {\n  return v * gain;\n}", .path = "f.js"},
                             {.text = "v => unused(v)", .name = "g"}};
    weft__js_program *program = weft__js_parse(&(weft__js_source){{.text = "a => f(1)"}, added, 2}, &error);
    assert_null(weft__js_compile(program, &(weft__js_settings){0}, &one_array, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "f.js:2:14: error: 'gain'", "\n  return v * gain;\n             ^");
    weft__js_program_free(program);
}

static void a_wrong_call_is_refused(void **state) {
    (void)state;
    weft_error *error = NULL;
    assert_null(js_try_compile("(a, b) => 1", NULL, &one_array, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "takes 2 arguments, but is given 1");
    assert_null(js_try_compile("a => 1", NULL, &(weft__js_call){ARGUMENTS(ARRAY(NULL, 65536, 32768))}, &error));
    TEST_ERROR(&error, WEFT_ERR_INVALID_ARGUMENT, "'a'", "2^31");
    assert_null(js_try_compile("() => 1", NULL, &(weft__js_call){.output = {65536, 32768}}, &error));
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "2^31 cells");
    assert_null(js_try_compile("a => 1", &(weft__js_settings){.result_components = 3}, &one_array, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "a number, but the declared result is an array of 3");
    assert_null(js_try_compile("a => 1", &(weft__js_settings){.mapped = (const char *[]){"f"}, .mapped_count = 1},
                               &one_array, &error));
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "'f'", "no such helper");
}

static void only_a_case_that_falls_through_gives_a_warning(void **state) {
    (void)state;
    const char *source = "a => { switch (a) {\n"
                         "case 0: case 1: a++; break;\n"
                         "case 2: { if (a) return 1; else return 2; }\n"
                         "  case 3: if (a) break;\n"
                         "default: a--; } }";
    weft__js_program *program = weft__js_parse(&(weft__js_source){.kernel = {.text = source}}, NULL);
    assert_non_null(strstr(weft__js_warning(program, 0), "<source>:4:3: warning: this case falls through"));
    assert_null(weft__js_warning(program, 1));
    weft__js_program_free(program);
}

static void *error_of(void *source) {
    weft_error *error = NULL;
    weft__js_variant_free(js_try_compile(source, NULL, &one_array, &error));
    return error;
}

// On a thread with a small stack.
static void expect_limit(weft__text *source, const char *phrase) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *result = NULL;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    assert_int_equal(pthread_create(&thread, &attributes, error_of, source->data), 0);
    pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    weft_error *error = result;
    TEST_ERROR(&error, WEFT_ERR_LIMIT, phrase);
    weft__text_free(source);
}

static void deep_and_huge_source_is_refused(void **state) {
    (void)state;
    static const char *const openers[] = {
        "(", "[", "- ", "{", "if (a) ", "a = ", "a ? 1 : ", "v => ", "2 ** ", "a(", "function f() {"};
    weft__text source = {0};
    for (size_t i = 0; i <= TEST_COUNT(openers); i++) {
        weft__text_put(&source, i < TEST_COUNT(openers) ? "a => {" : "a => a");
        for (int k = 0; k < 5000; k++) weft__text_put(&source, i < TEST_COUNT(openers) ? openers[i] : "[0]");
        expect_limit(&source, "nests too deeply");
    }
    for (int i = 0; i < 2000; i++) weft__text_format(&source, "function f%d(v) { return f%d(v) }\n", i, i + 1);
    weft__text_put(&source, "function f2000(v) { return v }\na => f0(1)");
    expect_limit(&source, "nest too deeply");
    static const char *const nests[][2] = {
        {"if (v < 0) v++; else if (v) ", ""}, {"switch (v) { case 1: ", "}"}, {"while (v) ", ""}};
    for (size_t kind = 0; kind < TEST_COUNT(nests); kind++) {
        for (int i = 0; i < 20; i++) {
            weft__text_format(&source, "function f%d(v) { ", i);
            for (int k = 0; k < 100; k++) weft__text_put(&source, nests[kind][0]);
            weft__text_format(&source, "return f%d(v);", i + 1);
            for (int k = 0; k < 100; k++) weft__text_put(&source, nests[kind][1]);
            weft__text_put(&source, "}\n");
        }
        weft__text_put(&source, "function f20(v) { return v }\na => f0(a[0][0])");
        expect_limit(&source, "nest too deeply");
    }
    for (int i = 0; i < 40; i++)
        weft__text_format(&source, "function f%d(v) { return f%d(f%d(v)) }\n", i, i + 1, i + 1);
    weft__text_put(&source, "function f40(v) { return v }\na => f0(1)");
    expect_limit(&source, "too large");
    for (int i = 0; i < 1 << 19; i++) weft__text_put(&source, ";");
    expect_limit(&source, "524288 tokens");
    for (int i = 0; i < 1 << 17; i++) weft__text_put(&source, "                                 ");
    expect_limit(&source, "limited to");
}

static const char busy_kernel[] =
    "function mix([p, q], t = .5) { return [p * t, q ^ 0xff] }\n"
    "function (a) { var v, s = 0; const m = [[1, 2], [3, 4]], f = k => s += k;\n"
    "  out: for (let i = 0; i < a.length; i++) { v = i ? mix(v) : m[1].slice(); v[i & 1]++; f(a[i][0]);\n"
    "    switch (i) { case 1: s++; default: if (s > 9 && Math.random() < .5) continue out } }\n"
    "  return [...v, Math.floor(s / 3) % 2] }";

static void every_truncation_is_a_kernel_or_an_error(void **state) {
    (void)state;
    for (size_t size = 1; size < sizeof busy_kernel; size++) {
        weft_error *error = NULL;
        weft__js_program *program = weft__js_parse(&(weft__js_source){.kernel = {busy_kernel, .size = size}}, &error);
        bool is_whole = size == sizeof busy_kernel - 1 || (size >= 57 && size <= 58);
        if (is_whole) TEST_OK(error);
        if (!is_whole) TEST_ERROR(&error, WEFT_ERR_COMPILE, "error: ");
        weft__js_program_free(program);
    }
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    for (long allowed = 0;; allowed++) {
        weft_error *error = NULL;
        allocations_left = allowed;
        weft__js_variant *variant = js_try_compile(busy_kernel, NULL, &one_array, &error);
        bool has_failed = allocations_left < 0;
        allocations_left = -1;
        if (!variant) TEST_ERROR(&error, WEFT_ERR_OUT_OF_MEMORY, "memory");
        weft__js_variant_free(variant);
        if (has_failed) continue;
        assert_non_null(variant);
        assert_true(allowed > 20);
        return;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_has_its_place_and_reason),
        cmocka_unit_test(an_error_in_an_added_function_names_its_own_text),
        cmocka_unit_test(a_wrong_call_is_refused),
        cmocka_unit_test(only_a_case_that_falls_through_gives_a_warning),
        cmocka_unit_test(deep_and_huge_source_is_refused),
        cmocka_unit_test(every_truncation_is_a_kernel_or_an_error),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return TEST_ONCE("javascript_refusals", tests);
}
