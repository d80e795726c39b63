#include "mock.h"

#include "backends/vulkan/api.h"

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
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
    real.GetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = 3;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info, allocator a, VkDeviceMemory *memory) {
    if (mock.fault == MOCK_NO_MEMORY) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryAllocateInfo first_type = *info;
    first_type.memoryTypeIndex = 0;
    mock.allocations++;
    mock.live_allocations++;
    return real.AllocateMemory(device, &first_type, a, memory);
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory, allocator a) {
    mock.live_allocations -= memory != NULL;
    real.FreeMemory(device, memory, a);
}

// ---- Queues: three, likewise ----

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static VkDevice last_device;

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
    mock.submissions++;
    mock.waits_between_queues += info->waitSemaphoreCount;
    pthread_mutex_lock(&queue_lock);
    VkResult result = real.QueueSubmit(queue, count, info, fence);
    pthread_mutex_unlock(&queue_lock);
    return result;
}

static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    return mock.fault == MOCK_LOST_IN_WAITING ? lose() : real.WaitSemaphores(device, info, timeout);
}

static VkResult GetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    if (mock.fault != MOCK_LOST_SILENTLY) return real.GetSemaphoreCounterValue(device, semaphore, value);
    lose();
    *value = UINT64_MAX;
    return VK_SUCCESS;
}

static void CmdExecuteCommands(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *others) {
    mock.graph_launches++;
    real.CmdExecuteCommands(commands, count, others);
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
                     OWN(FreeMemory),
                     OWN(GetPhysicalDeviceQueueFamilyProperties),
                     OWN(CreateDevice),
                     OWN(GetDeviceQueue),
                     OWN(QueueSubmit),
                     OWN(WaitSemaphores),
                     OWN(GetSemaphoreCounterValue),
                     OWN(CmdExecuteCommands),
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
