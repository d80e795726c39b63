#include "base/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static weft_status cannot_read(const char *path, weft_error **error) {
    char buffer[128];
    return weft__fail(error, WEFT_ERR_IO, "cannot read %s: %s", path, strerror_r(errno, buffer, sizeof buffer));
}

static weft_status read_all(int file, const char *path, size_t limit, weft__text *contents, weft_error **error) {
    char piece[16384];
    for (size_t total = 0;;) {
        ssize_t got = read(file, piece, sizeof piece);
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return cannot_read(path, error);
        total += (size_t)got;
        if (total > limit)
            return weft__fail(error, WEFT_ERR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
        weft__text_append(contents, piece, (size_t)got);
        if (contents->failed) return weft__fail_memory(error);
        if (!got) return WEFT_OK;
    }
}

weft_status weft__file_read(const char *path, size_t limit, weft__text *contents, weft_error **error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return cannot_read(path, error);
    weft_status status = read_all(file, path, limit, contents, error);
    close(file);
    return status;
}

bool weft__file_size_is_allowed(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}
