// Captures are checked and packed once, when the kernel is compiled. Each dispatch starts from a copy.
#include "runtime/bindless.h"
#include "runtime/dispatch.h"

#include <string.h>
#include <weft/accel.h>

static weft_status check_names(const weft_kernel *kernel, const weft_binding *given, uint32_t count,
                               weft_error **error) {
    if (count && !given)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_kernel_desc has a capture_count, but no captures");
    for (uint32_t i = 0; i < count; i++) {
        const char *name = given[i].name;
        if (!name)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s': capture %u of its descriptor has no name",
                              kernel->label, i + 1);
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (!strcmp(given[earlier].name, name))
                return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s': capture '%s' is bound twice",
                                  kernel->label, name);
        if (weft__module_has_capture(kernel->module, name)) continue;

        const weft_signature *signature = kernel->signature;
        weft__text known = {0};
        for (uint32_t k = 0; k < signature->capture_count; k++)
            weft__text_format(&known, "%s'%s'", k ? ", " : "", signature->captures[k].name);
        weft_status status =
            weft__fail(error, WEFT_ERR_NOT_FOUND, "kernel '%s' has no capture called '%s': it has %s", kernel->label,
                       name, signature->capture_count ? weft__text_string(&known) : "none");
        weft__text_free(&known);
        return status;
    }
    return WEFT_OK;
}

static weft_status pack_captures(weft__packed *packed, const weft_binding *given, uint32_t count, bool needed,
                                 weft_error **error) {
    const weft_signature *signature = packed->kernel->signature;
    for (uint32_t k = 0; k < signature->capture_count; k++) {
        const weft__parameter *capture = &signature->captures[k];
        uint32_t i = 0;
        while (i < count && strcmp(given[i].name, capture->name) != 0) i++;
        weft_status status = WEFT_OK;
        if (i < count)
            status = weft__pack_argument(packed, signature->parameter_count + k, &given[i].value, error);
        else if (needed)
            status =
                weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                           "kernel '%s' uses capture '%s' of type '%s', which weft_kernel_desc.captures does not bind",
                           packed->kernel->label, capture->name, weft_type_name(capture->type));
        if (status) return status;
    }
    return WEFT_OK;
}

weft_status weft__captures_bind(weft_kernel *kernel, const weft_binding *given, uint32_t count, weft_error **error) {
    const weft_signature *signature = kernel->signature;
    weft_status status = check_names(kernel, given, count, error);
    if (status || !signature->capture_count) return status;

    weft__packed packed = {.kernel = kernel};
    status = pack_captures(&packed, given, count, !kernel->compile_only, error);
    if (status) return status;
    weft__captures *captures =
        weft__allocate(sizeof *captures + packed.use_count * sizeof(weft__use) + signature->argument_size);
    if (!captures) return weft__fail_memory(error);
    captures->storages = packed.storages;
    captures->use_count = packed.use_count;
    captures->block = memcpy(captures->uses + packed.use_count, packed.bytes, signature->argument_size);
    for (uint32_t i = 0; i < packed.use_count; i++) {
        const weft__use *use = &packed.uses[i];
        captures->uses[i] = *use;
        weft__retain(&use->storage->handles);
        weft_bindless_array_retain(use->array);
        weft_accel_retain(use->accel);
    }
    kernel->captures = captures;
    return WEFT_OK;
}

void weft__captures_free(weft__captures *captures) {
    for (uint32_t i = 0; captures && i < captures->use_count; i++) {
        weft_bindless_array_release(captures->uses[i].array);
        weft_accel_release(captures->uses[i].accel);
        weft__storage_release(captures->uses[i].storage);
    }
    weft__free(captures);
}
