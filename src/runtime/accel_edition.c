// Builds and updates of an accel, each of which makes an edition from the host's list and from what kernels have set.
#include "runtime/accel.h"
#include "runtime/overtaking.h"
#include "runtime/stream.h"

#include <string.h>

// ---- Editions ----

static void destroy_edition(weft__resource *resource) {
    weft__edition *edition = (weft__edition *)resource;
    weft__resource_release(&edition->storage->resource);
    weft__resource_release(&edition->scene->resource);
    weft__free(edition);
}

weft__edition *weft__accel_edition(weft_accel *accel) {
    pthread_mutex_lock(&accel->lock);
    weft__edition *edition = accel->edition;
    if (edition) weft__retain(&edition->resource.references);
    pthread_mutex_unlock(&accel->lock);
    return edition;
}

void weft__edition_retire(weft__edition *edition) {
    if (!edition) return;
    atomic_store(&edition->is_replaced, true);
    weft__storage_release(edition->storage);
    weft__storage_release(edition->scene->storage);
    weft__resource_release(&edition->resource);
}

static weft__buffer_argument whole(const weft__storage *storage) {
    return (weft__buffer_argument){storage->allocation.address, storage->allocation.size};
}

weft__accel_argument weft__accel_argument_of(const weft__edition *edition) {
    return (weft__accel_argument){whole(edition->storage), whole(edition->scene->storage),
                                  .instance_count = edition->count};
}

// ---- Orders ----

// A build or an update, with the host's list as it was at the call. A recording keeps one.
typedef struct order {
    weft__references references;
    weft_accel *accel;
    bool builds;
    uint32_t count;
    weft__instance instances[];
} order;

static order *take_order(weft_accel *accel, bool builds) {
    pthread_mutex_lock(&accel->lock);
    order *o = weft__reallocate(NULL, sizeof *o + accel->count * sizeof(weft__instance));
    if (o) {
        *o = (order){.accel = accel, .builds = builds, .count = accel->count};
        weft__references_init(&o->references);
        weft_accel_retain(accel);
        for (uint32_t i = 0; i < o->count; i++) {
            o->instances[i] = accel->instances[i];
            weft_geometry_retain(o->instances[i].geometry);
        }
    }
    pthread_mutex_unlock(&accel->lock);
    return o;
}

static void release_order(void *handle) {
    order *o = handle;
    if (!weft__release(&o->references)) return;
    for (uint32_t i = 0; i < o->count; i++) weft_geometry_release(o->instances[i].geometry);
    weft_accel_release(o->accel);
    weft__free(o);
}

// ---- Carrying one out ----

// The edition that a new one follows.
typedef struct precedent {
    weft__edition *edition;         // a reference, or NULL
    weft__instance_record *records; // as kernels have left them; NULL if none can have set any
} precedent;

static void merge(const order *o, const precedent *last, weft__edition *edition, weft__instance_record *records) {
    for (uint32_t i = 0; i < o->count; i++) {
        weft__instance *instance = &edition->instances[i];
        *instance = o->instances[i];
        instance->geometry = NULL;
        const weft__instance *old = last->edition && i < last->edition->count ? &last->edition->instances[i] : NULL;
        for (int field = 0; old && field < INSTANCE_FIELD_COUNT; field++)
            if (instance->changes[field] == old->changes[field])
                weft__copy_field(&instance->record, last->records ? &last->records[i] : &old->record, field);
        records[i] = instance->record;
    }
}

// With a handle to its storage. Before the first build, rays see no instance.
static weft__scene *scene_for(const order *o, const precedent *last, const weft__instance_record *records,
                              weft_error **error) {
    weft__scene *scene = last->edition ? last->edition->scene : NULL;
    if (o->builds || !scene)
        return weft__scene_build(o->accel, o->instances, records, o->builds ? o->count : 0, scene, error);
    weft__retain(&scene->resource.references);
    weft__retain(&scene->storage->handles);
    return scene;
}

static weft__edition *make_edition(const order *o, const precedent *last, weft_error **error) {
    size_t size = (o->count ? o->count : 1) * sizeof(weft__instance_record);
    weft__edition *edition = weft__allocate(sizeof *edition + o->count * sizeof(weft__instance));
    weft__instance_record *records = weft__allocate(size);
    if (edition && records) {
        merge(o, last, edition, records);
        edition->storage = weft__accel_storage(o->accel, size, records, error);
        if (edition->storage) edition->scene = scene_for(o, last, records, error);
    } else {
        weft__fail_memory(error);
    }
    weft__free(records);
    if (edition && edition->scene) {
        weft__resource_init(&edition->resource, destroy_edition);
        weft__retain(&edition->storage->resource.references);
        edition->count = o->count;
        return edition;
    }
    if (edition && edition->storage) weft__storage_release(edition->storage);
    weft__free(edition);
    return NULL;
}

// Yields false if another thread's edition has come between, and nothing was done.
static bool publish(const order *o, const precedent *last, weft_error **error) {
    weft_accel *accel = o->accel;
    pthread_mutex_lock(&accel->build_lock);
    bool is_next = accel->edition == last->edition;
    weft__edition *edition = is_next ? make_edition(o, last, error) : NULL;
    if (edition) {
        pthread_mutex_lock(&accel->lock);
        accel->edition = edition;
        pthread_mutex_unlock(&accel->lock);
        weft__edition_retire(last->edition);
    }
    pthread_mutex_unlock(&accel->build_lock);
    return is_next;
}

static weft_status read_back(weft_stream *stream, precedent *last, weft_error **error) {
    const weft__edition *edition = last->edition;
    if (!edition || !edition->count || !atomic_load(&edition->may_be_set)) return WEFT_OK;
    weft__stretch records = {edition->storage, 0, edition->storage->allocation.size};
    return weft__stream_fetch(stream, 1, &records, (void **)&last->records, error);
}

// With no `recorded` order it takes the list as it is once it knows the edition to follow. An older list would undo
// what another thread has built meanwhile.
static weft_status carry_out(weft_stream *stream, weft_accel *accel, bool builds, const order *recorded,
                             weft_error **error) {
    weft_error *cause = NULL;
    for (bool is_done = false; !is_done;) {
        precedent last = {.edition = weft__accel_edition(accel)};
        order *own = recorded ? NULL : take_order(accel, builds);
        if (!recorded && !own) weft__fail_memory(&cause);
        is_done =
            (!recorded && !own) || read_back(stream, &last, &cause) || publish(own ? own : recorded, &last, &cause);
        if (is_done && !cause) weft__warn_of_build(stream, accel, last.edition);
        if (own) release_order(own);
        weft__free(last.records);
        if (last.edition) weft__resource_release(&last.edition->resource);
    }
    return cause ? weft__fail_while(error, cause, "cannot %s %s", builds ? "build" : "update", accel->name->title)
                 : WEFT_OK;
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error);

// Takes the reference.
static weft_status record(weft_stream *stream, order *o, weft_error **error) {
    weft__recorded command = {RECORDED_OTHER, o->builds ? "the build of an accel" : "the update of an accel",
                              run_recorded, .handle = o, .release = release_order};
    return weft__record(stream, &command, error);
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    order *o = command->handle;
    weft_status status = weft__check_build(stream, o->accel->name, WEFT_PREFER_UPDATE, error);
    if (status) return status;
    if (!stream->recording) return carry_out(stream, o->accel, o->builds, o, error);
    weft__retain(&o->references);
    return record(stream, o, error);
}

static weft_status submit(const char *call, weft_stream *stream, weft_accel *accel, bool builds,
                          weft_build_request request, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !accel) return weft__fail_null(error, call, stream ? "accel" : "stream");
    weft_status status = weft__check_build(stream, accel->name, request, error);
    if (status) return status;
    if (!stream->recording) return carry_out(stream, accel, builds, NULL, error);
    order *o = take_order(accel, builds);
    return o ? record(stream, o, error) : weft__fail_memory(error);
}

weft_status weft_stream_update_instance_buffer(weft_stream *stream, weft_accel *accel, weft_error **error) {
    return submit(__func__, stream, accel, false, WEFT_PREFER_UPDATE, error);
}

// The top tree is small, so it is built afresh whatever is asked.
weft_status weft_stream_build_accel(weft_stream *stream, weft_accel *accel, weft_build_request request,
                                    weft_error **error) {
    return submit(__func__, stream, accel, true, request, error);
}
