#include "support/allocations.h"

#include <stddef.h>

_Thread_local long allocations_left = -1;

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_calloc(size_t count, size_t size) { return allocations_left-- ? __real_calloc(count, size) : NULL; }
void *__wrap_realloc(void *memory, size_t size) { return allocations_left-- ? __real_realloc(memory, size) : NULL; }
// NOLINTEND(readability-identifier-naming)
