// Measures Weft beside its peers, in one run. It reads its kernels from bench/workloads, so start it in the root of
// the repository, as bench/run does.
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ON_CPU = 1, ON_CUDA = 2, ON_VULKAN = 4, ONCE = 8 };

static const struct {
    const char *name;
    void (*measure)(const options *chosen, weft_device *device, const peer *cuda);
    int where;
} sections[] = {
#define SECTION(name, function, where) {name, function, where},
#include "sections.def"
#undef SECTION
};

bool is_chosen(const options *chosen, const char *name) {
    for (size_t i = 0; i < chosen->only_count; i++)
        if (!strcmp(chosen->only[i], name)) return true;
    return !chosen->only_count;
}

static _Noreturn void usage(FILE *stream, int status) {
    fputs("usage: weft-bench [--quick] [--brief] [--device cpu|cuda|vulkan] [--only NAME,...] [--json FILE]\n"
          "  --quick   small sizes, to check the results and the benchmark itself\n"
          "  --brief   fewer rounds, and only the peer that the targets refer to\n"
          "  --json    also writes the figures to FILE, for tools/bench_report.py\n"
          "  --only    any of these sets, workloads and sections:",
          stream);
    for (size_t i = 0; i < workload_count; i++) {
        if (!i || strcmp(workloads[i].set, workloads[i - 1].set) != 0) fprintf(stream, "\n    %s:", workloads[i].set);
        fprintf(stream, " %s", workloads[i].name);
    }
    fputs("\n   ", stream);
    for (size_t i = 0; i < COUNT_OF(sections); i++) fprintf(stream, " %s", sections[i].name);
    fputc('\n', stream);
    exit(status);
}

static bool is_name(const char *name) {
    for (size_t i = 0; i < workload_count; i++)
        if (!strcmp(workloads[i].name, name) || !strcmp(workloads[i].set, name)) return true;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (!strcmp(sections[i].name, name)) return true;
    return false;
}

static void choose(options *chosen, char *list) {
    for (const char *name; (name = strsep(&list, ","));) {
        if (!is_name(name)) {
            fprintf(stderr, "bench: there is nothing called '%s'\n", name);
            usage(stderr, 2);
        }
        if (chosen->only_count == MAX_CHOSEN) die("--only takes at most %d names", MAX_CHOSEN);
        chosen->only[chosen->only_count++] = name;
    }
}

static options parse_options(int count, char **arguments) {
    options chosen = {0};
    for (int i = 1; i < count; i++) {
        const char *flag = arguments[i], *value = i + 1 < count ? arguments[i + 1] : "";
        if (!strcmp(flag, "--help"))
            usage(stdout, EXIT_SUCCESS);
        else if (!strcmp(flag, "--quick"))
            chosen.quick = true;
        else if (!strcmp(flag, "--brief"))
            chosen.brief = true;
        else if (!strcmp(flag, "--device") &&
                 (!strcmp(value, "cpu") || !strcmp(value, "cuda") || !strcmp(value, "vulkan")))
            chosen.device = arguments[++i];
        else if (!strcmp(flag, "--only") && *value)
            choose(&chosen, arguments[++i]);
        else if (!strcmp(flag, "--json") && *value)
            chosen.json = arguments[++i];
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
    begin_section(backend, "setup");
    if (device) {
        record_text("Device", "Details", weft_device_model(device));
        record(weft_device_query(device, WEFT_CAP_GPU) ? "Multiprocessors" : "Threads", "Details",
               (double)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS));
    } else {
        putchar('\n');
        report_skip(backend, weft_error_message(error));
    }
    weft_error_release(error);
    return device;
}

static void measure_sections(const options *chosen, int where, weft_device *device, const peer *cuda) {
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!(sections[i].where & where) || !is_chosen(chosen, sections[i].name)) continue;
        settle();
        begin_section(device ? weft_device_backend(device) : "host", sections[i].name);
        sections[i].measure(chosen, device, cuda);
    }
}

static void measure_cpu(const options *chosen) {
    weft_device *device = open_device(chosen, "cpu");
    if (!device) return;
    omp_set_num_threads((int)weft_device_query(device, WEFT_CAP_COMPUTE_UNITS));
    const peer peers[] = {ispc_peer(), c_peer()};
    measure_throughput(chosen, device, peers, COUNT_OF(peers));
    measure_sections(chosen, ON_CPU, device, NULL);
    weft_device_release(device);
}

static void measure_cuda(const options *chosen) {
    weft_device *device = open_device(chosen, "cuda");
    if (!device) return;
    const peer cuda = cuda_peer();
    measure_throughput(chosen, device, &cuda, 1);
    measure_sections(chosen, ON_CUDA, device, &cuda);
    weft_device_release(device);
}

// A software driver's times say nothing of Weft, so it runs only when asked for.
static void measure_vulkan(const options *chosen) {
    weft_device *device = open_device(chosen, "vulkan");
    if (!device) return;
    const peer cuda = cuda_peer();
    if (chosen->device || weft_device_query(device, WEFT_CAP_GPU))
        measure_sections(chosen, ON_VULKAN, device, &cuda);
    else
        report_skip("vulkan", "it has only a software driver");
    weft_device_release(device);
}

int main(int count, char **arguments) {
    if (count == 3 && !strcmp(arguments[1], CACHE_HIT_FLAG)) return print_cache_hit(arguments[2]);
    options chosen = parse_options(count, arguments);
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    unsetenv("WEFT_CACHE");
    if (chosen.json) record_into(chosen.json);

    measure_cpu(&chosen);
    measure_cuda(&chosen);
    measure_vulkan(&chosen);
    measure_sections(&chosen, ONCE, NULL, NULL);
    return report_totals();
}
