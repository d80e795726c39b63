foreach(name cases functions)
    weft_add_test(gradients_${name} weft ${name}.c ../kernels/suite.c)
endforeach()
weft_add_test(gradients_random weft random.c generate.c evaluate.c ../kernels/suite.c)
