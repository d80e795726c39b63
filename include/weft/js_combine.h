// combineKernels() and createPipeline(): a kernel that is made of calls to others. The calls become one compute graph,
// so kernels fuse where they can, and a result that only they read may never reach memory.
#ifndef WEFT_JS_COMBINE_H
#define WEFT_JS_COMBINE_H

#include <weft/graph_plan.h>
#include <weft/js_texture.h>

// Calls weft_js_run() on kernels of the instance, releases the textures that it has done with, and hands over the
// result, with any parts. To return an argument, retain it.
// Arrays and images arrive as textures. `error` is not NULL.
//
// The calls are only noted, so every result is fresh, as if its kernel were immutable; none can be read or cleared, and
// none is of use once the function has returned. Other threads wait to use the instance meanwhile.
typedef weft_js_texture *(*weft_js_combine_callback)(uint32_t count, const weft_js_value *arguments, void *user,
                                                     weft_error **error);

typedef struct weft_js_combine_desc {
    size_t struct_size;
    weft_js_combine_callback function;
    void *user;
    const char *label; // names it in errors
    weft_bool immutable;

    // Without this, `function` is called at every call. With it, only when the kinds or sizes of the arguments change,
    // or a kernel's code or output: numbers, booleans and vectors then arrive as placeholders, which it can only pass
    // on, and any other value that it gives a kernel is kept as it was.
    weft_bool trace_once;
} weft_js_combine_desc;
#define WEFT_JS_COMBINE_DESC(...) (&(weft_js_combine_desc){.struct_size = sizeof(weft_js_combine_desc), __VA_ARGS__})

// It is called like any other kernel, with any number of arguments.
WEFT_API weft_js_kernel *weft_js_combine(weft_js *js, const weft_js_combine_desc *desc, weft_error **error);

// The plan of the graph that it last launched, which says what fused and why the rest did not. The caller releases it.
// A single call makes no graph, and nor do calls on a recording.
WEFT_API weft_plan *weft_js_combined_plan(weft_js_kernel *kernel, weft_error **error);

#endif
