// An accel's list of instances, and the changes that the host records in it.
#include "runtime/accel.h"

#include <math.h>
#include <string.h>

// ---- Lifetime ----

weft_accel *weft_accel_create(weft_device *device, const weft_accel_desc *desc, weft_error **error) {
    weft_accel_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_accel_desc, reserved), desc, "weft_accel_desc",
                        error) ||
        weft__check_reserved(local.reserved, "weft_accel_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    weft__storage *name = weft__storage_create(device, "accel", local.label, error);
    if (!name) return NULL;
    weft_accel *accel = weft__allocate(sizeof *accel);
    if (!accel) {
        weft__storage_release(name);
        weft__fail_memory(error);
        return NULL;
    }
    *accel =
        (weft_accel){.name = name, .label = local.label ? weft__duplicate(local.label) : NULL, .flags = local.flags};
    weft__references_init(&accel->references);
    pthread_mutex_init(&accel->build_lock, NULL);
    pthread_mutex_init(&accel->lock, NULL);
    if (!(local.label && !accel->label ? weft__fail_memory(error)
                                       : weft__check_build_flags(local.flags, name->title, error)))
        return accel;
    weft_accel_release(accel);
    return NULL;
}

void weft_accel_retain(weft_accel *accel) {
    if (accel) weft__retain(&accel->references);
}

void weft_accel_release(weft_accel *accel) {
    if (!accel || !weft__release(&accel->references)) return;
    for (uint32_t i = 0; i < accel->count; i++) weft_geometry_release(accel->instances[i].geometry);
    weft__free(accel->instances);
    weft__edition_retire(accel->edition);
    pthread_mutex_destroy(&accel->lock);
    pthread_mutex_destroy(&accel->build_lock);
    weft__storage_release(accel->name);
    weft__free(accel->label);
    weft__free(accel);
}

uint32_t weft_accel_instance_count(weft_accel *accel) {
    if (!accel) return 0;
    pthread_mutex_lock(&accel->lock);
    uint32_t count = accel->count;
    pthread_mutex_unlock(&accel->lock);
    return count;
}

// ---- Checks ----

static weft_status check_accel(const char *call, const weft_accel *accel, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    return accel ? WEFT_OK : weft__fail_null(error, call, "accel");
}

// The last row may be a little off, as that of a computed inverse is. A NaN there is let by, as the others are.
static weft_status read_transform(const weft_accel *accel, const float *columns, float rows[3][4], weft_error **error) {
    static const float identity[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}, slack = 0x1p-10F;
    if (!columns) columns = identity;
    bool is_projective = false, is_zero = true;
    for (int column = 0; column < 4; column++) {
        for (int row = 0; row < 3; row++) rows[row][column] = columns[4 * column + row];
        float last = columns[4 * column + 3], excess = last - identity[4 * column + 3];
        is_projective |= isfinite(last) && fabsf(excess) > slack;
        is_zero &= last == 0;
        if (!isfinite(last)) rows[0][column] = NAN;
    }
    if (is_zero) memset(rows, 0, 3 * sizeof *rows); // singular, whatever the rest is
    if (!is_projective || is_zero) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "a transform for %s has the last row (%g, %g, %g, %g) rather than (0, 0, 0, 1): its 16 floats go "
                      "column by column, with the translation in the last four",
                      accel->name->title, columns[3], columns[7], columns[11], columns[15]);
}

// Fills all but `changes`.
static weft_status describe(const char *call, const weft_accel *accel, weft_geometry *geometry, const float *transform,
                            weft__instance *instance, weft_error **error) {
    weft_status status = check_accel(call, accel, error);
    if (status) return status;
    if (!geometry) return weft__fail_null(error, call, "geometry");
    const weft__storage *name = geometry->name;
    if (name->device != accel->name->device)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s belongs to another device (%s) than %s does (%s)",
                          name->title, name->device->backend->name, accel->name->title,
                          accel->name->device->backend->name);
    *instance = (weft__instance){.geometry = geometry, .record = {.mask = WEFT__EVERY_MASK, .is_opaque = true}};
    return read_transform(accel, transform, instance->record.transform, error);
}

// Takes the lock, unless it fails.
static weft__instance *lock_instance(weft_accel *accel, uint32_t index, weft_error **error) {
    pthread_mutex_lock(&accel->lock);
    uint32_t count = accel->count;
    if (index < count) return &accel->instances[index];
    pthread_mutex_unlock(&accel->lock);
    weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "instance %u is out of range in %s, which has %u", index,
               accel->name->title, count);
    return NULL;
}

// ---- The list ----

// With the lock held.
static void put(weft_accel *accel, weft__instance *place, const weft__instance *instance) {
    *place = *instance;
    weft_geometry_retain(place->geometry);
    accel->change_count++;
    for (int field = 0; field < INSTANCE_FIELD_COUNT; field++) place->changes[field] = accel->change_count;
}

static weft_status make_room(weft_accel *accel, weft_error **error) {
    if (accel->count < accel->capacity) return WEFT_OK;
    if (accel->count == WEFT__MAX_INSTANCES)
        return weft__fail(error, WEFT_ERR_LIMIT, "%s has %d instances, which is the limit", accel->name->title,
                          WEFT__MAX_INSTANCES);
    bool grew = weft__reserve((void *)&accel->instances, &accel->capacity, accel->count + 1, sizeof *accel->instances);
    return grew ? WEFT_OK : weft__fail_memory(error);
}

uint32_t weft_accel_add(weft_accel *accel, weft_geometry *geometry, const float *transform, weft_error **error) {
    weft__instance instance;
    if (describe(__func__, accel, geometry, transform, &instance, error)) return WEFT_NO_INSTANCE;
    pthread_mutex_lock(&accel->lock);
    uint32_t index = make_room(accel, error) ? WEFT_NO_INSTANCE : accel->count++;
    if (index != WEFT_NO_INSTANCE) put(accel, &accel->instances[index], &instance);
    pthread_mutex_unlock(&accel->lock);
    return index;
}

weft_status weft_accel_replace(weft_accel *accel, uint32_t instance, weft_geometry *geometry, const float *transform,
                               weft_error **error) {
    weft__instance described;
    weft_status status = describe(__func__, accel, geometry, transform, &described, error);
    if (status) return status;
    weft__instance *place = lock_instance(accel, instance, error);
    if (!place) return WEFT_ERR_INVALID_ARGUMENT;
    weft_geometry *before = place->geometry;
    put(accel, place, &described);
    pthread_mutex_unlock(&accel->lock);
    weft_geometry_release(before);
    return WEFT_OK;
}

weft_status weft_accel_remove_last(weft_accel *accel, weft_error **error) {
    weft_status status = check_accel(__func__, accel, error);
    if (status) return status;
    pthread_mutex_lock(&accel->lock);
    weft_geometry *geometry = accel->count ? accel->instances[--accel->count].geometry : NULL;
    pthread_mutex_unlock(&accel->lock);
    if (!geometry)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s has no instance to remove", accel->name->title);
    weft_geometry_release(geometry);
    return WEFT_OK;
}

// ---- Fields ----

void weft__copy_field(weft__instance_record *to, const weft__instance_record *from, int field) {
    if (field == FIELD_TRANSFORM) memcpy(to->transform, from->transform, sizeof to->transform);
    if (field == FIELD_MASK) to->mask = from->mask;
    if (field == FIELD_OPACITY) to->is_opaque = from->is_opaque;
    if (field == FIELD_USER_ID) to->user_id = from->user_id;
}

static weft_status set(const char *call, weft_accel *accel, uint32_t index, int field,
                       const weft__instance_record *from, weft_error **error) {
    weft_status status = check_accel(call, accel, error);
    if (status) return status;
    weft__instance *instance = lock_instance(accel, index, error);
    if (!instance) return WEFT_ERR_INVALID_ARGUMENT;
    weft__copy_field(&instance->record, from, field);
    instance->changes[field] = ++accel->change_count;
    pthread_mutex_unlock(&accel->lock);
    return WEFT_OK;
}

weft_status weft_accel_set_transform(weft_accel *accel, uint32_t instance, const float *transform, weft_error **error) {
    weft__instance_record record;
    weft_status status = check_accel(__func__, accel, error);
    if (!status) status = read_transform(accel, transform, record.transform, error);
    return status ? status : set(__func__, accel, instance, FIELD_TRANSFORM, &record, error);
}

weft_status weft_accel_set_mask(weft_accel *accel, uint32_t instance, uint32_t mask, weft_error **error) {
    weft_status status = check_accel(__func__, accel, error);
    if (status) return status;
    if (mask > WEFT__EVERY_MASK)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the mask 0x%X for instance %u of %s has more than 8 bits",
                          mask, instance, accel->name->title);
    return set(__func__, accel, instance, FIELD_MASK, &(weft__instance_record){.mask = mask}, error);
}

weft_status weft_accel_set_opaque(weft_accel *accel, uint32_t instance, weft_bool opaque, weft_error **error) {
    return set(__func__, accel, instance, FIELD_OPACITY, &(weft__instance_record){.is_opaque = opaque != 0}, error);
}

weft_status weft_accel_set_user_id(weft_accel *accel, uint32_t instance, uint32_t user_id, weft_error **error) {
    return set(__func__, accel, instance, FIELD_USER_ID, &(weft__instance_record){.user_id = user_id}, error);
}
