#include "backends/cpu/compiler.h"

#include "backends/cpu/locate.h"
#include "base/library.h"
#include "base/number.h"
#include "base/system.h"

static const char triple[] = "x86_64-unknown-linux-gnu";

// ---- LLVM's C API, whose handles are all opaque and whose enums are ints ----

enum {
    LLVM_SEVERITY_ERROR = 0,
    LLVM_RETURN_STATUS = 2, // what the verifier does, rather than abort
    LLVM_LEVEL_DEFAULT = 2,
    LLVM_RELOCATION_PIC = 2,
    LLVM_CODE_MODEL_SMALL = 3,
    LLVM_OBJECT_FILE = 1,
};

// X(optional, result, field, LLVM's name, parameters)
#define LLVM_FUNCTIONS(X)                                                                                              \
    X(true, void, get_version, GetVersion, (unsigned *, unsigned *, unsigned *))                                       \
    X(true, void, set_opaque_pointers, ContextSetOpaquePointers, (void *, int))                                        \
    X(false, void, start_target_info, InitializeX86TargetInfo, (void))                                                 \
    X(false, void, start_target, InitializeX86Target, (void))                                                          \
    X(false, void, start_machine_code, InitializeX86TargetMC, (void))                                                  \
    X(false, void, start_printer, InitializeX86AsmPrinter, (void))                                                     \
    X(false, void, start_assembler, InitializeX86AsmParser, (void))                                                    \
    X(false, int, find_target, GetTargetFromTriple, (const char *, void **, char **))                                  \
    X(false, void *, create_machine, CreateTargetMachine,                                                              \
      (void *, const char *, const char *, const char *, int, int, int))                                               \
    X(false, void, dispose_machine, DisposeTargetMachine, (void *))                                                    \
    X(false, void *, create_layout, CreateTargetDataLayout, (void *))                                                  \
    X(false, void, dispose_layout, DisposeTargetData, (void *))                                                        \
    X(false, void *, create_context, ContextCreate, (void))                                                            \
    X(false, void, dispose_context, ContextDispose, (void *))                                                          \
    X(false, void, set_handler, ContextSetDiagnosticHandler, (void *, void (*)(void *, void *), void *))               \
    X(false, int, severity_of, GetDiagInfoSeverity, (void *))                                                          \
    X(false, char *, describe, GetDiagInfoDescription, (void *))                                                       \
    X(false, void, dispose_message, DisposeMessage, (char *))                                                          \
    X(false, void *, create_buffer, CreateMemoryBufferWithMemoryRange, (const char *, size_t, const char *, int))      \
    X(false, const char *, buffer_start, GetBufferStart, (void *))                                                     \
    X(false, size_t, buffer_size, GetBufferSize, (void *))                                                             \
    X(false, void, dispose_buffer, DisposeMemoryBuffer, (void *))                                                      \
    X(true, int, parse_and_dispose, ParseIRInContext, (void *, void *, void **, char **))                              \
    X(true, int, parse, ParseIRInContext2, (void *, void *, void **, char **))                                         \
    X(false, void, set_triple, SetTarget, (void *, const char *))                                                      \
    X(false, void, set_layout, SetModuleDataLayout, (void *, void *))                                                  \
    X(false, int, verify, VerifyModule, (void *, int, char **))                                                        \
    X(false, void *, create_options, CreatePassBuilderOptions, (void))                                                 \
    X(false, void, dispose_options, DisposePassBuilderOptions, (void *))                                               \
    X(false, void *, run_passes, RunPasses, (void *, const char *, void *, void *))                                    \
    X(false, char *, take_error, GetErrorMessage, (void *))                                                            \
    X(false, void, dispose_error_message, DisposeErrorMessage, (char *))                                               \
    X(false, int, emit, TargetMachineEmitToMemoryBuffer, (void *, void *, int, char **, void **))

typedef struct llvm_api {
#define FIELD(optional, result, field, name, parameters) result(*field) parameters;
    LLVM_FUNCTIONS(FIELD)
} llvm_api;

static const weft__symbol symbols[] = {
#define SYMBOL(optional, result, field, name, parameters) {"LLVM" #name, offsetof(llvm_api, field), optional},
    LLVM_FUNCTIONS(SYMBOL)};

enum { MOST_IDLE_MACHINES = 16 };

struct weft__compiler {
    weft__llvm_files files;
    weft__x86_level level;

    // Constant once `library` is set.
    weft_dynamic_module *library;
    llvm_api api;
    unsigned version;
    void *target;

    // A target machine serves one thread at a time, and builds large tables on first use, so they are kept.
    pthread_mutex_t lock;
    void *idle_machines[MOST_IDLE_MACHINES];
    uint32_t idle_count;
};

// ---- Loading ----

// LLVM's registry of targets belongs to the whole process, and has no lock of its own.
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

static weft_status start_llvm(weft__compiler *compiler, weft_dynamic_module *library, weft_error **error) {
    llvm_api *api = &compiler->api;
    weft_status status = weft__library_bind(library, symbols, WEFT__COUNT_OF(symbols), api, error);
    if (status) return status;
    // Version 15 is known by a function that came with it, and 16 was the first to say.
    if ((!api->get_version && !api->set_opaque_pointers) || (!api->parse && !api->parse_and_dispose))
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "it is another version");
    unsigned minor, patch;
    compiler->version = WEFT__OLDEST_LLVM;
    if (api->get_version) api->get_version(&compiler->version, &minor, &patch);

    api->start_target_info();
    api->start_target();
    api->start_machine_code();
    api->start_printer();
    api->start_assembler();
    char *message = NULL;
    if (api->find_target(triple, &compiler->target, &message)) {
        status = weft__fail(error, WEFT_ERR_NOT_FOUND, "%s", message);
        api->dispose_message(message);
    }
    return status;
}

// Takes the first file that works: a better one may lack a library of its own.
static weft_status load(weft__compiler *compiler, weft_error **error) {
    weft__text reasons = {0};
    pthread_mutex_lock(&registry_lock);
    for (uint32_t i = 0; !compiler->library && i < compiler->files.list.count; i++) {
        const char *path = compiler->files.list.items[i].path;
        weft_error *cause = NULL;
        // Bound to the host's LLVM, its constructors would abort or crash.
        weft_dynamic_module *library =
            (weft__host_exports_llvm() ? weft__library_open_apart : weft__library_open)(path, &cause);
        if (library && !start_llvm(compiler, library, &cause)) {
            compiler->library = library;
            break;
        }
        weft__text_format(&reasons, "%s%s could not be used: %s", i ? "; " : "", path, weft_error_message(cause));
        weft_error_release(cause);
        weft_dynamic_module_release(library);
    }
    bool loaded = compiler->library != NULL;
    pthread_mutex_unlock(&registry_lock);
    weft_status status = WEFT_OK;
    if (!loaded)
        status =
            weft__fail(error, WEFT_ERR_NOT_FOUND,
                       "the cpu device needs LLVM %d or later, and %s: install it, or set WEFT_LLVM to its libLLVM",
                       WEFT__OLDEST_LLVM, weft__text_string(&reasons));
    weft__text_free(&reasons);
    return status;
}

weft__compiler *weft__compiler_create(const weft__search *search, weft__x86_level level, weft_error **error) {
    weft__compiler *compiler = weft__allocate(sizeof *compiler);
    if (!compiler) {
        weft__fail_memory(error);
        return NULL;
    }
    compiler->level = level;
    pthread_mutex_init(&compiler->lock, NULL);
    // Only loading it can tell whether a file with no version in its name will do.
    if (!weft__locate_llvm(search, &compiler->files, error) &&
        (compiler->files.list.items[0].version || !load(compiler, error)))
        return compiler;
    weft__compiler_destroy(compiler);
    return NULL;
}

void weft__compiler_destroy(weft__compiler *compiler) {
    if (!compiler) return;
    for (uint32_t i = 0; i < compiler->idle_count; i++) compiler->api.dispose_machine(compiler->idle_machines[i]);
    weft_dynamic_module_release(compiler->library);
    weft__arena_free(&compiler->files.arena);
    pthread_mutex_destroy(&compiler->lock);
    weft__free(compiler);
}

// ---- Compiling ----

typedef struct compilation {
    weft__compiler *compiler;
    const weft__text *source;
    weft__text *object;
    weft_error *error;
} compilation;

static void *take_machine(weft__compiler *compiler) {
    pthread_mutex_lock(&compiler->lock);
    void *machine = compiler->idle_count ? compiler->idle_machines[--compiler->idle_count] : NULL;
    pthread_mutex_unlock(&compiler->lock);
    if (machine) return machine;
    return compiler->api.create_machine(compiler->target, triple, weft__llvm_cpu(compiler->level),
                                        weft__llvm_features(compiler->level), LLVM_LEVEL_DEFAULT, LLVM_RELOCATION_PIC,
                                        LLVM_CODE_MODEL_SMALL);
}

static void give_machine(weft__compiler *compiler, void *machine) {
    pthread_mutex_lock(&compiler->lock);
    bool kept = compiler->idle_count < MOST_IDLE_MACHINES;
    if (kept) compiler->idle_machines[compiler->idle_count++] = machine;
    pthread_mutex_unlock(&compiler->lock);
    if (!kept) compiler->api.dispose_machine(machine);
}

static void fail_in(compilation *c, const char *step, const char *message) {
    int length = message ? (int)strnlen(message, 2000) : 0;
    while (length && message[length - 1] == '\n') length--;
    weft__fail(&c->error, WEFT_ERR_DEVICE, "LLVM %u failed to %s: %.*s", c->compiler->version, step, length,
               message ? message : "");
}

// Disposes of a message that may come with success too, and yields whether all is still well.
static bool check(compilation *c, const char *step, int failed, char **message) {
    if (failed) fail_in(c, step, *message);
    if (*message) c->compiler->api.dispose_message(*message);
    *message = NULL;
    return !c->error;
}

// With no handler, LLVM prints an error and exits.
static void on_diagnostic(void *diagnostic, void *user) {
    compilation *c = user;
    const llvm_api *api = &c->compiler->api;
    if (api->severity_of(diagnostic) != LLVM_SEVERITY_ERROR) return;
    char *message = api->describe(diagnostic);
    check(c, "compile", true, &message);
}

static void *read_module(compilation *c, void *context, void *machine) {
    const llvm_api *api = &c->compiler->api;
    void *module = NULL, *buffer = api->create_buffer(weft__text_string(c->source), c->source->size, "kernel", true);
    char *message = NULL;
    int failed = (api->parse ? api->parse : api->parse_and_dispose)(context, buffer, &module, &message);
    if (api->parse) api->dispose_buffer(buffer);
    if (!check(c, "parse", failed, &message)) return NULL;

    void *layout = api->create_layout(machine);
    api->set_triple(module, triple);
    api->set_layout(module, layout);
    api->dispose_layout(layout);
    // The passes may crash on anything that the verifier would refuse.
    failed = api->verify(module, LLVM_RETURN_STATUS, &message);
    return check(c, "verify", failed, &message) ? module : NULL;
}

static bool optimise(compilation *c, void *module, void *machine) {
    const llvm_api *api = &c->compiler->api;
    void *options = api->create_options();
    void *failure = api->run_passes(module, weft__llvm_passes(), machine, options);
    api->dispose_options(options);
    if (failure) {
        char *message = api->take_error(failure);
        fail_in(c, "optimise", message);
        api->dispose_error_message(message);
    }
    return !c->error;
}

static void emit_object(compilation *c, void *module, void *machine) {
    const llvm_api *api = &c->compiler->api;
    void *buffer = NULL;
    char *message = NULL;
    int failed = api->emit(machine, module, LLVM_OBJECT_FILE, &message, &buffer);
    if (check(c, "generate code", failed, &message))
        weft__text_append(c->object, api->buffer_start(buffer), api->buffer_size(buffer));
    if (buffer) api->dispose_buffer(buffer);
    if (c->object->failed) weft__fail_memory(&c->error);
}

static void *compile(void *argument) {
    compilation *c = argument;
    weft__compiler *compiler = c->compiler;
    weft__float_mode_enter();
    if (load(compiler, &c->error)) return NULL;
    void *machine = take_machine(compiler);
    if (!machine) {
        fail_in(c, "make a target machine", weft__llvm_cpu(compiler->level));
        return NULL;
    }
    void *context = compiler->api.create_context();
    // A host that uses the same LLVM, of version 15 or 16, may have made typed pointers the default.
    if (compiler->api.set_opaque_pointers) compiler->api.set_opaque_pointers(context, true);
    compiler->api.set_handler(context, on_diagnostic, c);
    void *module = read_module(c, context, machine);
    if (module && optimise(c, module, machine)) emit_object(c, module, machine);
    compiler->api.dispose_context(context); // and the module with it
    give_machine(compiler, machine);
    return NULL;
}

// On a thread of its own, since LLVM recurses deeply and the caller may be on a coroutine's small stack.
weft_status weft__compiler_run(weft__compiler *compiler, const weft__text *source, weft__text *object,
                               weft_error **error) {
    compilation c = {compiler, source, object, NULL};
    pthread_t thread;
    weft_status status = weft__thread_start(&thread, "weft compiler", compile, &c, error);
    if (status) return status;
    pthread_join(thread, NULL);
    return weft__fail_with(error, c.error);
}
