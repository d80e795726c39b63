// From text to rows of cells, with RFC 4180's quotes.
#include "table/table.h"

#include "memory.h"

#include <string.h>
#include <strings.h>

typedef struct scanner {
    char *at;
    char separator;
    uint32_t line;
} scanner;

// Python's csv module ends lines with CR CR LF on Windows, unless it is told not to.
static size_t line_end_length(const char *text) {
    if (*text != '\r') return *text == '\n';
    return text[1] == '\n' ? 2 : text[1] == '\r' && text[2] == '\n' ? 3 : 1;
}

static bool is_blank(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

static void skip_blanks(scanner *s) {
    while (is_blank(*s->at, s->separator)) s->at++;
}

static bool ends_cell(const scanner *s) {
    char c = *s->at;
    return !c || c == '\r' || c == '\n' || c == s->separator || (s->separator == ' ' && c == '\t');
}

static char *trim(char *start, char *end) {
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

// Returns NULL if a quote is not closed.
static char *scan_cell(scanner *s, bool *ends_row) {
    skip_blanks(s);
    char *start = s->at, *to = start;
    if (*s->at == '"') {
        for (s->at++; *s->at != '"' || *++s->at == '"'; *to++ = *s->at++) {
            if (!*s->at) return NULL;
            s->line += line_end_length(s->at) == 1;
        }
    }
    while (!ends_cell(s)) *to++ = *s->at++;
    if (s->separator == ' ') skip_blanks(s);
    size_t line_end = line_end_length(s->at);
    *ends_row = line_end || !*s->at;
    s->line += line_end != 0;
    s->at += *ends_row ? line_end : s->separator != ' ';
    return trim(start, to);
}

// ---- The separator ----

enum { SAMPLE_LINES = 1000, SAMPLE_LENGTH = 1000 };

// Whether it makes several cells of the line, with a number among them.
static bool splits(const char *line, size_t length, char separator) {
    char copy[SAMPLE_LENGTH + 1] = {0};
    scanner s = {.at = memcpy(copy, line, length), .separator = separator};
    uint32_t cells = 0, numbers = 0, words = 0;
    for (bool ends_row = false; !ends_row; cells++) {
        const char *cell = scan_cell(&s, &ends_row);
        if (!cell) break;
        cell_kind kind = cell_kind_of(cell);
        numbers += kind == CELL_NUMBER || kind == CELL_DECORATED;
        words += kind == CELL_TEXT;
    }
    return cells > 1 && (separator == ' ' ? numbers > words : numbers > 0); // titles have spaces too
}

// Each line votes for the first of these that splits it. A semicolon beats a comma, which may be a decimal one.
static char find_separator(const table *t, const char *text) {
    static const char candidates[] = "\t;|, ";
    uint32_t votes[sizeof candidates] = {0}, best = 0;
    for (uint64_t line = 1, seen = 0; *text && seen < SAMPLE_LINES; line++) {
        size_t length = strcspn(text, "\r\n"), sampled = length < SAMPLE_LENGTH ? length : SAMPLE_LENGTH;
        bool counts = length && line >= t->given.first_line && (!t->given.last_line || line <= t->given.last_line) &&
                      strncmp(text, "# ", 2) != 0;
        seen += counts;
        if (counts && t->given.decimal == ',') {
            char copy[SAMPLE_LENGTH + 1] = {0};
            counts = !cell_is_number(trim(memcpy(copy, text, sampled), copy + sampled), ',');
        }
        uint32_t choice = 0;
        while (counts && candidates[choice] && !splits(text, sampled, candidates[choice])) choice++;
        if (counts && candidates[choice] && ++votes[choice] >= votes[best]) best = choice;
        text += length + line_end_length(text + length);
    }
    return votes[best] ? candidates[best] : NO_SEPARATOR;
}

// Excel reads a first line such as "sep=;".
static char declared_separator(scanner *s) {
    bool is_quoted = *s->at == '"';
    char *text = s->at + is_quoted;
    if (strncasecmp(text, "sep=", 4) != 0 || !text[4] || line_end_length(text + 4)) return 0;
    char *end = text + 5 + (is_quoted && text[5] == '"');
    if (!line_end_length(end)) return 0;
    s->at = end + line_end_length(end);
    s->line++;
    return text[4];
}

// ---- Rows ----

static bool refuse_cells(const table *t) { return FAIL("%s has more than the limit of %d cells", t->path, MAX_CELLS); }

static bool scan_row(table *t, scanner *s, row *r) {
    skip_blanks(s);
    *r = (row){.line = s->line, .first = t->cell_count};
    r->is_comment = *s->at == '#' && (strchr(" \r\n", s->at[1]) || (s->at[1] == '#' && s->at[2] == ' '));
    s->at += r->is_comment; // NumPy writes the header as a comment
    // A comment's quotes need not pair, so it is cut from the rest first.
    scanner comment = *s;
    if (r->is_comment) {
        char *end = s->at + strcspn(s->at, "\r\n");
        s->at = end + line_end_length(end);
        s->line++;
        *end = 0;
        s = &comment;
    }
    bool is_quoted = *s->at == '"';
    for (bool ends_row = false; !ends_row;) {
        char *cell = scan_cell(s, &ends_row);
        if (!cell) return r->is_comment || FAIL_ON(t, r, "the quote that opens cell %u is never closed", r->count + 1);
        if (r->count == MAX_COLUMNS) return FAIL_ON(t, r, "a row may have at most %d cells", MAX_COLUMNS);
        if (t->cell_count == MAX_CELLS) return refuse_cells(t);
        t->cells = grow(t->cells, t->cell_count, sizeof cell);
        t->cells[t->cell_count++] = cell;
        r->count++;
        if (*cell) r->width = r->count;
    }
    if (r->count == 1 && strncmp(t->cells[r->first], "```", 3) == 0) r->width = 0; // the fence of a pasted table
    if (is_quoted && r->count == 1) r->width = 1; // "" is how one column has an empty cell
    return true;
}

// Storing as many cells as the limit takes gigabytes, so those after the last quote are counted first.
static bool has_too_many_cells(const scanner *s) {
    if (strlen(s->at) <= MAX_CELLS) return false;
    const char *quote = strrchr(s->at, '"'), separator = s->separator == ' ' ? '\n' : s->separator;
    uint64_t count = 0;
    for (const char *c = quote ? quote : s->at; *c && count <= MAX_CELLS; c++) count += *c == '\n' || *c == separator;
    return count > MAX_CELLS;
}

bool table_split(table *t, char *text) {
    scanner s = {.at = text, .line = 1};
    char declared = declared_separator(&s);
    s.separator = t->given.separator ? t->given.separator : declared ? declared : find_separator(t, text);
    t->separator = s.separator;
    if (declared && !t->given.separator) t->given.separator = declared;
    if (!t->given.last_line && has_too_many_cells(&s)) return refuse_cells(t);
    while (*s.at && (!t->given.last_line || s.line <= t->given.last_line)) {
        t->rows = grow(t->rows, t->row_count, sizeof *t->rows);
        if (!scan_row(t, &s, &t->rows[t->row_count++])) return false;
    }
    return t->row_count || FAIL("%s is empty", t->path);
}
