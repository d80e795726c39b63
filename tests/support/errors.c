// Checks on errors, and skips for what a device lacks.
#include "support/harness.h"
#include "support/suites.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    uint64_t full;
} capabilities[] = {
#define CAPABILITY(key, full) [key] = {#key, full},
#include "../../src/base/capabilities.def"
#undef CAPABILITY
};

weft_device *test_suite_device;

// scripts/run-tests counts these lines.
static void skip_for(weft_device *device, weft_device_key key) {
    printf("%s lacks %s\n", weft_device_backend(device), capabilities[key].name);
    fflush(stdout);
    skip();
}

void test_need(weft_device *device, weft_device_key key, uint64_t least) {
    assert_true(key < TEST_COUNT(capabilities) && least <= capabilities[key].full);
    if (weft_device_query(device, key) < least) skip_for(device, key);
}

// The key that the error names and the suite's device lacks, or 0.
static weft_device_key lacking_key(const weft_error *error) {
    weft_status status = weft_error_status(error);
    if (!test_suite_device || (status != WEFT_ERR_UNSUPPORTED && status != WEFT_ERR_LIMIT)) return 0;
    for (weft_device_key key = 1; key < TEST_COUNT(capabilities); key++) {
        const char *name = capabilities[key].name, *found = name ? strstr(weft_error_message(error), name) : NULL;
        if (found && found[strlen(name)] != '_' && !isalnum((unsigned char)found[strlen(name)]) &&
            weft_device_query(test_suite_device, key) < capabilities[key].full)
            return key;
    }
    return 0;
}

bool test_is_lacking(weft_error **error) {
    if (!lacking_key(*error)) return false;
    weft_error_release(*error);
    *error = NULL;
    return true;
}

static void skip_if_lacking(weft_error *error) {
    weft_device_key key = lacking_key(error);
    if (!key) return;
    weft_error_release(error);
    skip_for(test_suite_device, key);
}

void test_expect_ok(const weft_error *error, const char *file, int line) {
    if (!error) return;
    skip_if_lacking((weft_error *)error);
    print_error("unexpected error %u: %s\n", weft_error_status(error), weft_error_message(error));
    _fail(file, line);
}

void test_expect_error(weft_error **error, weft_status status, const char *const *phrases, const char *file, int line) {
    const char *message = weft_error_message(*error);
    bool matches = weft_error_status(*error) == status;
    if (!matches) skip_if_lacking(*error);
    if (!matches) print_error("expected status %u, but got %u: %s\n", status, weft_error_status(*error), message);
    for (; matches && *phrases; phrases++) {
        matches = strstr(message, *phrases) != NULL;
        if (!matches) print_error("expected \"%s\" in: %s\n", *phrases, message);
    }
    weft_error_release(*error);
    *error = NULL;
    if (!matches) _fail(file, line);
}
