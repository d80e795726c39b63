weft_add_test(ir_cases weft_internal cases.c)
weft_add_test(ir_eval weft_internal eval.c)
weft_add_test(ir_divide weft_internal divide.c)
