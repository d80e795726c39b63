find_package(Threads REQUIRED)

foreach(subject inputs operations functions laziness streams)
    weft_add_test(array_${subject} weft ${subject}.c HELPERS support.c)
endforeach()
target_link_libraries(test_array_streams PRIVATE Threads::Threads)

weft_add_test(array_growth weft_internal growth.c HELPERS support.c)
weft_count_own_heap(array_growth)

weft_add_test(array_random weft random.c model.c HELPERS support.c)
add_dependencies(test_array_random mock_cuda)

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(array_out_of_memory weft_internal out_of_memory.c HELPERS support.c)
weft_fail_allocations(array_out_of_memory)
