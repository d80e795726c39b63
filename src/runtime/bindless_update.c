// Updates of a bindless array: uploading the slots that changed, and keeping what queued work may still find in them.
#include "runtime/bindless_slots.h"
#include "runtime/image.h"
#include "runtime/overtaking.h"
#include "runtime/stream.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_GAP = 8 }; // so few unchanged slots cost less to upload again than a second command would

// What an update command holds.
typedef struct update {
    weft__resource resource;
    weft_bindless_array *array; // held as a resource
    era *ended;
    unsigned char records[];
} update;

// ---- Eras ----

// A loop, since a chain is as long as the queue.
static void destroy_era(weft__resource *resource) {
    era *next;
    for (era *e = (era *)resource; e; e = next && weft__release(&next->resource.references) ? next : NULL) {
        next = e->next;
        for (size_t i = 0; i < e->retired_count; i++) weft__resource_release(&e->retired[i]->resource);
        weft__free(e->retired);
        weft__free(e);
    }
}

era *weft__era_create(void) {
    era *e = weft__allocate(sizeof *e);
    if (e) weft__resource_init(&e->resource, destroy_era);
    return e;
}

static void end_era(weft_bindless_array *array, era *ended) {
    pthread_mutex_lock(&array->lock);
    ended->is_over = true;
    era *former = array->oldest;
    while (array->oldest->is_over) array->oldest = array->oldest->next;
    weft__retain(&array->oldest->resource.references);
    pthread_mutex_unlock(&array->lock);
    weft__resource_release(&former->resource);
}

void weft__bindless_hold(weft_bindless_array *array, weft_stream *stream) {
    weft__stream_hold(stream, &array->resource);
    pthread_mutex_lock(&array->lock);
    weft__stream_hold(stream, &array->oldest->resource);
    pthread_mutex_unlock(&array->lock);
}

// ---- Updating. Both locks are held. ----

static weft__slot_texture texture_of(const weft_image *image, weft_sampler sampler) {
    return image ? weft__slot_texture_of(&image->shape, image->argument.texels.address, sampler)
                 : (weft__slot_texture){0};
}

static void write_record(const weft_bindless_array *array, const slot *s, unsigned char *to) {
    weft__slot record = {.image = texture_of(s->image, s->image_sampler),
                         .volume = texture_of(s->volume, s->volume_sampler)};
    if (s->buffer) record.buffer = weft__buffer_argument_of(s->buffer);
    record.image.has_handles = s->image && weft__image_handles(s->image, s->image_sampler, record.handles);
    memcpy(to, &record, array->stride);
}

static void note_uploaded(slot *s, era *ending) {
    weft__storage *recorded[ENTRY_COUNT] = {s->buffer ? s->buffer->storage : NULL, s->image ? s->image->storage : NULL,
                                            s->volume ? s->volume->storage : NULL};
    for (int kind = 0; kind < ENTRY_COUNT; kind++) {
        if (s->uploaded[kind] == recorded[kind]) continue;
        if (recorded[kind]) weft__retain(&recorded[kind]->handles);
        if (s->uploaded[kind]) ending->retired[ending->retired_count++] = weft__storage_retire(s->uploaded[kind]);
        s->uploaded[kind] = recorded[kind];
    }
    s->is_changed = false;
}

static int compare_indices(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

// Where the run of changed slots that ends before `end` in the sorted list begins.
static uint32_t run_before(const uint32_t *changed, uint32_t end, uint32_t gap) {
    uint32_t begin = end - 1;
    while (begin && changed[begin] - changed[begin - 1] <= gap + 1) begin--;
    return begin;
}

static size_t bytes_to_upload(const weft_bindless_array *array, uint32_t gap) {
    size_t count = 0;
    for (uint32_t end = array->changed_count, begin; end; end = begin) {
        begin = run_before(array->changed, end, gap);
        count += array->changed[end - 1] - array->changed[begin] + 1;
    }
    return count * array->stride;
}

// Each run leaves the list as it is queued, so after a failure the list has what the next update must still upload.
static weft_status upload_runs(weft_stream *stream, weft_bindless_array *array, uint32_t gap, unsigned char *records,
                               weft_error **error) {
    while (array->changed_count) {
        uint32_t begin = run_before(array->changed, array->changed_count, gap), first = array->changed[begin];
        size_t count = array->changed[array->changed_count - 1] - first + 1, stride = array->stride;
        for (size_t i = 0; i < count; i++) write_record(array, &array->slots[first + i], records + i * stride);
        weft__transfer run = {{.allocation = &array->table->allocation, .offset = first * stride},
                              {.host = records},
                              count * stride,
                              1,
                              1};
        weft_status status = weft__stream_transfer(stream, &run, error);
        if (status) return status;
        records += count * stride;
        while (array->changed_count > begin)
            note_uploaded(&array->slots[array->changed[--array->changed_count]], array->newest);
    }
    return WEFT_OK;
}

static void destroy_update(weft__resource *resource) {
    update *done = (update *)resource;
    end_era(done->array, done->ended);
    weft__resource_release(&done->array->resource);
    weft__free(done);
}

// A run may span `gap` slots that are not in the list. Sets `*queued` to what the stream must hold, also after a
// failure.
static weft_status queue_update(weft_stream *stream, weft_bindless_array *array, uint32_t gap, update **queued,
                                weft_error **error) {
    qsort(array->changed, array->changed_count, sizeof *array->changed, compare_indices);
    update *command = weft__allocate(sizeof *command + bytes_to_upload(array, gap));
    weft__storage **retired = weft__allocate((size_t)array->changed_count * ENTRY_COUNT * sizeof *retired);
    era *next = weft__era_create();
    if (!command || !retired || !next) {
        weft__free(command);
        weft__free(retired);
        weft__free(next);
        return weft__fail_memory(error);
    }
    weft__resource_init(&command->resource, destroy_update);
    weft__retain(&array->resource.references);
    command->array = array;
    command->ended = array->newest;
    array->newest->retired = retired;
    weft_status status = upload_runs(stream, array, gap, command->records, error);
    array->newest = array->newest->next = next;
    *queued = command;
    return status;
}

// ---- An update in a recording ----
// It uploads the slots as they were when it was recorded. They stay pending meanwhile, since it may be discarded.

typedef struct snapshot {
    weft__resource resource;
    weft_bindless_array *array; // a reference
    uint32_t count;
    uint32_t *indices, *spare; // one allocation
    slot slots[];              // of which only what was recorded counts
} snapshot;

static void destroy_snapshot(weft__resource *resource) {
    snapshot *taken = (snapshot *)resource;
    for (const slot *s = taken->slots; s < taken->slots + taken->count; s++) {
        weft_buffer_release(s->buffer);
        weft_image_release(s->image);
        weft_image_release(s->volume);
    }
    weft_bindless_array_release(taken->array);
    weft__free(taken);
}

static snapshot *take_snapshot(weft_bindless_array *array) {
    pthread_mutex_lock(&array->lock);
    size_t count = array->changed_count;
    snapshot *taken = weft__allocate(sizeof *taken + count * (sizeof(slot) + 2 * sizeof(uint32_t)));
    if (taken) {
        weft__resource_init(&taken->resource, destroy_snapshot);
        weft_bindless_array_retain(array);
        taken->array = array;
        taken->count = array->changed_count;
        taken->indices = memcpy(taken->slots + count, array->changed, count * sizeof(uint32_t));
        taken->spare = taken->indices + count;
        for (size_t i = 0; i < count; i++) {
            const slot *s = &array->slots[array->changed[i]];
            taken->slots[i] = *s;
            weft_buffer_retain(s->buffer);
            weft_image_retain(s->image);
            weft_image_retain(s->volume);
        }
    }
    pthread_mutex_unlock(&array->lock);
    return taken;
}

// Exchanges what is recorded in the two, and yields whether that differs.
static bool exchange(slot *a, slot *b) {
    slot former = *a;
    *a = (slot){b->buffer, b->image, b->volume, {0}, b->image_sampler, b->volume_sampler, former.is_changed};
    memcpy(a->uploaded, former.uploaded, sizeof a->uploaded);
    *b = former;
    return a->buffer != b->buffer || a->image != b->image || a->volume != b->volume ||
           a->image_sampler != b->image_sampler || a->volume_sampler != b->volume_sampler;
}

// Puts the snapshot in the slots for as long as the update takes. A slot that has changed since is then pending.
static weft_status queue_snapshot(weft_stream *stream, snapshot *taken, update **queued, weft_error **error) {
    weft_bindless_array *array = taken->array;
    uint32_t *pending = array->changed, pending_count = array->changed_count;
    for (uint32_t i = 0; i < taken->count; i++) exchange(&array->slots[taken->indices[i]], &taken->slots[i]);
    array->changed = memcpy(taken->spare, taken->indices, taken->count * sizeof(uint32_t));
    array->changed_count = taken->count;
    weft_status status = queue_update(stream, array, 0, queued, error);

    array->changed = pending;
    array->changed_count = 0;
    for (uint32_t i = 0; i < taken->count; i++) array->slots[taken->indices[i]].is_changed = false;
    for (uint32_t i = 0; i < pending_count; i++)
        if (array->slots[pending[i]].is_changed) pending[array->changed_count++] = pending[i];
    for (uint32_t i = 0; i < taken->count; i++) {
        slot *s = &array->slots[taken->indices[i]];
        s->is_changed = exchange(s, &taken->slots[i]) || status;
        if (s->is_changed) pending[array->changed_count++] = taken->indices[i];
    }
    return status;
}

// ---- The command ----

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error);

// `taken` is NULL for the changes that are pending now.
static weft_status submit(weft_stream *stream, weft_bindless_array *array, snapshot *taken, weft_error **error) {
    if (stream->recording) {
        weft__recorded command = {RECORDED_OTHER, "an update of a bindless array", run_recorded,
                                  .held = &taken->resource};
        return weft__record(stream, &command, error);
    }
    weft_status status = weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 1, error);
    if (status) return status;
    update *command = NULL;
    pthread_mutex_lock(&array->lock);
    if (taken && taken->count) status = queue_snapshot(stream, taken, &command, error);
    if (!taken && array->changed_count) status = queue_update(stream, array, LONGEST_GAP, &command, error);
    pthread_mutex_unlock(&array->lock);
    if (command) {
        weft__stream_hold(stream, &command->resource);
        weft__resource_release(&command->resource);
    }
    weft__stream_end(stream);
    if (!status && command) weft__warn_of_update(stream, array);
    return status;
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    snapshot *taken = (snapshot *)command->held;
    return submit(stream, taken->array, taken, error);
}

weft_status weft_stream_update_bindless_array(weft_stream *stream, weft_bindless_array *array, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !array) return weft__fail_null(error, __func__, stream ? "bindless array" : "stream");
    if (array->table->device != stream->device)
        return weft__fail_foreign(stream, array->table->device, array->table->title, error);
    if (!stream->recording) return submit(stream, array, NULL, error);
    snapshot *taken = take_snapshot(array);
    if (!taken) return weft__fail_memory(error);
    weft_status status = submit(stream, array, taken, error);
    weft__resource_release(&taken->resource);
    return status;
}
