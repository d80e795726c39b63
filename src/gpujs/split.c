// Splitting an image into its channels, by a kernel map that the instance keeps.
#include "gpujs/gpujs.h"

#include <string.h>

static const char *const mapped[] = {"green", "blue", "alpha"};

static const char source[] = "function level(x) { return Math.round(x * 255); }\n"
                             "function green(x) { return level(x); }\n"
                             "function blue(x) { return level(x); }\n"
                             "function alpha(x) { return level(x); }\n"
                             "function splitImage(image) {\n"
                             "  const pixel = image[this.thread.y][this.thread.x];\n"
                             "  green(pixel.g); blue(pixel.b); alpha(pixel.a);\n"
                             "  return level(pixel.r);\n"
                             "}\n";

static weft_js_kernel *splitter_of(weft_js *js, weft_error **error) {
    if (js->splitter) return js->splitter;
    weft_js_kernel *kernel = weft__gpujs_kernel_make(js, false, error);
    if (!kernel) return NULL;
    weft__gpujs_kernel_set_source(kernel, source, strlen(source), "<split>", error);
    kernel->options[OPTION_IMMUTABLE] = true;
    for (size_t i = 0; i < WEFT__COUNT_OF(mapped); i++)
        weft_js_kernel_add_sub_kernel(kernel, mapped[i], WEFT_JS_FUNCTION_DESC(.name = mapped[i]), error);
    if (*error)
        weft__gpujs_kernel_free(kernel);
    else
        js->splitter = kernel;
    return js->splitter;
}

weft_status weft_js_split_image(weft_js *js, const weft_js_value *image, weft_js_texture *channels[4],
                                weft_error **error) {
    for (int i = 0; channels && i < 4; i++) channels[i] = NULL;
    weft_status status = weft__gpujs_enter(js, __func__, error);
    if (status) return status;
    weft_error *cause = NULL;
    if (!channels) {
        weft__fail_null(&cause, __func__, "place for the channels");
        return weft__gpujs_leave(js, cause, error);
    }
    weft__gpujs_operand operand;
    weft__gpujs_describe(js, image, STAGE_COPY, &operand, &cause);
    if (!operand.input.normalized || operand.input.dimensions != 2) REFUSE(&cause, "%s() needs one image", __func__);
    weft_js_kernel *kernel = splitter_of(js, &cause);
    weft_js_kernel_set_output(kernel, operand.input.size[0], operand.input.size[1], 0, &cause);
    weft_js_texture *all = weft_js_run(kernel, 1, image, &cause);
    channels[0] = weft_js_texture_clone(all, &cause);
    for (int i = 1; i < 4; i++) channels[i] = weft_js_texture_part(all, mapped[i - 1], &cause);
    weft_js_texture_release(all);
    for (int i = 0; cause && i < 4; i++) {
        weft_js_texture_release(channels[i]);
        channels[i] = NULL;
    }
    return weft__gpujs_leave(js, cause, error);
}
