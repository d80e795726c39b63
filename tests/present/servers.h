// The window systems that the tests start for themselves.
#ifndef WEFT_TESTS_PRESENT_SERVERS_H
#define WEFT_TESTS_PRESENT_SERVERS_H

#include "support/harness.h"

#define NO_DISPLAY "no name of a display"

enum { MOST_PIXELS = 64 * 64 };

// What a window shows, as 0xRRGGBB.
typedef struct screenshot {
    uint32_t width, height;
    uint32_t pixels[MOST_PIXELS];
} screenshot;

// An Xvfb, which $DISPLAY then names. It is started when first needed.
uint32_t x_open_window(uint32_t width, uint32_t height);
void x_resize_window(uint32_t window, uint32_t width, uint32_t height);
void x_close_window(uint32_t window);
void x_take_screenshot(uint32_t window, screenshot *shot);
void x_stop(void);

// A Wayland compositor on a thread, with one client and its surface. A hidden surface gets no frame callbacks.
void compositor_start(bool hides, weft_swapchain_desc *desc);
void compositor_take_screenshot(screenshot *shot);
void compositor_hang_up(void);
void compositor_stop(void);

#endif
