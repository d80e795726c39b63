// Which rows are data, and how wide they are.
#include "table/table.h"

#include "memory.h"
#include "text.h"

#include <ctype.h>
#include <string.h>

#define KIND(kind) (1U << (kind))

// Those of its cells up to the last that is not empty.
static unsigned kinds_in(const table *t, const row *r) {
    unsigned kinds = 0;
    for (uint32_t column = 0; column < r->width; column++) kinds |= KIND(cell_kind_of(cell_at(t, r, column)));
    return kinds;
}

static bool is_skipped(const row *r) { return !r->width || r->is_comment; }

// A name or a unit may be "NA" or "-", but only data has "n/a" or "#REF!".
static bool is_words(const table *t, const row *r) {
    for (uint32_t column = 0; column < r->width; column++)
        if (strpbrk(cell_at(t, r, column), "/#") && cell_kind_of(cell_at(t, r, column)) == CELL_MISSING) return false;
    return (kinds_in(t, r) & (KIND(CELL_TEXT) | KIND(CELL_NUMBER))) == KIND(CELL_TEXT);
}

// Python writes an empty row as "", which is also an empty cell.
static bool is_gap_in_head(const table *t, const row *r) {
    return kinds_in(t, r) == KIND(CELL_EMPTY) && r + 1 < data_end(t) && is_words(t, r + 1);
}

static bool starts_with_text(const table *t, const row *r) {
    uint32_t column = 0;
    while (column < r->width && !*cell_at(t, r, column)) column++;
    return cell_kind_of(cell_at(t, r, column)) == CELL_TEXT;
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

static const row *find_first_data(const table *t) {
    const row *r = t->rows, *end = data_end(t);
    if (t->given.first_line) {
        while (r < end && (r->line < t->given.first_line || is_skipped(r))) r++;
        return r;
    }
    while (r < end && (is_skipped(r) || is_words(t, r) || is_gap_in_head(t, r))) r++;
    if (r == end) return r;
    if (is_corner_header(t, r)) return r + 1;

    // Details of an export, such as "Rows,100", come before the header, or are set apart from numbers of another width.
    const row *later = r;
    while (later < end && (is_skipped(later) || starts_with_text(t, later))) later++;
    if (later == r || later == end) return r;
    const row *above = later - 1;
    return (above->width ? kinds_in(t, above) == KIND(CELL_TEXT) : later->width != r->width) ? later : r;
}

// Leaves out blank rows and comments. In one column, a blank row between two others may be an empty cell.
static void keep_data(table *t) {
    while (is_skipped(data_end(t) - 1)) t->row_count--;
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
        if (!is_skipped(r) || (may_be_cells && t->given.missing)) t->rows[kept++] = *r;
    }
    t->row_count = kept;
}

// Of the rows just above the data, the first that names the most columns: units come below names, and groups above.
static void find_header(table *t) {
    const row *r = data_begin(t);
    while (r > t->rows && !r[-1].width) r--;
    for (uint32_t most = 0; r > t->rows && (--r)->width;) {
        uint32_t named = 0;
        for (uint32_t column = 0; column < r->width; column++) named += *cell_at(t, r, column) != 0;
        bool fits = r->width == t->width || (r->count == data_begin(t)->count && named > 1);
        if (!fits || named < most || (named == 1 && t->width > 2) || (named == most && t->width == 1)) continue;
        t->header = r;
        most = named;
    }
    if (t->header && t->header->width > t->width) t->width = t->header->width;
}

// ---- What could be read in two ways ----

// Whether its cells, joined again, are one number: 1,5 or 1,234,567.5 or 1 234.
static bool could_be_one_number(const table *t, const row *r) {
    char joined[64];
    size_t length = 0;
    for (uint32_t column = 0; column < r->count && length < sizeof joined; column++)
        length += (size_t)snprintf(joined + length, sizeof joined - length, "%.*s%s", column > 0, &t->separator,
                                   cell_at(t, r, column));
    return r->count == r->width && length < sizeof joined && cell_kind_of(joined) == CELL_NUMBER;
}

// Cells that nobody would write as numbers of their own: the 05 of 1,05, the -0 of -0,5 and the 1 000 of 1 000,5.
static bool has_pieces(const table *t, const row *r) {
    const char *first = cell_at(t, r, 0), *last = cell_at(t, r, r->width - 1);
    return r->width > 1 && ((*last == '0' && isdigit((unsigned char)last[1])) || !strcmp(first, "-0") ||
                            first[strspn(first, "+-.0123456789")]);
}

static bool check_separator(table *t) {
    if (t->given.separator || (t->separator != ',' && t->separator != ' ') || t->width == 1 || t->header) return true;
    if (t->width == t->element.numbers.count) return true;
    bool are_thousands = true, has_short_lead = false;
    const row *first = data_begin(t), *split = NULL;
    bool is_likely = t->head_count && first[-1].width == 1 && !first[-1].is_comment; // one name above it
    for (const row *r = first; r < data_end(t); r++) {
        if (!could_be_one_number(t, r)) return true;
        if (!split && r->width > 1) split = r;
        is_likely |= r->width != first->width || has_pieces(t, r);
        are_thousands &= strspn(cell_at(t, r, 1), "0123456789") == 3;
        has_short_lead |= strlen(cell_at(t, r, 0)) < 3;
    }
    if (!split) return true;
    is_likely |= are_thousands && has_short_lead;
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
    bool is_second = name > t->rows && !is_skipped(name - 1) && is_words(t, name - 1) && !strchr("([", *text);
    if (has_number || is_second || may_be_misspelt_number(text))
        WARN_ON(t, name, "'%s' is taken for the column's name: to confirm it, %s", text_excerpt(text),
                lines_advice(name->line + 1, 0));
    return true;
}

static bool check_head(const table *t) {
    if (t->given.first_line || !t->head_count) return true;
    const row *first = data_begin(t), *above = first - 1;
    if (is_skipped(above)) return true;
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

static bool check_widths(const table *t) {
    const row *model = data_begin(t);
    if (t->header && t->header->count > model->count) model = t->header;
    for (const row *r = data_begin(t); r < data_end(t); r++) {
        // A short row that starts with a word is better told as a cell that is not a number.
        bool is_short = r->count < t->width && r->count < model->count && !t->given.missing && !t->given.columns &&
                        !starts_with_text(t, r);
        if (r->width <= model->count && !is_short) continue;
        return FAIL_ON(t, r, "'%s' has %u cell%s, but line %u has %u: %s, or choose the data with :lines=FIRST-LAST",
                       row_text(t, r), r->count, r->count == 1 ? "" : "s", model->line, model->count,
                       is_short ? "fill the row, add :missing=NUMBER to the file's name" : "correct it");
    }
    return true;
}

bool table_find_data(table *t) {
    const row *first = find_first_data(t);
    if (first == data_end(t)) {
        while (first > t->rows && !first[-1].width) first--;
        if (first == t->rows) return FAIL("%s is empty", t->path);
        return FAIL("%s has no rows of numbers%s: its last is line %u, '%s'", t->path,
                    t->given.first_line || t->given.last_line ? " among those lines" : "", first[-1].line,
                    row_text(t, first - 1));
    }
    t->head_count = (uint32_t)(first - t->rows);
    keep_data(t);
    find_header(t);
    return check_separator(t) && check_head(t) && check_widths(t);
}
