// The mock driver's memory, code, streams and events.
#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "context.h"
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

enum { MOST_THREADS = 64, PER_THREAD = 2, MOST_PITCH = INT32_MAX };

static const char cubin_mark[] = "\177ELF"; // a cubin here is this and then the PTX

struct cu_stream {
    unsigned flags;
    cu_context context; // NULL for a default stream, which is that of whichever is current
    bool is_capturing, is_spoilt;
    mock_capture capture;
    atomic_int frees; // that have not been waited for
};
struct cu_event {
    unsigned flags;
    cu_context context;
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
    cu_context context;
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

static struct cu_stream legacy;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; // guards the rest
static allocation *allocations;
static command *commands, **commands_end = &commands;
static uint64_t command_count;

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
    TRY(mock_usable());
    if (mock.shares_streams) return note_use(resolved(stream));
    return (uintptr_t)stream > PER_THREAD && stream->flags == CU_STREAM_UNORDERED ? CU_SUCCESS : INVALID_HANDLE;
}

static bool is_own(cu_stream stream) { return !resolved(stream)->context || stream->context == mock_current(); }

static void *make(size_t size) {
    void *object = calloc(1, size);
    if (!object) abort();
    mock.live++;
    return object;
}

static cu_result destroy(void *object) {
    TRY(mock_in_context());
    free(object);
    mock.live--;
    return CU_SUCCESS;
}

// ---- Commands ----

// The context that has these bytes, or NULL.
static cu_context owner_of(uint64_t address, size_t size, bool pinned) {
    pthread_mutex_lock(&lock);
    const allocation *each = allocations;
    while (each && !(address >= (uintptr_t)each->memory && address - (uintptr_t)each->memory + size <= each->size))
        each = each->next;
    cu_context owner = each && each->pinned == pinned ? each->context : NULL;
    pthread_mutex_unlock(&lock);
    return owner;
}

static bool is_mapped(uint64_t address, size_t size) { return owner_of(address, size, false); }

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
    if (c->kind == CALL) mock_call_back(c->callback, c->stream, c->user);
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
    TRY(mock_in_context());
    TRY(mock_spoil_any_capture());
    pthread_mutex_lock(&lock);
    mock.stalls += commands != NULL;
    while (commands) finish(commands->stream);
    pthread_mutex_unlock(&lock);
    return mock.fault;
}

// ---- Memory ----

cu_result cuPointerGetAttribute(void *value, int attribute, cu_address address) {
    TRY(mock_usable());
    if (attribute != 3 || owner_of(address, 1, false) != mock_current()) return INVALID_VALUE;
    *(cu_address *)value = address;
    return CU_SUCCESS;
}

// Aligned to no more than the driver promises.
static cu_result allocate(void **memory, size_t size, bool pinned, cu_pool pool) {
    TRY(mock_unsafe());
    if (!size) return INVALID_VALUE;
    if (!pinned && size + mock.memory_used + mock.memory_kept > mock.memory_size) return CU_OUT_OF_MEMORY;
    if (posix_memalign(memory, 256, size)) return CU_OUT_OF_MEMORY;
    if (!pinned) mock.memory_used += size;
    allocation *made = make(sizeof *made);
    pthread_mutex_lock(&lock);
    *made = (allocation){allocations, *memory, size, pinned, pool, mock_current()};
    allocations = made;
    pthread_mutex_unlock(&lock);
    return CU_SUCCESS;
}

static cu_result deallocate(uintptr_t address, bool pinned, bool pooled) {
    TRY(mock_in_context());
    TRY(mock_unsafe());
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
    TRY(mock_usable());
    return allocate_on_device(address, size, NULL);
}

cu_result cuMemFree_v2(cu_address address) { return deallocate(address, false, false); }

cu_result cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    TRY(mock_usable());
    mock.pins++;
    return flags ? INVALID_VALUE : allocate(memory, size, true, NULL);
}

cu_result cuMemFreeHost(void *memory) { return deallocate((uintptr_t)memory, true, false); }

cu_result cuMemPoolCreate(cu_pool *pool, const cu_pool_desc *desc) {
    TRY(mock_usable());
    if (mock.no_pools || desc->kind != 1 || desc->location != 1) return INVALID_VALUE;
    *pool = make(sizeof **pool);
    return CU_SUCCESS;
}

cu_result cuMemPoolSetAttribute(cu_pool pool, int attribute, void *value) {
    pool->threshold = *(uint64_t *)value;
    return attribute == 4 ? mock_usable() : INVALID_VALUE;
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
    TRY(mock_usable());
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
        bool known = owner_of((uintptr_t)start_of(side), (rows->row_count - 1) * side->pitch + rows->row_size, host);
        if (side->pitch < rows->row_size || (!host && !known)) return INVALID_VALUE;
        if (rows->row_count > 1 && side->pitch > (mock.max_pitch ? mock.max_pitch : MOST_PITCH)) return INVALID_VALUE;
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
    TRY(mock_usable());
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
    TRY(mock_usable());
    *link = make(sizeof **link);
    **link = read_options(option_count, options, values);
    mock.links++;
    return CU_SUCCESS;
}

cu_result cuLinkAddData_v2(cu_link link, int kind, void *data, size_t size, const char *name, unsigned option_count,
                           int *options, void **values) {
    (void)name, (void)option_count, (void)options, (void)values;
    TRY(mock_usable());
    if (kind != 1 || !memchr(data, 0, size)) return INVALID_VALUE;
    TRY(compile(link));
    return asprintf(&link->cubin, "%s%s", cubin_mark, (const char *)data) < 0 ? CU_OUT_OF_MEMORY : CU_SUCCESS;
}

cu_result cuLinkComplete(cu_link link, void **cubin, size_t *size) {
    TRY(mock_usable());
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

// A driver knows the PTX of its own release and of earlier ones: CUDA 11.8 has 7.8, and 12.8 has 8.7.
static cu_result check_header(const char *ptx) {
    char *end;
    long major = strtol(ptx + strlen(".version "), &end, 10), minor = strtol(end + 1, &end, 10);
    long target = strtol(end + strlen("\n.target sm_"), NULL, 10);
    long release = (major + 4) * 1000 + (minor + (major == 8 && minor > 5)) * 10;
    if (release > mock_version()) return UNSUPPORTED_PTX_VERSION;
    return target > mock.architecture ? MOCK_INVALID_PTX : CU_SUCCESS;
}

static size_t local_size_of(const sim_module *module) {
    size_t size = 0;
    for (size_t i = 0; i < module->function_count; i++) size += module->functions[i].local_size;
    return size;
}

cu_result cuModuleLoadDataEx(cu_module *module, const void *image, unsigned option_count, int *options, void **values) {
    TRY(mock_usable());
    struct cu_link link = read_options(option_count, options, values);
    const char *ptx = image;
    if (!strncmp(ptx, cubin_mark, strlen(cubin_mark)))
        ptx += strlen(cubin_mark);
    else
        TRY(compile(&link));
    TRY(check_header(ptx));
    sim_module *parsed = sim_parse(ptx, link.log, link.log_size);
    if (!parsed) return MOCK_INVALID_PTX;
    if (parsed->argument_size > 4096 || parsed->shared_size > 48 << 10 || local_size_of(parsed) > 512 << 10) {
        sim_free(parsed);
        return MOCK_INVALID_PTX;
    }
    *module = (cu_module)parsed;
    keep_for_assembler(ptx);
    mock.live++;
    return CU_SUCCESS;
}

cu_result cuModuleGetFunction(cu_function *function, cu_module module, const char *name) {
    TRY(mock_usable());
    *function = (cu_function)module;
    return strcmp(name, "weft_kernel") ? NOT_FOUND : CU_SUCCESS;
}

cu_result cuModuleUnload(cu_module module) {
    TRY(mock_in_context());
    TRY(mock_unsafe());
    sim_free((sim_module *)module);
    mock.live--;
    return CU_SUCCESS;
}

cu_result cuFuncGetAttribute(int *value, int attribute, cu_function function) {
    const sim_module *module = (const sim_module *)function;
    *value = attribute == 3 ? (int)local_size_of(module) : (int)module->max_threads;
    return attribute != 0 && attribute != 3 ? INVALID_VALUE : mock_usable();
}

cu_result cuLaunchKernel(cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                         unsigned block_y, unsigned block_z, unsigned shared_size, cu_stream stream, void **parameters,
                         void **extra) {
    TRY(usable_stream(stream));
    const sim_module *module = (const sim_module *)function;
    const unsigned grid[] = {grid_x, grid_y, grid_z}, block[] = {block_x, block_y, block_z};
    if (!is_own(stream)) return INVALID_HANDLE;
    if (shared_size || extra || block_z > 64 || block_x * block_y * block_z > module->max_threads) return INVALID_VALUE;
    for (int axis = 0; axis < 3; axis++) {
        if (!grid[axis] || grid[axis] > (unsigned)mock.max_grid[axis] || !block[axis]) return INVALID_VALUE;
        if (module->required_block[axis] && module->required_block[axis] != block[axis]) return INVALID_VALUE;
    }
    uint64_t set_aside = local_size_of(module) * mock.resident_threads;
    if (set_aside && set_aside + mock.memory_used + mock.memory_kept > mock.memory_size) return CU_OUT_OF_MEMORY;

    mock.launches++;
    const command launch = {
        .kind = LAUNCH, .module = module, .grid = {grid_x, grid_y, grid_z}, .block = {block_x, block_y, block_z}};
    return enqueue(stream, &launch, parameters[0], module->argument_size);
}

// ---- Streams and events ----

cu_result cuStreamCreate(cu_stream *stream, unsigned flags) {
    TRY(mock_usable());
    *stream = make(sizeof **stream);
    (*stream)->flags = flags;
    (*stream)->context = mock_current();
    return CU_SUCCESS;
}

cu_result cuStreamGetCtx(cu_stream stream, cu_context *context) {
    *context = resolved(stream)->context ? stream->context : mock_current();
    return mock_usable();
}

static cu_result check_may_wait(cu_stream stream) {
    TRY(mock_unsafe());
    return resolved(stream)->is_capturing ? CAPTURE_UNSUPPORTED : CU_SUCCESS;
}

cu_result cuStreamQuery(cu_stream stream) {
    TRY(usable_stream(stream));
    TRY(check_may_wait(stream));
    return mock.busy ? CU_NOT_READY : finish(stream);
}

cu_result cuStreamIsCapturing(cu_stream stream, int *status) {
    TRY(mock_usable());
    *status = resolved(stream)->is_capturing;
    return CU_SUCCESS;
}

cu_result cuStreamBeginCapture_v2(cu_stream stream, int mode) {
    stream = resolved(stream);
    if (stream == &legacy) return CAPTURE_UNSUPPORTED;
    stream->is_capturing = true;
    stream->is_spoilt = false;
    stream->capture = mock_begin_capture(mode);
    return mock_usable();
}

cu_result cuStreamEndCapture(cu_stream stream, cu_graph *graph) {
    *graph = NULL;
    stream = resolved(stream);
    stream->is_capturing = false;
    return mock_end_capture(stream->capture) && !stream->is_spoilt ? mock_usable() : CAPTURE_INVALIDATED;
}

// A wait for a release is part of it. Even on a failed GPU, callbacks have run by the end of a wait.
cu_result cuStreamSynchronize(cu_stream stream) {
    if (!atomic_exchange(&resolved(stream)->frees, 0) && !mock.fault) TRY(usable_stream(stream));
    TRY(check_may_wait(stream));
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
    if ((uintptr_t)stream <= PER_THREAD) return INVALID_HANDLE;
    finish(stream);
    return destroy(stream);
}

cu_result cuEventCreate(cu_event *event, unsigned flags) {
    TRY(mock_usable());
    *event = make(sizeof **event);
    (*event)->flags = flags;
    (*event)->context = mock_current();
    return CU_SUCCESS;
}

cu_result cuEventRecord(cu_event event, cu_stream stream) {
    mock.event_records++;
    TRY(event ? usable_stream(stream) : INVALID_HANDLE);
    if (event->context != mock_current() || !is_own(stream)) return INVALID_HANDLE;
    stream = resolved(stream);
    if (stream->flags != CU_STREAM_UNORDERED) enqueue(stream, &(command){.kind = RECORD}, NULL, 0);
    if (!(event->flags & CU_EVENT_UNTIMED)) finish(stream); // so that its time is that of the work
    pthread_mutex_lock(&lock);
    *event = (struct cu_event){event->flags, event->context, stream, command_count, weft__nanoseconds()};
    pthread_mutex_unlock(&lock);
    return CU_SUCCESS;
}

static cu_result reach(cu_event event) {
    run_until(event->stream, event->number);
    return mock.fault;
}

cu_result cuEventQuery(cu_event event) {
    TRY(mock_usable());
    TRY(mock_unsafe());
    return !event ? INVALID_HANDLE : mock.busy ? CU_NOT_READY : reach(event);
}

cu_result cuEventSynchronize(cu_event event) {
    TRY(mock_usable());
    TRY(mock_unsafe());
    mock.sleeps += event && event->flags & 1;
    return event ? reach(event) : INVALID_HANDLE;
}

cu_result cuEventElapsedTime(float *milliseconds, cu_event start, cu_event end) {
    *milliseconds = (float)(int64_t)(end->nanoseconds - start->nanoseconds) * 1e-6f;
    return (start->flags | end->flags) & 2 ? INVALID_HANDLE : mock_usable();
}

cu_result cuEventDestroy_v2(cu_event event) { return destroy(event); }
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
