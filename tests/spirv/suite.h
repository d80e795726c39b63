// The SPIR-V emitter, and the passes that it shares with the other shader languages.
#ifndef WEFT_TESTS_SPIRV_SUITE_H
#define WEFT_TESTS_SPIRV_SUITE_H

#include "math/suite.h"
#include "passes/pipeline.h"

// ---- lowered.c ----

// "interp" behind the passes of a shader language, whose flags are taken from `target`. It fails the test if the code
// that it is given is not as those flags promise, and with `inexact_division` its division and roots are really so.
// The device lasts until the next call, or until close_lowered().
weft_device *open_lowered(weft__target target);
void close_lowered(void);

// Has that device take subnormal floats for zero, as operands and as results.
void flush_subnormals(void);

// ---- emitter.c ----

// Has spirv-val check the kernel as it is emitted for these features.
void expect_valid(const weft_kernel_desc *desc, uint32_t features);

// ---- The tests ----

void lowered_control_flow_computes_the_same(void **state);
void random_control_flow_computes_the_same(void **state);
void division_and_roots_are_correctly_rounded(void **state);
void an_emulated_multiply_add_rounds_once(void **state);
void the_unfused_library_keeps_its_promises(void **state);
void the_library_does_without_subnormals(void **state);
void every_op_is_spelled_at_every_type(void **state);
void every_access_is_spelled_in_every_memory(void **state);
void kernels_are_valid_with_all_features_and_none(void **state);
void what_fails_in_nvidias_compiler_is_avoided(void **state);
void what_a_device_lacks_is_named(void **state);
void limits_are_refused(void **state);
void shared_atomics_of_two_widths_meet_in_one_variable(void **state);
void tables_of_any_size_are_read(void **state);

#endif
