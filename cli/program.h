// The kernel in the C dialect that a command line names.
#ifndef WEFT_CLI_PROGRAM_H
#define WEFT_CLI_PROGRAM_H

#include "options.h"

#include <weft/kernel.h>

typedef struct program {
    weft_kernel_desc desc; // owns its module
    const weft_signature *signature;
} program;

// Release it even if this fails. `parsed` is the module of another program with the same source and defines, or NULL.
bool program_load(const options *given, weft_module *parsed, program *result);
void program_release(program *loaded);

#endif
