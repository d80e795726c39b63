// Verdicts, the count of each kind, and the file of figures.
#include "bench.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

// ---- Figures ----

// The file is one array of cells: {"device", "section", "row", "column", "value"}.
static struct {
    FILE *file;
    const char *backend, *section;
    char row[128]; // the last one
    size_t cell_count;
} figures;

// At exit, so that a run which dies leaves what it had measured.
static void close_figures(void) {
    fputs("\n]\n", figures.file);
    if (!fclose(figures.file)) return;
    perror("bench: cannot write the figures");
    _Exit(EXIT_FAILURE);
}

void record_into(const char *path) {
    figures.file = fopen(path, "we");
    if (!figures.file) die("cannot write %s: %s", path, strerror(errno));
    fputc('[', figures.file);
    atexit(close_figures);
}

void begin_section(const char *backend, const char *name) {
    figures.backend = backend;
    figures.section = name;
    figures.row[0] = '\0';
}

static void write_string(const char *before, const char *text) {
    fprintf(figures.file, "%s\"", before);
    for (; *text; text++)
        fprintf(figures.file, (unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c", *text);
    fputc('"', figures.file);
}

static bool begin_cell(const char *row, const char *column) {
    if (!figures.file) return false;
    write_string(figures.cell_count++ ? ",\n{\"device\": " : "\n{\"device\": ", figures.backend);
    write_string(", \"section\": ", figures.section);
    write_string(", \"row\": ", row);
    write_string(", \"column\": ", column);
    if (row != figures.row) snprintf(figures.row, sizeof figures.row, "%s", row);
    return true;
}

void record(const char *row, const char *column, double value) {
    if (isfinite(value) && begin_cell(row, column)) fprintf(figures.file, ", \"value\": %.6g}", value);
}

void record_time(const char *row, const char *who, double time) {
    char column[64];
    snprintf(column, sizeof column, "%s, ms", who);
    record(row, column, time);
}

void record_text(const char *row, const char *column, const char *text) {
    if (!begin_cell(row, column)) return;
    write_string(", \"value\": ", text);
    fputc('}', figures.file);
}

// ---- Verdicts ----

static void give_verdict(const options *chosen, bool is_met, const char *bound, double target, const char *unit) {
    if (chosen->quick) {
        putchar('\n');
        return;
    }
    char verdict[96];
    snprintf(verdict, sizeof verdict, "%s %.4g%s: %s", bound, target, unit, is_met ? "met" : "MISSED");
    printf("   %s\n", verdict);
    if (figures.row[0]) record_text(figures.row, "Target", verdict);
    figures.row[0] = '\0';
    ++*(is_met ? &met : &missed);
}

void judge(const options *chosen, double value, double target, const char *unit) {
    give_verdict(chosen, value <= target, "at most", target, unit);
}

void judge_speed(const options *chosen, double speed, double target) {
    give_verdict(chosen, speed >= target, "at least", target, "x");
}

void judge_rate(const options *chosen, double rate, double target, const char *unit) {
    give_verdict(chosen, rate >= target, "at least", target, unit);
}

void report_skip(const char *what, const char *reason) {
    printf("  SKIPPED %s: %s\n", what, reason);
    record_text(what, "Skipped", reason);
    skipped++;
}

void report_wrong(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    printf("  WRONG %s\n", message);
    record_text(message, "Wrong", "a wrong result");
    wrong++;
}

int report_totals(void) {
    printf("\n%d targets met, %d missed, %d skipped, %d wrong results\n", met, missed, skipped, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
