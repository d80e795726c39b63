weft_add_python_test(abi)
