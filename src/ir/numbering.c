#include "ir/numbering.h"

#include <string.h>

typedef struct weft__numbered {
    weft__ref ref;
    uint32_t hash; // 0: free
    uint32_t region, epoch;
} numbered;

// Numbered from 1. Closing one hides its entries without touching them.
typedef struct weft__region {
    uint32_t parent;
    enum { OPEN, CLOSED, DISSOLVED } state;
} region;

static uint32_t hash_of(const weft__instr *instr) {
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t hash = (instr->op | instr->type << 8 | (uint64_t)instr->link << 16) * odd;
    hash = (hash ^ hash >> 32 ^ instr->immediate) * odd;
    for (uint32_t i = 0; i < instr->arg_count; i++) hash = (hash ^ hash >> 32 ^ instr->args[i]) * odd;
    hash = (hash ^ hash >> 32) * odd;
    return (uint32_t)(hash >> 32) | 0x80000000;
}

static bool equal(const weft__instr *a, const weft__instr *b) {
    return a->op == b->op && a->type == b->type && a->access == b->access && a->flags == b->flags &&
           a->alignment == b->alignment && a->link == b->link && a->immediate == b->immediate &&
           a->arg_count == b->arg_count &&
           (!a->arg_count || memcmp(a->args, b->args, a->arg_count * sizeof(weft__ref)) == 0);
}

static bool grow(weft__numbering *n, weft__arena *arena) {
    uint32_t capacity = n->capacity ? n->capacity * 4 : 64;
    numbered *entries = WEFT__NEW(arena, numbered, capacity);
    if (!entries) return false;
    for (uint32_t i = 0; i < n->capacity; i++) {
        if (!n->entries[i].hash) continue;
        uint32_t at = n->entries[i].hash;
        while (entries[at & (capacity - 1)].hash) at++;
        entries[at & (capacity - 1)] = n->entries[i];
    }
    n->entries = entries;
    n->capacity = capacity;
    return true;
}

static bool visible(const weft__numbering *n, numbered *entry) {
    while (entry->region && n->regions.items[entry->region - 1].state == DISSOLVED)
        entry->region = n->regions.items[entry->region - 1].parent;
    return !entry->region || n->regions.items[entry->region - 1].state == OPEN;
}

weft__ref *weft__number(weft__numbering *n, weft__arena *arena, const weft__code *code, const weft__instr *instr,
                        uint32_t epoch) {
    if (n->count * 2 >= n->capacity && !grow(n, arena)) return NULL;
    uint32_t hash = hash_of(instr);
    for (uint32_t at = hash;; at++) {
        numbered *entry = &n->entries[at & (n->capacity - 1)];
        if (!entry->hash)
            n->count++;
        else if (entry->hash != hash || !equal(&code->instrs[entry->ref], instr))
            continue;
        else if (entry->epoch == epoch && visible(n, entry))
            return &entry->ref;
        *entry = (numbered){.hash = hash, .region = weft__op_is(instr->op, IS_LITERAL) ? 0 : n->region, .epoch = epoch};
        return &entry->ref;
    }
}

bool weft__numbering_enter(weft__numbering *n, weft__arena *arena) {
    if (!WEFT__PUSH(arena, n->regions, (region){n->region, OPEN})) return false;
    n->region = n->regions.count;
    return true;
}

void weft__numbering_leave(weft__numbering *n, bool dissolved) {
    region *left = &n->regions.items[n->region - 1];
    left->state = dissolved ? DISSOLVED : CLOSED;
    n->region = left->parent;
}
