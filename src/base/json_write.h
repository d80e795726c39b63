// Writing JSON's values, the same in every locale.
#ifndef WEFT_BASE_JSON_WRITE_H
#define WEFT_BASE_JSON_WRITE_H

#include "base/text.h"

// NULL gives null, and a byte that is not UTF-8 gives U+FFFD. It is also safe inside a page's <script>.
void weft__json_put_string(weft__text *text, const char *string);

// It reads back exactly. JSON has no NaN and no infinities, so they become "NaN", "Infinity" and "-Infinity".
void weft__json_put_number(weft__text *text, double number);

#endif
