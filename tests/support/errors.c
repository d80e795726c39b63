// Checks on errors. They use nothing else of the library, so any test can link them.
#include "support/harness.h"

#include <string.h>

void test_expect_ok(const weft_error *error, const char *file, int line) {
    if (!error) return;
    print_error("unexpected error %u: %s\n", weft_error_status(error), weft_error_message(error));
    _fail(file, line);
}

void test_expect_error(weft_error **error, weft_status status, const char *const *phrases, const char *file, int line) {
    const char *message = weft_error_message(*error);
    bool matches = weft_error_status(*error) == status;
    if (!matches) print_error("expected status %u, but got %u: %s\n", status, weft_error_status(*error), message);
    for (; matches && *phrases; phrases++) {
        matches = strstr(message, *phrases) != NULL;
        if (!matches) print_error("expected \"%s\" in: %s\n", *phrases, message);
    }
    weft_error_release(*error);
    *error = NULL;
    if (!matches) _fail(file, line);
}
