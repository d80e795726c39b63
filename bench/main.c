// Measures Weft beside its peers, in one run. It reads its kernels from bench/workloads, so start it in the root of
// the repository, as bench/run does.
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_RESULT "first-result"
#define LAUNCH "launch"
#define OVERLAP "overlap"
#define SCALING "scaling"

// From omp.h, which belongs to one compiler and so cannot be read by the linter's.
void omp_set_num_threads(int count);

bool is_chosen(const options *chosen, const char *name) {
    for (size_t i = 0; i < chosen->only_count; i++)
        if (!strcmp(chosen->only[i], name)) return true;
    return !chosen->only_count;
}

static _Noreturn void usage(FILE *stream, int status) {
    fputs("usage: weft-bench [--quick] [--device cpu|cuda] [--only NAME]...\n"
          "  --quick   small sizes, to check the results and the benchmark itself\n"
          "  --only    any of: " FIRST_RESULT " " LAUNCH " " OVERLAP " " SCALING,
          stream);
    for (size_t i = 0; i < workload_count; i++) fprintf(stream, " %s", workloads[i].name);
    fputc('\n', stream);
    exit(status);
}

static bool is_name(const char *name) {
    for (size_t i = 0; i < workload_count; i++)
        if (!strcmp(workloads[i].name, name)) return true;
    return !strcmp(name, FIRST_RESULT) || !strcmp(name, LAUNCH) || !strcmp(name, OVERLAP) || !strcmp(name, SCALING);
}

// The names are gathered at the front of `arguments`.
static options parse_options(int count, const char **arguments) {
    options chosen = {.only = arguments};
    for (int i = 1; i < count; i++) {
        const char *flag = arguments[i], *value = i + 1 < count ? arguments[i + 1] : "";
        if (!strcmp(flag, "--help"))
            usage(stdout, EXIT_SUCCESS);
        else if (!strcmp(flag, "--quick"))
            chosen.quick = true;
        else if (!strcmp(flag, "--device") && (!strcmp(value, "cpu") || !strcmp(value, "cuda")))
            chosen.device = arguments[++i];
        else if (!strcmp(flag, "--only") && is_name(value))
            chosen.only[chosen.only_count++] = arguments[++i];
        else
            usage(stderr, 2);
    }
    return chosen;
}

// NULL if it is not wanted, or missing and not asked for by name.
static weft_device *open_device(const options *chosen, const char *backend) {
    if (chosen->device && strcmp(chosen->device, backend) != 0) return NULL;
    weft_error *error = NULL;
    weft_device *device = weft_device_open(backend, &error);
    if (chosen->device || weft_error_status(error) != WEFT_ERR_NOT_FOUND) check(error);
    if (!device) {
        putchar('\n');
        report_skip(backend, weft_error_message(error));
    }
    weft_error_release(error);
    return device;
}

static void measure_cpu(const options *chosen) {
    weft_device *device = open_device(chosen, "cpu");
    if (!device) return;
    omp_set_num_threads((int)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS));
    const peer peers[] = {ispc_peer(), c_peer()};
    measure_throughput(chosen, device, peers, COUNT_OF(peers));
    settle();
    if (is_chosen(chosen, LAUNCH)) measure_launches(chosen, device, NULL);
    if (is_chosen(chosen, FIRST_RESULT)) measure_first_result(chosen, "cpu", NULL);
    weft_device_release(device);
}

static void measure_cuda(const options *chosen) {
    weft_device *device = open_device(chosen, "cuda");
    if (!device) return;
    const peer cuda = cuda_peer();
    measure_throughput(chosen, device, &cuda, 1);
    settle();
    if (is_chosen(chosen, LAUNCH)) measure_launches(chosen, device, &cuda);
    if (is_chosen(chosen, OVERLAP)) measure_overlap(chosen, device, &cuda);
    if (is_chosen(chosen, FIRST_RESULT)) measure_first_result(chosen, "cuda", &cuda);
    weft_device_release(device);
}

int main(int count, const char **arguments) {
    options chosen = parse_options(count, arguments);
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    unsetenv("WEFT_CACHE");

    measure_cpu(&chosen);
    measure_cuda(&chosen);
    if (is_chosen(&chosen, SCALING)) measure_scaling(&chosen);
    return report_totals();
}
