// From IR to a loaded kernel. The code in between is a cubin, which loads without the driver's compiler, or else PTX.
//
// The driver gives out a cubin only from its linker, which compiles each function apart, under the full calling
// convention. A kernel that makes calls then takes more registers (an n-body loop 46 instead of 30), and its callees
// escape the kernel's limit on them. So does one with shared memory, whose addresses are not yet known (a tiled product
// 44 instead of 32). Such a kernel stays PTX, and its machine code is left to the driver's own cache. So does code that
// will not be kept, which saves the link.
#include "backends/cuda/device.h"
#include "base/number.h"
#include "emit/ptx/ptx.h"

#include <stdio.h>
#include <string.h>

// With no GPU to ask: the oldest architecture that every current toolkit still assembles.
enum { DEFAULT_ARCHITECTURE = 75 };

// The number in "sm_90", or 0.
static uint32_t parse_architecture(const char *name) {
    if (strncmp(name, "sm_", 3) != 0) return 0;
    const char *digits = name + 3;
    size_t length = strspn(digits, "0123456789");
    if (length > 3 || digits[length]) return 0;
    uint32_t number = 0;
    for (size_t i = 0; i < length; i++) number = number * 10 + (uint32_t)(digits[i] - '0');
    return number;
}

weft_status weft__cuda_find_processor(const char *name, weft__processor *processor, weft_error **error) {
    uint32_t architecture = weft__ptx_architecture(name ? parse_architecture(name) : DEFAULT_ARCHITECTURE);
    if (!architecture)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "ptx has no processor '%s': give sm_%u or later, such as sm_90",
                          name, WEFT__PTX_OLDEST_ARCHITECTURE);
    *processor = (weft__processor){.target = weft__ptx_target(architecture), .level = architecture};
    snprintf(processor->name, sizeof processor->name, "sm_%u", architecture);
    return WEFT_OK;
}

weft_status weft__cuda_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                            weft_error **error) {
    return weft__emit_ptx(job->unit, processor->level, job->lines, text, error);
}

// Options for the driver's compiler. It keeps pointers to them while it works, and writes to `values`.
typedef struct jit_options {
    unsigned count;
    int keys[3];
    void *values[3];
    char log[4096];
} jit_options;

static void prepare_options(jit_options *options, bool line_info) {
    *options = (jit_options){
        .count = line_info ? 3 : 2,
        .keys = {CU_OPTION_ERROR_LOG, CU_OPTION_ERROR_LOG_SIZE, CU_OPTION_LINE_INFO},
        .values = {options->log, (void *)(uintptr_t)(sizeof options->log - 1), (void *)(uintptr_t)1},
    };
}

static cu_result link_cubin(const weft__cuda_driver *driver, const weft__text *ptx, jit_options *options,
                            weft__text *code) {
    cu_link link;
    cu_result result = driver->link_create(options->count, options->keys, options->values, &link);
    if (result != CU_SUCCESS) return result;

    void *cubin; // belongs to the link
    size_t size;
    result = driver->link_add(link, CU_INPUT_PTX, ptx->data, ptx->size + 1, WEFT__PTX_ENTRY, 0, NULL, NULL);
    if (result == CU_SUCCESS) result = driver->link_complete(link, &cubin, &size);
    if (result == CU_SUCCESS) weft__text_append(code, cubin, size);
    driver->link_destroy(link);
    return result;
}

// Exact float division and roots, and 64-bit division, become calls of the driver's own routines.
static bool makes_calls(const weft__unit *unit) {
    const weft__code *code = &unit->functions.items[unit->kernel].code;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        bool routine =
            weft__op_is(instr->op, IS_COSTLY) && instr->type != TYPE_I32 && !(instr->flags & FLAG_APPROXIMATE);
        if (routine || (instr->op == OP_CALL && !unit->functions.items[instr->link].external)) return true;
    }
    return false;
}

weft_status weft__cuda_compile(weft__device *base, const weft__job *job, weft__text *code, weft_error **error) {
    if (job->transient || job->unit->cooperative || makes_calls(job->unit))
        return weft__cuda_emit(&base->processor, job, code, error);

    const weft__cuda_device *device = weft__cuda_device_of(base);
    weft__text ptx = {0};
    weft_status status = weft__cuda_emit(&base->processor, job, &ptx, error);
    if (status == WEFT_OK) {
        jit_options options;
        prepare_options(&options, job->lines != NULL);
        // The driver's compiler folds constants on this thread.
        weft__float_mode mode = weft__float_mode_enter();
        cu_result result;
        WEFT__CUDA_IN_CONTEXT(result, device, link_cubin(&device->driver, &ptx, &options, code));
        weft__float_mode_leave(mode);
        status = weft__cuda_check(&device->driver, result, "compile the kernel", options.log, error);
    }
    weft__text_free(&ptx);
    return status == WEFT_OK && code->failed ? weft__fail_memory(error) : status;
}

static cu_result load_module(const weft__cuda_driver *driver, const void *image, jit_options *options,
                             weft__cuda_program *program) {
    cu_result result = driver->module_load(&program->module, image, options->count, options->keys, options->values);
    if (result != CU_SUCCESS) return result;

    int max_threads = 0;
    result = driver->module_function(&program->function, program->module, WEFT__PTX_ENTRY);
    if (result == CU_SUCCESS)
        result = driver->function_attribute(&max_threads, CU_FUNCTION_MAX_BLOCK_THREADS, program->function);
    if (result != CU_SUCCESS) driver->module_unload(program->module);
    program->base.max_block_threads = (uint32_t)max_threads;
    return result;
}

weft__program *weft__cuda_load(weft__device *base, const void *code, size_t size, weft_error **error) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    weft__cuda_program *program = weft__allocate(sizeof *program);
    // The driver takes no size. A copy is aligned, as a cubin must be, and ends in a zero, as PTX must.
    weft__text image = {0};
    weft__text_append(&image, code, size);

    weft_status status;
    if (program && !image.failed) {
        jit_options options;
        prepare_options(&options, strstr(image.data, "\n.file ") != NULL);
        weft__float_mode mode = weft__float_mode_enter();
        cu_result result;
        WEFT__CUDA_IN_CONTEXT(result, device, load_module(&device->driver, image.data, &options, program));
        weft__float_mode_leave(mode);
        status = weft__cuda_check(&device->driver, result, "load the kernel", options.log, error);
    } else {
        status = weft__fail_memory(error);
    }
    weft__text_free(&image);
    if (status == WEFT_OK) return &program->base;
    weft__free(program);
    return NULL;
}

void weft__cuda_unload(weft__device *base, weft__program *program) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) == CU_SUCCESS) {
        device->driver.module_unload(((weft__cuda_program *)program)->module);
        weft__cuda_leave(device, mode);
    }
    weft__free(program);
}
