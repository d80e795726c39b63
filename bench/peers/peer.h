// What Weft is measured against.
#ifndef WEFT_BENCH_PEERS_PEER_H
#define WEFT_BENCH_PEERS_PEER_H

#include <stdbool.h>
#include <stddef.h>

// The numbers that the workloads fix.
enum { MANDELBROT_LIMIT = 256, TILE = 16, BINS = 256, LAUNCH_THREADS = 32 };
enum { FEATURES = 8, CLUSTERS = 32, RAY_STEPS = 96, HASH_ROUNDS = 8 };
enum { SMALL_THREADS = 256 };
#define HISTOGRAM_BLOCKS(n) (((n) + 64 * BINS - 1) / (64 * BINS))
#define SAXPY_FACTOR 2.0f
#define TIME_STEP 0.01f

// Starts one run of a workload at size `n`. `arrays` are its buffers, in the order of the kernel's parameters.
typedef struct peer_kernel {
    const char *workload; // NULL ends a list
    void (*run)(int n, float *const *arrays);
} peer_kernel;

typedef struct peer {
    const char *name;
    const char *details; // how it was built; or why it is missing, if `kernels` is NULL
    const peer_kernel *kernels;

    // Its own memory, which starts as a copy of `data`. These end the program if they fail.
    float *(*allocate)(const float *data, size_t count);
    void (*read)(float *data, const float *array, size_t count);
    void (*release)(float *array);
    void (*wait)(void); // for all runs

    // CUDA alone: has cuLaunchKernel start a kernel that adds 1 to a word for each of LAUNCH_THREADS, and waits.
    void (*launch_bare)(int count);
    void (*write)(float *array, const float *data, size_t count); // CUDA alone

    // CUDA alone: memory that starts as `period` floats over and over.
    float *(*allocate_repeating)(const float *data, size_t period, size_t count);

    // CUDA alone: launches a graph of `count` chains of small kernels `repeats` times, and waits. It keeps the last
    // graph.
    void (*replay_bare)(int count, int length, int repeats);
} peer;

#ifdef __cplusplus
extern "C" {
#endif

// From omp.h, which belongs to one compiler and so cannot be read by the linter's.
void omp_set_num_threads(int count);

peer ispc_peer(void);
peer c_peer(void);
peer cuda_peer(void);

// Aligned, and advised to use huge pages, as Weft's buffers on the CPU are. Release it with free().
float *host_floats(size_t count);

// Compiles a saxpy with this factor from CUDA source, runs it on `x` and `y`, which cuda_peer() allocated, and reads
// `y` into `result`. `direct` has NVRTC make machine code itself, where otherwise the driver compiles its PTX.
const char *nvrtc_absence(void); // NULL if it can run
void nvrtc_saxpy(int factor, bool direct, const float *x, float *y, float *result, unsigned count);
void nvrtc_unload(void); // the last one

#ifdef __cplusplus
}
#endif

#endif
