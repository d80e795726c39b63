#include "base/system.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const uint64_t default_cache_limit = (uint64_t)1 << 30;

// ---- Messages ----

weft_status weft__fail_while(weft_error **error, weft_error *cause, const char *format, ...) {
    if (weft_error_file(cause)) return weft__fail_with(error, cause); // its place says more
    weft__text activity = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&activity, format, arguments);
    va_end(arguments);
    if (activity.failed) {
        weft__text_free(&activity);
        return weft__fail_with(error, cause);
    }
    weft_status status =
        weft__fail(error, weft_error_status(cause), "%s: %s", activity.data, weft_error_message(cause));
    weft__text_free(&activity);
    weft_error_release(cause);
    return status;
}

char *weft__title(const char *noun, const char *label) {
    weft__text title = {0};
    if (label)
        weft__text_format(&title, "%s '%s'", noun, label);
    else
        weft__text_format(&title, "an unnamed %s", noun);
    if (title.failed) weft__text_free(&title);
    return title.data;
}

weft_status weft__fail_null(weft_error **error, const char *call, const char *what) {
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s() was given no %s", call, what);
}

// ---- Creation ----

// So that it means the same after the program changes its working directory.
static const char *absolute_path(weft__arena *arena, const char *path) {
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    const char *result = weft__arena_format(arena, "%s%s%s", here ? here : "", here ? "/" : "", path);
    free(here);
    return result;
}

static const char *directory_of(weft__arena *arena, const char *file) {
    const char *path = absolute_path(arena, file), *slash = path ? strrchr(path, '/') : NULL;
    return slash ? weft__arena_string(arena, path, slash == path ? 1 : (size_t)(slash - path)) : NULL;
}

static weft_status read_cache_setting(weft_context_desc *desc, weft_error **error) {
    static const char *const words[] = {"on", "off", "1", "0", "true", "false", "yes", "no"};
    const char *setting = weft__setting("WEFT_CACHE");
    size_t word = 0;
    while (setting && word < WEFT__COUNT_OF(words) && strcasecmp(setting, words[word]) != 0) word++;
    if (word == WEFT__COUNT_OF(words))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "WEFT_CACHE is '%s', which is neither on nor off. XDG_CACHE_HOME chooses its folder",
                          setting);
    if (word % 2) desc->no_cache = true;
    return WEFT_OK;
}

static const char *cache_directory(weft__arena *arena, const weft_context_desc *desc) {
    if (desc->no_cache) return NULL;
    if (desc->data_directory) {
        const char *data = absolute_path(arena, desc->data_directory);
        return data ? weft__arena_format(arena, "%s/.cache", data) : NULL;
    }
    const char *base = weft__setting("XDG_CACHE_HOME"), *home = weft__setting("HOME");
    if (base && *base == '/') return weft__arena_format(arena, "%s/weft", base);
    return home && *home == '/' ? weft__arena_format(arena, "%s/.cache/weft", home) : NULL;
}

static uint32_t backend_count(void) {
    uint32_t count = 0;
    while (weft__backend_at(count)) count++;
    return count;
}

weft_context *weft_context_create(const weft_context_desc *desc, weft_error **error) {
    weft_context_desc local;
    if (weft__pending(error) || weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_context_desc, no_cache),
                                                desc, "weft_context_desc", error))
        return NULL;
    if (local.log_level > WEFT_LOG_ERROR) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_context_desc.log_level is %u, which is no level",
                   local.log_level);
        return NULL;
    }
    if (read_cache_setting(&local, error)) return NULL;
    weft_context *context = weft__allocate(sizeof *context);
    if (!context) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&context->references);
    pthread_mutex_init(&context->lock, NULL);
    weft__log_start(context, &local);
    if (local.program_path) context->search.program_directory = directory_of(&context->arena, local.program_path);
    context->cache.directory = cache_directory(&context->arena, &local);
    context->cache.limit = local.cache_limit ? local.cache_limit : default_cache_limit;
    context->device_names = WEFT__NEW(&context->arena, weft__text, backend_count());
    if (!context->arena.failed) return context;
    weft_context_release(context);
    weft__fail_memory(error);
    return NULL;
}

void weft_context_retain(weft_context *context) {
    if (context) weft__retain(&context->references);
}

void weft_context_release(weft_context *context) {
    if (!context || !weft__release(&context->references)) return;
    for (uint32_t i = 0; context->device_names && weft__backend_at(i); i++) weft__text_free(&context->device_names[i]);
    weft__arena_free(&context->arena);
    pthread_mutex_destroy(&context->lock);
    weft__free(context);
}

// ---- Back ends and their devices ----

uint32_t weft_context_backend_count(const weft_context *context) { return context ? backend_count() : 0; }

const char *weft_context_backend_name(const weft_context *context, uint32_t index) {
    return context && weft__backend_at(index) ? weft__backend_at(index)->name : NULL;
}

const weft__backend *weft__backend_named(const char *name, size_t length, weft_error **error) {
    const weft__backend *backend;
    for (uint32_t i = 0; (backend = weft__backend_at(i)); i++)
        if (strlen(backend->name) == length && !strncasecmp(backend->name, name, length)) return backend;

    weft__text known = {0};
    for (uint32_t i = 0; (backend = weft__backend_at(i)); i++)
        weft__text_format(&known, "%s%s", i ? ", " : "", backend->name);
    weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no back end called '%.*s': this build has %s", (int)length, name,
               weft__text_string(&known));
    weft__text_free(&known);
    return NULL;
}

// A list never changes once it is filled, so it can be read without the lock.
static const weft__text *device_names(weft_context *context, const char *name, weft_error **error) {
    const weft__backend *backend = weft__backend_named(name, strlen(name), error);
    if (!backend) return NULL;
    uint32_t index = 0;
    while (weft__backend_at(index) != backend) index++;

    weft__text *names = &context->device_names[index];
    pthread_mutex_lock(&context->lock);
    weft_status status = names->size ? WEFT_OK : backend->enumerate(&context->search, names, error);
    if (!status && names->failed) status = weft__fail_memory(error);
    if (status) weft__text_free(names);
    pthread_mutex_unlock(&context->lock);
    return status ? NULL : names;
}

uint32_t weft_context_device_count(weft_context *context, const char *backend, weft_error **error) {
    if (weft__pending(error)) return 0;
    if (!context || !backend) {
        weft__fail_null(error, __func__, context ? "back end" : "context");
        return 0;
    }
    const weft__text *names = device_names(context, backend, error);
    return names ? (uint32_t)(names->size / sizeof(weft__device_name)) : 0;
}

const char *weft_context_device_model(weft_context *context, const char *backend, uint32_t index) {
    const weft__text *names = context && backend ? device_names(context, backend, NULL) : NULL;
    size_t offset = index * sizeof(weft__device_name);
    return names && offset < names->size ? names->data + offset : NULL;
}
