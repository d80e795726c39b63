// What the threads of a kernel do together: shared memory, barriers, atomics and warp operations.
// docs/builtins.md gives each one's exact meaning.
#ifndef WEFT_BUILDER_BLOCK_H
#define WEFT_BUILDER_BLOCK_H

#include <weft/builder.h>

// ---- Blocks ----

// A pointer to memory that has one copy for each block, and starts as zeros. Usable in every function.
WEFT_API weft_value weft_shared(weft_builder *b, const char *name, const weft_type *type);

// Waits for every thread of the block that has not returned, and sees their earlier writes. All must reach the same
// one.
WEFT_API void weft_sync_block(weft_builder *b);

// Other threads, of any block, see this thread's earlier accesses before its later ones.
WEFT_API void weft_memory_fence(weft_builder *b);

// ---- Atomics ----
// Each changes the scalar at `pointer`, and yields what was there before. The operands are converted to that type. Out
// of range it does nothing and yields 0.

WEFT_API weft_value weft_atomic_fetch_add(weft_builder *b, weft_value pointer, weft_value value);
WEFT_API weft_value weft_atomic_fetch_sub(weft_builder *b, weft_value pointer, weft_value value);
WEFT_API weft_value weft_atomic_fetch_min(weft_builder *b, weft_value pointer, weft_value value);
WEFT_API weft_value weft_atomic_fetch_max(weft_builder *b, weft_value pointer, weft_value value);
WEFT_API weft_value weft_atomic_exchange(weft_builder *b, weft_value pointer, weft_value value);

// Stores `desired` if the memory has the bits of `expected`.
WEFT_API weft_value weft_atomic_compare_exchange(weft_builder *b, weft_value pointer, weft_value expected,
                                                 weft_value desired);

// Integers only.
WEFT_API weft_value weft_atomic_fetch_and(weft_builder *b, weft_value pointer, weft_value value);
WEFT_API weft_value weft_atomic_fetch_or(weft_builder *b, weft_value pointer, weft_value value);
WEFT_API weft_value weft_atomic_fetch_xor(weft_builder *b, weft_value pointer, weft_value value);

// ---- Warps ----
// A warp is consecutive threads of a block, x fastest. An operation covers the lanes that are active at the call.

WEFT_API weft_value weft_warp_lane_count(weft_builder *b);
WEFT_API weft_value weft_warp_lane_id(weft_builder *b);
WEFT_API weft_value weft_warp_first_active_lane(weft_builder *b);
WEFT_API weft_value weft_warp_is_first_active_lane(weft_builder *b);

// Of a condition. The mask is a uint4 with bit i for lane i, and the prefix counts the active lanes before this one.
WEFT_API weft_value weft_warp_active_count_bits(weft_builder *b, weft_value condition);
WEFT_API weft_value weft_warp_active_bit_mask(weft_builder *b, weft_value condition);
WEFT_API weft_value weft_warp_prefix_count_bits(weft_builder *b, weft_value condition);

// Of a scalar or a vector, per component. The first three yield bools, and every lane gets the same bits.
WEFT_API weft_value weft_warp_active_all(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_any(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_all_equal(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_sum(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_product(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_min(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_max(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_bit_and(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_bit_or(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_active_bit_xor(weft_builder *b, weft_value x);

// Over the active lanes before this one, so the first gets 0 and 1.
WEFT_API weft_value weft_warp_prefix_sum(weft_builder *b, weft_value x);
WEFT_API weft_value weft_warp_prefix_product(weft_builder *b, weft_value x);

// Any value without pointers or resources. `lane` is taken modulo the lane count, and an inactive one's is unspecified.
WEFT_API weft_value weft_warp_read_lane(weft_builder *b, weft_value x, weft_value lane);
WEFT_API weft_value weft_warp_read_first_active_lane(weft_builder *b, weft_value x);

#endif
