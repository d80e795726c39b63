// A Wayland surface, drawn from shared memory. Our objects have an event queue of their own, so the program's loop and
// ours do not disturb each other. A compositor says nothing to a hidden surface, so no wait is without a limit.
#include "backends/window/window.h"
#include "base/file.h"
#include "base/library.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/clock.h>

// The protocol's numbers.
enum { DISPLAY_SYNC = 0, DISPLAY_GET_REGISTRY = 1, REGISTRY_BIND = 0, SHM_CREATE_POOL = 0, FORMAT_XRGB8888 = 1 };
enum { POOL_CREATE_BUFFER = 0, POOL_DESTROY = 1, BUFFER_DESTROY = 0 };
enum { SURFACE_ATTACH = 1, SURFACE_DAMAGE = 2, SURFACE_FRAME = 3, SURFACE_COMMIT = 6 };

enum { BUFFER_COUNT = 3, FRAME_MILLISECONDS = 100, ANSWER_MILLISECONDS = 5000 };

typedef void (*listener)(void);

typedef struct wayland {
    void *(*display_create_queue)(void *display);
    int (*display_prepare_read_queue)(void *display, void *queue);
    int (*display_dispatch_queue_pending)(void *display, void *queue);
    int (*display_read_events)(void *display);
    void (*display_cancel_read)(void *display);
    int (*display_flush)(void *display);
    int (*display_get_fd)(void *display);
    int (*display_get_error)(void *display);
    void (*event_queue_destroy)(void *queue);
    void *(*proxy_create_wrapper)(void *proxy);
    void (*proxy_wrapper_destroy)(void *wrapper);
    void (*proxy_set_queue)(void *proxy, void *queue);
    int (*proxy_add_listener)(void *proxy, const listener *listeners, void *data);
    void (*proxy_marshal)(void *proxy, uint32_t opcode, ...);
    void *(*proxy_marshal_constructor)(void *proxy, uint32_t opcode, const void *interface, ...);
    void *(*proxy_marshal_constructor_versioned)(void *proxy, uint32_t opcode, const void *interface, uint32_t version,
                                                 ...);
    void (*proxy_destroy)(void *proxy);
    const void *registry_interface, *callback_interface, *shm_interface, *shm_pool_interface, *buffer_interface;
} wayland;

#define WL(name)                                                                                                       \
    { "wl_" #name, offsetof(wayland, name), false }
static const weft__symbol symbols[] = {
    WL(display_create_queue),
    WL(display_prepare_read_queue),
    WL(display_dispatch_queue_pending),
    WL(display_read_events),
    WL(display_cancel_read),
    WL(display_flush),
    WL(display_get_fd),
    WL(display_get_error),
    WL(event_queue_destroy),
    WL(proxy_create_wrapper),
    WL(proxy_wrapper_destroy),
    WL(proxy_set_queue),
    WL(proxy_add_listener),
    WL(proxy_marshal),
    WL(proxy_marshal_constructor),
    WL(proxy_marshal_constructor_versioned),
    WL(proxy_destroy),
    WL(registry_interface),
    WL(callback_interface),
    WL(shm_interface),
    WL(shm_pool_interface),
    WL(buffer_interface),
};

typedef struct buffer {
    void *proxy;
    uint32_t *pixels;
    uint32_t width, height;
    bool is_busy; // until the compositor releases it
} buffer;

typedef struct wayland_window {
    weft__window base;
    wayland wl;
    void *queue;
    void *display, *surface; // wrappers of the program's, on that queue
    void *shm;
    void *callback; // that has not come yet
    buffer buffers[BUFFER_COUNT];
} wayland_window;

// ---- Events ----

static void on_global(void *data, void *registry, uint32_t name, const char *interface, uint32_t version) {
    (void)version;
    wayland_window *window = data;
    if (window->shm || strcmp(interface, "wl_shm") != 0) return;
    window->shm = window->wl.proxy_marshal_constructor_versioned(registry, REGISTRY_BIND, window->wl.shm_interface, 1,
                                                                 name, interface, 1, NULL);
}

static void on_global_removed(void *data, void *registry, uint32_t name) { (void)data, (void)registry, (void)name; }

static void on_callback(void *data, void *callback, uint32_t time) {
    (void)time;
    wayland_window *window = data;
    window->wl.proxy_destroy(callback);
    window->callback = NULL;
}

static void on_release(void *data, void *proxy) {
    (void)proxy;
    ((buffer *)data)->is_busy = false;
}

static void ask_for_callback(wayland_window *window, void *proxy, uint32_t opcode) {
    static const listener listeners[] = {(listener)on_callback};
    window->callback = window->wl.proxy_marshal_constructor(proxy, opcode, window->wl.callback_interface, NULL);
    if (window->callback) window->wl.proxy_add_listener(window->callback, listeners, window);
}

// Handles the events that come within `milliseconds`, and stops after the first few.
static weft_status handle_events(wayland_window *window, int milliseconds, weft_error **error) {
    const wayland *wl = &window->wl;
    void *display = window->base.connection;
    struct pollfd socket = {.fd = wl->display_get_fd(display), .events = POLLIN};
    if (wl->display_dispatch_queue_pending(display, window->queue) > 0) milliseconds = 0;
    if (!wl->display_get_error(display) && !wl->display_prepare_read_queue(display, window->queue)) {
        wl->display_flush(display);
        if (poll(&socket, 1, milliseconds) > 0)
            wl->display_read_events(display);
        else
            wl->display_cancel_read(display);
    }
    wl->display_dispatch_queue_pending(display, window->queue);
    int code = wl->display_get_error(display);
    if (!code && socket.revents & POLLHUP) code = EPIPE;
    if (!code) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_WINDOW_LOST, "the connection to the Wayland compositor was lost: %s",
                      strerror(code));
}

// Running out of time is no failure.
static weft_status wait_until(wayland_window *window, bool (*is_done)(wayland_window *window), int milliseconds,
                              weft_error **error) {
    weft_clock clock = weft_clock_start();
    weft_status status = handle_events(window, 0, error);
    for (int left; !status && !is_done(window) && (left = milliseconds - (int)weft_clock_toc(&clock)) > 0;)
        status = handle_events(window, left, error);
    return status;
}

static bool was_called_back(wayland_window *window) { return !window->callback; }

// ---- Frames ----

static buffer *idle_buffer(wayland_window *window) {
    for (uint32_t i = 0; i < BUFFER_COUNT; i++)
        if (!window->buffers[i].is_busy) return &window->buffers[i];
    return NULL;
}

static bool has_idle_buffer(wayland_window *window) { return idle_buffer(window); }

static void free_buffer(const wayland *wl, buffer *old) {
    if (old->proxy) {
        wl->proxy_marshal(old->proxy, BUFFER_DESTROY);
        wl->proxy_destroy(old->proxy);
    }
    if (old->pixels) munmap(old->pixels, (size_t)old->width * old->height * 4);
    *old = (buffer){0};
}

static bool make_buffer(wayland_window *window, buffer *made, uint32_t width, uint32_t height) {
    static const listener listeners[] = {(listener)on_release};
    const wayland *wl = &window->wl;
    free_buffer(wl, made);
    int32_t size = (int32_t)(width * height * 4);
    int file = weft__file_size_is_allowed((uint64_t)size) ? memfd_create("weft frame", MFD_CLOEXEC) : -1;
    if (file < 0) return false;
    void *pixels = ftruncate(file, size) ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    void *pool = NULL;
    if (pixels != MAP_FAILED) {
        *made = (buffer){NULL, pixels, width, height, false};
        pool = wl->proxy_marshal_constructor(window->shm, SHM_CREATE_POOL, wl->shm_pool_interface, NULL, file, size);
    }
    close(file);
    if (!pool) return false;
    made->proxy = wl->proxy_marshal_constructor(pool, POOL_CREATE_BUFFER, wl->buffer_interface, NULL, 0, width, height,
                                                width * 4, FORMAT_XRGB8888);
    wl->proxy_marshal(pool, POOL_DESTROY);
    wl->proxy_destroy(pool);
    if (made->proxy) wl->proxy_add_listener(made->proxy, listeners, made);
    return made->proxy;
}

static weft_status begin_frame(weft__window *base, uint32_t width, uint32_t height, weft_error **error) {
    wayland_window *window = (wayland_window *)base;
    base->width = width;
    base->height = height;
    weft_status status = wait_until(window, was_called_back, FRAME_MILLISECONDS, error);
    if (!status && base->vsync && !window->callback) ask_for_callback(window, window->surface, SURFACE_FRAME);
    return status;
}

static weft_status draw(weft__window *base, uint32_t *pixels, uint32_t width, uint32_t height, weft_error **error) {
    wayland_window *window = (wayland_window *)base;
    const wayland *wl = &window->wl;
    weft_status status = wait_until(window, has_idle_buffer, FRAME_MILLISECONDS, error);
    buffer *to = idle_buffer(window);
    if (status || !to) return status; // a compositor that keeps them all misses this frame
    if ((!to->proxy || to->width != width || to->height != height) && !make_buffer(window, to, width, height))
        return weft__fail_memory(error);
    for (size_t i = 0; i < (size_t)width * height; i++) to->pixels[i] = weft__window_pixel(pixels[i]);
    to->is_busy = true;
    wl->proxy_marshal(window->surface, SURFACE_ATTACH, to->proxy, 0, 0);
    wl->proxy_marshal(window->surface, SURFACE_DAMAGE, 0, 0, INT32_MAX, INT32_MAX);
    wl->proxy_marshal(window->surface, SURFACE_COMMIT);
    wl->display_flush(base->connection);
    return WEFT_OK;
}

// ---- Opening ----

static void close_window(weft__window *base) {
    wayland_window *window = (wayland_window *)base;
    const wayland *wl = &window->wl;
    for (uint32_t i = 0; i < BUFFER_COUNT; i++) free_buffer(wl, &window->buffers[i]);
    if (window->callback) wl->proxy_destroy(window->callback);
    if (window->shm) wl->proxy_destroy(window->shm);
    if (window->surface) wl->proxy_wrapper_destroy(window->surface);
    if (window->display) wl->proxy_wrapper_destroy(window->display);
    if (window->queue) wl->event_queue_destroy(window->queue);
    weft__free(window);
}

static weft_status find_shared_memory(wayland_window *window, weft_error **error) {
    static const listener listeners[] = {(listener)on_global, (listener)on_global_removed};
    const wayland *wl = &window->wl;
    window->queue = wl->display_create_queue(window->base.connection);
    window->display = wl->proxy_create_wrapper(window->base.connection);
    window->surface = wl->proxy_create_wrapper(weft__window_pointer(&window->base));
    if (!window->queue || !window->display || !window->surface) return weft__fail_memory(error);
    wl->proxy_set_queue(window->display, window->queue);
    wl->proxy_set_queue(window->surface, window->queue);
    void *registry = wl->proxy_marshal_constructor(window->display, DISPLAY_GET_REGISTRY, wl->registry_interface, NULL);
    if (!registry) return weft__fail_memory(error);
    wl->proxy_add_listener(registry, listeners, window);
    ask_for_callback(window, window->display, DISPLAY_SYNC);
    weft_status status = wait_until(window, was_called_back, ANSWER_MILLISECONDS, error);
    wl->proxy_destroy(registry);
    if (status || window->shm) return status;
    return window->callback ? weft__fail(error, WEFT_ERR_TIMEOUT, "the Wayland compositor does not answer")
                            : weft__fail(error, WEFT_ERR_UNSUPPORTED, "the Wayland compositor has no wl_shm");
}

weft__window *weft__wayland_open(const weft_swapchain_desc *desc, weft_error **error) {
    static const weft__window_kind kind = {begin_frame, draw, close_window};
    if (!desc->display) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "a Wayland surface needs its display");
        return NULL;
    }
    wayland_window *window = weft__allocate(sizeof *window);
    if (!window) {
        weft__fail_memory(error);
        return NULL;
    }
    window->base = (weft__window){&kind, WEFT_WINDOW_WAYLAND, desc->display, desc->window, .vsync = !desc->no_vsync};
    if (!weft__library_load("libwayland-client.so.0", symbols, WEFT__COUNT_OF(symbols), &window->wl, error) &&
        !find_shared_memory(window, error))
        return &window->base;
    close_window(&window->base);
    return NULL;
}
