weft_add_test(growth weft_internal growth.c)
