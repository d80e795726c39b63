// The six on the CPU beside compilers that live in Python. Each runs in a process of its own, right after Weft, on the
// same inputs, and its result is compared with Weft's. peers/python/run.py is the other side.
#include "contest.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCRIPT "bench/peers/python/run.py"

static const char *const names[] = {"Warp", "Taichi", "Dr.Jit", "Numba"};
enum { PEER_COUNT = COUNT_OF(names), LINE = 256 };

static void write_inputs(const contest *c, const temporary_folder *folder) {
    for (size_t i = 0; i < c->input_count; i++) {
        const contents *input = &c->problem.inputs[i];
        float *data = generate(input, i, c->n, input->count);
        char path[LINE];
        snprintf(path, sizeof path, "%s/input%zu", folder->path, i);
        FILE *file = fopen(path, "wbe");
        if (!file || fwrite(data, sizeof *data, input->count, file) != input->count || fclose(file))
            die("cannot write %s: %s", path, strerror(errno));
        free(data);
    }
}

static bool check_output(const contest *c, const char *name, const temporary_folder *folder) {
    size_t count = c->problem.output.count;
    float *data = host_floats(count);
    char path[LINE];
    snprintf(path, sizeof path, "%s/output", folder->path);
    FILE *file = fopen(path, "rbe");
    if (!file || fread(data, sizeof *data, count, file) != count) die("%s left no whole result in %s", name, path);
    fclose(file);
    remove(path);
    bool right = contest_check_result(c, name, data);
    free(data);
    return right;
}

static void measure_peer(const options *chosen, contest *c, const char *name, const temporary_folder *folder) {
    char size[16], count[24], answer[LINE], what[64];
    snprintf(size, sizeof size, "%d", c->n);
    snprintf(count, sizeof count, "%zu", c->problem.output.count);
    snprintf(what, sizeof what, "%s in %s", c->workload->name, name);
    const char *rounds = chosen->quick ? "1" : chosen->brief ? "3" : "9";
    const char *arguments[] = {python_program(), SCRIPT,       name, c->workload->name, size, count,
                               rounds,           folder->path, NULL};
    settle();
    double time = run_program(arguments, answer, sizeof answer) ? strtod(answer, NULL) : 0;
    if (time <= 0) {
        report_skip(what, answer);
    } else if (check_output(c, name, folder)) {
        printf("  %-14s %-7s %10.3f %7.2fx\n", "", name, time, time / contest_time(c, 0));
        record_time(c->workload->name, name, time);
    }
}

void measure_python_peers(const options *chosen, weft_device *device, const peer *cuda) {
    (void)cuda;
    printf("\nThe six on cpu beside Python's compilers: best time in ms, and Weft's speed as a multiple of each\n");
    begin_section("cpu", "setup");
    bool present[PEER_COUNT], any = false;
    for (size_t i = 0; i < PEER_COUNT; i++) {
        char details[LINE];
        any |= present[i] =
            run_program((const char *[]){python_program(), SCRIPT, names[i], NULL}, details, sizeof details);
        if (present[i]) {
            printf("  %s: %s\n", names[i], details);
            record_text(names[i], "Details", details);
        } else {
            report_skip(names[i], details);
        }
    }

    begin_section("cpu", "python");
    for (const workload *w = workloads; any && w < workloads + workload_count; w++) {
        if (strcmp(w->set, "six") != 0) continue;
        contest c;
        contest_begin(&c, w, size_for(chosen, w, device), device, NULL, 0);
        contest_compile(&c, false);
        contest_run(&c, chosen);
        printf("  %-14s %-7s %10.3f\n", w->name, "Weft", contest_time(&c, 0));
        record_time(w->name, "Weft", contest_time(&c, 0));

        temporary_folder folder = make_folder();
        write_inputs(&c, &folder);
        for (size_t i = 0; i < PEER_COUNT; i++)
            if (present[i]) measure_peer(chosen, &c, names[i], &folder);
        remove_folder(&folder);
        contest_end(&c);
    }
}
