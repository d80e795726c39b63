// Submitting to the device's own queues, and fences, which are points on their timelines.
#include "backends/vulkan/device.h"

#include <time.h>

enum {
    // A wait polls for this long and then sleeps. Waking takes tens of microseconds, which only a short wait would
    // notice.
    POLL_NANOSECONDS = 2000000,
    ISSUE_POLL_NANOSECONDS = 100000,
    // Then it looks this often whether the device has failed, since not every driver wakes those who wait on a lost
    // one.
    SLEEP_NANOSECONDS = 200000000,
    // A driver may lack the memory even to wait. The work goes on meanwhile, so it is asked again for some seconds.
    REFUSAL_NANOSECONDS = 1000000,
    MOST_REFUSALS = 10000,
};

VkResult weft__vulkan_note(weft__vulkan_device *device, VkResult result) {
    VkResult none = VK_SUCCESS;
    if (result < 0) atomic_compare_exchange_strong(&device->failure, &none, result);
    return device->failure;
}

weft_status weft__vulkan_check_device(const weft__vulkan_device *device, VkResult result, const char *action,
                                      weft_error **error) {
    VkResult failure = device->failure;
    if (!failure || failure == VK_ERROR_DEVICE_LOST)
        return weft__vulkan_check(failure ? failure : result, action, error);
    return weft__fail(
        error, WEFT_ERR_DEVICE,
        "vulkan: cannot %s: queued work was dropped, since %s (VkResult %d); release the device and open it again",
        action, weft__vulkan_words_for(failure), failure);
}

weft_status weft__vulkan_fail_overrun(weft_error **error) {
    return weft__fail_past(
        error, WEFT_CAP_MAX_LOOP_TURNS, WEFT__VULKAN_LOOP_CAP,
        "vulkan: a kernel's results are wrong, since the driver cut short loops that took many turns");
}

// ---- Engines ----

VkResult weft__vulkan_engines_open(weft__vulkan_device *device) {
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    for (uint32_t i = 0; i < device->engine_count; i++) {
        weft__vulkan_engine *engine = &device->engines[i];
        VkSemaphore timeline;
        VkResult result = device->vk.CreateSemaphore(device->handle, &info, NULL, &timeline);
        if (result) return result;
        engine->timeline = timeline;
        pthread_mutex_init(&engine->lock, NULL);
        device->vk.GetDeviceQueue(device->handle, device->family, i, &engine->queue);
    }
    return VK_SUCCESS;
}

void weft__vulkan_engines_close(weft__vulkan_device *device) {
    for (uint32_t i = 0; i < device->engine_count && device->engines[i].timeline; i++) {
        device->vk.DestroySemaphore(device->handle, device->engines[i].timeline, NULL);
        pthread_mutex_destroy(&device->engines[i].lock);
    }
}

uint64_t weft__vulkan_submit(weft__vulkan_device *device, weft__vulkan_engine *engine, VkCommandBuffer commands,
                             const uint64_t waits[WEFT__VULKAN_MOST_ENGINES]) {
    VkSemaphore timelines[WEFT__VULKAN_MOST_ENGINES];
    VkFlags stages[WEFT__VULKAN_MOST_ENGINES];
    uint64_t values[WEFT__VULKAN_MOST_ENGINES], serial;
    uint32_t count = 0;
    for (uint32_t i = 0; i < device->engine_count; i++) {
        if (!waits[i]) continue;
        timelines[count] = device->engines[i].timeline;
        stages[count] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        // An old event's serial may lie further back than maxTimelineSemaphoreValueDifference.
        uint64_t finished = device->engines[i].finished;
        values[count++] = waits[i] > finished ? waits[i] : finished;
    }
    VkTimelineSemaphoreSubmitInfo points = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, count, values, 1, &serial};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         &points,
                         count,
                         timelines,
                         stages,
                         commands != NULL,
                         &commands,
                         1,
                         &engine->timeline};
    pthread_mutex_lock(&engine->lock);
    serial = engine->submitted + 1;
    VkResult result = device->failure;
    if (!result) result = device->vk.QueueSubmit(engine->queue, 1, &info, NULL);
    if (!result) engine->submitted = serial;
    pthread_mutex_unlock(&engine->lock);
    return weft__vulkan_note(device, result) && result ? 0 : serial;
}

// VK_NOT_READY until the engine has reached the serial, or has stopped for good.
static VkResult poll(weft__vulkan_device *device, weft__vulkan_engine *engine, uint64_t serial) {
    uint64_t known = engine->finished, now = 0;
    if (known >= serial) return VK_SUCCESS;
    VkResult result = device->vk.GetSemaphoreCounterValue(device->handle, engine->timeline, &now);
    if (result) return result;
    // Some drivers show a lost device only by setting its timelines to the end.
    if (now == UINT64_MAX) return VK_ERROR_DEVICE_LOST;
    while (known < now && !atomic_compare_exchange_weak(&engine->finished, &known, now)) continue;
    // After any other failure, what was submitted still runs, and uses its memory.
    return now >= serial || device->failure == VK_ERROR_DEVICE_LOST ? VK_SUCCESS : VK_NOT_READY;
}

bool weft__vulkan_reached(weft__vulkan_device *device, weft__vulkan_engine *engine, uint64_t serial, bool wait) {
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &engine->timeline, &serial};
    uint64_t deadline = 0;
    for (int refusals = 0;;) {
        VkResult result = poll(device, engine, serial);
        if (!result) return true;
        if (result == VK_NOT_READY && wait && (device->base.is_software || !weft__spin(&deadline, POLL_NANOSECONDS)))
            result = device->vk.WaitSemaphores(device->handle, &info, SLEEP_NANOSECONDS);
        if (result == VK_ERROR_DEVICE_LOST || (result < 0 && ++refusals == MOST_REFUSALS))
            return weft__vulkan_note(device, result);
        if (!wait) return false;
        if (result < 0) nanosleep(&(struct timespec){.tv_nsec = REFUSAL_NANOSECONDS}, NULL);
    }
}

// ---- Fences ----

// Whoever sees `is_issued` may destroy the fence at once.
void weft__vulkan_fence_issue(weft__vulkan_device *device, weft__fence *fence, weft__vulkan_engine *engine,
                              uint64_t serial) {
    fence->engine = engine;
    fence->serial = serial;
    pthread_mutex_lock(&device->fence_lock);
    fence->is_issued = true;
    pthread_cond_broadcast(&device->fence_issued);
    pthread_mutex_unlock(&device->fence_lock);
}

void weft__vulkan_fence_wait_for_issue(weft__vulkan_device *device, weft__fence *fence) {
    uint64_t deadline = 0;
    while (!fence->is_issued) {
        if (!device->base.is_software && weft__spin(&deadline, ISSUE_POLL_NANOSECONDS)) continue;
        pthread_mutex_lock(&device->fence_lock);
        if (!fence->is_issued) pthread_cond_wait(&device->fence_issued, &device->fence_lock);
        pthread_mutex_unlock(&device->fence_lock);
    }
}

weft__fence *weft__vulkan_fence_create(weft__device *base, bool timed, weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    if (timed && !device->timestamp_bits) {
        weft__fail_lacking(error, WEFT_CAP_TIMESTAMPS, "an event is to be timed");
        return NULL;
    }
    weft__fence *fence = weft__allocate(sizeof *fence);
    if (!fence) weft__fail_memory(error);
    if (!fence || !timed) return fence;
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = 1};
    VkResult result = device->vk.CreateQueryPool(device->handle, &info, NULL, &fence->timestamp);
    if (!weft__vulkan_check(result, "create an event", error)) return fence;
    weft__free(fence);
    return NULL;
}

void weft__vulkan_fence_destroy(weft__device *base, weft__fence *fence) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    if (fence->timestamp) device->vk.DestroyQueryPool(device->handle, fence->timestamp, NULL);
    weft__free(fence);
}

bool weft__vulkan_fence_passed(weft__device *base, weft__fence *fence) {
    return fence->is_issued && weft__vulkan_reached(weft__vulkan_device_of(base), fence->engine, fence->serial, false);
}

weft_status weft__vulkan_fence_wait(weft__device *base, weft__fence *fence, weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    weft__vulkan_fence_wait_for_issue(device, fence);
    weft__vulkan_reached(device, fence->engine, fence->serial, true);
    if (fence->follows_overrun) return weft__vulkan_fail_overrun(error);
    return weft__vulkan_check_device(device, VK_SUCCESS, "finish the stream's work", error);
}

static VkResult read_clock(const weft__vulkan_device *device, const weft__fence *fence, uint64_t *ticks) {
    VkResult result = device->vk.GetQueryPoolResults(device->handle, fence->timestamp, 0, 1, sizeof *ticks, ticks,
                                                     sizeof *ticks, VK_QUERY_RESULT_64_BIT);
    return result == VK_NOT_READY ? VK_ERROR_DEVICE_LOST : result;
}

weft_status weft__vulkan_fence_elapsed(weft__device *base, weft__fence *start, weft__fence *end, double *milliseconds,
                                       weft_error **error) {
    weft__vulkan_device *device = weft__vulkan_device_of(base);
    uint64_t from = 0, to = 0;
    VkResult result = device->failure;
    if (!result) result = read_clock(device, start, &from);
    if (!result) result = read_clock(device, end, &to);
    uint32_t spare_bits = 64 - device->timestamp_bits; // the clock wraps at its own width
    int64_t ticks = (int64_t)((to - from) << spare_bits) >> spare_bits;
    *milliseconds = (double)ticks * device->limits.timestampPeriod * 1e-6;
    if (result == VK_ERROR_DEVICE_LOST) weft__vulkan_note(device, result);
    return weft__vulkan_check_device(device, result, "read the device's clock", error);
}
