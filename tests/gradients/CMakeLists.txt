foreach(name cases functions refusals scale)
    weft_add_test(gradients_${name} weft ${name}.c HELPERS ../kernels/suite.c)
endforeach()
weft_add_test(gradients_random weft random.c generate.c evaluate.c HELPERS ../kernels/suite.c)

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(gradients_builder weft_internal builder.c)
weft_fail_allocations(gradients_builder)
