// Textures. A clone shares its original's storage, and whoever would write to shared storage takes new storage
// instead. Every write covers the whole texture, so nothing is ever copied.
#include "gpujs/gpujs.h"

#include <inttypes.h>
#include <string.h>

weft_js_texture *weft__gpujs_texture_make(weft_js *js, const weft__js_input *shape, weft__gpujs_storage *storage,
                                          weft_error **error) {
    weft_js_texture *texture = *error ? NULL : weft__allocate(sizeof *texture);
    if (!texture) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&texture->references);
    weft_js_retain(js);
    texture->js = js;
    texture->shape = *shape;
    texture->shape.buffer = NULL;
    texture->storage = weft__gpujs_storage_hold(storage);
    return texture;
}

weft_status weft__gpujs_texture_check(const weft_js_texture *texture, weft_error **error) {
    if (!texture->storage) return REFUSE(error, "the texture has been destroyed");
    if (!texture->storage->buffer && !weft__gpujs_is_traced(texture->js, texture->storage))
        return REFUSE(error, "the texture was made inside a combined kernel, and is of no use outside that call");
    return WEFT_OK;
}

weft_status weft__gpujs_texture_enter(weft_js_texture *texture, const char *call, weft_error **error) {
    weft_status status = weft__pending(error);
    if (status) return status;
    if (!texture) {
        weft__fail_null(error, call, "texture");
        return WEFT_ERR_INVALID_ARGUMENT;
    }
    status = weft__gpujs_enter(texture->js, call, error);
    if (status) return status;
    status = weft__gpujs_texture_check(texture, error);
    if (status) weft__gpujs_unlock(texture->js);
    return status;
}

weft_js_texture *weft_js_texture_create(weft_js *js, const weft_js_value *value, weft_error **error) {
    if (weft__gpujs_enter(js, __func__, error)) return NULL;
    weft_error *cause = NULL;
    weft__gpujs_operand operand;
    if (!value || (value->kind != WEFT_JS_KIND_ARRAY && value->kind != WEFT_JS_KIND_IMAGE))
        REFUSE(&cause, "it needs an array or an image");
    weft__gpujs_describe(js, value, STAGE_NOW, &operand, &cause);
    weft__gpujs_stage(js, value, STAGE_NOW, &operand, &cause);
    weft_js_texture *texture = weft__gpujs_texture_make(js, &operand.input, operand.storage, &cause);
    weft__gpujs_storage_drop(js, operand.storage);
    weft__gpujs_unlock(js);
    if (cause) weft__fail_while(error, cause, "cannot make a texture");
    return texture;
}

weft_status weft_js_texture_shape(weft_js_texture *texture, weft_js_value *shape, weft_error **error) {
    weft_status status = weft__gpujs_texture_enter(texture, __func__, error);
    if (status) return status;
    if (shape) *shape = weft__gpujs_shape_of(&texture->shape);
    weft__gpujs_unlock(texture->js);
    return shape ? WEFT_OK : weft__fail_null(error, __func__, "place for the shape");
}

// ---- Reading ----

static weft_status check_size(const weft__js_input *shape, const void *data, uint64_t size, weft_error **error) {
    uint64_t needed = weft__gpujs_input_size(shape);
    if (size == needed && (data || !size)) return WEFT_OK;
    weft__text text = {0};
    weft__gpujs_put_shape(&text, shape);
    weft_status status = REFUSE(error, "%s takes %" PRIu64 " bytes, but there is room for %" PRIu64,
                                weft__text_string(&text), needed, data ? size : 0);
    weft__text_free(&text);
    return status;
}

void weft__gpujs_read_and_unlock(weft_js *js, weft_js_texture *texture, void *data, uint64_t size, bool raw,
                                 weft_error **error) {
    weft_stream *stream = weft__gpujs_check_readable(js, error) ? NULL : js->stream;
    weft_stream_retain(stream);
    weft__js_input shape = {0};
    if (texture && !*error && !check_size(&texture->shape, data, size, error)) {
        shape = texture->shape;
        weft_stream_download(stream, texture->storage->buffer, 0, data, size, error);
    }
    weft__gpujs_unlock(js);
    if (stream) weft_stream_synchronize(stream, error);
    weft_stream_release(stream);
    if (!*error && shape.normalized && !raw) weft__gpujs_flip(&shape, data);
}

weft_status weft_js_texture_read(weft_js_texture *texture, void *data, uint64_t size, weft_error **error) {
    weft_status status = weft__gpujs_texture_enter(texture, __func__, error);
    if (status) return status;
    weft_error *cause = NULL;
    weft__gpujs_read_and_unlock(texture->js, texture, data, size, false, &cause);
    return weft__fail_with(error, cause);
}

weft_buffer *weft_js_texture_buffer(weft_js_texture *texture, weft_error **error) {
    if (weft__gpujs_texture_enter(texture, __func__, error)) return NULL;
    weft_buffer *whole = texture->storage->buffer, *buffer = NULL;
    if (whole)
        buffer = weft__buffer_protect(weft_buffer_view(whole, 0, weft_buffer_count(whole), error));
    else
        REFUSE(error, "inside a combined kernel, a result has no buffer");
    texture->storage->epoch = 0;
    weft__gpujs_unlock(texture->js);
    return buffer;
}

// ---- Clones and clearing ----

weft_js_texture *weft_js_texture_clone(weft_js_texture *texture, weft_error **error) {
    if (weft__gpujs_texture_enter(texture, __func__, error)) return NULL;
    weft_error *cause = NULL;
    weft_js_texture *clone = weft__gpujs_texture_make(texture->js, &texture->shape, texture->storage, &cause);
    weft__gpujs_leave(texture->js, cause, error);
    return clone;
}

// The two instances have a lock each, so they share a buffer rather than a storage, and neither writes it again.
weft_js_texture *weft_js_texture_share(weft_js_texture *texture, weft_js *js, weft_error **error) {
    if (!js) weft__fail_null(error, __func__, "instance");
    if (!js || weft__gpujs_texture_enter(texture, __func__, error)) return NULL;
    weft_error *cause = NULL;
    weft__js_input shape = texture->shape;
    if (js->device != texture->js->device) REFUSE(&cause, "the texture belongs to another device");
    weft_buffer *buffer = weft_js_texture_buffer(texture, &cause);
    if (buffer) texture->storage->is_borrowed = true;
    weft__gpujs_unlock(texture->js);

    weft_js_texture *shared = NULL;
    if (weft__gpujs_enter(js, __func__, &cause)) {
        weft_buffer_release(buffer);
    } else {
        weft__gpujs_storage *storage = weft__gpujs_storage_wrap(buffer, &cause);
        if (storage) storage->is_borrowed = true;
        shared = weft__gpujs_texture_make(js, &shape, storage, &cause);
        weft__gpujs_storage_drop(js, storage);
        weft__gpujs_unlock(js);
    }
    weft__fail_with(error, cause);
    return shared;
}

weft_status weft_js_texture_clear(weft_js_texture *texture, weft_error **error) {
    weft_status status = weft__gpujs_texture_enter(texture, __func__, error);
    if (status) return status;
    weft_js *js = texture->js;
    weft_error *cause = NULL;
    if (js->trace) REFUSE(&cause, "a texture cannot be cleared inside a combined kernel");
    weft__gpujs_storage *old = texture->storage;
    weft__gpujs_storage *storage =
        old->holders == 1 && !old->is_borrowed
            ? weft__gpujs_storage_hold(old)
            : weft__gpujs_storage_create(js, weft__gpujs_input_size(&texture->shape), &cause);
    if (storage && !weft_stream_fill(js->stream, storage->buffer, 0, &cause)) texture->storage = storage;
    weft__gpujs_storage_drop(js, cause ? storage : old);
    return weft__gpujs_leave(js, cause, error);
}

// ---- Parts ----

static weft__gpujs_part *find_part(const weft_js_texture *texture, const char *key) {
    for (uint32_t i = 0; i < texture->part_count; i++)
        if (strcmp(texture->parts[i].key, key) == 0) return &texture->parts[i];
    return NULL;
}

void weft__gpujs_texture_attach(weft_js_texture *texture, const char *key, weft_js_texture *part, weft_error **error) {
    if (*error) return;
    weft__gpujs_part *place = find_part(texture, key);
    if (!place && texture->part_count == WEFT__GPUJS_MAX_LISTED) {
        weft__fail(error, WEFT_ERR_LIMIT, "a texture can have at most %d parts", WEFT__GPUJS_MAX_LISTED);
        return;
    }
    if (!place) {
        weft__gpujs_part *parts = weft__reallocate(texture->parts, (texture->part_count + 1) * sizeof *parts);
        if (parts) texture->parts = parts;
        char *kept = parts ? weft__duplicate(key) : NULL;
        if (!kept) {
            weft__fail_memory(error);
            return;
        }
        place = &parts[texture->part_count++];
        *place = (weft__gpujs_part){kept, NULL};
    }
    weft_js_texture_retain(part);
    weft_js_texture_release(place->texture);
    place->texture = part;
}

void weft__gpujs_texture_drop_parts(weft_js_texture *texture, uint32_t kept) {
    while (texture->part_count > kept) {
        weft__gpujs_part part = texture->parts[--texture->part_count];
        weft__free(part.key);
        weft_js_texture_release(part.texture);
    }
}

weft_js_texture *weft_js_texture_part(weft_js_texture *texture, const char *key, weft_error **error) {
    if (weft__gpujs_texture_enter(texture, __func__, error)) return NULL;
    const weft__gpujs_part *part = key ? find_part(texture, key) : NULL;
    weft_js_texture *found = part ? part->texture : NULL;
    weft_js_texture_retain(found);
    if (!found) {
        weft__text keys = {0};
        for (uint32_t i = 0; i < texture->part_count; i++)
            weft__text_format(&keys, "%s'%s'", i ? ", " : "", texture->parts[i].key);
        weft__fail(error, WEFT_ERR_NOT_FOUND, "the texture has no part '%s'; it has %.400s", key ? key : "",
                   keys.size ? keys.data : "none");
        weft__text_free(&keys);
    }
    weft__gpujs_unlock(texture->js);
    return found;
}

const char *weft_js_texture_part_key(weft_js_texture *texture, uint32_t index) {
    if (weft__gpujs_texture_enter(texture, __func__, NULL)) return NULL;
    const char *key = index < texture->part_count ? texture->parts[index].key : NULL;
    weft__gpujs_unlock(texture->js);
    return key;
}

weft_status weft_js_texture_set_part(weft_js_texture *texture, const char *key, weft_js_texture *part,
                                     weft_error **error) {
    weft_status status = weft__gpujs_texture_enter(texture, __func__, error);
    if (status) return status;
    weft_error *cause = NULL;
    if (!key) weft__fail_null(&cause, __func__, "key");
    if (part && part->js != texture->js) REFUSE(&cause, "the part belongs to another instance");
    weft_js_texture *clone = weft_js_texture_clone(part, &cause);
    if (key) weft__gpujs_texture_attach(texture, key, clone, &cause);
    weft_js_texture_release(clone);
    return weft__gpujs_leave(texture->js, cause, error);
}

// ---- Lifetime ----

void weft_js_texture_destroy(weft_js_texture *texture) {
    if (!texture) return;
    weft__gpujs_lock(texture->js);
    weft__gpujs_storage_drop(texture->js, texture->storage);
    texture->storage = NULL;
    weft__gpujs_texture_drop_parts(texture, 0);
    weft__gpujs_unlock(texture->js);
}

void weft_js_texture_retain(weft_js_texture *texture) {
    if (texture) weft__retain(&texture->references);
}

void weft_js_texture_release(weft_js_texture *texture) {
    if (!texture || !weft__release(&texture->references)) return;
    weft_js_texture_destroy(texture);
    weft_js_release(texture->js);
    weft__free(texture->parts);
    weft__free(texture);
}
