// Shows a frame from the device's own memory. It is copied into an image of the window's size, and blitted from there,
// which puts the channels in the surface's order. This runs on a stream's thread for callbacks, so it waits for each
// step and needs no semaphores.
#include "backends/vulkan/device.h"

enum { MOST_FORMATS = 128, MOST_MODES = 16, MOST_IMAGES = 32, MOST_FAMILIES = 32, ACQUIRE_NANOSECONDS = 250000000 };
enum { TRANSFERS = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT };

typedef struct presenter {
    weft__presenter base;
    weft__vulkan_device *device;
    const weft__window *window;
    weft__vulkan_engine *engine;
    VkSwapchainCreateInfoKHR info; // for the next swapchain, or of the present one
    uint32_t wanted_images;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence acquired;

    // These have the window's size.
    VkSwapchainKHR swapchain; // NULL when it is out of date
    bool has_presented;
    VkImage images[MOST_IMAGES];
    VkImage canvas;
    VkDeviceMemory memory;
} presenter;

static uint32_t clamp(uint32_t x, uint32_t low, uint32_t high) { return x < low ? low : weft__min(x, high); }

static weft_status check(presenter *p, VkResult result, weft_error **error) {
    if (result == VK_ERROR_SURFACE_LOST_KHR)
        return weft__fail(error, WEFT_ERR_WINDOW_LOST, "vulkan: the window was closed");
    if (result == VK_ERROR_DEVICE_LOST) weft__vulkan_note(p->device, result);
    return weft__vulkan_check_device(p->device, result, "present", error);
}

// ---- What has the window's size ----

// Also waits for whatever else the engine has been given. `commands` may be NULL.
static void run(const presenter *p, VkCommandBuffer commands) {
    uint64_t serial = weft__vulkan_submit(p->device, p->engine, commands, (uint64_t[WEFT__VULKAN_MOST_ENGINES]){0});
    weft__vulkan_reached(p->device, p->engine, serial, true);
}

static void drop_images(presenter *p) {
    const weft__vulkan_driver *vk = &p->device->vk;
    if (p->has_presented) run(p, NULL); // a driver may present through commands of its own, which use the images
    p->has_presented = false;
    vk->DestroySwapchainKHR(p->device->handle, p->swapchain, NULL);
    vk->DestroyImage(p->device->handle, p->canvas, NULL);
    vk->FreeMemory(p->device->handle, p->memory, NULL);
    p->swapchain = NULL;
    p->canvas = NULL;
    p->memory = NULL;
}

static VkResult make_canvas(presenter *p) {
    const weft__vulkan_device *device = p->device;
    bool is_hdr = p->base.storage == WEFT_STORAGE_HALF4;
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = is_hdr ? VK_FORMAT_R16G16B16A16_SFLOAT : VK_FORMAT_R8G8B8A8_UNORM,
                              .extent = {p->info.imageExtent.width, p->info.imageExtent.height, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VkImage canvas; // a call that fails may leave anything in its result
    VkResult result = device->vk.CreateImage(device->handle, &info, NULL, &canvas);
    if (result) return result;
    p->canvas = canvas;
    VkMemoryRequirements needs;
    device->vk.GetImageMemoryRequirements(device->handle, p->canvas, &needs);
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                   __builtin_ctz(needs.memoryTypeBits)};
    for (uint32_t i = device->memory.memoryTypeCount; i--;)
        if (needs.memoryTypeBits >> i & 1 &&
            device->memory.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
            memory.memoryTypeIndex = i;
    VkDeviceMemory made;
    result = device->vk.AllocateMemory(device->handle, &memory, NULL, &made);
    if (result) return result;
    p->memory = made;
    return device->vk.BindImageMemory(device->handle, p->canvas, p->memory, 0);
}

// VK_NOT_READY for a window with no pixels.
static VkResult fit_to(presenter *p, uint32_t width, uint32_t height) {
    const weft__vulkan_device *device = p->device;
    VkSwapchainCreateInfoKHR *info = &p->info;
    if (p->swapchain && info->imageExtent.width == width && info->imageExtent.height == height) return VK_SUCCESS;
    drop_images(p);
    VkSurfaceCapabilitiesKHR can;
    VkResult result = device->vk.GetPhysicalDeviceSurfaceCapabilitiesKHR(device->physical, info->surface, &can);
    if (result) return result;
    // A window that cannot be made opaque would show the frames' alpha.
    if (!(can.supportedUsageFlags & info->imageUsage) || !(can.supportedCompositeAlpha & info->compositeAlpha))
        return VK_ERROR_INITIALIZATION_FAILED;
    info->imageExtent = (VkExtent2D){clamp(width, can.minImageExtent.width, can.maxImageExtent.width),
                                     clamp(height, can.minImageExtent.height, can.maxImageExtent.height)};
    if (!info->imageExtent.width || !info->imageExtent.height) return VK_NOT_READY;
    info->minImageCount =
        clamp(p->wanted_images, can.minImageCount, can.maxImageCount ? can.maxImageCount : UINT32_MAX);
    // Frames are upright, so on a screen that is turned the window system must turn them.
    info->preTransform = can.supportedTransforms & VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR
                             ? VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR
                             : can.currentTransform;
    uint32_t count = MOST_IMAGES;
    VkSwapchainKHR made;
    result = device->vk.CreateSwapchainKHR(device->handle, info, NULL, &made);
    if (result) return result;
    p->swapchain = made;
    result = device->vk.GetSwapchainImagesKHR(device->handle, made, &count, p->images);
    if (!result) result = make_canvas(p);
    if (result) drop_images(p);
    return result > 0 ? VK_ERROR_TOO_MANY_OBJECTS : result;
}

// ---- Frames ----

static const VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

static void change_layout(const presenter *p, VkImage image, uint32_t from, uint32_t to) {
    VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    NULL,
                                    TRANSFERS,
                                    TRANSFERS,
                                    from,
                                    to,
                                    UINT32_MAX,
                                    UINT32_MAX,
                                    image,
                                    whole};
    p->device->vk.CmdPipelineBarrier(p->commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                                     NULL, 0, NULL, 1, &barrier);
}

static VkResult record(presenter *p, const weft__vulkan_range *frame, uint32_t width, uint32_t height, VkImage image) {
    const uint32_t source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, target = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    const weft__vulkan_driver *vk = &p->device->vk;
    VkExtent2D size = p->info.imageExtent;
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkResult result = vk->BeginCommandBuffer(p->commands, &begin);
    if (result) return result;
    weft__vulkan_record_barrier(&(weft__vulkan_recorder){.device = p->device, .commands = p->commands});
    change_layout(p, p->canvas, VK_IMAGE_LAYOUT_UNDEFINED, target);
    if (width < size.width || height < size.height) {
        vk->CmdClearColorImage(p->commands, p->canvas, target, &(VkClearColorValue){{0, 0, 0, 1}}, 1, &whole);
        change_layout(p, p->canvas, target, target);
    }
    VkImageSubresourceLayers layer = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkBufferImageCopy copy = {frame->offset, width, height, layer,
                              .imageExtent = {weft__min(width, size.width), weft__min(height, size.height), 1}};
    vk->CmdCopyBufferToImage(p->commands, frame->buffer, p->canvas, target, 1, &copy);
    change_layout(p, p->canvas, target, source);
    change_layout(p, image, VK_IMAGE_LAYOUT_UNDEFINED, target);
    VkOffset3D corner = {(int32_t)size.width, (int32_t)size.height, 1};
    VkImageBlit blit = {layer, {[1] = corner}, layer, {[1] = corner}};
    vk->CmdBlitImage(p->commands, p->canvas, source, image, target, 1, &blit, VK_FILTER_NEAREST);
    change_layout(p, image, target, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    return vk->EndCommandBuffer(p->commands);
}

// A result above 0 is a frame that is missed, since the window is hidden.
static VkResult try_to_show(presenter *p, const weft__vulkan_range *frame, uint32_t width, uint32_t height) {
    weft__vulkan_device *device = p->device;
    uint32_t index = 0;
    VkResult result = device->failure ? device->failure : fit_to(p, p->window->width, p->window->height);
    if (!result)
        result = device->vk.AcquireNextImageKHR(device->handle, p->swapchain, ACQUIRE_NANOSECONDS, NULL, p->acquired,
                                                &index);
    if (result && result != VK_SUBOPTIMAL_KHR) return result;
    result = device->vk.WaitForFences(device->handle, 1, &p->acquired, true, UINT64_MAX);
    if (!result) result = device->vk.ResetFences(device->handle, 1, &p->acquired);
    if (!result) result = record(p, frame, width, height, p->images[index]);
    if (result) return result;
    run(p, p->commands);
    if (device->failure) return device->failure;
    VkPresentInfoKHR info = {VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, .swapchainCount = 1, .pSwapchains = &p->swapchain,
                             .pImageIndices = &index};
    pthread_mutex_lock(&p->engine->lock);
    result = device->vk.QueuePresentKHR(p->engine->queue, &info);
    pthread_mutex_unlock(&p->engine->lock);
    p->has_presented = true;
    return result;
}

// A window that changes size during both tries misses the frame.
static weft_status show(weft__presenter *base, const weft__allocation *frame, uint32_t width, uint32_t height,
                        weft_error **error) {
    presenter *p = (presenter *)base;
    for (int tries = 0; tries < 2; tries++) {
        VkResult result = try_to_show(p, frame->handle, width, height);
        if (result < 0) drop_images(p);
        if (result != VK_ERROR_OUT_OF_DATE_KHR) return check(p, result, error);
    }
    return WEFT_OK;
}

// ---- Lifetime ----

static void destroy(weft__presenter *base) {
    presenter *p = (presenter *)base;
    const weft__vulkan_device *device = p->device;
    drop_images(p);
    device->vk.DestroyFence(device->handle, p->acquired, NULL);
    device->vk.DestroyCommandPool(device->handle, p->pool, NULL);
    device->vk.DestroySurfaceKHR(device->vk.instance, p->info.surface, NULL);
    weft__free(p);
}

static bool make_surface(presenter *p) {
    const weft__vulkan_device *device = p->device;
    const weft__vulkan_driver *vk = &device->vk;
    const weft__window *window = p->window;
    VkXcbSurfaceCreateInfoKHR x11 = {VK_STRUCTURE_TYPE_XCB_SURFACE_CREATE_INFO_KHR, NULL, 0, window->connection,
                                     (uint32_t)window->handle};
    VkWaylandSurfaceCreateInfoKHR wayland = {VK_STRUCTURE_TYPE_WAYLAND_SURFACE_CREATE_INFO_KHR, NULL, 0,
                                             window->connection, weft__window_pointer(window)};
    VkSurfaceKHR surface;
    if (window->system == WEFT_WINDOW_X11
            ? !vk->CreateXcbSurfaceKHR || vk->CreateXcbSurfaceKHR(vk->instance, &x11, NULL, &surface)
            : !vk->CreateWaylandSurfaceKHR || vk->CreateWaylandSurfaceKHR(vk->instance, &wayland, NULL, &surface))
        return false;
    p->info.surface = surface;
    VkQueueFamilyProperties families[MOST_FAMILIES];
    vk->GetPhysicalDeviceQueueFamilyProperties(device->physical, &(uint32_t){MOST_FAMILIES}, families);
    VkBool32 can_present = false;
    return !vk->GetPhysicalDeviceSurfaceSupportKHR(device->physical, device->family, surface, &can_present) &&
           can_present && families[device->family].queueFlags & VK_QUEUE_GRAPHICS_BIT;
}

static bool choose_format(presenter *p, bool wants_hdr) {
    static const VkSurfaceFormatKHR wanted[] = {
        {VK_FORMAT_R16G16B16A16_SFLOAT, VK_COLOR_SPACE_EXTENDED_SRGB_LINEAR_EXT},
        {VK_FORMAT_B8G8R8A8_UNORM, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR},
        {VK_FORMAT_R8G8B8A8_UNORM, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR}};
    VkSurfaceFormatKHR formats[MOST_FORMATS];
    uint32_t count = MOST_FORMATS;
    if (p->device->vk.GetPhysicalDeviceSurfaceFormatsKHR(p->device->physical, p->info.surface, &count, formats) < 0)
        return false;
    for (size_t i = !wants_hdr; i < WEFT__COUNT_OF(wanted); i++)
        for (uint32_t k = 0; k < count; k++) {
            if (formats[k].format != wanted[i].format || formats[k].colorSpace != wanted[i].colorSpace) continue;
            p->info.imageFormat = wanted[i].format;
            p->info.imageColorSpace = wanted[i].colorSpace;
            p->base.storage = i ? WEFT_STORAGE_BYTE4 : WEFT_STORAGE_HALF4;
            return true;
        }
    return false;
}

// On Wayland, FIFO would wait forever for a hidden surface, so there the window itself keeps the pace.
static uint32_t choose_mode(const presenter *p) {
    uint32_t modes[MOST_MODES], count = MOST_MODES, best = VK_PRESENT_MODE_FIFO_KHR;
    if ((p->window->vsync && p->window->system == WEFT_WINDOW_X11) ||
        p->device->vk.GetPhysicalDeviceSurfacePresentModesKHR(p->device->physical, p->info.surface, &count, modes) < 0)
        return best;
    for (uint32_t i = 0; i < count; i++) {
        if (modes[i] == VK_PRESENT_MODE_MAILBOX_KHR) return modes[i];
        if (modes[i] == VK_PRESENT_MODE_IMMEDIATE_KHR) best = modes[i];
    }
    return best;
}

static weft_status start(presenter *p, const weft_swapchain_desc *desc, weft_error **error) {
    weft__vulkan_device *device = p->device;
    if (!make_surface(p) || !choose_format(p, desc->wants_hdr))
        return weft__fail(error, WEFT_ERR_UNSUPPORTED, "the Vulkan driver cannot draw in this window");
    p->info.presentMode = choose_mode(p);
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence made;
    VkResult result = device->vk.CreateFence(device->handle, &fence, NULL, &made);
    if (!result) p->acquired = made;
    if (!result)
        result = weft__vulkan_create_commands(device, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1, &p->pool, &p->commands);
    return check(p, result ? result : fit_to(p, desc->width, desc->height), error);
}

weft__presenter *weft__vulkan_presenter_create(weft__device *base, const weft__window *window,
                                               const weft_swapchain_desc *desc, weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    presenter *p = device->has_swapchains ? weft__allocate(sizeof *p) : NULL;
    if (!device->has_swapchains) weft__fail(error, WEFT_ERR_UNSUPPORTED, "the Vulkan device has no VK_KHR_swapchain");
    if (!p) {
        weft__fail_memory(error);
        return NULL;
    }
    *p = (presenter){{.show = show, .destroy = destroy},
                     device,
                     window,
                     &device->engines[device->engine_count - 1],
                     .wanted_images = desc->back_buffer_count};
    p->info = (VkSwapchainCreateInfoKHR){VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR, .imageArrayLayers = 1,
                                         .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                         .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR, .clipped = true};
    if (!start(p, desc, error)) return &p->base;
    destroy(&p->base);
    return NULL;
}
