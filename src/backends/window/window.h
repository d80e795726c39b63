// A program's window, as a swapchain draws in it. One call at a time, from any thread.
#ifndef WEFT_BACKENDS_WINDOW_WINDOW_H
#define WEFT_BACKENDS_WINDOW_WINDOW_H

#include "base/error.h"

#include <weft/swapchain.h>

typedef struct weft__window weft__window;

typedef struct weft__window_kind {
    // Before each frame, whoever draws it. Sets the window's size. A window that is hidden holds this up only briefly.
    weft_status (*begin_frame)(weft__window *window, uint32_t width, uint32_t height, weft_error **error);

    // Draws that frame from the host. `pixels` are RGBA bytes with no padding, and may be overwritten.
    weft_status (*draw)(weft__window *window, uint32_t *pixels, uint32_t width, uint32_t height, weft_error **error);

    void (*close)(weft__window *window);
} weft__window_kind;

// Heads a struct of its kind's own.
struct weft__window {
    const weft__window_kind *kind;
    weft_window_system system;
    void *connection; // an xcb_connection_t or a wl_display
    uint64_t handle;
    uint32_t width, height;
    bool vsync;
};

weft__window *weft__x11_open(const weft_swapchain_desc *desc, weft_error **error);
weft__window *weft__wayland_open(const weft_swapchain_desc *desc, weft_error **error);

// The handle of a Wayland window.
static inline void *weft__window_pointer(const weft__window *window) {
    return (void *)(uintptr_t)window->handle; // NOLINT(performance-no-int-to-ptr)
}

// Both window systems take blue in the low byte. The result is opaque.
static inline uint32_t weft__window_pixel(uint32_t rgba) {
    return 0xFF000000U | (rgba & 0xFF) << 16 | (rgba & 0xFF00) | (rgba >> 16 & 0xFF);
}

#endif
