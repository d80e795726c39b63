// Host memory. Every allocation of the library passes through here, and failing is an ordinary result.
#ifndef WEFT_BASE_MEMORY_H
#define WEFT_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT__COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WEFT__PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void *weft__allocate(size_t size); // zeroed
void *weft__reallocate(void *memory, size_t size);
void weft__free(void *memory);
char *weft__duplicate(const char *text);

// Grows an array from weft__allocate() to hold `needed` items. False, with the array as it was, if memory ran out.
bool weft__reserve(void *items_address, uint32_t *capacity, uint32_t needed, size_t item_size);

// For sizes and counts, which have no sign.
static inline uint64_t weft__min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t weft__max(uint64_t a, uint64_t b) { return a > b ? a : b; }

// `alignment` is a power of two.
static inline uint64_t weft__align_up(uint64_t size, uint64_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

// A growing, zeroing bump allocator, freed all at once. Zero is an empty arena.
typedef struct weft__arena {
    struct weft__chunk *chunks;
    char *next, *end;
    size_t total; // bytes taken from the system
    bool failed;  // sticky, so that a run of allocations needs one check
} weft__arena;

// Aligned for any type. NULL only on failure, even for no bytes.
void *weft__arena_allocate(weft__arena *arena, size_t count, size_t size);
void *weft__arena_copy(weft__arena *arena, const void *data, size_t size);
char *weft__arena_string(weft__arena *arena, const char *text, size_t length); // adds the zero byte
char *weft__arena_duplicate(weft__arena *arena, const char *text);             // NULL for NULL
char *weft__arena_format(weft__arena *arena, const char *format, ...) WEFT__PRINTF(2);
void weft__arena_free(weft__arena *arena); // leaves it empty

#define WEFT__NEW(arena, type, count) ((type *)weft__arena_allocate(arena, count, sizeof(type)))

// A list that grows inside an arena. Zero is an empty list. Growing moves the items, but the old ones stay readable.
#define WEFT__LIST(type)                                                                                               \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        uint32_t count, capacity;                                                                                      \
    }

// Appends an item, or yields false if memory ran out.
#define WEFT__PUSH(arena, list, ...)                                                                                   \
    (((list).count < (list).capacity ||                                                                                \
      weft__list_grow(arena, (void *)&(list).items, &(list).capacity, sizeof((list).items[0]))) &&                     \
     ((list).items[(list).count] = (__VA_ARGS__), ++(list).count))

bool weft__list_grow(weft__arena *arena, void *items_address, uint32_t *capacity, size_t item_size);

#endif
