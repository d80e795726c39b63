// What a launch costs from Python: on a GPU beside CuPy's, and on the CPU beside a NumPy call. The work is done by
// peers/python/launch.py, with the package that was built beside this program.
#include "bench.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCRIPT "bench/peers/python/launch.py"
#define TARGET_RATIO 1.0

enum { LINE = 256 };

static void measure(const options *chosen, const char *program, const char *arrays, const char *peer_name) {
    char answer[LINE], row[LINE], column[LINE], *rest = answer;
    snprintf(row, sizeof row, "On %s arrays", arrays);
    const char *arguments[] = {python_program(), SCRIPT, program, arrays, chosen->quick ? "100" : "20000", NULL};
    settle();
    double ours = run_program(arguments, answer, sizeof answer) ? strtod(answer, &rest) : 0;
    double theirs = strtod(rest, NULL);
    if (!strcmp(answer, "wrong")) {
        report_wrong("not every launch from Python ran on %s arrays", arrays);
    } else if (ours <= 0 || theirs <= 0) {
        report_skip(row, answer);
    } else {
        printf("  %-18s Weft %.2f, %s %.2f: %.2fx", row, ours, peer_name, theirs, ours / theirs);
        snprintf(column, sizeof column, "%s, µs", peer_name);
        record(row, "Weft, µs", ours);
        record(row, column, theirs);
        if (!strcmp(peer_name, "CuPy"))
            judge(chosen, ours / theirs, TARGET_RATIO, "x");
        else
            putchar('\n');
    }
}

void measure_python_launches(const options *chosen, weft_device *device, const peer *cuda) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) die("cannot find this program's folder");
    printf("\nOne launch of saxpy from Python on %s: median time in microseconds\n", weft_device_backend(device));
    if (cuda) {
        measure(chosen, program, "CuPy", "CuPy");
        measure(chosen, program, "PyTorch", "CuPy");
    } else {
        measure(chosen, program, "NumPy", "NumPy");
    }
}
