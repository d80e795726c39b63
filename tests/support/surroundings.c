#include "support/harness.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

uint64_t test_setting(const char *variable, uint64_t usual) {
    const char *text = getenv(variable);
    return text && *text ? strtoull(text, NULL, 10) : usual;
}

const char *test_beside_program(const char *name) {
    static char path[PATH_MAX];
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) abort();
    snprintf(path, sizeof path, "%s/%s", dirname(program), name);
    return path;
}
