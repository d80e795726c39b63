// The IR as text, for tests and for people. docs/architecture.md has an example.
#ifndef WEFT_IR_TEXT_H
#define WEFT_IR_TEXT_H

#include "base/text.h"
#include "ir/ir.h"

void weft__print(const weft__unit *unit, weft__text *text);

// Fills an empty unit with exactly what the text says, and validates it. The caller frees it, also on failure.
weft_status weft__parse(const char *file, const char *text, weft__unit *unit, weft_error **error);

// Spellings that the printer and the parser share. The flag's is NULL past the last bit.
const char *weft__flag_text(uint32_t bit);
const char *weft__space_text(weft__space space);
bool weft__is_word_character(char c);

#endif
