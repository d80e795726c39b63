#include "base/map.h"

#include "base/hash.h"

#include <string.h>

typedef struct weft__map_entry {
    const void *key; // NULL: free
    size_t size;
    uint64_t hash;
    void *value;
} entry;

// The entry that holds the key, or the free one where it belongs.
static entry *probe(const weft__map *map, const void *key, size_t size, uint64_t hash) {
    for (size_t i = hash;; i++) {
        entry *e = &map->entries[i & (map->capacity - 1)];
        if (!e->key || (e->hash == hash && e->size == size && (!size || memcmp(e->key, key, size) == 0))) return e;
    }
}

static bool grow(weft__map *map, weft__arena *arena) {
    weft__map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    larger.entries = WEFT__NEW(arena, entry, larger.capacity);
    if (!larger.entries) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const entry *e = &map->entries[i];
        if (e->key) *probe(&larger, e->key, e->size, e->hash) = *e;
    }
    *map = larger;
    return true;
}

void *weft__map_get(const weft__map *map, const void *key, size_t size) {
    return map->count ? probe(map, key, size, weft__hash(key, size))->value : NULL;
}

void **weft__map_slot(weft__map *map, weft__arena *arena, const void *key, size_t size) {
    if (map->count * 2 >= map->capacity && !grow(map, arena)) return NULL;
    uint64_t hash = weft__hash(key, size);
    entry *e = probe(map, key, size, hash);
    if (!e->key) {
        *e = (entry){.key = weft__arena_copy(arena, key, size), .size = size, .hash = hash};
        if (!e->key) return NULL;
        map->count++;
    }
    return &e->value;
}
