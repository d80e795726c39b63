// From IR to pipelines. A program's code is its SPIR-V, its tables and the driver's pipeline cache. The shape of a
// block is known only at a launch, so the first of each shape makes a pipeline, and the code is then cached again with
// it.
#include "backends/vulkan/device.h"
#include "base/number.h"
#include "emit/spirv/spirv.h"
#include "passes/analysis.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// The pipeline cache is whatever follows these two parts.
typedef struct code_header {
    uint64_t spirv_size, tables_size, uses_warps;
} code_header;

typedef struct loaded_program {
    weft__program base;
    VkShaderModule module;
    VkPipelineCache cache;
    weft__allocation tables;
    bool uses_warps;
    weft__vulkan_pipeline *_Atomic pipelines;

    pthread_mutex_t lock; // for adding a pipeline
    weft__text code;
    size_t cache_offset; // in the code
} loaded_program;

enum { USUAL_LANES = 32 };

weft_status weft__vulkan_find_processor(const char *name, weft__processor *processor, weft_error **error) {
    if (name) return weft__fail(error, WEFT_ERR_NOT_FOUND, "spirv has no processor '%s': give none", name);
    *processor =
        (weft__processor){weft__spirv_target(SPIRV_USUAL_FEATURES, USUAL_LANES), SPIRV_USUAL_FEATURES, "spirv"};
    return WEFT_OK;
}

weft_status weft__vulkan_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                              weft_error **error) {
    return weft__emit_spirv(job->unit, processor->level, job->lines, text, NULL, error);
}

static weft_status check_shared_memory(const weft__vulkan_device *device, const weft__unit *unit, weft_error **error) {
    uint64_t total = 0, limit = device->limits.maxComputeSharedMemorySize;
    for (uint32_t i = 1; i < unit->memories.count; i++)
        if (unit->memories.items[i].space == SPACE_SHARED) total += weft__align_up(unit->memories.items[i].size, 16);
    if (total <= limit) return WEFT_OK;
    return weft__fail_past(error, WEFT_CAP_SHARED_MEMORY_SIZE, limit,
                           "a block needs %" PRIu64 " bytes of shared memory", total);
}

static bool uses_warps(const weft__unit *unit) {
    for (uint32_t i = 1; i < unit->functions.count; i++) {
        const weft__code *code = &unit->functions.items[i].code;
        if (weft__contains(code, OP_LANE_ID) || weft__contains(code, OP_BALLOT) || weft__contains(code, OP_SHUFFLE))
            return true;
    }
    return false;
}

weft_status weft__vulkan_compile(weft__device *base, const weft__job *job, weft__text *code, weft_error **error) {
    weft__text spirv = {0}, tables = {0};
    weft_status status = check_shared_memory(weft__vulkan_device_of(base), job->unit, error);
    if (!status) status = weft__emit_spirv(job->unit, base->processor.level, job->lines, &spirv, &tables, error);
    weft__text_append(code, &(code_header){spirv.size, tables.size, uses_warps(job->unit)}, sizeof(code_header));
    weft__text_append(code, spirv.data, spirv.size);
    weft__text_append(code, tables.data, tables.size);
    if (!status && (spirv.failed || tables.failed || code->failed)) status = weft__fail_memory(error);
    weft__text_free(&spirv);
    weft__text_free(&tables);
    return status;
}

// ---- Programs ----

static weft_status load_parts(weft__vulkan_device *device, loaded_program *program, weft_error **error) {
    if (program->code.failed) return weft__fail_memory(error);
    const code_header *header = (const code_header *)program->code.data;
    size_t size = program->code.size;
    if (size < sizeof *header || header->spirv_size > size - sizeof *header ||
        header->tables_size > size - sizeof *header - header->spirv_size)
        return weft__fail(error, WEFT_ERR_DEVICE, "vulkan: cannot load the kernel: its code is cut short");
    program->uses_warps = header->uses_warps;
    program->cache_offset = sizeof *header + header->spirv_size + header->tables_size;

    VkShaderModuleCreateInfo module_info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = header->spirv_size,
                                            .pCode = (const uint32_t *)(header + 1)};
    VkPipelineCacheCreateInfo cache_info = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                            .initialDataSize = size - program->cache_offset,
                                            .pInitialData = program->code.data + program->cache_offset};
    VkShaderModule module;
    VkPipelineCache cache;
    VkResult result = device->vk.CreateShaderModule(device->handle, &module_info, NULL, &module);
    if (!result) program->module = module;
    if (!result) result = device->vk.CreatePipelineCache(device->handle, &cache_info, NULL, &cache);
    if (!result) program->cache = cache;
    if (result || !header->tables_size) return weft__vulkan_check(result, "load the kernel", error);

    weft__allocation tables;
    weft_status status = weft__vulkan_allocate(&device->base, header->tables_size,
                                               (const char *)(header + 1) + header->spirv_size, &tables, error);
    if (!status) program->tables = tables;
    return status;
}

weft__program *weft__vulkan_load(weft__device *base, const void *code, size_t size, weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    loaded_program *program = weft__allocate(sizeof *program);
    if (!program) {
        weft__fail_memory(error);
        return NULL;
    }
    program->base.max_block_threads = device->max_block_threads;
    pthread_mutex_init(&program->lock, NULL);
    weft__text_append(&program->code, code, size);
    if (!load_parts(device, program, error)) return &program->base;
    weft__vulkan_unload(base, &program->base);
    return NULL;
}

void weft__vulkan_unload(weft__device *base, weft__program *base_program) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    loaded_program *program = (loaded_program *)base_program;
    for (weft__vulkan_pipeline *pipeline = program->pipelines, *next; pipeline; pipeline = next) {
        next = pipeline->next;
        device->vk.DestroyPipeline(device->handle, pipeline->handle, NULL);
        weft__free(pipeline);
    }
    device->vk.DestroyPipelineCache(device->handle, program->cache, NULL);
    device->vk.DestroyShaderModule(device->handle, program->module, NULL);
    weft__vulkan_deallocate(base, &program->tables);
    weft__text_free(&program->code);
    pthread_mutex_destroy(&program->lock);
    weft__free(program);
}

// ---- Pipelines ----

// Failing only costs a later process time.
static void cache_again(const weft__vulkan_device *device, loaded_program *program) {
    size_t size = 0;
    if (!program->base.cache.store || device->vk.GetPipelineCacheData(device->handle, program->cache, &size, NULL) ||
        program->cache_offset + size <= program->code.size)
        return;
    void *data = weft__allocate(size);
    if (data && !device->vk.GetPipelineCacheData(device->handle, program->cache, &size, data)) {
        program->code.size = program->cache_offset;
        weft__text_append(&program->code, data, size);
        if (!program->code.failed)
            program->base.cache.store(program->base.cache.context, program->base.cache.key, &program->code);
    }
    weft__free(data);
}

static VkResult create_pipeline(const weft__vulkan_device *device, const loaded_program *program,
                                const uint32_t block[3], VkPipeline *pipeline) {
    uint32_t threads = block[0] * block[1] * block[2];
    const uint32_t values[SPIRV_ID_COUNT] = {
        [SPIRV_ID_BLOCK_X] = block[0], [SPIRV_ID_BLOCK_Y] = block[1], [SPIRV_ID_BLOCK_THREADS] = threads};
    VkSpecializationMapEntry entries[SPIRV_ID_COUNT];
    for (uint32_t id = 0; id < SPIRV_ID_COUNT; id++) entries[id] = (VkSpecializationMapEntry){id, 4 * id, 4};
    VkSpecializationInfo constants = {SPIRV_ID_COUNT, entries, sizeof values, values};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo lanes = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, NULL, device->lanes};
    // Otherwise the driver chooses. Intel's cannot compile a ray query for 32 lanes, and spills registers sooner there.
    bool sets_lanes = device->sets_lanes && program->uses_warps;
    bool is_full = sets_lanes && threads % device->lanes == 0;
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, sets_lanes ? &lanes : NULL,
                  is_full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0, VK_SHADER_STAGE_COMPUTE_BIT,
                  program->module, WEFT__SPIRV_ENTRY, &constants},
        .layout = device->layout};
    weft__float_mode mode = weft__float_mode_enter(); // the driver's compiler folds constants on this thread
    VkResult result = device->vk.CreateComputePipelines(device->handle, program->cache, 1, &info, NULL, pipeline);
    weft__float_mode_leave(mode);
    return result > 0 ? VK_ERROR_UNKNOWN : result; // Adreno's driver says VK_INCOMPLETE of a kernel that it refuses
}

static weft__vulkan_pipeline *find_pipeline(loaded_program *program, const uint32_t block[3]) {
    weft__vulkan_pipeline *pipeline = atomic_load_explicit(&program->pipelines, memory_order_acquire);
    while (pipeline && memcmp(pipeline->block_size, block, sizeof pipeline->block_size) != 0) pipeline = pipeline->next;
    return pipeline;
}

static weft__vulkan_pipeline *add_pipeline(weft__vulkan_device *device, loaded_program *program,
                                           const uint32_t block[3], weft_error **error) {
    weft__vulkan_pipeline *pipeline = weft__allocate(sizeof *pipeline);
    VkResult result =
        pipeline ? create_pipeline(device, program, block, &pipeline->handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result) {
        weft__vulkan_check(result, "compile the kernel", error);
        weft__free(pipeline);
        return NULL;
    }
    pipeline->tables = program->tables.address;
    memcpy(pipeline->block_size, block, sizeof pipeline->block_size);
    pipeline->next = program->pipelines;
    atomic_store_explicit(&program->pipelines, pipeline, memory_order_release);
    cache_again(device, program);
    return pipeline;
}

const weft__vulkan_pipeline *weft__vulkan_pipeline_for(weft__vulkan_device *device, const weft__program *base,
                                                       const uint32_t block_size[3], weft_error **error) {
    loaded_program *program = (loaded_program *)base;
    const weft__vulkan_pipeline *pipeline = find_pipeline(program, block_size);
    if (pipeline) return pipeline;
    pthread_mutex_lock(&program->lock);
    pipeline = find_pipeline(program, block_size);
    if (!pipeline) pipeline = add_pipeline(device, program, block_size, error);
    pthread_mutex_unlock(&program->lock);
    return pipeline;
}
