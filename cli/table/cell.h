// What one cell of a table holds.
#ifndef WEFT_CLI_TABLE_CELL_H
#define WEFT_CLI_TABLE_CELL_H

#include <stdbool.h>

typedef enum cell_kind {
    CELL_EMPTY,
    CELL_MISSING,   // n/a, NULL, #DIV/0!
    CELL_NUMBER,    // with one decimal mark or the other
    CELL_DECORATED, // $12, (3.5), 12 kg
    CELL_TEXT
} cell_kind;

cell_kind cell_kind_of(const char *cell);

// Whether it is a number where `decimal`, a point or a comma, starts the fraction. The other may group thousands.
bool cell_is_number(const char *cell, char decimal);

// Rewrites such a number for number_parse(). It grows no longer.
void cell_normalise(char *cell, char decimal);

// Whether it is in brackets, or made of common units, as km/h is.
bool cell_is_unit(const char *cell);

// Digits alone, after any minus sign.
bool cell_is_whole(const char *cell);

#endif
