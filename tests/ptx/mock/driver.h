// A stand-in for libcuda, for WEFT_CUDA_DRIVER to name. It is as strict as the real one about contexts and limits, and
// runs kernels in the simulator. It puts off each command until something waits for it, so a missing wait shows.
#ifndef WEFT_TESTS_PTX_MOCK_DRIVER_H
#define WEFT_TESTS_PTX_MOCK_DRIVER_H

#include <stdatomic.h>
#include <stdbool.h>

enum { MOCK_INVALID_PTX = 218, MOCK_ILLEGAL_ADDRESS = 700 };

// The library exports one of these as `mock`. A test may set the first part.
typedef struct mock_state {
    int device_count, architecture, max_grid[3];
    unsigned long long memory_size;
    bool no_pools;
    bool shares_streams;       // the default streams, and those that wait for them, may be used
    bool busy;                 // queries answer "not ready"
    const char *log;           // unless NULL, compiling fails and says this
    int failure;               // what the call that `countdown` picks returns
    atomic_int countdown;      // the call that takes this from 1 to 0 fails. Releases do not count
    int version;               // as cuDriverGetVersion() gives it; 0: 13000
    unsigned max_pitch;        // 0: as on a GPU
    unsigned resident_threads; // for which a launch sets local memory aside
    bool is_shut_down;         // as it is once the process has begun to exit

    atomic_int live;  // contexts, allocations, links, modules, streams, events, pools, textures and graphs
    atomic_int calls; // all but releases
    atomic_int launches, compiles, links, line_infos, event_records, sleeps, pins, trims, callbacks;
    atomic_int graph_builds, graph_launches, graph_updates; // the last counts nodes
    atomic_int early_edges;
    atomic_int stalls;                      // calls in which a real driver would have waited for earlier work, unasked
    atomic_ullong memory_used, memory_kept; // the second is by a pool, and unused
    atomic_int fault;                       // sticky, as on a GPU
} mock_state;

#endif
