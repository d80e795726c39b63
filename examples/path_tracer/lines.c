#include "lines.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LONGEST_LINE = 1 << 20 };

static const char blanks[] = " \t\f\v";

static void report(const Lines *lines, const char *kind, const char *format, va_list values) {
    fprintf(stderr, "%s:%u: %s: ", lines->path, lines->number, kind);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

void lines_fail(Lines *lines, const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (!lines->has_failed) report(lines, "error", format, values);
    va_end(values);
    lines->has_failed = true;
}

void lines_warn(const Lines *lines, const char *format, ...) {
    va_list values;
    va_start(values, format);
    report(lines, "warning", format, values);
    va_end(values);
}

bool lines_open(Lines *lines, const char *path) {
    *lines = (Lines){.path = path, .file = fopen(path, "rb"), .next_number = 1};
    return lines->file;
}

bool lines_close(Lines *lines) {
    if (ferror(lines->file)) lines_fail(lines, "%s", strerror(errno));
    fclose(lines->file);
    free(lines->text.items);
    return !lines->has_failed;
}

// With each kind of line ending as '\n'.
static int next_character(Lines *lines) {
    int c = getc(lines->file);
    if (c == '\r') {
        int after = getc(lines->file);
        if (after != '\n') ungetc(after, lines->file);
        c = '\n';
    }
    lines->next_number += c == '\n';
    return c;
}

// After a '#'. Some exporters number their names, as in "Map #25.png", and a material may be "Color #A".
static bool may_be_in_name(Lines *lines, uint32_t indent) {
    if (indent == lines->text.count) return false;
    int next = ungetc(getc(lines->file), lines->file);
    bool names_material = lines->text.count - indent > 6 && strncasecmp(lines->text.items + indent + 3, "mtl", 3) == 0;
    return isdigit(next) || (names_material && isalpha(next));
}

static bool read_line(Lines *lines) {
    lines->text.count = 0;
    lines->number = lines->next_number;
    bool is_comment = false;
    char last = ' ';
    uint32_t indent = 0;
    int c;
    while (!lines->has_failed && (c = next_character(lines)) != EOF) {
        if (c == '\n' && last != '\\') break;
        if (c == '\n') lines->text.count--, c = ' ';
        if (c == 0) lines_fail(lines, "this is not a text file in UTF-8");
        if (lines->text.count == LONGEST_LINE) lines_fail(lines, "a line is longer than %d bytes", LONGEST_LINE);
        is_comment = is_comment || (c == '#' && strchr(blanks, last) && !may_be_in_name(lines, indent));
        indent += !is_comment && indent == lines->text.count && strchr(blanks, c);
        if (!is_comment) APPEND(lines->text, last = (char)c);
        if (lines->number == 1 && lines->text.count == 3 && memcmp(lines->text.items, "\xEF\xBB\xBF", 3) == 0)
            lines->text.count = 0, last = ' ';
    }
    bool has_line = lines->text.count || !(feof(lines->file) || ferror(lines->file));
    APPEND(lines->text, '\0');
    lines->rest = lines->text.items;
    return has_line && !lines->has_failed;
}

const char *lines_next(Lines *lines) {
    while (read_line(lines)) {
        const char *keyword = lines_word(lines);
        if (keyword) return keyword;
    }
    return NULL;
}

char *lines_word(Lines *lines) {
    char *word = lines->rest + strspn(lines->rest, blanks);
    if (*word == '#') *word = '\0';
    lines->rest = word + strcspn(word, blanks);
    if (*lines->rest) *lines->rest++ = '\0';
    return *word ? word : NULL;
}

char *lines_rest(Lines *lines) {
    char *name = lines->rest + strspn(lines->rest, blanks), *end = name + strlen(name);
    while (end > name && strchr(blanks, end[-1])) *--end = '\0';
    lines->rest = end;
    if (end - name < 2 || *name != '"' || strchr(name + 1, '"') != end - 1) return name;
    end[-1] = '\0';
    return name + 1;
}

int lines_numbers(Lines *lines, double *numbers, int least, int most) {
    int count = 0;
    for (char *word, *end; count < most && (word = lines_word(lines)); count++) {
        numbers[count] = strtod(word, &end);
        if (*end || !(fabs(numbers[count]) <= FLT_MAX))
            lines_fail(lines, "'%.40s' is not a finite number%s", word, *end == ',' ? ": use a decimal point" : "");
    }
    if (count < least) lines_fail(lines, "expected %d number%s, and found %d", least, least == 1 ? "" : "s", count);
    return count;
}

static char *path_beside(const Lines *lines, const char *name) {
    const char *slash = strrchr(lines->path, '/');
    int folder = slash && *name != '/' ? (int)(slash + 1 - lines->path) : 0;
    size_t size = folder + strlen(name) + 1;
    char *path = allocate(size, 1);
    snprintf(path, size, "%.*s%s", folder, lines->path, name);
    for (char *c = path + folder; (c = strchr(c, '\\'));) *c = '/';
    return path;
}

// Exporters often write where a file was on the artist's machine, and it then travels beside this one.
char *lines_neighbour(const Lines *lines, const char *name) {
    char *path = path_beside(lines, name), *slash = strrchr(path, '/');
    if (!slash || access(path, F_OK) == 0) return path;
    char *beside = path_beside(lines, slash + 1);
    bool is_there = slash[1] && access(beside, F_OK) == 0;
    free(is_there ? path : beside);
    return is_there ? beside : path;
}
