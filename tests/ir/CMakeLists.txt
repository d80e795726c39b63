weft_add_test(ir_cases weft_internal cases.c)
weft_add_test(ir_eval weft_internal eval.c)
weft_add_test(ir_divide weft_internal divide.c)

weft_add_test(ir_out_of_memory weft_internal out_of_memory.c)
weft_fail_allocations(ir_out_of_memory)
