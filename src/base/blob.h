#ifndef WEFT_BASE_BLOB_H
#define WEFT_BASE_BLOB_H

#include "base/text.h"

#include <weft/blob.h>

// Takes over the text's bytes and leaves it empty, also on failure.
weft_blob *weft__blob_from_text(weft__text *text, weft_error **error);

#endif
