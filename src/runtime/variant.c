// From a kernel to loaded programs, one for each set of storages that its images have: extract the kernel and look in
// the cache; on a miss, run the passes and the back end. All of it runs in Weft's floating-point mode.
#include "base/clock.h"
#include "base/generated.h"
#include "base/number.h"
#include "ir/resource.h"
#include "passes/analysis.h"
#include "passes/tuning/tuning.h"
#include "runtime/runtime.h"
#include "runtime/trace/trace.h"

#include <string.h>

// One variant on its way to being loaded.
typedef struct request {
    const weft_kernel *kernel;
    weft__variant *variant;
    weft__unit unit;
    weft__job job;
    weft__tuning *tuning; // if so, the unit has been through the passes
    uint64_t start;
} request;

// ---- The cache ----

static void put_string(weft__text *text, const char *string) { weft__text_append(text, string, strlen(string) + 1); }

// A position is only a number, which a fault is reported by. With debug info, what it stands for is in the code too.
static void put_lines(weft__text *text, const weft_module *module) {
    for (uint32_t i = 1; i < module->files.count; i++)
        put_string(text, module->files.items[i].name ? module->files.items[i].name : "");
    weft__text_append(text, module->positions.items, module->positions.count * sizeof(weft__position));
}

// Field by field, since the struct has padding.
static void put_options(weft__text *text, const weft__options *options) {
    const uint32_t fields[] = {options->unchecked,  options->validate, options->fast_math, options->unoptimized,
                               options->assertions, options->storages, options->tracer};
    weft__text_append(text, fields, sizeof fields);
}

static bool find_key(const weft_device *device, const request *r, weft__digest *key) {
    const weft__job *job = &r->job;
    weft__digest unit;
    if (!weft__unit_digest(&r->unit, job->options.validate || job->lines, &unit)) return false;
    weft__text text = {0};
    weft__text_append(&text, &unit, sizeof unit);
    put_options(&text, &job->options);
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

static bool load_cached(const request *r, weft__digest key) {
    weft_device *device = r->kernel->device;
    weft__text code = {0};
    if (!weft__cache_read(&device->context->cache, key, &code)) return false;
    if (!r->kernel->compile_only)
        r->variant->program = device->backend->load(device->native, code.data, code.size, NULL);
    weft__text_free(&code);
    return r->variant->program || r->kernel->compile_only;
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
static weft_status generate(request *r, const weft__digest *key, weft_error **error) {
    weft_device *device = r->kernel->device;
    const weft__backend *backend = device->backend;
    if (!r->tuning && weft__run_pipeline(&r->unit, &device->native->processor.target, &r->job.options, error))
        return weft__pending(error);
    if (!backend->compile) {
        if (!r->kernel->compile_only) r->variant->program = backend->adopt(device->native, &r->unit, error);
        return weft__pending(error);
    }
    weft__text code = {0};
    r->job.transient = !key && !r->kernel->compile_only;
    if (!backend->compile(device->native, &r->job, &code, error) && code.failed) weft__fail_memory(error);
    if (!*error && !r->kernel->compile_only)
        r->variant->program = backend->load(device->native, code.data, code.size, error);
    if (!*error && key) store(device->context, *key, &code);
    weft__text_free(&code);
    return weft__pending(error);
}

static weft_status find_program(request *r, weft_error **error) {
    weft_device *device = r->kernel->device;
    weft__digest key;
    bool cached = device->backend->compile && device->context->cache.directory && !r->kernel->no_cache;
    if (cached && !find_key(device, r, &key)) return weft__fail_memory(error);
    bool hit = cached && load_cached(r, key);
    weft_error *cause = NULL;
    if (!hit && generate(r, cached ? &key : NULL, &cause))
        return weft__fail_while(error, cause, "cannot compile kernel '%s' for %s", r->kernel->label,
                                device->backend->name);
    weft__program *program = r->variant->program;
    if (program) program->label = r->kernel->label;
    if (cached && program) {
        program->cache.store = store;
        program->cache.context = device->context;
        program->cache.key = key;
    }
    weft__trace_compile(device, r->kernel->label, r->start, r->tuning, hit);
    atomic_fetch_add(hit ? &device->cache_hits : &device->compiles, 1);
    weft__log(device->context, WEFT_LOG_VERBOSE, "kernel '%s'%s %s", r->kernel->label, r->tuning ? ", tuned," : "",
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

static weft_status choose_blocks(const weft_kernel *kernel, weft__variant *variant, weft_error **error) {
    static const uint32_t defaults[3][3] = {{256, 1, 1}, {16, 16, 1}, {8, 8, 8}};
    const uint32_t *asked = variant->fixed_block[0] ? variant->fixed_block : kernel->signature->block_size;
    uint32_t limit = kernel->device->max_block_threads;
    bool lowered = variant->program && variant->program->max_block_threads < limit;
    if (lowered) limit = variant->program->max_block_threads;
    if (asked[0] * asked[1] * asked[2] > limit || !limit)
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "kernel '%s' has blocks of %u x %u x %u threads, past this device's limit of %u threads a "
                          "block%s",
                          kernel->label, asked[0], asked[1], asked[2], limit,
                          lowered ? " for this kernel" : " (WEFT_CAP_MAX_BLOCK_THREADS)");
    for (int i = 0; i < 3; i++) {
        memcpy(variant->block_sizes[i], asked[0] ? asked : defaults[i], sizeof variant->block_sizes[i]);
        shrink_to_fit(variant->block_sizes[i], limit);
    }
    return WEFT_OK;
}

// Code depends on storages only through the library's functions.
static bool calls_library(const weft__unit *unit) {
    for (uint32_t i = 1; i < unit->functions.count; i++)
        if (unit->functions.items[i].external) return true;
    return false;
}

// Asking may load Embree, so it waits for a kernel that traces.
static uint32_t tracer_for(const weft_device *device, const weft__unit *unit) {
    for (uint32_t i = 1; i < unit->functions.count; i++) {
        const weft__function *function = &unit->functions.items[i];
        if (function->external && strncmp(function->name, "ray_", 4) == 0)
            return (uint32_t)weft_device_query(device, WEFT_CAP_RAY_TRACER);
    }
    return 0;
}

static bool has_loops(const weft__unit *unit) {
    for (uint32_t i = 1; i < unit->functions.count; i++)
        if (weft__contains(&unit->functions.items[i].code, OP_LOOP)) return true;
    return false;
}

// Here and below, `error` is not NULL. The caller frees the unit, also on failure.
static weft_status begin_request(request *r, const weft_kernel *kernel, weft__variant *variant, weft_error **error) {
    *r = (request){.kernel = kernel, .variant = variant, .start = weft__nanoseconds()};
    r->job =
        (weft__job){.unit = &r->unit, .options = kernel->options, .lines = kernel->debug_info ? kernel->module : NULL};
    if (weft__module_extract(kernel->module, kernel->signature, &r->unit, error)) return weft__pending(error);
    if (variant->fixed_block[0]) memcpy(r->unit.block_size, variant->fixed_block, sizeof r->unit.block_size);
    r->job.options.storages = calls_library(&r->unit) ? variant->storages : 0;
    r->job.options.tracer = tracer_for(kernel->device, &r->unit);
    variant->has_loops = has_loops(&r->unit);
    return WEFT_OK;
}

// `is_general`, unless NULL, learns whether the variant serves any storages.
static weft_status compile(const weft_kernel *kernel, weft__variant *variant, bool *is_general, weft_error **error) {
    request r;
    weft__float_mode mode = weft__float_mode_enter();
    if (!begin_request(&r, kernel, variant, error)) {
        if (is_general) *is_general = !calls_library(&r.unit);
        if (!find_program(&r, error)) choose_blocks(kernel, variant, error);
    }
    weft__unit_free(&r.unit);
    weft__float_mode_leave(mode);
    return weft__pending(error);
}

void weft__variant_unload(const weft_kernel *kernel, const weft__variant *variant) {
    if (variant->program) kernel->device->backend->unload(kernel->device->native, variant->program);
}

// ---- Tuned variants ----

static weft_status fail_tuning(const weft_kernel *kernel, weft_error *cause, weft_error **error) {
    return cause ? weft__fail_while(error, cause, "cannot tune kernel '%s'", kernel->label) : WEFT_OK;
}

weft_status weft__variant_survey(const weft_kernel *kernel, const weft__variant *general, weft__unit *survey,
                                 weft_error **error) {
    request r;
    weft_error *cause = NULL;
    weft__float_mode mode = weft__float_mode_enter();
    if (!begin_request(&r, kernel, &(weft__variant){.storages = general->storages}, &cause))
        weft__run_pipeline_to_survey(&r.unit, &kernel->device->native->processor.target, &r.job.options, &cause);
    weft__float_mode_leave(mode);
    *survey = r.unit;
    return fail_tuning(kernel, cause, error);
}

// The key is of the finished IR, so launches that lead to the same code share an entry.
weft_status weft__variant_tune(const weft_kernel *kernel, const weft__variant *general, weft__tuning *tuning,
                               weft__variant *tuned, weft_error **error) {
    const weft__target *target = &kernel->device->native->processor.target;
    request r;
    weft_error *cause = NULL;
    *tuned = (weft__variant){.storages = general->storages};
    weft__float_mode mode = weft__float_mode_enter();
    if (!begin_request(&r, kernel, tuned, &cause) &&
        !weft__run_tuned_pipeline(&r.unit, target, &r.job.options, tuning, &cause) && !tuning->declined) {
        r.tuning = tuning;
        find_program(&r, &cause);
    }
    if (tuned->program && target->launch == LAUNCH_ROWS && !r.unit.cooperative) {
        tuned->program->general = general->program;
        tuned->program->tiling = tuning->tiling;
    }
    weft__unit_free(&r.unit);
    weft__float_mode_leave(mode);
    if (tuned->program) {
        const uint32_t *tile = tuning->tiling.tile, *before = tuning->tiling.before, *after = tuning->tiling.after;
        weft__log(kernel->device->context, WEFT_LOG_VERBOSE,
                  "kernel '%s' has tiles of %u x %u x %u, with margins of %u and %u, %u and %u, %u and %u",
                  kernel->label, tile[0], tile[1], tile[2], before[0], after[0], before[1], after[1], before[2],
                  after[2]);
    }
    return fail_tuning(kernel, cause, error);
}

// ---- Variants ----

weft_status weft__variants_begin(weft_kernel *kernel, uint32_t storages, weft_error **error) {
    bool is_general = false;
    kernel->first.storages = storages;
    weft_error *cause = NULL;
    compile(kernel, &kernel->first, &is_general, &cause);
    kernel->served_storages = is_general ? UINT32_MAX : storages;
    return weft__fail_with(error, cause);
}

static weft__variant *find_variant(const weft_kernel *kernel, uint32_t storages, const uint32_t block[3]) {
    weft__variant *variant = atomic_load_explicit(&kernel->others, memory_order_acquire);
    while (variant &&
           (variant->storages != storages || memcmp(variant->fixed_block, block, sizeof variant->fixed_block) != 0))
        variant = variant->next;
    return variant;
}

static weft__variant *add_variant(weft_kernel *kernel, uint32_t storages, const uint32_t block[3], weft_error **error) {
    weft__variant *variant = weft__allocate(sizeof *variant);
    if (!variant) {
        weft__fail_memory(error);
        return NULL;
    }
    *variant =
        (weft__variant){.next = kernel->others, .storages = storages, .fixed_block = {block[0], block[1], block[2]}};
    if (compile(kernel, variant, NULL, error)) {
        weft__variant_unload(kernel, variant);
        weft__free(variant);
        return NULL;
    }
    atomic_store_explicit(&kernel->others, variant, memory_order_release);
    return variant;
}

const weft__variant *weft__variant_for_block(weft_kernel *kernel, uint32_t storages, const uint32_t block[3],
                                             weft_error **error) {
    weft__variant *variant = find_variant(kernel, storages, block);
    if (variant) return variant;
    weft_error *cause = NULL;
    pthread_mutex_lock(&kernel->lock);
    variant = find_variant(kernel, storages, block);
    if (!variant) variant = add_variant(kernel, storages, block, &cause);
    pthread_mutex_unlock(&kernel->lock);
    weft__fail_with(error, cause);
    return variant;
}

const weft__variant *weft__variant_for(weft_kernel *kernel, uint32_t storages, weft_error **error) {
    return weft__variant_for_block(kernel, storages, (const uint32_t[3]){0}, error);
}

void weft__variants_free(weft_kernel *kernel) {
    weft__variant_unload(kernel, &kernel->first);
    for (weft__variant *variant = kernel->others, *next; variant; variant = next) {
        next = variant->next;
        weft__variant_unload(kernel, variant);
        weft__free(variant);
    }
}
