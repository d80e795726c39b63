// The system's Embree, as if it had been built in another way. A function that is not here is found in the real one.
//
// $ODD_EMBREE is "maskless" or "culling". While $ODD_EMBREE_ALLOCATIONS is set, a build may allocate only that often.
#include "real.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static atomic_long allocations_left;
static atomic_bool is_rationed;

static bool is(const char *oddity) {
    const char *setting = getenv("ODD_EMBREE");
    return setting && !strcmp(setting, oddity);
}

static bool may_allocate(void *user, ssize_t bytes, bool is_done) {
    (void)user, (void)is_done;
    return bytes <= 0 || !is_rationed || allocations_left-- > 0;
}

EXPORT RTCDevice rtcNewDevice(const char *config) {
    RTCDevice device = RTC(NewDevice)(config);
    RTC(SetDeviceMemoryMonitorFunction)(device, may_allocate, NULL);
    return device;
}

EXPORT void rtcCommitScene(RTCScene scene) {
    const char *ration = getenv("ODD_EMBREE_ALLOCATIONS");
    allocations_left = ration ? strtol(ration, NULL, 10) : 0;
    is_rationed = ration;
    RTC(CommitScene)(scene);
    is_rationed = false;
}

EXPORT ssize_t rtcGetDeviceProperty(RTCDevice device, enum RTCDeviceProperty prop) {
    if (prop == RTC_DEVICE_PROPERTY_RAY_MASK_SUPPORTED && is("maskless")) return 0;
    if (prop == RTC_DEVICE_PROPERTY_BACKFACE_CULLING_ENABLED && is("culling")) return 1;
    return RTC(GetDeviceProperty)(device, prop);
}

EXPORT void rtcSetGeometryMask(RTCGeometry geometry, unsigned int mask) {
    RTC(SetGeometryMask)(geometry, is("maskless") ? ~0U : mask);
}
