#include "mock.h"

#include "backends/vulkan/api.h"
#include "support/stall.h"

#include <dlfcn.h>
#include <string.h>

enum { ASKS_FOR_PROGRESS = 8 };

mock_state mock;

static struct {
    PFN_vkVoidFunction (*GetInstanceProcAddr)(VkInstance, const char *);
#define GLOBAL(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
#define INSTANCE GLOBAL
#define DEVICE GLOBAL
#include "backends/vulkan/api.def"
} real;

static VkDevice last_device;
static unsigned asks; // since the last submission
static uint64_t shown;
static bool has_dispatched, has_kinds_of_memory;

// NOLINTBEGIN(readability-identifier-naming): the functions have Vulkan's names

// A device that is really lost has stopped, so this one must have too.
static VkResult stop(VkResult result) {
    real.DeviceWaitIdle(last_device);
    return result;
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
    if (mock.fault == MOCK_LOST_IN_SUBMITTING) return stop(VK_ERROR_DEVICE_LOST);
    if (mock.fault == MOCK_NO_MEMORY_TO_SUBMIT) return stop(VK_ERROR_OUT_OF_DEVICE_MEMORY);
    if (has_dispatched && mock_stalls()) return VK_SUCCESS;
    asks = 0;
    return real.QueueSubmit(queue, count, info, fence);
}

static VkResult GetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    if (mock.fault == MOCK_LOST_IN_POLLING) return stop(VK_ERROR_DEVICE_LOST);
    if (mock.fault != MOCK_SLOW || ++asks > ASKS_FOR_PROGRESS) real.GetSemaphoreCounterValue(device, semaphore, &shown);
    *value = mock.fault == MOCK_LOST_SILENTLY ? UINT64_MAX : shown;
    return mock.fault == MOCK_LOST_SILENTLY ? stop(VK_SUCCESS) : VK_SUCCESS;
}

static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    return mock.fault == MOCK_LOST_IN_POLLING ? stop(VK_ERROR_DEVICE_LOST) : real.WaitSemaphores(device, info, timeout);
}

static VkResult CreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkCommandPool *pool) {
    last_device = device;
    mock.command_pools++;
    return real.CreateCommandPool(device, info, allocator, pool);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    has_dispatched = true;
    real.CmdDispatch(commands, x, y, z);
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    VkMemoryAllocateInfo passed = *info;
    if (has_kinds_of_memory) passed.memoryTypeIndex = 0;
    mock.allocations++;
    return mock.fault == MOCK_NO_MEMORY ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                        : real.AllocateMemory(device, &passed, allocator, memory);
}

// A software driver's one kind of memory stands for all three.
static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *memory) {
    real.GetPhysicalDeviceMemoryProperties(device, memory);
    has_kinds_of_memory = mock.is_discrete && memory->memoryTypeCount == 1;
    if (!has_kinds_of_memory) return;
    uint32_t mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    memory->memoryTypeCount = 3;
    memory->memoryTypes[0] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    memory->memoryTypes[1] = (VkMemoryType){mapped, 0};
    memory->memoryTypes[2] = (VkMemoryType){mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0};
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
    real.GetBufferMemoryRequirements(device, buffer, needs);
    if (has_kinds_of_memory) needs->memoryTypeBits = 7;
}

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *allocator,
                             VkBuffer *buffer) {
    mock.live_buffers++;
    return real.CreateBuffer(device, info, allocator, buffer);
}

static void DestroyBuffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks *allocator) {
    mock.live_buffers--;
    real.DestroyBuffer(device, buffer, allocator);
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    real.GetPhysicalDeviceProperties(device, properties);
    if (!mock.block_threads) return;
    VkPhysicalDeviceLimits *limits = &properties->limits;
    limits->maxComputeWorkGroupInvocations = limits->maxComputeWorkGroupSize[0] = mock.block_threads;
    limits->maxComputeWorkGroupSize[1] = mock.block_height;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction intercept(const char *name, PFN_vkVoidFunction found) {
#define OWN(function)                                                                                                  \
    { "vk" #function, (PFN_vkVoidFunction)(1 ? (function) : real.function) }
    const struct {
        const char *name;
        PFN_vkVoidFunction own;
    } functions[] = {OWN(QueueSubmit),
                     OWN(GetSemaphoreCounterValue),
                     OWN(WaitSemaphores),
                     OWN(CreateCommandPool),
                     OWN(CmdDispatch),
                     OWN(AllocateMemory),
                     OWN(GetPhysicalDeviceMemoryProperties),
                     OWN(GetBufferMemoryRequirements),
                     OWN(CreateBuffer),
                     OWN(DestroyBuffer),
                     OWN(GetPhysicalDeviceProperties),
                     OWN(GetDeviceProcAddr)};
    for (size_t i = 0; found && i < sizeof functions / sizeof *functions; i++)
        if (!strcmp(name, functions[i].name)) return functions[i].own;
    return found;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    return intercept(name, real.GetDeviceProcAddr(device, name));
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
#define FIND(function) (*(void **)&real.function = dlsym(mock.real_loader, "vk" #function))
    if (!instance) shown = 0;
    if (!mock.real_loader) mock.real_loader = dlopen(getenv("MOCK_REAL_LOADER"), RTLD_NOW);
    if (!real.GetInstanceProcAddr) {
        FIND(CmdDispatch), FIND(AllocateMemory), FIND(CreateBuffer), FIND(DestroyBuffer),
            FIND(GetPhysicalDeviceProperties);
        FIND(GetPhysicalDeviceMemoryProperties), FIND(GetBufferMemoryRequirements);
        FIND(GetInstanceProcAddr), FIND(GetDeviceProcAddr), FIND(DeviceWaitIdle), FIND(QueueSubmit);
        FIND(GetSemaphoreCounterValue), FIND(WaitSemaphores), FIND(CreateCommandPool);
    }
    return intercept(name, real.GetInstanceProcAddr(instance, name));
}

// NOLINTEND(readability-identifier-naming)
