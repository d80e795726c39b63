#include "base/memory.h"

#include "base/poison.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CHUNK = 2048, LARGEST_SHARED_CHUNK = 1 << 20 };

struct weft__chunk {
    struct weft__chunk *next;
    alignas(max_align_t) char data[];
};

void *weft__allocate(size_t size) { return calloc(1, size ? size : 1); }
void *weft__reallocate(void *memory, size_t size) { return realloc(memory, size ? size : 1); }
void weft__free(void *memory) { free(memory); }

bool weft__reserve(void *items_address, uint32_t *capacity, uint32_t needed, size_t item_size) {
    if (needed <= *capacity) return true;
    uint32_t grown = *capacity < UINT32_MAX / 2 && *capacity * 2 > needed ? *capacity * 2 : needed < 4 ? 4 : needed;
    void *items;
    memcpy((void *)&items, items_address, sizeof items);
    items = weft__reallocate(items, grown * item_size);
    if (!items) return false;
    memcpy(items_address, (void *)&items, sizeof items);
    *capacity = grown;
    return true;
}

char *weft__duplicate(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = weft__allocate(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

static void *fail(weft__arena *arena) {
    arena->failed = true;
    return NULL;
}

void *weft__arena_allocate(weft__arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size) return fail(arena);
    size_t wanted = count * size, taken = weft__align_up((wanted ? wanted : 1) + WEFT__GUARD, alignof(max_align_t));
    char *memory = arena->next;
    if (memory && taken <= (size_t)(arena->end - memory)) {
        arena->next += taken;
    } else {
        size_t usual = arena->total < FIRST_CHUNK ? FIRST_CHUNK : arena->total;
        if (usual > LARGEST_SHARED_CHUNK) usual = LARGEST_SHARED_CHUNK;
        size_t capacity = taken > usual ? taken : usual;
        struct weft__chunk *chunk = weft__allocate(sizeof *chunk + capacity);
        if (!chunk) return fail(arena);
        ASAN_POISON_MEMORY_REGION(chunk->data, capacity);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->total += capacity;
        memory = chunk->data;
        // A large request gets a chunk to itself, and the rest of the current one stays in use.
        if (taken < usual) {
            arena->next = memory + taken;
            arena->end = memory + capacity;
        }
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, wanted);
    return memory;
}

void *weft__arena_copy(weft__arena *arena, const void *data, size_t size) {
    void *copy = weft__arena_allocate(arena, size, 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *weft__arena_string(weft__arena *arena, const char *text, size_t length) {
    char *copy = weft__arena_allocate(arena, length + 1, 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

char *weft__arena_duplicate(weft__arena *arena, const char *text) {
    return text ? weft__arena_string(arena, text, strlen(text)) : NULL;
}

char *weft__arena_format(weft__arena *arena, const char *format, ...) {
    char small[128];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < 0) return fail(arena);
    if ((size_t)length < sizeof small) return weft__arena_string(arena, small, (size_t)length);

    char *text = weft__arena_allocate(arena, (size_t)length + 1, 1);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void weft__arena_free(weft__arena *arena) {
    for (struct weft__chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        weft__free(chunk);
    }
    *arena = (weft__arena){0};
}

bool weft__list_grow(weft__arena *arena, void *items_address, uint32_t *capacity, size_t item_size) {
    if (*capacity > UINT32_MAX / 2) return fail(arena) != NULL;
    uint32_t larger = *capacity ? *capacity * 2 : 8;
    void *old, *items = weft__arena_allocate(arena, larger, item_size);
    if (!items) return false;
    memcpy(&old, items_address, sizeof old);
    if (old) memcpy(items, old, *capacity * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = larger;
    return true;
}
