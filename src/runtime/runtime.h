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

// "`call` was given no `what`".
weft_status weft__fail_null(weft_error **error, const char *call, const char *what);

// ---- Devices ----

struct weft_device {
    weft__references references;
    weft_context *context;
    const weft__backend *backend;
    weft__device *native;
    weft_stream *stream;
    uint32_t max_block_threads;
    uint64_t memory_size;
    bool validate, unlimited_queue;
    _Atomic uint64_t compiles, cache_hits;
    _Atomic uint64_t released_bytes; // of storage that only queued commands still hold

    pthread_mutex_t lock; // taken before any stream's
    weft_stream *streams; // all of them, borrowed
};

// What a queued command holds.
typedef struct weft__resource {
    weft__references references;
    void (*destroy)(struct weft__resource *resource);
} weft__resource;

static inline void weft__resource_release(weft__resource *resource) {
    if (weft__release(&resource->references)) resource->destroy(resource);
}

// ---- Buffers ----

// The memory behind a buffer and its views.
typedef struct weft__storage {
    weft__resource resource;
    weft__references handles; // which share one reference to the resource
    weft_device *device;
    weft__allocation allocation;
    char title[]; // for messages: "buffer 'x'", or "an unnamed buffer"
} weft__storage;

// A copy of what matters about a type, which may not live as long as the buffer.
typedef struct weft__element {
    uint64_t size, fingerprint;
    uint32_t alignment;
    bool typed;
} weft__element;

// NULL gives untyped bytes.
weft__element weft__element_of(const weft_type *type);

struct weft_buffer {
    weft__references references;
    weft__storage *storage;
    uint64_t offset, size; // in bytes
    weft__element element;
    char element_name[];
};

// ---- Kernels ----

// What each dispatch needs to know of a parameter.
typedef struct weft__slot {
    uint32_t offset; // in the argument block
    bool is_buffer;
    weft_scalar scalar;    // for a scalar parameter; otherwise none
    weft__element element; // the value, or what a pointer points to
} weft__slot;

struct weft_kernel {
    weft__resource resource;
    weft__references handles; // which share one reference to the resource
    weft_device *device;
    weft_module *module;
    const weft_signature *signature;
    weft__program *program; // NULL if it was only compiled
    char *label;
    bool validate;
    uint32_t block_sizes[3][3]; // for a grid of one, two and three dimensions
    weft__slot slots[];
};

#endif
