// The count behind every handle.
#ifndef WEFT_BASE_REFERENCES_H
#define WEFT_BASE_REFERENCES_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_size_t weft__references;

static inline void weft__references_init(weft__references *count) { atomic_init(count, 1); }
static inline void weft__retain(weft__references *count) { atomic_fetch_add_explicit(count, 1, memory_order_relaxed); }

// Whether that was the last reference.
static inline bool weft__release(weft__references *count) {
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
