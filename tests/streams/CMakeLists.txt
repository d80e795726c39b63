find_package(Threads REQUIRED)

foreach(subject callbacks events indirect lifetimes overtaking printing threads timelines)
    weft_add_test(streams_${subject} weft ${subject}.c)
    target_link_libraries(test_streams_${subject} PRIVATE Threads::Threads)
endforeach()
