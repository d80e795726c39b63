// The little of XCB that Weft uses. tests/present compares it with the real header.
#ifndef WEFT_BACKENDS_WINDOW_XCB_H
#define WEFT_BACKENDS_WINDOW_XCB_H

#include <stdint.h>

enum { WEFT__XCB_Z_PIXMAP = 2, WEFT__XCB_LSB_FIRST = 0 };

typedef struct weft__xcb_cookie {
    unsigned sequence;
} weft__xcb_cookie;

typedef struct weft__xcb_geometry {
    uint8_t response_type, depth;
    uint16_t sequence;
    uint32_t length, root;
    int16_t x, y;
    uint16_t width, height;
} weft__xcb_geometry;

typedef struct weft__xcb_rectangle {
    int16_t x, y;
    uint16_t width, height;
} weft__xcb_rectangle;

typedef struct weft__xcb_setup {
    uint8_t before[30];
    uint8_t image_byte_order;
} weft__xcb_setup;

typedef struct weft__xcb {
    void *(*connect)(const char *display, int *screen);
    void (*disconnect)(void *connection);
    int (*connection_has_error)(void *connection);
    const weft__xcb_setup *(*get_setup)(void *connection);
    uint32_t (*get_maximum_request_length)(void *connection);
    uint32_t (*generate_id)(void *connection);
    void *(*poll_for_event)(void *connection);
    weft__xcb_cookie (*get_geometry)(void *connection, uint32_t drawable);
    weft__xcb_geometry *(*get_geometry_reply)(void *connection, weft__xcb_cookie cookie, void **error);
    weft__xcb_cookie (*create_gc)(void *connection, uint32_t gc, uint32_t drawable, uint32_t mask, const void *values);
    weft__xcb_cookie (*poly_fill_rectangle)(void *connection, uint32_t drawable, uint32_t gc, uint32_t count,
                                            const weft__xcb_rectangle *rectangles);
    weft__xcb_cookie (*put_image)(void *connection, uint8_t format, uint32_t drawable, uint32_t gc, uint16_t width,
                                  uint16_t height, int16_t x, int16_t y, uint8_t left_pad, uint8_t depth, uint32_t size,
                                  const void *data);
} weft__xcb;

#endif
