#include "report.h"

#include <stdarg.h>
#include <stdio.h>

static const char *current_subject;
static int status = EXIT_ERROR;

const char *report_about(const char *subject) {
    const char *before = current_subject;
    current_subject = subject;
    return before;
}

static void report(const char *severity, const char *format, va_list arguments) {
    fprintf(stderr, "weft: %s: ", severity);
    if (current_subject) fprintf(stderr, "%s: ", current_subject);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void report_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("error", format, arguments);
    va_end(arguments);
}

void report_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("warning", format, arguments);
    va_end(arguments);
}

void report_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("error", format, arguments);
    va_end(arguments);
    fputs("Run 'weft --help' for the commands and their options.\n", stderr);
    status = EXIT_USAGE;
}

bool succeeded(weft_error *error) {
    if (!error) return true;
    // An error in source starts with its place, where editors look for it.
    if (weft_error_line(error))
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        report_error("%s", weft_error_message(error));
    weft_error_release(error);
    return false;
}

int failure_status(void) { return status; }
