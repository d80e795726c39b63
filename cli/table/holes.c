// Blanks in a table between spaces. Nothing marks one, so the cells after it would move into its column.
#include "table/rows.h"

#include "memory.h"

#include <string.h>

// Of a cell, in characters from the start of its line.
typedef struct span {
    size_t start, end;
    size_t before_start, gap_start; // those of the cell before it
} span;

static span span_of(const table *t, const row *r, uint32_t column, span before) {
    const char *cell = cell_at(t, r, column);
    size_t start = column ? before.end + (size_t)(cell - strchr(cell_at(t, r, column - 1), 0)) : r->indent;
    span result = {start, start, before.start, before.end};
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

// Whether the other cell lies within its spaces. A format such as "%d %10d" or "%-8d %d" lets cells drift too, but
// keeps each at one distance from the cell before it.
static bool skips(span own, span model, uint32_t column) {
    return (!column || own.gap_start < model.start) && model.end < own.start && gap_of(own) != gap_of(model) &&
           own.end - own.gap_start != model.end - model.gap_start &&
           own.start - own.before_start != model.start - model.before_start;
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

// Words that are a single space apart are one name, or a title. Fills `model` only if names still outnumber the cells.
static void model_names(const table *t, const row *names, span *model, uint32_t count) {
    span *joined = NEW(span, names->count), word = {0};
    uint32_t found = 0;
    for (uint32_t column = 0; column < names->count; column++) {
        word = span_of(t, names, column, word);
        if (column && gap_of(word) < 2)
            joined[found - 1].end = word.end;
        else
            joined[found++] = word;
    }
    if (found > t->width) memcpy(model, joined, count * sizeof *model);
}

// No row is then known to be full, so the rows are each other's model.
static bool check_rows_below(const table *t, const row *names, uint32_t count) {
    span *model = NEW(span, count);
    model_names(t, names, model, count);
    for (const row *r = data_begin(t); r < data_end(t); r++) add_to_model(t, r, model, count);
    const row *r = find_hole(t, model, count, names->count, skips);
    return !r || FAIL_ON(t, r,
                         "'%s' has %u cell%s, but line %u has %u names, and spaces cannot mark an empty one: write nan "
                         "there, or if line %u is a title, %s",
                         row_text(t, r), r->count, r->count == 1 ? "" : "s", names->line, names->width, names->line,
                         lines_advice(data_begin(t)->line, 0));
}

// pandas and R give the rows' names no header cell. If the header fits all the same, every row lacks a cell.
static bool check_row_names(const table *t) {
    const row *names = t->header, *first = data_begin(t);
    if (!names || t->given.first_line || names->is_comment || !*cell_at(t, names, 0) || t->width < 2) return true;
    span name = span_of(t, names, 0, (span){0});
    bool has_cell_below = false;
    for (const row *r = first; r < data_end(t); r++) {
        span label = span_of(t, r, 0, (span){0});
        if (label.start || label.end >= name.start) return true;
        has_cell_below |= r->count > 1 && span_of(t, r, 1, label).end == name.end;
    }
    return !has_cell_below || !(table_counts_rows(t) || row_starts_with_text(t, first) || gap_of(name) > 2) ||
           FAIL_ON(t, first,
                   "'%s' lacks a cell if column 1 names the rows, and spaces cannot mark an empty one: write nan "
                   "there, or if line %u names column 1 too, %s",
                   row_text(t, first), names->line, lines_advice(first->line, 0));
}

bool table_check_holes(const table *t, uint32_t count) {
    if (t->separator != ' ') return true;
    const row *names = find_wider_names(t);
    return check_row_names(t) && check_short_rows(t, count) && (!names || check_rows_below(t, names, count));
}
