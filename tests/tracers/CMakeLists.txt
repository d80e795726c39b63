weft_add_test(tracers weft main.c world.c brute_force.c random_scenes.c closed_meshes.c awkward_input.c)
add_dependencies(test_tracers mock_cuda)

# Links the library's objects, to read trees and to make allocations fail.
weft_add_test(tracers_trees weft_internal trees.c)
target_link_options(test_tracers_trees PRIVATE -Wl,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
