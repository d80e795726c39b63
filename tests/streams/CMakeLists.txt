find_package(Threads REQUIRED)
pkg_check_modules(xcb REQUIRED IMPORTED_TARGET xcb)

foreach(subject callbacks events indirect overtaking printing threads timelines)
    weft_add_test(streams_${subject} weft ${subject}.c)
    target_link_libraries(test_streams_${subject} PRIVATE Threads::Threads)
endforeach()

weft_add_test(streams_lifetimes weft_internal lifetimes.c HELPERS ../present/x_server.c)
target_link_libraries(test_streams_lifetimes PRIVATE PkgConfig::xcb)
weft_count_own_heap(streams_lifetimes)
