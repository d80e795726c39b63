#include "mock.h"

#include "backends/vulkan/api.h"
#include "emit/spirv/codes.h"
#include "support/stall.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

mock_state mock;

static struct {
    PFN_vkVoidFunction (*GetInstanceProcAddr)(VkInstance, const char *);
#define GLOBAL(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
#define INSTANCE GLOBAL
#define DEVICE GLOBAL
#include "backends/vulkan/api.def"
} real;

typedef const VkAllocationCallbacks *allocator;

// NOLINTBEGIN(readability-identifier-naming): the functions have Vulkan's names

// ---- What the device seems to be ----

static uint32_t most_allocations(void) { return mock.most_allocations ? mock.most_allocations : 4096; }

static VkResult CreateInstance(const VkInstanceCreateInfo *info, allocator a, VkInstance *instance) {
    return mock.fault == MOCK_NO_DRIVER ? VK_ERROR_INCOMPATIBLE_DRIVER : real.CreateInstance(info, a, instance);
}

static VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices) {
    VkResult result = real.EnumeratePhysicalDevices(instance, count, devices);
    uint32_t kept = 0;
    for (uint32_t i = 0; !result && mock.fault != MOCK_NO_DEVICE && i < *count; i++) {
        VkPhysicalDeviceProperties properties;
        real.GetPhysicalDeviceProperties(devices[i], &properties);
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) devices[kept++] = devices[i];
    }
    *count = kept;
    return result;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    real.GetPhysicalDeviceProperties(device, properties);
    memcpy(properties->deviceName, "Simulated GPU", sizeof "Simulated GPU");
    if (mock.fault == MOCK_OLD_DEVICE) properties->apiVersion = VK_API_VERSION_1_2 - 1;
    if (mock.fault != MOCK_SOFTWARE) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    for (int axis = 0; axis < 3; axis++) properties->limits.maxComputeWorkGroupCount[axis] = MOCK_MOST_GROUPS;
    properties->limits.maxMemoryAllocationCount = most_allocations();
    if (mock.make == MOCK_OLD_AMD) properties->vendorID = 0x1002;
    if (mock.make != MOCK_PHONE) return;
    properties->limits.maxComputeWorkGroupInvocations = properties->limits.maxComputeWorkGroupSize[0] = 128;
    properties->limits.maxComputeSharedMemorySize = 16 << 10;
    properties->limits.maxPushConstantsSize = 128;
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all) {
    real.GetPhysicalDeviceProperties2(device, all);
    GetPhysicalDeviceProperties(device, &all->properties);
    for (VkPhysicalDeviceProperties2 *link = all; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)
            ((VkPhysicalDeviceVulkan11Properties *)link)->maxMemoryAllocationSize = MOCK_MOST_ALLOCATION;
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)
            ((VkPhysicalDeviceVulkan12Properties *)link)->driverID =
                mock.make == MOCK_NVIDIA ? VK_DRIVER_ID_NVIDIA_PROPRIETARY : 0;
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES &&
            mock.make == MOCK_INTEL)
            ((VkPhysicalDeviceSubgroupSizeControlProperties *)link)->minSubgroupSize /= 2;
        if (mock.make != MOCK_PHONE) continue;
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)
            ((VkPhysicalDeviceVulkan11Properties *)link)->subgroupSize = 128;
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES) {
            VkPhysicalDeviceSubgroupSizeControlProperties *sizes = (void *)link;
            sizes->minSubgroupSize = sizes->maxSubgroupSize = 128;
        }
    }
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all) {
    real.GetPhysicalDeviceFeatures2(device, all);
    if (mock.make != MOCK_PHONE) return;
    all->features.shaderFloat64 = false;
    for (VkPhysicalDeviceFeatures2 *link = all; link; link = link->pNext) {
        if (link->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) continue;
        VkPhysicalDeviceVulkan12Features *later = (void *)link;
        later->storageBuffer8BitAccess = later->shaderBufferInt64Atomics = later->shaderSharedInt64Atomics = false;
    }
}

// ---- Memory: two types, which are both the driver's one ----

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *memory) {
    (void)device;
    *memory = (VkPhysicalDeviceMemoryProperties){
        2,
        {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
         {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1}},
        2,
        {{MOCK_MEMORY_SIZE, 0}, {MOCK_MEMORY_SIZE, 0}}};
    if (mock.make == MOCK_PHONE) memory->memoryTypes[0].propertyFlags |= memory->memoryTypes[1].propertyFlags;
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
    real.GetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = 3;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info, allocator a, VkDeviceMemory *memory) {
    if (mock.fault == MOCK_NO_MEMORY) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (mock.live_allocations >= most_allocations() || info->allocationSize > MOCK_MOST_ALLOCATION) abort();
    VkMemoryAllocateInfo first_type = *info;
    first_type.memoryTypeIndex = 0;
    mock.allocations++;
    mock.live_allocations++;
    return real.AllocateMemory(device, &first_type, a, memory);
}

// A call that fails may leave anything in its result.
static VkResult MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size, VkFlags flags,
                          void **data) {
    if (mock.fault != MOCK_NO_MAPPING) return real.MapMemory(device, memory, offset, size, flags, data);
    *data = &mock;
    return VK_ERROR_MEMORY_MAP_FAILED;
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory, allocator a) {
    mock.live_allocations -= memory != NULL;
    real.FreeMemory(device, memory, a);
}

// ---- Queues: three, likewise ----

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static VkDevice last_device;
static atomic_bool has_dispatched;

// The point on a timeline that follows the latest present, once there is one.
static struct {
    bool is_pending;
    VkSemaphore timeline;
    uint64_t serial;
} present;

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t *count,
                                                   VkQueueFamilyProperties *families) {
    real.GetPhysicalDeviceQueueFamilyProperties(device, count, families);
    families->queueCount = 3;
    if (mock.make == MOCK_PHONE) families->timestampValidBits = 0;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info, allocator a, VkDevice *device) {
    VkDeviceQueueCreateInfo queues = *info->pQueueCreateInfos;
    VkDeviceCreateInfo with_one = *info;
    queues.queueCount = 1;
    with_one.pQueueCreateInfos = &queues;
    VkResult result = real.CreateDevice(physical, &with_one, a, device);
    last_device = *device;
    present.is_pending = false;
    return result;
}

static void GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue) {
    (void)index;
    real.GetDeviceQueue(device, family, 0, queue);
}

// A device that is really lost has stopped, so this one must have too.
static VkResult lose(void) {
    pthread_mutex_lock(&queue_lock);
    real.DeviceWaitIdle(last_device);
    pthread_mutex_unlock(&queue_lock);
    return VK_ERROR_DEVICE_LOST;
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
    if (mock.fault >= MOCK_LOST_IN_SUBMITTING) return mock.fault == MOCK_LOST_IN_SUBMITTING ? lose() : VK_SUCCESS;
    if (mock.fault == MOCK_NO_MEMORY_TO_SUBMIT) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (has_dispatched && mock_stalls()) return VK_SUCCESS;
    mock.submissions++;
    while (mock.is_held) usleep(1000);
    mock.waits_between_queues += info->waitSemaphoreCount;
    const VkTimelineSemaphoreSubmitInfo *points = info->pNext;
    for (uint32_t i = 0; i < info->waitSemaphoreCount; i++) {
        uint64_t now = 0, value = points->pWaitSemaphoreValues[i];
        real.GetSemaphoreCounterValue(last_device, info->pWaitSemaphores[i], &now);
        if (now > value + mock.oldest_wait) mock.oldest_wait = now - value;
    }
    pthread_mutex_lock(&queue_lock);
    if (present.is_pending && !present.timeline) {
        present.timeline = info->pSignalSemaphores[0];
        present.serial = points->pSignalSemaphoreValues[0];
    }
    VkResult result = real.QueueSubmit(queue, count, info, fence);
    pthread_mutex_unlock(&queue_lock);
    return result;
}

static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    if (mock.refused_waits > 0 && mock.refused_waits--) return VK_ERROR_OUT_OF_HOST_MEMORY;
    return mock.fault == MOCK_LOST_IN_WAITING ? lose() : real.WaitSemaphores(device, info, timeout);
}

static VkResult GetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    if (mock.refused_waits > 0 && mock.refused_waits--) return VK_ERROR_OUT_OF_HOST_MEMORY;
    if (mock.fault != MOCK_LOST_SILENTLY) return real.GetSemaphoreCounterValue(device, semaphore, value);
    lose();
    *value = UINT64_MAX;
    return VK_SUCCESS;
}

static void CmdExecuteCommands(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *others) {
    mock.graph_launches++;
    real.CmdExecuteCommands(commands, count, others);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    if (x > MOCK_MOST_GROUPS || y > MOCK_MOST_GROUPS || z > MOCK_MOST_GROUPS) abort();
    has_dispatched = true;
    real.CmdDispatch(commands, x, y, z);
}

// ---- Surfaces. Every swapchain is really of bytes. ----

static VkResult GetPhysicalDeviceSurfaceFormatsKHR(VkPhysicalDevice device, VkSurfaceKHR surface, uint32_t *count,
                                                   VkSurfaceFormatKHR *formats) {
    VkResult result = real.GetPhysicalDeviceSurfaceFormatsKHR(device, surface, count, formats);
    if (!mock.has_hdr) return result;
    formats[(*count)++] = (VkSurfaceFormatKHR){VK_FORMAT_R16G16B16A16_SFLOAT, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR};
    formats[(*count)++] = (VkSurfaceFormatKHR){VK_FORMAT_R16G16B16A16_SFLOAT, VK_COLOR_SPACE_EXTENDED_SRGB_LINEAR_EXT};
    return result;
}

static VkResult GetPhysicalDeviceSurfaceCapabilitiesKHR(VkPhysicalDevice device, VkSurfaceKHR surface,
                                                        VkSurfaceCapabilitiesKHR *can) {
    VkResult result = real.GetPhysicalDeviceSurfaceCapabilitiesKHR(device, surface, can);
    if (mock.lacks_opaque) can->supportedCompositeAlpha &= ~VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR;
    return result;
}

static VkResult CreateSwapchainKHR(VkDevice device, const VkSwapchainCreateInfoKHR *info, allocator a,
                                   VkSwapchainKHR *swapchain) {
    VkSwapchainCreateInfoKHR of_bytes = *info;
    mock.swapchain_format = info->imageFormat;
    mock.swapchain_colors = info->imageColorSpace;
    of_bytes.imageFormat = VK_FORMAT_B8G8R8A8_UNORM;
    of_bytes.imageColorSpace = VK_COLOR_SPACE_SRGB_NONLINEAR_KHR;
    return real.CreateSwapchainKHR(device, &of_bytes, a, swapchain);
}

static VkResult QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
    pthread_mutex_lock(&queue_lock);
    present.is_pending = true;
    present.timeline = NULL;
    VkResult result = real.QueuePresentKHR(queue, info);
    pthread_mutex_unlock(&queue_lock);
    return result;
}

static void DestroySwapchainKHR(VkDevice device, VkSwapchainKHR swapchain, allocator a) {
    uint64_t now = 0;
    pthread_mutex_lock(&queue_lock);
    if (present.is_pending && present.timeline) real.GetSemaphoreCounterValue(device, present.timeline, &now);
    mock.busy_swapchains += present.is_pending && (!present.timeline || now < present.serial);
    present.is_pending = false;
    pthread_mutex_unlock(&queue_lock);
    real.DestroySwapchainKHR(device, swapchain, a);
}

// ---- Shaders ----

static VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info, allocator a,
                                   VkShaderModule *module) {
    bool is_coherent = false;
    for (const uint32_t *at = info->pCode + 5; at < info->pCode + info->codeSize / 4; at += *at >> 16) {
        is_coherent |= (*at & 0xFFFF) == SpvOpMemberDecorate && at[3] == SpvDecorationCoherent;
        mock.rounding_modules += (*at & 0xFFFF) == SpvOpCapability && at[1] == SpvCapabilityRoundingModeRTE;
        if ((*at & 0xFFFF) == SpvOpExecutionMode && at[2] == SpvExecutionModeLocalSize &&
            at[3] > mock.widest_fixed_block)
            mock.widest_fixed_block = at[3];
    }
    mock.coherent_modules += is_coherent;
    return real.CreateShaderModule(device, info, a, module);
}

// ---- Pipeline caches. The driver's hold nothing, so the latest one seems to hold this once it has been used. ----

static const char machine_code[] = "machine code";
static bool is_cache_filled;

static VkResult CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo *info, allocator a,
                                    VkPipelineCache *cache) {
    is_cache_filled = info->initialDataSize == sizeof machine_code && !strcmp(info->pInitialData, machine_code);
    return real.CreatePipelineCache(device, &(VkPipelineCacheCreateInfo){.sType = info->sType}, a, cache);
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *info, allocator a, VkPipeline *pipelines) {
    if (mock.fault == MOCK_NO_PIPELINE) return VK_ERROR_INITIALIZATION_FAILED;
    if (mock.fault == MOCK_INCOMPLETE_PIPELINE) return VK_INCOMPLETE;
    mock.sized_pipelines += info->stage.pNext != NULL;
    mock.compiles += !is_cache_filled;
    return real.CreateComputePipelines(device, cache, count, info, a, pipelines);
}

static VkResult GetPipelineCacheData(VkDevice device, VkPipelineCache cache, size_t *size, void *data) {
    (void)device, (void)cache;
    *size = sizeof machine_code;
    if (data) memcpy(data, machine_code, sizeof machine_code);
    return VK_SUCCESS;
}

// ---- Finding functions ----

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction intercept(const char *name, PFN_vkVoidFunction found) {
#define OWN(function)                                                                                                  \
    { "vk" #function, &real.function, (PFN_vkVoidFunction)(1 ? (function) : real.function) }
    const struct {
        const char *name;
        void *real;
        PFN_vkVoidFunction own;
    } functions[] = {OWN(CreateInstance),
                     OWN(EnumeratePhysicalDevices),
                     OWN(GetPhysicalDeviceProperties),
                     OWN(GetPhysicalDeviceProperties2),
                     OWN(GetPhysicalDeviceFeatures2),
                     OWN(GetPhysicalDeviceMemoryProperties),
                     OWN(GetBufferMemoryRequirements),
                     OWN(AllocateMemory),
                     OWN(MapMemory),
                     OWN(FreeMemory),
                     OWN(GetPhysicalDeviceQueueFamilyProperties),
                     OWN(CreateDevice),
                     OWN(GetDeviceQueue),
                     OWN(QueueSubmit),
                     OWN(WaitSemaphores),
                     OWN(GetSemaphoreCounterValue),
                     OWN(CmdExecuteCommands),
                     OWN(CmdDispatch),
                     OWN(GetPhysicalDeviceSurfaceFormatsKHR),
                     OWN(GetPhysicalDeviceSurfaceCapabilitiesKHR),
                     OWN(CreateSwapchainKHR),
                     OWN(QueuePresentKHR),
                     OWN(DestroySwapchainKHR),
                     OWN(CreateShaderModule),
                     OWN(CreatePipelineCache),
                     OWN(CreateComputePipelines),
                     OWN(GetPipelineCacheData),
                     OWN(GetDeviceProcAddr),
                     {"vkDeviceWaitIdle", &real.DeviceWaitIdle, found}};
    for (size_t i = 0; found && i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(name, functions[i].name) != 0) continue;
        memcpy(functions[i].real, &found, sizeof found);
        return functions[i].own;
    }
    return found;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    return intercept(name, real.GetDeviceProcAddr(device, name));
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    void *loader = real.GetInstanceProcAddr ? NULL : dlopen("libvulkan.so.1", RTLD_NOW);
    if (loader) *(void **)&real.GetInstanceProcAddr = dlsym(loader, "vkGetInstanceProcAddr");
    return real.GetInstanceProcAddr ? intercept(name, real.GetInstanceProcAddr(instance, name)) : NULL;
}

// NOLINTEND(readability-identifier-naming)
