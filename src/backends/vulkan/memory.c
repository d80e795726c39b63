// Memory. The driver's allocations are slow and few, so Weft takes blocks, lays one buffer over each, and parts them
// out. A large allocation has a block of its own, so that a small one can never keep a large block from being freed.
#include "backends/vulkan/device.h"

#include <string.h>

enum {
    ALIGNMENT = WEFT__ALLOCATION_ALIGNMENT,
    LEAST_BLOCK = 2 << 20, // a pool doubles with each block, up to the most
    MOST_BLOCK = 256 << 20,
    LARGE_SIZE = 32 << 20,
    KEPT_SHARE = 16,         // idle blocks are kept while they are below this share of the device's memory
    SPARED_ALLOCATIONS = 64, // of the driver's, for swapchains and for the host program
    MOST_LOOKS = 16,         // in a bin whose ranges may be too small
};

typedef weft__vulkan_range range;

typedef struct weft__vulkan_block {
    weft__vulkan_pool *pool;
    VkDeviceMemory memory;
    uint64_t size;
    uint32_t heap;
} block;

// ---- Free ranges ----

static uint32_t bin_of(uint64_t size) { return 63 - (uint32_t)__builtin_clzll(size); }

static bool is_whole(const range *r) { return !r->before && !r->after; }

static void enter_bin(weft__vulkan_device *device, range *r) {
    r->link = &r->block->pool->bins[bin_of(r->size)];
    r->next = *r->link;
    if (r->next) r->next->link = &r->next;
    *r->link = r;
    if (is_whole(r)) device->idle_bytes += r->size;
}

static void leave_bin(weft__vulkan_device *device, range *r) {
    *r->link = r->next;
    if (r->next) r->next->link = r->link;
    r->link = NULL;
    if (is_whole(r)) device->idle_bytes -= r->size;
}

static range *find_free(const weft__vulkan_pool *pool, uint64_t size, uint64_t most) {
    for (uint32_t bin = bin_of(size); bin <= bin_of(most); bin++) {
        range *r = pool->bins[bin];
        for (int look = 0; r && look < MOST_LOOKS; look++, r = r->next)
            if (r->size >= size && r->size <= most) return r;
    }
    return NULL;
}

static void advance(range *r, uint64_t size) {
    r->offset += size;
    r->address += size;
    r->size -= size;
    if (r->mapped) r->mapped += size;
}

// With no memory to describe the rest, the range stays whole.
static void split(weft__vulkan_device *device, range *r, uint64_t size) {
    range *rest = r->size > size ? weft__allocate(sizeof *rest) : NULL;
    if (!rest) return;
    *rest = *r;
    advance(rest, size);
    rest->before = r;
    if (r->after) r->after->before = rest;
    r->after = rest;
    r->size = size;
    enter_bin(device, rest);
}

static void absorb_next(range *r) {
    range *next = r->after;
    r->size += next->size;
    r->after = next->after;
    if (r->after) r->after->before = r;
    weft__free(next);
}

// ---- Blocks ----

static void free_block(weft__vulkan_device *device, range *whole) {
    block *b = whole->block;
    device->vk.DestroyBuffer(device->handle, whole->buffer, NULL);
    device->vk.FreeMemory(device->handle, b->memory, NULL);
    device->heap_use[b->heap] -= b->size;
    device->block_count -= b->memory != NULL;
    b->pool->size -= b->size;
    weft__free(b);
    weft__free(whole);
}

static void free_idle_blocks(weft__vulkan_device *device) {
    for (weft__vulkan_pool *pool = device->pools; pool < device->pools + WEFT__COUNT_OF(device->pools); pool++) {
        for (uint32_t bin = 0; bin < WEFT__VULKAN_BINS; bin++) {
            for (range *r = pool->bins[bin], *next; r; r = next) {
                next = r->next;
                if (!is_whole(r)) continue;
                leave_bin(device, r);
                free_block(device, r);
            }
        }
    }
}

enum { MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT };

// Types are listed with the plainest first.
static VkResult back_with(weft__vulkan_device *device, range *whole, const VkMemoryRequirements *needs, VkFlags flags) {
    const VkMemoryType *types = device->memory.memoryTypes;
    uint32_t type = 0;
    while (type < device->memory.memoryTypeCount &&
           !(needs->memoryTypeBits >> type & 1 && (types[type].propertyFlags & flags) == flags))
        type++;
    if (type == device->memory.memoryTypeCount) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    // A driver might promise more than its heap has.
    uint32_t heap = types[type].heapIndex;
    if (device->heap_use[heap] + needs->size > device->memory.memoryHeaps[heap].size)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;

    VkMemoryAllocateFlagsInfo addressed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressed, needs->size, type};
    VkDeviceMemory memory;
    VkResult result = device->vk.AllocateMemory(device->handle, &info, NULL, &memory);
    if (result) return result;
    block *b = whole->block;
    *b = (block){b->pool, memory, needs->size, heap};
    device->heap_use[heap] += b->size;
    device->block_count++;
    b->pool->size += b->size;
    if ((types[type].propertyFlags & MAPPABLE) != MAPPABLE) return VK_SUCCESS;
    void *mapped;
    result = device->vk.MapMemory(device->handle, memory, 0, needs->size, 0, &mapped);
    if (!result) whole->mapped = mapped;
    return flags & MAPPABLE ? result : VK_SUCCESS; // a buffer is mapped only to spare it staging
}

static VkResult fill_block(weft__vulkan_device *device, range *whole, weft__vulkan_memory_kind kind) {
    static const VkFlags best[] = {[MEMORY_DEVICE] = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                   [MEMORY_ARGUMENTS] = MAPPABLE | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                   [MEMORY_STAGING] = MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = whole->size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    if (device->has_ray_queries)
        info.usage |= VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
                      VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
    VkBuffer buffer;
    VkResult result = device->vk.CreateBuffer(device->handle, &info, NULL, &buffer);
    if (result) return result;
    whole->buffer = buffer;
    VkMemoryRequirements needs;
    device->vk.GetBufferMemoryRequirements(device->handle, buffer, &needs);
    result = back_with(device, whole, &needs, best[kind]);
    if (!whole->block->memory && kind != MEMORY_DEVICE) result = back_with(device, whole, &needs, MAPPABLE);
    if (!result) result = device->vk.BindBufferMemory(device->handle, buffer, whole->block->memory, 0);
    if (result) return result;
    whole->address = device->vk.GetBufferDeviceAddress(
        device->handle, &(VkBufferDeviceAddressInfo){VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer});
    advance(whole, weft__align_up(whole->address, ALIGNMENT) - whole->address);
    whole->size -= whole->size % ALIGNMENT;
    return VK_SUCCESS;
}

// `size` includes room for aligning.
static VkResult add_block(weft__vulkan_device *device, weft__vulkan_pool *pool, weft__vulkan_memory_kind kind,
                          uint64_t size, range **made) {
    if (size > device->max_allocation) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (device->block_count + SPARED_ALLOCATIONS >= device->limits.maxMemoryAllocationCount)
        return VK_ERROR_TOO_MANY_OBJECTS;
    range *whole = weft__allocate(sizeof *whole);
    block *b = whole ? weft__allocate(sizeof *b) : NULL;
    if (!b) {
        weft__free(whole);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    b->pool = pool;
    *whole = (range){.block = b, .size = size};
    VkResult result = fill_block(device, whole, kind);
    if (result)
        free_block(device, whole);
    else
        *made = whole;
    return result;
}

// Where memory is short, blocks shrink by halves. One for each buffer would soon use up the driver's allocations.
static VkResult grow(weft__vulkan_device *device, weft__vulkan_pool *pool, weft__vulkan_memory_kind kind, uint64_t size,
                     range **made) {
    uint64_t tight = size + ALIGNMENT, roomy = pool->size < MOST_BLOCK ? pool->size : MOST_BLOCK;
    if (pool == &device->pools[MEMORY_KIND_COUNT] || roomy < tight) roomy = tight;
    roomy = weft__align_up(roomy, LEAST_BLOCK);
    if (!add_block(device, pool, kind, roomy, made)) return VK_SUCCESS;
    free_idle_blocks(device);
    for (roomy /= 2; roomy >= tight + ALIGNMENT; roomy /= 2)
        if (!add_block(device, pool, kind, roomy, made)) return VK_SUCCESS;
    return add_block(device, pool, kind, tight, made);
}

// ---- Allocations ----

VkResult weft__vulkan_take(weft__vulkan_device *device, weft__vulkan_memory_kind kind, uint64_t size, range **taken) {
    if (size > device->memory_size) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    size = weft__align_up(size, ALIGNMENT);
    bool is_large = kind == MEMORY_DEVICE && size >= LARGE_SIZE;
    weft__vulkan_pool *pool = &device->pools[is_large ? MEMORY_KIND_COUNT : kind];
    pthread_mutex_lock(&device->memory_lock);
    range *r = find_free(pool, size, is_large ? size + size / 8 : UINT64_MAX);
    VkResult result = VK_SUCCESS;
    if (r)
        leave_bin(device, r);
    else
        result = grow(device, pool, kind, size, &r);
    if (r && !is_large) split(device, r, size);
    pthread_mutex_unlock(&device->memory_lock);
    *taken = r;
    return result;
}

void weft__vulkan_give_back(weft__vulkan_device *device, range *r) {
    if (!r) return;
    pthread_mutex_lock(&device->memory_lock);
    if (r->after && r->after->link) {
        leave_bin(device, r->after);
        absorb_next(r);
    }
    if (r->before && r->before->link) {
        r = r->before;
        leave_bin(device, r);
        absorb_next(r);
    }
    if (is_whole(r) && device->idle_bytes + r->size > device->memory_size / KEPT_SHARE)
        free_block(device, r);
    else
        enter_bin(device, r);
    pthread_mutex_unlock(&device->memory_lock);
}

void weft__vulkan_trim(weft__vulkan_device *device) {
    pthread_mutex_lock(&device->memory_lock);
    free_idle_blocks(device);
    pthread_mutex_unlock(&device->memory_lock);
}

weft_status weft__vulkan_allocate(weft__device *base, uint64_t size, const void *data, weft__allocation *allocation,
                                  weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    range *r = NULL;
    VkResult result = device->failure;
    if (!result) result = weft__vulkan_take(device, MEMORY_DEVICE, size, &r);
    if (!r) return weft__vulkan_check_device(device, result, "allocate memory", error);
    *allocation = (weft__allocation){.address = r->address, .size = size, .handle = r};
    if (data && r->mapped) memcpy(r->mapped, data, size);
    weft_status status = data && !r->mapped ? weft__vulkan_send(device, allocation, data, error) : WEFT_OK;
    if (status) weft__vulkan_give_back(device, r);
    return status;
}

void weft__vulkan_deallocate(weft__device *base, const weft__allocation *allocation) {
    weft__vulkan_give_back(weft__vulkan_device_of(base), allocation->handle);
}
