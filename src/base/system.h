// What the operating system gives this process: settings, cores, memory and threads.
#ifndef WEFT_BASE_SYSTEM_H
#define WEFT_BASE_SYSTEM_H

#include "base/clock.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

// An environment variable. NULL if it is unset or empty, or the program runs with raised privileges.
const char *weft__setting(const char *name);

// What this process may use, within its affinity and its container's quotas.
uint32_t weft__core_count(void);
uint64_t weft__memory_size(void);

// Not zeroed, and freed with free(). NULL on failure. Large blocks get huge pages where the system has them.
void *weft__allocate_aligned(size_t size, size_t alignment);

// The thread has a stack fit for kernels that spill megabytes and for LLVM's recursion, and takes none of the host
// program's signals. `name` has at most 15 characters.
weft_status weft__thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                               weft_error **error);

#endif
