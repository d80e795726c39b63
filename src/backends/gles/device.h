// What the parts of the gles back end share.
//
// An OpenGL context belongs to one thread at a time, and making it current would unseat the host program's own. So each
// device has a thread that makes every GL call, and all its queues feed that thread's one list of commands.
#ifndef WEFT_BACKENDS_GLES_DEVICE_H
#define WEFT_BACKENDS_GLES_DEVICE_H

#include "backends/gles/driver.h"
#include "base/system.h"
#include "emit/glsl/glsl.h"

typedef struct weft__gles_device weft__gles_device;
typedef struct gles_command gles_command;

// Runs on the device's thread. `error` is not NULL.
typedef void gles_work(weft__gles_device *device, void *data, weft_error **error);

// A buffer's bytes, laid out as emit/glsl/glsl.h says.
typedef struct gles_texture {
    unsigned name;
    uint32_t shift, rows;
    uint32_t next_free; // slot, while this one is free
} gles_texture;

// The back end's own programs. Each takes `uvec4 p[3]`, and a texture on unit 0.
typedef enum gles_tool { TOOL_COPY, TOOL_GATHER, TOOL_SCATTER, TOOL_FIND_CUT, TOOL_COUNT } gles_tool;

struct weft__gles_device {
    weft__device base;
    uint32_t index, texture_units, argument_vectors;
    uint64_t largest_buffer, memory_size;
    bool caps_loops;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t has_work, has_run;
    gles_command *first, *last, *urgent;
    uint64_t submitted, issued; // counts of the commands that are not urgent
    weft_error *loss;           // why the context is gone
    bool is_closing;

    // The thread's own. Between commands `framebuffer` is bound, unit 0 is active, and no colour is masked.
    weft__gles_driver gl;
    weft__arena arena;
    WEFT__LIST(gles_texture) textures; // by slot, from 1
    uint32_t free_slot;
    unsigned framebuffer, query;
    gles_texture search_target; // for TOOL_FIND_CUT, once that has run
    uint64_t unflushed_work;    // at most, in kernels' instructions
    struct {
        unsigned program;
        int parameters;
    } tools[TOOL_COUNT];
    struct {
        unsigned framebuffer, name;
        uint32_t shift, layers;
    } records; // a square array texture, for what kernels output
};

typedef struct gles_shader {
    weft__glsl_shader source;
    unsigned program;
    int arguments, origin, extent, target; // uniforms
    gles_texture tables;
} gles_shader;

typedef struct gles_program {
    weft__program base;
    weft__unit unit;
    gles_shader shaders[2]; // the second is for buffers that overlap, and is made when some do
} gles_program;

// ---- queue.c ----

weft_status weft__gles_start(weft__gles_device *device, weft_error **error);
void weft__gles_stop(weft__gles_device *device);

// Runs `work` ahead of the queued commands, and waits for it.
weft_status weft__gles_call(weft__gles_device *device, gles_work *work, void *data, weft_error **error);

// The same for work that frees something: it runs on a lost context too, where GL calls do nothing.
void weft__gles_dispose(weft__gles_device *device, gles_work *work, void *data);

// Queues `work` on a copy of `data`, which is followed by `more` at a multiple of 16 bytes.
weft_status weft__gles_submit(weft__queue *queue, gles_work *work, const void *data, size_t size, const void *more,
                              size_t more_size, weft_error **error);

// On the device's thread: turns what GL has flagged into an error, and yields whether there is none.
bool weft__gles_check(weft__gles_device *device, weft_error **error);

weft__fence *weft__gles_fence_create(weft__device *device, bool timed, weft_error **error);
void weft__gles_fence_destroy(weft__device *device, weft__fence *fence);
bool weft__gles_fence_passed(weft__device *base, weft__fence *fence);
weft_status weft__gles_fence_wait(weft__device *base, weft__fence *fence, weft_error **error);
weft_status weft__gles_fence_elapsed(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                     weft_error **error);
weft__queue *weft__gles_queue_create(weft__device *device, weft_error **error);
void weft__gles_queue_destroy(weft__queue *queue);
weft_status weft__gles_place(weft__queue *queue, weft__fence *fence, weft_error **error);
weft_status weft__gles_await(weft__queue *queue, weft__fence *fence, weft_error **error);
weft_status weft__gles_mark(weft__queue *base, uint32_t slot, weft_error **error);
bool weft__gles_passed(weft__queue *queue, uint32_t slot, bool wait);
weft_status weft__gles_synchronize(weft__queue *base, weft_error **error);

// ---- memory.c ----

// An address is a texture's slot, its shift in 5 bits, and a byte in 32.
static inline gles_texture gles_texture_at(const weft__gles_device *device, uint64_t address) {
    return device->textures.items[address >> 37];
}

// The shift that lays so many texels out nearest to a square, and never taller than wide.
static inline uint32_t gles_shift_for(uint64_t texels) {
    uint32_t shift = 2;
    while (UINT64_C(1) << 2 * shift < texels) shift++;
    return shift;
}

// Makes a texture that has no storage yet, and binds it.
unsigned weft__gles_new_texture(const weft__gles_driver *gl, unsigned target);

// `data` may be NULL. The texture's name is 0 on failure.
gles_texture weft__gles_make_texture(weft__gles_device *device, uint32_t shift, uint64_t size, const void *data,
                                     weft_error **error);

// Draws and reads go to this texture from now on.
void weft__gles_aim_at(const weft__gles_driver *gl, gles_texture texture);

// Draws change only these bytes of a texel from now on.
void weft__gles_mask(const weft__gles_driver *gl, uint32_t first, uint32_t count);

weft_status weft__gles_allocate(weft__device *base, uint64_t size, const void *data, weft__allocation *allocation,
                                weft_error **error);
void weft__gles_deallocate(weft__device *device, const weft__allocation *allocation);
weft_status weft__gles_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                              uint64_t size, weft_error **error);
weft_status weft__gles_download(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                                uint64_t size, weft_error **error);
weft_status weft__gles_copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                            const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error);
weft_status weft__gles_fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size,
                            uint8_t byte, weft_error **error);
weft_status weft__gles_copy_rows(weft__queue *queue, const weft__transfer *rows, weft_error **error);

// ---- program.c ----

// These two are for the device's thread, and make the program if this is its first use.
bool weft__gles_use_tool(weft__gles_device *device, gles_tool tool, const uint32_t parameters[12], weft_error **error);
const gles_shader *weft__gles_shader(weft__gles_device *device, gles_program *program, bool aliased,
                                     weft_error **error);

weft_status weft__gles_compile(weft__device *device, const weft__job *job, weft__text *code, weft_error **error);
weft__program *weft__gles_load(weft__device *base, const void *code, size_t size, weft_error **error);
void weft__gles_unload(weft__device *device, weft__program *program);

// ---- dispatch.c ----

uint64_t weft__gles_most_turns(const weft__gles_device *device);

weft_status weft__gles_dispatch(weft__queue *queue, const weft__program *program, weft__launch *arguments,
                                uint32_t size, weft_error **error);

#endif
