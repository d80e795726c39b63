#include "support/own_heap.h"

#include <malloc.h>
#include <stdatomic.h>

// Freeing what libc allocated, such as a real path, takes a little off.
static atomic_size_t bytes = 1 << 20;

size_t test_own_heap(void) { return bytes; }

static void *counted(void *memory) {
    bytes += malloc_usable_size(memory);
    return memory;
}

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void __real_free(void *memory);

void *__wrap_malloc(size_t size) { return counted(__real_malloc(size)); }
void *__wrap_calloc(size_t count, size_t size) { return counted(__real_calloc(count, size)); }

void *__wrap_realloc(void *memory, size_t size) {
    size_t before = malloc_usable_size(memory);
    void *moved = __real_realloc(memory, size);
    if (moved) bytes -= before;
    return counted(moved);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    int failure = __real_posix_memalign(memory, alignment, size);
    if (!failure) counted(*memory);
    return failure;
}

void __wrap_free(void *memory) {
    bytes -= malloc_usable_size(memory);
    __real_free(memory);
}
// NOLINTEND(readability-identifier-naming)
