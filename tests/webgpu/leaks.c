// For a sanitized build. Lavapipe leaks a little, and a lost device is left alone on purpose, so only Weft's own memory
// is watched. The driver stays loaded so that its allocations can still be told apart at exit.
#ifdef __SANITIZE_ADDRESS__
#include <dlfcn.h>
#include <sanitizer/lsan_interface.h>

__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libvulkan_lvp\nleak:libwgpu_native\n";
}

__attribute__((constructor)) static void keep_driver(void) { dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_NODELETE); }
#endif
