// Blanks in a table between spaces. Nothing marks one, so the cells after it would move into its column.
#include "table/rows.h"

#include "memory.h"

#include <string.h>

// Of a cell, in characters from the start of its line.
typedef struct span {
    size_t gap_start, start, end;
} span;

static span span_of(const table *t, const row *r, uint32_t column, span before) {
    const char *cell = cell_at(t, r, column);
    size_t start = column ? before.end + (size_t)(cell - strchr(cell_at(t, r, column - 1), 0)) : r->indent;
    span result = {before.end, start, start};
    for (; *cell; cell++) result.end += (*cell & 0xC0) != 0x80;
    return result;
}

static size_t gap_of(span cell) { return cell.start - cell.gap_start; }

// Keeps for each column the cell that ends soonest.
static void add_to_model(const table *t, const row *r, span *model, uint32_t count) {
    span own = {0};
    for (uint32_t column = 0; column < r->count && column < count; column++) {
        own = span_of(t, r, column, own);
        if (!model[column].end || own.end < model[column].end) model[column] = own;
    }
}

// Whether it lies past the cell of a full row, after spaces that have room for another.
static bool is_past(span own, span model, uint32_t column) {
    return gap_of(own) >= (column ? 3 : 2) && model.end <= own.start;
}

// Whether the other cell lies within its spaces. Rows that are not aligned have the same spaces throughout.
static bool skips(span own, span model, uint32_t column) {
    return (!column || own.gap_start < model.start) && model.end < own.start && gap_of(own) != gap_of(model);
}

static const row *find_hole(const table *t, const span *model, uint32_t count, uint32_t full_count,
                            bool (*is_hole)(span own, span model, uint32_t column)) {
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        span own = {0};
        for (uint32_t column = 0; r->count < full_count && column < r->count && column < count; column++) {
            own = span_of(t, r, column, own);
            if (is_hole(own, model[column], column)) return r;
        }
    }
    return NULL;
}

static bool check_short_rows(const table *t, uint32_t count) {
    const row *full = data_begin(t);
    while (full < data_end(t) && full->count < t->width) full++;
    if (full == data_end(t)) return true;
    span *model = NEW(span, count);
    add_to_model(t, full, model, count);
    const row *r = find_hole(t, model, count, t->width, is_past);
    return !r ||
           FAIL_ON(t, r, "'%s' has %u cell%s, but line %u has %u, and spaces cannot mark an empty one: write nan there",
                   row_text(t, r), r->count, r->count == 1 ? "" : "s", full->line, full->count);
}

// Words just above the data that outnumber its cells: a title, or a header that no row fills.
static const row *find_wider_names(const table *t) {
    if (t->header || t->given.first_line) return NULL;
    for (const row *r = data_begin(t); r > t->rows && (--r)->width;)
        if (r->width > t->width) return r;
    return NULL;
}

// The words of a title, or of one name, are a single space apart.
static bool has_one_name_to_a_word(const table *t, const row *names) {
    span own = {0};
    for (uint32_t column = 0; column < names->count; column++) {
        own = span_of(t, names, column, own);
        if (column && gap_of(own) < 2) return false;
    }
    return !names->is_comment;
}

// No row is then known to be full, so the rows are each other's model.
static bool check_rows_below(const table *t, const row *names, uint32_t count) {
    span *model = NEW(span, count);
    if (has_one_name_to_a_word(t, names)) add_to_model(t, names, model, count);
    for (const row *r = data_begin(t); r < data_end(t); r++) add_to_model(t, r, model, count);
    const row *r = find_hole(t, model, count, names->count, skips);
    return !r || FAIL_ON(t, r,
                         "'%s' has %u cell%s, but line %u has %u names, and spaces cannot mark an empty one: write nan "
                         "there, or if line %u is a title, %s",
                         row_text(t, r), r->count, r->count == 1 ? "" : "s", names->line, names->width, names->line,
                         lines_advice(data_begin(t)->line, 0));
}

bool table_check_holes(const table *t, uint32_t count) {
    if (t->separator != ' ') return true;
    const row *names = find_wider_names(t);
    return check_short_rows(t, count) && (!names || check_rows_below(t, names, count));
}
