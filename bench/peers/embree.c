#include "peers/embree.h"

#include "bench.h"

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#define LIBRARY "libembree4.so.4"
#elif __has_include(<embree3/rtcore.h>)
#include <embree3/rtcore.h>
#define LIBRARY "libembree3.so.3"
#endif

#ifdef LIBRARY
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK = 1024 }; // rays that a thread takes at a time

// clang-format off
#define FUNCTIONS(F)                                                                                                   \
    F(rtcNewDevice) F(rtcReleaseDevice) F(rtcGetDeviceError) F(rtcGetDeviceProperty) F(rtcNewScene)                    \
    F(rtcSetSceneFlags) F(rtcCommitScene) F(rtcReleaseScene) F(rtcNewGeometry) F(rtcSetSharedGeometryBuffer)           \
    F(rtcCommitGeometry) F(rtcAttachGeometry) F(rtcReleaseGeometry)                                                    \
    F(rtcIntersect1) F(rtcIntersect4) F(rtcIntersect8) F(rtcIntersect16)
// clang-format on

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
    RTCDevice device;
    int width; // of the widest packet that it has code for
} embree;

const char *embree_load(uint32_t thread_count, const char **reason) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library) {
        *reason = LIBRARY " is not installed";
        return NULL;
    }
#define BIND(name) memcpy(&embree.name, &(void *){dlsym(library, #name)}, sizeof embree.name);
    FUNCTIONS(BIND)
    char settings[32];
    snprintf(settings, sizeof settings, "threads=%u", thread_count);
    embree.device = embree.rtcNewDevice(settings);
    if (!embree.device) die("Embree did not start");
    embree.width = embree.rtcGetDeviceProperty(embree.device, RTC_DEVICE_PROPERTY_NATIVE_RAY16_SUPPORTED)  ? 16
                   : embree.rtcGetDeviceProperty(embree.device, RTC_DEVICE_PROPERTY_NATIVE_RAY8_SUPPORTED) ? 8
                                                                                                           : 4;
    return LIBRARY;
}

void embree_unload(void) { embree.rtcReleaseDevice(embree.device); }

embree_scene *embree_build(const triangle_mesh *mesh, bool watertight) {
    RTCScene scene = embree.rtcNewScene(embree.device);
    if (watertight) embree.rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    RTCGeometry geometry = embree.rtcNewGeometry(embree.device, RTC_GEOMETRY_TYPE_TRIANGLE);
    embree.rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, mesh->vertices, 0,
                                      sizeof *mesh->vertices, mesh->vertex_count);
    embree.rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, mesh->triangles, 0,
                                      sizeof *mesh->triangles, mesh->triangle_count);
    embree.rtcCommitGeometry(geometry);
    embree.rtcAttachGeometry(scene, geometry);
    embree.rtcReleaseGeometry(geometry);
    embree.rtcCommitScene(scene);
    if (embree.rtcGetDeviceError(embree.device)) die("Embree could not build the scene");
    return (embree_scene *)scene;
}

void embree_release(embree_scene *scene) { embree.rtcReleaseScene((RTCScene)scene); }

#if RTC_VERSION_MAJOR == 3
typedef struct RTCIntersectContext trace_settings;
#define SETTINGS_AND(settings, rays) settings, rays

static trace_settings settings_for(embree_way way) {
    trace_settings settings;
    rtcInitIntersectContext(&settings);
    if (way == COHERENT_PACKETS) settings.flags = RTC_INTERSECT_CONTEXT_FLAG_COHERENT;
    return settings;
}
#else
typedef struct RTCIntersectArguments trace_settings;
#define SETTINGS_AND(settings, rays) rays, settings

static trace_settings settings_for(embree_way way) {
    trace_settings settings;
    rtcInitIntersectArguments(&settings);
    if (way == COHERENT_PACKETS) settings.flags = RTC_RAY_QUERY_FLAG_COHERENT;
    return settings;
}
#endif

// `at` is nothing for a single ray, and a subscript for a packet.
#define PUT_RAY(to, at, from)                                                                                          \
    ((to).ray.org_x at = (from).origin[0], (to).ray.org_y at = (from).origin[1], (to).ray.org_z at = (from).origin[2], \
     (to).ray.dir_x at = (from).direction[0], (to).ray.dir_y at = (from).direction[1],                                 \
     (to).ray.dir_z at = (from).direction[2], (to).ray.tnear at = (from).t_min, (to).ray.tfar at = (from).t_max,       \
     (to).ray.time at = 0, (to).ray.mask at = ~0u, (to).ray.flags at = 0,                                              \
     (to).hit.geomID at = RTC_INVALID_GEOMETRY_ID)
#define HIT_OF(from, at)                                                                                               \
    ((weft_surface_hit){                                                                                               \
        (from).hit.geomID at, (from).hit.primID at, {(from).hit.u at, (from).hit.v at}, (from).ray.tfar at, 0})

static void trace_1(RTCScene scene, trace_settings *settings, const weft_ray *rays, weft_surface_hit *hits) {
    struct RTCRayHit one;
    PUT_RAY(one, , *rays);
    embree.rtcIntersect1(scene, SETTINGS_AND(settings, &one));
    *hits = HIT_OF(one, );
}

#define TRACE_PACKET(n)                                                                                                \
    static void trace_##n(RTCScene scene, trace_settings *settings, const weft_ray *rays, weft_surface_hit *hits) {    \
        struct RTCRayHit##n packet;                                                                                    \
        _Alignas(64) int valid[n];                                                                                     \
        memset(valid, 0xFF, sizeof valid);                                                                             \
        for (int i = 0; i < (n); i++) PUT_RAY(packet, [i], rays[i]);                                                   \
        embree.rtcIntersect##n(valid, scene, SETTINGS_AND(settings, &packet));                                         \
        for (int i = 0; i < (n); i++) hits[i] = HIT_OF(packet, [i]);                                                   \
    }
TRACE_PACKET(4)
TRACE_PACKET(8)
TRACE_PACKET(16)

void embree_trace(const embree_scene *scene, embree_way way, const weft_ray *rays, weft_surface_hit *hits,
                  size_t count) {
    size_t width = way == SINGLE_RAYS ? 1 : (size_t)embree.width;
    __typeof__(trace_1) *trace = width == 1 ? trace_1 : width == 4 ? trace_4 : width == 8 ? trace_8 : trace_16;
#pragma omp parallel for schedule(dynamic)
    for (size_t first = 0; first < count; first += CHUNK) {
        trace_settings settings = settings_for(way);
        for (size_t i = first; i < first + CHUNK && i < count; i += width)
            trace((RTCScene)scene, &settings, rays + i, hits + i);
    }
}

#else

const char *embree_load(uint32_t thread_count, const char **reason) {
    (void)thread_count;
    *reason = "the benchmark was built without Embree's headers";
    return NULL;
}

// Nothing reaches these.
void embree_unload(void) {}
embree_scene *embree_build(const triangle_mesh *mesh, bool watertight) { return (void)mesh, (void)watertight, NULL; }
void embree_release(embree_scene *scene) { (void)scene; }
void embree_trace(const embree_scene *scene, embree_way way, const weft_ray *rays, weft_surface_hit *hits,
                  size_t count) {
    (void)scene, (void)way, (void)rays, (void)hits, (void)count;
}

#endif
