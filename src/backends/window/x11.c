// An X11 window, through a connection of our own. So Xlib's error handlers, which end the process, never see our
// requests, and the program may close its window or its display at any time.
#include "backends/window/window.h"
#include "backends/window/xcb.h"
#include "base/library.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <weft/clock.h>

enum { REQUEST_HEADER_WORDS = 8, GC_FOREGROUND = 4 };

// The core protocol knows nothing of the screen's refresh.
static const double frame_milliseconds = 1000.0 / 60;

typedef struct x11_window {
    weft__window base;
    weft__xcb xcb;
    uint32_t gc;
    uint8_t depth;
    weft_clock last_frame;
} x11_window;

#define XCB(name)                                                                                                      \
    { "xcb_" #name, offsetof(weft__xcb, name), false }
static const weft__symbol xcb_symbols[] = {
    XCB(connect),
    XCB(disconnect),
    XCB(connection_has_error),
    XCB(get_setup),
    XCB(generate_id),
    XCB(poll_for_event),
    XCB(get_geometry),
    XCB(get_geometry_reply),
    XCB(create_gc),
    XCB(poly_fill_rectangle),
    XCB(put_image),
    XCB(get_maximum_request_length),
};

typedef struct xlib {
    const char *(*display_string)(void *display);
    int (*sync)(void *display, int discard);
} xlib;

static const weft__symbol xlib_symbols[] = {{"XDisplayString", offsetof(xlib, display_string), false},
                                            {"XSync", offsetof(xlib, sync), false}};

// ---- Frames ----

// A round trip, so all that was sent before has been drawn.
static weft_status measure(x11_window *window, weft_error **error) {
    const weft__xcb *xcb = &window->xcb;
    void *connection = window->base.connection, *refusal = NULL;
    weft__xcb_geometry *geometry =
        xcb->get_geometry_reply(connection, xcb->get_geometry(connection, (uint32_t)window->base.handle), &refusal);
    free(refusal);
    for (void *event; (event = xcb->poll_for_event(connection));) free(event); // errors of a window that has gone
    if (!geometry && xcb->connection_has_error(connection))
        return weft__fail(error, WEFT_ERR_WINDOW_LOST, "the connection to the X server was lost");
    if (!geometry)
        return weft__fail(error, WEFT_ERR_WINDOW_LOST, "the X server has no window 0x%" PRIx64 ": was it closed?",
                          window->base.handle);
    window->base.width = geometry->width;
    window->base.height = geometry->height;
    window->depth = geometry->depth;
    free(geometry);
    return WEFT_OK;
}

static weft_status begin_frame(weft__window *base, uint32_t width, uint32_t height, weft_error **error) {
    (void)width, (void)height;
    return measure((x11_window *)base, error);
}

static void pace(x11_window *window) {
    double left = frame_milliseconds - weft_clock_toc(&window->last_frame);
    if (left > 0) nanosleep(&(struct timespec){.tv_nsec = (long)(left * 1e6)}, NULL);
    window->last_frame = weft_clock_start();
}

static weft_status draw(weft__window *base, uint32_t *pixels, uint32_t width, uint32_t height, weft_error **error) {
    x11_window *window = (x11_window *)base;
    const weft__xcb *xcb = &window->xcb;
    uint32_t drawable = (uint32_t)base->handle;
    if (window->depth != 24 && window->depth != 32)
        return weft__fail(error, WEFT_ERR_UNSUPPORTED, "the window has a depth of %u bits, and not 24 or 32",
                          window->depth);
    bool is_swapped = xcb->get_setup(base->connection)->image_byte_order != WEFT__XCB_LSB_FIRST;
    for (size_t i = 0; i < (size_t)width * height; i++) {
        uint32_t pixel = weft__window_pixel(pixels[i]);
        pixels[i] = is_swapped ? __builtin_bswap32(pixel) : pixel;
    }
    if (base->vsync) pace(window);

    uint32_t most_rows = (xcb->get_maximum_request_length(base->connection) - REQUEST_HEADER_WORDS) / width;
    for (uint32_t y = 0; y < height && most_rows; y += most_rows) {
        uint32_t rows = height - y < most_rows ? height - y : most_rows;
        xcb->put_image(base->connection, WEFT__XCB_Z_PIXMAP, drawable, window->gc, (uint16_t)width, (uint16_t)rows, 0,
                       (int16_t)y, 0, window->depth, rows * width * 4, pixels + (size_t)y * width);
    }
    weft__xcb_rectangle borders[] = {{(int16_t)width, 0, (uint16_t)base->width, (uint16_t)base->height},
                                     {0, (int16_t)height, (uint16_t)base->width, (uint16_t)base->height}};
    xcb->poly_fill_rectangle(base->connection, drawable, window->gc, WEFT__COUNT_OF(borders), borders);
    return measure(window, error);
}

// ---- Opening ----

static void close_window(weft__window *base) {
    if (base->connection) ((x11_window *)base)->xcb.disconnect(base->connection);
    weft__free(base);
}

static weft_status connect_to(x11_window *window, void *display, weft_error **error) {
    const char *name = getenv("DISPLAY");
    if (display) {
        xlib calls;
        weft_status status =
            weft__library_load("libX11.so.6", xlib_symbols, WEFT__COUNT_OF(xlib_symbols), &calls, error);
        if (status) return status;
        calls.sync(display, false); // the window may still be only a request in the program's buffer
        name = calls.display_string(display);
    }
    if (!name || !*name)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "it was given no display, and $DISPLAY is not set");
    window->base.connection = window->xcb.connect(name, NULL);
    if (!window->xcb.connection_has_error(window->base.connection)) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_NOT_FOUND, "cannot connect to the X server '%s'", name);
}

weft__window *weft__x11_open(const weft_swapchain_desc *desc, weft_error **error) {
    static const weft__window_kind kind = {begin_frame, draw, close_window};
    if (desc->window > UINT32_MAX) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "0x%" PRIx64 " is no X11 window: is it a pointer?", desc->window);
        return NULL;
    }
    x11_window *window = weft__allocate(sizeof *window);
    if (!window) {
        weft__fail_memory(error);
        return NULL;
    }
    window->base = (weft__window){&kind, WEFT_WINDOW_X11, .handle = desc->window, .vsync = !desc->no_vsync};
    if (weft__library_load("libxcb.so.1", xcb_symbols, WEFT__COUNT_OF(xcb_symbols), &window->xcb, error) ||
        connect_to(window, desc->display, error) || measure(window, error)) {
        close_window(&window->base);
        return NULL;
    }
    uint32_t black = weft__window_pixel(0);
    window->gc = window->xcb.generate_id(window->base.connection);
    window->xcb.create_gc(window->base.connection, window->gc, (uint32_t)desc->window, GC_FOREGROUND, &black);
    return &window->base;
}
