// A shared library, loaded while the program runs. Thread-safe.
#ifndef WEFT_DYNAMIC_MODULE_H
#define WEFT_DYNAMIC_MODULE_H

#include <weft/error.h>

typedef struct weft_dynamic_module weft_dynamic_module;

// A bare `name` gets the platform's prefix and suffix, so "z" is libz.so; one with the suffix, as "libz.so.1", is kept.
// The file is looked for in `directories`, in order, and then wherever the system looks. A name with a slash is a path,
// and nothing is searched. Fails with WEFT_ERR_NOT_FOUND, also if the first file found cannot be loaded.
// The library's symbols stay out of the program's scope, and the thread's floating-point mode is kept.
WEFT_API weft_dynamic_module *weft_dynamic_module_load(const char *name, uint32_t directory_count,
                                                       const char *const *directories, weft_error **error);

// To be cast to the function's own type.
typedef void (*weft_dynamic_function)(void);

// A function, or the address of a variable. Valid while the module lives. Fails with WEFT_ERR_NOT_FOUND.
WEFT_API weft_dynamic_function weft_dynamic_module_function(const weft_dynamic_module *module, const char *name,
                                                            weft_error **error);
WEFT_API void *weft_dynamic_module_address(const weft_dynamic_module *module, const char *name, weft_error **error);

// The last release unloads the library, unless something else has it loaded.
WEFT_API void weft_dynamic_module_retain(weft_dynamic_module *module);
WEFT_API void weft_dynamic_module_release(weft_dynamic_module *module);

#endif
