// The state of a bindless array.
//
// A dispatch cannot afford to hold every resource in the array. It holds the array, which has those that are in it now,
// and a chain of eras, which have those that updates took out. An era ends with an update, and holds the next one. The
// array points at the oldest era whose update is unfinished, so what an era has goes once that update is done, along
// with every dispatch that was submitted before then, on whatever stream.
#ifndef WEFT_RUNTIME_BINDLESS_SLOTS_H
#define WEFT_RUNTIME_BINDLESS_SLOTS_H

#include "runtime/bindless.h"

typedef enum entry_kind { ENTRY_BUFFER, ENTRY_IMAGE, ENTRY_VOLUME, ENTRY_COUNT } entry_kind;

// Its pointers are references.
typedef struct slot {
    weft_buffer *buffer; // as last recorded
    weft_image *image, *volume;
    weft__storage *uploaded[ENTRY_COUNT]; // what the device has, once the queued updates are done
    uint8_t image_sampler, volume_sampler;
    bool is_changed;
} slot;

typedef struct era {
    weft__resource resource;
    struct era *next; // a reference
    bool is_over;
    size_t retired_count;
    weft__storage **retired; // held as resources
} era;

struct weft_bindless_array {
    weft__resource resource;
    weft__references handles; // which share one reference to the resource
    weft__storage *table;
    uint32_t slot_count, stride;
    _Atomic uint32_t storages;
    struct weft__commitment *commitments; // overtaking.c's, under the schedule's lock

    pthread_mutex_t lock; // guards the rest, and is taken after a stream's
    slot *slots;
    uint32_t used_end; // no slot from here on was ever set
    uint32_t *changed, changed_count;
    era *oldest, *newest; // the first is a reference
};

era *weft__era_create(void); // NULL if memory ran out

// Turns a handle's reference into one that only queued work keeps.
static inline weft__storage *weft__storage_retire(weft__storage *storage) {
    weft__retain(&storage->resource.references);
    weft__storage_release(storage);
    return storage;
}

#endif
