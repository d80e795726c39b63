// A Vulkan loader that stands before the real one. It makes the software driver look like a small discrete GPU, with
// several queues and memory that the host cannot map, and fails on request.
#ifndef WEFT_TESTS_VULKAN_MOCK_H
#define WEFT_TESTS_VULKAN_MOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOCK_MEMORY_SIZE = 256 << 20, MOCK_MOST_ALLOCATION = 64 << 20, MOCK_MOST_GROUPS = 3 };

typedef enum mock_fault {
    MOCK_HEALTHY,
    MOCK_NO_DRIVER,
    MOCK_NO_DEVICE,
    MOCK_OLD_DEVICE,
    MOCK_SOFTWARE, // it admits to that
    MOCK_NO_MEMORY,
    MOCK_NO_MAPPING,
    MOCK_NO_PIPELINE,
    MOCK_INCOMPLETE_PIPELINE, // as Adreno's driver says of one that it refuses
    MOCK_NO_MEMORY_TO_SUBMIT,
    MOCK_LOST_IN_SUBMITTING,
    MOCK_LOST_IN_WAITING,
    MOCK_LOST_SILENTLY, // timelines jump to their end
} mock_fault;

// Whose GPU it seems to be.
typedef enum mock_make {
    MOCK_NVIDIA,
    MOCK_OLD_AMD, // whose driver splits a multiply-add, as the software one really does
    MOCK_INTEL,   // whose subgroups may have half the software driver's lanes
    MOCK_PHONE,   // with the least that Vulkan allows, subgroups of 128, and memory that the host can map
} mock_make;

// The library exports one, as `mock`.
typedef struct mock_state {
    _Atomic mock_fault fault;
    mock_make make;
    uint32_t most_allocations;  // 0: Vulkan's least, 4,096
    atomic_bool is_held;        // a submission returns only once this is false
    atomic_int refused_waits;   // so many looks at a timeline will lack memory
    bool has_hdr, lacks_opaque; // of surfaces

    // What it has seen.
    _Atomic uint64_t oldest_wait; // how far behind its timeline
    _Atomic uint32_t swapchain_format, swapchain_colors;
    atomic_uint busy_swapchains; // destroyed while a present might still use them
    atomic_uint coherent_modules, rounding_modules, sized_pipelines, widest_fixed_block;
    atomic_uint allocations, live_allocations, submissions, waits_between_queues, graph_launches;
    atomic_uint compiles; // of pipelines whose cache was empty
} mock_state;

#endif
