// Shares the ranges and rows of six.ispc and more.ispc among OpenMP's threads.
#include "peers/peer.h"

void saxpy(int begin, int end, float *x, float *y, float *out); // its factor is SAXPY_FACTOR
void black_scholes(int begin, int end, float *spot, float *strike, float *years, float *out);
void mandelbrot(int row, int n, int limit, float *out);
void nbody(int begin, int end, int n, float *bodies, float *out);
void blur(int row, int n, float *in, float *out);
void matmul(int row, int n, float *a, float *b, float *out);
void stencil(int z, int y, int n, float *in, float *out);
void spmv(int begin, int end, void *starts, void *columns, float *values, float *x, float *out);
void kmeans(int begin, int end, int clusters, float *points, float *centres, void *out);
void raymarch(int row, int n, int steps, float *out);
void transpose(int row, int n, float *in, float *out);
void hash(int begin, int end, int rounds, void *keys, void *out);
void particles(int begin, int end, float dt, void *all);
void sobel(int row, int n, void *in, void *out);

enum { RANGE = 16384, SHORT_RANGE = 1024, BODIES = 64 }; // for one call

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

static void run_stencil(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int row = 0; row < n * n; row++) stencil(row / n, row % n, n, arrays[0], arrays[1]);
}

static void run_spmv(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i += SHORT_RANGE)
        spmv(i, smaller(i + SHORT_RANGE, n), arrays[0], arrays[1], arrays[2], arrays[3], arrays[4]);
}

static void run_kmeans(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i += SHORT_RANGE)
        kmeans(i, smaller(i + SHORT_RANGE, n), CLUSTERS, arrays[0], arrays[1], arrays[2]);
}

static void run_raymarch(int n, float *const *arrays) {
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < n; y++) raymarch(y, n, RAY_STEPS, arrays[0]);
}

static void run_transpose(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < n; y++) transpose(y, n, arrays[0], arrays[1]);
}

static void run_hash(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i += RANGE) hash(i, smaller(i + RANGE, n), HASH_ROUNDS, arrays[0], arrays[1]);
}

static void run_particles(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i += RANGE) particles(i, smaller(i + RANGE, n), TIME_STEP, arrays[0]);
}

static void run_sobel(int n, float *const *arrays) {
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < n; y++) sobel(y, n, arrays[0], arrays[1]);
}

const peer_kernel ispc_kernels[] = {
    {"saxpy", run_saxpy},
    {"black_scholes", run_black_scholes},
    {"mandelbrot", run_mandelbrot},
    {"nbody", run_nbody},
    {"blur", run_blur},
    {"matmul", run_matmul},
    {"stencil", run_stencil},
    {"spmv", run_spmv},
    {"kmeans", run_kmeans},
    {"raymarch", run_raymarch},
    {"transpose", run_transpose},
    {"hash", run_hash},
    {"particles", run_particles},
    {"sobel", run_sobel},
    {"tiled_matmul", run_matmul},
    {NULL, NULL},
};
