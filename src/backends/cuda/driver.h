// The little of NVIDIA's driver API that Weft uses, declared here so that building needs no toolkit.
#ifndef WEFT_BACKENDS_CUDA_DRIVER_H
#define WEFT_BACKENDS_CUDA_DRIVER_H

#include "base/library.h"

typedef int cu_result;
typedef int cu_device;
typedef unsigned long long cu_address;
typedef struct cu_context *cu_context;
typedef struct cu_module *cu_module;
typedef struct cu_function *cu_function;
typedef struct cu_link *cu_link;
typedef struct cu_stream *cu_stream;
typedef struct cu_event *cu_event;

// The numbers of cuda.h.
enum { CU_SUCCESS = 0, CU_OUT_OF_MEMORY = 2, CU_NOT_READY = 600 };
enum {
    CU_DEVICE_MAX_BLOCK_THREADS = 1,
    CU_DEVICE_MAX_GRID_X = 5, // y and z follow
    CU_DEVICE_WARP_SIZE = 10,
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_CAPABILITY_MINOR = 76,
};
enum { CU_FUNCTION_MAX_BLOCK_THREADS = 0 };
enum { CU_OPTION_ERROR_LOG = 5, CU_OPTION_ERROR_LOG_SIZE = 6, CU_OPTION_LINE_INFO = 13 };
enum { CU_INPUT_PTX = 1 };
enum { CU_STREAM_UNORDERED = 1 }; // with the legacy default stream
enum { CU_EVENT_SLEEPS = 1, CU_EVENT_UNTIMED = 2 };

// The field, the exported name, and the parameters. Each returns a cu_result. A name that has a _v2 is, without it,
// an older function with 32-bit addresses or other rules.
#define WEFT__CUDA_FUNCTIONS(F)                                                                                        \
    F(init, cuInit, unsigned flags)                                                                                    \
    F(version, cuDriverGetVersion, int *version)                                                                       \
    F(error_name, cuGetErrorName, cu_result result, const char **name)                                                 \
    F(error_string, cuGetErrorString, cu_result result, const char **string)                                           \
    F(device_count, cuDeviceGetCount, int *count)                                                                      \
    F(device_get, cuDeviceGet, cu_device *device, int index)                                                           \
    F(device_name, cuDeviceGetName, char *name, int size, cu_device device)                                            \
    F(device_attribute, cuDeviceGetAttribute, int *value, int attribute, cu_device device)                             \
    F(device_memory, cuDeviceTotalMem_v2, size_t *size, cu_device device)                                              \
    F(context_retain, cuDevicePrimaryCtxRetain, cu_context *context, cu_device device)                                 \
    F(context_release, cuDevicePrimaryCtxRelease_v2, cu_device device)                                                 \
    F(context_push, cuCtxPushCurrent_v2, cu_context context)                                                           \
    F(context_pop, cuCtxPopCurrent_v2, cu_context *context)                                                            \
    F(allocate, cuMemAlloc_v2, cu_address *address, size_t size)                                                       \
    F(deallocate, cuMemFree_v2, cu_address address)                                                                    \
    F(upload, cuMemcpyHtoDAsync_v2, cu_address to, const void *from, size_t size, cu_stream stream)                    \
    F(download, cuMemcpyDtoHAsync_v2, void *to, cu_address from, size_t size, cu_stream stream)                        \
    F(copy, cuMemcpyDtoDAsync_v2, cu_address to, cu_address from, size_t size, cu_stream stream)                       \
    F(link_create, cuLinkCreate_v2, unsigned option_count, int *options, void **values, cu_link *link)                 \
    F(link_add, cuLinkAddData_v2, cu_link link, int kind, void *data, size_t size, const char *name,                   \
      unsigned option_count, int *options, void **values)                                                              \
    F(link_complete, cuLinkComplete, cu_link link, void **cubin, size_t *size)                                         \
    F(link_destroy, cuLinkDestroy, cu_link link)                                                                       \
    F(module_load, cuModuleLoadDataEx, cu_module *module, const void *image, unsigned option_count, int *options,      \
      void **values)                                                                                                   \
    F(module_function, cuModuleGetFunction, cu_function *function, cu_module module, const char *name)                 \
    F(module_unload, cuModuleUnload, cu_module module)                                                                 \
    F(function_attribute, cuFuncGetAttribute, int *value, int attribute, cu_function function)                         \
    F(launch, cuLaunchKernel, cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,                 \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size, cu_stream stream, void **parameters, \
      void **extra)                                                                                                    \
    F(stream_create, cuStreamCreate, cu_stream *stream, unsigned flags)                                                \
    F(stream_query, cuStreamQuery, cu_stream stream)                                                                   \
    F(stream_wait, cuStreamSynchronize, cu_stream stream)                                                              \
    F(stream_destroy, cuStreamDestroy_v2, cu_stream stream)                                                            \
    F(event_create, cuEventCreate, cu_event *event, unsigned flags)                                                    \
    F(event_record, cuEventRecord, cu_event event, cu_stream stream)                                                   \
    F(event_query, cuEventQuery, cu_event event)                                                                       \
    F(event_wait, cuEventSynchronize, cu_event event)                                                                  \
    F(event_destroy, cuEventDestroy_v2, cu_event event)

typedef struct weft__cuda_driver {
    weft_dynamic_module *library;
#define FIELD(field, name, ...) cu_result (*field)(__VA_ARGS__);
    WEFT__CUDA_FUNCTIONS(FIELD)
#undef FIELD
} weft__cuda_driver;

// Loads and starts libcuda.so.1, or the file that WEFT_CUDA_DRIVER names, and yields the number of GPUs. With none it
// fails with WEFT_ERR_NOT_FOUND, and there is nothing to close.
uint32_t weft__cuda_driver_open(weft__cuda_driver *driver, weft_error **error);
void weft__cuda_driver_close(weft__cuda_driver *driver);

// WEFT_OK for CU_SUCCESS. Otherwise fails with "cuda: cannot `action`", the driver's name and words for the result,
// and `log`, which may be NULL.
weft_status weft__cuda_check(const weft__cuda_driver *driver, cu_result result, const char *action, const char *log,
                             weft_error **error);

#endif
