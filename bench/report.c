// Verdicts, and the count of each kind.
#include "bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int met, missed, skipped, wrong;

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void check(const weft_error *error) {
    if (error) die("%s", weft_error_message(error));
}

void judge(const options *chosen, double value, double target, const char *unit) {
    if (chosen->quick) {
        putchar('\n');
        return;
    }
    printf("   at most %g%s: %s\n", target, unit, value <= target ? "met" : "MISSED");
    ++*(value <= target ? &met : &missed);
}

void report_skip(const char *what, const char *reason) {
    printf("  SKIPPED %s: %s\n", what, reason);
    skipped++;
}

void report_wrong(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("  WRONG ", stdout);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    wrong++;
}

int report_totals(void) {
    printf("\n%d targets met, %d missed, %d skipped, %d wrong results\n", met, missed, skipped, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
