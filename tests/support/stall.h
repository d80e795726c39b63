// For a mock driver whose kernels never end.
#ifndef WEFT_TESTS_SUPPORT_STALL_H
#define WEFT_TESTS_SUPPORT_STALL_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// Call it when a kernel is submitted. Whether MOCK_STALL names a file, which it then creates.
static inline bool mock_stalls(void) {
    const char *path = getenv("MOCK_STALL");
    if (path) close(open(path, O_CREAT | O_WRONLY, 0600));
    return path;
}

#endif
