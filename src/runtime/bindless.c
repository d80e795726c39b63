// Bindless arrays. The host records what each slot should hold, and an update uploads the slots that changed
// (bindless_update.c).
#include "runtime/bindless_slots.h"

#include "runtime/image.h"
#include "runtime/stream.h"

enum { DEFAULT_SLOTS = 1 << 16 };

// ---- Lifetime ----

static void destroy_array(weft__resource *resource) {
    weft_bindless_array *array = (weft_bindless_array *)resource;
    for (const slot *s = array->slots; s < array->slots + array->used_end; s++)
        for (int kind = 0; kind < ENTRY_COUNT; kind++)
            if (s->uploaded[kind]) weft__resource_release(&s->uploaded[kind]->resource);
    if (array->oldest) weft__resource_release(&array->oldest->resource);
    weft__resource_release(&array->table->resource);
    pthread_mutex_destroy(&array->lock);
    weft__free(array->slots);
    weft__free(array->changed);
    weft__free(array);
}

static weft_status allocate_table(weft__storage *table, uint32_t slot_count, uint32_t stride, weft_error **error) {
    if (slot_count > WEFT__MAX_SLOTS)
        return weft__fail(error, WEFT_ERR_LIMIT, "%s has %u slots, past the limit of %u", table->title, slot_count,
                          WEFT__MAX_SLOTS);
    size_t size = (size_t)slot_count * stride;
    void *zeros = weft__allocate(size);
    weft_status status = zeros ? weft__storage_allocate(table, size, zeros, error) : weft__fail_memory(error);
    weft__free(zeros);
    return status;
}

weft_bindless_array *weft_bindless_array_create(weft_device *device, const weft_bindless_array_desc *desc,
                                                weft_error **error) {
    weft_bindless_array_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_bindless_array_desc, reserved), desc,
                        "weft_bindless_array_desc", error) ||
        weft__check_reserved(local.reserved, "weft_bindless_array_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    weft__storage *table = weft__storage_create(device, "bindless array", local.label, error);
    if (!table) return NULL;
    uint32_t slot_count = local.slot_count ? local.slot_count : DEFAULT_SLOTS;
    uint32_t stride = weft__slot_stride(device->native->processor.target.texture_units);
    weft_bindless_array *array = NULL;
    if (!allocate_table(table, slot_count, stride, error) && !(array = weft__allocate(sizeof *array)))
        weft__fail_memory(error);
    if (!array) {
        weft__storage_release(table);
        return NULL;
    }
    weft__resource_init(&array->resource, destroy_array);
    weft__references_init(&array->handles);
    pthread_mutex_init(&array->lock, NULL);
    array->table = table;
    array->slot_count = slot_count;
    array->stride = stride;
    array->slots = weft__allocate(slot_count * sizeof *array->slots);
    array->changed = weft__allocate(slot_count * sizeof *array->changed);
    array->oldest = array->newest = weft__era_create();
    if (array->slots && array->changed && array->oldest) return array;
    weft_bindless_array_release(array);
    weft__fail_memory(error);
    return NULL;
}

void weft_bindless_array_retain(weft_bindless_array *array) {
    if (array) weft__retain(&array->handles);
}

void weft_bindless_array_release(weft_bindless_array *array) {
    if (!array || !weft__release(&array->handles)) return;
    for (uint32_t i = 0; i < array->used_end; i++) {
        const slot *s = &array->slots[i];
        weft_buffer_release(s->buffer);
        weft_image_release(s->image);
        weft_image_release(s->volume);
        for (int kind = 0; kind < ENTRY_COUNT; kind++)
            if (s->uploaded[kind]) weft__storage_retire(s->uploaded[kind]);
    }
    weft__storage *table = array->table;
    weft__retain(&table->resource.references);
    weft__resource_release(&array->resource);
    weft__storage_release(table);
}

uint32_t weft_bindless_array_slot_count(const weft_bindless_array *array) { return array ? array->slot_count : 0; }

weft__storage *weft__bindless_table(const weft_bindless_array *array) { return array->table; }

weft__resource *weft__bindless_resource(weft_bindless_array *array) { return &array->resource; }

uint32_t weft__bindless_storages(const weft_bindless_array *array) {
    return atomic_load_explicit(&array->storages, memory_order_relaxed);
}

weft__bindless_argument weft__bindless_argument_of(const weft_bindless_array *array) {
    return (weft__bindless_argument){.slots = {array->table->allocation.address, array->table->allocation.size},
                                     .slot_count = array->slot_count,
                                     .stride = array->stride};
}

// ---- Recording ----

// `placed` is NULL for a removal.
static weft_status check_change(const char *call, const weft_bindless_array *array, uint32_t index,
                                const weft__storage *placed, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!array) return weft__fail_null(error, call, "bindless array");
    const weft__storage *table = array->table;
    if (index >= array->slot_count)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "slot %u is out of range in %s, which has %u", index,
                          table->title, array->slot_count);
    if (placed && placed->device != table->device)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s belongs to another device (%s) than %s does (%s)",
                          placed->title, placed->device->backend->name, table->title, table->device->backend->name);
    return WEFT_OK;
}

static void record(weft_bindless_array *array, uint32_t index, entry_kind kind, weft_buffer *buffer, weft_image *image,
                   weft_sampler sampler) {
    weft_buffer_retain(buffer);
    weft_image_retain(image);
    if (image) atomic_fetch_or(&array->storages, weft__storage_bit(image->shape.storage));

    pthread_mutex_lock(&array->lock);
    slot *s = &array->slots[index], former = *s;
    if (kind == ENTRY_BUFFER) s->buffer = buffer;
    if (kind == ENTRY_IMAGE) s->image = image, s->image_sampler = (uint8_t)sampler;
    if (kind == ENTRY_VOLUME) s->volume = image, s->volume_sampler = (uint8_t)sampler;
    if (!s->is_changed) array->changed[array->changed_count++] = index;
    s->is_changed = true;
    if (index >= array->used_end) array->used_end = index + 1;
    pthread_mutex_unlock(&array->lock);

    if (kind == ENTRY_BUFFER)
        weft_buffer_release(former.buffer);
    else
        weft_image_release(kind == ENTRY_IMAGE ? former.image : former.volume);
}

weft_status weft_bindless_array_set_buffer(weft_bindless_array *array, uint32_t index, weft_buffer *buffer,
                                           weft_error **error) {
    weft_status status = check_change(__func__, array, index, buffer ? buffer->storage : NULL, error);
    if (status) return status;
    if (!buffer) return weft__fail_null(error, __func__, "buffer");
    if (buffer->is_read_only)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "%s is read-only, and kernels may write to whatever is in %s", buffer->storage->title,
                          array->table->title);
    record(array, index, ENTRY_BUFFER, buffer, NULL, 0);
    return WEFT_OK;
}

static weft_status set_texture(const char *call, weft_bindless_array *array, uint32_t index, entry_kind kind,
                               weft_image *image, weft_sampler sampler, weft_error **error) {
    weft_status status = check_change(call, array, index, image ? image->storage : NULL, error);
    if (status) return status;
    if (!image) return weft__fail_null(error, call, kind == ENTRY_IMAGE ? "image" : "volume");
    const weft_type *wanted =
        kind == ENTRY_IMAGE ? weft_image_type(WEFT_SCALAR_FLOAT) : weft_volume_type(WEFT_SCALAR_FLOAT);
    if (image->type != wanted)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "slot %u of %s takes type '%s', but %s has type '%s'",
                          index, array->table->title, weft_type_name(wanted), image->storage->title,
                          weft_type_name(image->type));
    if (sampler >= WEFT__SAMPLER_COUNT)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "slot %u of %s was given %u, which is not a sampler", index,
                          array->table->title, sampler);
    record(array, index, kind, NULL, image, sampler);
    return WEFT_OK;
}

weft_status weft_bindless_array_set_image(weft_bindless_array *array, uint32_t index, weft_image *image,
                                          weft_sampler sampler, weft_error **error) {
    return set_texture(__func__, array, index, ENTRY_IMAGE, image, sampler, error);
}

weft_status weft_bindless_array_set_volume(weft_bindless_array *array, uint32_t index, weft_image *volume,
                                           weft_sampler sampler, weft_error **error) {
    return set_texture(__func__, array, index, ENTRY_VOLUME, volume, sampler, error);
}

static weft_status remove_entry(const char *call, weft_bindless_array *array, uint32_t index, entry_kind kind,
                                weft_error **error) {
    weft_status status = check_change(call, array, index, NULL, error);
    if (!status) record(array, index, kind, NULL, NULL, 0);
    return status;
}

weft_status weft_bindless_array_remove_buffer(weft_bindless_array *array, uint32_t index, weft_error **error) {
    return remove_entry(__func__, array, index, ENTRY_BUFFER, error);
}

weft_status weft_bindless_array_remove_image(weft_bindless_array *array, uint32_t index, weft_error **error) {
    return remove_entry(__func__, array, index, ENTRY_IMAGE, error);
}

weft_status weft_bindless_array_remove_volume(weft_bindless_array *array, uint32_t index, weft_error **error) {
    return remove_entry(__func__, array, index, ENTRY_VOLUME, error);
}
