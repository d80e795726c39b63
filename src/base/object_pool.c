// Slots are cut from runs that an arena provides, and a free slot holds the address of the next.
#include "base/error.h"
#include "base/poison.h"
#include "base/references.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>
#include <weft/pool.h>

enum { LARGEST_OBJECT = 1 << 30, LARGEST_ALIGNMENT = 1 << 16, FIRST_RUN = 1 << 10, LARGEST_RUN = 1 << 18 };

struct weft_pool {
    weft__references references;
    size_t object_size, alignment, stride;
    bool locked;

    pthread_mutex_t lock;
    weft__arena arena;
    void *first_free;
    char *next, *end; // the slots that have never been used
    size_t run_size;
};

static weft_status check(const weft_pool_desc *desc, weft_error **error) {
    if (!desc->object_size) return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_pool_desc.object_size is 0");
    if (desc->object_size > LARGEST_OBJECT)
        return weft__fail(error, WEFT_ERR_LIMIT, "weft_pool_desc.object_size is %" PRIu64 ", and the limit is %d",
                          desc->object_size, LARGEST_OBJECT);
    if ((desc->alignment & (desc->alignment - 1)) || desc->alignment > LARGEST_ALIGNMENT)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "weft_pool_desc.alignment is %u, which is not a power of two up to %d", desc->alignment,
                          LARGEST_ALIGNMENT);
    return WEFT_OK;
}

weft_pool *weft_pool_create(const weft_pool_desc *desc, weft_error **error) {
    weft_pool_desc local;
    size_t first_size = offsetof(weft_pool_desc, unlocked) + sizeof local.unlocked;
    if (weft__pending(error) || weft__read_desc(&local, sizeof local, first_size, desc, "weft_pool_desc", error) ||
        check(&local, error))
        return NULL;
    weft_pool *pool = weft__allocate(sizeof *pool);
    if (!pool) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&pool->references);
    pthread_mutex_init(&pool->lock, NULL);
    // A type's alignment divides its size.
    size_t alignment = local.alignment ? local.alignment : local.object_size % 16 ? alignof(void *) : 16;
    pool->alignment = alignment < sizeof(void *) ? sizeof(void *) : alignment;
    pool->object_size = local.object_size;
    pool->stride = weft__align_up(local.object_size + WEFT__GUARD, pool->alignment);
    pool->locked = !local.unlocked;
    pool->run_size = FIRST_RUN;
    return pool;
}

static bool grow(weft_pool *pool) {
    size_t size = (pool->run_size + pool->stride - 1) / pool->stride * pool->stride;
    char *run = weft__arena_allocate(&pool->arena, 1, size + pool->alignment - 1);
    if (!run) return false;
    pool->next = run + (weft__align_up((uintptr_t)run, pool->alignment) - (uintptr_t)run);
    pool->end = pool->next + size;
    ASAN_POISON_MEMORY_REGION(pool->next, size);
    if (pool->run_size < LARGEST_RUN) pool->run_size *= 2;
    return true;
}

static void *take_slot(weft_pool *pool) {
    void *slot = pool->first_free;
    if (slot) {
        ASAN_UNPOISON_MEMORY_REGION(slot, sizeof(void *));
        memcpy(&pool->first_free, slot, sizeof(void *));
        ASAN_POISON_MEMORY_REGION(slot, sizeof(void *));
    } else if (pool->next != pool->end || grow(pool)) {
        slot = pool->next;
        pool->next += pool->stride;
    }
    return slot;
}

void *weft_pool_allocate(weft_pool *pool, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!pool) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s() was given no pool", __func__);
        return NULL;
    }
    if (pool->locked) pthread_mutex_lock(&pool->lock);
    void *object = take_slot(pool);
    if (pool->locked) pthread_mutex_unlock(&pool->lock);
    if (!object) {
        weft__fail_memory(error);
        return NULL;
    }
    ASAN_UNPOISON_MEMORY_REGION(object, pool->object_size);
    return memset(object, 0, pool->object_size);
}

void weft_pool_free(weft_pool *pool, void *object) {
    if (!pool || !object) return;
    if (pool->object_size < sizeof(void *)) ASAN_UNPOISON_MEMORY_REGION(object, sizeof(void *));
    if (pool->locked) pthread_mutex_lock(&pool->lock);
    memcpy(object, &pool->first_free, sizeof(void *));
    ASAN_POISON_MEMORY_REGION(object, pool->stride);
    pool->first_free = object;
    if (pool->locked) pthread_mutex_unlock(&pool->lock);
}

void weft_pool_retain(weft_pool *pool) {
    if (pool) weft__retain(&pool->references);
}

void weft_pool_release(weft_pool *pool) {
    if (!pool || !weft__release(&pool->references)) return;
    weft__arena_free(&pool->arena);
    pthread_mutex_destroy(&pool->lock);
    weft__free(pool);
}
