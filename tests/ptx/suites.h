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

#endif
