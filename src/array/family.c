#include "array/family.h"

#include "runtime/loan.h"

weft__family *weft__family_create(void) {
    weft__family *family = weft__allocate(sizeof *family);
    if (!family) return NULL;
    weft__references_init(&family->references);
    atomic_init(&family->parent, NULL);
    pthread_mutex_init(&family->lock, NULL);
    return family;
}

static weft__family *parent_of(weft__family *family) {
    return atomic_load_explicit(&family->parent, memory_order_acquire);
}

void weft__family_release(weft__family *family) {
    while (family && weft__release(&family->references)) {
        weft__family *parent = parent_of(family);
        pthread_mutex_destroy(&family->lock);
        weft__free(family);
        family = parent;
    }
}

weft__family *weft__family_head(weft__family *family) {
    for (weft__family *parent; (parent = parent_of(family));) family = parent;
    return family;
}

// The lower goes under the higher, which keeps the way to a head logarithmic.
static void join_heads(weft__family *x, weft__family *y) {
    weft__family *head = x->height < y->height ? y : x, *child = head == x ? y : x;
    head->height += head->height == child->height;
    if (head->visits < child->visits) head->visits = child->visits;
    if (head->view_destroyed_at < child->view_destroyed_at) head->view_destroyed_at = child->view_destroyed_at;
    weft__retain(&head->references);
    atomic_store_explicit(&child->parent, head, memory_order_release);
}

void weft__family_join(weft__family *x, weft__family *y) {
    while ((x = weft__family_head(x)) != (y = weft__family_head(y))) {
        bool x_is_first = (uintptr_t)x < (uintptr_t)y;
        pthread_mutex_lock(x_is_first ? &x->lock : &y->lock);
        pthread_mutex_lock(x_is_first ? &y->lock : &x->lock);
        if (!parent_of(x) && !parent_of(y)) join_heads(x, y);
        pthread_mutex_unlock(&x->lock);
        pthread_mutex_unlock(&y->lock);
    }
}

weft__family *weft__family_lock(weft__family *family) {
    weft__loans_postpone();
    for (;;) {
        family = weft__family_head(family);
        pthread_mutex_lock(&family->lock);
        if (!parent_of(family)) break;
        pthread_mutex_unlock(&family->lock);
    }
    weft__retain(&family->references);
    return family;
}

void weft__family_unlock(weft__family *head) {
    if (!head) return;
    weft__store *store = head->freed;
    head->freed = NULL;
    pthread_mutex_unlock(&head->lock);
    weft__family_release(head);
    for (weft__store *next; store; store = next) {
        next = store->next;
        weft__store_free(store);
    }
    weft__loans_resume();
}
