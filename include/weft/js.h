// Runs gpu.js kernels from their JavaScript text. docs/gpujs.md maps gpu.js's methods and settings to these calls.
//
//     weft_js *gpu = weft_js_create(NULL, &error);
//     weft_js_kernel *scale = weft_js_kernel_create(gpu, WEFT_JS_KERNEL_DESC(
//         .source = "function(a, k) { return a[this.thread.x] * k; }", .output = {3}), &error);
//     weft_js_call(scale, WEFT_JS_ARGS(WEFT_JS_ARRAY(numbers, 3), 0.5), result, sizeof result, &error);
//
// An instance, its kernels and its textures are thread-safe. js_texture.h has textures, js_promise.h asynchronous
// calls, and js_combine.h kernels that are made of others.
#ifndef WEFT_JS_H
#define WEFT_JS_H

#include <weft/js_value.h>
#include <weft/stream.h>

// ---- Instances ----

typedef struct weft_js weft_js;

typedef struct weft_js_desc {
    size_t struct_size;
    weft_device *device; // NULL: that of `stream`, or else the one that `mode` names
    weft_stream *stream; // for all its work. NULL: the device's own
    const char *mode;    // as for weft_device_open(). gpu.js's "gpu", "webgl2" and so on choose the default device
    weft_bool fast_math, unchecked, validate, no_cache; // for all its kernels, as in weft_kernel_desc
} weft_js_desc;
#define WEFT_JS_DESC(...) (&(weft_js_desc){.struct_size = sizeof(weft_js_desc), __VA_ARGS__})

// `desc` may be NULL.
WEFT_API weft_js *weft_js_create(const weft_js_desc *desc, weft_error **error);

WEFT_API weft_device *weft_js_device(const weft_js *js); // borrowed

// Later work goes to `stream`, or for NULL to the device's own. Ordering it after the earlier work is the caller's
// job. On a recording nothing can be read back, and a texture holds its result once the commands have run.
WEFT_API weft_status weft_js_set_stream(weft_js *js, weft_stream *stream, weft_error **error);

// Frees it and all its kernels, as weft_js_kernel_destroy() does. The handle must still be released.
WEFT_API void weft_js_destroy(weft_js *js);

WEFT_API void weft_js_retain(weft_js *js);
WEFT_API void weft_js_release(weft_js *js);

// ---- Functions ----

typedef struct weft_js_function_desc {
    size_t struct_size;
    const char *source; // JavaScript, or for a native function the C dialect or GLSL
    const char *name;   // NULL: the function's own. Another makes an alias. A native function needs it
    const char *path;   // names the source in messages
    weft_bool native;
    uint32_t reserved; // 0
} weft_js_function_desc;
#define WEFT_JS_FUNCTION_DESC(...) (&(weft_js_function_desc){.struct_size = sizeof(weft_js_function_desc), __VA_ARGS__})

// For the kernels that are created afterwards. A native function is an error while the instance has a kernel.
WEFT_API weft_status weft_js_add_function(weft_js *js, const weft_js_function_desc *desc, weft_error **error);

// Text in the C dialect or GLSL that stands before the native functions. It replaces any that was there.
WEFT_API weft_status weft_js_inject_native(weft_js *js, const char *text, weft_error **error);

// ---- Kernels ----

typedef struct weft_js_kernel weft_js_kernel;

typedef struct weft_js_kernel_desc {
    size_t struct_size;
    const char *source;   // any named helpers, then the kernel. NULL: read the file at `path`
    const char *path;     // names the source in messages
    const char *settings; // as for weft_js_kernel_configure(). The fields below, where set, win over it
    const weft_js_constant *constants;
    uint32_t constant_count;
    uint32_t output[3]; // x, y, z. y and z are 0 where there is no such axis
    weft_bool immutable;
    weft_bool graphical;          // implied if `source` calls this.color()
    weft_bool debug;              // log the IR of each compilation
    uint32_t loop_max_iterations; // 0: no cap
} weft_js_kernel_desc;
#define WEFT_JS_KERNEL_DESC(...) (&(weft_js_kernel_desc){.struct_size = sizeof(weft_js_kernel_desc), __VA_ARGS__})

// Finds syntax errors. The kernel compiles at its first call, and again when the kinds of its arguments change.
WEFT_API weft_js_kernel *weft_js_kernel_create(weft_js *js, const weft_js_kernel_desc *desc, weft_error **error);

// A name lasts as long as the handle. One that is destructured goes by its position, such as "1". NULL past the last.
WEFT_API uint32_t weft_js_kernel_parameter_count(const weft_js_kernel *kernel);
WEFT_API const char *weft_js_kernel_parameter_name(const weft_js_kernel *kernel, uint32_t index);

// Any of gpu.js's settings, as a JSON object: {"immutable": true, "argumentTypes": {"a": "Array2D(3)"}}. They are
// applied in order, up to the first that is refused.
WEFT_API weft_status weft_js_kernel_configure(weft_js_kernel *kernel, const char *settings, weft_error **error);

// Fewer than 2^31 cells. It may change between calls.
WEFT_API weft_status weft_js_kernel_set_output(weft_js_kernel *kernel, uint32_t x, uint32_t y, uint32_t z,
                                               weft_error **error);

// Takes the value's present contents. An error after the first call.
WEFT_API weft_status weft_js_kernel_set_constant(weft_js_kernel *kernel, const char *name, const weft_js_value *value,
                                                 weft_error **error);

// Starts the sequence of Math.random() again: the same seed and the same calls give the same results.
WEFT_API weft_status weft_js_kernel_set_random_seed(weft_js_kernel *kernel, double seed, weft_error **error);

// As for an instance, but for this kernel alone, and at any time.
WEFT_API weft_status weft_js_kernel_add_function(weft_js_kernel *kernel, const weft_js_function_desc *desc,
                                                 weft_error **error);
WEFT_API weft_status weft_js_kernel_inject_native(weft_js_kernel *kernel, const char *text, weft_error **error);

// Makes it a kernel map: its result gains a part called `key`, which holds what this helper last returned in each cell.
// A NULL key counts the parts: "0", "1". With no source, `desc` names a helper that the kernel has already.
WEFT_API weft_status weft_js_kernel_add_sub_kernel(weft_js_kernel *kernel, const char *key,
                                                   const weft_js_function_desc *desc, weft_error **error);

// Frees its code and constants, and destroys the textures that it would overwrite. Using it afterwards is an error.
// The handle must still be released, and the last release alone frees as much.
WEFT_API void weft_js_kernel_destroy(weft_js_kernel *kernel);

WEFT_API void weft_js_kernel_retain(weft_js_kernel *kernel);
WEFT_API void weft_js_kernel_release(weft_js_kernel *kernel);

// ---- Calls ----

// Runs the kernel, waits, and reads the result as weft_js_texture_read() does. For a graphical kernel `result` may be
// NULL, and nothing is then waited for.
WEFT_API weft_status weft_js_call(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments, void *result,
                                  uint64_t size, weft_error **error);

// The call of `pipeline: true`: it queues the kernel, and gives its result as a texture, which the caller releases.
// Unless the kernel is immutable, its next call of that size overwrites the texture, and cannot take it as an argument.
WEFT_API weft_js_texture *weft_js_run(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                      weft_error **error);

// What a graphical kernel last drew, as RGBA bytes: top row first, or with `flip` bottom row first.
WEFT_API weft_status weft_js_get_pixels(weft_js_kernel *kernel, weft_bool flip, void *pixels, uint64_t size,
                                        weft_error **error);

// Compiles the kernel for such arguments, whose data is not needed. `result`, unless NULL, gets the shape of the
// result, as from weft_js_texture_shape(). Not for a combined kernel, like the calls below.
WEFT_API weft_status weft_js_kernel_prepare(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                            weft_js_value *result, weft_error **error);

// ---- Saving ----

// JSON with a version number, the source, the functions, the constants and the settings.
WEFT_API weft_blob *weft_js_kernel_to_json(weft_js_kernel *kernel, weft_error **error);

// An equal kernel, which does not get the instance's own functions. `size` 0: up to the first zero byte.
WEFT_API weft_js_kernel *weft_js_kernel_from_json(weft_js *js, const char *json, size_t size, weft_error **error);

// A C file that holds the kernel and runs it through libweft, on arguments of these kinds and sizes. It defines
// NAME_create() and NAME_call(). `name` is a C identifier, or NULL for "kernel".
WEFT_API weft_blob *weft_js_kernel_to_c(weft_js_kernel *kernel, const char *name, uint32_t count,
                                        const weft_js_value *arguments, weft_error **error);

// The same for a browser: a JavaScript module that needs nothing, and runs the kernel on WebGPU or WebGL 2. The
// arguments' data is not needed. docs/web.md says which other arguments the module takes.
WEFT_API weft_blob *weft_js_kernel_to_web(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                          weft_error **error);

// The code for such arguments, as from weft_kernel_emit(). "web" is the call above.
WEFT_API weft_blob *weft_js_kernel_emit(weft_js_kernel *kernel, const char *target, uint32_t count,
                                        const weft_js_value *arguments, weft_error **error);

#endif
