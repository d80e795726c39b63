// Runs the cases in errors/. Each starts with a line `//// its name`, and has one comment with a caret under the place
// of the error and then words from the message:
//
//     x = y;
//     //  ^ unknown name 'y'
//
// The status is WEFT_ERR_COMPILE, unless the words start with "limit: " or "unsupported: ".
#include "front/files.h"
#include "support/harness.h"

#include <stdio.h>
#include <string.h>

typedef struct expectation {
    uint32_t line, column;
    weft_status status;
    char words[200];
} expectation;

static bool skip_prefix(const char **text, const char *prefix) {
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    if (found) *text += strlen(prefix);
    return found;
}

static expectation read_expectation(const char *source) {
    expectation expected = {.status = WEFT_ERR_COMPILE};
    for (const char *line = source; line; line = strchr(line, '\n'), line += line != NULL, expected.line++) {
        const char *words = line;
        if (!skip_prefix(&words, "//")) continue;
        words += strspn(words, " ");
        expected.column = (uint32_t)(words - line) + 1;
        if (!skip_prefix(&words, "^ ")) continue;
        if (skip_prefix(&words, "limit: ")) expected.status = WEFT_ERR_LIMIT;
        if (skip_prefix(&words, "unsupported: ")) expected.status = WEFT_ERR_UNSUPPORTED;
        snprintf(expected.words, sizeof expected.words, "%.*s", (int)strcspn(words, "\n"), words);
        return expected;
    }
    fail_msg("this case has no caret:\n%s", source);
    return expected;
}

static bool fails_as_expected(const char *source) {
    expectation expected = read_expectation(source);
    weft_error *error = NULL;
    weft_module_release(weft_module_parse(WEFT_SOURCE_DESC(.source = source), &error));
    const char *message = weft_error_message(error), *words = strstr(message, expected.words);
    bool right = weft_error_status(error) == expected.status && weft_error_line(error) == expected.line &&
                 weft_error_column(error) == expected.column && words && words < message + strcspn(message, "\n");
    if (!right) print_error("%s\ngave status %u: %s\n\n", source, weft_error_status(error), message);
    weft_error_release(error);
    return right;
}

static void run_file(const char *path) {
    weft__text text = read_test_file(path);
    int wrong = 0;
    for (char *source = text.data, *next; source; source = next) {
        next = strstr(source, "\n//// ");
        if (next) *next++ = 0;
        wrong += !fails_as_expected(source);
    }
    weft__text_free(&text);
    assert_int_equal(wrong, 0);
}

#define FILE_TEST(name)                                                                                                \
    static void name(void **state) {                                                                                   \
        (void)state;                                                                                                   \
        run_file("tests/front/errors/" #name ".weft");                                                                 \
    }
FILE_TEST(preprocessor)
FILE_TEST(declarations)
FILE_TEST(bodies)
FILE_TEST(calls)
FILE_TEST(members)
FILE_TEST(templates)
FILE_TEST(resources)
FILE_TEST(unsupported)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preprocessor), cmocka_unit_test(declarations), cmocka_unit_test(bodies),
        cmocka_unit_test(calls),        cmocka_unit_test(members),      cmocka_unit_test(templates),
        cmocka_unit_test(resources),    cmocka_unit_test(unsupported),
    };
    return TEST_ONCE("front_errors", tests);
}
