// To add a workload: its kernel in workloads/, an entry here, and a function in each peer's list. A peer that lacks one
// is skipped for it.
#include "bench.h"

#include <string.h>

// ---- Data ----

static uint32_t random_word(uint64_t i) {
    uint64_t bits = (i + 1) * 0x9E3779B97F4A7C15;
    return (uint32_t)((bits ^ bits >> 32) * 0xD6E8FEB86659FD93 >> 32);
}

float *generate(const contents *what, size_t index, int n, size_t count) {
    float *data = host_floats(count);
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) {
        uint32_t word = what->word ? what->word(i, n) : random_word(i + ((uint64_t)index << 40));
        if (what->word)
            memcpy(&data[i], &word, sizeof word);
        else
            data[i] = what->low + (what->high - what->low) * (float)(word >> 8) * 0x1p-24f;
    }
    return data;
}

static uint32_t any_word(size_t i, int n) {
    (void)n;
    return random_word(i);
}

// A banded matrix, whose rows have 5 to 27 entries.
enum { MEAN_ROW = 16, ROW_SPREAD = 12, BAND = 8192 };

static uint32_t row_start(size_t row, int n) {
    return (uint32_t)row * MEAN_ROW + (row && row < (size_t)n ? random_word(row) % ROW_SPREAD : 0);
}

static uint32_t column(size_t k, int n) { return ((uint32_t)(k / MEAN_ROW) + random_word(k) % BAND) % (uint32_t)n; }

static contents floats(int count, float low, float high) {
    return (contents){.count = count, .low = low, .high = high};
}
static contents words(int count) { return (contents){.count = count, .word = any_word}; }
static contents pattern(int count, uint32_t (*word)(size_t, int)) {
    return (contents){.count = count, .word = word, .patterned = true};
}

// ---- Problems ----

static weft_grid line(int n) { return *WEFT_GRID(n); }
static weft_grid square(int n) { return *WEFT_GRID(n, n); }

static problem saxpy(int n) {
    return (problem){line(n), {WEFT_ARG(SAXPY_FACTOR)}, {floats(n, -1, 1), floats(n, -1, 1)}, .output.count = n};
}

static problem black_scholes(int n) {
    return (problem){line(n), .inputs = {floats(n, 5, 30), floats(n, 1, 100), floats(n, 0.25f, 10)}, .output.count = n};
}

static problem mandelbrot(int n) {
    return (problem){square(n), {WEFT_ARG(n), WEFT_ARG(MANDELBROT_LIMIT)}, .output.count = n * n};
}

static problem nbody(int n) { return (problem){line(n), {WEFT_ARG(n)}, {floats(4 * n, 0, 1)}, .output.count = 3 * n}; }

static problem picture(int n) {
    return (problem){square(n), {WEFT_ARG(n)}, {floats(n * n, 0, 1)}, .output.count = n * n};
}

static problem matmul(int n) {
    return (problem){square(n), {WEFT_ARG(n)}, {floats(n * n, -1, 1), floats(n * n, -1, 1)}, .output.count = n * n};
}

static problem stencil(int n) {
    return (problem){*WEFT_GRID(n, n, n), {WEFT_ARG(n)}, {floats(n * n * n, 0, 1)}, .output.count = n * n * n};
}

static problem spmv(int n) {
    int entries = MEAN_ROW * n;
    return (problem){
        line(n),
        .inputs = {pattern(n + 1, row_start), pattern(entries, column), floats(entries, -1, 1), floats(n, -1, 1)},
        .output.count = n};
}

static problem kmeans(int n) {
    return (problem){line(n),
                     {WEFT_ARG(CLUSTERS)},
                     {floats(FEATURES * n, 0, 1), floats(FEATURES * CLUSTERS, 0, 1)},
                     .output.count = n,
                     .integers = true};
}

static problem raymarch(int n) {
    return (problem){square(n), {WEFT_ARG(n), WEFT_ARG(RAY_STEPS)}, .output.count = n * n};
}

static problem hash(int n) {
    return (problem){line(n), {WEFT_ARG(HASH_ROUNDS)}, {words(n)}, .output.count = n, .integers = true};
}

static problem particles(int n) {
    return (problem){line(n), {WEFT_ARG(TIME_STEP)}, .output = floats(8 * n, -1, 1), .updates = true};
}

// `n` is even, so that the bytes are whole words.
static problem sobel(int n) {
    return (problem){square(n), {WEFT_ARG(n)}, {words(n * n / 4)}, .output.count = n * n / 4, .integers = true};
}

static problem histogram(int n) {
    return (problem){line(HISTOGRAM_BLOCKS(n) * BINS),
                     {WEFT_ARG(n)},
                     {floats(n, 0, 1)},
                     floats(BINS, 0, 0),
                     .updates = true,
                     .integers = true};
}

// Peers fuse, reorder and approximate differently. One rounding changes the count on the edge of the Mandelbrot set,
// the nearer of two centres, a ray's last step, or whether a particle bounces.
// On the CPU the last two stand beside the plain product and a plain loop.
const workload workloads[] = {
    {"saxpy", "six", saxpy, 1 << 25, 1 << 28, 100003, 1e-6, 0, 0.95, 1.08},
    {"black_scholes", "six", black_scholes, 1 << 23, 1 << 26, 20003, 1e-4, 0, 0.95, 0.95},
    {"mandelbrot", "six", mandelbrot, 2048, 8192, 131, 0, 0.005, 1.15, 0.95},
    {"nbody", "six", nbody, 8192, 65536, 301, 1e-4, 0, 0.95, 0.95},
    {"blur", "six", picture, 4096, 8192, 131, 1e-6, 0, 5, 1.5},
    {"matmul", "six", matmul, 1024, 4096, 67, 1e-4, 0, 2, 3},
    {"stencil", "more", stencil, 256, 512, 37, 1e-6, 0, 0.9, 0.9},
    {"spmv", "more", spmv, 1 << 20, 1 << 22, 10007, 1e-5, 0, 0.9, 0.9},
    {"kmeans", "more", kmeans, 1 << 20, 1 << 24, 10007, 0, 1e-5, 0.9, 0.9},
    {"raymarch", "more", raymarch, 1024, 4096, 131, 1e-3, 0.001, 0.9, 0.9},
    {"transpose", "more", picture, 4096, 8192, 131, 0, 0, 0.9, 0.9},
    {"hash", "more", hash, 1 << 24, 1 << 26, 20003, 0, 0, 0.9, 0.9},
    {"particles", "more", particles, 1 << 22, 1 << 23, 10007, 1e-6, 1e-6, 0.9, 0.9},
    {"sobel", "more", sobel, 4096, 8192, 134, 0, 0, 0.9, 0.9},
    {"tiled_matmul", "blocks", matmul, 1024, 4096, 80, 1e-4, 0, 0, 1 / 1.15},
    {"histogram", "blocks", histogram, 1 << 25, 1 << 28, 100003, 0, 0, 0, 1 / 1.15},
};
const size_t workload_count = COUNT_OF(workloads);

const workload *find_workload(const char *name) {
    for (size_t i = 0; i < workload_count; i++)
        if (!strcmp(workloads[i].name, name)) return &workloads[i];
    return NULL;
}

int size_for(const options *chosen, const workload *w, weft_device *device) {
    return chosen->quick ? w->quick_size : weft_device_query(device, WEFT_CAP_GPU) ? w->gpu_size : w->cpu_size;
}
