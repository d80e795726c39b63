// A hash map from runs of bytes to pointers, which grows inside an arena. Zero is an empty map.
#ifndef WEFT_BASE_MAP_H
#define WEFT_BASE_MAP_H

#include "base/memory.h"

typedef struct weft__map {
    struct weft__map_entry *entries;
    size_t count, capacity;
} weft__map;

// NULL if the key is absent.
void *weft__map_get(const weft__map *map, const void *key, size_t size);

// Where the key's value is, valid until the next insertion. A new key is copied, and its value is NULL.
// NULL if memory ran out.
void **weft__map_slot(weft__map *map, weft__arena *arena, const void *key, size_t size);

#endif
