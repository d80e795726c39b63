#include "base/blob.h"

#include "base/error.h"
#include "base/references.h"

struct weft_blob {
    weft__references references;
    void *data, *user;
    size_t size;
    void (*dispose)(void *data, void *user);
};

weft_blob *weft_blob_create(void *data, size_t size, void (*dispose)(void *data, void *user), void *user,
                            weft_error **error) {
    weft_blob *blob = weft__pending(error) ? NULL : weft__allocate(sizeof *blob);
    if (!blob) {
        weft__fail_memory(error);
        if (dispose) dispose(data, user);
        return NULL;
    }
    *blob = (weft_blob){.data = data, .user = user, .size = size, .dispose = dispose};
    weft__references_init(&blob->references);
    return blob;
}

static void free_text(void *data, void *user) {
    (void)user;
    weft__free(data);
}

weft_blob *weft__blob_from_text(weft__text *text, weft_error **error) {
    weft__text_put(text, ""); // an empty text still needs its zero byte
    weft__text taken = *text;
    *text = (weft__text){0};
    if (!taken.failed) return weft_blob_create(taken.data, taken.size, free_text, NULL, error);
    weft__text_free(&taken);
    weft__fail_memory(error);
    return NULL;
}

const void *weft_blob_data(const weft_blob *blob) { return blob ? blob->data : NULL; }
size_t weft_blob_size(const weft_blob *blob) { return blob ? blob->size : 0; }

void weft_blob_retain(weft_blob *blob) {
    if (blob) weft__retain(&blob->references);
}

void weft_blob_release(weft_blob *blob) {
    if (!blob || !weft__release(&blob->references)) return;
    if (blob->dispose) blob->dispose(blob->data, blob->user);
    weft__free(blob);
}
