// Where the titles and headers end, and the data starts.
#include "table/rows.h"

#include <string.h>

// Python writes an empty row as "", which is also an empty cell.
static bool is_gap_in_head(const table *t, const row *r) {
    return row_kinds(t, r) == KIND(CELL_EMPTY) && r + 1 < data_end(t) && row_is_words(t, r + 1);
}

// As pandas writes numbered columns beside numbered rows: ",0,1" above "0,...".
static bool is_corner_header(const table *t, const row *r) {
    if (r->width < 2 || *cell_at(t, r, 0) || r + 1 == data_end(t) || strcmp(cell_at(t, r + 1, 0), "0") != 0)
        return false;
    for (uint32_t column = 1; column < r->width; column++) {
        char name[16];
        snprintf(name, sizeof name, "%u", column - 1);
        if (strcmp(cell_at(t, r, column), name) != 0) return false;
    }
    return true;
}

const row *table_first_data(const table *t) {
    const row *r = t->rows, *end = data_end(t);
    if (t->given.first_line) {
        while (r < end && (r->line < t->given.first_line || row_is_skipped(r))) r++;
        return r;
    }
    while (r < end && (row_is_skipped(r) || row_is_words(t, r) || is_gap_in_head(t, r))) r++;
    if (r == end) return r;
    if (is_corner_header(t, r)) return r + 1;

    // Details of an export, such as "Rows,100", come before the header, or are set apart from numbers of another width.
    const row *later = r;
    while (later < end && (row_is_skipped(later) || row_starts_with_text(t, later))) later++;
    if (later == r || later == end) return r;
    const row *above = later - 1;
    return (above->width ? row_kinds(t, above) == KIND(CELL_TEXT) : later->width != r->width) ? later : r;
}
