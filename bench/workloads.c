// To add a workload: its kernel in workloads/, an entry here, and a function in each peer's list. A peer that lacks one
// is skipped for it.
#include "bench.h"

static weft_grid line(int n) { return *WEFT_GRID(n); }
static weft_grid square(int n) { return *WEFT_GRID(n, n); }

static problem saxpy(int n) { return (problem){line(n), {WEFT_ARG(SAXPY_FACTOR)}, {{n, -1, 1}, {n, -1, 1}}, n, false}; }

static problem black_scholes(int n) {
    return (problem){.grid = line(n), .inputs = {{n, 5, 30}, {n, 1, 100}, {n, 0.25f, 10}}, .output_count = n};
}

static problem mandelbrot(int n) {
    return (problem){.grid = square(n), .values = {WEFT_ARG(n), WEFT_ARG(MANDELBROT_LIMIT)}, .output_count = n * n};
}

static problem nbody(int n) { return (problem){line(n), {WEFT_ARG(n)}, {{4 * n, 0, 1}}, 3 * n, false}; }
static problem blur(int n) { return (problem){square(n), {WEFT_ARG(n)}, {{n * n, 0, 1}}, n * n, false}; }
static problem matmul(int n) {
    return (problem){square(n), {WEFT_ARG(n)}, {{n * n, -1, 1}, {n * n, -1, 1}}, n * n, false};
}

static problem histogram(int n) {
    return (problem){line(HISTOGRAM_BLOCKS(n) * BINS), {WEFT_ARG(n)}, {{n, 0, 1}}, BINS, true};
}

#define SIX "bench/workloads/six.weft"
#define BLOCKS "bench/workloads/blocks.weft"

// Peers fuse, reorder and approximate differently. On the edge of the Mandelbrot set one rounding changes the count.
// On the CPU the last two stand beside the plain product and a plain loop.
const workload workloads[] = {
    {"saxpy", SIX, saxpy, 1 << 25, 1 << 28, 100003, 1e-6, 0, 1.5, 1.4},
    {"black_scholes", SIX, black_scholes, 1 << 23, 1 << 26, 20003, 1e-4, 0, 1.5, 1.4},
    {"mandelbrot", SIX, mandelbrot, 2048, 8192, 131, 0, 0.005, 1.5, 1.4},
    {"nbody", SIX, nbody, 8192, 65536, 301, 1e-4, 0, 1.5, 1.4},
    {"blur", SIX, blur, 4096, 8192, 131, 1e-6, 0, 1.5, 1.4},
    {"matmul", SIX, matmul, 1024, 4096, 67, 1e-4, 0, 1.5, 1.4},
    {"tiled_matmul", BLOCKS, matmul, 1024, 4096, 80, 1e-4, 0, 0, 1.15},
    {"histogram", BLOCKS, histogram, 1 << 25, 1 << 28, 100003, 0, 0, 0, 1.15},
};
const size_t workload_count = COUNT_OF(workloads);
