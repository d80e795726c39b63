#include "backends/vulkan/driver.h"
#include "base/system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// ---- Results ----

const char *weft__vulkan_words_for(VkResult result) {
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory";
    case VK_ERROR_MEMORY_MAP_FAILED: return "the host is out of room to map the device's memory";
    case VK_ERROR_TOO_MANY_OBJECTS: return "the driver allows no more allocations or objects";
    case VK_ERROR_INITIALIZATION_FAILED: return "the driver could not initialise";
    case VK_ERROR_LAYER_NOT_PRESENT: return "the layer that WEFT_VULKAN_LAYER names is not installed";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver is installed";
    case VK_ERROR_DEVICE_LOST:
        return "the device was lost, by a fault, a reset or a kernel that ran too long; release it and open it again";
    default: return "the driver failed";
    }
}

weft_status weft__vulkan_check(VkResult result, const char *action, weft_error **error) {
    if (result >= VK_SUCCESS) return WEFT_OK;
    bool is_memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                     result == VK_ERROR_MEMORY_MAP_FAILED || result == VK_ERROR_TOO_MANY_OBJECTS;
    return weft__fail(error, is_memory ? WEFT_ERR_OUT_OF_MEMORY : WEFT_ERR_DEVICE,
                      "vulkan: cannot %s: %s (VkResult %d)", action, weft__vulkan_words_for(result), result);
}

// ---- Functions ----

typedef enum level { LEVEL_GLOBAL, LEVEL_INSTANCE, LEVEL_DEVICE } level;

static const struct {
    const char *name;
    size_t offset;
    level level;
} functions[] = {
#define GLOBAL(result, name, parameters) {"vk" #name, offsetof(weft__vulkan_driver, name), LEVEL_GLOBAL},
#define INSTANCE(result, name, parameters) {"vk" #name, offsetof(weft__vulkan_driver, name), LEVEL_INSTANCE},
#define DEVICE(result, name, parameters) {"vk" #name, offsetof(weft__vulkan_driver, name), LEVEL_DEVICE},
#include "backends/vulkan/api.def"
#undef GLOBAL
#undef INSTANCE
#undef DEVICE
};

static bool bind(weft__vulkan_driver *driver, level wanted, VkDevice device) {
    bool found_all = true;
    for (size_t i = 0; i < WEFT__COUNT_OF(functions); i++) {
        if (functions[i].level != wanted) continue;
        PFN_vkVoidFunction function = device ? driver->GetDeviceProcAddr(device, functions[i].name)
                                             : driver->GetInstanceProcAddr(driver->instance, functions[i].name);
        memcpy((char *)driver + functions[i].offset, &function, sizeof function);
        found_all &= function || strstr(functions[i].name, "KHR");
    }
    return found_all;
}

bool weft__vulkan_bind_device(weft__vulkan_driver *driver, VkDevice device) {
    return bind(driver, LEVEL_DEVICE, device);
}

// ---- Extensions ----

static VkResult read_extensions(const weft__vulkan_driver *driver, VkPhysicalDevice device,
                                weft__vulkan_extensions *list) {
    return device ? driver->EnumerateDeviceExtensionProperties(device, NULL, &list->count, list->items)
                  : driver->EnumerateInstanceExtensionProperties(NULL, &list->count, list->items);
}

weft__vulkan_extensions weft__vulkan_list_extensions(const weft__vulkan_driver *driver, VkPhysicalDevice device) {
    weft__vulkan_extensions list = {0};
    if (!read_extensions(driver, device, &list)) list.items = weft__allocate((list.count + 1) * sizeof *list.items);
    if (!list.items || read_extensions(driver, device, &list) < 0) list.count = 0;
    return list;
}

bool weft__vulkan_has_extension(const weft__vulkan_extensions *extensions, const char *name) {
    for (uint32_t i = 0; i < extensions->count; i++)
        if (!strcmp(extensions->items[i].extensionName, name)) return true;
    return false;
}

// Given the extension of a window system that is not running, Mesa complains on the standard error.
static uint32_t choose_surfaces(const weft__vulkan_driver *driver, const char **names) {
    static const char *const systems[][2] = {{"DISPLAY", "VK_KHR_xcb_surface"},
                                             {"DISPLAY", "VK_KHR_xlib_surface"},
                                             {"WAYLAND_DISPLAY", "VK_KHR_wayland_surface"}};
    if (!weft__setting("DISPLAY") && !weft__setting("WAYLAND_DISPLAY")) return 0;
    weft__vulkan_extensions offered = weft__vulkan_list_extensions(driver, NULL);
    uint32_t count = 0;
    for (size_t i = 0; i < WEFT__COUNT_OF(systems); i++)
        if (weft__setting(systems[i][0]) && weft__vulkan_has_extension(&offered, systems[i][1]))
            names[count++] = systems[i][1];
    if (count) names[count++] = "VK_KHR_surface";
    if (count && weft__vulkan_has_extension(&offered, "VK_EXT_swapchain_colorspace"))
        names[count++] = "VK_EXT_swapchain_colorspace";
    weft__free(offered.items);
    return count;
}

// ---- The instance and its devices ----

bool weft__vulkan_may_have_gpu(void) {
    static const char *const nodes[] = {"/dev/dri", "/dev/nvidiactl", "/dev/dxg", "/dev/kgsl-3d0", "/dev/mali0"};
    for (size_t i = 0; i < WEFT__COUNT_OF(nodes); i++)
        if (!access(nodes[i], F_OK)) return true;
    return weft__setting("WEFT_VULKAN_LOADER");
}

// The patch number rises from one version of Vulkan to the next.
static uint32_t patch_of_layer(const weft__vulkan_driver *driver, const char *name) {
    uint32_t count = 0, patch = UINT32_MAX;
    if (!name || driver->EnumerateInstanceLayerProperties(&count, NULL)) return patch;
    VkLayerProperties *layers = weft__allocate((count + 1) * sizeof *layers);
    if (!layers || driver->EnumerateInstanceLayerProperties(&count, layers) < 0) count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!strcmp(layers[i].layerName, name)) patch = layers[i].specVersion & 0xFFF;
    weft__free(layers);
    return patch;
}

static VkResult create_instance(weft__vulkan_driver *driver, bool wants_surfaces) {
    const char *extensions[5], *layer = weft__setting("WEFT_VULKAN_LAYER");
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Weft",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .enabledLayerCount = layer != NULL,
                                 .ppEnabledLayerNames = &layer,
                                 .enabledExtensionCount = wants_surfaces ? choose_surfaces(driver, extensions) : 0,
                                 .ppEnabledExtensionNames = extensions};
    VkInstance instance;
    VkResult result = driver->CreateInstance(&info, NULL, &instance);
    if (result) return result;
    driver->instance = instance;
    driver->layer_patch = patch_of_layer(driver, layer);
    driver->has_surfaces = info.enabledExtensionCount;
    return bind(driver, LEVEL_INSTANCE, NULL) ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED;
}

// What keeps Weft from using the device, or NULL.
static const char *lack_of(const weft__vulkan_driver *driver, VkPhysicalDevice device, uint32_t version) {
    if (version < VK_API_VERSION_1_2) return "Vulkan 1.2";
    VkPhysicalDeviceVulkan12Features later = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &later};
    driver->GetPhysicalDeviceFeatures2(device, &all);
    if (!later.bufferDeviceAddress) return "bufferDeviceAddress";
    if (!later.timelineSemaphore) return "timelineSemaphore";
    return all.features.shaderInt64 ? NULL : "shaderInt64";
}

static uint32_t rank_of(uint32_t type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 0;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return 1;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 3;
    default: return 2;
    }
}

static weft_status find_devices(weft__vulkan_driver *driver, weft_error **error) {
    VkPhysicalDevice found[WEFT__VULKAN_MOST_DEVICES];
    uint32_t count = WEFT__VULKAN_MOST_DEVICES, ranks[WEFT__VULKAN_MOST_DEVICES];
    if (driver->EnumeratePhysicalDevices(driver->instance, &count, found) < 0 || !count)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "the Vulkan drivers found no device");
    VkPhysicalDeviceProperties properties;
    const char *lack = NULL;
    for (uint32_t i = 0; i < count; i++) {
        driver->GetPhysicalDeviceProperties(found[i], &properties);
        lack = lack_of(driver, found[i], properties.apiVersion);
        if (lack) continue;
        uint32_t rank = rank_of(properties.deviceType), place = driver->device_count++;
        for (; place && ranks[place - 1] > rank; place--) {
            ranks[place] = ranks[place - 1];
            driver->devices[place] = driver->devices[place - 1];
        }
        ranks[place] = rank;
        driver->devices[place] = found[i];
    }
    if (driver->device_count) return WEFT_OK;
    return weft__fail(error, WEFT_ERR_NOT_FOUND, "%s lacks %s, which Weft needs", properties.deviceName, lack);
}

weft_status weft__vulkan_driver_open(weft__vulkan_driver *driver, bool wants_surfaces, weft_error **error) {
    static const weft__symbol entry = {"vkGetInstanceProcAddr", offsetof(weft__vulkan_driver, GetInstanceProcAddr),
                                       false};
    const char *chosen = weft__setting("WEFT_VULKAN_LOADER"), *path = chosen ? chosen : "libvulkan.so.1";
    weft_error *cause = NULL;
    *driver = (weft__vulkan_driver){.library = weft__library_open(path, &cause)};
    if (cause || weft__library_bind(driver->library, &entry, 1, driver, &cause) || !bind(driver, LEVEL_GLOBAL, NULL)) {
        weft__fail(error, WEFT_ERR_NOT_FOUND, "no Vulkan loader: looked for %s (WEFT_VULKAN_LOADER names another): %s",
                   path, cause ? weft_error_message(cause) : "it cannot create an instance");
        weft_error_release(cause);
        return WEFT_ERR_NOT_FOUND;
    }
    VkResult result = create_instance(driver, wants_surfaces);
    if (!result) return find_devices(driver, error);
    if (result == VK_ERROR_LAYER_NOT_PRESENT) return weft__vulkan_check(result, "start", error);
    return weft__fail(error, WEFT_ERR_NOT_FOUND, "Vulkan (%s) did not start: %s (VkResult %d)", path,
                      weft__vulkan_words_for(result), result);
}

void weft__vulkan_driver_close(weft__vulkan_driver *driver) {
    weft__library_keep("/libvulkan_");
    if (driver->DestroyInstance) driver->DestroyInstance(driver->instance, NULL);
    weft_dynamic_module_release(driver->library);
}
