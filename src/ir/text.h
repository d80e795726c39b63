// The IR as text, for tests and for people. docs/architecture.md has an example.
#ifndef WEFT_IR_TEXT_H
#define WEFT_IR_TEXT_H

#include "base/text.h"
#include "ir/ir.h"

void weft__print(const weft__unit *unit, weft__text *text);

// Fills an empty unit with exactly what the text says, and validates it. The caller frees it, also on failure.
weft_status weft__parse(const char *file, const char *text, weft__unit *unit, weft_error **error);

#endif
