// From a descriptor to a loaded program: parse, extract the kernel, and look in the cache; on a miss, run the passes
// and the back end. No lock is held, and all of it runs in Weft's floating-point mode.
#include "base/blob.h"
#include "base/generated.h"
#include "base/number.h"
#include "runtime/runtime.h"

#include <string.h>
#include <strings.h>

// One kernel of a module, and how it is to be compiled.
typedef struct request {
    weft_kernel_desc desc;
    weft_module *module;
    const weft_signature *signature;
    const char *label;
    weft__unit unit;
    weft__job job;
} request;

// ---- Requests ----

static weft_status read_module(request *r, weft_error **error) {
    const weft_kernel_desc *desc = &r->desc;
    if (desc->reserved)
        return weft__fail(error, WEFT_ERR_UNSUPPORTED,
                          "weft_kernel_desc sets a field that this version of Weft does not know");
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

// `error` is not NULL, here and below. The caller ends the request, also on failure.
static weft_status begin_request(request *r, const weft_kernel_desc *desc, bool validate, weft_error **error) {
    if (weft__read_desc(&r->desc, sizeof r->desc, WEFT__SIZE_THROUGH(weft_kernel_desc, reserved), desc,
                        "weft_kernel_desc", error) ||
        read_module(r, error))
        return weft__pending(error);
    r->signature = weft_module_find_kernel(r->module, r->desc.name, error);
    if (!r->signature) return weft__pending(error);
    r->label = r->desc.label ? r->desc.label : r->signature->name;
    validate = validate || r->desc.validate;
    r->job = (weft__job){.unit = &r->unit,
                         .options = {.unchecked = r->desc.unchecked && !validate,
                                     .validate = validate,
                                     .fast_math = r->desc.fast_math,
                                     .unoptimized = r->desc.unoptimized},
                         .lines = r->desc.debug_info ? r->module : NULL};
    return weft__module_extract(r->module, r->signature, &r->unit, error);
}

static void end_request(request *r) {
    weft__unit_free(&r->unit);
    weft_module_release(r->module);
}

// ---- The cache ----

static void put_string(weft__text *text, const char *string) { weft__text_append(text, string, strlen(string) + 1); }

// A position is only a number, which a fault is reported by. With debug info, what it stands for is in the code too.
static void put_lines(weft__text *text, const weft_module *module) {
    for (uint32_t i = 1; i < module->files.count; i++)
        put_string(text, module->files.items[i].name ? module->files.items[i].name : "");
    weft__text_append(text, module->positions.items, module->positions.count * sizeof(weft__position));
}

static bool find_key(const weft_device *device, const request *r, weft__digest *key) {
    const weft__job *job = &r->job;
    weft__digest unit;
    if (!weft__unit_digest(&r->unit, job->options.validate || job->lines, &unit)) return false;
    weft__text text = {0};
    weft__text_append(&text, &unit, sizeof unit);
    weft__text_append(&text, &job->options, sizeof job->options);
    put_string(&text, weft__build_id);
    put_string(&text, device->backend->name);
    put_string(&text, device->native->processor.name);
    put_string(&text, job->lines ? "lines" : "");
    if (job->lines) put_lines(&text, job->lines);
    bool whole = !text.failed;
    if (whole) *key = weft__digest_of(text.data, text.size);
    weft__text_free(&text);
    return whole;
}

static bool load_cached(weft_kernel *kernel, const request *r, weft__digest key) {
    weft_device *device = kernel->device;
    weft__text code = {0};
    if (!weft__cache_read(&device->context->cache, key, &code)) return false;
    if (!r->desc.compile_only) kernel->program = device->backend->load(device->native, code.data, code.size, NULL);
    weft__text_free(&code);
    return kernel->program || r->desc.compile_only;
}

static void store(weft_context *context, weft__digest key, const weft__text *code) {
    weft_error *cause = NULL;
    weft_status status = weft__cache_write(&context->cache, key, code, &cause);
    if (!status) return;
    bool warn = status == WEFT_ERR_VALIDATION && !atomic_exchange(&context->warned_of_cache, true);
    weft__log(context, warn ? WEFT_LOG_WARNING : WEFT_LOG_INFO, "%s", weft_error_message(cause));
    weft_error_release(cause);
}

// ---- Compiling ----

// `key` is where to cache the code, or NULL.
static weft_status generate(weft_kernel *kernel, request *r, const weft__digest *key, weft_error **error) {
    weft_device *device = kernel->device;
    const weft__backend *backend = device->backend;
    if (weft__run_pipeline(&r->unit, &device->native->processor.target, &r->job.options, error))
        return weft__pending(error);
    if (!backend->compile) {
        if (!r->desc.compile_only) kernel->program = backend->adopt(device->native, &r->unit, error);
        return weft__pending(error);
    }
    weft__text code = {0};
    r->job.transient = !key && !r->desc.compile_only;
    if (!backend->compile(device->native, &r->job, &code, error) && code.failed) weft__fail_memory(error);
    if (!*error && !r->desc.compile_only) kernel->program = backend->load(device->native, code.data, code.size, error);
    if (!*error && key) store(device->context, *key, &code);
    weft__text_free(&code);
    return weft__pending(error);
}

static weft_status find_program(weft_kernel *kernel, request *r, weft_error **error) {
    weft_device *device = kernel->device;
    weft__digest key;
    bool cached = device->backend->compile && device->context->cache.directory && !r->desc.no_cache;
    if (cached && !find_key(device, r, &key)) return weft__fail_memory(error);
    bool hit = cached && load_cached(kernel, r, key);
    weft_error *cause = NULL;
    if (!hit && generate(kernel, r, cached ? &key : NULL, &cause))
        return weft__fail_while(error, cause, "cannot compile kernel '%s' for %s", r->label, device->backend->name);
    atomic_fetch_add(hit ? &device->cache_hits : &device->compiles, 1);
    weft__log(device->context, WEFT_LOG_VERBOSE, "kernel '%s' %s", r->label,
              hit ? "came from the cache" : "was compiled");
    return WEFT_OK;
}

// Halves the longest side, and the last of equals, since neighbours along x share memory accesses.
static void shrink_to_fit(uint32_t block[3], uint32_t limit) {
    while (block[0] * block[1] * block[2] > limit) {
        uint32_t longest = block[1] >= block[0] ? 1 : 0;
        block[block[2] >= block[longest] ? 2 : longest] /= 2;
    }
}

static weft_status choose_blocks(weft_kernel *kernel, weft_error **error) {
    static const uint32_t defaults[3][3] = {{256, 1, 1}, {16, 16, 1}, {8, 8, 8}};
    const uint32_t *asked = kernel->signature->block_size;
    uint32_t limit = kernel->device->max_block_threads;
    bool lowered = kernel->program && kernel->program->max_block_threads < limit;
    if (lowered) limit = kernel->program->max_block_threads;
    if (asked[0] * asked[1] * asked[2] > limit || !limit)
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "kernel '%s' has blocks of %u x %u x %u threads, past this device's limit of %u threads a "
                          "block%s",
                          kernel->label, asked[0], asked[1], asked[2], limit, lowered ? " for this kernel" : "");
    for (int i = 0; i < 3; i++) {
        memcpy(kernel->block_sizes[i], asked[0] ? asked : defaults[i], sizeof kernel->block_sizes[i]);
        shrink_to_fit(kernel->block_sizes[i], limit);
    }
    return WEFT_OK;
}

static void destroy_kernel(weft__resource *resource) {
    weft_kernel *kernel = (weft_kernel *)resource;
    if (kernel->program) kernel->device->backend->unload(kernel->device->native, kernel->program);
    weft_module_release(kernel->module);
    weft__free(kernel->label);
    weft__free(kernel);
}

static weft__slot slot_for(const weft__parameter *parameter) {
    const weft_type *type = parameter->type;
    bool is_buffer = weft_type_kind(type) == WEFT_KIND_POINTER;
    return (weft__slot){.offset = parameter->offset,
                        .is_buffer = is_buffer,
                        .scalar = weft_type_kind(type) == WEFT_KIND_SCALAR ? weft_type_scalar(type) : WEFT_SCALAR_NONE,
                        .element = weft__element_of(is_buffer ? weft_type_element(type) : type)};
}

static weft_kernel *make_kernel(weft_device *device, request *r, weft_error **error) {
    const weft_signature *signature = r->signature;
    weft_kernel *kernel = weft__allocate(sizeof *kernel + signature->parameter_count * sizeof(weft__slot));
    char *label = weft__duplicate(r->label);
    if (!kernel || !label) {
        weft__free(kernel);
        weft__free(label);
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&kernel->resource.references);
    weft__references_init(&kernel->handles);
    weft_device_retain(device);
    weft_module_retain(r->module);
    kernel->resource.destroy = destroy_kernel;
    kernel->device = device;
    kernel->module = r->module;
    kernel->signature = signature;
    kernel->label = label;
    kernel->validate = r->job.options.validate;
    for (uint32_t i = 0; i < signature->parameter_count; i++) kernel->slots[i] = slot_for(&signature->parameters[i]);
    if (!find_program(kernel, r, error) && !choose_blocks(kernel, error)) return kernel;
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
    end_request(&r);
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
    weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no target called '%s': this build has %s", target,
               weft__text_string(&known));
    weft__text_free(&known);
    return NULL;
}

weft_blob *weft_kernel_emit(const weft_kernel_desc *desc, const char *target, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!target) {
        weft__fail_null(error, __func__, "target");
        return NULL;
    }
    weft__processor processor = {0};
    const weft__backend *backend = find_target(target, &processor, error);
    if (!backend) return NULL;

    weft__float_mode mode = weft__float_mode_enter();
    request r = {0};
    weft__text text = {0};
    weft_error *cause = NULL;
    if (begin_request(&r, desc, false, &cause))
        weft__fail_with(error, cause);
    else if (weft__run_pipeline(&r.unit, &processor.target, &r.job.options, &cause) ||
             backend->emit(&processor, &r.job, &text, &cause))
        weft__fail_while(error, cause, "cannot compile kernel '%s' to %s", r.label, backend->language);
    weft_blob *blob = cause ? NULL : weft__blob_from_text(&text, error);
    weft__text_free(&text);
    end_request(&r);
    weft__float_mode_leave(mode);
    return blob;
}
