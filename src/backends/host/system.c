#include "backends/host/system.h"

#include "base/file.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 20, HUGE_PAGE = 2 << 20, MOST_CORES = 8192, PAUSES_PER_LOOK = 4 };

// ---- Resources ----

// The first two numbers of a control group's file. Any that is absent, negative or "max" is 0.
static void read_quota(const char *path, uint64_t numbers[2]) {
    weft__text text = {0};
    weft__file_read(path, 256, &text, NULL);
    char *next = text.data;
    for (int i = 0; i < 2; i++) {
        long long number = next ? strtoll(next, &next, 10) : 0;
        numbers[i] = number > 0 ? (uint64_t)number : 0;
    }
    weft__text_free(&text);
}

uint32_t weft__core_count(void) {
    cpu_set_t sets[MOST_CORES / CPU_SETSIZE];
    long cores =
        sched_getaffinity(0, sizeof sets, sets) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT_S(sizeof sets, sets);
    uint64_t quota[2], period[2];
    read_quota("/sys/fs/cgroup/cpu.max", quota);
    if (!quota[0]) {
        read_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota);
        read_quota("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    if (quota[0] && quota[1] && (long)((quota[0] - 1) / quota[1]) < cores)
        cores = (long)((quota[0] - 1) / quota[1]) + 1;
    return cores < 1 ? 1 : (uint32_t)cores;
}

uint64_t weft__memory_size(void) {
    uint64_t size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE), quota[2];
    read_quota("/sys/fs/cgroup/memory.max", quota);
    if (!quota[0]) read_quota("/sys/fs/cgroup/memory/memory.limit_in_bytes", quota);
    return quota[0] && quota[0] < size ? quota[0] : size;
}

void *weft__allocate_aligned(size_t size, size_t alignment) {
    bool large = size >= 2 * (size_t)HUGE_PAGE;
    void *memory;
    if (posix_memalign(&memory, large ? HUGE_PAGE : alignment, size)) return NULL;
    if (large) madvise(memory, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

// ---- Threads ----

weft_status weft__thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                               weft_error **error) {
    // Signals that a thread raises itself stay open, for debuggers, profilers and crash reporters.
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, saved;
    sigfillset(&blocked);
    for (size_t i = 0; i < WEFT__COUNT_OF(synchronous); i++) sigdelset(&blocked, synchronous[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved);
    int reason = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    if (reason) {
        char buffer[128];
        return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "cannot start a thread: %s",
                          strerror_r(reason, buffer, sizeof buffer));
    }
    pthread_setname_np(*thread, name);
    return WEFT_OK;
}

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
