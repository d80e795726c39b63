// The workloads as plain C loops with OpenMP. It is compiled once for each processor, which KERNELS names.
#include "peers/peer.h"

#include <math.h>

static void saxpy(int n, float *const *arrays) {
    const float *x = arrays[0], *y = arrays[1];
    float *out = arrays[2];
#pragma omp parallel for
    for (int i = 0; i < n; i++) out[i] = SAXPY_FACTOR * x[i] + y[i];
}

static inline float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float poly = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * poly;
    return d > 0 ? 1 - tail : tail;
}

static void black_scholes(int n, float *const *arrays) {
    const float *spot = arrays[0], *strike = arrays[1], *years = arrays[2];
    float *out = arrays[3];
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        float spread = 0.3f * sqrtf(years[i]);
        float d = (logf(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
        out[i] = spot[i] * normal_cdf(d) - strike[i] * expf(-0.02f * years[i]) * normal_cdf(d - spread);
    }
}

static void mandelbrot(int n, float *const *arrays) {
    float *out = arrays[0];
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++) {
            float cx = x * (3.0f / n) - 2, cy = y * (3.0f / n) - 1.5f, a = 0, b = 0;
            int i = 0;
            for (; i < MANDELBROT_LIMIT; i++) {
                if (a * a + b * b > 4) break;
                float t = a * a - b * b + cx;
                b = 2 * a * b + cy;
                a = t;
            }
            out[y * n + x] = i;
        }
    }
}

static void nbody(int n, float *const *arrays) {
    const float *bodies = arrays[0];
    float *out = arrays[1];
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i++) {
        float x = bodies[i], y = bodies[n + i], z = bodies[2 * n + i], fx = 0, fy = 0, fz = 0;
        for (int j = 0; j < n; j++) {
            float dx = bodies[j] - x, dy = bodies[n + j] - y, dz = bodies[2 * n + j] - z;
            float q = dx * dx + dy * dy + dz * dz + 0.01f;
            float pull = bodies[3 * n + j] / (q * sqrtf(q));
            fx += dx * pull, fy += dy * pull, fz += dz * pull;
        }
        out[i] = fx, out[n + i] = fy, out[2 * n + i] = fz;
    }
}

static inline int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

static void blur(int n, float *const *arrays) {
    const float *in = arrays[0];
    float *out = arrays[1];
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int v = -2; v <= 2; v++)
                for (int u = -2; u <= 2; u++) sum += in[clamp(y + v, 0, n - 1) * n + clamp(x + u, 0, n - 1)];
            out[y * n + x] = sum * 0.04f;
        }
    }
}

static void matmul(int n, float *const *arrays) {
    const float *a = arrays[0], *b = arrays[1];
    float *out = arrays[2];
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < n; y++) {
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
            out[y * n + x] = sum;
        }
    }
}

static void histogram(int n, float *const *arrays) {
    const float *values = arrays[0];
    unsigned *bins = (unsigned *)arrays[1];
#pragma omp parallel for reduction(+ : bins[:BINS])
    for (int i = 0; i < n; i++) bins[clamp((int)(values[i] * BINS), 0, BINS - 1)]++;
}

const peer_kernel KERNELS[] = {
    {"saxpy", saxpy},   {"black_scholes", black_scholes}, {"mandelbrot", mandelbrot}, {"nbody", nbody}, {"blur", blur},
    {"matmul", matmul}, {"tiled_matmul", matmul},         {"histogram", histogram},   {NULL, NULL},
};
