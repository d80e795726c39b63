// One pass of an evaluation: a fused operand, and the means to run kernels that read it. The element-wise kernels and
// the reductions are both written against this.
#ifndef WEFT_ARRAY_PASS_H
#define WEFT_ARRAY_PASS_H

#include "base/memory.h"

#include <weft/array.h>
#include <weft/builder.h>

typedef struct weft__pass weft__pass;

// Rows of up to this many lanes are cheapest computed whole, with constant lanes.
enum { WEFT__NARROW_ROW = 16 };

typedef struct weft__pass_info {
    weft_device *device;
    const weft_type *type; // of the operand's lanes: int, uint or float
    uint32_t length, size; // their product is below 2^31
    bool is_flat;          // weft__pass_element() serves
    uint32_t weight;       // about how many operations a lane takes; 1 for a plain load
} weft__pass_info;

const weft__pass_info *weft__pass_info_of(const weft__pass *pass);

// ---- Kernels ----

// Adds a kernel's own parameters and its body, between weft_kernel_begin() and weft_end(). It may depend only on the
// bytes of `variant`, on the device, and on the operand's type; if it reads the operand, also on its size, weight and
// flatness. Never on its length.
typedef void weft__kernel_writer(weft_builder *b, weft__pass *pass, const void *variant);

typedef struct weft__pass_kernel {
    const char *name; // tells writers apart in the cache
    weft__kernel_writer *write;
    const void *variant; // with no padding
    size_t variant_size;
    bool reads_operand; // the operand's buffers and numbers come first among the parameters, and are bound here
    bool has_assertions;
} weft__pass_kernel;

// Queues the kernel, which is written and compiled only the first time that the device meets it. `args` are for the
// writer's own parameters, of which there are at most 8.
weft_status weft__pass_run(weft__pass *pass, const weft__pass_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                           const weft_arg *args, weft_error **error);

// An untyped buffer of exactly `size` bytes from the pool, with unspecified contents. It lasts until the pass ends.
weft_buffer *weft__pass_scratch(weft__pass *pass, uint64_t size, weft_error **error);

// Queues the zeroing of a whole buffer.
weft_status weft__pass_clear(weft__pass *pass, weft_buffer *buffer, weft_error **error);

// ---- For writers that read the operand ----
// Each call emits the whole computation where the builder stands, inside the kernel itself. Indices are ints. One that
// is out of range gives an unspecified value, and validation reports it.

// Lanes `first` to `first + count - 1` of a row, which share their work.
void weft__pass_row(weft__pass *pass, weft_value row, uint32_t first, uint32_t count, weft_value *lanes);

// One lane, chosen at run time: for wide rows.
weft_value weft__pass_lane(weft__pass *pass, weft_value row, weft_value lane);

// Element row * size + lane of a flat operand, as one of size 1 always is.
weft_value weft__pass_element(weft__pass *pass, weft_value index);

// ---- Reductions ----

typedef enum weft__reduction {
    WEFT__REDUCE_SUM,        // `size` elements
    WEFT__REDUCE_MEAN,       // likewise; the operand is float, and has rows
    WEFT__REDUCE_EXTENT,     // the least and the greatest of each lane in turn; the operand has rows
    WEFT__REDUCE_PREFIX_SUM, // `length * size` elements, each row's own included; the operand has rows
} weft__reduction;

// Queues the reduction of the operand down its rows. `result` is untyped, overlaps nothing that is read, and has
// exactly the room for the packed result, in the operand's type. It is in reduce.c.
weft_status weft__array_reduce(weft__pass *pass, weft__reduction reduction, weft_buffer *result, weft_error **error);

#endif
