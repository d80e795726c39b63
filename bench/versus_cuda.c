// The six workloads on a shader back end beside Weft's own `cuda`, on the same GPU.
#include "contest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIME_RATIO 1.3

static void compare(const options *chosen, const workload *w, weft_device *device, weft_device *other) {
    contest ours, theirs;
    contest *both[] = {&ours, &theirs};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        contest_begin(both[i], w, size_for(chosen, w, device), i ? other : device, NULL, 0);
        contest_compile(both[i], false);
        contest_run(both[i], chosen);
        contest_check(both[i]); // with no peer, this only leaves the result of one run
    }
    double time = contest_time(&ours, 0), other_time = contest_time(&theirs, 0);
    printf("  %-14s %9.3f %9.3f %6.2fx", w->name, time, other_time, time / other_time);
    record_time(w->name, weft_device_backend(device), time);
    record_time(w->name, weft_device_backend(other), other_time);
    judge(chosen, time / other_time, TIME_RATIO, "x");

    size_t count = theirs.problem.output.count;
    float *result = host_floats(count);
    weft_error *error = NULL;
    weft_buffer_read(theirs.args[theirs.arg_count - 1].as.buffer, 0, result, count * sizeof *result, &error);
    check(error);
    contest_check_result(&ours, weft_device_backend(other), result);
    free(result);
    contest_end(&ours);
    contest_end(&theirs);
}

// A software driver stands beside `cpu`, which checks its results and this section.
void measure_versus_cuda(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    bool is_gpu = weft_device_query(device, WEFT_CAP_GPU);
    weft_error *error = NULL;
    weft_device *other = weft_device_open(is_gpu ? "cuda" : "cpu", &error);
    if (!other) {
        report_skip("versus-cuda", weft_error_message(error));
    } else if (is_gpu ? strcmp(weft_device_model(device), weft_device_model(other)) != 0 : !chosen->quick) {
        report_skip("versus-cuda", is_gpu ? "cuda is on another GPU" : "a software driver is tried only with --quick");
    } else {
        printf("\nWorkloads on %s: median time in ms\n  %-14s %9s %9s %7s\n", weft_device_model(device), "",
               weft_device_backend(device), weft_device_backend(other), "time");
        for (const workload *w = workloads; w < workloads + workload_count; w++)
            if (!strcmp(w->set, "six")) compare(chosen, w, device, other);
    }
    weft_error_release(error);
    weft_device_release(other);
}
