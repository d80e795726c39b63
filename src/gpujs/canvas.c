// Showing an image in a window, by a kernel that the instance keeps.
#include "gpujs/gpujs.h"

// A texture has its bottom row first, and a window its top row. A window with HDR takes linear colours.
static const char source[] = "kernel void paint(const ubyte4 *pixels, image<float> canvas, bool is_linear) {\n"
                             "    uint2 at = dispatch_id().xy, size = canvas.size();\n"
                             "    float3 c = float3(pixels[(size.y - 1 - at.y) * size.x + at.x]) / 255;\n"
                             "    if (is_linear) c = ite(c <= 0.04045, c / 12.92, pow((c + 0.055) / 1.055, 2.4));\n"
                             "    canvas.write(at, float4(c, 1));\n"
                             "}\n";

// The caller has it alone until it is presented, so that no other thread paints over it.
static weft_image *take_canvas(weft_js *js, const uint32_t size[2], weft_storage storage, weft_error **error) {
    weft_image *kept = js->canvas;
    js->canvas = NULL;
    if (weft_image_width(kept) == size[0] && weft_image_height(kept) == size[1] &&
        weft_image_storage(kept) == storage && js->canvas_epoch == js->epoch)
        return kept;
    weft_image_release(kept);
    return weft_image_create(
        js->device, WEFT_IMAGE_DESC(.label = "texture", .storage = storage, .width = size[0], .height = size[1]),
        error);
}

static weft_image *paint(const weft_js_texture *texture, weft_storage storage, weft_error **error) {
    weft_js *js = texture->js;
    const weft__js_input *shape = &texture->shape;
    if (js->trace) REFUSE(error, "nothing can be presented inside a combined kernel");
    if (!shape->normalized || shape->dimensions != 2)
        REFUSE(error, "only a texture that holds one image can be presented, such as a graphical kernel's");
    if (*error) return NULL;
    if (!js->painter)
        js->painter = weft_kernel_compile(
            js->device, WEFT_KERNEL_DESC(.source = source, .path = "<canvas>", .no_cache = js->compiling.no_cache),
            error);
    weft_image *canvas = take_canvas(js, shape->size, storage, error);
    weft_dispatch(js->stream, js->painter, WEFT_GRID(shape->size[0], shape->size[1]),
                  WEFT_ARGS(texture->storage->buffer, canvas, storage == WEFT_STORAGE_HALF4), error);
    return canvas;
}

weft_status weft_js_texture_present(weft_js_texture *texture, weft_swapchain *swapchain, weft_error **error) {
    if (!swapchain && !weft__pending(error)) return weft__fail_null(error, __func__, "swapchain");
    weft_status status = weft__gpujs_texture_enter(texture, __func__, error);
    if (status) return status;
    weft_js *js = texture->js;
    weft_error *cause = NULL;
    weft_image *canvas = paint(texture, weft_swapchain_storage(swapchain), &cause);
    weft_stream *stream = js->stream;
    uint64_t epoch = js->epoch;
    weft_stream_retain(stream);
    weft__gpujs_unlock(js);

    weft_stream_present(stream, swapchain, canvas, &cause); // which may wait
    weft_stream_release(stream);

    weft__gpujs_lock(js);
    if (js->canvas || js->is_destroyed) {
        weft_image_release(canvas);
    } else {
        js->canvas = canvas;
        js->canvas_epoch = epoch;
    }
    return weft__gpujs_leave(js, cause, error);
}
