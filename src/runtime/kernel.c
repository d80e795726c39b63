// From a descriptor to a kernel's handle, or to the text that a back end would be given. variant.c makes the code.
#include "base/blob.h"
#include "base/number.h"
#include "base/system.h"
#include "emit/web/web.h"
#include "ir/resource.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { EVERY_STORAGE = (1 << WEFT__STORAGE_COUNT) - 2 };

// One kernel of a module, and how it is to be compiled.
typedef struct request {
    weft_kernel_desc desc;
    weft_module *module;
    const weft_signature *signature;
    const char *label;
    weft__options options;
} request;

// ---- Requests ----

static weft_status read_module(request *r, weft_error **error) {
    const weft_kernel_desc *desc = &r->desc;
    if (desc->tuning > WEFT_TUNING_ALWAYS)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_kernel_desc.tuning is %u, which is no weft_tuning",
                          desc->tuning);
    if (desc->storages & ~(uint32_t)EVERY_STORAGE)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "weft_kernel_desc.storages is 0x%X, which is not made of the WEFT_STORAGE_BIT()s of storages",
                          desc->storages);
    if (!desc->module == !(desc->source || desc->path))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "weft_kernel_desc needs a module, or else source or a path, but has %s",
                          desc->module ? "both" : "neither");
    if (desc->module && (desc->define_count || desc->precise))
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "weft_kernel_desc.%s is for source: give it to weft_module_parse() when making the module",
                          desc->precise ? "precise" : "defines");
    weft_module_retain(desc->module);
    r->module =
        desc->module
            ? desc->module
            : weft_module_parse(WEFT_SOURCE_DESC(.source = desc->source, .path = desc->path, .defines = desc->defines,
                                                 .define_count = desc->define_count, .precise = desc->precise),
                                error);
    return weft__pending(error);
}

// `error` is not NULL, here and below. The caller releases the module, also on failure.
static weft_status begin_request(request *r, const weft_kernel_desc *desc, bool validate, weft_error **error) {
    if (weft__read_desc(&r->desc, sizeof r->desc, WEFT__SIZE_THROUGH(weft_kernel_desc, tuning), desc,
                        "weft_kernel_desc", error) ||
        read_module(r, error))
        return weft__pending(error);
    r->signature = weft_module_find_kernel(r->module, r->desc.name, error);
    if (!r->signature) return weft__pending(error);
    r->label = r->desc.label ? r->desc.label : r->signature->name;
    validate = validate || r->desc.validate;
    r->options = (weft__options){.unchecked = r->desc.unchecked && !validate,
                                 .validate = validate,
                                 .fast_math = r->desc.fast_math,
                                 .unoptimized = r->desc.unoptimized,
                                 .assertions = r->desc.debug_info};
    return WEFT_OK;
}

// ---- Compiling ----

static void destroy_kernel(weft__resource *resource) {
    weft_kernel *kernel = (weft_kernel *)resource;
    weft__tuners_free(kernel);
    weft__variants_free(kernel);
    if (kernel->summary) weft__resource_release(kernel->summary);
    weft_module_release(kernel->module);
    pthread_mutex_destroy(&kernel->lock);
    pthread_mutex_destroy(&kernel->tuning_lock);
    weft__free(kernel->label);
    weft__free(kernel);
}

static weft__input input_for(const weft__parameter *parameter) {
    const weft_type *type = parameter->type;
    weft_kind kind = weft_type_kind(type);
    weft__input input = {.offset = parameter->offset, .kind = kind, .parameter = parameter};
    if (kind == WEFT_KIND_SCALAR) input.scalar = weft_type_scalar(type);
    if (kind < WEFT_KIND_POINTER) input.element = weft__element_of(type);
    if (kind == WEFT_KIND_POINTER) input.element = weft__element_of(weft_type_element(type));
    if (kind == WEFT_KIND_BYTE_BUFFER) input.element = weft__element_of(WEFT_UINT);
    return input;
}

// Where nothing says what the images will be, a common storage stands in, so that errors and limits are met now.
static uint32_t first_storages(const weft_kernel *kernel, uint32_t promised) {
    const weft_signature *signature = kernel->signature;
    uint32_t known = promised | (kernel->captures ? kernel->captures->storages : 0);
    for (uint32_t i = 0; !known && i < signature->parameter_count + signature->capture_count; i++) {
        weft_kind kind = kernel->inputs[i].kind;
        if (kind == WEFT_KIND_IMAGE || kind == WEFT_KIND_VOLUME || kind == WEFT_KIND_BINDLESS_ARRAY)
            known = weft__storage_bit(WEFT_STORAGE_BYTE4);
    }
    return known;
}

// A kernel that reports faults keeps every check, and its tag in the launch.
static weft_status choose_tuning(weft_kernel *kernel, weft_tuning asked, weft_error **error) {
    const char *setting = asked == WEFT_TUNING_AUTO ? weft__setting("WEFT_TUNING") : NULL;
    kernel->tuning = asked;
    if (setting && strcasecmp(setting, "auto") != 0) {
        kernel->stress = strcasecmp(setting, "stress") == 0;
        if (!kernel->stress && strcasecmp(setting, "never") != 0 && strcasecmp(setting, "always") != 0)
            return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                              "WEFT_TUNING is '%s', which is not auto, never or always", setting);
        kernel->tuning = strcasecmp(setting, "never") == 0 ? WEFT_TUNING_NEVER : WEFT_TUNING_ALWAYS;
    }
    if (kernel->reports_faults || kernel->options.unoptimized ||
        kernel->device->native->processor.target.least_work == 0)
        kernel->tuning = WEFT_TUNING_NEVER;
    return WEFT_OK;
}

static weft_kernel *make_kernel(weft_device *device, const request *r, weft_error **error) {
    const weft_signature *signature = r->signature;
    weft_kernel *kernel =
        weft__allocate(sizeof *kernel + (signature->parameter_count + signature->capture_count) * sizeof(weft__input));
    char *label = weft__duplicate(r->label);
    if (!kernel || !label) {
        weft__free(kernel);
        weft__free(label);
        weft__fail_memory(error);
        return NULL;
    }
    weft__resource_init(&kernel->resource, destroy_kernel);
    weft__references_init(&kernel->handles);
    pthread_mutex_init(&kernel->lock, NULL);
    pthread_mutex_init(&kernel->tuning_lock, NULL);
    weft_device_retain(device);
    weft_module_retain(r->module);
    kernel->device = device;
    kernel->module = r->module;
    kernel->signature = signature;
    kernel->label = label;
    kernel->options = r->options;
    kernel->debug_info = r->desc.debug_info;
    kernel->no_cache = r->desc.no_cache;
    kernel->compile_only = r->desc.compile_only;
    kernel->reports_faults = r->options.validate || (r->options.assertions && r->module->messages.count);
    weft__input *input = kernel->inputs;
    for (uint32_t i = 0; i < signature->parameter_count; i++) *input++ = input_for(&signature->parameters[i]);
    for (uint32_t i = 0; i < signature->capture_count; i++) *input++ = input_for(&signature->captures[i]);
    if (!choose_tuning(kernel, r->desc.tuning, error) &&
        !weft__captures_bind(kernel, r->desc.captures, r->desc.capture_count, error) &&
        !weft__variants_begin(kernel, first_storages(kernel, r->desc.storages), error))
        return kernel;
    weft_kernel_release(kernel);
    return NULL;
}

weft_kernel *weft_kernel_compile(weft_device *device, const weft_kernel_desc *desc, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    weft__float_mode mode = weft__float_mode_enter();
    request r = {0};
    weft_error *cause = NULL;
    weft_kernel *kernel = begin_request(&r, desc, device->validate, &cause) ? NULL : make_kernel(device, &r, &cause);
    weft_module_release(r.module);
    weft__float_mode_leave(mode);
    weft__fail_with(error, cause);
    return kernel;
}

const weft_signature *weft_kernel_signature(const weft_kernel *kernel) { return kernel ? kernel->signature : NULL; }

void weft_kernel_retain(weft_kernel *kernel) {
    if (kernel) weft__retain(&kernel->handles);
}

void weft_kernel_release(weft_kernel *kernel) {
    if (!kernel || !weft__release(&kernel->handles)) return;
    weft_device *device = kernel->device;
    weft__captures_free(kernel->captures);
    weft__resource_release(&kernel->resource);
    weft_device_release(device);
}

// ---- Emitting ----

// LANGUAGE or LANGUAGE:PROCESSOR
static const weft__backend *find_target(const char *target, weft__processor *processor, weft_error **error) {
    size_t length = strcspn(target, ":");
    const weft__backend *backend;
    for (uint32_t i = 0; (backend = weft__backend_at(i)); i++)
        if (strlen(backend->language) == length && !strncasecmp(backend->language, target, length))
            return backend->find_processor(target[length] ? target + length + 1 : NULL, processor, error) ? NULL
                                                                                                          : backend;
    weft__text known = {0};
    for (uint32_t i = 0; (backend = weft__backend_at(i)); i++)
        weft__text_format(&known, "%s%s", i ? ", " : "", backend->language);
    weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no target called '%s': this build has %s, web", target,
               weft__text_string(&known));
    weft__text_free(&known);
    return NULL;
}

static void emit(const weft__backend *backend, const weft__processor *processor, const request *r, weft__text *text,
                 weft_error **error) {
    weft__unit unit = {0};
    weft__job job = {.unit = &unit, .options = r->options, .lines = r->desc.debug_info ? r->module : NULL};
    job.options.storages = r->desc.storages ? r->desc.storages : EVERY_STORAGE;
    weft_error *cause = NULL;
    if (!weft__module_extract(r->module, r->signature, &unit, error) &&
        (weft__run_pipeline(&unit, &processor->target, &job.options, &cause) ||
         backend->emit(processor, &job, text, &cause)))
        weft__fail_while(error, cause, "cannot compile kernel '%s' to %s", r->label, backend->language);
    weft__unit_free(&unit);
}

static void emit_web(const request *r, const char *grid, weft__text *text, weft_error **error) {
    weft_error *cause = NULL;
    if (weft__emit_web(text, r->module, r->signature, &r->options, grid, &cause))
        weft__fail_while(error, cause, "cannot export kernel '%s' for the web", r->label);
}

weft_blob *weft_kernel_emit(const weft_kernel_desc *desc, const char *target, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!target) {
        weft__fail_null(error, __func__, "target");
        return NULL;
    }
    weft__processor processor = {0};
    bool is_web = strcspn(target, ":") == 3 && !strncasecmp(target, "web", 3);
    const weft__backend *backend = is_web ? NULL : find_target(target, &processor, error);
    if (!backend && !is_web) return NULL;

    weft__float_mode mode = weft__float_mode_enter();
    request r = {0};
    weft__text text = {0};
    weft_error *cause = NULL;
    if (!begin_request(&r, desc, false, &cause)) {
        if (backend)
            emit(backend, &processor, &r, &text, &cause);
        else
            emit_web(&r, target[3] ? target + 4 : NULL, &text, &cause);
    }
    weft_blob *blob = weft__fail_with(error, cause) ? NULL : weft__blob_from_text(&text, error);
    weft__text_free(&text);
    weft_module_release(r.module);
    weft__float_mode_leave(mode);
    return blob;
}
