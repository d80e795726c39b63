// The text files that the front end's tests are written in.
#ifndef WEFT_TESTS_FRONT_FILES_H
#define WEFT_TESTS_FRONT_FILES_H

#include "base/text.h"

// Fails the test if it cannot. The caller frees the text.
weft__text read_test_file(const char *path);

// Writes `name` in the harness's folder, making one level of folders. The path lasts until the next call.
const char *write_test_file(const char *name, const char *text);

#endif
