// How long it takes from source to a first result and to a finished kernel, and how Weft's own share grows with the
// kernel.
#include "contest.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 11, ELEMENTS = 1024, CACHED_FACTOR = 2 };

#define CPU_TARGET_MILLISECONDS 15
#define CACHE_HIT_TARGET_MILLISECONDS 1
#define ALL_VARIANTS_TARGET_MILLISECONDS 150
#define CUDA_TARGET_RATIO 0.6
#define SCALING_TARGET_RATIO 20 // for ten times the operations

// A saxpy on the ramp 0, 1, 2 ... into itself. Each has a factor of its own, so that nothing can have seen it before.
static float ramp[ELEMENTS], result[ELEMENTS];

static void make_ramp(void) {
    for (int i = 0; i < ELEMENTS; i++) ramp[i] = (float)i;
}

static void check_result(const char *who, int factor) {
    for (int i = 0; i < ELEMENTS; i++) {
        if (result[i] == (float)((factor + 1) * i)) continue;
        report_wrong("%s's first result: element %d is %g", who, i, result[i]);
        return;
    }
}

static double time_weft(weft_device *device, int factor, bool no_cache) {
    char source[160];
    snprintf(
        source, sizeof source,
        "kernel void saxpy(const float *x, float *y) {\n    uint i = dispatch_id().x;\n    y[i] += %d.0f * x[i];\n}\n",
        factor);
    weft_error *error = NULL;
    weft_buffer *x = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof ramp, .data = ramp), &error);
    weft_buffer *y = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof ramp, .data = ramp), &error);

    double start = milliseconds();
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source, .no_cache = no_cache), &error);
    weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(ELEMENTS), WEFT_ARGS(x, y), &error);
    weft_buffer_read(y, 0, result, sizeof result, &error);
    double elapsed = milliseconds() - start;

    check(error);
    check_result("Weft", factor);
    weft_kernel_release(kernel);
    weft_buffer_release(x);
    weft_buffer_release(y);
    return elapsed;
}

static double time_nvrtc(const peer *cuda, int factor, bool direct) {
    float *x = cuda->allocate(ramp, ELEMENTS), *y = cuda->allocate(ramp, ELEMENTS);
    double start = milliseconds();
    nvrtc_saxpy(factor, direct, x, y, result, ELEMENTS);
    double elapsed = milliseconds() - start;
    check_result("NVRTC", factor);
    nvrtc_unload();
    cuda->release(x);
    cuda->release(y);
    return elapsed;
}

static void print_time(const char *label, double time) {
    printf("  %-34s %8.2f", label, time);
    record(label, "ms", time);
}

static weft_device *open_with_cache(const char *backend, const char *folder) {
    weft_error *error = NULL;
    weft_context *context = weft_context_create(WEFT_CONTEXT_DESC(.data_directory = folder), &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = backend), &error);
    check(error);
    weft_context_release(context);
    return device;
}

static int is_llvm(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "LLVM") != NULL;
}

int print_cache_hit(const char *folder) {
    make_ramp();
    weft_device *device = open_with_cache("cpu", folder);
    double time = time_weft(device, CACHED_FACTOR, false);
    if (weft_device_query(device, WEFT_STAT_COMPILES)) die("the kernel was compiled again");
    if (dl_iterate_phdr(is_llvm, NULL)) die("LLVM was loaded");
    if (result[1] != CACHED_FACTOR + 1) die("its result is wrong");
    weft_device_release(device);
    printf("%g\n", time);
    return EXIT_SUCCESS;
}

// Only a new process can show that a hit does without LLVM.
static void measure_cache_hit(const options *chosen, const temporary_folder *folder, size_t rounds) {
    double samples[ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        char answer[256];
        if (!run_program((const char *[]){"/proc/self/exe", CACHE_HIT_FLAG, folder->path, NULL}, answer,
                         sizeof answer)) {
            report_wrong("a cache hit in a new process: %s", answer);
            return;
        }
        samples[round] = strtod(answer, NULL);
    }
    double time = median(samples, rounds);
    print_time("Weft, cached, new process, no LLVM", time);
    judge(chosen, time, CACHE_HIT_TARGET_MILLISECONDS, " ms");
}

enum { UNCACHED, MISS, HIT, NVRTC_PTX, NVRTC_CUBIN, WAY_COUNT };

static void print_first_results(const options *chosen, const double times[WAY_COUNT], bool gpu, bool has_nvrtc) {
    print_time("Weft, every cache off", times[UNCACHED]);
    if (gpu)
        putchar('\n');
    else
        judge(chosen, times[UNCACHED], CPU_TARGET_MILLISECONDS, " ms");
    print_time("Weft, filling its cache", times[MISS]);
    putchar('\n');
    print_time("Weft, from its cache", times[HIT]);
    putchar('\n');
    if (!has_nvrtc) return;

    print_time("NVRTC to PTX, then the driver", times[NVRTC_PTX]);
    printf(" %6.2fx", times[UNCACHED] / times[NVRTC_PTX]);
    judge(chosen, times[UNCACHED] / times[NVRTC_PTX], CUDA_TARGET_RATIO, "x");
    print_time("NVRTC straight to machine code", times[NVRTC_CUBIN]);
    printf(" %6.2fx\n", times[UNCACHED] / times[NVRTC_CUBIN]);
}

void measure_first_result(const options *chosen, weft_device *shared, const peer *cuda) {
    const char *backend = weft_device_backend(shared);
    printf("\nFrom source to first result on %s, with the compilers loaded: median time in ms\n", backend);
    const char *absence = !cuda ? NULL : cuda->kernels ? nvrtc_absence() : cuda->details;
    if (absence) report_skip("NVRTC", absence);
    bool has_nvrtc = cuda && !absence;
    make_ramp();

    temporary_folder folder = make_folder();
    weft_device *device = open_with_cache(backend, folder.path);

    // Round 0 loads the compilers, and does not count.
    double samples[WAY_COUNT][ROUNDS + 1] = {{0}}, times[WAY_COUNT];
    size_t rounds = chosen->quick ? 1 : ROUNDS;
    int factor = 3;
    for (size_t round = 0; round <= rounds; round++) {
        samples[UNCACHED][round] = time_weft(device, factor++, true);
        samples[MISS][round] = time_weft(device, factor, false);
        samples[HIT][round] = time_weft(device, factor++, false);
        if (has_nvrtc) samples[NVRTC_PTX][round] = time_nvrtc(cuda, factor++, false);
        if (has_nvrtc) samples[NVRTC_CUBIN][round] = time_nvrtc(cuda, factor++, true);
    }
    for (int way = 0; way < WAY_COUNT; way++) times[way] = median(samples[way] + 1, rounds);
    print_first_results(chosen, times, cuda != NULL, has_nvrtc);
    uint64_t hits = weft_device_query(device, WEFT_STAT_CACHE_HITS);
    if (hits != rounds + 1) report_wrong("the cache had %u hits, not %zu", (unsigned)hits, rounds + 1);

    if (!cuda) {
        time_weft(device, CACHED_FACTOR, false);
        measure_cache_hit(chosen, &folder, rounds);
    }
    weft_device_release(device);
    remove_folder(&folder);
}

void measure_compiling(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    printf(
        "\nAll compiling on %s, later variants included, with the compilers loaded and every cache off: median in ms\n",
        weft_device_backend(device));
    make_ramp();
    time_weft(device, CACHED_FACTOR, true); // loads the compilers
    size_t rounds = chosen->quick || chosen->brief ? 1 : 3;
    for (const workload *w = workloads; w < workloads + workload_count; w++) {
        if (strcmp(w->set, "six") != 0) continue;
        contest c;
        contest_begin(&c, w, size_for(chosen, w, device), device, NULL, 0);
        double samples[ROUNDS];
        uint64_t before = weft_device_query(device, WEFT_STAT_COMPILES);
        for (size_t round = 0; round < rounds; round++) {
            settle();
            samples[round] = contest_compile(&c, true);
        }
        double programs = (double)(weft_device_query(device, WEFT_STAT_COMPILES) - before) / (double)rounds;
        double time = median(samples, rounds);
        print_time(w->name, time);
        printf(" in %.2g program%s", programs, programs == 1 ? " " : "s");
        record(w->name, "Programs", programs);
        judge(chosen, time, ALL_VARIANTS_TARGET_MILLISECONDS, " ms");
        contest_end(&c);
    }
}

// Every operation is needed and none repeats another, so no pass can shrink it. The caller frees it.
static char *straight_line_source(int operations) {
    char *source = NULL;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    if (!text) die("no memory for source");
    fputs("kernel void line(float *x) {\n    uint i = dispatch_id().x;\n    float v0 = x[i];\n", text);
    for (int k = 1; k <= operations; k++)
        fprintf(text, "    float v%d = v%d %c v%d;\n", k, k - 1, "+*-*"[k % 4], k > 8 ? k - 2 - k % 7 : 0);
    fprintf(text, "    x[i] = v%d;\n}\n", operations);
    if (fclose(text)) die("no memory for source");
    return source;
}

static double time_emit(const char *source, const char *target) {
    weft_error *error = NULL;
    double start = milliseconds();
    weft_blob *code = weft_kernel_emit(WEFT_KERNEL_DESC(.source = source), target, &error);
    double elapsed = milliseconds() - start;
    check(error);
    weft_blob_release(code);
    return elapsed;
}

void measure_long_kernels(const options *chosen, weft_device *device, const peer *cuda) {
    (void)device, (void)cuda;
    static const char *const targets[] = {"llvm", "ptx"};
    int operations = chosen->quick ? 200 : 2000;
    char *small = straight_line_source(operations), *large = straight_line_source(10 * operations);
    printf("\nWeft's own compile time, from source to a back end's text: best time in ms\n");
    printf("  %-14s %12d %12d %7s\n", "operations", operations, 10 * operations, "ratio");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        double small_samples[ROUNDS], large_samples[ROUNDS];
        for (size_t round = 0; round < ROUNDS; round++) {
            small_samples[round] = time_emit(small, targets[i]);
            large_samples[round] = time_emit(large, targets[i]);
        }
        double small_time = least(small_samples, ROUNDS), large_time = least(large_samples, ROUNDS);
        printf("  %-14s %12.2f %12.2f %6.1fx", targets[i], small_time, large_time, large_time / small_time);
        record_time(targets[i], "Short", small_time);
        record_time(targets[i], "Ten times as long", large_time);
        judge(chosen, large_time / small_time, SCALING_TARGET_RATIO, "x");
    }
    free(small);
    free(large);
}
