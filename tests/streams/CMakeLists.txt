find_package(Threads REQUIRED)

foreach(subject callbacks events indirect lifetimes printing threads timelines)
    weft_add_test(streams_${subject} weft ${subject}.c)
    target_link_libraries(test_streams_${subject} PRIVATE Threads::Threads)
    list(APPEND threaded streams_${subject})
endforeach()

# What `make test-threads` builds and runs. Memory cannot be counted under that sanitizer.
list(REMOVE_ITEM threaded streams_lifetimes)
set_tests_properties(${threaded} PROPERTIES LABELS threads)
list(TRANSFORM threaded PREPEND test_)
add_custom_target(thread_tests DEPENDS ${threaded})
