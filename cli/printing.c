#include "printing.h"

#include "report.h"

#include <stdatomic.h>
#include <stdio.h>
#include <weft/stream.h>

// Both are set on the library's threads.
static atomic_bool has_begun, has_lost;

static void print_message(const char *message, void *user) {
    (void)user;
    has_begun = true;
    puts(message);
}

// The library tells of a loss only in its log. Once every wait has succeeded, no other error can have been logged.
static void log_message(weft_log_level level, const char *message, void *user) {
    static const char *const names[] = {[WEFT_LOG_VERBOSE] = "verbose",
                                        [WEFT_LOG_INFO] = "info",
                                        [WEFT_LOG_WARNING] = "warning",
                                        [WEFT_LOG_ERROR] = "error"};
    (void)user;
    if (level == WEFT_LOG_ERROR) has_lost = true;
    fprintf(stderr, "weft: %s: %s\n", names[level], message);
}

weft_device *printing_open_device(const char *name, weft_error **error) {
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.log = log_message), error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = name), error);
    weft_context_release(context);
    weft_stream_set_print_callback(weft_device_stream(device), print_message, NULL, error);
    return device;
}

bool printing_has_begun(void) { return has_begun; }

bool printing_check(void) {
    return !has_lost || FAIL("the printed output is incomplete: print less in each run, or from fewer threads");
}
