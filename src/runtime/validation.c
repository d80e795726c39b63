// Turns the fault that a kernel recorded into an error.
#include "ir/accel.h"
#include "ir/resource.h"
#include "runtime/reports.h"

#include <inttypes.h>

// Rounds down, so that every byte before the start has a negative index.
static int64_t index_of(int64_t offset, uint64_t element_size) {
    return offset / (int64_t)element_size - (offset % (int64_t)element_size < 0);
}

// The unit that an index into `input` counts in. It is NULL for memory that is not an argument.
static uint64_t element_size_of(const weft_kernel *kernel, const weft__input *input, const weft__fault *fault) {
    switch (input ? input->kind : WEFT_KIND_NONE) {
    case WEFT_KIND_POINTER: return input->element.size;
    case WEFT_KIND_BYTE_BUFFER: return 1;
    case WEFT_KIND_ACCEL: return sizeof(weft__instance_record);
    case WEFT_KIND_BINDLESS_ARRAY: return weft__slot_stride(kernel->device->native->processor.target.texture_units);
    default: return fault->width ? fault->width : 1;
    }
}

static bool has_slots(const weft_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->signature->parameter_count + kernel->signature->capture_count; i++)
        if (kernel->inputs[i].kind == WEFT_KIND_BINDLESS_ARRAY) return true;
    return false;
}

static void describe_access(weft__text *text, const weft__reporter *reporter, const weft__fault *fault) {
    const weft_kernel *kernel = reporter->kernel;
    uint32_t count = kernel->signature->parameter_count + kernel->signature->capture_count, i = 0;
    while (i < count && !(reporter->titles[i] && kernel->inputs[i].offset == fault->argument_offset)) i++;

    uint64_t element_size = element_size_of(kernel, i < count ? &kernel->inputs[i] : NULL, fault);
    int64_t index = index_of(fault->index, element_size);
    uint64_t size = fault->size / element_size;
    // Through a cast pointer, an access can start in range and end outside.
    bool overhangs = index >= 0 && (uint64_t)index < size;
    if (fault->kind == FAULT_MISALIGNED || overhangs)
        weft__text_format(text, "an access of %u bytes at byte %" PRId64 " is %s", fault->width, fault->index,
                          fault->kind == FAULT_MISALIGNED ? "misaligned" : "out of range");
    else
        weft__text_format(text, "index %" PRId64 " is out of range", index);

    if (i < count)
        weft__text_format(text, " in '%s' (%s)", kernel->inputs[i].parameter->name, reporter->titles[i]);
    else
        weft__text_put(text,
                       has_slots(kernel) ? " in an array, a variable or a slot's buffer" : " in an array or variable");
    weft__text_format(text, " of size %" PRIu64, size);
}

weft_status weft__fail_fault(const weft__reporter *reporter, const weft__fault *fault, weft_error **error) {
    weft__text text = {0};
    weft__text_format(&text, "kernel '%s': ", reporter->kernel->label);
    if (fault->kind == FAULT_ARRAY)
        weft__text_format(&text, "index %" PRId64 " is out of range in an array of size %" PRIu64, fault->index,
                          fault->size);
    else if (fault->kind == FAULT_ASSERT)
        weft__text_put(&text, weft__module_message(reporter->kernel->module, (uint64_t)fault->index));
    else if (fault->kind == FAULT_NULL)
        weft__text_format(&text, "an access goes through a null pointer%s",
                          has_slots(reporter->kernel) ? " or an empty slot" : "");
    else
        describe_access(&text, reporter, fault);

    weft__place place = weft__module_place(reporter->kernel->module, fault->position);
    weft_status status =
        text.failed ? weft__fail_memory(error) : weft__fail_at(error, WEFT_ERR_VALIDATION, place, text.data);
    weft__text_free(&text);
    return status;
}
