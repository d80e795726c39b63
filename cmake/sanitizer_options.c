// Linked into every program of a sanitized build, so that it holds in any environment.
//
// Up to GCC 13 and Clang 16, the sanitizers take a loaded library's thread-local block that happens to start 16 bytes
// into a page for one with an old glibc's header, and crash on the bounds that they read there. The leak check still
// reaches those blocks, as allocations of the dynamic linker.
#define OPTIONS "intercept_tls_get_addr=0"

// NOLINTBEGIN(readability-identifier-naming): the sanitizers ask for these names
__attribute__((visibility("default"))) const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__tsan_default_options(void);
// NOLINTEND(readability-identifier-naming)

// Where UBSan traps, ASan then prints the stack, and cmocka cannot take the signal from it.
const char *__asan_default_options(void) { return OPTIONS ":handle_sigill=2"; }
const char *__tsan_default_options(void) { return OPTIONS; }
