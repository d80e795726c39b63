// The peers on the CPU: their memory, and which build of each suits this machine.
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

extern const peer_kernel ispc_kernels[], loops_native[], loops_x86_64_v3[], loops_x86_64_v4[];
bool runs_avx512(void); // in six.ispc

float *host_floats(size_t count) {
    const size_t huge_page = 2 << 20, size = count * sizeof(float);
    bool large = size >= 2 * huge_page;
    void *memory;
    if (posix_memalign(&memory, large ? huge_page : 256, size)) die("no memory for %zu floats", count);
    if (large) madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);
    return memory;
}

static float *allocate(const float *data, size_t count) {
    return memcpy(host_floats(count), data, count * sizeof *data);
}
static void read_array(float *data, const float *array, size_t count) { memcpy(data, array, count * sizeof *data); }
static void release(float *array) { free(array); }
static void wait_for_nothing(void) {}

static peer host_peer(const char *name, const char *details, const peer_kernel *kernels) {
    return (peer){name, details, kernels, allocate, read_array, release, wait_for_nothing, .launch_bare = NULL};
}

#ifdef __x86_64__
static bool has_avx2(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
static bool has_avx512(void) { return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"); }
#endif

peer ispc_peer(void) {
#ifdef HAS_ISPC
    if (!has_avx2()) return host_peer("ISPC", "this processor has no AVX2", NULL);
    return host_peer("ISPC",
                     runs_avx512() ? "-O3 --target=avx512skx-i32x16, OpenMP" : "-O3 --target=avx2-i32x16, OpenMP",
                     ispc_kernels);
#else
    return host_peer("ISPC", "it was not found when this program was built; bench/run says how to get it", NULL);
#endif
}

// Whether this processor has the very features of the one that built the program.
static bool is_native(void) {
    FILE *file = fopen("/proc/cpuinfo", "r");
    char *line = NULL;
    size_t capacity = 0;
    bool same = false;
    while (file && !same && getline(&line, &capacity, file) > 0) {
        const char *colon = strchr(line, ':');
        same = colon && !strcmp(colon + 1, NATIVE_CPU_FLAGS "\n");
    }
    free(line);
    if (file) fclose(file);
    return same;
}

#ifdef __clang__
#define COMPILER "clang"
#else
#define COMPILER "gcc"
#endif

peer c_peer(void) {
    if (is_native()) return host_peer(COMPILER, "-O3 -march=native -ffast-math, OpenMP", loops_native);
#ifdef __x86_64__
    if (has_avx512()) return host_peer(COMPILER, "-O3 -march=x86-64-v4 -ffast-math, OpenMP", loops_x86_64_v4);
    if (has_avx2()) return host_peer(COMPILER, "-O3 -march=x86-64-v3 -ffast-math, OpenMP", loops_x86_64_v3);
#endif
    return host_peer(COMPILER, "it was built for another processor", NULL);
}

#ifndef HAS_CUDA
peer cuda_peer(void) { return (peer){.name = "CUDA", .details = "nvcc was not found when this program was built"}; }
#endif
