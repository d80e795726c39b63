// A first row of numbers may be a header, and a last one may be totals. lines= says that they are not.
#include "table/table.h"

#include "memory.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static double value_of(const char *number) { return strtod(number, NULL); }

static bool is_year(double value) { return value >= 1900 && value <= 2100; }

// It is one if it rises in whole numbers, and what is below is of another sort.
static bool check_first(const table *t, const char *const *numbers, uint64_t rows) {
    uint32_t width = t->column_count;
    bool counts_from_0 = true, are_years = true;
    for (uint32_t column = 0; column < width; column++) {
        double value = value_of(numbers[column]);
        if (!cell_is_whole(numbers[column]) || (column && value <= value_of(numbers[column - 1]))) return true;
        counts_from_0 &= value == column;
        are_years &= is_year(value);
    }
    bool are_fractions = true, has_point_0 = false;
    for (uint64_t index = width; index < rows * width && (are_fractions || are_years); index++) {
        const char *point = strchr(numbers[index], '.');
        are_fractions &= !cell_is_whole(numbers[index]);
        has_point_0 |= point && strcmp(point, ".0") == 0;
        are_years &= !cell_is_whole(numbers[index]) || !is_year(value_of(numbers[index]));
    }
    bool is_suspect = are_years || (are_fractions && (counts_from_0 || (width > 2 && rows > 3)));
    if (!is_suspect) return true;
    const row *first = data_begin(t);
    const char *message = format_text("'%s' could be a header: if it is, %s, and if it is data, :lines=%u-",
                                      row_text(t, first), lines_advice(first[1].line, 0), first->line);
    if (width > 1 || (are_fractions && has_point_0)) return FAIL_ON(t, first, "%s", message);
    WARN_ON(t, first, "read as data, but %s", message);
    return true;
}

static bool is_total_label(const char *cell) {
    static const char *const words[] = {"total", "totals",  "grand total", "subtotal", "sum",
                                        "mean",  "average", "summe",       "gesamt",   "totaal"};
    size_t length = strcspn(cell, ":");
    for (size_t index = 0; index < COUNT_OF(words); index++)
        if (length == strlen(words[index]) && strncasecmp(cell, words[index], length) == 0) return true;
    return false;
}

// In every column, and not for want of anything to add.
static bool last_is_sum(const char *const *numbers, uint64_t rows, uint32_t width) {
    uint64_t most_terms = 0;
    for (uint32_t column = 0; column < width; column++) {
        double sum = 0, last = value_of(numbers[(rows - 1) * width + column]);
        uint64_t terms = 0;
        for (uint64_t index = 0; index + 1 < rows; index++) {
            double term = value_of(numbers[index * width + column]);
            sum += term;
            terms += term != 0;
        }
        if (!isfinite(sum) || !isfinite(last) || fabs(sum - last) > 1e-9 * fabs(last)) return false;
        if (last != 0 && terms > most_terms) most_terms = terms;
    }
    return most_terms >= 3;
}

static bool check_last(const table *t, const char *const *numbers, uint64_t rows) {
    const row *last = data_end(t) - 1;
    bool is_labelled = false;
    for (const row *r = last; r > data_begin(t) && r + 3 > last; r--)
        for (uint32_t column = 0; column < r->width; column++)
            if (is_total_label(cell_at(t, r, column))) is_labelled = true, last = r;
    if (!is_labelled && !last_is_sum(numbers, rows, t->column_count)) return true;
    const char *message =
        format_text("'%s' %s: if it holds totals, %s, and if it is data, :lines=-%u", row_text(t, last),
                    is_labelled ? "is labelled as a summary" : "is the sum of the rows above",
                    lines_advice(0, last[-1].line), data_end(t)[-1].line);
    if (is_labelled || t->column_count > 1) return FAIL_ON(t, last, "%s", message);
    WARN_ON(t, last, "read as data, but %s", message);
    return true;
}

bool table_check_ends(const table *t, const char *const *numbers) {
    uint64_t rows = (uint64_t)(data_end(t) - data_begin(t));
    if (rows < 2) return true;
    return (t->given.first_line || t->header || check_first(t, numbers, rows)) &&
           (t->given.last_line || check_last(t, numbers, rows));
}
