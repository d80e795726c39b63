// From text to rows of cells.
#include "table/scanner.h"

#include "memory.h"

#include <string.h>

static bool refuse_cells(const table *t) { return FAIL("%s has more than the limit of %d cells", t->path, MAX_CELLS); }

static bool scan_row(table *t, scanner *s, row *r) {
    size_t indent = strspn(s->at, " ");
    if (s->at[indent] == '#' && s->at[indent + 1] == ' ') indent += 1 + strspn(s->at + indent + 1, " ");
    *r = (row){.line = s->line, .first = t->cell_count, .indent = indent < UINT16_MAX ? (uint16_t)indent : UINT16_MAX};
    skip_blanks(s);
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
    r->is_quoted = *s->at == '"';
    for (bool ends_row = false; !ends_row;) {
        r->has_spaces |= r->count && *s->at == ' ';
        r->has_bare_cell |= *s->at != '"';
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
    if (r->is_quoted && r->count == 1) r->width = 1; // "" is how one column has an empty cell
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
    if (!table_find_separator(t, &s)) return false;
    if (!t->given.last_line && has_too_many_cells(&s)) return refuse_cells(t);
    while (*s.at && (!t->given.last_line || s.line <= t->given.last_line)) {
        t->rows = grow(t->rows, t->row_count, sizeof *t->rows);
        if (!scan_row(t, &s, &t->rows[t->row_count++])) return false;
    }
    return t->row_count || FAIL("%s is empty", t->path);
}
