// Rows that could be read in two ways.
#include "table/rows.h"

#include "memory.h"
#include "text.h"

#include <ctype.h>
#include <string.h>

// Whether its cells, joined again, are one number: 1,5 or 1,234,567.5 or 1 234.
static bool could_be_one_number(const table *t, const row *r) {
    char joined[64];
    size_t length = 0;
    for (uint32_t column = 0; column < r->count && length < sizeof joined; column++)
        length += (size_t)snprintf(joined + length, sizeof joined - length, "%.*s%s", column > 0, &t->separator,
                                   cell_at(t, r, column));
    return r->count == r->width && !r->has_spaces && length < sizeof joined && cell_kind_of(joined) == CELL_NUMBER;
}

// Cells that nobody would write as numbers of their own: the 05 of 1,05, the -0 of -0,5 and the 1 000 of 1 000,5.
static bool has_pieces(const table *t, const row *r) {
    const char *first = cell_at(t, r, 0), *last = cell_at(t, r, r->width - 1);
    return r->width > 1 && ((*last == '0' && isdigit((unsigned char)last[1])) || !strcmp(first, "-0") ||
                            first[strspn(first, "+-.0123456789")]);
}

// Whether it could be one name, as "Length, m", "Length (m,dry)" and "Total cost" could.
static bool could_be_one_name(const table *t, const row *header) {
    const char *first = cell_at(t, header, 0);
    return !header->is_quoted && *first &&
           (t->separator == ' ' || header->has_spaces || (strchr(first, '(') && !strchr(first, ')')));
}

// As 2,05 below "Length,m".
static bool has_pieces_under_unit(const table *t, const row *header) {
    if (header->is_quoted || header->width != 2 || !cell_is_unit(cell_at(t, header, 1))) return false;
    for (const row *r = data_begin(t); r < data_end(t); r++)
        if (has_pieces(t, r)) return true;
    return false;
}

static bool check_separator(table *t) {
    if (t->given.separator || (t->separator != ',' && t->separator != ' ') || t->width == 1) return true;
    if (t->width == t->element.numbers.count) return true;
    if (t->header && !could_be_one_name(t, t->header) && !has_pieces_under_unit(t, t->header)) return true;
    bool are_thousands = true, has_short_lead = false;
    const row *first = data_begin(t), *split = NULL;
    bool is_likely = t->head_count && first[-1].width == 1 && !first[-1].is_comment; // one name above it
    if (t->header && t->separator == ',') // "x, y" is two names, but "L, m" is one
        is_likely |= strlen(cell_at(t, t->header, 0)) > 1 || cell_is_unit(cell_at(t, t->header, 1));
    for (const row *r = first; r < data_end(t); r++) {
        bool is_missing = r->count == 1 && cell_kind_of(cell_at(t, r, 0)) <= CELL_MISSING;
        if (!is_missing && !could_be_one_number(t, r)) return true;
        if (!split && r->width > 1) split = r;
        is_likely |= r->width != first->width || has_pieces(t, r);
        are_thousands &= strspn(cell_at(t, r, 1), "0123456789") == 3;
        has_short_lead |= strlen(cell_at(t, r, 0)) < 3;
    }
    if (!split) return true;
    is_likely |= are_thousands && has_short_lead && !t->header;
    t->doubt =
        format_text("%s:%u: '%s' could be one number or %u: add :separator=none to the file's name for one, or "
                    ":separator=%s for columns",
                    t->path, split->line, row_text(t, split), split->width, t->separator == ',' ? "comma" : "space");
    return !is_likely || FAIL("%s", t->doubt);
}

// Such as 1_000, 1/2, 12:30 or O.5. "x1" and "3rd" are names.
static bool may_be_misspelt_number(const char *cell) {
    uint32_t letters = 0, digits = 0;
    for (const unsigned char *c = (const unsigned char *)cell; *c; c++) {
        letters += isalpha(*c) || *c > 0x7F;
        digits += isdigit(*c) != 0;
    }
    return digits && letters <= (strpbrk(cell, ".,") != NULL);
}

// Above one column, "about 1.5" is as likely a cell as a name. "Sensor 1", or a word below a title, is likelier a name.
static bool check_lone_name(const table *t, const row *name) {
    const char *text = cell_at(t, name, 0), *space = strrchr(text, ' ');
    bool has_number = space && !isalpha((unsigned char)space[1]) && cell_kind_of(space + 1) == CELL_NUMBER;
    if (has_number && (space[1] == '-' || !cell_is_whole(space + 1)))
        return FAIL_ON(t, name, "'%s' is not a number: correct it, or if it is the column's name, %s",
                       text_excerpt(text), lines_advice(name->line + 1, 0));
    bool is_second = name > t->rows && !row_is_skipped(name - 1) && row_is_words(t, name - 1) && !strchr("([", *text);
    if (has_number || is_second || may_be_misspelt_number(text))
        WARN_ON(t, name, "'%s' is taken for the column's name: to confirm it, %s", text_excerpt(text),
                lines_advice(name->line + 1, 0));
    return true;
}

static bool check_head(const table *t) {
    if (t->given.first_line || !t->head_count) return true;
    const row *first = data_begin(t), *above = first - 1;
    if (t->width == 1 && t->given.missing && t->header && t->header != above && !above->width)
        WARN_ON(t, above, "%s", "this empty row is left out: if it is a missing value, write it as \"\"");
    if (row_is_skipped(above)) return true;
    if (t->width == 1 && above->width == 1) return check_lone_name(t, above);
    bool may_be_data = above->width == t->width;
    for (uint32_t column = 0; column < above->width; column++)
        may_be_data = may_be_data && may_be_misspelt_number(cell_at(t, above, column));
    if (may_be_data)
        WARN_ON(t, above, "'%s' is taken for a header: to confirm it, %s", row_text(t, above),
                lines_advice(first->line, 0));
    if (t->header || above->width == 1 || t->separator == ' ' || above->width == first->width) return true;
    return FAIL_ON(t, first, "'%s' has %u cell%s, but line %u has %u names: if that is a title, %s%s",
                   row_text(t, first), first->width, first->width == 1 ? "" : "s", above->line, above->width,
                   lines_advice(first->line, 0),
                   t->separator == ',' && first->width > above->width ? "; a number with a comma needs quotes" : "");
}

static bool is_units(const table *t, const row *r) {
    for (uint32_t column = 0; column < r->width; column++) {
        const char *cell = cell_at(t, r, column);
        cell_kind kind = cell_kind_of(cell);
        if (kind <= CELL_MISSING || *cell == '(' || *cell == '[') continue;
        bool is_label = cell_kind_of(cell_at(t, data_begin(t), column)) == CELL_TEXT;
        if (is_label || !cell_is_unit(cell) || may_be_misspelt_number(cell)) return false;
    }
    return true;
}

// Whether it names every column but perhaps the first, which may be an index.
static bool could_be_header(const table *t, const row *r) {
    for (uint32_t column = 1; column < t->width; column++)
        if (!*cell_at(t, r, column)) return false;
    return r->width == t->width && !r->is_comment;
}

// Words below a header may be data that went wrong, as "Vega,unknown" is. So may a "header" such as "Vega,".
static void warn_of_skipped_rows(const table *t) {
    if (t->given.first_line || t->width == 1 || !t->head_count) return;
    const row *first = data_begin(t), *top = t->header ? t->header : first - 1, *suspect = NULL;
    if (t->header && top > t->rows && could_be_header(t, top - 1) && !*cell_at(t, top - 1, 0)) top--;
    for (const row *r = first - 1; r > top; r--)
        if (!row_is_skipped(r) && !is_units(t, r) && !row_names_index(t, r)) suspect = r;
    if (!t->header && top->width == 1 && top->count == t->width && !top->is_comment && row_starts_with_text(t, first))
        suspect = top;
    if (suspect)
        WARN_ON(t, suspect, "'%s' is taken for part of the header: to confirm it, %s, and if it is data, :lines=%u-",
                row_text(t, suspect), lines_advice(first->line, 0), suspect->line);
}

static bool check_widths(const table *t) {
    const row *model = data_begin(t);
    if (t->header && t->header->count > model->count) model = t->header;
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        // A short row that starts with a word is better told as a cell that is not a number.
        bool is_short = r->count < t->width && r->count < model->count && !t->given.missing && !t->given.columns &&
                        !row_starts_with_text(t, r);
        if (r->width <= model->count && !is_short) continue;
        return FAIL_ON(t, r, "'%s' has %u cell%s, but line %u has %u: %s, or choose the data with :lines=FIRST-LAST",
                       row_text(t, r), r->count, r->count == 1 ? "" : "s", model->line, model->count,
                       is_short ? "fill the row, add :missing=NUMBER to the file's name" : "correct it");
    }
    return true;
}

bool table_check_rows(table *t) {
    if (!check_separator(t) || !check_head(t)) return false;
    warn_of_skipped_rows(t);
    return (t->given.columns || table_check_holes(t, t->width)) && check_widths(t);
}
