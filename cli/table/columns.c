// Which columns are read, and in what order.
#include "table/table.h"

#include "memory.h"
#include "names.h"
#include "number.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NO_COLUMN = MAX_COLUMNS, SEVERAL_COLUMNS };

// ---- Names ----

// "Position.X (m)" is "position x". Case, punctuation and a unit in brackets make no difference.
static const char *key_of(const char *text) {
    char *key = NEW(char, strlen(text) + 1), *to = key;
    for (bool after_gap = false; *text && !(*text == '(' && to > key); text++) {
        bool is_letter = isalnum((unsigned char)*text) || *text & 0x80;
        if (is_letter && after_gap && to > key) *to++ = ' ';
        if (is_letter) *to++ = (char)tolower((unsigned char)*text);
        after_gap = !is_letter;
    }
    return key;
}

// `exactly` keeps them as they are written.
static name_index list_names(const table *t, const row *r, bool exactly) {
    named *items = NEW(named, r->width);
    for (uint32_t column = 0; column < r->width; column++)
        items[column] = (named){exactly ? cell_at(t, r, column) : key_of(cell_at(t, r, column)), column};
    return index_names(items, r->width);
}

static uint32_t find_column(const name_index *list, const char *key) {
    uint32_t column = NO_COLUMN;
    return *key && find_name(list, key, &column) > 1 ? SEVERAL_COLUMNS : column;
}

static bool add_column(table *t, uint32_t column) {
    if (t->column_count == MAX_COLUMNS) return FAIL("at most %d columns can be read", MAX_COLUMNS);
    t->columns = grow(t->columns, t->column_count, sizeof column);
    t->columns[t->column_count++] = column;
    return true;
}

// ---- columns= ----

static bool choose_range(table *t, const char *word) {
    const char *dash = strchr(word, '-');
    uint64_t first = 0, last = t->width;
    if (!parse_counts(dash ? format_text("%.*s", (int)(dash - word), word) : word, &first, 1) ||
        (dash && dash[1] && !parse_counts(dash + 1, &last, 1)))
        return t->header ? FAIL_ON(t, t->header, "no column is called '%s': the header is '%s'", text_excerpt(word),
                                   row_text(t, t->header))
                         : FAIL("%s has no header to find '%s' in: give columns by number, as in columns=1,3-5",
                                t->path, text_excerpt(word));
    if (!dash) last = first;
    if (!first || first > last || last > t->width)
        return FAIL("%s has columns 1 to %u, so not %s", t->path, t->width, text_excerpt(word));
    for (; first <= last; first++)
        if (!add_column(t, (uint32_t)first - 1)) return false;
    return true;
}

static bool choose_given(table *t) {
    name_index exact = {0}, loose = {0};
    if (t->header) exact = list_names(t, t->header, true), loose = list_names(t, t->header, false);
    for (const char *text = t->given.columns;; text++) {
        size_t length = strcspn(text, ",");
        const char *word = format_text("%.*s", (int)length, text);
        uint64_t number;
        bool is_place = parse_counts(word, &number, 1) && number <= t->width; // so 2024 can be a name
        uint32_t column = is_place ? NO_COLUMN : find_column(&exact, word);
        if (column == NO_COLUMN && !isdigit((unsigned char)*word)) column = find_column(&loose, key_of(word));
        if (column == SEVERAL_COLUMNS && t->header)
            return FAIL_ON(t, t->header, "several columns are called '%s': give its number", text_excerpt(word));
        if (!(column == NO_COLUMN ? choose_range(t, word) : add_column(t, column))) return false;
        text += length;
        if (!*text) break;
    }
    uint32_t last = 0;
    for (uint32_t index = 0; index < t->column_count; index++)
        if (last < t->columns[index]) last = t->columns[index];
    return table_check_holes(t, last + 1);
}

// ---- Every column of numbers ----

// As pandas and R write it: with no name, counting from 0 or 1. Rows that were filtered or sorted keep their numbers.
static bool is_index(const table *t, uint32_t column) {
    if (column || t->width == 1 || !t->header || *cell_at(t, t->header, 0)) return false;
    for (const row *r = data_begin(t); r < data_end(t); r++)
        if (!cell_is_whole(cell_at(t, r, 0))) return false;
    return true;
}

typedef struct column_survey {
    uint32_t filled, texts, numbers;
} column_survey;

// Row by row, so that short rows cost only their own cells.
static column_survey *survey_columns(const table *t) {
    column_survey *surveys = NEW(column_survey, t->width);
    for (const row *r = data_begin(t); r < data_end(t); r++)
        for (uint32_t column = 0; column < r->width; column++) {
            if (surveys[column].numbers) continue;
            cell_kind kind = cell_kind_of(cell_at(t, r, column));
            surveys[column].filled += kind != CELL_EMPTY;
            surveys[column].texts += kind == CELL_TEXT;
            surveys[column].numbers += kind == CELL_NUMBER || kind == CELL_DECORATED;
        }
    return surveys;
}

// Leaves out margins, an index, and labels. `labels` lists the last.
static bool choose_numbers(table *t, const char **labels) {
    const column_survey *surveys = survey_columns(t);
    bool has_rows = data_end(t) - data_begin(t) > 1;
    for (uint32_t column = 0; column < t->width; column++) {
        const column_survey *seen = &surveys[column];
        bool is_margin = t->header ? !*cell_at(t, t->header, column) : has_rows && !t->column_count;
        if (!seen->filled && is_margin) continue;
        if (is_index(t, column) && table_counts_rows(t)) continue;
        if ((t->header && has_rows && seen->texts && !seen->numbers) || is_index(t, column))
            *labels = list_with(*labels, column_title(t, column));
        else if (!add_column(t, column))
            return false;
    }
    return t->column_count || FAIL_ON(t, data_begin(t), "no column holds numbers: '%s'", row_text(t, data_begin(t)));
}

// ---- By the names of an element's parts ----

// A last subscript may be a letter too: "position 0", "position x", or for a plain vector "x" or "red".
static uint32_t find_part(const name_index *list, const char *path) {
    static const char *const letters[][4] = {
        {"x", "y", "z", "w"}, {"r", "g", "b", "a"}, {"red", "green", "blue", "alpha"}};
    const char *key = key_of(path), *last = strrchr(path, '[');
    uint32_t column = *path == '.' ? find_column(list, key) : NO_COLUMN;
    if (!last || last[1] > '3' || strcmp(last + 2, "]") != 0) return column;
    for (size_t set = 0; set < COUNT_OF(letters) && column == NO_COLUMN; set++)
        column = find_column(list, format_text("%.*s%s", (int)strlen(key) - 1, key, letters[set][last[1] - '0']));
    return column;
}

// With every part named, the names decide. With some, those must stand where the parts do.
static bool match_parts(table *t, const layout *element, bool *is_matched) {
    name_index list = list_names(t, t->header, false);
    const leaves *parts = &element->numbers;
    uint32_t *found = NEW(uint32_t, parts->count);
    const char *absent = NULL;
    bool is_misplaced = false;
    for (uint64_t index = 0; index < parts->count; index++) {
        const char *path = parts->items[index].path;
        found[index] = find_part(&list, path);
        if (found[index] == SEVERAL_COLUMNS && element->has_members)
            return FAIL_ON(t, t->header, "several columns are called '%s': add :columns=1,2,... to the file's name",
                           path + (*path == '.'));
        if (found[index] >= NO_COLUMN && !absent) absent = path + (*path == '.');
        if (found[index] < NO_COLUMN)
            is_misplaced |= t->column_count != parts->count || t->columns[index] != found[index];
    }
    // Columns a, b and c are not a colour's, and four columns do not become three for being called x, y, z and w.
    *is_matched = !absent && (element->has_members || t->column_count == parts->count);
    for (uint64_t index = 0; *is_matched && !element->has_members && index < parts->count; index++)
        *is_matched = found[index] >= t->columns[0];
    if (*is_matched) t->columns = found, t->column_count = (uint32_t)parts->count;
    if (!absent || !is_misplaced || !element->has_members) return true;
    return FAIL_ON(t, t->header,
                   "no column is called '%s', which %s needs: the header is '%s'. Rename one, or add "
                   ":columns=A,B,... to the file's name, in the order of the members",
                   absent, weft_type_name(element->type), row_text(t, t->header));
}

bool table_choose_columns(table *t) {
    if (t->given.columns) return choose_given(t);
    const char *labels = "";
    bool is_matched = false;
    const layout *parts = &t->element;
    const weft_type *element = parts->type;
    if (!choose_numbers(t, &labels)) return false;
    bool has_names = parts->has_members || (element && weft_type_kind(element) == WEFT_KIND_VECTOR);
    if (t->header && has_names && !match_parts(t, parts, &is_matched)) return false;
    if (*labels && t->header && !(is_matched && parts->has_members))
        WARN_ON(t, t->header, "left out as labels: %s. To choose, add :columns=A,B,... to the file's name", labels);
    bool is_flat = t->column_count == 1 || (!t->header && data_end(t) - data_begin(t) == 1);
    if (parts->numbers.count <= 1 || t->column_count == parts->numbers.count || is_flat ||
        (parts->axes.rank > 1 && t->column_count == parts->axes.extents[parts->axes.rank - 1]))
        return true;
    return FAIL_ON(t, data_begin(t), "'%s' has %u numbers, but one %s has %" PRIu64 "%s", row_text(t, data_begin(t)),
                   t->column_count, weft_type_name(element), parts->numbers.count,
                   t->column_count > parts->numbers.count ? ": add :columns=A,B,... to the file's name" : "");
}
