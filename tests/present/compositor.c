// The least compositor that libwayland's own server allows: it checks every request against the real protocol.
#include "present/servers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <wayland-client.h>
#include <wayland-server.h>

static struct {
    struct wl_display *display;
    struct wl_resource *attached, *callbacks[8];
    uint32_t callback_count;
    bool hides;
    screenshot shown;
    pthread_t thread;
    atomic_bool is_stopping;
} server;

static struct {
    struct wl_display *display;
    struct wl_registry *registry;
    struct wl_compositor *compositor;
    struct wl_surface *surface;
} client;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// ---- The server ----

static void attach(struct wl_client *from, struct wl_resource *surface, struct wl_resource *buffer, int x, int y) {
    (void)from, (void)surface, (void)x, (void)y;
    server.attached = buffer;
}

static void damage(struct wl_client *from, struct wl_resource *surface, int x, int y, int width, int height) {
    (void)from, (void)surface, (void)x, (void)y, (void)width, (void)height;
}

static void frame(struct wl_client *from, struct wl_resource *surface, uint32_t id) {
    (void)surface;
    struct wl_resource *callback = wl_resource_create(from, &wl_callback_interface, 1, id);
    if (!server.hides) server.callbacks[server.callback_count++] = callback;
}

static void commit(struct wl_client *from, struct wl_resource *surface) {
    (void)from, (void)surface;
    struct wl_shm_buffer *buffer = wl_shm_buffer_get(server.attached);
    if (!buffer) return;
    pthread_mutex_lock(&lock);
    screenshot *shot = &server.shown;
    *shot = (screenshot){.width = wl_shm_buffer_get_width(buffer), .height = wl_shm_buffer_get_height(buffer)};
    const uint32_t *pixels = wl_shm_buffer_get_data(buffer);
    uint32_t pitch = wl_shm_buffer_get_stride(buffer) / 4;
    for (uint32_t i = 0; i < shot->width * shot->height; i++)
        shot->pixels[i] = pixels[i / shot->width * pitch + i % shot->width] & 0xFFFFFF;
    pthread_mutex_unlock(&lock);
    wl_buffer_send_release(server.attached);
    server.attached = NULL;
    while (server.callback_count) {
        struct wl_resource *callback = server.callbacks[--server.callback_count];
        wl_callback_send_done(callback, 0);
        wl_resource_destroy(callback);
    }
}

static void create_surface(struct wl_client *from, struct wl_resource *compositor, uint32_t id) {
    (void)compositor;
    static const struct wl_surface_interface calls = {
        .attach = attach, .damage = damage, .frame = frame, .commit = commit};
    wl_resource_set_implementation(wl_resource_create(from, &wl_surface_interface, 1, id), &calls, NULL, NULL);
}

static void bind_compositor(struct wl_client *from, void *data, uint32_t version, uint32_t id) {
    static const struct wl_compositor_interface calls = {.create_surface = create_surface};
    wl_resource_set_implementation(wl_resource_create(from, &wl_compositor_interface, (int)version, id), &calls, data,
                                   NULL);
}

static void *serve(void *unused) {
    while (!server.is_stopping) {
        wl_event_loop_dispatch(wl_display_get_event_loop(server.display), 5);
        wl_display_flush_clients(server.display);
    }
    wl_display_destroy_clients(server.display);
    wl_display_destroy(server.display);
    return unused;
}

// ---- The client ----

static void on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
                      uint32_t version) {
    (void)data;
    if (strcmp(interface, wl_compositor_interface.name) == 0)
        client.compositor = wl_registry_bind(registry, name, &wl_compositor_interface, version);
}

void compositor_start(bool hides, weft_swapchain_desc *desc) {
    static const struct wl_registry_listener listener = {.global = on_global};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    memset(&server, 0, sizeof server);
    server.hides = hides;
    server.display = wl_display_create();
    wl_display_init_shm(server.display);
    wl_global_create(server.display, &wl_compositor_interface, 1, NULL, bind_compositor);
    wl_client_create(server.display, ends[0]);
    assert_int_equal(pthread_create(&server.thread, NULL, serve, NULL), 0);

    client.display = wl_display_connect_to_fd(ends[1]);
    client.registry = wl_display_get_registry(client.display);
    wl_registry_add_listener(client.registry, &listener, NULL);
    wl_display_roundtrip(client.display);
    client.surface = wl_compositor_create_surface(client.compositor);
    desc->window_system = WEFT_WINDOW_WAYLAND;
    desc->display = client.display;
    desc->window = (uintptr_t)client.surface;
}

void compositor_take_screenshot(screenshot *shot) {
    assert_true(wl_display_roundtrip(client.display) >= 0);
    pthread_mutex_lock(&lock);
    *shot = server.shown;
    pthread_mutex_unlock(&lock);
}

void compositor_hang_up(void) {
    if (!atomic_exchange(&server.is_stopping, true)) pthread_join(server.thread, NULL);
}

void compositor_stop(void) {
    compositor_hang_up();
    wl_proxy_destroy((struct wl_proxy *)client.surface);
    wl_compositor_destroy(client.compositor);
    wl_registry_destroy(client.registry);
    wl_display_disconnect(client.display);
}
