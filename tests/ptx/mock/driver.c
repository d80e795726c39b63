#include "driver.h"

#include "backends/cuda/driver.h"
#include "base/number.h"
#include "simulator.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): the driver's names
#define DECLARE(field, name, ...) WEFT_VISIBLE cu_result name(__VA_ARGS__);
WEFT__CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
WEFT_VISIBLE cu_result cuCtxGetCurrent(cu_context *context);

WEFT_VISIBLE mock_state mock = {
    .device_count = 1, .architecture = 90, .max_grid = {INT32_MAX, 65535, 65535}, .memory_size = 4ull << 30};

enum { INVALID_VALUE = 1, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, INVALID_HANDLE = 400, NOT_FOUND = 500 };
enum { STACK_DEPTH = 8 };

static const char cubin_mark[] = "\177ELF"; // a cubin here is this and then the PTX

struct cu_context {
    atomic_int references;
};
struct cu_stream {
    unsigned flags;
};
struct cu_event {
    unsigned flags;
};
struct cu_link {
    char *log, *cubin;
    size_t log_size;
};

typedef struct allocation {
    struct allocation *next;
    void *memory;
    size_t size;
} allocation;

static struct cu_context primary;
static _Thread_local cu_context stack[STACK_DEPTH];
static _Thread_local int depth;
static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *allocations;

static cu_result injected(void) {
    mock.calls++;
    return mock.countdown > 0 && --mock.countdown == 0 ? mock.failure : CU_SUCCESS;
}

static cu_result in_context(void) {
    return depth && stack[depth - 1] == &primary && primary.references ? CU_SUCCESS : INVALID_CONTEXT;
}

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        cu_result tried = (call);                                                                                      \
        if (tried != CU_SUCCESS) return tried;                                                                         \
    } while (0)

static cu_result usable(void) {
    TRY(in_context());
    TRY(mock.fault);
    return injected();
}

// The legacy stream, and any that waits for it, would order Weft's work with the rest of the process.
static cu_result usable_stream(cu_stream stream) {
    TRY(usable());
    return stream && stream->flags == CU_STREAM_UNORDERED ? CU_SUCCESS : INVALID_HANDLE;
}

static void *make(size_t size) {
    void *object = calloc(1, size);
    if (!object) abort();
    mock.live++;
    return object;
}

static cu_result destroy(void *object) {
    TRY(in_context());
    free(object);
    mock.live--;
    return CU_SUCCESS;
}

// ---- Devices and contexts ----

cu_result cuInit(unsigned flags) { return flags ? INVALID_VALUE : injected(); }

cu_result cuDriverGetVersion(int *version) {
    *version = 13000;
    return injected();
}

cu_result cuGetErrorName(cu_result result, const char **name) {
    *name = result == CU_OUT_OF_MEMORY       ? "CUDA_ERROR_OUT_OF_MEMORY"
            : result == MOCK_INVALID_PTX     ? "CUDA_ERROR_INVALID_PTX"
            : result == MOCK_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                             : NULL;
    return *name ? CU_SUCCESS : INVALID_VALUE;
}

cu_result cuGetErrorString(cu_result result, const char **string) {
    *string = result == CU_OUT_OF_MEMORY ? "out of memory" : NULL;
    return *string ? CU_SUCCESS : INVALID_VALUE;
}

cu_result cuDeviceGetCount(int *count) {
    *count = mock.device_count;
    return injected();
}

cu_result cuDeviceGet(cu_device *device, int index) {
    *device = index;
    return index < mock.device_count ? injected() : INVALID_DEVICE;
}

cu_result cuDeviceGetName(char *name, int size, cu_device device) {
    snprintf(name, (size_t)size, "Simulated GPU %d", device);
    return injected();
}

cu_result cuDeviceGetAttribute(int *value, int attribute, cu_device device) {
    (void)device;
    switch (attribute) {
    case 1: *value = 1024; break;
    case 5:
    case 6:
    case 7: *value = mock.max_grid[attribute - 5]; break;
    case 10: *value = 32; break;
    case 16: *value = 3; break;
    case 75: *value = mock.architecture / 10; break;
    case 76: *value = mock.architecture % 10; break;
    default: return INVALID_VALUE;
    }
    return injected();
}

cu_result cuDeviceTotalMem_v2(size_t *size, cu_device device) {
    (void)device;
    *size = mock.memory_size;
    return injected();
}

cu_result cuDevicePrimaryCtxRetain(cu_context *context, cu_device device) {
    (void)device;
    TRY(injected());
    primary.references++;
    mock.live++;
    *context = &primary;
    return CU_SUCCESS;
}

#ifndef MOCK_CUDA_10
cu_result cuDevicePrimaryCtxRelease_v2(cu_device device) {
    (void)device;
    if (!--primary.references) mock.fault = CU_SUCCESS;
    mock.live--;
    return CU_SUCCESS;
}
#endif

cu_result cuCtxPushCurrent_v2(cu_context context) {
    if (!context || depth == STACK_DEPTH) return INVALID_CONTEXT;
    stack[depth++] = context;
    return CU_SUCCESS;
}

cu_result cuCtxPopCurrent_v2(cu_context *context) {
    if (!depth) return INVALID_CONTEXT;
    *context = stack[--depth];
    return CU_SUCCESS;
}

cu_result cuCtxGetCurrent(cu_context *context) {
    *context = depth ? stack[depth - 1] : NULL;
    return CU_SUCCESS;
}

// ---- Memory ----

// With the lock held.
static bool is_mapped(uint64_t address, size_t size) {
    for (const allocation *each = allocations; each; each = each->next)
        if (address >= (uintptr_t)each->memory && address - (uintptr_t)each->memory + size <= each->size) return true;
    return false;
}

cu_result cuMemAlloc_v2(cu_address *address, size_t size) {
    TRY(usable());
    if (!size) return INVALID_VALUE;
    void *memory;
    if (size > mock.memory_size || posix_memalign(&memory, 256, size)) return CU_OUT_OF_MEMORY;
    allocation *made = make(sizeof *made);
    pthread_mutex_lock(&memory_lock);
    *made = (allocation){allocations, memory, size};
    allocations = made;
    pthread_mutex_unlock(&memory_lock);
    *address = (uintptr_t)memory;
    return CU_SUCCESS;
}

cu_result cuMemFree_v2(cu_address address) {
    TRY(in_context());
    pthread_mutex_lock(&memory_lock);
    allocation **link = &allocations;
    while (*link && (uintptr_t)(*link)->memory != address) link = &(*link)->next;
    allocation *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&memory_lock);
    if (!found) return INVALID_VALUE;
    free(found->memory);
    return destroy(found);
}

static cu_result transfer(uint64_t to, bool to_device, uint64_t from, bool from_device, size_t size, cu_stream stream) {
    TRY(usable_stream(stream));
    pthread_mutex_lock(&memory_lock);
    bool valid = (!to_device || is_mapped(to, size)) && (!from_device || is_mapped(from, size));
    if (valid) memcpy((void *)(uintptr_t)to, (const void *)(uintptr_t)from, size);
    pthread_mutex_unlock(&memory_lock);
    return valid ? CU_SUCCESS : INVALID_VALUE;
}

cu_result cuMemcpyHtoDAsync_v2(cu_address to, const void *from, size_t size, cu_stream stream) {
    return transfer(to, true, (uintptr_t)from, false, size, stream);
}

cu_result cuMemcpyDtoHAsync_v2(void *to, cu_address from, size_t size, cu_stream stream) {
    return transfer((uintptr_t)to, false, from, true, size, stream);
}

cu_result cuMemcpyDtoDAsync_v2(cu_address to, cu_address from, size_t size, cu_stream stream) {
    return transfer(to, true, from, true, size, stream);
}

// ---- Code ----

static struct cu_link read_options(unsigned count, const int *options, void *const *values) {
    struct cu_link link = {0};
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == 5) link.log = values[i];
        if (options[i] == 6) link.log_size = (uintptr_t)values[i];
        if (options[i] == 13 && values[i]) mock.line_infos++;
    }
    return link;
}

static cu_result compile(const struct cu_link *link) {
    mock.compiles++;
    if (mock.log) snprintf(link->log, link->log_size, "%s", mock.log);
    return mock.log ? MOCK_INVALID_PTX : CU_SUCCESS;
}

cu_result cuLinkCreate_v2(unsigned option_count, int *options, void **values, cu_link *link) {
    TRY(usable());
    *link = make(sizeof **link);
    **link = read_options(option_count, options, values);
    mock.links++;
    return CU_SUCCESS;
}

cu_result cuLinkAddData_v2(cu_link link, int kind, void *data, size_t size, const char *name, unsigned option_count,
                           int *options, void **values) {
    (void)name, (void)option_count, (void)options, (void)values;
    TRY(usable());
    if (kind != 1 || !memchr(data, 0, size)) return INVALID_VALUE;
    TRY(compile(link));
    return asprintf(&link->cubin, "%s%s", cubin_mark, (const char *)data) < 0 ? CU_OUT_OF_MEMORY : CU_SUCCESS;
}

cu_result cuLinkComplete(cu_link link, void **cubin, size_t *size) {
    TRY(usable());
    *cubin = link->cubin;
    *size = strlen(link->cubin) + 1;
    return CU_SUCCESS;
}

cu_result cuLinkDestroy(cu_link link) {
    free(link->cubin);
    return destroy(link);
}

cu_result cuModuleLoadDataEx(cu_module *module, const void *image, unsigned option_count, int *options, void **values) {
    TRY(usable());
    struct cu_link link = read_options(option_count, options, values);
    const char *ptx = image;
    if (!strncmp(ptx, cubin_mark, strlen(cubin_mark)))
        ptx += strlen(cubin_mark);
    else
        TRY(compile(&link));
    *module = (cu_module)sim_parse(ptx, link.log, link.log_size);
    if (!*module) return MOCK_INVALID_PTX;
    mock.live++;
    return CU_SUCCESS;
}

cu_result cuModuleGetFunction(cu_function *function, cu_module module, const char *name) {
    TRY(usable());
    *function = (cu_function)module;
    return strcmp(name, "weft_kernel") ? NOT_FOUND : CU_SUCCESS;
}

cu_result cuModuleUnload(cu_module module) {
    TRY(in_context());
    sim_free((sim_module *)module);
    mock.live--;
    return CU_SUCCESS;
}

cu_result cuFuncGetAttribute(int *value, int attribute, cu_function function) {
    *value = (int)((const sim_module *)function)->max_threads;
    return attribute ? INVALID_VALUE : usable();
}

cu_result cuLaunchKernel(cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                         unsigned block_y, unsigned block_z, unsigned shared_size, cu_stream stream, void **parameters,
                         void **extra) {
    TRY(usable_stream(stream));
    const sim_module *module = (const sim_module *)function;
    const unsigned grid[] = {grid_x, grid_y, grid_z}, block[] = {block_x, block_y, block_z};
    if (shared_size || extra || block_x * block_y * block_z > module->max_threads) return INVALID_VALUE;
    for (int axis = 0; axis < 3; axis++) {
        if (!grid[axis] || grid[axis] > (unsigned)mock.max_grid[axis] || !block[axis]) return INVALID_VALUE;
        if (module->required_block[axis] && module->required_block[axis] != block[axis]) return INVALID_VALUE;
    }

    _Alignas(16) char arguments[4096];
    memcpy(arguments, parameters[0], module->argument_size);
    mock.launches++;
    pthread_mutex_lock(&memory_lock);
    weft__float_mode mode = weft__float_mode_enter();
    if (!sim_launch(module, grid, block, arguments, is_mapped)) mock.fault = MOCK_ILLEGAL_ADDRESS;
    weft__float_mode_leave(mode);
    pthread_mutex_unlock(&memory_lock);
    return CU_SUCCESS;
}

// ---- Streams and events ----

cu_result cuStreamCreate(cu_stream *stream, unsigned flags) {
    TRY(usable());
    *stream = make(sizeof **stream);
    (*stream)->flags = flags;
    return CU_SUCCESS;
}

cu_result cuStreamQuery(cu_stream stream) {
    TRY(usable_stream(stream));
    return mock.busy ? CU_NOT_READY : CU_SUCCESS;
}

cu_result cuStreamSynchronize(cu_stream stream) { return usable_stream(stream); }
cu_result cuStreamDestroy_v2(cu_stream stream) { return destroy(stream); }

cu_result cuEventCreate(cu_event *event, unsigned flags) {
    TRY(usable());
    *event = make(sizeof **event);
    (*event)->flags = flags;
    return CU_SUCCESS;
}

cu_result cuEventRecord(cu_event event, cu_stream stream) {
    mock.event_records++;
    return event ? usable_stream(stream) : INVALID_HANDLE;
}

cu_result cuEventQuery(cu_event event) {
    TRY(usable());
    return !event ? INVALID_HANDLE : mock.busy ? CU_NOT_READY : CU_SUCCESS;
}

cu_result cuEventSynchronize(cu_event event) {
    TRY(usable());
    mock.sleeps += event && event->flags & 1;
    return event ? CU_SUCCESS : INVALID_HANDLE;
}

cu_result cuEventDestroy_v2(cu_event event) { return destroy(event); }
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
