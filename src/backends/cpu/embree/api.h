// The little that Weft uses of Embree 3 and 4, under Embree's own names, so that building needs neither's headers.
// tests/embree compares this with the real ones.
#ifndef WEFT_BACKENDS_CPU_EMBREE_API_H
#define WEFT_BACKENDS_CPU_EMBREE_API_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// NOLINTBEGIN(readability-identifier-naming)
typedef struct RTCDeviceTy *RTCDevice;
typedef struct RTCSceneTy *RTCScene;
typedef struct RTCGeometryTy *RTCGeometry;
typedef struct RTCBVHTy *RTCBVH;
typedef struct RTCThreadLocalAllocatorTy *RTCThreadLocalAllocator;

enum {
    RTC_DEVICE_PROPERTY_VERSION_MAJOR = 1,
    RTC_DEVICE_PROPERTY_NATIVE_RAY4_SUPPORTED = 32,
    RTC_DEVICE_PROPERTY_NATIVE_RAY8_SUPPORTED = 33,
    RTC_DEVICE_PROPERTY_NATIVE_RAY16_SUPPORTED = 34,
    RTC_DEVICE_PROPERTY_USER_GEOMETRY_SUPPORTED = 100,

    RTC_ERROR_OUT_OF_MEMORY = 4,

    RTC_GEOMETRY_TYPE_USER = 120,

    RTC_BUILD_QUALITY_LOW = 0,
    RTC_BUILD_QUALITY_MEDIUM = 1,
};

typedef struct RTCBounds {
    _Alignas(16) float lower_x;
    float lower_y, lower_z, align0, upper_x, upper_y, upper_z, align1;
} RTCBounds;

typedef struct RTCRay {
    _Alignas(16) float org_x;
    float org_y, org_z, tnear, dir_x, dir_y, dir_z, time, tfar;
    uint32_t mask, id, flags;
} RTCRay;

// A packet of N rays has the members of RTCRay and then those of RTCHit, each as an array of N.
typedef struct RTCHit {
    _Alignas(16) float Ng_x;
    float Ng_y, Ng_z, u, v;
    uint32_t primID, geomID, instID[1];
} RTCHit;

typedef struct RTCBoundsFunctionArguments {
    void *geometryUserPtr;
    uint32_t primID, timeStep;
    RTCBounds *bounds_o;
} RTCBoundsFunctionArguments;

// The arguments of an occlusion callback are laid out alike.
typedef struct RTCIntersectFunctionNArguments {
    int *valid;
    void *geometryUserPtr;
    uint32_t primID;
    void *context, *rayhit;
    uint32_t N, geomID;
} RTCIntersectFunctionNArguments;

typedef void (*RTCBoundsFunction)(const RTCBoundsFunctionArguments *);
typedef void (*RTCIntersectFunctionN)(const RTCIntersectFunctionNArguments *);
typedef RTCIntersectFunctionN RTCOccludedFunctionN;

typedef struct RTCBuildPrimitive {
    _Alignas(32) float lower_x;
    float lower_y, lower_z;
    uint32_t geomID;
    float upper_x, upper_y, upper_z;
    uint32_t primID;
} RTCBuildPrimitive;

typedef void *(*RTCCreateNodeFunction)(RTCThreadLocalAllocator, uint32_t, void *);
typedef void (*RTCSetNodeChildrenFunction)(void *, void **, uint32_t, void *);
typedef void (*RTCSetNodeBoundsFunction)(void *, const RTCBounds **, uint32_t, void *);
typedef void *(*RTCCreateLeafFunction)(RTCThreadLocalAllocator, const RTCBuildPrimitive *, size_t, void *);

typedef struct RTCBuildArguments {
    size_t byteSize;
    uint32_t buildQuality, buildFlags, maxBranchingFactor, maxDepth, sahBlockSize, minLeafSize, maxLeafSize;
    float traversalCost, intersectionCost;
    RTCBVH bvh;
    RTCBuildPrimitive *primitives;
    size_t primitiveCount, primitiveArrayCapacity;
    RTCCreateNodeFunction createNode;
    RTCSetNodeChildrenFunction setNodeChildren;
    RTCSetNodeBoundsFunction setNodeBounds;
    RTCCreateLeafFunction createLeaf;
    void *splitPrimitive, *buildProgress, *userPtr;
} RTCBuildArguments;

// Members called spare stand for those that some builds of Embree add.

// ---- Embree 3 ----

enum { RTC_INTERSECT_CONTEXT_FLAG_COHERENT = 1 };

typedef struct RTCIntersectContext {
    uint32_t flags;
    void *filter;
    uint32_t instID[1], spare;
} RTCIntersectContext;

// ---- Embree 4 ----

enum {
    RTC_RAY_QUERY_FLAG_COHERENT = 1 << 16,
};

typedef struct RTCRayQueryContext {
    uint32_t instID[1], spare;
} RTCRayQueryContext;

// RTCOccludedArguments is laid out alike.
typedef struct RTCIntersectArguments {
    uint32_t flags, feature_mask;
    RTCRayQueryContext *context;
    void *filter;
    RTCIntersectFunctionN intersect;
    float spare;
} RTCIntersectArguments;
// NOLINTEND(readability-identifier-naming)

#endif
