// Stands in for libLLVM, and remembers the object that it made of each module, in the folder `objects` beside this
// library. So LLVM parses and verifies every module, but optimises and compiles each distinct one only once, for all
// the programs of `make test` and then of the sanitized runs. What is not defined here is found in the real library.
#include "base/hash.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-identifier-naming): LLVM's names
char *LLVMGetTargetMachineCPU(void *machine);
char *LLVMGetTargetMachineFeatureString(void *machine);
void LLVMDisposeMessage(char *message);
int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, void **buffer, char **message);
const char *LLVMGetBufferStart(void *buffer);
size_t LLVMGetBufferSize(void *buffer);

EXPORTED void *LLVMCreateMemoryBufferWithMemoryRange(const char *text, size_t size, const char *name, int is_string);
EXPORTED void *LLVMRunPasses(void *module, const char *passes, void *machine, void *options);
EXPORTED int LLVMTargetMachineEmitToMemoryBuffer(void *machine, void *module, int kind, char **message, void **object);
// NOLINTEND(readability-identifier-naming)

// Weft makes those three calls in turn, on one thread.
static _Thread_local struct {
    weft__digest source, key;
    void *remembered;
} current;

static weft__digest digest_and_dispose(char *message) {
    weft__digest digest = weft__digest_of(message, strlen(message));
    LLVMDisposeMessage(message);
    return digest;
}

static void find_entry(char path[static PATH_MAX]) {
    Dl_info self;
    if (!dladdr((void *)find_entry, &self)) abort();
    int folder_length = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
    snprintf(path, PATH_MAX, "%.*s/objects/%016" PRIx64 "%016" PRIx64, folder_length, self.dli_fname, current.key.high,
             current.key.low);
}

static void *recall(void) {
    char path[PATH_MAX], *message = NULL;
    void *object = NULL;
    find_entry(path);
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &object, &message)) LLVMDisposeMessage(message);
    return object;
}

// An entry appears whole or not at all, since other programs run meanwhile.
static void remember(void *object) {
    char path[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    find_entry(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0) return;
    size_t size = LLVMGetBufferSize(object);
    bool is_whole = write(file, LLVMGetBufferStart(object), size) == (ssize_t)size;
    if (close(file) || !is_whole || rename(draft, path)) unlink(draft);
}

void *LLVMCreateMemoryBufferWithMemoryRange(const char *text, size_t size, const char *name, int is_string) {
    current.source = weft__digest_of(text, size);
    return REAL(LLVMCreateMemoryBufferWithMemoryRange)(text, size, name, is_string);
}

void *LLVMRunPasses(void *module, const char *passes, void *machine, void *options) {
    weft__digest parts[] = {current.source, weft__digest_of(passes, strlen(passes)),
                            digest_and_dispose(LLVMGetTargetMachineCPU(machine)),
                            digest_and_dispose(LLVMGetTargetMachineFeatureString(machine))};
    current.key = weft__digest_of(parts, sizeof parts);
    current.remembered = recall();
    return current.remembered ? NULL : REAL(LLVMRunPasses)(module, passes, machine, options);
}

int LLVMTargetMachineEmitToMemoryBuffer(void *machine, void *module, int kind, char **message, void **object) {
    *object = current.remembered;
    if (*object) return 0;
    int failed = REAL(LLVMTargetMachineEmitToMemoryBuffer)(machine, module, kind, message, object);
    if (!failed) remember(*object);
    return failed;
}
