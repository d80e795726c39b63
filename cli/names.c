#include "names.h"

#include "memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *left, const void *right) {
    return strcmp(((const named *)left)->name, ((const named *)right)->name);
}

name_index index_names(named *items, uint32_t count) {
    qsort(items, count, sizeof *items, compare_names);
    return (name_index){items, count};
}

uint32_t find_name(const name_index *index, const char *name, uint32_t *number) {
    const named *first = index->items,
                *found = first ? bsearch(&(named){name, 0}, first, index->count, sizeof *first, compare_names) : NULL;
    if (!found) return 0;
    *number = found->number;
    return 1 + ((found > first && !compare_names(found, found - 1)) ||
                (found + 1 < first + index->count && !compare_names(found, found + 1)));
}

typedef struct map_entry {
    named key;
    void *value;
} map_entry;

void **name_map_slot(name_map *map, const char *name) {
    map_entry *fresh = NEW(map_entry, 1);
    fresh->key.name = name;
    map_entry **found = (map_entry **)tsearch(fresh, &map->tree, compare_names);
    if (!found) exit_without_memory(sizeof *fresh);
    if (*found != fresh) discard(fresh);
    return &(*found)->value;
}

void name_map_release(name_map *map) { tdestroy(map->tree, discard); }
