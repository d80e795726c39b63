// Keeps a lost device from ending the process.
//
// wgpu-native aborts if the driver fails a submission or a look at its progress, and that is just where a driver
// reports a loss. So Weft stands between it and Vulkan's loader for those few calls. A failure is noted for Weft, and
// wgpu-native hears of none.
//
// It finds the loader's one entry point with dlsym() while it creates an instance. For that moment its import of
// dlsym() is ours. Instances that the host program creates are not touched.
#include "backends/vulkan/api.h"
#include "backends/webgpu/api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef PFN_vkVoidFunction finder(void *instance_or_device, const char *name);

// A driver that has no timelines of its own has those of the extension, or else wgpu-native uses fences.
typedef enum call { SUBMIT, READ, READ_KHR, WAIT, WAIT_KHR, READ_FENCE, WAIT_FOR_FENCES, CALL_COUNT } call;

// The loader's own, each of which serves every instance and device.
static finder *_Atomic instance_finder, *_Atomic device_finder;
static _Atomic PFN_vkVoidFunction real[CALL_COUNT];

static _Thread_local bool is_creating, has_failed;

bool weft__webgpu_driver_failed(void) {
    bool answer = has_failed;
    has_failed = false;
    return answer;
}

// ---- The calls ----

#define REAL(which, self) ((__typeof__(&(self)))real[which])

static VkResult hush(VkResult result) {
    has_failed |= result < 0;
    return result < 0 ? VK_SUCCESS : result;
}

static VkResult submit(VkQueue queue, uint32_t count, const void *submissions, VkFence fence) {
    return hush(REAL(SUBMIT, submit)(queue, count, submissions, fence));
}

// Some drivers show a lost device only by setting its timelines to the end.
static VkResult settle(VkResult result, uint64_t *value) {
    if (result < 0) *value = UINT64_MAX;
    return hush(*value == UINT64_MAX ? VK_ERROR_DEVICE_LOST : result);
}

static VkResult read_timeline(VkDevice device, VkSemaphore timeline, uint64_t *value) {
    return settle(REAL(READ, read_timeline)(device, timeline, value), value);
}

static VkResult read_timeline_khr(VkDevice device, VkSemaphore timeline, uint64_t *value) {
    return settle(REAL(READ_KHR, read_timeline_khr)(device, timeline, value), value);
}

static VkResult wait_for_timelines(VkDevice device, const void *info, uint64_t timeout) {
    return hush(REAL(WAIT, wait_for_timelines)(device, info, timeout));
}

static VkResult wait_for_timelines_khr(VkDevice device, const void *info, uint64_t timeout) {
    return hush(REAL(WAIT_KHR, wait_for_timelines_khr)(device, info, timeout));
}

static VkResult read_fence(VkDevice device, VkFence fence) { return hush(REAL(READ_FENCE, read_fence)(device, fence)); }

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                                uint64_t timeout) {
    return hush(REAL(WAIT_FOR_FENCES, wait_for_fences)(device, count, fences, all, timeout));
}

static const struct {
    const char *name;
    PFN_vkVoidFunction guarded;
} calls[CALL_COUNT] = {
    [SUBMIT] = {"vkQueueSubmit", (PFN_vkVoidFunction)submit},
    [READ] = {"vkGetSemaphoreCounterValue", (PFN_vkVoidFunction)read_timeline},
    [READ_KHR] = {"vkGetSemaphoreCounterValueKHR", (PFN_vkVoidFunction)read_timeline_khr},
    [WAIT] = {"vkWaitSemaphores", (PFN_vkVoidFunction)wait_for_timelines},
    [WAIT_KHR] = {"vkWaitSemaphoresKHR", (PFN_vkVoidFunction)wait_for_timelines_khr},
    [READ_FENCE] = {"vkGetFenceStatus", (PFN_vkVoidFunction)read_fence},
    [WAIT_FOR_FENCES] = {"vkWaitForFences", (PFN_vkVoidFunction)wait_for_fences},
};

// ---- Windows ----

// wgpu-native enables every window system's extension. Mesa then tries to reach each system, and complains on the
// standard error of those that are not running.
static VkResult list_extensions(const char *layer, uint32_t *count, VkExtensionProperties *items) {
    PFN_vkVoidFunction list = instance_finder(NULL, "vkEnumerateInstanceExtensionProperties");
    VkResult result = ((__typeof__(&list_extensions))list)(layer, count, items);
    if (result || !items) return result;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < *count; i++)
        if (!strstr(items[i].extensionName, "_surface") || !strcmp(items[i].extensionName, "VK_KHR_surface"))
            items[kept++] = items[i];
    *count = kept;
    return result;
}

// ---- Finding them ----

static PFN_vkVoidFunction find_for_device(void *device, const char *name) {
    PFN_vkVoidFunction found = device_finder(device, name);
    for (call i = 0; found && i < CALL_COUNT; i++)
        if (real[i] && !strcmp(name, calls[i].name)) return calls[i].guarded;
    return found;
}

static PFN_vkVoidFunction find_for_instance(void *instance, const char *name) {
    PFN_vkVoidFunction found = instance_finder(instance, name);
    if (found && !strcmp(name, "vkEnumerateInstanceExtensionProperties")) return (PFN_vkVoidFunction)list_extensions;
    if (!found || strcmp(name, "vkGetDeviceProcAddr") != 0) return found;
    for (call i = 0; i < CALL_COUNT; i++) {
        PFN_vkVoidFunction function = instance_finder(instance, calls[i].name);
        if (function) real[i] = function;
    }
    device_finder = (finder *)found;
    return (PFN_vkVoidFunction)find_for_device;
}

static void *find_symbol(void *library, const char *name) {
    union {
        void *address;
        finder *function;
    } found = {dlsym(library, name)};
    if (!is_creating || !found.address || strcmp(name, "vkGetInstanceProcAddr") != 0) return found.address;
    instance_finder = found.function;
    found.function = find_for_instance;
    return found.address;
}

wg_handle weft__webgpu_guarded_instance(const weft__webgpu_api *api, const wg_instance_desc *desc) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    weft_dynamic_function before = weft__library_redirect(api->library, "dlsym", (weft_dynamic_function)find_symbol);
    is_creating = true;
    wg_handle instance = api->instance_create(desc);
    is_creating = false;
    if (before) weft__library_redirect(api->library, "dlsym", before);
    pthread_mutex_unlock(&lock);
    return instance;
}
