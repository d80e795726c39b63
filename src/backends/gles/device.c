// The back end that runs kernels as WebGL 2 would: fragment shaders, through EGL with no window.
#include "backends/gles/device.h"

#include <string.h>

static weft__processor processor_of_any_device(void) {
    return (weft__processor){.target = weft__glsl_target(), .name = "GLSL ES 3.00"};
}

// ---- Opening ----

static void list_devices(weft__gles_device *device, void *names, weft_error **error) {
    weft__gles_driver_open(&device->gl, 0, names, error);
}

static weft_status enumerate(const weft__search *search, weft__text *names, weft_error **error) {
    (void)search;
    weft__gles_device device = {0};
    weft_status status = weft__gles_start(&device, error);
    if (status) return status;
    status = weft__gles_call(&device, list_devices, names, error);
    weft__gles_stop(&device);
    return status;
}

static uint64_t largest_buffer(const weft__gles_driver *gl) {
    int limits[3] = {0};
    gl->glGetIntegerv(GL_MAX_TEXTURE_SIZE, limits);
    gl->glGetIntegerv(GL_MAX_VIEWPORT_DIMS, limits + 1);
    uint64_t side = 1 << 15;
    for (size_t i = 0; i < WEFT__COUNT_OF(limits); i++)
        while (side > (uint64_t)limits[i]) side /= 2;
    return side * side * 4 < WEFT__GLSL_MOST_BYTES ? side * side * 4 : WEFT__GLSL_MOST_BYTES;
}

static void prepare(weft__gles_device *device, void *data, weft_error **error) {
    (void)data;
    const weft__gles_driver *gl = &device->gl;
    if (weft__gles_driver_open(&device->gl, device->index, NULL, error)) return;
    const char *name = gl->name.text;
    device->base.name = gl->name;
    // A driver that passes the work on, such as zink or virgl, has the other's name in its own.
    device->caps_loops = strcasestr(name, "llvmpipe");
    device->base.is_software = device->caps_loops || strcasestr(name, "softpipe") || strcasestr(name, "swiftshader");
    int units = 0, vectors = 0;
    gl->glGetIntegerv(GL_MAX_TEXTURE_IMAGE_UNITS, &units);
    gl->glGetIntegerv(GL_MAX_FRAGMENT_UNIFORM_VECTORS, &vectors);
    device->texture_units = (uint32_t)units;
    device->argument_vectors = (uint32_t)vectors - WEFT__GLSL_OTHER_UNIFORMS;
    device->largest_buffer = largest_buffer(gl);
    gl->glGenQueries(1, &device->query);
    gl->glGenFramebuffers(1, &device->records.framebuffer);
    gl->glGenFramebuffers(1, &device->framebuffer);
    gl->glBindFramebuffer(GL_FRAMEBUFFER, device->framebuffer);
    if (!WEFT__PUSH(&device->arena, device->textures, (gles_texture){0})) weft__fail_memory(error);
}

// What the context has goes with it.
static void close_device(weft__device *base) {
    weft__gles_device *device = (weft__gles_device *)base;
    weft__gles_stop(device);
    weft__arena_free(&device->arena);
    weft__free(device);
}

static weft__device *open_device(const weft__device_options *options, weft_error **error) {
    weft__gles_device *device = weft__allocate(sizeof *device);
    if (!device) {
        weft__fail_memory(error);
        return NULL;
    }
    device->base.processor = processor_of_any_device();
    device->index = options->index;
    device->memory_size = weft__memory_size(); // GL does not tell its own
    if (weft__gles_start(device, error)) {
        weft__free(device);
        return NULL;
    }
    if (!weft__gles_call(device, prepare, NULL, error)) return &device->base;
    close_device(&device->base);
    return NULL;
}

static uint64_t query(const weft__device *base, weft_device_key key) {
    const weft__gles_device *device = (const weft__gles_device *)base;
    switch (key) {
    case WEFT_CAP_F16:
    case WEFT_CAP_I64:
    case WEFT_CAP_IMAGES:
    case WEFT_CAP_REPORTS:
    case WEFT_CAP_MEMORY_FENCE:
    case WEFT_CAP_TIMESTAMPS:
    case WEFT_CAP_WARP_SIZE:
    case WEFT_CAP_COMPUTE_UNITS: return 1;
    case WEFT_CAP_MAX_BLOCK_THREADS: return WEFT__MAX_BLOCK_THREADS;
    case WEFT_CAP_MEMORY_SIZE: return device->memory_size;
    case WEFT_CAP_MEMORY_GRANULARITY: return WEFT__ALLOCATION_ALIGNMENT;
    case WEFT_CAP_MAX_BUFFER_SIZE: return device->largest_buffer;
    case WEFT_CAP_MAX_KERNEL_BUFFERS: return device->texture_units;
    case WEFT_CAP_MAX_LOOP_TURNS: return weft__gles_most_turns(device);
    case WEFT_CAP_LOCAL_MEMORY_SIZE: return WEFT__GLSL_MOST_LOCAL_BYTES;
    default: return 0;
    }
}

// ---- Emitting ----

static weft_status find_processor(const char *name, weft__processor *processor, weft_error **error) {
    if (name)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "the target glsl-es takes no processor, but was given '%s'", name);
    *processor = processor_of_any_device();
    return WEFT_OK;
}

static weft_status emit(const weft__processor *processor, const weft__job *job, weft__text *text, weft_error **error) {
    (void)processor;
    weft__glsl_shader shader = {0};
    weft_status status = weft__emit_glsl(job->unit, false, &shader, error);
    if (!status) weft__text_append(text, shader.text.data, shader.text.size);
    weft__glsl_shader_free(&shader);
    return !status && text->failed ? weft__fail_memory(error) : status;
}

const weft__backend weft__gles_backend = {
    .name = "gles",
    .gpu = true,
    .enumerate = enumerate,
    .open = open_device,
    .language = "glsl-es",
    .find_processor = find_processor,
    .emit = emit,
    .close = close_device,
    .query = query,
    .allocate = weft__gles_allocate,
    .deallocate = weft__gles_deallocate,
    .fence_create = weft__gles_fence_create,
    .fence_destroy = weft__gles_fence_destroy,
    .fence_passed = weft__gles_fence_passed,
    .fence_wait = weft__gles_fence_wait,
    .fence_elapsed = weft__gles_fence_elapsed,
    .compile = weft__gles_compile,
    .load = weft__gles_load,
    .unload = weft__gles_unload,
    .queue_create = weft__gles_queue_create,
    .queue_destroy = weft__gles_queue_destroy,
    .upload = weft__gles_upload,
    .download = weft__gles_download,
    .copy = weft__gles_copy,
    .fill = weft__gles_fill,
    .copy_rows = weft__gles_copy_rows,
    .place = weft__gles_place,
    .await = weft__gles_await,
    .dispatch = weft__gles_dispatch,
    .mark = weft__gles_mark,
    .passed = weft__gles_passed,
    .synchronize = weft__gles_synchronize,
};
