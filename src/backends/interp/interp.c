// The back end that needs nothing, and the reference for the others.
#include "backends/interp/program.h"
#include "ir/text.h"

static const weft__device_name device_name = {"IR interpreter"};
static const weft__processor interpreter = {
    .target = {.launch = LAUNCH_COMPLETE, .lanes = WEFT__GANG_LANES, .float_add = true}, .name = "interp"};

static weft_status enumerate(const weft__search *search, weft__text *names, weft_error **error) {
    (void)search, (void)error;
    weft__text_append(names, &device_name, sizeof device_name);
    return WEFT_OK;
}

static void close_device(weft__device *device) {
    weft__host_finish((weft__host_device *)device);
    weft__free(device);
}

static weft__device *open_device(const weft__device_options *options, weft_error **error) {
    weft__host_device *device = weft__allocate(sizeof *device);
    if (!device) {
        weft__fail_memory(error);
        return NULL;
    }
    device->base = (weft__device){.name = device_name, .processor = interpreter};
    if (!weft__host_start(device, "interp", options, WEFT__GANG_LANES, error)) return &device->base;
    close_device(&device->base);
    return NULL;
}

static weft_status find_processor(const char *name, weft__processor *processor, weft_error **error) {
    if (name)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "the target ir takes no processor, but was given '%s'", name);
    *processor = interpreter;
    return WEFT_OK;
}

static weft_status emit(const weft__processor *processor, const weft__job *job, weft__text *text, weft_error **error) {
    (void)processor;
    weft__print(job->unit, text);
    return text->failed ? weft__fail_memory(error) : WEFT_OK;
}

static void unload(weft__device *device, weft__program *program) {
    (void)device;
    weft__arena_free(&((weft__interp_program *)program)->arena);
    weft__free(program);
}

static weft__program *adopt(weft__device *device, weft__unit *unit, weft_error **error) {
    weft__interp_program *program = weft__allocate(sizeof *program);
    if (!program) {
        weft__fail_memory(error);
        return NULL;
    }
    if (weft__interp_translate(unit, program, error)) {
        unload(device, &program->host.base);
        return NULL;
    }
    weft__interp_attach(program);
    return &program->host.base;
}

const weft__backend weft__interp_backend = {
    .name = "interp",
    .enumerate = enumerate,
    .open = open_device,
    .language = "ir",
    .find_processor = find_processor,
    .emit = emit,
    .close = close_device,
    .adopt = adopt,
    .unload = unload,
    WEFT__HOST_ENTRIES,
};
