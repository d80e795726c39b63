// The chosen cells as numbers. One decimal mark holds for the whole table.
#include "table/table.h"

#include "memory.h"
#include "text.h"

#include <string.h>

typedef struct sighting {
    const row *row;
    uint32_t column;
} sighting;

typedef struct marks {
    sighting point, comma;               // numbers that have a meaning with only that decimal mark
    sighting either_point, either_comma; // 1.234 and 1,234
} marks;

static const char *describe(const table *t, sighting at) {
    return format_text("'%s' in %s", text_excerpt(cell_at(t, at.row, at.column)), column_title(t, at.column));
}

static bool has_numbers_after(const table *t, const row *r, uint32_t column) {
    while (++r < data_end(t))
        if (cell_kind_of(cell_at(t, r, column)) == CELL_NUMBER) return true;
    return false;
}

static bool not_a_number(const table *t, sighting at) {
    const row *r = at.row, *first = data_begin(t);
    cell_kind kind = cell_kind_of(cell_at(t, r, at.column));
    bool is_last = !has_numbers_after(t, r, at.column);
    const char *rows =
        r > first && is_last     ? format_text("; if the data ends before this line, %s", lines_advice(0, r[-1].line))
        : r == first && !is_last ? format_text("; if the data starts after this line, %s", lines_advice(r[1].line, 0))
        : r == first && is_last && t->width > 1 ? "; to leave the column out, add :columns=A,B,... to the file's name"
                                                : "";
    const char *fill = "fill it in, or add :missing=nan or :missing=0 to the file's name";
    if (kind == CELL_EMPTY) return FAIL_ON(t, r, "%s is empty: %s%s", column_title(t, at.column), fill, rows);
    if (kind == CELL_MISSING) return FAIL_ON(t, r, "%s is a missing value: %s%s", describe(t, at), fill, rows);
    if (kind == CELL_NUMBER)
        return FAIL_ON(t, r, "%s is not a number with a decimal %s, which decimal= asks for", describe(t, at),
                       t->given.decimal == '.' ? "point" : "comma");
    return FAIL_ON(t, r, "%s is not a number: write it plainly, as in -1234.5%s", describe(t, at), rows);
}

static bool is_filled_in(const table *t, const char *cell) {
    return t->given.missing && cell_kind_of(cell) <= CELL_MISSING;
}

// False if the cell is not a number.
static bool note_mark(const table *t, sighting at, marks *seen) {
    const char *cell = cell_at(t, at.row, at.column), *mark = strpbrk(cell, ".,");
    bool with_point = t->given.decimal != ',' && cell_is_number(cell, '.');
    bool with_comma = t->given.decimal != '.' && (mark || !with_point) && cell_is_number(cell, ',');
    if (!mark || (!with_point && !with_comma)) return with_point || with_comma;
    sighting *first = !with_comma    ? &seen->point
                      : !with_point  ? &seen->comma
                      : *mark == '.' ? &seen->either_point
                                     : &seen->either_comma;
    if (!first->row) *first = at;
    return true;
}

// The mark that the columns which are not read agree on, or 0.
static char decimal_elsewhere(const table *t) {
    marks seen = {0};
    for (const row *r = data_begin(t); r < data_end(t); r++)
        for (uint32_t column = 0; column < r->width; column++) note_mark(t, (sighting){r, column}, &seen);
    return !seen.point.row == !seen.comma.row ? 0 : seen.point.row ? '.' : ',';
}

static bool find_decimal(const table *t, char *decimal) {
    marks seen = {0};
    for (const row *r = data_begin(t); r < data_end(t); r++)
        for (uint32_t index = 0; index < t->column_count; index++) {
            sighting at = {r, t->columns[index]};
            if (!note_mark(t, at, &seen) && !is_filled_in(t, cell_at(t, r, at.column))) return not_a_number(t, at);
        }
    *decimal = seen.comma.row ? ',' : '.';
    if (seen.point.row && seen.comma.row)
        return FAIL_ON(t, seen.comma.row, "%s has a decimal comma, but on line %u %s has a decimal point: use one mark",
                       describe(t, seen.comma), seen.point.row->line, describe(t, seen.point));
    if (seen.point.row || seen.comma.row) return true;
    // Semicolons are the separator where the decimal mark is a comma.
    sighting unsure = seen.either_comma.row || t->separator != ';' ? seen.either_comma : seen.either_point;
    if (!unsure.row) return true;
    *decimal = decimal_elsewhere(t);
    return *decimal ||
           FAIL_ON(t, unsure.row,
                   "%s could have a fraction or thousands: add :decimal=comma or :decimal=point to the file's name",
                   describe(t, unsure));
}

bool table_read_numbers(table *t, const char ***result) {
    uint64_t count = (uint64_t)(data_end(t) - data_begin(t)) * t->column_count;
    if (count > MAX_CELLS) return FAIL("%s has more than the limit of %d cells", t->path, MAX_CELLS);
    char decimal;
    if (!find_decimal(t, &decimal)) return false;
    bool *is_plain = NEW(bool, t->width); // a column may be chosen twice, and must be rewritten once
    const char **to = *result = NEW(const char *, count);
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        for (uint32_t index = 0; index < t->column_count; index++) {
            uint32_t column = t->columns[index];
            const char *cell = cell_at(t, r, column);
            bool is_missing = is_filled_in(t, cell);
            if (!is_missing && !is_plain[column]) cell_normalise(t->cells[r->first + column], decimal);
            is_plain[column] = true;
            *to++ = is_missing ? t->given.missing : cell;
        }
        for (uint32_t index = 0; index < t->column_count; index++) is_plain[t->columns[index]] = false;
    }
    return true;
}
