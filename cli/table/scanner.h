// Cutting cells from text where it lies, with RFC 4180's quotes.
#ifndef WEFT_CLI_TABLE_SCANNER_H
#define WEFT_CLI_TABLE_SCANNER_H

#include "table/table.h"

typedef struct scanner {
    char *at;
    char separator;
    uint32_t line;
} scanner;

size_t line_end_length(const char *text);
void skip_blanks(scanner *s);
char *trim_cell(char *start, char *end);

// Returns NULL if a quote is not closed.
char *scan_cell(scanner *s, bool *ends_row);

// Sets the separator of both, and steps over a line that declares it.
bool table_find_separator(table *t, scanner *s);

#endif
