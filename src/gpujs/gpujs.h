// The inside of the gpu.js API. One lock, the instance's, guards it and all that is made from it. The lock nests, and
// is never held while a stream is waited for.
#ifndef WEFT_GPUJS_GPUJS_H
#define WEFT_GPUJS_GPUJS_H

#include "base/json.h"
#include "front/js/compile.h"
#include "runtime/loan.h"
#include "runtime/runtime.h"

#include <weft/js_combine.h>

// docs/gpujs.md states these.
enum {
    WEFT__GPUJS_MAX_SAVED = 1 << 30,
    WEFT__GPUJS_MAX_LISTED = 4096, // of functions, constants, parts and arguments, each
    WEFT__GPUJS_MAX_STEPS = 1 << 20,
    WEFT__GPUJS_SPARE_BUFFERS = 16,
};

#define REFUSE(error, ...) weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, __VA_ARGS__)

// ---- functions.c ----

// Its strings belong to the kernel or to its instance.
typedef struct weft__gpujs_library {
    WEFT__LIST(weft__js_text) functions, natives;
    const char *injected;
} weft__gpujs_library;

// Yields the name that the function goes by.
const char *weft__gpujs_library_add(weft__gpujs_library *library, weft__arena *arena, const weft_js_function_desc *desc,
                                    weft_error **error);
weft_status weft__gpujs_read_function_desc(weft_js_function_desc *local, const weft_js_function_desc *desc,
                                           weft_error **error);
bool weft__gpujs_library_copy(weft__gpujs_library *to, weft__arena *arena, const weft__gpujs_library *from);

// The `native` of weft__js_settings, for a library.
weft_function weft__gpujs_build_native(void *library, weft_builder *b, const char *name);

// ---- instance.c ----

// The memory of a texture and its clones, or of an argument. Whoever writes must be its only holder.
typedef struct weft__gpujs_storage {
    uint32_t holders;
    weft_buffer *buffer; // NULL for one that stands for a slot of a trace
    uint64_t epoch;      // it may be used again only on this stream of the instance's. 0: never
    uint64_t trace;      // the serial number of the last trace that gave it a slot
    uint32_t slot;
    bool is_borrowed; // from the caller, or shared with another instance, and so never written
} weft__gpujs_storage;

struct weft_js {
    weft__references references;
    weft_device *device;
    weft_kernel_desc compiling; // but for the module

    pthread_mutex_t lock;
    bool is_destroyed;
    weft_stream *stream;
    uint64_t epoch; // rises with each change of stream
    uint64_t traces, seeds;
    struct weft__gpujs_trace *trace; // that calls go to, rather than to the stream

    weft__arena arena;
    weft__gpujs_library library;
    weft_js_kernel *kernels;  // borrowed
    weft_js_kernel *splitter; // does not hold the instance
    weft_kernel *painter;
    weft_image *canvas; // that was last presented, on the stream of `canvas_epoch`
    uint64_t canvas_epoch;

    weft_buffer *spare[WEFT__GPUJS_SPARE_BUFFERS]; // oldest first
    uint32_t spare_count;
};

// The start of a public call: it checks `error` and the handle, and on success holds the lock.
weft_status weft__gpujs_enter(weft_js *js, const char *call, weft_error **error);
static inline void weft__gpujs_lock(weft_js *js) {
    weft__loans_postpone();
    pthread_mutex_lock(&js->lock);
}

static inline void weft__gpujs_unlock(weft_js *js) {
    pthread_mutex_unlock(&js->lock);
    weft__loans_resume();
}

// Unlocks and hands over `cause`, which may be NULL.
static inline weft_status weft__gpujs_leave(weft_js *js, weft_error *cause, weft_error **error) {
    weft__gpujs_unlock(js);
    return weft__fail_with(error, cause);
}

// Fails in a trace, and on a recording.
weft_status weft__gpujs_check_readable(const weft_js *js, weft_error **error);

// With unspecified contents, which work that is already on the stream may still use.
weft__gpujs_storage *weft__gpujs_storage_create(weft_js *js, uint64_t size, weft_error **error);

// Takes over `buffer`.
weft__gpujs_storage *weft__gpujs_storage_wrap(weft_buffer *buffer, weft_error **error);

static inline weft__gpujs_storage *weft__gpujs_storage_hold(weft__gpujs_storage *storage) {
    if (storage) storage->holders++;
    return storage;
}
void weft__gpujs_storage_drop(weft_js *js, weft__gpujs_storage *storage);
void weft__gpujs_free_spares(weft_js *js);

// ---- values.c ----
// Below the public calls, `error` is never NULL, and a function does nothing if it holds one.

// A value as the compiler sees it.
typedef struct weft__gpujs_operand {
    weft__js_input input;
    weft__gpujs_storage *storage; // held, once an array is staged
    uint32_t placeholder;         // 1 + the argument of the traced function that gives the value; or 0
    bool has_vector;              // an array so short that `input.vector` has it too
} weft__gpujs_operand;

uint64_t weft__gpujs_input_size(const weft__js_input *input);
bool weft__gpujs_is_too_large(const weft__js_input *input);
bool weft__gpujs_same_shape(const weft__js_input *x, const weft__js_input *y);
weft_js_value weft__gpujs_shape_of(const weft__js_input *input);

// "a number", "an array of 3 x 4".
void weft__gpujs_put_shape(weft__text *text, const weft__js_input *input);

typedef enum weft__gpujs_staging {
    STAGE_NOTHING,  // only its kind and size matter
    STAGE_COPY,     // on the stream, from a copy
    STAGE_IN_PLACE, // on the stream, which the caller will wait for
    STAGE_NOW,      // whatever becomes of the stream's commands
} weft__gpujs_staging;

// The message of a failure says nothing of whose value it is.
void weft__gpujs_describe(const weft_js *js, const weft_js_value *value, weft__gpujs_staging staging,
                          weft__gpujs_operand *operand, weft_error **error);

// Gives an operand that is an array its storage.
void weft__gpujs_stage(weft_js *js, const weft_js_value *value, weft__gpujs_staging staging,
                       weft__gpujs_operand *operand, weft_error **error);

// Turns each image of an input upside down.
void weft__gpujs_flip(const weft__js_input *input, void *pixels);

// ---- types.c ----

typedef struct weft__gpujs_type weft__gpujs_type;

const weft__gpujs_type *weft__gpujs_type_named(const char *name, weft_error **error);
const char *weft__gpujs_type_name(const weft__gpujs_type *type);

// The numbers in a cell of a kernel that returns this type; 0 if none can.
uint32_t weft__gpujs_type_result_components(const weft__gpujs_type *type);

// Makes the operand one of `type`, which may be NULL, or fails.
void weft__gpujs_apply_type(const weft__gpujs_type *type, weft__gpujs_operand *operand, weft_error **error);

// ---- texture.c ----

typedef struct weft__gpujs_part {
    char *key;
    weft_js_texture *texture;
} weft__gpujs_part;

struct weft_js_texture {
    weft__references references;
    weft_js *js;
    weft__js_input shape;
    weft__gpujs_storage *storage; // NULL once it is destroyed
    weft__gpujs_part *parts;
    uint32_t part_count;
};

// It holds `storage` anew.
weft_js_texture *weft__gpujs_texture_make(weft_js *js, const weft__js_input *shape, weft__gpujs_storage *storage,
                                          weft_error **error);
void weft__gpujs_texture_attach(weft_js_texture *texture, const char *key, weft_js_texture *part, weft_error **error);
void weft__gpujs_texture_drop_parts(weft_js_texture *texture, uint32_t kept);
weft_status weft__gpujs_texture_check(const weft_js_texture *texture, weft_error **error);

// As weft__gpujs_enter(), for a texture that can be used.
weft_status weft__gpujs_texture_enter(weft_js_texture *texture, const char *call, weft_error **error);

// Queues the download, unlocks and waits, which it does after an error too. Images come top row first, unless `raw`.
// `texture` is not touched after the lock is given up.
void weft__gpujs_read_and_unlock(weft_js *js, weft_js_texture *texture, void *data, uint64_t size, bool raw,
                                 weft_error **error);

// ---- kernel.c ----

// The settings that are flags, counts or one of a few words. settings.c has their table.
typedef enum weft__gpujs_option {
    OPTION_IMMUTABLE,
    OPTION_GRAPHICAL,
    OPTION_DEBUG,
    OPTION_LOOP_CAP,
    OPTION_FIRST_IDLE, // these change nothing, and are only saved
    OPTION_COUNT = OPTION_FIRST_IDLE + 13,
} weft__gpujs_option;

typedef struct weft__gpujs_named {
    const char *name;
    const weft__gpujs_type *type; // or NULL
    weft__gpujs_operand value;
    bool has_value;
} weft__gpujs_named;

typedef struct weft__gpujs_code {
    struct weft__gpujs_code *next;
    weft__js_variant *variant;
    weft_kernel *compiled; // NULL until it is run or prepared
} weft__gpujs_code;

struct weft_js_kernel {
    weft__references references;
    weft_js *js;
    weft_js_kernel *next, **link; // in the instance's list, unless it is the splitter
    bool is_destroyed;
    weft__arena arena;
    const char *title; // "kernel 'blur'"
    struct weft__gpujs_combined *combined;

    weft__js_text text;
    weft__gpujs_library library;
    weft__gpujs_named *parameters;
    uint32_t parameter_count;
    WEFT__LIST(weft__gpujs_named) constants;
    WEFT__LIST(const char *) keys, mapped; // of a kernel map: its parts, and their helpers
    const weft__gpujs_type *return_type;
    uint32_t output[3], options[OPTION_COUNT];
    bool has_seed;
    double seed;
    uint64_t stream_of_seeds, runs;

    uint64_t revision;         // rises with each change
    weft__js_program *program; // NULL after a change
    weft__gpujs_code *codes;   // the one last used comes first
    WEFT__LIST(weft__js_input) constant_inputs;
    bool has_run;    // so its constants are fixed
    bool was_traced; // its last call was inside a combined kernel

    WEFT__LIST(weft_js_texture *) outputs; // that its next call overwrites; each may be NULL
    weft_js_texture *pixels;               // what an immutable kernel last drew
};

// As weft__gpujs_enter(). A combined kernel is refused unless `takes_combined`.
weft_status weft__gpujs_kernel_enter(weft_js_kernel *kernel, const char *call, bool takes_combined, weft_error **error);

// With no source, and with none of the instance's functions.
weft_js_kernel *weft__gpujs_kernel_make(weft_js *js, bool is_listed, weft_error **error);
void weft__gpujs_kernel_set_source(weft_js_kernel *kernel, const char *source, size_t size, const char *path,
                                   weft_error **error);
void weft__gpujs_kernel_free(weft_js_kernel *kernel);

// After a change to what it is compiled from.
void weft__gpujs_kernel_changed(weft_js_kernel *kernel);
void weft__gpujs_kernel_set_option(weft_js_kernel *kernel, weft__gpujs_option option, uint32_t value);

// The constant of this name, which is added with no value if there is none. An error once they are fixed.
weft__gpujs_named *weft__gpujs_kernel_constant(weft_js_kernel *kernel, const char *name, weft_error **error);

// ---- code.c ----

// The kernel's code for these arguments and this output. It completes `call`, but for the results and the seed.
weft__gpujs_code *weft__gpujs_code_for(weft_js_kernel *kernel, const weft__js_input *arguments,
                                       const uint32_t output[3], bool for_device, weft__js_call *call,
                                       weft_error **error);

// The same for the kernel's own output, and values whose data is not needed.
weft__gpujs_code *weft__gpujs_code_for_values(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                              bool for_device, weft_error **error);

// A variant that is the caller's own, once one of those has loaded the kernel's program.
weft__js_variant *weft__gpujs_compile(weft_js_kernel *kernel, const weft__js_call *call, weft_error **error);

weft__js_input weft__gpujs_result_shape(const weft_js_kernel *kernel, const weft__gpujs_code *code, uint32_t index);
weft_grid weft__gpujs_grid(const uint32_t output[3]);
uint32_t weft__gpujs_next_seed(weft_js_kernel *kernel);

// ---- run.c ----

typedef struct weft__gpujs_operands {
    weft__arena arena; // for the rest of the call too
    weft__gpujs_operand *operands;
    weft__js_input *inputs;
    uint32_t count;
} weft__gpujs_operands;

// Release them after a failure too.
void weft__gpujs_operands_read(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                               weft__gpujs_staging staging, weft__gpujs_operands *list, weft_error **error);
void weft__gpujs_operands_release(weft_js *js, weft__gpujs_operands *list);

typedef struct weft__gpujs_output {
    const char *key; // NULL for the first
    weft__js_input shape;
    weft__gpujs_storage *storage; // held
} weft__gpujs_output;

// Storage for output `index`: that which the kernel last wrote, if it may be overwritten.
weft__gpujs_storage *weft__gpujs_output_storage(weft_js_kernel *kernel, uint32_t index, const weft__js_input *shape,
                                                weft_error **error);

// Makes the texture that a call returns, and drops the outputs' storage, also after a failure.
weft_js_texture *weft__gpujs_publish(weft_js_kernel *kernel, weft__gpujs_output *outputs, uint32_t count,
                                     weft_error **error);

weft_js_texture *weft__gpujs_run(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                 weft__gpujs_staging staging, weft_error **error);

// ---- trace.c and combine.c ----

// Whether a storage with no buffer belongs to the trace that is open.
bool weft__gpujs_is_traced(const weft_js *js, const weft__gpujs_storage *storage);

// A trace that is kept needs its host arrays for good.
weft__gpujs_staging weft__gpujs_staging_in_trace(const weft_js *js, weft__gpujs_staging staging);

void weft__gpujs_describe_placeholder(const weft_js *js, const weft_js_value *value, weft__gpujs_operand *operand,
                                      weft_error **error);

// Notes a call, and gives its outputs their storage.
void weft__gpujs_trace_call(weft_js_kernel *kernel, const weft__gpujs_operands *list, weft__gpujs_output *outputs,
                            uint32_t output_count, weft_error **error);

weft_js_texture *weft__gpujs_run_combined(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                          weft__gpujs_staging staging, weft_error **error);
void weft__gpujs_combined_empty(weft_js_kernel *kernel);

// ---- settings.c and save.c ----

typedef struct weft__gpujs_option_info {
    const char *name;
    const char *const *words; // its values from 1, up to a NULL; or NULL for a flag or a count
} weft__gpujs_option_info;
extern const weft__gpujs_option_info weft__gpujs_options[OPTION_COUNT];

enum { WEFT__GPUJS_SAVED_VERSION = 1 };
extern const char weft__gpujs_base64_digits[];

// The JSON of a kernel, which must not be locked, since its constants are read back.
void weft__gpujs_save(weft_js_kernel *kernel, const char *call, weft__text *text, weft_error **error);

// The end of that JSON, for a kernel that is locked: the last member, if it has constants, and the closing brace.
void weft__gpujs_save_constants_and_unlock(weft_js_kernel *kernel, weft__text *text, weft_error **error);

#endif
