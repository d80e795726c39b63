#include "driver.h"

#include "backends/cuda/driver.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "simulator.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): the driver's names
#define DECLARE(field, name, ...) WEFT__VISIBLE cu_result name(__VA_ARGS__);
WEFT__CUDA_FUNCTIONS(DECLARE)
WEFT__CUDA_POOL_FUNCTIONS(DECLARE)
DECLARE(, cuStreamBeginCapture_v2, cu_stream stream, int mode) // for the tests alone, as is the next
DECLARE(, cuStreamEndCapture, cu_stream stream, cu_graph *graph)
#undef DECLARE

WEFT__VISIBLE mock_state mock = {
    .device_count = 1, .architecture = 90, .max_grid = {INT32_MAX, 65535, 65535}, .memory_size = 4ull << 30};

enum { INVALID_VALUE = 1, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, INVALID_HANDLE = 400, NOT_FOUND = 500 };
enum { CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED = 901 };
enum { STACK_DEPTH = 8, MOST_THREADS = 64, PER_THREAD = 2 };

static const char cubin_mark[] = "\177ELF"; // a cubin here is this and then the PTX

struct cu_context {
    atomic_int references;
};
struct cu_stream {
    unsigned flags;
    bool is_capturing, is_spoilt;
    atomic_int frees; // that have not been waited for
};
struct cu_event {
    unsigned flags;
    cu_stream stream;
    uint64_t number; // of the last command before it
    uint64_t nanoseconds;
};
struct cu_pool {
    uint64_t threshold;
};
struct cu_link {
    char *log, *cubin;
    size_t log_size;
};

typedef struct allocation {
    struct allocation *next;
    void *memory;
    size_t size;
    bool pinned;
    cu_pool pool;
} allocation;

typedef struct command {
    struct command *next;
    cu_stream stream;
    uint64_t number;
    enum { COPY, FILL, LAUNCH, CALL, FOLLOW, RECORD } kind;
    cu_rows rows;
    unsigned char byte;
    const sim_module *module;
    unsigned grid[3], block[3];
    cu_callback *callback;
    void *user;
    struct cu_event event;
    _Alignas(16) char bytes[]; // of the arguments, or of a small upload
} command;

static struct cu_context primary;
static struct cu_stream legacy;
static _Thread_local cu_context stack[STACK_DEPTH];
static _Thread_local int depth;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; // guards the rest
static allocation *allocations;
static command *commands, **commands_end = &commands;
static uint64_t command_count;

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

int mock_usable(void) { return usable(); }

static cu_stream resolved(cu_stream stream) {
    static struct cu_stream of_threads[MOST_THREADS];
    static atomic_uint thread_count;
    static _Thread_local cu_stream own;
    if ((uintptr_t)stream != PER_THREAD) return (uintptr_t)stream < PER_THREAD ? &legacy : stream;
    if (!own) own = &of_threads[thread_count++ % MOST_THREADS];
    return own;
}

// Nothing is really captured. Any use of a stream that is capturing spoils that, which its end reports.
static cu_result note_use(cu_stream stream) {
    if (stream->is_capturing) stream->is_spoilt = true;
    return CU_SUCCESS;
}

// The legacy stream, and any that waits for it, would order Weft's work with the rest of the process. So they are
// refused, unless the test is one of sharing streams.
static cu_result usable_stream(cu_stream stream) {
    TRY(usable());
    if (mock.shares_streams) return note_use(resolved(stream));
    return (uintptr_t)stream > PER_THREAD && stream->flags == CU_STREAM_UNORDERED ? CU_SUCCESS : INVALID_HANDLE;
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
    case 14: *value = 512; break;
    case 51: *value = 32; break;
    case 70:
    case 71: *value = 65000; break;
    case 72: *value = 2097120; break;
    case 115: *value = !mock.no_pools; break;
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

// ---- Commands ----

static bool is_allocated(uint64_t address, size_t size, bool pinned) {
    pthread_mutex_lock(&lock);
    const allocation *each = allocations;
    while (each && !(address >= (uintptr_t)each->memory && address - (uintptr_t)each->memory + size <= each->size))
        each = each->next;
    bool found = each && each->pinned == pinned;
    pthread_mutex_unlock(&lock);
    return found;
}

static bool is_mapped(uint64_t address, size_t size) { return is_allocated(address, size, false); }

static char *start_of(const cu_rows_side *side) {
    return side->memory == CU_MEMORY_HOST ? side->host : (char *)(uintptr_t)side->address;
}

static void run_until(cu_stream stream, uint64_t number);

// The legacy stream waits for every stream that is not unordered, and they wait for it.
static void run_what_blocks(const command *c) {
    if (c->stream->flags == CU_STREAM_UNORDERED) return;
    if (c->stream != &legacy) run_until(&legacy, c->number);
    for (const command *each = commands; c->stream == &legacy && each && each->number < c->number;) {
        bool blocks = each->stream->flags != CU_STREAM_UNORDERED;
        if (blocks) run_until(each->stream, c->number);
        each = blocks ? commands : each->next;
    }
}

static void run_command(const command *c) {
    run_what_blocks(c);
    if (c->kind == FOLLOW) run_until(c->event.stream, c->event.number);
    if (c->kind == CALL) c->callback(c->stream, mock.fault, c->user);
    if (mock.fault) return;
    const cu_rows *rows = &c->rows;
    for (size_t row = 0; c->kind == COPY && row < rows->row_count; row++)
        memcpy(start_of(&rows->to) + row * rows->to.pitch, start_of(&rows->from) + row * rows->from.pitch,
               rows->row_size);
    if (c->kind == FILL) memset(start_of(&rows->to), c->byte, rows->row_size);
    if (c->kind != LAUNCH) return;
    weft__float_mode mode = weft__float_mode_enter();
    if (!sim_launch(c->module, c->grid, c->block, c->bytes, is_mapped)) mock.fault = MOCK_ILLEGAL_ADDRESS;
    weft__float_mode_leave(mode);
}

static command **first_of(cu_stream stream) {
    command **link = &commands;
    while (*link && (*link)->stream != stream) link = &(*link)->next;
    return link;
}

static void run_until(cu_stream stream, uint64_t number) {
    pthread_mutex_lock(&lock);
    for (command **link; *(link = first_of(stream)) && (*link)->number <= number;) {
        command *c = *link;
        if (!(*link = c->next)) commands_end = link;
        run_command(c);
        free(c);
    }
    pthread_mutex_unlock(&lock);
}

static cu_result finish(cu_stream stream) {
    run_until(resolved(stream), UINT64_MAX);
    return mock.fault;
}

static cu_result enqueue(cu_stream stream, const command *model, const void *bytes, size_t size) {
    command *c = malloc(sizeof *c + size);
    if (!c) abort();
    *c = *model;
    c->stream = resolved(stream);
    if (size) memcpy(c->bytes, bytes, size);
    if (size && c->kind == COPY) c->rows.from.host = c->bytes;
    pthread_mutex_lock(&lock);
    c->number = ++command_count;
    *commands_end = c;
    commands_end = &c->next;
    pthread_mutex_unlock(&lock);
    return CU_SUCCESS;
}

cu_result cuCtxSynchronize(void) {
    TRY(in_context());
    pthread_mutex_lock(&lock);
    mock.stalls += commands != NULL;
    while (commands) finish(commands->stream);
    pthread_mutex_unlock(&lock);
    return mock.fault;
}

// ---- Memory ----

cu_result cuPointerGetAttribute(void *value, int attribute, cu_address address) {
    TRY(usable());
    if (attribute != 3 || !is_mapped(address, 1)) return INVALID_VALUE;
    *(cu_address *)value = address;
    return CU_SUCCESS;
}

// Aligned to no more than the driver promises.
static cu_result allocate(void **memory, size_t size, bool pinned, cu_pool pool) {
    if (!size) return INVALID_VALUE;
    if (!pinned && size + mock.memory_used + mock.memory_kept > mock.memory_size) return CU_OUT_OF_MEMORY;
    if (posix_memalign(memory, 256, size)) return CU_OUT_OF_MEMORY;
    if (!pinned) mock.memory_used += size;
    allocation *made = make(sizeof *made);
    pthread_mutex_lock(&lock);
    *made = (allocation){allocations, *memory, size, pinned, pool};
    allocations = made;
    pthread_mutex_unlock(&lock);
    return CU_SUCCESS;
}

static cu_result deallocate(uintptr_t address, bool pinned, bool pooled) {
    TRY(in_context());
    pthread_mutex_lock(&lock);
    mock.stalls += !pooled && commands;
    allocation **link = &allocations;
    while (*link && (uintptr_t)(*link)->memory != address) link = &(*link)->next;
    allocation *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&lock);
    if (!found || found->pinned != pinned || !found->pool == pooled) abort();
    if (!pinned) mock.memory_used -= found->size;
    // This pool never finds a use for what it keeps.
    if (pooled && mock.memory_kept + found->size <= found->pool->threshold) mock.memory_kept += found->size;
    free(found->memory);
    return destroy(found);
}

static cu_result allocate_on_device(cu_address *address, size_t size, cu_pool pool) {
    void *memory;
    TRY(allocate(&memory, size, false, pool));
    *address = (uintptr_t)memory;
    return CU_SUCCESS;
}

cu_result cuMemAlloc_v2(cu_address *address, size_t size) {
    TRY(usable());
    return allocate_on_device(address, size, NULL);
}

cu_result cuMemFree_v2(cu_address address) { return deallocate(address, false, false); }

cu_result cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    TRY(usable());
    mock.pins++;
    return flags ? INVALID_VALUE : allocate(memory, size, true, NULL);
}

cu_result cuMemFreeHost(void *memory) { return deallocate((uintptr_t)memory, true, false); }

cu_result cuMemPoolCreate(cu_pool *pool, const cu_pool_desc *desc) {
    TRY(usable());
    if (mock.no_pools || desc->kind != 1 || desc->location != 1) return INVALID_VALUE;
    *pool = make(sizeof **pool);
    return CU_SUCCESS;
}

cu_result cuMemPoolSetAttribute(cu_pool pool, int attribute, void *value) {
    pool->threshold = *(uint64_t *)value;
    return attribute == 4 ? usable() : INVALID_VALUE;
}

cu_result cuMemAllocFromPoolAsync(cu_address *address, size_t size, cu_pool pool, cu_stream stream) {
    TRY(usable_stream(stream));
    return allocate_on_device(address, size, pool);
}

cu_result cuMemFreeAsync(cu_address address, cu_stream stream) {
    finish(stream);
    stream->frees++;
    return deallocate(address, false, true);
}

cu_result cuMemPoolTrimTo(cu_pool pool, size_t kept) {
    (void)pool;
    TRY(usable());
    mock.trims++;
    mock.memory_kept = kept;
    return CU_SUCCESS;
}

cu_result cuMemPoolDestroy(cu_pool pool) {
    mock.memory_kept = 0;
    return destroy(pool);
}

cu_result cuMemcpy2DAsync_v2(const cu_rows *rows, cu_stream stream) {
    TRY(usable_stream(stream));
    bool pageable = false;
    for (const cu_rows_side *side = &rows->from; side; side = side == &rows->from ? &rows->to : NULL) {
        bool host = side->memory == CU_MEMORY_HOST;
        bool known =
            is_allocated((uintptr_t)start_of(side), (rows->row_count - 1) * side->pitch + rows->row_size, host);
        if (side->pitch < rows->row_size || (!host && !known)) return INVALID_VALUE;
        pageable |= !known;
    }
    const command copy = {.kind = COPY, .rows = *rows};
    if (!pageable) return enqueue(stream, &copy, NULL, 0);
    if (rows->from.memory == CU_MEMORY_HOST && rows->row_count == 1 && rows->row_size <= 64 << 10)
        return enqueue(stream, &copy, rows->from.host, rows->row_size);

    pthread_mutex_lock(&lock);
    mock.stalls += *first_of(resolved(stream)) != NULL;
    pthread_mutex_unlock(&lock);
    enqueue(stream, &copy, NULL, 0);
    return finish(stream);
}

static cu_result copy_bytes(cu_rows_side to, cu_rows_side from, size_t size, cu_stream stream) {
    to.pitch = from.pitch = size;
    return cuMemcpy2DAsync_v2(&(cu_rows){from, to, size, 1}, stream);
}

static cu_rows_side on_host(const void *host) { return (cu_rows_side){.memory = CU_MEMORY_HOST, .host = (void *)host}; }
static cu_rows_side on_device(cu_address address) {
    return (cu_rows_side){.memory = CU_MEMORY_DEVICE, .address = address};
}

cu_result cuMemcpyHtoDAsync_v2(cu_address to, const void *from, size_t size, cu_stream stream) {
    return copy_bytes(on_device(to), on_host(from), size, stream);
}

cu_result cuMemcpyDtoHAsync_v2(void *to, cu_address from, size_t size, cu_stream stream) {
    return copy_bytes(on_host(to), on_device(from), size, stream);
}

cu_result cuMemcpyDtoDAsync_v2(cu_address to, cu_address from, size_t size, cu_stream stream) {
    return copy_bytes(on_device(to), on_device(from), size, stream);
}

cu_result cuMemsetD8Async(cu_address to, unsigned char byte, size_t size, cu_stream stream) {
    TRY(usable_stream(stream));
    if (!is_mapped(to, size)) return INVALID_VALUE;
    return enqueue(stream, &(command){.kind = FILL, .rows = {.to = on_device(to), .row_size = size}, .byte = byte},
                   NULL, 0);
}

// ---- Textures ----

cu_result cuTexObjectCreate(cu_texture *texture, const cu_resource_desc *resource, const cu_texture_desc *desc,
                            const void *view) {
    TRY(usable());
    if (view || resource->kind != 3 || resource->address % 512 || resource->pitch % 32 || desc->flags != 2 ||
        desc->address_modes[0] != desc->address_modes[1] || !is_mapped(resource->address, 1))
        return INVALID_VALUE;
    sim_texture *made = make(sizeof *made);
    *made = (sim_texture){.texels = (const uint8_t *)(uintptr_t)resource->address,
                          .pitch = resource->pitch,
                          .extent = {(int64_t)resource->width, (int64_t)resource->height},
                          .format = resource->format,
                          .channels = resource->channels,
                          .address_mode = desc->address_modes[0],
                          .linear = desc->filter};
    *texture = (uintptr_t)made;
    return CU_SUCCESS;
}

cu_result cuTexObjectDestroy(cu_texture texture) { return destroy((void *)(uintptr_t)texture); }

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

// For ptxas to assemble. Tuned code is made only at a dispatch, so no test can ask for its text.
static void keep_for_assembler(const char *ptx) {
    const char *folder = getenv("WEFT_TEST_PTX_DIR");
    if (!folder || !*folder || !getenv("WEFT_TUNING")) return;
    char path[4096];
    snprintf(path, sizeof path, "%s/tuned_%016llx.ptx", folder, (unsigned long long)weft__hash(ptx, strlen(ptx)));
    FILE *file = fopen(path, "w");
    if (!file) return;
    // As for the oldest GPU that is checked, which lacks the wait for an earlier kernel.
    const char *start = strstr(ptx, ".address_size"), *wait = strstr(start, "griddepcontrol");
    fprintf(file, ".version 6.3\n.target sm_75\n%.*s// %s", wait ? (int)(wait - start) : INT_MAX, start,
            wait ? wait : "");
    fclose(file);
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
    keep_for_assembler(ptx);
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

    mock.launches++;
    const command launch = {
        .kind = LAUNCH, .module = module, .grid = {grid_x, grid_y, grid_z}, .block = {block_x, block_y, block_z}};
    return enqueue(stream, &launch, parameters[0], module->argument_size);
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
    return mock.busy ? CU_NOT_READY : finish(stream);
}

cu_result cuStreamIsCapturing(cu_stream stream, int *status) {
    TRY(usable());
    *status = resolved(stream)->is_capturing;
    return CU_SUCCESS;
}

cu_result cuStreamBeginCapture_v2(cu_stream stream, int mode) {
    (void)mode;
    if (resolved(stream) == &legacy) return CAPTURE_UNSUPPORTED;
    resolved(stream)->is_capturing = true;
    return usable();
}

cu_result cuStreamEndCapture(cu_stream stream, cu_graph *graph) {
    *graph = NULL;
    resolved(stream)->is_capturing = false;
    return resolved(stream)->is_spoilt ? CAPTURE_INVALIDATED : usable();
}

// A wait for a release is part of it. Even on a failed GPU, callbacks have run by the end of a wait.
cu_result cuStreamSynchronize(cu_stream stream) {
    if (!atomic_exchange(&resolved(stream)->frees, 0) && !mock.fault) TRY(usable_stream(stream));
    return finish(stream);
}

cu_result cuStreamWaitEvent(cu_stream stream, cu_event event, unsigned flags) {
    TRY(usable_stream(stream));
    return flags ? INVALID_VALUE : enqueue(stream, &(command){.kind = FOLLOW, .event = *event}, NULL, 0);
}

cu_result cuStreamAddCallback(cu_stream stream, cu_callback *callback, void *user, unsigned flags) {
    mock.callbacks++;
    TRY(usable_stream(stream));
    return flags ? INVALID_VALUE
                 : enqueue(stream, &(command){.kind = CALL, .callback = callback, .user = user}, NULL, 0);
}

cu_result cuStreamDestroy_v2(cu_stream stream) {
    finish(stream);
    return destroy(stream);
}

cu_result cuEventCreate(cu_event *event, unsigned flags) {
    TRY(usable());
    *event = make(sizeof **event);
    (*event)->flags = flags;
    return CU_SUCCESS;
}

cu_result cuEventRecord(cu_event event, cu_stream stream) {
    mock.event_records++;
    TRY(event ? usable_stream(stream) : INVALID_HANDLE);
    stream = resolved(stream);
    if (stream->flags != CU_STREAM_UNORDERED) enqueue(stream, &(command){.kind = RECORD}, NULL, 0);
    if (!(event->flags & CU_EVENT_UNTIMED)) finish(stream); // so that its time is that of the work
    pthread_mutex_lock(&lock);
    *event = (struct cu_event){event->flags, stream, command_count, weft__nanoseconds()};
    pthread_mutex_unlock(&lock);
    return CU_SUCCESS;
}

static cu_result reach(cu_event event) {
    run_until(event->stream, event->number);
    return mock.fault;
}

cu_result cuEventQuery(cu_event event) {
    TRY(usable());
    return !event ? INVALID_HANDLE : mock.busy ? CU_NOT_READY : reach(event);
}

cu_result cuEventSynchronize(cu_event event) {
    TRY(usable());
    mock.sleeps += event && event->flags & 1;
    return event ? reach(event) : INVALID_HANDLE;
}

cu_result cuEventElapsedTime(float *milliseconds, cu_event start, cu_event end) {
    *milliseconds = (float)(int64_t)(end->nanoseconds - start->nanoseconds) * 1e-6f;
    return (start->flags | end->flags) & 2 ? INVALID_HANDLE : usable();
}

cu_result cuEventDestroy_v2(cu_event event) { return destroy(event); }
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
