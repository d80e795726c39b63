// Blanks in a table between spaces. Nothing marks one, so the cells after it would move into its column.
#include "table/rows.h"

#include "memory.h"

#include <string.h>

#define ADVICE "spaces cannot mark an empty one: write nan there"

// Of a cell, in characters from the start of its line.
typedef struct span {
    size_t start, end;
    size_t before_start, before_end; // those of the cell before it
} span;

static span span_of(const table *t, const row *r, uint32_t column, span before) {
    const char *cell = cell_at(t, r, column);
    size_t start = column ? before.end + (size_t)(cell - strchr(cell_at(t, r, column - 1), 0)) : r->indent;
    span result = {start, start, before.start, before.end};
    for (; *cell; cell++) result.end += (*cell & 0xC0) != 0x80;
    return result;
}

static size_t gap_of(span cell) { return cell.start - cell.before_end; }

// ---- Beside a full row ----

// Whether one of its first `count` cells lies past that of the full row, after spaces that have room for another.
static bool lies_past(const table *t, const row *r, const span *full, uint32_t count) {
    span own = {0};
    for (uint32_t column = 0; column < r->count && column < count; column++) {
        own = span_of(t, r, column, own);
        if (gap_of(own) >= (column ? 3 : 2) && full[column].end <= own.start) return true;
    }
    return false;
}

static bool check_short_rows(const table *t, uint32_t count) {
    const row *full = data_begin(t);
    while (full < data_end(t) && full->count < t->width) full++;
    if (full == data_end(t)) return true;
    span *model = NEW(span, count), cell = {0};
    for (uint32_t column = 0; column < count; column++) model[column] = cell = span_of(t, full, column, cell);
    for (const row *r = data_begin(t); r < data_end(t); r++)
        if (r->count < t->width && lies_past(t, r, model, count))
            return FAIL_ON(t, r, "'%s' has %u cell%s, but line %u has %u, and " ADVICE, row_text(t, r), r->count,
                           r->count == 1 ? "" : "s", full->line, full->count);
    return true;
}

// ---- Below names ----

typedef struct names {
    span *spans;
    uint32_t count;
} names;

// Words are one name unless they are `least_gap` apart.
static names names_of(const table *t, const row *r, size_t least_gap) {
    names result = {NEW(span, r->count), 0};
    span word = {0};
    for (uint32_t column = 0; column < r->count; column++) {
        word = span_of(t, r, column, word);
        if (column && gap_of(word) < least_gap)
            result.spans[result.count - 1].end = word.end;
        else
            result.spans[result.count++] = word;
    }
    return result;
}

// Whether each cell from column `first` on starts or ends with a name of its own. `*shifted` is then the first row in
// which one of the first `count` lies under a later name than its place gives it, or NULL.
static bool lines_up(const table *t, names above, uint32_t first, uint32_t count, const row **shifted) {
    *shifted = NULL;
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        span own = {0};
        for (uint32_t column = 0, name = 0; column < r->count; column++) {
            own = span_of(t, r, column, own);
            if (column < first) continue;
            while (name < above.count && above.spans[name].start != own.start && above.spans[name].end != own.end)
                name++;
            if (name == above.count) return false;
            if (name++ != column - first && column < count && !*shifted) *shifted = r;
        }
    }
    return true;
}

// pandas and R give the rows' names no header cell. If the header fits all the same, every row lacks a cell.
static bool check_row_names(const table *t) {
    const row *header = t->header, *first = data_begin(t), *shifted;
    if (!header || header->is_comment || !*cell_at(t, header, 0) || t->width < 2) return true;
    for (const row *r = first; r < data_end(t); r++)
        if (r->indent || span_of(t, r, 0, (span){0}).end >= header->indent) return true;
    return !lines_up(t, names_of(t, header, 1), 1, 0, &shifted) ||
           FAIL_ON(t, first,
                   "'%s' lacks a cell if column 1 names the rows, and " ADVICE ", or if line %u names column 1 too, %s",
                   row_text(t, first), header->line, lines_advice(first->line, 0));
}

// ---- Beside other rows that may have blanks too ----

// A format such as "%d %10d" or "%-8d %d" lets cells drift, but keeps one of their distances from the cell before.
enum { GAP = 1, BETWEEN_ENDS = 2, BETWEEN_STARTS = 4, EVERY_DISTANCE = 7 };

typedef struct column_model {
    span soonest;     // the cell that ends first
    unsigned varying; // those distances that differ between rows
} column_model;

static unsigned differences(span a, span b) {
    return (gap_of(a) != gap_of(b) ? GAP : 0) | (a.end - a.before_end != b.end - b.before_end ? BETWEEN_ENDS : 0) |
           (a.start - a.before_start != b.start - b.before_start ? BETWEEN_STARTS : 0);
}

static const column_model *model_columns(const table *t, uint32_t count) {
    column_model *models = NEW(column_model, count);
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        span own = {0};
        for (uint32_t column = 0; column < r->count && column < count; column++) {
            column_model *model = &models[column];
            own = span_of(t, r, column, own);
            if (model->soonest.end) model->varying |= differences(own, model->soonest);
            if (!model->soonest.end || own.end < model->soonest.end) model->soonest = own;
        }
    }
    return models;
}

// The first row that has only spaces where another has one of its first `count` cells.
static const row *find_skipping_row(const table *t, uint32_t count, bool may_drift) {
    const column_model *models = model_columns(t, count);
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        span own = {0};
        for (uint32_t column = 0; column < r->count && column < count; column++) {
            span other = models[column].soonest;
            own = span_of(t, r, column, own);
            bool surrounds = (!column || own.before_end < other.start) && other.end < own.start;
            if (surrounds && (!may_drift || models[column].varying == EVERY_DISTANCE)) return r;
        }
    }
    return NULL;
}

// Words just above the data that outnumber its cells are a title, or a header that no row fills.
static bool check_wider_names(const table *t, uint32_t count) {
    const row *above = data_begin(t), *r;
    while (above > t->rows && (--above)->width && above->width <= t->width) {
    }
    if (t->header || above->width <= t->width) return true;
    names apart = names_of(t, above, 2);
    if (apart.count <= t->width || !lines_up(t, apart, 0, count, &r)) {
        bool may_drift = !lines_up(t, names_of(t, above, 1), 0, 0, &r);
        r = find_skipping_row(t, count, may_drift);
    }
    return !r ||
           FAIL_ON(t, r, "'%s' has %u cell%s, but line %u has %u words, and " ADVICE ", or if that is a title, %s",
                   row_text(t, r), r->count, r->count == 1 ? "" : "s", above->line, above->width,
                   lines_advice(data_begin(t)->line, 0));
}

bool table_check_holes(const table *t, uint32_t count) {
    if (t->separator != ' ') return true;
    return check_short_rows(t, count) && (t->given.first_line || (check_row_names(t) && check_wider_names(t, count)));
}
