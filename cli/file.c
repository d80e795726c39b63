#include "file.h"

#include "memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct input_file {
    const char *path, *loss;
    const struct input_file *next;
} input_file;

static const input_file *inputs;

void file_note_input(const char *path, const char *loss) {
    input_file *input = NEW(input_file, 1);
    *input = (input_file){format_text("%s", path), loss, inputs};
    inputs = input;
}

static bool too_large(const char *path, uint64_t limit) {
    return FAIL("%s is larger than the limit of %u MiB for its kind: save large data as .npy", path,
                (unsigned)(limit >> 20));
}

static bool read_stream(FILE *stream, uint64_t limit, contents *result) {
    struct stat status;
    if (fstat(fileno(stream), &status) != 0) return FAIL("cannot read %s: %s", result->path, strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return FAIL("cannot read %s: it is %s", result->path, S_ISDIR(status.st_mode) ? "a folder" : "not a file");
    if ((uint64_t)status.st_size > limit) return too_large(result->path, limit);

    // A pipe has no size, so read on until there is room to spare.
    for (uint64_t capacity = (uint64_t)status.st_size + 4096;; capacity *= 2) {
        unsigned char *larger = allocate(capacity, 1);
        if (result->bytes) memcpy(larger, result->bytes, result->size);
        discard(result->bytes);
        result->bytes = larger;
        result->size += fread(larger + result->size, 1, capacity - result->size, stream);
        if (result->size > limit) return too_large(result->path, limit);
        if (result->size < capacity) break;
    }
    return !ferror(stream) || FAIL("cannot read %s: %s", result->path, strerror(errno));
}

bool file_read(const char *path, uint64_t limit, contents *result) {
    *result = (contents){.path = path};
    FILE *stream = fopen(path, "rb");
    if (!stream) return FAIL("cannot read %s: %s", path, strerror(errno));
    file_note_input(path, NULL);
    bool done = read_stream(stream, limit ? limit : UINT64_MAX, result);
    fclose(stream);
    return done;
}

bool file_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static output_file *volatile unfinished;

static void remove_unfinished(void) {
    for (output_file *file = unfinished; file; file = file->next) unlink(file->temporary);
}

static void interrupted(int number) {
    for (output_file *file = unfinished; file; file = file->next) unlink(file->temporary);
    raise(number); // the handler has been reset, so this ends the process
}

static void clean_up_at_any_end(void) {
    static bool arranged;
    if (arranged) return;
    arranged = true;
    atexit(remove_unfinished);
    const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        struct sigaction before, action = {.sa_handler = interrupted, .sa_flags = SA_RESETHAND};
        if (sigaction(endings[index], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[index], &action, NULL);
    }
}

static bool cannot_write(const output_file *file) { return FAIL("cannot write %s: %s", file->path, strerror(errno)); }

static const char *folder_of(const char *path) { return dirname(format_text("%s", path)); }

static bool find_target(output_file *file) {
    char resolved[PATH_MAX];
    struct stat status;
    if (stat(file->path, &status) == 0) {
        if (S_ISDIR(status.st_mode)) return FAIL("cannot write %s: it is a folder", file->path);
        if (access(file->path, W_OK) != 0) return cannot_write(file);
        file->is_stream = !S_ISREG(status.st_mode);
        file->mode = status.st_mode & 0777;
        file->target = file->is_stream || !realpath(file->path, resolved) ? file->path : format_text("%s", resolved);
        return true;
    }
    if (errno != ENOENT || !*file->path || !realpath(folder_of(file->path), resolved)) return cannot_write(file);
    const char *slash = strrchr(file->path, '/');
    if (slash && !slash[1]) return FAIL("cannot write %s: it names a folder", file->path);
    file->target = format_text("%s/%s", resolved, slash ? slash + 1 : file->path);
    mode_t mask = umask(0);
    umask(mask);
    file->mode = 0666 & ~mask;
    return true;
}

static bool loses_nothing(const output_file *file) {
    for (const input_file *input = inputs; input; input = input->next)
        if (input->loss && output_replaces(file, input->path))
            return FAIL("replacing %s would lose %s: save under another name", file->path, input->loss);
    return true;
}

output_file *output_plan(const char *path) {
    output_file *file = NEW(output_file, 1);
    file->path = path;
    if (!find_target(file) || !loses_nothing(file)) return NULL;
    if (file->is_stream || access(folder_of(file->target), W_OK | X_OK) == 0) return file;
    cannot_write(file);
    return NULL;
}

bool output_replaces(const output_file *file, const char *path) {
    char resolved[PATH_MAX];
    return !file->is_stream && strcmp(file->target, realpath(path, resolved) ? resolved : path) == 0;
}

bool output_replaces_input(const output_file *file) {
    for (const input_file *input = inputs; input; input = input->next)
        if (output_replaces(file, input->path)) return true;
    return false;
}

// Makes an empty file, which goes if the command ends before it is put in place.
static int open_temporary(output_file *file) {
    clean_up_at_any_end();
    file->temporary = format_text("%s/.weft-XXXXXX", folder_of(file->target));
    int descriptor = mkstemp(file->temporary);
    if (descriptor < 0) return descriptor;
    file->next = unfinished;
    unfinished = file;
    return descriptor;
}

// A file with no name goes even if the command is killed. Not every file system has them.
static int open_unnamed(const output_file *file) {
    return access("/proc/self/fd", X_OK) == 0 ? open(folder_of(file->target), O_TMPFILE | O_WRONLY, 0600) : -1;
}

// A link cannot replace a file, so this gives it a temporary's name.
static bool name_unnamed(output_file *file) {
    int placeholder = open_temporary(file);
    if (placeholder < 0) return false;
    close(placeholder);
    const char *unnamed = format_text("/proc/self/fd/%d", fileno(file->stream));
    return unlink(file->temporary) == 0 && linkat(AT_FDCWD, unnamed, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) == 0;
}

bool output_open(output_file *file) {
    if (file->is_stream) {
        file->stream = fopen(file->target, "wb");
        return file->stream || cannot_write(file);
    }
    int descriptor = open_unnamed(file);
    if (descriptor < 0) descriptor = open_temporary(file);
    if (descriptor < 0) return cannot_write(file);
    (void)fchmod(descriptor, file->mode); // some file systems have no modes
    file->stream = fdopen(descriptor, "wb");
    return file->stream || cannot_write(file);
}

bool output_close(output_file *file) {
    bool written = !ferror(file->stream) && fflush(file->stream) == 0 &&
                   (file->is_stream || fsync(fileno(file->stream)) == 0 || errno == EINVAL) &&
                   (file->is_stream || file->temporary || name_unnamed(file));
    if (!written) cannot_write(file);
    bool closed = fclose(file->stream) == 0;
    return written && (closed || cannot_write(file));
}

bool output_flush_printed(void) {
    return (fflush(stdout) == 0 && !ferror(stdout)) || FAIL("cannot write the output: %s", strerror(errno));
}

bool output_commit(void) {
    if (!output_flush_printed()) return false;
    for (; unfinished; unfinished = unfinished->next)
        if (rename(unfinished->temporary, unfinished->target) != 0) return cannot_write(unfinished);
    return true;
}
