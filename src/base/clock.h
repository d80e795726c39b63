#ifndef WEFT_BASE_CLOCK_H
#define WEFT_BASE_CLOCK_H

#include <weft/clock.h>

uint64_t weft__nanoseconds(void); // monotonic

#endif
