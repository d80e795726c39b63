find_package(Threads REQUIRED)

foreach(subject callbacks events indirect lifetimes printing threads timelines)
    weft_add_test(streams_${subject} weft ${subject}.c)
    target_link_libraries(test_streams_${subject} PRIVATE Threads::Threads)
    list(APPEND programs test_streams_${subject})
endforeach()

# What `make test-threads` builds. The heap cannot be measured under ThreadSanitizer.
list(REMOVE_ITEM programs test_streams_lifetimes)
add_custom_target(thread_tests)
add_dependencies(thread_tests ${programs})
