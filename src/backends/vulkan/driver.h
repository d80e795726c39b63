// Vulkan's loader, which is loaded when first asked for, and the devices that it finds.
#ifndef WEFT_BACKENDS_VULKAN_DRIVER_H
#define WEFT_BACKENDS_VULKAN_DRIVER_H

#include "backends/vulkan/api.h"
#include "base/library.h"

enum { WEFT__VULKAN_MOST_DEVICES = 32 };

// One instance.
typedef struct weft__vulkan_driver {
    weft_dynamic_module *library;
    VkInstance instance;
    bool has_surfaces; // VK_KHR_surface is enabled, with the extension of each window system that is running

    uint32_t layer_patch; // of the Vulkan headers that WEFT_VULKAN_LAYER was built with; UINT32_MAX without one

    // Those that Weft can use, best first.
    VkPhysicalDevice devices[WEFT__VULKAN_MOST_DEVICES];
    uint32_t device_count;

    PFN_vkVoidFunction (*GetInstanceProcAddr)(VkInstance, const char *);
    // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GLOBAL(result, name, parameters) result(*name) parameters;
#define INSTANCE GLOBAL
#define DEVICE GLOBAL
#include "backends/vulkan/api.def"
#undef GLOBAL
#undef INSTANCE
#undef DEVICE
} weft__vulkan_driver;

// Fails with WEFT_ERR_NOT_FOUND unless it finds a device. Close it either way.
weft_status weft__vulkan_driver_open(weft__vulkan_driver *driver, bool wants_surfaces, weft_error **error);
void weft__vulkan_driver_close(weft__vulkan_driver *driver);

// Finds the DEVICE functions. False if one is missing.
bool weft__vulkan_bind_device(weft__vulkan_driver *driver, VkDevice device);

// Whether the system shows any GPU, which is far quicker to ask than the drivers are.
bool weft__vulkan_may_have_gpu(void);

// The extensions of a device, or of the instance for NULL. Free `items`. With no memory for them there are none.
typedef struct weft__vulkan_extensions {
    VkExtensionProperties *items;
    uint32_t count;
} weft__vulkan_extensions;
weft__vulkan_extensions weft__vulkan_list_extensions(const weft__vulkan_driver *driver, VkPhysicalDevice device);
bool weft__vulkan_has_extension(const weft__vulkan_extensions *extensions, const char *name);

const char *weft__vulkan_words_for(VkResult result);

// Fails with "vulkan: cannot <action>: ..." for a negative result.
weft_status weft__vulkan_check(VkResult result, const char *action, weft_error **error);

#endif
