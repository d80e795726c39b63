// The kernel in the C dialect that a command line names.
#ifndef WEFT_CLI_PROGRAM_H
#define WEFT_CLI_PROGRAM_H

#include "options.h"

#include <weft/kernel.h>

typedef struct program {
    weft_kernel_desc desc; // owns its module
    const weft_signature *signature;
} program;

// Release it even if this fails.
bool program_load(const options *given, program *result);
void program_release(program *loaded);

#endif
