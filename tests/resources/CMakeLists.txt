find_package(Threads REQUIRED)

foreach(subject arguments bindless images)
    weft_add_test(resources_${subject} weft ${subject}.c)
    target_link_libraries(test_resources_${subject} PRIVATE Threads::Threads)
endforeach()

# Links the library's objects, to watch what a back end is asked for and to make allocations fail.
weft_add_test(resources_memory weft_internal memory.c)
weft_fail_allocations(resources_memory)
