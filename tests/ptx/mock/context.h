// What the mock driver's own files share: the rules for the calling thread.
#ifndef WEFT_TESTS_PTX_MOCK_CONTEXT_H
#define WEFT_TESTS_PTX_MOCK_CONTEXT_H

#include "backends/cuda/driver.h"
#include "driver.h"

enum {
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    DEINITIALIZED = 4,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
};

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        cu_result tried = (call);                                                                                      \
        if (tried != CU_SUCCESS) return tried;                                                                         \
    } while (0)

extern mock_state mock;

int mock_version(void);
cu_context mock_current(void);

// The result of a call that needs a context, and of one that also needs a working GPU.
cu_result mock_in_context(void);
cu_result mock_usable(void);

// A callback that calls the driver ends the program.
void mock_call_back(cu_callback *callback, cu_stream stream, void *user);

typedef struct mock_capture {
    bool is_strict;
    unsigned offences[2]; // at its start: against any capture, and against strict ones
} mock_capture;

mock_capture mock_begin_capture(int mode);
bool mock_end_capture(mock_capture capture); // false if it was spoilt

// These fail, and spoil the capture: the first under one that is strict, unless this thread is relaxed, and the second
// under any.
cu_result mock_unsafe(void);
cu_result mock_spoil_any_capture(void);

#endif
