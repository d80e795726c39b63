// Shares peers.ispc's ranges and rows among OpenMP's threads.
#include "peers/peer.h"

void saxpy(int begin, int end, float *x, float *y, float *out); // its factor is SAXPY_FACTOR
void black_scholes(int begin, int end, float *spot, float *strike, float *years, float *out);
void mandelbrot(int row, int n, int limit, float *out);
void nbody(int begin, int end, int n, float *bodies, float *out);
void blur(int row, int n, float *in, float *out);
void matmul(int row, int n, float *a, float *b, float *out);

enum { RANGE = 16384, BODIES = 64 }; // for one call

static int smaller(int a, int b) { return a < b ? a : b; }

static void run_saxpy(int n, float *const *arrays) {
#pragma omp parallel for
    for (int i = 0; i < n; i += RANGE) saxpy(i, smaller(i + RANGE, n), arrays[0], arrays[1], arrays[2]);
}

static void run_black_scholes(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i += RANGE)
        black_scholes(i, smaller(i + RANGE, n), arrays[0], arrays[1], arrays[2], arrays[3]);
}

static void run_mandelbrot(int n, float *const *arrays) {
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < n; y++) mandelbrot(y, n, MANDELBROT_LIMIT, arrays[0]);
}

static void run_nbody(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i += BODIES) nbody(i, smaller(i + BODIES, n), n, arrays[0], arrays[1]);
}

static void run_blur(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < n; y++) blur(y, n, arrays[0], arrays[1]);
}

static void run_matmul(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < n; y++) matmul(y, n, arrays[0], arrays[1], arrays[2]);
}

const peer_kernel ispc_kernels[] = {
    {"saxpy", run_saxpy},
    {"black_scholes", run_black_scholes},
    {"mandelbrot", run_mandelbrot},
    {"nbody", run_nbody},
    {"blur", run_blur},
    {"matmul", run_matmul},
    {"tiled_matmul", run_matmul},
    {NULL, NULL},
};
