#include "base/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSES_PER_LOOK = 4 };

void weft__sleep_on(_Atomic uint32_t *word, uint32_t expected) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, NULL, NULL, 0);
}

void weft__wake(_Atomic uint32_t *word, uint32_t count) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count < INT_MAX ? count : INT_MAX, NULL, NULL, 0);
}

bool weft__spin(uint64_t *deadline, uint32_t patience) {
    for (int i = 0; i < PAUSES_PER_LOOK; i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("yield");
#endif
    }
    uint64_t now = weft__nanoseconds();
    if (!*deadline) *deadline = now + patience;
    return now < *deadline;
}

void weft__counter_raise(weft__counter *counter, uint64_t value) {
    atomic_store(&counter->value, value);
    uint64_t alarm = atomic_load(&counter->alarm);
    if (!alarm || alarm > value) return;
    // Every sleeper wakes, and those that wait for more set the alarm again.
    atomic_store(&counter->alarm, 0);
    atomic_fetch_add(&counter->rings, 1);
    weft__wake(&counter->rings, UINT32_MAX);
}

uint64_t weft__counter_wait(weft__counter *counter, uint64_t value, uint32_t patience) {
    uint64_t found = atomic_load(&counter->value), deadline = 0;
    if (found >= value) return found;
    uint32_t misses = atomic_load_explicit(&counter->misses, memory_order_relaxed), missed = 0;
    while ((found = atomic_load(&counter->value)) < value) {
        if (weft__spin(&deadline, weft__patience_after(misses, patience))) continue;
        uint32_t rings = atomic_load(&counter->rings);
        uint64_t alarm = atomic_load(&counter->alarm);
        if ((!alarm || alarm > value) && !atomic_compare_exchange_strong(&counter->alarm, &alarm, value)) continue;
        if (atomic_load(&counter->value) < value) weft__sleep_on(&counter->rings, rings);
        missed = misses + 1;
    }
    if (missed != misses) atomic_store_explicit(&counter->misses, missed, memory_order_relaxed);
    return found;
}
