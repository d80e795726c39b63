// What the parts of table_find_data() share.
#ifndef WEFT_CLI_TABLE_ROWS_H
#define WEFT_CLI_TABLE_ROWS_H

#include "table/table.h"

#define KIND(kind) (1U << (kind))

// The KIND() of each of its cells up to the last that is not empty.
unsigned row_kinds(const table *t, const row *r);

static inline bool row_is_skipped(const row *r) { return !r->width || r->is_comment; }
bool row_is_words(const table *t, const row *r);
bool row_starts_with_text(const table *t, const row *r);

// Whether it is the line that pandas gives to the name of an index, below the names of the columns.
bool row_names_index(const table *t, const row *r);

// The first row below the titles and headers, or the end.
const row *table_first_data(const table *t);

// Where the header has no cell above the rows' names, gives it an empty one. Stops if it could as well be a title.
bool table_align_header(table *t);

// Stops or warns where the separator, the header or the widths of rows could be read in two ways.
bool table_check_rows(table *t);

#endif
