find_package(Threads REQUIRED)

foreach(subject callbacks events indirect overtaking printing threads timelines)
    weft_add_test(streams_${subject} weft ${subject}.c)
    target_link_libraries(test_streams_${subject} PRIVATE Threads::Threads)
endforeach()

weft_add_test(streams_lifetimes weft_internal lifetimes.c)
weft_count_own_heap(streams_lifetimes)
