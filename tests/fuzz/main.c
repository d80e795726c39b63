// WEFT_FUZZ names the target.
#include "targets.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    fuzz_target *function;
} targets[] = {
    {"dialect", fuzz_dialect},
    {"preprocessor", fuzz_preprocessor},
    {"javascript", fuzz_javascript},
    {"saved_kernel", fuzz_saved_kernel},
    {"expression", fuzz_expression},
    {"ir", fuzz_ir},
    {"cache", fuzz_cache},
    {"json", fuzz_json},
    {"npy", fuzz_npy},
    {"csv", fuzz_csv},
    {"graph", fuzz_graph},
};

const char *fuzz_file(const char *name, const void *bytes, size_t size) {
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file)) abort();
    return name;
}

static fuzz_target *chosen_target(void) {
    const char *name = getenv("WEFT_FUZZ");
    for (size_t i = 0; name && i < sizeof targets / sizeof *targets; i++)
        if (strcmp(name, targets[i].name) == 0) return targets[i].function;
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(readability-identifier-naming)
    char *text = calloc(size + 1, 1);
    if (!text) abort();
    chosen_target()(memcpy(text, data, size), size);
    free(text);
    return 0;
}
