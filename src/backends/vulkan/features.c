// What a device has, and creating it with that.
#include "backends/vulkan/device.h"
#include "emit/spirv/spirv.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10DE, VENDOR_INTEL = 0x8086 };
enum { PREFERRED_LANES = 32, MOST_LANES = 64, MOST_FAMILIES = 16, RECONVERGENCE_PATCH = 276 };

// Vulkan has no portable way to count a GPU's units, so these are typical.
enum { DISCRETE_UNITS = 48, INTEGRATED_UNITS = 12 };

typedef struct survey {
    weft__vulkan_extensions offered;
    bool splits_fma, boxes_triangles;
    const char *extensions[12]; // to enable
    uint32_t extension_count;

    VkPhysicalDeviceProperties2 core;
    VkPhysicalDeviceVulkan11Properties core11;
    VkPhysicalDeviceVulkan12Properties core12;
    VkPhysicalDeviceSubgroupSizeControlProperties sizes;
    VkPhysicalDeviceMaintenance4Properties buffers;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV units;
    VkPhysicalDeviceAccelerationStructurePropertiesKHR structures;

    VkPhysicalDeviceFeatures2 has;
    VkPhysicalDeviceVulkan11Features has11;
    VkPhysicalDeviceVulkan12Features has12;
    VkPhysicalDeviceSubgroupSizeControlFeatures has_sizes;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT has_floats;
    VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR has_reconvergence;
    VkPhysicalDeviceAccelerationStructureFeaturesKHR has_structures;
    VkPhysicalDeviceRayQueryFeaturesKHR has_ray_queries;
} survey;

#define CHAIN(head, link, type)                                                                                        \
    ((link).sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, (link).pNext = (head).pNext, (head).pNext = &(link))

static bool enable(survey *s, const char *extension) {
    if (!weft__vulkan_has_extension(&s->offered, extension)) return false;
    s->extensions[s->extension_count++] = extension;
    return true;
}

static void ask_for_ray_queries(survey *s) {
    static const char *const needed[] = {"VK_KHR_ray_query", "VK_KHR_acceleration_structure",
                                         "VK_KHR_deferred_host_operations"};
    for (size_t i = 0; i < WEFT__COUNT_OF(needed); i++)
        if (!weft__vulkan_has_extension(&s->offered, needed[i])) return;
    for (size_t i = 0; i < WEFT__COUNT_OF(needed); i++) enable(s, needed[i]);
    CHAIN(s->core, s->structures, ACCELERATION_STRUCTURE_PROPERTIES_KHR);
    CHAIN(s->has, s->has_structures, ACCELERATION_STRUCTURE_FEATURES_KHR);
    CHAIN(s->has, s->has_ray_queries, RAY_QUERY_FEATURES_KHR);
}

static void take_survey(weft__vulkan_device *device, survey *s) {
    s->offered = weft__vulkan_list_extensions(&device->vk, device->physical);
    s->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
    s->has.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    CHAIN(s->core, s->core11, VULKAN_1_1_PROPERTIES);
    CHAIN(s->core, s->core12, VULKAN_1_2_PROPERTIES);
    CHAIN(s->has, s->has11, VULKAN_1_1_FEATURES);
    CHAIN(s->has, s->has12, VULKAN_1_2_FEATURES);
    if (weft__vulkan_has_extension(&s->offered, "VK_KHR_maintenance4"))
        CHAIN(s->core, s->buffers, MAINTENANCE_4_PROPERTIES);
    if (weft__vulkan_has_extension(&s->offered, "VK_NV_shader_sm_builtins"))
        CHAIN(s->core, s->units, SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (enable(s, "VK_EXT_subgroup_size_control")) {
        CHAIN(s->core, s->sizes, SUBGROUP_SIZE_CONTROL_PROPERTIES);
        CHAIN(s->has, s->has_sizes, SUBGROUP_SIZE_CONTROL_FEATURES);
    }
    if (enable(s, "VK_EXT_shader_atomic_float")) CHAIN(s->has, s->has_floats, SHADER_ATOMIC_FLOAT_FEATURES_EXT);
    // A validation layer takes an extension that is newer than itself for a mistake.
    if (device->vk.layer_patch >= RECONVERGENCE_PATCH && enable(s, "VK_KHR_shader_maximal_reconvergence"))
        CHAIN(s->has, s->has_reconvergence, SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR);
    if (device->has_ray_queries) ask_for_ray_queries(s);
    device->has_swapchains = device->vk.has_surfaces && enable(s, "VK_KHR_swapchain");
    device->vk.GetPhysicalDeviceProperties2(device->physical, &s->core);
    // Before RDNA 2, which brought that extension, AMD's drivers make a product and a sum of an Fma.
    s->splits_fma = s->core.properties.vendorID == VENDOR_AMD &&
                    !weft__vulkan_has_extension(&s->offered, "VK_KHR_fragment_shading_rate");
    weft__free(s->offered.items);
    device->vk.GetPhysicalDeviceFeatures2(device->physical, &s->has);
}

// Yields whether every subgroup will have that many lanes, and a ballot can hold them.
static bool choose_lanes(weft__vulkan_device *device, const survey *s) {
    device->lanes = s->core11.subgroupSize;
    device->max_block_threads =
        (uint32_t)weft__min(WEFT__MAX_BLOCK_THREADS, weft__min(device->limits.maxComputeWorkGroupInvocations,
                                                               device->limits.maxComputeWorkGroupSize[0]));
    if ((s->sizes.minSubgroupSize ? s->sizes.minSubgroupSize : device->lanes) > MOST_LANES) {
        device->lanes = PREFERRED_LANES;
        return false;
    }
    if (s->sizes.minSubgroupSize == s->sizes.maxSubgroupSize) return true;
    device->sets_lanes = s->has_sizes.subgroupSizeControl && s->has_sizes.computeFullSubgroups &&
                         s->sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    if (!device->sets_lanes) return false;
    device->lanes = (uint32_t)weft__min(s->sizes.maxSubgroupSize, PREFERRED_LANES);
    if (device->lanes < s->sizes.minSubgroupSize) device->lanes = s->sizes.minSubgroupSize;
    device->max_block_threads =
        (uint32_t)weft__min(device->max_block_threads, (uint64_t)device->lanes * s->sizes.maxComputeWorkgroupSubgroups);
    return true;
}

// A mode for one width of float alone is allowed only where the widths are independent.
static uint32_t float_modes(uint32_t independence, VkBool32 has_32, VkBool32 has_64, uint32_t bit_32, uint32_t bit_64) {
    if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE && has_32 != has_64) return 0;
    return (has_32 ? bit_32 : 0) | (has_64 ? bit_64 : 0);
}

static uint32_t features_of(const survey *s, bool has_fixed_lanes) {
    const VkFlags operations =
        VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    const VkPhysicalDeviceVulkan12Properties *floats = &s->core12;
    uint32_t vendor = s->core.properties.vendorID, features = 0;
    bool has_f64 = s->has.features.shaderFloat64;
    if (has_f64) features |= SPIRV_HAS_F64;
    if (s->has12.shaderBufferInt64Atomics && s->has12.shaderSharedInt64Atomics) features |= SPIRV_HAS_ATOMICS_64;
    if (has_fixed_lanes && s->core11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
        (s->core11.subgroupSupportedOperations & operations) == operations)
        features |= SPIRV_HAS_SUBGROUPS;
    if (s->has12.storageBuffer8BitAccess && s->has11.storageBuffer16BitAccess) features |= SPIRV_HAS_NARROW_STORAGE;
    if (s->has_floats.shaderBufferFloat32AtomicAdd && (!has_f64 || s->has_floats.shaderBufferFloat64AtomicAdd))
        features |= SPIRV_HAS_FLOAT_ADD;
    if (s->core.properties.limits.maxPushConstantsSize >= weft__spirv_push_bytes(SPIRV_HAS_LONG_PUSH))
        features |= SPIRV_HAS_LONG_PUSH;
    if (!s->splits_fma && (vendor == VENDOR_AMD || vendor == VENDOR_NVIDIA || vendor == VENDOR_INTEL))
        features |= SPIRV_HAS_FUSED_FMA;
    if (floats->driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
        features |= SPIRV_HAS_EXACT_DIVISION | SPIRV_CAPS_LOOPS | SPIRV_FAULTY_WIDENING | SPIRV_FAULTY_EXITS |
                    SPIRV_FAULTY_FLOATS | SPIRV_SMALL_LOCALS | SPIRV_SHALLOW_NESTING;
    bool is_nvidia = floats->driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    if (is_nvidia)
        features |= SPIRV_MISCOUNTS_LOOPS | SPIRV_JOINS_COMPARISONS | SPIRV_FAULTY_LOCALS | SPIRV_SMALL_LOCALS |
                    SPIRV_FAULTY_TRUTHS | SPIRV_FAULTY_INTEGERS | SPIRV_HAS_COHERENT_BLOCKS;
    if (s->boxes_triangles) features |= SPIRV_LEAKS_RAYS;
    if (floats->shaderSignedZeroInfNanPreserveFloat32) features |= SPIRV_HAS_SPECIALS_32;
    if (floats->shaderSignedZeroInfNanPreserveFloat64) features |= SPIRV_HAS_SPECIALS_64;
    if (s->has_reconvergence.shaderMaximalReconvergence) features |= SPIRV_HAS_RECONVERGENCE;
    // NVIDIA's rounds to nearest unasked, and asking makes its estimates of quotients and roots slow.
    if (!is_nvidia)
        features |= float_modes(floats->roundingModeIndependence, floats->shaderRoundingModeRTEFloat32,
                                floats->shaderRoundingModeRTEFloat64, SPIRV_HAS_NEAREST_32, SPIRV_HAS_NEAREST_64);
    return features | float_modes(floats->denormBehaviorIndependence, floats->shaderDenormPreserveFloat32,
                                  floats->shaderDenormPreserveFloat64, SPIRV_HAS_SUBNORMALS_32,
                                  SPIRV_HAS_SUBNORMALS_64);
}

bool weft__vulkan_caps_loops(const weft__vulkan_device *device) {
    return device->base.processor.level & SPIRV_CAPS_LOOPS;
}

static void describe(weft__vulkan_device *device, const survey *s) {
    const VkPhysicalDeviceProperties *core = &s->core.properties;
    snprintf(device->base.name.text, sizeof device->base.name.text, "%s", core->deviceName);
    device->base.is_software = core->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->limits = core->limits;
    bool is_nvidia = s->core12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    device->runs_queues_in_turn = is_nvidia;
    device->times_submissions = !is_nvidia && !device->base.is_software;
    device->compute_units =
        core->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? DISCRETE_UNITS : INTEGRATED_UNITS;
    if (s->units.shaderSMCount) device->compute_units = s->units.shaderSMCount;
    if (device->base.is_software) device->compute_units = weft__core_count();

    device->has_ray_queries = s->has_structures.accelerationStructure && s->has_ray_queries.rayQuery;
    device->most_instances = weft__min(s->structures.maxInstanceCount, 1 << 24); // a custom index has 24 bits
    device->most_primitives = weft__min(s->structures.maxPrimitiveCount, UINT32_MAX / 3);

    device->max_allocation = s->core11.maxMemoryAllocationSize;
    if (s->buffers.maxBufferSize) device->max_allocation = weft__min(device->max_allocation, s->buffers.maxBufferSize);
    device->vk.GetPhysicalDeviceMemoryProperties(device->physical, &device->memory);
    const VkMemoryType *type = device->memory.memoryTypes; // one is sure to be local
    while (!(type->propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)) type++;
    device->memory_size = device->memory.memoryHeaps[type->heapIndex].size;

    weft__processor *processor = &device->base.processor;
    processor->level = features_of(s, choose_lanes(device, s));
    processor->target = weft__spirv_target(processor->level, device->lanes);
    uint64_t cache[2];
    memcpy(cache, core->pipelineCacheUUID, sizeof cache);
    snprintf(processor->name, sizeof processor->name, "%x %u %x %x %x %" PRIx64, processor->level, device->lanes,
             core->deviceID, core->driverVersion, core->limits.maxComputeSharedMemorySize, cache[0] ^ cache[1]);
}

// The first that computes is, on nearly every device, the one that can also present.
static bool choose_family(weft__vulkan_device *device) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    device->vk.GetPhysicalDeviceQueueFamilyProperties(device->physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)) continue;
        device->family = i;
        device->timestamp_bits = families[i].timestampValidBits;
        device->engine_count = (uint32_t)weft__min(families[i].queueCount, WEFT__VULKAN_MOST_ENGINES);
        return true;
    }
    return false;
}

// Some features cost time merely by being on, robustBufferAccess above all.
static void keep_wanted_features(survey *s) {
    const VkPhysicalDeviceFeatures *has = &s->has.features;
    s->has.features = (VkPhysicalDeviceFeatures){
        .shaderFloat64 = has->shaderFloat64, .shaderInt64 = has->shaderInt64, .shaderInt16 = has->shaderInt16};
    VkPhysicalDeviceVulkan12Features *later = &s->has12;
    memset(s->has11.unused, 0, sizeof s->has11.unused);
    memset(s->has_structures.unused, 0, sizeof s->has_structures.unused);
    memset(later->unused1, 0, sizeof later->unused1);
    memset(later->unused2, 0, sizeof later->unused2);
    memset(later->unused3, 0, sizeof later->unused3);
    memset(later->unused4, 0, sizeof later->unused4);
    memset(later->unused5, 0, sizeof later->unused5);
    memset(later->unused6, 0, sizeof later->unused6);
}

static weft_status choose_triangles(survey *s, weft_error **error) {
    const char *setting = weft__setting("WEFT_VULKAN_TRIANGLES");
    s->boxes_triangles = setting ? !strcmp(setting, "own") : s->core12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
    if (!setting || s->boxes_triangles || !strcmp(setting, "driver")) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_VULKAN_TRIANGLES is '%s', which is not own or driver",
                      setting);
}

weft_status weft__vulkan_connect(weft__vulkan_device *device, weft_error **error) {
    survey s = {0};
    take_survey(device, &s);
    weft_status status = choose_triangles(&s, error);
    if (status) return status;
    describe(device, &s);
    if (!choose_family(device))
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "%s has no queue that computes", device->base.name.text);
    keep_wanted_features(&s);

    const float priorities[WEFT__VULKAN_MOST_ENGINES] = {0};
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = device->family,
                                      .queueCount = device->engine_count, .pQueuePriorities = priorities};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               &s.has,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues,
                               .enabledExtensionCount = s.extension_count,
                               .ppEnabledExtensionNames = s.extensions};
    VkDevice handle;
    VkResult result = device->vk.CreateDevice(device->physical, &info, NULL, &handle);
    if (result) return weft__vulkan_check(result, "open the device", error);
    if (weft__vulkan_bind_device(&device->vk, handle)) {
        device->handle = handle;
        return WEFT_OK;
    }
    if (device->vk.DestroyDevice) device->vk.DestroyDevice(handle, NULL);
    return weft__fail(error, WEFT_ERR_DEVICE, "the driver of %s lacks a function of Vulkan 1.2",
                      device->base.name.text);
}
