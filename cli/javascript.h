// `weft run` and `weft emit` for a gpu.js kernel.
#ifndef WEFT_CLI_JAVASCRIPT_H
#define WEFT_CLI_JAVASCRIPT_H

#include "file.h"
#include "options.h"

#include <weft/blob.h>

static inline bool is_javascript(const char *path) { return file_has_extension(path, ".js"); }

bool javascript_run(const options *given);

// False if the command line or the kernel is at fault. Otherwise it gives the code, or else an error about the target.
bool javascript_emit(const options *given, weft_blob **code, weft_error **error);

#endif
