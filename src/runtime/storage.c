// The device memory behind every kind of resource.
#include "runtime/image.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

// Queued commands may hold one part in this many of the device's memory after its buffers were released. Past that,
// an allocation waits for them: a host would otherwise promise memory until the process was killed.
enum { RELEASED_SHARE = 16 };

static void deallocate(weft__storage *storage) {
    weft_device *device = storage->device;
    if (storage->textures) weft__free_handles(storage);
    if (storage->was_exported && device->backend->wait_for_all) device->backend->wait_for_all(device->native);
    if (storage->allocation.size) device->backend->deallocate(device->native, &storage->allocation);
    atomic_fetch_sub_explicit(&device->released_bytes, storage->allocation.size, memory_order_relaxed);
}

static void destroy_storage(weft__resource *resource) {
    weft__storage *storage = (weft__storage *)resource;
    weft__loan *loan = storage->loan;
    if (!storage->is_wrapped) deallocate(storage);
    weft__free(storage);
    weft__loan_return(loan);
}

void weft__storage_release(weft__storage *storage) {
    if (!weft__release(&storage->handles)) return;
    weft_device *device = storage->device;
    if (!storage->is_wrapped)
        atomic_fetch_add_explicit(&device->released_bytes, storage->allocation.size, memory_order_relaxed);
    weft__resource_release(&storage->resource);
    weft_device_release(device);
}

weft__storage *weft__storage_create(weft_device *device, const char *noun, const char *label, weft_error **error) {
    size_t size = sizeof "an unnamed " + strlen(noun) + (label ? strlen(label) : 0);
    weft__storage *storage = weft__allocate(sizeof *storage + size);
    if (!storage) {
        weft__fail_memory(error);
        return NULL;
    }
    // Not snprintf(), which would take longer than all the rest of wrapping a pointer.
    if (label)
        stpcpy(stpcpy(stpcpy(stpcpy(storage->title, noun), " '"), label), "'");
    else
        stpcpy(stpcpy(storage->title, "an unnamed "), noun);
    weft__resource_init(&storage->resource, destroy_storage);
    weft__references_init(&storage->handles);
    weft_device_retain(device);
    storage->device = device;
    return storage;
}

weft_status weft__storage_allocate(weft__storage *storage, uint64_t size, const void *data, weft_error **error) {
    weft_device *device = storage->device;
    uint64_t most = device->backend->query(device->native, WEFT_CAP_MAX_BUFFER_SIZE);
    if (most && size > most)
        return weft__fail_past(error, WEFT_CAP_MAX_BUFFER_SIZE, most, "%s needs %" PRIu64 " bytes", storage->title,
                               size);
    if (atomic_load_explicit(&device->released_bytes, memory_order_relaxed) > device->memory_size / RELEASED_SHARE)
        weft__drain_streams(device);
    weft_error *cause = NULL;
    weft_status status = device->backend->allocate(device->native, size, data, &storage->allocation, &cause);
    weft__attachment *arrays = status == WEFT_ERR_OUT_OF_MEMORY ? atomic_load(&device->arrays) : NULL;
    if ((arrays && arrays->trim(arrays)) ||
        (status == WEFT_ERR_OUT_OF_MEMORY && atomic_load_explicit(&device->released_bytes, memory_order_relaxed))) {
        weft_error_release(cause);
        cause = NULL;
        weft__drain_streams(device);
        status = device->backend->allocate(device->native, size, data, &storage->allocation, &cause);
    }
    storage->allocation.title = storage->title;
    if (!status) return WEFT_OK;
    storage->allocation = (weft__allocation){0};
    return weft__fail_while(error, cause, "cannot allocate %" PRIu64 " bytes for %s on %s", size, storage->title,
                            device->backend->name);
}
