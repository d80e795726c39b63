// The runtime's handles, as its own files see them.
//
// Handles keep their device alive, and the device owns a stream whose commands keep memory and code alive. That would
// be a cycle, so commands hold resources rather than handles. A resource only borrows its device, which finishes its
// stream's work before it closes.
#ifndef WEFT_RUNTIME_RUNTIME_H
#define WEFT_RUNTIME_RUNTIME_H

#include "backends/backend.h"
#include "base/references.h"
#include "builder/module.h"
#include "runtime/cache.h"

#include <pthread.h>
#include <weft/stream.h>

// The size of a descriptor whose last field, in the first release, was `field`.
#define WEFT__SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

// ---- Contexts ----

struct weft_context {
    weft__references references;
    weft__arena arena;
    weft__search search;
    weft__cache cache;
    weft_log_callback log;
    void *log_user;
    _Atomic weft_log_level log_level;
    atomic_bool warned_of_interp, warned_of_cache;

    pthread_mutex_t lock;
    weft__text *device_names; // for each back end, once it has been asked: its weft__device_names
};

void weft__log_start(weft_context *context, const weft_context_desc *desc);
void weft__log(const weft_context *context, weft_log_level level, const char *format, ...) WEFT__PRINTF(3);

// The back end named by `length` bytes, whatever their case.
const weft__backend *weft__backend_named(const char *name, size_t length, weft_error **error);

// Fails with `cause`, whose reference it takes, after saying what was being done.
weft_status weft__fail_while(weft_error **error, weft_error *cause, const char *format, ...) WEFT__PRINTF(3);

// For messages: "event 'x'", or "an unnamed event". The caller frees it. NULL if memory ran out.
char *weft__title(const char *noun, const char *label);

// "`call` was given no `what`".
weft_status weft__fail_null(weft_error **error, const char *call, const char *what);

// ---- Devices ----

// What a higher layer keeps for as long as a device lives. It holds no reference to the device.
typedef struct weft__attachment {
    uint64_t (*query)(struct weft__attachment *attachment, weft_device_key key); // 0 for a key that is not its own
    bool (*trim)(struct weft__attachment *attachment);                           // whether it gave back any memory
    void (*close)(struct weft__attachment *attachment);
} weft__attachment;

struct weft_device {
    weft__references references;
    weft_context *context;
    const weft__backend *backend;
    weft__device *native;
    weft_stream *stream;
    uint32_t max_block_threads;
    uint32_t thread_count; // for building trees. 0: every core
    uint64_t memory_size;
    bool validate, unlimited_queue, portable_tracer;
    _Atomic uint64_t compiles, cache_hits;
    _Atomic uint64_t released_bytes;    // of storage that only queued commands still hold
    _Atomic(weft__attachment *) arrays; // once lazy arrays have used it

    pthread_mutex_t lock; // taken before any stream's
    weft_stream *streams; // all of them, borrowed

    struct {
        pthread_mutex_t lock;
        pthread_cond_t changed;         // a backlog moved, a callback ended, or a timeline was signalled or released
        struct weft__backlog *backlogs; // those that are not empty
    } schedule;                         // schedule.h
};

// NULL if the device's rays take the portable tracer. The answer never changes.
const weft__tracer *weft__device_tracer(const weft_device *device);

// What a queued command holds.
typedef struct weft__resource {
    weft__references references;
    void (*destroy)(struct weft__resource *resource);
} weft__resource;

static inline void weft__resource_init(weft__resource *resource, void (*destroy)(weft__resource *resource)) {
    weft__references_init(&resource->references);
    resource->destroy = destroy;
}

static inline void weft__resource_release(weft__resource *resource) {
    if (weft__release(&resource->references)) resource->destroy(resource);
}

// ---- Buffers ----

// The memory behind a buffer or an image and its views, or behind any other resource.
typedef struct weft__storage {
    weft__resource resource;
    weft__references handles; // which share one reference to the resource
    weft_device *device;
    weft__allocation allocation;
    struct weft__texture_handles *textures; // for an image that texture units can read; otherwise NULL
    bool is_wrapped, is_read_only;          // the memory is the user's
    struct weft__loan *loan;                // to return then, or NULL
    atomic_bool was_exported;               // so another library's queued work may still use it
    char title[];                           // for messages: "buffer 'x'", or "an unnamed buffer"
} weft__storage;

// With one handle, which keeps the device alive, and no memory yet. `noun` is such as "buffer".
weft__storage *weft__storage_create(weft_device *device, const char *noun, const char *label, weft_error **error);
weft_status weft__storage_allocate(weft__storage *storage, uint64_t size, const void *data, weft_error **error);
void weft__storage_release(weft__storage *storage); // one handle

// A copy of what matters about a type, which may not live as long as the buffer.
typedef struct weft__element {
    uint64_t size, fingerprint;
    uint32_t alignment;
    bool typed;
    uint8_t scalar, rows, columns; // of a scalar, vector or matrix; otherwise 0
} weft__element;

// NULL gives untyped bytes.
weft__element weft__element_of(const weft_type *type);

struct weft_buffer {
    weft__references references;
    weft__storage *storage;
    uint64_t offset, size; // in bytes
    weft__element element;
    bool is_read_only; // as its storage is, or since it shows a value that must not change
    char element_name[];
};

// Wrapped memory may overlap any other, so whether bytes meet is not told by their storages. Two bytes are the same if
// they have one space and one place in it. A space is a multiple of 4.
static inline uintptr_t weft__address_space(const weft_device *device) { return (uintptr_t)device; }

static inline uintptr_t weft__memory_space(const weft__storage *storage) {
    return storage->device->backend->memory ? weft__address_space(storage->device) : (uintptr_t)storage;
}

static inline uint64_t weft__storage_place(const weft__storage *storage, uint64_t offset) {
    return storage->device->backend->memory ? storage->allocation.address + offset : offset;
}

static inline uint64_t weft__buffer_place(const weft_buffer *buffer) {
    return weft__storage_place(buffer->storage, buffer->offset);
}

static inline bool weft__buffers_overlap(const weft_buffer *x, const weft_buffer *y) {
    return weft__memory_space(x->storage) == weft__memory_space(y->storage) &&
           weft__buffer_place(x) < weft__buffer_place(y) + y->size &&
           weft__buffer_place(y) < weft__buffer_place(x) + x->size;
}

// For whatever would write to a buffer.
static inline weft_status weft__check_writable(const weft_buffer *buffer, weft_error **error) {
    return buffer->is_read_only ? weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot write to %s, which is read-only",
                                             buffer->storage->title)
                                : WEFT_OK;
}

// A new handle to untyped bytes of any storage.
weft_buffer *weft__buffer_over(weft__storage *storage, uint64_t offset, uint64_t size, weft_error **error);

// A new handle to untyped bytes from `offset` in another's, which is read-only if that is.
weft_buffer *weft__buffer_part(const weft_buffer *whole, uint64_t offset, uint64_t size, weft_error **error);

// The same, for passing as an argument: it lasts as long as the arena, and holds no reference. NULL if that has failed.
weft_buffer *weft__borrow_part(const weft_buffer *whole, uint64_t offset, uint64_t size, weft__arena *arena);

// Makes a handle read-only that nobody else has yet, unless it is NULL. Yields it.
static inline weft_buffer *weft__buffer_protect(weft_buffer *buffer) {
    if (buffer) buffer->is_read_only = true;
    return buffer;
}

static inline weft__region weft__region_of(const weft_buffer *buffer, uint64_t offset) {
    return (weft__region){&buffer->storage->allocation, buffer->offset + offset, .is_read_only = buffer->is_read_only};
}

static inline weft__buffer_argument weft__buffer_argument_of(const weft_buffer *buffer) {
    return (weft__buffer_argument){buffer->storage->allocation.address + buffer->offset, buffer->size};
}

// Laid out as ir/indirect.h says.
struct weft_indirect_buffer {
    weft__references references;
    weft__storage *storage;
    uint32_t capacity;
};

// ---- Kernels ----

// What each dispatch needs to know of a parameter or a capture.
typedef struct weft__input {
    uint32_t offset; // in the argument block
    weft_kind kind;
    weft_scalar scalar;    // for a scalar; otherwise none
    weft__element element; // the value, or what a pointer or a byte buffer is made of
    const weft__parameter *parameter;
    bool is_written; // once the kernel `knows_writes`
} weft__input;

// A resource that was given for an input.
typedef struct weft__use {
    const weft__input *input;
    weft__storage *storage;
    weft_bindless_array *array;    // if it is one
    weft_accel *accel;             // likewise
    struct weft__edition *edition; // of that: a reference, from weft__pack() to weft__packed_release()
} weft__use;

// A kernel's captures, packed.
typedef struct weft__captures {
    const unsigned char *block; // an argument block with nothing else in it
    uint32_t storages, use_count;
    weft__use uses[]; // references
} weft__captures;

// A kernel's code for one set of storages. Constant once it can be reached.
typedef struct weft__variant {
    struct weft__variant *next;
    uint32_t storages;
    uint32_t fixed_block[3];    // that it was compiled for, though the kernel sets none; or zeros
    weft__program *program;     // NULL if it was only compiled
    uint32_t block_sizes[3][3]; // for a grid of one, two and three dimensions
    bool has_loops;
} weft__variant;

struct weft_kernel {
    weft__resource resource;
    weft__references handles; // which share one reference to the resource
    weft_device *device;
    weft_module *module;
    const weft_signature *signature;
    char *label;
    weft__options options; // but for the storages
    bool debug_info, no_cache, compile_only;
    bool reports_faults;
    weft__captures *captures; // or NULL. They go with the last handle

    weft__variant first;
    uint32_t served_storages;        // by the first variant: all, if no code depends on them
    _Atomic(weft__variant *) others; // read with no lock
    atomic_bool knows_writes;
    pthread_mutex_t lock; // for finding out those two, so it is held while compiling

    _Atomic(weft__resource *) summary; // graph/summary.h, once a graph has asked

    weft_tuning tuning;
    bool stress; // $WEFT_TUNING asks for odd tiles, and for errors rather than warnings
    // For the library's own kernels, which promise that a new length compiles nothing. Set before the first launch.
    bool tunes_once;
    bool tunes_early;          // and only by its second launch
    _Atomic uint32_t launches; // up to a few, if `tunes_early`
    struct weft__tuner *tuners;
    pthread_mutex_t tuning_lock;

    weft__input inputs[]; // the parameters, then the captures
};

// Compiles the first variant, which serves at least `storages`.
weft_status weft__variants_begin(weft_kernel *kernel, uint32_t storages, weft_error **error);
void weft__variants_free(weft_kernel *kernel);

// For storages that the first variant does not serve. The first call for a set of them compiles.
const weft__variant *weft__variant_for(weft_kernel *kernel, uint32_t storages, weft_error **error);

// The same for a block whose extents are not all powers of two, which the other variants take for granted.
const weft__variant *weft__variant_for_block(weft_kernel *kernel, uint32_t storages, const uint32_t block[3],
                                             weft_error **error);

// The unit from which to judge the launches of `general`. The caller frees it, also on failure.
weft_status weft__variant_survey(const weft_kernel *kernel, const weft__variant *general, weft__unit *survey,
                                 weft_error **error);

// Fills `tuned`, whose program stays NULL if the passes decline.
weft_status weft__variant_tune(const weft_kernel *kernel, const weft__variant *general, struct weft__tuning *tuning,
                               weft__variant *tuned, weft_error **error);
void weft__variant_unload(const weft_kernel *kernel, const weft__variant *variant);
void weft__tuners_free(weft_kernel *kernel);

// Sets `is_written` in the kernel's inputs. The first call runs the passes.
weft_status weft__find_writes(weft_kernel *kernel, weft_error **error);

weft_status weft__captures_bind(weft_kernel *kernel, const weft_binding *given, uint32_t count, weft_error **error);
void weft__captures_free(weft__captures *captures);

#endif
