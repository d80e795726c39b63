// A swapchain shows images in a window that the program made, on X11 or Wayland. Every device can present: "vulkan"
// from its own memory where its driver can, and otherwise through a copy on the host. Thread-safe.
//
// Row 0 of an image is at the top, and alpha is ignored. An image is never scaled: in an X11 window of another size it
// lies at the top left, cut off or bordered in black, and a Wayland surface takes the image's size.
#ifndef WEFT_SWAPCHAIN_H
#define WEFT_SWAPCHAIN_H

#include <weft/image.h>
#include <weft/stream.h>

typedef struct weft_swapchain weft_swapchain;

#define WEFT_MAX_SWAPCHAIN_EXTENT 16384U
#define WEFT_MAX_BACK_BUFFERS 8U

typedef uint32_t weft_window_system;
enum {
    WEFT_WINDOW_X11 = 0,     // `display` is Xlib's Display *, or NULL for $DISPLAY. `window` is a Window
    WEFT_WINDOW_WAYLAND = 1, // a wl_display * and a wl_surface *, which must both outlive the swapchain
};

typedef struct weft_swapchain_desc {
    size_t struct_size;
    const char *label; // names it in errors
    void *display;
    uint64_t window;
    weft_window_system window_system;
    uint32_t width, height;     // of the images, in pixels
    uint32_t back_buffer_count; // frames that may be on their way to the window at once. 0: two
    weft_bool wants_hdr;        // weft_swapchain_storage() says whether it was granted
    weft_bool no_vsync;         // show frames as fast as they come
} weft_swapchain_desc;
#define WEFT_SWAPCHAIN_DESC(...) (&(weft_swapchain_desc){.struct_size = sizeof(weft_swapchain_desc), __VA_ARGS__})

// `stream` has the tag GRAPHICS. A missing library or display is WEFT_ERR_NOT_FOUND.
WEFT_API weft_swapchain *weft_swapchain_create(weft_stream *stream, const weft_swapchain_desc *desc,
                                               weft_error **error);

// What its images must have: BYTE4, whose bytes the screen takes as sRGB, or for HDR, HALF4 in linear scRGB.
// Each of these answers 0 for NULL.
WEFT_API weft_storage weft_swapchain_storage(const weft_swapchain *swapchain);
WEFT_API uint32_t weft_swapchain_width(const weft_swapchain *swapchain);
WEFT_API uint32_t weft_swapchain_height(const weft_swapchain *swapchain);
WEFT_API weft_bool weft_swapchain_is_direct(const weft_swapchain *swapchain); // with no copy through the host

// For the images of later presents. Frames that are on their way keep their size.
WEFT_API weft_status weft_swapchain_resize(weft_swapchain *swapchain, uint32_t width, uint32_t height,
                                           weft_error **error);

// Shows the image as it is after the commands before this one, so later ones may overwrite it at once. The stream is a
// GRAPHICS stream of the swapchain's device, and no recording. The call waits while every back buffer is in use, which
// paces a loop, and weft_stream_synchronize() waits until the frames are with the window system.
//
// A frame that finds its window gone makes the next wait, and every later present, fail with WEFT_ERR_WINDOW_LOST.
WEFT_API weft_status weft_stream_present(weft_stream *stream, weft_swapchain *swapchain, weft_image *image,
                                         weft_error **error);

// The last release drops the frames that are not shown yet, and is done with the window when it returns.
WEFT_API void weft_swapchain_retain(weft_swapchain *swapchain);
WEFT_API void weft_swapchain_release(weft_swapchain *swapchain);

#endif
