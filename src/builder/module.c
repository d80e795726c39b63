// Modules and the signatures of their kernels.
#include "builder/module.h"

#include "base/text.h"

#include <string.h>

enum { LISTED_KERNELS = 20 };

void weft_module_retain(weft_module *module) {
    if (module) weft__retain(&module->references);
}

void weft_module_release(weft_module *module) {
    if (!module || !weft__release(&module->references)) return;
    weft__unit_free(&module->unit);
    weft__arena_free(&module->arena);
    weft__free(module);
}

uint32_t weft_module_file_count(const weft_module *module) { return module ? module->files.count - 1 : 0; }

const char *weft_module_file_name(const weft_module *module, uint32_t index) {
    return index < weft_module_file_count(module) ? module->files.items[index + 1].name : NULL;
}

uint32_t weft_module_kernel_count(const weft_module *module) { return module ? module->kernels.count : 0; }

const weft_signature *weft_module_kernel(const weft_module *module, uint32_t index) {
    return index < weft_module_kernel_count(module) ? &module->kernels.items[index] : NULL;
}

static void report_missing(const weft_module *module, const char *name, weft_error **error) {
    uint32_t count = module->kernels.count;
    if (!count) {
        if (name) weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no kernel '%s', nor any other", name);
        if (!name) weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no kernel: define one, as `kernel void name(...)`");
        return;
    }
    weft__text names = {0};
    for (uint32_t i = 0; i < count && i < LISTED_KERNELS; i++)
        weft__text_format(&names, "%s%s", i ? ", " : "", module->kernels.items[i].name);
    if (count > LISTED_KERNELS) weft__text_format(&names, " and %u more", count - LISTED_KERNELS);
    if (names.failed)
        weft__fail_memory(error);
    else
        weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no kernel '%s'; the kernels are: %s", name, names.data);
    weft__text_free(&names);
}

const weft_signature *weft_module_find_kernel(const weft_module *module, const char *name, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!module) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_module_find_kernel() was given no module");
        return NULL;
    }
    for (uint32_t i = module->kernels.count; i-- > 0;)
        if (!name || strcmp(module->kernels.items[i].name, name) == 0) return &module->kernels.items[i];
    report_missing(module, name, error);
    return NULL;
}

const char *weft_signature_name(const weft_signature *signature) { return signature ? signature->name : NULL; }

uint32_t weft_signature_parameter_count(const weft_signature *signature) {
    return signature ? signature->parameter_count : 0;
}

const char *weft_signature_parameter_name(const weft_signature *signature, uint32_t index) {
    return index < weft_signature_parameter_count(signature) ? signature->parameters[index].name : NULL;
}

const weft_type *weft_signature_parameter_type(const weft_signature *signature, uint32_t index) {
    return index < weft_signature_parameter_count(signature) ? signature->parameters[index].type : NULL;
}

uint32_t weft_signature_capture_count(const weft_signature *signature) {
    return signature ? signature->capture_count : 0;
}

const char *weft_signature_capture_name(const weft_signature *signature, uint32_t index) {
    return index < weft_signature_capture_count(signature) ? signature->captures[index].name : NULL;
}

const weft_type *weft_signature_capture_type(const weft_signature *signature, uint32_t index) {
    return index < weft_signature_capture_count(signature) ? signature->captures[index].type : NULL;
}

uint32_t weft_signature_block_size(const weft_signature *signature, uint32_t axis) {
    return signature && axis < 3 ? signature->block_size[axis] : 0;
}

bool weft__module_has_capture(const weft_module *module, const char *name) {
    for (uint32_t i = 0; i < module->captures.count; i++)
        if (strcmp(module->captures.items[i].name, name) == 0) return true;
    return false;
}

const char *weft__module_message(const weft_module *module, uint64_t number) {
    return module && number < module->messages.count ? module->messages.items[number] : "assertion failed";
}

// Where the kernel's argument block has what the module keeps at `offset`.
static uint32_t place_argument(const weft_module *module, const weft_signature *kernel, uint64_t offset) {
    if (!weft__is_capture_offset(offset)) return (uint32_t)offset;
    const weft__parameter *declared = &module->captures.items[weft__capture_index(offset)], *placed = kernel->captures;
    while (placed->name != declared->name) placed++;
    return placed->offset + (uint32_t)(offset - declared->offset);
}

static void place_captures(const weft_module *module, const weft_signature *kernel, weft__unit *unit) {
    for (uint32_t i = 1; i < unit->memories.count; i++) {
        weft__memory *memory = &unit->memories.items[i];
        memory->argument_offset = place_argument(module, kernel, memory->argument_offset);
    }
    for (uint32_t i = 1; i < unit->functions.count; i++) {
        const weft__code *code = &unit->functions.items[i].code;
        for (weft__ref ref = 0; ref < code->count; ref++)
            if (code->instrs[ref].op == OP_ARGUMENT)
                code->instrs[ref].immediate = place_argument(module, kernel, code->instrs[ref].immediate);
    }
}

weft_status weft__module_extract(const weft_module *module, const weft_signature *kernel, weft__unit *unit,
                                 weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    unit->kernel = weft__unit_import(unit, &module->unit, kernel->function, false);
    if (!unit->kernel) return weft__fail_memory(error);
    unit->module = module;
    if (kernel->capture_count) place_captures(module, kernel, unit);
    memcpy(unit->block_size, kernel->block_size, sizeof unit->block_size);
    unit->argument_size = kernel->argument_size;
    return WEFT_OK;
}

weft__place weft__module_position_place(const weft_module *module, weft__position position) {
    if (!position.file) return (weft__place){0};
    const weft__source_file *file = &module->files.items[position.file];
    return (weft__place){file->name, file->text, file->size, position.line, position.column};
}

weft__place weft__module_place(const weft_module *module, uint32_t position) {
    if (!module || position >= module->positions.count) return (weft__place){0};
    return weft__module_position_place(module, module->positions.items[position]);
}
