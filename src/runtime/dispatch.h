// The steps of a dispatch: pack the arguments once, and launch them any number of times.
#ifndef WEFT_RUNTIME_DISPATCH_H
#define WEFT_RUNTIME_DISPATCH_H

#include "runtime/runtime.h"

#include <stdalign.h>

enum { WEFT__MAX_USES = WEFT__MAX_ARGUMENT_BYTES / sizeof(weft__buffer_argument) };

// Checked arguments, with the captures. It borrows the kernel and the resources from the caller.
typedef struct weft__packed {
    weft_kernel *kernel;
    const weft__variant *variant;
    uint32_t storages; // of the images among them, with the shapes of the accels
    uint32_t use_count;
    weft__use uses[WEFT__MAX_USES];
    union {
        weft__launch launch;
        alignas(16) unsigned char bytes[WEFT__MAX_ARGUMENT_BYTES];
    };
} weft__packed;

// Checks that `stream` can run the kernel with these arguments, and fills all of `packed` but its launch, which is
// zeros. It may compile a variant, so no lock is held.
weft_status weft__pack(const weft_stream *stream, weft_kernel *kernel, uint32_t arg_count, const weft_arg *args,
                       weft__packed *packed, weft_error **error);

// Lets go of the accels' editions, once they are held or not needed. Call it after weft__pack() or weft__prepare(),
// whether or not that failed.
void weft__packed_release(weft__packed *packed);

// All of a dispatch but queueing it. The back end is then given `variant->program` and the signature's `argument_size`
// bytes, unless an extent of the launch is 0. Graphs keep those, and launch them again and again.
weft_status weft__prepare(const weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                          const weft_arg *args, bool repeats, weft__packed *packed, weft_error **error);

// With the grid set, may swap the variant and the launch for tuned ones, which it may compile. `repeats` says that the
// launch will be made again and again.
weft_status weft__tune(weft__packed *packed, bool repeats, weft_error **error);

// The storages that the packed variant has code for.
static inline uint32_t weft__packed_served(const weft__packed *packed) {
    uint32_t by_first = packed->kernel->served_storages;
    return packed->storages & ~by_first ? packed->storages : by_first;
}

// Checks one argument against input `index` of the packed kernel, and adds it.
weft_status weft__pack_argument(weft__packed *packed, uint32_t index, const weft_arg *arg, weft_error **error);

// With the stream's lock held and room reserved for weft__packed_holds(), makes the command keep all that it uses.
void weft__packed_hold(const weft__packed *packed, weft_stream *stream);
static inline uint32_t weft__packed_holds(const weft__packed *packed) { return 1 + 2 * packed->use_count; }

#endif
