// Finding things by name.
#ifndef WEFT_CLI_NAMES_H
#define WEFT_CLI_NAMES_H

#include <stdint.h>

typedef struct named {
    const char *name;
    uint32_t number;
} named;

// A list that is made once and then searched. Zero is an empty one.
typedef struct name_index {
    const named *items;
    uint32_t count;
} name_index;

// Sorts the items, and keeps them.
name_index index_names(named *items, uint32_t count);

// How many items have that name, up to 2. If any has, `number` gets that of one of them.
uint32_t find_name(const name_index *index, const char *name, uint32_t *number);

// One that grows. Zero is an empty one.
typedef struct name_map {
    void *tree;
} name_map;

// Where the name's value is, which is NULL for a new name. It keeps the name.
void **name_map_slot(name_map *map, const char *name) __attribute__((returns_nonnull));
void name_map_release(name_map *map);

#endif
