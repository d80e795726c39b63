#include "runtime/trace/file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_write.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_TRACK = 1 << 23 }; // past every thread's id

static const char ending[] = "\n]}\n";

struct weft__trace_file {
    weft__trace_file *next;
    pid_t process; // a child that was forked must not write to it
    uint64_t origin;

    pthread_mutex_t lock;
    int descriptor; // -1 after a failure
    off_t end;      // of the last event
    char path[];
};

// The file is the process's, since contexts know nothing of each other.
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static weft__trace_file *files;

// ---- Text ----

uint32_t weft__trace_new_track(void) {
    static _Atomic uint32_t count;
    return FIRST_TRACK + count++;
}

void weft__trace_put_track(weft__text *events, uint32_t track, const char *name) {
    weft__text_format(
        events, ",\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%u,\"name\":\"thread_name\",\"args\":{\"name\":", getpid(), track);
    weft__json_put_string(events, name);
    weft__text_put(events, "}}");
}

void weft__trace_describe(weft__text *description, const char *category, const char *name) {
    weft__text_format(description, "\"cat\":\"%s\",\"name\":", category);
    weft__json_put_string(description, name);
    weft__text_put(description, ",\"args\":{");
}

// With integers, which no locale changes.
static void put_microseconds(weft__text *text, const char *key, uint64_t nanoseconds) {
    weft__text_format(text, "\"%s\":%" PRIu64 ".%03u,", key, nanoseconds / 1000, (unsigned)(nanoseconds % 1000));
}

void weft__trace_put_span(const weft__trace_file *file, weft__text *events, uint32_t track,
                          const weft__text *description, uint64_t start, uint64_t end) {
    if (description->failed) return;
    weft__text_format(events, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%u,", file->process, track);
    put_microseconds(events, "ts", start > file->origin ? start - file->origin : 0);
    put_microseconds(events, "dur", end > start ? end - start : 0);
    weft__text_format(events, "%s}}", weft__text_string(description));
}

// ---- Writing ----

static bool write_at(int descriptor, const char *bytes, size_t size, off_t offset) {
    if (!weft__file_size_is_allowed((uint64_t)offset + size)) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor, bytes + done, size - done, offset + (off_t)done);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

// The events go over the old ending, and bring a new one. Yields an errno, or 0.
static int append(weft__trace_file *file, weft__text *events) {
    size_t size = events->size;
    weft__text_put(events, ending);
    if (!events->failed && write_at(file->descriptor, events->data, events->size, file->end)) {
        file->end += (off_t)size;
        return 0;
    }
    int cause = events->failed ? ENOMEM : errno;
    if (file->end && !ftruncate(file->descriptor, file->end))
        write_at(file->descriptor, ending, strlen(ending), file->end);
    close(file->descriptor);
    file->descriptor = -1;
    return cause;
}

int weft__trace_write(weft__trace_file *file, weft__text *events) {
    int cause = 0;
    if ((events->size || events->failed) && file->process == getpid()) {
        pthread_mutex_lock(&file->lock);
        if (file->descriptor >= 0) cause = append(file, events);
        pthread_mutex_unlock(&file->lock);
    }
    weft__text_free(events);
    return cause;
}

void weft__trace_warn(const weft__trace_file *file, const weft_context *context, int cause) {
    if (cause)
        weft__log(context, WEFT_LOG_WARNING,
                  "WEFT_TRACE is '%s', but the rest of the trace cannot be written there: %s", file->path,
                  strerror(cause));
}

bool weft__trace_file_works(weft__trace_file *file) {
    pthread_mutex_lock(&file->lock);
    bool works = file->descriptor >= 0;
    pthread_mutex_unlock(&file->lock);
    return works;
}

// ---- Opening ----

static const char in_use[] = "another process is writing to it", not_ordinary[] = "it is not an ordinary file";

// Yields why the file cannot be had, or NULL. A pipe could neither be kept whole nor be written without risk of a
// signal.
static const char *claim(weft__trace_file *file, const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (descriptor < 0) return errno == ENXIO ? not_ordinary : strerror(errno);
    struct stat status;
    const char *obstacle = NULL;
    if (fstat(descriptor, &status) || !S_ISREG(status.st_mode))
        obstacle = not_ordinary;
    else if (flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        obstacle = in_use;
    else if (ftruncate(descriptor, 0))
        obstacle = strerror(errno);
    if (obstacle)
        close(descriptor);
    else
        file->descriptor = descriptor;
    return obstacle;
}

// Leaves in `warning` anything that the user should hear. Processes that share the setting, as the ranks of a job do,
// each get a file.
static void start(weft__trace_file *file, weft__text *warning) {
    weft__text own = {0}, header = {0};
    const char *obstacle = claim(file, file->path);
    if (obstacle == in_use) {
        weft__text_format(&own, "%s.%d", file->path, file->process);
        obstacle = claim(file, weft__text_string(&own));
    }
    weft__text_format(&header,
                      "{\"traceEvents\":[\n"
                      "{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":",
                      file->process);
    weft__json_put_string(&header, program_invocation_short_name);
    weft__text_put(&header, "}}");
    int cause = obstacle ? 0 : append(file, &header);
    if (obstacle || cause)
        weft__text_format(warning, "no trace can be written there: %s", obstacle ? obstacle : strerror(cause));
    else if (own.size)
        weft__text_format(warning, "%s, so this one's trace is '%s'", in_use, own.data);
    weft__text_free(&header);
    weft__text_free(&own);
}

weft__trace_file *weft__trace_file_open(const weft_context *context, const char *path) {
    weft__text warning = {0};
    size_t size = strlen(path) + 1;
    pthread_mutex_lock(&files_lock);
    weft__trace_file *file = files;
    while (file && (file->process != getpid() || strcmp(file->path, path) != 0)) file = file->next;
    if (!file && (file = weft__allocate(sizeof *file + size))) {
        *file = (weft__trace_file){files, getpid(), weft__nanoseconds(), .descriptor = -1};
        pthread_mutex_init(&file->lock, NULL);
        memcpy(file->path, path, size);
        start(file, &warning);
        files = file;
    }
    pthread_mutex_unlock(&files_lock);
    if (warning.size) weft__log(context, WEFT_LOG_WARNING, "WEFT_TRACE is '%s', but %s", path, warning.data);
    weft__text_free(&warning);
    return file;
}
