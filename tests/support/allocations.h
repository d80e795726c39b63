// Fails one of the library's allocations. A program gets this from weft_fail_allocations() in its CMakeLists.txt.
#ifndef WEFT_TESTS_SUPPORT_ALLOCATIONS_H
#define WEFT_TESTS_SUPPORT_ALLOCATIONS_H

// How many of this thread's allocations succeed before one fails, after which it is negative. Negative: none fails.
extern _Thread_local long allocations_left;

#endif
