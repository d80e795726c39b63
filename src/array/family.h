// The lock of arrays. Those that an operation or an evaluation has brought together are one family, with one lock for
// their counts and cached state, so arrays that never met never wait for each other.
//
// Families are disjoint sets: an array keeps the one that it was born in, and that leads through its parents to a head,
// which has the lock. They join and never part.
#ifndef WEFT_ARRAY_FAMILY_H
#define WEFT_ARRAY_FAMILY_H

#include "array/store.h"
#include "base/references.h"

#include <pthread.h>

typedef struct weft__family {
    weft__references references;           // from its arrays, its children and the holder of its lock
    _Atomic(struct weft__family *) parent; // set once, with both locks held
    pthread_mutex_t lock;

    // A head's, under its lock.
    uint32_t height;
    uint64_t visits;
    uint64_t view_destroyed_at; // when one last was, by the count of visits
    weft_array *changed;        // those whose holds fell, and which are yet to be looked at
    weft__store *freed;         // for after the lock is let go
} weft__family;

// NULL if memory ran out.
weft__family *weft__family_create(void);
void weft__family_release(weft__family *family);

// Settled only while its lock is held.
weft__family *weft__family_head(weft__family *family);

// With no lock held.
void weft__family_join(weft__family *x, weft__family *y);

// Yields the head, which is what to unlock.
weft__family *weft__family_lock(weft__family *family);

// Also frees the memory that was let go of meanwhile, which may close a device. NULL does nothing.
void weft__family_unlock(weft__family *head);

#endif
