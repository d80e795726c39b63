#include "backends/cpu/locate.h"

#include "base/file.h"
#include "base/library.h"
#include "base/system.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A copy that the user put somewhere comes before any that the system has.
enum { RANK_PROGRAM, RANK_USER, RANK_SYSTEM };

enum { LARGEST_LOADER_CACHE = 16 << 20 };

static const char stem[] = "libLLVM";

// Where distributions keep versions that the loader does not know of.
static const char *const other_folders[] = {
    "/usr/lib/llvm-*/lib",
    "/usr/lib*/llvm[0-9]*/lib*",
    "/usr/lib/llvm/*/lib*",
    "/usr/local/lib",
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/x86_64-linux-gnu",
};

typedef struct finder {
    weft__llvm_files *files;
    uint32_t too_old; // the newest version that was passed over
} finder;

static bool is_shared_library(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return false;
    Elf64_Ehdr header;
    off_t size = lseek(file, 0, SEEK_END);
    bool whole = pread(file, &header, sizeof header, 0) == sizeof header;
    close(file);
    // The section table comes last, and loading a file that is cut short would raise SIGBUS.
    return whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_type == ET_DYN && header.e_machine == EM_X86_64 && header.e_shoff <= (uint64_t)size;
}

// What follows the stem in libLLVM-15.so.1, libLLVM.so.19.1 or libLLVM.so. NULL for any other name.
static const char *after_stem(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *rest = name + strlen(stem);
    return !strncmp(name, stem, strlen(stem)) && (*rest == '-' || *rest == '.') && strstr(rest, ".so") ? rest : NULL;
}

static uint32_t version_in_name(const char *path) {
    const char *rest = after_stem(path);
    if (!rest) return 0;
    const char *digits = *rest == '-' ? rest + 1 : !strncmp(rest, ".so.", 4) ? rest + 4 : "";
    unsigned long version = strtoul(digits, NULL, 10);
    return version < 1000 ? (uint32_t)version : 0;
}

static void consider(finder *f, const char *path, uint32_t rank) {
    char real[PATH_MAX];
    if (!realpath(path, real)) return;
    weft__llvm_files *files = f->files;
    for (uint32_t i = 0; i < files->list.count; i++)
        if (!strcmp(files->list.items[i].path, real)) return;
    if (!is_shared_library(real)) return;
    uint32_t version = version_in_name(real) ? version_in_name(real) : version_in_name(path);
    if (version && version < WEFT__OLDEST_LLVM) {
        if (f->too_old < version) f->too_old = version;
        return;
    }
    const char *copy = weft__arena_duplicate(&files->arena, real);
    if (copy) (void)WEFT__PUSH(&files->arena, files->list, (weft__llvm_file){copy, version, rank});
}

static void search_folder(finder *f, const char *folder, uint32_t rank) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    char path[PATH_MAX];
    for (const struct dirent *item; (item = readdir(listing));)
        if (after_stem(item->d_name) && snprintf(path, sizeof path, "%s/%s", folder, item->d_name) < PATH_MAX)
            consider(f, path, rank);
    closedir(listing);
}

// An empty or relative entry would load code from wherever the program happens to run.
static void search_library_path(finder *f) {
    char folder[PATH_MAX];
    for (const char *rest = weft__setting("LD_LIBRARY_PATH"); rest && *rest; rest += strspn(rest, ":;")) {
        int length = (int)strcspn(rest, ":;");
        if (*rest == '/' && snprintf(folder, sizeof folder, "%.*s", length, rest) < PATH_MAX)
            search_folder(f, folder, RANK_USER);
        rest += length;
    }
}

// The cache has had several formats, but each ends in a table of the libraries' paths as C strings.
static void search_loader_cache(finder *f) {
    weft__text cache = {0};
    if (!weft__file_read("/etc/ld.so.cache", LARGEST_LOADER_CACHE, &cache, NULL)) {
        const char *next = cache.data, *end = cache.data + cache.size;
        for (const char *found; (found = memmem(next, (size_t)(end - next), stem, strlen(stem)));) {
            const char *start = found;
            while (start > cache.data && start[-1]) start--;
            if (*start == '/' && after_stem(start)) consider(f, start, RANK_SYSTEM);
            next = found + strlen(found);
        }
    }
    weft__text_free(&cache);
}

static void search_other_folders(finder *f) {
    for (size_t i = 0; i < WEFT__COUNT_OF(other_folders); i++) {
        glob_t matches = {0};
        if (!glob(other_folders[i], GLOB_ONLYDIR, NULL, &matches))
            for (size_t j = 0; j < matches.gl_pathc; j++) search_folder(f, matches.gl_pathv[j], RANK_SYSTEM);
        globfree(&matches);
    }
}

// Older versions are smaller and load sooner, and Weft does its own optimising. An unknown version, 0, wraps to last.
static int by_preference(const void *left, const void *right) {
    const weft__llvm_file *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    if (a->version != b->version) return a->version - 1 < b->version - 1 ? -1 : 1;
    return strcmp(a->path, b->path);
}

static weft_status report_none(const finder *f, const weft__search *search, const char *named, weft_error **error) {
    weft__text text = {0};
    weft__text_format(&text, "the cpu device needs LLVM %d or later, and ", WEFT__OLDEST_LLVM);
    if (named) {
        weft__text_format(&text, "WEFT_LLVM names %s, which is ", named);
        if (f->too_old)
            weft__text_format(&text, "LLVM %u", f->too_old);
        else
            weft__text_put(&text, "no x86-64 shared library");
    } else {
        if (f->too_old)
            weft__text_format(&text, "only LLVM %u was found", f->too_old);
        else
            weft__text_put(&text, "none was found");
        weft__text_put(&text, " (looked for libLLVM-N.so and libLLVM.so.N in ");
        if (search->program_directory) weft__text_format(&text, "%s, ", search->program_directory);
        weft__text_put(&text, "$LD_LIBRARY_PATH, the loader's cache");
        for (size_t i = 0; i < WEFT__COUNT_OF(other_folders); i++) weft__text_format(&text, ", %s", other_folders[i]);
        weft__text_put(&text, ")");
    }
    weft__text_put(&text, ": install it (`apt install libllvm15`, or a later one), or set WEFT_LLVM to its libLLVM");
    weft_status status =
        text.failed ? weft__fail_memory(error) : weft__fail(error, WEFT_ERR_NOT_FOUND, "%s", text.data);
    weft__text_free(&text);
    return status;
}

bool weft__host_exports_llvm(void) {
    // The last two are llvm::DisableABIBreakingChecks and its opposite, one of which every user of LLVM's C++ links.
    static const char *const marks[] = {"LLVMContextCreate", "_ZN4llvm24DisableABIBreakingChecksE",
                                        "_ZN4llvm23EnableABIBreakingChecksE"};
    for (size_t i = 0; i < WEFT__COUNT_OF(marks); i++) {
        const char *file = weft__library_defining(marks[i]);
        if (file && !after_stem(file)) return true;
    }
    return false;
}

weft_status weft__locate_llvm(const weft__search *search, weft__llvm_files *files, weft_error **error) {
    finder f = {.files = files};
    const char *named = weft__setting("WEFT_LLVM");
    if (named) {
        consider(&f, named, RANK_USER);
    } else {
        if (search->program_directory) search_folder(&f, search->program_directory, RANK_PROGRAM);
        search_library_path(&f);
        search_loader_cache(&f);
        if (!files->list.count) search_other_folders(&f); // listing them is slow
    }
    if (files->arena.failed) return weft__fail_memory(error);
    if (!files->list.count) return report_none(&f, search, named, error);
    qsort(files->list.items, files->list.count, sizeof(weft__llvm_file), by_preference);
    return WEFT_OK;
}
