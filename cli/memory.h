// The command's memory. It lasts until the command ends, so that no error path has anything to undo.
#ifndef WEFT_CLI_MEMORY_H
#define WEFT_CLI_MEMORY_H

#include "report.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void exit_without_memory(double bytes);

// Zeroed, and never NULL: where memory runs out, the command says so and exits.
void *allocate(uint64_t count, uint64_t size) __attribute__((returns_nonnull));
#define NEW(type, count) ((type *)allocate(count, sizeof(type)))

// Returns an allocation early, which is worth doing for a large one. NULL does nothing.
void discard(void *memory);

// Returns `items`, or a larger copy, with room for one more than `count`. For lists that grow by one from NULL.
void *grow(void *items, uint64_t count, uint64_t item_size) __attribute__((returns_nonnull));

char *format_text(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

// "a, b" from "a" and "b"; "b" from "" and "b".
const char *list_with(const char *list, const char *item);

#endif
