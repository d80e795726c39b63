// An entry is one file, named by its key: a header with a checksum, then the code. It is written under another name
// and renamed, so a reader sees all of it or none. Its modification time is when it was last used.
//
// Listing a large folder for every entry would be slow, so the space in use is kept as the length of a ledger file:
// writers append a byte for each block that they fill, which needs no lock and leaves nothing to parse. The ledger is
// only an estimate, and the folder is counted afresh whenever it passes the limit.
#include "runtime/cache.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 4096, KEY_DIGITS = 32, NAME_SIZE = 80, LARGEST_ENTRY = 1 << 30 };

static const char suffix[] = ".weftcode", ledger_name[] = "weft-ledger";

// No link is followed, and a pipe in an entry's place does not block.
static const int file_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

typedef struct header {
    weft__digest key, checksum;
} header;

static uint64_t blocks_for(uint64_t bytes) { return (bytes + BLOCK - 1) / BLOCK; }

static bool same_digest(weft__digest a, weft__digest b) { return a.low == b.low && a.high == b.high; }

static void name_entry(char name[NAME_SIZE], weft__digest key) {
    snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64 "%s", key.high, key.low, suffix);
}

// Also true of what a writer that was killed left behind.
static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && !strncmp(name + KEY_DIGITS, suffix, strlen(suffix)) &&
           strlen(name) < NAME_SIZE;
}

// Entries are run as code, so nobody else may be able to write them.
static bool is_private(int file, struct stat *status) {
    return !fstat(file, status) && status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

// The file system's own clock ticks too coarsely to order entries.
static void touch(int file) {
    struct timespec times[2];
    clock_gettime(CLOCK_REALTIME, &times[0]);
    times[1] = times[0];
    futimens(file, times);
}

// ---- Reading ----

static bool read_entry(int file, weft__digest key, weft__text *code) {
    struct stat status;
    header head;
    if (!is_private(file, &status) || !S_ISREG(status.st_mode) || status.st_size > LARGEST_ENTRY ||
        read(file, &head, sizeof head) != sizeof head || !same_digest(head.key, key))
        return false;
    char piece[4 * BLOCK];
    for (ssize_t got; !code->failed && (got = read(file, piece, sizeof piece)) > 0;)
        weft__text_append(code, piece, (size_t)got);
    return code->size && !code->failed && same_digest(head.checksum, weft__digest_of(code->data, code->size));
}

bool weft__cache_read(const weft__cache *cache, weft__digest key, weft__text *code) {
    int folder = open(cache->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return false;
    char name[NAME_SIZE];
    name_entry(name, key);
    struct stat status;
    int file = is_private(folder, &status) ? openat(folder, name, O_RDONLY | file_flags) : -1;
    close(folder);
    if (file < 0) return false;
    bool found = read_entry(file, key, code);
    if (found)
        touch(file);
    else
        weft__text_free(code);
    close(file);
    return found;
}

// ---- Keeping to the limit ----

typedef struct entry {
    struct timespec used;
    uint64_t blocks;
    char name[NAME_SIZE];
} entry;

static int by_last_use(const void *left, const void *right) {
    const struct timespec *a = &((const entry *)left)->used, *b = &((const entry *)right)->used;
    if (a->tv_sec != b->tv_sec) return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

// Counts the blocks in use. Past `limit` it frees a quarter of them, so that the next count is far off.
static uint64_t trim(int folder, uint64_t limit) {
    int copy = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = copy < 0 ? NULL : fdopendir(copy);
    if (!listing) {
        if (copy >= 0) close(copy);
        return limit;
    }
    weft__arena arena = {0};
    WEFT__LIST(entry) entries = {0};
    uint64_t total = 0;
    for (const struct dirent *item; (item = readdir(listing));) {
        struct stat status;
        if (!is_entry_name(item->d_name) || fstatat(folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW)) continue;
        entry found = {.used = status.st_mtim, .blocks = blocks_for((uint64_t)status.st_size)};
        memcpy(found.name, item->d_name, strlen(item->d_name));
        total += found.blocks;
        if (!WEFT__PUSH(&arena, entries, found)) break;
    }
    closedir(listing);

    if (total > limit && entries.count) {
        qsort(entries.items, entries.count, sizeof(entry), by_last_use);
        for (uint32_t i = 0; i < entries.count && total > limit - limit / 4; i++) {
            unlinkat(folder, entries.items[i].name, 0);
            total -= entries.items[i].blocks;
        }
    }
    weft__arena_free(&arena);
    return total;
}

static bool write_all(int file, const void *data, size_t size) {
    for (const char *next = data; size;) {
        ssize_t written = write(file, next, size);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

static bool append_to_ledger(int ledger, uint64_t blocks, uint64_t limit) {
    static const char zeros[256];
    struct stat status;
    // An empty ledger is new, and knows nothing of the entries that are there.
    if (fstat(ledger, &status) || !status.st_size || (uint64_t)status.st_size + blocks > limit) return false;
    for (size_t piece; blocks; blocks -= piece) {
        piece = blocks < sizeof zeros ? blocks : sizeof zeros;
        if (!write_all(ledger, zeros, piece)) return false;
    }
    return true;
}

static void account_for(int folder, uint64_t blocks, uint64_t limit) {
    int ledger = weft__file_size_is_allowed(2 * limit)
                     ? openat(folder, ledger_name, O_WRONLY | O_CREAT | O_APPEND | file_flags, 0600)
                     : -1;
    if (ledger < 0) {
        trim(folder, limit);
        return;
    }
    if (!append_to_ledger(ledger, blocks, limit) && ftruncate(ledger, (off_t)trim(folder, limit)))
        unlinkat(folder, ledger_name, 0);
    close(ledger);
}

// ---- Writing ----

static int open_or_make_folder(const char *directory) {
    int folder = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char path[PATH_MAX];
    if (folder >= 0 || errno != ENOENT || snprintf(path, sizeof path, "%s/", directory) >= PATH_MAX) return folder;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0700) && errno != EEXIST && !slash[1]) return -1;
        *slash = '/';
    }
    return open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

// Yields 0, or the reason as an errno.
static int write_entry(int folder, weft__digest key, const weft__text *code) {
    if (!weft__file_size_is_allowed(sizeof(header) + code->size)) return EFBIG;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char name[NAME_SIZE], temporary[NAME_SIZE + 32];
    name_entry(name, key);
    snprintf(temporary, sizeof temporary, "%s.%x.%x", name, (unsigned)gettid(), (unsigned)now.tv_nsec);

    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | file_flags, 0600);
    if (file < 0) return errno;
    header head = {key, weft__digest_of(code->data, code->size)};
    int reason = write_all(file, &head, sizeof head) && write_all(file, code->data, code->size) ? 0 : errno;
    touch(file);
    if (close(file) && !reason) reason = errno;
    if (!reason && renameat(folder, temporary, folder, name)) reason = errno;
    if (reason) unlinkat(folder, temporary, 0);
    return reason;
}

static weft_status cannot_write(const weft__cache *cache, int reason, weft_error **error) {
    char buffer[128];
    return weft__fail(error, WEFT_ERR_IO, "cannot write to the cache in %s: %s", cache->directory,
                      strerror_r(reason, buffer, sizeof buffer));
}

weft_status weft__cache_write(const weft__cache *cache, weft__digest key, const weft__text *code, weft_error **error) {
    uint64_t blocks = blocks_for(sizeof(header) + code->size), limit = cache->limit / BLOCK;
    if (blocks > limit || blocks > LARGEST_ENTRY / BLOCK) return cannot_write(cache, EFBIG, error);
    int folder = open_or_make_folder(cache->directory);
    if (folder < 0) return cannot_write(cache, errno, error);
    struct stat status;
    if (!is_private(folder, &status)) {
        close(folder);
        return weft__fail(error, WEFT_ERR_VALIDATION, "the cache in %s is not used, since other users can write to it",
                          cache->directory);
    }
    int reason = write_entry(folder, key, code);
    if (!reason) account_for(folder, blocks, limit);
    close(folder);
    return reason ? cannot_write(cache, reason, error) : WEFT_OK;
}
