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
typedef struct cu_pool *cu_pool;
typedef struct cu_graph *cu_graph;
typedef struct cu_graph_node *cu_graph_node;
typedef struct cu_graph_exec *cu_graph_exec;
typedef unsigned long long cu_texture;

// Runs once, on a thread of the driver's, even if the GPU has failed. It must not call the driver.
typedef void cu_callback(cu_stream stream, cu_result status, void *user);

// The numbers of cuda.h.
enum {
    CU_SUCCESS = 0,
    CU_INVALID_VALUE = 1,
    CU_OUT_OF_MEMORY = 2,
    CU_NOT_INITIALIZED = 3,
    CU_SHUT_DOWN = 4,
    CU_NOT_READY = 600,
    CU_NOT_SUPPORTED = 801,
};
enum {
    CU_DEVICE_MAX_BLOCK_THREADS = 1,
    CU_DEVICE_MAX_GRID_X = 5, // y and z follow
    CU_DEVICE_WARP_SIZE = 10,
    CU_DEVICE_TEXTURE_ALIGNMENT = 14,
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_TEXTURE_PITCH_ALIGNMENT = 51,
    CU_DEVICE_MAX_TEXTURE_WIDTH = 70, // of one over linear memory
    CU_DEVICE_MAX_TEXTURE_HEIGHT = 71,
    CU_DEVICE_MAX_TEXTURE_PITCH = 72,
    CU_DEVICE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_CAPABILITY_MINOR = 76,
    CU_DEVICE_HAS_POOLS = 115,
};
enum { CU_FUNCTION_MAX_BLOCK_THREADS = 0, CU_FUNCTION_LOCAL_SIZE = 3 };
enum { CU_OPTION_ERROR_LOG = 5, CU_OPTION_ERROR_LOG_SIZE = 6, CU_OPTION_LINE_INFO = 13 };
enum { CU_INPUT_PTX = 1 };
enum { CU_STREAM_UNORDERED = 1 }; // with the legacy default stream
enum { CU_CAPTURE_RELAXED = 2 };
enum { CU_EVENT_SLEEPS = 1, CU_EVENT_UNTIMED = 2 };
enum { CU_MEMORY_HOST = 1, CU_MEMORY_DEVICE = 2 };
enum { CU_POINTER_ON_DEVICE = 3 };
enum { CU_POOL_RESIDENT = 1, CU_POOL_ON_DEVICE = 1, CU_POOL_RELEASE_THRESHOLD = 4 };
enum { CU_PORT_PROGRAMMATIC = 1, CU_EDGE_PROGRAMMATIC = 1 };
enum { CU_RESOURCE_PITCHED = 3 };
enum { CU_FORMAT_U8 = 0x01, CU_FORMAT_U16 = 0x02, CU_FORMAT_F16 = 0x10, CU_FORMAT_F32 = 0x20 };
enum { CU_ADDRESS_WRAP = 0, CU_ADDRESS_CLAMP = 1, CU_ADDRESS_MIRROR = 2, CU_ADDRESS_BORDER = 3 };
enum { CU_FILTER_POINT = 0, CU_FILTER_LINEAR = 1 };
enum { CU_TEXTURE_NORMALIZED_COORDINATES = 2 };

// The structs of cuda.h. What Weft does not use is zero.
typedef struct cu_rows_side {
    size_t x, y;
    int memory;
    void *host;
    cu_address address;
    void *array;
    size_t pitch;
} cu_rows_side;

typedef struct cu_rows { // CUDA_MEMCPY2D
    cu_rows_side from, to;
    size_t row_size, row_count;
} cu_rows;

typedef struct cu_pool_desc { // CUmemPoolProps
    int kind, handle_kinds, location, device;
    void *unused[9];
} cu_pool_desc;

typedef struct cu_resource_desc { // CUDA_RESOURCE_DESC, with the `pitch2D` of its union
    int kind;
    cu_address address;
    int format;
    unsigned channels;
    size_t width, height, pitch;
    int unused[24];
} cu_resource_desc;

typedef struct cu_texture_desc { // CUDA_TEXTURE_DESC
    int address_modes[3], filter;
    unsigned flags;
    int unused[21]; // the border's colour among them
} cu_texture_desc;

typedef struct cu_kernel_node { // CUDA_KERNEL_NODE_PARAMS_v1
    cu_function function;
    unsigned grid[3], block[3], shared_size;
    void **parameters, **extra;
} cu_kernel_node;

typedef struct cu_copy_side {
    size_t x, y, z, level;
    int memory;
    void *host;
    cu_address address;
    void *array, *unused;
    size_t pitch, height;
} cu_copy_side;

typedef struct cu_copy_node { // CUDA_MEMCPY3D
    cu_copy_side from, to;
    size_t width, height, depth;
} cu_copy_node;

typedef struct cu_fill_node { // CUDA_MEMSET_NODE_PARAMS
    cu_address address;
    size_t pitch;
    unsigned value, element_size;
    size_t width, height;
} cu_fill_node;

typedef struct cu_edge { // CUgraphEdgeData
    unsigned char from_port, to_port, kind, unused[5];
} cu_edge;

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
    F(context_get, cuCtxGetCurrent, cu_context *context)                                                               \
    F(context_push, cuCtxPushCurrent_v2, cu_context context)                                                           \
    F(context_pop, cuCtxPopCurrent_v2, cu_context *context)                                                            \
    F(context_wait, cuCtxSynchronize, void)                                                                            \
    F(swap_capture_mode, cuThreadExchangeStreamCaptureMode, int *mode)                                                 \
    F(pointer_attribute, cuPointerGetAttribute, void *value, int attribute, cu_address address)                        \
    F(allocate, cuMemAlloc_v2, cu_address *address, size_t size)                                                       \
    F(deallocate, cuMemFree_v2, cu_address address)                                                                    \
    F(pin, cuMemHostAlloc, void **memory, size_t size, unsigned flags)                                                 \
    F(unpin, cuMemFreeHost, void *memory)                                                                              \
    F(upload, cuMemcpyHtoDAsync_v2, cu_address to, const void *from, size_t size, cu_stream stream)                    \
    F(download, cuMemcpyDtoHAsync_v2, void *to, cu_address from, size_t size, cu_stream stream)                        \
    F(copy, cuMemcpyDtoDAsync_v2, cu_address to, cu_address from, size_t size, cu_stream stream)                       \
    F(fill, cuMemsetD8Async, cu_address to, unsigned char byte, size_t size, cu_stream stream)                         \
    F(copy_rows, cuMemcpy2DAsync_v2, const cu_rows *rows, cu_stream stream)                                            \
    F(texture_create, cuTexObjectCreate, cu_texture *texture, const cu_resource_desc *resource,                        \
      const cu_texture_desc *desc, const void *view)                                                                   \
    F(texture_destroy, cuTexObjectDestroy, cu_texture texture)                                                         \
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
    F(stream_context, cuStreamGetCtx, cu_stream stream, cu_context *context)                                           \
    F(stream_query, cuStreamQuery, cu_stream stream)                                                                   \
    F(stream_is_capturing, cuStreamIsCapturing, cu_stream stream, int *status)                                         \
    F(stream_wait, cuStreamSynchronize, cu_stream stream)                                                              \
    F(stream_follow, cuStreamWaitEvent, cu_stream stream, cu_event event, unsigned flags)                              \
    F(stream_call, cuStreamAddCallback, cu_stream stream, cu_callback *callback, void *user, unsigned flags)           \
    F(stream_destroy, cuStreamDestroy_v2, cu_stream stream)                                                            \
    F(event_create, cuEventCreate, cu_event *event, unsigned flags)                                                    \
    F(event_record, cuEventRecord, cu_event event, cu_stream stream)                                                   \
    F(event_query, cuEventQuery, cu_event event)                                                                       \
    F(event_wait, cuEventSynchronize, cu_event event)                                                                  \
    F(event_elapsed, cuEventElapsedTime, float *milliseconds, cu_event start, cu_event end)                            \
    F(event_destroy, cuEventDestroy_v2, cu_event event)

// Since CUDA 11.2. An older driver leaves them NULL.
#define WEFT__CUDA_POOL_FUNCTIONS(F)                                                                                   \
    F(pool_create, cuMemPoolCreate, cu_pool *pool, const cu_pool_desc *desc)                                           \
    F(pool_set, cuMemPoolSetAttribute, cu_pool pool, int attribute, void *value)                                       \
    F(pool_allocate, cuMemAllocFromPoolAsync, cu_address *address, size_t size, cu_pool pool, cu_stream stream)        \
    F(pool_free, cuMemFreeAsync, cu_address address, cu_stream stream)                                                 \
    F(pool_trim, cuMemPoolTrimTo, cu_pool pool, size_t kept)                                                           \
    F(pool_destroy, cuMemPoolDestroy, cu_pool pool)

// Likewise. A driver that has `graph_instantiate`, which came with CUDA 11.4, has all but `graph_add_edges`, of 12.3.
#define WEFT__CUDA_GRAPH_FUNCTIONS(F)                                                                                  \
    F(graph_create, cuGraphCreate, cu_graph *graph, unsigned flags)                                                    \
    F(graph_add_empty, cuGraphAddEmptyNode, cu_graph_node *node, cu_graph graph, const cu_graph_node *after,           \
      size_t count)                                                                                                    \
    F(graph_add_kernel, cuGraphAddKernelNode, cu_graph_node *node, cu_graph graph, const cu_graph_node *after,         \
      size_t count, const cu_kernel_node *kernel)                                                                      \
    F(graph_add_copy, cuGraphAddMemcpyNode, cu_graph_node *node, cu_graph graph, const cu_graph_node *after,           \
      size_t count, const cu_copy_node *copy, cu_context context)                                                      \
    F(graph_add_fill, cuGraphAddMemsetNode, cu_graph_node *node, cu_graph graph, const cu_graph_node *after,           \
      size_t count, const cu_fill_node *fill, cu_context context)                                                      \
    F(graph_add_edges, cuGraphAddDependencies_v2, cu_graph graph, const cu_graph_node *from, const cu_graph_node *to,  \
      const cu_edge *edges, size_t count)                                                                              \
    F(graph_instantiate, cuGraphInstantiateWithFlags, cu_graph_exec *exec, cu_graph graph, unsigned long long flags)   \
    F(graph_set_kernel, cuGraphExecKernelNodeSetParams, cu_graph_exec exec, cu_graph_node node,                        \
      const cu_kernel_node *kernel)                                                                                    \
    F(graph_set_copy, cuGraphExecMemcpyNodeSetParams, cu_graph_exec exec, cu_graph_node node,                          \
      const cu_copy_node *copy, cu_context context)                                                                    \
    F(graph_set_fill, cuGraphExecMemsetNodeSetParams, cu_graph_exec exec, cu_graph_node node,                          \
      const cu_fill_node *fill, cu_context context)                                                                    \
    F(graph_launch, cuGraphLaunch, cu_graph_exec exec, cu_stream stream)                                               \
    F(graph_exec_destroy, cuGraphExecDestroy, cu_graph_exec exec)                                                      \
    F(graph_destroy, cuGraphDestroy, cu_graph graph)

typedef struct weft__cuda_driver {
    weft_dynamic_module *library;
#define FIELD(field, name, ...) cu_result (*field)(__VA_ARGS__);
    WEFT__CUDA_FUNCTIONS(FIELD)
    WEFT__CUDA_POOL_FUNCTIONS(FIELD)
    WEFT__CUDA_GRAPH_FUNCTIONS(FIELD)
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
