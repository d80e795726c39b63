// Which images and buffers a kernel writes.
#include "base/number.h"
#include "ir/resource.h"
#include "runtime/runtime.h"

static void note_stores(weft_kernel *kernel, const weft__unit *unit, const weft__code *code) {
    uint32_t count = kernel->signature->parameter_count + kernel->signature->capture_count;
    for (const weft__instr *instr = code->instrs; instr < code->instrs + code->count; instr++) {
        if (instr->op != OP_STORE && !weft__op_is(instr->op, IS_ATOMIC)) continue; // a byte's store may be atomics
        const weft__memory *memory = &unit->memories.items[weft__touched_memory(code, instr)];
        for (uint32_t i = 0; i < count; i++)
            if (kernel->inputs[i].offset == memory->argument_offset) kernel->inputs[i].is_written = true;
    }
}

// Only after the passes does each store name its memory, and only a storage that can be written leaves any stores.
weft_status weft__find_writes(weft_kernel *kernel, weft_error **error) {
    if (atomic_load_explicit(&kernel->knows_writes, memory_order_acquire)) return WEFT_OK;
    weft__options options = {.fast_math = kernel->options.fast_math,
                             .unoptimized = kernel->options.unoptimized,
                             .storages = weft__storage_bit(WEFT_STORAGE_BYTE1)};
    weft__unit unit = {0};
    weft_error *cause = NULL;
    pthread_mutex_lock(&kernel->lock);
    weft__float_mode mode = weft__float_mode_enter();
    if (!kernel->knows_writes && !weft__module_extract(kernel->module, kernel->signature, &unit, &cause) &&
        !weft__run_pipeline(&unit, &kernel->device->native->processor.target, &options, &cause)) {
        for (uint32_t i = 1; i < unit.functions.count; i++)
            if (!unit.functions.items[i].external) note_stores(kernel, &unit, &unit.functions.items[i].code);
        atomic_store_explicit(&kernel->knows_writes, true, memory_order_release);
    }
    weft__float_mode_leave(mode);
    pthread_mutex_unlock(&kernel->lock);
    weft__unit_free(&unit);
    return cause ? weft__fail_while(error, cause, "cannot compile kernel '%s' for %s", kernel->label,
                                    kernel->device->backend->name)
                 : WEFT_OK;
}
