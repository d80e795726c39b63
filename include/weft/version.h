// Which release this is. A program built against one release runs with every later one.
#ifndef WEFT_VERSION_H
#define WEFT_VERSION_H

#include <weft/error.h>

// Of the headers.
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

// Of the library that is running, as "MAJOR.MINOR.PATCH".
WEFT_API const char *weft_version(void);

#endif
