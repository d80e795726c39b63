// Compares src/backends/webgpu/api.h with the real headers.
#include "backends/webgpu/api.h"
#include "support/harness.h"

#include <wgpu.h>

#define SIZE(ours, theirs) _Static_assert(sizeof(ours) == sizeof(theirs), #ours)
#define FIELD(ours, our_field, theirs, their_field)                                                                    \
    _Static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field), #our_field)

SIZE(wg_string, WGPUStringView);
FIELD(wg_string, length, WGPUStringView, length);
SIZE(wg_chain, WGPUChainedStruct);
FIELD(wg_chain, type, WGPUChainedStruct, sType);
SIZE(wg_head, WGPUShaderModuleDescriptor);
FIELD(wg_head, label, WGPUShaderModuleDescriptor, label);
SIZE(wg_callback, WGPUBufferMapCallbackInfo);
FIELD(wg_callback, mode, WGPUBufferMapCallbackInfo, mode);
FIELD(wg_callback, function, WGPUBufferMapCallbackInfo, callback);
FIELD(wg_callback, data, WGPUBufferMapCallbackInfo, userdata1);
FIELD(wg_callback, more_data, WGPUBufferMapCallbackInfo, userdata2);
SIZE(wg_instance_extras, WGPUInstanceExtras);
FIELD(wg_instance_extras, backends, WGPUInstanceExtras, backends);
FIELD(wg_instance_extras, flags, WGPUInstanceExtras, flags);
SIZE(wg_instance_desc, WGPUInstanceDescriptor);
SIZE(wg_adapter_info, WGPUAdapterInfo);
FIELD(wg_adapter_info, device, WGPUAdapterInfo, device);
FIELD(wg_adapter_info, type, WGPUAdapterInfo, adapterType);
SIZE(wg_limits, WGPULimits);
FIELD(wg_limits, storage_bindings, WGPULimits, maxStorageBuffersPerShaderStage);
FIELD(wg_limits, storage_binding_size, WGPULimits, maxStorageBufferBindingSize);
FIELD(wg_limits, buffer_size, WGPULimits, maxBufferSize);
FIELD(wg_limits, shared_bytes, WGPULimits, maxComputeWorkgroupStorageSize);
FIELD(wg_limits, block_threads, WGPULimits, maxComputeInvocationsPerWorkgroup);
FIELD(wg_limits, block_size, WGPULimits, maxComputeWorkgroupSizeX);
FIELD(wg_limits, blocks, WGPULimits, maxComputeWorkgroupsPerDimension);
SIZE(wg_device_desc, WGPUDeviceDescriptor);
FIELD(wg_device_desc, feature_count, WGPUDeviceDescriptor, requiredFeatureCount);
FIELD(wg_device_desc, features, WGPUDeviceDescriptor, requiredFeatures);
FIELD(wg_device_desc, limits, WGPUDeviceDescriptor, requiredLimits);
FIELD(wg_device_desc, on_loss, WGPUDeviceDescriptor, deviceLostCallbackInfo);
FIELD(wg_device_desc, on_error.function, WGPUDeviceDescriptor, uncapturedErrorCallbackInfo.callback);
SIZE(wg_buffer_desc, WGPUBufferDescriptor);
FIELD(wg_buffer_desc, usage, WGPUBufferDescriptor, usage);
FIELD(wg_buffer_desc, size, WGPUBufferDescriptor, size);
FIELD(wg_buffer_desc, is_mapped, WGPUBufferDescriptor, mappedAtCreation);
SIZE(wg_wgsl_source, WGPUShaderSourceWGSL);
FIELD(wg_wgsl_source, code, WGPUShaderSourceWGSL, code);
SIZE(wg_layout_entry, WGPUBindGroupLayoutEntry);
FIELD(wg_layout_entry, binding, WGPUBindGroupLayoutEntry, binding);
FIELD(wg_layout_entry, stages, WGPUBindGroupLayoutEntry, visibility);
FIELD(wg_layout_entry, type, WGPUBindGroupLayoutEntry, buffer.type);
SIZE(wg_layout_desc, WGPUBindGroupLayoutDescriptor);
FIELD(wg_layout_desc, count, WGPUBindGroupLayoutDescriptor, entryCount);
FIELD(wg_layout_desc, items, WGPUBindGroupLayoutDescriptor, entries);
SIZE(wg_layout_desc, WGPUPipelineLayoutDescriptor);
FIELD(wg_layout_desc, count, WGPUPipelineLayoutDescriptor, bindGroupLayoutCount);
FIELD(wg_layout_desc, items, WGPUPipelineLayoutDescriptor, bindGroupLayouts);
SIZE(wg_pipeline_desc, WGPUComputePipelineDescriptor);
FIELD(wg_pipeline_desc, layout, WGPUComputePipelineDescriptor, layout);
FIELD(wg_pipeline_desc, module, WGPUComputePipelineDescriptor, compute.module);
FIELD(wg_pipeline_desc, entry, WGPUComputePipelineDescriptor, compute.entryPoint);
SIZE(wg_group_entry, WGPUBindGroupEntry);
FIELD(wg_group_entry, binding, WGPUBindGroupEntry, binding);
FIELD(wg_group_entry, buffer, WGPUBindGroupEntry, buffer);
FIELD(wg_group_entry, offset, WGPUBindGroupEntry, offset);
FIELD(wg_group_entry, size, WGPUBindGroupEntry, size);
SIZE(wg_group_desc, WGPUBindGroupDescriptor);
FIELD(wg_group_desc, layout, WGPUBindGroupDescriptor, layout);
FIELD(wg_group_desc, count, WGPUBindGroupDescriptor, entryCount);
FIELD(wg_group_desc, entries, WGPUBindGroupDescriptor, entries);
SIZE(wg_query_set_desc, WGPUQuerySetDescriptor);
FIELD(wg_query_set_desc, type, WGPUQuerySetDescriptor, type);
FIELD(wg_query_set_desc, count, WGPUQuerySetDescriptor, count);
SIZE(wg_timestamps, WGPUComputePassTimestampWrites);
FIELD(wg_timestamps, at_start, WGPUComputePassTimestampWrites, beginningOfPassWriteIndex);
FIELD(wg_timestamps, at_end, WGPUComputePassTimestampWrites, endOfPassWriteIndex);
SIZE(wg_pass_desc, WGPUComputePassDescriptor);
FIELD(wg_pass_desc, timestamps, WGPUComputePassDescriptor, timestampWrites);

static void constants_match(void **state) {
    (void)state;
    assert_int_equal(WG_SUCCESS, WGPUStatus_Success);
    assert_int_equal(WG_SUCCESS, WGPUMapAsyncStatus_Success);
    assert_int_equal(WG_SUCCESS, WGPURequestDeviceStatus_Success);
    assert_int_equal(WG_SUCCESS, WGPUPopErrorScopeStatus_Success);
    assert_int_equal(WG_ADAPTER_CPU, WGPUAdapterType_CPU);
    assert_int_equal(WG_BACKEND_VULKAN, WGPUInstanceBackend_Vulkan);
    assert_int_equal(WG_BINDING_UNIFORM, WGPUBufferBindingType_Uniform);
    assert_int_equal(WG_BINDING_STORAGE, WGPUBufferBindingType_Storage);
    assert_int_equal(WG_BINDING_READ_ONLY, WGPUBufferBindingType_ReadOnlyStorage);
    assert_int_equal(WG_CALLBACK_SPONTANEOUS, WGPUCallbackMode_AllowSpontaneous);
    assert_int_equal(WG_CHAIN_WGSL, WGPUSType_ShaderSourceWGSL);
    assert_int_equal(WG_CHAIN_INSTANCE_EXTRAS, WGPUSType_InstanceExtras);
    assert_int_equal(WG_ERROR_NONE, WGPUErrorType_NoError);
    assert_int_equal(WG_ERROR_OUT_OF_MEMORY, WGPUErrorType_OutOfMemory);
    assert_int_equal(WG_FEATURE_TIMESTAMPS, WGPUFeatureName_TimestampQuery);
    assert_int_equal(WG_FILTER_VALIDATION, WGPUErrorFilter_Validation);
    assert_int_equal(WG_FILTER_OUT_OF_MEMORY, WGPUErrorFilter_OutOfMemory);
    assert_int_equal(WG_INSTANCE_NO_LABELS, WGPUInstanceFlag_DiscardHalLabels);
    assert_int_equal(WG_MAP_READ, WGPUMapMode_Read);
    assert_int_equal(WG_QUERY_TIMESTAMP, WGPUQueryType_Timestamp);
    assert_int_equal(WG_STAGE_COMPUTE, WGPUShaderStage_Compute);
    assert_int_equal(WG_USAGE_MAP_READ, WGPUBufferUsage_MapRead);
    assert_int_equal(WG_USAGE_MAP_WRITE, WGPUBufferUsage_MapWrite);
    assert_int_equal(WG_USAGE_COPY_FROM, WGPUBufferUsage_CopySrc);
    assert_int_equal(WG_USAGE_COPY_TO, WGPUBufferUsage_CopyDst);
    assert_int_equal(WG_USAGE_UNIFORM, WGPUBufferUsage_Uniform);
    assert_int_equal(WG_USAGE_STORAGE, WGPUBufferUsage_Storage);
    assert_int_equal(WG_USAGE_QUERY_RESOLVE, WGPUBufferUsage_QueryResolve);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(constants_match)};
    return TEST_ONCE("declarations", tests);
}
