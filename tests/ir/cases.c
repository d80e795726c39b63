// Runs each file of tests/ir/cases. A file is IR text with these directives in its comments:
//
//     // passes: opt_fold opt_dce     what to run, in order
//     // with: blocks unchecked       a launch model (rows, blocks), `unfused`, and options
//     // expect:                      the rest of the file is the result; with none, the input must not change
//     // error: words                 parsing must fail with these words
//
// Results are compared as printed, so the names of values and labels do not matter.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "ir/text.h"
#include "passes/passes.h"

// The rest of the directive's line, or NULL.
static char *directive(weft__arena *arena, const char *text, const char *name) {
    const char *at = strstr(text, name);
    return at ? weft__arena_string(arena, at + strlen(name), strcspn(at + strlen(name), "\n")) : NULL;
}

static void parse(const char *path, const char *text, weft__unit *unit) {
    weft_error *error = NULL;
    if (weft__parse(path, text, unit, &error)) fail_msg("%s", weft_error_message(error));
}

// Also checks that what is printed reads back the same. Frees the unit.
static const char *printed(weft__arena *arena, weft__unit *unit) {
    weft__text first = {0}, second = {0};
    weft__unit again = {0};
    weft__print(unit, &first);
    parse("printed", weft__text_string(&first), &again);
    weft__print(&again, &second);
    assert_string_equal(weft__text_string(&first), weft__text_string(&second));
    const char *text = weft__arena_string(arena, first.data, first.size);
    weft__text_free(&first);
    weft__text_free(&second);
    weft__unit_free(&again);
    weft__unit_free(unit);
    return text;
}

static void run_passes(weft__unit *unit, char *names, const char *with) {
    weft__target target = {.launch = strstr(with, "blocks") ? LAUNCH_BLOCKS : LAUNCH_ROWS,
                           .lanes = 16,
                           .defined_integers = true,
                           .slow_division = true,
                           .hide_latency = true,
                           .approximations = true,
                           .hoist_checks = true,
                           .near_exits = true,
                           .uniform_barriers = true,
                           .regroups_floats = strstr(with, "unfused"),
                           .fma = strstr(with, "unfused") ? FMA_SPLIT : FMA_NATIVE};
    weft__options options = {.unchecked = strstr(with, "unchecked"), .fast_math = strstr(with, "fast_math")};
    char *rest;
    for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        weft_error *error = NULL;
        assert_non_null(weft__find_pass(name));
        if (weft__run_pass(unit, weft__find_pass(name), &target, &options, &error) || weft__validate(unit, &error))
            fail_msg("%s: %s", name, weft_error_message(error));
    }
}

static void expect_refusal(const char *path, const char *text, const char *words) {
    weft__unit unit = {0};
    weft_error *error = NULL;
    assert_int_not_equal(weft__parse(path, text, &unit, &error), WEFT_OK);
    if (!strstr(weft_error_message(error), words)) fail_msg("expected \"%s\" in: %s", words, weft_error_message(error));
    weft_error_release(error);
    weft__unit_free(&unit);
}

static void expect_result(weft__arena *arena, const char *path, char *text) {
    char *expected = strstr(text, "// expect:");
    if (expected) *expected = '\0';
    char *passes = directive(arena, text, "// passes: "), *with = directive(arena, text, "// with: ");
    weft__unit unit = {0}, wanted = {0};
    parse(path, text, &unit);
    if (passes) run_passes(&unit, passes, with ? with : "");
    parse(path, expected ? expected + strlen("// expect:") : text, &wanted);
    const char *got = printed(arena, &unit), *want = printed(arena, &wanted);
    if (strcmp(got, want) != 0) print_error("got:\n%s", got);
    assert_true(strcmp(got, want) == 0);
}

static void run_case(void **state) {
    const char *path = *state;
    weft__arena arena = {0};
    weft__text text = {0};
    assert_int_equal(weft__file_read(path, 1 << 20, &text, NULL), WEFT_OK);
    const char *words = directive(&arena, text.data, "// error: ");
    if (words)
        expect_refusal(path, text.data, words);
    else
        expect_result(&arena, path, text.data);
    weft__text_free(&text);
    weft__arena_free(&arena);
}

int main(void) {
    glob_t files;
    if (glob("tests/ir/cases/*.ir", 0, NULL, &files) != 0) return 1;
    struct CMUnitTest *tests = calloc(files.gl_pathc, sizeof *tests);
    for (size_t i = 0; tests && i < files.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){
            .name = strrchr(files.gl_pathv[i], '/') + 1, .test_func = run_case, .initial_state = files.gl_pathv[i]};
    int failed = !tests || _cmocka_run_group_tests("ir", tests, files.gl_pathc, NULL, NULL);
    free(tests);
    globfree(&files);
    return failed;
}
