// The system's own headers of Embree.
#ifndef WEFT_TESTS_EMBREE_REAL_H
#define WEFT_TESTS_EMBREE_REAL_H

#include <dlfcn.h>

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#define EMBREE_LIBRARY "libembree4.so.4"
#else
#include <embree3/rtcore.h>
#define EMBREE_LIBRARY "libembree3.so.3"
#endif

// One of its functions. The library is opened at run time, so that the tests also start on a machine without it.
#define RTC(name) ((__typeof__(rtc##name) *)dlsym(dlopen(EMBREE_LIBRARY, RTLD_NOW), "rtc" #name))

#endif
