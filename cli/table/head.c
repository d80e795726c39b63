// Where the titles and headers end, and the data starts.
#include "table/rows.h"

#include "memory.h"

#include <ctype.h>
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

static uint32_t widest(const row *r, const row *end) {
    uint32_t width = 0;
    for (; r < end; r++)
        if (!r->is_comment && r->width > width) width = r->width;
    return width;
}

// Details of an export, such as "Rows,100", come before the header, or are set apart from numbers of another width.
static const row *skip_details(const table *t, const row *r) {
    const row *later = r, *end = data_end(t);
    while (later < end && (row_is_skipped(later) || row_starts_with_text(t, later))) later++;
    if (later == r || later == end) return r;
    const row *above = later - 1;
    uint32_t width = widest(later, end);
    bool is_under_names = r > t->rows && r[-1].width >= width;
    bool is_like_data =
        widest(r, above) == width || (is_under_names && r[-1].count == r->count && r->count == later->count);
    if (!above->width) return is_like_data ? r : later;
    if (row_kinds(t, above) != KIND(CELL_TEXT) || (is_like_data && above->width < width)) return r;
    while (above - 1 > r && row_is_words(t, above - 1)) above--;
    if (is_like_data && (is_under_names || above[-1].width))
        WARN_ON(t, r, "'%s' is left out, because line %u looks like the header: to confirm it, %s", row_text(t, r),
                above->line, lines_advice(later->line, 0));
    return later;
}

// ---- Rows of data that hold no number ----

static bool has_text_over_numbers(const table *t, const row *r, const bool *is_numeric) {
    for (uint32_t column = 0; column < r->width; column++)
        if (is_numeric[column] && cell_kind_of(cell_at(t, r, column)) >= CELL_DECORATED) return true;
    return false;
}

// Which columns start with a number, for as many columns as any row has.
static const bool *find_numeric_columns(const table *t, const row *first) {
    uint32_t width = 0;
    for (const row *r = t->rows; r < data_end(t); r++)
        if (r->width > width) width = r->width;
    bool *is_numeric = NEW(bool, width), *is_known = NEW(bool, width);
    for (const row *r = first; r < data_end(t); r++)
        for (uint32_t column = 0; column < r->width && !r->is_comment; column++) {
            if (is_known[column]) continue;
            cell_kind kind = cell_kind_of(cell_at(t, r, column));
            is_known[column] = kind > CELL_MISSING;
            is_numeric[column] = kind == CELL_NUMBER || kind == CELL_DECORATED;
        }
    return is_numeric;
}

// With no header to show that "A," is not a title, a date or an "NA" does.
static bool looks_like_data(const table *t, const row *r) {
    return r->count > 1 && (isdigit((unsigned char)*cell_at(t, r, 0)) || row_kinds(t, r) & KIND(CELL_MISSING));
}

// Whether this row, or one just above it, has about as many names as the data has cells.
static bool ends_header(const table *t, const row *r, uint32_t width) {
    for (r++; r > t->rows && (--r)->width;)
        if (r->width > 1 && r->width + 1 >= width) return true;
    return false;
}

// Rows such as "Vega,NA" or "," between the header and the first number.
static const row *include_missing(const table *t, const row *first) {
    if (first == t->rows) return first;
    const bool *is_numeric = find_numeric_columns(t, first);
    const row *top = first, *surest = first;
    for (const row *r = first; r > t->rows;) {
        if ((--r)->is_comment || (!r->width && r->count < 2)) continue;
        if (row_names_index(t, r)) return top;
        if (has_text_over_numbers(t, r, is_numeric)) return ends_header(t, r, first->width) ? top : surest;
        top = r;
        if (looks_like_data(t, r) && r->count == first->count) surest = r;
    }
    return surest;
}

const row *table_first_data(const table *t) {
    const row *r = t->rows, *end = data_end(t);
    if (t->given.first_line) {
        while (r < end && (r->line < t->given.first_line || r->is_comment || (!r->width && r->count < 2))) r++;
        return widest(r, end) ? r : end;
    }
    while (r < end && (row_is_skipped(r) || row_is_words(t, r) || is_gap_in_head(t, r))) r++;
    if (r == end) return r;
    return is_corner_header(t, r) ? r + 1 : include_missing(t, skip_details(t, r));
}
