// A device runs kernels and owns their memory. Thread-safe. Whatever is made from a device keeps it alive.
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <weft/context.h>

typedef struct weft_device weft_device;

// `name` is a back end, with an optional index: "cpu", "cuda:1". NULL is $WEFT_DEVICE, else a GPU, else "cpu", else
// "interp" with one warning.
WEFT_API weft_device *weft_device_open(const char *name, weft_error **error);

typedef struct weft_device_desc {
    size_t struct_size;
    const char *name;           // as for weft_device_open()
    uint32_t device_index;      // for a name that gives none
    weft_bool validate;         // compile every kernel with `validate`
    weft_bool unlimited_queue;  // otherwise, submitting waits while much earlier work is unfinished
    uint32_t thread_count;      // of "cpu" and "interp". 0: $WEFT_THREADS, else every core that the process may use
    uint32_t max_block_threads; // a limit below the device's own, to try a program as a smaller device would run it
    weft_bool portable_tracer;  // trace rays with Weft's own code, even where there is a faster tracer. So does
                                // $WEFT_TRACER=portable
} weft_device_desc;
#define WEFT_DEVICE_DESC(...) (&(weft_device_desc){.struct_size = sizeof(weft_device_desc), __VA_ARGS__})

// `context` may be NULL for one of the device's own, and `desc` for the defaults.
WEFT_API weft_device *weft_device_create(weft_context *context, const weft_device_desc *desc, weft_error **error);

// "cuda", and "NVIDIA H100 80GB HBM3". Valid while the device lives.
WEFT_API const char *weft_device_backend(const weft_device *device);
WEFT_API const char *weft_device_model(const weft_device *device);

// The context that it was given, or else its own. Borrowed.
WEFT_API weft_context *weft_device_context(const weft_device *device);

typedef uint32_t weft_device_key;
enum {
    WEFT_CAP_F16 = 1, // whether kernels can use half, double, and the 64-bit integers
    WEFT_CAP_F64 = 2,
    WEFT_CAP_I64 = 3,
    WEFT_CAP_GPU = 4,                // whether it is a real GPU
    WEFT_CAP_WARP_SIZE = 5,          // threads that run in lockstep
    WEFT_CAP_COMPUTE_UNITS = 6,      // worker threads, or multiprocessors
    WEFT_CAP_MAX_BLOCK_THREADS = 7,  // the largest block
    WEFT_CAP_MEMORY_SIZE = 8,        // in bytes
    WEFT_CAP_MEMORY_GRANULARITY = 9, // the allocation unit in bytes, a power of two
    WEFT_CAP_CALLER_SUBMISSION = 10, // whether work can be recorded, and then submitted or cancelled
    WEFT_CAP_BLOCK_PROGRESS = 11,    // whether a block that has started goes on running while others wait for it

    // Some devices lack these. What needs one then fails, with an error that names the key.
    WEFT_CAP_SAME_BITS = 12,          // whether floats have the bits that "interp" gives, and not only stated bounds
    WEFT_CAP_SUBNORMALS = 13,         // whether float arithmetic keeps subnormals, and does not flush them to zero
    WEFT_CAP_FUSED_MULTIPLY_ADD = 14, // whether a multiply-add rounds once
    WEFT_CAP_SCATTER = 15,            // whether a thread can store any number of times, as in a loop
    WEFT_CAP_ATOMICS = 16,            // on up to 32 bits
    WEFT_CAP_ATOMICS_64 = 17,
    WEFT_CAP_WARP_OPERATIONS = 18,
    WEFT_CAP_IMAGES = 19,             // whether kernels can use images and volumes
    WEFT_CAP_BINDLESS = 20,           // and bindless arrays
    WEFT_CAP_REPORTS = 21,            // whether kernels can print, assert and be validated
    WEFT_CAP_TIMESTAMPS = 22,         // whether events can be timed
    WEFT_CAP_CONCURRENT_STREAMS = 23, // whether work on one stream can overtake a kernel that runs on another
    WEFT_CAP_SHARED_MEMORY_SIZE = 24, // in bytes, for a block. With 0 there are no barriers either

    // These answer UINT64_MAX where the device sets no limit of its own.
    WEFT_CAP_MAX_BUFFER_SIZE = 25,    // in bytes
    WEFT_CAP_MAX_KERNEL_BUFFERS = 26, // that one kernel can use
    WEFT_CAP_MAX_LOOP_TURNS = 27,     // that one thread can take in all. A costly turn may count as several
    WEFT_CAP_CALLS = 28,              // whether a call can stay a call. If not, a kernel must be small enough to inline
    WEFT_CAP_MEMORY_FENCE = 29,       // whether kernels can use memory_fence()
    WEFT_CAP_LOCAL_MEMORY_SIZE = 30,  // in bytes, for a thread

    WEFT_CAP_RAY_TRACER = 32, // the weft_tracer that its accels use. Asking may load Embree

    // A device has at most one of these. It can then wrap such memory, and give pointers to its own.
    WEFT_CAP_HOST_MEMORY = 40, // whether its memory is the host's
    WEFT_CAP_CUDA_MEMORY = 41, // whether it is CUDA's, as its streams are

    WEFT_STAT_COMPILES = 1000,   // kernels for which code was generated
    WEFT_STAT_CACHE_HITS = 1001, // kernels whose code came from the disk cache
};

typedef uint32_t weft_tracer;
enum {
    WEFT_TRACER_PORTABLE = 1,    // Weft's own, in the kernel language
    WEFT_TRACER_EMBREE = 2,      // on "cpu", where Embree 3 or 4 is installed
    WEFT_TRACER_RAY_QUERIES = 3, // on "vulkan", where the device has VK_KHR_ray_query
};

// An unknown key answers 0.
WEFT_API uint64_t weft_device_query(const weft_device *device, weft_device_key key);

WEFT_API void weft_device_retain(weft_device *device);
WEFT_API void weft_device_release(weft_device *device);

#endif
