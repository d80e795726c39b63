#include "base/library.h"

#include "base/number.h"
#include "base/references.h"
#include "base/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "lib"
#define SUFFIX ".so"

struct weft_dynamic_module {
    weft__references references;
    void *handle;
    char file[];
};

// ---- Loading ----

static weft_dynamic_module *open_file(const char *file, int flags, weft_error **error) {
    size_t size = strlen(file) + 1;
    weft_dynamic_module *module = weft__allocate(sizeof *module + size);
    if (!module) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&module->references);
    memcpy(module->file, file, size);
    // A library's constructors may compute, and one built with fast math turns on flush-to-zero.
    weft__float_mode mode = weft__float_mode_enter();
    module->handle = dlopen(file, RTLD_LOCAL | flags);
    weft__float_mode_leave(mode);
    if (module->handle) return module;
    const char *reason = dlerror();
    weft__fail(error, WEFT_ERR_NOT_FOUND, "%s", reason ? reason : file);
    weft__free(module);
    return NULL;
}

weft_dynamic_module *weft__library_open(const char *file, weft_error **error) {
    return open_file(file, RTLD_LAZY | RTLD_NODELETE, error);
}

const char *weft__library_defining(const char *symbol) {
    const void *address = dlsym(RTLD_DEFAULT, symbol);
    Dl_info found;
    if (address) return dladdr(address, &found) ? found.dli_fname : NULL;
    dlerror(); // which the host might take for its own
    return NULL;
}

weft_dynamic_module *weft__library_open_apart(const char *file, weft_error **error) {
    const char *allocator = weft__library_defining("malloc"), *libc = weft__library_defining("gnu_get_libc_version");
    if (allocator && libc && !strcmp(allocator, libc))
        return open_file(file, RTLD_LAZY | RTLD_NODELETE | RTLD_DEEPBIND, error);
    weft__fail(error, WEFT_ERR_NOT_FOUND,
               "this process exports the same symbols and has its own malloc(), so the two cannot be kept apart "
               "(link it with -Wl,--exclude-libs,ALL)");
    return NULL;
}

// At the end, or before a version.
static bool has_suffix(const char *name) {
    for (const char *at = strstr(name, SUFFIX); at; at = strstr(at + 1, SUFFIX))
        if (at[strlen(SUFFIX)] == '\0' || at[strlen(SUFFIX)] == '.') return true;
    return false;
}

// What to hand to the system's loader. NULL if memory ran out. `missed` lists the directories that lacked the file.
static const char *locate(weft__arena *arena, const char *name, uint32_t count, const char *const *directories,
                          weft__text *missed) {
    if (strchr(name, '/')) return name;
    const char *file = has_suffix(name) ? name : weft__arena_format(arena, PREFIX "%s" SUFFIX, name);
    for (uint32_t i = 0; file && i < count; i++) {
        const char *path = weft__arena_format(arena, "%s/%s", directories[i], file);
        if (!path || !access(path, F_OK)) {
            weft__text_free(missed);
            return path;
        }
        weft__text_format(missed, "%s%s", i ? ", " : "; nor is it in ", directories[i]);
    }
    return file;
}

weft_dynamic_module *weft_dynamic_module_load(const char *name, uint32_t directory_count,
                                              const char *const *directories, weft_error **error) {
    if (weft__pending(error)) return NULL;
    const char *lacking = name && *name ? NULL : "name";
    for (uint32_t i = 0; !lacking && i < directory_count; i++)
        if (!directories || !directories[i] || !*directories[i]) lacking = "directory";
    if (lacking) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s() was given an empty %s", __func__, lacking);
        return NULL;
    }
    weft__arena arena = {0};
    weft__text missed = {0};
    weft_error *cause = NULL;
    const char *file = locate(&arena, name, directory_count, directories, &missed);
    // Bound lazily, a function that the library needs and cannot find would end the process at its first call.
    weft_dynamic_module *module = file ? open_file(file, RTLD_NOW, &cause) : NULL;
    if (!file) weft__fail_memory(error);
    if (cause)
        weft__fail(error, weft_error_status(cause), "cannot load the library '%s': %s%s", name,
                   weft_error_message(cause), weft__text_string(&missed));
    weft_error_release(cause);
    weft__text_free(&missed);
    weft__arena_free(&arena);
    return module;
}

void weft_dynamic_module_retain(weft_dynamic_module *module) {
    if (module) weft__retain(&module->references);
}

void weft_dynamic_module_release(weft_dynamic_module *module) {
    if (!module || !weft__release(&module->references)) return;
    dlclose(module->handle);
    weft__free(module);
}

void *weft__library_handle(const weft_dynamic_module *library) { return library->handle; }

// ---- Symbols ----

static void *find(const weft_dynamic_module *module, const char *what, const char *name, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!module || !name) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot look up a %s with no %s", what,
                   module ? "name" : "module");
        return NULL;
    }
    void *address = dlsym(module->handle, name);
    if (!address) weft__fail(error, WEFT_ERR_NOT_FOUND, "the library %s has no %s %s", module->file, what, name);
    return address;
}

void *weft_dynamic_module_address(const weft_dynamic_module *module, const char *name, weft_error **error) {
    return find(module, "symbol", name, error);
}

weft_dynamic_function weft_dynamic_module_function(const weft_dynamic_module *module, const char *name,
                                                   weft_error **error) {
    void *address = find(module, "function", name, error);
    weft_dynamic_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

weft_status weft__library_bind(const weft_dynamic_module *library, const weft__symbol *symbols, size_t count,
                               void *table, weft_error **error) {
    for (size_t i = 0; i < count; i++) {
        void *address = find(library, "function", symbols[i].name, symbols[i].optional ? NULL : error);
        if (!address && !symbols[i].optional) return WEFT_ERR_NOT_FOUND;
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return WEFT_OK;
}

weft_status weft__library_load(const char *file, const weft__symbol *symbols, size_t count, void *table,
                               weft_error **error) {
    weft_error *cause = NULL;
    weft_dynamic_module *library = weft__library_open(file, &cause);
    if (library) weft__library_bind(library, symbols, count, table, &cause);
    weft_dynamic_module_release(library);
    return weft__fail_with(error, cause);
}

typedef struct search {
    const char *part;
    uint32_t skipped;
    char path[PATH_MAX];
} search;

static int find_loaded(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    search *s = data;
    if (!strstr(library->dlpi_name, s->part) || s->skipped--) return 0;
    snprintf(s->path, sizeof s->path, "%s", library->dlpi_name);
    return 1;
}

// One at a time, since the walk holds a lock that dlopen() takes in the other order.
void weft__library_keep(const char *part) {
    search s = {.part = part};
    for (uint32_t kept = 0; dl_iterate_phdr(find_loaded, &s); s.skipped = ++kept) {
        void *handle = dlopen(s.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        if (handle) dlclose(handle);
    }
}
