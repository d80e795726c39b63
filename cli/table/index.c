// A first column that numbers or names the rows. R's write.table() and pandas' to_string() give it no header cell.
#include "table/rows.h"

#include "memory.h"

#include <stdlib.h>

bool table_counts_rows(const table *t) {
    long long start = strtoll(cell_at(t, data_begin(t), 0), NULL, 10);
    if (start != 0 && start != 1) return false;
    for (const row *r = data_begin(t); r < data_end(t); r++)
        if (!cell_is_whole(cell_at(t, r, 0)) || strtoll(cell_at(t, r, 0), NULL, 10) != start + (r - data_begin(t)))
            return false;
    return true;
}

static bool has_labels(const table *t) {
    for (const row *r = data_begin(t); r < data_end(t); r++)
        if (cell_kind_of(cell_at(t, r, 0)) != CELL_TEXT) return false;
    return true;
}

// R quotes the names of rows, but not the data. Printed tables have those names at the margin, and the header further
// in.
static bool shows_row_names(const table *t, const row *names) {
    bool are_quoted = names->is_quoted, are_outdented = t->separator == ' ' && names->indent;
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        are_quoted &= r->is_quoted && r->has_bare_cell;
        are_outdented &= !r->indent;
    }
    return are_quoted || are_outdented;
}

static void insert_empty_cell(table *t, row *r) {
    static char empty[1];
    uint32_t first = t->cell_count;
    for (uint32_t column = 0; column <= r->count; column++) {
        t->cells = grow(t->cells, t->cell_count, sizeof *t->cells);
        t->cells[t->cell_count++] = column ? t->cells[r->first + column - 1] : empty;
    }
    r->first = first;
    r->count++;
    r->width++;
}

bool table_align_header(table *t) {
    if (!t->head_count) return true;
    const row *first = data_begin(t);
    row *names = &t->rows[t->head_count - 1];
    if (t->separator == ' ' && row_names_index(t, names)) names--;
    if (row_is_skipped(names) || names->count != names->width || names->width + 1 != t->width) return true;
    if (names > t->rows && names[-1].width == t->width) return true; // the header, above its units
    if (shows_row_names(t, names)) {
        insert_empty_cell(t, names);
        return true;
    }
    bool is_numbered = table_counts_rows(t) && first + 1 < data_end(t);
    if (t->given.first_line) return true;
    // A title has no tabs or semicolons, but may have spaces and commas.
    if (names->width > 1 && t->separator != ' ' && t->separator != ',' && (is_numbered || has_labels(t))) {
        WARN_ON(t, names, "'%s' is one name short, so is taken to name columns 2 to %u", row_text(t, names), t->width);
        insert_empty_cell(t, names);
        return true;
    }
    bool may_be_index = t->separator == ' ' ? is_numbered && !t->given.columns : cell_is_whole(cell_at(t, first, 0));
    if (may_be_index && names->width > 1)
        return FAIL_ON(t, first,
                       "'%s' has %u cells, but line %u has %u names: if column 1 only numbers the rows, add "
                       ":lines=%u-:columns=2- to the file's name, and if line %u is a title, :lines=%u-%s",
                       row_text(t, first), t->width, names->line, names->width, first->line, names->line, first->line,
                       t->separator == ',' ? "; a number with a comma needs quotes" : "");
    if (is_numbered && t->separator != ',' && !t->given.columns && t->element.numbers.count != t->width)
        WARN_ON(t, names, "'%s' is taken for a title: if it names column 2 alone, add :columns=2 to the file's name",
                row_text(t, names));
    return true;
}
