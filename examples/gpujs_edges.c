// Finds a picture's edges with the graphical gpu.js kernel in examples/gpujs_edges.js. From the repository's root:
//     build/examples/gpujs_edges FROM.png TO.png
#include "picture.h"

#include <weft/weft.h>

static void find_edges(uint32_t width, uint32_t height, void *pixels, weft_error **error) {
    weft_js *gpu = weft_js_create(NULL, error);
    weft_js_kernel *edges = weft_js_kernel_create(
        gpu, WEFT_JS_KERNEL_DESC(.path = "examples/gpujs_edges.js", .output = {width, height}), error);
    weft_js_call(edges, WEFT_JS_ARGS(WEFT_JS_IMAGE(pixels, width, height)), NULL, 0, error);
    weft_js_get_pixels(edges, 0, pixels, (uint64_t)width * height * 4, error);
    weft_js_kernel_release(edges);
    weft_js_release(gpu);
}

int main(int count, char **arguments) { return filter_picture(count, arguments, find_edges); }
