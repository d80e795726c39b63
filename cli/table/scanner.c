#include "table/scanner.h"

#include <string.h>

// Python's csv module ends lines with CR CR LF on Windows, unless it is told not to.
size_t line_end_length(const char *text) {
    if (*text != '\r') return *text == '\n';
    return text[1] == '\n' ? 2 : text[1] == '\r' && text[2] == '\n' ? 3 : 1;
}

static bool is_blank(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

void skip_blanks(scanner *s) {
    while (is_blank(*s->at, s->separator)) s->at++;
}

static bool ends_cell(const scanner *s) {
    char c = *s->at;
    return !c || c == '\r' || c == '\n' || c == s->separator || (s->separator == ' ' && c == '\t');
}

char *trim_cell(char *start, char *end) {
    for (bool changed = true; changed;) {
        const char *old_start = start, *old_end = end;
        while (start < end && (*start == ' ' || *start == '\t')) start++;
        while (start < end && (end[-1] == ' ' || end[-1] == '\t')) end--;
        if (end - start >= 2 && memcmp(start, "\xC2\xA0", 2) == 0) start += 2; // a space that does not break
        if (end - start >= 2 && memcmp(end - 2, "\xC2\xA0", 2) == 0) end -= 2;
        changed = start != old_start || end != old_end;
    }
    *end = 0;
    return start;
}

char *scan_cell(scanner *s, bool *ends_row) {
    skip_blanks(s);
    char *start = s->at, *to = start;
    if (*s->at == '"') {
        uint32_t line = s->line;
        for (s->at++; *s->at != '"' || *++s->at == '"'; *to++ = *s->at++) {
            if (!*s->at) return NULL;
            s->line += line_end_length(s->at) == 1;
        }
        // A quote inside a cell of a later line, as in 12" record, is not this one's partner.
        if (s->line != line && s->separator != ' ') skip_blanks(s);
        if (s->line != line && !ends_cell(s)) return NULL;
    }
    while (!ends_cell(s)) *to++ = *s->at++;
    if (s->separator == ' ') skip_blanks(s);
    size_t line_end = line_end_length(s->at);
    *ends_row = line_end || !*s->at;
    s->line += line_end != 0;
    s->at += *ends_row ? line_end : s->separator != ' ';
    return trim_cell(start, to);
}
