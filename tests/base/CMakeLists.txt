weft_add_test(hash weft_internal hash.c)
