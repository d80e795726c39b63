foreach(name structure inference analyses plans kernels random_indices random_cells random_guards)
    weft_add_test(graph_${name} weft ${name}.c HELPERS common.c)
endforeach()

# These link the library's objects: to check a fusion again after a change, and to make allocations fail.
weft_add_test(graph_fusion weft_internal fusion.c HELPERS common.c)
add_dependencies(test_graph_fusion mock_cuda)
weft_add_test(graph_out_of_memory weft_internal out_of_memory.c HELPERS common.c)
weft_fail_allocations(graph_out_of_memory)
