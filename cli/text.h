// Text files, and pieces of them in messages.
#ifndef WEFT_CLI_TEXT_H
#define WEFT_CLI_TEXT_H

#include "file.h"

// Makes the bytes UTF-8 with no byte order mark and no zero byte. A mark says that they are UTF-16 or UTF-32.
bool text_decode(contents *file);

// The start of a user's text, on one line, with \xNN for what a terminal could not show or would obey.
const char *text_excerpt(const char *text);

#endif
