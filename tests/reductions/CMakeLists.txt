foreach(subject order values)
    weft_add_test(reductions_${subject} weft ${subject}.c HELPERS reference.c)
    add_dependencies(test_reductions_${subject} mock_cuda)
endforeach()
