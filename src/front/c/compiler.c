// Errors, memory and the bound on nesting, for every stage.
#include "front/c/compiler.h"

#include <stdio.h>

static void stop(c_compiler *c) {
    c->stopped = true;
    if (c->token) c->token = &c->tokens.items[c->tokens.count - 1];
}

void weft__c_fail_as(c_compiler *c, weft_status status, c_position position, const char *format, ...) {
    if (failed(c)) return;
    char message[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    // Messages quote the source, whose control characters would act on the reader's terminal.
    for (char *p = message; *p; p++)
        if ((unsigned char)*p < ' ' || *p == 0x7F) *p = '?';
    locate(c, position);
    weft_builder_fail(c->b, status, message);
    stop(c);
}

void weft__c_fail_memory(c_compiler *c) {
    weft__c_fail_as(c, WEFT_ERR_OUT_OF_MEMORY, (c_position){0}, "out of host memory");
}

bool weft__c_failed(c_compiler *c) {
    if (weft_builder_status(c->b) != WEFT_OK) stop(c);
    return c->stopped;
}

void *weft__c_allocate(c_compiler *c, size_t count, size_t size) {
    if (c->stopped) return NULL;
    void *memory = weft__arena_allocate(&c->arena, count, size);
    if (!memory) weft__c_fail_memory(c);
    return memory;
}

void **weft__c_slot(c_compiler *c, weft__map *map, const void *key, size_t size) {
    void **slot = weft__map_slot(map, &c->arena, key, size);
    if (!slot) weft__c_fail_memory(c);
    return slot;
}

void weft__c_check_depth(c_compiler *c, uint32_t levels, c_position position) {
    if (c->nesting + levels > c->deepest) c->deepest = c->nesting + levels;
    if (c->nesting + levels > MAX_NESTING)
        FAIL_LIMIT(c, position, "this is nested more than %d levels deep", MAX_NESTING);
}

bool weft__c_enter(c_compiler *c, c_position position) {
    weft__c_check_depth(c, 1, position);
    if (c->stopped) return false;
    c->nesting++;
    return true;
}
