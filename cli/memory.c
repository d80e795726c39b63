#include "memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef union header {
    struct {
        union header *previous, *next;
    };
    max_align_t alignment;
} header;

static header live = {{&live, &live}};

// The system may grant more than it has, and then kill the process that touches it.
static bool machine_has(uint64_t bytes) {
    return bytes < (1U << 24) || bytes / (uint64_t)sysconf(_SC_PAGESIZE) < (uint64_t)sysconf(_SC_PHYS_PAGES);
}

void exit_without_memory(double bytes) {
    report_error("out of memory: %.0f bytes are more than this machine can give", bytes);
    exit(EXIT_ERROR);
}

void *allocate(uint64_t count, uint64_t size) {
    uint64_t bytes;
    bool possible = !__builtin_mul_overflow(count, size, &bytes) && machine_has(bytes);
    header *block = possible ? calloc(1, sizeof(header) + bytes) : NULL;
    if (!block) exit_without_memory((double)count * (double)size);
    block->previous = &live;
    block->next = live.next;
    live.next->previous = block;
    live.next = block;
    return block + 1;
}

void discard(void *memory) {
    if (!memory) return;
    header *block = (header *)memory - 1;
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block);
}

void *grow(void *items, uint64_t count, uint64_t item_size) {
    if (!items) return allocate(1, item_size);
    if (count & (count - 1)) return items; // the capacity is the next power of two
    void *larger = memcpy(allocate(2 * count, item_size), items, count * item_size);
    discard(items);
    return larger;
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = NEW(char, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *list_with(const char *list, const char *item) {
    enum { LONGEST = 400 };
    size_t length = strlen(list);
    if (length > LONGEST) return list[length - 1] == '.' ? list : format_text("%s, ...", list);
    return format_text("%s%s%s", list, length ? ", " : "", item);
}
