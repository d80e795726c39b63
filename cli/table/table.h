// Reading a table of text. Each stage is a file of this folder. Where a file could mean two things, a stage stops with
// the line and the setting that would settle it; where one meaning is far the likelier, it takes that one and warns.
#ifndef WEFT_CLI_TABLE_H
#define WEFT_CLI_TABLE_H

#include "file.h"
#include "layout.h"
#include "report.h"
#include "table/cell.h"

enum { NO_SEPARATOR = '\n', MAX_COLUMNS = 1 << 20, MAX_CELLS = 1 << 27 };

// What follows the file's name, as in data.csv:lines=2-:decimal=comma. Zero is for what was not given.
typedef struct table_settings {
    char separator, decimal;
    uint64_t first_line, last_line;
    const char *columns, *missing;
} table_settings;

typedef struct row {
    uint32_t line;
    uint32_t first;        // in the table's cells
    uint32_t count, width; // of its cells: all, and up to the last that is not empty
    uint16_t indent;       // what is before its first cell: spaces and a comment's mark, or as many as fit
    bool is_comment;
    bool is_quoted;     // its first cell
    bool has_spaces;    // after a separator
    bool has_bare_cell; // one without quotes
} row;

typedef struct table {
    const char *path;
    table_settings given;
    layout element; // what a row will become, or zero if that is not known
    char separator;

    char **cells;
    row *rows;
    uint32_t cell_count, row_count;

    // rows[0] to rows[head_count - 1] are titles and headers, and the rest are data.
    uint32_t head_count, width;
    const row *header; // or NULL
    const char *doubt; // see `array`

    uint32_t *columns; // those that are read, in order
    uint32_t column_count;
} table;

static inline const char *cell_at(const table *t, const row *r, uint32_t column) {
    return column < r->count ? t->cells[r->first + column] : "";
}
static inline const row *data_begin(const table *t) { return t->rows + t->head_count; }
static inline const row *data_end(const table *t) { return t->rows + t->row_count; }

// Whether the first column goes 0, 1, 2 or 1, 2, 3.
bool table_counts_rows(const table *t);

// ---- The stages, in order ----

bool table_parse_settings(const char *text, table_settings *result);

// Finds the separator, and cuts the text into cells where it lies.
bool table_split(table *t, char *text);

// Tells titles, headers, comments and blank rows from the data.
bool table_find_data(table *t);

bool table_choose_columns(table *t);

// Between spaces, a blank among the first `count` columns would move later cells into it. The stage that first knows
// which columns are read calls this.
bool table_check_holes(const table *t, uint32_t count);

// The chosen cells, row by row, as text for number_parse().
bool table_read_numbers(table *t, const char ***result);

// Looks among the numbers for a header or a row of totals.
bool table_check_ends(const table *t, const char *const *numbers);

// ---- Messages ----

// "FILE:LINE: " and the rest. The first yields false.
#define FAIL_ON(t, r, format, ...) FAIL("%s:%u: " format, (t)->path, (r)->line, __VA_ARGS__)
#define WARN_ON(t, r, format, ...) report_warning("%s:%u: " format, (t)->path, (r)->line, __VA_ARGS__)

// The row, much as the file has it.
const char *row_text(const table *t, const row *r);

// "column 2", or "column 2 ('mass')".
const char *column_title(const table *t, uint32_t column);

// "add :lines=3- to the file's name", for data that starts at `first` and ends at `last`, or 0 for the end.
const char *lines_advice(uint32_t first, uint32_t last);

#endif
