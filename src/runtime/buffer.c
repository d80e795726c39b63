// Buffers: handles to a storage or to the user's memory, and views of them.
#include "runtime/image.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

static const weft__element untyped = {.size = 1, .alignment = 1};

weft__element weft__element_of(const weft_type *type) {
    if (!type) return untyped;
    weft__element element = {.size = weft_type_size(type),
                             .fingerprint = weft__type_fingerprint(type),
                             .alignment = weft_type_alignment(type),
                             .typed = true};
    if (!weft_type_is_basic(type)) return element;
    element.scalar = (uint8_t)weft_type_scalar(type);
    element.rows = (uint8_t)weft_type_count(type);
    element.columns = weft_type_is_matrix(type, 0) ? element.rows : 1;
    return element;
}

// ---- Handles ----

static weft_buffer *new_handle(weft__storage *storage, uint64_t offset, uint64_t size, weft__element element,
                               const char *element_name, weft_error **error) {
    size_t name_size = element_name ? strlen(element_name) + 1 : 1;
    weft_buffer *buffer = weft__allocate(sizeof *buffer + name_size);
    if (!buffer) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&buffer->references);
    weft__retain(&storage->handles);
    buffer->storage = storage;
    buffer->offset = offset;
    buffer->size = size;
    buffer->element = element;
    buffer->is_read_only = storage->is_read_only;
    if (element_name) memcpy(buffer->element_name, element_name, name_size);
    return buffer;
}

weft_buffer *weft__buffer_over(weft__storage *storage, uint64_t offset, uint64_t size, weft_error **error) {
    return new_handle(storage, offset, size, untyped, NULL, error);
}

static weft_status check_element(const weft_type *type, const char *title, weft_error **error) {
    if (!type || (weft_type_kind(type) < WEFT_KIND_POINTER && weft_type_size(type))) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s cannot hold elements of type '%s'", title,
                      weft_type_name(type));
}

static weft_status find_size(const weft_buffer_desc *desc, const char *title, uint64_t *size, weft_error **error) {
    weft_status status = check_element(desc->element, title, error);
    if (status) return status;
    uint64_t element_size = desc->element ? weft_type_size(desc->element) : 1;
    if (!desc->size && !desc->count)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s is empty: give it a size or a count", title);
    if (desc->count > UINT64_MAX / element_size)
        return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY,
                          "cannot allocate %" PRIu64 " elements of %" PRIu64 " bytes for %s", desc->count, element_size,
                          title);
    *size = desc->size ? desc->size : desc->count * element_size;
    if (desc->count && *size != desc->count * element_size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "%s has a size of %" PRIu64 " bytes, but its count of %" PRIu64 " makes %" PRIu64, title,
                          *size, desc->count, desc->count * element_size);
    if (*size % element_size)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "%s has a size of %" PRIu64 " bytes, which is not whole elements of type '%s' (%" PRIu64
                          " bytes)",
                          title, *size, weft_type_name(desc->element), element_size);
    return WEFT_OK;
}

// Rounds `*size` up to whole words, with zeros after any `data`.
static weft_status allocate_words(weft__storage *storage, uint64_t *size, const void *data, weft_error **error) {
    uint64_t given = *size;
    if (given <= UINT64_MAX - sizeof(uint32_t)) *size = weft__align_up(given, sizeof(uint32_t));
    if (!data || *size == given) return weft__storage_allocate(storage, *size, data, error);
    void *padded = weft__allocate(*size);
    weft_status status =
        padded ? weft__storage_allocate(storage, *size, memcpy(padded, data, given), error) : weft__fail_memory(error);
    weft__free(padded);
    return status;
}

static weft_buffer *create(const char *call, weft_device *device, const weft_buffer_desc *desc, bool of_bytes,
                           weft_error **error) {
    weft_buffer_desc local;
    if (weft__pending(error) || weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_buffer_desc, data), desc,
                                                "weft_buffer_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, call, "device");
        return NULL;
    }
    weft__storage *storage = weft__storage_create(device, of_bytes ? "byte buffer" : "buffer", local.label, error);
    if (!storage) return NULL;
    uint64_t size = 0;
    weft_status status = of_bytes && local.element ? weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                                                                "%s cannot have elements of type '%s', or of any other",
                                                                storage->title, weft_type_name(local.element))
                                                   : find_size(&local, storage->title, &size, error);
    if (!status)
        status = of_bytes ? allocate_words(storage, &size, local.data, error)
                          : weft__storage_allocate(storage, size, local.data, error);
    weft_buffer *buffer =
        status ? NULL
               : new_handle(storage, 0, size, weft__element_of(local.element), weft_type_name(local.element), error);
    weft__storage_release(storage);
    return buffer;
}

weft_buffer *weft_buffer_create(weft_device *device, const weft_buffer_desc *desc, weft_error **error) {
    return create(__func__, device, desc, false, error);
}

weft_buffer *weft_byte_buffer_create(weft_device *device, const weft_buffer_desc *desc, weft_error **error) {
    return create(__func__, device, desc, true, error);
}

// ---- The user's memory ----

// `what` and `title` make the subject of the message.
static weft_status check_memory(const weft_device *device, weft_memory memory, const char *what, const char *title,
                                weft_error **error) {
    if (memory > WEFT_MEMORY_CUDA)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s%s has the unknown kind of memory %u", what, title,
                          memory);
    weft_device_key key = memory == WEFT_MEMORY_HOST ? WEFT_CAP_HOST_MEMORY : WEFT_CAP_CUDA_MEMORY;
    if (device->backend->memory == key) return WEFT_OK;
    return weft__fail_lacking(error, key, "%s%s is to be in %s memory on %s", what, title,
                              memory == WEFT_MEMORY_HOST ? "host" : "CUDA", device->backend->name);
}

static weft_status check_pointer(const weft__storage *storage, const weft_buffer_wrap_desc *desc, uint64_t size,
                                 uint32_t alignment, weft_error **error) {
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    const weft_device *device = storage->device;
    uint64_t address = (uintptr_t)desc->pointer;
    if (!address) return weft__fail(error, invalid, "%s wraps a NULL pointer", storage->title);
    if (address & (alignment - 1))
        return weft__fail(error, invalid, "%s wraps the pointer %p, which is not aligned to %u, as type '%s' must be",
                          storage->title, desc->pointer, alignment, weft_type_name(desc->element));
    if (address > INT64_MAX || size > INT64_MAX - address)
        return weft__fail(error, invalid, "%s wraps %" PRIu64 " bytes at %p, which is past the end of all memory",
                          storage->title, size, desc->pointer);
    bool (*can_reach)(weft__device *, uint64_t) = device->validate ? device->backend->can_reach : NULL;
    if (can_reach && !(can_reach(device->native, address) && can_reach(device->native, address + size - 1)))
        return weft__fail(error, invalid, "%s wraps %" PRIu64 " bytes at %p, not all of which this GPU can reach",
                          storage->title, size, desc->pointer);
    return WEFT_OK;
}

// The buffer is a view of an allocation that starts a little before the pointer, as aligned as Weft's own. So whatever
// judges a view's alignment by its offset is right here too.
static weft_buffer *wrap(weft__storage *storage, const weft_buffer_wrap_desc *desc, weft_error **error) {
    const weft_buffer_desc extent = {.size = desc->size, .count = desc->count, .element = desc->element};
    weft__element element = weft__element_of(desc->element);
    uint64_t size = 0;
    if (check_memory(storage->device, desc->memory, "", storage->title, error) ||
        find_size(&extent, storage->title, &size, error) ||
        check_pointer(storage, desc, size, element.alignment, error))
        return NULL;
    uint64_t offset = (uintptr_t)desc->pointer % WEFT__ALLOCATION_ALIGNMENT, start = (uintptr_t)desc->pointer - offset;
    storage->allocation = (weft__allocation){start, offset + size, (void *)(uintptr_t)start, storage->title};
    storage->is_read_only = desc->read_only;
    return new_handle(storage, offset, size, element, weft_type_name(desc->element), error);
}

weft_buffer *weft_buffer_wrap(weft_device *device, const weft_buffer_wrap_desc *desc, weft_error **error) {
    weft_buffer_wrap_desc local = {0};
    weft_error *cause = NULL;
    const size_t first_size = WEFT__SIZE_THROUGH(weft_buffer_wrap_desc, user);
    weft__read_desc(&local, sizeof local, first_size, desc, "weft_buffer_wrap_desc", &cause);
    if (!device) weft__fail_null(&cause, __func__, "device");
    weft__storage *storage =
        cause || weft__pending(error) ? NULL : weft__storage_create(device, "buffer", local.label, &cause);
    weft_buffer *buffer = NULL;
    if (storage) {
        storage->is_wrapped = true;
        if (!local.release || (storage->loan = weft__loan_create(local.release, local.user)))
            buffer = wrap(storage, &local, &cause);
        else
            weft__fail_memory(&cause);
    }
    bool is_lent = storage && storage->loan;
    if (storage) weft__storage_release(storage);
    if (!is_lent && desc && desc->struct_size >= first_size && desc->release) desc->release(desc->user);
    weft__fail_with(error, cause);
    return buffer;
}

void *weft_buffer_pointer(const weft_buffer *buffer, weft_memory memory, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!buffer) {
        weft__fail_null(error, __func__, "buffer");
        return NULL;
    }
    if (check_memory(buffer->storage->device, memory, "a pointer to ", buffer->storage->title, error)) return NULL;
    return (void *)(uintptr_t)weft__buffer_argument_of(buffer).address;
}

// ---- Views ----

static weft_buffer *new_view(const weft_buffer *whole, uint64_t offset, uint64_t size, weft__element element,
                             const char *element_name, weft_error **error) {
    weft_buffer *view = new_handle(whole->storage, whole->offset + offset, size, element, element_name, error);
    return whole->is_read_only ? weft__buffer_protect(view) : view;
}

weft_buffer *weft__buffer_part(const weft_buffer *whole, uint64_t offset, uint64_t size, weft_error **error) {
    return new_view(whole, offset, size, untyped, NULL, error);
}

weft_buffer *weft__borrow_part(const weft_buffer *whole, uint64_t offset, uint64_t size, weft__arena *arena) {
    weft_buffer *part = weft__arena_allocate(arena, 1, sizeof *part + 1);
    if (part)
        *part = (weft_buffer){.storage = whole->storage,
                              .offset = whole->offset + offset,
                              .size = size,
                              .element = untyped,
                              .is_read_only = whole->is_read_only};
    return part;
}

weft_buffer *weft_buffer_view(weft_buffer *buffer, uint64_t first, uint64_t count, weft_error **error) {
    if (weft__pending(error)) return NULL;
    uint64_t total = weft_buffer_count(buffer);
    if (!buffer)
        weft__fail_null(error, __func__, "buffer");
    else if (!count)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "a view of %s cannot be empty", buffer->storage->title);
    else if (first > total || count > total - first)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                   "a view of %" PRIu64 " elements from element %" PRIu64 " does not fit %s, which has %" PRIu64, count,
                   first, buffer->storage->title, total);
    else
        return new_view(buffer, first * buffer->element.size, count * buffer->element.size, buffer->element,
                        buffer->element_name, error);
    return NULL;
}

weft_buffer *weft_buffer_retype(weft_buffer *buffer, const weft_type *element, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!buffer) {
        weft__fail_null(error, __func__, "buffer");
        return NULL;
    }
    const char *title = buffer->storage->title, *name = weft_type_name(element);
    if (check_element(element, title, error)) return NULL;
    weft__element wanted = weft__element_of(element);
    if (buffer->size % wanted.size)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                   "%s has %" PRIu64 " bytes, which is not whole elements of type '%s' (%" PRIu64 " bytes)", title,
                   buffer->size, name, wanted.size);
    else if (buffer->offset % wanted.alignment && buffer->storage->is_wrapped)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                   "%s starts at address 0x%" PRIx64 ", which is not aligned to %u, as type '%s' must be", title,
                   weft__buffer_place(buffer), wanted.alignment, name);
    else if (buffer->offset % wanted.alignment)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                   "a view at byte %" PRIu64 " of %s is not aligned to %u, as type '%s' must be", buffer->offset, title,
                   wanted.alignment, name);
    else
        return new_view(buffer, 0, buffer->size, wanted, name, error);
    return NULL;
}

uint64_t weft_buffer_size(const weft_buffer *buffer) { return buffer ? buffer->size : 0; }
uint64_t weft_buffer_count(const weft_buffer *buffer) { return buffer ? buffer->size / buffer->element.size : 0; }
weft_bool weft_buffer_is_read_only(const weft_buffer *buffer) { return buffer && buffer->is_read_only; }
weft_device *weft_buffer_device(const weft_buffer *buffer) { return buffer ? buffer->storage->device : NULL; }

void weft_buffer_retain(weft_buffer *buffer) {
    if (buffer) weft__retain(&buffer->references);
}

void weft_buffer_release(weft_buffer *buffer) {
    if (!buffer || !weft__release(&buffer->references)) return;
    weft__storage_release(buffer->storage);
    weft__free(buffer);
}
