#include "help.h"

#include "formats/format.h"
#include "memory.h"

#include <stdio.h>
#include <string.h>

typedef void item_printer(const char *term, const char *meaning);

static void describe_values(item_printer *item) {
    item("3, -2.5e3, true", "a scalar");
    item("[1,2], {\"mass\": 4}", "a JSON list or object");
    item("zeros:N, zeros:H,W", "a new buffer or image");
    item("FILE", format_extensions(false));
}

static void describe_tables(item_printer *item) {
    item(":columns=A,B", "only these columns, by name, or by number from 1, as in 1,3-5");
    item(":lines=FIRST-LAST", "the lines that hold the data; either end may be left out");
    item(":separator=NAME", "comma, semicolon, tab, bar, space or none");
    item(":decimal=NAME", "point or comma");
    item(":missing=NUMBER", "what an empty cell or n/a stands for, such as nan or 0");
}

static void describe_own_options(item_printer *item) {
    item("--help [COMMAND]", "print the commands, or one's options");
    item("--version", "print the version");
    item("--man", "print the manual page, as roff");
}

#define SUMMARY "run compute kernels on CPUs and GPUs"
#define TABLES "Settings may follow the name of a table, as in data.csv:columns=x,y:lines=2-"

// ---- For a terminal ----

static void print_item(const char *term, const char *meaning) { printf("  %-19s %s\n", term, meaning); }

void help_print_overview(const command *commands, size_t count) {
    puts("weft: " SUMMARY "\n\nUsage:");
    for (const command *c = commands; c < commands + count; c++)
        printf("  weft %s%s\n      %s\n", c->name, c->synopsis, c->summary);
    puts("\nOptions:");
    describe_own_options(print_item);
    puts("\n'weft COMMAND --help' lists a command's options, and 'man weft' has them all.");
}

void help_print_command(const command *c) {
    printf("Usage:\n  weft %s%s\n      %s\n\nOptions:\n", c->name, c->synopsis, c->summary);
    options_describe(c->id, print_item);
    if (c->id & (COMMAND_RUN | COMMAND_EVAL | COMMAND_GRAPH)) {
        puts("\nVALUE is one of:");
        describe_values(print_item);
        puts("\n" TABLES);
        describe_tables(print_item);
        printf("\n--out writes %s.\n", format_extensions(true));
    }
    if (*c->example) printf("\nExample:\n  weft %s%s\n", c->name, c->example);
}

// ---- For man ----

// Hyphens and quotes must stay as they are typed, and no line may pass for a request.
static void print_roff_line(const char *font, const char *text) {
    printf("\\f%s", font);
    for (; *text; text++)
        if (strchr("-'\\", *text))
            fputs(*text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : "\\e", stdout);
        else
            putchar(*text);
    puts("\\fR");
}

static void print_roff_item(const char *term, const char *meaning) {
    puts(".TP");
    print_roff_line("B", term);
    print_roff_line("R", meaning);
}

void help_print_manual(const command *commands, size_t count) {
    puts(".TH WEFT 1 \"\" \"Weft " WEFT_COMMAND_VERSION "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nweft \\- " SUMMARY
         "\n.SH SYNOPSIS");
    for (const command *c = commands; c < commands + count; c++) {
        print_roff_line("B", format_text("weft %s", c->name));
        if (*c->synopsis) print_roff_line("R", c->synopsis + 1);
        puts(".br");
    }
    puts(
        ".SH DESCRIPTION\nCompiles a kernel that is written in Weft's dialect of C, or in gpu.js's JavaScript, and runs "
        "it on data from the command line or from files.\nAn output file is replaced whole or not at all.\n.SH OPTIONS");
    describe_own_options(print_roff_item);
    puts(".SH COMMANDS");
    for (const command *c = commands; c < commands + count; c++) {
        printf(".SS %s\n", c->name);
        print_roff_line("R", format_text("Use it to %s.", c->summary));
        options_describe(c->id, print_roff_item);
    }
    puts(".SH VALUES");
    describe_values(print_roff_item);
    puts(".PP");
    print_roff_line("R", format_text("--out writes %s.", format_extensions(true)));
    puts(".SH TABLES\nTitles, headers, separators and decimal marks are recognised.\n"
         "Where a table could mean two things, the message names the line and the setting that decides.");
    print_roff_line("R", TABLES);
    describe_tables(print_roff_item);
    puts(".SH ENVIRONMENT");
    print_roff_item("WEFT_DEVICE", "the default device");
    print_roff_item("WEFT_THREADS", "how many threads the cpu and interp devices use");
    print_roff_item("XDG_CACHE_HOME", "compiled kernels are kept in its folder weft");
    puts(".SH EXIT STATUS\n0 for success, 2 for a malformed command line and 1 for any other error.\n.SH EXAMPLES");
    for (const command *c = commands; c < commands + count; c++) {
        if (!*c->example) continue;
        puts(".PP");
        print_roff_line("R", format_text("weft %s%s", c->name, c->example));
    }
    puts(".SH SEE ALSO\nWeft's docs, in which command.md has the rules for shapes, pictures and tables.");
}
