// Lets AddressSanitizer see inside Weft's own allocators.
#ifndef WEFT_BASE_POISON_H
#define WEFT_BASE_POISON_H

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT__POISONING
#endif
#endif

// WEFT__GUARD is the poisoned bytes to leave after each allocation.
#if defined(__SANITIZE_ADDRESS__) || defined(WEFT__POISONING)
#include <sanitizer/asan_interface.h>
enum { WEFT__GUARD = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { WEFT__GUARD = 0 };
#endif

#endif
