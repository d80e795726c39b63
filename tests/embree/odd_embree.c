// The system's Embree, as if it had been built in another way. A function that is not here is found in the real one.
//
// $ODD_EMBREE is "maskless" or "without user geometries". While $ODD_EMBREE_ALLOCATIONS is set, a build may allocate
// only that often. It also counts single rays.
#include "real.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static atomic_long allocations_left, traversals;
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

static void begin_rationing(void) {
    const char *ration = getenv("ODD_EMBREE_ALLOCATIONS");
    allocations_left = ration ? strtol(ration, NULL, 10) : 0;
    is_rationed = ration;
}

EXPORT void *rtcBuildBVH(const struct RTCBuildArguments *args) {
    begin_rationing();
    void *root = RTC(BuildBVH)(args);
    is_rationed = false;
    return root;
}

EXPORT void rtcCommitScene(RTCScene scene) {
    begin_rationing();
    RTC(CommitScene)(scene);
    is_rationed = false;
}

EXPORT ssize_t rtcGetDeviceProperty(RTCDevice device, enum RTCDeviceProperty prop) {
    if (prop == RTC_DEVICE_PROPERTY_RAY_MASK_SUPPORTED && is("maskless")) return 0;
    if (prop == RTC_DEVICE_PROPERTY_USER_GEOMETRY_SUPPORTED && is("without user geometries")) return 0;
    return RTC(GetDeviceProperty)(device, prop);
}

EXPORT void rtcSetGeometryMask(RTCGeometry geometry, unsigned int mask) {
    RTC(SetGeometryMask)(geometry, is("maskless") ? ~0U : mask);
}

EXPORT long count_traversals(void) { return traversals; }

// rtcIntersect1, under another name in C, since the versions give its three pointers different types.
EXPORT void intersect_one(void *scene, void *first, void *second) __asm__("rtcIntersect1");

void intersect_one(void *scene, void *first, void *second) {
    static __typeof__(rtcIntersect1) *_Atomic real;
    if (!real) real = RTC(Intersect1);
    traversals++;
    real(scene, first, second);
}
