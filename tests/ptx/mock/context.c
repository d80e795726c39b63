// The mock driver's devices and contexts, and what a thread may call when.
#include "context.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): the driver's names
#define DECLARE(field, name, ...) WEFT__VISIBLE cu_result name(__VA_ARGS__);
WEFT__CUDA_FUNCTIONS(DECLARE)
#undef DECLARE

WEFT__VISIBLE mock_state mock = {
    .device_count = 1, .architecture = 90, .max_grid = {INT32_MAX, 65535, 65535}, .memory_size = 4ull << 30};

enum { STACK_DEPTH = 8, MOST_DEVICES = 8, RELAXED = 2 };

struct cu_context {
    atomic_int references;
};

static struct cu_context primaries[MOST_DEVICES];
static _Thread_local cu_context stack[STACK_DEPTH];
static _Thread_local int depth, capture_mode;
static _Thread_local bool is_in_callback;
static atomic_uint captures[2], offences[2]; // of any capture, and of strict ones

static cu_result injected(void) {
    mock.calls++;
    return mock.countdown > 0 && --mock.countdown == 0 ? mock.failure : CU_SUCCESS;
}

int mock_version(void) { return mock.version ? mock.version : 13000; }

cu_context mock_current(void) { return depth ? stack[depth - 1] : NULL; }

cu_result mock_in_context(void) {
    if (is_in_callback) abort();
    if (mock.is_shut_down) return DEINITIALIZED;
    for (cu_context each = primaries; each < primaries + MOST_DEVICES; each++)
        if (each == mock_current() && each->references) return CU_SUCCESS;
    return INVALID_CONTEXT;
}

cu_result mock_usable(void) {
    TRY(mock_in_context());
    TRY(mock.fault);
    return injected();
}

void mock_call_back(cu_callback *callback, cu_stream stream, void *user) {
    is_in_callback = true;
    callback(stream, mock.fault, user);
    is_in_callback = false;
}

// ---- Captures. One that is local to its thread counts as global. ----

mock_capture mock_begin_capture(int mode) {
    captures[0]++;
    captures[1] += mode != RELAXED;
    return (mock_capture){mode != RELAXED, {offences[0], offences[1]}};
}

bool mock_end_capture(mock_capture capture) {
    captures[0]--;
    captures[1] -= capture.is_strict;
    return capture.offences[0] == offences[0] && (!capture.is_strict || capture.offences[1] == offences[1]);
}

static cu_result offend(bool only_strict) {
    if (!captures[only_strict]) return CU_SUCCESS;
    offences[only_strict]++;
    return CAPTURE_UNSUPPORTED;
}

cu_result mock_unsafe(void) { return capture_mode == RELAXED ? CU_SUCCESS : offend(true); }
cu_result mock_spoil_any_capture(void) { return offend(false); }

cu_result cuThreadExchangeStreamCaptureMode(int *mode) {
    if (*mode < 0 || *mode > RELAXED) return INVALID_VALUE;
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CU_SUCCESS;
}

// ---- Devices and contexts ----

cu_result cuInit(unsigned flags) {
    static _Atomic pid_t process;
    if (!process) process = getpid();
    if (process != getpid()) return NOT_INITIALIZED;
    return mock.is_shut_down ? DEINITIALIZED : flags ? INVALID_VALUE : injected();
}

cu_result cuDriverGetVersion(int *version) {
    *version = mock_version();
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
    TRY(device < MOST_DEVICES ? injected() : INVALID_DEVICE);
    primaries[device].references++;
    mock.live++;
    *context = &primaries[device];
    return CU_SUCCESS;
}

#ifndef MOCK_CUDA_10
cu_result cuDevicePrimaryCtxRelease_v2(cu_device device) {
    if (mock.is_shut_down) return DEINITIALIZED;
    if (!--primaries[device].references) mock.fault = CU_SUCCESS;
    mock.live--;
    return CU_SUCCESS;
}
#endif

cu_result cuCtxPushCurrent_v2(cu_context context) {
    if (is_in_callback) abort();
    if (mock.is_shut_down) return DEINITIALIZED;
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
    if (mock.is_shut_down) return DEINITIALIZED;
    *context = mock_current();
    return CU_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
