// Those that run kernels take the cuda back end's driver as WEFT_CUDA_DRIVER has it.
#ifndef WEFT_TESTS_PTX_SUITES_H
#define WEFT_TESTS_PTX_SUITES_H

// ops.c
void every_op_assembles(void **state);
void float_arithmetic_names_its_rounding(void **state);
void every_op_agrees_with_the_evaluator(void **state);

// cases.c
void cases_have_what_they_expect(void **state);
void cases_assemble(void **state);
void cases_agree_with_the_interpreter(void **state);

// queues.c
void transfers_of_any_size_arrive_in_order(void **state);
void rows_and_slices_leave_their_gaps_alone(void **state);
void a_fence_orders_two_queues(void **state);
void textures_filter_and_address(void **state);

#endif
