// What libFuzzer feeds: one function for each parser. A wrong input must give a plain error, so each aborts on
// WEFT_ERR_INTERNAL. scripts/fuzz runs them.
#ifndef WEFT_TESTS_FUZZ_TARGETS_H
#define WEFT_TESTS_FUZZ_TARGETS_H

#include <stddef.h>

// `text` has a zero byte after its `size` bytes.
typedef void fuzz_target(const char *text, size_t size);

// library.c
fuzz_target fuzz_dialect, fuzz_preprocessor, fuzz_javascript, fuzz_saved_kernel, fuzz_ir, fuzz_cache;

// command.c
fuzz_target fuzz_expression, fuzz_json, fuzz_npy, fuzz_csv, fuzz_graph;

// Writes the bytes to a file in the current folder, and yields `name`.
const char *fuzz_file(const char *name, const void *bytes, size_t size);

#endif
