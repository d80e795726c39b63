#include "backends/window/xcb.h"
#include "present/servers.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xcb/xcb.h>

#define SAME_FIELD(ours, theirs, field)                                                                                \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, field) &&                                                 \
                       sizeof((ours){0}.field) == sizeof((theirs){0}.field),                                           \
                   #field)
SAME_FIELD(weft__xcb_geometry, xcb_get_geometry_reply_t, depth);
SAME_FIELD(weft__xcb_geometry, xcb_get_geometry_reply_t, width);
SAME_FIELD(weft__xcb_geometry, xcb_get_geometry_reply_t, height);
SAME_FIELD(weft__xcb_rectangle, xcb_rectangle_t, height);
SAME_FIELD(weft__xcb_setup, xcb_setup_t, image_byte_order);
_Static_assert(sizeof(weft__xcb_cookie) == sizeof(xcb_void_cookie_t), "cookie");
_Static_assert((int)WEFT__XCB_Z_PIXMAP == XCB_IMAGE_FORMAT_Z_PIXMAP, "format");
_Static_assert((int)WEFT__XCB_LSB_FIRST == XCB_IMAGE_ORDER_LSB_FIRST, "order");

static pid_t server;
static xcb_connection_t *connection;

static void start(void) {
    int ends[2];
    char number[16] = {0}, name[32];
    assert_int_equal(pipe(ends), 0);
    snprintf(name, sizeof name, "%d", ends[1]);
    server = fork();
    if (!server) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        execlp("Xvfb", "Xvfb", "-displayfd", name, "-screen", "0", "128x128x24", "-nolisten", "tcp", "-extension",
               "GLX", (char *)NULL);
        _exit(1);
    }
    close(ends[1]);
    for (size_t size = 0; size + 1 < sizeof number && !strchr(number, '\n'); size++)
        if (read(ends[0], number + size, 1) != 1) break;
    close(ends[0]);
    if (!number[0]) {
        x_stop();
        print_message("Xvfb did not start\n");
        if (getenv("CI")) fail();
        skip();
    }
    snprintf(name, sizeof name, ":%ld", strtol(number, NULL, 10));
    setenv("DISPLAY", name, 1);
    connection = xcb_connect(name, NULL);
    assert_false(xcb_connection_has_error(connection));
}

void x_stop(void) {
    if (connection) xcb_disconnect(connection);
    if (server > 0) {
        kill(server, SIGTERM);
        waitpid(server, NULL, 0);
    }
    setenv("DISPLAY", NO_DISPLAY, 1);
    connection = NULL;
    server = 0;
}

static void check(xcb_void_cookie_t cookie) { assert_null(xcb_request_check(connection, cookie)); }

uint32_t x_open_window(uint32_t width, uint32_t height) {
    if (!server) start();
    const xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
    uint32_t window = xcb_generate_id(connection);
    check(xcb_create_window_checked(connection, XCB_COPY_FROM_PARENT, window, screen->root, 0, 0, width, height, 0,
                                    XCB_WINDOW_CLASS_INPUT_OUTPUT, screen->root_visual, XCB_CW_BACK_PIXEL,
                                    &screen->white_pixel));
    check(xcb_map_window_checked(connection, window));
    return window;
}

void x_resize_window(uint32_t window, uint32_t width, uint32_t height) {
    check(xcb_configure_window_checked(connection, window, XCB_CONFIG_WINDOW_WIDTH | XCB_CONFIG_WINDOW_HEIGHT,
                                       (uint32_t[]){width, height}));
}

void x_close_window(uint32_t window) { check(xcb_destroy_window_checked(connection, window)); }

void x_take_screenshot(uint32_t window, screenshot *shot) {
    xcb_get_geometry_reply_t *size = xcb_get_geometry_reply(connection, xcb_get_geometry(connection, window), NULL);
    assert_non_null(size);
    *shot = (screenshot){.width = size->width, .height = size->height};
    free(size);
    xcb_get_image_reply_t *image = xcb_get_image_reply(
        connection, xcb_get_image(connection, XCB_IMAGE_FORMAT_Z_PIXMAP, window, 0, 0, shot->width, shot->height, ~0U),
        NULL);
    assert_non_null(image);
    memcpy(shot->pixels, xcb_get_image_data(image), (size_t)shot->width * shot->height * 4);
    for (uint32_t i = 0; i < MOST_PIXELS; i++) shot->pixels[i] &= 0xFFFFFF;
    free(image);
}
