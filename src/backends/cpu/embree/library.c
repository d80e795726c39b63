// Finding Embree, and whether that build of it will do.
#include "backends/cpu/embree/embree.h"

#include "base/library.h"
#include "base/number.h"
#include "base/system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const weft__symbol symbols[] = {
#define FUNCTION(result, name, parameters) {"rtc" #name, offsetof(weft__embree, name), false},
#include "backends/cpu/embree/api.def"
#undef FUNCTION
    {"rtcIntersect1", offsetof(weft__embree, intersect.one), false},
    {"rtcOccluded1", offsetof(weft__embree, occluded.one), false},
};

static bool has(const weft__embree *embree, uint32_t property) {
    return embree->GetDeviceProperty(embree->device, property);
}

// What keeps Weft from using it, or NULL.
static const char *fault_of(const weft__embree *embree) {
    if (embree->version != 3 && embree->version != 4) return "is neither Embree 3 nor Embree 4";
    return has(embree, RTC_DEVICE_PROPERTY_USER_GEOMETRY_SUPPORTED) ? NULL : "was built without user geometries";
}

static weft_status bind_packets(weft__embree *embree, const weft_dynamic_module *library, weft_error **error) {
    embree->width = has(embree, RTC_DEVICE_PROPERTY_NATIVE_RAY16_SUPPORTED)  ? 16
                    : has(embree, RTC_DEVICE_PROPERTY_NATIVE_RAY8_SUPPORTED) ? 8
                    : has(embree, RTC_DEVICE_PROPERTY_NATIVE_RAY4_SUPPORTED) ? 4
                                                                             : 1;
    if (embree->width == 1) return WEFT_OK;
    char intersect[32], occluded[32];
    snprintf(intersect, sizeof intersect, "rtcIntersect%u", embree->width);
    snprintf(occluded, sizeof occluded, "rtcOccluded%u", embree->width);
    const weft__symbol packets[] = {{intersect, offsetof(weft__embree, intersect.packet), false},
                                    {occluded, offsetof(weft__embree, occluded.packet), false}};
    return weft__library_bind(library, packets, WEFT__COUNT_OF(packets), embree, error);
}

static weft_status start(weft__embree *embree, const weft_dynamic_module *library, const char *settings,
                         weft_error **error) {
    weft_status status = weft__library_bind(library, symbols, WEFT__COUNT_OF(symbols), embree, error);
    if (status) return status;
    embree->device = embree->NewDevice(settings);
    if (!embree->device)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "it did not start (RTCError %u)", embree->GetDeviceError(NULL));
    embree->version = (uint32_t)embree->GetDeviceProperty(embree->device, RTC_DEVICE_PROPERTY_VERSION_MAJOR);
    const char *fault = fault_of(embree);
    return fault ? weft__fail(error, WEFT_ERR_NOT_FOUND, "it %s", fault) : bind_packets(embree, library, error);
}

static weft__embree *open_file(const char *file, const char *settings, weft_error **error) {
    weft_error *cause = NULL;
    weft__embree *embree = weft__allocate(sizeof *embree);
    weft__float_mode mode = weft__float_mode_enter(); // which its threads inherit
    weft_dynamic_module *library = embree ? weft__library_open(file, &cause) : NULL;
    if (library) start(embree, library, settings, &cause);
    weft__float_mode_leave(mode);
    weft_dynamic_module_release(library);
    if (!embree) weft__fail_memory(&cause);
    if (!weft__fail_with(error, cause)) return embree;
    weft__embree_close(embree);
    return NULL;
}

// A wrong setting is an invalid argument, so that it is no reason to take another device.
static weft__embree *open_named(const char *file, const char *settings, weft_error **error) {
    weft_error *cause = NULL;
    weft__embree *embree = open_file(file, settings, &cause);
    if (!embree)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "WEFT_EMBREE names %s, which Weft cannot use: %s", file,
                   weft_error_message(cause));
    weft_error_release(cause);
    return embree;
}

const char *weft__embree_named(void) { return weft__setting("WEFT_EMBREE"); }

static weft__embree *open_any(const weft__search *search, weft__x86_level level, uint32_t thread_count,
                              weft_error **error) {
    static const char *const files[] = {"libembree4.so.4", "libembree3.so.3"};
    static const char *const limits[] = {
        [X86_SSE4] = ",max_isa=sse4.2", [X86_AVX2] = ",max_isa=avx2", [X86_AVX512] = ""};
    char settings[64], path[PATH_MAX];
    snprintf(settings, sizeof settings, "threads=%u%s", thread_count, limits[level]);
    const char *named = weft__embree_named();
    if (named) return open_named(named, settings, error);
    weft__embree *embree = NULL;
    for (size_t i = 0; !embree && search->program_directory && i < WEFT__COUNT_OF(files); i++)
        if (snprintf(path, sizeof path, "%s/%s", search->program_directory, files[i]) < PATH_MAX)
            embree = open_file(path, settings, NULL);
    for (size_t i = 0; !embree && i < WEFT__COUNT_OF(files); i++) embree = open_file(files[i], settings, NULL);
    if (!embree) weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no Embree that Weft can use");
    return embree;
}

weft__embree *weft__embree_open(const weft__search *search, weft__x86_level level, uint32_t thread_count,
                                weft_error **error) {
    weft__embree *embree = open_any(search, level, thread_count, error);
    if (embree)
        embree->meet_patch =
            level >= X86_AVX2 && embree->width != 4 ? weft__embree_meet_patch_avx2 : weft__embree_meet_patch;
    return embree;
}

void weft__embree_close(weft__embree *embree) {
    if (embree && embree->device) embree->ReleaseDevice(embree->device);
    weft__free(embree);
}
