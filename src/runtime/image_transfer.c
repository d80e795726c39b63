// Commands that move a level of an image, whose rows are padded, or fill a depth buffer.
#include "base/number.h"
#include "runtime/image.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PATTERN_BYTES = 16 << 10 };

// ---- Checks ----

// What goes before an image's title in a message.
typedef struct level_name {
    char text[sizeof "level 4294967295 of "];
} level_name;

static level_name name_level(const weft_image *image) {
    level_name name = {0};
    if (image->first_level) snprintf(name.text, sizeof name.text, "level %u of ", image->first_level);
    return name;
}

static weft_status check_owner(const weft_stream *stream, const weft__storage *storage, weft_error **error) {
    return storage->device == stream->device ? WEFT_OK
                                             : weft__fail_foreign(stream, storage->device, storage->title, error);
}

static weft_status check_image(const char *call, const weft_stream *stream, const weft_image *image,
                               weft_error **error) {
    weft_status pending = weft__pending(error);
    if (pending) return pending;
    if (image && stream) return check_owner(stream, image->storage, error);
    weft__fail_null(error, call, image ? "stream" : "image");
    return WEFT_ERR_INVALID_ARGUMENT;
}

static weft_status check_size(const weft_image *image, uint64_t size, const char *other, weft_error **error) {
    if (size == weft_image_size(image)) return WEFT_OK;
    const uint32_t *extent = image->shape.extent;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                      "%s%s has %" PRIu64 " bytes (%u x %u x %u texels of %s), but %s has %" PRIu64,
                      name_level(image).text, image->storage->title, weft_image_size(image), extent[0], extent[1],
                      extent[2], weft_storage_name(image->shape.storage), other, size);
}

// ---- Transfers ----

typedef enum direction { INTO_IMAGE, OUT_OF_IMAGE } direction;

// `other` is in `other_storage`, or on the host. Without pitches, it is tightly packed.
static weft_status submit(weft_stream *stream, const weft_image *image, direction way, weft__region other,
                          weft__storage *other_storage, weft_error **error) {
    const weft__level *level = &image->level;
    if (!other.row_pitch) {
        other.row_pitch = level->row_bytes;
        other.slice_pitch = other.row_pitch * level->rows;
    }
    bool into = way == INTO_IMAGE;
    weft__transfer transfer = {.to = into ? weft__image_region(image) : other,
                               .from = into ? other : weft__image_region(image),
                               .row_size = level->row_bytes,
                               .rows = level->rows,
                               .slices = level->extent[2]};
    return weft__stream_submit_transfer(stream, &transfer, into ? image->storage : other_storage,
                                        into ? other_storage : image->storage, NULL, error);
}

static weft_status transfer_with_host(const char *call, weft_stream *stream, const weft_image *image, direction way,
                                      const void *data, uint64_t size, weft_error **error) {
    weft_status status = check_image(call, stream, image, error);
    if (!status)
        status = data ? check_size(image, size, "the host memory", error) : weft__fail_null(error, call, "host memory");
    return status ? status : submit(stream, image, way, (weft__region){.host = (void *)data}, NULL, error);
}

weft_status weft_stream_upload_image(weft_stream *stream, weft_image *image, const void *data, uint64_t size,
                                     weft_error **error) {
    return transfer_with_host(__func__, stream, image, INTO_IMAGE, data, size, error);
}

weft_status weft_stream_download_image(weft_stream *stream, weft_image *image, void *data, uint64_t size,
                                       weft_error **error) {
    return transfer_with_host(__func__, stream, image, OUT_OF_IMAGE, data, size, error);
}

static weft_status transfer_and_wait(const char *call, const weft_image *image, direction way, const void *data,
                                     uint64_t size, weft_error **error) {
    weft_stream *stream = image ? image->storage->device->stream : NULL;
    weft_status status = transfer_with_host(call, stream, image, way, data, size, error);
    return status ? status : weft_stream_synchronize(stream, error);
}

weft_status weft_image_read(weft_image *image, void *data, uint64_t size, weft_error **error) {
    return transfer_and_wait(__func__, image, OUT_OF_IMAGE, data, size, error);
}

weft_status weft_image_write(weft_image *image, const void *data, uint64_t size, weft_error **error) {
    return transfer_and_wait(__func__, image, INTO_IMAGE, data, size, error);
}

static weft_status transfer_with_buffer(const char *call, weft_stream *stream, const weft_image *image, direction way,
                                        const weft_buffer *buffer, weft_error **error) {
    weft_status status = check_image(call, stream, image, error);
    if (status) return status;
    if (!buffer) return weft__fail_null(error, call, "buffer");
    weft__storage *storage = buffer->storage;
    status = check_owner(stream, storage, error);
    if (!status) status = check_size(image, buffer->size, storage->title, error);
    if (!status && way == OUT_OF_IMAGE) status = weft__check_writable(buffer, error);
    return status ? status : submit(stream, image, way, weft__region_of(buffer, 0), storage, error);
}

weft_status weft_stream_copy_buffer_to_image(weft_stream *stream, weft_image *to, weft_buffer *from,
                                             weft_error **error) {
    return transfer_with_buffer(__func__, stream, to, INTO_IMAGE, from, error);
}

weft_status weft_stream_copy_image_to_buffer(weft_stream *stream, weft_buffer *to, weft_image *from,
                                             weft_error **error) {
    return transfer_with_buffer(__func__, stream, from, OUT_OF_IMAGE, to, error);
}

weft_status weft_stream_copy_image(weft_stream *stream, weft_image *to, weft_image *from, weft_error **error) {
    weft_status status = check_image(__func__, stream, to, error);
    if (!status) status = check_image(__func__, stream, from, error);
    if (status) return status;
    const weft__image_shape *a = &from->shape, *b = &to->shape;
    if (a->storage != b->storage || memcmp(a->extent, b->extent, sizeof a->extent) != 0)
        return weft__fail(
            error, WEFT_ERR_INVALID_ARGUMENT,
            "cannot copy %s%s, which has %u x %u x %u texels of %s, to %s%s, which has %u x %u x %u of %s",
            name_level(from).text, from->storage->title, a->extent[0], a->extent[1], a->extent[2],
            weft_storage_name(a->storage), name_level(to).text, to->storage->title, b->extent[0], b->extent[1],
            b->extent[2], weft_storage_name(b->storage));
    if (to->storage == from->storage && to->first_level == from->first_level)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot copy %s%s to itself", name_level(to).text,
                          to->storage->title);
    return submit(stream, to, INTO_IMAGE, weft__image_region(from), from->storage, error);
}

// ---- Clearing ----

typedef struct pattern {
    weft__resource resource;
    unsigned char bytes[];
} pattern;

static void destroy_pattern(weft__resource *resource) { weft__free(resource); }

static pattern *depth_pattern(const weft_image *image, float depth, size_t size) {
    pattern *made = weft__allocate(sizeof *made + size);
    if (!made) return NULL;
    weft__resource_init(&made->resource, destroy_pattern);
    weft__float_mode mode = weft__float_mode_enter();
    uint32_t cell = weft__depth_cell(image->depth_format, depth);
    weft__float_mode_leave(mode);
    size_t step = weft__storage_info_of(image->shape.storage)->cell_bytes;
    for (size_t i = 0; i < size; i += step) memcpy(made->bytes + i, &cell, step);
    return made;
}

// Uploads the start, and doubles it on the device. That needs no kernel, so any stream can do it.
static weft_status fill(weft_stream *stream, weft__storage *storage, pattern *start, uint64_t size,
                        weft_error **error) {
    const weft__allocation *memory = &storage->allocation;
    weft__transfer step = {
        .to = {.allocation = memory}, .from = {.host = start->bytes}, .row_size = size, .rows = 1, .slices = 1};
    weft_status status = WEFT_OK;
    while (!status && step.row_size) {
        bool is_first = !step.to.offset;
        status = weft__stream_submit_transfer(stream, &step, storage, is_first ? NULL : storage,
                                              is_first ? &start->resource : NULL, error);
        uint64_t filled = step.to.offset += step.row_size;
        step.from = (weft__region){.allocation = memory};
        step.row_size = filled < memory->size - filled ? filled : memory->size - filled;
    }
    return status;
}

weft_status weft_stream_clear_depth(weft_stream *stream, weft_image *depth_buffer, float depth, weft_error **error) {
    weft_status status = check_image(__func__, stream, depth_buffer, error);
    if (status) return status;
    weft__storage *storage = depth_buffer->storage;
    if (!depth_buffer->depth_format)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot clear the depth of %s, which is not a depth buffer",
                          storage->title);
    size_t size = storage->allocation.size < PATTERN_BYTES ? storage->allocation.size : PATTERN_BYTES;
    pattern *start = depth_pattern(depth_buffer, depth, size);
    if (!start) return weft__fail_memory(error);
    status = weft__batch_begin(stream, error);
    if (!status) {
        status = fill(stream, storage, start, size, error);
        weft__batch_end(stream);
    }
    weft__resource_release(&start->resource);
    return status;
}
