// A module holds kernels that are checked but not yet compiled for any device. It comes from source or from a builder,
// never changes, and may be used from any thread.
#ifndef WEFT_MODULE_H
#define WEFT_MODULE_H

#include <weft/type.h>

typedef struct weft_module weft_module;

// Turns kernel text written in a C file into a string. The C preprocessor joins it into one line.
#define WEFT_SOURCE(...) #__VA_ARGS__

// Source in the C dialect.
typedef struct weft_source_desc {
    size_t struct_size;
    const char *source;         // NULL: read the file at `path`
    size_t source_size;         // 0: up to the first zero byte
    const char *path;           // names the source in messages, and `#include "..."` looks beside it. NULL: "<source>"
    const char *const *defines; // "NAME" or "NAME=VALUE", as for -D
    const char *const *include_directories;
    const char *const *header_names; // files held in memory, which #include finds before any on disk
    const char *const *header_sources;
    uint32_t define_count, include_directory_count, header_count;
    weft_bool precise; // never fuse a multiply with an add
    weft_bool glsl;    // also take GLSL's spellings, and its meanings where the two differ
    uint32_t reserved; // 0
} weft_source_desc;
#define WEFT_SOURCE_DESC(...) (&(weft_source_desc){.struct_size = sizeof(weft_source_desc), __VA_ARGS__})

WEFT_API weft_module *weft_module_parse(const weft_source_desc *desc, weft_error **error);

// The files that its messages can name: the source, and each header by the path where it was found. A header in memory,
// a name from #line, or one such as "<defines>" is not on disk. A name lives as long as the module. NULL past the last.
WEFT_API uint32_t weft_module_file_count(const weft_module *module);
WEFT_API const char *weft_module_file_name(const weft_module *module, uint32_t index);

// A kernel's name, parameters, captures and block size. It lives as long as its module or compiled kernel.
typedef struct weft_signature weft_signature;

// Kernels are numbered in the order of their definitions. NULL past the last.
WEFT_API uint32_t weft_module_kernel_count(const weft_module *module);
WEFT_API const weft_signature *weft_module_kernel(const weft_module *module, uint32_t index);

// The kernel called `name`, or the last one for NULL. The error lists the kernels that there are.
WEFT_API const weft_signature *weft_module_find_kernel(const weft_module *module, const char *name, weft_error **error);

WEFT_API const char *weft_signature_name(const weft_signature *signature);
WEFT_API uint32_t weft_signature_parameter_count(const weft_signature *signature);

// NULL past the last parameter. A buffer parameter has a pointer type.
WEFT_API const char *weft_signature_parameter_name(const weft_signature *signature, uint32_t index);
WEFT_API const weft_type *weft_signature_parameter_type(const weft_signature *signature, uint32_t index);

// The captures that the kernel reaches, through calls at any depth, in the order of their declarations.
WEFT_API uint32_t weft_signature_capture_count(const weft_signature *signature);
WEFT_API const char *weft_signature_capture_name(const weft_signature *signature, uint32_t index);
WEFT_API const weft_type *weft_signature_capture_type(const weft_signature *signature, uint32_t index);

// The extent on `axis` (0 to 2) that the kernel asks for, or 0 if it leaves the block size to the dispatch.
WEFT_API uint32_t weft_signature_block_size(const weft_signature *signature, uint32_t axis);

WEFT_API void weft_module_retain(weft_module *module);
WEFT_API void weft_module_release(weft_module *module);

#endif
