#ifndef WEFT_BASE_FILE_H
#define WEFT_BASE_FILE_H

#include "base/text.h"

#include <weft/error.h>

// Appends a whole file to `contents`. Gives WEFT_ERR_LIMIT for one of more than `limit` bytes, without reading it all.
weft_status weft__file_read(const char *path, size_t limit, weft__text *contents, weft_error **error);

// Whether the process may have a file of that size. Passing its limit would raise a fatal signal.
bool weft__file_size_is_allowed(uint64_t size);

#endif
