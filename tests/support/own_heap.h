// The heap that the library and the test hold, without a driver's, which grows as timing has it. A program gets this
// from weft_count_own_heap() in its CMakeLists.txt.
#ifndef WEFT_TESTS_SUPPORT_OWN_HEAP_H
#define WEFT_TESTS_SUPPORT_OWN_HEAP_H

#include <stddef.h>

size_t test_own_heap(void); // in bytes, of which only differences mean anything

#endif
