// For a sanitized build: Mesa does not free all its own memory when a context is destroyed.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:_dri.so\nleak:libgallium\n";
}
#endif
