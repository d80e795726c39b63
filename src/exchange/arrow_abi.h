// The structs of the Arrow C data and stream interfaces, declared here so that building needs no copy of their header.
#ifndef WEFT_EXCHANGE_ARROW_ABI_H
#define WEFT_EXCHANGE_ARROW_ABI_H

#include <stdint.h>

enum { ARROW_NULLABLE = 2 };

// NOLINTBEGIN(readability-identifier-naming): Arrow's names
// Each of these is released if its `release` is NULL, and may be moved by copying it and setting that.
typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *self);
    void *private_data;
} arrow_schema;

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children; // a null_count of -1 is unknown
    const void **buffers;                                      // the validity bitmap, then any values
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *self);
    void *private_data;
} arrow_array;

// The two getters yield 0 or an errno.
typedef struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *self, arrow_schema *schema);
    int (*get_next)(struct ArrowArrayStream *self, arrow_array *array);
    const char *(*get_last_error)(struct ArrowArrayStream *self);
    void (*release)(struct ArrowArrayStream *self);
    void *private_data;
} arrow_stream;
// NOLINTEND(readability-identifier-naming)

#endif
