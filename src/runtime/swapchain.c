// Swapchains. A present copies its image into a frame, in the order of the stream, and a callback then shows the frame.
// So a slow or hidden window never holds up a device's queue.
#include "backends/window/window.h"
#include "runtime/image.h"
#include "runtime/stream.h"

// A back buffer: device memory for a direct swapchain, and otherwise the pixels that follow.
typedef struct frame {
    weft__resource resource;
    struct frame *next; // among the idle ones
    weft_swapchain *swapchain;
    weft_stream *stream; // which outlives its callbacks
    weft__storage *storage;
    uint32_t width, height;
    uint32_t pixels[];
} frame;

struct weft_swapchain {
    weft__references references; // one for all the handles, and one for each frame on its way
    weft__references handles;
    weft_device *device;
    char *title;
    weft_storage storage;
    bool is_direct;
    uint32_t back_buffer_count;

    pthread_mutex_t lock;       // held while a frame is shown
    weft__window *window;       // NULL after the last handle
    weft__presenter *presenter; // likewise, and unless it is direct

    // Guarded by the schedule's lock.
    _Atomic uint32_t width, height;
    frame *idle;
    uint32_t busy_count;
    weft_error *loss;
};

// ---- Frames ----

static void destroy_frame(weft__resource *resource) { weft__free(resource); }

static void release_frame(frame *old) {
    if (!old) return;
    if (old->storage) weft__storage_release(old->storage);
    weft__resource_release(&old->resource);
}

static frame *make_frame(weft_swapchain *swapchain, const weft_image *image, weft_error **error) {
    uint64_t size = weft_image_size(image);
    frame *made = weft__allocate(sizeof *made + (swapchain->is_direct ? 0 : size));
    if (!made) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&made->resource, destroy_frame);
    made->swapchain = swapchain;
    made->width = weft_image_width(image);
    made->height = weft_image_height(image);
    if (!swapchain->is_direct) return made;
    made->storage = weft__storage_create(swapchain->device, "back buffer", NULL, error);
    if (made->storage && !weft__storage_allocate(made->storage, size, NULL, error)) return made;
    release_frame(made);
    return NULL;
}

static void release_reference(weft_swapchain *swapchain) {
    if (!weft__release(&swapchain->references)) return;
    while (swapchain->idle) {
        frame *old = swapchain->idle;
        swapchain->idle = old->next;
        release_frame(old);
    }
    weft_error_release(swapchain->loss);
    pthread_mutex_destroy(&swapchain->lock);
    weft_device_release(swapchain->device);
    weft__free(swapchain->title);
    weft__free(swapchain);
}

// Waits for a back buffer, unless that could be forever: then there comes to be one more. Yields an idle one or NULL.
static frame *begin_frame(weft_stream *stream, weft_swapchain *swapchain) {
    weft_device *device = swapchain->device;
    weft__retain(&swapchain->references);
    weft__schedule_lock(device);
    while (swapchain->busy_count >= swapchain->back_buffer_count && !weft__is_in_callback() &&
           (stream->callbacks.finished < stream->callbacks.added || weft__backlogs_move(device, FOR_CALLBACKS)))
        weft__schedule_wait(device);
    swapchain->busy_count++;
    frame *idle = swapchain->idle;
    if (idle) swapchain->idle = idle->next;
    weft__schedule_unlock(device);
    return idle;
}

// `done` is kept for reuse, unless it is NULL.
static void end_frame(weft_swapchain *swapchain, frame *done) {
    weft__schedule_lock(swapchain->device);
    swapchain->busy_count--;
    if (done) {
        done->next = swapchain->idle;
        swapchain->idle = done;
    }
    weft__schedule_notify(swapchain->device);
    weft__schedule_unlock(swapchain->device);
    release_reference(swapchain);
}

// The error that ended the swapchain, as a reference, or NULL.
static weft_error *loss_of(weft_swapchain *swapchain) {
    weft__schedule_lock(swapchain->device);
    weft_error *loss = swapchain->loss;
    weft_error_retain(loss);
    weft__schedule_unlock(swapchain->device);
    return loss;
}

static void show(void *user) {
    frame *shown = user;
    weft_swapchain *swapchain = shown->swapchain;
    weft_error *cause = NULL, *failure = NULL;
    pthread_mutex_lock(&swapchain->lock);
    weft__window *window = swapchain->window;
    if (window && !window->kind->begin_frame(window, shown->width, shown->height, &cause)) {
        if (swapchain->is_direct)
            swapchain->presenter->show(swapchain->presenter, &shown->storage->allocation, shown->width, shown->height,
                                       &cause);
        else
            window->kind->draw(window, shown->pixels, shown->width, shown->height, &cause);
    }
    pthread_mutex_unlock(&swapchain->lock);

    if (cause) weft__fail_while(&failure, cause, "cannot present to %s", swapchain->title);
    if (failure && weft_error_status(failure) != WEFT_ERR_OUT_OF_MEMORY) {
        weft_error_retain(failure);
        weft__schedule_lock(swapchain->device);
        weft__fail_with(&swapchain->loss, failure);
        weft__schedule_unlock(swapchain->device);
    }
    weft__stream_fail(shown->stream, failure);
    end_frame(swapchain, shown);
}

// ---- Presenting ----

static weft_status check_stream(const weft_stream *stream, const char *title, weft_error **error) {
    if (stream->recording)
        return weft__fail(error, WEFT_ERR_UNSUPPORTED, "%s cannot use %s, since presenting cannot be recorded", title,
                          stream->title);
    if (stream->tag == WEFT_STREAM_GRAPHICS) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s needs a stream whose tag is GRAPHICS, but that of %s is %s",
                      title, stream->title, stream->tag == WEFT_STREAM_COPY ? "COPY" : "COMPUTE");
}

static weft_status check_present(const weft_stream *stream, weft_swapchain *swapchain, const weft_image *image,
                                 weft_error **error) {
    const weft__storage *storage = image->storage;
    if (swapchain->device != stream->device)
        return weft__fail_foreign(stream, swapchain->device, swapchain->title, error);
    if (storage->device != stream->device) return weft__fail_foreign(stream, storage->device, storage->title, error);
    weft_status status = check_stream(stream, swapchain->title, error);
    if (status) return status;
    const uint32_t *extent = image->shape.extent;
    uint32_t width = swapchain->width, height = swapchain->height;
    if (image->shape.storage != swapchain->storage || extent[0] != width || extent[1] != height || extent[2] != 1)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "cannot present %s, which has %u x %u x %u texels of %s: %s takes %u x %u of %s",
                          storage->title, extent[0], extent[1], extent[2], weft_storage_name(image->shape.storage),
                          swapchain->title, width, height, weft_storage_name(swapchain->storage));
    return weft__fail_with(error, loss_of(swapchain));
}

static weft_status submit(weft_stream *stream, frame *to, const weft_image *image, weft_error **error) {
    const weft__level *level = &image->level;
    weft__transfer transfer = {.to = {.allocation = to->storage ? &to->storage->allocation : NULL,
                                      .host = to->pixels,
                                      .row_pitch = level->row_bytes,
                                      .slice_pitch = (uint64_t)level->row_bytes * level->rows},
                               .from = weft__image_region(image),
                               .row_size = level->row_bytes,
                               .rows = level->rows,
                               .slices = 1};
    to->stream = stream;
    weft_status status = weft__batch_begin(stream, error);
    if (status) return status;
    status = weft__stream_submit_transfer(stream, &transfer, to->storage, image->storage,
                                          to->storage ? NULL : &to->resource, error);
    if (!status) status = weft_stream_callback(stream, show, to, error);
    weft__batch_end(stream);
    return status;
}

weft_status weft_stream_present(weft_stream *stream, weft_swapchain *swapchain, weft_image *image, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !swapchain || !image)
        return weft__fail_null(error, __func__, !stream ? "stream" : !swapchain ? "swapchain" : "image");
    weft_error *cause = NULL;
    if (check_present(stream, swapchain, image, &cause)) return weft__fail_with(error, cause);
    frame *to = begin_frame(stream, swapchain);
    if (!to || to->width != weft_image_width(image) || to->height != weft_image_height(image)) {
        release_frame(to);
        to = make_frame(swapchain, image, &cause);
    }
    if (to && !submit(stream, to, image, &cause)) return WEFT_OK;
    release_frame(to);
    end_frame(swapchain, NULL);
    return weft__fail_with(error, cause);
}

// ---- Handles ----

static weft_status check_size(const char *title, uint32_t width, uint32_t height, weft_error **error) {
    if (width && height && width <= WEFT_MAX_SWAPCHAIN_EXTENT && height <= WEFT_MAX_SWAPCHAIN_EXTENT) return WEFT_OK;
    return weft__fail(error, width && height ? WEFT_ERR_LIMIT : WEFT_ERR_INVALID_ARGUMENT,
                      "%s cannot have %u x %u pixels: an extent is 1 to %u", title, width, height,
                      WEFT_MAX_SWAPCHAIN_EXTENT);
}

static weft_status check_desc(const char *title, const weft_swapchain_desc *desc, weft_error **error) {
    if (desc->window_system > WEFT_WINDOW_WAYLAND)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s was given %u, which is not a window system", title,
                          desc->window_system);
    if (!desc->window) return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s was given no window", title);
    if (desc->back_buffer_count > WEFT_MAX_BACK_BUFFERS)
        return weft__fail(error, WEFT_ERR_LIMIT, "%s cannot have %u back buffers: the limit is %u", title,
                          desc->back_buffer_count, WEFT_MAX_BACK_BUFFERS);
    return check_size(title, desc->width, desc->height, error);
}

static weft_status open_window(weft_swapchain *swapchain, const weft_swapchain_desc *desc, weft_error **error) {
    weft_device *device = swapchain->device;
    weft_error *cause = NULL;
    swapchain->window = (desc->window_system == WEFT_WINDOW_X11 ? weft__x11_open : weft__wayland_open)(desc, &cause);
    if (cause) return weft__fail_while(error, cause, "cannot create %s", swapchain->title);
    if (device->backend->presenter_create)
        swapchain->presenter = device->backend->presenter_create(device->native, swapchain->window, desc, &cause);
    if (cause)
        weft__log(device->context, WEFT_LOG_INFO, "%s presents through a copy: %s", swapchain->title,
                  weft_error_message(cause));
    weft_error_release(cause);
    swapchain->is_direct = swapchain->presenter;
    swapchain->storage = swapchain->presenter ? swapchain->presenter->storage : WEFT_STORAGE_BYTE4;
    return WEFT_OK;
}

weft_swapchain *weft_swapchain_create(weft_stream *stream, const weft_swapchain_desc *desc, weft_error **error) {
    weft_swapchain_desc local;
    if (weft__pending(error) || weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_swapchain_desc, no_vsync),
                                                desc, "weft_swapchain_desc", error))
        return NULL;
    if (!stream) {
        weft__fail_null(error, __func__, "stream");
        return NULL;
    }
    char *title = weft__title("swapchain", local.label);
    weft_swapchain *swapchain = title ? weft__allocate(sizeof *swapchain) : NULL;
    if (!swapchain) {
        weft__free(title);
        weft__fail_memory(error);
        return NULL;
    }
    if (!local.back_buffer_count) local.back_buffer_count = 2;
    weft__references_init(&swapchain->references);
    weft__references_init(&swapchain->handles);
    pthread_mutex_init(&swapchain->lock, NULL);
    weft_device_retain(stream->device);
    swapchain->device = stream->device;
    swapchain->title = title;
    swapchain->back_buffer_count = local.back_buffer_count;
    swapchain->width = local.width;
    swapchain->height = local.height;
    if (!check_stream(stream, title, error) && !check_desc(title, &local, error) &&
        !open_window(swapchain, &local, error))
        return swapchain;
    weft_swapchain_release(swapchain);
    return NULL;
}

weft_status weft_swapchain_resize(weft_swapchain *swapchain, uint32_t width, uint32_t height, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!swapchain) return weft__fail_null(error, __func__, "swapchain");
    weft_status status = check_size(swapchain->title, width, height, error);
    if (status) return status;
    weft__schedule_lock(swapchain->device);
    swapchain->width = width;
    swapchain->height = height;
    weft__schedule_unlock(swapchain->device);
    return WEFT_OK;
}

weft_storage weft_swapchain_storage(const weft_swapchain *swapchain) { return swapchain ? swapchain->storage : 0; }
uint32_t weft_swapchain_width(const weft_swapchain *swapchain) { return swapchain ? swapchain->width : 0; }
uint32_t weft_swapchain_height(const weft_swapchain *swapchain) { return swapchain ? swapchain->height : 0; }
weft_bool weft_swapchain_is_direct(const weft_swapchain *swapchain) { return swapchain && swapchain->is_direct; }

void weft_swapchain_retain(weft_swapchain *swapchain) {
    if (swapchain) weft__retain(&swapchain->handles);
}

void weft_swapchain_release(weft_swapchain *swapchain) {
    if (!swapchain || !weft__release(&swapchain->handles)) return;
    pthread_mutex_lock(&swapchain->lock);
    if (swapchain->presenter) swapchain->presenter->destroy(swapchain->presenter);
    if (swapchain->window) swapchain->window->kind->close(swapchain->window);
    swapchain->presenter = NULL;
    swapchain->window = NULL;
    pthread_mutex_unlock(&swapchain->lock);
    release_reference(swapchain);
}
