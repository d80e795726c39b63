#include "base/system.h"

#include "base/file.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 20, HUGE_PAGE = 2 << 20, MOST_CORES = 8192 };

const char *weft__setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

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
        return weft__fail(error, WEFT_ERR_OUT_OF_MEMORY,
                          "cannot start a thread, which reserves %d MiB of addresses: %s", STACK_SIZE >> 20,
                          strerror_r(reason, buffer, sizeof buffer));
    }
    pthread_setname_np(*thread, name);
    return WEFT_OK;
}
