// Which rows are data, and how wide they are.
#include "table/rows.h"

#include <string.h>

unsigned row_kinds(const table *t, const row *r) {
    unsigned kinds = 0;
    for (uint32_t column = 0; column < r->width; column++) kinds |= KIND(cell_kind_of(cell_at(t, r, column)));
    return kinds;
}

// A name or a unit may be "NA" or "-", but only data has "n/a" or "#REF!".
bool row_is_words(const table *t, const row *r) {
    for (uint32_t column = 0; column < r->width; column++)
        if (strpbrk(cell_at(t, r, column), "/#") && cell_kind_of(cell_at(t, r, column)) == CELL_MISSING) return false;
    return (row_kinds(t, r) & (KIND(CELL_TEXT) | KIND(CELL_NUMBER))) == KIND(CELL_TEXT);
}

bool row_starts_with_text(const table *t, const row *r) {
    uint32_t column = 0;
    while (column < r->width && !*cell_at(t, r, column)) column++;
    return cell_kind_of(cell_at(t, r, column)) == CELL_TEXT;
}

bool row_names_index(const table *t, const row *r) {
    if (r->width != 1 || r == t->rows || !r[-1].width) return false;
    if (t->separator == ' ') return r[-1].indent && !r[-1].is_comment && !r->indent;
    return r - 1 > t->rows && r[-2].width && !*cell_at(t, r - 1, 0) && !*cell_at(t, r - 2, 0);
}

// Beside labels, "# of items,2.5" is as likely to be one of them.
static void warn_of_comment(const table *t) {
    const row *first = data_begin(t);
    const row *r = first;
    while (r > t->rows && row_is_skipped(r - 1)) r--;
    for (; r < data_end(t); r++) {
        if (!r->is_comment || r->width != first->width || !row_starts_with_text(t, first) ||
            !(row_kinds(t, r) & KIND(CELL_NUMBER)))
            continue;
        WARN_ON(t, r, "'# %s' is left out as a comment: if it is data, put its first cell in double quotes",
                row_text(t, r));
        return;
    }
}

// Leaves out blank rows and comments. In one column, a blank row between two others may be an empty cell.
static void keep_data(table *t) {
    const row *padding = NULL; // a spreadsheet writes such rows below a table
    for (; row_is_skipped(data_end(t) - 1); t->row_count--)
        if (!data_end(t)[-1].is_comment && data_end(t)[-1].count > 1) padding = data_end(t) - 1;
    if (padding && t->given.missing) WARN_ON(t, padding, "%s", "empty rows at the end are left out");
    for (const row *r = data_begin(t); r < data_end(t); r++)
        if (!r->is_comment && r->width > t->width) t->width = r->width;
    uint32_t kept = t->head_count;
    bool has_warned = false;
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        bool may_be_cells = !r->width && !r->is_comment && (t->width == 1 || r->count >= t->width);
        if (may_be_cells && !t->given.missing && !has_warned) {
            WARN_ON(t, r, "this empty row is left out: to keep it, add %s to the file's name", ":missing=nan");
            has_warned = true;
        }
        if (!row_is_skipped(r) || (may_be_cells && t->given.missing)) t->rows[kept++] = *r;
    }
    t->row_count = kept;
}

// Of the rows just above the data, the first that names the most columns: units come below names, and groups above.
static void find_header(table *t) {
    const row *r = data_begin(t);
    while (r > t->rows && !r[-1].width) r--;
    for (uint32_t most = 0; r > t->rows && (--r)->width;) {
        if (t->header && !t->given.first_line && row_kinds(t, r) & KIND(CELL_NUMBER)) break; // an export's details
        uint32_t named = 0;
        for (uint32_t column = 0; column < r->width; column++) named += *cell_at(t, r, column) != 0;
        bool fits = r->width == t->width || (r->count == data_begin(t)->count && named > 1);
        if (!fits || named < most || (named == 1 && t->width > 2) || (named == most && t->width == 1)) continue;
        t->header = r;
        most = named;
    }
    if (t->header && t->header->width > t->width) t->width = t->header->width;
}

bool table_find_data(table *t) {
    const row *first = table_first_data(t);
    if (first == data_end(t)) {
        while (first > t->rows && !first[-1].width) first--;
        if (first == t->rows) return FAIL("%s is empty", t->path);
        return FAIL("%s has no rows of numbers%s: its last is line %u, '%s'", t->path,
                    t->given.first_line || t->given.last_line ? " among those lines" : "", first[-1].line,
                    row_text(t, first - 1));
    }
    t->head_count = (uint32_t)(first - t->rows);
    warn_of_comment(t);
    keep_data(t);
    if (!table_align_header(t)) return false;
    find_header(t);
    return table_check_rows(t);
}
