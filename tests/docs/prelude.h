// What every fragment of host C in the docs may take for granted, and what its surroundings check it with.
#ifndef WEFT_TESTS_DOCS_PRELUDE_H
#define WEFT_TESTS_DOCS_PRELUDE_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/weft.h>

static weft_error *error;
static weft_device *device;
static weft_stream *stream;

// A macro, so that it sees a sample's own `error`.
#define CHECK(condition) ((condition) && !error ? (void)0 : fail(#condition, error))
#define SHOW_ERROR() (puts(weft_error_message(error)), error = NULL)

#define LIST(type, ...) (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})
#define BUFFER(type, ...) buffer_of(LIST(type, __VA_ARGS__))
#define HOLDS(buffer, type, ...) buffer_holds(buffer, LIST(type, __VA_ARGS__))
#define IS(data, type, ...) (memcmp(data, LIST(type, __VA_ARGS__)) == 0)
#define KERNEL(...) weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = #__VA_ARGS__), &error)
#define KERNEL_IN(file, kernel) weft_kernel_compile(device, WEFT_KERNEL_DESC(.path = file, .name = kernel), &error)

static inline void fail(const char *condition, const weft_error *cause) {
    fprintf(stderr, "%s\n", cause ? weft_error_message(cause) : condition);
    exit(1);
}

static inline weft_buffer *buffer_of(const void *data, size_t size) {
    return weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size, .data = data), &error);
}

static inline int buffer_holds(weft_buffer *buffer, const void *wanted, size_t size) {
    void *found = malloc(size);
    int holds = weft_buffer_read(buffer, 0, found, size, &error) == WEFT_OK && memcmp(found, wanted, size) == 0;
    free(found);
    return holds;
}

#endif
