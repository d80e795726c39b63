find_package(Threads REQUIRED)

foreach(subject settings functions combining saving)
    weft_add_test(gpujs_${subject} weft ${subject}.c HELPERS common.c)
    target_link_libraries(test_gpujs_${subject} PRIVATE Threads::Threads)
endforeach()

weft_add_test(gpujs_textures weft_internal textures.c HELPERS common.c)
target_link_libraries(test_gpujs_textures PRIVATE Threads::Threads)
weft_count_own_heap(gpujs_textures)

# Links the library's objects, so that their allocations can be made to fail.
weft_add_test(gpujs_out_of_memory weft_internal out_of_memory.c)
weft_fail_allocations(gpujs_out_of_memory)
target_link_options(test_gpujs_out_of_memory PRIVATE -Wl,--wrap=weft_buffer_create)
