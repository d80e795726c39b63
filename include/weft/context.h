// A context finds the back ends and holds what devices share: the disk cache and the log. A program that needs
// neither choice can skip it and call weft_device_open(). Thread-safe.
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <weft/error.h>

typedef struct weft_context weft_context;

typedef uint32_t weft_log_level;
enum {
    WEFT_LOG_VERBOSE = 1,
    WEFT_LOG_INFO = 2,
    WEFT_LOG_WARNING = 3,
    WEFT_LOG_ERROR = 4,
};

// May be called from any thread. `message` has no final newline, and lasts only for the call.
typedef void (*weft_log_callback)(weft_log_level level, const char *message, void *user);

typedef struct weft_context_desc {
    size_t struct_size;
    const char *program_path;   // libraries such as LLVM are also looked for beside this file
    const char *data_directory; // the cache is `.cache` in here. NULL: $XDG_CACHE_HOME/weft
    uint64_t cache_limit;       // in bytes; the entries used longest ago go first. 0: 1 GiB
    weft_log_callback log;      // NULL: standard error
    void *log_user;
    weft_log_level log_level; // the lowest that is shown. 0: $WEFT_LOG, else warnings
    weft_bool no_cache;       // as does WEFT_CACHE=off
} weft_context_desc;
#define WEFT_CONTEXT_DESC(...) (&(weft_context_desc){.struct_size = sizeof(weft_context_desc), __VA_ARGS__})

// `desc` may be NULL. Nothing is loaded until it is needed.
WEFT_API weft_context *weft_context_create(const weft_context_desc *desc, weft_error **error);

// The back ends that this build has, best first, whether or not this machine can run them. NULL past the last.
WEFT_API uint32_t weft_context_backend_count(const weft_context *context);
WEFT_API const char *weft_context_backend_name(const weft_context *context, uint32_t index);

// How many devices a back end has here. With none, the error says what was looked for. Names ignore case.
WEFT_API uint32_t weft_context_device_count(weft_context *context, const char *backend, weft_error **error);

// As weft_device_model() gives it. Valid while the context lives. NULL if there is no such device.
WEFT_API const char *weft_context_device_model(weft_context *context, const char *backend, uint32_t index);

WEFT_API void weft_context_retain(weft_context *context);
WEFT_API void weft_context_release(weft_context *context);

#endif
