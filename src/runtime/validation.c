#include "ir/resource.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

// The record is read at least this often, so that a program that never waits does not pile up suspects.
enum { MOST_SUSPECTS = 1024 };

typedef struct weft__suspect {
    weft_kernel *kernel; // held as a resource
    const char **titles; // of the resource given for each input, which may be gone by the wait
} weft__suspect;

static const weft__fault no_fault;

weft_status weft__validation_enrol(weft_stream *stream, weft__packed *packed, weft_error **error) {
    weft_kernel *kernel = packed->kernel;
    weft__launch *launch = &packed->launch;
    weft__validation *validation = &stream->validation;
    weft_device *device = stream->device;
    if (!validation->record.size) {
        weft__allocation record = {0};
        weft_status status = device->backend->allocate(device->native, sizeof no_fault, &no_fault, &record, error);
        if (status) return status;
        validation->record = record;
    }
    if (validation->suspects.count == MOST_SUSPECTS) weft__validation_collect(stream);

    uint32_t count = kernel->signature->parameter_count + kernel->signature->capture_count;
    const char **titles = WEFT__NEW(&validation->arena, const char *, count);
    if (!titles) return weft__fail_memory(error);
    for (const weft__use *use = packed->uses; use < packed->uses + packed->use_count; use++) {
        ptrdiff_t i = use->input - kernel->inputs;
        const char *title = use->storage->title;
        titles[i] = weft__arena_string(&validation->arena, title, strlen(title));
        if (!titles[i]) return weft__fail_memory(error);
    }
    launch->tag = validation->suspects.count;
    launch->fault = (weft__buffer_argument){validation->record.address, sizeof no_fault};
    if (!WEFT__PUSH(&validation->arena, validation->suspects, (weft__suspect){kernel, titles}))
        return weft__fail_memory(error);
    weft__retain(&kernel->resource.references);
    return WEFT_OK;
}

// Rounds down, so that every byte before the start has a negative index.
static int64_t index_of(int64_t offset, uint64_t element_size) {
    return offset / (int64_t)element_size - (offset % (int64_t)element_size < 0);
}

// The unit that an index into `input` counts in. It is NULL for memory that is not an argument.
static uint64_t element_size_of(const weft_kernel *kernel, const weft__input *input, const weft__fault *fault) {
    switch (input ? input->kind : WEFT_KIND_NONE) {
    case WEFT_KIND_POINTER: return input->element.size;
    case WEFT_KIND_BYTE_BUFFER: return 1;
    case WEFT_KIND_BINDLESS_ARRAY: return weft__slot_stride(kernel->device->native->processor.target.texture_units);
    default: return fault->width ? fault->width : 1;
    }
}

static bool has_slots(const weft_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->signature->parameter_count + kernel->signature->capture_count; i++)
        if (kernel->inputs[i].kind == WEFT_KIND_BINDLESS_ARRAY) return true;
    return false;
}

static void describe_access(weft__text *text, const weft__suspect *suspect, const weft__fault *fault) {
    const weft_kernel *kernel = suspect->kernel;
    uint32_t count = kernel->signature->parameter_count + kernel->signature->capture_count, i = 0;
    while (i < count && !(suspect->titles[i] && kernel->inputs[i].offset == fault->argument_offset)) i++;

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
        weft__text_format(text, " in '%s' (%s)", kernel->inputs[i].parameter->name, suspect->titles[i]);
    else
        weft__text_put(text,
                       has_slots(kernel) ? " in an array, a variable or a slot's buffer" : " in an array or variable");
    weft__text_format(text, " of size %" PRIu64, size);
}

static void report(const weft__suspect *suspect, const weft__fault *fault, weft_error **error) {
    weft__text text = {0};
    weft__text_format(&text, "kernel '%s': ", suspect->kernel->label);
    if (fault->kind == FAULT_ARRAY)
        weft__text_format(&text, "index %" PRId64 " is out of range in an array of size %" PRIu64, fault->index,
                          fault->size);
    else if (fault->kind == FAULT_NULL)
        weft__text_format(&text, "an access goes through a null pointer%s",
                          has_slots(suspect->kernel) ? " or an empty slot" : "");
    else
        describe_access(&text, suspect, fault);

    if (text.failed)
        weft__fail_memory(error);
    else
        weft__fail_at(error, WEFT_ERR_VALIDATION, weft__module_place(suspect->kernel->module, fault->position),
                      text.data);
    weft__text_free(&text);
}

void weft__validation_collect(weft_stream *stream) {
    weft__validation *validation = &stream->validation;
    if (!validation->suspects.count) return;
    const weft__backend *backend = stream->device->backend;

    weft__fault fault = {0};
    weft_error *cause = NULL;
    backend->download(stream->queue, &fault, &validation->record, 0, sizeof fault, &cause);
    backend->synchronize(stream->queue, cause ? NULL : &cause);
    if (fault.claimed) {
        if (fault.tag < validation->suspects.count)
            report(&validation->suspects.items[fault.tag], &fault, &stream->failure);
        else
            weft__fail(&stream->failure, WEFT_ERR_INTERNAL, "the fault record of %s is damaged", stream->title);
        backend->upload(stream->queue, &validation->record, 0, &no_fault, sizeof no_fault, cause ? NULL : &cause);
    }
    if (cause) weft__fail_while(&stream->failure, cause, "work on %s failed", stream->title);

    for (uint32_t i = 0; i < validation->suspects.count; i++)
        weft__resource_release(&validation->suspects.items[i].kernel->resource);
    weft__arena_free(&validation->arena);
    *validation = (weft__validation){.record = validation->record};
}

void weft__validation_free(weft_stream *stream) {
    weft__validation *validation = &stream->validation;
    if (validation->record.size) stream->device->backend->deallocate(stream->device->native, &validation->record);
    weft__arena_free(&validation->arena);
}
