// How the command fails. A function that returns false, or NULL, has already said why on standard error.
#ifndef WEFT_CLI_REPORT_H
#define WEFT_CLI_REPORT_H

#include <stdbool.h>
#include <weft/error.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum { EXIT_ERROR = 1, EXIT_USAGE = 2 };

// Messages start with `subject`, such as the argument that is being read, until it is set to NULL. Yields
// the one before.
const char *report_about(const char *subject);

void report_error(const char *format, ...) PRINTF_LIKE(1);
void report_warning(const char *format, ...) PRINTF_LIKE(1);
void report_usage(const char *format, ...) PRINTF_LIKE(1);

// Both yield false. They are macros so that the analyzer sees as much.
#define FAIL(...) (report_error(__VA_ARGS__), false)
#define FAIL_USAGE(...) (report_usage(__VA_ARGS__), false)

// True for NULL. Otherwise it prints the library's error, and releases it.
bool succeeded(weft_error *error);

// The exit status for the failure that was reported.
int failure_status(void);

#endif
