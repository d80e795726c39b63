// A library that has the name of Vulkan's loader, so that wgpu-native finds it once it is loaded, and stands before the
// real one. Its device is slow, or is lost, on request.
#ifndef WEFT_TESTS_WEBGPU_MOCK_H
#define WEFT_TESTS_WEBGPU_MOCK_H

#include <stdatomic.h>
#include <stdbool.h>

typedef enum mock_fault {
    MOCK_HEALTHY,
    MOCK_SLOW, // it seems to make progress only when it is asked again and again
    MOCK_NO_MEMORY,
    MOCK_LOST_IN_SUBMITTING,
    MOCK_LOST_IN_POLLING,
    MOCK_LOST_SILENTLY, // timelines jump to their end
    MOCK_NO_MEMORY_TO_SUBMIT,
    MOCK_FAULT_COUNT,
} mock_fault;

// The library exports one, as `mock`.
typedef struct mock_state {
    void *real_loader; // or else MOCK_REAL_LOADER has its path
    _Atomic mock_fault fault;
    unsigned block_threads, block_height; // limits, unless they are 0
    bool is_discrete;                     // it has memory of its own, and two kinds of the host's
    unsigned command_pools, live_buffers, allocations;
} mock_state;

#endif
