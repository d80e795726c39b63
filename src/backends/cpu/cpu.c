// The back end for the host's vector units: Weft writes vectorised LLVM IR, LLVM makes an object file of it, and Weft
// loads that.
#include "backends/cpu/compiler.h"
#include "backends/cpu/embree/embree.h"
#include "backends/cpu/work.h"
#include "backends/cpu/x86.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct cpu_device {
    weft__host_device host;
    weft__compiler *compiler;

    weft__search search;
    pthread_mutex_t embree_lock;
    bool has_sought_embree;
    weft__embree *embree; // or NULL
} cpu_device;

// ---- Processors ----

static const char *const level_names[] = {[X86_SSE4] = "sse4", [X86_AVX2] = "avx2", [X86_AVX512] = "avx512"};

static bool level_named(const char *name, weft__x86_level *level) {
    for (*level = X86_SSE4; *level <= X86_AVX512; ++*level)
        if (!strcasecmp(name, level_names[*level])) return true;
    return false;
}

static weft_status host_level(weft__x86_level *level, weft_error **error) {
    if (!weft__x86_detect(level))
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "the cpu device needs an x86-64 processor with SSE4.2");
    const char *setting = weft__setting("WEFT_CPU");
    weft__x86_level highest;
    if (!setting) return WEFT_OK;
    if (!level_named(setting, &highest))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_CPU is '%s', which is not sse4, avx2 or avx512",
                          setting);
    if (*level > highest) *level = highest;
    return WEFT_OK;
}

// For tests. It is part of a processor's name, so the cache keeps such code apart.
static const char stress_mark[] = ", in tiny pieces";

static weft__processor processor_for(weft__x86_level level) {
    const char *pieces = weft__setting("WEFT_CPU_PIECES");
    weft__processor processor = {.target = weft__llvm_target(level), .level = level};
    snprintf(processor.name, sizeof processor.name, "%s%s", level_names[level],
             pieces && !strcmp(pieces, "stress") ? stress_mark : "");
    return processor;
}

static weft_status find_processor(const char *name, weft__processor *processor, weft_error **error) {
    weft__x86_level level = X86_AVX2; // for a host that is not x86-64
    if (name && !level_named(name, &level))
        return weft__fail(error, WEFT_ERR_NOT_FOUND,
                          "there is no processor called '%s': llvm has sse4, avx2 and avx512", name);
    weft_status status = !name && weft__x86_detect(&level) ? host_level(&level, error) : WEFT_OK;
    if (!status) *processor = processor_for(level);
    return status;
}

// ---- Ray tracing ----

static weft__embree *find_embree(cpu_device *cpu, weft_error **error) {
    // Embree limits the threads of the whole process's TBB, so it hears of a count only when that matters.
    uint32_t threads = cpu->host.thread_count < weft__core_count() ? cpu->host.thread_count : 0;
    pthread_mutex_lock(&cpu->embree_lock);
    if (!cpu->has_sought_embree)
        cpu->embree = weft__embree_open(&cpu->search, cpu->host.base.processor.level, threads, error);
    cpu->has_sought_embree = true;
    pthread_mutex_unlock(&cpu->embree_lock);
    return cpu->embree;
}

static weft__traceable *build_shape(weft__device *device, const weft__shape_desc *desc,
                                    const weft__shape_reader *reader, weft__traceable *before, weft_error **error) {
    return weft__embree_build_shape(((cpu_device *)device)->embree, desc, reader, before, error);
}

static weft__traceable *build_scene(weft__device *device, const weft__shape_instance *instances, uint32_t count,
                                    bool fast_build, weft_error **error) {
    return weft__embree_build_scene(((cpu_device *)device)->embree, instances, count, fast_build, error);
}

static const weft__tracer *tracer(weft__device *device) {
    static const weft__tracer embree = {WEFT_TRACER_EMBREE, build_shape, build_scene};
    return find_embree((cpu_device *)device, NULL) ? &embree : NULL;
}

// ---- Devices ----

static void close_device(weft__device *device) {
    cpu_device *cpu = (cpu_device *)device;
    weft__host_finish(&cpu->host);
    weft__compiler_destroy(cpu->compiler);
    weft__embree_close(cpu->embree);
    pthread_mutex_destroy(&cpu->embree_lock);
    weft__free(cpu);
}

static weft__device *open_device(const weft__device_options *options, weft_error **error) {
    weft__x86_level level;
    if (host_level(&level, error)) return NULL;
    cpu_device *cpu = weft__allocate(sizeof *cpu);
    if (!cpu) {
        weft__fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&cpu->embree_lock, NULL);
    cpu->search = options->search;
    weft__x86_name(&cpu->host.base.name);
    cpu->host.base.processor = processor_for(level);
    cpu->compiler = weft__compiler_create(&options->search, level, error);
    // An Embree that was asked for by name is loaded now, while its absence can still be an error.
    if (cpu->compiler && !weft__host_start(&cpu->host, "cpu", options, weft__llvm_lanes(level), error) &&
        (options->portable_tracer || !weft__embree_named() || find_embree(cpu, error)))
        return &cpu->host.base;
    close_device(&cpu->host.base);
    return NULL;
}

// Opening starts no thread and loads nothing.
static weft_status enumerate(const weft__search *search, weft__text *names, weft_error **error) {
    weft_error *cause = NULL;
    weft__device *device = open_device(&(weft__device_options){.search = *search, .portable_tracer = true}, &cause);
    if (!device) return weft__fail_with(error, cause);
    weft__text_append(names, &device->name, sizeof device->name);
    close_device(device);
    return WEFT_OK;
}

// ---- Programs ----

static weft_status emit(const weft__processor *processor, const weft__job *job, weft__text *text, weft_error **error) {
    bool stress = strstr(processor->name, stress_mark) != NULL;
    weft_status status = weft__emit_llvm(job->unit, processor->level, stress, text, error);
    return !status && text->failed ? weft__fail_memory(error) : status;
}

static weft_status compile(weft__device *device, const weft__job *job, weft__text *code, weft_error **error) {
    weft__text source = {0};
    weft_status status = emit(&device->processor, job, &source, error);
    if (!status) status = weft__compiler_run(((cpu_device *)device)->compiler, &source, code, error);
    weft__text_free(&source);
    return status;
}

static void unload(weft__device *device, weft__program *program) {
    (void)device;
    weft__object_unload(&((weft__cpu_program *)program)->image);
    weft__free(program);
}

static weft__program *load(weft__device *device, const void *code, size_t size, weft_error **error) {
    weft__cpu_program *program = weft__allocate(sizeof *program);
    if (!program) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__export exports[] = {{.name = WEFT__LLVM_ENTRY, .size = 1, .is_code = true},
                              {.name = WEFT__LLVM_NEEDS, .size = sizeof program->needs}};
    if (weft__object_load(code, size, exports, WEFT__COUNT_OF(exports), &program->image, error)) {
        weft__free(program);
        return NULL;
    }
    memcpy(&program->entry, &exports[0].address, sizeof program->entry);
    memcpy(&program->needs, exports[1].address, sizeof program->needs);
    program->lanes = ((cpu_device *)device)->host.lanes;
    program->host.base.max_block_threads = WEFT__MAX_BLOCK_THREADS;
    (program->needs.most_threads ? weft__cpu_run_by_blocks : weft__cpu_run_by_rows)(program);
    if (!program->needs.stack_size || !weft__x86_has_shadow_stack()) return &program->host.base;
    // A gang's first change of stack would end the process.
    unload(device, &program->host.base);
    weft__fail(error, WEFT_ERR_UNSUPPORTED, "barriers cannot run on cpu in a process that has shadow stacks turned on");
    return NULL;
}

const weft__backend weft__cpu_backend = {
    .name = "cpu",
    .enumerate = enumerate,
    .open = open_device,
    .language = "llvm",
    .find_processor = find_processor,
    .emit = emit,
    .close = close_device,
    .compile = compile,
    .load = load,
    .unload = unload,
    .tracer = tracer,
    WEFT__HOST_ENTRIES,
};
