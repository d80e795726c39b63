// The workloads in plain CUDA, line for line, in blocks of 256 threads of the usual shapes.
#include "peers/peer.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define ID(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)

__global__ void saxpy(unsigned n, float a, const float *x, const float *y, float *out) {
    unsigned i = ID(x);
    if (i >= n) return;
    out[i] = a * x[i] + y[i];
}

__device__ float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float poly = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
    return d > 0 ? 1 - tail : tail;
}

__global__ void black_scholes(unsigned n, const float *spot, const float *strike, const float *years, float *out) {
    unsigned i = ID(x);
    if (i >= n) return;
    float spread = 0.3f * sqrtf(years[i]);
    float d = (logf(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
    out[i] = spot[i] * normal_cdf(d) - strike[i] * expf(-0.02f * years[i]) * normal_cdf(d - spread);
}

__global__ void mandelbrot(int n, int limit, float *out) {
    int x = ID(x), y = ID(y);
    if (x >= n || y >= n) return;
    float cx = x * (3.0f / n) - 2, cy = y * (3.0f / n) - 1.5f, a = 0, b = 0;
    int i = 0;
    for (; i < limit; i++) {
        if (a * a + b * b > 4) break;
        float t = a * a - b * b + cx;
        b = 2 * a * b + cy;
        a = t;
    }
    out[y * n + x] = i;
}

__global__ void nbody(int n, const float *bodies, float *out) {
    int i = ID(x);
    if (i >= n) return;
    float x = bodies[i], y = bodies[n + i], z = bodies[2 * n + i], fx = 0, fy = 0, fz = 0;
    for (int j = 0; j < n; j++) {
        float dx = bodies[j] - x, dy = bodies[n + j] - y, dz = bodies[2 * n + j] - z;
        float q = dx * dx + dy * dy + dz * dz + 0.01f;
        float pull = bodies[3 * n + j] / (q * sqrtf(q));
        fx += dx * pull, fy += dy * pull, fz += dz * pull;
    }
    out[i] = fx, out[n + i] = fy, out[2 * n + i] = fz;
}

__device__ int clamp(int x, int low, int high) { return min(max(x, low), high); }

__global__ void blur(int n, const float *in, float *out) {
    int x = ID(x), y = ID(y);
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int v = -2; v <= 2; v++)
        for (int u = -2; u <= 2; u++) sum += in[clamp(y + v, 0, n - 1) * n + clamp(x + u, 0, n - 1)];
    out[y * n + x] = sum * 0.04f;
}

__global__ void matmul(int n, const float *a, const float *b, float *out) {
    int x = ID(x), y = ID(y);
    if (x >= n || y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    out[y * n + x] = sum;
}

__global__ void tiled_matmul(int n, const float *a, const float *b, float *out) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = ID(x), y = ID(y), tx = threadIdx.x, ty = threadIdx.y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[ty][tx] = a[y * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    out[y * n + x] = sum;
}

__global__ void histogram(unsigned n, const float *values, unsigned *bins) {
    __shared__ unsigned counts[BINS];
    unsigned t = threadIdx.x;
    counts[t] = 0;
    __syncthreads();
    for (unsigned i = ID(x); i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[min((unsigned)(values[i] * BINS), BINS - 1u)], 1u);
    __syncthreads();
    atomicAdd(&bins[t], counts[t]);
}

#include "peers/more.cuh"

__global__ void count_launch(unsigned *counts) { counts[ID(x)] += 1; }

#define LINE(n) ((n) + 255) / 256, 256
#define SQUARE(n) dim3(((n) + 15) / 16, ((n) + 15) / 16), dim3(16, 16)
#define ROWS(n, depth) dim3(((n) + 31) / 32, ((n) + 7) / 8, depth), dim3(32, 8)

static void run_saxpy(int n, float *const *a) { saxpy<<<LINE(n)>>>(n, SAXPY_FACTOR, a[0], a[1], a[2]); }
static void run_black_scholes(int n, float *const *a) { black_scholes<<<LINE(n)>>>(n, a[0], a[1], a[2], a[3]); }
static void run_mandelbrot(int n, float *const *a) { mandelbrot<<<SQUARE(n)>>>(n, MANDELBROT_LIMIT, a[0]); }
static void run_nbody(int n, float *const *a) { nbody<<<LINE(n)>>>(n, a[0], a[1]); }
static void run_blur(int n, float *const *a) { blur<<<SQUARE(n)>>>(n, a[0], a[1]); }
static void run_matmul(int n, float *const *a) { matmul<<<SQUARE(n)>>>(n, a[0], a[1], a[2]); }
static void run_stencil(int n, float *const *a) { stencil<<<ROWS(n, n)>>>(n, a[0], a[1]); }
static void run_spmv(int n, float *const *a) { spmv<<<LINE(n)>>>(n, (int *)a[0], (int *)a[1], a[2], a[3], a[4]); }
static void run_kmeans(int n, float *const *a) { kmeans<<<LINE(n)>>>(n, CLUSTERS, a[0], a[1], (int *)a[2]); }
static void run_raymarch(int n, float *const *a) { raymarch<<<SQUARE(n)>>>(n, RAY_STEPS, a[0]); }
static void run_transpose(int n, float *const *a) { transpose<<<SQUARE(n)>>>(n, a[0], a[1]); }
static void run_hash(int n, float *const *a) { hash<<<LINE(n)>>>(n, HASH_ROUNDS, (unsigned *)a[0], (unsigned *)a[1]); }
static void run_particles(int n, float *const *a) { particles<<<LINE(n)>>>(n, TIME_STEP, (Particle *)a[0]); }
static void run_sobel(int n, float *const *a) {
    sobel<<<ROWS(n, 1)>>>(n, (unsigned char *)a[0], (unsigned char *)a[1]);
}
static void run_tiled_matmul(int n, float *const *a) { tiled_matmul<<<SQUARE(n)>>>(n, a[0], a[1], a[2]); }
static void run_histogram(int n, float *const *a) {
    histogram<<<HISTOGRAM_BLOCKS(n), BINS>>>(n, a[0], (unsigned *)a[1]);
}

static const peer_kernel kernels[] = {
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
    {"tiled_matmul", run_tiled_matmul},
    {"histogram", run_histogram},
    {NULL, NULL},
};

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "bench: plain CUDA failed: %s\n", cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

static void wait_for_runs(void) {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(0));
}

static void write_array(float *array, const float *data, size_t count) {
    check(cudaMemcpy(array, data, count * sizeof *data, cudaMemcpyHostToDevice));
    wait_for_runs();
}

static float *allocate_repeating(const float *data, size_t period, size_t count) {
    float *array;
    check(cudaMalloc(&array, count * sizeof *data));
    write_array(array, data, period);
    for (size_t done = period; done < count; done *= 2) {
        size_t size = (done < count - done ? done : count - done) * sizeof *data;
        check(cudaMemcpy(array + done, array, size, cudaMemcpyDeviceToDevice));
    }
    wait_for_runs();
    return array;
}

static float *allocate(const float *data, size_t count) { return allocate_repeating(data, count, count); }

static void read_array(float *data, const float *array, size_t count) {
    check(cudaMemcpy(data, array, count * sizeof *data, cudaMemcpyDeviceToHost));
}

static void release(float *array) { check(cudaFree(array)); }

// The driver is found at run time, so that the program starts on a machine without one.
static void launch_bare(int count) {
    static decltype(&cuLaunchKernel) launch;
    static cudaFunction_t function;
    static cudaStream_t stream;
    static unsigned *counts;
    if (!launch) {
        launch = (decltype(launch))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
        check(launch ? cudaGetFuncBySymbol(&function, (const void *)count_launch) : cudaErrorSymbolNotFound);
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        check(cudaMalloc(&counts, LAUNCH_THREADS * sizeof *counts));
    }
    void *parameters[] = {&counts};
    for (int i = 0; i < count; i++)
        if (launch(function, 1, 1, 1, LAUNCH_THREADS, 1, 1, 0, stream, parameters, NULL)) check(cudaErrorLaunchFailure);
    check(cudaStreamSynchronize(stream));
}

#include "peers/graph.cuh"

// Leaves the first GPU's primary context current.
peer cuda_peer(void) {
    cudaError_t status = cudaFree(NULL);
    if (status != cudaSuccess) return peer{"CUDA", cudaGetErrorString(status)};
    return peer{"CUDA", "nvcc -O3, no fast math", kernels, allocate, read_array, release, wait_for_runs, launch_bare,
                write_array, allocate_repeating, replay_bare};
}
