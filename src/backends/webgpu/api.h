// What Weft uses of webgpu.h and wgpu.h, as wgpu-native 27 has them. tests/webgpu compares this with the real headers.
#ifndef WEFT_BACKENDS_WEBGPU_API_H
#define WEFT_BACKENDS_WEBGPU_API_H

#include "backends/backend.h"
#include "base/library.h"

typedef struct wg_object *wg_handle; // of any kind

enum {
    WG_SUCCESS = 1, // of every kind of status
    WG_ADAPTER_CPU = 3,
    WG_BACKEND_VULKAN = 1,
    WG_BINDING_UNIFORM = 2,
    WG_BINDING_STORAGE = 3,
    WG_BINDING_READ_ONLY = 4,
    WG_CALLBACK_SPONTANEOUS = 3,
    WG_CHAIN_WGSL = 2,
    WG_CHAIN_INSTANCE_EXTRAS = 0x30006,
    WG_ERROR_NONE = 1,
    WG_ERROR_OUT_OF_MEMORY = 3,
    WG_FEATURE_TIMESTAMPS = 3,
    WG_FILTER_VALIDATION = 1,
    WG_FILTER_OUT_OF_MEMORY = 2,
    WG_INSTANCE_NO_LABELS = 4,
    WG_MAP_READ = 1,
    WG_QUERY_TIMESTAMP = 2,
    WG_STAGE_COMPUTE = 4,
    WG_USAGE_MAP_READ = 1,
    WG_USAGE_MAP_WRITE = 2,
    WG_USAGE_COPY_FROM = 4,
    WG_USAGE_COPY_TO = 8,
    WG_USAGE_UNIFORM = 0x40,
    WG_USAGE_STORAGE = 0x80,
    WG_USAGE_QUERY_RESOLVE = 0x200,
};

typedef struct wg_string {
    const char *data;
    size_t length;
} wg_string;

typedef struct wg_chain {
    const struct wg_chain *next;
    uint32_t type;
} wg_chain;

// The start of most descriptors, and the whole of some.
typedef struct wg_head {
    const wg_chain *next;
    wg_string label;
} wg_head;

typedef struct wg_callback {
    const wg_chain *next;
    uint32_t mode;
    void (*function)(void); // cast from its own type
    void *data, *more_data;
} wg_callback;

typedef struct wg_instance_extras {
    wg_chain chain;
    uint64_t backends, flags;
    uint64_t unused[7];
} wg_instance_extras;

typedef struct wg_instance_desc {
    const wg_chain *next;
    uint64_t unused[3];
} wg_instance_desc;

typedef struct wg_adapter_info {
    wg_chain *next;
    wg_string vendor, architecture, device, description;
    uint32_t backend, type, vendor_id, device_id;
} wg_adapter_info;

typedef struct wg_limits {
    wg_chain *next;
    uint32_t of_textures_and_groups[11], storage_bindings, of_other_bindings[2];
    uint64_t uniform_binding_size, storage_binding_size;
    uint32_t alignments[2], vertex_buffers;
    uint64_t buffer_size;
    uint32_t of_drawing[5], shared_bytes, block_threads, block_size[3], blocks;
} wg_limits;

typedef struct wg_device_desc {
    wg_head head;
    size_t feature_count;
    const uint32_t *features;
    const wg_limits *limits;
    wg_head queue;
    wg_callback on_loss;
    struct {
        const wg_chain *next;
        void (*function)(const wg_handle *device, uint32_t type, wg_string message, void *data, void *more_data);
        void *data, *more_data;
    } on_error;
} wg_device_desc;

typedef struct wg_buffer_desc {
    wg_head head;
    uint64_t usage, size;
    uint32_t is_mapped;
} wg_buffer_desc;

typedef struct wg_wgsl_source {
    wg_chain chain;
    wg_string code;
} wg_wgsl_source;

typedef struct wg_layout_entry {
    const wg_chain *next;
    uint32_t binding;
    uint64_t stages;
    const wg_chain *buffer_next;
    uint32_t type, has_dynamic_offset;
    uint64_t unused[9];
} wg_layout_entry;

// Of a bind group layout, whose items are entries, or of a pipeline layout, whose items are those layouts.
typedef struct wg_layout_desc {
    wg_head head;
    size_t count;
    const void *items;
} wg_layout_desc;

typedef struct wg_pipeline_desc {
    wg_head head;
    wg_handle layout;
    const wg_chain *stage_next;
    wg_handle module;
    wg_string entry;
    uint64_t unused[2];
} wg_pipeline_desc;

typedef struct wg_group_entry {
    const wg_chain *next;
    uint32_t binding;
    wg_handle buffer;
    uint64_t offset, size;
    wg_handle unused[2];
} wg_group_entry;

typedef struct wg_group_desc {
    wg_head head;
    wg_handle layout;
    size_t count;
    const wg_group_entry *entries;
} wg_group_desc;

typedef struct wg_query_set_desc {
    wg_head head;
    uint32_t type, count;
} wg_query_set_desc;

typedef struct wg_timestamps {
    wg_handle set;
    uint32_t at_start, at_end;
} wg_timestamps;

typedef struct wg_pass_desc {
    wg_head head;
    const wg_timestamps *timestamps;
} wg_pass_desc;

// field, symbol, result, parameters. A uint64_t result is a future, which wgpu-native does not use.
// clang-format off
#define WEFT__WEBGPU_FUNCTIONS(F) \
    F(instance_create, wgpuCreateInstance, wg_handle, const wg_instance_desc *) \
    F(instance_adapters, wgpuInstanceEnumerateAdapters, size_t, wg_handle, const void *, wg_handle *) \
    F(adapter_info, wgpuAdapterGetInfo, uint32_t, wg_handle, wg_adapter_info *) \
    F(adapter_info_free, wgpuAdapterInfoFreeMembers, void, wg_adapter_info) \
    F(adapter_limits, wgpuAdapterGetLimits, uint32_t, wg_handle, wg_limits *) \
    F(adapter_has, wgpuAdapterHasFeature, uint32_t, wg_handle, uint32_t) \
    F(device_request, wgpuAdapterRequestDevice, uint64_t, wg_handle, const wg_device_desc *, wg_callback) \
    F(device_queue, wgpuDeviceGetQueue, wg_handle, wg_handle) \
    F(device_poll, wgpuDevicePoll, uint32_t, wg_handle, uint32_t, const uint64_t *) \
    F(scope_push, wgpuDevicePushErrorScope, void, wg_handle, uint32_t) \
    F(scope_pop, wgpuDevicePopErrorScope, uint64_t, wg_handle, wg_callback) \
    F(buffer_create, wgpuDeviceCreateBuffer, wg_handle, wg_handle, const wg_buffer_desc *) \
    F(buffer_map, wgpuBufferMapAsync, uint64_t, wg_handle, uint64_t, size_t, size_t, wg_callback) \
    F(buffer_to_read, wgpuBufferGetConstMappedRange, const void *, wg_handle, size_t, size_t) \
    F(buffer_to_write, wgpuBufferGetMappedRange, void *, wg_handle, size_t, size_t) \
    F(buffer_unmap, wgpuBufferUnmap, void, wg_handle) \
    F(module_create, wgpuDeviceCreateShaderModule, wg_handle, wg_handle, const wg_head *) \
    F(group_layout_create, wgpuDeviceCreateBindGroupLayout, wg_handle, wg_handle, const wg_layout_desc *) \
    F(layout_create, wgpuDeviceCreatePipelineLayout, wg_handle, wg_handle, const wg_layout_desc *) \
    F(pipeline_create, wgpuDeviceCreateComputePipeline, wg_handle, wg_handle, const wg_pipeline_desc *) \
    F(group_create, wgpuDeviceCreateBindGroup, wg_handle, wg_handle, const wg_group_desc *) \
    F(query_set_create, wgpuDeviceCreateQuerySet, wg_handle, wg_handle, const wg_query_set_desc *) \
    F(encoder_create, wgpuDeviceCreateCommandEncoder, wg_handle, wg_handle, const wg_head *) \
    F(encoder_copy, wgpuCommandEncoderCopyBufferToBuffer, void, wg_handle, wg_handle, uint64_t, wg_handle, uint64_t, uint64_t) \
    F(encoder_clear, wgpuCommandEncoderClearBuffer, void, wg_handle, wg_handle, uint64_t, uint64_t) \
    F(encoder_resolve, wgpuCommandEncoderResolveQuerySet, void, wg_handle, wg_handle, uint32_t, uint32_t, wg_handle, uint64_t) \
    F(encoder_finish, wgpuCommandEncoderFinish, wg_handle, wg_handle, const wg_head *) \
    F(pass_begin, wgpuCommandEncoderBeginComputePass, wg_handle, wg_handle, const wg_pass_desc *) \
    F(pass_pipeline, wgpuComputePassEncoderSetPipeline, void, wg_handle, wg_handle) \
    F(pass_group, wgpuComputePassEncoderSetBindGroup, void, wg_handle, uint32_t, wg_handle, size_t, const uint32_t *) \
    F(pass_dispatch, wgpuComputePassEncoderDispatchWorkgroups, void, wg_handle, uint32_t, uint32_t, uint32_t) \
    F(pass_end, wgpuComputePassEncoderEnd, void, wg_handle) \
    F(queue_write, wgpuQueueWriteBuffer, void, wg_handle, wg_handle, uint64_t, const void *, size_t) \
    F(queue_submit, wgpuQueueSubmit, void, wg_handle, size_t, const wg_handle *) \
    F(queue_on_done, wgpuQueueOnSubmittedWorkDone, uint64_t, wg_handle, wg_callback) \
    F(queue_tick, wgpuQueueGetTimestampPeriod, float, wg_handle) \
    F(adapter_release, wgpuAdapterRelease, void, wg_handle) \
    F(buffer_release, wgpuBufferRelease, void, wg_handle) \
    F(commands_release, wgpuCommandBufferRelease, void, wg_handle) \
    F(device_release, wgpuDeviceRelease, void, wg_handle) \
    F(encoder_release, wgpuCommandEncoderRelease, void, wg_handle) \
    F(group_release, wgpuBindGroupRelease, void, wg_handle) \
    F(group_layout_release, wgpuBindGroupLayoutRelease, void, wg_handle) \
    F(instance_release, wgpuInstanceRelease, void, wg_handle) \
    F(layout_release, wgpuPipelineLayoutRelease, void, wg_handle) \
    F(module_release, wgpuShaderModuleRelease, void, wg_handle) \
    F(pass_release, wgpuComputePassEncoderRelease, void, wg_handle) \
    F(pipeline_release, wgpuComputePipelineRelease, void, wg_handle) \
    F(query_set_release, wgpuQuerySetRelease, void, wg_handle) \
    F(queue_release, wgpuQueueRelease, void, wg_handle) \
    F(mark_of_version, wgpuComputePassEncoderSetPushConstants, void, void)
// clang-format on

enum { WG_MOST_ADAPTERS = 16 };

// The library, with an instance and its adapters: real GPUs first.
typedef struct weft__webgpu_api {
#define FIELD(field, symbol, result, ...) result (*field)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    WEFT__WEBGPU_FUNCTIONS(FIELD)
#undef FIELD
    weft_dynamic_module *library;
    wg_handle instance;
    uint32_t adapter_count;
    struct weft__webgpu_adapter {
        wg_handle handle;
        uint32_t type;
        weft__device_name name;
    } adapters[WG_MOST_ADAPTERS];
} weft__webgpu_api;

// `api` starts as zeros, and is closed also on failure. With no adapter, fails with WEFT_ERR_NOT_FOUND.
weft_status weft__webgpu_api_open(weft__webgpu_api *api, const weft__search *search, weft_error **error);
void weft__webgpu_api_close(weft__webgpu_api *api);

// ---- guard.c ----

wg_handle weft__webgpu_guarded_instance(const weft__webgpu_api *api, const wg_instance_desc *desc);

// Whether, since this thread last asked, the driver failed a call of its that wgpu-native takes to have succeeded. Ask
// after each submission, poll and release of a device. The device is then of no more use.
bool weft__webgpu_driver_failed(void);

#endif
