// Waiting for another thread: spinning first, and then sleeping.
#ifndef WEFT_BASE_WAIT_H
#define WEFT_BASE_WAIT_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

// Twice a line, since processors fetch them in pairs.
enum { WEFT__CACHE_LINE = 128 };

// A number that only rises, and that threads can wait on. Zero is a counter at 0.
typedef struct weft__counter {
    _Atomic uint64_t value;
    _Atomic uint64_t alarm;  // the least value that a sleeper waits for; 0: nobody sleeps
    _Atomic uint32_t rings;  // what sleepers sleep on
    _Atomic uint32_t misses; // waits in a row that ended in sleep
} weft__counter;

void weft__counter_raise(weft__counter *counter, uint64_t value); // by one thread at a time

// Spins for up to `patience` nanoseconds, since waking a thread takes longer than many kernels do, and then sleeps.
// Yields the value that it found.
uint64_t weft__counter_wait(weft__counter *counter, uint64_t value, uint32_t patience);

// Spinning that keeps ending in sleep is a waste, and on a busy machine it holds up the very thread that is waited for.
// So after a few such waits in a row, only one now and then tries it again.
static inline uint32_t weft__patience_after(uint32_t misses, uint32_t patience) {
    return misses < 4 || misses % 32 == 0 ? patience : 0;
}

// For a spinning thread to call between looks. False once `patience` has passed. `*deadline` starts at 0.
bool weft__spin(uint64_t *deadline, uint32_t patience);

// Sleeps unless `*word` differs from `expected`, and may return for no reason.
void weft__sleep_on(_Atomic uint32_t *word, uint32_t expected);
void weft__wake(_Atomic uint32_t *word, uint32_t count);

#endif
