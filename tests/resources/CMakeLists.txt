find_package(Threads REQUIRED)

foreach(subject bindless images)
    weft_add_test(resources_${subject} weft ${subject}.c)
    target_link_libraries(test_resources_${subject} PRIVATE Threads::Threads)
endforeach()

