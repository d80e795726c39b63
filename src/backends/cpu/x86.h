// What this machine's processor is.
#ifndef WEFT_BACKENDS_CPU_X86_H
#define WEFT_BACKENDS_CPU_X86_H

#include "backends/backend.h"
#include "emit/llvm/llvm.h"

// The highest level that the processor and the system both support. False if that is none.
bool weft__x86_detect(weft__x86_level *level);

// Whether the processor checks this thread's returns against a second stack.
bool weft__x86_has_shadow_stack(void);

void weft__x86_name(weft__device_name *name);

#endif
