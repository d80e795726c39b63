// A kernel compiled for one device. Compiling blocks only the calling thread, and many threads may compile at once.
#ifndef WEFT_KERNEL_H
#define WEFT_KERNEL_H

#include <weft/arguments.h>
#include <weft/blob.h>
#include <weft/device.h>
#include <weft/module.h>

typedef struct weft_kernel weft_kernel;

// Whether a dispatch may compile the kernel again for its sizes and arguments, which makes long launches faster and
// changes no result. That takes some tens of milliseconds, and happens at most four times for a kernel.
typedef uint32_t weft_tuning;
enum {
    WEFT_TUNING_AUTO = 0, // at the second long launch, or at a first that outlasts compiling. $WEFT_TUNING overrides it
    WEFT_TUNING_NEVER = 1,
    WEFT_TUNING_ALWAYS = 2, // at the first launch, however short
};

// Give `module`, or else `source`, `path` or both. weft_module_parse() has more ways to read source.
typedef struct weft_kernel_desc {
    size_t struct_size;
    const char *source; // in the C dialect
    const char *path;   // read if `source` is NULL; names the source in messages, and #include looks beside it
    weft_module *module;
    const char *name;           // which kernel. NULL: the last
    const char *label;          // names it in errors. NULL: its name
    const char *const *defines; // for source: "NAME" or "NAME=VALUE"
    uint32_t define_count;
    weft_bool precise;      // for source: never fuse a multiply with an add
    weft_bool fast_math;    // allow approximations, which differ between devices
    weft_bool unchecked;    // drop the bounds checks: an access out of range is then undefined
    weft_bool validate;     // report an access out of range at the next wait. Overrides `unchecked`
    weft_bool debug_info;   // check assertions, and keep source lines for the device's profilers and debuggers
    weft_bool unoptimized;  // skip every optional pass
    weft_bool no_cache;     // neither read nor write the disk cache
    weft_bool compile_only; // fill the cache but load nothing: the kernel cannot be dispatched

    // One for each capture that the kernel reaches; others of its module are ignored. The kernel keeps them alive.
    uint32_t capture_count;
    const weft_binding *captures;

    // A kernel has code only for the storages that its images and bindless arrays hold, and a dispatch that brings a
    // new set of them compiles it again. Name them here, as WEFT_STORAGE_BIT()s, and no dispatch that keeps to them
    // will.
    uint32_t storages;

    weft_tuning tuning;
} weft_kernel_desc;
#define WEFT_STORAGE_BIT(storage) (UINT32_C(1) << (storage))
#define WEFT_KERNEL_DESC(...) (&(weft_kernel_desc){.struct_size = sizeof(weft_kernel_desc), __VA_ARGS__})

WEFT_API weft_kernel *weft_kernel_compile(weft_device *device, const weft_kernel_desc *desc, weft_error **error);

// Its name, parameters and captures. Borrowed.
WEFT_API const weft_signature *weft_kernel_signature(const weft_kernel *kernel);

// The code that a back end would be given, with no need of its device or libraries. `target` is "ir", "llvm", "ptx",
// "wgsl", "glsl-es" or "spirv", of which the last is binary.
// A colon picks a processor: "llvm:sse4", "llvm:avx2" or "llvm:avx512" (else this machine's), and "ptx:sm_90".
// "web" gives a JavaScript module for a browser (docs/web.md), and "web:640,360" one with that grid as its default.
// Captures need not be bound. Unless `storages` names some, the code serves every storage.
WEFT_API weft_blob *weft_kernel_emit(const weft_kernel_desc *desc, const char *target, weft_error **error);

WEFT_API void weft_kernel_retain(weft_kernel *kernel);
WEFT_API void weft_kernel_release(weft_kernel *kernel);

#endif
