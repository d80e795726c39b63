// Animates examples/window.weft in a window, until that is closed. From the repository's root:
//     build/examples/window [FRAMES]
#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <GLFW/glfw3native.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static void name_window(GLFWwindow *window, weft_swapchain_desc *desc) {
#ifdef GLFW_EXPOSE_NATIVE_WAYLAND
    if (glfwGetWaylandDisplay()) {
        desc->window_system = WEFT_WINDOW_WAYLAND;
        desc->display = glfwGetWaylandDisplay();
        desc->window = (uintptr_t)glfwGetWaylandWindow(window);
        return;
    }
#endif
#ifdef GLFW_EXPOSE_NATIVE_X11
    desc->display = glfwGetX11Display();
    desc->window = glfwGetX11Window(window);
#endif
}

static void animate(GLFWwindow *window, long frames, weft_error **error) {
    weft_device *device = weft_device_open(NULL, error);
    weft_stream *stream = weft_stream_create(device, WEFT_STREAM_DESC(.tag = WEFT_STREAM_GRAPHICS), error);
    weft_kernel *ripples = weft_kernel_compile(device, WEFT_KERNEL_DESC(.path = "examples/window.weft"), error);
    weft_swapchain_desc *desc = WEFT_SWAPCHAIN_DESC(.width = 640, .height = 360);
    name_window(window, desc);
    weft_swapchain *swapchain = weft_swapchain_create(stream, desc, error);
    if (swapchain)
        printf("Device: %s (%s), presenting %s\n", weft_device_backend(device), weft_device_model(device),
               weft_swapchain_is_direct(swapchain) ? "directly" : "through a copy");

    weft_image *picture = NULL;
    for (long frame = 0; frame != frames && !*error && !glfwWindowShouldClose(window); frame++) {
        glfwPollEvents();
        int width, height;
        glfwGetFramebufferSize(window, &width, &height);
        if (!width || !height) { // minimized
            glfwWaitEvents();
            continue;
        }
        if (weft_image_width(picture) != (uint32_t)width || weft_image_height(picture) != (uint32_t)height) {
            weft_swapchain_resize(swapchain, width, height, error);
            weft_image_release(picture);
            picture = weft_image_create(
                device, WEFT_IMAGE_DESC(.storage = weft_swapchain_storage(swapchain), .width = width, .height = height),
                error);
        }
        weft_dispatch(stream, ripples, WEFT_GRID(width, height), WEFT_ARGS(picture, (float)glfwGetTime()), error);
        weft_stream_present(stream, swapchain, picture, error);
    }

    if (stream) weft_stream_synchronize(stream, error);
    weft_image_release(picture);
    weft_swapchain_release(swapchain);
    weft_kernel_release(ripples);
    weft_stream_release(stream);
    weft_device_release(device);
}

int main(int count, char **arguments) {
    long frames = count > 1 ? strtol(arguments[1], NULL, 10) : -1;
    if (count > 2 || (count > 1 && frames < 1)) {
        fputs("usage: window [FRAMES]\n", stderr);
        return 2;
    }
    GLFWwindow *window = NULL;
    if (glfwInit()) {
        glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
        window = glfwCreateWindow(640, 360, "Weft", NULL, NULL);
    }
    if (!window) {
        const char *reason = NULL;
        glfwGetError(&reason);
        fprintf(stderr, "cannot open a window: %s\n", reason ? reason : "GLFW gives no reason");
        glfwTerminate();
        return 1;
    }
    weft_error *error = NULL;
    animate(window, frames, &error);
    int failed = error != NULL;
    if (failed) fprintf(stderr, "%s\n", weft_error_message(error));
    glfwTerminate();
    weft_error_release(error);
    return failed;
}
